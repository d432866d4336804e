from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from lazygraph.networks.network import Network
from lazygraph.plots.structure import arrange, matrices


def fitted(graph, **inferred):
    edges = np.array(sorted(graph.edges), int).reshape(-1, 2)
    nothing = dict.fromkeys(["blocks", "positions", "popularity"])
    return SimpleNamespace(network=Network(len(graph), edges), **nothing | inferred)


def test_the_map_of_a_sphere_keeps_areas():
    points = np.random.default_rng(0).normal(size=(4000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    radius = np.hypot(*arrange(fitted(nx.empty_graph(4000), positions=points)).positions.T)
    assert np.mean(radius < radius.max() / 2) == pytest.approx(1 / 4, abs=0.02)


def test_nodes_at_one_place_on_a_circle_keep_its_angle_and_hide_no_other():
    xy = arrange(fitted(nx.empty_graph(5), positions=np.tile([0.6, 0.8], (5, 1)))).positions
    assert xy[:, 1] / xy[:, 0] == pytest.approx(4 / 3)
    assert pdist(xy).min() > 0.04


def test_popular_nodes_lie_nearer_the_centre():
    fit = fitted(nx.empty_graph(4), positions=np.eye(4), popularity=np.array([3.0, 1, 9, 2]))
    assert np.hypot(*arrange(fit).positions.T).argsort().tolist() == [2, 0, 3, 1]


def test_a_large_matrix_shows_the_share_of_pairs_that_are_joined():
    graph = nx.Graph((i, j) for i in range(500) for j in range(i + 2, 500, 2))  # Two interleaved cliques.
    fit = fitted(graph, blocks=np.arange(500) % 2, edge_probability=lambda: (1 - np.eye(500)) / 4)
    edges, probability, _ = matrices(fit, arrange(fit)).figure.axes
    assert (edges.images[0].get_array() == np.kron(np.eye(2), np.ones((125, 125)))).all()
    assert np.asarray(probability.images[0].get_array()) == pytest.approx(1 / 4)
