"""A program's cache of tapes, with the layouts that turn their outputs back into results."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines.compiler import add_tape
from lazygraph.engines.draws import Cells
from lazygraph.engines.pool import Pool
from lazygraph.engines.structure import flatten, is_constant, is_number, map_leaves, refill
from lazygraph.engines.traced import packed, slot_of
from lazygraph.engines.tracer import Tracer
from lazygraph.programs.values import concrete

OPAQUE = ""  # The outline of a result that holds a function or other object, which only a rerun can make.


@dataclass(frozen=True)
class Tapes:
    """It never changes, so chains may share one."""

    pool: Pool = Pool()  # noqa: RUF009
    layouts: tuple[Any, ...] = ()
    outlines: tuple[str, ...] = ()  # A text for each layout, by which tapes share equal ones.
    line: str = ""  # Where in the program the newest tape parts from the others.

    @property
    def opaque(self) -> bool:
        return OPAQUE in self.outlines

    def with_recording(self, tracer: Tracer) -> "Tapes":
        """These tapes and one more."""
        layout, outline, outputs = _layout(tracer)
        layouts = dict(zip(self.outlines, self.layouts, strict=True)) | {outline: layout}
        pool, fork = add_tape(self.pool, tracer, np.array(outputs, np.int64), list(layouts).index(outline))
        lines = [guard.line for guard in tracer.recorder.guards.values()]
        return Tapes(pool, tuple(layouts.values()), tuple(layouts), next(filter(None, lines[fork:]), ""))


def _layout(tracer: Tracer) -> tuple[Any, str, list[int]]:
    """The result with Cells for its numbers, a text that identifies that, and the numbers' slots."""
    value = map_leaves(packed, tracer.value)
    outline, leaves = flatten(value)
    slots: list[int] = []
    for k, leaf in enumerate(leaves):
        if is_constant(leaf):
            outline += repr(leaf)
            continue
        now = np.asarray(concrete(leaf) if is_number(leaf) else None)
        if now.dtype == object or (
            now.dtype.kind != "f" and np.any(abs(now * 1.0) > 2**53)
        ):  # A double would round it.
            return None, OPAQUE, []
        leaves[k] = Cells(
            len(slots) + np.arange(now.size).reshape(now.shape), now.dtype, type(concrete(leaf))
        )
        outline += f"{now.shape}{now.dtype}{leaves[k].kind}"
        slots += np.ravel(slot_of(tracer.recorder, leaf)).tolist()
    return refill(value, leaves), outline, slots
