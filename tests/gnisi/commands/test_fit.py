import csv
import errno
import html
import json
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gnisi
import lazygraph as lg
from gnisi.commands import main

NAMES = ["<b>", "chr1:100", 'a"b', "$x$", "=1+1", "NA"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("private") / "genes.csv"
    frame = pd.DataFrame(rng.normal(size=(600, 6)).cumsum(axis=1), columns=NAMES)
    frame.assign(tissue=rng.choice(["<i>", "$y$"], 600)).to_csv(path)
    return path


@pytest.fixture(scope="module")
def out(table):
    assert main(["fit", str(table), "--out", str(table.parent / "out"), "--figures", "svg", "pdf"]) == 0
    return table.parent / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_files_hold_what_python_gives(table, out):
    fit, edges = gnisi.fit(table), pd.read_csv(out / "edges.csv")
    assert list(edges) == ["source", "target", "coupling", "lower", "upper", "probability"]
    pd.testing.assert_frame_equal(edges.iloc[:, 2:], fit.to_pandas().iloc[:, 2:], rtol=1e-12, atol=1e-15)
    np.testing.assert_array_equal(gnisi.IsingModel.load(out / "model.json").couplings, fit.model.couplings)
    assert json.loads((out / "summary.json").read_bytes())["verdict"] == str(fit.verdict())
    assert (out / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "checks.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text(table, out):
    with open(out / "nodes.csv", newline="") as file:
        assert [row["name"] for row in csv.DictReader(file)] == [name.replace("=", "'=") for name in NAMES]
    assert list(nx.read_graphml(out / "network.graphml")) == NAMES
    assert list(gnisi.IsingModel.load(out / "model.json").names) == NAMES
    assert 'label="<b>"' in (out / "network.dot").read_text()
    for figure in ["heatmap", "edges", "strengths"]:
        drawing = (out / f"{figure}.svg").read_text(encoding="utf-8")
        assert "$x" in drawing.replace("\\", "")
        assert "Oblique" not in drawing  # The font in which matplotlib sets mathematics.
    for page in [(out / "report.html").read_text(encoding="utf-8"), gnisi.fit(table)._repr_html_()]:
        assert set(NAMES) <= set(map(html.unescape, re.findall("<td>([^<]*)</td>", page)))


def test_the_report_is_self_contained_and_starts_with_the_verdict(table, out):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    order = [
        "The data support a network",
        "<h2>Network",
        "heat map",
        "Strongest edges",
        "<h2>Checks",
        "<h2>Methods",
    ]
    assert sorted(order, key=page.index) == order
    assert table.parent.name not in page


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_failed_run_leaves_earlier_outputs(table, out, monkeypatch, capsys, failure, status):
    before, write_text = contents(out), Path.write_text

    def failing(path, text, *args, **options):
        write_text(path, text[:10] if path.name == "summary.json" else text, *args, **options)
        if path.name == "summary.json":
            raise failure

    monkeypatch.setattr(Path, "write_text", failing)
    assert main(["fit", str(table), "--out", str(out), "--quantile", "0.5", "--no-checks"]) == status
    assert contents(out) == before
    assert capsys.readouterr().out.startswith("Read: genes.csv: 600 samples")


def test_a_later_run_removes_stale_outputs_and_nothing_of_the_users(table, out, tmp_path):
    folder = shutil.copytree(out, tmp_path / "again")
    (folder / "network.png").write_text("drawn by dot")
    (folder / "edges.svg").write_text("touched up")
    assert main(["fit", str(table), "--out", str(folder), "--no-checks"]) == 0
    written = json.loads((folder / "summary.json").read_bytes())["files"]
    assert "cuts.csv" in contents(out) and "cuts.csv" not in written
    assert set(contents(folder)) == {*written, "summary.json", "network.png", "edges.svg"}


def test_lazygraph_reads_the_same_network_from_the_table_of_pairs(tmp_path):
    table, out = tmp_path / "ring.csv", tmp_path / "out"  # A model with gaps, unlike thresholded Gaussians.
    pd.DataFrame(gnisi.IsingModel.lattice(6, 0.5).sample(600, seed=0), columns=NAMES).to_csv(
        table, index=False
    )
    gnisi.fit(table).save(out, checks=False)
    graph = lg.read_graph(out / "edges.csv")
    assert list(graph) == NAMES
    assert 0 < graph.number_of_edges() < 15
    np.testing.assert_array_equal(nx.to_numpy_array(graph), gnisi.fit(table).selected())
    strong = pd.read_csv(out / "edges.csv").coupling.abs() >= 0.5
    assert len(lg.read_graph(out / "edges.csv", weight="coupling", min_weight=0.5).edges) == strong.sum()


def test_an_input_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "nodes.csv").write_text("a,b\n0,1\n1,0\n1,1\n")
    assert main(["fit", str(tmp_path / "nodes.csv"), "--out", str(tmp_path)]) == 1
    assert "overwrite the input" in capsys.readouterr().err
    assert contents(tmp_path) == {"nodes.csv": b"a,b\n0,1\n1,0\n1,1\n"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv"], "no such file"),
        (["fit", "TABLE", "--fdr", "5"], "between 0 and 1"),
        (["fit", "TABLE", "--method", "magic"], "method must be"),
        (["compare", "TABLE"], "--by"),
    ],
)
def test_errors_name_their_cause(table, tmp_path, capsys, arguments, message):
    assert main([*(str(table) if a == "TABLE" else a for a in arguments), "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not contents(tmp_path)


def test_compare_writes_what_python_gives(table, tmp_path):
    assert main(["compare", str(table), "--by", "tissue", "--out", str(tmp_path)]) == 0
    comparison = gnisi.compare(table, by="tissue")
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "differences.csv").difference, comparison.to_pandas().difference
    )
    for page in [(tmp_path / "report.html").read_text(encoding="utf-8"), comparison._repr_html_()]:
        assert "&lt;i&gt;" in page
        assert "<i>" not in page
        assert "<b>" not in page


def test_a_test_table_cannot_be_adjusted_and_that_is_said_first(table, tmp_path, capsys):
    assert main(["fit", str(table), "--adjust", "tissue", "--test", str(table), "--out", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "--test cannot be combined with --adjust" in printed.err
    assert not printed.out
