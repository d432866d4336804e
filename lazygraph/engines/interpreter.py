"""The one compiled interpreter. A step evaluates only the nodes that depend on the sites that it moves."""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.engines.loops import total
from lazygraph.engines.moves import HOLD, Move, accept, propose
from lazygraph.engines.operations import Op, apply
from lazygraph.engines.pool import (
    ADDRESS,
    BROKEN,
    CALLER,
    CONE,
    EXPECTED,
    FATAL,
    GUARDS,
    INDEX,
    KEYS,
    LAYOUT,
    LENGTH,
    NEED,
    OUTPUTS,
    OWNER,
    PICKS,
    PREFIX,
    SITES,
    SLOT,
    SLOTS,
    TABLE,
    TESTED,
    WEIGHT,
    WHOLE,
    Pool,
)
from lazygraph.engines.tuning import Tuning
from lazygraph.programs.noise import hold, normal_at, split
from lazygraph.support.jit import kernel

# What evaluation can give instead of a tape: zero weight, or something that only the reference can settle.
IMPOSSIBLE, MISS = -1, -2


class Sites(NamedTuple):
    """A state's sites, in order of address."""

    addresses: np.ndarray
    slots: np.ndarray
    rows: np.ndarray  # In Pool.sites.


class Memory(NamedTuple):
    """One chain's working space."""

    values: np.ndarray  # Each slot under the proposal.
    kept: np.ndarray  # Each slot in the state.
    live: np.ndarray  # Whether a site's slot is part of the state.
    state: Sites
    proposed: Sites
    carried: np.ndarray  # (sites, 4): the state's z, loc and scale, and the proposal's z, between tapes.
    passes: np.ndarray  # The ranges of Pool.order that the proposal has evaluated.


class Output(NamedTuple):
    """Where kept draws go."""

    matrix: np.ndarray
    layouts: np.ndarray
    log_weights: np.ndarray


@kernel(_nrt=False)
def _evaluate(
    pool: Pool,
    start: int,
    stop: int,
    values: np.ndarray,
    kept: np.ndarray,
    live: np.ndarray,
    holding: bool,
    afresh: bool,
) -> float:
    """Evaluate a range of `pool.order`. Returns the change in the log density of the draws that were held."""
    code, order, log_ratio = pool.code, pool.order, 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        node = order[k]
        op, first, second = code[node, 0], code[node, 1], code[node, 2]
        a, b = values[first], values[second]
        c, d = values[code[node, 3]], values[code[node, 4]]
        if op > Op.pairs:
            values[node] = apply(op, a, b, c, d)
        elif op == Op.site:
            if holding and live[node] and (a != kept[first] or b != kept[second]):
                values[node], change = hold(kept[node], kept[first], kept[second], a, b)
                log_ratio += change
        elif op == Op.gather:
            values[node] = values[pool.lists[int(b + a)]] if 0 <= a < c else math.nan
        elif op == Op.rank:
            below = 0
            while below < c and values[pool.lists[int(b) + below]] <= a:
                below += 1
            values[node] = below
        else:
            old = math.nan if afresh else kept[node]
            values[node] = total(pool.lists[int(b) :], pool.data, code, order, values, kept, old)
    return log_ratio


@kernel(_nrt=False, forceinline=True)
def _verdict(pool: Pool, tape: int, values: np.ndarray) -> int:
    """`tape` if it holds at `values`. Otherwise the tape to try next, IMPOSSIBLE or MISS."""
    tapes, guards = pool.tapes, pool.guards
    if values[tapes[tape, BROKEN]] == 0:
        weight = values[tapes[tape, WEIGHT]]
        return tape if abs(weight) < math.inf else IMPOSSIBLE if weight < 0 else MISS
    guard = tapes[tape, GUARDS]
    while values[guards[guard, TESTED]] == values[guards[guard, EXPECTED]]:
        guard += 1
    if guards[guard, FATAL]:
        return IMPOSSIBLE
    for other in range(len(tapes)):
        twin = tapes[other, GUARDS] + guard - tapes[tape, GUARDS]
        if twin < tapes[other, GUARDS + 1] and guards[twin, OWNER] == guards[guard, OWNER]:  # noqa: SIM102
            if values[guards[twin, EXPECTED]] == values[guards[guard, TESTED]]:
                return other
    return MISS


@kernel(_nrt=False, forceinline=True)
def _switch(pool: Pool, memory: Memory, tape: int, n: int, key: int, holding: bool) -> tuple[int, float]:
    """Evaluate the carried proposal on `tape`, and on others until one holds. Other sites are fresh."""
    values, kept, carried, addresses = memory.values, memory.kept, memory.carried, memory.state.addresses
    for _ in range(len(pool.tapes)):
        i = 0
        for row in range(pool.tapes[tape, SITES], pool.tapes[tape, SITES + 1]):
            address, slot = pool.sites[row, ADDRESS], pool.sites[row, SLOT]
            while i < n and addresses[i] < address:
                i += 1
            memory.live[slot] = i < n and addresses[i] == address
            if memory.live[slot]:
                kept[slot], values[slot] = carried[i, 0], carried[i, 3]
                kept[pool.code[slot, 1]], kept[pool.code[slot, 2]] = carried[i, 1], carried[i, 2]
            else:
                values[slot] = normal_at(key, address)
        log_ratio = _evaluate(
            pool,
            pool.tapes[tape, WHOLE],
            pool.tapes[tape, WHOLE + 1],
            values,
            kept,
            memory.live,
            holding,
            np.True_,
        )
        verdict = _verdict(pool, tape, values)
        if verdict == tape or verdict < 0:
            return verdict, log_ratio
        tape = verdict
    return MISS, 0.0


