"""An interpreter whose every instruction works on a whole row of vertices.

Its cost per instruction is shared by the row, so a recorded formula runs about as fast as one compiled for
the purpose, and no family needs compiling.
"""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, quick_exp, quick_log
from lazygraph.programs.special import beta_quantile, c_log_ndtr, c_ndtri, count_quantile, gamma_quantile

(CONSTANT, COLUMN, SCALED_SUM, ADD, SUBTRACT, MULTIPLY, DIVIDE, LESS, EQUAL, WHERE) = range(10)
(ABS, FLOOR, SQRT, EXP, LOG, COS, ARCTAN2, NDTR, LOG_NDTR, NDTRI, GAMMA, BETA, COUNT) = range(10, 23)

LANES = 16  # Rows are padded to a multiple of this, so that no loop ends in scalar code.


class Tape(NamedTuple):
    """A formula in three stages: of the parameters, of one vertex, and of a pair.

    It works on a matrix of registers with a column for each vertex. The first `parameters` rows hold the
    parameters' sites in column 0, and the next rows hold each vertex's sites. All sites are standard normals.
    """

    code: np.ndarray  # Rows (operation, destination, a, b, c).
    constants: np.ndarray
    stages: np.ndarray  # Stage k is code[stages[k] : stages[k + 1]].
    parameters: int
    groups: np.ndarray  # For each site of a vertex, the group of sites that move with it.
    carried: int  # Rows from `parameters` to here belong to a vertex.
    result: int


@inner
def run(tape: Tape, stage: int, x: np.ndarray, source: np.ndarray, column: int, width: int) -> None:
    """Run one stage on `width` columns of `x`. COLUMN and SCALED_SUM take `a` from `source`'s `column`."""
    for k in range(tape.stages[stage], tape.stages[stage + 1]):
        op, out = tape.code[k, 0], x[tape.code[k, 1]]
        a, b, c = x[tape.code[k, 2]], x[tape.code[k, 3]], x[tape.code[k, 4]]
        one = source[tape.code[k, 2], column]
        if op == SCALED_SUM:
            for j in range(width):
                out[j] = one * b[j] + c[j]
        elif op == COLUMN:
            for j in range(width):
                out[j] = one
        elif op == ADD:
            for j in range(width):
                out[j] = a[j] + b[j]
        elif op == SUBTRACT:
            for j in range(width):
                out[j] = a[j] - b[j]
        elif op == MULTIPLY:
            for j in range(width):
                out[j] = a[j] * b[j]
        elif op == DIVIDE:
            for j in range(width):
                out[j] = a[j] / b[j]
        elif op == EXP:
            for j in range(width):
                out[j] = quick_exp(a[j])
        elif op == LOG:
            for j in range(width):
                out[j] = quick_log(a[j]) + (0.0 if a[j] > 0 else -math.inf if a[j] == 0 else math.nan)
        elif op == SQRT:
            for j in range(width):
                out[j] = math.sqrt(a[j])
        elif op == ABS:
            for j in range(width):
                out[j] = abs(a[j])
        elif op == LESS:
            for j in range(width):
                out[j] = a[j] < b[j]
        elif op == WHERE:
            for j in range(width):
                yes, no = b[j], c[j]
                out[j] = yes if a[j] != 0 else no
        elif op == CONSTANT:
            out[0] = tape.constants[k]
        else:
            for j in range(width):
                out[j] = _rare(op, a[j], b[j], c[j])


@inner
def _rare(op: int, a: float, b: float, c: float) -> float:
    if op == EQUAL:
        return 1.0 * (a == b)
    if op == FLOOR:
        return np.floor(a)
    if op == COS:
        return math.cos(a)
    if op == ARCTAN2:
        return math.atan2(a, b)
    if op == NDTR:
        return 0.5 * math.erfc(-a * math.sqrt(0.5))
    if op == LOG_NDTR:
        return c_log_ndtr(a, 0)
    if op == NDTRI:
        return c_ndtri(a, 0)
    if op == GAMMA:
        return gamma_quantile(a, b)
    return beta_quantile(a, b, c) if op == BETA else count_quantile(a, b, c)


@entry
def probabilities(tape: Tape, x: np.ndarray, vertices: np.ndarray, out: np.ndarray) -> None:
    """Bring `x` up to date with its sites, and write each of these vertices' edge probabilities to `out`."""
    zero = np.int64(0)  # A literal would have numba compile `run` again for it.
    for stage in range(2):
        run(tape, stage, x, x, zero, x.shape[1] if stage else 1)
    for k in range(len(vertices)):
        run(tape, zero + 2, x, x, vertices[k], x.shape[1])
        for j in range(out.shape[1]):
            out[k, j] = x[tape.result, j]
