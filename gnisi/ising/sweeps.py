"""The kernels that update single spins: for a block of 64 chains, and for one chain alone."""

import math
from typing import Any

import numpy as np

from gnisi.ising.noise import Streams, inlined, lean_kernel, random_bits, threshold
from gnisi.ising.system import Block, Floats, Singles, Spins, System
from gnisi.ising.vectors import LANES, convert, full, load, stack_rows, store, where

# What a sweep does. HEAT_BATH ends by offering to turn every spin over at once, which carries a chain between
# mirror-image modes. REVERSED is HEAT_BATH run backwards in time.
METROPOLIS, HEAT_BATH, REVERSED = range(3)
# Turning over hides slow spins from every check but one on all pairs, so larger models do without it.
LARGEST_MIRRORED = 1024
# Without AVX-512, spreading a spin's bits over the lanes costs several times the sum that it selects. So a
# sweep of a dense model that fits the cache spreads each spin once, and not for each of its neighbours.
_LARGEST_SPREAD, _SPREAD_NEIGHBOURS = 128, 8

# Metropolis in a fixed order is not ergodic if a flip that costs nothing always happens: a free spin just
# alternates. So a flip with |ΔE| < _TIE has the chance ½ exp(−ΔE / 2), which keeps detailed balance.
_TIE = 1e-3
_LN2 = math.log(2)


@inlined
def log_weights(system: System, block: Block) -> Any:
    """Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ of each chain, less the same sum for its anchors."""
    total = full(0.0)
    for i in range(len(system.fields)):
        local = full(np.float32(0))
        for k in range(system.starts[i], system.starts[i + 1]):
            j = system.neighbours[k]
            if j > i:
                break
            local = where(block[j], local + system.couplings[k], local - system.couplings[k])
        term = convert(local, np.float64) + system.fields[i]
        if len(system.anchors):
            term = term - convert(load(system.anchors, i), np.float64)
        total = where(block[i], total + term, total - term)
    return total


def weigh(system: System, blocks: Block) -> Floats:
    """The `log_weights` of every chain in a stack of blocks."""
    weights = np.empty((len(blocks), LANES))
    _weigh(system, np.require(blocks, np.uint64, ["C", "W"]), weights)
    return weights.ravel()


@lean_kernel
def _weigh(system: System, blocks: Block, weights: Floats) -> None:
    for k in range(len(blocks)):
        store(weights, k, log_weights(system, blocks[k]))


@inlined
def _offer_mirror(system: System, block: Block, streams: Streams, beta: float) -> None:
    alignment = full(0.0)
    for i in range(len(system.fields)):
        field = full(beta * system.fields[i])
        if len(system.anchors):
            field = field + convert(load(system.anchors, i), np.float64) * (1 - beta)
        alignment = where(block[i], alignment + field, alignment - field)
    turned = alignment * 2 < convert(threshold(random_bits(streams), True), np.float64)
    for i in range(len(system.fields)):
        block[i] ^= turned


@inlined
def _ones_where(mask: np.uint64) -> Any:
    return where(mask, full(np.float32(1)), full(np.float32(0)))


@lean_kernel
def sweep(system: System, block: Block, streams: Streams, beta: float, rule: int) -> None:
    """Offer each spin of each chain one update, in order, at inverse temperature `beta`."""
    size = len(system.fields)
    if rule == REVERSED and size <= LARGEST_MIRRORED:
        _offer_mirror(system, block, streams, beta)
    ups = stack_rows(_LARGEST_SPREAD)
    spread = size <= _LARGEST_SPREAD and len(system.couplings) >= _SPREAD_NEIGHBOURS * size
    for j in range(size if spread else 0):
        store(ups, j, _ones_where(block[j]))
    for step in range(size):
        i = np.uint64(size - 1 - step if rule == REVERSED else step)
        limit = threshold(random_bits(streams), rule != METROPOLIS)
        total, entries = full(system.offsets[i]), range(system.starts[i], system.starts[i + np.uint64(1)])
        if spread:
            for k in entries:
                total = total + load(ups, system.neighbours[k]) * system.couplings[k]
        else:
            for k in entries:
                total = where(block[system.neighbours[k]], total + system.couplings[k], total)
        gain = total * (4 * beta)  # The log-odds of up against down.
        if len(system.anchors):
            gain = gain + load(system.anchors, i) * (2 - 2 * beta)
        # One comparison serves both rules. Without AVX-512, one in each branch compiles to far slower code.
        low, high, before = limit, gain, np.uint64(0)
        if rule == METROPOLIS:
            cost = where(block[i], gain, gain * -1)
            low, high, before = where(cost * cost < _TIE**2, cost * 0.5 + _LN2, cost), limit, block[i]
        block[i] = before ^ (low < high)
        if spread:
            store(ups, i, _ones_where(block[i]))
    if rule == HEAT_BATH and size <= LARGEST_MIRRORED:
        _offer_mirror(system, block, streams, beta)


@lean_kernel
def sweep_through(
    system: System, block: Block, streams: Streams, betas: Floats, rule: int, trace: Floats
) -> None:
    """Sweep once at each of `betas`. If `trace` has rows, they receive the log-weights after each sweep."""
    for step in range(len(betas)):
        sweep(system, block, streams, betas[step], rule)
        if len(trace):
            store(trace, step, log_weights(system, block))


@lean_kernel
def sweep_alone(
    system: System,
    dense: Singles,
    spins: Spins,
    local: Floats,
    streams: Streams,
    limits: Singles,
    sweeps: int,
) -> None:
    """Metropolis sweeps of one chain. It keeps its `local` fields current, so a refused flip costs O(1).

    `local` is padded to a multiple of 64. `dense` is empty, or the coupling matrix with rows padded likewise.
    """
    width, used = len(local) // LANES, LANES
    for _ in range(sweeps):
        for i in range(len(spins)):
            if used == LANES:
                store(limits, 0, threshold(random_bits(streams), False))
                used = 0
            cost = 2 * spins[i] * local[i]
            if abs(cost) < _TIE:
                cost = cost * 0.5 + _LN2
            if cost < limits[np.uint64(used)]:
                spins[i] = -spins[i]
                change = 2.0 * spins[i]
                if len(dense):
                    for k in range(width):
                        store(
                            local,
                            k,
                            load(local, k) + convert(load(dense, i * width + k), np.float64) * change,
                        )
                else:
                    for k in range(system.starts[i], system.starts[i + 1]):
                        local[system.neighbours[k]] += change * system.couplings[k]
            used += 1
