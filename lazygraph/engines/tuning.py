"""What warm-up learns: each site's step sizes, recent states, and how often to try each move."""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.support.jit import kernel

# The entries of Tuning.odds. P is the caller's own scatter probability, which replaces every other move, and
# CONFINED rejects every move that changes the set of sites.
P, CONFINED, SCATTER_ODDS, JOINT_ODDS, STRIDE, RESTARTS, RESTARTS_ACCEPTED = range(7)
# The columns of Tuning.sizes: the log step sizes of two kinds of move, each followed by its number of tries.
WALKED, HELD = 0, 2
JOINT_ROW = -1
NARROW = 0.3  # The log step size below which a site counts as tightly constrained.


class Tuning(NamedTuple):
    """It is still learning while `odds[STRIDE]` is not zero."""

    odds: np.ndarray
    owners: np.ndarray  # A hash table of addresses, at most half full. Sites that are not in it share rows.
    sizes: np.ndarray  # A row for each of `owners`, and a last one for the joint move.
    known: np.ndarray  # The addresses whose values `history` holds, sorted.
    history: np.ndarray  # (states, known): a ring that is written every STRIDE steps. NaN where absent.


def untuned(sites: int, p: float | None = None) -> Tuning:
    """The tuning that a chain of about `sites` sites starts with."""
    rows, odds = 1 << max(10, (4 * sites).bit_length()), np.zeros(7)
    odds[[P, SCATTER_ODDS]] = p or 0.0, _scatter_odds(sites, 0)
    return Tuning(
        odds, np.zeros(rows, np.int64), np.zeros((rows + 1, 4)), np.zeros(0, np.int64), np.zeros((0, 0))
    )


def thawed(tuning: Tuning, addresses: list[int], steps: int) -> Tuning:
    """A copy that learns over the next `steps` steps of a chain whose sites are now `addresses`."""
    known, owners, sizes = np.array(sorted(addresses), np.int64), tuning.owners.copy(), tuning.sizes.copy()
    for address in known[: max(len(owners) // 2 - np.count_nonzero(owners), 0)].tolist():
        owners[row_of(owners, address)] = address
    states = len(tuning.history) or min(max(2**19 // (len(known) + 1), 16), 64 + 8 * len(known), 512)
    history = np.full((states, len(known)), np.nan)
    _, old, new = np.intersect1d(tuning.known, known, assume_unique=True, return_indices=True)
    history[:, new] = tuning.history[:, old] if len(old) else np.nan
    sizes[:, 1::2] = np.minimum(sizes[:, 1::2], 50)  # The chain may have moved on, so adapt briskly again.
    tuning = frozen(Tuning(tuning.odds, owners, sizes, known, history))
    tuning.odds[STRIDE] = max(steps // states, 1)
    tuning.odds[RESTARTS:] /= 2  # Earlier windows count for less.
    return tuning


def frozen(tuning: Tuning) -> Tuning:
    """`tuning` with its learning stopped, and the moves' odds set from what it learned."""
    odds, sites = tuning.odds.copy(), max(len(tuning.known), 1)
    scatter = _scatter_odds(sites, odds[RESTARTS_ACCEPTED] / (odds[RESTARTS] + 10))
    odds[[SCATTER_ODDS, JOINT_ODDS, STRIDE]] = scatter, (1 - scatter) * _joint_odds(tuning), 0
    return tuning._replace(odds=odds)


def _scatter_odds(sites: int, restarts_accepted: float) -> float:
    """Rare, unless restarts are often accepted: each one then gives an independent draw.

    A move of all sites costs up to a sweep of single ones, so it never comes over ten times a sweep.
    """
    return max(min(0.06, 0.5 / max(sites, 1)), min(6 * restarts_accepted, 0.7, 10 / max(sites, 1)))


def _joint_odds(tuning: Tuning) -> float:
    """High if some site is slow on its own, and the joint move takes it further for the same work."""
    sites = len(tuning.known)
    sizes = tuning.sizes[[row_of(tuning.owners, address) for address in tuning.known.tolist()]]
    narrow = sizes[:, WALKED] < NARROW
    if narrow.sum() < 2:
        return 0.0
    # Squared jumps, in posterior standard deviations.
    spread = np.nan_to_num(np.fmax.reduce(tuning.history) - np.fmin.reduce(tuning.history)) / 5
    single = np.min((np.exp(2 * sizes[:, [WALKED, HELD]].max(axis=1)) / (spread**2 + 1e-60))[narrow])
    joint = 3 * math.exp(2 * tuning.sizes[JOINT_ROW, WALKED]) * math.sqrt(sites)
    return min(0.65, 8 / sites) if single < min(1, joint) else min(0.15, 1 / sites)


@kernel(_nrt=False, forceinline=True)
def row_of(owners: np.ndarray, address: int) -> int:
    """A site's row in `Tuning.sizes`."""
    row = (address * 0x9E3779B1 >> 16) & (
        len(owners) - 1
    )  # Siblings' addresses are consecutive: scatter them.
    while owners[row] != address and owners[row] != 0:
        row = (row + 1) & (len(owners) - 1)
    return row


@kernel(_nrt=False, forceinline=True)
def adapt(sizes: np.ndarray, row: int, column: int, accepted: bool) -> None:
    """Lengthen a step after a success and shorten it after a failure, by less as the tries add up."""
    target, longest = (0.3, 0.3) if row == JOINT_ROW else (0.42, 1.5)
    sizes[row, column + 1] += 1
    gain = max(2 / math.sqrt(sizes[row, column + 1] + 3), 0.05)
    sizes[row, column] = max(-35.0, min(sizes[row, column] + gain * (accepted - target), longest))
