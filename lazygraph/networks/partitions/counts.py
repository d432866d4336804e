"""A partition's sufficient statistics, and its probability with the rates and popularities integrated out.

A pair is joined when it has at least one of a Poisson(θᵢ θⱼ ω_rs) number of hidden links. Given those
numbers, the gamma prior on each rate ω_rs is conjugate. So is the prior on the popularities θ, which average
1 in each block: they are the block's size times a Dirichlet vector. Unseen links from a node to itself make
the exposure of a block to itself exactly size² / 2.
"""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, quick_log

# The hyperparameters come in three pairs, each of which enters one factor of the probability.
POPULARITY, INSIDE, BETWEEN = range(3)


class Links(NamedTuple):
    """The edges, followed by one loop for each node, with the hidden number of links on each."""

    starts: np.ndarray  # Node i's entries of `around` run from starts[i] to starts[i + 1].
    around: np.ndarray  # Rows (neighbour, edge).
    ends: np.ndarray  # Rows (i, j).
    number: np.ndarray
    degree: np.ndarray  # In links, a loop counting twice.


class Counts(NamedTuple):
    """A partition into blocks 0 to `used[0]` − 1."""

    label: np.ndarray
    used: np.ndarray
    size: np.ndarray
    degree: np.ndarray
    links: np.ndarray  # Between each two blocks, or inside one.
    hyper: np.ndarray  # A (shape, rate) row for each factor. A popularity shape of 0 means no correction.
    toward: np.ndarray  # Scratch: the links from the node being moved to each block...
    touched: np.ndarray  # ...and the used[1] blocks where that is not zero.


@inner(forceinline=True)
def tally(g: Links, c: Counts, i: int) -> None:
    """Count node i's links to each block."""
    for k in range(c.used[1]):
        c.toward[c.touched[k]] = 0.0
    found = 0
    for k in range(g.starts[i], g.starts[i + 1]):
        t = c.label[g.around[k, 0]]
        c.touched[found] = t
        found += c.toward[t] == 0.0
        c.toward[t] += g.number[g.around[k, 1]]
    c.used[1] = found


@inner(forceinline=True)
def shift(g: Links, c: Counts, i: int, s: int, sign: float) -> None:
    """Add the tallied node i to block s, or with a `sign` of −1 take it out."""
    for k in range(c.used[1]):
        t = c.touched[k]
        c.links[s, t] += sign * c.toward[t]
        c.links[t, s] = c.links[s, t]
    c.links[s, s] += sign * g.number[len(g.number) - len(c.label) + i]
    c.size[s] += sign
    c.degree[s] += sign * g.degree[i]
    c.label[i] = s


@inner(forceinline=True)
def _log_gamma(x: float) -> float:
    """log Γ(x), less a constant, to 1e-9 and without a branch: Stirling's series at x + 6."""
    y, inverse = x + 6, 1 / (x + 6)
    t, product = inverse * inverse, x * (x + 1) * (x + 2) * (x + 3) * (x + 4) * (x + 5)
    series = (1 / 12 - t * (1 / 360 - t * (1 / 1260 - t * (1 / 1680)))) * inverse
    return (y - 0.5) * quick_log(y) - y + series - quick_log(product)


@inner
def _log_rising(x: float, count: float) -> float:
    """log Γ(x + count) − log Γ(x)."""
    return _log_gamma(x + count) - _log_gamma(x)


@inner
def _popularity_term(shape: float, size: float, degree: float) -> float:
    if shape == 0.0 or degree == 0.0:
        return 0.0
    return degree * quick_log(size) - _log_rising(shape * size, degree)


@inner
def _rate_term(shape: float, rate: float, links: float, exposure: float) -> float:
    """log ∫ ω^links exp(−ω exposure) Gamma(ω; shape, rate) dω."""
    total = -shape * quick_log(1 + exposure / rate)
    if links:
        total += _log_rising(shape, links) - links * quick_log(rate + exposure)
    return total


@inner
def gain(c: Counts, s: int, degree: float, loops: float) -> float:
    """The change in log probability when the tallied node joins block s, but for the number of blocks."""
    n = c.size[s]
    shape, rate = c.hyper[BETWEEN, 0], c.hyper[BETWEEN, 1]
    total = 0.0
    for t in range(c.used[0]):
        other = c.size[t] if t != s else 0.0
        total -= (shape + c.links[s, t]) * quick_log(1 + other / (rate + n * other))
    inside = (c.hyper[INSIDE, 0] + c.links[s, s], c.hyper[INSIDE, 1] + n * n / 2)
    total -= inside[0] * quick_log(1 + (n + 0.5) / inside[1])
    product = n + 1  # The prior's factor. Each link then multiplies in its pair of blocks' expected rate.
    for k in range(c.used[1] + 1):
        t = c.touched[k] if k < c.used[1] else s
        if k == c.used[1]:
            top, bottom, new = inside[0], inside[1] + n + 0.5, c.toward[s] + loops
        elif t != s:
            top, bottom, new = shape + c.links[s, t], rate + (n + 1) * c.size[t], c.toward[t]
        else:
            continue
        if new > 12:
            total += _log_rising(top, new) - new * quick_log(bottom)
            continue
        inverse = 1 / bottom
        for link in range(int(new)):
            product *= (top + link) * inverse
        if not 1e-100 < product < 1e100:
            total += quick_log(product)
            product = 1.0
    a = c.hyper[POPULARITY, 0]
    total += _popularity_term(a, n + 1, c.degree[s] + degree) - _popularity_term(a, n, c.degree[s])
    return total + quick_log(product)


