import numpy as np
import pytest
from scipy.special import expit

from gnisi.ising.noise import new_streams, random_bits, threshold
from gnisi.ising.vectors import LANES, load, store
from lazygraph.support.jit import kernel


@kernel
def fill(streams, out):
    for row in range(len(out)):
        store(out, row, random_bits(streams))


@kernel
def thresholds(bits, logistic, out):
    for row in range(len(bits) // LANES):
        store(out, row, threshold(load(bits, row), logistic))


def xoshiro128_plus_plus(s):
    def rotate(x, k):
        return (x << k | x >> 32 - k) % 2**32

    while True:
        yield (rotate((s[0] + s[3]) % 2**32, 7) + s[0]) % 2**32
        shifted = (s[1] << 9) % 2**32
        for target, source in (2, 0), (3, 1), (1, 2), (0, 3):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 11)


def test_each_lane_is_its_own_xoshiro():
    streams, out = new_streams(np.random.default_rng(0)), np.empty((20, LANES), np.uint32)
    streams[:, 0] = 1, 2, 3, 4
    references = [xoshiro128_plus_plus(state) for state in streams.T.tolist()]
    fill(streams, out)
    assert out.tolist() == [[next(lane) >> 1 for lane in references] for _ in range(20)]
    assert out[:3, 0].tolist() == [641 >> 1, 1573767 >> 1, 3222811527 >> 1]  # The published test vector.


@pytest.mark.parametrize("logistic", [False, True])
def test_the_chance_of_acceptance_keeps_its_stated_bound(logistic):
    tail = np.concatenate([np.arange(2**14), np.geomspace(2**14, 2**31 - 1, 2**19).astype(int)])
    bits = np.concatenate([tail, 2**31 - 1 - tail]).astype(np.uint32)
    limits = np.empty(len(bits), np.float32)
    thresholds(bits, logistic, limits)
    # If each threshold is the exact one of a uniform within this much of its own, no ΔE can be further off.
    implied = expit(-limits.astype(float)) if logistic else np.exp(-limits.astype(float))
    uniform = (bits + 0.5) / 2**31
    assert abs(implied / uniform - 1).max() < 4e-6
