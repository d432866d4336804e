"""Moves that leave the block model's posterior unchanged: of one node, of one edge's links, of two blocks."""

import math

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, normal, uniform
from lazygraph.networks.partitions.counts import (
    BETWEEN,
    INSIDE,
    POPULARITY,
    Counts,
    Links,
    close_gap,
    factor,
    gain,
    merge_gain,
    shift,
    tally,
)

_SCANS = 3  # Restricted Gibbs scans that prepare a split.


@inner
def _choose(g: Links, c: Counts, i: int, r: int, s: int, bias: float, threshold: float) -> float:
    """Put node i in block r or s: in s if its log odds plus `bias`, which is returned, exceed `threshold`."""
    tally(g, c, i)
    shift(g, c, i, c.label[i], -1.0)
    loops = g.number[len(g.number) - len(c.label) + i]
    odds = bias
    if abs(bias) < math.inf:
        odds += gain(c, s, g.degree[i], loops) - gain(c, r, g.degree[i], loops)
    shift(g, c, i, s if threshold < odds else r, 1.0)
    return odds


@inner
def move_nodes(
    g: Links, c: Counts, log_v: np.ndarray, free: np.ndarray, stray: float, rng: np.ndarray
) -> None:
    """Offer each free node a neighbour's block or, with probability `stray`, any block or a new one."""
    for i in range(len(c.label)):
        if not free[i]:
            continue
        r, first, degree = c.label[i], g.starts[i], g.starts[i + 1] - g.starts[i]
        alone = c.size[r] == 1
        others = c.used[0] - alone
        anywhere = stray if degree else 1.0
        u = uniform(rng)
        if u < anywhere:
            s = int(u / anywhere * (others + 1))
        else:
            s = c.label[g.around[first + int(uniform(rng) * degree), 0]]
        opening = s == c.used[0]
        if s == r or (opening and log_v[s + 1] == -math.inf):
            continue
        here = there = 0
        for k in range(first, first + degree):
            t = c.label[g.around[k, 0]]
            here += t == r
            there += t == s
        floor, each = anywhere / (others + 1), (1 - anywhere) / max(degree, 1)
        bias = log_v[others + opening] - log_v[others + alone]
        _choose(g, c, i, r, s, bias, math.log(uniform(rng) * (floor + each * there) / (floor + each * here)))
        c.used[0] += opening and c.label[i] == s
        if c.size[r] == 0:
            close_gap(c, r)


@inner(forceinline=True)
def _add_links(g: Links, c: Counts, edge: int, change: float) -> None:
    i, j = g.ends[edge, 0], g.ends[edge, 1]
    r, s = c.label[i], c.label[j]
    g.number[edge] += change
    g.degree[i] += change
    g.degree[j] += change
    c.degree[r] += change
    c.degree[s] += change
    c.links[r, s] += change
    c.links[s, r] = c.links[r, s]


@inner
def redraw_links(
    g: Links, c: Counts, free: np.ndarray, asked: np.ndarray, chance: np.ndarray, rng: np.ndarray
) -> None:
    """Gibbs-sample the links on each free edge or loop. Add to `chance` that of the number `asked`, if any."""
    a = c.hyper[POPULARITY, 0]
    for edge in range(len(g.number)):
        if not free[edge]:
            continue
        i, j = g.ends[edge, 0], g.ends[edge, 1]
        r, s = c.label[i], c.label[j]
        loop, same = 1.0 * (i == j), 1.0 * (r == s)
        least = 1 - loop
        extra = g.number[edge] - least
        part = INSIDE if r == s else BETWEEN
        area = c.size[r] * c.size[s]
        scale = (1 - loop / 2) / (c.hyper[part, 1] + area * (1 - same / 2))
        shape = c.hyper[part, 0] + c.links[r, s]
        # The terms are summed once for their total, and again up to a uniform share of it.
        total, stop, more, wanted = 0.0, math.inf, 0.0, 0.0
        for _ in range(2):
            term, total, more = 1.0, 1.0, 0.0
            while total < stop:
                if len(asked) and least + more == asked[edge] and stop == math.inf:
                    wanted = term
                d = more - extra
                top, bottom = (shape + d) * scale, least + more + 1
                if a > 0:
                    own, block = d * (1 + loop), d * (1 + same)
                    top *= area * (a + g.degree[i] + own) * (a + g.degree[j] + own + loop)
                    bottom *= (a * c.size[r] + c.degree[r] + block) * (
                        a * c.size[s] + c.degree[s] + block + same
                    )
                term *= top / bottom
                total += term
                more += 1
                if (term < 1e-6 * total and d >= 0) or total > 1e290:
                    break
            if stop == math.inf:
                stop = total * uniform(rng)
                if wanted:
                    chance[edge] += wanted / total
        if more != extra:
            _add_links(g, c, edge, more - extra)


