"""The tape's instruction set. A node is an operation and four operands, each the slot of an earlier node."""

import math
from enum import IntEnum

import numpy as np

from lazygraph.programs.special import (
    beta_quantile,
    c_betaln,
    c_gammaln,
    c_log_ndtr,
    c_ndtr,
    c_ndtri,
    count_quantile,
    gamma_quantile,
    normal_log_density,
)
from lazygraph.support.jit import kernel

# An operation that numpy, scipy.special or `special` has goes by its name there.
Op = IntEnum(
    "Op",
    "constant site gather rank pairs "  # `apply` leaves these five to the interpreter.
    "add add4 multiply_add subtract multiply divide where normal_log_density "
    "less less_and_unequal less_equal equal not_equal floor rint floor_divide count_quantile "
    "remainder power minimum maximum bitwise_and bitwise_or bitwise_xor float32 erf absolute hypot logaddexp "
    "sqrt exp expm1 log log1p sin cos tan arcsin arccos arctan2 sinh cosh tanh arcsinh arccosh arctanh "
    "ndtr ndtri log_ndtr gammaln betaln gamma_quantile beta_quantile",
    start=0,
)
STEPWISE = range(Op.less, Op.count_quantile + 1)  # These turn a continuous value into a discrete one.


@kernel(_nrt=False, forceinline=True)
def apply(op: int, a: float, b: float, c: float, d: float) -> float:
    """The value of a node. The commonest operations are here, to be inlined into the interpreter's loop."""
    if op == Op.multiply_add:
        return a * b + c
    if op == Op.add4:
        return (a + b) + (c + d)
    if op == Op.normal_log_density:
        return normal_log_density(a, b, c, d)
    if op == Op.add:
        return a + b
    if op == Op.subtract:
        return a - b
    if op == Op.multiply:
        return a * b
    if op == Op.divide:
        return a / b
    if op == Op.where:
        return b if a != 0 else c
    if op == Op.less:
        return 1.0 * (a < b)
    if op == Op.less_and_unequal:
        return 1.0 * ((a < b) & (c != d))
    if op == Op.less_equal:
        return 1.0 * (a <= b)
    if op == Op.equal:
        return 1.0 * (a == b)
    if op == Op.not_equal:
        return 1.0 * (a != b)
    return _apply_rest(op, a, b, c)


@kernel(_nrt=False)
def _apply_rest(op: int, a: float, b: float, c: float) -> float:
    if op == Op.floor:
        return np.floor(a)
    if op == Op.rint:
        return np.rint(a)
    if op == Op.floor_divide:
        return a // b
    if op == Op.remainder:
        return a % b
    if op == Op.power:
        return a**b
    if op == Op.minimum:
        return a if a < b or a != a else b
    if op == Op.maximum:
        return a if a > b or a != a else b
    if op == Op.bitwise_and:
        return float(int(a) & int(b))
    if op == Op.bitwise_or:
        return float(int(a) | int(b))
    if op == Op.bitwise_xor:
        return float(int(a) ^ int(b))
    if op == Op.float32:
        return float(np.float32(a))
    if op == Op.erf:
        return math.erf(a)
    if op == Op.absolute:
        return abs(a)
    if op == Op.hypot:
        return math.hypot(a, b)
    if op == Op.logaddexp:
        return np.logaddexp(a, b)
    if op == Op.sqrt:
        return math.sqrt(a)
    if op == Op.exp:
        return math.exp(a)
    if op == Op.expm1:
        return math.expm1(a)
    if op == Op.log:
        return math.log(a)
    if op == Op.log1p:
        return math.log1p(a)
    if op == Op.sin:
        return math.sin(a)
    if op == Op.cos:
        return math.cos(a)
    if op == Op.tan:
        return math.tan(a)
    if op == Op.arcsin:
        return math.asin(a)
    if op == Op.arccos:
        return math.acos(a)
    if op == Op.arctan2:
        return math.atan2(a, b)
    if op == Op.sinh:
        return math.sinh(a)
    if op == Op.cosh:
        return math.cosh(a)
    if op == Op.tanh:
        return math.tanh(a)
    if op == Op.arcsinh:
        return math.asinh(a)
    if op == Op.arccosh:
        return math.acosh(a)
    if op == Op.arctanh:
        return math.atanh(a)
    if op == Op.ndtr:
        return c_ndtr(a, 0)
    if op == Op.ndtri:
        return c_ndtri(a, 0)
    if op == Op.log_ndtr:
        return c_log_ndtr(a, 0)
    if op == Op.gammaln:
        return c_gammaln(a, 0)
    if op == Op.betaln:
        return c_betaln(a, b, 0)
    if op == Op.gamma_quantile:
        return gamma_quantile(a, b)
    if op == Op.beta_quantile:
        return beta_quantile(a, b, c)
    return count_quantile(a, b, c)


@kernel(_nrt=False, forceinline=True)
def sweep(code: np.ndarray, order: np.ndarray, start: int, stop: int, values: np.ndarray) -> None:
    """Evaluate the nodes `order[start:stop]`, which must all be ones that `apply` knows."""
    for k in range(np.uint64(start), np.uint64(stop)):
        node = order[k]
        a, b, c, d = (
            values[code[node, 1]],
            values[code[node, 2]],
            values[code[node, 3]],
            values[code[node, 4]],
        )
        values[node] = apply(code[node, 0], a, b, c, d)
