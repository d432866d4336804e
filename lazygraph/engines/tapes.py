"""Recordings compiled into the flat arrays that the interpreter reads. All of a program's tapes share them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lazygraph.engines.draws import Cells
from lazygraph.engines.loops import HEADER, Loop
from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO
from lazygraph.engines.structure import flatten, is_constant, is_number, map_leaves, refill
from lazygraph.engines.traced import slot_of
from lazygraph.engines.tracer import Tracer
from lazygraph.programs.values import concrete, numeric
from lazygraph.support.jit import kernel

# The columns of Pool.tapes. Each of the first five starts a range, whose end is in the next column.
SLOTS, WHOLE, SITES, GUARDS, OUTPUTS = range(0, 10, 2)
WEIGHT, BROKEN, NEEDS, LAYOUT = range(10, 14)
# The columns of Pool.sites, whose CONE also starts a range, and of Pool.guards.
ADDRESS, SLOT, NEED, CONE = range(4)
TESTED, EXPECTED, FATAL, OWNER = range(4)

_MAX_CONES = 30_000_000  # Past this many entries, a site's move evaluates its whole tape.


class Pool(NamedTuple):
    """The tapes of one program."""

    code: np.ndarray  # (slots, 5): each node's operation and operands.
    order: np.ndarray  # Lists of nodes to evaluate: a whole tape, the cone of a site, or a loop's body.
    tapes: np.ndarray
    sites: np.ndarray  # In order of address within a tape.
    guards: np.ndarray  # In the program's order. Tapes that agree so far name the same OWNER.
    outputs: np.ndarray
    loops: np.ndarray
    data: np.ndarray


@dataclass(frozen=True)
class Tapes:
    """A pool, and what only Python needs of it. It never changes, so chains may share one."""

    pool: Pool
    constants: np.ndarray
    layouts: tuple[Any, ...] = ()  # How to rebuild a result from its outputs. Tapes share equal ones.
    outlines: tuple[str, ...] = ()
    opaque: bool = False  # Whether some result holds a function or other object that only a rerun can make.
    line: str = ""  # Where the newest tape parts from the others.

    @staticmethod
    def empty() -> "Tapes":
        code, order, data = np.zeros((0, 5), np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.uint8)
        tapes, sites, guards, outputs, loops = (
            np.zeros(shape, np.int64) for shape in ((0, 14), (0, 5), (0, 4), 0, 0)
        )
        return Tapes(Pool(code, order, tapes, sites, guards, outputs, loops, data), np.zeros(0))

    def most(self, column: int) -> int:
        """The longest of the tapes' ranges that start in `column`."""
        return int(np.max(self.pool.tapes[:, column + 1] - self.pool.tapes[:, column], initial=0))

    def with_recording(self, tracer: Tracer) -> "Tapes":
        """These tapes and one more."""
        recorder, pool = tracer.recorder, self.pool
        layout, outline, outputs = _layout(tracer)
        needs = tracer.tables.needs()
        sites = np.array(
            [(a, slot, needs.get(region, ONE)) for a, (slot, region) in sorted(tracer.site_slots.items())],
            np.int64,
        ).reshape(-1, 3)
        guards = np.array(
            [(g.slot, recorder.constant(g.expected), g.fatal) for g in recorder.guards.values()], np.int64
        ).reshape(-1, 3)
        # Any change in which regions are needed changes this sum, since its coefficients are unrelated.
        signs = [
            recorder.emit(Op.multiply, need, recorder.constant(1 + np.sin(k + 1.0) / 2))
            for k, need in enumerate(sorted(set(needs.values()) - {ONE}))
        ]
        broken = [recorder.emit(Op.not_equal, tested, expected) for tested, expected, _ in guards.tolist()]
        roots = np.array([recorder.reduce(Op.add, slots) for slots in (tracer.terms, broken, signs)])

        code, constants = np.array(recorder.code).reshape(-1, 5), np.array(recorder.values)
        wanted = np.zeros(len(code), bool)
        for slots in (ZERO, ONE, roots, outputs, sites[:, 1:], guards[:, :2]):
            wanted[slots] = True
        levels = _levels(code, wanted)
        # Nodes of one depth and operation run together, which makes the interpreter's branches predictable.
        nodes = np.flatnonzero(wanted)
        nodes = nodes[np.argsort(levels[nodes] * len(Op) + code[nodes, 0], kind="stable")]
        main = len(nodes)
        loops = [loop for loop in tracer.loops if wanted[loop.node]]
        if loops:
            nodes = np.append(
                nodes, np.unique(np.concatenate([np.append(loop.inputs, loop.body) for loop in loops]))
            )
        slot = np.zeros(len(code), np.int64)
        slot[nodes] = np.arange(len(nodes))
        code, constants = code[nodes], constants[nodes]
        code[:, 1:] = slot[code[:, 1:]]
        whole = np.flatnonzero(code[:main, 0] != Op.constant)
        order, cones = _cones(code[:main], slot[sites[:, SLOT]], whole)

        base, start = len(pool.code), len(pool.order)
        slot, order, cones = slot + base, [order + base], cones + start
        headers, data = [pool.loops], [pool.data]
        for loop in loops:
            constants[code[slot[loop.node] - base, 2]] = sum(map(len, headers))
            headers.append(_header(loop, slot, start + sum(map(len, order)), sum(map(len, data))))
            order.append(slot[loop.body])
            data.append(loop.data.ravel())
        code[:, 1:] += base
        owners, fork = self._owners(np.array([guard.expected for guard in recorder.guards.values()]))
        known = outline in self.outlines
        ranges = [
            (base, len(code)),
            (start, len(whole)),
            (len(pool.sites), len(sites)),
            (len(pool.guards), len(guards)),
            (len(pool.outputs), len(outputs)),
        ]
        row = [end for first, count in ranges for end in (first, first + count)]
        row += [*slot[roots], self.outlines.index(outline) if known else len(self.outlines)]
        pool = Pool(
            np.concatenate([pool.code, code]),
            np.concatenate([pool.order, *order], dtype=np.uint32, casting="unsafe"),
            np.vstack([pool.tapes, row]),
            np.vstack([pool.sites, np.column_stack([sites[:, 0], slot[sites[:, 1:]], cones])]),
            np.vstack([pool.guards, np.column_stack([slot[guards[:, :2]], guards[:, 2], owners])]),
            np.concatenate([pool.outputs, slot[outputs]]),
            np.concatenate(headers),
            np.concatenate(data),
        )
        lines = [guard.line for guard in recorder.guards.values()]
        tapes = replace(
            self,
            pool=pool,
            constants=np.concatenate([self.constants, constants]),
            line=next(filter(None, lines[fork:]), ""),
        )
        if known:
            return tapes
        return replace(
            tapes,
            layouts=(*self.layouts, layout),
            outlines=(*self.outlines, outline),
            opaque=self.opaque or not outline,
        )

    def _owners(self, outcomes: np.ndarray) -> tuple[np.ndarray, int]:
        """For each guard of a new tape, the first tape that reached it, and the guard where the new one forks."""
        owners, fork = np.full(len(outcomes), len(self.pool.tapes)), -1
        for first, last in self.pool.tapes[:, GUARDS : GUARDS + 2].tolist():
            theirs = self.pool.guards[first : min(last, first + len(outcomes))]
            differs = self.constants[theirs[:, EXPECTED]] != outcomes[: len(theirs)]
            if differs.any() and differs.argmax() > fork:
                fork = int(differs.argmax())
                owners[: fork + 1] = theirs[: fork + 1, OWNER]
        return owners, max(fork, 0)


