import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import gnisi
from gnisi.reconstruction import regressions
from gnisi.reconstruction.evidence import Propagation
from gnisi.reconstruction.pairs import to_pairs
from gnisi.reconstruction.patterns import Patterns, Tallies
from gnisi.reconstruction.regressions import Regressions, independent


@pytest.fixture(scope="module")
def lattice():
    model = gnisi.IsingModel.lattice((4, 4), 0.3, 0.1)
    return model.couplings @ np.eye(16), model.sample(3000, seed=0).astype(np.int8)


def solved(spins, precision):
    patterns = Patterns.of(spins)
    system = Regressions(patterns, patterns.tallies.means)
    return system.solve(independent(patterns), precision)


def test_each_regression_is_scikit_learns(lattice):
    _, spins = lattice
    ours = solved(spins, 40.0).coefficients
    for index in (0, 7):
        # scikit-learn's coefficient is twice the coupling, so a precision of 40 is its C = 4 / 40.
        peer = LogisticRegression(C=0.1, tol=1e-8).fit(np.delete(spins, index, axis=1), spins[:, index])
        np.testing.assert_allclose(np.delete(ours[index, :16], index), peer.coef_[0] / 2, atol=5e-4)


def test_a_cavity_does_not_depend_on_its_own_prior(lattice):
    _, spins = lattice
    propagation = Propagation(Patterns.of(spins), np.random.default_rng(0))
    loose, precision = propagation.first(5.0), np.full((16, 16), 5.0)
    precision[0, 1] = 500
    tight = propagation.measure(loose.coefficients, precision)
    assert tight.coefficients[0, 1] < 0.8 * loose.coefficients[0, 1]
    assert tight.directed[0, 1] == pytest.approx(loose.directed[0, 1], abs=0.01)
    assert tight.precision[0, 1] == pytest.approx(loose.precision[0, 1], rel=0.1)


def test_the_cheap_curvature_of_wide_tables_agrees_with_the_exact_one(lattice, monkeypatch):
    truth, spins = lattice
    precision = np.where(truth != 0, 5.0, 3000.0)
    exact = solved(spins, precision)
    monkeypatch.setattr(regressions, "_EXACT_REGRESSORS", 0)
    cheap = solved(spins, precision)
    assert type(cheap.curvature) is not type(exact.curvature)
    np.testing.assert_allclose(cheap.coefficients, exact.coefficients, atol=0.005)
    ratios = to_pairs(
        (cheap.curvature.cavity_precision() / (exact.curvature.cavity_precision() + 1e-9))[:, :16]
    )
    assert 0.75 < np.median(ratios) < 1.25


@pytest.mark.parametrize("missing", [0, 0.3])
def test_standard_errors_match_the_scatter_about_the_truth(lattice, missing):
    truth, _ = lattice
    rng, z = np.random.default_rng(1), []
    for seed in range(6):
        spins = gnisi.IsingModel(truth, 0.1).sample(2000, seed=seed).astype(np.int8)
        evidence = Propagation(Patterns.of(spins * (rng.random(spins.shape) >= missing)), rng).first()
        z.append((evidence.estimate - to_pairs(truth)) / evidence.error)
    assert np.std(z) == pytest.approx(1, abs=0.15)


def test_tallies_count_each_pairs_own_rows():
    spins = np.array([[1, 1], [1, -1], [1, -1], [-1, 0], [0, 1], [-1, -1]], np.int8)
    for tallies in Tallies.of(spins), Patterns.of(spins).tallies:
        assert tallies.cells[:, 0, 1].tolist() == [1, 1, 2, 0]
        assert tallies.means.tolist() == [0.2, -0.2]
