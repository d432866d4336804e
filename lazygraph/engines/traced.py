"""Stand-ins for numbers and arrays. They compute as usual, and record what they do.

The value and its type always come from Python and numpy themselves. Whatever the tape cannot express still
works: the stand-in gives up its value, and records a guard on it.
"""

import functools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lazygraph.engines import ufuncs
from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ZERO, Recorder, Untraceable, user_line
from lazygraph.engines.structure import is_number, map_leaves
from lazygraph.programs.special import evaluate
from lazygraph.programs.values import Symbolic, concrete, is_symbolic, numeric

# The rules for numpy's functions. `functions` fills this in, by way of the operators defined here.
RULES: dict[Any, Callable[..., Any]] = {}


def wrap(recorder: Recorder, slot: Any, value: Any) -> Any:
    """The stand-in for `value`, which the tape computes in `slot`."""
    if recorder.closed:  # A stand-in that a program kept somewhere now behaves as its value.
        return value
    if type(value) is np.ndarray:
        return TracedArray(recorder, np.asarray(slot), value)
    return Traced(recorder, int(slot), value)


def slot_of(recorder: Recorder, x: Any) -> Any:
    """Where the tape has `x`."""
    if is_symbolic(x) and x.recorder is recorder:
        return x.slot
    return recorder.constant(concrete(x))


def fix(value: Any) -> Any:
    """`value` with guarded plain values in place of all stand-ins."""
    return map_leaves(lambda leaf: leaf.fixed() if is_symbolic(leaf) else leaf, value)