def _layout(tracer: Tracer) -> tuple[Any, str, np.ndarray]:
    """The result with Cells for its numbers, a text that identifies that, and the numbers' slots."""
    value = map_leaves(_packed, tracer.value)
    outline, leaves = flatten(value)
    if not all(is_number(leaf) or is_constant(leaf) for leaf in leaves):
        return None, "", np.zeros(0, np.int64)
    slots: list[int] = []
    for k, leaf in enumerate(leaves):
        if is_constant(leaf):
            outline += repr(leaf)
            continue
        now = np.asarray(concrete(leaf))
        if now.dtype.kind != "f" and now.size and abs(now * 1.0).max() > 2**53:  # A double would round it.
            return None, "", np.zeros(0, np.int64)
        leaves[k] = Cells(
            len(slots) + np.arange(now.size).reshape(now.shape), now.dtype, type(concrete(leaf))
        )
        outline += f"{now.shape}{now.dtype}{leaves[k].kind}"
        slots += np.ravel(slot_of(tracer.recorder, leaf)).tolist()
    return refill(value, leaves), outline, np.array(slots, np.int64)


def _packed(leaf: Any) -> Any:
    """np.array makes an array of objects from stand-ins, where the plain run has an array of numbers."""
    if (
        type(leaf) is np.ndarray
        and leaf.dtype == object
        and all(is_number(x) and not np.ndim(x) for x in leaf.flat)
    ):
        return numeric("a result", leaf)
    return leaf


