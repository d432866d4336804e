import math
import pickle

import numpy as np
import pytest

from gnisi import IsingModel
from gnisi.ising.annealing import Annealing, Mixture
from gnisi.ising.noise import new_streams
from gnisi.ising.partition import bennett
from gnisi.ising.system import pack
from lazygraph.support.progress import Progress


@pytest.mark.parametrize("size", [1, 2, 7, 12])
def test_small_models_are_exact(glass, brute, size):
    model = glass(size, beta=2).at_temperature(0.6)
    states, chances, log_z = brute(model)
    assert model.log_partition() == pytest.approx(log_z, abs=1e-10)
    assert model.log_partition().stderr == model.entropy().stderr == 0
    assert model.entropy() == pytest.approx(-chances @ np.log(chances), abs=1e-10)
    assert model.log_prob(states) == pytest.approx(np.log(chances), abs=1e-10)


def test_twenty_four_spins_are_exact_even_when_frozen():
    assert IsingModel.lattice(24, 0.7).log_partition() == pytest.approx(
        math.log((2 * math.cosh(0.7)) ** 24 + (2 * math.sinh(0.7)) ** 24), abs=1e-10
    )
    frozen = IsingModel.lattice(21, 1e4)
    assert frozen.log_partition() == pytest.approx(21e4 + math.log(2), abs=1e-9)
    assert frozen.entropy() == pytest.approx(math.log(2))


def test_error_bars_are_calibrated(rank_one):
    scores = []
    for seed, beta in enumerate(np.linspace(0.3, 5, 24)):
        rng = np.random.default_rng(seed)
        model, truth, _ = rank_one(rng.normal(size=50) * math.sqrt(beta / 50), rng.normal(size=50) * 0.3)
        estimate = model.log_partition(seed)
        assert abs(estimate - truth) < 0.05
        scores.append((estimate - truth) / estimate.stderr)
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_two_unlike_modes(bursting):
    model, truth, _ = bursting
    estimate = model.log_partition()
    assert abs(estimate - truth) < 4 * estimate.stderr < 0.1


def test_entropy_of_a_long_open_chain():
    entropy = IsingModel.lattice(60, 0.8, periodic=False).entropy()
    truth = math.log(2) + 59 * (math.log(2 * math.cosh(0.8)) - 0.8 * math.tanh(0.8))
    assert abs(entropy - truth) < 4 * entropy.stderr < 0.15


@pytest.mark.parametrize(
    "mixture", [None, Mixture(np.random.default_rng(1).normal(0, 0.4, (2, 5)), np.array([0.8, 0.2]))]
)
def test_both_directions_are_unbiased_however_fast(glass, brute, near, mixture):
    model, rng = glass(5), np.random.default_rng(0)
    way, log_z = Annealing(model.boltzmann.system, np.array([0, 0.2, 0.7, 1]), mixture), brute(model)[2]
    rest = new_streams(rng), rng, Progress(0, "")
    cooling = np.concatenate([way.cool(*rest)[1] for _ in range(500)])
    warming = np.concatenate([way.warm(block, *rest) for block in pack(model.sample(32_000, seed=0))])
    near(np.exp(cooling - log_z), 1, 0.02)
    near(np.exp(log_z - warming), 1, 0.02)
    estimate = bennett(cooling, warming)
    assert abs(estimate - log_z) < 4 * estimate.stderr < 0.02


def test_bounds_that_do_not_meet_give_a_wide_error():
    noise = np.random.default_rng(0).normal(size=(2, 200))
    assert bennett(noise[0], 60 + noise[1]).stderr > 25


def test_an_estimate_is_a_float_that_keeps_its_error(glass):
    estimate = glass(30).log_partition()
    assert "±" in repr(estimate)
    assert float(str(estimate)) == estimate
    assert pickle.loads(pickle.dumps(estimate)).stderr == estimate.stderr > 0
