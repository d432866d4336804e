"""What distributions share: the base class, and the checks of their parameters."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from lazygraph.programs.core import Prob, sample
from lazygraph.programs.keys import fixed
from lazygraph.programs.run import Run
from lazygraph.programs.values import cast, concrete, is_symbolic, numeric
from lazygraph.support.errors import InputError, ProgramError

T = TypeVar("T")
Real = Any  # A number, an array of numbers, or a traced stand-in for either.


class Distribution(Prob[T]):
    """A `Prob` with a density. A subclass writes `draw`, to be sampled, and `log_prob`, to be observed.

    >>> import numpy as np, lazygraph as lg
    >>> class Cauchy(lg.Distribution):
    ...     def draw(self):
    ...         return np.tan(np.pi * (lg.sample(lg.Uniform()) - 0.5))
    ...     def log_prob(self, x):
    ...         return -np.log(np.pi * (1 + x * x))
    >>> round(float(np.median(abs(lg.simulate(Cauchy(), 10_000, seed=0)))), 1)
    1.0
    """

    def log_prob(self, x: Any) -> Any:
        """The log density or mass at `x`, and −∞ outside the support."""
        raise ProgramError(f"{type(self).__name__} cannot be observed: it has no log_prob method")


@dataclass(frozen=True)
class Domain:
    """The values from `low` to `high` that a parameter may take."""

    words: str
    low: float = -1.7e308
    high: float = 1.7e308
    whole: bool = False

    def check(self, name: str, x: Any) -> Any:
        """`x` as a float or an array of floats, provided that it lies in the domain."""
        x = numeric(name, x)
        x = x.astype(float) if getattr(x, "ndim", 0) else cast(x, float)
        value = concrete(x)
        inside = (value >= self.low) & (value <= self.high)
        if self.whole:
            inside = inside & (np.floor(value) == value)
        if inside is not True and not np.all(inside):
            fixed(x)  # In case the program catches the error.
            raise InputError(
                f"{name} must be {self.words}; got {np.extract(np.logical_not(inside), value)[0]:g}"
            )
        if is_symbolic(x):
            if self.low > FINITE.low:
                (x >= self.low).assume()
            if self.high < FINITE.high:
                (x <= self.high).assume()
            if self.whole:
                (np.floor(x) == x).assume()
        return x


FINITE = Domain("finite")
POSITIVE = Domain("positive and finite", low=math.ulp(0.0))
PROBABILITY = Domain("a probability, from 0 to 1", low=0.0, high=1.0)
RATE = Domain("zero or more", low=0.0, high=math.inf)
COUNT = Domain("a whole number from 0 to 1e15", low=0.0, high=1e15, whole=True)
INTEGER = Domain("a whole number from −1e15 to 1e15", low=-1e15, high=1e15, whole=True)


class Scalar(Distribution[T]):
    """A frozen dataclass whose draw is an increasing function of one site. Array parameters broadcast."""

    domains: ClassVar[dict[str, Domain]]
    _size: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        state = self.__dict__
        for name, domain in self.domains.items():
            x = state[name]
            if type(x) in (float, int) and domain.low <= x <= domain.high and not domain.whole:
                state[name] = float(x)
                continue
            x = state[name] = domain.check(f"{type(self).__name__}'s {name}", x)
            if getattr(x, "ndim", 0):
                state["_size"] = self._broadcast(name, x)

    def from_normal(self, z: Any) -> T:
        """The Φ(z) quantile."""
        raise NotImplementedError

    def log_density(self, x: Any) -> Any:
        """`log_prob`, for an `x` that is known to be numeric."""
        raise NotImplementedError

    def log_prob(self, x: Any) -> Any:
        x = observed(x)
        if len(self._size) > 0 and np.ndim(x):
            shape = self._broadcast("observed value", x)
            if math.prod(shape) > max(math.prod(self._size), x.size):
                raise InputError(
                    f"data of shape {x.shape} would each be paired with many of {type(self).__name__}'s "
                    f"parameters, of shape {self._size}: give the two one shape"
                )
        result = self.log_density(x)
        return result if getattr(result, "ndim", 0) else cast(result, float)

    def run_at(self, run: Run, address: int, depth: int) -> T:
        return super().run_at(run, address, depth) if self._size else self.at_site(run, address)

    def at_site(self, run: Run, address: int) -> T:
        """The draw, where every parameter is a scalar."""
        return self.from_normal(run.normal(address))

    def draw(self) -> T:
        columns = [np.broadcast_to(getattr(self, name), self._size).ravel().tolist() for name in self.domains]
        draws = [sample(type(self)(*parameters)) for parameters in zip(*columns, strict=True)]
        return numeric("a draw", draws).reshape(self._size)

    def _broadcast(self, name: str, x: Any) -> tuple[int, ...]:
        try:
            return np.broadcast_shapes(self._size, x.shape)
        except ValueError:
            raise InputError(
                f"{type(self).__name__}'s {name} has shape {x.shape}, which does not fit shape {self._size}"
            ) from None


def observed(x: Any) -> Any:
    """Data as floats. A missing value is an error, and never a zero weight."""
    x = numeric("an observed value", x)
    value = concrete(x)
    if (value != value) if type(value) is float else np.isnan(value).any():
        raise InputError("an observed value is NaN: leave missing data out")
    return x.astype(float) if getattr(x, "ndim", 0) else cast(x, float)
