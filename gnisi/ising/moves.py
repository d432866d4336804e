"""What every way of moving a block of chains has in common, and how such work is split and shown."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from gnisi.ising.noise import Streams
from gnisi.ising.sweeps import HEAT_BATH, sweep_through
from gnisi.ising.system import Block, Floats, System
from gnisi.ising.vectors import LANES
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress

A = TypeVar("A")
B = TypeVar("B")

# Costs are nominal nanoseconds, as in System.sweep_cost.
_LONGEST_CALL = 2e7  # Ctrl-C is seen only between kernel calls.
_WORTH_A_THREAD = 2e6
_WORTH_A_CLUSTER = 2e9
UNCOUNTED = Progress(0, "")  # For work within a step that is already counted.
_NO_TRACE = np.empty((0, LANES))


@dataclass(frozen=True)
class Move:
    """A Markov step that keeps the model's distribution. Its state is a block, or holds one."""

    name: ClassVar[str]
    system: System

    @property
    def cost(self) -> float:
        """The cost of one step of one state."""
        raise NotImplementedError

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        """Take `steps` steps in place, in one kernel call."""
        raise NotImplementedError

    def is_long_shot(self, steps: int) -> bool:
        """Whether a move that has not mixed after `steps` steps probably never will."""
        return False

    def start(self, block: Block) -> Block:
        """A new state whose chains begin at `block`."""
        return block.copy()

    def draws(self, state: Block) -> Block:
        """The block of `state` that follows the model."""
        return state

    def run(self, state: Block, streams: Streams, steps: int, progress: Progress) -> None:
        """Take `steps` steps in place."""
        for part in calls(steps, self.cost, progress):
            self.step(state, streams, part.stop - part.start)


@dataclass(frozen=True)
class SingleSpins(Move):
    """Sweeps of single-spin updates."""

    name = "single spins"
    rule: int = HEAT_BATH

    @property
    def cost(self) -> float:
        return self.system.sweep_cost

    def is_long_shot(self, steps: int) -> bool:
        return steps >= (2048 if self.system.size <= 1024 else 256)

    def step(self, state: Block, streams: Streams, steps: int) -> None:
        sweep_through(self.system, state, streams, np.ones(steps), self.rule, _NO_TRACE)


def traced_sweeps(
    system: System, block: Block, streams: Streams, betas: Floats, rule: int, progress: Progress
) -> Iterator[tuple[slice, Floats]]:
    """Sweep at each of `betas`. Yield stretches of them, with the chains' log-weights after each sweep."""
    for part in calls(len(betas), 2 * system.sweep_cost, progress):
        trace = np.empty((part.stop - part.start, LANES))
        sweep_through(system, block, streams, betas[part].copy(), rule, trace)
        yield part, trace


def calls(steps: int, cost: float, progress: Progress = UNCOUNTED) -> Iterator[slice]:
    """Split `steps` steps of the given cost into short kernel calls, and count each as done."""
    most = max(1, int(_LONGEST_CALL / cost))
    for start in range(0, steps, most):
        stop = min(start + most, steps)
        yield slice(start, stop)
        progress.advance(stop - start)


def pieces(count: int, cost: float) -> list[slice]:
    """Split `count` jobs of the given cost in all. The split does not depend on the number of threads."""
    worthwhile = 2 ** int(math.log2(min(max(cost / _WORTH_A_THREAD, 1), 64)))  # These share out evenly.
    number = max(1, min(count, worthwhile))
    return [slice(count * k // number, count * (k + 1) // number) for k in range(number)]


def share(function: Callable[[A], B], items: Sequence[A], cost: float) -> list[B]:
    """Map `function` over `items`, as widely as their cost in all repays."""
    if cost < _WORTH_A_THREAD:
        return [function(item) for item in items]
    return parallel_map(function, items, local=cost < _WORTH_A_CLUSTER)
