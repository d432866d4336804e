import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gnisi
import lazygraph as lg
from gnisi.reconstruction.reconstruct import reconstruct
from gnisi.reconstruction.series import is_only_sorted, periods


def slow(rng, rows, size, correlation=0.9):
    """Independent columns. A product of two has the autocorrelation's square."""
    flips = np.where(rng.random((rows, size)) < (1 + correlation) / 2, 1, -1)
    return (rng.choice([-1, 1], size) * np.cumprod(flips, axis=0)).astype(np.int8)


def worth(rows, correlation=0.9):
    return rows * (1 - correlation**2) / (1 + correlation**2)


def correlated(rng, rows, size):
    return rng.normal(size=(rows, 1)) + rng.normal(size=(rows, size))


@pytest.mark.parametrize("switch", [6, 1500])
def test_a_column_that_changes_once_does_not_hide_a_series(switch):
    spins = slow(np.random.default_rng(0), 3000, 15)
    spins[:, 0] = np.where(np.arange(3000) < switch, 1, -1)
    fit = reconstruct(spins)
    assert fit.effective_rows == pytest.approx(worth(3000), rel=0.3)
    assert not fit.edges()


def test_a_series_with_a_column_that_is_seldom_observed_is_fitted():
    for seed in range(5):
        spins = slow(np.random.default_rng(seed), 1000, 8)
        spins[:, 0] = np.repeat([1, -1, 0], [8, 8, 984])
        assert np.isfinite(reconstruct(spins, refine=False).interval()).all()


def test_couplings_cannot_absorb_the_slow_noise_of_a_short_wide_series():
    fit = reconstruct(slow(np.random.default_rng(0), 500, 60))
    assert fit.effective_rows == pytest.approx(worth(500), rel=0.3)
    assert not fit.edges()


@pytest.mark.parametrize("people", [2, 7, 20])
def test_series_that_take_turns_are_worth_what_they_are_one_after_another(people):
    rng = np.random.default_rng(0)
    diaries = np.stack([slow(rng, 2800 // people, 12) for _ in range(people)])
    by_day = reconstruct(diaries.swapaxes(0, 1).reshape(-1, 12))
    assert by_day.effective_rows == pytest.approx(worth(2800), rel=0.3)
    assert not by_day.edges()


def test_independent_rows_have_no_period():
    rng = np.random.default_rng(0)
    for rows, size in rng.integers(2, [3000, 12], (200, 2)):
        spins = np.where(correlated(rng, rows, size) > rng.uniform(0, 3), 1, -1)
        assert not list(periods(spins, spins.mean(axis=0)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.lists(st.integers(0, 6), min_size=1, unique=True), st.sampled_from([0, 0.2]))
def test_rows_sorted_by_any_columns_and_their_sum_are_only_sorted(seed, keys, missing):
    rng = np.random.default_rng(seed)
    spins = (np.sign(correlated(rng, 800, 6)) * (rng.random((800, 6)) >= missing)).astype(np.int8)
    choices = np.column_stack([spins, spins.sum(axis=1)]) * rng.choice([-1, 1], 7)
    choices[:, :6][spins == 0] = 2  # Missing cells go last.
    assert is_only_sorted(spins[np.lexsort(choices.T[keys])], spins.mean(axis=0))


def test_rows_sorted_by_the_measurement_behind_a_column_are_only_sorted():
    values = correlated(np.random.default_rng(0), 5000, 10)
    fit = reconstruct(np.sign(values[values[:, 0].argsort()]))
    assert fit.effective_rows == 5000
    assert "sorted" in {note.kind for note in fit.notes}


@pytest.mark.parametrize("rows", range(2, 7))
def test_a_stated_series_may_be_very_short(rows):
    spins = np.array([[1, -1, 1], [-1, 1, 1], [1, 1, -1]] * 2)[:rows]
    assert 0 < reconstruct(spins, time_series=True).effective_rows <= rows


def test_a_word_does_not_say_whether_rows_are_a_series():
    with pytest.raises(lg.InputError, match="True, False or None"):
        reconstruct([[1, -1], [-1, 1]], time_series="no")


def test_a_mode_that_only_part_of_a_series_visits_costs_it_little():
    spins = gnisi.IsingModel.lattice((5, 5), 0.45).sample(2000, seed=0)
    spins *= np.where(spins.sum(axis=1) < 0, -1, 1)[:, None]
    spins[1700:] *= -1  # Within each mode the rows are independent.
    assert reconstruct(spins, time_series=True, refine=False).effective_rows > 1500


def test_series_that_skip_some_turns_are_still_discounted():
    rng = np.random.default_rng(0)
    by_day = np.stack([slow(rng, 400, 10, 0.8) for _ in range(10)], axis=1).reshape(-1, 10)
    kept = by_day[rng.random(4000) > 0.05]
    assert reconstruct(kept).effective_rows == pytest.approx(worth(len(kept), 0.8), rel=0.3)


def test_a_sorted_table_stays_so_with_a_row_added_or_by_a_sum_of_measurements():
    values = correlated(np.random.default_rng(0), 2000, 10)
    spins = np.sign(values).astype(np.int8)
    for rows in np.append(np.lexsort(spins.T), 0), values.sum(axis=1).argsort():
        assert is_only_sorted(spins[rows], spins.mean(axis=0))


def test_the_check_holds_out_whole_stretches_of_series_that_take_turns():
    rng = np.random.default_rng(0)
    by_day = np.stack([slow(rng, 60, 10) for _ in range(30)], axis=1).reshape(-1, 10)
    assert gnisi.fit(by_day).check().scores["independent"].outcome <= 0
