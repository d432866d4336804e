"""Memo entries that a random key picks, kept on the tape as tables.

A random whole-number key would otherwise be a guard, and a clustering has too many outcomes for guards. So
the tracer traces the entry of every key in a range, and the tape gathers one. Each entry is a region of the
tape. Regions that nothing picks are dormant: their sites are no part of the state, just as the reference
engine never reads them.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from lazygraph.engines.choices import Options
from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO, Branched, Recorder
from lazygraph.engines.traced import slot_of, wrap
from lazygraph.programs.keys import fixed, key_index
from lazygraph.programs.lazy import Memo, Stream
from lazygraph.programs.noise import child
from lazygraph.programs.values import concrete, is_symbolic

MAX_ENTRIES = 5_000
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
                room = 3 + (high - low) // 3
                low, high = 0 if 0 <= low < 16 else low - room * (key == low), high + room * (key == high)
            keys = self.ranges[address, place] = range(low, high + 1)
            self.version += 1
        return keys

    def retreat(self, address: int) -> NoReturn:
        """Trace only the keys that were seen, or if that failed too, make the memo's keys guards."""
        self.caution[address] = self.caution.get(address, _ROOMY) + 1
        self.ranges = {key: keys for key, keys in self.ranges.items() if key[0] != address}
        self.version += 1
        raise Retrace


@dataclass(eq=False)
class _Table:
    regions: tuple[int, ...]
    options: Options
    maxima: Any = None  # For `rank`: the running maxima's values, their last slot, and their list.


class Tables:
    """Looks up entries for one trace, and notes which region needs which."""

    def __init__(self, recorder: Recorder, plan: Plan) -> None:
        self.recorder, self.plan = recorder, plan
        self.region = TOP
        self.unasked_calls = 0  # How many of the recorder's calls went on tables, beyond a plain run's work.
        self._finished: dict[int, None] = {}  # In order of completion, so an entry precedes its callers.
        # By caller: the regions that it picks among, the index's slot, and whether it reads all up to that.
        self._picks: dict[int, dict[tuple[Any, int, bool], None]] = defaultdict(dict)
        self._tables: dict[Any, _Table] = {}

    def look_up(self, memo: Memo[Any], key: Any) -> Any:
        """`memo`'s entry for `key`, through a table where the key's random parts are whole numbers."""
        parts = key if isinstance(key, tuple) and not hasattr(key, "_fields") else (key,)
        random = [part for part in parts if is_symbolic(part)]
        whole = all(isinstance(part.value, int | np.integer | np.bool_) for part in random)
        if random and whole and self.plan.caution.get(memo.address) != _GUARDED:
            return self._gather(memo, key, parts)
        region, entry = self._entry(memo, fixed(key))
        self._picks[self.region][region, ZERO, False] = None
        return entry

    def rank(self, stream: Stream[Any], x: Any) -> Any:
        """`stream.rank(x)`: the number of running maxima that are at most `x`."""
        recorder, memo = self.recorder, stream.memo
        if self.plan.caution.get(memo.address) == _GUARDED:
            return next(i for i, element in enumerate(stream) if element > x)
        keys = range(0)
        while True:
            keys = range(self.plan.cover(memo.address, 0, len(keys)).stop)
            table = self._table(memo, keys, keys)
            if table.maxima is None:
                (slots,) = table.options.slots
                running = list(
                    itertools.accumulate(slots.tolist(), lambda a, b: recorder.emit(Op.maximum, a, b))
                )
                values = np.maximum.accumulate(list(map(concrete, table.options.values)))
                table.maxima = values, running[-1], recorder.table(np.array(running))
            values, last, operands = table.maxima
            if values[-1] > concrete(x):
                break
        position, slot = int(np.searchsorted(values, concrete(x), "right")), slot_of(recorder, x)
        recorder.assume(recorder.emit(Op.less, slot, last))
        index = recorder.node(Op.rank, slot, *operands, value=position)
        self._picks[self.region][table, index, True] = None
        return wrap(recorder, index, position)

    def needs(self) -> tuple[dict[int, int], np.ndarray, list[int]]:
        """Each region's slot for being read; the picks, callers first; terms that follow the indices."""
        recorder, rows = self.recorder, []
        needs = {TOP: ONE} | {region: recorder.node(Op.constant) for region in self._finished if self._tables}
        holders: dict[Any, int] = {}
        for caller in (TOP, *reversed(self._finished)) if self._tables else ():
            for source, index, prefix in self._picks[caller]:
                regions = source.regions if isinstance(source, _Table) else (source,)
                if source not in holders:
                    holders[source] = recorder.table(np.array([needs[region] for region in regions]))[0]
                rows.append((needs[caller], index, holders[source], len(regions), prefix))
        picks = np.array(rows, np.int64).reshape(-1, 5)
        # Sines of distinct whole numbers are independent over the rationals, so no two changes cancel.
        indices = np.unique(picks[:, 1])
        terms = recorder.emit(Op.multiply, indices, recorder.constant(np.sin(1.0 + np.arange(len(indices)))))
        return needs, picks, terms.tolist()

    def _gather(self, memo: Memo[Any], key: Any, parts: tuple[Any, ...]) -> Any:
        recorder, position, index = self.recorder, 0, ZERO
        axes: list[Any] = []
        for place, part in enumerate(parts):
            if not is_symbolic(part):
                axes.append((fixed(part),))
                continue
            boolean = isinstance(part.value, bool | np.bool_)
            keys = (False, True) if boolean else self.plan.cover(memo.address, place, int(part.value))
            axes.append(keys)
            ((part >= keys[0]) & (part <= keys[-1])).assume()
            position = position * len(keys) + keys.index(int(part.value))
            offset = recorder.emit(Op.add, part.slot, recorder.constant(-int(keys[0])))
            index = (
                offset
                if index == ZERO
                else recorder.emit(Op.multiply_add, index, recorder.constant(len(keys)), offset)
            )
        name = (parts is key, *[axis if type(axis) is range else key_index(axis) for axis in axes])
        table = self._table(memo, name, map(type(key), itertools.product(*axes)) if parts is key else axes[0])
        self._picks[self.region][table, index, False] = None
        return table.options.gather(index, position)

    def _table(self, memo: Memo[Any], name: Any, keys: Iterable[Any]) -> _Table:
        """The entries of `keys`, most of which the program has not asked for."""
        if (memo.address, name) not in self._tables:
            keys = list(itertools.islice(keys, MAX_ENTRIES + 1))
            if len(keys) > MAX_ENTRIES:
                self.plan.retreat(memo.address)
            straight, self.recorder.straight, calls = self.recorder.straight, True, self.recorder.calls
            try:
                regions, entries = zip(*[self._entry(memo, key) for key in keys], strict=True)
            except (Branched, Exception):
                self.plan.retreat(memo.address)
            finally:
                self.recorder.straight = straight
            self.unasked_calls += 0 if straight else self.recorder.calls - calls
            options = Options(self.recorder, entries)
            if not options.alike:
                self.plan.retreat(memo.address)
            self._tables[memo.address, name] = _Table(regions, options)
        return self._tables[memo.address, name]

    def _entry(self, memo: Memo[Any], key: Any) -> tuple[int, Any]:
        index = key_index(key)
        caller, region = self.region, child(memo.address, index)
        self.region = region
        try:
            entry = memo.entry(index, key)
        finally:
            self.region = caller
        self._finished.setdefault(region)
        return region, entry
