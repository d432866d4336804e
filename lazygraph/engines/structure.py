"""Nested values as a skeleton and a flat list of leaves."""

import copy
import dataclasses
import enum
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lazygraph.programs.values import concrete, is_symbolic

_SCALARS = (bool, int, float, np.bool_, np.integer, np.floating)
BY_IDENTITY = "\0"  # In an outline: a record that only equals itself, so that a copy will not do.
_CONSTANTS = (str, bytes, enum.Enum, type(None))


class Items(list[Any]):
    """The base of lists that the tracer hands to a program. They count as plain lists."""


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested tuples, lists, dicts and dataclasses, with `function` applied to everything else."""
    kind = type(value)
    if kind is tuple:
        return tuple([map_leaves(function, item) for item in value])
    if kind is list or issubclass(kind, Items):
        return [map_leaves(function, item) for item in value]
    if kind is dict:
        return {_plain(key): map_leaves(function, item) for key, item in value.items()}
    if issubclass(kind, tuple) and hasattr(kind, "_make"):
        return value._make([map_leaves(function, item) for item in value])
    if dataclasses.is_dataclass(kind) and hasattr(value, "__dict__"):
        value = copy.copy(value)
        vars(value).update(map_leaves(function, vars(value)))
        return value
    return function(value)


def flatten(value: Any) -> tuple[str, list[Any]]:
    """A text that is equal for values of equal nesting, and the leaves in order."""
    leaves: list[Any] = []
    return _outline(map_leaves(leaves.append, value)), leaves


def refill(value: Any, leaves: Iterable[Any]) -> Any:
    """A value nested like `value`, with other leaves."""
    supply = iter(leaves)
    return map_leaves(lambda _: next(supply), value)


def is_number(leaf: Any) -> bool:
    """Whether `leaf` is a real number, an array of them, or a stand-in for either."""
    if is_symbolic(leaf):
        return True
    return leaf.dtype.kind in "biuf" if type(leaf) is np.ndarray else isinstance(leaf, _SCALARS)


def is_constant(leaf: Any) -> bool:
    """Whether `leaf` is a label, which can hide neither a stand-in nor a lazy value."""
    return isinstance(leaf, _CONSTANTS)


def is_data(value: Any) -> bool:
    """Whether `value` is made of numbers and labels alone."""
    return all(is_number(leaf) or is_constant(leaf) for leaf in flatten(value)[1])


def same(first: Any, second: Any) -> bool:
    """Whether two leaves, or lists of leaves, agree up to rounding. Other objects are not compared."""
    if type(first) is list:
        return len(first) == len(second) and all(map(same, first, second))
    if not (is_number(first) and is_number(second)):
        return not (is_constant(first) or is_constant(second)) or bool(np.all(first == second))
    first, second = concrete(first), concrete(second)
    if np.shape(first) != np.shape(second):
        return False
    if np.all(first == second):
        return True
    exact = not any(np.asarray(x).dtype.kind == "f" for x in (first, second))
    return not exact and np.allclose(first, second, rtol=1e-7, atol=1e-9, equal_nan=True)


def _plain(key: Any) -> Any:
    """A dict's key without stand-ins. Hashing them has already put a guard on their values."""
    return tuple(map(_plain, key)) if type(key) is tuple else concrete(key)


def _outline(skeleton: Any) -> str:
    if skeleton is None:
        return "."
    if isinstance(skeleton, tuple | list):
        return f"{type(skeleton).__name__}({','.join(map(_outline, skeleton))})"
    mark = BY_IDENTITY if type(skeleton).__eq__ is object.__eq__ else ""
    parts = skeleton if isinstance(skeleton, dict) else vars(skeleton)
    inside = ",".join(f"{key!r}:{_outline(part)}" for key, part in parts.items())
    return f"{mark}{type(skeleton).__name__}({inside})"
