import numpy as np
import pandas as pd
import pytest

import gnisi
from lazygraph.support.errors import InputError

RNG = np.random.default_rng(0)
BITS = RNG.integers(2, size=(60, 4))
BINARY = pd.DataFrame(BITS, columns=list("abcd"))
LIKERT = pd.DataFrame(RNG.integers(1, 6, (60, 4)), columns=list("abcd"))
NORMAL = pd.DataFrame(RNG.normal(size=(60, 4)), columns=list("abcd"))


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1),
        (-1, 1),
        (1, 2),
        (False, True),
        ("N", "y"),
        ("no", " YES"),
        ("False", "TRUE"),
        (0, 255),
        ("Unchecked", "Checked"),
        ("disagree", "agree"),
        ("WT", "MUT"),
        ("nein", "ja"),
        ("-", "+"),
    ],
)
@pytest.mark.parametrize("mark", [None, "", "NA", "NaN", "?"])
def test_codings_and_missing_marks(pair, mark):
    cells = np.array(pair, object)[BITS]
    cells[3, 1] = mark
    expected = 2 * BITS - 1
    expected[3, 1] = 0
    np.testing.assert_array_equal(gnisi.read_table(pd.DataFrame(cells)).spins, expected)


@pytest.mark.parametrize("data", [BITS, 2.0 * BITS - 1, BITS > 0, np.where(BITS[::-1] < BITS, np.nan, BITS)])
def test_arrays_lists_and_nullable_frames_agree(data):
    table = gnisi.read_table(data)
    assert repr(gnisi.read_table(data.tolist())) == repr(table)
    for other in (data.tolist(), pd.DataFrame(data).convert_dtypes(), np.ma.masked_invalid(data)):
        np.testing.assert_array_equal(gnisi.read_table(other).spins, table.spins)


def test_a_column_of_ones_follows_its_neighbours():
    assert (gnisi.read_table(BINARY.assign(e=1)).spins[:, 4] == 1).all()
    assert (gnisi.read_table((BINARY + 1).assign(e=1)).spins[:, 4] == -1).all()


METADATA = {
    "party": RNG.choice(["democrat", "republican"], 60),
    "sexo": RNG.choice(["F", "M"], 60, p=[0.9, 0.1]),
    "weight": RNG.normal(70, 9, 60),
    "born": RNG.integers(1994, 1998, 60),
    "phase": np.repeat([1, 2, 3], 20),
    "Batch": RNG.integers(1, 3, 60),
    "patient_id": RNG.permutation(60),
    "seen": pd.date_range("2020", periods=60),
    "comment": [None] * 60,
    "Finished": RNG.integers(2, size=60),
    "baseline_complete": RNG.choice([0, 2], 60),
}


@pytest.mark.parametrize("name", METADATA)
def test_metadata_beside_binary_columns_is_set_aside_and_named(name, tmp_path):
    BINARY.assign(**{name: METADATA[name]}).to_csv(tmp_path / "table.csv", index=False)
    table = gnisi.read_table(tmp_path / "table.csv")
    assert table.names == tuple("abcd")
    assert name in table.account.left_out[0]


def test_a_column_that_is_asked_for_by_name_is_fitted():
    table = gnisi.read_table(BINARY.assign(**METADATA), columns=["?", "party", "weight"])
    assert table.names == (*"abcd", "party", "weight")
    np.testing.assert_array_equal(table.spins[:, 4] > 0, METADATA["party"] == "republican")
    assert (table.spins[:, 5] < 0).sum() == 15


def test_an_unusual_pair_of_words_is_a_coding_beside_metadata():
    frame = BINARY.map(["low", "high"].__getitem__).assign(party=METADATA["party"], weight=METADATA["weight"])
    np.testing.assert_array_equal(gnisi.read_table(frame).spins, 2 * BITS - 1)


def test_shuffled_numbers_that_label_rows_are_not_fitted():
    frame = NORMAL.assign(tube=1000 + np.arange(60) * 7 % 60)
    frame.insert(0, "animal", np.arange(60) ** 2 % 251)
    assert gnisi.read_table(frame).names == tuple("abcd")


@pytest.mark.parametrize("cut", [{"threshold": 0}, {"quantile": 0.5}])
def test_large_counts_are_cut_like_the_small_ones(cut):
    counts = np.random.default_rng(0).poisson([0.1, 0.3, 0.6, 1, 2, 8, 60], (400, 7))
    assert gnisi.read_table(pd.DataFrame(counts).add_prefix("g"), **cut).spins.shape == (400, 7)


