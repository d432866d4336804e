"""The log partition function of a large model, by annealing in both directions.

Chains that cool from β = 0 give a stochastic lower bound, and equilibrium draws that warm to β = 0 an upper
one. Bennett's acceptance ratio combines them. Cooling alone can miss a mode and still report a small error;
here such a mode holds the two bounds apart.
"""

import math
from functools import partial

import numpy as np

from gnisi.ising.equilibrium import WarmChains
from gnisi.ising.estimate import Estimate
from gnisi.ising.moves import share, traced_sweeps
from gnisi.ising.noise import new_streams
from gnisi.ising.sweeps import HEAT_BATH, REVERSED
from gnisi.ising.system import Block, Floats, System, random_block
from gnisi.ising.tempering import survey
from gnisi.ising.vectors import LANES
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, seed_sequence

_BUDGET = 1e10  # For the longest annealing, in nominal nanoseconds.
_FEWEST_STEPS = 64


def estimate_log_partition(chains: WarmChains, effort: float, seed: Seed) -> Estimate:
    """Anneal ever more slowly, until the standard error is 0.01 √(size / 50) or the effort is spent."""
    system, seeds = chains.move.system, seed_sequence(seed)
    count = 8 if system.size <= 256 else 2
    rng = generator(seeds.spawn(1)[0])
    path, cold = survey(system, rng), chains.draw_blocks(count, seeds.spawn(1)[0])
    starts = [(random_block(system.size, rng), HEAT_BATH) for _ in cold] + [
        (block, REVERSED) for block in cold
    ]
    target = 0.01 * math.sqrt(system.size / 50 / effort)
    step_cost = 2 * system.sweep_cost * len(starts)
    most = max(_FEWEST_STEPS, int(effort * _BUDGET / step_cost))
    steps = _FEWEST_STEPS
    while True:
        jobs = list(zip(starts, seeds.spawn(len(starts)), strict=True))
        with Progress(steps * len(jobs), "annealing") as progress:
            work = share(partial(_anneal, system, path.evenly(steps + 1), progress), jobs, steps * step_cost)
        ratio = bennett(np.concatenate(work[:count]), np.concatenate(work[count:]))
        if ratio.stderr <= target or 2 * steps > most:
            return Estimate(ratio + system.size * math.log(2), ratio.stderr)
        steps = min(most, int(steps * np.clip(1.2 * (ratio.stderr / target) ** 2, 2, 16)))


def _anneal(system: System, betas: Floats, progress: Progress, job: tuple[tuple[Block, int], Seed]) -> Floats:
    """Σ Δβ × log-weight along each chain's way, cooling or (under REVERSED) warming."""
    (block, rule), streams = job[0], new_streams(generator(job[1]))
    visited, gaps = (betas[:0:-1], np.diff(betas)[::-1]) if rule == REVERSED else (betas[:-1], np.diff(betas))
    work = np.zeros(LANES)
    for part, trace in traced_sweeps(system, block.copy(), streams, visited, rule, progress):
        work += np.einsum("k,kl->l", gaps[part], trace)
    return work


def bennett(cooling: Floats, warming: Floats) -> Estimate:
    """The c at which mean σ(cooling − c) = mean σ(c − warming), which estimates log(Z₁ / Z₀)."""
    low, high = min(cooling.min(), warming.min()), max(cooling.max(), warming.max())
    for _ in range(50):
        middle = (low + high) / 2
        terms = -np.logaddexp(0, np.stack([middle - cooling, warming - middle]))
        totals = np.logaddexp.reduce(terms, axis=1)
        low, high = (middle, high) if totals[0] > totals[1] else (low, middle)
    shares = np.exp(terms - totals[:, None])
    stderr = math.sqrt(shares.var(axis=1, ddof=1).sum() * len(cooling))  # By the delta method.
    if totals[0] < 0:  # Less than one chain's worth of overlap: all that is known is that c lies between.
        stderr = max(stderr, abs(warming.mean() - cooling.mean()) / 2)
    return Estimate(middle, stderr)