def _header(loop: Loop, slot: np.ndarray, start: int, data: int) -> np.ndarray:
    fields = [*loop.items.shape, len(loop.captured), data, start, start + len(loop.body), slot[loop.result]]
    assert len(fields) == HEADER
    return np.concatenate([fields, slot[loop.inputs], slot[loop.captured], slot[loop.items].ravel()])


def _levels(code: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each node's depth. Also marks in `wanted` everything that a wanted node reads."""
    levels = np.zeros(len(code), np.int64)
    _mark(code, wanted, levels)
    return levels


@kernel(_nrt=False)
def _mark(code: np.ndarray, wanted: np.ndarray, levels: np.ndarray) -> None:
    for node in range(len(code)):
        back = len(code) - 1 - node
        for k in range(1, 5):
            wanted[code[back, k]] |= wanted[back]
            if code[node, 0] != Op.constant:
                levels[node] = max(levels[node], levels[code[node, k]] + 1)


def _cones(code: np.ndarray, sites: np.ndarray, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`whole` followed by each site's cone (the nodes that depend on it, in order), and the cones' ranges."""
    operands = code[:, 1:].ravel()
    edges = np.flatnonzero(code[operands, 0] != Op.constant)
    edges = edges[np.argsort(operands[edges], kind="stable")]
    first = np.searchsorted(operands[edges], np.arange(len(code) + 1))
    order = np.empty(len(whole) + min(_MAX_CONES, len(whole) * len(sites)), np.uint32)
    order[: len(whole)] = whole
    cones = np.zeros((len(sites), 2), np.int64)
    used = _fill_cones(first, edges // 4, sites, len(whole), order, cones, np.zeros(len(code) + 8, np.uint8))
    return order[:used].astype(np.int64), cones


@kernel(_nrt=False)
def _fill_cones(
    first: np.ndarray,
    readers: np.ndarray,
    sites: np.ndarray,
    whole: int,
    order: np.ndarray,
    cones: np.ndarray,
    due: np.ndarray,
) -> int:
    used = whole
    for k in range(len(sites)):
        cones[k, 1] = whole
        if used + whole > len(order):
            continue
        start, node, waiting = used, sites[k], 1
        due[node] = 1
        while waiting:  # A node's readers come after it, so one pass finds them in order.
            if due[node]:
                due[node], order[used] = 0, node
                used, waiting = used + 1, waiting - 1
                for edge in range(first[node], first[node + 1]):
                    waiting += 1 - due[readers[edge]]
                    due[readers[edge]] = 1
            node += 1
        cones[k, 0], cones[k, 1] = start, used
    return used
