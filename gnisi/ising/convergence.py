"""The convergence check: start chains far apart, and test whether they still remember where they were."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from gnisi.ising.noise import new_streams
from gnisi.ising.sweeps import HEAT_BATH, LARGEST_MIRRORED, sweep, weigh
from gnisi.ising.system import Block, Floats, System, mean_spins, random_block, unpack
from gnisi.ising.vectors import LANES

_FEW_CHAINS = 4
_QUENCH = (0.5, 1.0, 1.0, 2.0, 4.0)
# Floors under the variances, so that a chance repeat of one rare flip does not count as memory.
_SIGN_FLOOR, _SUM_FLOOR = 0.1, 0.02


def far_apart(system: System, rng: np.random.Generator) -> Block:
    """64 starts that between them fall into as many of the model's modes as may be.

    Half are low states of the couplings alone, in either orientation: strong fields can hide a heavy mode
    from every random start. A quarter are such states in which the strongest fields have had their way. The
    rest are random, all up, all down, along the fields and against them.
    """
    free = system._replace(
        fields=np.zeros(system.size), offsets=(system.offsets - system.fields / 2).astype(np.float32)
    )
    quenched, streams = random_block(system.size, rng), new_streams(rng)
    for beta in _QUENCH:
        sweep(free, quenched, streams, beta, HEAT_BATH)
    starts = np.empty((system.size, 8), np.uint8)  # Each byte holds eight chains.
    low, along = quenched.view(np.uint8).reshape(-1, 8), np.where(system.fields > 0, 0xFF, 0).astype(np.uint8)
    swayed = _swayed(np.abs(system.fields), rng)
    starts[:, 0] = 0x03 | along & 0x30 | ~along & 0xC0
    starts[:, 1] = rng.integers(256, size=system.size, dtype=np.uint8)
    starts[:, 2], starts[:, 3] = (along & swayed | state & ~swayed for state in (low[:, 2], ~low[:, 2]))
    starts[:, 4:6], starts[:, 6:] = low[:, :2], ~low[:, :2]
    return starts.view(np.uint64).ravel()


def _swayed(strengths: Floats, rng: np.random.Generator) -> np.ndarray:
    """For each spin, a bit for each of eight evenly spread quantiles that its field's strength exceeds."""
    bars = np.quantile(strengths[:: 1 + len(strengths) // 1000], (np.arange(8) + rng.random()) / 8)
    return ((1 << bars.searchsorted(strengths)) - 1).astype(np.uint8)


class Check:
    """The tests, for one model. Each takes stacks of the same blocks at different moments.

    They watch *signs*: every spin, and products of two spins. The products matter because turning everything
    over wipes each spin's memory while the chain stays in the same valley.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.columns = np.arange(min(system.size, LARGEST_MIRRORED))
        if system.size > LARGEST_MIRRORED:
            # Multiples of the golden ratio spread a sample of spins evenly, and out of step with any lattice.
            self.columns = (self.columns * 0.6180339887 % 1 * system.size).astype(int)
        self.pairs = [self.columns[np.array(np.triu_indices(len(self.columns), 1))]]
        if system.size > LARGEST_MIRRORED:
            self.pairs.append(np.array(sparse.tril(system.matrix()).nonzero()))

    def has_forgotten(self, before: Block, after: Block) -> bool:
        """Whether no sign, and none of a few sums, correlates or shifts by more than chance explains."""
        chance = 1 / math.sqrt(len(before) * LANES)
        signs = (_signs_forgot(first, second, chance) for first, second in self._signs(before, after))
        return all(signs) and self._sums_forgot(before, after, chance)

    def has_straggler(self, first: Block, second: Block, third: Block) -> bool:
        """Whether some chain holds a rare sign at all three moments. No correlation would show so few."""
        return any(_has_straggler(np.stack(family)) for family in self._signs(first, second, third))

    def _signs(self, *moments: Block) -> Iterator[Sequence[Block]]:
        yield moments
        for i, j in self.pairs:
            if len(i):
                yield [blocks.take(i, axis=1) ^ blocks.take(j, axis=1) for blocks in moments]

    def _sums_forgot(self, before: Block, after: Block, chance: float) -> bool:
        """Test the overlaps with the mean state and the direction of widest spread, and the energy."""
        rows = [
            unpack(blocks[:, self.columns], len(blocks) * LANES).astype(float) for blocks in (before, after)
        ]
        centre = rows[0].mean(axis=0)
        centred = rows[0] - centre
        widest = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
        for _ in range(4):  # Power iteration, from the chain that lies furthest out.
            widest = centred.T @ (centred @ widest)
        directions = np.column_stack([centre, widest])
        overlaps = np.stack(rows) @ (directions / (np.linalg.norm(directions, axis=0) + 1e-300))
        energies = weigh(self.system, np.concatenate([before, after])).reshape(2, -1, 1)
        sums = np.dstack([overlaps, abs(overlaps[:, :, 1:]), energies])
        variance = sums.var(axis=1).mean(axis=0) + _SUM_FLOOR
        covariance = (sums - sums.mean(axis=1, keepdims=True)).prod(axis=0).mean(axis=0)
        # The directions were fitted to `before`, which biases their means, so only the energy must not shift.
        shift = energies[0].mean() - energies[1].mean()
        return bool(
            (covariance < 2.5 * chance * variance).all() and shift**2 < 2 * (3 * chance) ** 2 * variance[-1]
        )


def _signs_forgot(before: Block, after: Block, chance: float) -> bool:
    first, second = mean_spins(before), mean_spins(after)
    covariance, variance = -mean_spins(before ^ after) - first * second, 1 - (first**2 + second**2) / 2
    largest = (math.sqrt(2 * math.log(2 * first.size)) + 1) * chance  # Among this many independent signs.
    return bool(
        covariance.sum() < 2 * chance * (variance.sum() + _SIGN_FLOOR)
        and (covariance < largest * (variance + _SIGN_FLOOR)).all()
        and ((first - second) ** 2 < 2 * largest**2 * (variance + _SIGN_FLOOR)).all()
    )


def _has_straggler(moments: Block) -> bool:
    minorities = np.where(mean_spins(moments[1]) > 0, ~moments, moments)
    counts = np.bitwise_count(minorities).sum(axis=1, dtype=np.int16)
    first, second, third = minorities[:, :, ((counts > 0) & (counts <= _FEW_CHAINS)).all(axis=0)]

    def coincides(shift: int) -> bool:
        return bool((first & second >> np.uint64(shift) & third >> np.uint64(2 * shift)).any())

    # Where rare signs are so many that they also coincide between different chains, it means nothing.
    return coincides(0) and not any(map(coincides, range(1, 5)))
