"""Continuous distributions."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import betaln, gammaln, log_ndtr, ndtr, xlog1py, xlogy

from lazygraph.programs.core import Prob, sample
from lazygraph.programs.distribution import FINITE, POSITIVE, Distribution, Real, Scalar, observed
from lazygraph.programs.run import Run
from lazygraph.programs.special import beta_quantile, call, gamma_quantile, normal_log_density
from lazygraph.programs.values import cast, concrete, log, numeric, require
from lazygraph.support.errors import InputError, whole_number

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


@dataclass(frozen=True)
class Normal(Scalar[float]):
    """The normal distribution with a mean and a standard deviation."""

    mean: Real = 0.0
    sd: Real = 1.0
    domains: ClassVar = {"mean": FINITE, "sd": POSITIVE}

    def at_site(self, run: Run, address: int) -> float:
        return run.normal(address, self.mean, self.sd)

    def log_density(self, x: Any) -> Any:
        return call(normal_log_density, x, self.mean, 1 / self.sd, -_LOG_ROOT_TAU - log(self.sd))


@dataclass(frozen=True)
class LogNormal(Scalar[float]):
    """The distribution whose logarithm is Normal(mean, sd)."""

    mean: Real = 0.0
    sd: Real = 1.0
    domains: ClassVar = {"mean": FINITE, "sd": POSITIVE}

    def at_site(self, run: Run, address: int) -> float:
        return cast(np.exp(run.normal(address, self.mean, self.sd)), float)

    def log_density(self, x: Any) -> Any:
        y = log(np.where(x > 0, x, 1.0))
        return np.where(x > 0, Normal(self.mean, self.sd).log_density(y) - y, -math.inf)


@dataclass(frozen=True)
class Uniform(Scalar[float]):
    """The uniform distribution between `low` and `high`."""

    low: Real = 0.0
    high: Real = 1.0
    domains: ClassVar = {"low": FINITE, "high": FINITE}

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.low, self.high
        require(
            low < high,
            lambda: f"Uniform's low must be below its high; got {concrete(low)} and {concrete(high)}",
        )

    def from_normal(self, z: Any) -> float:
        return self.low + (self.high - self.low) * cast(ndtr(z), float)

    def log_density(self, x: Any) -> Any:
        return np.where((x >= self.low) & (x <= self.high), -log(self.high - self.low), -math.inf)


@dataclass(frozen=True)
class Exponential(Scalar[float]):
    """The exponential distribution with mean 1 / `rate`."""

    rate: Real = 1.0
    domains: ClassVar = {"rate": POSITIVE}

    def from_normal(self, z: Any) -> float:
        return -cast(log_ndtr(-z), float) / self.rate

    def log_density(self, x: Any) -> Any:
        return np.where(x >= 0, log(self.rate) - self.rate * x, -math.inf)


@dataclass(frozen=True)
class Gamma(Scalar[float]):
    """The gamma distribution with mean `shape` / `rate`."""

    shape: Real
    rate: Real = 1.0
    domains: ClassVar = {"shape": POSITIVE, "rate": POSITIVE}

    def from_normal(self, z: Any) -> float:
        return call(gamma_quantile, z, self.shape) / self.rate

    def log_density(self, x: Any) -> Any:
        constant = self.shape * log(self.rate) - gammaln(self.shape)
        return np.where(
            x >= 0, constant + xlogy(self.shape - 1, np.minimum(x, FINITE.high)) - self.rate * x, -math.inf
        )


@dataclass(frozen=True)
class Beta(Scalar[float]):
    """The beta distribution with mean `a` / (`a` + `b`)."""

    a: Real
    b: Real
    domains: ClassVar = {"a": POSITIVE, "b": POSITIVE}

    def from_normal(self, z: Any) -> float:
        return call(beta_quantile, z, self.a, self.b)

    def log_density(self, x: Any) -> Any:
        inside = xlogy(self.a - 1, x) + xlog1py(self.b - 1, -x) - betaln(self.a, self.b)
        return np.where((x >= 0) & (x <= 1), inside, -math.inf)


class Dirichlet(Distribution[np.ndarray]):
    """Random probability vectors with mean `concentration` / sum(`concentration`)."""

    def __init__(self, concentration: Real) -> None:
        self.concentration = POSITIVE.check("Dirichlet's concentration", concentration)
        if np.ndim(self.concentration) != 1 or not len(self.concentration):
            raise InputError("Dirichlet's concentration must be a vector with at least one element")

    def draw(self) -> np.ndarray:
        # Stick-breaking, because normalised gammas are all zero when the concentration is small.
        later = np.cumsum(self.concentration[::-1])[::-1]
        shares, rest = [], 1.0
        for a, b in zip(self.concentration[:-1], later[1:], strict=True):
            z = sample(Normal())
            shares.append(rest * call(beta_quantile, z, a, b))
            rest = rest * call(beta_quantile, -z, b, a)
        return numeric("a draw", [*shares, rest])

    def log_prob(self, x: Any) -> Any:
        x, alpha = observed(x), self.concentration
        if np.shape(x)[-1:] != alpha.shape:
            raise InputError(f"this Dirichlet's values have {len(alpha)} elements; got shape {np.shape(x)}")
        inside = xlogy(alpha - 1, x).sum(axis=-1) + gammaln(alpha.sum()) - gammaln(alpha).sum()
        return np.where((x >= 0).all(axis=-1) & (abs(x.sum(axis=-1) - 1) < 1e-6), inside, -math.inf)[()]


def sum_of_uniforms(n: int, low: float = 0.0, high: float = 1.0) -> Prob[float]:
    """Uniform(low, high), as the fractional part of a sum of `n` uniforms, so that it has `n` sites."""
    Uniform(low, high)
    return Uniform().replicate(whole_number("n", n)).map(lambda us: low + (high - low) * (sum(us) % 1.0))


def random_generator() -> Prob[np.random.Generator]:
    """A numpy generator seeded from one site, for bulk draws that inference can only redraw as a whole."""
    return Normal().map(lambda z: np.random.default_rng(np.float64(float(z)).view(np.uint64)))
