import numpy as np
import pytest

import gnisi
import lazygraph as lg
from gnisi.reconstruction.pairs import to_pairs
from gnisi.training.close_calls import close_calls
from gnisi.training.couplings import _low_rank, _on_graph, any_couplings
from gnisi.training.latent import ThresholdedGaussian, latent_source
from gnisi.training.prior import Study
from gnisi.training.simulation import simulate_tables


def test_the_prior_spans_empty_to_complete_and_all_positive_to_mixed():
    couplings = [to_pairs(matrix) for matrix in lg.simulate(any_couplings(12), 150, seed=0)]
    densities = [np.mean(each != 0) for each in couplings]
    positive = [np.mean(each[each != 0] > 0) for each in couplings if each.any()]
    assert np.histogram(densities, [0, 1e-9, 0.2, 0.5, 1 - 1e-9, 1])[0].all()
    assert np.histogram(positive, [0, 0.6, 1 - 1e-9, 1])[0].all()


def test_only_a_plain_complete_graph_of_skewed_sizes_loses_its_faintest_couplings():
    rng, whole = np.random.default_rng(0), 1 - np.eye(40)
    skewed, normal = rng.lognormal(0, 1.5, (40, 40)), rng.normal(size=(40, 40))
    cut = _on_graph(whole, skewed)
    assert 0.2 < np.mean(to_pairs(cut) == 0) < 0.8
    assert np.sum(cut**2) > 0.99 * np.sum((whole * skewed) ** 2)
    assert to_pairs(_on_graph(whole, normal)).all()
    assert to_pairs(_on_graph(whole * rng.random((40, 40)), skewed)).all()


def test_couplings_of_low_rank_have_gaps_only_between_separate_groups():
    graphs = [matrix != 0 for matrix in lg.simulate(_low_rank(12), 100, seed=0)]
    assert all(np.array_equal(graph @ graph, graph) for graph in graphs)
    assert 0.7 < np.mean([graph.all() for graph in graphs]) < 1


def test_two_patterns_seldom_come_near_cancelling_unless_they_cancel():
    sizes = [np.unique(abs(matrix)) for matrix in lg.simulate(_low_rank(12), 400, seed=0)]
    across = np.array([each[0] / each[1] for each in sizes if len(each) == 2])
    assert np.sum(across == 0) > 3 * np.sum((across > 0) & (across < 0.1))


def test_close_calls_lie_on_both_sides_and_have_gaps_wherever_cells_are_missing():
    studies = list(lg.simulate(close_calls(), 100, seed=0))
    whole = np.array([to_pairs(study.source.couplings).all() for study in studies])
    missing = np.array([study.missing > 0 for study in studies])
    assert 0.1 < whole.mean() < 0.4
    assert missing.any()
    assert not whole[missing].any()


def test_latent_sources_give_spins():
    for source in lg.simulate(latent_source(5), 30, seed=0):
        assert np.isin(source.rows(20, np.random.default_rng(0)), [-1, 1]).all()


def test_a_gaussians_truth_is_its_nearest_ising_model(tmp_path):
    source = ThresholdedGaussian(np.linalg.cholesky([[1, 0.6], [0.6, 1]]), np.zeros((1, 2)), np.ones(1))
    (stored,) = simulate_tables(lg.pure(Study(source, 3000, 0.2)), 1, 0, tmp_path)
    table = stored.read()
    exact = np.arctanh(2 * np.arcsin(0.6) / np.pi)  # Sheppard's formula gives the spins' correlation.
    assert abs(table.couplings[0] - exact) < 4 * table.resolution[0] < 0.04
    assert 0.02 < np.mean(table.spins == 0) < 0.3


def test_screened_variables_are_seen_for_one_value_of_another(tmp_path):
    (stored,) = simulate_tables(lg.pure(Study(gnisi.IsingModel(np.zeros((9, 9))), 200, 0, 1)), 1, 0, tmp_path)
    spins = stored.read().spins
    (screen,) = spins.T[spins.all(axis=0)]
    assert sorted(len(set(screen[column != 0])) for column in spins.T) == [1] * 8 + [2]


@pytest.mark.parametrize(
    ("value", "message"),
    [(3, "must give an IsingModel"), (gnisi.IsingModel(np.zeros((3, 3)), 30), "too cold")],
)
def test_an_unusable_prior_is_refused(tmp_path, value, message):
    with pytest.raises(lg.InputError, match=message):
        simulate_tables(lg.pure(value), 2, 0, tmp_path)


@pytest.mark.parametrize("change", [{"source": np.eye(3)}, {"rows": 0}, {"missing": 30}, {"screened": -0.5}])
def test_an_impossible_study_is_refused(change):
    with pytest.raises(lg.InputError, match=f"a Study's .*{next(iter(change))}"):
        Study(**{"source": gnisi.IsingModel(np.zeros((3, 3))), "rows": 100, "missing": 0} | change)
