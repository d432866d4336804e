"""The kernels that update single spins: for a block of 64 chains, and for one chain alone."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.noise import Streams, inlined, lean_kernel, random_bits, threshold
from gnisi.ising.system import Block, Floats, Spins, System
from gnisi.ising.vectors import LANES, convert, full, store, where

# What a sweep does. HEAT_BATH ends by offering to turn every spin over at once, which carries a chain between
# mirror-image modes. REVERSED is HEAT_BATH run backwards in time.
METROPOLIS, HEAT_BATH, REVERSED = range(3)

# Metropolis in a fixed order is not ergodic if a flip that costs nothing always happens: a free spin just
# alternates. So a flip with |ΔE| < _TIE has the chance ½ exp(−ΔE / 2), which keeps detailed balance.
_TIE = 1e-3
_LN2 = math.log(2)


@inlined
def log_weights(system: System, block: Block) -> Any:
    """Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ of each chain."""
    total = full(0.0)
    for i in range(len(system.fields)):
        local = full(np.float32(0))
        for k in range(system.starts[i], system.starts[i + 1]):
            j = system.neighbours[k]
            if j > i:
                break
            local = where(block[j], local + system.couplings[k], local - system.couplings[k])
        term = convert(local, np.float64) + system.fields[i]
        total = where(block[i], total + term, total - term)
    return total


@inlined
def _offer_mirror(system: System, block: Block, streams: Streams, beta: float) -> None:
    alignment = full(0.0)
    for i in range(len(system.fields)):
        alignment = where(block[i], alignment + system.fields[i], alignment - system.fields[i])
    turned = alignment * (2 * beta) < convert(threshold(random_bits(streams), True), np.float64)
    for i in range(len(system.fields)):
        block[i] ^= turned


@lean_kernel
def sweep(system: System, block: Block, streams: Streams, beta: float, rule: int) -> None:
    """Offer each spin of each chain one update, in order, at inverse temperature `beta`."""
    size = len(system.fields)
    if rule == REVERSED:
        _offer_mirror(system, block, streams, beta)
    for step in range(size):
        i = np.uint64(size - 1 - step if rule == REVERSED else step)
        limit = threshold(random_bits(streams), rule != METROPOLIS)
        total = full(system.offsets[i])
        for k in range(system.starts[i], system.starts[i + np.uint64(1)]):
            total = where(block[system.neighbours[k]], total + system.couplings[k], total)
        gain = total * (4 * beta)  # The log-odds of up against down.
        if rule == METROPOLIS:
            cost = where(block[i], gain, gain * -1)
            block[i] ^= where(cost * cost < _TIE**2, cost * 0.5 + _LN2, cost) < limit
        else:
            block[i] = limit < gain
    if rule == HEAT_BATH:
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
    system: System, spins: Spins, local: Floats, streams: Streams, limits: NDArray[np.float32], sweeps: int
) -> None:
    """Metropolis sweeps of one chain. It keeps its `local` fields current, so a refused flip costs O(1)."""
    size = len(spins)
    used = LANES
    for _ in range(sweeps):
        for i in range(size):
            if used == LANES:
                store(limits, 0, threshold(random_bits(streams), False))
                used = 0
            cost = 2 * spins[i] * local[i]
            if abs(cost) < _TIE:
                cost = cost * 0.5 + _LN2
            if cost < limits[0, used]:
                spins[i] = -spins[i]
                _shift_fields(system, local, i, 2.0 * spins[i])
            used += 1


@inlined
def _shift_fields(system: System, local: Floats, i: int, change: float) -> None:
    start, stop = system.starts[i], system.starts[i + 1]
    if stop - start == len(local) - 1:  # A full row needs no indices, so these loops vectorise.
        for j in range(np.uint64(i)):
            local[j] += change * system.couplings[start + j]
        for j in range(np.uint64(i), stop - start):
            local[j + np.uint64(1)] += change * system.couplings[start + j]
    else:
        for k in range(start, stop):
            local[system.neighbours[k]] += change * system.couplings[k]
