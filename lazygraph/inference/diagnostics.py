"""Convergence diagnostics for arrays shaped (chains, draws), after Vehtari et al. (2021)."""

import math

import numpy as np
from scipy import fft

from lazygraph.programs.values import numeric
from lazygraph.support.errors import InputError


def _halves(x: np.ndarray) -> np.ndarray:
    """Each chain as two, so that a drift shows as disagreement."""
    half = x.shape[1] // 2
    return np.concatenate([x[:, :half], x[:, -half:]], dtype=float)


def r_hat(x: np.ndarray) -> float:
    """Split R-hat: how much wider all draws spread than each half-chain's. NaN where nothing varies."""
    if x.shape[1] < 4 or not np.isfinite(x).all() or x.min() == x.max():
        return math.nan
    x = _halves(x)
    within, between = x.var(axis=1, ddof=1).mean(), x.mean(axis=1).var(ddof=1)
    return math.sqrt(1 - 1 / x.shape[1] + between / within) if within else math.inf


def standard_error(draws: np.ndarray) -> float:
    """The Monte Carlo error of `draws.mean()`, for correlated draws shaped (chains, draws).

    >>> round(standard_error(np.random.default_rng(0).normal(size=(4, 2_500))), 2)
    0.01
    """
    x = np.atleast_2d(np.asarray(numeric("standard_error's draws", draws), float))
    if x.ndim != 2 or not x.size:
        raise InputError(
            f"standard_error takes one number's draws, shaped (chains, draws); got shape {x.shape}"
        )
    return float(x.std() / math.sqrt(effective_size(x))) if x.min() != x.max() else 0.0


def effective_size(x: np.ndarray, longest: int = 16_384) -> float:
    """How many independent draws would estimate the mean as well. NaN where nothing varies.

    Chains over `longest` are first averaged in batches, which keeps the variance of their mean.
    """
    if x.shape[1] < 4 or not np.isfinite(x).all() or x.min() == x.max():
        return math.nan
    batch = -(-x.shape[1] // longest)
    means = _halves(
        x[:, : x.shape[1] // batch * batch].reshape(len(x), -1, batch).mean(axis=2) if batch > 1 else x
    )
    length = means.shape[1]
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(means - means.mean(axis=1, keepdims=True), padded)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0), padded)[:length] / length
    within = covariance[0] * length / (length - 1)
    variance = covariance[0] + means.mean(axis=1).var(ddof=1)
    if not variance:
        return float(x.size)
    correlation = 1 - (within - covariance) / variance
    correlation[0] = 1
    # Geyer: sums of adjacent correlations are positive and decreasing, so stop where noise says otherwise.
    pairs = np.minimum.accumulate(correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1))
    time = max(2 * pairs[pairs > 0].sum() - 1, 1 / math.log10(max(means.size, 10)))
    return means.size / time * (float(x.var()) / variance if batch > 1 else 1)
