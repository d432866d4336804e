"""Parallel tempering, for frustrated models, and the path of temperatures that it shares with annealing."""

import math
from dataclasses import dataclass

import numpy as np

from gnisi.ising.moves import Move, traced_sweeps
from gnisi.ising.noise import Streams, lean_kernel, new_streams, random_bits, threshold
from gnisi.ising.sweeps import HEAT_BATH, log_weights, sweep
from gnisi.ising.system import ALL_LANES, Block, Floats, System, random_block
from gnisi.ising.vectors import LANES, convert, load, store, where
from lazygraph.support.progress import Progress

_SURVEY_POINTS, _SURVEY_SWEEPS = 48, 3
_RUNG_LENGTH = 0.9  # Neighbouring rungs this far apart swap about half the time.


@dataclass(frozen=True)
class Path:
    """Inverse temperatures from 0 to 1, each with its thermodynamic distance ∫ sd(energy) dβ from 0."""

    betas: Floats
    distances: Floats

    def evenly(self, count: int) -> Floats:
        """`count` inverse temperatures from 0 to 1, equally far apart."""
        return np.interp(np.linspace(0, self.distances[-1], count), self.distances, self.betas)


def survey(system: System, rng: np.random.Generator) -> Path:
    """Measure the path with one quick cooling."""
    spread = math.sqrt(np.square(system.fields).sum() + np.square(system.couplings, dtype=float).sum() / 2)
    betas = np.concatenate([[0], np.geomspace(min(0.2 / (spread + 1e-9), 0.1), 1, _SURVEY_POINTS)])
    block, streams = random_block(system.size, rng), new_streams(rng)
    schedule = betas[1:].repeat(_SURVEY_SWEEPS)
    with Progress(len(schedule), "choosing temperatures") as progress:
        traces = traced_sweeps(system, block, streams, schedule, HEAT_BATH, progress)
        means = np.concatenate([trace.mean(axis=1) for _, trace in traces])
    means = np.maximum.accumulate(np.concatenate([[0], means.reshape(-1, _SURVEY_SWEEPS).mean(axis=1)]))
    # Var(energy) is the slope of the mean. Unlike the spread of the chains, that stays small once they
    # freeze. The second term keeps some rungs among frozen temperatures, where valleys still trade weight.
    lengths = np.sqrt(np.diff(means) * np.diff(betas)) + 0.3 * np.diff(betas) / betas[1:]
    return Path(betas, np.concatenate([[0], lengths.cumsum()]))


@dataclass(frozen=True)
class Tempering(Move):
    """64 independent ladders. A state has one block a rung, hottest first.

    Each rung has one word more than the model has spins. It marks the *stale* chains, which have not been on
    the top rung, where β = 0 wipes their memory, since they were marked. It travels with them.
    """

    name = "tempering"
    betas: Floats

    @classmethod
    def along(cls, system: System, path: Path) -> "Tempering":
        """A ladder with as many rungs as `path` needs."""
        return cls(system, path.evenly(2 + int(path.distances[-1] / _RUNG_LENGTH)))

    @property
    def cost(self) -> float:
        return 1.8 * len(self.betas) * self.system.sweep_cost

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        _temper(self.system, state, streams, self.betas.copy(), steps, np.empty((len(self.betas), LANES)))

    def start(self, block: Block) -> Block:
        return np.tile(np.append(block, ALL_LANES), (len(self.betas), 1))

    def draws(self, state: Block) -> Block:
        return state[..., -1, :-1]

    def take_stale(self, states: Block) -> float:
        """The share of the coldest chains that are stale. Every chain is then marked anew."""
        stale = np.bitwise_count(states[:, -1, -1]).mean() / LANES
        states[:, :, -1] = ALL_LANES
        return float(stale)


@lean_kernel
def _temper(
    system: System, ladder: Block, streams: Streams, betas: Floats, steps: int, weights: Floats
) -> None:
    size = len(system.fields)
    for _ in range(steps):
        for rung in range(len(betas)):
            sweep(system, ladder[rung], streams, betas[rung], np.int64(HEAT_BATH))
            store(weights, rung, log_weights(system, ladder[rung]))
        ladder[0, size] = 0
        # Strictly alternating even and odd pairs keeps a chain moving one way until a swap is refused, so a
        # round trip takes a time linear in the number of rungs, where a random walk's is quadratic.
        for parity in range(2):
            for hot in range(parity, len(betas) - 1, 2):
                above, below = load(weights, hot), load(weights, hot + 1)
                limit = convert(threshold(random_bits(streams), False), np.float64)
                swapped = (below - above) * (betas[hot + 1] - betas[hot]) < limit
                store(weights, hot, where(swapped, below, above))
                store(weights, hot + 1, where(swapped, above, below))
                for i in range(size + 1):
                    change = (ladder[hot, i] ^ ladder[hot + 1, i]) & swapped
                    ladder[hot, i] ^= change
                    ladder[hot + 1, i] ^= change
