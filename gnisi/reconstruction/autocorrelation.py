"""Rows that follow one another in time are worth fewer than their number."""

import itertools

import numpy as np

from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.pairs import to_matrix

_POOLED_Z, _SINGLE_Z = 4.5, 5.5  # Independent rows pass either in well under one table of a thousand.
_BLOCK = 8192


def is_sorted(spins: np.ndarray) -> bool:
    """Whether the rows are ordered by a column or by their sum, which only looks like autocorrelation."""
    # A rare value may sit at one end by chance, so only columns with several of each value count.
    columns = (column[column != 0] for column in spins.T if min((column > 0).sum(), (column < 0).sum()) >= 5)
    steps = map(np.diff, itertools.chain([spins.sum(axis=1)], columns))
    return any((step > 0).any() != (step < 0).any() for step in steps)


def is_autocorrelated(spins: np.ndarray, means: np.ndarray) -> bool:
    """Whether consecutive rows are more alike than chance allows, overall or in any one column."""
    total, squares = np.zeros((2, spins.shape[1] + 1))
    for start in range(0, len(spins) - 1, _BLOCK):
        centred = _centred(spins[start : start + _BLOCK + 1], means)
        products = centred[1:] * centred[:-1]
        products = np.column_stack([products.sum(axis=1), products])
        total += products.sum(axis=0)
        squares += np.einsum("ij,ij->j", products, products)
    # Beside the observed spread stands the expected one, which a rare value's few products would understate.
    expected = np.append(0, len(spins) * (1 - means**2) ** 2)
    z = total / np.sqrt(np.maximum(squares, expected) + 1e-9)
    return bool(z[0] > _POOLED_Z or z[1:].max() > _SINGLE_Z)


def variance_inflation(
    spins: np.ndarray, covariates: np.ndarray, estimate: Estimate, means: np.ndarray
) -> np.ndarray:
    """For each pair, the variance of its pseudolikelihood score over what independent rows would give.

    The diagonal holds the same for each field, which is taken as the coupling to a spin that is always up.
    The variance comes from the scores' sums over long stretches of rows. Those few sums are noisy, so a pair
    is drawn towards what its two variables show over all their pairs, as far as noise explains the gap.
    """
    size, stretches = spins.shape[1] + 1, int(np.clip(2 * len(spins) ** (1 / 3), 2, len(spins)))
    couplings = to_matrix(estimate.couplings)
    offsets = estimate.fields + couplings @ means
    total, between, within = np.zeros((3, size, size))
    for stretch, levels in zip(*(np.array_split(x, stretches) for x in (spins, covariates)), strict=True):
        centred = _centred(stretch, means)
        fields = (offsets + levels @ estimate.covariate_effects).astype(np.float32)
        residuals = (stretch - np.tanh(centred @ couplings.astype(np.float32) + fields)) * (stretch != 0)
        centred = np.pad(centred, [(0, 0), (0, 1)], constant_values=1)
        residuals = np.pad(residuals, [(0, 0), (0, 1)])
        half, own = residuals.T @ centred, residuals * centred
        squares = (residuals**2).T @ centred**2
        total += half + half.T
        between += (half + half.T) ** 2
        within += squares + squares.T + 2 * own.T @ own
    between = (between - total**2 / stretches) * stretches / (stretches - 1)
    ratio = (between + 1e-6) / (within + 1e-6)
    np.fill_diagonal(ratio, 0)
    of_variable = ratio.sum(axis=1) / (size - 1) + 1e-9
    expected = np.outer(of_variable, of_variable) / of_variable.mean()
    scatter = np.mean((ratio / expected - 1)[~np.eye(size, dtype=bool)] ** 2)
    trust = max(0, 1 - 2 / (stretches - 1) / (scatter + 1e-9))
    inflation = np.maximum(expected + trust * (ratio - expected), 1)
    np.fill_diagonal(inflation, inflation[-1])
    return inflation[:-1, :-1]


def _centred(spins: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (spins - means.astype(np.float32)) * (spins != 0)
