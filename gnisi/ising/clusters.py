"""Swendsen–Wang cluster moves, for critical and cold models with little frustration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.moves import Move, calls
from gnisi.ising.noise import Streams, inlined, lean_kernel, random_bits, threshold
from gnisi.ising.sweeps import HEAT_BATH, sweep
from gnisi.ising.system import Block, Floats, Singles, System
from gnisi.ising.vectors import LANES, full, store

Indices = NDArray[np.uint32]


@dataclass(frozen=True)
class Clusters(Move):
    """A cluster update, then a heat-bath sweep. It is exact for couplings of either sign, and with fields."""

    name = "clusters"

    @property
    def cost(self) -> float:
        return self.system.sweep_cost + LANES * (6 * self.system.size + len(self.system.couplings))

    def is_long_shot(self, steps: int) -> bool:
        return steps >= (
            64 if len(self.system.couplings) <= 12 * self.system.size else 4
        )  # One cluster spans.

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        size, edges = self.system.size, len(self.system.couplings) // 2
        ends, bonds = np.empty((edges, 2), np.uint32), np.empty(edges, np.uint64)
        chosen, parent = np.empty(edges + 1, np.uint32), np.empty(size, np.uint32)
        scratch = chosen, parent, np.empty(size), np.empty(size + LANES, np.float32)
        for _ in range(steps):
            _draw_bonds(self.system, state, streams, ends, bonds)
            for lanes in calls(LANES, self.cost / LANES):
                _turn_clusters(
                    self.system.fields, state, streams, ends, bonds, lanes.start, lanes.stop, scratch
                )
            sweep(self.system, state, streams, 1.0, HEAT_BATH)


@lean_kernel
def _draw_bonds(system: System, block: Block, streams: Streams, ends: Indices, bonds: Block) -> None:
    """Bond each satisfied edge with chance 1 − exp(−2|J|), in all chains at once."""
    edge = 0
    for i in range(len(block)):
        for k in range(system.starts[i], system.starts[i + 1]):
            j, coupling = system.neighbours[k], system.couplings[k]
            if j > i:
                break
            satisfied = block[i] ^ block[j] if coupling < 0 else ~(block[i] ^ block[j])
            bonds[edge] = satisfied & (
                threshold(random_bits(streams), False) < full(np.float32(2 * abs(coupling)))
            )
            ends[edge, 0], ends[edge, 1] = i, j
            edge += 1


@inlined
def _root(parent: Indices, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@inlined
def _join(ends: Indices, bonds: Block, lane: int, chosen: Indices, parent: Indices) -> None:
    """Point each spin of one chain at the lowest-numbered spin of its cluster."""
    count = np.uint64(0)
    for edge in range(len(bonds)):  # Listed without a branch, since the bits cannot be predicted.
        chosen[count] = edge
        count += bonds[edge] >> lane & np.uint64(1)
    for i in range(len(parent)):
        parent[i] = i
    for k in range(count):
        a, b = _root(parent, ends[chosen[k], 0]), _root(parent, ends[chosen[k], 1])
        parent[max(a, b)] = min(a, b)
    for i in range(len(parent)):
        parent[i] = parent[parent[i]]


@lean_kernel
def _turn_clusters(
    fields: Floats,
    block: Block,
    streams: Streams,
    ends: Indices,
    bonds: Block,
    start: int,
    stop: int,
    scratch: tuple[Indices, Indices, Floats, Singles],
) -> None:
    """In some lanes, turn each cluster over by the heat-bath rule, against the pull Σ hᵢsᵢ on it."""
    chosen, parent, pull, limits = scratch
    for lane in range(np.uint64(start), np.uint64(stop)):
        _join(ends, bonds, lane, chosen, parent)
        for row in range(len(limits) // LANES):
            store(limits, row, threshold(random_bits(streams), True))
        for i in range(len(block)):
            pull[i] = 0
            pull[parent[i]] += fields[i] * (2.0 * (block[i] >> lane & np.uint64(1)) - 1)
        for i in range(len(block)):
            block[i] ^= np.uint64(2 * pull[parent[i]] < limits[parent[i]]) << lane
