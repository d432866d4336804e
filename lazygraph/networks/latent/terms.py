"""Stand-ins for numbers, which record a family's formulas as instructions for the row interpreter."""

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import special

from lazygraph.networks.latent import rows
from lazygraph.programs.special import beta_quantile, count_quantile, gamma_quantile
from lazygraph.programs.values import Symbolic
from lazygraph.support.errors import InputError

# What a term depends on besides the parameters. These combine by `|`.
SHARED, FIRST, SECOND, PAIR = range(4)
SITE = -1

_PRIMITIVES: dict[Any, int] = {
    np.add: rows.ADD,
    np.subtract: rows.SUBTRACT,
    np.multiply: rows.MULTIPLY,
    np.divide: rows.DIVIDE,
    np.less: rows.LESS,
    np.equal: rows.EQUAL,
    np.where: rows.WHERE,
    np.absolute: rows.ABS,
    np.floor: rows.FLOOR,
    np.sqrt: rows.SQRT,
    np.exp: rows.EXP,
    np.log: rows.LOG,
    np.cos: rows.COS,
    np.arctan2: rows.ARCTAN2,
    special.ndtr: rows.NDTR,
    special.log_ndtr: rows.LOG_NDTR,
    special.ndtri: rows.NDTRI,
    gamma_quantile: rows.GAMMA,
    beta_quantile: rows.BETA,
    count_quantile: rows.COUNT,
}


def _power(x: Any, y: Any) -> Any:
    if isinstance(y, numbers.Real) and y in range(-8, 9):
        whole = math.prod([x] * abs(int(y)))  # type: ignore[call-overload]
        return whole if int(y) >= 0 else 1 / whole  # type: ignore[call-overload]
    return np.sqrt(x) if isinstance(y, numbers.Real) and y == 0.5 else np.exp(y * np.log(x))


_DERIVED: dict[Any, Callable[..., Any]] = {
    np.negative: lambda x: 0 - x,
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.fabs: abs,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.power: _power,
    np.float_power: _power,
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.greater: lambda x, y: np.less(y, x),
    np.less_equal: lambda x, y: 1 - np.less(y, x),
    np.greater_equal: lambda x, y: 1 - np.less(x, y),
    np.not_equal: lambda x, y: 1 - np.equal(x, y),
    np.minimum: lambda x, y: np.where(x < y, x, y),
    np.maximum: lambda x, y: np.where(x < y, y, x),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    np.sign: lambda x: (x > 0) - (x < 0),
    np.ceil: lambda x: -np.floor(-x),
    np.floor_divide: lambda x, y: np.floor(x / y),
    np.remainder: lambda x, y: x - y * np.floor(x / y),
    np.expm1: lambda x: np.exp(x) - 1,
    np.log1p: lambda x: np.log(1 + x),
    np.exp2: lambda x: np.exp(x * math.log(2)),
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.logaddexp: lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-abs(x - y))),
    np.sin: lambda x: np.cos(x - math.pi / 2),
    np.tan: lambda x: np.sin(x) / np.cos(x),
    np.arctan: lambda x: np.arctan2(x, 1.0),
    np.arcsin: lambda x: np.arctan2(x, np.sqrt(abs(1 - x * x))),
    np.arccos: lambda x: np.arctan2(np.sqrt(abs(1 - x * x)), x),
    np.sinh: lambda x: (np.exp(x) - 1 / np.exp(x)) / 2,
    np.cosh: lambda x: (np.exp(x) + 1 / np.exp(x)) / 2,
    np.tanh: lambda x: 1 - 2 / (1 + np.exp(2 * x)),
    np.arcsinh: lambda x: np.sign(x) * np.log(abs(x) + np.sqrt(x * x + 1)),
    np.arccosh: lambda x: np.log(x + np.sqrt(abs(x * x - 1))),
    np.arctanh: lambda x: np.log((1 + x) / (1 - x)) / 2,
    special.expit: lambda x: 1 / (1 + np.exp(-x)),
    special.logit: lambda x: np.log(x / (1 - x)),
    special.erf: lambda x: 2 * special.ndtr(x * math.sqrt(2)) - 1,
    **dict.fromkeys([np.logical_and, np.bitwise_and], lambda x, y: np.where(x, y != 0, 0.0)),
    **dict.fromkeys([np.logical_or, np.bitwise_or], lambda x, y: np.where(x, 1.0, y != 0)),
    **dict.fromkeys([np.logical_xor, np.bitwise_xor], lambda x, y: (x != 0) != (y != 0)),
    **dict.fromkeys([np.logical_not, np.invert], lambda x: x == 0),
}


