"""Making graded variables binary, and keeping covariates from showing up as edges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gnisi.reconstruction import MAX_COVARIATES
from gnisi.reconstruction.series import centred
from gnisi.tables.columns import Column
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, joined


@dataclass(frozen=True)
class Cut:
    """A value is active when it is above the cut: a `threshold`, or else each variable's own `quantile`.

    A tie with the cut is inactive. Only where a quantile is the variable's largest value, so that nothing
    lies above it, are ties active.

    >>> Cut(quantile=0.25).spins(np.array([1, 1, 1, 2, 5, np.nan]))
    array([-1, -1, -1,  1,  1,  0], dtype=int8)
    """

    quantile: float | None = None
    threshold: float | None = None

    def threshold_for(self, values: np.ndarray) -> float:
        """The number above which `values` are active."""
        present = values[~np.isnan(values)]
        if self.quantile is None or not len(present):
            return float(self.threshold or 0)
        # Interpolating between neighbours would split the values in the same place, but can round.
        rank = int(self.quantile * (len(present) - 1))
        present.partition(rank)
        cut = present[rank]
        return float(np.nextafter(cut, -np.inf) if cut == present[rank:].max() > present.min() else cut)

    def spins(self, values: np.ndarray) -> np.ndarray:
        threshold = self.threshold_for(values)
        return (values > threshold).view(np.int8) - (values <= threshold).view(np.int8)

    @property
    def key(self) -> str:
        """The cut as part of a column's name."""
        return f"t{self.threshold:g}" if self.quantile is None else f"q{self.quantile:g}"

    def __str__(self) -> str:
        return (
            f"the threshold {self.threshold:g}"
            if self.quantile is None
            else f"the {self.quantile:g} quantile"
        )


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Covariates that are known on every row: factors such as tissue, and measurements such as age."""

    factors: tuple[Column, ...] = ()
    measurements: tuple[Column, ...] = ()

    @classmethod
    def of(cls, columns: Sequence[Column], spins: Callable[[], np.ndarray]) -> "Adjustment":
        """`spins` gives the unadjusted variables, where it takes those to tell labels from measurements."""
        factors = tuple(
            c for c in columns if is_factor(c) or (c.observed >= 2 * c.levels and _labels_groups(c, spins()))
        )
        for column in factors:
            if column.levels > MAX_COVARIATES or 2 * column.levels > column.observed:
                raise InputError(
                    f"cannot adjust for {column}: it has {column.levels:,} values in {column.observed:,} "
                    f"rows. A covariate is numeric, or sorts the rows into at most {MAX_COVARIATES} groups"
                )
        return cls(factors, tuple(c for c in columns if c not in factors))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.factors + self.measurements]

    def __str__(self) -> str:
        groups = [f"{factor} ({counted(factor.levels, 'group')})" for factor in self.factors]
        return joined(groups + [f"{measurement} (a smooth trend)" for measurement in self.measurements])

    def keep(self, rows: np.ndarray) -> "Adjustment":
        return Adjustment(*(tuple(c.keep(rows) for c in part) for part in (self.factors, self.measurements)))

    def strata(self, rows: int) -> np.ndarray:
        """Each row's combination of the factors' levels, numbered from 0."""
        strata = np.zeros(rows, int)
        for factor in self.factors:
            strata = np.unique(strata * factor.levels + factor.codes, return_inverse=True)[1]
        return strata

    def regressors(self) -> np.ndarray:
        """An indicator for each level of a factor, and a smooth curve in each measurement."""
        indicators = [factor.codes[:, None] == np.arange(factor.levels) for factor in self.factors]
        return np.hstack([*indicators, *map(_trend, self.measurements)], dtype=float)

    def cut_within(self, values: np.ndarray, cut: Cut) -> np.ndarray:
        """Cut each column of `values` within each stratum, after taking out its trend in the measurements.

        Every stratum then has the same share of active cells, so neither its mean nor its spread can make
        two variables move together.
        """
        strata = self.strata(len(values))
        groups = np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
        if self.measurements:
            design = np.hstack([np.ones((len(values), 1)), self.regressors()])
            values = np.stack([_residuals(column, design) for column in values.T], axis=1)
        spins = np.empty(values.shape, np.int8)
        for rows in groups:
            spins[rows] = np.stack([cut.spins(column) for column in values[rows].T], axis=1)
        return spins


def is_factor(covariate: Column) -> bool:
    """Whether its values plainly name groups."""
    return bool(covariate.words) or (covariate.levels <= 20 and covariate.observed >= 5 * covariate.levels)


def _labels_groups(covariate: Column, spins: np.ndarray) -> bool:
    """Whether the variables jump from each number to the next, as between batches and unlike along ages."""
    counts, ordered = covariate.counts, spins[np.argsort(covariate.codes, kind="stable")]
    rows = centred(ordered, ordered.sum(axis=0) / np.count_nonzero(ordered, axis=0).clip(min=1))
    means = np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None]
    jumps = (np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / counts[1:] + 1 / counts[:-1])
    covariance = rows.T @ rows / len(rows)
    excess, noise = (
        jumps.sum() - len(jumps) * covariance.trace(),
        np.sqrt(3 * len(jumps) * np.sum(covariance**2)),
    )
    # In a long table even a trend's small steps are significant, so they must also hold 0.1% of the variance.
    return bool(excess > max(4 * noise, 0.001 * len(rows) * covariance.trace()))


def _trend(measurement: Column) -> np.ndarray:
    """The standardized value, and three Legendre polynomials of its mid-rank for effects that bend."""
    ranks = (np.cumsum(measurement.counts) - measurement.counts / 2) / measurement.observed
    curve = np.polynomial.legendre.legvander(2 * ranks[measurement.codes] - 1, 3)[:, 1:] * np.sqrt([3, 5, 7])
    values = measurement.values().astype(float)
    return np.column_stack([curve, (values - values.mean()) / (values.std() or 1)])


def _residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return values - design @ np.linalg.lstsq(design[known], values[known])[0]
