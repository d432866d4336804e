"""Corrections for dense couplings, on which the network's judgement of single pairs leaves a shared error."""

import numpy as np

from gnisi.reconstruction.evidence import Evidence, Propagation
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.posterior import Posterior

_SPARSE = 0.2  # Below this denseness, ridge would get too little weight to be worth fitting.
_NUDGE, _SCALE_SD = (
    0.1,
    0.3,
)  # As shares of a rivalry's size: a step to measure by, and how far off it may be.


def hedged(propagation: Propagation, evidence: Evidence, posterior: Posterior) -> np.ndarray:
    """The posterior mean, averaged with a ridge fit of the same scale where that costs little.

    For dense couplings with no pattern, ridge is the exact answer and the network can only add error. So
    ridge gets weight as far as the graph looks dense and it lies within the posterior's own spread.
    """
    if (denseness := _denseness(posterior)) < _SPARSE:
        return posterior.mean
    precision = 1 / np.mean(posterior.variance + posterior.mean**2 + 1e-6)
    ridge = propagation.measure(evidence.coefficients, precision, rough=True)
    gap, spread = ridge.couplings - posterior.mean, posterior.variance.sum() + 1e-12
    return posterior.mean + denseness / (1 + (3 * gap @ gap / spread) ** 2) * gap


def rivalry_refitted(
    propagation: Propagation, evidence: Evidence, posterior: Posterior, pairs: np.ndarray
) -> np.ndarray:
    """The couplings `pairs`, with the size that they share fitted afresh if all variables are rivals.

    Rivals keep their sum nearly fixed, so the table says little of that size, and every pair's measurement
    has the same error in it. Here it is one parameter, and the pairs vary about it under a ridge.
    """
    if _denseness(posterior) < _SPARSE or not propagation.patterns.complete:
        return pairs
    loadings = np.linalg.eigh(to_matrix(posterior.mean))[1][:, 0]
    pattern = to_pairs(np.outer(loadings, loadings))
    shared = pattern * (pattern @ posterior.mean) / (pattern @ pattern + 1e-12)
    if (energy := shared @ shared) <= posterior.mean @ posterior.mean / 2:
        return pairs
    precision = 1 / np.mean(posterior.variance + (posterior.mean - shared) ** 2 + 1e-9)

    def size(fitted: np.ndarray) -> float:
        return fitted @ shared / energy

    def size_about(centre: float) -> float:
        shift = to_matrix(precision * centre * shared)
        return size(propagation.measure(evidence.coefficients, precision, shift, rough=True).couplings)

    # A fit follows the centre of its prior by the share that the prior has in its precision.
    first = size_about(1)
    held = np.clip((first - size_about(1 - _NUDGE)) / _NUDGE, 0, 1)
    best = 1 + (first - 1) / (1 - held + held / (precision * energy * _SCALE_SD**2))
    return pairs + (best - size(pairs)) * shared


def _denseness(posterior: Posterior) -> float:
    """Small where even half of the pairs are gaps."""
    return posterior.probability.mean() ** 4