@inner
def merge_gain(c: Counts, r: int, s: int) -> float:
    """The change in log likelihood if blocks r and s were one."""
    n, m = c.size[r], c.size[s]
    shape, rate = c.hyper[BETWEEN, 0], c.hyper[BETWEEN, 1]
    total = -_rate_term(shape, rate, c.links[r, s], n * m)
    for t in range(c.used[0]):
        if t != r and t != s:
            total += _rate_term(shape, rate, c.links[r, t] + c.links[s, t], (n + m) * c.size[t])
            total -= _rate_term(shape, rate, c.links[r, t], n * c.size[t])
            total -= _rate_term(shape, rate, c.links[s, t], m * c.size[t])
    shape, rate, a = c.hyper[INSIDE, 0], c.hyper[INSIDE, 1], c.hyper[POPULARITY, 0]
    total += _rate_term(shape, rate, c.links[r, r] + c.links[s, s] + c.links[r, s], (n + m) * (n + m) / 2)
    total += _popularity_term(a, n + m, c.degree[r] + c.degree[s])
    for t in (r, s):
        total -= _rate_term(shape, rate, c.links[t, t], c.size[t] * c.size[t] / 2)
        total -= _popularity_term(a, c.size[t], c.degree[t])
    return total


@inner
def bounded_gamma(mean: float, shape: float) -> tuple[float, float]:
    """The shape and rate of a gamma prior for rates, with a mean below 4 and a tail that falls as exp(−ω).

    Small means are left nearly as they are. Much larger rates would all give the same cliques, and chains
    would wander among them.
    """
    mean = mean / (1 + mean / 4)
    return shape + mean, shape / mean + 1


@inner
def factor(g: Links, c: Counts, prior: np.ndarray, part: int, x: float, y: float) -> float:
    """Set one pair of hyperparameters from two standard normals, and return their factor's logarithm.

    `prior[part]` has the mean and sd of two logarithms, which for rates are of `bounded_gamma`'s arguments.
    For popularity the first is of its spread, and the second is positive where there is degree correction.
    """
    first, second = math.exp(prior[part, 0] + prior[part, 1] * x), prior[part, 2] + prior[part, 3] * y
    if part == POPULARITY:
        shape = rate = 1 / (first * first) if second > 0 else 0.0
    else:
        shape, rate = bounded_gamma(first, math.exp(second))
    c.hyper[part, 0], c.hyper[part, 1] = shape, rate
    total = 0.0
    for r in range(c.used[0]):
        if part == POPULARITY:
            total += _popularity_term(shape, c.size[r], c.degree[r])
        elif part == INSIDE:
            total += _rate_term(shape, rate, c.links[r, r], c.size[r] * c.size[r] / 2)
        else:
            for s in range(r):
                total += _rate_term(shape, rate, c.links[r, s], c.size[r] * c.size[s])
    if part == POPULARITY and shape > 0:
        for i in range(len(g.degree)):
            total += _log_gamma(shape + g.degree[i])
        total -= len(g.degree) * _log_gamma(shape)
    return total


@entry
def factors(g: Links, c: Counts, prior: np.ndarray, part: int, points: np.ndarray, out: np.ndarray) -> None:
    """`factor` at each row of `points`. The last row stays set."""
    for k in range(len(points)):
        out[k] = factor(g, c, prior, part, points[k, 0], points[k, 1])


@inner
def close_gap(c: Counts, r: int) -> None:
    """Give the number of the empty block r to the last block."""
    last = c.used[0] = c.used[0] - 1
    if r == last:
        return
    for i in range(len(c.label)):
        c.label[i] = r if c.label[i] == last else c.label[i]
    inside = c.links[last, last]
    for t in range(last + 1):
        c.links[r, t] = c.links[t, r] = c.links[last, t]
    for t in range(last + 1):
        c.links[last, t] = c.links[t, last] = 0.0
    c.links[r, r] = inside
    c.size[r], c.degree[r] = c.size[last], c.degree[last]
    c.size[last] = c.degree[last] = 0.0
