"""Stochastic processes. Each is infinite, and gives the same values in whatever order it is queried."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from lazygraph.programs.continuous import Exponential, Normal, Uniform
from lazygraph.programs.core import Prob, prob, sample
from lazygraph.programs.discrete import Bernoulli, Categorical, Poisson
from lazygraph.programs.distribution import FINITE, POSITIVE, RATE
from lazygraph.programs.lazy import Stream, memoize, unfold
from lazygraph.programs.values import cast, numeric, require

T = TypeVar("T")
Box = Sequence[tuple[float, float]]


def poisson_process(rate: float, start: float = 0.0) -> Prob[Stream[float]]:
    """The increasing stream of the points after `start`. `points.rank(t)` counts those up to `t`."""
    gap = Exponential(POSITIVE.check("a Poisson process's rate", rate))
    return unfold(lambda last: gap.map(lambda step: (last + step, last + step)), start)


def chinese_restaurant_process(alpha: float) -> Prob[Prob[int]]:
    """A restaurant: each draw from it seats a customer, and gives the table's label.

    Labels are the indices of Beta(1, alpha) sticks, so they may skip numbers. Minus the log of what is left
    of the stick is a Poisson process, and minus the log of a uniform is exponential.
    """
    breaks = poisson_process(POSITIVE.check("the concentration alpha", alpha))
    return breaks.map(lambda points: Exponential().map(points.rank))


@prob
def dirichlet_process(alpha: float, base: Prob[T]) -> Prob[T]:
    """A random discrete distribution, whose atoms are draws from `base`.

    >>> import lazygraph as lg
    >>> @lg.prob
    ... def tie():
    ...     urn = lg.sample(lg.dirichlet_process(3.0, lg.Normal()))
    ...     return lg.sample(urn) == lg.sample(urn)
    >>> round(float(lg.simulate(tie(), 50_000, seed=0).mean()), 2)  # 1 / (1 + alpha)
    0.25
    """
    return sample(chinese_restaurant_process(alpha)).map(sample(memoize(lambda _: base)))


def indian_buffet_process(alpha: float) -> Prob[Stream[frozenset[int]]]:
    """The stream of each customer's dishes. Each takes Poisson(alpha) of them, which may be none."""
    alpha = RATE.check("the buffet's alpha", alpha)

    @prob
    def customer(state: tuple[int, list[int]]) -> tuple[frozenset[int], tuple[int, list[int]]]:
        number, takers = state
        taken = [sample(Bernoulli(count / number)) for count in takers]
        taken += [True] * sample(Poisson(alpha / number))
        takers = [count + took for count, took in itertools.zip_longest(takers, taken, fillvalue=0)]
        return frozenset(dish for dish, took in enumerate(taken) if took), (number + 1, takers)

    return unfold(customer, (1, []))


@prob
def wiener_process() -> Callable[[float], float]:
    """Brownian motion on the whole line, with W(0) = 0.

    Lévy's construction: W at ±1, ±2, ±4 and so on, then Brownian bridges to midpoints until one is t.
    """
    noise = sample(memoize(lambda _: Normal()))

    def path(t: Any) -> Any:
        if np.ndim(t):
            return numeric("a path's value", [path(each) for each in t])
        t = float(FINITE.check("a Wiener process's time", t))
        if t == 0:
            return 0.0
        near, at_near, far = 0.0, 0.0, math.copysign(1.0, t)
        at_far = noise(far)
        while abs(far) < abs(t):
            near, at_near, far = far, at_far, 2 * far
            at_far = at_near + math.sqrt(abs(near)) * noise(far)
        while far != t:
            middle = (near + far) / 2
            at_middle = (at_near + at_far) / 2 + math.sqrt(abs(far - near)) / 2 * noise(middle)
            if abs(middle) < abs(t):
                near, at_near = middle, at_middle
            else:
                far, at_far = middle, at_middle
        return at_far

    return path


@prob
def gaussian_process(lengthscale: float = 1.0, sd: float = 1.0) -> Callable[[Any], float]:
    """A function of a number or a short vector, with covariance sd² exp(−|x − y|² / (2 lengthscale²)).

    It is white noise on a grid of half lengthscales, smoothed by a Gaussian bump. That gives the covariance
    to within 1e-7 sd², and unlike conditioning on earlier queries it does not depend on their order.
    """
    spacing = POSITIVE.check("a Gaussian process's lengthscale", lengthscale) / 2
    sd = POSITIVE.check("a Gaussian process's sd", sd)
    noise = sample(memoize(lambda _: Normal()))

    def function(x: Any) -> float:
        point = np.ravel(FINITE.check("a Gaussian process's argument", x) / spacing)
        require(
            len(point) <= 3,
            lambda: (
                f"a Gaussian process takes one point of up to 3 coordinates; got {len(point)}. "
                "For many points, call it on each"
            ),
        )
        axes = []
        for coordinate in point:
            cells = [cast(np.floor(coordinate), int) + offset for offset in range(-8, 10)]
            axes.append([(cell, np.exp(-((coordinate - cell) ** 2) / 4)) for cell in cells])
        total = sum(
            math.prod(bump for _, bump in corner) * noise(tuple(cell for cell, _ in corner))
            for corner in itertools.product(*axes)
        )
        return cast(sd * math.tau ** (-len(point) / 4) * total, float)

    return function


@prob
def mondrian_process(budget: float, box: Box, base: Prob[T]) -> Callable[[Sequence[float]], T]:
    """A function on `box`, a (low, high) pair for each axis, that is constant on the blocks of a random
    partition. Each block's value is a draw from `base`. Only the cuts around queried points are drawn."""
    RATE.check("a Mondrian process's budget", budget)
    sides = [POSITIVE.check("each side of a Mondrian process's box", high - low) for low, high in box]
    cost = sample(Exponential(sum(sides)))
    if cost > budget:
        value = sample(base)
        return lambda point: value
    axis = int(sample(Categorical([side / sum(sides) for side in sides])))
    low, high = box[axis]
    cut = sample(Uniform(low, high))
    halves = [[*box[:axis], side, *box[axis + 1 :]] for side in ((low, cut), (cut, high))]
    half = sample(memoize(lambda upper: mondrian_process(budget - cost, halves[upper], base)))
    return lambda point: half(bool(point[axis] > cut))(point)
