"""Stand-ins for numbers and arrays. They compute as usual, and record what they do.

The value and its type always come from Python and numpy themselves. Whatever the tape cannot express still
works: the stand-in gives up its value, and records a guard on it.
"""

import copy
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lazygraph.engines import ufuncs
from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ZERO, Recorder, Untraceable, user_line
from lazygraph.engines.structure import Items, flatten, is_number, map_leaves, refill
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
        value = function(*map(concrete, operands))
        kind = type(value)
        if kind is float or is_number(value):
            boolean = kind is bool or (kind is not float and kind is not int and value.dtype == bool)
            slot = ufuncs.record(recorder, name, [slot_of(recorder, x) for x in operands], boolean)
            if slot is not None:
                return wrap(recorder, slot, value)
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
        self.recorder.branch(self.slot, self.value)
        return self.value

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
        return self // other, self % other  # type: ignore[operator]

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
        function = None if name.startswith("_") else getattr(np, name, None)
        if isinstance(function, np.ufunc):  # numpy calls x.exp() on each element of an object array.
            return functools.partial(function, self)
        if name.startswith("_") or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.value, name)
        if function in RULES and name != "sort":
            return functools.partial(function, self)
        return getattr(_read_only(self), name)


class TracedArray(Traced):
    """A stand-in for an array: an array of slots beside the array of values. Views of the two stay aligned."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def rearranged(self, function: Callable[[np.ndarray], Any]) -> Any:
        """The result of a function that only moves elements about."""
        return wrap(self.recorder, function(self.slot), function(self.value))

    def fixed(self) -> Any:
        for slot, value in zip(self.slot.ravel().tolist(), self.value.ravel().tolist(), strict=True):
            self.recorder.branch(slot, value)
        return self.value

    def assume(self) -> None:
        self.recorder.assume(self.recorder.reduce(Op.multiply, self.slot.ravel(), 1.0))

    def tolist(self) -> Any:
        return TracedList(part.tolist() for part in self) if self.value.ndim else self.item()

    def reshape(self, *shape: Any) -> Any:
        return self.rearranged(lambda x: x.reshape(*shape))

    def flatten(self) -> Any:
        return self.rearranged(np.ndarray.flatten)

    @property
    def T(self) -> Any:
        return self.rearranged(np.transpose)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        self.recorder.calls += 1
        first, *rest = index if type(index) is tuple and index else (index,)
        if self.recorder.closed or not _is_position(first) or (rest and np.ndim(first)):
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


class TracedList(Items):
    """A list of random values, which a random index reads without leaving the tape."""

    def __getitem__(self, index: Any) -> Any:
        if _is_position(index) and not np.ndim(index) and (result := choose(index, self)) is not None:
            return result
        return super().__getitem__(index)


def choose(index: Any, options: Sequence[Any]) -> Any:
    """`options[index]` on the tape, or None if the options are not all alike."""
    recorder = index.recorder
    chosen = recorder.emit(Op.equal, recorder.constant(np.arange(len(options))), index.slot)
    result = select(recorder, chosen, options, index.value)
    if result is not None:
        ((index >= 0) & (index < len(options))).assume()
    return result


def select(recorder: Recorder, chosen: np.ndarray, options: Sequence[Any], position: int) -> Any:
    """The option at which `chosen` is true, now `position`. None unless they are numbers, nested alike."""
    outlines, leaves = zip(*map(flatten, options), strict=True)
    if len(set(outlines)) > 1:
        return None
    picked = []
    for column in zip(*leaves, strict=True):
        values = list(map(concrete, column))
        if (
            not all(map(is_number, values))
            or len({(type(x), np.shape(x), np.result_type(x)) for x in values}) > 1
        ):
            return None
        slots = np.array([slot_of(recorder, leaf) for leaf in column])
        slot = recorder.select(chosen.reshape(-1, *[1] * (slots.ndim - 1)), slots)
        picked.append(wrap(recorder, slot, copy.copy(values[position])))
    return refill(options[position], picked)


def _is_position(index: Any) -> bool:
    if not is_symbolic(index) or index.recorder.closed:
        return False
    return np.asarray(index.value).dtype.kind in "iu" and bool(np.all(index.value >= 0))


def _read_only(leaf: Any) -> Any:
    """A stand-in's guarded value. Changing it in place would go unrecorded, so that fails instead."""
    if not is_symbolic(leaf):
        return leaf
    return np.broadcast_to(leaf.fixed(), leaf.shape) if type(leaf.value) is np.ndarray else leaf.fixed()


def _binary(
    name: str, function: Callable[[Any, Any], Any], reflected: bool = False
) -> Callable[[Traced, Any], Any]:
    def method(self: Traced, other: Any) -> Any:
        if type(other) not in (float, Traced, int) and not is_number(other):
            if not isinstance(other, np.ndarray) and not (
                hasattr(self.value, "dtype") and isinstance(other, list | tuple)
            ):
                return NotImplemented
            other = numeric("an operand", other)
        left, right = (other, self) if reflected else (self, other)
        result = self.elementwise(name, function, (left, right))
        if is_symbolic(right) and type(concrete(result)) in (int, float):
            if name in ("divide", "floor_divide", "remainder"):
                (right != 0).assume()  # Python raises there, and the tape would not.
            elif name == "power" and isinstance(concrete(left), int) and isinstance(right.value, int):
                bool(right >= 0)  # This decides whether the result is an int.
        return result

    return method


def _in_place(name: str) -> Callable[[TracedArray, Any], TracedArray]:
    def method(self: TracedArray, other: Any) -> TracedArray:
        self[...] = getattr(self, f"__{name}__")(other)
        return self

    return method


def _unary(name: str, function: Callable[[Any], Any]) -> Callable[[Traced], Any]:
    return lambda self: self.elementwise(name, function, [self])


_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
}
_ARITHMETIC |= {
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_ARITHMETIC |= {"lshift": "left_shift", "rshift": "right_shift"}
_COMPARISONS = {
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}
for _method, _name in (_ARITHMETIC | _COMPARISONS).items():
    _function = getattr(operator, f"__{_method}__")
    setattr(Traced, f"__{_method}__", _binary(_name, _function))
    if _method in _ARITHMETIC:
        setattr(Traced, f"__r{_method}__", _binary(_name, _function, reflected=True))
        setattr(TracedArray, f"__i{_method}__", _in_place(_method))
for _method, _name in {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}.items():
    setattr(Traced, f"__{_method}__", _unary(_name, getattr(operator, _method)))
for _name in ("floor", "ceil", "trunc"):
    setattr(Traced, f"__{_name}__", _unary(_name, getattr(math, _name)))
TracedArray.__matmul__ = lambda self, other: np.matmul(self, other)  # type: ignore[attr-defined]
TracedArray.__rmatmul__ = lambda self, other: np.matmul(other, self)  # type: ignore[attr-defined]