@pytest.mark.parametrize(("frame", "code", "cut"), [(NORMAL, -999, {}), (LIKERT, 99, {"threshold": 2})])
def test_a_code_for_no_answer_is_not_taken_for_a_value(frame, code, cut):
    frame = frame.copy()
    frame.loc[:3, "b"] = code
    with pytest.raises(InputError, match=f"'b' has {code}.*--missing={code}"):
        gnisi.read_table(frame, **cut)
    assert gnisi.read_table(frame, missing=code, **cut).missing == 4
    assert gnisi.read_table(frame, columns=["*", "b"], **cut).missing == 0


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (BINARY.replace(0, np.nan), "write 0 for absent"),
        (BINARY.value_counts().reset_index(), "'count' seems to count"),
        (BINARY.map("ny".__getitem__).assign(e=["y", "n", "maybe", "refused"] * 15), "'e' has 'maybe'"),
    ],
)
def test_tables_that_mean_something_else_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        gnisi.read_table(frame)


def test_genes_that_end_in_id_are_not_labels():
    assert gnisi.read_table(NORMAL.rename(columns={"a": "BID", "b": "PPID"})).names == (
        "BID",
        "PPID",
        "c",
        "d",
    )


@pytest.mark.parametrize(("value", "cells"), [(2, 1), (-1, 1), (0.5, 1), (99, 1), (99, 25), (2, 25)])
def test_a_stray_value_stops_the_run(value, cells):
    frame = BINARY.astype(float)
    frame.loc[5 : 4 + cells, "c"] = value
    with pytest.raises(InputError, match=r"column 'c'.*--threshold"):
        gnisi.read_table(frame)
    assert gnisi.read_table(frame, missing=value).missing == cells


def test_a_third_answer_stops_the_run():
    frame = BINARY.map("ny".__getitem__)
    frame.loc[:20, "b"] = "maybe"
    with pytest.raises(InputError, match=r"column 'b' has 'maybe' at row 1.*--missing"):
        gnisi.read_table(frame)


@pytest.mark.parametrize("frame", [LIKERT, LIKERT * 20, LIKERT.replace(5, 99), BINARY.assign(a=LIKERT.a)])
def test_a_scale_stops_the_run(frame):
    with pytest.raises(InputError, match=r"column 'a' is a scale.*--threshold"):
        gnisi.read_table(frame)


def test_a_threshold_cuts_every_item_of_a_scale_and_no_metadata():
    items = LIKERT.assign(e=BITS[:, 0] + 1)
    table = gnisi.read_table(items.assign(weight=METADATA["weight"], born=METADATA["born"]), threshold=2)
    np.testing.assert_array_equal(table.spins > 0, items > 2)


def test_an_array_never_loses_a_column():
    assert gnisi.read_table(np.column_stack([BITS, np.full(60, np.nan)])).spins.shape == (60, 5)
    assert gnisi.read_table(np.column_stack([np.arange(60), NORMAL])).spins.shape == (60, 5)
    with pytest.raises(InputError, match="'s4' is not binary"):
        gnisi.read_table(np.column_stack([BITS, NORMAL.a]))


def test_only_rows_without_any_value_are_dropped():
    frame = BINARY.astype(float)
    frame.iloc[0, :] = frame.iloc[1, 1:] = np.nan
    table = gnisi.read_table(frame)
    assert (len(table.spins), table.account.left_out) == (59, ("1 row with no value at all",))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (BITS[:, 0], {}, r"shape \(60,\)"),
        (BITS[:0], {}, "empty"),
        (BITS[:1], {}, "1 usable row"),
        ([[0, 1], [1]], {}, "differ in length"),
        (BITS, {"quantile": 25}, "between 0 and 1"),
        (BITS, {"quantile": 0.5, "threshold": 1}, "not both"),
        (BITS, {"colums": "a"}, "unknown option 'colums'"),
    ],
)
def test_bad_arguments(data, options, message):
    with pytest.raises(InputError, match=message):
        gnisi.read_table(data, **options)


def test_a_frame_of_nothing_but_spins_is_fitted_whole():
    spins = np.random.default_rng(0).integers(0, 2, (40, 4))
    frame = pd.DataFrame(spins, columns=["sex", "run", "sleep", "mood"])
    assert list(gnisi.read_table(frame).names) == ["sex", "run", "sleep", "mood"]
    assert list(gnisi.read_table(frame.assign(age=range(40))).names) == ["sleep", "mood"]
