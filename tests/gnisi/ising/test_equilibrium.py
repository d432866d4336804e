import math
import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse, special, stats

import gnisi
from gnisi import IsingModel
from gnisi.ising.convergence import Check
from gnisi.ising.equilibrium import warm_up
from gnisi.ising.system import random_block, unpack


def assert_means(values, truth):
    """The columns of ±1 `values` have the means `truth`, each by an exact binomial test."""
    up, chance = (values > 0).sum(axis=0), np.clip((1 + truth) / 2, 1e-9, 1 - 1e-9)
    tails = np.minimum(stats.binom.cdf(up, len(values), chance), stats.binom.sf(up - 1, len(values), chance))
    assert tails.min() > 1e-4 / tails.size


def assert_first_two_moments(spins, means, products):
    i, j = np.triu_indices(len(means), 1)
    assert_means(spins, means)
    assert_means(spins[:, i] * spins[:, j], products[i, j])


def unlinked(parts):
    """Small models side by side, with their exact moments."""
    whole = IsingModel(
        linalg.block_diag(*(p.couplings for p in parts)), np.concatenate([p.fields for p in parts])
    )
    means = np.concatenate([gnisi.moments(part, 1) for part in parts])
    covariance = linalg.block_diag(*(gnisi.moments(part, 2, connected=True) for part in parts))
    return whole, means, covariance + np.outer(means, means)


@pytest.mark.parametrize("beta", [0.5, 1.5, 3])
def test_twenty_spin_glasses_by_default_and_by_chains(glass, beta):
    model = glass(20, beta)
    chains = warm_up(model.boltzmann.system, 1.0)
    for spins in model.sample(8192, seed=0), unpack(chains.draw_blocks(128, 0), 8192):
        assert_first_two_moments(spins, gnisi.moments(model, 1), gnisi.moments(model, 2))


@pytest.mark.parametrize(("beta", "field"), [(3, 0), (3, 0.2), (6, 0.01), (5, 0.3)])
def test_cold_glasses_too_large_to_enumerate(glass, beta, field):
    model, means, products = unlinked([glass(16, beta, field, seed) for seed in range(3)])
    spins = model.sample(2048, seed=0)
    assert_first_two_moments(spins, means, products)
    # Rows 64 apart come from one chain, and even their products of two spins must be independent.
    assert_first_two_moments(spins[64:] * spins[:-64], means**2, products**2)


def test_mode_weights_of_a_cold_ferromagnet_in_a_weak_field(near):
    total = 2 * np.arange(101) - 100
    weights = special.softmax(stats.binom.logpmf(np.arange(101), 100, 0.5) + 0.015 * total**2 + 0.005 * total)
    up = IsingModel((1 - np.eye(100)) * 0.03, 0.005).sample(20_000, seed=0).sum(axis=1) > 0
    near(up, weights[total > 0].sum(), 0.004)
    assert abs(np.corrcoef(up[64:], up[:-64])[0, 1]) < 4.5 / math.sqrt(20_000)


def test_modes_that_are_not_mirror_images(bursting):
    model, _, means = bursting
    draws = model.equilibrate(4096, seed=0)
    assert draws.method != "single spins"
    assert_means(draws.spins, means)


@pytest.mark.parametrize(("tiers", "size", "coupling"), [(5, 10, 0.5), (6, 5, 1.5)])
@pytest.mark.parametrize("recoded", [False, True])
def test_a_mode_in_which_only_the_strongest_fields_have_their_way(tiers, size, coupling, recoded):
    """In this ferromagnet, any number of tiers can stay up. Sums over each tier's count give the truth."""
    fields = coupling * size * (tiers - 1 - 2 * np.arange(tiers)) + np.r_[0.3, [-0.3] * (tiers - 1)]
    counts = np.indices([size + 1] * tiers).reshape(tiers, -1).T
    totals = 2 * counts - size
    entropy = stats.binom.logpmf(np.arange(size + 1), size, 0.5)[counts].sum(axis=1)
    means = (
        special.softmax(entropy + totals @ fields + coupling * totals.sum(axis=1) ** 2 / 2) @ totals / size
    )
    signs = np.random.default_rng(0).choice([1, 1 - 2 * recoded], tiers * size)
    couplings = coupling * (np.outer(signs, signs) - np.eye(len(signs)))
    spins = IsingModel(couplings, fields.repeat(size) * signs).sample(1024, seed=0)
    assert_means(spins * signs, means.repeat(size))


def test_cold_communities_lose_their_relative_orientation():
    """Turning everything over makes each spin look mixed here, though single flips never part the groups."""
    spins = IsingModel(np.kron(np.eye(6), 1 - np.eye(20)) * 0.2).sample(2048, seed=0)[:, ::20]
    assert_first_two_moments(spins, np.zeros(6), np.eye(6))
    assert_first_two_moments(spins[64:] * spins[:-64], np.zeros(6), np.eye(6))


