"""Every path through a function as one recording, for code that cannot stop to trace again."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lazygraph.engines.operations import Op, sweep
from lazygraph.engines.recorder import Recorder, Untraceable
from lazygraph.engines.structure import flatten, is_constant, is_number, map_leaves, refill
from lazygraph.engines.traced import packed, wrap

MAX_PATHS = 256
_PROBES = 5_000  # Draws in which to look for the values that a whole number can take.


class PathRecorder(Recorder):
    """Makes no guards. It steers each run down a chosen path, whatever the stand-ins hold."""

    def __init__(self) -> None:
        super().__init__()
        self._course: list[Any] = []  # The outcomes of this run's first branches.
        self._forks: dict[int, tuple[Any, list[Any]]] = {}  # By slot: its value, and its outcomes in order.
        self._outcomes: dict[int, list[float]] = {}

    def all_paths(self, function: Callable[[], Any]) -> Any:
        """Run `function` once for each way through its branches, and join the results with `where`."""
        runs = 0

        def explore(course: list[Any]) -> Any:
            nonlocal runs
            runs += 1
            self._check_paths(runs)
            self._course, self._forks = course, {}
            result = function()
            forks = list(self._forks.items())
            taken = [outcomes[0] for _, (_, outcomes) in forks]
            for depth in reversed(range(len(course), len(forks))):
                slot, (value, outcomes) = forks[depth]
                for outcome in outcomes[1:]:
                    other = explore([*taken[:depth], outcome])
                    result = _join(wrap(self, slot, value) == outcome, other, result)
            return result

        return explore([])

    def branch(self, slot: int, value: Any) -> Any:
        if self.closed or self.in_loop:
            return super().branch(slot, value)
        if slot not in self._forks:
            self._check_paths(len(self._forks))
            outcomes = self._course[len(self._forks) :][:1] or self._possible(slot, value)
            self._forks[slot] = value, outcomes
        return self._forks[slot][1][0]

    def assume(self, slot: int, fatal: bool = False) -> None:
        """An invalid operand gives NaN or an infinity, which is for the recording's user to judge."""

    def compute(self, function: Callable[..., Any], operands: Iterable[Any]) -> Any:
        """Off their own path, the values may be ones that the branch was there to keep out."""
        try:
            value = function(*operands)
        except ArithmeticError:
            return math.nan
        return math.nan if type(value) is complex else value

    def _possible(self, slot: int, value: Any) -> list[Any]:
        if isinstance(value, bool | np.bool_):
            return [type(value)(False), type(value)(True)]
        self.refuse_continuous(slot, value)
        if slot not in self._outcomes:
            code, values = np.array(self.code).reshape(-1, 5)[: slot + 1], np.array(self.values)
            computed = np.flatnonzero(code[:, 0] > Op.pairs).astype(np.uint32)
            sites, rng, seen = np.flatnonzero(code[:, 0] == Op.site), np.random.default_rng(0), set()
            for scale in np.linspace(1, 3, _PROBES):  # The wider draws reach far into the tails.
                values[sites] = (scale * rng.standard_normal(len(sites))).clip(-6, 6)
                sweep(code, computed, 0, len(computed), values)
                seen.add(values.item(slot))
            self._outcomes[slot] = sorted(filter(math.isfinite, seen), reverse=True)
        return [type(value)(outcome) for outcome in self._outcomes[slot]] or [value]

    @staticmethod
    def _check_paths(count: int) -> None:
        if count > MAX_PATHS:
            raise Untraceable(f"it has over {MAX_PATHS} branches: use np.where, np.minimum and np.maximum")


def _join(condition: Any, yes: Any, no: Any) -> Any:
    yes, no = map_leaves(packed, yes), map_leaves(packed, no)
    (outline, ours), (other, theirs) = flatten(yes), flatten(no)
    leaves = []
    for a, b in zip(ours, theirs, strict=False):
        if is_number(a) and is_number(b) and np.shape(a) == np.shape(b):
            either = np.where(condition, a, b)
            leaves.append(either if either.ndim else either.item())
        elif a is b or (is_constant(a) and a == b):
            leaves.append(a)
    if outline != other or len(leaves) < len(ours):
        raise Untraceable("its branches must give numbers, nested alike")
    return refill(yes, leaves)
