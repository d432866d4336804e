"""Rows that follow one another in time are worth fewer than their number."""

from collections.abc import Iterator

import numpy as np

from gnisi.reconstruction.evidence import starting_precision
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.regressions import Regressions, independent
from gnisi.reconstruction.series import centred

_FEWEST_STRETCHES = 2  # In each half of the table.
_MEMORIES_A_STRETCH = 5  # A shorter stretch would miss much of the variance.


def variance_inflation(spins: np.ndarray, covariates: np.ndarray, means: np.ndarray) -> np.ndarray:
    """For each pair, the variance of its pseudolikelihood score over what independent rows would give.

    The diagonal holds the same for each field, which is taken as the coupling to a spin that is always up.
    The variance comes from the scores' sums over long stretches of rows. Couplings absorb the slow noise of
    the rows that they are fitted to, so each half of the table is scored under the other half's.
    """
    if len(spins) < 2 * _FEWEST_STRETCHES:
        return np.ones((len(means),) * 2)
    halves = list(zip(np.array_split(spins, 2), np.array_split(covariates, 2), strict=True))
    models = list(_crossed(halves, means))
    stretches = max(int(len(spins) ** (1 / 3)), _FEWEST_STRETCHES)
    while True:
        first, second = (_variances(*halves[k], models[k], means, stretches) for k in (0, 1))
        between, within = first + second
        inflation = _steadied((between + 1e-6) / (within + 1e-6), 2 * (stretches - 1))
        affordable = len(spins) / 2 / (_MEMORIES_A_STRETCH * np.median(inflation))
        if stretches <= max(affordable, _FEWEST_STRETCHES):
            return inflation
        stretches = max(stretches // 2, _FEWEST_STRETCHES)


def _crossed(halves: list[tuple[np.ndarray, np.ndarray]], means: np.ndarray) -> Iterator[np.ndarray]:
    """For each half, coefficients with the other's couplings, and the fields that suit its own rows."""
    tables = [Patterns.of(*half) for half in halves]
    regressions = [Regressions(x, means, centred(x.spins, means) + means.astype(np.float32)) for x in tables]
    size, precision = len(means), starting_precision(len(means))
    fits = [
        each.solve(independent(table), precision, rough=True).coefficients
        for each, table in zip(regressions, tables, strict=True)
    ]
    for each, own, other in zip(regressions, fits, fits[::-1], strict=True):
        yield each.with_couplings((other[:, :size] + other[:, :size].T) / 2, own)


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
