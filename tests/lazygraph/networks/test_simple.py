from dataclasses import astuple
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from lazygraph import InputError
from lazygraph.networks.simple import simplify

PATH = np.array([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]])


def simple_graph(network):
    return simplify(network).to_networkx()


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(-3, 3)), min_size=1),
    st.booleans(),
    st.sampled_from(["either", "mutual"]),
    st.sampled_from([None, 2]),
)
def test_edges_and_counts_match_plain_sets(entries, directed, direction, least):
    graph = nx.empty_graph(5, nx.MultiDiGraph if directed else nx.MultiGraph)
    graph.add_weighted_edges_from(entries)
    simple = simplify(graph, direction=direction, min_weight=least)
    strong = [(u, v, w) for u, v, w in entries if abs(w) >= (least or 1)]
    arcs = {(u, v) for u, v, _ in strong if u != v}
    both = directed and direction == "mutual"
    expected = sorted({(min(arc), max(arc)) for arc in arcs if not both or arc[::-1] in arcs})
    assert list(map(tuple, simple.edges.tolist())) == expected
    for pair, weight in zip(expected, simple.edge_data["weight"], strict=True):
        assert abs(weight) == max(abs(w) for u, v, w in strong if {u, v} == set(pair))
    total, *parts = astuple(simple.treatment)
    assert total == sum(parts) == len(entries)
    assert simple.treatment.self_loops == sum(u == v for u, v, _ in strong)
    assert simple.treatment.reciprocal == directed * sum(arc[::-1] in arcs for arc in arcs) / 2


@pytest.mark.parametrize(
    "network",
    [
        PATH,
        PATH.tolist(),
        PATH.astype(bool),
        PATH.astype(np.float16),
        np.triu(PATH) * 0.3 + np.eye(4),
        sparse.csr_matrix(PATH),
        sparse.dok_array(PATH),
        pd.DataFrame(PATH).iloc[::-1],
        SimpleNamespace(adjacency=PATH),
        nx.from_numpy_array(PATH, create_using=nx.DiGraph),
        SimpleNamespace(
            names=range(4),
            selected=PATH.copy,
            edge_probability=0.6 + 0.3 * PATH,
            model=SimpleNamespace(couplings=-PATH),
        ),
    ],
)
def test_every_kind_of_object(network):
    graph = simple_graph(network)
    assert (type(graph), list(graph), list(graph.edges)) == (nx.Graph, [0, 1, 2, 3], [(0, 1), (1, 2)])


def test_order_and_attributes_are_kept_and_the_input_is_untouched():
    graph = nx.Graph([("z", (1, 2), {"kind": "x"}), ("z", "z")])
    graph.add_node("a", colour="red")
    simple = simple_graph(graph)
    assert list(simple.nodes(data=True)) == [("z", {}), ((1, 2), {}), ("a", {"colour": "red"})]
    assert simple.edges["z", (1, 2)] == {"kind": "x"}
    assert simple.graph["notes"] == "Dropped 1 self-loop.\nKept 1 node without any edge."
    simple.nodes["a"]["colour"] = "blue"
    assert graph.has_edge("z", "z") and graph.nodes["a"]["colour"] == "red"


def test_ignored_weights_stay_ignored():
    once = simplify(nx.Graph([(0, 1, {"weight": 0})]), weight=False).to_networkx()
    assert simple_graph(once).edges[0, 1] == {"unused_weight": 0}


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nx.Graph(), {}, "no nodes"),
        ("file.csv", {}, "read_graph"),
        (None, {}, "got NoneType"),
        ([(0, 1), (1, 2), (2, 3)], {}, r"square.*\(3, 2\)"),
        ([[0, np.nan], [1, 0]], {}, "nan in row 0, column 1"),
        (pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4]}), {}, "from_pandas_edgelist"),
        (nx.Graph([("a", "b", {"weight": "x"})]), {}, "from 'a' to 'b'"),
        (nx.path_graph(2), {"weight": "size"}, "no attribute 'size'"),
        (PATH, {"min_weight": -1}, "at least 0"),
        (PATH, {"direction": "both"}, "'either' or 'mutual'"),
    ],
)
def test_what_is_no_network(network, options, message):
    with pytest.raises(InputError, match=message):
        simplify(network, **options)
