import numpy as np
import pandas as pd
from lazygraph.examples import gnisi_ccle, gnisi_paper


def test_the_papers_experiment_ranks_the_network_above_its_control(tmp_path):
    table = gnisi_paper.main(tmp_path, size=10, tables=3, steps=2)
    assert table.loc["network", "coupling r"] > 0.95 > table.loc["random matrix", "coupling r"]
    assert table.loc["network", "held-out log p"] > table.loc["random matrix", "held-out log p"]
    assert np.isfinite(table.to_numpy()).all()
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "couplings.png",
        "log_probabilities.png",
        "moments.png",
    }


def test_the_expression_study_finds_a_coexpressed_pair(tmp_path):
    levels = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), columns=list("ABCDE"))
    levels["B"] += 2 * levels["A"]
    levels.to_csv(tmp_path / "levels.csv", index=False)
    gnisi_ccle.main(tmp_path / "levels.csv", tmp_path)
    edges = pd.read_csv(tmp_path / "edges.csv")
    assert edges.loc[edges.probability > 0.95, ["source", "target"]].to_numpy().tolist() == [["A", "B"]]
