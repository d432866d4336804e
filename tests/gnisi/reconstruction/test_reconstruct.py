import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_info

import gnisi
import lazygraph as lg
from gnisi.reconstruction import regressions
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.reconstruct import METHODS, reconstruct


def sparse_model(size, seed, strength=1.0):
    rng, pairs = np.random.default_rng(seed), size * (size - 1) // 2
    values = (rng.random(pairs) < 3 / size) * rng.choice([-1, 1], pairs) * rng.uniform(0.2, 0.5, pairs)
    return gnisi.IsingModel(strength * to_matrix(values), rng.normal(0, 0.2, size))


def coins(rng, rows, size, up=0.5):
    return np.where(rng.random((rows, size)) < up, 1, -1)


def mse(fit, truth):
    return np.mean(to_pairs(fit.model.couplings - truth.couplings) ** 2)


def z_scores(fit, truth):
    """The errors of the unshrunk couplings and of the fields, over their stated standard errors."""
    couplings = to_pairs(fit.unshrunk - truth.couplings) / to_pairs(fit.standard_error)
    return couplings, (fit.model.fields - truth.fields) / fit.field_sd


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def noted(fit):
    return {note.kind: note.variables for note in fit.notes}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recovers_a_warm_model(method):
    truth = sparse_model(8, 0, strength=0.4)
    fit = reconstruct(truth.sample(50_000, seed=0), method=method)
    np.testing.assert_allclose(fit.model.couplings, truth.couplings, atol=0.025)
    np.testing.assert_allclose(fit.model.fields, truth.fields, atol=0.025)
    assert fit.selected()[truth.couplings != 0].all()


def test_the_network_beats_ridge_and_is_calibrated():
    ratios, covered, fields, gaps, false, chosen = [], [], [], [], 0, 0
    for seed in range(12):
        truth = sparse_model(24, seed)
        spins = truth.sample(800, seed=seed)
        fit = reconstruct(spins)
        ratios.append(mse(fit, truth) / mse(reconstruct(spins, method="pseudolikelihood"), truth))
        lower, upper = fit.interval(0.9)
        covered += list(
            ((lower <= truth.couplings) & (truth.couplings <= upper))[fit.edge_probability > 0.95]
        )
        lower, upper = fit.field_interval(0.9)
        fields += list((lower <= truth.fields) & (truth.fields <= upper))
        gaps.append(to_pairs(fit.edge_probability - (truth.couplings != 0)).mean())
        false, chosen = false + (fit.selected() & (truth.couplings == 0)).sum(), chosen + fit.selected().sum()
    assert np.mean(ratios) < 0.3
    assert 0.85 < np.mean(covered) < 0.95
    assert 0.83 < np.mean(fields) < 0.97
    assert abs(np.mean(gaps)) < 0.03
    assert false / chosen < 0.07


def test_middling_probabilities_match_frequencies_in_weak_ferromagnets():
    """These look like a common cause, whose faint couplings must not pass for edges."""
    rng, stated, real = np.random.default_rng(0), [], []
    for _ in range(80):
        points = rng.random((20, 2))
        near = to_pairs(np.linalg.norm(points[:, None] - points, axis=2) < 0.28)
        truth = gnisi.IsingModel(to_matrix(near * np.abs(rng.normal(0.15, 0.1, 190))))
        stated += list(to_pairs(reconstruct(truth.sample(500, seed=rng.integers(2**32))).edge_probability))
        real += list(near)
    stated, real = np.array(stated), np.array(real)
    for chosen in stated < 0.1, (stated > 0.1) & (stated < 0.9), stated > 0.9:
        assert stated[chosen].mean() == pytest.approx(real[chosen].mean(), abs=0.05)


def test_faint_couplings_that_form_a_pattern_are_seen_to_join_every_pair():
    """Alone, each of these is about one standard error. With most pairs cut, the graph has gaps."""
    rng, whole, cut = np.random.default_rng(0), [], []
    for _ in range(8):
        patterns = coins(rng, 40, 3)
        couplings = to_pairs(patterns @ patterns.T) / 60
        for fits, values in (whole, couplings), (cut, 5 * couplings * (rng.random(780) < 0.1)):
            fits.append(
                reconstruct(gnisi.IsingModel(to_matrix(values)).sample(2000, seed=rng.integers(2**32)))
            )
    flagged = [fit for fit in whole if "all-coupled" in noted(fit)]
    assert len(flagged) > len(whole) / 2
    assert all(to_pairs(fit.edge_probability).min() > 0.25 for fit in flagged)
    assert np.mean([to_pairs(fit.edge_probability) for fit in cut]) == pytest.approx(0.1, abs=0.05)
    assert not any("all-coupled" in noted(fit) for fit in cut)


