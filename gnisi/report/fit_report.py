"""The figures, files and report of one fit."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gnisi.analysis.cuts import other_cuts
from gnisi.analysis.heldout import FITTED, Check
from gnisi.analysis.result import TableFit
from gnisi.analysis.verdict import Verdict, judge, typical_error
from gnisi.reconstruction.pairs import to_pairs
from gnisi.report import charts, check_charts
from gnisi.report.folder import check_request, run_folder
from gnisi.report.methods import fit_methods
from gnisi.report.placement import Placement
from gnisi.report.run import STRONGEST, Drawing, Report, write_figures, write_frame
from lazygraph.plots.figures import embed
from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike

_STATISTICS = {
    "means": "means",
    "pairs": "pair moments",
    "triples": "triple moments",
    "counts": "active counts",
}
_MOST_STRENGTHS = 40


class FitReport(Report[TableFit]):
    def save(self, folder: PathLike, figures: Iterable[str], checks: bool) -> None:
        formats = check_request(self.fdr, self.level, figures)
        with run_folder(folder) as staging:
            self.write(
                staging, formats, self.result.check() if checks and self.result.checkable else None, checks
            )

    def write(self, folder: Path, formats: Iterable[str], check: Check | None, try_cuts: bool) -> Verdict:
        """Write every output into a staging folder."""
        fit, table = self.result, self.result.table
        verdict = judge(fit, check, self.fdr)
        cuts = other_cuts(table.graded) if table.graded and try_cuts else []
        survival = fit.across_cuts(self.fdr) if cuts else None
        write_frame(self._pairs, folder / "edges.csv")
        write_frame(self._nodes, folder / "nodes.csv")
        if survival is not None:
            write_frame(survival, folder / "cuts.csv")
        fit.model.save(folder / "model.json")
        figures: dict[str, Any] = {
            kind: self.plot(kind) for kind in ("network", "heatmap", "edges", "strengths")
        }
        figures |= {"checks": check_charts.all_statistics(check)} if check else {}
        html = self._page(
            "fit.html",
            title=f"Ising network of {table.account.source}",
            images=write_figures(figures, formats, folder),
            verdict=verdict,
            check=check,
            fitted=FITTED,
            cuts=cuts,
            survival=survival,
            survivors={}
            if survival is None
            else {(r["source"], r["target"]): r for r in survival.to_dict("records")},
            strengths_shown=min(len(fit.names), _MOST_STRENGTHS),
            methods=fit_methods(fit, check, cuts, self.fdr, self.level),
        )
        return self._finish(
            folder,
            "fit",
            html,
            verdict,
            method=fit.method,
            rows=fit.rows,
            variables=len(fit.names),
            edges=self._graph.number_of_edges(),
            notes=[note.message for note in fit.notes],
            held_out=check
            and {"measure": check.measure} | {name: s.mean for name, s in check.scores.items()},
        )

    def notebook(self) -> str:
        """A display that runs no refit."""
        return self._page("fit_notebook.html", image=embed(self.plot("network")))

    @property
    def _kinds(self) -> dict[str, Drawing]:
        own = {
            "network": self._network,
            "heatmap": self._heatmap,
            "edges": self._edges,
            "strengths": self._strengths,
        }
        return {**own, **{kind: partial(self._statistic, name) for kind, name in _STATISTICS.items()}}

    @cached_property
    def _nodes(self) -> pd.DataFrame:
        return self.result.nodes(self.level, self.fdr)

    @cached_property
    def _placement(self) -> Placement:
        return Placement.of(self.result.names, self.result.model.couplings * self.result.selected(self.fdr))

    @cached_property
    def _strongest(self) -> pd.DataFrame:
        """The strongest edges or, where none was found, the pairs with the largest estimates."""
        found = to_pairs(self.result.selected(self.fdr))
        pairs = self._pairs[found] if found.any() else self._pairs
        return pairs.loc[pairs.coupling.abs().nlargest(STRONGEST if found.any() else 10).index]

    def _page(self, template: str, **context: Any) -> str:
        edges = [coupling for *_, coupling in self._graph.edges(data="coupling")]
        return super()._page(
            template,
            fit=self.result,
            edges=len(edges),
            undrawn=len(self.result.names) - len(self._placement.names),
            negative=sum(coupling < 0 for coupling in edges),
            strongest=self._strongest.to_dict("records"),
            **context,
        )

    def _network(self, ax: Axes | None) -> Axes:
        return self._placement.draw(self._graph, "coupling", ax)

    def _heatmap(self, ax: Axes | None) -> Axes:
        noise = float(np.clip(2 * typical_error(self.result), 0.1, 1))
        return charts.heatmap(
            self.result.model.couplings, self.result.names, "Coupling J (spins ±1)", ax, noise
        )

    def _edges(self, ax: Axes | None) -> Axes:
        return self._intervals(self._strongest, "coupling", "Coupling J", ax)

    def _strengths(self, ax: Axes | None) -> Axes:
        nodes = self._nodes.nlargest(_MOST_STRENGTHS, "strength")
        values = nodes[["strength", "strength_lower", "strength_upper"]].to_numpy()
        labels = [self._written[name] for name in nodes.name]
        return charts.intervals(labels, values, self._axis("Strength Σ|J|"), ax)

    def _statistic(self, name: str, ax: Axes | None) -> Axes:
        for found in self.result.check().statistics:
            if found.name == name:
                return check_charts.statistic(found, ax)
        raise InputError(f"this table has no {name} to draw")
