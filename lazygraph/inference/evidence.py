"""The evidence of a model: from its prior's own draws where they are enough, and by annealing otherwise."""

import math
import numbers
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines import reference
from lazygraph.engines.forward import run_many
from lazygraph.engines.machine import Machine
from lazygraph.inference.annealing import PARTICLES, Annealing, MeanWeight
from lazygraph.inference.posterior import ConvergenceWarning
from lazygraph.inference.simulation import impossible
from lazygraph.programs.core import Program, check_program
from lazygraph.programs.noise import root_key, split
from lazygraph.support.errors import InputError
from lazygraph.support.seeds import Seed

_MAX_WORK = 4e7  # Rough microseconds, past which the result stands with whatever error it has.


@dataclass(frozen=True)
class Evidence:
    """The log of a model's total weight, and that figure's Monte Carlo standard error."""

    log_evidence: float
    stderr: float


def evidence(program: Program[Any], seed: Seed = None, *, stderr: float = 0.05) -> Evidence:
    """Estimate a model's marginal likelihood, working until the error is about `stderr`.

    The score is raised to a power that climbs from 0 to 1. After about a minute's work the estimate is
    returned with the error that it has, and with a `ConvergenceWarning` if that error cannot be trusted.

    >>> import math, lazygraph as lg
    >>> @lg.model
    ... def coin():
    ...     lg.observe(lg.Binomial(9, lg.sample(lg.Uniform())), 7)
    >>> round(math.exp(lg.evidence(coin(), seed=0).log_evidence), 1)
    0.1
    """
    check_program("evidence", program)
    if not (isinstance(stderr, numbers.Real) and stderr > 0):
        raise InputError(f"stderr must be positive; got {stderr!r}")
    key, machine = root_key(seed), Machine(program, 10**6)
    machine.learn(reference.run(program, split(key, 0)))
    result = machine.attempt(lambda: _estimate(machine, key, stderr))
    if result.size < 20:
        message = f"the evidence rests on {result.size:.0f} effective runs, so it may be well too low"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Evidence(result.log, result.stderr)


def _estimate(machine: Machine, key: int, stderr: float) -> MeanWeight:
    prior, runs, starts = _prior_weights(machine, split(key, 1), stderr)
    # No power softens a zero, so the prior runs say how much mass is possible, and annealing does the rest.
    possible, result = MeanWeight.of(np.zeros(len(prior)), runs), MeanWeight.of(prior, runs)

    def whole(part: MeanWeight) -> MeanWeight:
        return MeanWeight(possible.log + part.log, math.hypot(possible.stderr, part.stderr), part.size)

    if np.ptp(prior) == 0:
        return result
    if result.size < 1_000 or result.stderr > stderr:
        result = whole(Annealing(machine, split(key, 2), starts, starts[-1], False).refine(stderr, _MAX_WORK))
    shapes = {frozenset(reference.run(machine.program, start).sites): start for start in starts[:32]}
    if len(shapes) > 1:
        # Both estimates are unbiased, and fail by missing mass. So where they differ, the larger is right.
        confined = Annealing(machine, split(key, 3), starts, shapes[max(shapes, key=len)], True)
        if whole(confined.estimate).log - result.log > 4 * math.hypot(
            result.stderr, confined.estimate.stderr
        ):
            return whole(confined.refine(stderr, _MAX_WORK))
    return result


def _prior_weights(machine: Machine, key: int, stderr: float) -> tuple[np.ndarray, int, list[int]]:
    """The log weights of the prior's possible runs, how many runs there were, and the first ones' keys."""
    weights: list[np.ndarray] = []
    keys: list[int] = []
    runs, work, found, cost = (
        0,
        0.0,
        0,
        machine.budget.tape_cost if machine.ready else machine.budget.run_cost,
    )
    count = int(min(max(1e5 / cost, PARTICLES), 50_000))
    # The share of possible runs has a variance of 1/found − 1/runs on the log scale.
    while found < PARTICLES or 1 / found - 1 / runs > stderr**2 / 2:
        if work > _MAX_WORK / (2 if found else 20) or runs > 10**8:
            break
        batch_key = split(key, runs)
        batch = run_many(machine.program, count, batch_key, values=False)
        weights.append(batch.log_weights)
        keys += [split(batch_key, number) for number in batch.numbers[: 128 * PARTICLES - len(keys)].tolist()]
        runs, found = runs + count, found + len(batch.log_weights)
        work += count * (max(machine.budget.run_cost, 30) if batch.off_tape else cost)
        count = min(runs, 4_000_000)
    if not found:
        raise impossible(runs)
    return np.concatenate(weights), runs, keys