def test_couplings_that_fade_are_told_from_ones_that_stop():
    distances, rng = to_pairs(np.abs(np.subtract.outer(range(30), range(30)))), np.random.default_rng(0)
    for reach in 3, 30:
        model = gnisi.IsingModel(
            to_matrix(0.3 / distances**1.3 * (distances <= reach)), rng.normal(0, 0.2, 30)
        )
        fits = [reconstruct(model.sample(1000, seed=seed)) for seed in range(4)]
        stated = np.mean([to_pairs(fit.edge_probability) for fit in fits])
        assert stated == pytest.approx(np.mean(distances <= reach), abs=0.1)


@pytest.mark.parametrize(("size", "first", "rows"), [(12, 6, 300), (30, 10, 1000), (40, 20, 1000)])
def test_two_independent_scales_are_not_read_as_one_complete_graph(size, first, rows):
    rng, scale = np.random.default_rng(0), np.arange(size) < first
    same = scale[:, None] == scale
    for seed in range(4):
        couplings = to_matrix(to_pairs(0.8 * same / same.sum(axis=0)))
        fit = reconstruct(gnisi.IsingModel(couplings, rng.normal(0, 0.2, size)).sample(rows, seed=seed))
        assert "all-coupled" not in noted(fit)
        assert fit.edge_probability[~same].mean() < 0.5 < fit.edge_probability[same].mean()


def test_confident_claims_of_a_sizable_coupling_hold_where_couplings_fade_away():
    """Middling chances follow the prior, so they hold over all kinds of model and run high on this one."""
    distances = to_pairs(np.abs(np.subtract.outer(range(24), range(24))))
    rng, stated, real = np.random.default_rng(0), [], []
    for seed in range(30):
        couplings = rng.uniform(0.15, 0.35) / distances ** rng.uniform(1, 2) * rng.lognormal(0, 0.3, 276)
        fit = reconstruct(gnisi.IsingModel(to_matrix(couplings)).sample(600, seed=seed))
        assert (fit.probability_above(0.2) <= fit.probability_above(0.1)).all()
        assert (fit.probability_above(0.1) <= fit.edge_probability).all()
        stated += list(to_pairs(fit.probability_above(0.1)))
        real += list(couplings > 0.1)
    stated, real = np.array(stated), np.array(real)
    for chosen in stated < 0.1, stated > 0.9:
        assert stated[chosen].mean() == pytest.approx(real[chosen].mean(), abs=0.05)


@pytest.mark.parametrize(("size", "coupling", "field"), [(20, -0.3, 0), (20, -0.1, 0), (40, -0.1, -1)])
def test_spins_that_hold_one_another_down_are_fitted_better_than_by_ridge(size, coupling, field):
    """Their sum hardly varies, so the table says least about the very size that all couplings share."""
    truth = gnisi.IsingModel(coupling * (1 - np.eye(size)), field)
    tables = [truth.sample(1000, seed=seed) for seed in range(4)]
    network, ridge = (sum(mse(reconstruct(x, method=m), truth) for x in tables) for m in METHODS[:2])
    assert network < ridge


def test_tuning_does_not_shift_the_couplings_that_rivals_share():
    rng, shifts = np.random.default_rng(0), []
    for seed in range(4):
        truth = gnisi.IsingModel(to_matrix(-rng.uniform(0.1, 0.35, 276)), rng.normal(0, 0.3, 24))
        fit = reconstruct(truth.sample(4000, seed=seed))
        shifts.append(to_pairs(fit.model.couplings - truth.couplings) / to_pairs(fit.coupling_sd))
    assert abs(np.mean(shifts)) < 0.4


