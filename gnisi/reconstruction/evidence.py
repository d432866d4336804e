"""What the data say about each pair by itself, given what is believed about all the others.

This is expectation propagation over the nodewise regressions. A round solves them under Gaussian priors, and
divides each coupling's own prior out of its marginal; what is left, the cavity, is a noisy but unshrunk
measurement. Whoever turns the measurements into a posterior thereby sets the next round's priors.
"""

from dataclasses import dataclass

import numpy as np

from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.imputation import Imputation, Step
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import Posterior
from gnisi.reconstruction.regressions import INTERCEPT_PRECISION, Regressions, independent

_NO_INFORMATION = 1e-3  # The least precision of a measurement.


@dataclass(frozen=True)
class Evidence:
    """One round's measurements. A matrix's row i comes from the regression of i; vectors hold pairs."""

    coefficients: np.ndarray
    """The regressions' posterior modes."""
    directed: np.ndarray
    precision: np.ndarray
    """The cavities: their means and precisions."""
    estimate: np.ndarray
    error: np.ndarray
    """Each pair's two cavities combined, and the standard error of that."""
    overlap: np.ndarray
    """The correlation between the noise of the two cavities."""
    distinctness: np.ndarray
    """The share of a regressor's information that the other regressors leave to it."""
    field_variance: np.ndarray

    @property
    def couplings(self) -> np.ndarray:
        """The mean of each pair's two modes."""
        modes = self.coefficients[:, : len(self.coefficients)]
        return to_pairs(modes + modes.T) / 2


def starting_precision(size: int) -> float:
    """Of the prior on each coupling before anything is measured: more variables, weaker couplings."""
    return 2 + size / 4


