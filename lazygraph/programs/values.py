"""Helpers for code that must work both on numbers and on the stand-ins that an engine traces."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lazygraph.support.errors import InputError


class Symbolic(ABC):
    """A stand-in for a number or an array, which records what is done with it. `value` is what it holds."""

    __slots__ = ()
    value: Any

    @abstractmethod
    def cast(self, kind: type) -> Any:
        """This scalar as a Python bool, int or float, still recorded."""

    @abstractmethod
    def pack(self, elements: np.ndarray) -> Any:
        """One stand-in for an object array of stand-ins and numbers."""

    @abstractmethod
    def record(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """The result of one of the operations in `special`."""

    @abstractmethod
    def fixed(self) -> Any:
        """What it holds. The recording is then valid only while it holds exactly that."""

    @abstractmethod
    def assume(self) -> None:
        """Make the recording valid only while this value is true throughout."""


def is_symbolic(x: object) -> bool:
    """Whether `x` is a stand-in."""
    return Symbolic in type(x).__mro__  # Several times quicker than isinstance on an abstract class.


def concrete(x: Any) -> Any:
    """What `x` holds now, unrecorded. For messages and checks only, never for results."""
    return x.value if is_symbolic(x) else x


def cast(x: Any, kind: type) -> Any:
    """The scalar `x` as a Python bool, int or float. numpy's own bools would add up as `or`."""
    return x.cast(kind) if is_symbolic(x) else kind(x)


def numeric(name: str, x: Any) -> Any:
    """`x` as a Python number, a numeric array, or a stand-in for either."""
    if type(x) in (float, int, bool) or is_symbolic(x):
        return x
    if np.ma.is_masked(x):
        raise InputError(f"{name} has masked elements: leave them out")
    try:
        array = np.asarray(x)
        if array.dtype == object:
            if first := next(([e] for e in array.flat if is_symbolic(e)), None):
                return first[0].pack(array)
            array = np.array([e + 0.0 for e in array.flat], dtype=float).reshape(array.shape)
        if array.dtype.kind in "biuf":
            return array if array.ndim else array.item()
    except (TypeError, ValueError):
        pass
    hint = " Draw from it with lg.sample first." if hasattr(x, "replicate") else ""
    raise InputError(f"{name} must be a number or an array of numbers; got {x!r:.80}.{hint}")


def require(holds: Any, complaint: Callable[[], str]) -> None:
    """Raise `complaint()` unless `holds` is true throughout, now and whenever a recording is replayed."""
    if holds is True:
        return
    if not np.all(concrete(holds)):
        if is_symbolic(holds):
            holds.fixed()  # In case the program catches the error.
        raise InputError(complaint())
    if is_symbolic(holds):
        holds.assume()


def truth(name: str, x: Any) -> Any:
    """`x` as `numeric` gives it, provided that it holds booleans or counts.

    Python takes any other number as true too, which would hide a probability given in place of a draw, and
    `~` on a bool, which gives −1 or −2.
    """
    x = numeric(name, x)
    if type(value := concrete(x)) is not bool and np.asarray(value).dtype != bool:
        require(
            (x >= 0) & (np.floor(x) == x),
            lambda: (
                f"{name} must be true or false, and not NaN; got {value!s:.80}. Negate a bool with `not`, "
                "never `~`, and turn a probability into one with lg.sample(lg.Bernoulli(p))"
            ),
        )
    return x


def log(x: Any) -> Any:
    """The natural logarithm, which is −∞ at zero without a warning."""
    if type(x) is float and x > 0:
        return math.log(x)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(x * 1.0)
