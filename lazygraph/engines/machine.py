"""The tape engine's Python side: a bounded cache of tapes, their cost, and the checks that they are right."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from lazygraph.engines import interpreter
from lazygraph.engines.draws import Block, read
from lazygraph.engines.interpreter import Memory, Output, Sites
from lazygraph.engines.moves import room_for
from lazygraph.engines.pool import CONE, LAYOUT, OUTPUTS, SITES, SLOTS, WEIGHT
from lazygraph.engines.recorder import Untraceable
from lazygraph.engines.reference import State, check_pure, run
from lazygraph.engines.structure import flatten, same
from lazygraph.engines.tables import Plan
from lazygraph.engines.tapes import OPAQUE, Tapes
from lazygraph.engines.tracer import trace
from lazygraph.programs.core import Program
from lazygraph.programs.run import Site

T = TypeVar("T")

MAX_TAPES = 256
MAX_CACHED_BYTES = 64_000_000
RISKED_SHARE = 0.1  # How much of a job may go on recordings, beyond what the tape has already saved.

_DISAGREES = (
    "the tape disagreed with a plain run, so the program depends on something that tracing cannot see"
)
_allowed: ContextVar[bool] = ContextVar("allowed", default=True)


@contextlib.contextmanager
def reference_only() -> Iterator[None]:
    """Keep the block's inference off the tape. For holding the engines equal, and for timing them."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


class Diverged(Exception):
    """A tape that was already in use turned out to be wrong. Its work must be done again by the reference."""


class Machine:
    """Runs one program on tapes for as long as that pays. After that `off_tape` says why it stopped.

    Costs are estimated from counts and never from a clock, so a seed always gives the same choices.
    """

    def __init__(self, program: Program[Any], planned_runs: int) -> None:
        self.program = program
        self.off_tape: str | None = None if _allowed.get() else "the reference engine was asked for"
        self.plan, self.tapes = Plan(), Tapes()
        self.credit = min(RISKED_SHARE * planned_runs, 20_000) + 1  # In plain runs.
        self.run_cost = self.step_cost = self.tape_cost = 1.0  # Each in rough microseconds.
        self._retrace_cost = self._owed = 0.0
        self.tape = self.n = self.steps = self._checks = self._refreshed = 0
        self._make_room()

    def __copy__(self) -> "Machine":
        twin = object.__new__(Machine)
        vars(twin).update(vars(self), plan=copy.deepcopy(self.plan))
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
            self.off_tape = _DISAGREES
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
        """Account for a proposal that the reference had to judge.

        Its path is recorded only once such misses have cost as much as a recording. A rare path would
        otherwise push common ones out of the cache, or widen a table for good.
        """
        cost = 2 + 150 / self.run_cost
        self.credit, self._owed = self.credit - cost, self._owed + cost
        if self._owed >= self._retrace_cost / 2 or self.credit < 0:
            self.learn(state)

    def learn(self, state: State) -> None:
        """Record the path of `state` unless a tape has it, or leave the tape if that no longer pays."""
        if self.ready and self.credit < 0:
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
            self.off_tape = _DISAGREES

    def count(self, steps: int) -> None:
        """Account for steps or runs that the tape made."""
        self.steps += steps
        self.credit = min(self.credit + steps, 50_000)

    def check_is_due(self) -> bool:
        """Whether to `verify` now: often at first, and never at over a few percent of the work."""
        affordable = (3_000 + 0.02 * self.steps * self.step_cost) / (self.run_cost + 150) - 1
        due = self._checks < min(affordable, self.steps.bit_length() + self.steps // 50_000)
        self._checks += due
        return due

    def refresh(self) -> None:
        """Recompute the running sums of loops now and then, so that rounding does not build up in them."""
        if (
            len(self.tapes.pool.data)
            and (self.steps - self._refreshed) * self.step_cost > 50 * self.tape_cost
        ):
            self._refreshed = self.steps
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
            yield Block(
                rows,
                None,
                self.tapes.layouts[0],
                matrix if len(rows) == len(output.matrix) else matrix.copy(),
            )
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

        pool, calls, nodes = self.tapes.pool, tracer.recorder.calls, len(tracer.recorder.values)
        first, last = pool.tapes[-1, SITES : SITES + 2]
        cone = (pool.sites[first:last, CONE + 1] - pool.sites[first:last, CONE]).sum() / max(last - first, 1)
        rows = sum(len(loop.items) * (len(loop.body) + 8) for loop in tracer.loops)
        pairs = sum(len(loop.items) ** 2 * (len(loop.body) + 8) / 2 for loop in tracer.loops)
        python = 0.08 * (calls - tracer.tables.unasked_calls) + 2 * (len(state.sites) + len(tracer.terms))
        self.run_cost = 10 + python + 0.002 * (nodes + pairs)
        self.tape_cost = 0.05 + 0.002 * (self.tapes.pool.most(SLOTS) + pairs)
        self.step_cost = 0.1 + 0.002 * (cone + 2 * rows) + self.tape_cost * min(1, 5 / max(last - first, 1))
        calls += 3 * len(tracer.recorder.guards)
        retrace = attempts * (5 * calls + 0.02 * nodes + 0.004 * pairs) + 700 + 0.15 * nodes + size / 2_000
        self._retrace_cost, self._owed = retrace / self.run_cost, 0.0
        self.credit -= self._retrace_cost

    def _survives_extremes(self, state: State) -> bool:
        """Check a new tape where sites take rare values. Ordinary runs would seldom show a fault there."""
        rng, addresses = np.random.default_rng(len(state.sites)), list(state.sites)
        tries = min(2 + 2 * len(addresses), 16 if len(self.tapes.pool.tapes) < 8 else 2) if addresses else 0
        for k in range(min(tries, max(int(2_000 / self.run_cost), 2 * (self.credit > 100)))):
            # First all sites at once, then one at a time; high and low by turns.
            chosen, sites = addresses if k < 2 else [addresses[-(k // 2)]], dict(state.sites)
            for address, jitter in zip(chosen, rng.random(len(chosen)).tolist(), strict=True):
                sites[address] = ((-1) ** k * (3.7 + jitter / 1_000), *sites[address][1:])
            if self.load(sites, state.key):
                with contextlib.suppress(Exception), np.errstate(all="ignore"):  # No chain need go there.
                    if not self._agrees(run(self.program, state.key, sites)):
                        return False
        return True

    def _agrees(self, state: State) -> bool:
        pool, row = self.tapes.pool, self.tapes.pool.tapes[self.tape]
        if not math.isclose(self.log_weight, state.log_weight, rel_tol=1e-6, abs_tol=1e-6):
            return False
        if self.tapes.outlines[row[LAYOUT]] == OPAQUE:
            return True
        value = read(
            self.tapes.layouts[row[LAYOUT]], self.memory.kept[pool.outputs[row[OUTPUTS] : row[OUTPUTS + 1]]]
        )
        (ours, leaves), (theirs, expected) = flatten(value), flatten(state.value)
        return ours == theirs and same(leaves, expected)

    def _make_room(self) -> None:
        constants, most = self.tapes.pool.constants, self.tapes.pool.most(SITES)
        state, proposed = (Sites(*np.zeros((3, most), np.int64)) for _ in range(2))
        live, passes = np.zeros(len(constants), bool), np.zeros((2 * most + 8, 2), np.int64)
        self.memory = Memory(
            constants.copy(), constants.copy(), live, state, proposed, np.zeros((most, 4)), passes
        )
        self.move, self.width = room_for(most), self.tapes.pool.most(OUTPUTS)