def test_the_size_that_rivals_share_is_found_in_a_short_table_and_in_a_cold_one():
    """Knowing the shared size and nothing else leaves the variance of the couplings as the error."""
    rng = np.random.default_rng(0)
    for size, rows, shared, most in (49, 200, 0.08, 5), (30, 4000, 0.27, 0.125):
        errors = []
        for seed in range(6):
            couplings = -shared * rng.uniform(0.5, 1.5, size * (size - 1) // 2)
            truth = gnisi.IsingModel(to_matrix(couplings), rng.normal(0, 0.2, size))
            errors.append(mse(reconstruct(truth.sample(rows, seed=seed)), truth) / couplings.var())
        assert np.mean(errors) < most


def test_chains_of_three_keep_the_false_discovery_rate_and_their_own_edges():
    rng, found = np.random.default_rng(0), []
    for seed in range(200):
        truth = gnisi.IsingModel(to_matrix(rng.uniform(0.3, 0.7, 3) * [1, 0, 1]), rng.normal(0, 0.3, 3))
        fit = reconstruct(truth.sample(rng.choice([200, 600, 2000]), seed=seed), refine=False)
        found.append(to_pairs(fit.selected(0.05)))
    found = np.array(found)
    false = found[:, 1] / np.maximum(found.sum(axis=1), 1)
    assert false.mean() < 0.05 + 2 * false.std() / np.sqrt(len(false))
    assert found[:, ::2].mean() > 0.95


def test_filled_in_cells_do_not_pass_for_a_common_cause():
    """Two layers, with no edge inside either, and 70% of the cells missing."""
    rng, layer = np.random.default_rng(0), np.arange(24) < 6
    for seed in range(8):
        couplings = to_pairs(layer[:, None] != layer) * rng.normal(0, 0.3, 276)
        spins = gnisi.IsingModel(to_matrix(couplings), rng.normal(0, 0.2, 24)).sample(2000, seed=seed)
        fit = reconstruct(spins * (rng.random(spins.shape) < 0.3))
        assert "all-coupled" not in noted(fit)


def test_very_rare_events_do_not_pass_for_a_common_cause():
    """Most pairs are never up together, which says little when each is up in one row of 500."""
    rng = np.random.default_rng(0)
    fits = [reconstruct(coins(rng, 60_000, 30, rng.uniform(0.001, 0.003, 30))) for _ in range(60)]
    assert not any("all-coupled" in noted(fit) for fit in fits)
    assert np.mean([bool(fit.edges()) for fit in fits]) <= 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_a_doubtful_edge_has_zero_in_its_interval(sign):
    rows = np.array([[1, 1], [-1, -1]] * 60 + [[1, -1], [-1, 1]] * 20) * [1, sign]
    fit = reconstruct(rows, time_series=False)
    doubtful = replace(fit, edge_probability=0.9 * fit.edge_probability)
    assert min(sign * end[0, 1] for end in fit.interval(0.9)) > 0
    assert min(sign * end[0, 1] for end in doubtful.interval(0.9)) == 0


def test_error_keeps_falling_beyond_the_training_range():
    truth = gnisi.IsingModel(to_matrix(np.random.default_rng(0).normal(0, 0.3, 28)), 0.2)
    errors = [mse(reconstruct(truth.sample(rows, seed=0)), truth) for rows in (100, 10_000, 1_000_000)]
    assert errors[0] > 20 * errors[1] > 400 * errors[2]


def test_independent_columns_seldom_give_an_edge():
    rng = np.random.default_rng(0)
    shapes = [(rows, size) for rows in (15, 100, 1000) for size in (4, 12, 30)] * 7
    alarms = [
        reconstruct(coins(rng, *shape, rng.uniform(0.1, 0.9, shape[1]))).selected().any() for shape in shapes
    ]
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("size", "missing"), [(7, 0), (7, 0.2), (22, 0)])
def test_order_and_coding_change_the_answer_only_as_they_should(method, size, missing):
    rng = np.random.default_rng(1)
    spins = sparse_model(size, 1).sample(200, seed=1) * (rng.random((200, size)) >= missing)
    spins[:, 0] = np.where(
        np.argsort(spins[:, 1] + rng.normal(size=200)).argsort() < 100, -1, 1
    )  # An exact half.
    order, signs = rng.permutation(size), np.append(-1, rng.choice([-1, 1], size - 1))
    plain, changed = (
        reconstruct(x, method=method) for x in (spins, rng.permutation(spins * signs)[:, order])
    )
    moved = np.ix_(order, order)
    np.testing.assert_array_equal(
        changed.model.couplings, (plain.model.couplings * np.outer(signs, signs))[moved]
    )
    np.testing.assert_array_equal(changed.model.fields, (plain.model.fields * signs)[order])
    np.testing.assert_array_equal(changed.edge_probability, plain.edge_probability[moved])


def test_a_table_with_no_complete_row_uses_every_cell():
    truth, rng = sparse_model(10, 2), np.random.default_rng(2)
    spins = truth.sample(8000, seed=2) * rng.permuted(np.tile(np.arange(10) >= 4, (8000, 1)), axis=1)
    fit = reconstruct(spins)
    assert not spins.all(axis=1).any()
    np.testing.assert_allclose(fit.model.couplings, truth.couplings, atol=0.09)
    edges = truth.couplings != 0
    assert np.mean(fit.model.couplings[edges] / truth.couplings[edges]) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("missing", [0.3, 0.7])
