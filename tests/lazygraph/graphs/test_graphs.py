import math

import networkx as nx
import numpy as np
import pytest
from lazygraph.examples import b_edge, c_triangle, d_triangles

import lazygraph as lg
from lazygraph.engines.loops import PlainRun
from lazygraph.programs.core import execute

BOTH_KINDS = pytest.mark.parametrize("p", [None, 0.3])


@BOTH_KINDS
@pytest.mark.parametrize(("example", "exact"), [(b_edge, 1 / 2), (c_triangle, 2 / 5)])
def test_which_graph(example, exact, p, near):
    posterior = lg.mh(example.which_graph(), 100_000, seed=0, p=p)
    assert posterior.engine == "tape"
    near(posterior.draws, exact, 0.006)


@BOTH_KINDS
@pytest.mark.parametrize("name", d_triangles.GRAPHS)
def test_triangle_probabilities(name, p, near):
    graph, exact = d_triangles.GRAPHS[name]
    near(lg.mh(lg.is_triangle(graph), 30_000, seed=0, p=p).draws, exact, 0.003)


def test_a_graphons_edges_and_triangles(near):
    adjacency = lg.simulate(
        lg.ngraph(3, lg.Graphon(lambda x, y: x * y)).map(lambda g: g.adjacency), 50_000, seed=0
    )
    assert np.array_equal(adjacency, adjacency.swapaxes(1, 2))
    assert not adjacency[:, range(3), range(3)].any()
    near(adjacency[:, 0, 1], 1 / 4, 0.003)
    near(adjacency.sum(axis=(1, 2)) == 6, 1 / 27, 0.001)


@pytest.mark.parametrize(
    "graph",
    [
        lg.ErdosRenyi(1),
        lg.Graphon(lambda x, y: 1),
        lg.Sphere(3, 1),
        lg.Either(False, lg.ErdosRenyi(1), lg.Sphere(2, 1)),
    ],
)
def test_no_vertex_is_joined_to_itself(graph):
    assert not lg.simulate(graph.new().map(lambda v: graph.edge(v, v)), 600, seed=0).any()


def test_moving_a_vertex_keeps_its_coins():
    graph = lg.Graphon(lambda x, y: 0.5)
    model = (
        graph.new()
        .replicate(6)
        .map(lambda vs: {"x": vs[0].position, "edges": [graph.edge(vs[0], w) for w in vs[1:]]})
    )
    draws = lg.mh(model, 20_000, seed=0, warmup=0).draws
    moved = np.diff(draws["x"]) != 0
    # A fresh set of five coins would repeat the old edges once in 32 times.
    assert (np.diff(draws["edges"], axis=1).sum(axis=2) == 0)[moved].mean() > 0.6


def test_vertices_of_separate_draws_have_their_own_coins(near):
    graph = lg.ErdosRenyi(0.3)
    first, *others = lg.simulate(graph.new(), 3_000, seed=0)
    near([graph.edge(first, v) for v in others], 0.3, 0.01)
    assert all(graph.edge(first, v) == graph.edge(v, first) for v in others)


def test_vertices_are_memo_keys():
    @lg.prob
    def heights():
        v, w = lg.sample(lg.Graphon(min).new().replicate(2))
        height = lg.sample(lg.memoize(lambda vertex: lg.Normal()))
        return height(v) == height(v) != height(w)

    assert lg.simulate(heights(), 600, seed=0).all()


def test_like_scores_each_pair_once():
    observed, adjacency = np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]]), 1 - np.eye(3)
    result = lg.importance(lg.like(0.9, observed, adjacency), 1, seed=0)
    assert result.draws.tolist() == [2]
    assert result.log_evidence == pytest.approx(math.log(0.9 * 0.9 * 0.1))


@pytest.mark.parametrize("n", [0, 1])
def test_tiny_graphs(n):
    model = lg.model(
        lambda: lg.sample(lg.like(1, np.zeros((n, n)), lg.sample(lg.ngraph(n, lg.Sphere(2, 1)))))
    )
    assert not lg.mh(model(), 200, seed=0).draws.any()


