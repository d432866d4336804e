"""`compare` names the right family, admits doubt, and survives degenerate graphs."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import lazygraph as lg
from lazygraph.inference.evidence import Evidence
from lazygraph.networks.checks import statistics
from lazygraph.networks.comparison import Comparison
from lazygraph.networks.held_out import folds, outranked
from lazygraph.networks.network import Network
from lazygraph.networks.pooling import Pool


def network_of(graph):
    return Network.joining(len(graph), *np.array(graph.edges, int).reshape(-1, 2).T)


def test_blocks_win_on_blocks_and_find_hidden_edges():
    graph = nx.planted_partition_graph(3, 20, 0.6, 0.04, seed=0)
    result = lg.compare(graph, ["erdos-renyi", "degrees", "blocks"], seed=0, effort=0.2)
    table = result.table.set_index("family")
    assert (result.best, result.tied, result.adequate) == ("blocks", (), True)
    assert table.auc["blocks"] > 0.8 > table.auc["erdos-renyi"] == 0.5
    assert "triangles" in table.failed_checks["erdos-renyi"]
    assert table.weight["blocks"] > 0.8
    combined = result.edge_probability()
    assert combined[:20, :20].mean() > 5 * combined[:20, 20:].mean()
    assert result.verdict in str(result)


def test_geometry_wins_on_a_circle():
    graph = lg.simulate(lg.ngraph(50, lg.Sphere(2, 0.8)), 1, seed=0)[0]
    assert lg.compare(graph, ["blocks", "sphere", "hyperbolic"], seed=0, effort=0.15).best == "sphere"


def test_without_structure_it_cannot_tell_and_names_the_simplest():
    result = lg.compare(nx.gnp_random_graph(30, 0.3, seed=0), ["erdos-renyi", "blocks"], seed=0, effort=0.2)
    assert (result.best, result.tied) == ("erdos-renyi", ("blocks",))
    assert "cannot tell" in result.verdict


@pytest.mark.parametrize(
    ("gap", "reason"),
    [(1, "erdos-renyi is the simplest that comes near blocks"), (9, "blocks has the highest estimate")],
)
def test_a_tie_is_explained_by_the_rule_that_broke_it(monkeypatch, gap, reason):
    graph = nx.gnp_random_graph(12, 0.3, seed=0)
    fits = [lg.fit(graph, family, seed=0, effort=0.1) for family in ("erdos-renyi", "blocks")]
    evidence = {"erdos-renyi": Evidence(-gap, 0), "blocks": Evidence(0, 5)}
    monkeypatch.setattr(type(fits[0]), "evidence", property(lambda fit: evidence[fit.family]))
    verdict = Comparison(fits, [], Pool(np.full(2, 0.5), np.zeros(2)), {}).verdict
    assert "cannot tell" in verdict
    assert reason in verdict


def test_a_regular_graph_fits_no_family():
    result = lg.compare(
        nx.random_regular_graph(6, 60, seed=0), ["erdos-renyi", "degrees"], seed=0, effort=0.1
    )
    assert not result.adequate
    assert "No family fits" in result.verdict


@pytest.mark.parametrize(
    ("graph", "low", "high"),
    [
        (nx.empty_graph(1), 0, 0),
        (nx.empty_graph(12), 0, 0.05),
        (nx.complete_graph(9), 0.85, 1),
        (nx.Graph([("a", "b"), ("c", "d"), ("<e>", "<e>")]), 0, 0.8),
    ],
    ids=["one node", "empty", "complete", "disconnected"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_graphs(graph, low, high):
    result = lg.compare(graph, seed=0, effort=0.02)
    p = result.edge_probability()
    pairs = p[np.triu_indices(len(graph), 1)]
    assert np.array_equal(p, p.T) and not p.diagonal().any()
    assert ((low <= pairs) & (pairs <= high)).all()
    assert np.isfinite(result.table.log_evidence).all() and (result.table.log_evidence < 1).all()
    assert len(result.missing_links(100)) == len(list(nx.non_edges(result.graph)))
    for fit in result.fits.values():
        assert fit.family in str(fit)
        assert all(x is None or np.isfinite(x).all() for x in (fit.blocks, fit.positions, fit.popularity))


def test_a_family_past_its_limit_is_left_out_and_said_to_be():
    result = lg.compare(nx.path_graph(2_001), ["erdos-renyi", "graphon"], seed=0)
    assert list(result.fits) == ["erdos-renyi"]
    assert "Left out graphon: the network has 2,001 nodes" in str(result)


@pytest.mark.parametrize("families", ["blocks", [], ["blocks", 3]])
def test_bad_families_are_refused(families):
    with pytest.raises(lg.InputError, match="famil"):
        lg.compare(nx.path_graph(3), families)


@settings(max_examples=30)
@given(st.integers(1, 14), st.floats(0, 1), st.integers(0, 99))
def test_the_checked_statistics_are_networkx_s(size, density, seed):
    graph = nx.gnp_random_graph(size, density, seed=seed)
    degrees = [degree for _, degree in graph.degree]
    lengths = [d for _, row in nx.shortest_path_length(graph) for d in row.values() if d] or [0]
    expected = [np.std(degrees), max(degrees), sum(nx.triangles(graph).values()) / 3, np.mean(lengths)]
    assert statistics(network_of(graph), np.arange(size)) == pytest.approx(expected)


def test_folds_hide_edges_that_the_refit_never_sees():
    graph = nx.karate_club_graph()
    splits = folds(network_of(graph), np.random.default_rng(0))
    hidden = [tuple(edge) for fold in splits for edge in fold.hidden]
    assert len(set(hidden)) == len(hidden) == 8 * len(splits)
    for fold in splits:
        assert sorted(map(tuple, [*fold.network.edges, *fold.hidden])) == sorted(graph.edges)
        assert not any(graph.has_edge(*pair) for pair in fold.gaps)


def test_auc_counts_ties_as_scikit_learn_does():
    scores = np.random.default_rng(0).integers(5, size=50)
    assert outranked(scores[:20], scores[20:]).mean() == pytest.approx(
        roc_auc_score(np.arange(50) < 20, scores)
    )
