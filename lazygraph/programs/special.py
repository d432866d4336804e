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

_LAST_Z = 37.0  # Φ(−z) underflows a little beyond this.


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
def gamma_quantile(z: float, shape: float) -> float:
    """The Φ(z) quantile of Gamma(shape, 1)."""
    if z < 0:
        return max(_gammaincinv(shape, c_ndtr(z, 0), 0), 2.3e-308)
    x = _gammainccinv(shape, c_ndtr(-min(z, _LAST_Z), 0), 0)
    if z > _LAST_Z:
        # Newton's method on the log tail, (shape − 1) log x − x − log Γ(shape) − log(slope) + O(1/z²).
        for _ in range(20):
            slope = 1 - (shape - 1) / x
            log_tail = (shape - 1) * math.log(x) - x - c_gammaln(shape, 0) - math.log(slope)
            x += (log_tail - c_log_ndtr(-z, 0)) / slope
    return max(x, 2.3e-308)


@scalar
def beta_quantile(z: float, a: float, b: float) -> float:
    """The Φ(z) quantile of Beta(a, b)."""
    if a == 1:
        return -math.expm1(c_log_ndtr(-z, 0) / b)
    if b == 1:
        return math.exp(c_log_ndtr(z, 0) / a)
    return _betaincinv(a, b, c_ndtr(z, 0), 0) if z < 0 else _betainccinv(a, b, c_ndtr(-z, 0), 0)


@scalar
def _reaches(k: float, z: float, trials: float, p: float) -> bool:
    """Whether P(count ≤ k) ≥ Φ(z), judged in the nearer tail."""
    if k < 0 or k >= trials:
        return k >= 0
    if z < 0:
        below = _gammaincc(k + 1, p, 0) if trials == math.inf else _betaincc(k + 1, trials - k, p, 0)
        return below >= c_ndtr(z, 0)
    above = _gammainc(k + 1, p, 0) if trials == math.inf else _betainc(k + 1, trials - k, p, 0)
    return above <= c_ndtr(-z, 0)


@scalar
def count_quantile(z: float, trials: float, p: float) -> float:
    """The Φ(z) quantile of Binomial(trials, p), or of Poisson(p) if `trials` is infinite."""
    z = max(-_LAST_Z, min(z, _LAST_Z))
    mean, skew = (p, 1.0) if trials == math.inf else (trials * p, 1 - 2 * p)
    if not 0 <= mean <= 1e15:
        return math.nan
    sd = math.sqrt(mean * (1 + skew) / 2)
    guess = mean + sd * z + skew * (z * z - 1) / 6  # Cornish–Fisher: rarely off by more than one.
    if not abs(guess) <= 2e15:
        return math.nan
    k = min(max(float(round(guess)), 0.0), trials)
    for _ in range(10_000):  # The tape may pass invalid parameters, whose result it then discards.
        if not _reaches(k, z, trials, p):
            k += 1
        elif _reaches(k - 1, z, trials, p):
            k -= 1
        else:
            return k
    return math.nan
