"""What the report of a fit and that of a comparison share: their options, figures, page and files."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import networkx as nx
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnisi.analysis.groups import GroupComparison
from gnisi.analysis.result import TableFit
from gnisi.analysis.verdict import Verdict, percent
from gnisi.report import charts
from gnisi.report.methods import CONVENTION
from lazygraph.files.export import write_network
from lazygraph.files.text import write_csv
from lazygraph.plots.figures import as_png, embed, save
from lazygraph.plots.lettering import distinct
from lazygraph.plots.page import render
from lazygraph.support.errors import InputError

Result = TypeVar("Result", TableFit, GroupComparison)
Drawing = Callable[[Axes | None], Axes]

SUMMARY_VERSION = 1
STRONGEST = 25


@dataclass(frozen=True, eq=False)
class Report(ABC, Generic[Result]):
    """A result as it is shown: its pairs at the false-discovery rate `fdr`, and intervals at `level`."""

    result: Result
    fdr: float = 0.05
    level: float = 0.9

    def plot(self, kind: str, ax: Axes | None = None) -> Axes:
        if kind not in self._kinds:
            raise InputError(f"kind must be one of {', '.join(self._kinds)}; got {kind!r}")
        return self._kinds[kind](ax)

    @property
    @abstractmethod
    def _kinds(self) -> dict[str, Drawing]:
        """What `plot` can draw."""

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        return self.result.to_pandas(self.level)

    @cached_property
    def _graph(self) -> nx.Graph:
        return self.result.to_networkx(self.fdr, self.level)

    @cached_property
    def _written(self) -> dict[str, str]:
        """Each variable's name as the charts show it."""
        names = list(self._graph)
        return dict(zip(names, distinct(names, charts.LONGEST_NAME), strict=True))

    def _intervals(self, pairs: pd.DataFrame, column: str, what: str, ax: Axes | None) -> Axes:
        names = zip(pairs.source, pairs.target, strict=True)
        labels = [f"{self._written[a]} – {self._written[b]}" for a, b in names]
        return charts.intervals(labels, pairs[[column, "lower", "upper"]].to_numpy(), self._axis(what), ax)

    def _axis(self, what: str) -> str:
        return f"{what} (spins ±1), with {percent(self.level)} interval"

    def _page(self, template: str, **context: Any) -> str:
        rates = {"fdr": percent(self.fdr), "level": percent(self.level)}
        return render(
            "gnisi.report", template, table=self.result.table, convention=CONVENTION, **rates, **context
        )

    def _finish(self, folder: Path, command: str, html: str, verdict: Verdict, **facts: Any) -> Verdict:
        """Write the network, the page, and last the summary, which lists the other files."""
        write_network(self._graph, folder)
        (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")
        summary = {
            "version": SUMMARY_VERSION,
            "command": command,
            "convention": CONVENTION,
            "verdict": str(verdict),
            **facts,
            "fdr": self.fdr,
            "level": self.level,
            "table": asdict(self.result.table.account),
            "files": sorted(path.name for path in folder.iterdir()),
        }
        text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
        (folder / "summary.json").write_text(text + "\n", encoding="utf-8", errors="replace")
        return verdict


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    write_csv(path, {name: frame[name].tolist() for name in frame})


def write_figures(
    figures: Mapping[str, Axes | Figure], formats: Iterable[str], folder: Path
) -> dict[str, str]:
    """Save each figure in `formats`, and the heat map always as a PNG. Return them ready for a page."""
    images = {}
    for name, figure in figures.items():
        images[name] = embed(png := as_png(figure))
        if "png" in formats or name == "heatmap":
            (folder / f"{name}.png").write_bytes(png)
        for kind in set(formats) - {"png"}:
            save(figure, folder / f"{name}.{kind}")
    return images
