import re
import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from lazygraph.examples import a_sphere

import lazygraph as lg
from lazygraph.commands import main


def test_the_command_runs_all_four_examples(tmp_path, capsys):
    with warnings.catch_warnings(action="error"):
        assert main(["example", "all", "--out", str(tmp_path), "--seed", "5"]) == 0
    printed = capsys.readouterr().out
    assert float(re.search(r"θ has mean (\S+)", printed)[1]) == pytest.approx(0.978, abs=0.02)
    rows = np.array(re.findall(r"(\S+) ± (\S+) +exact (\S+)", printed), float)
    assert len(rows) == 8
    assert np.all(abs(rows[:, 0] - rows[:, 2]) < 4.5 * rows[:, 1])

    # The written vertices reproduce the data: every edge is shorter than every pair without one.
    vertices = np.loadtxt(tmp_path / "graph-sphere.csv", delimiter=",", skiprows=1)
    cosines = (vertices @ vertices.T)[np.triu_indices(15, 1)]
    edges = a_sphere.DATA[np.triu_indices(15, 1)]
    assert cosines[edges].min() > cosines[~edges].max()
    assert (tmp_path / "graph-data.dot").read_text().count("--") == edges.sum() == 22
    assert not re.search("https?:", (tmp_path / "graph-sphere.html").read_text("utf-8"))
    assert len(list(tmp_path.glob("*.png"))) == 5


def script(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", lg.ConvergenceWarning)
        return runpy.run_path(Path(a_sphere.__file__).with_name(name), run_name="__main__")


def test_clustering_joins_near_points_and_not_far_ones():
    centres = script("clustering.py")["centres"]
    assert (centres[:, 0] == centres[:, 1]).mean() > 0.7
    assert (centres[:, 0] == centres[:, 7]).mean() < 0.01


def test_piecewise_regression_follows_both_pieces():
    functions = script("piecewise.py")["functions"]
    assert np.median([(f(2.0), f(5.0)) for f in functions], axis=0) == pytest.approx([2, -1], abs=0.2)


def test_the_relational_model_finds_both_groups():
    ran = script("relational.py")
    assert np.array_equal(ran["together"].mean(axis=(0, 1)).round(), ran["OBSERVED"] + np.eye(8))
