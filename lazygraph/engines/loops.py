"""Loops over all pairs, whose body is traced once. The tape keeps their sum, and nothing for each pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines.choices import Options
from lazygraph.engines.operations import Op, sweep
from lazygraph.engines.recorder import Branched, Recorder, Untraceable
from lazygraph.engines.structure import same
from lazygraph.engines.traced import TracedArray, slot_of, wrap
from lazygraph.programs.core import current
from lazygraph.programs.pairs import pair_sum
from lazygraph.programs.run import Run
from lazygraph.programs.values import concrete, is_symbolic, numeric
from lazygraph.support.jit import kernel
from lazygraph.support.parallel import checkpoint

UNROLL_UP_TO = 40  # Below this many items a node for each pair is quicker, and small.

# A loop's header in `Pool.lists`. Its inputs' slots follow: `WIDTH` of the first item and of the
# second, the datum's, the `CAPTURED` outside values that the body reads, and then `WIDTH` for each item.
ITEMS, WIDTH, CAPTURED, DATA, START, STOP, RESULT, HEADER = range(8)


@dataclass(frozen=True)
class Loop:
    """One pair sum in a recording. All but `data` are slots."""

    node: int
    holder: int
    inputs: np.ndarray  # The body's inputs: two items, then a datum.
    body: np.ndarray
    result: int
    captured: np.ndarray
    items: np.ndarray
    data: np.ndarray

    def header(self, slot: np.ndarray, start: int, data: int) -> np.ndarray:
        """The loop's list, given each node's final slot and where its body and its data begin."""
        fields = [
            *self.items.shape,
            len(self.captured),
            data,
            start,
            start + len(self.body),
            slot[self.result],
        ]
        return np.concatenate([fields, slot[self.inputs], slot[self.captured], slot[self.items].ravel()])


class PairMatrix(TracedArray):
    """A traced pair matrix. It gets a slot for each pair only if something other than `pair_sum` reads it."""

    __slots__ = ("_slots", "entry", "inputs", "items", "loops")

    def __init__(self, entry: Any, inputs: np.ndarray, items: np.ndarray, loops: list[Loop]) -> None:
        self.recorder, self.entry, self.inputs, self.items, self.loops = (
            entry.recorder,
            entry,
            inputs,
            items,
            loops,
        )
        self._slots: Any = None
        self.value = self._evaluate()

    @property
    def slot(self) -> np.ndarray:
        if self._slots is None:
            n = len(self.items)
            rows, columns = np.tril_indices(n, -1)
            slots = dict(
                zip(self.inputs.tolist(), [*self.items[rows].T, *self.items[columns].T], strict=True)
            )
            for node in self._body(self.inputs, self.entry.slot).tolist():
                op, *operands = self.recorder.row(node)
                slots[node] = self.recorder.emit(op, *[slots.get(operand, operand) for operand in operands])
            self._slots = np.zeros((n, n), np.int64)
            self._slots[rows, columns] = self._slots[columns, rows] = slots.get(
                self.entry.slot, self.entry.slot
            )
        return self._slots

    def pair_sum(self, data: Any, term: Callable[[Any, Any], Any]) -> Any:
        recorder, result = self.recorder, None
        if (
            self._slots is None
            and not is_symbolic(data)
            and np.array_equal(data, small := data.astype(np.uint8))
        ):
            datum = wrap(recorder, recorder.node(Op.constant), data[1, 0])
            result = _trace_once(recorder, lambda: term(self.entry, datum))
        if result is None:
            return pair_sum(TracedArray(recorder, self.slot, self.value), data, term)
        inputs, slot = np.append(self.inputs, datum.slot), slot_of(recorder, result)
        body = self._body(inputs, slot)
        operands = np.array([recorder.row(node)[1:] for node in body], np.int64)
        captured = np.setdiff1d(np.append(operands, slot), np.append(body, inputs))
        # The sum of everything that the loop reads is only there to make the loop depend on it.
        reads = recorder.reduce(Op.add, np.append(self.items, captured))
        value = pair_sum(self.value, data, lambda a, b: concrete(_trace_nothing(recorder, term, a, b)))
        holder = recorder.node(Op.constant)
        node = recorder.node(Op.pairs, reads, holder, value=value)
        self.loops.append(
            Loop(
                node, holder, inputs, body, slot, captured, self.items, np.tril(small) + np.tril(small, -1).T
            )
        )
        return wrap(recorder, node, value)

    def _body(self, inputs: np.ndarray, result: int) -> np.ndarray:
        """The nodes that lie between `inputs` and `result`, in order."""
        inside = set(inputs.tolist())
        for node in self.recorder.ancestors(result, after=inputs[0]):
            if not inside.isdisjoint(self.recorder.row(node)[1:]):
                inside.add(node)
        return np.array(sorted(inside.difference(inputs.tolist())), np.int64)

    def _evaluate(self) -> np.ndarray:
        code, values = np.array(self.recorder.code).reshape(-1, 5), np.array(self.recorder.values)
        computed = np.flatnonzero(code[:, 0] > Op.pairs).astype(np.uint32)
        sweep(code, computed, 0, len(computed), values)
        items, body = values[self.items], self._body(self.inputs, self.entry.slot).astype(np.uint32)
        matrix, row = np.zeros((len(items),) * 2, np.result_type(self.entry.value)), np.zeros(len(items))
        for i in range(1, len(items)):
            checkpoint()
            _fill_row(code, body, values, self.inputs, items, i, self.entry.slot, row)
            matrix[i, :i] = matrix[:i, i] = row[:i]
        return matrix


def trace_pairs(
    recorder: Recorder, function: Callable[[Any, Any], Any], items: Sequence[Any], loops: list[Loop]
) -> PairMatrix | None:
    """The pair matrix with its body traced once, or None if the body branches or the items differ in form."""
    options = Options(recorder, items)
    if not options.slots:
        return None
    slots = np.hstack([part.reshape(len(items), -1) for part in options.slots])
    inputs = recorder.constant(np.zeros(2 * slots.shape[1]))
    ends, pair = np.cumsum([part[0].size for part in options.slots])[:-1], []
    for position, own in zip((1, 0), inputs.reshape(2, -1), strict=True):
        parts = zip(np.split(own, ends), options.slots, strict=True)
        pair.append(options.with_slots(position, [mine.reshape(part.shape[1:]) for mine, part in parts]))
    entry = _trace_once(recorder, lambda: function(*pair))
    return PairMatrix(entry, inputs, slots, loops) if is_symbolic(entry) else None


class PlainRun(Run):
    """A run in plain Python, except that a large pair matrix is filled by compiled code where it can be."""

    def pair_matrix(self, function: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
        if len(items) > 2 * UNROLL_UP_TO:
            recorder = Recorder()
            try:
                matrix = trace_pairs(recorder, function, items, [])
            except Untraceable:
                matrix = None
            recorder.closed = True
            # Tracing cannot see everything, such as `is`, so the last row is also computed the plain way.
            if matrix is not None and same(
                matrix.value[-1, :-1], np.array([function(items[-1], w) for w in items[:-1]])
            ):
                return matrix.value
        return super().pair_matrix(function, items)


def _trace_once(recorder: Recorder, body: Callable[[], Any]) -> Any:
    """The scalar that `body` gives, or None if it does anything that could differ between pairs."""
    frame = current("a loop over pairs")
    used, scores = frame.used, frame.run.scores_passed
    recorder.in_loop = True
    try:
        result = numeric("a pair's value", body())
    except (Branched, Exception):  # The plain loop then runs, and raises any error that is real.
        result = None
    finally:
        recorder.in_loop = False
    drew, frame.used = frame.used != used, used
    if result is None or drew or frame.run.scores_passed != scores or np.ndim(result):
        return None
    return result[()] if type(concrete(result)) is np.ndarray else result


def _trace_nothing(recorder: Recorder, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` while stand-ins behave as their values."""
    recorder.closed = True
    try:
        return function(*arguments)
    finally:
        recorder.closed = False


