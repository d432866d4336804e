"""Infinite objects: random functions and streams, whose entries are drawn when they are first asked for."""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import Any, Generic, NoReturn, SupportsIndex, TypeVar, overload

import numpy as np

from lazygraph.programs.core import Prob, check_program, current, frames, prob, pure, sample
from lazygraph.programs.noise import child
from lazygraph.programs.run import Run
from lazygraph.programs.values import concrete
from lazygraph.support.errors import InputError, ProgramError

T = TypeVar("T")
S = TypeVar("S")

MAX_SCAN = 1_000_000


class Memo(Generic[T]):
    """A random function. Each key owns a subtree, so no entry depends on which others were asked for."""

    def __init__(self, function: Callable[..., Prob[T]], run: Run, address: int) -> None:
        self.function, self.run, self.address = function, run, address
        self.entries: dict[int, T] = {}

    def __call__(self, *key: Any) -> T:
        return self.run.look_up(self, key[0] if len(key) == 1 else _Arguments(key))

    def entry(self, index: int, key: Any) -> T:
        """The entry for `key`, whose subtree is `index`."""
        if index not in self.entries:
            frame = frames.get()
            program = _entry(self.function, key)
            self.entries[index] = program.run_at(
                self.run, child(self.address, index), frame.depth if frame else 0
            )
        return self.entries[index]


class _Arguments(tuple[Any, ...]):
    """A key that stands for several arguments."""


@prob
def _entry(function: Callable[..., Prob[T]], key: Any) -> T:
    program = function(*key) if isinstance(key, _Arguments) else function(key)
    if not isinstance(program, Prob):
        raise ProgramError(
            f"a memoized function must return a Prob, which may not score; got {program!r:.80}"
        )
    return sample(program)


class Stream(Generic[T]):
    """An infinite sequence. Index it, slice it with a stop, or iterate over it and stop."""

    def __init__(self, memo: Memo[T]) -> None:
        self.memo = memo
        self._maxima: list[Any] = []

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: Any) -> Any:
        if type(index) is slice:
            start, step = index.start or 0, index.step or 1
            if index.stop is None or index.stop < 0 or step < 0:
                raise ProgramError("a stream is infinite: slice it forwards with a stop, as in stream[:10]")
            return [self[i] for i in range(start, index.stop, step)]
        if type(index) is not int and not isinstance(concrete(index), int | np.integer | np.bool_):
            raise InputError(f"a stream's index must be one whole number; got {concrete(index)!r:.80}")
        if index < 0:
            raise ProgramError(f"a stream is infinite and has no end to count back from; got index {index}")
        return self.memo(index)

    def __iter__(self) -> Iterator[T]:
        yield from map(self.memo, range(MAX_SCAN))
        raise ProgramError(f"a loop passed {MAX_SCAN:,} elements of an infinite stream: does it ever stop?")

    def __len__(self) -> NoReturn:
        raise ProgramError("a stream is infinite and has no length: take a slice, as in stream[:10]")

    def __bool__(self) -> bool:
        return True

    def rank(self, x: float) -> int:
        """The index of the first element above `x`: in an increasing stream, how many are at most `x`."""
        return self.memo.run.rank(self, x)

    def scan(self, x: Any) -> int:
        """`rank`, by reading elements in order. Their running maxima are kept, to be searched next time."""
        if not x < math.inf:
            raise InputError(f"no element of a stream lies above {x}")
        maxima = self._maxima
        while not maxima or maxima[-1] <= x:
            if len(maxima) >= MAX_SCAN:
                raise ProgramError(f"none of a stream's first {MAX_SCAN:,} elements lies above {x}")
            element: Any = self.memo(len(maxima))
            maxima.append(max([element, *maxima[-1:]]))
        return bisect.bisect_right(maxima, x)


@prob
def memoize(function: Callable[..., Prob[T]]) -> Memo[T]:
    """A random function that draws from `function(key)` once for each key, and then remembers.

    `function` may call the result, which gives recursive memoization.

    >>> import lazygraph as lg
    >>> @lg.prob
    ... def same_twice():
    ...     height = lg.sample(lg.memoize(lambda name: lg.Normal(170, 10)))
    ...     return height("Ada") == height("Ada") != height("Bob")
    >>> bool(lg.simulate(same_twice(), 5, seed=0).all())
    True
    """
    if not callable(function):
        raise InputError(f"memoize needs a function from keys to Probs; got {function!r:.80}")
    frame = current("memoize")
    frame.run.has_memos = True
    return Memo(function, frame.run, frame.address)


def iid(program: Prob[T]) -> Prob[Stream[T]]:
    """An infinite stream of independent draws from `program`.

    >>> import lazygraph as lg
    >>> stream = lg.simulate(lg.iid(lg.Uniform()), 1, seed=0)[0]
    >>> stream[10**9] == stream[10**9] != stream[0]
    True
    """
    check_program("iid", program)
    return memoize(lambda _: program).map(Stream)


@prob
def unfold(step: Callable[[S], Prob[tuple[T, S]]], start: S) -> Stream[T]:
    """An infinite stream with a state: `step(state)` draws an element and the next state.

    >>> import lazygraph as lg
    >>> counts = lg.unfold(lambda n: lg.pure((n * n, n + 1)), 0)
    >>> lg.simulate(counts, 1, seed=0)[0][:5]
    [0, 1, 4, 9, 16]
    """
    steps: Memo[tuple[T, S]] = sample(memoize(lambda i: step(steps(i - 1)[1] if i else start)))

    def element(i: int) -> Prob[T]:
        for earlier in range(len(steps.entries), i):  # In order, so that a far index needs no recursion.
            steps(earlier)
        return pure(steps(i)[0])

    return Stream(sample(memoize(element)))
