import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import gnisi
from gnisi.reconstruction.completion import Completion
from gnisi.reconstruction.evidence import Propagation
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.reconstruct import reconstruct


def all_states(size):
    states = np.array(list(itertools.product([-1, 1], repeat=size)))
    return states, np.array([[*to_pairs(np.outer(state, state)), *state] for state in states], float)


def likeliest(spins):
    """The couplings that make the observed cells likeliest, and their standard errors, by enumeration."""
    (states, terms), (rows, counts) = all_states(spins.shape[1]), np.unique(spins, axis=0, return_counts=True)
    fits = rows @ states.T == np.abs(rows).sum(axis=1, keepdims=True)

    def scores(parameters):
        chances = softmax(terms @ parameters)
        of_rows = fits @ chances
        return np.log(of_rows), fits * chances @ terms / of_rows[:, None] - chances @ terms

    best = minimize(lambda x: tuple(-counts @ part for part in scores(x)), 0 * terms[0], jac=True).x
    slopes, pairs = scores(best)[1], len(best) - spins.shape[1]
    return best[:pairs], np.sqrt(np.linalg.inv(slopes.T * counts @ slopes).diagonal())[:pairs]


def test_gaps_are_drawn_from_their_conditional_distribution():
    rng = np.random.default_rng(0)
    couplings, fields = rng.normal(0, 0.5, 6), rng.normal(0, 0.5, 4)
    completion = Completion(Patterns.of(np.tile(np.int8([1, 0, 0, -1]), (20_000, 1))), rng)
    for _ in range(10):
        completion.sweep(np.column_stack([to_matrix(couplings), fields]), np.zeros(4))
    states, terms = all_states(4)
    weights = np.exp(terms @ [*couplings, *fields]) * (states[:, 0] > 0) * (states[:, 3] < 0)
    seen = np.bincount((completion.filled > 0) @ [8, 4, 2, 1], minlength=16) / 20_000
    np.testing.assert_allclose(seen, weights / weights.sum(), atol=4 * 0.5 / 20_000**0.5)


@pytest.mark.parametrize("missing", [0.3, 0.7])
@pytest.mark.parametrize(("shared", "spread"), [(0, 0.3), (0.2, 0.05), (-0.15, 0.05)])
def test_measurements_match_the_likelihood_of_the_observed_cells(missing, shared, spread):
    rng = np.random.default_rng(0)
    truth = gnisi.IsingModel(to_matrix(rng.normal(shared, spread, 15)), rng.normal(0, 0.2, 6))
    spins = (truth.sample(10_000, seed=0) * (rng.random((10_000, 6)) > missing)).astype(np.int8)
    evidence, (couplings, errors) = Propagation(Patterns.of(spins), rng).first(1.0), likeliest(spins)
    assert np.sqrt(np.mean(((evidence.estimate - couplings) / errors) ** 2)) < 1
    assert np.mean(evidence.error / errors) == pytest.approx(1, abs=0.25)


def test_a_common_cause_is_found_where_most_cells_are_missing():
    """Here a step on the filled-in table overshoots threefold."""
    rng = np.random.default_rng(0)
    truth = gnisi.IsingModel(0.05 * (1 - np.eye(24)), rng.normal(0, 0.05, 24))
    fit = reconstruct(truth.sample(3000, seed=0) * (rng.random((3000, 24)) < 0.3))
    assert np.sqrt(np.mean((to_pairs(fit.model.couplings) - 0.05) ** 2)) < 0.025
    assert "moments" not in {note.kind for note in fit.notes}


@pytest.mark.parametrize("seed", range(12))
def test_nearly_frozen_tables_with_gaps_do_not_run_away(seed):
    """Their regressions all but separate, so noise in the filled-in cells meets no resistance."""
    rng = np.random.default_rng(seed)
    couplings = rng.choice([-1, 0, 1], 15) * rng.uniform(1, 2, 15)
    spins = gnisi.IsingModel(to_matrix(couplings)).sample(3000, seed=seed)
    if seed % 2:
        spins *= rng.random(spins.shape) > rng.uniform(0, 0.9, 6)
    else:
        spins[spins[:, 0] > 0, 1] = spins[spins[:, 0] < 0, 2] = 0
    model = reconstruct(spins).model
    assert np.abs(model.couplings).max() < 5
    assert np.abs(model.fields).max() < 5
