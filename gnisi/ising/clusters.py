"""Swendsen and Wang's move and Wolff's, for critical and cold models with little frustration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.moves import Move, calls
from gnisi.ising.noise import Streams, inlined, lean_kernel, random_bits, threshold
from gnisi.ising.sweeps import HEAT_BATH, sweep
from gnisi.ising.system import Block, Floats, Singles, System
from gnisi.ising.vectors import LANES, convert, full, store, where

Indices = NDArray[np.uint32]

_MOST_PASSES = 32


@dataclass(frozen=True)
class Clusters(Move):
    """A cluster update, then a heat-bath sweep. It is exact for couplings of either sign, and with fields."""

    name = "clusters"

    @property
    def cost(self) -> float:
        return self.system.sweep_cost + LANES * (6 * self.system.size + len(self.system.couplings))

    def is_long_shot(self, steps: int) -> bool:
        sparse = len(self.system.couplings) <= 12 * self.system.size  # Or else one cluster spans the model.
        return steps >= (64 if sparse else 4)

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


@dataclass(frozen=True)
class OneCluster(Move):
    """As `Clusters`, but only the cluster of one random spin may turn over.

    All 64 chains grow theirs together, so a step is far cheaper. It serves where one cluster holds nearly
    every spin, as in a large cold lattice.
    """

    name = "one cluster"

    @property
    def cost(self) -> float:
        return self.system.sweep_cost + 15 * len(self.system.couplings)

    def is_long_shot(self, steps: int) -> bool:
        return steps >= 64

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        rng, edges = np.random.default_rng(streams[:, 0]), len(self.system.couplings) // 2
        ends, bonds = np.empty((edges, 2), np.uint32), np.empty(edges, np.uint64)
        for _ in range(steps):
            _draw_bonds(self.system, state, streams, ends, bonds)
            members = np.zeros_like(state)
            np.bitwise_or.at(
                members, rng.integers(len(state), size=LANES), 1 << np.arange(LANES, dtype=np.uint64)
            )
            _turn_cluster(self.system.fields, state, streams, ends, bonds, members)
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


@lean_kernel
def _turn_cluster(
    fields: Floats, block: Block, streams: Streams, ends: Indices, bonds: Block, members: Block
) -> None:
    """Spread `members` along the bonds, forwards and backwards, and offer to turn them over.

    A chain whose cluster is still growing at the end is left alone. That depends on the bonds and not on the
    spins, so the move stays exact.
    """
    growing = np.uint64(0)
    for turn in range(_MOST_PASSES):
        growing = np.uint64(0)
        for k in range(len(bonds)):
            edge = np.uint64(len(bonds) - 1 - k if turn % 2 else k)
            i, j = ends[edge, 0], ends[edge, 1]
            crossing = (members[i] ^ members[j]) & bonds[edge]
            members[i] |= crossing
            members[j] |= crossing
            growing |= crossing
        if not growing:
            break
    pull = full(0.0)
    for i in range(len(block)):
        pull = where(members[i], where(block[i], pull + fields[i], pull - fields[i]), pull)
    turned = pull * 2 < convert(threshold(random_bits(streams), True), np.float64)
    for i in range(len(block)):
        block[i] ^= members[i] & turned & ~growing
