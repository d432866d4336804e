import logging
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import gnisi
import lazygraph as lg
from gnisi.reconstruction.weights import SHIPPED
from lazygraph.support.errors import InputError

CHAIN = gnisi.IsingModel(
    np.diag([0.6, -0.5, 0.4, 0], 1) + np.diag([0.6, -0.5, 0.4, 0], -1), 0.2, names=list("abcde")
)
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def fit():
    return gnisi.fit(pd.DataFrame(CHAIN.sample(3000, seed=0), columns=CHAIN.names))


def test_frames_and_graphs_carry_the_fit(fit):
    pairs, graph = fit.to_pandas().set_index(["source", "target"]), fit.to_networkx()
    assert len(pairs) == 10
    assert list(graph) == list("abcde")
    assert list(graph.edges) == [("a", "b"), ("b", "c"), ("c", "d")]
    assert graph.edges["b", "c"] == pairs.loc["b", "c"].to_dict()
    assert pairs.coupling["b", "c"] == pytest.approx(-0.5, abs=0.06)


def test_a_runs_folder_is_not_its_weights(tmp_path):
    with pytest.raises(InputError, match=r"its file network\.safetensors"):
        gnisi.fit(CHAIN.sample(10, seed=0), weights=tmp_path)


def test_strength_intervals_hold_the_true_strengths(fit):
    nodes, truth = fit.nodes(level=0.999), np.abs(CHAIN.couplings).sum(axis=1)
    assert ((nodes.strength_lower <= truth) & (truth <= nodes.strength_upper))[:4].all()
    np.testing.assert_allclose(nodes.strength, truth, atol=0.1)


def test_held_out_scores_match_the_true_models(fit):
    test = CHAIN.sample(20_000, seed=1)
    scores = fit.check(test).scores
    up = (test > 0).mean(axis=0)
    assert scores["this fit"].mean == pytest.approx(CHAIN.log_prob(test).mean(), abs=0.01)
    assert scores["independent"].mean == pytest.approx(up @ np.log(up) + (1 - up) @ np.log(1 - up), abs=0.01)


def test_a_pairwise_model_passes_where_the_independent_one_fails(fit):
    statistics = {statistic.name: statistic for statistic in fit.check().statistics}
    assert all(statistic.reproduced_by("this fit") for statistic in statistics.values())
    assert not statistics["pair moments"].reproduced_by("independent")
    assert fit.verdict().headline.startswith("The data support a network: 3 edges")


def test_skipped_questions_are_not_held_against_a_true_model():
    spins = CHAIN.sample(5000, seed=0).astype(float)
    spins[spins[:, 1] < 0, 2:4] = np.nan
    statistics = {statistic.name: statistic for statistic in gnisi.fit(spins).check().statistics}
    assert all(statistic.reproduced_by("this fit") for statistic in statistics.values())
    assert not statistics["pair moments"].reproduced_by("independent")


def test_rounding_is_no_gain():
    for column in np.random.default_rng(0).random((10, 50)) < 0.5:
        assert gnisi.fit(np.column_stack([np.zeros(50), column])).check().scores["independent"].outcome == 0


def test_the_check_notices_what_pairs_cannot_explain():
    a, b, flip = RNG.choice([-1, 1], (3, 2000))
    verdict = gnisi.fit(np.column_stack([a, b, a * b, np.where(RNG.random(2000) < 0.7, a, flip)])).verdict()
    assert "pairs do not explain everything" in verdict.headline
    assert "not their triple moments" in str(verdict)


@pytest.mark.parametrize(
    ("rows", "words"), [(5, "too little data"), (17, "too little data"), (2000, "No evidence")]
)
def test_verdicts_on_independent_columns(rows, words):
    assert words in gnisi.fit(np.random.default_rng(rows).integers(2, size=(rows, 8))).verdict().headline


def test_with_a_covariate_the_independent_model_gets_it_too():
    group = RNG.integers(2, size=1500)
    frame = pd.DataFrame(RNG.random((1500, 6)) < 0.2 + 0.6 * group[:, None]).assign(site=group)
    check = gnisi.fit(frame, adjust="site").check()
    assert check.scores["independent"].mean == pytest.approx(
        6 * (0.2 * np.log(0.2) + 0.8 * np.log(0.8)), abs=0.2
    )
    assert check.scores["independent"].outcome <= 0
    assert all(statistic.reproduced_by("this fit") for statistic in check.statistics)


def test_a_time_series_is_held_out_in_stretches():
    """Held out row by row, these repeated rows would be predicted from their own copies."""
    check = gnisi.fit(np.repeat(RNG.integers(2, size=(60, 10)), 25, axis=0)).check()
    assert "stretches" in check.design
    assert check.scores["independent"].outcome <= 0


def test_an_edge_that_exists_only_in_the_tail_does_not_survive_other_cuts():
    values = RNG.random((4000, 4))
    values[:, 1] = values[:, 0] + 0.3 * values[:, 1]
    low = RNG.random(4000) < 0.25  # Together in the lowest quarter, and opposed above it.
    values[:, 2], values[:, 3] = np.where(low, -values[:, 2:].T, [values[:, 2], 1 - values[:, 2]])
    survived = gnisi.fit(values).across_cuts().set_index(["source", "target"]).survived
    assert (survived["s0", "s1"], survived["s2", "s3"]) == (2, 0)


def test_nothing_to_recut(fit):
    with pytest.raises(InputError, match="no other cuts"):
        fit.across_cuts()


def test_a_cut_or_a_dropped_column_is_announced(caplog):
    with caplog.at_level(logging.WARNING):
        gnisi.fit(CHAIN.sample(50, seed=0))
        assert not caplog.text
        gnisi.fit(pd.DataFrame(RNG.random((50, 3))).assign(tissue="lung"))
    assert "0.25 quantile" in caplog.text
    assert "tissue" in caplog.text


def test_a_pickled_fit_checks_alike_on_any_number_of_threads():
    stored = pickle.dumps(gnisi.fit(RNG.random((200, 4)), seed=None))
    with lg.workers(1):
        serial = pickle.loads(stored).check().to_pandas()
    with lg.workers(3):
        pd.testing.assert_frame_equal(pickle.loads(stored).check().to_pandas(), serial, check_exact=True)


def test_later_checks_do_not_need_the_weights_file(tmp_path):
    spins = gnisi.IsingModel.lattice((3, 3), 0.3).sample(400, seed=0)
    path = shutil.copy(SHIPPED, tmp_path / "mine")
    fit = gnisi.fit(spins, weights=path)
    path.unlink()
    assert str(fit.verdict()) == str(gnisi.fit(spins).verdict())
