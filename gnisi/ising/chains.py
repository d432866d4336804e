"""Chains that run for a stated number of sweeps, with no claim to reach equilibrium."""

from functools import partial

import numpy as np

from gnisi.ising.moves import Move, SingleSpins, calls, pieces, share, traced_sweeps
from gnisi.ising.noise import new_streams
from gnisi.ising.sweeps import METROPOLIS, sweep_alone
from gnisi.ising.system import Block, Cells, Floats, Spins, System, pack, random_block, unpack
from gnisi.ising.vectors import LANES
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn


def metropolis(system: System, count: int, sweeps: int, seed: Seed) -> Spins:
    """`count` chains after `sweeps` Metropolis sweeps from independent fair spins."""
    first, rest = spawn(seed, 2)
    starts = random_block(-(-count // LANES) * system.size, generator(first)).reshape(-1, system.size)
    # A block costs the same however few of its lanes are wanted, so a few chains are quicker one by one.
    by_entry, by_row = 0.25 * len(system.couplings), 0.03 * system.size * max(system.size, LANES)
    alone_cost = 6 * system.size + min(by_entry, by_row)
    if count * alone_cost >= system.sweep_cost:
        return unpack(run_blocks(SingleSpins(system, METROPOLIS), starts, sweeps, rest), count)
    spins, matrix, padding = unpack(starts, count), system.matrix(), -system.size % LANES
    dense = (
        np.pad(matrix.toarray(), [(0, 0), (0, padding)])
        if by_row < by_entry
        else np.empty((0, 0), np.float32)
    )

    def run(job: tuple[Spins, Seed]) -> None:
        chain, streams, limits = job[0], new_streams(generator(job[1])), np.empty(LANES, np.float32)
        local = np.pad(system.fields + matrix @ chain.astype(float), (0, padding))
        for part in calls(sweeps, alone_cost, progress):
            sweep_alone(system, dense, chain, local, streams, limits, part.stop - part.start)

    with Progress(count * sweeps, "sampling") as progress:
        parallel_map(run, zip(spins, spawn(rest, count), strict=True), local=True)
    return spins


def advance(system: System, spins: Cells, sweeps: int, seed: Seed) -> Spins:
    """The chains `spins` after `sweeps` heat-bath sweeps."""
    return unpack(run_blocks(SingleSpins(system), pack(spins), sweeps, seed), len(spins))


def log_weight_trace(system: System, count: int, sweeps: int, seed: Seed) -> Floats:
    """The log-weights of `count` Metropolis chains after each sweep, one chain a row."""
    rng = generator(seed)
    result = np.empty((count, sweeps))
    with Progress(-(-count // LANES) * sweeps, "sampling") as progress:
        for first in range(0, count, LANES):
            block, streams = random_block(system.size, rng), new_streams(rng)
            for part, trace in traced_sweeps(system, block, streams, np.ones(sweeps), METROPOLIS, progress):
                result[first : first + LANES, part] = trace.T[: count - first]
    return result


def run_blocks(move: Move, states: Block, steps: int, seed: Seed) -> Block:
    """Each of a stack of states after `steps` steps."""
    cost = len(states) * steps * move.cost
    parts = [states[part] for part in pieces(len(states), cost)]
    with Progress(len(states) * steps, "sampling") as progress:
        jobs = list(zip(parts, spawn(seed, len(parts)), strict=True))
        return np.concatenate(share(partial(_run_piece, move, steps, progress), jobs, cost))


def _run_piece(move: Move, steps: int, progress: Progress, job: tuple[Block, Seed]) -> Block:
    states, streams = job[0].copy(), new_streams(generator(job[1]))
    for state in states:
        move.run(state, streams, steps, progress)
    return states
