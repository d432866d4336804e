"""The figures, files and report of one fit."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gnisi.analysis.cuts import other_cuts
from gnisi.analysis.heldout import FITTED, Check
from gnisi.analysis.result import TableFit
from gnisi.analysis.verdict import Verdict, judge, percent, typical_error
from gnisi.report import charts, check_charts, outputs
from gnisi.report.methods import fit_methods
from gnisi.report.placement import Placement
from lazygraph.files.export import write_network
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


@dataclass(frozen=True, eq=False)
class FitReport:
    """A fit as it is shown: its edges at the false-discovery rate `fdr`, and its intervals at `level`."""

    fit: TableFit
    fdr: float = 0.05
    level: float = 0.9

    def plot(self, kind: str, ax: Axes | None = None) -> Axes:
        kinds: dict[str, Callable[[Axes | None], Axes]] = {
            "network": self._network,
            "heatmap": self._heatmap,
            "edges": self._edges,
            "strengths": self._strengths,
        }
        kinds |= {kind: partial(self._statistic, name) for kind, name in _STATISTICS.items()}
        return outputs.choose(kind, kinds)(ax)

    def save(self, folder: PathLike, figures: Iterable[str], checks: bool) -> None:
        formats = outputs.check_request(self.fdr, self.level, figures)
        with outputs.run_folder(folder) as staging:
            self.write(staging, formats, self.fit.check() if checks and self.fit.checkable else None, checks)

    def write(self, folder: Path, formats: Iterable[str], check: Check | None, try_cuts: bool) -> Verdict:
        """Write every output into a staging folder."""
        fit, table = self.fit, self.fit.table
        verdict = judge(fit, check, self.fdr)
        cuts = other_cuts(table.graded) if table.graded and try_cuts else []
        survival = fit.across_cuts(self.fdr) if cuts else None
        outputs.write_frame(self._pairs, folder / "edges.csv")
        outputs.write_frame(self._nodes, folder / "nodes.csv")
        if survival is not None:
            outputs.write_frame(survival, folder / "cuts.csv")
        fit.model.save(folder / "model.json")
        write_network(self._graph, folder)
        figures: dict[str, Any] = {
            kind: self.plot(kind) for kind in ("network", "heatmap", "edges", "strengths")
        }
        figures |= {"checks": check_charts.all_statistics(check)} if check else {}
        html = self._page(
            "fit.html",
            title=f"Ising network of {table.account.source}",
            images=outputs.write_figures(figures, formats, folder),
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
        outputs.write_report(folder, html)
        outputs.write_summary(
            folder,
            "fit",
            verdict=str(verdict),
            method=fit.method,
            rows=fit.rows,
            variables=len(fit.names),
            edges=self._graph.number_of_edges(),
            fdr=self.fdr,
            level=self.level,
            table=asdict(table.account),
            notes=[note.message for note in fit.notes],
            held_out=check
            and {"measure": check.measure} | {name: s.mean for name, s in check.scores.items()},
        )
        return verdict

    def notebook(self) -> str:
        """A display that runs no refit."""
        return self._page("fit_notebook.html", image=embed(self.plot("network")))

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        return self.fit.to_pandas(self.level)

    @cached_property
    def _nodes(self) -> pd.DataFrame:
        return self.fit.nodes(self.level, self.fdr)

    @cached_property
    def _graph(self) -> Any:
        return self.fit.to_networkx(self.fdr, self.level)

    @cached_property
    def _placement(self) -> Placement:
        return Placement.of(self.fit.names, self.fit.model.couplings * self.fit.selected(self.fdr))

    @cached_property
    def _strongest(self) -> pd.DataFrame:
        """The strongest edges or, where none was found, the pairs with the largest estimates."""
        found = self.fit.selected(self.fdr)[np.triu_indices(len(self.fit.names), 1)]
        pairs = self._pairs[found] if found.any() else self._pairs
        return pairs.loc[pairs.coupling.abs().nlargest(outputs.STRONGEST if found.any() else 10).index]

    def _page(self, template: str, **context: Any) -> str:
        edges = [coupling for *_, coupling in self._graph.edges(data="coupling")]
        return outputs.page(
            template,
            self.fdr,
            self.level,
            fit=self.fit,
            table=self.fit.table,
            edges=len(edges),
            undrawn=len(self.fit.names) - len(self._placement.names),
            negative=sum(coupling < 0 for coupling in edges),
            strongest=self._strongest.to_dict("records"),
            **context,
        )

    def _network(self, ax: Axes | None) -> Axes:
        return self._placement.draw(self._graph, "coupling", ax)

    def _heatmap(self, ax: Axes | None) -> Axes:
        noise = float(np.clip(2 * typical_error(self.fit), 0.1, 1))
        return charts.heatmap(self.fit.model.couplings, self.fit.names, "Coupling J (spins ±1)", ax, noise)

    def _edges(self, ax: Axes | None) -> Axes:
        values = self._strongest[["coupling", "lower", "upper"]].to_numpy()
        axis = f"Coupling J (spins ±1), with {percent(self.level)} interval"
        return charts.intervals(outputs.pair_labels(self._strongest), values, axis, ax)

    def _strengths(self, ax: Axes | None) -> Axes:
        nodes = self._nodes.nlargest(_MOST_STRENGTHS, "strength")
        values = nodes[["strength", "strength_lower", "strength_upper"]].to_numpy()
        axis = f"Strength Σ|J| (spins ±1), with {percent(self.level)} interval"
        return charts.intervals(nodes.name.tolist(), values, axis, ax)

    def _statistic(self, name: str, ax: Axes | None) -> Axes:
        for found in self.fit.check().statistics:
            if found.name == name:
                return check_charts.statistic(found, ax)
        raise InputError(f"this table has no {name} to draw")
