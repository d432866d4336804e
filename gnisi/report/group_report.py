"""The figures, files and report of a comparison of two groups."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gnisi.analysis.groups import GroupComparison
from gnisi.analysis.verdict import Verdict, percent
from gnisi.reconstruction.pairs import to_pairs
from gnisi.report import charts, outputs
from gnisi.report.methods import group_methods
from gnisi.report.placement import Placement
from lazygraph.files.export import write_network
from lazygraph.plots.figures import embed, new_figure
from lazygraph.plots.lettering import lettered, plain
from lazygraph.support.wording import shortened
from lazygraph.support.writing import PathLike


@dataclass(frozen=True, eq=False)
class GroupReport:
    """A comparison as it is shown: its differences at the rate `fdr`, and its intervals at `level`."""

    comparison: GroupComparison
    fdr: float = 0.05
    level: float = 0.9

    def plot(self, kind: str, ax: Axes | None = None) -> Axes:
        return outputs.choose(kind, self._kinds)(ax)

    def save(self, folder: PathLike, figures: Iterable[str]) -> None:
        formats = outputs.check_request(self.fdr, self.level, figures)
        with outputs.run_folder(folder) as staging:
            self.write(staging, formats)

    def write(self, folder: Path, formats: Iterable[str]) -> Verdict:
        """Write every output into a staging folder."""
        comparison = self.comparison
        verdict, fits = comparison.verdict(self.fdr), {"first": comparison.first, "second": comparison.second}
        outputs.write_frame(self._pairs, folder / "differences.csv")
        write_network(self._graph, folder)
        for name, fit in fits.items():
            fit.model.save(folder / f"model-{name}.json")
        html = self._page(
            "groups.html",
            title=" compared with ".join(comparison.labels),
            images=outputs.write_figures({kind: self.plot(kind) for kind in self._kinds}, formats, folder),
            edges=[len(fit.edges(self.fdr)) for fit in fits.values()],
            methods=group_methods(comparison, self.fdr, self.level),
        )
        outputs.write_report(folder, html)
        outputs.write_summary(
            folder,
            "compare",
            verdict=str(verdict),
            method=comparison.first.method,
            groups={
                name: {"label": label, "rows": fit.rows}
                for label, (name, fit) in zip(comparison.labels, fits.items(), strict=True)
            },
            p_value=comparison.p_value,
            differences=self._graph.number_of_edges(),
            fdr=self.fdr,
            level=self.level,
            table=asdict(comparison.table.account),
        )
        return verdict

    def notebook(self) -> str:
        return self._page("groups_notebook.html", image=embed(self.plot("edges")))

    @property
    def _kinds(self) -> dict[str, Callable[[Axes | None], Axes]]:
        return {
            "network": self._network,
            "first": partial(self._group, 0),
            "second": partial(self._group, 1),
            "heatmap": self._heatmap,
            "edges": self._edges,
        }

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        return self.comparison.to_pandas(self.level)

    @cached_property
    def _graph(self) -> Any:
        return self.comparison.to_networkx(self.fdr, self.level)

    @cached_property
    def _scores(self) -> np.ndarray:
        """Each difference in standard errors."""
        return self.comparison.difference / (self.comparison.standard_error + np.eye(len(self._graph)))

    @cached_property
    def _clearest(self) -> pd.DataFrame:
        count = np.clip(self._graph.number_of_edges(), 10, outputs.STRONGEST)
        pairs = self._pairs.assign(differs=to_pairs(self.comparison.selected(self.fdr)))
        return pairs.iloc[np.argsort(-np.abs(to_pairs(self._scores)), kind="stable")[:count]]

    @cached_property
    def _placement(self) -> Placement:
        """One layout for all three networks, from every pair that any of them draws."""
        c = self.comparison
        drawn = c.first.selected(self.fdr) | c.second.selected(self.fdr) | c.selected(self.fdr)
        return Placement.of(c.table.names, drawn * np.maximum(c.first.unshrunk, c.second.unshrunk))

    @property
    def _signed(self) -> str:
        return " − ".join(shortened(label, 30) for label in self.comparison.labels)

    def _page(self, template: str, **context: Any) -> str:
        return outputs.page(
            template,
            self.fdr,
            self.level,
            comparison=self.comparison,
            table=self.comparison.table,
            verdict=self.comparison.verdict(self.fdr),
            differing=self._graph.number_of_edges(),
            clearest=self._clearest.to_dict("records"),
            **context,
        )

    def _network(self, ax: Axes | None) -> Axes:
        ax = self._placement.draw(self._graph, "difference", ax or _fixed_axes())
        ax.set_title(plain(self._signed), fontsize=11)
        return lettered(ax)

    def _group(self, index: int, ax: Axes | None) -> Axes:
        graph = (self.comparison.first, self.comparison.second)[index].to_networkx(self.fdr)
        ax = self._placement.draw(graph, "coupling", ax or _fixed_axes())
        ax.set_title(plain(self.comparison.labels[index], longest=50), fontsize=11)
        return lettered(ax)

    def _heatmap(self, ax: Axes | None) -> Axes:
        # Raw differences are largest where least is known, so the map shows them in standard errors.
        return charts.heatmap(
            self._scores, self.comparison.table.names, f"{self._signed}, in standard errors", ax, 4.5
        )

    def _edges(self, ax: Axes | None) -> Axes:
        values = self._clearest[["difference", "lower", "upper"]].to_numpy()
        axis = f"Difference in J (spins ±1), with {percent(self.level)} interval"
        ax = charts.intervals(outputs.pair_labels(self._clearest), values, axis, ax)
        ax.set_title(plain(self._signed), fontsize=9)
        return lettered(ax)


def _fixed_axes() -> Axes:
    """Axes that labels cannot resize, so that every network of a comparison has the same scale."""
    figure = new_figure(7.8, 6)
    figure.set_layout_engine("none")
    return figure.add_axes((0.16, 0.02, 0.68, 0.9))
