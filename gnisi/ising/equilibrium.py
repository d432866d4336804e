"""Equilibrium draws by Markov chains. The moves race, and the first to pass the convergence check is used."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gnisi.ising.chains import run_blocks
from gnisi.ising.clusters import Clusters
from gnisi.ising.convergence import Snapshot, far_apart, has_forgotten
from gnisi.ising.moves import Move, SingleSpins, pieces, share
from gnisi.ising.noise import new_streams
from gnisi.ising.system import Block, System
from gnisi.ising.tempering import SURVEY_SWEEPS, Tempering, survey
from lazygraph.support.errors import LazygraphError
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, seed_sequence, spawn

# Costs are nominal nanoseconds, as in System.sweep_cost.
_BUDGET, _BUDGET_A_SPIN = 4e10, 3e5
_CHECK_COST = 5e5
# The most of tempering's coldest chains that may be stale after a round: to pass once, and then to confirm.
_MOST_STALE = (0.2, 0.02)


class ConvergenceError(LazygraphError, RuntimeError):
    """A model whose equilibrium was not reached within the effort allowed."""


@dataclass(frozen=True)
class WarmChains:
    """Chains after their warm-up. If `converged`, `spacing` more steps give independent draws."""

    move: Move
    states: Block
    spacing: int
    converged: bool

    def draw_blocks(self, count: int, seed: Seed) -> Block:
        """A stack of `count` blocks of draws."""
        cost = count * self.spacing * self.move.cost
        parts = pieces(count, cost)
        jobs = [
            (self.states[k % len(self.states)], part.stop - part.start, child)
            for k, (part, child) in enumerate(zip(parts, spawn(seed, len(parts)), strict=True))
        ]
        with Progress(count * self.spacing, "sampling") as progress:
            return np.concatenate(share(partial(_continue, self.move, self.spacing, progress), jobs, cost))


def _continue(move: Move, spacing: int, progress: Progress, job: tuple[Block, int, Seed]) -> Block:
    state, streams = job[0].copy(), new_streams(generator(job[2]))
    blocks = np.empty((job[1], move.system.size), np.uint64)
    for block in blocks:
        move.run(state, streams, spacing, progress)
        block[:] = move.draws(state)
    return blocks


class _Trial:
    """One move's run in the race. Each round is as long as all before it, and two passes in a row win."""

    def __init__(self, move: Move, starts: Block, first_round: int) -> None:
        self.move, self.states, self.first_round = move, starts, first_round
        self.steps = self.passes = 0
        self.last: Snapshot | None = None

    @property
    def round(self) -> int:
        return max(self.steps, self.first_round)

    @property
    def cost(self) -> float:
        return self.round * self.move.cost * len(self.states) + _CHECK_COST

    def run_round(self, seed: Seed) -> None:
        if not self.steps:  # Put off until now, because a large model's ladder would not fit in memory.
            self.states = np.stack([self.move.start(block) for block in self.states])
        self.states = run_blocks(self.move, self.states, self.round, seed)
        self.steps += self.round
        # Swaps shuffle a ladder's chains even while each is stuck, so there forgetting alone proves little.
        fresh = (
            not isinstance(self.move, Tempering)
            or self.move.take_stale(self.states) <= _MOST_STALE[self.passes]
        )
        before, self.last = self.last, Snapshot.of(self.move.system, self.move.draws(self.states))
        self.passes = self.passes + 1 if fresh and before and has_forgotten(before, self.last) else 0

    def result(self) -> WarmChains:
        if self.passes < 2:
            return WarmChains(self.move, self.states, max(1, self.steps // 32), False)
        # Memory was within chance after steps / 4, so after four times that it is gone. Tempering's test is
        # much stricter than forgetting: by then four in five of the coldest chains have been replaced
        # outright.
        return WarmChains(
            self.move, self.states, self.steps // (4 if isinstance(self.move, Tempering) else 1), True
        )


def warm_up(system: System, effort: float) -> WarmChains:
    """Race the moves, always giving the next round to the one that asks least, until the budget is spent.

    The seed is fixed: the result belongs to the model, and draws under any seed continue from it.
    """
    seeds = seed_sequence(0)
    rng = generator(seeds.spawn(1)[0])
    starts = np.stack([far_apart(system, rng) for _ in range(4 if system.size <= 1024 else 2)])
    trials = [_Trial(SingleSpins(system), starts, 2), _Trial(Clusters(system), starts, 2)]
    left = effort * max(_BUDGET, _BUDGET_A_SPIN * system.size)
    while True:
        trial = min(trials, key=lambda trial: trial.cost / (1 + 3 * trial.passes))
        if len(trials) == 2 and trial.cost > _CHECK_COST + SURVEY_SWEEPS * system.sweep_cost:
            ladder = Tempering.along(system, survey(system, rng))
            trials.append(_Trial(ladder, starts, 2 * len(ladder.betas)))
            continue
        if trial.cost > left * (1 + 3 * trial.passes) and trials[0].steps:
            return (trials[-1] if len(trials) == 3 and trials[-1].steps else trials[0]).result()
        left -= trial.cost
        trial.run_round(seeds.spawn(1)[0])
        if trial.passes == 2:
            return trial.result()
