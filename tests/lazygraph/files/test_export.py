import json
import shutil
import subprocess
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazygraph as lg
from lazygraph.files.export import node_names, write_network

ODD = [
    "chr1:100",
    "<x>",
    "<b>y</b>",
    'say "hi"',
    "a\\",
    "\\N",
    '\\"',
    "R&amp;D",
    "node",
    "007",
    "7",
    "$x$",
    "中",
]


def round_trip(graph, folder):
    write_network(graph, folder)
    return [lg.read_graph(folder / name) for name in ("network.dot", "network.graphml")]


def test_names_and_attributes_come_back(tmp_path):
    graph = nx.path_graph([*ODD, "two\nlines", "%x", "long\\" * 5000])
    graph.add_node("alone", size=np.float32(0.5), block=np.int64(3), gap=np.nan, **{"a <key>": "<x>"})
    graph.edges["007", "7"]["coupling"] = -1e-7
    for found in round_trip(graph, tmp_path):
        assert list(found) == list(graph)
        assert list(found.edges(data=True)) == list(graph.edges(data=True))
        assert found.nodes["alone"] == {"size": 0.5, "block": 3, "a <key>": "<x>"}


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.sets(st.text("\\\"'<>&;#:{}[]nN \n\r\té", min_size=1).map(str.strip).filter(bool), min_size=20))
def test_any_name_comes_back(tmp_path_factory, names):
    graph = nx.path_graph(sorted(names))
    for found in round_trip(graph, tmp_path_factory.mktemp("names")):
        assert list(found.edges) == list(graph.edges)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot program")
def test_graphviz_shows_the_names_as_they_are():
    drawn = subprocess.run(
        ["dot", "-Tjson"], input=lg.to_dot(nx.path_graph(ODD)).encode(), capture_output=True
    )
    assert [node["_ldraw_"][-1]["text"] for node in json.loads(drawn.stdout)["objects"]] == ODD


def test_networkx_reads_the_graphml_with_its_types(tmp_path):
    graph = nx.path_graph(ODD, nx.DiGraph)
    graph.add_node("7", flag=True, count=3, real=1, mixed=1, text="a\r\n<b>")
    graph.add_node("007", flag=False, real=-np.inf, mixed="one")
    write_network(graph, tmp_path)
    found = nx.read_graphml(tmp_path / "network.graphml")
    assert found.is_directed() and list(found.edges) == list(graph.edges)
    assert repr(found.nodes["7"]) == repr(
        {"flag": True, "count": 3, "real": 1.0, "mixed": "1", "text": "a\r\n<b>"}
    )
    assert found.nodes["007"] == graph.nodes["007"]


def test_nodes_that_look_alike_or_cannot_be_written_stay_apart(tmp_path):
    assert node_names([1, "1", "1 (2)"]) == ["1", "1 (3)", "1 (2)"]
    for found in round_trip(nx.path_graph([1, "1", "\x01", (0, 1)]), tmp_path):
        assert list(found) == ["1", "1 (2)", "\\x01", "(0, 1)"]


def test_a_matrix_is_directed_only_if_it_is_asymmetric():
    assert "0 -- 1" in lg.to_dot(SimpleNamespace(adjacency=np.array([[False, True], [True, False]])))
    assert "1 -> 0" in lg.to_dot([[0, 0], [1, 0]])
