import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

import gnisi
from gnisi.ising.moments import moments
from gnisi.reconstruction import refinement
from gnisi.reconstruction.pairs import to_pairs
from gnisi.reconstruction.reconstruct import reconstruct


def bursts(rows, size, seed):
    """Rare events with a shared, skewed drive, like spikes: no Ising model describes them."""
    rng = np.random.default_rng(seed)
    drive = rng.gamma(0.4, 0.15, (rows, 1)) * rng.uniform(0.5, 1.5, size)
    return np.where(rng.random((rows, size)) < drive, 1, -1)


def worst_mean(model, spins):
    return np.max(np.abs(moments(model, 1) - spins.mean(axis=0)) / spins.std(axis=0)) * len(spins) ** 0.5


def test_maximum_likelihood_is_the_brute_force_maximum():
    spins = bursts(3000, 5, 0)
    first, second = np.triu_indices(5, 1)
    states, seen = (
        np.hstack([x[:, first] * x[:, second], x])
        for x in (np.array([*itertools.product([-1, 1], repeat=5)]), spins)
    )
    best = minimize(
        lambda x: 3000 * logsumexp(states @ x) - (seen @ x).sum() + x[:10] @ x[:10] / 2, np.zeros(15)
    ).x
    model = reconstruct(spins, method="likelihood").model
    np.testing.assert_allclose(np.append(to_pairs(model.couplings), model.fields), best, atol=3e-3)


def test_monte_carlo_likelihood_agrees_with_exact(monkeypatch):
    spins = bursts(2000, 8, 1)
    exact = reconstruct(spins, method="likelihood")
    monkeypatch.setattr(refinement, "_MOST_EXACT", 0)
    sampled = reconstruct(spins, method="likelihood")
    gaps = to_pairs(sampled.model.couplings - exact.model.couplings) / to_pairs(exact.standard_error)
    assert 0 < np.sqrt(np.mean(gaps**2)) < 0.3


def test_the_model_reproduces_a_table_that_regressions_get_wrong():
    spins = bursts(8000, 22, 2)  # Refined by sampling, and checked here by enumeration.
    assert worst_mean(reconstruct(spins, method="pseudolikelihood").model, spins) > 10
    fit = reconstruct(spins)
    assert worst_mean(fit.model, spins) < 4
    products = spins.T @ spins / len(spins)
    z = to_pairs(moments(fit.model, 2) - products) / np.sqrt((1 - to_pairs(products) ** 2) / len(spins))
    assert np.sqrt(np.mean(z**2)) < 2
    assert "moments" not in [note.kind for note in fit.notes]


def test_a_model_that_still_misses_says_so(monkeypatch):
    monkeypatch.setattr(refinement, "_ROUNDS", 0)
    assert "moments" in [note.kind for note in reconstruct(bursts(8000, 22, 2)).notes]


def test_two_modes_get_their_weights():
    truth = gnisi.IsingModel((1 - np.eye(14)) * 0.16, 0.02)
    spins = truth.sample(1000, seed=0)
    assert worst_mean(reconstruct(spins).model, spins) < 1


def test_tuning_keeps_the_shrinkage_of_a_model_that_needs_none():
    truth = gnisi.IsingModel.lattice((4, 4), 0.25)
    gaps = truth.couplings @ np.eye(16) == 0
    for seed in range(5):
        spins = truth.sample(500, seed=seed)
        tuned, plain = (reconstruct(spins, refine=refine) for refine in (True, False))
        moved, pulled = ((x - plain.model.couplings)[gaps] for x in (tuned.model.couplings, plain.unshrunk))
        assert abs(moved @ pulled) < 0.02 * pulled @ pulled


def test_a_long_table_that_is_no_ising_model_is_predicted_as_well_as_by_maximum_likelihood():
    gains = []
    for seed in range(12):
        table, fresh = np.split(bursts(200_000, 12, seed), [15_000])
        ours, best = (reconstruct(table, method=method).model for method in ("network", "likelihood"))
        gains.append(np.mean(ours.log_prob(fresh) - best.log_prob(fresh)))
    assert np.mean(gains) > 0
