"""Random thresholds for 64 chains at once. Each lane has its own xoshiro128++ generator.

A move that costs ΔE is accepted when ΔE is below a threshold: an exponential one gives Metropolis's
min(1, exp(−ΔE)), and a logistic one gives the heat bath's 1 / (1 + exp(ΔE)). Thresholds do not depend on the
spins, so the processor computes them while it waits for the sums. Given ΔE, the chance of acceptance is off
by less than 2⁻³¹ plus 4 parts in a million of itself.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.vectors import LANES, convert, full, load, store, view
from lazygraph.support.jit import kernel

Streams = NDArray[np.uint32]

# Nothing in these kernels allocates, so they can do without numba's reference counts, which are atomic.
lean_kernel = kernel(_nrt=False)
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

_LN2 = math.log(2)
_ONE = 0x3F800000  # The bits of the float32 1.
_ROOT_HALF = 0x3F3504F3  # The bits of the float32 √½.


def new_streams(rng: np.random.Generator) -> Streams:
    """The state of 64 generators, aligned to a cache line because every update rewrites it."""
    room = np.empty(4 * LANES + 16, np.uint32)
    streams = room[-room.ctypes.data % 64 // 4 :][: 4 * LANES]
    streams[:] = rng.bit_generator.random_raw(2 * LANES).view(np.uint32)
    return streams.reshape(4, LANES)


@inlined
def random_bits(streams: Streams) -> Any:
    """31 random bits a lane."""
    a, b, c, d = load(streams, 0), load(streams, 1), load(streams, 2), load(streams, 3)
    total = a + d
    result = ((total << 7) | (total >> 25)) + a
    c = c ^ a
    d = d ^ b
    store(streams, 0, a ^ d)
    store(streams, 1, b ^ c)
    store(streams, 2, c ^ (b << 9))
    store(streams, 3, (d << 11) | (d >> 21))
    return result >> 1


@inlined
def threshold(bits: Any, logistic: bool) -> Any:
    """log((1 − u) / u) if `logistic`, or else log(1 / u), where u = (bits + ½) / 2³¹."""
    top = convert(bits ^ 0x7FFFFFFF, np.float32) + 0.5 if logistic else full(np.float32(2.0**31))
    ratio = top / (convert(bits, np.float32) + 0.5)
    # ratio = 2^e m with m in [√½, √2), and log m = 2 (z + z³/3 + z⁵/5 + ...) with z = (m − 1) / (m + 1).
    shifted = view(ratio, np.uint32) + (_ONE - _ROOT_HALF)
    exponent = convert(shifted >> 23, np.float32) - 127
    mantissa = view((shifted & 0x7FFFFF) + _ROOT_HALF, np.float32)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    return exponent * _LN2 + z * (((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2)
