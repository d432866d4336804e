"""Turning over fixed groups of spins that move together: near-duplicate variables, and cold communities.

Each such group is stuck on its own, so there are too many modes to list, and where weak couplings join the
groups, random clusters would swallow them all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnisi.ising.moves import Move
from gnisi.ising.noise import Streams, lean_kernel, random_bits, threshold
from gnisi.ising.sweeps import HEAT_BATH, sweep
from gnisi.ising.system import Block, System, mean_spins
from gnisi.ising.vectors import convert, full, where

Labels = NDArray[np.int32]

_CORRELATIONS = (0.9, 0.7, 0.5)


@dataclass(frozen=True)
class Groups(Move):
    """A heat-bath sweep, then a heat-bath offer to turn over each group."""

    name = "groups"
    labels: Labels  # One partition of the spins a row. A spin that is alone has the label −1.
    members: Labels  # For each partition, the spins in order of label.

    @classmethod
    def seen_in(cls, system: System, blocks: Block) -> "Groups":
        """Groups of coupled spins that are strongly correlated, either way, across the chains in `blocks`."""
        pairs, means = sparse.tril(system.matrix(), format="coo"), mean_spins(blocks)
        covariances = (
            -mean_spins(blocks[:, pairs.row] ^ blocks[:, pairs.col]) - means[pairs.row] * means[pairs.col]
        )
        spreads = np.sqrt(1 - means**2) + 1e-3
        correlations = abs(covariances) / (spreads[pairs.row] * spreads[pairs.col])
        partitions: list[Labels] = []
        for least in _CORRELATIONS:
            strong = correlations > least
            links = sparse.coo_array(
                (strong[strong], (pairs.row[strong], pairs.col[strong])), shape=pairs.shape
            )
            component = connected_components(links, directed=False)[1]
            labels = np.where(np.bincount(component)[component] > 1, component, -1).astype(np.int32)
            if not partitions or (labels != partitions[-1]).any():
                partitions.append(labels)
        return cls(system, np.array(partitions), np.argsort(partitions, kind="stable").astype(np.int32))

    @property
    def cost(self) -> float:
        return self.system.sweep_cost * (1 + 2 * np.count_nonzero(self.labels >= 0) / self.system.size)

    def is_long_shot(self, steps: int) -> bool:
        return steps >= 512

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        _update(self.system, state, streams, steps, self.labels, self.members)


@lean_kernel
def _update(
    system: System, block: Block, streams: Streams, steps: int, labels: Labels, members: Labels
) -> None:
    for _ in range(steps):
        sweep(system, block, streams, 1.0, np.int64(HEAT_BATH))
        for partition in range(len(labels)):
            _offer_groups(system, block, streams, labels[partition], members[partition])


@lean_kernel
def _offer_groups(system: System, block: Block, streams: Streams, labels: Labels, members: Labels) -> None:
    first = 0
    pull = full(0.0)  # Σ sᵢ × (the field on i from outside its group), over the group so far.
    for last in range(len(members)):
        i = members[last]
        if labels[i] < 0:
            first = last + 1
            continue
        local = full(np.float32(0))
        for k in range(system.starts[i], system.starts[i + 1]):
            j = system.neighbours[k]
            if labels[j] != labels[i]:
                local = where(block[j], local + system.couplings[k], local - system.couplings[k])
        term = convert(local, np.float64) + system.fields[i]
        pull = where(block[i], pull + term, pull - term)
        if last + 1 == len(members) or labels[members[last + 1]] != labels[i]:
            turned = pull * 2 < convert(threshold(random_bits(streams), True), np.float64)
            for k in range(first, last + 1):
                block[members[k]] ^= turned
            first, pull = last + 1, full(0.0)
