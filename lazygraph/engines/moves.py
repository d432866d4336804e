"""Metropolis–Hastings proposals and their acceptance. Both engines call these, and so walk the same chain.

A state is its sites in order of address. Every choice in a step is a function of the step's key, so a step
can be begun on one engine and taken again on the other.
"""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.engines.tuning import (
    CONFINED,
    HELD,
    JOINT_ODDS,
    JOINT_ROW,
    NARROW,
    RESTARTS,
    RESTARTS_ACCEPTED,
    SCATTER_ODDS,
    STRIDE,
    WALKED,
    P,
    Tuning,
    adapt,
    row_of,
)
from lazygraph.programs.noise import normal_at, split, uniform_at
from lazygraph.support.jit import kernel

REDRAW = 0  # One or a few sites, picked uniformly, are redrawn from the prior.
WALK = 1  # One site takes a random step.
HOLD = 2  # The same, while the normal draws that depend on it keep their values.
JOINT = 3  # All tightly constrained sites step along the difference of two warm-up states.
SCATTER = 4  # Each site is redrawn with some probability.
RESTART = 5  # All of them are.


class Move(NamedTuple):
    """Room for a proposal: which sites move, where to, and the change in their log prior."""

    site: np.ndarray
    target: np.ndarray
    log_prior: np.ndarray


def room_for(sites: int) -> Move:
    """Buffers for any proposal from a state of up to `sites` sites."""
    return Move(np.zeros(sites + 8, np.int64), np.zeros(sites + 8), np.zeros(sites + 8))