class Traced(Symbolic):
    """A stand-in for a number."""

    __slots__ = ("recorder", "slot", "value")
    __pandas_priority__ = 5_000  # So that a Series leaves arithmetic with a stand-in to the stand-in.

    def __init__(self, recorder: Recorder, slot: Any, value: Any) -> None:
        self.recorder, self.slot, self.value = recorder, slot, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # So that isinstance answers as it would for the value.
        return type(self.value)

    def elementwise(self, name: str, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
        """`function` of `operands`, which the tape knows as `name`."""
        recorder = self.recorder
        if recorder.closed:  # The recording in progress, if any, is another operand's.
            return function(*[x.value if is_symbolic(x) and x.recorder.closed else x for x in operands])
        recorder.calls += 1
        try:
            value = recorder.compute(function, map(concrete, operands))
        except Exception:
            fix(list(operands))  # In case the program catches it.
            raise
        kind = type(value)
        if kind is int and name in ("power", "multiply") and abs(value) >= 2**53:
            raise Untraceable(f"{user_line()} makes a whole number that a double would round")
        if kind is float or is_number(value):
            code = value.dtype.char if isinstance(value, np.ndarray | np.generic) else "?" * (kind is bool)
            slots = [slot_of(recorder, x) for x in operands]
            if code == "f":  # In single precision, numpy rounds the operands as well as the result.
                slots = [recorder.emit(Op.float32, slot) for slot in slots]
            slot = ufuncs.record(recorder, name, slots, code == "?")
            if name == "reciprocal" and code not in "fd":  # numpy rounds a whole number's towards zero.
                slot = ufuncs.record(recorder, "trunc", [slot], False)
            if slot is not None:
                return wrap(recorder, recorder.emit(Op.float32, slot) if code == "f" else slot, value)
        return function(*fix(list(operands)))

    def cast(self, kind: type) -> Any:
        source = np.asarray(self.value).dtype.kind
        slot = self.slot
        if kind is bool and source != "b":
            slot = self.recorder.emit(Op.not_equal, slot, ZERO)
        elif kind is int and source == "f":
            slot = ufuncs.record(self.recorder, "trunc", [slot], False)
        if np.ndim(self.value):
            return wrap(self.recorder, np.array(slot), self.value.astype(kind))
        return wrap(self.recorder, slot, kind(self.value))

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        kind = {"b": bool, "i": int, "u": int, "f": float}.get(np.dtype(dtype).kind)
        if kind is None:
            return self.fixed().astype(dtype)
        return wrap(self.recorder, self.cast(kind).slot, self.value.astype(dtype))

    def pack(self, elements: np.ndarray) -> Any:
        recorder = self.recorder
        if elements.dtype != object:
            return wrap(recorder, recorder.constant(elements), elements)
        if not all(map(is_number, elements.flat)):
            raise TypeError("not numbers")
        slots = np.array([slot_of(recorder, x) for x in elements.flat]).reshape(elements.shape)
        return wrap(recorder, slots, np.array([concrete(x) for x in elements.flat]).reshape(elements.shape))

    def record(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        return self.elementwise(function.__name__, functools.partial(evaluate, function), arguments)

    def fixed(self) -> Any:
        return self.recorder.branch(self.slot, self.value)

    def assume(self) -> None:
        self.recorder.assume(self.slot)

    def item(self) -> Any:
        value = np.asarray(self.value).item()
        return wrap(self.recorder, np.asarray(self.slot).item(), value)

    tolist = item

    def __bool__(self) -> bool:
        bool(self.value)  # An array raises its usual error.
        return concrete(fix(self if type(self.value) is bool else self.item().cast(bool)))

    def __int__(self) -> int:
        return fix(self.item().cast(int))

    def __index__(self) -> int:
        operator.index(self.value)
        return int(self)

    def __float__(self) -> float:
        return float(self.fixed())

    def __hash__(self) -> int:
        return hash(self.fixed())

    def __repr__(self) -> str:
        return repr(self.fixed())

    def __format__(self, spec: str) -> str:
        return format(self.fixed(), spec)

    def __str__(self) -> str:
        return str(self.fixed())

    def __round__(self, digits: int | None = None) -> Any:
        return self.elementwise("rint", round, [self]) if digits is None else round(self.fixed(), digits)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy() if type(self.value) is np.ndarray else self

    __deepcopy__ = __copy__

    def __reduce_ex__(self, protocol: Any) -> Any:
        return concrete, (self.fixed(),)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        inputs = tuple(numeric("an operand", x) for x in inputs)
        if method == "__call__" and not options and ufunc.signature is None:
            return self.elementwise(ufunc.__name__, ufunc, inputs)
        if any(map(is_symbolic, options.get("out", ()))):
            raise Untraceable(f"{user_line()} writes into a random array with out=")
        return self.__array_function__(
            ufunc if method == "__call__" else getattr(ufunc, method), (), inputs, options
        )

    def __array_function__(self, function: Callable[..., Any], types: Any, args: tuple, kwargs: dict) -> Any:
        self.recorder.calls += 4
        if function in RULES and not self.recorder.closed:
            result = RULES[function](self.recorder, function, args, kwargs)
            if result is not NotImplemented:
                return result
        args, kwargs = map_leaves(_read_only, (args, kwargs))
        return function(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        function: Any = None if name.startswith("_") else getattr(np, name, None)
        if isinstance(function, np.ufunc):  # numpy calls x.exp() on each element of an object array.
            return functools.partial(function, self)
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        if name == "dtype" and sys._getframe(1).f_globals.get("__name__") == "numpy._core._methods":
            raise AttributeError(name)  # The mean of an object array would be cast to it, and leave the tape.
        if name == "real" and type(self.value) is not bool:  # From numpy 2.5, np.var asks elements for it.
            return self
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.value, name)
        if function in RULES and name != "sort":
            return functools.partial(function, self)
        return getattr(_read_only(self), name)


class TracedArray(Traced):
    """A stand-in for an array: its slots beside its values. Views of the two stay aligned."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def rearranged(self, function: Callable[[np.ndarray], Any]) -> Any:
        """The result of a function that only moves elements about."""
        return wrap(self.recorder, function(self.slot), function(self.value))

    def fixed(self) -> Any:
        values = self.value.ravel().tolist()
        taken = list(map(self.recorder.branch, self.slot.ravel().tolist(), values))
        return self.value if taken == values else np.array(taken, self.value.dtype).reshape(self.value.shape)

    def assume(self) -> None:
        self.recorder.assume(self.recorder.reduce(Op.multiply, self.slot.ravel(), 1.0))

    def tolist(self) -> Any:
        return [part.tolist() for part in self] if self.value.ndim else self.item()

    def reshape(self, *shape: Any) -> Any:
        return self.rearranged(lambda x: x.reshape(*shape))

    def flatten(self) -> Any:
        return self.rearranged(np.ndarray.flatten)

    @property
    def T(self) -> Any:
        return self.rearranged(np.transpose)

    def __matmul__(self: Any, other: Any) -> Any:
        return np.matmul(self, other)

    def __rmatmul__(self: Any, other: Any) -> Any:
        return np.matmul(other, self)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        self.recorder.calls += 1
        first, *rest = index if type(index) is tuple and index else (index,)
        if isinstance(first, list) and any(map(is_symbolic, first)):
            first = numeric("an index", first)
        if not is_position(first, len(self.value) if self.value.ndim else 0) or (rest and np.ndim(first)):
            index = fix(index)
            return self.rearranged(lambda x: x[index])
        recorder, count = self.recorder, len(self)
        value = self.value[first.value]
        ((first >= 0) & (first < count)).assume()
        chosen = recorder.emit(
            Op.equal, recorder.constant(np.arange(count).reshape(-1, *[1] * np.ndim(first))), first.slot
        )
        options = self.slot.reshape(count, *[1] * np.ndim(first), *self.slot.shape[1:])
        row = wrap(
            recorder,
            recorder.select(chosen.reshape(chosen.shape + (1,) * (self.slot.ndim - 1)), options),
            value,
        )
        return row[tuple(rest)] if rest else row

    def __setitem__(self, index: Any, item: Any) -> None:
        index, item = fix(index), numeric("an element", item)
        if is_symbolic(item) and self.value.dtype.kind != "f":
            item = item.cast(bool if self.value.dtype == bool else int)
        self.value[index] = concrete(item)
        self.slot[index] = slot_of(
            self.recorder, item if is_symbolic(item) else np.asarray(item, self.value.dtype)
        )

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if self.recorder.closed or (dtype is not None and np.dtype(dtype) != object):
            return np.array(self.fixed(), dtype)
        elements = np.fromiter(self.flatten(), object, self.value.size)
        return elements.reshape(self.value.shape)


def packed(leaf: Any) -> Any:
    """np.array makes an array of objects from stand-ins. This makes one stand-in of it."""
    if (
        type(leaf) is np.ndarray
        and leaf.dtype == object
        and all(is_number(x) and not np.ndim(x) for x in leaf.flat)
    ):
        return numeric("an array", leaf)
    return leaf


def is_position(index: Any, length: int) -> bool:
    """Whether `index` stands for whole numbers from 0 to below `length`."""
    if not is_symbolic(index) or index.recorder.closed or np.asarray(index.value).dtype.kind not in "iu":
        return False
    return bool(np.all((index.value >= 0) & (index.value < length)))


def _read_only(leaf: Any) -> Any:
    """A stand-in's guarded value. Changing it in place would go unrecorded, so that fails instead."""
    if not is_symbolic(leaf):
        return leaf
    return np.broadcast_to(leaf.fixed(), leaf.shape) if type(leaf.value) is np.ndarray else leaf.fixed()
