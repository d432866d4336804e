"""The figures, files and report of a comparison of two groups."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gnisi.analysis.groups import GroupComparison
from gnisi.analysis.verdict import Verdict
from gnisi.reconstruction.pairs import to_pairs
from gnisi.report import charts
from gnisi.report.folder import check_request, run_folder
from gnisi.report.methods import group_methods
from gnisi.report.placement import Placement
from gnisi.report.run import STRONGEST, Drawing, Report, write_figures, write_frame
from lazygraph.plots.figures import embed, new_figure
from lazygraph.plots.lettering import lettered, plain
from lazygraph.support.wording import shortened
from lazygraph.support.writing import PathLike


class GroupReport(Report[GroupComparison]):
    def save(self, folder: PathLike, figures: Iterable[str]) -> None:
        formats = check_request(self.fdr, self.level, figures)
        with run_folder(folder) as staging:
            self.write(staging, formats)

    def write(self, folder: Path, formats: Iterable[str]) -> Verdict:
        """Write every output into a staging folder."""
        comparison = self.result
        verdict, fits = comparison.verdict(self.fdr), {"first": comparison.first, "second": comparison.second}
        write_frame(self._pairs, folder / "differences.csv")
        for name, fit in fits.items():
            fit.model.save(folder / f"model-{name}.json")
        html = self._page(
            "groups.html",
            title=" compared with ".join(comparison.labels),
            images=write_figures({kind: self.plot(kind) for kind in self._kinds}, formats, folder),
            edges=[len(fit.edges(self.fdr)) for fit in fits.values()],
            methods=group_methods(comparison, self.fdr, self.level),
        )
        return self._finish(
            folder,
            "compare",
            html,
            verdict,
            method=comparison.first.method,
            groups={
                name: {"label": label, "rows": fit.rows}
                for label, (name, fit) in zip(comparison.labels, fits.items(), strict=True)
            },
            p_value=comparison.p_value,
            differences=self._graph.number_of_edges(),
        )

    def notebook(self) -> str:
        return self._page("groups_notebook.html", image=embed(self.plot("edges")))

    @property
    def _kinds(self) -> dict[str, Drawing]:
        return {
            "network": self._network,
            "first": partial(self._group, 0),
            "second": partial(self._group, 1),
            "heatmap": self._heatmap,
            "edges": self._edges,
        }

    @cached_property
    def _scores(self) -> np.ndarray:
        """Each difference in standard errors."""
        return self.result.difference / (self.result.standard_error + np.eye(len(self._graph)))

    @cached_property
    def _clearest(self) -> pd.DataFrame:
        count = np.clip(self._graph.number_of_edges(), 10, STRONGEST)
        pairs = self._pairs.assign(differs=to_pairs(self.result.selected(self.fdr)))
        return pairs.iloc[np.argsort(-np.abs(to_pairs(self._scores)), kind="stable")[:count]]

    @cached_property
    def _placement(self) -> Placement:
        """One layout for all three networks, from every pair that any of them draws."""
        c = self.result
        drawn = c.first.selected(self.fdr) | c.second.selected(self.fdr) | c.selected(self.fdr)
        return Placement.of(c.table.names, drawn * np.maximum(c.first.unshrunk, c.second.unshrunk))

    @property
    def _signed(self) -> str:
        return " − ".join(shortened(label, 30) for label in self.result.labels)

    def _page(self, template: str, **context: Any) -> str:
        return super()._page(
            template,
            comparison=self.result,
            verdict=self.result.verdict(self.fdr),
            differing=self._graph.number_of_edges(),
            clearest=self._clearest.to_dict("records"),
            **context,
        )

    def _network(self, ax: Axes | None) -> Axes:
        ax = self._placement.draw(self._graph, "difference", ax or _fixed_axes())
        ax.set_title(plain(self._signed), fontsize=11)
        return lettered(ax)

    def _group(self, index: int, ax: Axes | None) -> Axes:
        graph = (self.result.first, self.result.second)[index].to_networkx(self.fdr)
        ax = self._placement.draw(graph, "coupling", ax or _fixed_axes())
        ax.set_title(plain(self.result.labels[index], longest=50), fontsize=11)
        return lettered(ax)

    def _heatmap(self, ax: Axes | None) -> Axes:
        # Raw differences are largest where least is known, so the map shows them in standard errors.
        return charts.heatmap(
            self._scores, self.result.table.names, f"{self._signed}, in standard errors", ax, 4.5
        )

    def _edges(self, ax: Axes | None) -> Axes:
        ax = self._intervals(self._clearest, "difference", "Difference in J", ax)
        ax.set_title(plain(self._signed), fontsize=9)
        return lettered(ax)


def _fixed_axes() -> Axes:
    """Axes that labels cannot resize, so that every network of a comparison has the same scale."""
    figure = new_figure(7.8, 6)
    figure.set_layout_engine("none")
    return figure.add_axes((0.16, 0.02, 0.68, 0.9))
