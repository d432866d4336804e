"""Rows that follow one another in time are worth fewer than their number."""

from collections.abc import Iterable

import numpy as np

from gnisi.reconstruction.evidence import starting_precision
from gnisi.reconstruction.patterns import Patterns, centred
from gnisi.reconstruction.regressions import Regressions, independent
from gnisi.reconstruction.series import untangled

_FEWEST_STRETCHES = 2  # In each half.
_MEMORIES_A_STRETCH = 5  # A shorter stretch would miss much of the variance.


def variance_inflation(
    spins: np.ndarray, covariates: np.ndarray, means: np.ndarray, periods: Iterable[int]
) -> np.ndarray:
    """For each pair, the variance of its pseudolikelihood score over what independent rows would give.

    The diagonal holds the same for each field, which is taken as the coupling to a spin that is always up.
    Of the `periods` at which rows are alike, the worst counts.
    """
    found = [np.ones((len(means),) * 2)]
    for period in periods if len(spins) >= 2 * _FEWEST_STRETCHES else ():
        found.append(_inflation(untangled(spins, period), untangled(covariates, period), means, 1))
        if period > 1:  # Series that skip a turn cannot be untangled, but stretches of many turns hold them.
            found.append(_inflation(spins, covariates, means, period))
    return np.max(found, axis=0)


def _inflation(spins: np.ndarray, covariates: np.ndarray, means: np.ndarray, period: int) -> np.ndarray:
    """The variance comes from the scores' sums over long stretches of rows.

    Couplings absorb the slow noise of the rows that they are fitted to, so each half of the table is scored
    under the other half's.
    """
    middle = np.isin(4 * np.arange(len(spins)) // len(spins), [1, 2])  # Both halves then see any drift.
    halves = [(spins[rows], covariates[rows]) for rows in (middle, ~middle)]
    whole, fitted = _fitted(spins, covariates, means)
    models = [_borrowed(whole, fitted, _fitted(*other, means)[1]) for other in halves[::-1]]
    stretches = max(int(len(spins) ** (1 / 3)), _FEWEST_STRETCHES)
    while True:
        one, other = (_variances(*halves[k], models[k], means, stretches) for k in (0, 1))
        between, within = one + other
        inflation = _steadied((between + 1e-6) / (within + 1e-6), 2 * (stretches - 1))
        affordable = len(spins) / 2 / (_MEMORIES_A_STRETCH * period * np.median(inflation))
        if stretches <= max(affordable, _FEWEST_STRETCHES):
            return inflation
        stretches = max(stretches // 2, _FEWEST_STRETCHES)


def _fitted(spins: np.ndarray, covariates: np.ndarray, means: np.ndarray) -> tuple[Regressions, np.ndarray]:
    """The rows' regressions, with each gap at its mean, and their ridge coefficients."""
    table = Patterns.of(spins, covariates)
    regressions = Regressions(table, means, centred(table.spins, means) + means.astype(np.float32))
    solution = regressions.solve(independent(table), starting_precision(table.size), rough=True)
    return regressions, solution.coefficients


def _borrowed(whole: Regressions, fitted: np.ndarray, of_half: np.ndarray) -> np.ndarray:
    """The couplings `of_half`, with the fields that suit the `whole` table.

    A half may have seen only one mode. So they stay as `fitted` to the whole along its leading component, and
    in other directions as far as that one dominates.
    """
    size = whole.size
    variances, components = np.linalg.eigh(whole.gram[:size, :size])
    frozen, leading = (variances[-1] / (variances.sum() + 1e-12)) ** 2, components[:, -1:]
    kept = frozen * np.eye(size) + (1 - frozen) * leading @ leading.T
    couplings = of_half[:, :size] + (fitted - of_half)[:, :size] @ kept
    np.fill_diagonal(couplings, 0)
    return whole.with_couplings(couplings, fitted)


def _variances(
    spins: np.ndarray, covariates: np.ndarray, coefficients: np.ndarray, means: np.ndarray, stretches: int
) -> np.ndarray:
    """The variance of each score's sum: as the stretches show it, and as if rows were independent."""
    size, single = len(means) + 1, coefficients.T.astype(np.float32)
    total, between, within = np.zeros((3, size, size))
    for stretch, levels in zip(*(np.array_split(x, stretches) for x in (spins, covariates)), strict=True):
        regressors = np.pad(centred(stretch, means), [(0, 0), (0, 1)], constant_values=1)
        expected = np.tanh(regressors @ single[:size] + levels.astype(np.float32) @ single[size:])
        residuals = np.pad((stretch - expected) * (stretch != 0), [(0, 0), (0, 1)])
        half, own = residuals.T @ regressors, residuals * regressors
        squares = (residuals**2).T @ regressors**2
        total += half + half.T
        between += (half + half.T) ** 2
        within += squares + squares.T + 2 * own.T @ own
    within -= total**2 / len(spins)
    return np.stack([(between - total**2 / stretches) * stretches / (stretches - 1), within]).clip(min=0)


def _steadied(ratio: np.ndarray, freedom: int) -> np.ndarray:
    """Draw each pair towards what its variables show over all their pairs, as far as noise explains the gap.

    The last row and column of `ratio` belong to the fields, and become the diagonal.
    """
    size = len(ratio)
    np.fill_diagonal(ratio, 0)
    of_variable = ratio.sum(axis=1) / (size - 1) + 1e-9
    expected = np.outer(of_variable, of_variable) / of_variable.mean()
    scatter = np.mean((ratio / expected - 1)[~np.eye(size, dtype=bool)] ** 2)
    trust = max(0, 1 - 2 / freedom / (scatter + 1e-9))
    inflation = np.maximum(expected + trust * (ratio - expected), 1)
    np.fill_diagonal(inflation, inflation[-1])
    return inflation[:-1, :-1]
