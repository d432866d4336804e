"""Independent runs: plain draws from a `Prob`, and weighted ones from a `Meas`."""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lazygraph.engines.draws import gather, pick
from lazygraph.engines.forward import run_many
from lazygraph.inference.posterior import ConvergenceWarning
from lazygraph.programs.core import Prob, Program, check_program
from lazygraph.programs.noise import root_key
from lazygraph.support.errors import InputError, ProgramError, whole_number
from lazygraph.support.seeds import Seed, generator, spawn


def simulate(program: Prob[Any], draws: int, seed: Seed = None) -> Any:
    """Independent draws: an array shaped (draws, ...), or a dict of them where the program returns a dict.

    Results that are neither numbers of one shape nor text come as an array of objects.

    >>> import lazygraph as lg
    >>> lg.simulate(lg.Normal().replicate(3), 10, seed=0).shape
    (10, 3)
    """
    if check_program("simulate", program).may_score:
        raise InputError(
            "simulate would ignore a @model's scores: use lg.mh or lg.importance, or write a @prob"
        )
    draws = whole_number("draws", draws)
    return pick(gather([run_many(program, draws, root_key(seed)).blocks], draws), 0)


@dataclass(frozen=True)
class Weighted:
    """The result of `importance`. `values` and `log_weights` hold the runs whose weight is not zero."""

    values: Any = field(repr=False)
    log_weights: np.ndarray = field(repr=False)
    runs: int
    off_tape: str | None
    _seed: np.random.SeedSequence = field(repr=False)

    @property
    def engine(self) -> str:
        """Which engine ran: "tape" or "reference". `off_tape` says why it was not the tape."""
        return "reference" if self.off_tape else "tape"

    @cached_property
    def weights(self) -> np.ndarray:
        """The weights of `values`, summing to 1."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def ess(self) -> float:
        """The effective sample size: how many independent posterior draws these are worth."""
        return float(1 / np.square(self.weights).sum())

    @property
    def log_evidence(self) -> float:
        """The log of the mean weight."""
        return float(self.log_weights.max() - math.log(self.weights.max() * self.runs))

    @cached_property
    def draws(self) -> Any:
        """As many equally weighted draws as there were runs, resampled from `values`."""
        return self.resample(self.runs, self._seed)

    def resample(self, draws: int, seed: Seed = None) -> Any:
        """Equally weighted draws, in random order, by systematic resampling."""
        rng, draws = generator(seed), whole_number("draws", draws)
        ends = np.minimum(np.cumsum(self.weights) * draws + rng.random(), draws).astype(np.int64)
        ends[-1] = draws
        chosen = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
        return pick(self.values, rng.permutation(chosen))


def importance(program: Program[Any], draws: int, seed: Seed = None) -> Weighted:
    """Run the prior `draws` times, and weight each run by its score.

    >>> import lazygraph as lg
    >>> @lg.model
    ... def coin():
    ...     p = lg.sample(lg.Uniform())
    ...     lg.observe(lg.Bernoulli(p), [1, 1, 1])
    ...     return p
    >>> round(float(lg.importance(coin(), 100_000, seed=0).draws.mean()), 2)
    0.8
    """
    check_program("importance", program)
    draws, (for_runs, for_resampling) = whole_number("draws", draws), spawn(seed, 2)
    runs = run_many(program, draws, root_key(for_runs))
    if not len(runs.log_weights):
        raise impossible(draws)
    values = pick(gather([runs.blocks], len(runs.log_weights)), 0)
    result = Weighted(values, runs.log_weights, draws, runs.off_tape, for_resampling)
    if result.ess < min(20, draws / 20):
        message = f"the runs are worth only {result.ess:.0f} independent draws: ask for more, or use lg.mh"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result


def impossible(tries: int) -> ProgramError:
    """The error for a model that never had positive weight."""
    return ProgramError(
        f"all {tries:,} runs of the model had zero weight: the evidence is impossible, or too rare to find. "
        "Check the conditions and that observations lie in their distributions' support, "
        "or soften a hard condition into a score"
    )
