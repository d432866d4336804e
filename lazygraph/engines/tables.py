"""Memo entries that a random key picks, kept on the tape as tables.

A random whole-number key would otherwise be a guard, and a clustering has too many outcomes for guards. So
the tracer traces the entry of every key in a range, and the tape selects one. The entries that no key picks
are dormant: their sites are no part of the state, just as the reference engine never reads them.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO, Branched, Recorder
from lazygraph.engines.traced import select, slot_of, wrap
from lazygraph.programs.keys import fixed, key_index
from lazygraph.programs.lazy import Memo, Stream
from lazygraph.programs.noise import child
from lazygraph.programs.values import concrete, is_symbolic, numeric

MAX_ENTRIES = 2_000
TOP = 0  # The region outside every entry. An entry's region is its address.
_ROOMY, _TIGHT, _GUARDED = range(3)


class Retrace(BaseException):
    """The plan has changed, so tracing must start again."""


@dataclass
class Plan:
    """What earlier traces learned about each memo, by its address. Tapes from different plans do not mix."""

    ranges: dict[tuple[int, int], range] = field(default_factory=dict)  # By address and place in the key.
    caution: dict[int, int] = field(default_factory=dict)  # Raised when tracing unasked entries fails.
    version: int = 0

    def cover(self, address: int, place: int, key: int) -> range:
        """The keys to trace, widened to include `key`, and some beyond so that this happens seldom."""
        keys = self.ranges.get((address, place), range(0))
        if key not in keys:
            low, high = (min(keys[0], key), max(keys[-1], key)) if keys else (key, key)
            if self.caution.get(address, _ROOMY) == _ROOMY:
                room = 2 + (high - low) // 3
                low, high = 0 if 0 <= low < 16 else low - room * (key == low), high + room * (key == high)
            keys = self.ranges[address, place] = range(low, high + 1)
            self.version += 1
        return keys

    def retreat(self, address: int) -> None:
        self.caution[address] = self.caution.get(address, _ROOMY) + 1
        self.ranges = {key: keys for key, keys in self.ranges.items() if key[0] != address}
        self.version += 1


class Tables:
    """Looks up entries for one trace, and notes which region needs which."""

    def __init__(self, recorder: Recorder, plan: Plan) -> None:
        self.recorder, self.plan = recorder, plan
        self.region = TOP
        self._callers: dict[int, set[int]] = {}  # In order of completion, so an entry precedes its callers.
        self._picks: dict[tuple[int, tuple[int, ...]], list[np.ndarray]] = defaultdict(list)
        self._traced: dict[Any, tuple[tuple[int, ...], list[Any]]] = {}
        self._maxima: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def look_up(self, memo: Memo[Any], key: Any) -> Any:
        """`memo`'s entry for `key`, through a table where the key's random parts are whole numbers."""
        parts = key if isinstance(key, tuple) and not hasattr(key, "_fields") else (key,)
        random = [part for part in parts if is_symbolic(part)]
        if random and all(isinstance(part.value, int | np.integer | np.bool_) for part in random):
            if self.plan.caution.get(memo.address) != _GUARDED:
                return self._select(memo, key, parts)
        region, entry = self._entry(memo, fixed(key))
        self._callers[region].add(self.region)
        return entry

    def rank(self, stream: Stream[Any], x: Any) -> Any:
        """`stream.rank(x)`: the number of running maxima that are at most `x`."""
        recorder, memo = self.recorder, stream.memo
        if self.plan.caution.get(memo.address) == _GUARDED:
            return next(i for i, element in enumerate(stream) if element > x)
        keys = range(self.plan.cover(memo.address, 0, 0).stop)
        while True:
            regions, entries = self._table(memo, keys, keys, len(keys))
            if (memo.address, len(keys)) not in self._maxima:
                elements = numeric("a ranked stream's element", entries)
                running = itertools.accumulate(
                    slot_of(recorder, elements), lambda a, b: recorder.emit(Op.maximum, a, b)
                )
                self._maxima[memo.address, len(keys)] = (
                    np.array(list(running)),
                    np.maximum.accumulate(concrete(elements)),
                )
            slots, maxima = self._maxima[memo.address, len(keys)]
            if maxima[-1] > concrete(x):
                break
            keys = self.plan.cover(memo.address, 0, len(keys))
        passed = recorder.emit(Op.less_equal, slots, slot_of(recorder, x))
        recorder.assume(recorder.emit(Op.less, slot_of(recorder, x), int(slots[-1])))
        self._picks[self.region, regions].append(np.append(ONE, passed[:-1]))
        return wrap(recorder, recorder.reduce(Op.add, passed), int(np.sum(maxima <= concrete(x))))

    def needs(self) -> dict[int, int]:
        """For each region, the slot that says whether the run reads it. Empty if it reads them all."""
        recorder, picked = self.recorder, defaultdict(list)
        for (caller, regions), picks in self._picks.items():
            for region, slot in zip(regions, recorder.reduce(Op.add, np.array(picks)).tolist(), strict=True):
                picked[region].append((caller, slot))
        needs = {TOP: ONE}
        for region in reversed(self._callers if picked else ()):
            reasons = [needs[caller] for caller in sorted(self._callers[region])]
            reasons += [recorder.emit(Op.multiply, needs[caller], slot) for caller, slot in picked[region]]
            needs[region] = (
                ONE if ONE in reasons else recorder.emit(Op.not_equal, recorder.reduce(Op.add, reasons), ZERO)
            )
        return needs if picked else {}

    def _select(self, memo: Memo[Any], key: Any, parts: tuple[Any, ...]) -> Any:
        recorder, axes, position, chosen = self.recorder, [], 0, np.array([ONE])
        for place, part in enumerate(parts):
            if not is_symbolic(part):
                axes.append((fixed(part),))
                continue
            boolean = isinstance(part.value, bool | np.bool_)
            keys = (False, True) if boolean else self.plan.cover(memo.address, place, int(part.value))
            if len(chosen) * len(keys) > MAX_ENTRIES:
                self._give_up(memo)
            axes.append(keys)
            position = position * len(keys) + keys.index(int(part.value))
            matches = recorder.emit(Op.equal, recorder.constant(np.array(keys)), part.slot)
            chosen = (
                matches
                if len(chosen) == 1 and chosen[0] == ONE
                else recorder.emit(Op.multiply, chosen[:, None], matches).ravel()
            )
            ((part >= keys[0]) & (part <= keys[-1])).assume()
        keys = map(type(key), itertools.product(*axes)) if parts is key else axes[0]
        name = (parts is key, *[axis if type(axis) is range else key_index(axis) for axis in axes])
        regions, entries = self._table(memo, name, keys, math.prod(map(len, axes)))
        result = select(recorder, chosen, entries, position)
        if result is None:
            self._give_up(memo)
        self._picks[self.region, regions].append(chosen)
        return result

    def _table(self, memo: Memo[Any], name: Any, keys: Any, count: int) -> tuple[tuple[int, ...], list[Any]]:
        """The regions and entries of `keys`, most of which the program has not asked for."""
        if (memo.address, name) not in self._traced:
            if count > MAX_ENTRIES:
                self._give_up(memo)
            straight, self.recorder.straight = self.recorder.straight, True
            try:
                regions, entries = zip(*[self._entry(memo, key) for key in keys], strict=True)
            except (Branched, Exception):
                self._give_up(memo)
            finally:
                self.recorder.straight = straight
            self._traced[memo.address, name] = regions, list(entries)
        return self._traced[memo.address, name]

    def _entry(self, memo: Memo[Any], key: Any) -> tuple[int, Any]:
        index = key_index(key)
        caller, region = self.region, child(memo.address, index)
        self.region = region
        try:
            entry = memo.entry(index, key)
        finally:
            self.region = caller
        self._callers.setdefault(region, set())
        return region, entry

    def _give_up(self, memo: Memo[Any]) -> None:
        self.plan.retreat(memo.address)
        raise Retrace
