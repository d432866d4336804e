import numpy as np
import pandas as pd
import pytest

import gnisi
from lazygraph.support.errors import InputError


def confounded(kind):
    """Six variables that all follow a covariate, of which only a and b are also linked directly."""
    rng = np.random.default_rng(1)
    level = rng.integers(4, size=2000)
    covariate = rng.normal(size=2000) if "age" in kind else np.array(list("WXYZ"))[level]
    shift = np.tanh(covariate) if "age" in kind else 0.7 * (level - 1.5)
    noise = rng.normal(size=(2000, 6))
    noise[:, 1] += noise[:, 0]
    values = noise * np.exp(shift)[:, None] if "spread" in kind else noise + 1.5 * shift[:, None]
    return pd.DataFrame(values > 0 if "binary" in kind else values, columns=list("abcdef")).assign(
        z=covariate
    )


@pytest.mark.parametrize("kind", ["tissue", "tissue spread", "tissue binary", "age", "age binary"])
def test_an_adjusted_covariate_leaves_only_the_true_edge(kind):
    frame = confounded(kind)
    assert len(gnisi.fit(frame, exclude="z").edges()) >= 8
    assert [edge[:2] for edge in gnisi.fit(frame, adjust="z").edges(fdr=0.01)] == [("a", "b")]


def test_rows_that_cannot_be_adjusted_are_counted():
    frame = confounded("tissue")
    frame.loc[0, "z"], frame.loc[1:2, "z"], frame.loc[3, "z"] = "rare", None, frame.z[3].lower()
    table = gnisi.read_table(frame, adjust="z")
    assert table.account.left_out == ("2 rows with no value of 'z'", "1 row with no other row of the same z")


def test_labels_are_no_covariate():
    with pytest.raises(InputError, match="cannot adjust for 'z'"):
        gnisi.read_table(confounded("tissue").assign(z=[f"p{k}" for k in range(2000)]), adjust="z")


def in_groups(groups, each, size=12):
    """Binary variables that are independent given a person, except that the second often copies the first."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.arange(groups).repeat(each))
    values = rng.logistic(size=(len(person), size)) + rng.normal(size=(groups, 1))[person] > 0
    values[:, 1] = np.where(rng.random(len(person)) < 0.6, values[:, 0], values[:, 1])
    return pd.DataFrame(values).add_prefix("q").assign(person=person)


@pytest.mark.parametrize(("groups", "each", "size"), [(100, 10, 25), (200, 3, 12), (190, 6, 150)])
def test_many_small_groups_leave_only_the_true_edge(groups, each, size):
    frame = in_groups(groups, each, size)
    fit = gnisi.fit(frame.assign(person=[f"p{k}" for k in frame.person]), adjust="person")
    assert [edge[:2] for edge in fit.edges(fdr=0.01)] == [("q0", "q1")]
    others = np.triu_indices(size, 2)
    z = fit.unshrunk[others] / fit.standard_error[others]
    assert abs(z.mean()) < 3 / np.sqrt(len(z))


@pytest.mark.parametrize(("groups", "each"), [(21, 40), (150, 4)])
def test_numbers_that_label_groups_are_no_trend(groups, each):
    frame = in_groups(groups, each)
    assert f"'person' ({groups} groups)" in str(gnisi.read_table(frame, adjust="person"))
    with pytest.raises(InputError, match="cannot adjust for 'person'"):
        gnisi.read_table(in_groups(300, each), adjust="person")


@pytest.mark.parametrize("rows", [300, 50_000])
def test_whole_years_are_a_trend_unless_one_is_a_code_for_no_answer(rows):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 91, rows)
    frame = pd.DataFrame(rng.logistic(size=(rows, 8)) + (age[:, None] - 50) / 10 > 0).add_prefix("q")
    assert "'age' (a smooth trend)" in str(gnisi.read_table(frame.assign(age=age), adjust="age"))
    for code in -99, 999:
        coded = frame.assign(age=np.where(np.arange(rows) < 9, code, age))
        with pytest.raises(InputError, match=f"--missing={code}"):
            gnisi.read_table(coded, adjust="age")
        assert len(gnisi.read_table(coded, adjust="age", missing=code).spins) == rows - 9
        assert len(gnisi.read_table(coded, adjust="age", columns=["*", "age"]).spins) == rows


@pytest.mark.parametrize("people", [150, 400])
def test_an_age_is_no_label_though_each_person_gives_several_rows(people):
    frame = in_groups(people, 3)
    ages = np.random.default_rng(1).uniform(20, 80, people).round(1)
    table = gnisi.read_table(frame.assign(age=ages[frame.pop("person")]), adjust="age")
    assert table.covariates.shape[1] == 4


@pytest.mark.parametrize("shape", ["spread", "rhythm", "one group's slope", "brief response"])
def test_a_measurements_effect_leaves_no_edge_whatever_its_shape(shape):
    rng = np.random.default_rng(0)
    z, group = rng.permutation(3000)[:, None] % 300, rng.integers(2, size=(3000, 1))
    noise = rng.normal(size=(3000, 10))
    values = {
        "spread": np.exp(z / 150 + noise / 2),
        "rhythm": noise + np.sin(z / 10),
        "one group's slope": noise + group * (z - 150) / 100,
        "brief response": noise + 2 * (abs(z - 100) < 2) > 1.3,
    }[shape]
    frame = pd.DataFrame(values).add_prefix("q").assign(z=z, group=group)
    assert not gnisi.fit(frame, adjust=["z", "group"]).edges()
