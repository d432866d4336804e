"""Keeping covariates from showing up as edges: which are groups, and how the others' effects may bend."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from gnisi.reconstruction import MAX_COVARIATES
from gnisi.reconstruction.patterns import centred
from gnisi.tables.columns import Column
from gnisi.tables.cutting import Cut
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, joined

_LABELS = re.compile(
    r"(\b|_)id(\b|_)|(?-i:[a-z]I[Dd]$)|subj|particip|person|patient|donor|animal|mouse|batch|plate|site|session",
    re.IGNORECASE,
)
_BENDS = (3, 6, 12, 24, 48)  # A trend gets the first of these, and more where the variables call for them.
_MOST_SLOPES = 10  # The groups of a factor that may each get a trend of their own.
_SURE = 4  # Standard errors.


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Covariates that are known on every row: factors such as tissue, and measurements such as age.

    `curves` are the regressors that stand for the measurements, with one row a sample.
    """

    factors: tuple[Column, ...] = ()
    measurements: tuple[Column, ...] = ()
    curves: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(
        cls, columns: Sequence[Column], spins: Callable[[], np.ndarray], groups: Sequence[Column] = ()
    ) -> "Adjustment":
        """`spins` gives the unadjusted variables, which settle how to read a numeric covariate.

        `groups` are to be compared, so each must be able to bear the adjustment by itself.
        """
        variables = cache(lambda: _Variables(spins()))
        factors = tuple(c for c in columns if is_factor(c) or (_could_label(c) and variables().jump_with(c)))
        for column in factors:
            _check_sizes(column, "")
            for group in groups:
                for level in range(group.levels):
                    _check_sizes(column.keep(group.codes == level), " of one compared group")
        measurements = tuple(c for c in columns if c not in factors)
        found = cls(factors, measurements, tuple(map(_trend, measurements)))
        for measurement in measurements:
            found = found._refined(measurement, variables(), (*factors, *groups))
        return found

    def _refined(
        self, measurement: Column, variables: "_Variables", factors: Sequence[Column]
    ) -> "Adjustment":
        """With the further bends, slopes and peaks in `measurement` that the variables show."""
        # Where each person gives several rows, chance explains more.
        found, noise = self, max(variables.roughness(measurement), 1)
        for settled, new in _refinements(measurement, factors):
            if variables.follow(new, np.hstack([found.regressors(), settled]), noise):
                found = found._with(np.hstack([settled, new]))
        return found._with(
            measurement.codes[:, None] == variables.peaks(measurement, found.regressors(), noise)
        )

    def _with(self, new: np.ndarray) -> "Adjustment":
        """With what the regressors `new` add, if there is room for it."""
        design = self.regressors()
        if not 0 < new.shape[1] <= MAX_COVARIATES - design.shape[1]:
            return self
        return replace(self, curves=(*self.curves, _unspanned(new, design)))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.factors + self.measurements]

    def __str__(self) -> str:
        groups = [f"{factor} ({counted(factor.levels, 'group')})" for factor in self.factors]
        return joined(groups + [f"{measurement} (a smooth trend)" for measurement in self.measurements])

    def keep(self, rows: np.ndarray) -> "Adjustment":
        factors, measurements = (tuple(c.keep(rows) for c in x) for x in (self.factors, self.measurements))
        return Adjustment(factors, measurements, tuple(curve[rows] for curve in self.curves))

    def strata(self, rows: int) -> np.ndarray:
        """Each row's combination of the factors' levels, numbered from 0."""
        strata = np.zeros(rows, int)
        for factor in self.factors:
            strata = np.unique(strata * factor.levels + factor.codes, return_inverse=True)[1]
        return strata

    def regressors(self) -> np.ndarray:
        """An indicator for each level of a factor, and a smooth curve in each measurement."""
        return np.hstack([*map(_indicators, self.factors), *self.curves], dtype=float)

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

    def left_in(self, spins: np.ndarray) -> "Adjustment":
        """What spins from `cut_within` still depend on: the measurements, if the spread has a trend too."""
        if self.curves and _Variables(spins).follow(np.hstack(self.curves), np.empty((len(spins), 0))):
            return replace(self, factors=())
        return Adjustment()