def test_standard_errors_allow_for_missing_cells(missing):
    rng, scores = np.random.default_rng(0), []
    for seed in range(8):
        truth = gnisi.IsingModel(to_matrix(rng.normal(0, 0.25, 66)), rng.normal(0, 0.3, 12))
        spins = truth.sample(3000, seed=seed) * (rng.random((3000, 12)) > missing)
        scores.append(z_scores(reconstruct(spins), truth))
    for of_one_kind in zip(*scores, strict=True):
        assert 0.7 < rms(of_one_kind) < 1.25


def test_a_screening_question_is_named_and_its_couplings_are_left_open():
    """Where b to d are asked only after a yes to a, their fields can stand in for any coupling to a."""
    rng, scores = np.random.default_rng(0), []
    for seed in range(8):
        truth = gnisi.IsingModel(to_matrix(rng.normal(0, 0.25, 28)), rng.normal(0, 0.2, 8))
        spins = truth.sample(4000, seed=seed)
        spins[spins[:, 0] < 0, 1:4] = 0
        fit = reconstruct(spins, list("abcdefgh"))
        assert noted(fit)["screened"] == tuple("abcd")
        assert (fit.standard_error[0, 1:4] > 1).all()
        assert not fit.selected()[0, 1:4].any()
        scores.append(z_scores(fit, truth)[0][3:7])  # From a to the others, which that doubt reaches too.
    assert rms(scores) < 1.5


def test_cells_missing_at_random_are_not_taken_for_screening():
    rng = np.random.default_rng(0)
    assert "screened" not in noted(reconstruct(coins(rng, 300, 10, 0.03) * (rng.random((300, 10)) > 0.5)))


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_columns_are_finite_and_named(method):
    spins = coins(np.random.default_rng(3), 200, 8)
    spins[:, 0], spins[:, 1], spins[:, 3], spins[:, 4] = (
        1,
        0,
        -spins[:, 2],
        np.where(np.arange(200) == 7, 1, -1),
    )
    spins[:100, 5] = spins[100:, 6] = 0
    fit = reconstruct(spins, list("abcdefgh"), method=method)
    named = noted(fit)
    assert (named["constant"], named["unobserved"], named["nearly-constant"]) == (("a",), ("b",), ("e",))
    assert (named["duplicate"], named["never-together"]) == (("c", "d"), ("f", "g"))
    assert np.isfinite([*fit.interval(), fit.edge_probability, fit.standard_error]).all()
    assert fit.model.couplings[2, 3] < -1
    assert fit.model.fields[0] > 2
    assert not fit.selected()[[0, 1, 5], [2, 2, 6]].any()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    arrays(np.int8, st.tuples(st.integers(1, 12), st.integers(2, 6)), elements=st.integers(-1, 1)).filter(
        np.any
    ),
    st.sampled_from(METHODS),
    st.sampled_from([None, True]),
)
def test_any_small_table_gives_a_finite_coherent_answer(spins, method, time_series):
    fit = reconstruct(spins, method=method, time_series=time_series)
    lower, upper = fit.interval(0.9)
    assert np.isfinite([lower, upper, fit.unshrunk]).all()
    assert np.isfinite(fit.field_interval()).all()
    assert ((lower <= fit.model.couplings) & (fit.model.couplings <= upper)).all()
    assert ((fit.edge_probability >= 0) & (fit.edge_probability <= 1)).all()


def test_too_little_data_gives_wide_intervals_and_no_network():
    truth = sparse_model(20, 4)
    few, many = (reconstruct(truth.sample(rows, seed=4)) for rows in (15, 2000))
    assert "few-rows" in noted(few)
    assert not few.edges()
    assert few.coupling_sd.mean() > 5 * many.coupling_sd.mean()
    lower, upper = reconstruct(coins(np.random.default_rng(4), 20, 100)).interval()
    assert to_pairs(upper - lower).min() > 0.25


def test_a_covariate_does_not_appear_as_edges():
    rng = np.random.default_rng(5)
    group = rng.random((2000, 1)) < 0.5
    spins = coins(rng, 2000, 6, np.where(group, 0.8, 0.2))
    fit = reconstruct(spins, covariates=group)
    assert len(reconstruct(spins).edges()) == 15
    assert not fit.edges()
    np.testing.assert_allclose(fit.covariate_effects, 2 * np.arctanh(0.6), atol=0.2)


