"""A run on stand-ins, which leaves a recording of the program's path."""

import dis
import functools
import importlib
import itertools
import sys
import traceback
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from lazygraph.engines.choices import TracedList
from lazygraph.engines.loops import UNROLL_UP_TO, Loop, trace_pairs
from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import Branched, Recorder, Untraceable, in_library, user_line
from lazygraph.engines.tables import Plan, Retrace, Tables
from lazygraph.engines.traced import slot_of, wrap
from lazygraph.programs.core import Program, execute
from lazygraph.programs.lazy import Memo, Stream
from lazygraph.programs.run import Run, Site
from lazygraph.programs.values import concrete, is_symbolic, numeric

importlib.import_module("lazygraph.engines.functions")
importlib.import_module("lazygraph.engines.operators")


class Tracer(Run):
    """Records each of `Run`'s operations as it performs it."""

    def __init__(self, key: int, given: dict[int, Site], plan: Plan, recorder: Recorder) -> None:
        super().__init__(key, given)
        self.recorder = recorder
        self.tables = Tables(self.recorder, plan)
        self.site_slots: dict[int, tuple[int, int]] = {}  # By address: the site's slot and its region.
        self.terms: list[int] = []
        self.loops: list[Loop] = []
        self.value: Any = None

    def normal(self, address: int, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        recorder = self.recorder
        if recorder.closed:
            return super().normal(address, concrete(loc), concrete(scale))
        if recorder.in_loop:
            raise Branched
        recorder.calls += 4
        _check_callers()
        value = super().normal(address, concrete(loc), concrete(scale))
        # Each site has its own copy of loc and scale, in which a HOLD move finds their old values.
        own = [
            recorder.node(Op.add, x.slot) if is_symbolic(x) else recorder.node(Op.constant, value=x)
            for x in (loc, scale)
        ]
        site = recorder.node(Op.site, *own, value=self.sites[address][0])
        self.site_slots[address] = site, self.tables.region
        scaled = recorder.emit(Op.multiply, slot_of(recorder, scale), site)
        return wrap(recorder, recorder.emit(Op.add, slot_of(recorder, loc), scaled), value)

    def weigh(self, log_weight: Any) -> None:
        if self.recorder.in_loop:
            raise Branched
        super().weigh(concrete(log_weight))
        self.terms.append(int(slot_of(self.recorder, log_weight)))

    def demand(self, holds: Any) -> None:
        super().demand(concrete(holds))
        if is_symbolic(holds):
            self.recorder.assume(holds.cast(bool).slot, fatal=True)

    def look_up(self, memo: Memo[Any], key: Any) -> Any:
        if self.recorder.in_loop:
            raise Branched
        self.recorder.calls += 4
        return super().look_up(memo, key) if self.recorder.closed else self.tables.look_up(memo, key)

    def rank(self, stream: Stream[Any], x: Any) -> Any:
        if self.recorder.in_loop:
            raise Branched
        return super().rank(stream, x) if self.recorder.closed else self.tables.rank(stream, x)

    def collection(self, items: list[Any]) -> list[Any]:
        return TracedList(items)

    def pair_matrix(self, function: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
        n = len(items)
        if (
            n > UNROLL_UP_TO
            and (matrix := trace_pairs(self.recorder, function, items, self.loops)) is not None
        ):
            return matrix
        if n < 2:
            return super().pair_matrix(function, items)
        if n > 700:
            raise Untraceable(f"{user_line()} has over 700 vertices, and edges that branch or draw")
        lower = [[function(v, w) for w in items[:i]] for i, v in enumerate(items)]
        rows = [[lower[max(i, j)][min(i, j)] if i != j else False for j in range(n)] for i in range(n)]
        return numeric("a pair's value", rows)


def trace(program: Program[Any], key: int, sites: dict[int, Site], plan: Plan) -> tuple[Tracer, int]:
    """Record the run of `program` on `sites`. Also returns how many attempts the plan took to settle."""
    for attempt in range(1, 100):
        version, tracer = plan.version, Tracer(key, sites, plan, Recorder())
        try:
            tracer.value = execute(program, tracer)
        except Retrace:
            pass
        except Exception as error:  # The plain run worked, so something could not take a stand-in.
            where = traceback.extract_tb(error.__traceback__)
            line = next(
                (f"{f.filename}:{f.lineno}" for f in reversed(where) if not in_library(f.filename)), "a line"
            )
            raise Untraceable(
                f"{line} cannot work on a traced value ({type(error).__name__}: {error})"
            ) from None
        finally:
            tracer.recorder.closed = True
        if plan.version == version:
            return tracer, attempt
    raise Untraceable("its memoized functions have too many kinds of random keys")


def _check_callers() -> None:
    """`x is True` is the one common test that a stand-in would fail silently."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_code is not execute.__code__:
        if line := _identity_test(frame.f_code):
            raise Untraceable(f"{frame.f_code.co_filename}:{line} compares with True or False by identity")
        frame = frame.f_back


@functools.lru_cache(1024)
def _identity_test(code: CodeType) -> int | None:
    if in_library(code.co_filename):
        return None
    for load, test in itertools.pairwise(dis.get_instructions(code)):
        if test.opname == "IS_OP" and load.opname == "LOAD_CONST" and isinstance(load.argval, bool):
            return test.positions.lineno if test.positions else code.co_firstlineno
    return next(filter(None, (_identity_test(c) for c in code.co_consts if isinstance(c, CodeType))), None)
