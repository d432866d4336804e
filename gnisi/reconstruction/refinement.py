"""Checking a model against the table by sampling it, and moving it until the two agree.

Regressions get each variable right given the others. That can leave the model as a whole far off, for
instance with the wrong weight on each of two modes. The repair is a small step in the few directions that the
data pin down hardest, so it costs the couplings almost nothing.
"""

from dataclasses import replace

import numpy as np

from gnisi.ising.model import IsingModel
from gnisi.ising.vectors import LANES
from gnisi.reconstruction.completion import Completion
from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.likelihood import Likelihood, SampledSums, exact_sums
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns

_MOST_EXACT = 20
_STATES_A_DRAW = 100  # Summing so many costs as much as making and using one draw.
_ALWAYS_REFINED = 16  # Up to here an exact climb costs no more than the rest of the fit.
_ROUNDS = 20
_DRAWS_A_GAP = 8
_GROSS = 2.5  # A misfit that a few draws can show.
_WHOLE_STEPS = 7  # Of maximum likelihood. Each closes most of the gap that damping or filled-in cells leave.
_FEWEST_DRAWS, _GLANCE, _MOST_CELLS = 512, 2048, 2e7
_SECONDS_AN_EFFORT = 40  # What the sampler may spend on its warm-up at effort 1.


