import errno
import json
import re

import networkx as nx
import numpy as np
import pytest

import lazygraph as lg
from lazygraph.commands import main
from lazygraph.commands.network_options import OUTPUTS

ODD = '<script>alert("$x^$")</script>'


@pytest.fixture
def cliques(tmp_path):
    """Two cliques of ten with one edge between them, one missing inside, and a `block` attribute to keep."""
    graph = nx.barbell_graph(10, 0)
    graph.remove_edge(0, 1)
    graph.add_edge(5, 5)
    nx.set_node_attributes(graph, "mine", "block")
    nx.write_graphml(nx.relabel_nodes(graph, {0: ODD}, copy=True), tmp_path / "cliques.graphml")
    return tmp_path / "cliques.graphml"


def run(command, file, out, *options):
    return main([command, str(file), "--out", str(out), "--effort", "0.1", *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_compare_writes_what_the_library_finds(cliques, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")  # No dot program.
    out = tmp_path / "out"
    assert run("compare", cliques, out, "--family", "erdos-renyi", "--family", "blocks") == 0
    assert sorted(contents(out)) == sorted(OUTPUTS)
    assert capsys.readouterr().out.count("Dropped 1 self-loop") == 1

    summary = json.loads((out / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["version"], summary["best"]) == (1, "blocks")
    assert [summary["network"][key] for key in ("nodes", "edges", "self_loops")] == [20, 90, 1]
    assert (summary["missing_links"][0]["source"], summary["missing_links"][0]["target"]) == (ODD, "1")
    direct = lg.compare(lg.read_graph(cliques), ["erdos-renyi", "blocks"], seed=0, effort=0.1)
    assert [row["log_evidence"] for row in summary["table"]] == direct.table["log_evidence"].tolist()

    for name in ("network.graphml", "network.dot"):
        graph = lg.read_graph(out / name)
        blocks = [block for _, block in graph.nodes(data="fitted_block")]
        assert blocks == summary["nodes"]["block"] == [blocks[0]] * 10 + [1 - blocks[0]] * 10
        assert graph.nodes[ODD]["block"] == "mine"
        written = [p for *_, p in graph.edges(data="fitted_probability")]
        assert written == pytest.approx(direct.edge_probability(graph.edges), rel=1e-5)

    page = (out / "report.html").read_text()
    assert page.index("explains the network best") < page.index("<img") < page.index("Checks:")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert all(address.startswith("data:") for address in re.findall('(?:src|href)="([^"]*)', page))


def test_the_same_seed_gives_the_same_files_on_any_number_of_threads(cliques, tmp_path):
    for threads in "12":
        assert run("fit", cliques, tmp_path / threads, "--family", "blocks", "--threads", threads) == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_second_fit_replaces_the_first_one_s_attributes(cliques, tmp_path):
    run("fit", cliques, tmp_path / "a", "--family", "blocks", "--no-checks")
    run("fit", tmp_path / "a/network.dot", tmp_path / "b", "--family", "erdos-renyi", "--no-checks")
    assert lg.read_graph(tmp_path / "b/network.graphml").nodes[ODD] == {"block": "mine"}


@pytest.mark.parametrize(
    ("graph", "family"),
    [
        (nx.empty_graph(1), "hyperbolic"),
        (nx.empty_graph(5), "graphon"),
        (nx.complete_graph(5), "degrees"),
        (nx.disjoint_union(nx.cycle_graph(8), nx.empty_graph(2)), "sphere"),
    ],
)
def test_degenerate_networks(graph, family, tmp_path):
    np.savetxt(tmp_path / "matrix.txt", nx.to_numpy_array(graph), "%d")
    assert run("fit", tmp_path / "matrix.txt", tmp_path, "--family", family) == 0
    assert nx.is_isomorphic(nx.read_graphml(tmp_path / "network.graphml"), graph)
    assert not re.search(r"\b(nan|None)\b", re.sub('data:[^"]*', "", (tmp_path / "report.html").read_text()))


def test_reading_options_reach_the_reader(tmp_path):
    (tmp_path / "edges").write_text("who\twhom\tcalls\na\tb\t5\nb\ta\t3\nb\tc\t9\nc\ta\t1\na\tc\t9\n")
    options = "--separator tab --direction mutual --weight calls --min-weight 2 --family erdos-renyi"
    assert run("fit", tmp_path / "edges", tmp_path, *options.split()) == 0
    assert list(nx.read_graphml(tmp_path / "network.graphml").edges) == [("a", "b")]


def test_a_broken_file_writes_nothing(tmp_path, capsys):
    (tmp_path / "edges.csv").write_text("a,b\nb,c\nc\n")
    assert run("compare", tmp_path / "edges.csv", tmp_path / "out") == 1
    assert "edges.csv, line 3" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_input_is_never_replaced(cliques, tmp_path, capsys):
    file = cliques.rename(tmp_path / "network.graphml")
    before = contents(tmp_path)
    assert run("fit", file, tmp_path, "--family", "erdos-renyi") == 1
    assert "overwrite the input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_outputs(cliques, tmp_path, capsys, monkeypatch):
    def fill(*arguments):
        yield "<graphml"
        raise OSError(errno.ENOSPC, "No space left on device")

    run("fit", cliques, tmp_path / "out", "--family", "erdos-renyi")
    before = contents(tmp_path / "out")
    monkeypatch.setattr("lazygraph.files.export._graphml", fill)
    assert run("fit", cliques, tmp_path / "out", "--family", "erdos-renyi", "--seed", "1") == 1
    assert "No space left" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before