class Recording:
    """Distinct nodes (operation, stage, operands), each after those that it uses."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int, tuple[Any, ...]]] = []
        self._numbers: dict[tuple[int, int, tuple[Any, ...]], int] = {}
        self.decide: Callable[[Term], bool]  # Answers `if`, while a function's branches are explored.

    def node(self, op: int, stage: int, *operands: Any) -> int:
        key = (op, stage, operands)
        if key not in self._numbers:
            self._numbers[key] = len(self.nodes)
            self.nodes.append(key)
        return self._numbers[key]

    def lift(self, x: Any) -> "Term":
        if isinstance(x, Term):
            return x
        if not isinstance(x, numbers.Real | np.bool_):
            raise InputError(f"expected a number, but got {x!r:.80}")
        return Term(self, self.node(rows.CONSTANT, 0, float(x)), SHARED, float(x))

    def for_pairs(self, x: "Term") -> int:
        """The node by which the pair stage reads `x`. Only the second vertex varies along a row."""
        return self.node(rows.COLUMN, 2, x.node) if x.side == FIRST else x.node

    def apply(self, function: Any, arguments: Sequence[Any]) -> Any:
        if any(isinstance(x, np.ndarray | list | tuple) for x in arguments):
            columns = np.broadcast_arrays(*(np.array(x, object) for x in arguments))
            each = np.frompyfunc(lambda *xs: self.apply(function, list(map(self.lift, xs))), len(columns), 1)
            return each(*columns)
        if function in _DERIVED:
            return _DERIVED[function](*arguments)
        if function not in _PRIMITIVES:
            raise InputError(f"{function.__name__} is not among the functions that a family can use")
        op, terms = _PRIMITIVES[function], [self.lift(x) for x in arguments]
        side = int(np.bitwise_or.reduce([x.side for x in terms]))
        with np.errstate(all="ignore"):
            value = float(function(*(x.value for x in terms)))
        if side != PAIR:
            return Term(self, self.node(op, int(side != SHARED), *(x.node for x in terms)), side, value)
        return Term(self, self._fused(op, [self.for_pairs(x) for x in terms]), side, value)

    def _fused(self, op: int, operands: list[int]) -> int:
        """A pair-stage node. A step of an inner product becomes one instruction in place of three."""
        for product, rest in (operands, operands[::-1]) if op == rows.ADD else ():
            kind, _, factors = self.nodes[product]
            for one, row in (factors, factors[::-1]) if kind == rows.MULTIPLY else ():
                if self.nodes[one][0] == rows.COLUMN:
                    return self.node(rows.SCALED_SUM, 2, self.nodes[one][2][0], row, rest)
        return self.node(op, 2, *operands)


class Term(Symbolic, NDArrayOperatorsMixin):
    """A recorded number. A formula of one vertex has the same `node` whichever `side` it is about."""

    def __init__(self, recording: Recording, node: int, side: int, value: float) -> None:
        self.recording, self.node, self.side, self.value = recording, node, side, value

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        # `x += y` passes out=x. Terms never change, so it becomes x = x + y.
        return self.recording.apply(ufunc, inputs) if method == "__call__" else NotImplemented

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in (np.shape, np.ndim, np.sum):
            return {np.shape: (), np.ndim: 0, np.sum: self}[function]
        return self.recording.apply(function, arguments)

    def __getattr__(self, name: str) -> Any:
        # On an array of terms, np.exp calls each one's method exp.
        if not isinstance(function := getattr(np, name, None), np.ufunc):
            raise AttributeError(name)
        return lambda *others: function(self, *others)

    def __bool__(self) -> bool:
        return self.recording.decide(self)

    def __float__(self) -> NoReturn:
        raise InputError(
            "a position or parameter was turned into a plain number: use numpy's functions in place of "
            "math's, and np.where in place of indexing"
        )

    __int__ = __index__ = __hash__ = fixed = __float__

    def cast(self, kind: type) -> "Term":
        return self != 0 if kind is bool else self

    def pack(self, elements: np.ndarray) -> np.ndarray:
        return elements

    def record(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        return self.recording.apply(function, arguments)

    def assume(self) -> None:
        """An invalid parameter gives NaN, which the sampler treats as impossible."""
