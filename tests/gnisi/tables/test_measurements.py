"""Continuous columns, which are parsed in bulk, against pandas and numpy."""

import numpy as np
import pandas as pd
import pytest

import gnisi
from lazygraph import InputError

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(6000, 4)) * [1, 1e-7, 1e20, 3]
VALUES[:, 3] = VALUES[:, 3].round(1)
VALUES[RNG.random(VALUES.shape) < 0.02] = np.nan
FRAME = pd.DataFrame(VALUES, [f"S{k}" for k in range(6000)], list("abcd"))
SPINS = np.where(np.nanquantile(VALUES, 0.25, axis=0) < VALUES, 1, -1) * ~np.isnan(VALUES)


@pytest.mark.parametrize(
    ("style", "options"),
    [
        ({}, {}),
        ({"na_rep": "NA", "lineterminator": "\r\n"}, {}),
        ({"na_rep": "n/a"}, {}),
        ({"sep": ";", "decimal": ","}, {}),
        ({"na_rep": "-99"}, {"missing": "-99"}),
        ({"na_rep": "lost1"}, {"missing": "lost1"}),
        ({}, {"variables_in_rows": True}),
    ],
)
def test_every_digit_is_read(tmp_path, style, options):
    (FRAME.T if "variables_in_rows" in options else FRAME).to_csv(tmp_path / "t.csv", **style)
    table = gnisi.read_table(tmp_path / "t.csv", **options)
    np.testing.assert_array_equal(table.graded.values, VALUES)
    np.testing.assert_array_equal(table.spins, SPINS)


@pytest.mark.parametrize("word", ["1.2.3", "inf", "1e999", "x1", "0x10"])
def test_a_word_far_down_is_found(tmp_path, word):
    frame = FRAME.astype(object)
    frame.iloc[5900, 1] = word
    frame.to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match=r"column 'b' has .* at line 5902"):
        gnisi.read_table(tmp_path / "t.csv")


def test_the_callers_array_is_not_shared():
    values = np.asfortranarray(VALUES)
    table = gnisi.read_table(values)
    values[:] = 0
    np.testing.assert_array_equal(table.graded.values, VALUES)


@pytest.mark.parametrize("dtype", ["category", "Float64", "float64[pyarrow]", object, ">f8"])
def test_pandas_own_types_give_the_same_spins(dtype):
    np.testing.assert_array_equal(gnisi.read_table(FRAME.astype(dtype)).spins, SPINS)
