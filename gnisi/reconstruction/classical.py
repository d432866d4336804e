"""The established methods, with Gaussian intervals and edge probabilities from empirical Bayes."""

import numpy as np

from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.evidence import Evidence, Propagation, starting_precision
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import Posterior


def pseudolikelihood(patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """Nodewise ridge regressions, averaged, with the penalty that maximizes the marginal likelihood."""
    propagation, precision = Propagation(patterns, rng), starting_precision(patterns.size)
    evidence = propagation.first(precision, rough=True)
    for _ in range(8):
        # MacKay's update: the well-determined couplings over the sum of squares, plus a made-up one of 0.5.
        data = to_pairs(evidence.precision + evidence.precision.T) / 2
        squares = (evidence.coefficients[:, : len(evidence.precision)] ** 2).sum() / 2
        better = ((data / (data + precision)).sum() + 1) / (squares + 0.25)
        if abs(np.log(better / precision)) < 0.05:
            break
        evidence, precision = propagation.measure(evidence.coefficients, better, rough=True), better
    return _ridge(propagation, propagation.measure(evidence.coefficients, precision), precision)


def weak_pseudolikelihood(patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """Nodewise regressions under a unit normal prior: where maximum likelihood starts, and its errors."""
    propagation = Propagation(patterns, rng)
    return _ridge(propagation, propagation.first(1.0), 1.0)


def inverse_covariance(patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """Naive mean field: couplings are minus the inverse covariance matrix. Right only at high temperature."""
    tallies = patterns.tallies
    values, vectors = np.linalg.eigh(tallies.covariance)
    # Missing cells can make an eigenvalue negative, which shows how small chance can make a positive one.
    least = max(-2 * values[0], patterns.size / patterns.rows / 10)
    inverse = (vectors / np.maximum(values, least)) @ vectors.T
    couplings = -to_pairs(inverse)
    rows = np.maximum(tallies.together, 0.1) / (1 if patterns.inflation is None else patterns.inflation)
    error = np.sqrt(to_pairs((np.outer(inverse.diagonal(), inverse.diagonal()) + inverse**2) / rows))
    means = tallies.means
    return Estimate(
        couplings,
        np.arctanh(means) - to_matrix(couplings) @ means,
        np.empty((0, patterns.size)),
        Posterior.normal(couplings, error),
        Posterior.empirical_bayes(couplings, error).probability,
        couplings,
        error,
        1 / (rows.diagonal() * (1 - means**2)) + to_matrix(error**2) @ means**2,
    )


def _ridge(propagation: Propagation, evidence: Evidence, precision: float) -> Estimate:
    posterior = Posterior.normal(evidence.couplings, (evidence.error**-2 + precision) ** -0.5)
    probability = Posterior.empirical_bayes(evidence.estimate, evidence.error).probability
    return propagation.conclude(evidence, posterior, posterior.mean, probability)
