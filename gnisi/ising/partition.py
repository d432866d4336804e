"""The log partition function of a large model, by annealing in both directions.

Chains that cool from a reference give a stochastic lower bound, and equilibrium draws that warm to it an
upper one. Bennett's acceptance ratio combines them. Cooling alone can miss a mode and still report a small
error; here such a mode holds the two bounds apart.
"""

import math
from functools import partial

import numpy as np

from gnisi.ising.annealing import Annealing, Mixture
from gnisi.ising.enumeration import normalise
from gnisi.ising.equilibrium import WarmChains
from gnisi.ising.estimate import Estimate
from gnisi.ising.jumps import LARGEST_WITH_MODES, find_modes
from gnisi.ising.moves import share
from gnisi.ising.noise import new_streams
from gnisi.ising.system import Block, Floats
from gnisi.ising.tempering import Path, survey
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, seed_sequence, spawn

_BUDGET, _ALWAYS_SPENT = 1e10, 3e7  # In nominal nanoseconds.
_FIRST_STEPS = 32
_STRAIGHT = Path(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


def estimate_log_partition(chains: WarmChains, effort: float, seed: Seed) -> Estimate:
    """Aim for a standard error of 0.0125 √(size / 50 / effort), within a budget that grows with `effort`."""
    system, seeds = chains.move.system, seed_sequence(seed)
    target, budget = 0.0125 * math.sqrt(system.size / 50 / effort), effort * _BUDGET
    way = _choose_way(chains, target, budget, seeds)
    # The trials are thrown away: a run chosen for its small error is one that missed the rare chains.
    # A mixture was fitted to the warm chains, so it needs fresh draws even at first.
    works, count = [], len(chains.states)
    cold = chains.draw_blocks(count, seeds.spawn(1)[0]) if way.mixture else chains.move.draws(chains.states)
    while True:
        works.append(_both_ways(way, cold, seeds.spawn(1)[0]))
        estimate = bennett(*np.hstack(works))
        spent = len(works) * count * (4 * len(way.betas) * system.sweep_cost + chains.block_cost)
        if 2 * spent > budget or (
            estimate.stderr < 1.35 * target and (spent > _ALWAYS_SPENT or len(works) >= 8)
        ):
            return estimate
        cold = chains.draw_blocks(count, seeds.spawn(1)[0])


def _choose_way(chains: WarmChains, target: float, budget: float, seeds: np.random.SeedSequence) -> Annealing:
    """Try both references at rising lengths, until it is clear what the better needs to reach `target`."""
    system, cold, rng = chains.move.system, chains.move.draws(chains.states), generator(seeds.spawn(1)[0])
    references: list[tuple[Path, Mixture | None]] = [(survey(system, rng), None)]
    if system.size <= LARGEST_WITH_MODES:
        references.append((_STRAIGHT, find_modes(system, cold, rng)[0].weighted_like(cold)))
    step_cost = 4 * system.sweep_cost * len(cold)
    steps, most = _FIRST_STEPS, max(_FIRST_STEPS, budget / step_cost)
    while True:
        ways = [Annealing(system, path.evenly(steps + 1), mixture) for path, mixture in references]
        errors = np.array([bennett(*_both_ways(way, cold, seeds.spawn(1)[0])).stderr for way in ways])
        shortfalls = (errors / target) ** 2
        # Slower annealing always helps fair spins. Poor fits put a floor under the mixture's error, which
        # only more draws lower.
        costs = shortfalls * steps * step_cost
        costs[1:] += np.maximum(shortfalls[1:], 1) * len(cold) * chains.block_cost
        best = int(costs.argmin())
        if shortfalls[best] <= 25 or 8 * steps > most:
            path, mixture = references[best]
            needed = steps * (min(shortfalls[best], 2) if mixture and 8 * steps <= most else shortfalls[best])
            return Annealing(system, path.evenly(1 + int(np.clip(needed, steps, most))), mixture)
        steps *= 4


def _both_ways(way: Annealing, cold: Block, seed: Seed) -> Floats:
    """Two rows: the work of as many cooling chains as `cold` holds, and that of warming those."""
    sweeps = 2 * len(way.betas) * len(cold)
    jobs = list(zip([None] * len(cold) + list(cold), spawn(seed, 2 * len(cold)), strict=True))
    with Progress(sweeps, "annealing") as progress:
        return np.reshape(
            share(partial(_work, way, progress), jobs, 2 * sweeps * way.system.sweep_cost), (2, -1)
        )


def _work(way: Annealing, progress: Progress, job: tuple[Block | None, Seed]) -> Floats:
    block, rng = job[0], generator(job[1])
    streams = new_streams(rng)
    return way.cool(streams, rng, progress)[1] if block is None else way.warm(block, streams, rng, progress)


def bennett(cooling: Floats, warming: Floats) -> Estimate:
    """The c at which mean σ(cooling − c) = mean σ(c − warming), which estimates log Z."""
    low, high = min(cooling.min(), warming.min()), max(cooling.max(), warming.max())
    for _ in range(60):
        middle = (low + high) / 2
        terms = -np.logaddexp(0, np.stack([middle - cooling, warming - middle]))
        totals = normalise(terms)
        low, high = (middle, high) if totals[0] > totals[1] else (low, middle)
    stderr = math.sqrt(terms.var(axis=1, ddof=1).sum() * len(cooling))  # By the delta method.
    if totals[0] < 0:  # Less than one chain's worth of overlap: all that is known is that c lies between.
        stderr = max(stderr, abs(warming.mean() - cooling.mean()) / 2)
    # A mode too light to show among these chains may still hold about one chain's share.
    return Estimate(middle, math.hypot(stderr, 1 / len(warming)))
