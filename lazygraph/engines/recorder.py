"""The nodes and guards that tracing builds. Everything here works on slots, one or an array of them."""

import math
import os
import sys
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lazygraph.engines.operations import STEPWISE, Op

ZERO, ONE = 0, 1  # The slots of those two constants.
MAX_NODES = 20_000_000
MAX_GUARDS = 100_000

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = (
    *(f"{_PACKAGE / part}{os.sep}" for part in ("engines", "programs", "graphs")),
    *(f"{Path(np.__path__[0]).with_name(name)}{os.sep}" for name in ("numpy", "scipy", "pandas", "networkx")),
)


class Untraceable(BaseException):
    """The program cannot be recorded. It is not an Exception, so that programs do not catch it."""


class Branched(BaseException):
    """A guard was needed in code that is traced once to stand for many runs of it."""


@dataclass(frozen=True)
class Guard:
    """The recording holds only while `slot` is `expected`. Breaking a `fatal` one means zero weight."""

    slot: int
    expected: float
    fatal: bool = False
    line: str = ""


class Recorder:
    """Nodes in the order in which they were made. A repeated scalar node is made only once."""

    def __init__(self) -> None:
        self.code = array("I")  # Five numbers a node: its operation, then its operands.
        self.values = array("d")  # Set only for the operations up to Op.pairs, which `sweep` cannot compute.
        self.guards: dict[int, Guard] = {}
        self.lists: dict[int, np.ndarray] = {}  # By the slot that will hold the list's offset.
        self.calls = 0  # A measure of the Python work in one run.
        self.straight = False  # Whether a guard raises Branched.
        self.in_loop = False
        self.closed = False
        self._known: dict[Any, int] = {}
        self.constant(0.0), self.constant(1.0)

    def node(self, op: int, *operands: int, value: float = 0.0) -> int:
        """A new node, never shared with an earlier one."""
        if len(self.values) >= MAX_NODES:
            raise Untraceable(f"a run takes over {MAX_NODES:,} operations")
        self.code.extend((op, *operands, ZERO, ZERO, ZERO, ZERO)[:5])
        self.values.append(value)
        return len(self.values) - 1

    def row(self, slot: int) -> list[int]:
        """A node's operation, and then its operands."""
        return self.code[5 * slot : 5 * slot + 5].tolist()

    def ancestors(self, *slots: int, after: int = -1) -> list[int]:
        """These nodes and all that they read, in order, back to the slot `after`."""
        waiting, found = list(slots), set()
        while waiting:
            if (node := waiting.pop()) > after and node not in found:
                found.add(node)
                waiting += self.row(node)[1:]
        return sorted(found)

    def compute(self, function: Callable[..., Any], operands: Iterable[Any]) -> Any:
        """The plain value of an operation that is being recorded."""
        return function(*operands)

    def constant(self, value: Any) -> Any:
        """The slot of a number, or the slots of an array."""
        if type(value) is np.ndarray and value.ndim:
            return self._batch(Op.constant, value.shape, (), value)
        value = float(value)
        key = value if value or math.copysign(1, value) > 0 else "-0"
        if key not in self._known:
            self._known[key] = self.node(Op.constant, value=value)
        return self._known[key]

    def emit(self, op: int, a: Any, b: Any = ZERO, c: Any = ZERO, d: Any = ZERO) -> Any:
        """The slot or slots of `op` applied to its operands, which broadcast."""
        if not (type(a) is type(b) is type(c) is type(d) is int):
            shape = np.broadcast(a, b, c, d).shape
            return self._batch(op, shape, (a, b, c, d)) if shape else self.emit(op, *map(int, (a, b, c, d)))
        if op == Op.add:
            if a == ZERO or b == ZERO:
                return a + b
            for product, rest in ((b, a), (a, b)):
                if self.code[5 * product] == Op.multiply:
                    op, (a, b), c = Op.multiply_add, self.row(product)[1:3], rest
                    break
        elif op == Op.multiply and (a == ONE or b == ONE):
            return a + b - ONE
        elif op == Op.multiply and (self.code[5 * a], self.code[5 * b]) == (Op.not_equal, Op.less):
            # Two distinct vertices within reach: the commonest test on a pair, as one node.
            op, (a, b), (c, d) = Op.less_and_unequal, self.row(b)[1:3], self.row(a)[1:3]
        elif op == Op.where and self.code[5 * a] == Op.constant and not self.in_loop:
            return b if self.values[a] else c
        key = (op, a, b, c, d)
        slot = self._known.get(key)
        if slot is None:
            slot = self._known[key] = self.node(*key)
        return slot

    def reduce(self, op: int, slots: Any, identity: float = 0.0) -> Any:
        """Combine `slots` along their first axis. As a tree, so that one changed term costs O(log n)."""
        op, width = (Op.add4, 4) if op == Op.add else (op, 2)
        filler = self.constant(identity)
        if type(slots) is list and len(slots) <= 64:  # Quicker without numpy.
            while len(slots) > 1:
                slots = slots + [filler] * (-len(slots) % width)
                slots = [self.emit(op, *slots[k : k + width]) for k in range(0, len(slots), width)]
            return slots[0] if slots else filler
        slots = np.asarray(slots)
        while len(slots) != 1:
            missing = -len(slots) % width if len(slots) else width
            slots = np.concatenate([slots, np.full((missing, *slots.shape[1:]), filler)])
            slots = self.emit(op, *(slots[k::width] for k in range(width)))
        return slots[0] if slots.ndim > 1 else int(slots[0])

    def select(self, chosen: Any, options: Any) -> Any:
        """The one of `options` (along their first axis) at which `chosen` is true."""
        return self.reduce(Op.add, self.emit(Op.where, chosen, options, ZERO))

    def table(self, slots: np.ndarray) -> tuple[int, int, int]:
        """The operands for reading a list: its offset, its length, and a sum that depends on all of it."""
        holder = self.node(Op.constant)
        self.lists[holder] = slots
        return holder, self.constant(len(slots)), self.reduce(Op.add, slots)

    def branch(self, slot: int, value: Any) -> Any:
        """Record that the program's path depends on `slot` having this value. Returns the value to go by."""
        if self.closed or (slot in self.guards and not self.in_loop):
            return value
        if self.straight or self.in_loop:
            raise Branched
        self.refuse_continuous(slot, value)
        if len(self.guards) >= MAX_GUARDS:
            raise Untraceable(f"{user_line()} branches on random values over {MAX_GUARDS:,} times in a run")
        self.guards[slot] = Guard(slot, float(value), line=user_line())
        return value

    def assume(self, slot: int, fatal: bool = False) -> None:
        """Record that the program would have ended if the boolean `slot` were false."""
        if not self.closed and not self.in_loop:
            self.guards.setdefault(slot, Guard(slot, 1.0, fatal))

    def refuse_continuous(self, slot: int, value: Any) -> None:
        """No path could depend on the exact value of a continuous draw, and ever be taken again."""
        waiting, seen = [slot] if isinstance(value, float) else [], {slot}
        while waiting:
            op, *operands = self.row(waiting.pop())
            if op == Op.site:
                raise Untraceable(f"{user_line()} needs a plain float from a continuous random value")
            if op not in STEPWISE:
                waiting += set(operands) - seen
                seen.update(operands)

    def _batch(
        self, op: int, shape: tuple[int, ...], operands: tuple[Any, ...], values: Any = 0.0
    ) -> np.ndarray:
        first, count = len(self.values), math.prod(shape)
        if first + count > MAX_NODES:
            raise Untraceable(f"a run takes over {MAX_NODES:,} operations")
        rows = np.zeros((*shape, 5), np.uint32)
        for column, entry in enumerate((op, *operands)):
            rows[..., column] = entry
        self.code.frombytes(rows.tobytes())
        self.values.frombytes(np.full(shape, values, float).tobytes())
        return np.arange(first, first + count).reshape(shape)


def in_library(filename: str) -> bool:
    """Whether a file belongs to the language or to a numeric library, and so not to the program."""
    return filename.startswith(_LIBRARIES)


def user_line() -> str:
    """The file and line of the user's code that is running."""
    frame = sys._getframe(1)
    while frame.f_back and in_library(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
