import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gnisi
import lazygraph as lg

SUBSCRIPTS = {1: "s,si->i", 2: "s,si,sj->ij", 3: "s,si,sj,sk->ijk"}


@pytest.mark.parametrize("coding", ["spin", "binary"])
@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_models_and_data_match_the_definition(glass, brute, order, connected, coding):
    model = glass(5, beta=1.5, field=0.5)
    data = model.sample(300, seed=0)
    at = np.random.default_rng(0).integers(5, size=(9, order))
    for source, (states, chances) in (model, brute(model)[:2]), (data, (data, np.full(300, 1 / 300))):
        values = (states + 1) / 2 if coding == "binary" else states
        values = values - chances @ values if connected and order > 1 else values
        truth = np.einsum(SUBSCRIPTS[order], chances, *[values] * order)
        options = {"connected": connected, "coding": coding}
        assert gnisi.moments(source, order, **options) == pytest.approx(truth, abs=1e-12)
        assert gnisi.moments(source, order, at=at, **options) == pytest.approx(truth[*at.T], abs=1e-12)


def test_a_moment_uses_the_rows_that_have_its_spins():
    table = pd.DataFrame(
        {"a": [1, 1, 0, None], "b": [1, None, 1, 0], "c": [None, None, None, 1]}, dtype="Int64"
    )
    expected = np.array([[1, 0, np.nan], [0, 1, -1], [np.nan, -1, 1]])
    assert gnisi.moments(table, 2) == pytest.approx(expected, nan_ok=True)
    assert gnisi.moments(table, 2, at=[(1, 2)]) == pytest.approx([-1])
    with pytest.raises(lg.InputError, match="row 0 has a missing cell"):
        gnisi.active_counts(table)


def test_active_counts(glass, brute):
    model = glass(7, beta=2)
    states, chances, _ = brute(model)
    assert gnisi.active_counts(model) == pytest.approx(np.bincount((states > 0).sum(axis=1), chances))
    assert gnisi.active_counts([[0, 0, 0], [1, 0, 1]]).tolist() == [0.5, 0, 0.5, 0]


def test_large_models_are_averaged():
    free = gnisi.IsingModel(np.zeros((40, 40)), 0.3)
    assert gnisi.moments(free, 1) == pytest.approx(np.tanh(0.3), abs=0.02)
    binomial = stats.binom.pmf(np.arange(41), 40, (1 + np.tanh(0.3)) / 2)
    assert gnisi.active_counts(free) == pytest.approx(binomial, abs=0.006)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, -1]], {"order": 4}, "1, 2 or 3"),
        ([[1, -1]], {"order": 2, "at": [(0, 2)]}, "from 0 to 1"),
        ([[1, -1]], {"order": 2, "at": [0, 1]}, "tuples of 2"),
        ([[1, -1]], {"order": 1, "coding": "01"}, "'spin' or 'binary'"),
        ([1, -1], {"order": 1}, "one row an observation"),
        (np.ones((2, 1000)), {"order": 3}, "at="),
    ],
)
def test_bad_requests(source, options, message):
    with pytest.raises(lg.InputError, match=message):
        gnisi.moments(source, **options)
