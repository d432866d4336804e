"""How numpy's array functions go on the tape. Importing this module registers its rules."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import Recorder
from lazygraph.engines.structure import flatten, map_leaves
from lazygraph.engines.traced import RULES, packed, slot_of, wrap
from lazygraph.programs.values import concrete, is_symbolic, numeric

_signature = functools.cache(inspect.signature)


def _rule(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register how to compute `functions` from simpler ones. A rule gives slots, or a stand-in that has them.

    The value is numpy's own. Arguments that the rule does not take make the call a guarded one instead.
    """

    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        def dispatch(recorder: Recorder, function: Any, args: tuple, kwargs: dict) -> Any:
            try:
                _signature(rule).bind(recorder, *args, **kwargs)
            except TypeError:
                return NotImplemented
            args = map_leaves(packed, args)
            value = function(*map_leaves(concrete, args), **map_leaves(concrete, kwargs))
            result = rule(recorder, *args, **kwargs)
            if result is NotImplemented:
                return result
            return wrap(
                recorder, np.reshape(result.slot if is_symbolic(result) else result, np.shape(value)), value
            )

        RULES.update(dict.fromkeys(functions, dispatch))
        return rule

    return register


def _slots(recorder: Recorder, x: Any) -> np.ndarray:
    return np.asarray(slot_of(recorder, numeric("an operand", x)))


def _array(recorder: Recorder, x: Any) -> Any:
    x = numeric("an operand", x)
    return wrap(recorder, _slots(recorder, x), np.asarray(concrete(x)))


def _rearrange(recorder: Recorder, function: Any, args: tuple, kwargs: dict) -> Any:
    """Functions that only move elements about, or fill in zeros, do the same to the slots."""
    count = 2 if function is np.append else 1
    data, rest = args[:count], args[count:]
    if not data or kwargs.keys() & {"dtype", "out"} or any(map(is_symbolic, flatten((rest, kwargs))[1])):
        return NotImplemented
    many = function in _JOINS
    parts = [_array(recorder, x) for x in (data[0] if many else data)]
    slots, values = [x.slot for x in parts], [x.value for x in parts]
    slots, values = ([slots], [values]) if many else (slots, values)
    return wrap(recorder, function(*slots, *rest, **kwargs), function(*values, *rest, **kwargs))


_JOINS = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)
_MOVES = (
    "append atleast_1d atleast_2d broadcast_to copy diag diagonal expand_dims flip moveaxis ravel repeat "
)
_MOVES += "reshape roll squeeze swapaxes take tile transpose tril triu"
RULES.update(dict.fromkeys([*_JOINS, *(getattr(np, name) for name in _MOVES.split())], _rearrange))


def _describe(recorder: Recorder, function: Any, args: tuple, kwargs: dict) -> Any:
    return function(*map(concrete, args), **kwargs)


RULES.update(dict.fromkeys([np.shape, np.ndim, np.size, np.zeros_like, np.ones_like], _describe))


def _reduction(
    op: int, identity: float, truth: bool = False, default_axis: int | None = None
) -> Callable[..., Any]:
    def rule(recorder: Recorder, a: Any, axis: Any = default_axis, *, keepdims: bool = False) -> Any:
        slots = _slots(recorder, a != 0 if truth and np.asarray(concrete(a)).dtype.kind != "b" else a)
        axes = np.arange(slots.ndim) if axis is None else np.atleast_1d(axis)
        slots = np.moveaxis(slots, axes, range(len(axes)))
        return recorder.reduce(
            op, slots.reshape(math.prod(slots.shape[: len(axes)]), *slots.shape[len(axes) :]), identity
        )

    return rule


_rule(np.sum)(_reduction(Op.add, 0.0))
_rule(np.count_nonzero)(_reduction(Op.add, 0.0, truth=True))
_rule(np.prod)(_reduction(Op.multiply, 1.0))
_rule(np.all)(_reduction(Op.multiply, 1.0, truth=True))
_rule(np.any)(_reduction(Op.maximum, 0.0, truth=True))
_rule(np.max, np.amax)(_reduction(Op.maximum, -math.inf))
_rule(np.min, np.amin)(_reduction(Op.minimum, math.inf))
_rule(np.logaddexp.reduce)(_reduction(Op.logaddexp, -math.inf, default_axis=0))


