"""An interpreter whose every instruction works on a whole row of vertices.

Its cost per instruction is shared by the row, so a recorded formula runs about as fast as one compiled for
the purpose, and no family needs compiling. The operations are the engine's. The common ones have loops here
that LLVM can vectorise, and `apply` does the rest one number at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.engines.operations import Op, apply
from lazygraph.networks.arithmetic import entry, inner, single_exp, single_log

# Rows have three operations of their own: a × b + c, where b and c are the same along the row; a² + b; and
# the falling logistic curve 1 / (1 + exp a).
AFFINE, SQUARE, FALLING = range(len(Op), len(Op) + 3)
# These scale and shift their first operand, and so take in an AFFINE that comes before them.
SCALING = {AFFINE, SQUARE, FALLING, Op.add, Op.multiply, Op.multiply_add}
SCALING |= {Op.sqrt, Op.exp, Op.log, Op.absolute}
PARAMETERS, VERTEX, PAIR = np.arange(3)  # The stages. numba would compile `run` again for each plain int.
LANES = 16  # Rows are padded to a multiple of this, so that no loop ends in scalar code.

_ZERO, _ONE, _INF, _NAN = np.array([0, 1, math.inf, math.nan], np.float32)  # These widen nothing.


class Tape(NamedTuple):
    """A formula in three stages: of the parameters, of one vertex, and of a pair.

    It works on a matrix of registers with a column for each vertex. The first `parameters` rows hold the
    parameters' sites in column 0, and the next rows hold each vertex's sites. All sites are standard normals.
    """

    code: np.ndarray  # Rows (operation, destination, a, b, c, d, a's scale, a's offset).
    constants: np.ndarray
    stages: np.ndarray  # Stage k is code[stages[k] : stages[k + 1]].
    parameters: int
    groups: np.ndarray  # For each site of a vertex, the group of sites that move with it.
    carried: int  # Rows from `parameters` to here belong to a vertex.
    result: int


@inner(forceinline=True)
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inner(fastmath={"contract"})
def run(tape: Tape, stage: int, x: np.ndarray, source: np.ndarray, column: int, size: int) -> None:
    """Run one stage on `size` columns of `x`. The pair's first vertex is in `source`'s `column`."""
    for k in range(tape.stages[stage], tape.stages[stage + 1]):
        op, out, a, b = tape.code[k, 0], x[tape.code[k, 1]], x[tape.code[k, 2]], x[tape.code[k, 3]]
        scale, offset = source[tape.code[k, 6], column], source[tape.code[k, 7], column]
        width = padded(size) if stage or op == AFFINE else 1
        if op == SQUARE:
            for j in range(width):
                out[j] = (scale * a[j] + offset) * (scale * a[j] + offset) + b[j]
        elif op == Op.add:
            for j in range(width):
                out[j] = scale * a[j] + offset + b[j]
        elif op == AFFINE:
            for j in range(width):
                out[j] = scale * a[j] + offset
        elif op == FALLING:
            for j in range(width):
                out[j] = _ONE / (_ONE + _exp(scale * a[j] + offset))
        elif op == Op.sqrt:
            for j in range(width):
                out[j] = np.sqrt(scale * a[j] + offset)
        elif op == Op.log:
            for j in range(width):
                out[j] = _log(scale * a[j] + offset)
        elif op == Op.exp:
            for j in range(width):
                out[j] = _exp(scale * a[j] + offset)
        elif op == Op.multiply or op == Op.multiply_add:  # A product's c is zero.
            c = x[tape.code[k, 4]]
            for j in range(width):
                out[j] = (scale * a[j] + offset) * b[j] + c[j]
        elif op == Op.absolute:
            for j in range(width):
                out[j] = abs(scale * a[j] + offset)
        elif op == Op.constant:
            out[0] = tape.constants[k]
        else:
            _run_rarer(op, out, a, b, x[tape.code[k, 4]], x[tape.code[k, 5]], width)


@inner(fastmath={"contract"})
def _run_rarer(
    op: int, out: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, width: int
) -> None:
    single = out.itemsize == 4
    if op == Op.subtract:
        for j in range(width):
            out[j] = a[j] - b[j]
    elif op == Op.divide:
        for j in range(width):
            out[j] = a[j] / b[j]
    elif op == Op.where:
        for j in range(width):
            yes, no = b[j], c[j]
            out[j] = yes if a[j] != _ZERO else no
    elif Op.less <= op <= Op.not_equal and op != Op.less_and_unequal:
        below, level, negated = op <= Op.less_equal, op != Op.less, op == Op.not_equal
        for j in range(width):
            out[j] = _ONE if ((below & (a[j] < b[j])) | (level & (a[j] == b[j]))) ^ negated else _ZERO
    elif op == Op.minimum or op == Op.maximum:
        for j in range(width):
            first, second = a[j], b[j]
            wins = first < second if op == Op.minimum else first > second
            out[j] = first if wins | (first != first) else second
    elif op == Op.expm1 and single:
        for j in range(width):
            series = a[j] + a[j] * a[j] * (np.float32(1 / 2) + a[j] * np.float32(1 / 6))
            out[j] = series if abs(a[j]) < np.float32(0.04) else single_exp(a[j]) - _ONE
    elif op == Op.log1p and single:
        for j in range(width):  # The second term restores what rounding 1 + a has lost.
            lost = (a[j] - ((_ONE + a[j]) - _ONE)) / (_ONE + a[j])
            out[j] = _log(_ONE + a[j]) + (lost if abs(lost) < _ONE else _ZERO)
    else:
        quick = op == Op.power and single
        for j in range(width if quick else 0):
            out[j] = single_exp(b[j] * _log(a[j]))
        for j in range(width):
            if not (quick and _ZERO < a[j] < _INF and a[j] != _ONE):
                out[j] = apply(op, np.float64(a[j]), np.float64(b[j]), np.float64(c[j]), np.float64(d[j]))


@inner(fastmath={"contract"}, forceinline=True)
def _exp(x: float) -> float:
    return single_exp(x) if isinstance(x, np.float32) else np.exp(x)


@inner(fastmath={"contract"}, forceinline=True)
def _log(x: float) -> float:
    if not isinstance(x, np.float32):
        return np.log(x)
    return single_log(x) + (_ZERO if _ZERO < x < _INF else -_INF if x == _ZERO else x if x > _ZERO else _NAN)


@entry
def probabilities(tape: Tape, x: np.ndarray, vertices: np.ndarray, out: np.ndarray) -> None:
    """Bring `x` up to date with its sites, and write each of these vertices' edge probabilities to `out`."""
    for stage in range(PAIR):
        run(tape, stage, x, x, np.int64(0), out.shape[1])
    for k in range(len(vertices)):
        run(tape, PAIR, x, x, vertices[k], out.shape[1])
        for j in range(out.shape[1]):
            out[k, j] = x[tape.result, j]
