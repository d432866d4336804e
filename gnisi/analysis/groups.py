"""`gnisi.compare`: which couplings differ between two groups."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from gnisi.analysis.fitting import announce, fit_table
from gnisi.analysis.group_verdict import judge_groups
from gnisi.analysis.measurement import Measurement, error_overlap
from gnisi.analysis.pairs import pair_frame, pair_graph
from gnisi.analysis.refitting import Settings
from gnisi.analysis.result import TableFit
from gnisi.analysis.verdict import Verdict
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.tables.grouping import TwoGroups, read_groups
from gnisi.tables.options import Options
from gnisi.tables.spins import SpinTable
from lazygraph.support.errors import check_share
from lazygraph.support.parallel import parallel_map
from lazygraph.support.seeds import Seed
from lazygraph.support.writing import PathLike

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes

# The overall test's part of the error rate. The pairs' own tests, with their margin, use less than the rest.
OVERALL_SHARE = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """Each group's own fit, and the `difference` of every coupling: first less second.

    Differences come from the unshrunk couplings. A fit shrinks a small group's couplings more than a large
    group's, so the gap between two fitted models would show the groups' sizes as a difference.
    """

    labels: tuple[str, str]
    first: TableFit
    second: TableFit
    table: SpinTable
    measurements: tuple[Measurement, Measurement]

    @cached_property
    def difference(self) -> np.ndarray:
        return self.measurements[0].couplings - self.measurements[1].couplings

    @cached_property
    def standard_error(self) -> np.ndarray:
        return np.hypot(self.measurements[0].errors, self.measurements[1].errors)

    @cached_property
    def q_value(self) -> np.ndarray:
        """For each pair, the lowest false-discovery rate at which it differs (Benjamini and Hochberg)."""
        p = 2 * ndtr(-np.abs(to_pairs(self.difference)) / to_pairs(self.standard_error))
        order = np.argsort(-p)
        q = np.empty_like(p)
        q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
        return to_matrix(q) + np.eye(len(self.difference))

    @cached_property
    def p_value(self) -> float:
        """The overall test that no coupling differs, from the sum of the squared standardized differences.

        The errors of the pairs ij and kl are correlated by about RᵢₖRⱼₗ + RᵢₗRⱼₖ, where R is the precision
        matrix with a unit diagonal. The sum is referred to the scaled χ² of the same mean and variance.
        """
        scores = to_pairs(self.difference) / to_pairs(self.standard_error)
        inflation = max(error_overlap(fit.table.spins) for fit in (self.first, self.second))
        return float(chdtrc(len(scores) / inflation, scores @ scores / inflation))

    def differs(self, fdr: float = 0.05) -> bool:
        """Whether any pair is selected, or the overall test finds a difference."""
        return bool(self.selected(fdr).any() or self.p_value <= OVERALL_SHARE * fdr)

    def selected(self, fdr: float = 0.05) -> np.ndarray:
        """The pairs that differ at the false-discovery rate `fdr`, as a boolean matrix."""
        return self.q_value <= check_share("fdr", fdr)

    def to_pandas(self, level: float = 0.9) -> "pd.DataFrame":
        """One row a pair: the difference, its interval and q-value, and each group's unshrunk coupling."""
        return pair_frame(self.table.names, self._pair_columns(level))

    def to_networkx(self, fdr: float = 0.05, level: float = 0.9) -> "nx.Graph":
        """Every variable, and the pairs that differ."""
        return pair_graph(self.table.names, self.selected(fdr), self._pair_columns(level))

    def verdict(self, fdr: float = 0.05) -> Verdict:
        """Whether the groups differ, in words."""
        return judge_groups(self, fdr)

    def plot(
        self, kind: str = "network", ax: "Axes | None" = None, *, fdr: float = 0.05, level: float = 0.9
    ) -> "Axes":
        """Draw the differences as a "network", "heatmap" or "edges", or one group's own network.

        Those are called "first" and "second". The three networks share one layout.
        """
        from gnisi.report.group_report import GroupReport

        return GroupReport(self, fdr, level).plot(kind, ax)

    def save(
        self, folder: PathLike, *, fdr: float = 0.05, level: float = 0.9, figures: Iterable[str] = ()
    ) -> None:
        """Write what `gnisi compare` writes."""
        from gnisi.report.group_report import GroupReport

        GroupReport(self, fdr, level).save(folder, figures)

    def __repr__(self) -> str:
        return f"{self.table!r}\n{self.verdict()}"

    def _repr_html_(self) -> str:
        from gnisi.report.group_report import GroupReport

        return GroupReport(self).notebook()

    def _pair_columns(self, level: float) -> dict[str, np.ndarray]:
        half = ndtri((1 + check_share("level", level)) / 2) * self.standard_error
        return {
            "difference": self.difference,
            "lower": self.difference - half,
            "upper": self.difference + half,
            "q_value": self.q_value,
            "first": self.measurements[0].couplings,
            "second": self.measurements[1].couplings,
        }


def compare(
    data: Any,
    other: Any = None,
    *,
    by: str | None = None,
    groups: Any = (),
    seed: Seed = 0,
    method: str = "network",
    time_series: bool | None = None,
    weights: PathLike | None = None,
    **options: Any,
) -> GroupComparison:
    """Compare the couplings of two groups: two tables, or one table split `by` a column.

    With `by`, `groups` picks two of the column's values, or one to set against all other rows. With two
    tables, it names them. The other arguments are those of `gnisi.fit`.

    >>> import gnisi
    >>> together = gnisi.IsingModel([[0, 0.5], [0.5, 0]]).sample(2000, seed=0)
    >>> apart = gnisi.IsingModel([[0, -0.5], [-0.5, 0]]).sample(300, seed=1)
    >>> gnisi.compare(together, apart).verdict().headline
    'The groups differ in 1 pair, at a false-discovery rate of 5%.'
    """
    both = read_groups(data, other, by, groups, Options.of(options))
    announce(both.table)
    return compare_groups(both, Settings.of(method, seed, time_series, weights))


def compare_groups(both: TwoGroups, settings: Settings) -> GroupComparison:
    first, second = parallel_map(partial(fit_table, settings=settings), [both.part(True), both.part(False)])
    measurements = Measurement.of(first, first.table.spins), Measurement.of(second, second.table.spins)
    return GroupComparison(both.labels, first, second, both.table, measurements)