@kernel(_nrt=False, forceinline=True)
def _mark_needs(pool: Pool, tape: int, values: np.ndarray) -> None:
    """Set each region's slot to whether the run reads it."""
    picks, first, last = pool.picks, pool.tapes[tape, PICKS], pool.tapes[tape, PICKS + 1]
    cleared = -1
    for pick in range(first, last):
        if picks[pick, TABLE] > cleared:  # Tables are listed in order of first use.
            cleared = picks[pick, TABLE]
            for k in range(picks[pick, LENGTH]):
                values[pool.lists[cleared + k]] = 0
    for pick in range(first, last):
        index = values[picks[pick, INDEX]]
        if values[picks[pick, CALLER]] and index >= 0:
            end = int(min(index + 1, picks[pick, LENGTH]))
            for k in range(0 if picks[pick, PREFIX] else end - 1, end):
                values[pool.lists[picks[pick, TABLE] + k]] = 1


@kernel(_nrt=False, forceinline=True)
def _list_sites(pool: Pool, memory: Memory, tape: int, n: int) -> int:
    """List the sites that the proposal reads. Returns how many, or −1 if they are the state's `n`."""
    proposed, count, same = memory.proposed, 0, True
    for row in range(pool.tapes[tape, SITES], pool.tapes[tape, SITES + 1]):
        if memory.values[pool.sites[row, NEED]]:
            slot = pool.sites[row, SLOT]
            proposed.addresses[count] = pool.sites[row, ADDRESS]
            proposed.slots[count], proposed.rows[count] = slot, row
            same &= memory.live[slot]
            count += 1
    return -1 if same and count == n else count


@kernel(_nrt=False, forceinline=True)
def _adopt(pool: Pool, memory: Memory, tape: int, n: int, whole: bool) -> None:
    """Make the `n` listed sites the state's, and with `whole` all of the tape's values too."""
    state, proposed = memory.state, memory.proposed
    for slot in range(pool.tapes[tape, SLOTS], pool.tapes[tape, SLOTS + whole]):
        memory.kept[slot] = memory.values[slot]
    for row in range(pool.tapes[tape, SITES], pool.tapes[tape, SITES + 1]):
        memory.live[pool.sites[row, SLOT]] = memory.values[pool.sites[row, NEED]] != 0
    for i in range(n):
        state.addresses[i] = proposed.addresses[i]
        state.slots[i], state.rows[i] = proposed.slots[i], proposed.rows[i]


@kernel(_nrt=False, forceinline=True)
def carry(pool: Pool, memory: Memory, n: int) -> None:
    """Copy the state's sites into `memory.carried`."""
    for i in range(n):
        slot = memory.state.slots[i]
        memory.carried[i, 0] = memory.carried[i, 3] = memory.kept[slot]
        memory.carried[i, 1], memory.carried[i, 2] = (
            memory.kept[pool.code[slot, 1]],
            memory.kept[pool.code[slot, 2]],
        )


@kernel(_nrt=False)
def load(pool: Pool, memory: Memory, tape: int, n: int, key: int) -> int:
    """Make the `n` carried sites the state. Returns its tape, or MISS if no tape reads exactly those."""
    tape = _switch(pool, memory, tape, n, key, np.False_)[0]
    if tape < 0:
        return MISS
    _mark_needs(pool, tape, memory.values)
    if _list_sites(pool, memory, tape, n) >= 0:
        return MISS
    _adopt(pool, memory, tape, n, np.True_)
    return tape


def recompute(pool: Pool, memory: Memory, tape: int) -> None:
    """Evaluate the state's tape from scratch."""
    start, stop = pool.tapes[tape, WHOLE : WHOLE + 2]
    _evaluate(pool, start, stop, memory.values, memory.kept, memory.live, False, True)
    memory.kept[pool.order[start:stop]] = memory.values[pool.order[start:stop]]


@kernel(_nrt=False, forceinline=True)
def _write(pool: Pool, tape: int, values: np.ndarray, output: Output, row: int) -> None:
    first = pool.tapes[tape, OUTPUTS]
    for k in range(pool.tapes[tape, OUTPUTS + 1] - first):
        output.matrix[row, k] = values[pool.outputs[first + k]]
    output.layouts[row], output.log_weights[row] = pool.tapes[tape, LAYOUT], values[pool.tapes[tape, WEIGHT]]


@kernel(_nrt=False, forceinline=True)
def _copy(order: np.ndarray, passes: np.ndarray, count: int, source: np.ndarray, target: np.ndarray) -> None:
    for p in range(count):
        for k in range(np.uint64(passes[p, 0]), np.uint64(passes[p, 1])):
            target[order[k]] = source[order[k]]