def test_a_time_series_gets_the_uncertainty_of_its_effective_rows():
    rng = np.random.default_rng(6)
    series = np.cumprod(coins(rng, 6000, 10, 0.95), axis=0)  # Independent columns with autocorrelation 0.9.
    fit, shuffled = reconstruct(series), reconstruct(rng.permutation(series))
    assert "autocorrelated" in noted(fit)
    assert fit.effective_rows == pytest.approx(6000 * (1 - 0.81) / (1 + 0.81), rel=0.25)
    assert shuffled.effective_rows == 6000
    assert shuffled.edges()
    assert not fit.edges()
    assert rms(fit.model.couplings) < rms(shuffled.model.couplings) / 3


@pytest.mark.parametrize("method", ["network", "pseudolikelihood"])
def test_repeating_each_row_leaves_the_model_as_good(method):
    errors = []
    for seed in range(4):
        truth = sparse_model(16, seed)
        spins = truth.sample(500, seed=seed)
        errors.append([mse(reconstruct(x, method=method), truth) for x in (spins, spins.repeat(6, axis=0))])
    plain, repeated = np.mean(errors, axis=0)
    assert repeated < 1.2 * plain


@pytest.mark.parametrize("method", ["network", "inverse-covariance"])
def test_the_fields_of_a_time_series_get_their_own_wider_intervals(method):
    """At autocorrelation r, a mean's variance grows by (1 + r) / (1 - r): here twice a product's."""
    series = np.cumprod(coins(np.random.default_rng(0), 20_000, 12, 0.95), axis=0)
    assert rms(reconstruct(series, method=method).field_sd) == pytest.approx((19 / 20_000) ** 0.5, rel=0.15)


def test_a_little_autocorrelation_widens_the_intervals_and_keeps_the_model():
    rng = np.random.default_rng(0)
    series = np.cumprod(coins(rng, 3000, 10, 0.65), axis=0) * (rng.random((3000, 10)) > 0.1)
    fit, shuffled = reconstruct(series), reconstruct(rng.permutation(series))
    assert fit.standard_error.mean() > shuffled.standard_error.mean()
    np.testing.assert_array_equal(fit.model.couplings, shuffled.model.couplings)


def test_rows_that_are_grouped_by_a_covariate_keep_their_worth():
    rng, group = np.random.default_rng(0), np.repeat(np.eye(8), 1000, axis=0)
    spins = coins(rng, 8000, 10, group @ rng.uniform(0.15, 0.85, (8, 10)))
    assert reconstruct(spins, covariates=group[:, 1:]).effective_rows > 7000


def test_sorted_rows_are_not_a_time_series():
    spins = sparse_model(8, 7).sample(500, seed=7)
    for order in np.lexsort(spins.T), spins.sum(axis=1).argsort():
        np.testing.assert_array_equal(reconstruct(spins[order]).interval(), reconstruct(spins).interval())


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(regressions, "_PARALLEL_WORK", 1e5)
    spins = sparse_model(22, 8).sample(3000, seed=8)
    with lg.workers(1):
        alone = reconstruct(spins).model.couplings
    before = [pool["num_threads"] for pool in threadpool_info()]
    with ThreadPoolExecutor(2) as pool:
        for fit in pool.map(reconstruct, [spins] * 2):
            np.testing.assert_array_equal(fit.model.couplings, alone)
    assert [pool["num_threads"] for pool in threadpool_info()] == before


def test_a_fit_does_not_import_torch():
    code = "import sys, gnisi; gnisi.fit([[0, 1, 1], [1, 0, 1], [1, 1, 0]]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("spins", "options", "message"),
    [
        ([[1], [-1]], {}, "at least two variables"),
        (np.ones((2, 2001)), {}, "pick some"),
        ([[1, 2]], {}, "spins must be"),
        ([[0, 0]], {}, "no observed cell"),
        ([[1, -1]], {"method": "magic"}, "method must be one of"),
        ([[1, -1]], {"covariates": [[np.nan]]}, "finite numbers"),
        ([[1, -1]], {"covariates": [[1]], "method": "likelihood"}, "cannot adjust"),
        ([[1, -1]], {"weights": "w", "method": "likelihood"}, "weights belong"),
    ],
)
def test_bad_input_names_its_cause(spins, options, message):
    with pytest.raises(lg.InputError, match=message):
        reconstruct(spins, **options)


def test_levels_and_rates_must_be_shares():
    fit = reconstruct([[1, -1], [-1, -1]])
    for method in fit.interval, fit.field_interval, fit.edges:
        with pytest.raises(lg.InputError, match="between 0 and 1"):
            method(90)


@pytest.mark.parametrize("size", [0, -0.1, np.nan, "0.1"])
def test_a_size_must_be_positive(size):
    with pytest.raises(lg.InputError, match="positive number"):
        reconstruct([[1, -1], [-1, -1]]).probability_above(size)
