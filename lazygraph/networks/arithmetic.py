"""What both samplers' kernels share: random numbers, and an exp and a log that LLVM can vectorise."""

import functools
import math

import numpy as np

from lazygraph.programs.noise import normal_at, root_key, uniform_at
from lazygraph.support.jit import kernel
from lazygraph.support.seeds import Seed

# These kernels allocate nothing, so they need no reference counts. Sums may be reordered, and so vectorised.
entry = functools.partial(kernel, _nrt=False, no_cfunc_wrapper=True, fastmath={"contract", "reassoc", "nsz"})
inner = functools.partial(entry, no_cpython_wrapper=True)  # Called from other kernels only.
_exact = functools.partial(inner, fastmath={"contract"}, forceinline=True)

_LOG_2 = math.log(2)
_ROUNDER = np.float32(1.5 * 2.0**23)  # Adding this rounds to a whole number, which lands in the low bits.
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SINGLE_ROOT_HALF_BITS = np.float32(math.sqrt(0.5)).view(np.int32)


def stream(seed: Seed) -> np.ndarray:
    """The state of a kernel's random numbers: a key and a counter."""
    return np.array([root_key(seed), 0])


@_exact
def uniform(state: np.ndarray) -> float:
    state[1] += 1
    return uniform_at(state[0], state[1])


@_exact
def normal(state: np.ndarray) -> float:
    state[1] += 1
    return normal_at(state[0], state[1])


@_exact
def single_exp(x: np.float32) -> np.float32:
    """exp(x) in single precision. It saturates at exp(±80), which leaves later products room."""
    single, limit = np.float32, np.float32(80)
    x = -limit if x < -limit else limit if x > limit else single(x)
    rounded = x * single(1 / _LOG_2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * single(_LOG_2)
    tail = single(1 / 6) + r * (single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720)))
    series = single(1) + r * (single(1) + r * (single(1 / 2) + r * tail))
    return series * np.int32((single(rounded).view(np.int32) + 127) << 23).view(np.float32)


@_exact
def quick_log(x: float) -> float:
    """log(x) to 12 digits, for positive x = m 2^k with m near 1: log m = 2 atanh((m − 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    t = s * s
    series = 2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7 + t * (2 / 9 + t * (2 / 11 + t * (2 / 13))))))
    return np.int32(k) * _LOG_2 + s * series


@_exact
def single_log(x: np.float32) -> np.float32:
    """`quick_log` in single precision, which is three times quicker."""
    bits = np.float32(x).view(np.int32)
    k = np.int32(bits - _SINGLE_ROOT_HALF_BITS) >> 23
    m = np.int32(bits - (k << 23)).view(np.float32)
    s = (m - np.float32(1)) / (m + np.float32(1))
    t = s * s
    series = np.float32(2) + t * (np.float32(2 / 3) + t * (np.float32(2 / 5) + t * np.float32(2 / 7)))
    return np.float32(np.int32(k)) * np.float32(_LOG_2) + s * series
