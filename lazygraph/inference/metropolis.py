"""Metropolis–Hastings over a program's sites."""

import copy
import numbers
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines.chain import Chain, Kept
from lazygraph.engines.draws import gather
from lazygraph.engines.machine import Machine
from lazygraph.engines.reference import State, check_pure
from lazygraph.engines.tuning import untuned
from lazygraph.inference.posterior import ConvergenceWarning, Posterior
from lazygraph.inference.warmup import find_start, warm_up
from lazygraph.programs.core import Program, check_program
from lazygraph.programs.noise import root_key, split
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed


def mh(
    program: Program[Any],
    draws: int,
    seed: Seed = None,
    *,
    chains: int = 4,
    warmup: int | None = None,
    thin: int = 1,
    p: float | None = None,
    monitor: Collection[str] | None = None,
) -> Posterior:
    """Sample a model's posterior: `draws` draws in each chain, one after every `thin` proposals.

    Most proposals move a single site. With `p`, each one instead redraws every site with that probability.
    `warmup` proposals come first, to tune step sizes, and are not kept; the default suits the run's length
    and the model's size. A run that has not converged gives a `ConvergenceWarning`. Where the model returns a
    dict, `monitor` names the keys that this check and `summary` cover, to leave out unidentified ones.

    >>> import lazygraph as lg
    >>> @lg.model
    ... def mean():
    ...     mu = lg.sample(lg.Normal(0, 1))
    ...     lg.observe(lg.Normal(mu, 1), [2.0, 3.0, 3.0])
    ...     return mu
    >>> round(float(lg.mh(mean(), 20_000, seed=0).draws.mean()), 1)
    2.0
    """
    check_program("mh", program)
    draws, chains, thin = (
        whole_number("draws", draws),
        whole_number("chains", chains),
        whole_number("thin", thin),
    )
    if p is not None and not (isinstance(p, numbers.Real) and 0 < float(p) <= 1):
        raise InputError(
            f"p, the probability of redrawing each site, must be above 0 and at most 1; got {p!r}"
        )
    key, steps = root_key(seed), draws * thin
    start = find_start(program, split(key, 0))
    monitor = [monitor] if isinstance(monitor, str) else monitor
    if monitor is not None and not (isinstance(start.value, dict) and set(monitor) <= start.value.keys()):
        raise InputError(f"monitor must list keys of the dict that the model returns; got {monitor!r}")
    if warmup is None:
        warmup = max(1_000, min(steps, 20_000), steps // 10, min(300 * len(start.sites), 4 * steps))
    warmup = whole_number("warmup", warmup, least=0)
    machine = Machine(program, warmup + steps)
    machine.learn(start)
    check_pure(program, start, replays=max(1, min(24, steps // 50, int(3_000 / machine.budget.run_cost))))

    with Progress(chains * (warmup + steps), "sampling") as progress:
        job = _Job(machine, key, start, warmup, draws, thin, p, progress)
        finished = parallel_map(job.run, range(chains))
    kept, accepted, reasons = zip(*finished, strict=True)
    posterior = Posterior(
        gather([chain.blocks for chain in kept], draws),
        np.stack([chain.log_weights for chain in kept]),
        sum(accepted) / (chains * steps),
        next(filter(None, reasons), None),
        None if monitor is None else tuple(monitor),
    )
    if doubt := posterior.doubt:
        warnings.warn(doubt, ConvergenceWarning, stacklevel=2)
    return posterior


@dataclass(frozen=True)
class _Job:
    machine: Machine
    key: int
    first_start: State
    warmup: int
    draws: int
    thin: int
    p: float | None
    progress: Progress

    def run(self, number: int) -> tuple[Kept, int, str | None]:
        machine = copy.copy(self.machine)
        start = find_start(machine.program, split(self.key, 2 * number)) if number else self.first_start
        return machine.attempt(lambda: self._sample(machine, number, start))

    def _sample(self, machine: Machine, number: int, start: State) -> tuple[Kept, int, str | None]:
        kept = Kept(self.thin, np.empty(self.draws))  # First, so that too many draws fail before the warm-up.
        chain = Chain(machine, split(self.key, 2 * number + 1), start, self.progress)
        tuning = warm_up(chain, self.warmup, untuned(len(start.sites), self.p))
        chain.accepted = 0
        chain.advance(self.draws * self.thin, tuning, kept)
        return kept, chain.accepted, machine.off_tape