def _scan(op: int) -> Callable[..., Any]:
    def rule(recorder: Recorder, a: Any, axis: int | None = None) -> Any:
        slots = _slots(recorder, a).copy()
        rows = slots.reshape(-1) if axis is None else np.moveaxis(slots, axis, 0)
        for k in range(1, len(rows)):
            rows[k] = recorder.emit(op, rows[k - 1], rows[k])
        return slots

    return rule


_rule(np.cumsum)(_scan(Op.add))
_rule(np.cumprod)(_scan(Op.multiply))


@_rule(np.mean)
def _mean(recorder: Recorder, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(a, axis, keepdims=keepdims)
    return total / (np.size(a) / np.size(total))


@_rule(np.var)
def _var(recorder: Recorder, a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    total = np.sum(np.square(a - np.mean(a, axis, keepdims=True)), axis)
    return total / (np.size(a) / np.size(total) - ddof)


@_rule(np.std)
def _std(recorder: Recorder, a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    return np.sqrt(np.var(a, axis, ddof=ddof))


@_rule(np.linalg.norm)
def _norm(recorder: Recorder, x: Any, *, axis: Any = None, keepdims: bool = False) -> Any:
    return np.sqrt(np.sum(np.square(x), axis))


@_rule(np.diff)
def _diff(recorder: Recorder, a: Any) -> Any:
    return a[..., 1:] - a[..., :-1] if a.dtype != bool else NotImplemented


@_rule(np.where)
def _where(recorder: Recorder, condition: Any, x: Any, y: Any) -> Any:
    if not is_symbolic(condition := numeric("a condition", condition)):
        return np.where(condition, _slots(recorder, x), _slots(recorder, y))
    return recorder.emit(Op.where, condition.slot, _slots(recorder, x), _slots(recorder, y))


@_rule(np.clip)
def _clip(
    recorder: Recorder, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    for limit, bound in ((np.maximum, a_min), (np.maximum, min), (np.minimum, a_max), (np.minimum, max)):
        a = a if bound is None else limit(a, bound)
    return _slots(recorder, a)


@_rule(np.round, np.around)
def _round(recorder: Recorder, a: Any, decimals: int = 0) -> Any:
    return np.rint(a * 10.0**decimals) / 10.0**decimals if decimals >= 0 else NotImplemented


def _first_at(extreme: Callable[..., Any]) -> Callable[..., Any]:
    def rule(recorder: Recorder, a: Any) -> Any:
        a = np.ravel(a)
        return np.min(np.where(a == extreme(a), np.arange(len(a)), len(a)))

    return rule


_rule(np.argmax)(_first_at(np.max))
_rule(np.argmin)(_first_at(np.min))


@_rule(np.outer)
def _outer(recorder: Recorder, a: Any, b: Any) -> Any:
    return recorder.emit(Op.multiply, _slots(recorder, a).reshape(-1, 1), _slots(recorder, b).ravel())


@_rule(np.dot, np.matmul)
def _dot(recorder: Recorder, a: Any, b: Any) -> Any:
    a, b = _array(recorder, a), _array(recorder, b)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2) or a.dtype == b.dtype == bool:
        return NotImplemented
    left, right = np.atleast_2d(a.slot).T, b.slot.reshape(len(b), -1)
    return recorder.reduce(Op.add, recorder.emit(Op.multiply, left[:, :, None], right[:, None, :]))


@_rule(np.choose)
def _choose(recorder: Recorder, a: Any, choices: Any) -> Any:
    a = _array(recorder, a)
    ((a >= 0) & (a < len(choices))).assume()
    index, *options = np.broadcast_arrays(a.slot, *[_slots(recorder, choice) for choice in choices])
    chosen = [recorder.emit(Op.equal, index, recorder.constant(k)) for k in range(len(options))]
    return recorder.select(np.array(chosen), np.array(options))


@_rule(np.searchsorted)
def _searchsorted(recorder: Recorder, a: Any, v: Any, side: str = "left") -> Any:
    points = _slots(recorder, v)
    edges = _slots(recorder, a).reshape(-1, *[1] * points.ndim)
    return recorder.reduce(Op.add, recorder.emit(Op.less if side == "left" else Op.less_equal, edges, points))