class Propagation:
    """Runs the rounds on one table."""

    def __init__(self, patterns: Patterns, rng: np.random.Generator) -> None:
        self.patterns = patterns
        self._table = (
            Regressions(patterns, patterns.tallies.means) if patterns.complete else Imputation(patterns, rng)
        )

    def first(self, precision: float | None = None, rough: bool = False) -> Evidence:
        """The round under one centred Gaussian prior for all couplings."""
        precision = starting_precision(self.patterns.size) if precision is None else precision
        return self.measure(independent(self.patterns), precision, rough=rough)

    def next(self, evidence: Evidence, posterior: Posterior) -> Evidence:
        """The round under the priors that, with the cavities in `evidence`, give `posterior`'s moments."""
        mean, cavity = to_matrix(posterior.mean), evidence.precision
        # A pair torn between spike and slab asks for a negative precision, and a sure zero for a huge one.
        wanted = to_matrix(1 / (posterior.variance + 1e-12) - evidence.error**-2.0)
        pull = cavity * (mean - evidence.directed)
        # The floor also keeps each prior's mean within 1 of the posterior's.
        precision = np.maximum(np.clip(wanted, 1 + 0.25 * cavity, 1e4 + 1e3 * cavity), np.abs(pull))
        start = np.hstack([mean, evidence.coefficients[:, len(mean) :]])
        return self.measure(start, precision, precision * mean + pull)

    def reconciled(self, evidence: Evidence, posterior: Posterior, pairs: np.ndarray) -> np.ndarray:
        """The couplings `pairs`, moved a little so that together they suit the table.

        Each was judged by itself. Among correlated variables, small errors of one sign add up.
        """
        start = np.hstack([to_matrix(pairs), evidence.coefficients[:, self.patterns.size :]])
        # Held by its own data too, a pair moves only in the directions that the table fixes more firmly than
        # one pair. In the slack ones, as among rivals, the measurements' shared error would move it instead.
        firmness = posterior.firmness(evidence.estimate, evidence.error) + evidence.error**-2.0
        # The prior cancels the slope that each pair's own measurement gives, so only joint errors move it.
        slope = to_pairs(evidence.precision + evidence.precision.T) / 2 * (evidence.estimate - pairs)
        centre, precision = to_matrix(pairs - slope / firmness), to_matrix(firmness)

        def fit(regressions: Regressions, point: np.ndarray) -> np.ndarray:
            return regressions.jointly(point, centre, precision)

        return to_pairs(self._fitted(start, fit)[:, : self.patterns.size])

    def conclude(
        self, evidence: Evidence, posterior: Posterior, pairs: np.ndarray, probability: np.ndarray
    ) -> Estimate:
        """The model with the couplings `pairs`, and the fields that suit them."""
        size, couplings = self.patterns.size, to_matrix(pairs)

        def fit(regressions: Regressions, point: np.ndarray) -> np.ndarray:
            return regressions.with_couplings(couplings, point)

        coefficients = self._fitted(np.hstack([couplings, evidence.coefficients[:, size:]]), fit)
        return Estimate(
            pairs,
            coefficients[:, size] - couplings @ self.patterns.tallies.means,
            coefficients[:, size + 1 :].T,
            posterior.centred_on(pairs),
            probability,
            evidence.estimate,
            evidence.error,
            evidence.field_variance,
        )

    def measure(
        self,
        start: np.ndarray,
        precision: np.ndarray | float,
        shift: np.ndarray | float = 0.0,
        rough: bool = False,
    ) -> Evidence:
        """The round under the given priors, which `Regressions.solve` describes."""
        start, regressions = self._settled(
            start, lambda near, point: near.solve(point, precision, shift, True).coefficients
        )
        size, solution = self.patterns.size, regressions.solve(start, precision, shift, rough)
        squares, crossed, information = regressions.score_moments(solution.coefficients)
        information = np.maximum(information, _NO_INFORMATION)
        cavities = solution.curvature.cavity_precision()
        cavity = np.clip(cavities[:, :size], _NO_INFORMATION, 2 * information)
        directed = solution.coefficients[:, :size] + solution.slope[:, :size] / cavity
        covariance = crossed * np.sqrt(information * information.T / (squares * squares.T + 1e-30))
        overlap = np.clip(covariance / np.sqrt(cavity * cavity.T), 0, 1)
        distinctness = cavity / information

        # The field is the intercept less the couplings times the means.
        contrast = np.zeros_like(start)
        contrast[:, :size], contrast[:, size] = -regressions.means, 1
        field_variance = np.vecdot(contrast, solution.curvature.solve(contrast))

        of_intercepts = 1 / (cavities[:, size] + INTERCEPT_PRECISION)
        if isinstance(self._table, Imputation):
            directed, own = self._table.supported(directed, cavity, information)
            of_couplings, of_fields = self._table.passed_on(
                _added_variance(cavity, own, precision), of_intercepts
            )
            cavity, field_variance = 1 / (1 / own + of_couplings), field_variance + of_fields
        if (inflation := self.patterns.inflation) is not None:
            field_variance += _added_variance(cavity, cavity / inflation, precision) @ regressions.means**2
            field_variance += (inflation.diagonal() - 1).clip(min=0) * of_intercepts
            cavity = cavity / inflation
        # A cavity that is raised to the least precision must pull no harder for it.
        excess = 1 - np.minimum(cavity / _NO_INFORMATION, 1)
        directed += excess * (solution.coefficients[:, :size] - directed)
        cavity = np.maximum(cavity, _NO_INFORMATION)

        total = to_pairs(cavity + cavity.T)
        estimate = to_pairs(cavity * directed + (cavity * directed).T) / total
        error = np.sqrt(total + 2 * to_pairs(overlap * np.sqrt(cavity * cavity.T))) / total
        return Evidence(
            solution.coefficients,
            directed,
            cavity,
            estimate,
            error,
            to_pairs(overlap),
            distinctness,
            field_variance,
        )

    def _fitted(self, start: np.ndarray, fit: Step) -> np.ndarray:
        start, regressions = self._settled(start, fit)
        return fit(regressions, start)

    def _settled(self, start: np.ndarray, fit: Step) -> tuple[np.ndarray, Regressions]:
        """Where to start `fit`, and on what: any missing cells are filled in under its own result."""
        return (
            self._table.settled(start, fit) if isinstance(self._table, Imputation) else (start, self._table)
        )


def _added_variance(before: np.ndarray, after: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """How much each coupling's posterior variance grows when its cavity's precision falls."""
    added = 1 / (after + prior) - 1 / (before + prior)
    np.fill_diagonal(added, 0)
    return added.clip(min=0)