class _Variables:
    """Tests of what the variables depend on, pooled over all of them."""

    def __init__(self, spins: np.ndarray) -> None:
        self._rows = centred(spins)
        covariance = self._rows.T @ self._rows / len(spins)
        self._variance = float(covariance.trace()) + 1e-9
        # What one regressor explains by chance has the mean `_variance`, and this relative spread.
        self._spread = float(np.sqrt(2 * np.sum(covariance**2))) / self._variance

    def follow(self, new: np.ndarray, known: np.ndarray, noise: float = 1) -> bool:
        """Whether the regressors `new` add to the `known` ones, by more than `noise` times chance."""
        basis = _unspanned(new, known).astype(np.float32)
        explained, freedom = np.sum((basis.T @ self._rows) ** 2) / len(basis), basis.shape[1]
        return bool(explained / self._variance / noise > freedom + _SURE * self._spread * np.sqrt(freedom))

    def roughness(self, covariate: Column) -> float:
        """How far the means at neighbouring values differ, in squares: 1 for independent rows on a trend."""
        return self._roughness(covariate.counts, _means(covariate, self._rows))

    def _roughness(self, counts: np.ndarray, means: np.ndarray) -> float:
        jumps = np.diff(means, axis=0)
        squares = np.vecdot(jumps, jumps) / (1 / counts[1:] + 1 / counts[:-1])
        return float(squares.sum() / max(len(squares), 1) / self._variance)

    def jump_with(self, covariate: Column) -> bool:
        """Whether the means jump from each value to the next, as between batches and unlike along ages."""
        levels, means = covariate.levels, _means(covariate, self._rows)
        excess = self._roughness(covariate.counts, means) - 1
        between = covariate.counts @ np.vecdot(means, means) / levels / self._variance - 1
        # In a long table even a trend's small steps are significant, but they are a small part of it.
        least = max(0.001 * len(self._rows) / levels, between / 2 if levels > MAX_COVARIATES else 0)
        return bool(excess > max(_SURE * self._spread * np.sqrt(1.5 / levels), least))

    def peaks(self, covariate: Column, known: np.ndarray, noise: float) -> np.ndarray:
        """The levels at which the means lie far off the `known` regressors, as in a brief response."""
        if covariate.observed < 5 * covariate.levels:
            return np.empty(0, int)
        basis = _unspanned(known, known[:, :0]).astype(np.float32)
        means = _means(covariate, self._rows - basis @ (basis.T @ self._rows) / len(basis))
        squares = covariate.counts * np.vecdot(means, means) / self._variance / noise
        return np.flatnonzero((squares > 1 + 2 * _SURE * self._spread) & (covariate.counts >= 5))


def _means(covariate: Column, rows: np.ndarray) -> np.ndarray:
    """The mean row at each of its levels."""
    counts, ordered = covariate.counts, rows[np.argsort(covariate.codes, kind="stable")]
    return np.add.reduceat(ordered, counts.cumsum() - counts) / counts[:, None].astype(np.float32)


def is_factor(covariate: Column) -> bool:
    """Whether its values plainly name groups."""
    return bool(covariate.words) or (covariate.levels <= 20 and covariate.observed >= 5 * covariate.levels)


def _could_label(covariate: Column) -> bool:
    """Whether it has repeated whole numbers that are nearly consecutive, or the name of a label."""
    consecutive = covariate.levels > 0.9 * np.ptp(covariate.numbers)
    repeated = covariate.whole and covariate.observed >= 2 * covariate.levels
    return repeated and bool(consecutive or _LABELS.search(covariate.name))


def _check_sizes(factor: Column, where: str) -> None:
    if factor.levels > MAX_COVARIATES or 2 * factor.levels > factor.observed:
        raise InputError(
            f"cannot adjust for {factor}: it has {factor.levels:,} values in {factor.observed:,} rows"
            f"{where}. A covariate is a measurement, or sorts the rows into at most {MAX_COVARIATES} groups "
            "of several"
        )


def _indicators(factor: Column) -> np.ndarray:
    return factor.codes[:, None] == np.arange(factor.levels)


def _mid_ranks(measurement: Column) -> np.ndarray:
    return ((np.cumsum(measurement.counts) - measurement.counts / 2) / measurement.observed)[
        measurement.codes
    ]


def _trend(measurement: Column) -> np.ndarray:
    """The standardized value, and three Legendre polynomials of its mid-rank for effects that bend."""
    curve = np.polynomial.legendre.legvander(2 * _mid_ranks(measurement) - 1, 3)[:, 1:] * np.sqrt([3, 5, 7])
    values = measurement.values().astype(float)
    return np.column_stack([curve, (values - values.mean()) / (values.std() or 1)])


def _refinements(measurement: Column, factors: Sequence[Column]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Regressors that a trend may lack, each after those that must come with it."""
    trend = _trend(measurement)
    waves = np.cos(np.pi * np.outer(_mid_ranks(measurement), np.arange(1, _BENDS[-1] + 1)))
    for fewer, more in pairwise(_BENDS):
        if 2 * more <= measurement.levels:
            yield waves[:, _BENDS[0] : fewer], waves[:, fewer:more]
    for factor in factors:
        if factor.levels <= _MOST_SLOPES:
            groups = _indicators(factor)
            yield groups, (groups[:, :, None] * trend[:, None]).reshape(len(trend), -1)


def _unspanned(new: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Uncorrelated, standardized regressors that span what `new` adds to `known` and a constant."""
    known = np.hstack([np.ones((len(new), 1)), known])
    rest = new - known @ np.linalg.lstsq(known.T @ known, known.T @ new, rcond=1e-12)[0]
    variances, directions = np.linalg.eigh(rest.T @ rest / len(rest))
    return rest @ directions[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6])


def _residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return values - design @ np.linalg.lstsq(design[known], values[known])[0]