def test_like_takes_each_form_of_a_graph():
    path = nx.path_graph(4)
    for observed in path, nx.to_numpy_array(path), nx.to_scipy_sparse_array(path):
        assert lg.importance(lg.like(0.9, observed, np.zeros((4, 4))), 1, seed=0).values == [3]


def test_like_matches_the_nodes_of_two_networkx_graphs_by_name():
    shuffled = nx.empty_graph([2, 0, 4, 1, 3])
    nx.add_path(shuffled, range(5))
    assert lg.importance(lg.like(0.9, nx.path_graph(5), shuffled), 1, seed=0).values == [10]


class Directed(lg.RandomGraph):
    def new(self):
        return lg.Uniform()

    def edge(self, v, w):
        return v < w


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: lg.Sphere(0, 1), "d must"),
        (lambda: lg.Sphere(3, 90), "radians"),
        (lambda: lg.ErdosRenyi(-0.1), "probability"),
        (lambda: lg.is_triangle(lg.Graphon(lambda x, y: x)), "symmetric"),
        (lambda: lg.is_triangle(lg.Graphon(lambda x, y: 2)), "probability"),
        (lambda: lg.ngraph(3, Directed()), "symmetric"),
        (
            lambda: lg.ngraph(3, type("Soft", (Directed,), {"edge": lambda self, v, w: v * w})()),
            "True or False",
        ),
        (lambda: lg.ngraph(3, lg.ErdosRenyi), "needs a RandomGraph"),
        (lambda: lg.is_triangle(lg.pure(Directed())), "lg.sample first"),
        (lambda: lg.Either(0.5, Directed(), Directed()), "true or false"),
        (lambda: lg.ngraph(-1, Directed()), "vertices"),
        (lambda: lg.ngraph(10**6, Directed()), "at most"),
        (lambda: lg.like(0.9, np.zeros((2, 2)), np.zeros((3, 3))), "2 vertices"),
        (lambda: lg.like(0.9, np.zeros((2, 3)), np.zeros((2, 2))), "square"),
        (lambda: lg.like(0.9, np.tri(2), np.zeros((2, 2))), "symmetric"),
        (lambda: lg.like(0.9, np.full((2, 2), 2), np.zeros((2, 2))), "0 and 1"),
    ],
)
def test_mistakes_are_named(make, named):
    with pytest.raises(lg.InputError, match=named):
        lg.importance(make(), 5, seed=0)


@pytest.mark.parametrize(
    "graph",
    [
        lg.ErdosRenyi(0.2),
        lg.ErdosRenyi(1),
        lg.Graphon(lambda x, y: x * y),
        lg.Graphon(lambda x, y: 0.6 if (x < 0.5) == (y < 0.5) else 0),
        lg.Graphon(lambda x, y: ((x < 0.5) + (y < 0.5)) / 2),
    ],
)
def test_coins_tossed_in_bulk_are_the_ones_that_edge_sees(graph):
    run = PlainRun(7, keep_sites=False)
    drawn = execute(lg.ngraph(90, graph), run)
    assert len(run.sites) < 100
    assert drawn.adjacency.tolist() == [[graph.edge(v, w) for w in drawn.vertices] for v in drawn.vertices]


@pytest.mark.parametrize(
    ("f", "named"),
    [(lambda x, y: x * (x > 0.9), "symmetric"), (lambda x, y: 1.3 * x * y, "probability"), (print, "number")],
)
def test_a_bad_graphon_is_named_in_bulk_too(f, named):
    with pytest.raises(lg.InputError, match=named):
        lg.simulate(lg.ngraph(90, lg.Graphon(f)), 1, seed=0)


def test_a_graph_with_more_pairs_than_a_run_has_sites():
    adjacency = lg.simulate(lg.ngraph(5_000, lg.ErdosRenyi(0.1)), 1, seed=0)[0].adjacency
    assert adjacency.sum() / (5_000 * 4_999) == pytest.approx(0.1, abs=4e-4)


def test_few_graphs_are_the_first_of_many():
    edges = lg.ngraph(16, lg.ErdosRenyi(0.3)).map(lambda graph: graph.adjacency)
    assert np.array_equal(lg.simulate(edges, 20, seed=0), lg.simulate(edges, 600, seed=0)[:20])
