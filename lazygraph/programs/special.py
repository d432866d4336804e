"""Compiled scalar functions that distributions need beyond numpy's. Both engines call these same ones."""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address
from scipy.special import cython_special

from lazygraph.programs.values import is_symbolic
from lazygraph.support.jit import kernel

# Doubles underflow a little beyond these, so there tails go by their logs.
_LAST_Z, _LAST_TAIL = 36.0, 1e-290


def _from_scipy(name: str, arity: int) -> Any:
    """scipy.special's C function on doubles. A kernel that calls it by symbol can still be cached."""
    signature = f'"double ({"double, " * arity}int __pyx_skip_dispatch)"'
    (export,) = (
        export
        for export, capsule in cython_special.__pyx_capi__.items()
        if export.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name and signature in repr(capsule)
    )
    add_symbol(f"lazygraph_{name}", get_cython_function_address(cython_special.__name__, export))
    return types.ExternalFunction(f"lazygraph_{name}", types.float64(*[types.float64] * arity, types.intc))


# Each takes a last argument of 0, which Cython ignores.
c_ndtr, c_ndtri, c_log_ndtr = (_from_scipy(name, 1) for name in ("ndtr", "ndtri", "log_ndtr"))
c_gammaln, c_betaln = _from_scipy("gammaln", 1), _from_scipy("betaln", 2)
_gammainc, _gammaincc = _from_scipy("gammainc", 2), _from_scipy("gammaincc", 2)
_gammaincinv, _gammainccinv = _from_scipy("gammaincinv", 2), _from_scipy("gammainccinv", 2)
_betainc, _betaincc = _from_scipy("betainc", 3), _from_scipy("betaincc", 3)
_betaincinv, _betainccinv = _from_scipy("betaincinv", 3), _from_scipy("betainccinv", 3)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply one of this module's functions to numbers, or record it if an argument is a stand-in."""
    for argument in arguments:
        if is_symbolic(argument):
            return argument.record(function, arguments)
    return evaluate(function, *arguments)


def evaluate(function: Any, *arguments: Any) -> Any:
    """Apply one of this module's functions to numbers. Only the normal density takes arrays."""
    return (
        function.py_func(*arguments) if function is normal_log_density else function(*map(float, arguments))
    )


scalar = functools.partial(kernel, _nrt=False)


@scalar
def normal_log_density(x: float, mean: float, inverse_sd: float, log_peak: float) -> float:
    z = (x - mean) * inverse_sd
    return log_peak - 0.5 * z * z


@scalar
def _log_tail(x: float, a: float, b: float, upper: bool) -> float:
    """The log of a tail of Beta(a, b) at x, or of Gamma(a, 1) if b is infinite.

    Far out it is the density over the log density's slope, with a relative error of order 1/z².
    """
    if b == math.inf:
        tail = _gammaincc(a, x, 0) if upper else _gammainc(a, x, 0)
        front = a * math.log(x) - x - c_gammaln(a, 0)
        slope = x - a + 1 if upper else a - a * x / (a + 1)
    else:
        tail = _betaincc(a, b, x, 0) if upper else _betainc(a, b, x, 0)
        front = a * math.log(x) + b * math.log1p(-x) - c_betaln(a, b, 0)
        slope = b - b * (a + b) * (1 - x) / (b + 1) if upper else a - a * (a + b) * x / (a + 1)
    return math.log(tail) if tail > _LAST_TAIL else front - math.log(slope)


@scalar
def _reaches(x: float, z: float, a: float, b: float) -> bool:
    """Whether x is at least the Φ(z) quantile of that distribution, judged in the nearer tail."""
    excess = _log_tail(x, a, b, z > 0) - c_log_ndtr(-abs(z), 0)
    return excess <= 0 if z > 0 else excess >= 0


@scalar
def _far_quantile(z: float, a: float, b: float) -> float:
    low, high = -708.0, 709.0 if b == math.inf else 0.0
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (low, middle) if _reaches(math.exp(middle), z, a, b) else (middle, high)
    return math.exp(high)


@scalar
def gamma_quantile(z: float, shape: float) -> float:
    """The Φ(z) quantile of Gamma(shape, 1). It is never quite 0, so that it can serve as a scale."""
    if abs(z) > _LAST_Z:
        return _far_quantile(z, shape, math.inf)
    return max(
        _gammaincinv(shape, c_ndtr(z, 0), 0) if z < 0 else _gammainccinv(shape, c_ndtr(-z, 0), 0), 2.3e-308
    )


@scalar
def beta_quantile(z: float, a: float, b: float) -> float:
    """The Φ(z) quantile of Beta(a, b)."""
    if abs(z) > _LAST_Z:
        return _far_quantile(z, a, b)
    if a == 1:
        return -math.expm1(c_log_ndtr(-z, 0) / b)
    if b == 1:
        return math.exp(c_log_ndtr(z, 0) / a)
    return _betaincinv(a, b, c_ndtr(z, 0), 0) if z < 0 else _betainccinv(a, b, c_ndtr(-z, 0), 0)


@scalar
def count_quantile(z: float, trials: float, p: float) -> float:
    """The Φ(z) quantile of Binomial(trials, p), or of Poisson(p) if `trials` is infinite."""
    mean, skew = (p, 1.0) if trials == math.inf else (trials * p, 1 - 2 * p)
    sd = math.sqrt(mean * (1 + skew) / 2)
    if not (sd > 0 and mean <= 1e15 and abs(z) < 1e7):  # The tape may pass invalid values, and then discards.
        return mean
    k = min(max(float(round(mean + sd * z + skew * (z * z - 1) / 6)), 0.0), trials)  # Cornish–Fisher's guess.
    low, high, stride = -1.0, min(trials, 2e15), 1.0
    while high - low > 1:  # Stride away from the guess until the answer is bracketed, then bisect.
        if not low < k < high:
            k = low + (high - low) // 2
        # P(count > k) is the lower tail at p of Beta(k + 1, trials − k), or of Gamma(k + 1).
        if _reaches(p, -z, k + 1, trials - k):
            low, k = k, k + stride
        else:
            high, k = k, k - stride
        stride *= 2
    return high
