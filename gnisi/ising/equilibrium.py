"""Equilibrium draws by Markov chains. The moves race, and the first to pass the convergence check is used."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gnisi.ising.chains import run_blocks
from gnisi.ising.clusters import Clusters, OneCluster
from gnisi.ising.convergence import Check, far_apart
from gnisi.ising.groups import Groups
from gnisi.ising.jumps import LARGEST_WITH_MODES, Jumps
from gnisi.ising.moves import Move, SingleSpins, pieces, share
from gnisi.ising.noise import new_streams
from gnisi.ising.sweeps import LARGEST_MIRRORED
from gnisi.ising.system import Block, Spins, System, unpack
from gnisi.ising.tempering import Tempering, survey
from gnisi.ising.vectors import LANES
from lazygraph.support.errors import LazygraphError
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, seed_sequence, spawn

# The warm-up belongs to the model, so its seed is fixed. Draws under any seed continue from it.
_SEED = 0x15126
# Costs are nominal nanoseconds, as in System.sweep_cost.
_BUDGET, _BUDGET_A_SPIN = 4e10, 3e5
_CHECK_COST, _SET_UP_COST = 5e5, 5e6
_PLAIN_SWEEPS_FIRST = 128
_CLUSTER_STEPS_FIRST = 4  # They merge the domains of a random start into a few, which one cluster can finish.
_REFITS = (16, 64, 256)  # Counts of jumps.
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
    first_pass: float = math.inf
    """The fewest steps after which the chains once passed for having forgotten."""

    def for_averages(self) -> "WarmChains":
        """The same chains with closer draws: an average gains little from full independence."""
        return replace(self, spacing=int(max(min(self.spacing // 4, 2 * self.first_pass), 1)))

    @property
    def block_cost(self) -> float:
        """The cost of one block of draws."""
        return self.spacing * self.move.cost

    def draw(self, count: int, seed: Seed) -> Spins:
        """`count` draws, one a row."""
        return unpack(self.draw_blocks(-(-count // LANES), seed), count)

    def draw_blocks(self, count: int, seed: Seed) -> Block:
        """A stack of `count` blocks of draws."""
        cost = count * self.block_cost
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

    def __init__(self, move: Move, starts: Block, check: Check, seeds: np.random.SeedSequence) -> None:
        self.move, self.states, self.check, self.seeds = move, starts, check, seeds
        self.steps = self.passes = 0
        self.first_pass = math.inf
        self.moments: deque[Block] = deque(maxlen=3)

    @property
    def round(self) -> int:
        return max(self.steps, 2 * len(self.move.betas) if isinstance(self.move, Tempering) else 2)

    @property
    def cost(self) -> float:
        return self.round * self.move.cost * len(self.states) + _CHECK_COST

    @property
    def price(self) -> float:
        """The next round's cost, less if it may well be the last, and more if the move is a long shot."""
        return self.cost / 4 if self.passes else self.cost * (4 if self.move.is_long_shot(self.steps) else 1)

    def run_round(self) -> None:
        if not self.steps:  # Put off until now, because a large model's ladder would not fit in memory.
            self.states = np.stack([self.move.start(block) for block in self.states])
        passed = self._forgets_in(self.round)
        # Swaps shuffle a ladder's chains even while each is stuck, so there forgetting alone proves little.
        if isinstance(self.move, Tempering):
            passed &= self.move.take_stale(self.states) <= _MOST_STALE[self.passes]
        if passed and self.passes:
            passed = not self.check.has_straggler(*self.moments)
        if passed:
            self.first_pass = min(self.first_pass, self.round)
        self.steps += self.round
        self.passes = self.passes + 1 if passed else 0

    def _forgets_in(self, steps: int) -> bool:
        self.states = run_blocks(self.move, self.states, steps, self.seeds.spawn(1)[0])
        self.moments.append(self.move.draws(self.states))
        return len(self.moments) > 1 and self.check.has_forgotten(self.moments[-2], self.moments[-1])

    def as_winner(self) -> WarmChains:
        lag = self.steps // 4  # The length of the first round that passed.
        # By then four in five of a ladder's chains have been replaced outright.
        if isinstance(self.move, Tempering):
            return WarmChains(self.move, self.states, lag, True)
        # Clearing a large model's domain walls is slower than forgetting.
        if isinstance(self.move, Clusters | OneCluster):
            lag = next((2**k for k in range(lag.bit_length() - 1) if self._forgets_in(2**k)), lag)
        # The check passes correlations of up to about 0.3. Four times the lag leaves 0.3⁴, under 0.01.
        return WarmChains(self.move, self.states, 4 * lag, True, self.first_pass)


def warm_up(system: System, effort: float) -> WarmChains:
    """Race the moves, always giving the next round to the one that asks least, until the budget is spent."""
    seeds = seed_sequence(_SEED)
    rng = generator(seeds.spawn(1)[0])
    starts = np.stack([far_apart(system, rng) for _ in range(4 if system.size <= 1024 else 2)])
    enter = partial(_Trial, check=Check(system), seeds=seeds)
    plain = fallback = enter(SingleSpins(system), starts)
    clusters = enter(Clusters(system), starts)
    trials, fitted = [plain, clusters], False
    budget, spent = effort * max(_BUDGET, _BUDGET_A_SPIN * system.size), 0.0
    with Progress(1000, "seeking equilibrium") as progress:
        while spent + (trial := min(trials, key=lambda trial: trial.price)).price <= budget or not spent:
            cost = trial.cost
            trial.run_round()
            spent += cost
            progress.advance(int(1000 * min(cost / budget, 1)))
            if trial.passes == 2:
                return trial.as_winner()
            if isinstance(trial.move, Tempering):
                fallback = trial
            if trial is clusters and trial.steps == _CLUSTER_STEPS_FIRST and system.size > LARGEST_MIRRORED:
                trials.append(enter(OneCluster(system), trial.states))
            if isinstance(trial.move, Jumps) and trial.steps in _REFITS and not trial.passes:
                # Short-lived modes have emptied by now, and the chains still stuck show the missed ones.
                trial.move = Jumps.among(system, np.concatenate([trial.states, plain.states]), rng)
            # The other moves take some work to set up, which an easy model is spared.
            if not fitted and plain.steps >= _PLAIN_SWEEPS_FIRST and plain.price > _SET_UP_COST:
                fitted = True
                trials.append(enter(Tempering.along(system, survey(system, rng)), starts))
                trials += [enter(move, plain.states) for move in _fitted_moves(system, plain.states, rng)]
    return WarmChains(fallback.move, fallback.states, max(1, fallback.steps // 32), False)


def _fitted_moves(system: System, stuck: Block, rng: np.random.Generator) -> Iterator[Move]:
    """The moves that are built from the places where chains have stuck."""
    groups = Groups.seen_in(system, stuck)
    if (groups.labels >= 0).any():
        yield groups
    if system.size <= LARGEST_WITH_MODES:
        yield Jumps.among(system, stuck, rng)
