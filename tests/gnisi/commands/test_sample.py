import numpy as np
import pandas as pd
import pytest

from gnisi import IsingModel
from gnisi.commands import main

MODEL = IsingModel([[0, 1, 0], [1, 0, 0], [0, 0, 0]], [0, 0, 0.5], names=["=1+1", 'a,"0"', "é"])


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")


@pytest.mark.parametrize(("out", "written"), [("rows.csv", "rows.csv"), ("new", "new/samples.csv")])
def test_the_table_holds_the_library_s_draws(capsys, out, written):
    assert main(["sample", "model.json", "-n", "50", "--seed", "3", "--out", out]) == 0
    table = pd.read_csv(written)
    assert list(table) == ["'=1+1", 'a,"0"', "é"]
    assert np.array_equal(table, MODEL.sample(50, seed=3))
    assert "coded -1/1, at equilibrium" in capsys.readouterr().out


def test_options():
    options = ["--fix", "=1+1=0", "--coding", "binary", "--temperature", "2", "--sweeps", "4"]
    assert main(["sample", "model.json", *options, "--out", "rows.csv"]) == 0
    expected = MODEL.at_temperature(2).sample(1000, seed=0, sweeps=4, fixed={"=1+1": -1})
    assert np.array_equal(pd.read_csv("rows.csv"), expected > 0)


def test_standard_output_gets_the_table_alone(capfd):
    assert main(["sample", "model.json", "-n", "2"]) == 0
    rows = [",".join(map(str, row)) for row in MODEL.sample(2, seed=0)]
    assert capfd.readouterr().out.splitlines()[1:] == rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "no such file"),
        (["rows.csv"], "would overwrite the model"),
        (["rows.csv", "--out", "other.csv"], "not a usable model file"),
        (["model.json", "--fix", "é"], "NAME=1"),
        (["model.json", "--fix", "x=1"], "no spin 'x'"),
        (["model.json", "--fix", "é=1", "--fix", "é=0"], "two different"),
        (["model.json", "-n", "-1"], "whole number"),
        (["model.json", "--temperature", "nan"], "finite"),
        (["model.json", "--out", "model.json"], ".csv file or a folder"),
    ],
)
def test_errors_name_the_cause_and_lose_nothing(capsys, tmp_path, arguments, message):
    (tmp_path / "rows.csv").write_text("earlier")
    assert main(["sample", "--out", "rows.csv", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "rows.csv").read_text() == "earlier"
