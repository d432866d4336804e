"""The convergence check: start chains far apart, and test whether they still remember where they were."""

import math
from dataclasses import dataclass

import numpy as np

from gnisi.ising.noise import lean_kernel, new_streams
from gnisi.ising.sweeps import HEAT_BATH, log_weights, sweep
from gnisi.ising.system import Block, Floats, System, random_block, unpack
from gnisi.ising.vectors import LANES, store

_MOST_SPINS_PROJECTED = 2048
_QUENCH = (0.5, 1.0, 1.0, 2.0, 4.0)
# Floors under the variances, so that a chance repeat of one rare flip does not count as memory.
_SPIN_FLOOR, _SUM_FLOOR = 0.1, 0.02


def far_apart(system: System, rng: np.random.Generator) -> Block:
    """64 starts that between them fall into as many of the model's modes as may be.

    Half are low states of the couplings alone, in either orientation: strong fields can hide a heavy mode
    from every random start. The rest are random, all up, all down, along the fields and against them.
    """
    free = system._replace(
        fields=np.zeros(system.size), offsets=(system.offsets - system.fields / 2).astype(np.float32)
    )
    quenched, streams = random_block(system.size, rng), new_streams(rng)
    for beta in _QUENCH:
        sweep(free, quenched, streams, beta, HEAT_BATH)
    ordered = np.where(system.fields > 0, 0x0F0F, 0xF00F).astype(np.uint64)
    return quenched << np.uint64(32) | random_block(system.size, rng) & np.uint64(0xFFFF0000) | ordered


@dataclass(frozen=True)
class Snapshot:
    """Some blocks of chains at one moment."""

    blocks: Block
    log_weights: Floats
    spins: Floats  # One chain a row. Of a large model, only some columns.

    @classmethod
    def of(cls, system: System, blocks: Block) -> "Snapshot":
        """A snapshot of a copy of `blocks`."""
        blocks, weights = blocks.copy(), np.empty((len(blocks), LANES))
        _weigh(system, blocks, weights)
        # Multiples of the golden ratio spread the columns evenly without keeping step with a lattice.
        golden = (np.arange(_MOST_SPINS_PROJECTED) * 0.6180339887 % 1 * system.size).astype(int)
        columns = blocks if system.size <= _MOST_SPINS_PROJECTED else blocks[:, golden]
        return cls(blocks, weights.ravel(), unpack(columns, weights.size).astype(float))


def has_forgotten(before: Snapshot, after: Snapshot) -> bool:
    """Whether `after` looks like an independent draw from the same distribution as `before`.

    No spin, nor the average spin, nor the energy, nor the overlap with the mean state, nor the direction in
    which the chains differed most, may correlate between the two or shift by more than chance explains.
    """
    chance = 1 / math.sqrt(len(before.log_weights))
    return _spins_forgot(before.blocks, after.blocks, chance) and _sums_forgot(before, after, chance)


def _spins_forgot(before: Block, after: Block, chance: float) -> bool:
    def mean(blocks: Block) -> Floats:
        return np.bitwise_count(blocks).mean(axis=0) * (2 / LANES) - 1

    first, second = mean(before), mean(after)
    covariance = -mean(before ^ after) - first * second
    variance = 1 - (first**2 + second**2) / 2
    largest = (math.sqrt(2 * math.log(2 * len(first))) + 1) * chance  # Over this many independent spins.
    return bool(
        covariance.sum() < 2 * chance * (variance.sum() + _SPIN_FLOOR)
        and (covariance < largest * (variance + _SPIN_FLOOR)).all()
        and ((first - second) ** 2 < 2 * largest**2 * (variance + _SPIN_FLOOR)).all()
    )


def _sums_forgot(before: Snapshot, after: Snapshot, chance: float) -> bool:
    centre = before.spins.mean(axis=0)
    centred = before.spins - centre
    widest = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(4):  # Power iteration, from the chain that lies furthest out.
        widest = centred.T @ (centred @ widest)
    directions = np.column_stack([widest, centre])
    directions /= np.linalg.norm(directions, axis=0) + 1e-300
    first, second = (np.column_stack([at.spins @ directions, at.log_weights]) for at in (before, after))
    variance = (first.var(axis=0) + second.var(axis=0)) / 2 + _SUM_FLOOR
    covariance = ((first - first.mean(axis=0)) * (second - second.mean(axis=0))).mean(axis=0)
    # The directions were fitted to `before`, which biases their means. So only the energy is tested for a
    # shift.
    shift = first[:, -1].mean() - second[:, -1].mean()
    return bool(
        (covariance < 2.5 * chance * variance).all() and shift**2 < 2 * (3 * chance) ** 2 * variance[-1]
    )


@lean_kernel
def _weigh(system: System, blocks: Block, weights: Floats) -> None:
    for k in range(len(blocks)):
        store(weights, k, log_weights(system, blocks[k]))
