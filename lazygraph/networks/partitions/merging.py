"""The move that merges two blocks or splits one."""

import math

import numpy as np

from lazygraph.networks.arithmetic import inner, uniform
from lazygraph.networks.partitions.counts import Counts, Links, close_gap, merge_gain
from lazygraph.networks.partitions.moves import choose

_SCANS = 3  # Restricted Gibbs scans that prepare a split.


@inner
def _launch(g: Links, side: np.ndarray, queue: np.ndarray, i: int, j: int) -> None:
    """Give each member (side 2) the side of whichever of i and j reaches it first."""
    queue[0], queue[1] = i, j
    done, found = 0, 2
    while done < found:
        v = queue[done]
        done += 1
        for k in range(g.starts[v], g.starts[v + 1]):
            w = g.around[k, 0]
            if side[w] == 2:
                side[w], queue[found] = side[v], w
                found += 1


@inner
def _split(
    g: Links, c: Counts, work: np.ndarray, i: int, j: int, s: int, replay: bool, rng: np.ndarray
) -> float:
    """Deal out i's and j's blocks between i's and s, and return the log probability of the last scan.

    This is Jain and Neal's (2004) proposal. With `replay`, the last scan leads back to the present partition.
    """
    members, before, side, queue = work[0], work[1], work[2], work[3]
    r, count = c.label[i], 0
    for v in range(len(c.label)):
        side[v] = 0
        if (c.label[v] == r or c.label[v] == s) and v != i and v != j:
            members[count], before[v], side[v] = v, c.label[v], 2
            count += 1
    side[j] = 1
    if uniform(rng) < 0.6:
        _launch(g, side, queue, i, j)
    share = uniform(rng)
    choose(g, c, j, r, s, math.inf, 0.0)
    log_chance = 0.0
    for scan in range(-1, _SCANS + 1):
        for k in range(count):
            v, u = members[k], uniform(rng)
            bias, threshold = 0.0, math.log(u / (1 - u))
            if scan < 0:
                bias = math.inf if side[v] == 1 or (side[v] == 2 and u < share) else -math.inf
            elif scan == _SCANS and replay:
                threshold = -math.inf if before[v] == s else math.inf
            odds = choose(g, c, v, r, s, bias, threshold)
            if scan == _SCANS:
                odds = odds if c.label[v] == s else -odds
                log_chance += min(odds, 0.0) - math.log1p(math.exp(-abs(odds)))
    return log_chance


@inner
def merge_or_split(
    g: Links, c: Counts, log_v: np.ndarray, work: np.ndarray, greedy: bool, rng: np.ndarray
) -> None:
    """Pick two nodes, and offer to merge their blocks or to split the one that they share.

    `greedy` is for warm-up only: it merges two large blocks whenever the likelihood hardly tells them apart.
    Small ones that look alike are often both real, and merge readily enough if they are not.
    """
    n = len(c.label)
    i = j = int(uniform(rng) * n)
    for _ in range(int(uniform(rng) * 4)):
        if g.starts[j + 1] > g.starts[j]:
            j = g.around[g.starts[j] + int(uniform(rng) * (g.starts[j + 1] - g.starts[j])), 0]
    if j == i:
        j = int(uniform(rng) * n)
    r, s, blocks = c.label[i], c.label[j], c.used[0]
    splitting = r == s
    union = c.size[r] + (0.0 if splitting else c.size[s])
    if i == j or (splitting and (greedy or log_v[blocks + 1] == -math.inf)):
        return
    # Large blocks are costly, so they are tried less often. The union is the same before and after.
    if not greedy and uniform(rng) * union > 10 + n / 16:
        return
    log_chance, threshold = 0.0, math.log(uniform(rng))
    if splitting:
        s, blocks = blocks, blocks + 1
        c.used[0] = blocks
        log_chance = _split(g, c, work, i, j, s, not splitting, rng)
    odds = merge_gain(c, r, s)
    if greedy:
        merged = odds > -math.log(union) and union > min(max(n / 8, 30), 80)
    else:
        odds += math.lgamma(union + 1) - math.lgamma(c.size[r] + 1) - math.lgamma(c.size[s] + 1)
        odds += log_v[blocks - 1] - log_v[blocks]
        if splitting:
            merged = threshold >= -odds - log_chance
        else:  # The way back has a probability of at most 1, so most merges fail without it.
            merged = threshold < odds and threshold < odds + _split(g, c, work, i, j, s, not splitting, rng)
    if merged:
        for v in range(n):
            if c.label[v] == s:
                choose(g, c, v, r, s, -math.inf, 0.0)
        close_gap(c, s)
