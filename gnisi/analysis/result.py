"""The result of `gnisi.fit`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gnisi.analysis import heldout
from gnisi.analysis.cuts import edges_across_cuts, other_cuts
from gnisi.analysis.pairs import pair_frame, pair_graph
from gnisi.analysis.refitting import Settings
from gnisi.analysis.strength import node_strengths
from gnisi.analysis.verdict import Verdict, judge
from gnisi.reconstruction.result import Fit
from gnisi.tables.options import Options
from gnisi.tables.reading import code_like
from gnisi.tables.spins import SpinTable, with_nan
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted
from lazygraph.support.writing import PathLike

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableFit(Fit):
    """A `Fit` that knows its `table`, and so can check itself, and be drawn and saved.

    >>> import gnisi
    >>> truth = gnisi.IsingModel([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    >>> result = gnisi.fit(truth.sample(2000, seed=0))
    >>> list(result.to_pandas().columns)
    ['source', 'target', 'coupling', 'lower', 'upper', 'probability']
    >>> result.verdict().headline
    'The data support a network: 1 edge among 3 variables at a false-discovery rate of 5%.'
    """

    table: SpinTable
    settings: Settings

    def to_pandas(self, level: float = 0.9) -> "pd.DataFrame":
        """One row a pair: its coupling, its interval at `level`, and the probability that it is an edge."""
        return pair_frame(self.names, self._pair_columns(level))

    def nodes(self, level: float = 0.9, fdr: float = 0.05) -> "pd.DataFrame":
        """One row a variable: how often it is active, its degree, and its strength (Σⱼ |Jᵢⱼ|) and field."""
        import pandas as pd

        spins, (field_lower, field_upper) = self.table.spins, self.field_interval(level)
        strength, lower, upper = node_strengths(self, level, self.settings.seed)
        columns = {
            "name": self.names,
            "active": (spins > 0).sum(axis=0) / np.maximum(np.count_nonzero(spins, axis=0), 1),
            "degree": self.selected(fdr).sum(axis=1),
            "strength": strength,
            "strength_lower": lower,
            "strength_upper": upper,
            "field": self.model.fields,
            "field_lower": field_lower,
            "field_upper": field_upper,
        }
        return pd.DataFrame(columns)

    def to_networkx(self, fdr: float = 0.05, level: float = 0.9) -> "nx.Graph":
        """Every variable, and the edges found at the false-discovery rate `fdr`."""
        graph = pair_graph(self.names, self.selected(fdr), self._pair_columns(level))
        graph.add_nodes_from(
            (name, {"field": float(h)}) for name, h in zip(self.names, self.model.fields, strict=True)
        )
        return graph

    def to_dot(self, fdr: float = 0.05) -> str:
        """The network of `to_networkx` as DOT text."""
        from lazygraph.files.export import to_dot

        return to_dot(self.to_networkx(fdr))

    def check(self, test: Any = None, **options: Any) -> heldout.Check:
        """Refit without a fifth of the rows and see how well they are predicted, beside two simpler models.

        Given a `test` table, read with `options`, use its rows instead.
        """
        if test is None:
            return self._once("check", lambda: heldout.check(self.table, self.settings, self._serial))
        return heldout.check(self.table, self.settings, self._serial, self._coded(test, options))

    def log_prob(self, rows: Any, **options: Any) -> np.ndarray:
        """The log-probability of further `rows`, written like the fitted table and read with `options`."""
        return self.model.log_prob(with_nan(self._coded(rows, options)))

    def conditional(self, rows: Any, **options: Any) -> np.ndarray:
        """For such `rows`, the chance that each missing cell is active. Other cells give 0 or 1."""
        return self.model.conditional(with_nan(self._coded(rows, options)))

    def verdict(self, fdr: float = 0.05) -> Verdict:
        """Whether the data support a network, in words. This runs `check`."""
        return judge(self, self.check() if self.checkable else None, fdr)

    def across_cuts(self, fdr: float = 0.05) -> "pd.DataFrame":
        """Refit at other cuts. One row an edge: `survived` counts the cuts that find it with its sign."""
        if self.table.graded is None:
            raise InputError("no variable of this table was cut, so there are no other cuts to try")
        return edges_across_cuts(self, self.table, self.settings, other_cuts(self.table.graded), fdr)

    def plot(
        self, kind: str = "network", ax: "Axes | None" = None, *, fdr: float = 0.05, level: float = 0.9
    ) -> "Axes":
        """Draw the "network", "heatmap", "edges", "strengths", "means", "pairs", "triples" or "counts"."""
        from gnisi.report.fit_report import FitReport

        return FitReport(self, fdr, level).plot(kind, ax)

    def save(
        self,
        folder: PathLike,
        *,
        fdr: float = 0.05,
        level: float = 0.9,
        figures: Iterable[str] = (),
        checks: bool = True,
    ) -> None:
        """Write what `gnisi fit` writes. `figures` lists formats for every figure: svg, pdf or png."""
        from gnisi.report.fit_report import FitReport

        FitReport(self, fdr, level).save(folder, figures, checks)

    @property
    def checkable(self) -> bool:
        """Whether there are enough rows to hold some out."""
        return len(self.table.spins) >= heldout.FEWEST_ROWS

    def __repr__(self) -> str:
        edges = self.edges()
        lines = [repr(self.table), *(f"Note: {note.message}" for note in self.notes)]
        lines.append(f"Found: {counted(len(edges), 'edge')} at a false-discovery rate of 5% (spins ±1)")
        return "\n".join(lines + [f"    {e.source} – {e.target}: {e.coupling:+.2f}" for e in edges[:5]])

    def _repr_html_(self) -> str:
        from gnisi.report.fit_report import FitReport

        return FitReport(self).notebook()

    @property
    def _serial(self) -> bool:
        said = self.settings.serial(self.table)
        return self.effective_rows < self.rows if said is None else said

    def _coded(self, rows: Any, options: dict[str, Any]) -> np.ndarray:
        return code_like(self.table, rows, Options.of(options))

    def _once(self, name: str, job: Callable[[], Any], argument: object = None) -> Any:
        """The job's latest result, if it was for this `argument`.

        A cached_property would make every fit wait on one lock in Python 3.11.
        """
        kept = vars(self).get(f"_{name}")
        if kept is None or kept[0] != argument:
            kept = vars(self)[f"_{name}"] = argument, job()
        return kept[1]

    def _pair_columns(self, level: float) -> dict[str, np.ndarray]:
        lower, upper = self._once("interval", lambda: self.interval(level), level)
        return {
            "coupling": self.model.couplings,
            "lower": lower,
            "upper": upper,
            "probability": self.edge_probability,
        }
