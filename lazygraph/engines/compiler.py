"""From a recording to a tape: drop unused nodes, order the rest, and list what each move evaluates."""

import numpy as np

from lazygraph.engines.operations import Op
from lazygraph.engines.pool import EXPECTED, GUARDS, OWNER, SLOT, Pool
from lazygraph.engines.recorder import ONE, ZERO
from lazygraph.engines.tracer import Tracer
from lazygraph.support.jit import kernel

_MAX_CONES = 30_000_000  # Past this many entries in all, a site's move evaluates its whole tape.


def add_tape(pool: Pool, tracer: Tracer, outputs: np.ndarray, layout: int) -> tuple[Pool, int]:
    """`pool` with the tape of `tracer` added, and the guard at which that tape parts from the others."""
    recorder = tracer.recorder
    needs, picks, keys = tracer.tables.needs()
    sites = [(address, slot, needs.get(region, ONE)) for address, (slot, region) in tracer.site_slots.items()]
    guards = [
        (guard.slot, recorder.constant(guard.expected), guard.fatal) for guard in recorder.guards.values()
    ]
    broken = [recorder.emit(Op.not_equal, tested, expected) for tested, expected, _ in guards]
    sums = np.array([recorder.reduce(Op.add, terms) for terms in (tracer.terms, broken, keys)])
    site_rows, guard_rows = (np.array(rows, np.int64).reshape(-1, 3) for rows in (sorted(sites), guards))

    code = np.array(recorder.code).reshape(-1, 5)
    wanted, levels = np.zeros(len(code), bool), np.zeros(len(code), np.int64)
    for slots in (
        [ZERO, ONE, *needs.values()],
        sums,
        outputs,
        site_rows[:, 1],
        guard_rows[:, :2],
        picks[:, :3],
    ):
        wanted[slots] = True
    _mark(code, wanted, levels)
    # Nodes of one depth and operation run together, which makes the interpreter's branches predictable.
    main = np.flatnonzero(wanted)
    main = main[np.argsort(levels[main] * len(Op) + code[main, 0], kind="stable")]
    loops = [loop for loop in tracer.loops if wanted[loop.node]]
    inner = sorted({node for loop in loops for node in (*loop.inputs, *loop.body)})
    nodes, base = np.append(main, np.array(inner, np.int64)), len(pool.code)
    slot = np.zeros(len(code), np.int64)
    slot[nodes] = np.arange(len(nodes))
    code, constants = code[nodes], np.array(recorder.values)[nodes]
    code[:, 1:] = slot[code[:, 1:]]
    whole, order, cones = _cones(code[: len(main)], slot[site_rows[:, SLOT]])
    code[:, 1:] += base
    slot += base

    # A node finds its list at the offset that one of its operands holds.
    orders, lists, data = [pool.order, order + base], [pool.lists], [pool.data]
    offset = len(pool.lists)
    for holder, items in recorder.lists.items():
        if wanted[holder]:
            constants[slot[holder] - base], offset = offset, offset + len(items)
            lists.append(slot[items])
    for loop in loops:
        lists.append(loop.header(slot, sum(map(len, orders)), sum(map(len, data))))
        constants[slot[loop.holder] - base], offset = offset, offset + len(lists[-1])
        orders.append(slot[loop.body])
        data.append(loop.data.ravel())

    owners, fork = _owners(pool, constants[slot[guard_rows[:, EXPECTED]] - base])
    starts = map(len, (pool.code, pool.order, pool.sites, pool.guards, pool.picks, pool.outputs))
    counts = (len(code), whole, len(sites), len(guards), len(picks), len(outputs))
    ranges = [end for start, count in zip(starts, counts, strict=True) for end in (start, start + count)]
    tables = constants[slot[picks[:, 2]] - base].astype(np.int64)
    site_rows = np.column_stack([site_rows[:, 0], slot[site_rows[:, 1:]], cones + len(pool.order)])
    return Pool(
        np.concatenate([pool.code, code]),
        np.concatenate(orders, dtype=np.uint32, casting="unsafe"),
        np.vstack([pool.tapes, [*ranges, *slot[sums], layout]]),
        np.vstack([pool.sites, site_rows]),
        np.vstack([pool.guards, np.column_stack([slot[guard_rows[:, :2]], guard_rows[:, 2], owners])]),
        np.vstack([pool.picks, np.column_stack([slot[picks[:, :2]], tables, picks[:, 3:]])]),
        np.concatenate([pool.outputs, slot[outputs]]),
        np.concatenate(lists),
        np.concatenate(data),
        np.concatenate([pool.constants, constants]),
    ), fork


def _owners(pool: Pool, outcomes: np.ndarray) -> tuple[np.ndarray, int]:
    """For each guard of a new tape, the first tape that reached it, and the guard where the new one forks."""
    owners, fork = np.full(len(outcomes), len(pool.tapes)), -1
    for first, last in pool.tapes[:, GUARDS : GUARDS + 2].tolist():
        theirs = pool.guards[first : min(last, first + len(outcomes))]
        differs = pool.constants[theirs[:, EXPECTED]] != outcomes[: len(theirs)]
        if differs.any() and differs.argmax() > fork:
            fork = int(differs.argmax())
            owners[: fork + 1] = theirs[: fork + 1, OWNER]
    return owners, max(fork, 0)


@kernel(_nrt=False)
def _mark(code: np.ndarray, wanted: np.ndarray, levels: np.ndarray) -> None:
    """Mark everything that a wanted node reads, and find each node's depth."""
    for node in range(len(code)):
        back = len(code) - 1 - node
        for k in range(1, 5):
            wanted[code[back, k]] |= wanted[back]
            if code[node, 0] != Op.constant:
                levels[node] = max(levels[node], levels[code[node, k]] + 1)


def _cones(code: np.ndarray, sites: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """How many nodes are computed; those, then each site's cone of dependents; the cones' ranges."""
    whole, operands = np.flatnonzero(code[:, 0] != Op.constant), code[:, 1:].ravel()
    edges = np.flatnonzero(code[operands, 0] != Op.constant)
    edges = edges[np.argsort(operands[edges], kind="stable")]
    first = np.searchsorted(operands[edges], np.arange(len(code) + 1))
    readers, order, used, done = edges // 4, whole.astype(np.uint32), len(whole), 0
    cones, due = np.tile([0, len(whole)], (len(sites), 1)), np.zeros(len(code), np.uint8)
    while done < len(sites) and used < len(whole) + _MAX_CONES:
        order = np.append(order[:used], np.empty(used + len(whole), np.uint32))
        count, used = _fill_cones(first, readers, sites[done:], len(whole), order, used, cones[done:], due)
        done += count
    return len(whole), order[:used], cones


@kernel(_nrt=False)
def _fill_cones(
    first: np.ndarray,
    readers: np.ndarray,
    sites: np.ndarray,
    whole: int,
    order: np.ndarray,
    used: int,
    cones: np.ndarray,
    due: np.ndarray,
) -> tuple[int, int]:
    """List cones while `order` has room for the longest. Returns how many, and how much of it is used."""
    for k in range(len(sites)):
        if used + whole > len(order):
            return k, used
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
    return len(sites), used
