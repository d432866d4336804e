import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import gnisi
from lazygraph.support.errors import InputError

TRUTH = gnisi.IsingModel([[0, 0.7, 0], [0.7, 0, -0.4], [0, -0.4, 0]], 0.2)
BITS = (TRUTH.sample(3000, seed=0) + 1) // 2


def test_cross_validation_scores_the_log_likelihood():
    gaps = np.where(np.random.default_rng(0).random(BITS.shape) < 0.1, np.nan, BITS)
    assert cross_val_score(gnisi.IsingEstimator(), gaps, cv=3).mean() == pytest.approx(
        TRUTH.log_prob(gaps).mean(), abs=0.01
    )
    search = GridSearchCV(gnisi.IsingEstimator(), {"method": ["inverse-covariance", "network"]}, cv=2)
    assert search.fit(BITS).best_params_ == {"method": "network"}


def test_samples_come_in_the_tables_coding():
    estimator = gnisi.IsingEstimator().fit(BITS)
    np.testing.assert_allclose(estimator.sample(20_000).mean(axis=0), BITS.mean(axis=0), atol=0.02)


def test_new_rows_are_cut_where_the_fitted_rows_were_and_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)) + np.arange(3), columns=list("abc"))
    estimator = gnisi.IsingEstimator().fit(frame)
    new = frame[:5] - 0.5
    expected = estimator.result_.model.log_prob(
        (new > frame.quantile(0.25, interpolation="lower")).to_numpy()
    )
    np.testing.assert_allclose(estimator.score_samples(new[["c", "a", "b"]]), expected)
    with pytest.raises(InputError, match="lacks b"):
        estimator.score(frame[["a", "c"]])


def test_misuse():
    with pytest.raises(NotFittedError):
        gnisi.IsingEstimator().score(BITS)
    with pytest.raises(InputError, match="in the fitted table 1 is active"):
        gnisi.IsingEstimator().fit(BITS).score(BITS + 1)


def test_an_array_of_another_width_is_refused_unless_the_fit_picked_its_columns():
    wide = np.column_stack([BITS[::-1, 0], BITS])
    with pytest.raises(InputError, match="4 columns without names, but 3 variables"):
        gnisi.IsingEstimator().fit(BITS).score(wide)
    for picked in {"exclude": ["s0"]}, {"columns": ["s1", "s2", "s3"]}:
        fit = gnisi.fit(wide, **picked)
        np.testing.assert_array_equal(fit.log_prob(wide), fit.model.log_prob(BITS))


def test_further_rows_are_read_in_the_coding_of_the_fitted_table():
    fit = gnisi.fit(pd.DataFrame(BITS + 1, columns=list("abc")))
    chances = fit.conditional(pd.DataFrame({"b": [np.nan], "a": [1], "c": [np.nan]}))
    np.testing.assert_allclose(chances, TRUTH.conditional([[-1, np.nan, np.nan]]), atol=0.04)


def test_a_fits_graph_gives_its_couplings_back():
    fit = gnisi.fit(BITS)
    back = gnisi.IsingModel.from_graph(fit.to_networkx())
    np.testing.assert_array_equal(back.couplings.toarray(), fit.model.couplings * fit.selected())
    assert back.couplings[1, 2] == pytest.approx(-0.4, abs=0.06)


def test_a_column_that_is_left_out_is_named(caplog):
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 2)), columns=["a", "b"])
    gnisi.IsingEstimator("pseudolikelihood").fit(frame.assign(age=np.arange(40) % 17 + 20.5))
    assert "age" in caplog.text
