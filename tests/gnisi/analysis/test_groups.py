import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gnisi
from lazygraph.support.errors import InputError

RNG = np.random.default_rng(0)
COUPLINGS = np.triu(RNG.normal(0, 0.35, (8, 8)) * (RNG.random((8, 8)) < 0.4), 1)
COUPLINGS += COUPLINGS.T


def draw(rows, seed, change=0.0, fields=0.1):
    couplings = COUPLINGS.copy()
    couplings[[2, 5], [5, 2]] += change
    return pd.DataFrame(gnisi.IsingModel(couplings, fields).sample(rows, seed=seed), columns=list("abcdefgh"))


def test_parts_of_one_group_seldom_differ_whatever_their_sizes_and_fields():
    sizes = [(300, 300, 0.1), (100, 1500, 0.1), (500, 500, -0.3)] * 20
    found = [
        gnisi.compare(draw(a, 2 * k).to_numpy(), draw(b, 2 * k + 1, fields=h).to_numpy()).differs()
        for k, (a, b, h) in enumerate(sizes)
    ]
    assert np.mean(found) <= 0.05


@pytest.mark.parametrize(("rows", "both", "alone"), [(600, 2, 4), (60, 1, 1)])
def test_a_chance_coincidence_in_a_small_group_is_no_difference(rows, both, alone):
    events = np.random.default_rng(1).random((10 * rows, 12)) < (both + alone) / rows
    events[:rows, :2] = False
    events[: both + alone, 0] = events[alone : both + 2 * alone, 1] = True
    comparison = gnisi.compare(events[:rows], events[rows:], time_series=False)
    assert not comparison.selected().any()
    # Only without other variables is the coupling a quarter of the log odds ratio.
    comparison = gnisi.compare(events[:rows, :2], events[rows:, :2], time_series=False)
    odds_ratio = both * (rows - both - 2 * alone) / alone**2
    assert comparison.to_pandas()["first"][0] == pytest.approx(np.log(odds_ratio) / 4, abs=0.1)


@pytest.mark.parametrize("change", [0.4, -0.4])
def test_a_planted_difference_is_found_with_its_sign(change):
    comparison = gnisi.compare(draw(500, 0, change), draw(3000, 1))
    ((source, target, edge),) = comparison.to_networkx(fdr=0.01, level=0.99).edges(data=True)
    assert (source, target) == ("c", "f")
    assert edge["lower"] * edge["upper"] > 0
    assert edge["lower"] < change < edge["upper"]


def test_many_small_differences_show_in_the_overall_test():
    signs = np.triu(np.random.default_rng(0).choice([-1, 1], (20, 20)), 1)
    first = gnisi.IsingModel(0.03 * (signs + signs.T)).sample(1500, seed=0)
    comparison = gnisi.compare(first, gnisi.IsingModel(np.zeros((20, 20))).sample(1500, seed=1))
    assert comparison.p_value < 0.01
    assert comparison.verdict().headline.startswith("The groups differ")


def test_the_difference_that_the_verdict_promises_to_find_is_usually_found():
    def compare(change, seed):
        first = gnisi.IsingModel(change * (np.eye(6)[::-1] * [1, 0, 0, 0, 0, 1])).sample(600, seed=seed)
        return gnisi.compare(first, gnisi.IsingModel(np.zeros((6, 6))).sample(600, seed=seed + 100))

    promised = float(re.search(r"must differ by about ([\d.]+)", str(compare(0, 0).verdict()))[1])
    assert 0.6 <= np.mean([compare(promised, seed).selected()[0, 5] for seed in range(30)]) < 1


def test_q_values_are_benjamini_and_hochbergs():
    comparison, pairs = gnisi.compare(draw(300, 0, 0.5), draw(300, 1)), np.triu_indices(8, 1)
    p = 2 * stats.norm.sf(np.abs(comparison.difference[pairs] / comparison.standard_error[pairs]))
    np.testing.assert_allclose(comparison.to_pandas().q_value, stats.false_discovery_control(p))


def test_every_way_to_give_the_groups_agrees():
    first, second = draw(200, 0, 0.5), draw(400, 1)
    expected = gnisi.compare(first, second).difference
    whole = pd.concat([first.assign(arm="new"), second.assign(arm="old")])
    three = pd.concat([whole, draw(50, 2).assign(arm="other")])
    for comparison in [
        gnisi.compare(first, second[second.columns[::-1]].assign(only_here=1)),
        gnisi.compare(whole, by="arm"),
        gnisi.compare(whole, by="arm", groups="NEW"),
        gnisi.compare(three, by="arm", groups=["new", "old"]),
    ]:
        np.testing.assert_allclose(comparison.difference, expected)
    np.testing.assert_allclose(gnisi.compare(whole, by="arm", groups=["old", "new"]).difference, -expected)
    with pytest.raises(InputError, match=r"old \(400\), new \(200\), other \(50\).*--groups"):
        gnisi.compare(three, by="arm")


def test_a_shift_in_level_is_no_difference_in_couplings():
    values = RNG.normal(size=(6000, 4)) + RNG.normal(size=(6000, 1))
    assert (
        gnisi.compare(values[:3000], values[3000:] + 2)
        .verdict()
        .headline.startswith("No pair can be shown to differ, at")
    )


def test_small_groups_are_too_little_data():
    assert "too little data" in gnisi.compare(draw(12, 0), draw(500, 1)).verdict().headline


def test_a_column_with_ties_does_not_make_a_shift_in_the_others_a_difference():
    rng, group = np.random.default_rng(0), np.arange(6000) % 2
    values = rng.normal(size=(6000, 8)).cumsum(axis=1) + 3 * group[:, None]
    frame = pd.DataFrame(values).add_prefix("q").assign(z=rng.normal(1, size=6000).clip(0), group=group)
    spins = gnisi.compare(frame, by="group").table.spins
    for rows in group == 0, group == 1:
        np.testing.assert_array_equal(np.mean(spins[rows, :8] > 0, axis=0), 0.75)
    assert np.sum(spins[:, 8] > 0) == 4500


def test_a_variable_that_one_group_lacks_is_left_out_of_both():
    first, second = (pd.DataFrame(np.asarray(draw(500, seed))).add_prefix("q") for seed in (0, 1))
    blank, absent = (gnisi.compare(first, x) for x in (second.assign(q1=np.nan), second.drop(columns="q1")))
    np.testing.assert_array_equal(blank.difference, absent.difference)
    assert "no values in one group: q1" in str(blank.table)


def test_people_with_one_row_in_each_group_cannot_be_adjusted_for():
    frame = pd.DataFrame(draw(200, 0)).add_prefix("q")
    frame = frame.assign(person=[f"p{k // 2}" for k in range(200)], visit=["pre", "post"] * 100)
    with pytest.raises(InputError, match="100 values in 100 rows of one compared group"):
        gnisi.compare(frame, by="visit", adjust="person")