def test_duplicate_variables_among_weak_couplings(glass):
    """Two spins locked together are one spin with their parameters added."""
    weak = glass(22, beta=0.6, field=1)
    copy = np.kron(np.eye(22), [[0.5], [0.5]])
    couplings = copy @ weak.couplings @ copy.T + np.kron(np.eye(22), [[0, 12], [12, 0]])
    spins = IsingModel(couplings, copy @ weak.fields).sample(4096, seed=0)
    assert_first_two_moments(spins[:, ::2], gnisi.moments(weak, 1), gnisi.moments(weak, 2))


def torus_log_partition(side, k):
    """Kaufman's closed form for a periodic square lattice."""
    angles = np.pi * np.arange(2 * side) / side
    gamma = np.arccosh(np.maximum(1, math.cosh(2 * k) / math.tanh(2 * k) - np.cos(angles)))
    gamma[0] = 2 * k + math.log(math.tanh(k))
    terms = [(2 * f(side * gamma[first::2] / 2)) for first in (0, 1) for f in (np.cosh, np.sinh)]
    total = special.logsumexp([np.log(abs(t)).sum() for t in terms], b=[np.sign(t).prod() for t in terms])
    return total + side**2 / 2 * math.log(2 * math.sinh(2 * k)) - math.log(2)


@pytest.mark.parametrize(
    ("side", "k"), [(16, 0.3), (16, math.asinh(1) / 2), (16, 0.6), (36, math.asinh(1) / 2), (36, 0.6)]
)
def test_square_lattice_below_at_and_above_its_critical_point(near, side, k):
    model = IsingModel.lattice((side, side), temperature=1 / k)
    energy = (torus_log_partition(side, k - 1e-5) - torus_log_partition(side, k + 1e-5)) / 2e-5
    near(model.energy(model.sample(1024, seed=0)) / side**2, energy / side**2, 0.007)
    if side == 16:
        estimate = model.log_partition()
        assert abs(estimate - torus_log_partition(side, k)) < 4 * estimate.stderr < 0.2


def test_a_large_cold_lattice_splits_between_its_modes_by_the_field(near):
    side, temperature, field = 48, 1.5, 3e-4
    draws = IsingModel.lattice((side, side), 1, field, temperature=temperature).equilibrate(4096, seed=0)
    order = (1 - math.sinh(2 / temperature) ** -4) ** (1 / 8)  # Onsager and Yang.
    assert draws.method == "one cluster"
    near(abs(draws.spins.mean(axis=1)), order, 1e-4)
    near(draws.spins.mean(axis=1) > 0, special.expit(2 * field * side**2 * order / temperature), 0.008)


def test_a_frozen_pair_beside_a_large_cold_lattice_is_not_left_behind(near):
    couplings = sparse.block_diag([IsingModel.lattice((40, 40)).couplings, [[0, 9], [9, 0]]])
    spins = IsingModel(couplings, [0] * 1600 + [0.3, 0.2]).sample(2048, seed=0)
    near(spins[:, -1], math.tanh(0.5), 0.025)
    near(spins[:, -1] * spins[:, 0], 0, 0.025)


def test_failure_to_converge_is_an_error(glass):
    model = glass(150, beta=4)
    for job in lambda: model.sample(5, effort=0.002), lambda: model.log_partition(effort=0.002):
        with pytest.raises(gnisi.ConvergenceError, match="did not reach equilibrium"):
            job()
    draws = model.equilibrate(5, seed=0, effort=0.002)
    assert not draws.converged
    assert draws.spins.shape == (5, 150)


def test_one_chain_left_in_a_trap_is_noticed():
    rng, check = np.random.default_rng(0), Check(IsingModel(np.zeros((30, 30))).boltzmann.system)
    moments = random_block(3 * 4 * 30, rng).reshape(3, 4, 30)
    moments[:, :, 1] = moments[:, :, 0]
    assert not check.has_straggler(*moments)
    moments[:, 2, 1] ^= np.uint64(1 << 17)  # Only the product of spins 0 and 1 shows it.
    assert check.has_straggler(*moments)


def test_earlier_calls_do_not_change_later_draws(glass):
    used = glass(40, beta=1.5)
    used.sample(10, seed=1, effort=2)
    used.equilibrate(10, seed=2, effort=1e-6)
    assert np.array_equal(used.sample(100, seed=3), glass(40, beta=1.5).sample(100, seed=3))


def test_a_million_spins_need_memory_in_proportion_to_their_edges():
    tracemalloc.start()
    try:
        spins = IsingModel.lattice(1_000_000, 0.3).sample(2, seed=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * 1_000_000
    assert np.mean(spins[:, 1:] * spins[:, :-1]) == pytest.approx(math.tanh(0.3), abs=0.003)