@kernel(_nrt=False, forceinline=True)
def _wake(pool: Pool, memory: Memory, tape: int, key: int, holding: bool, count: int) -> int:
    """Give fresh values to the dormant sites that the proposal needs. Returns the new number of passes."""
    before = -1
    while count > before:
        before = count
        _mark_needs(pool, tape, memory.values)
        for row in range(pool.tapes[tape, SITES], pool.tapes[tape, SITES + 1]):
            slot = pool.sites[row, SLOT]
            if memory.values[pool.sites[row, NEED]] and not memory.live[slot]:
                z = normal_at(key, pool.sites[row, ADDRESS])
                if z != memory.values[slot]:
                    start, stop = pool.sites[row, CONE], pool.sites[row, CONE + 1]
                    memory.values[slot], memory.passes[count, 0], memory.passes[count, 1] = z, start, stop
                    _evaluate(pool, start, stop, memory.values, memory.kept, memory.live, holding, np.False_)
                    count += 1
    return count


@kernel(_nrt=False)
def walk(
    pool: Pool,
    memory: Memory,
    tuning: Tuning,
    move: Move,
    output: Output,
    tape: int,
    n: int,
    chain: int,
    first: int,
    last: int,
    due: int,
    thin: int,
    beta: float,
    warming: float,
) -> tuple[int, int, int, int, float]:
    """Take steps `first` to `last`, or stop before one that misses.

    A draw is kept after step `due` and every `thin` steps from there. Before each step `beta` rises by
    `warming`. Returns the next step, the state's tape and number of sites, the accepted count, and the sum
    of the log weights that the steps began from.
    """
    values, kept, state, passes, tapes = memory.values, memory.kept, memory.state, memory.passes, pool.tapes
    row, accepted, weights = 0, 0, 0.0
    for step in range(first, last):
        key, weight = split(chain, step), kept[tapes[tape, WEIGHT]]
        kind, count = propose(key, step, state.addresses, state.slots, kept, n, tuning, move)
        holding, work, done, log_ratio = kind == HOLD, 0, count, 0.0
        for k in range(count):
            values[state.slots[move.site[k]]] = move.target[k]
            site = state.rows[move.site[k]]
            passes[k, 0], passes[k, 1] = pool.sites[site, CONE], pool.sites[site, CONE + 1]
            work += passes[k, 1] - passes[k, 0]
        # Each pass through a loop visits the rows of all moved items, so many passes are worse than one.
        if work > tapes[tape, WHOLE + 1] - tapes[tape, WHOLE] or (len(pool.data) and count > 4):
            passes[0, 0], passes[0, 1], done = tapes[tape, WHOLE], tapes[tape, WHOLE + 1], 1
        for k in range(done):
            log_ratio += _evaluate(
                pool, passes[k, 0], passes[k, 1], values, kept, memory.live, holding, np.False_
            )
        relisted = values[tapes[tape, KEYS]] != kept[tapes[tape, KEYS]]
        if relisted:
            done = _wake(pool, memory, tape, key, holding, done)
        verdict = _verdict(pool, tape, values)
        switched = verdict >= 0 and verdict != tape
        if switched:
            carry(pool, memory, n)
            for k in range(count):
                memory.carried[move.site[k], 3] = move.target[k]
            verdict, log_ratio = _switch(pool, memory, verdict, n, key, holding)
        if verdict == MISS:
            _copy(pool.order, passes, done, kept, values)
            return step, tape, n, accepted, weights
        new_n = -1
        if verdict == IMPOSSIBLE:
            log_ratio = -math.inf
        else:
            log_ratio += (beta + warming * (step - first + 1)) * (values[tapes[verdict, WEIGHT]] - weight)
            if switched:
                _mark_needs(pool, verdict, values)
            if relisted or switched:
                new_n = _list_sites(pool, memory, verdict, n)
        if accept(
            key, kind, count, log_ratio, state.addresses, n, memory.proposed.addresses, new_n, tuning, move
        ):
            _copy(pool.order, passes, done, values, kept)
            if relisted or switched:
                tape, n = verdict, n if new_n < 0 else new_n
                _adopt(pool, memory, tape, n, switched)
            accepted += 1
        else:
            _copy(pool.order, passes, done, kept, values)
        weights += weight
        if step == due:
            _write(pool, tape, kept, output, row)
            row, due = row + 1, due + thin
    return last, tape, n, accepted, weights


@kernel(_nrt=False)
def forward(pool: Pool, memory: Memory, output: Output, key: int, first: int, last: int) -> int:
    """Make independent runs `first` to `last`, or stop at one that misses. Returns the next one."""
    tape, none = 0, first - first
    for number in range(first, last):
        verdict = _switch(pool, memory, tape, none, split(key, number), np.False_)[0]
        if verdict == MISS:
            return number
        if verdict == IMPOSSIBLE:
            output.layouts[number - first], output.log_weights[number - first] = IMPOSSIBLE, -math.inf
        else:
            tape = verdict
            _write(pool, tape, memory.values, output, number - first)
    return last
