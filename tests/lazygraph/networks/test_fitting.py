"""`fit` recovers what was planted, and refuses what it cannot use."""

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.metrics import adjusted_rand_score

import lazygraph as lg
from lazygraph.networks import NAMES
from lazygraph.networks.families import FAMILIES


def simulated(size, graph, seed=0):
    return lg.simulate(lg.ngraph(size, graph), 1, seed=seed)[0]


def covers(estimate, truth):
    """The truth is within the 90% interval made twice as wide, which is about 3.3 sd."""
    return abs(truth - estimate.mean) < estimate.upper - estimate.lower


def test_the_light_list_of_names_is_the_families():
    assert tuple(FAMILIES) == NAMES


@pytest.mark.parametrize(("inside", "between"), [(0.15, 0.01), (0.005, 0.09)])
def test_planted_blocks_are_found_whether_they_attract_or_repel(inside, between):
    graph = nx.planted_partition_graph(4, 100, inside, between, seed=1)
    result = lg.fit(graph, "blocks", seed=0, effort=0.4)
    assert adjusted_rand_score(np.arange(400) // 100, result.blocks) > 0.95
    assert covers(result.parameters["between"], between)
    assert result.parameters["degree_corrected"].mean < 0.5


def test_blocks_simulated_by_the_family_itself_are_found_with_their_popularities():
    graph = simulated(120, FAMILIES["blocks"]([0.5, 0.5], [[0.4, 0.03], [0.03, 0.3]], spread=0.6))
    block, popularity = np.array([vertex.position for vertex in graph.vertices]).T
    result = lg.fit(graph, "blocks", seed=0, effort=0.2)
    assert adjusted_rand_score(block, result.blocks) > 0.85
    assert np.corrcoef(popularity, result.popularity)[0, 1] > 0.8
    assert covers(result.parameters["spread"], 0.6)
    assert np.mean([result.simulate(seed).number_of_edges() for seed in range(20)]) == pytest.approx(
        result.edge_probability().sum() / 2, rel=0.03
    )


def test_a_node_between_two_blocks_is_the_least_certain():
    graph = nx.planted_partition_graph(2, 25, 0.35, 0.05, seed=0)
    graph.add_edges_from(("bridge", k) for k in (0, 1, 2, 3, 25, 26, 27, 28))
    certainty = lg.fit(graph, "blocks", seed=0, effort=0.2).block_probability
    assert certainty[-1] < 0.8 < np.median(certainty)


def test_the_gaps_in_two_cliques_are_the_likeliest_missing_links():
    graph, gaps = nx.barbell_graph(10, 0), {(k, k + 1) for k in (5, 7, 15, 17)}
    graph.remove_edges_from(gaps)
    assert {link[:2] for link in lg.fit(graph, "blocks", seed=0, effort=0.1).missing_links(4)} == gaps


def test_many_isolated_nodes_are_a_block_and_not_unpopular_members_of_others():
    graph = nx.disjoint_union(nx.planted_partition_graph(2, 20, 0.5, 0.05, seed=0), nx.empty_graph(200))
    for seed in range(3):
        result = lg.fit(graph, "blocks", seed=seed, effort=0.3)
        assert (np.median(result.draws["spread"], axis=1) < 1).all()
    assert result.evidence.log_evidence > -526  # The planted partition alone integrates to -523.2.


def test_the_chains_agree_on_a_network_whose_hubs_need_blocks_of_their_own():
    # From a few large blocks, chains stay for thousands of sweeps where the mean rate between is under 0.045.
    result = lg.fit(nx.les_miserables_graph(), "blocks", seed=0)
    assert result.agreement.agreed
    assert result.draws["between"].mean(axis=1).min() > 0.055


def test_a_network_without_structure_is_one_block():
    assert (
        lg.fit(nx.gnp_random_graph(100, 0.1, seed=3), "blocks", seed=0, effort=0.2).parameters["blocks"].mean
        < 2
    )


def test_agreement_is_judged_on_every_draw_however_large_the_network(monkeypatch):
    def correlation():
        return lg.fit(nx.karate_club_graph(), "blocks", seed=0, effort=0.05).agreement.correlation

    usual = correlation()
    monkeypatch.setattr("lazygraph.networks.partitions.posterior._PAIR_DRAWS", 1)
    assert correlation() == usual


def test_sphere_finds_the_dimension_the_angle_and_the_points():
    graph = simulated(70, lg.Sphere(3, 1.0))
    result, truth = lg.fit(graph, "sphere", seed=0, effort=0.3), np.array(graph.vertices)
    assert result.choice == {"dimension": 3}
    assert covers(result.parameters["theta"], 1.0)
    errors = np.linalg.norm(
        result.positions @ orthogonal_procrustes(result.positions, truth)[0] - truth, axis=1
    )
    assert np.sqrt((errors**2).mean()) == pytest.approx(result.position_error.mean(), rel=0.5)
    assert errors.mean() < 0.2


def test_a_sparse_network_of_many_nodes_needs_no_matrix():
    graph = nx.empty_graph(25_000)
    graph.add_edges_from((a, b) for a in range(24_990, 25_000) for b in range(24_990, a) if a - b != 9)
    result = lg.fit(graph, "degrees", seed=0, chains=1, effort=0.1)
    assert result.missing_links(1)[0][:2] == (24_990, 24_999)
    assert result.edge_probability([(24_999, 24_990), (3, 3)]).round().tolist() == [1, 0]
    with pytest.raises(lg.InputError, match="pass the pairs"):
        result.edge_probability()
    with pytest.raises(lg.InputError, match=r"25,000 nodes.*limit is 2,000"):
        lg.fit(graph, "sphere")


@pytest.mark.parametrize("family", ["blocks", "graphon"])
def test_the_seed_decides_the_result_and_the_threads_do_not(family):
    def outcome(threads, seed):
        with lg.workers(threads):
            result = lg.fit(nx.karate_club_graph(), family, seed=seed, effort=0.03)
            return result.edge_probability().tolist(), result.evidence

    assert outcome(1, 5) == outcome(3, 5) != outcome(1, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"family": "blcks"}, "Did you mean 'blocks'"),
        ({"family": lg.ErdosRenyi(0.5)}, "subclass of lg.Family"),
        ({"family": lg.Family}, "must define position and probability"),
        ({"effort": 0}, "effort must be above 0"),
        ({"effort": float("nan")}, "effort must be above 0"),
        ({"chains": 0}, "chains must be a whole number"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(lg.InputError, match=message):
        lg.fit(nx.path_graph(3), **{"family": "blocks", **arguments})


def test_an_unknown_node_is_named():
    with pytest.raises(lg.InputError, match="no node 'z'"):
        lg.fit(nx.path_graph("abc"), "erdos-renyi").edge_probability([("a", "z")])
