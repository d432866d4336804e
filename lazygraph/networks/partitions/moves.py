"""Moves that leave the posterior unchanged: of one edge's links, of one node, and of the hyperparameters."""

import math

import numpy as np

from lazygraph.networks.arithmetic import inner, normal, uniform
from lazygraph.networks.partitions.counts import (
    BETWEEN,
    INSIDE,
    POPULARITY,
    Counts,
    Links,
    close_gap,
    factor,
    gain,
    shift,
    tally,
)


@inner
def choose(g: Links, c: Counts, i: int, r: int, s: int, bias: float, threshold: float) -> float:
    """Put node i in block r or s: in s if its log odds plus `bias`, which is returned, exceed `threshold`."""
    tally(g, c, i)
    shift(g, c, i, c.label[i], -1.0)
    loops = g.number[len(g.number) - len(c.label) + i]
    odds = bias
    if abs(bias) < math.inf:
        odds += gain(c, s, g.degree[i], loops) - gain(c, r, g.degree[i], loops)
    shift(g, c, i, s if threshold < odds else r, 1.0)
    return odds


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


@inner(forceinline=True)
def redraw_edge(g: Links, c: Counts, edge: int, u: float, asked: float) -> float:
    """Set an edge's or a loop's number of links to the `u` quantile of its conditional distribution.

    Return that distribution's probability of the number `asked`.
    """
    i, j = g.ends[edge, 0], g.ends[edge, 1]
    r, s = c.label[i], c.label[j]
    loop, same = 1.0 * (i == j), 1.0 * (r == s)
    least = 1 - loop
    extra = g.number[edge] - least
    part, area, a = INSIDE if r == s else BETWEEN, c.size[r] * c.size[s], c.hyper[POPULARITY, 0]
    scale = (1 - loop / 2) / (c.hyper[part, 1] + area * (1 - same / 2))
    shape = c.hyper[part, 0] + c.links[r, s]
    whole, wanted, more = math.inf, 0.0, 0.0
    for again in range(2):  # The terms are summed once for their total, and again up to a share of it.
        term, total, more, stop = 1.0, 1.0, 0.0, u * whole if again else whole
        while total < stop:
            wanted = term if least + more == asked else wanted
            d = more - extra
            top, bottom = (shape + d) * scale, least + more + 1
            if a > 0:
                own, block = d * (1 + loop), d * (1 + same)
                top *= area * (a + g.degree[i] + own) * (a + g.degree[j] + own + loop)
                bottom *= (a * c.size[r] + c.degree[r] + block) * (a * c.size[s] + c.degree[s] + block + same)
            term *= top / bottom
            total += term
            more += 1
            if (term < 1e-5 * total and least + more > asked) or total > 1e290:
                break
        whole = whole if again else total
    if more != extra:
        _add_links(g, c, edge, more - extra)
    return wanted / whole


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
        threshold = math.log(uniform(rng) * (floor + each * there) / (floor + each * here))
        choose(g, c, i, r, s, bias, threshold)
        c.used[0] += opening and c.label[i] == s
        if c.size[r] == 0:
            close_gap(c, r)


@inner
def redraw_hyper(
    g: Links, c: Counts, prior: np.ndarray, sites: np.ndarray, parts: int, rng: np.ndarray
) -> None:
    """Two Metropolis steps on each site of the first `parts`, of random sizes that shrink with the edges."""
    for part in range(parts):
        current = -math.inf
        for k in range(-1, 4):  # The first round only scores the present values.
            step = (4.0 * len(g.number)) ** (-uniform(rng) / 2) if k >= 0 else 0.0
            kept, noise = math.sqrt(1 - step * step), step * normal(rng)
            x = kept * sites[part, 0] + noise if k % 2 == 0 else sites[part, 0]
            y = kept * sites[part, 1] + noise if k % 2 else sites[part, 1]
            shape, rate = c.hyper[part, 0], c.hyper[part, 1]
            proposed = factor(g, c, prior, part, x, y)
            if math.log(uniform(rng)) < proposed - current:
                sites[part, 0], sites[part, 1], current = x, y, proposed
            else:
                c.hyper[part, 0], c.hyper[part, 1] = shape, rate
