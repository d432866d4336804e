import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from gnisi import IsingModel


@pytest.fixture(scope="session")
def glass():
    def make(size, beta=1.0, field=0.2, seed=0):
        rng = np.random.default_rng(seed)
        upper = np.triu(rng.normal(size=(size, size)), 1) * beta / np.sqrt(size)
        return IsingModel(upper + upper.T, rng.normal(size=size) * field * beta)

    return make


@pytest.fixture(scope="session")
def brute():
    """Every state of a small model, its probabilities and log Z, straight from the definition."""

    def enumerate_states(model):
        states = np.array(list(itertools.product([-1.0, 1.0], repeat=model.size)))
        weights = states @ model.fields + ((states @ model.couplings) * states).sum(axis=1) / 2
        weights /= model.temperature
        return states, np.exp(weights - logsumexp(weights)), logsumexp(weights)

    return enumerate_states


@pytest.fixture(scope="session")
def follows(brute):
    """Assert by a χ² test that `spins` are draws from a small model."""
    from scipy.stats import chi2

    def check(spins, model):
        expected = brute(model)[1] * len(spins)
        counts = np.bincount((spins > 0) @ 2 ** np.arange(model.size)[::-1], minlength=len(expected))
        cell = np.where(expected < 10, expected.argmax(), np.arange(len(expected)))  # Pool the rare states.
        counts, expected = (np.bincount(cell, x)[np.unique(cell)] for x in (counts, expected))
        assert chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1) > 1e-4

    return check


@pytest.fixture(scope="session")
def rank_one():
    """The model with J = aaᵀ, its log Z and its means. Given one Gaussian, its spins are independent."""

    def make(loadings, fields):
        z = np.arange(-abs(loadings).sum() - 8, abs(loadings).sum() + 8, 0.1)
        local = np.outer(z, loadings) + fields
        weights = np.logaddexp(local, -local).sum(axis=1) - z**2 / 2
        log_z = logsumexp(weights) + np.log(0.1 / np.sqrt(2 * np.pi)) - loadings @ loadings / 2
        model = IsingModel(np.outer(loadings, loadings) - np.diag(loadings**2), fields)
        return model, log_z, np.exp(weights - logsumexp(weights)) @ np.tanh(local)

    return make


@pytest.fixture(scope="session")
def bursting(rank_one):
    """100 spins with strong, skewed fields, and two modes that are not mirror images."""
    from scipy.optimize import brentq

    rng = np.random.default_rng(0)
    loadings, fields = abs(rng.normal(1, 0.5, 100)) * np.sqrt(5 / 100), 2 * (rng.exponential(size=100) - 1)
    shift = brentq(lambda c: rank_one(loadings, fields + c)[2].mean() + 0.5, -3, 3)
    return rank_one(loadings, fields + shift)
