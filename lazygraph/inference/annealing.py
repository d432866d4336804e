"""Annealed importance sampling: particles gather weight on their way from the prior to the posterior."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from lazygraph.engines import reference
from lazygraph.engines.chain import Chain
from lazygraph.engines.machine import Machine
from lazygraph.engines.tuning import CONFINED, Tuning, untuned
from lazygraph.inference.warmup import tune
from lazygraph.programs.noise import split
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress

PARTICLES = 128
_MAX_RUNGS = 1_000


@dataclass(frozen=True)
class MeanWeight:
    """The log of a mean weight, its standard error, and the effective number of weights behind it."""

    log: float
    stderr: float
    size: float

    @staticmethod
    def of(log_weights: np.ndarray, runs: int) -> "MeanWeight":
        """For `runs` independent weights, of which those not listed are zero."""
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        size = float(weights.sum() ** 2 / np.square(weights).sum())
        return MeanWeight(
            float(top + math.log(weights.sum() / runs)), math.sqrt(max(1 / size - 1 / runs, 0)), size
        )


class Annealing:
    """Estimates the mean weight of the prior's possible runs, of which `starts` are the keys.

    `confined` particles keep the set of sites that they start with. Free ones would all leave a part of the
    model that fits badly until it is tuned, and never find their way back.
    """

    def __init__(self, machine: Machine, key: int, starts: list[int], pilot: int, confined: bool) -> None:
        self.machine, self.key, self.starts = machine, key, starts
        self.betas, self.tunings, sites = _ladder(machine, split(key, 0), pilot, confined)
        self.steps, self.work, self._used = 20 * max(sites, 3), 0.0, 0
        self.log_weights = self._particles()

    @property
    def estimate(self) -> MeanWeight:
        return MeanWeight.of(self.log_weights, len(self.log_weights))

    def refine(self, stderr: float, budget: float) -> MeanWeight:
        """Anneal for longer while that evens the weights, then add particles, until the error is met."""
        longer_helps = True
        while (
            self.estimate.stderr > stderr or self.estimate.size < 40
        ) and self.work + self._cost() < budget:
            before = self.estimate
            # Longer runs cut the variance as more runs do, and they also thin the tail that hides error.
            factor = min(
                max(2, round(min(self.log_weights.var(), 8))), int((budget - self.work) / self._cost())
            )
            if longer_helps and factor > 1 and (before.stderr > 1.5 * stderr or before.size < 40):
                self.steps *= factor
                self.log_weights = self._particles()
                longer_helps = self.estimate.size < 8 or self.estimate.stderr < 0.85 * before.stderr
            else:
                self.log_weights = np.append(self.log_weights, self._particles())
        return self.estimate

    def _cost(self) -> float:
        """Rough microseconds for one round of particles."""
        step = self.machine.budget.step_cost if self.machine.ready else max(self.machine.budget.run_cost, 30)
        return PARTICLES * len(self.tunings) * (self.steps * step + 50)

    def _particles(self) -> np.ndarray:
        firsts = range(self._used, self._used + PARTICLES, 32)
        with Progress(PARTICLES * self.steps * len(self.tunings), "annealing") as progress:
            batches = parallel_map(lambda first: self._anneal(range(first, first + 32), progress), firsts)
        self._used, self.work = self._used + PARTICLES, self.work + self._cost()
        return np.concatenate(batches)

    def _anneal(self, numbers: range, progress: Progress) -> list[float]:
        machine, log_weights = copy.copy(self.machine), []
        for number in numbers:
            start = reference.run(machine.program, self.starts[number % len(self.starts)])
            chain = Chain(machine, split(self.key, 1 + number), start, progress)
            rungs = zip(self.tunings, self.betas, self.betas[1:], strict=False)
            log_weights.append(sum(chain.advance(self.steps, tuning, betas=(a, b)) for tuning, a, b in rungs))
        return log_weights


def _ladder(machine: Machine, key: int, start: int, confined: bool) -> tuple[list[float], list[Tuning], int]:
    """Powers about one standard deviation of the log weight apart, and a tuning for each gap between them."""
    chain = Chain(machine, key, reference.run(machine.program, start), Progress(0, ""))
    sites = len(chain.sites)
    betas, tunings, tuning, sweep = [0.0], [], untuned(sites), max(sites, 4)
    tuning.odds[CONFINED] = confined
    while betas[-1] < 1:
        tuning = tune(chain, 60 * sweep, tuning, betas[-1])
        seen = []
        for _ in range(24):
            chain.advance(4 * sweep, tuning, betas=(betas[-1], betas[-1]))
            seen.append(chain.log_weight)
        # A chain that mixes slowly understates the spread, so the power never more than doubles.
        gap = min(1 / max(float(np.std(seen)), 1e-300), betas[-1] or 0.1)
        betas.append(min(1.0, betas[-1] + gap) if len(betas) < _MAX_RUNGS else 1.0)
        tunings.append(tuning)
    return betas, tunings, max(sites, len(chain.sites))
