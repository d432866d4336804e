"""The tape engine's Python side: a bounded cache of tapes, and the interpreter's state on one of them."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from lazygraph.engines import interpreter
from lazygraph.engines.budget import Budget
from lazygraph.engines.checks import DISAGREES, Diverged, agrees, extremes
from lazygraph.engines.draws import Block
from lazygraph.engines.interpreter import Memory, Output, Sites
from lazygraph.engines.moves import room_for
from lazygraph.engines.pool import OUTPUTS, SITES, WEIGHT
from lazygraph.engines.recorder import Untraceable
from lazygraph.engines.reference import State, check_pure, run
from lazygraph.engines.tables import Plan
from lazygraph.engines.tapes import Tapes
from lazygraph.engines.tracer import trace
from lazygraph.programs.core import Program
from lazygraph.programs.run import Site

T = TypeVar("T")

MAX_TAPES = 256
MAX_CACHED_BYTES = 64_000_000

_allowed: ContextVar[bool] = ContextVar("allowed", default=True)


@contextlib.contextmanager
def reference_only() -> Iterator[None]:
    """Keep the block's inference off the tape. For holding the engines equal, and for timing them."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


class Machine:
    """Runs one program on tapes for as long as that pays. After that `off_tape` says why it stopped."""

    def __init__(self, program: Program[Any], planned_runs: int) -> None:
        self.program = program
        self.off_tape: str | None = None if _allowed.get() else "the reference engine was asked for"
        self.plan, self.tapes, self.budget = Plan(), Tapes(), Budget(planned_runs)
        self.tape = self.n = 0
        self._make_room()

    def __copy__(self) -> "Machine":
        twin = object.__new__(Machine)
        vars(twin).update(vars(self), plan=copy.deepcopy(self.plan), budget=copy.copy(self.budget))
        twin._make_room()
        return twin

    @property
    def ready(self) -> bool:
        return self.off_tape is None and len(self.tapes.pool.tapes) > 0

    def attempt(self, job: Callable[[], T]) -> T:
        """Do `job`. If a tape that it used turns out to be wrong, do it again on the reference engine."""
        try:
            return job()
        except Diverged:
            self.off_tape = DISAGREES
            return job()

    def load(self, sites: dict[int, Site], key: int) -> bool:
        """Make `sites` the interpreter's state, if one of the tapes fits them."""
        n = len(sites)
        if not self.ready or n > len(self.memory.carried):
            return False
        addresses = sorted(sites)
        self.memory.state.addresses[:n] = addresses
        self.memory.carried[:n, :3] = np.array([sites[address] for address in addresses]).reshape(n, 3)
        self.memory.carried[:n, 3] = self.memory.carried[:n, 0]
        tape = interpreter.load(self.tapes.pool, self.memory, self.tape, n, key)
        self.tape, self.n = max(tape, 0), n
        return tape >= 0

    def sites(self) -> dict[int, Site]:
        """The interpreter's state."""
        interpreter.carry(self.tapes.pool, self.memory, self.n)
        rows = map(tuple, self.memory.carried[: self.n, :3].tolist())
        return dict(zip(self.memory.state.addresses[: self.n].tolist(), rows, strict=True))

    @property
    def log_weight(self) -> float:
        return self.memory.kept.item(self.tapes.pool.tapes[self.tape, WEIGHT])

    def missed(self, state: State) -> None:
        """Account for a proposal that the reference had to judge."""
        if self.budget.missed():
            self.learn(state)

    def learn(self, state: State) -> None:
        """Record the path of `state` unless a tape has it, or leave the tape if that no longer pays."""
        if self.ready and self.budget.credit < 0:
            self.off_tape = f"{self.tapes.line or 'the program'} takes too many different paths"
            self.off_tape += "; np.where and np.choose make a choice without branching"
        if self.off_tape or state.log_weight == -np.inf or self.load(state.sites, state.key):
            return
        try:
            self._record(state)
        except Untraceable as reason:
            self.off_tape = str(reason)
            return
        if not (self._survives_extremes(state) and self.load(state.sites, state.key) and self._agrees(state)):
            check_pure(self.program, state, replays=8)
            self.off_tape = DISAGREES

    def refresh(self) -> None:
        """Recompute the running sums of loops now and then, so that rounding does not build up in them."""
        if len(self.tapes.pool.data) and self.budget.refresh_is_due():
            interpreter.recompute(self.tapes.pool, self.memory, self.tape)

    def verify(self, state: State) -> None:
        """Raise Diverged unless the interpreter's state is `state`, which a plain run made from its sites."""
        if state.sites.keys() != self.sites().keys() or not self._agrees(state):
            check_pure(self.program, state, replays=8)
            raise Diverged

    def output(self, rows: int) -> Output:
        """Room for `rows` draws."""
        return Output(np.empty((rows, self.width)), np.empty(rows, np.int32), np.empty(rows))

    def blocks(self, output: Output, rows: np.ndarray | range) -> Iterator[Block]:
        """The first draws of `output`, as the results at `rows`."""
        matrix, layouts = output.matrix[: len(rows)], output.layouts[: len(rows)]
        if len(rows) and len(self.tapes.layouts) == 1:
            whole = len(rows) == len(output.matrix)
            yield Block(rows, None, self.tapes.layouts[0], matrix if whole else matrix.copy())
            return
        for number in np.unique(layouts):
            chosen = layouts == number
            yield Block(np.asarray(rows)[chosen], None, self.tapes.layouts[number], matrix[chosen])

    def _record(self, state: State) -> None:
        version = self.plan.version
        tracer, attempts = trace(self.program, state.key, state.sites, self.plan)
        size = sum(array.nbytes for array in self.tapes.pool)
        if self.plan.version != version or len(self.tapes.pool.tapes) >= MAX_TAPES or size > MAX_CACHED_BYTES:
            self.tapes, size = Tapes(), 0
        tracer.recorder.closed = False  # Compiling adds a few last nodes.
        try:
            self.tapes = self.tapes.with_recording(tracer)
        finally:
            tracer.recorder.closed = True
        self.tape = len(self.tapes.pool.tapes) - 1
        self._make_room()
        self.budget.recorded(tracer, attempts, len(state.sites), self.tapes.pool, size)

    def _survives_extremes(self, state: State) -> bool:
        most = min(16 if len(self.tapes.pool.tapes) < 8 else 2, self.budget.spare_runs)
        for sites in extremes(state.sites, most):
            if self.load(sites, state.key):
                with contextlib.suppress(Exception), np.errstate(all="ignore"):  # No chain need go there.
                    if not self._agrees(run(self.program, state.key, sites)):
                        return False
        return True

    def _agrees(self, state: State) -> bool:
        return agrees(self.tapes, self.tape, self.memory.kept, state)

    def _make_room(self) -> None:
        constants, most = self.tapes.pool.constants, self.tapes.pool.most(SITES)
        state, proposed = (Sites(*np.zeros((3, most), np.int64)) for _ in range(2))
        live, passes = np.zeros(len(constants), bool), np.zeros((2 * most + 8, 2), np.int64)
        self.memory = Memory(
            constants.copy(), constants.copy(), live, state, proposed, np.zeros((most, 4)), passes
        )
        self.move, self.width = room_for(most), self.tapes.pool.most(OUTPUTS)