@kernel(_nrt=False, forceinline=True)
def propose(
    key: int,
    step: int,
    addresses: np.ndarray,
    slots: np.ndarray,
    z: np.ndarray,
    n: int,
    tuning: Tuning,
    move: Move,
) -> tuple[int, int]:
    """Fill `move` for the state whose i-th site is `z[slots[i]]`. Returns its kind and how many move."""
    odds, sizes, dice = tuning.odds, tuning.sizes, split(key, -2)
    if odds[STRIDE] and step % int(odds[STRIDE]) == 0:
        _remember(step // int(odds[STRIDE]), addresses, slots, z, n, tuning.known, tuning.history)
    choice, detail = uniform_at(dice, 0), uniform_at(dice, 1)
    # A mirror image z → −z keeps the prior too, and joins modes that a symmetry keeps far apart.
    mirror = odds[P] == 0 and dice & 7 == 0
    if odds[P] > 0 or n == 0 or choice < odds[SCATTER_ODDS]:
        p, count = odds[P] if odds[P] > 0 else min(1.0, 3 * detail), 0
        # Half the time the most tightly pinned sites are spared, so that the others can jump together.
        spared = 1 - 6 * uniform_at(dice, 3) if odds[P] == 0 and dice & 8 else -math.inf
        for i in range(n):
            if spared > -math.inf and sizes[row_of(tuning.owners, addresses[i]), WALKED] < spared:
                continue
            if p == 1 or uniform_at(dice, 4 + i) < p:
                move.site[count] = i
                move.target[count] = -z[slots[i]] if mirror else normal_at(key, addresses[i])
                count += 1
        return RESTART if count == n and not mirror else SCATTER, count
    # The size varies widely about the tuned one, since one size seldom suits a whole posterior.
    noise, spread = normal_at(dice, 2), 0.3 + 2 * detail * detail
    if choice < odds[SCATTER_ODDS] + odds[JOINT_ODDS]:
        return JOINT, _joint(dice, noise * spread, addresses, slots, z, n, tuning, move)
    choice = uniform_at(dice, 3)
    if choice < 0.25:
        count = 1 if choice > 0.1 else 2 if choice > 0.02 else 3 if choice > 0.005 else 4
        for k in range(count):
            i = move.site[k] = int(uniform_at(dice, 4 + k) * n)
            move.target[k] = -z[slots[i]] if mirror else normal_at(key, addresses[i])
        return REDRAW, count
    i = int(uniform_at(dice, 4) * n)
    row = row_of(tuning.owners, addresses[i])
    walk, held = sizes[row, WALKED], sizes[row, HELD]
    # Whichever of the two allows this site longer steps is used more.
    kind, size = (HOLD, held) if choice < 0.625 + 0.15 * max(-2, min(held - walk, 2)) else (WALK, walk)
    size = math.exp(size) * spread
    if size < 0.8:
        _shift(move, 0, i, z[slots[i]], size * noise)
    else:  # A long step turns towards a fresh draw instead, which keeps the prior and stays out of its tails.
        keep = max(1 - size * size / 4, 0.0)
        move.site[0], move.log_prior[0] = i, 0.0
        move.target[0] = keep * z[slots[i]] + math.sqrt(1 - keep * keep) * noise
    return kind, 1


@kernel(_nrt=False, forceinline=True)
def accept(
    key: int,
    kind: int,
    count: int,
    log_ratio: float,
    addresses: np.ndarray,
    n: int,
    new_addresses: np.ndarray,
    new_n: int,
    tuning: Tuning,
    move: Move,
) -> bool:
    """Decide a proposal, given its log weight ratio. `new_n` is −1 if it reads the same sites as before."""
    for k in range(count if kind < SCATTER else 0):
        if new_n < 0 or _find(new_addresses, new_n, addresses[move.site[k]]) >= 0:
            log_ratio += move.log_prior[k] if kind != REDRAW else 0.0
        elif kind == REDRAW:
            log_ratio = -math.inf  # The way back cannot pick a site that is gone.
    if new_n >= 0 and (kind == HOLD or tuning.odds[CONFINED]):
        log_ratio = -math.inf
    elif new_n >= 0 and kind <= WALK:
        # A site was picked with probability 1/n, and the way back picks it with probability 1/new_n.
        log_ratio += count * math.log(n / new_n)
    accepted = log_ratio >= 0 or (log_ratio > -40 and uniform_at(key, -3) < math.exp(log_ratio))
    if tuning.odds[STRIDE] and kind == RESTART:
        tuning.odds[RESTARTS] += 1
        tuning.odds[RESTARTS_ACCEPTED] += accepted
    if tuning.odds[STRIDE] and WALK <= kind <= JOINT and count:
        row = JOINT_ROW if kind == JOINT else row_of(tuning.owners, addresses[move.site[0]])
        adapt(tuning.sizes, row, HELD if kind == HOLD else WALKED, accepted)
    return accepted


@kernel(_nrt=False, forceinline=True)
def _shift(move: Move, k: int, i: int, z: float, by: float) -> None:
    move.site[k], move.target[k], move.log_prior[k] = i, z + by, -by * (z + 0.5 * by)


@kernel(_nrt=False, forceinline=True)
def _joint(
    dice: int,
    jitter: float,
    addresses: np.ndarray,
    slots: np.ndarray,
    z: np.ndarray,
    n: int,
    tuning: Tuning,
    move: Move,
) -> int:
    known, history, sizes = tuning.known, tuning.history, tuning.sizes
    first, second = int(uniform_at(dice, 3) * len(history)), int(uniform_at(dice, 4) * len(history))
    size, longest, count = math.exp(sizes[JOINT_ROW, WALKED]) * jitter, 0.0, 0
    for column in range(len(known)):
        if sizes[row_of(tuning.owners, known[column]), WALKED] < NARROW:
            longest = np.fmax(longest, abs(history[first, column] - history[second, column]))
    if abs(size) * longest > 2:  # Longer steps mostly land far in the prior's tails, where runs can be huge.
        size = math.copysign(2 / longest, size)
    for column in range(len(known)):
        by = size * (history[first, column] - history[second, column])
        if abs(by) > 0 and sizes[row_of(tuning.owners, known[column]), WALKED] < NARROW:
            i = _find(addresses, n, known[column])
            if i >= 0:
                _shift(move, count, i, z[slots[i]], by)
                count += 1
    return count


@kernel(_nrt=False)
def _remember(
    turn: int,
    addresses: np.ndarray,
    slots: np.ndarray,
    z: np.ndarray,
    n: int,
    known: np.ndarray,
    history: np.ndarray,
) -> None:
    for column in range(len(known)):
        i = _find(addresses, n, known[column])
        history[turn % len(history), column] = z[slots[i]] if i >= 0 else math.nan


@kernel(_nrt=False)
def _find(addresses: np.ndarray, n: int, address: int) -> int:
    low, high = 0, n
    while low < high:
        middle = (low + high) >> 1
        if addresses[middle] < address:
            low = middle + 1
        else:
            high = middle
    return low if low < n and addresses[low] == address else -1
