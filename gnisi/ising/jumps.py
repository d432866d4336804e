"""Jumps between a few well-separated modes.

Positive couplings with strong, uneven fields, as in surveys and spike trains, give modes that are not mirror
images, and whose weights swing so far with the temperature that tempering cannot carry a chain between them.
"""

from dataclasses import dataclass

import numpy as np

from gnisi.ising.annealing import Annealing, Mixture
from gnisi.ising.moves import UNCOUNTED, Move, SingleSpins
from gnisi.ising.noise import Streams, new_streams
from gnisi.ising.sweeps import METROPOLIS, weigh
from gnisi.ising.system import ALL_LANES, Block, Floats, System, unpack
from gnisi.ising.vectors import LANES

LARGEST_WITH_MODES = 4096  # In spins. Each chain needs its own copy of its mode's fields.
_MOST_MODES = 16
_WATCHED_SWEEPS = 24
_PLAIN_SWEEPS = 4


def find_modes(system: System, blocks: Block, rng: np.random.Generator) -> tuple[Mixture, float]:
    """An even mixture of fits to the modes that `blocks` occupy, and how poor the fits are.

    The second is the variance of log(p / q) within a mode: about the number of steps that annealing needs.
    """
    blocks, streams = blocks.copy(), new_streams(rng)
    places = np.concatenate([_watch(system, block, streams) for block in blocks])
    # Each new mode is the chain furthest from those already taken, until the rest are merely scattered.
    distances = np.square(places - places.mean(axis=0)).sum(axis=1)
    taken = [int(distances.argmin())]
    distances = np.square(places - places[taken[0]]).sum(axis=1)
    near = max(4, 0.1 * distances.max(), 4 * (1 - places**2).sum(axis=1).mean() / _WATCHED_SWEEPS**0.5)
    while distances.max() > near and len(taken) < _MOST_MODES:
        taken.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(places - places[taken[-1]]).sum(axis=1))
    starts = [(blocks[k // LANES] >> np.uint64(k % LANES) & np.uint64(1)) * ALL_LANES for k in taken]
    fields, misfits = zip(*(_fit(system, copies, streams) for copies in starts), strict=True)
    return Mixture(np.array(fields), np.full(len(fields), 1 / len(fields))), float(np.median(misfits))


def _fit(system: System, copies: Block, streams: Streams) -> tuple[Floats, float]:
    """Fit the mode that 64 copies of one chain explore, leaving out any that slip into another."""
    _watch(system, copies, streams)
    places = _watch(system, copies, streams)
    distances = np.square(places - np.median(places, axis=0)).sum(axis=1)
    stayed = distances <= 3 * np.median(distances) + 1
    fields = np.arctanh(places[stayed].mean(axis=0) * 0.999)
    log_ratios = weigh(system, copies[None]) - (unpack(copies[None], LANES) * fields).sum(axis=1)
    return fields, float(log_ratios[stayed].var())


def _watch(system: System, block: Block, streams: Streams) -> Floats:
    """Run a block on, with no move that leaves a mode, and return each chain's mean state."""
    move, total = SingleSpins(system, METROPOLIS), np.zeros((LANES, system.size))
    for _ in range(_WATCHED_SWEEPS):
        move.step(block, streams, 1)
        total += unpack(block[None], LANES)
    return total / _WATCHED_SWEEPS


@dataclass(frozen=True)
class Jumps(Move):
    """A tempered transition: warm into one mode's fit, cool out of a random one's, and accept by the work.

    It is exact whatever the fits. Poor ones only make it refuse more.
    """

    name = "jumps between modes"
    annealing: Annealing

    @classmethod
    def among(cls, system: System, blocks: Block, rng: np.random.Generator) -> "Jumps":
        """Jumps among the modes that `blocks` occupy."""
        modes, misfit = find_modes(system, blocks, rng)
        return cls(system, Annealing(system, np.linspace(0, 1, 4 + int(min(2 * misfit, 1000))), modes))

    @property
    def cost(self) -> float:
        return (
            1.5e5
            + 300 * self.system.size
            + (4 * len(self.annealing.betas) + _PLAIN_SWEEPS) * self.system.sweep_cost
        )

    def is_long_shot(self, steps: int) -> bool:
        return steps >= 64

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        rng = np.random.default_rng(streams[:, 0])
        for _ in range(steps):
            current = self.annealing.warm(state, streams, rng, UNCOUNTED)
            proposal, proposed = self.annealing.cool(streams, rng, UNCOUNTED)
            accepted = current - proposed < rng.exponential(size=LANES)
            state ^= (state ^ proposal) & np.packbits(accepted, bitorder="little").view(np.uint64)
            SingleSpins(self.system).step(state, streams, _PLAIN_SWEEPS)
