"""What the data say about each pair by itself, given what is believed about all the others.

This is expectation propagation over the nodewise regressions. A round solves them under Gaussian priors, and
divides each coupling's own prior out of its marginal; what is left, the cavity, is a noisy but unshrunk
measurement. Whoever turns the measurements into a posterior thereby sets the next round's priors.
"""

from dataclasses import dataclass

import numpy as np

from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.imputation import Completion
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import Posterior
from gnisi.reconstruction.regressions import INTERCEPT_PRECISION, Regressions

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
        self.patterns, self._rng = patterns, rng
        self.completion = Completion.of(patterns, rng)
        self._regressions: Regressions | None = None
        self._imputed_under = np.zeros((patterns.size, patterns.size))

    @property
    def regressions(self) -> Regressions:
        if self._regressions is None:
            self._regressions = Regressions(
                self.completion.patterns, self.patterns.tallies.means, self.completion.filled
            )
        return self._regressions

    def first(self, precision: float | None = None, rough: bool = False) -> Evidence:
        """The round under one centred Gaussian prior for all couplings."""
        size = self.patterns.size
        precision = starting_precision(size) if precision is None else precision
        start = self.regressions.independent()
        missing = 1 - self.patterns.observed
        # EM closes all but about `missing` of its gap in a step, and the gap must fall below 1/√rows.
        steps = (
            0
            if self.patterns.complete
            else min(12, np.log(self.patterns.rows) / -np.log(max(missing, 1e-9)) / 2)
        )
        for _ in range(int(np.ceil(steps))):
            start = self.regressions.solve(start, precision, rough=rough).coefficients
            start = self.settle((start[:, :size] + start[:, :size].T) / 2, start)
        return self.measure(start, precision, rough=rough)

    def next(self, evidence: Evidence, posterior: Posterior) -> Evidence:
        """The round under the priors that, with the cavities in `evidence`, give `posterior`'s moments."""
        mean, cavity = to_matrix(posterior.mean), evidence.precision
        # A pair torn between spike and slab asks for a negative precision, and a sure zero for a huge one.
        wanted = to_matrix(1 / (posterior.variance + 1e-12) - evidence.error**-2.0)
        pull = cavity * (mean - evidence.directed)
        # The floor also keeps each prior's mean within 1 of the posterior's.
        precision = np.maximum(np.clip(wanted, 1 + 0.25 * cavity, 1e4 + 1e3 * cavity), np.abs(pull))
        start = np.hstack([mean, evidence.coefficients[:, len(mean) :]])
        if not self.patterns.complete:
            # `measure` magnifies an error in these couplings, so a whole step would swing to and fro.
            step = self.patterns.observed * (mean - self._imputed_under)
            start = self.settle(self._imputed_under + step, start)
        return self.measure(start, precision, precision * mean + pull)

    def reconciled(self, evidence: Evidence, posterior: Posterior, pairs: np.ndarray) -> np.ndarray:
        """The couplings `pairs`, moved a little so that together they suit the table.

        Each was judged by itself. Among correlated variables, small errors of one sign add up.
        """
        start = np.hstack([to_matrix(pairs), evidence.coefficients[:, self.patterns.size :]])
        firmness = posterior.firmness(evidence.estimate, evidence.error)
        # The prior cancels the slope that each pair's own measurement gives, so only joint errors move it.
        slope = to_pairs(evidence.precision + evidence.precision.T) / 2 * (evidence.estimate - pairs)
        return to_pairs(
            self.regressions.jointly(start, to_matrix(pairs - slope / firmness), to_matrix(firmness))
        )

    def conclude(
        self, evidence: Evidence, posterior: Posterior, pairs: np.ndarray, probability: np.ndarray
    ) -> Estimate:
        """The model with the couplings `pairs`, and the fields that suit them."""
        size, couplings = self.patterns.size, to_matrix(pairs)
        coefficients = self.settle(couplings, evidence.coefficients)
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

    def settle(self, couplings: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The coefficients that best suit `couplings`. The missing cells are redrawn under them."""
        coefficients = self.regressions.with_couplings(couplings, start)
        if not self.patterns.complete:
            self.completion = self.completion.redrawn(coefficients, self.regressions.means, self._rng)
            self._imputed_under = couplings
            self._regressions = None
        return coefficients

    def measure(
        self,
        start: np.ndarray,
        precision: np.ndarray | float,
        shift: np.ndarray | float = 0.0,
        rough: bool = False,
    ) -> Evidence:
        """The round under the given priors, which `Regressions.solve` describes."""
        size, regressions = self.patterns.size, self.regressions
        solution = regressions.solve(start, precision, shift, rough)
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

        if not self.patterns.complete:
            directed, cavity, added = self._without_echo(directed, cavity, precision)
            field_variance += added
        if (inflation := self.patterns.inflation) is not None:
            field_variance += _added_variance(cavity, cavity / inflation, precision) @ regressions.means**2
            field_variance += (inflation.diagonal() - 1).clip(min=0) / (
                cavities[:, size] + INTERCEPT_PRECISION
            )
            cavity = cavity / inflation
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

    def _without_echo(
        self, directed: np.ndarray, cavity: np.ndarray, prior: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cavities that the observed cells alone support, and the variance that gaps add to the fields.

        A filled-in regressor only echoes the coupling that it was drawn under, and adds noise. It also passes
        the doubt about that coupling on to the variables that it was drawn from.
        """
        tallies, means, under = self.patterns.tallies, self.regressions.means, self._imputed_under
        seen = np.maximum(tallies.shared_variation, 1e-3)
        own = cavity * seen / (1 + (1 - seen) / (seen * self.completion.copies))
        doubt, slopes = _added_variance(cavity, own, prior), under * (1 - means**2)[:, None]
        passed_on = doubt @ slopes**2
        # A coupling moves a field by its other spin's mean, and more if the rows with both are untypical.
        untypical = tallies.sums / np.maximum(tallies.together, 1) - means[:, None]
        of_fields = doubt @ (means - slopes @ means) ** 2 + (doubt * untypical**2).sum(axis=0) @ slopes**2
        return under + (directed - under) / seen, 1 / (1 / own + passed_on + passed_on.T), of_fields


def _added_variance(before: np.ndarray, after: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """How much each coupling's posterior variance grows when its cavity's precision falls."""
    added = 1 / (after + prior) - 1 / (before + prior)
    np.fill_diagonal(added, 0)
    return added.clip(min=0)
