"""The evidence of a model, by annealed importance sampling from its prior to its posterior."""

import copy
import math
import numbers
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines import reference
from lazygraph.engines.chain import Chain
from lazygraph.engines.forward import run_many
from lazygraph.engines.machine import Diverged, Machine
from lazygraph.engines.tuning import Tuning, untuned
from lazygraph.inference.posterior import ConvergenceWarning
from lazygraph.inference.simulation import impossible
from lazygraph.inference.warmup import tune
from lazygraph.programs.core import Program, check_program
from lazygraph.programs.noise import root_key, split
from lazygraph.support.errors import InputError
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed

_PARTICLES = 128
_MAX_RUNGS = 1_000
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
    prior, runs, keys = _prior_weights(machine, split(key, 1), stderr)
    direct, size = _log_mean(prior, runs)
    if (size > 1_000 and direct.stderr <= stderr) or np.ptp(prior) == 0:
        return direct
    # No power softens a zero, so the prior runs say how much mass is possible, and annealing does the rest.
    possible = _log_mean(np.zeros(len(prior)), runs)[0]
    try:
        annealed = _anneal(machine, split(key, 2), keys, stderr)
    except Diverged as reason:
        machine.off_tape = str(reason)
        annealed = _anneal(machine, split(key, 2), keys, stderr)
    return Evidence(
        possible.log_evidence + annealed.log_evidence, math.hypot(possible.stderr, annealed.stderr)
    )


def _prior_weights(machine: Machine, key: int, stderr: float) -> tuple[np.ndarray, int, list[int]]:
    """The log weights and keys of the prior runs whose weight is not zero, and how many runs there were."""
    weights: list[np.ndarray] = []
    keys: list[int] = []
    runs, work, found, cost = 0, 0.0, 0, machine.tape_cost if machine.ready else machine.run_cost
    count = int(min(max(1e5 / cost, _PARTICLES), 50_000))
    # The share of possible runs has a variance of 1/found − 1/runs on the log scale.
    while (
        (found < _PARTICLES or 1 / found - 1 / runs > stderr**2 / 2)
        and work < _MAX_WORK / (2 if found else 20)
        and runs < 10**8
    ):
        batch_key = split(key, runs)
        batch = run_many(machine.program, count, batch_key, values=False)
        weights.append(batch.log_weights)
        keys += [split(batch_key, number) for number in batch.numbers[: 64 * _PARTICLES - len(keys)].tolist()]
        runs, found = runs + count, found + len(batch.log_weights)
        work, count = (
            work + count * (max(machine.run_cost, 30) if batch.off_tape else cost),
            min(runs, 4_000_000),
        )
    if not found:
        raise impossible(runs)
    return np.concatenate(weights), runs, keys


def _anneal(machine: Machine, key: int, starts: list[int], stderr: float) -> Evidence:
    """Anneal particles for longer until their weights are even, then more of them until the error is met."""
    betas, tunings, sites = _ladder(machine, split(key, 0), starts[-1])
    steps, particles, work, used = 20 * max(sites, 3), _PARTICLES, 0.0, 0
    log_weights = np.zeros(0)
    while True:
        with Progress(particles * steps * len(tunings), "annealing") as progress:
            job = _Annealer(machine, betas, tunings, steps, progress)
            pairs = [(split(key, 1 + k), starts[k % len(starts)]) for k in range(used, used + particles)]
            batches = parallel_map(job.run, [pairs[k : k + 32] for k in range(0, particles, 32)])
        log_weights = np.concatenate([log_weights, *batches])
        cost = len(tunings) * (steps * machine.step_cost + 50 if machine.ready else steps * machine.run_cost)
        used, work = used + particles, work + particles * cost
        result, size = _log_mean(log_weights, len(log_weights))
        uneven = size < len(log_weights) / 3
        if (result.stderr <= stderr and not uneven) or work + _PARTICLES * cost * (
            2 if uneven else 1
        ) > _MAX_WORK:
            break
        # Longer runs cut the variance as more runs do, and they also thin the tail that hides error.
        longer = min(max(2, round(min(log_weights.var(), 8))), int((_MAX_WORK - work) / (_PARTICLES * cost)))
        if uneven or result.stderr > 1.5 * stderr:
            steps, particles, log_weights = steps * max(longer, 1), _PARTICLES, np.zeros(0)
    if size < 20:
        message = (
            f"the evidence rests on {size:.0f} effective runs, so it may be too low by more than its error"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result


def _ladder(machine: Machine, key: int, start: int) -> tuple[list[float], list[Tuning], int]:
    """Powers about one standard deviation of the log weight apart, and a tuning for each gap between them."""
    chain = Chain(machine, key, reference.run(machine.program, start), Progress(0, ""))
    sites = len(chain.sites)
    betas, tunings, tuning, sweep = [0.0], [], untuned(sites), max(sites, 4)
    while betas[-1] < 1:
        tuning = tune(chain, 60 * sweep, tuning, betas[-1])
        seen = []
        for _ in range(24):
            chain.advance(4 * sweep, tuning, betas=(betas[-1], betas[-1]))
            seen.append(chain.log_weight)
        # A chain that mixes slowly understates the spread, so the power never more than doubles.
        gap = min(1 / max(float(np.std(seen)), 1e-300), max(betas[-1], 0) or 0.1)
        betas.append(min(1.0, betas[-1] + gap) if len(betas) < _MAX_RUNGS else 1.0)
        tunings.append(tuning)
    return betas, tunings, max(sites, len(chain.sites))


@dataclass(frozen=True)
class _Annealer:
    machine: Machine
    betas: list[float]
    tunings: list[Tuning]
    steps: int
    progress: Progress

    def run(self, keys: list[tuple[int, int]]) -> list[float]:
        machine, log_weights = copy.copy(self.machine), []
        for key, start in keys:
            chain = Chain(machine, key, reference.run(machine.program, start), self.progress)
            rungs = zip(self.tunings, self.betas, self.betas[1:], strict=False)
            log_weights.append(
                sum(chain.advance(self.steps, tuning, betas=(low, high)) for tuning, low, high in rungs)
            )
        return log_weights


def _log_mean(log_weights: np.ndarray, runs: int) -> tuple[Evidence, float]:
    """The log mean of `runs` weights, of which those not listed are zero, and their effective number."""
    top = log_weights.max()
    weights = np.exp(log_weights - top)
    size = weights.sum() ** 2 / np.square(weights).sum()
    return Evidence(float(top + math.log(weights.sum() / runs)), math.sqrt(max(1 / size - 1 / runs, 0))), size
