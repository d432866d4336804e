"""One round of every move."""

import math

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, uniform
from lazygraph.networks.partitions.counts import Counts, Links, gain, shift, tally
from lazygraph.networks.partitions.merging import merge_or_split
from lazygraph.networks.partitions.moves import move_nodes, redraw_edge, redraw_hyper


@inner
def _label_chances(
    g: Links,
    c: Counts,
    log_v: np.ndarray,
    free: np.ndarray,
    asked: np.ndarray,
    chance: np.ndarray,
    work: np.ndarray,
) -> None:
    """Add to `chance` the probability, given all else, that each `asked` node is grouped as in a reference.

    A node that is not free holds its reference block's number in `asked`, as −2 − number. An asked node is
    grouped rightly if it is with those of its reference block or, where none is left, with none of any.
    """
    home, held = work[0], work[1]
    for r in range(len(c.size)):
        home[r], held[r] = -1, 0
    for i in range(len(c.label)):
        if not free[i]:
            home[int(-2 - asked[i])], held[c.label[i]] = c.label[i], 1
    for i in range(len(c.label)):
        if asked[i] >= 0:
            r, target = c.label[i], home[int(asked[i])]
            tally(g, c, i)
            shift(g, c, i, r, -1.0)
            others = c.used[0] - (c.size[r] == 0)
            loops = g.number[len(g.number) - len(c.label) + i]
            here = gain(c, r, g.degree[i], loops) + log_v[others + (c.size[r] == 0)]
            total = right = 0.0
            for s in range(others + 1):
                odds = gain(c, s, g.degree[i], loops) + log_v[others + (c.size[s] == 0)] - here
                weight = math.exp(min(odds, 600.0))
                total += weight
                right += weight if s == target or (target < 0 and not held[s]) else 0.0
            chance[i] += right / total
            shift(g, c, i, r, 1.0)


@entry
def sweep(
    g: Links,
    c: Counts,
    prior: np.ndarray,
    sites: np.ndarray,
    log_v: np.ndarray,
    work: np.ndarray,
    rng: np.ndarray,
    stray: float,
    periods: np.ndarray,
    first: int,
    attempts: int,
    greedy: bool,
    free: np.ndarray,
    asked: np.ndarray,
    chance: np.ndarray,
    trace: np.ndarray,
) -> None:
    """One round of every move for each row of `trace`, which gets the number of blocks and `sites`.

    The rounds are numbered from `first`. The links, the hyperparameters, and of those the pair for the rates
    between blocks, move once in so many `periods`.

    `free`, `asked` and `chance` have an entry for each node, then for each edge and loop. The last two are
    empty except while estimating the evidence.
    """
    n = len(c.label)
    for row in range(len(trace)):
        turn = first + row
        relink = turn % periods[0] == 0
        for k in range(n, len(free)):
            number = asked[k] if len(asked) else -1.0
            if free[k] and (relink or number >= 0):
                wanted = redraw_edge(g, c, k - n, uniform(rng), number)
                if wanted:
                    chance[k] += wanted
        if turn % periods[1] == 0:
            redraw_hyper(g, c, prior, sites, 2 + (turn % periods[2] == 0), rng)
        trace[row, 0] = c.used[0]
        for k in range(6):
            trace[row, 1 + k] = sites[k // 2, k % 2]
        if len(log_v) > 3:  # There is room for more than one block.
            move_nodes(g, c, log_v, free, stray, rng)
        for _ in range(attempts):
            merge_or_split(g, c, log_v, work, greedy, rng)
        if len(asked):
            _label_chances(g, c, log_v, free, asked, chance, work)
