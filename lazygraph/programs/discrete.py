"""Discrete distributions. Their draws are Python bools and ints."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import betaln, gammaln, ndtr, ndtri, xlog1py, xlogy

from lazygraph.programs.continuous import Normal
from lazygraph.programs.core import sample
from lazygraph.programs.distribution import (
    COUNT,
    INTEGER,
    PROBABILITY,
    RATE,
    Distribution,
    Real,
    Scalar,
    observed,
)
from lazygraph.programs.special import call, count_quantile
from lazygraph.programs.values import cast, concrete, is_symbolic, log, require
from lazygraph.support.errors import InputError


def _whole_between(x: Any, low: Any, high: Any) -> Any:
    return (x >= low) & (x <= high) & (np.floor(x) == x)


@dataclass(frozen=True)
class Bernoulli(Scalar[bool]):
    """True with probability `p`."""

    p: Real = 0.5
    domains: ClassVar = {"p": PROBABILITY}

    def from_normal(self, z: Any) -> bool:
        return z > -cast(ndtri(self.p), float)

    def log_density(self, x: Any) -> Any:
        return log(np.where(x == 1, self.p, np.where(x == 0, 1 - self.p, 0.0)))


@dataclass(frozen=True)
class Binomial(Scalar[int]):
    """The number of successes in `n` trials of probability `p`."""

    n: Real
    p: Real
    domains: ClassVar = {"n": COUNT, "p": PROBABILITY}

    def from_normal(self, z: Any) -> int:
        return cast(call(count_quantile, z, self.n, self.p), int)

    def log_density(self, x: Any) -> Any:
        inside = _whole_between(x, 0, self.n)
        k = np.where(inside, x, 0.0)
        log_ways = -np.log1p(self.n) - betaln(self.n - k + 1, k + 1)
        return np.where(inside, log_ways + xlogy(k, self.p) + xlog1py(self.n - k, -self.p), -math.inf)


@dataclass(frozen=True)
class Poisson(Scalar[int]):
    """The Poisson distribution with mean `rate`."""

    rate: Real
    domains: ClassVar = {"rate": RATE}

    def from_normal(self, z: Any) -> int:
        require(
            self.rate <= 1e15,
            lambda: f"to draw, Poisson's rate must be at most 1e15; got {concrete(self.rate):g}",
        )
        return cast(call(count_quantile, z, math.inf, self.rate), int)

    def log_density(self, x: Any) -> Any:
        inside = _whole_between(x, 0, 1e300)
        k = np.where(inside, x, 0.0)
        return np.where(
            inside, xlogy(k, np.minimum(self.rate, 1e300)) - self.rate - gammaln(k + 1), -math.inf
        )


@dataclass(frozen=True)
class DiscreteUniform(Scalar[int]):
    """Each whole number from `low` to `high`, both included, with equal probability."""

    low: Real
    high: Real
    domains: ClassVar = {"low": INTEGER, "high": INTEGER}

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = concrete(self.low), concrete(self.high)
        require(self.low <= self.high, lambda: f"DiscreteUniform's low exceeds its high: {low} and {high}")

    def from_normal(self, z: Any) -> int:
        return cast(np.minimum(self.low + np.floor((self.high - self.low + 1) * ndtr(z)), self.high), int)

    def log_density(self, x: Any) -> Any:
        return np.where(_whole_between(x, self.low, self.high), -log(self.high - self.low + 1), -math.inf)


class Categorical(Distribution[int]):
    """The index k with probability `probs[k]`."""

    def __init__(self, probs: Real) -> None:
        self.probs = PROBABILITY.check("each of Categorical's probs", probs)
        if np.ndim(self.probs) != 1:
            raise InputError(f"Categorical's probs must be a vector; got shape {np.shape(self.probs)}")
        total = self.probs.sum()
        require(
            abs(total - 1) < 1e-6,
            lambda: (
                f"Categorical's probs must sum to 1, not {concrete(total):g}: divide weights by their sum"
            ),
        )

    def draw(self) -> int:
        # On the normal scale the bounds of an impossible index coincide, even at ±∞.
        cumulative = np.cumsum(self.probs)
        return cast((ndtri(cumulative[:-1] / cumulative[-1]) < sample(Normal())).sum(), int)

    def log_prob(self, x: Any) -> Any:
        x = observed(x)
        inside = _whole_between(x, 0, len(self.probs) - 1)
        index: Any = np.where(inside, x, 0).astype(int)
        probs = index.pack(self.probs) if is_symbolic(index) and not is_symbolic(self.probs) else self.probs
        return np.where(inside, log(probs[index]), -math.inf)[()]