@kernel(_nrt=False)
def _fill_row(
    code: np.ndarray,
    body: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray,
    items: np.ndarray,
    i: int,
    result: int,
    row: np.ndarray,
) -> None:
    width = items.shape[1]
    for j in range(i):
        for k in range(width):
            values[inputs[k]], values[inputs[width + k]] = items[i, k], items[j, k]
        sweep(code, body, 0, len(body), values)
        row[j] = values[result]


@kernel(_nrt=False)
def total(
    loop: np.ndarray,
    data: np.ndarray,
    code: np.ndarray,
    order: np.ndarray,
    values: np.ndarray,
    kept: np.ndarray,
    old: float,
) -> float:
    """A loop's sum at `values`. Given its sum `old` at `kept`, only the rows of moved items are visited."""
    n, width = loop[ITEMS], loop[WIDTH]
    captured = HEADER + 2 * width + 1
    items = captured + loop[CAPTURED]
    moved = 0
    for i in range(n):
        moved += _has_moved(loop, items + i * width, width, values, kept)
    whole = not abs(old) < np.inf or 4 * moved > n or _has_moved(loop, captured, loop[CAPTURED], values, kept)
    result = 0.0 if whole else old
    for i in range(n):
        if not whole and not _has_moved(loop, items + i * width, width, values, kept):
            continue
        for sign in range(1, -1 if whole else -2, -2):
            source, row = values if sign > 0 else kept, 0.0
            for j in range(i if whole else n):
                if j == i or (
                    j > i and moved > 1 and _has_moved(loop, items + j * width, width, values, kept)
                ):
                    continue
                first, second = items + max(i, j) * width, items + min(i, j) * width
                for k in range(width):
                    values[loop[HEADER + k]] = source[loop[first + k]]
                    values[loop[HEADER + width + k]] = source[loop[second + k]]
                values[loop[captured - 1]] = data[loop[DATA] + i * n + j]
                sweep(code, order, loop[START], loop[STOP], values)
                row += values[loop[RESULT]]
            result += sign * row
    return result


@kernel(_nrt=False, forceinline=True)
def _has_moved(loop: np.ndarray, start: int, count: int, values: np.ndarray, kept: np.ndarray) -> bool:
    moved = False
    for k in range(start, start + count):
        moved |= values[loop[k]] != kept[loop[k]]
    return moved
