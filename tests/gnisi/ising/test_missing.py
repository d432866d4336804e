import math

import numpy as np
import pytest
from scipy import sparse

from gnisi import IsingModel


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_missing_cells_match_the_definition(glass, brute, form):
    dense = glass(15, beta=2, field=0.5)
    model = IsingModel(form(dense.couplings), dense.fields, temperature=1.3)
    states, chances, _ = brute(model)
    rng = np.random.default_rng(0)
    rows = model.sample(24, seed=0).astype(float)
    rows[rng.random(rows.shape) < np.linspace(0, 1, 24)[:, None]] = np.nan
    rows = np.concatenate(
        [rows, -rows, rows[-4:]]
    )  # The same gaps again, with other values and the same ones.
    for row, log_prob, up in zip(rows, model.log_prob(rows), model.conditional(rows), strict=True):
        agree = chances * ((states == row) | np.isnan(row)).all(axis=1)
        assert log_prob == pytest.approx(math.log(agree.sum()), abs=1e-9)
        assert up == pytest.approx(agree @ (states > 0) / agree.sum(), abs=1e-9)


def test_many_missing_cells_along_a_chain():
    chain, row = IsingModel.lattice(40, 1.0, periodic=False), [1] + [np.nan] * 39
    assert chain.conditional(row) == pytest.approx((1 + np.tanh(1) ** np.arange(40)) / 2, abs=0.01)
    assert chain.log_prob(row) == pytest.approx(math.log(0.5), abs=0.06)
    assert chain.log_prob([np.nan] * 40) == 0


def test_fixed_spins(glass, brute, follows):
    model = glass(6, beta=2).at_temperature(1.5)
    states, chances, _ = brute(model)
    kept = chances[(states[:, 1] == -1) & (states[:, 4] == 1)]
    rest = model.given({"s1": 0, 4: True})
    assert rest.names == ("s0", "s2", "s3", "s5")
    assert brute(rest)[1] == pytest.approx(kept / kept.sum())
    for sweeps in None, 100:
        spins = model.sample(20_000, seed=0, fixed={"s1": -1, 4: 1}, sweeps=sweeps)
        assert (spins[:, [1, 4]] == [-1, 1]).all()
        follows(spins[:, [0, 2, 3, 5]], rest)
    assert (model.sample(3, fixed=dict.fromkeys(model.names, 1)) == 1).all()


def test_a_number_means_a_name_where_names_are_numbers():
    assert IsingModel(np.zeros((3, 3)), names=[1, 2, 3]).given({1: 1}).names == ("2", "3")