@inner
def redraw_hyper(g: Links, c: Counts, prior: np.ndarray, sites: np.ndarray, rng: np.ndarray) -> float:
    """One Metropolis step, of a random size, on each hyperparameter. Return the log likelihood."""
    total = 0.0
    for part in range(3):
        current = -math.inf
        for k in range(-1, 2):  # The first round only scores the present values.
            step = math.exp(-5 * uniform(rng) ** 2) if k >= 0 else 0.0
            kept, noise = math.sqrt(1 - step * step), step * normal(rng)
            x = kept * sites[part, 0] + noise if k == 0 else sites[part, 0]
            y = kept * sites[part, 1] + noise if k == 1 else sites[part, 1]
            shape, rate = c.hyper[part, 0], c.hyper[part, 1]
            proposed = factor(g, c, prior, part, x, y)
            if math.log(uniform(rng)) < proposed - current:
                sites[part, 0], sites[part, 1], current = x, y, proposed
            else:
                c.hyper[part, 0], c.hyper[part, 1] = shape, rate
        total += current
    return total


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
    _choose(g, c, j, r, s, math.inf, 0.0)
    log_chance = 0.0
    for scan in range(-1, _SCANS + 1):
        for k in range(count):
            v, u = members[k], uniform(rng)
            bias, threshold = 0.0, math.log(u / (1 - u))
            if scan < 0:
                bias = math.inf if side[v] == 1 or (side[v] == 2 and u < share) else -math.inf
            elif scan == _SCANS and replay:
                threshold = -math.inf if before[v] == s else math.inf
            odds = _choose(g, c, v, r, s, bias, threshold)
            if scan == _SCANS:
                odds = odds if c.label[v] == s else -odds
                log_chance += min(odds, 0.0) - math.log1p(math.exp(-abs(odds)))
    return log_chance


@inner
def merge_or_split(
    g: Links, c: Counts, log_v: np.ndarray, work: np.ndarray, greedy: bool, rng: np.ndarray
) -> None:
    """Pick two nodes, and offer to merge their blocks or to split the one that they share.

    `greedy` is for warm-up only: it merges two blocks whenever the likelihood hardly tells them apart.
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
        merged = odds > -math.log(union)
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
                _choose(g, c, v, r, s, -math.inf, 0.0)
        close_gap(c, s)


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
    attempts: int,
    greedy: bool,
    free: np.ndarray,
    asked: np.ndarray,
    chance: np.ndarray,
    trace: np.ndarray,
) -> None:
    """One round of every move for each row of `trace`, which gets the log likelihood, blocks and `sites`.

    `free`, `asked` and `chance` have an entry for each node, then for each edge and loop. The last two are
    empty except while estimating the evidence.
    """
    n = len(c.label)
    for row in range(len(trace)):
        if len(asked) or row % 3 == 0:
            redraw_links(g, c, free[n:], asked[n:], chance[n:], rng)
        trace[row, 0] = redraw_hyper(g, c, prior, sites, rng)
        trace[row, 1] = c.used[0]
        for k in range(6):
            trace[row, 2 + k] = sites[k // 2, k % 2]
        move_nodes(g, c, log_v, free, stray, rng)
        for _ in range(attempts):
            merge_or_split(g, c, log_v, work, greedy, rng)
        if len(asked):
            _label_chances(g, c, log_v, free, asked, chance, work)
