import numpy as np

import gnisi
from gnisi.commands import main


def test_the_demo_reconstructs_its_model(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path), "--variables", "12"]) == 0
    truth, found = (gnisi.IsingModel.load(tmp_path / name).couplings for name in ("truth.json", "model.json"))
    assert np.mean((found - truth) ** 2) < 0.1 * np.mean(truth**2)
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert "Mean squared error" in capsys.readouterr().out


def test_a_demo_of_a_silly_size_is_refused(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path), "--variables", "100000"]) == 1
    assert "at most 300" in capsys.readouterr().err
