"""The infinite tree of random numbers: addresses, and the value at an address under a seed.

A site holds its uniform u as the standard normal z = Φ⁻¹(u). Near 1 a double cannot tell uniforms apart
beyond eight standard deviations, and sharp posteriors do lie further from their priors than that.
"""

import math

import numpy as np

from lazygraph.support.jit import kernel
from lazygraph.support.seeds import Seed, seed_sequence

ROOT = 1
PRIME = 2**61 - 1
_BASE = 0x1B873593_CC9E2D51


def child(address: int, index: int) -> int:
    """The address of a subtree: a polynomial hash of the path to it."""
    return (address * _BASE + index + 1) % PRIME


def root_key(seed: Seed) -> int:
    """The 64-bit key that the kernels take in place of a seed."""
    return int(seed_sequence(seed).generate_state(1, np.uint64).view(np.int64)[0])


@kernel(_nrt=False)
def split(key: int, index: int) -> int:
    """The index-th key derived from `key`: the SplitMix64 sequence, read at any position."""
    x = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]


@kernel(_nrt=False)
def uniform_at(key: int, index: int) -> float:
    """A uniform strictly between 0 and 1."""
    return ((split(key, index) >> 12) + 2.0**51 + 0.5) * 2.0**-52


def _ziggurat(tail: float = 3.654152885361009) -> tuple[np.ndarray, np.ndarray]:
    """Widths and lower heights of 256 boxes of equal area that cover exp(−x²/2), the tail in the first."""
    height = math.exp(-tail * tail / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    widths, heights = [area / height, tail], [0.0, height]
    for _ in range(254):
        heights.append(heights[-1] + area / widths[-1])
        widths.append(math.sqrt(-2 * math.log(heights[-1])))
    return np.array([*widths, 0.0]), np.array([*heights, 1.0])


_WIDTHS, _HEIGHTS = _ziggurat()


@kernel(_nrt=False)
def normal_at(key: int, address: int) -> float:
    """The standard normal at `address`, by Marsaglia and Tsang's ziggurat."""
    bits = split(key, address)
    while True:
        box = bits & 255
        x = ((bits >> 11) + 0.5) * 2.0**-52 * _WIDTHS[box]
        if abs(x) < _WIDTHS[box + 1]:
            return x
        if box == 0:
            while True:
                excess = -math.log(uniform_at(bits, 0)) / _WIDTHS[1]
                if excess * excess < -2 * math.log(uniform_at(bits, 1)):
                    return math.copysign(_WIDTHS[1] + excess, x)
                bits = split(bits, 2)
        if _HEIGHTS[box] + uniform_at(bits, 0) * (_HEIGHTS[box + 1] - _HEIGHTS[box]) < math.exp(-x * x / 2):
            return x
        bits = split(bits, 2)


@kernel(_nrt=False)
def hold(z: float, old_loc: float, old_scale: float, loc: float, scale: float) -> tuple[float, float]:
    """The site value that keeps a normal draw where it was, and the log ratio of the draw's two densities."""
    moved = (old_loc + old_scale * z - loc) / scale
    return moved, 0.5 * (z * z - moved * moved) + math.log(old_scale / scale)


@kernel(_nrt=False)
def fill_normals(key: int, addresses: np.ndarray, normals: np.ndarray) -> None:
    """`normal_at` each of `addresses`."""
    for k in range(len(addresses)):
        normals[k] = normal_at(key, addresses[k])
