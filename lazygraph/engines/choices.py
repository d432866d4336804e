"""Picking one of several values by a random index, without leaving the tape."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import Recorder
from lazygraph.engines.structure import BY_IDENTITY, Items, flatten, is_number, map_leaves, refill
from lazygraph.engines.traced import is_position, packed, slot_of, wrap
from lazygraph.programs.values import concrete, numeric
from lazygraph.support.errors import InputError


class Options:
    """Values that are all numbers, or all nested alike with numbers of the same types at the leaves."""

    def __init__(self, recorder: Recorder, values: Sequence[Any]) -> None:
        self.recorder, self.values = recorder, [map_leaves(packed, value) for value in values]
        outlines, self._leaves = zip(*map(flatten, self.values), strict=True)
        self.alike = len(set(outlines)) == 1 and all(is_number(x) for leaves in self._leaves for x in leaves)
        self.alike = self.alike and BY_IDENTITY not in outlines[0]
        self.alike = self.alike and len({tuple(map(_form, leaves)) for leaves in self._leaves}) == 1
        columns = zip(*self._leaves, strict=True) if self.alike else ()
        self.slots = [np.array([slot_of(recorder, leaf) for leaf in column]) for column in columns]
        self._tables: list[np.ndarray] = []

    def with_slots(self, position: int, slots: Sequence[Any]) -> Any:
        """The value at `position`, as stand-ins that live in `slots`."""
        pairs = zip(slots, self._leaves[position], strict=True)
        leaves = [wrap(self.recorder, slot, copy.copy(concrete(leaf))) for slot, leaf in pairs]
        return refill(self.values[position], leaves)

    def select(self, index: int, position: int) -> Any:
        """The value at the slot `index`, now `position`, by a test for each option, as a loop must."""
        recorder = self.recorder
        chosen = recorder.emit(Op.equal, recorder.constant(np.arange(len(self.values))), index)
        return self.with_slots(
            position, [recorder.select(chosen.reshape(-1, *[1] * (s.ndim - 1)), s) for s in self.slots]
        )

    def gather(self, index: int, position: int) -> Any:
        """The same as `select`, in one node for each number."""
        recorder = self.recorder
        if not self._tables:
            self._tables = [
                np.array([recorder.table(items) for items in s.reshape(len(s), -1).T]) for s in self.slots
            ]
        slots = []
        for tables, leaf in zip(self._tables, self._leaves[position], strict=True):
            values = np.ravel(concrete(leaf)).tolist()
            nodes = [
                recorder.node(Op.gather, index, *table, value=x)
                for table, x in zip(tables.tolist(), values, strict=True)
            ]
            slots.append(np.reshape(nodes, np.shape(concrete(leaf))))
        return self.with_slots(position, slots)


class TracedList(Items):
    """A list of random values, which a random index can read, and which numpy takes as one traced array."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*_as_arrays(inputs), **options)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: tuple, kwargs: dict) -> Any:
        return function(*_as_arrays(args), **{name: _as_arrays(x) for name, x in kwargs.items()})

    def __getitem__(self, index: Any) -> Any:
        if is_position(index, len(self)) and not np.ndim(index):
            options = Options(index.recorder, self)
            if options.alike:
                ((index >= 0) & (index < len(self))).assume()
                return options.select(index.slot, index.value)
        return super().__getitem__(index)


def _as_arrays(x: Any) -> Any:
    if not isinstance(x, TracedList):
        return type(x)(map(_as_arrays, x)) if type(x) in (tuple, list) else x
    try:
        return numeric("an operand", x)
    except InputError:  # Vertices, say, which numpy may still move about as objects.
        return list(x)


def _form(leaf: Any) -> tuple[Any, ...]:
    leaf = concrete(leaf)
    return type(leaf), getattr(leaf, "shape", ()), getattr(leaf, "dtype", None)