class _Climber:
    """A model on its way up the likelihood, with the table's missing cells filled in under it.

    Sampling is budgeted in the sampler's nominal seconds, not by the clock, so the result is reproducible.
    """

    def __init__(
        self,
        start: Estimate,
        patterns: Patterns,
        rng: np.random.Generator,
        draws: float,
        budget: float,
        exact: bool,
    ) -> None:
        self._patterns, self._rng = patterns, rng
        self._most_draws, self._budget, self._spent = (
            min(max(draws, _GLANCE), _MOST_CELLS // patterns.size),
            budget,
            0.0,
        )
        self._exact = exact
        self._reach = 3.0
        self._completion = None if patterns.complete else Completion(patterns, rng)
        self._likelihood: Likelihood
        self._sampled: SampledSums | None = None
        self.mixes = True
        if patterns.complete:
            self._likelihood = Likelihood(patterns.tallies, patterns.tallies.together)
        self._visit(to_matrix(start.couplings), start.fields)

    @property
    def can_step(self) -> bool:
        return self._spent < self._budget

    @property
    def tolerance(self) -> float:
        """The misfit that passes. It eases where draws are costly, since one noisy step undoes the last."""
        return 1 + min(self._spent / self._budget, 0.3)

    def step(self, centre: np.ndarray, anchor: np.ndarray) -> bool:
        """Climb under the prior that `Likelihood.climb` describes, and say whether the step was whole."""
        old, before = self.model, self.misfit
        if self._sampled is None:
            self._visit(*self._likelihood.climb(old, exact_sums, centre, anchor))
            return True
        # Damping keeps the noise of the draws out of the directions that the table itself barely fixes.
        damping = 0.1 + 4 * self._patterns.rows / self._sampled.count
        couplings, fields = self._likelihood.climb(old, self._sampled, centre, anchor, damping)
        filled = self._patterns.spins if self._completion is None else self._completion.filled
        rows = filled[:: len(filled) // 4096 + 1]
        drawn, seen = self._sampled.distances(couplings, fields, rows)
        share = min(1.0, 2.5 / (drawn + 1e-9), self._reach / (seen + 1e-9))
        # The draws may sit in one mode and the table in another. Stride out, and back off on overshooting.
        for part in share, share / 2, share / 5:
            self._visit(
                old.couplings + part * (couplings - old.couplings), old.fields + part * (fields - old.fields)
            )
            if self.misfit < max(1.5 * before, _GROSS) or not self.can_step:
                break
        if part < 1:
            self._reach = max(part * seen * (2 if part == share and self.misfit > _GROSS * 2 else 0.5), 1)
        return part == 1

    def _visit(self, couplings: np.ndarray, fields: np.ndarray) -> None:
        self.model, patterns = IsingModel(couplings, fields), self._patterns
        if self._completion is not None:
            filled = self._completion.tallies(couplings, fields, _DRAWS_A_GAP)
            self._likelihood = Likelihood(filled, patterns.tallies.together)
        if self._exact:
            self.misfit = self._likelihood.misfit(exact_sums(couplings, fields)[1])
            return
        # A glance shows a gross misfit well enough. Only a model that passes it gets a closer look.
        self._look(self._budget / 40, _GLANCE)
        assert self._sampled is not None
        if self.misfit < _GROSS and (not self.mixes or self._sampled.count < self._most_draws):
            self._look(self._budget / 8, self._most_draws)

    def _look(self, seconds: float, draws: float) -> None:
        """Sample the model, with about `seconds` for the warm-up and as long again for the draws."""
        effort = seconds / _SECONDS_AN_EFFORT
        chains = self.model.boltzmann.chains(effort, insist=False)
        close = chains.for_averages()
        a_block = close.block_cost * 1e-9
        a_draw = a_block / LANES + self.model.size**2 * 1e-9  # To make it, and to climb on it.
        count = int(max(min(draws, seconds / a_draw), _FEWEST_DRAWS))
        spins = close.draw(count, int(self._rng.integers(2**63)))
        self._sampled, self.mixes = SampledSums(self.model, spins), chains.converged
        self._spent += count * a_draw + (min(16e-9 * chains.block_cost, seconds) if self.mixes else seconds)
        self.misfit = self._likelihood.misfit(
            self._sampled(self.model.couplings, self.model.fields)[1], count
        )


def always_tuned(patterns: Patterns) -> bool:
    """Whether a fit climbs the exact likelihood even where its moments already pass."""
    return patterns.size <= _ALWAYS_REFINED and not patterns.covariates.size


def match_moments(estimate: Estimate, patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """`estimate`, moved no further than it takes to reproduce the table's means and correlations."""
    draws = 2 * patterns.rows
    exact = patterns.size <= min(_MOST_EXACT, np.log2(_STATES_A_DRAW * max(draws, _GLANCE)))
    climber = _Climber(estimate, patterns, rng, draws, _budget(patterns), exact)
    anchor = estimate.posterior.firmness(estimate.unshrunk, estimate.error)
    # A prior set off by this much cancels the slope towards each pair's own measurement, as in expectation
    # propagation. So a step keeps the network's shrinkage, and mends only what the regressions got wrong.
    offset = (estimate.couplings - estimate.unshrunk) / (estimate.error**2 * anchor)
    if always_tuned(patterns):
        climber.step(estimate.couplings + offset, anchor)
    misfit, model, mixes = climber.misfit, climber.model, climber.mixes
    for done in range(_ROUNDS):
        if climber.misfit <= climber.tolerance or not climber.can_step:
            break
        # The anchor follows the model. Pulling back to the start would revive a mode that no draw now shows.
        # The offset fades, in case the shrinkage itself is what the table contradicts.
        climber.step(to_pairs(climber.model.couplings) + offset / 2**done, anchor)
        if climber.misfit < misfit:
            misfit, model, mixes = climber.misfit, climber.model, climber.mixes
    return _moved(estimate, model, misfit <= climber.tolerance and mixes)


def maximize_likelihood(estimate: Estimate, patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """The maximum of the likelihood under a unit normal prior on each coupling, starting from `estimate`."""
    draws = max(30 * patterns.rows, 8 * len(estimate.couplings))
    exact = patterns.size <= _MOST_EXACT
    climber = _Climber(estimate, patterns, rng, draws, 4 * _budget(patterns), exact)
    left = 1 if exact and patterns.complete else _WHOLE_STEPS
    while left and climber.can_step:
        left -= climber.step(np.zeros_like(estimate.couplings), np.ones_like(estimate.couplings))
    return _moved(estimate, climber.model, climber.misfit <= climber.tolerance and climber.mixes)


def _budget(patterns: Patterns) -> float:
    return float(np.clip(patterns.rows * patterns.size**2 * 8e-8, 2, 20))


def _moved(estimate: Estimate, model: IsingModel, matches: bool) -> Estimate:
    couplings = to_pairs(model.couplings)
    posterior = estimate.posterior.centred_on(couplings)
    return replace(
        estimate, couplings=couplings, fields=model.fields, posterior=posterior, matches_moments=matches
    )
