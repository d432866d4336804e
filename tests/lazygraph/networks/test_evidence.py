"""Evidence and posteriors on small graphs, against sums and integrals done another way."""

import itertools
from typing import ClassVar

import networkx as nx
import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, gammaln, logsumexp

import lazygraph as lg
from lazygraph.networks.families import FAMILIES

KITE = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)])
TWO_GROUPS = nx.barbell_graph(4, 0)


def agrees(evidence, truth, truth_error=0.0):
    """Within 3.5 stated errors, which must themselves be small enough to mean something."""
    assert evidence.stderr < 0.25
    assert abs(evidence.log_evidence - truth) < 3.5 * np.hypot(evidence.stderr, truth_error)


def pairs_of(graph):
    i, j = np.triu_indices(len(graph), 1)
    return i, j, nx.to_numpy_array(graph)[i, j] > 0


def likelihoods(p, edges):
    return np.where(edges, p, 1 - p).prod(axis=-1)


def log_mean(weights):
    return np.log(weights.mean()), weights.std() / weights.mean() / np.sqrt(len(weights))


def test_erdos_renyi_is_the_integral_over_the_density():
    def integrand(r):
        return stats.beta.pdf(r, 0.5, 0.5) * r**5 * (1 - r) ** 5

    evidence = lg.fit(KITE, "erdos-renyi", seed=0).evidence
    assert evidence.log_evidence == pytest.approx(np.log(integrate.quad(integrand, 0, 1)[0]))


def test_a_users_family_is_on_the_same_scale_as_the_closed_form():
    class Coins(lg.Family):
        priors: ClassVar = {"density": lg.Beta(0.5, 0.5)}

        def position(self):
            return lg.Uniform()

        def probability(self, x, y):
            return self.density

    graph = nx.gnp_random_graph(40, 0.2, seed=0)
    ours, exact = lg.fit(graph, Coins, seed=0, effort=0.3), lg.fit(graph, "erdos-renyi", seed=0)
    agrees(ours.evidence, exact.evidence.log_evidence)
    assert ours.parameters["density"].lower == pytest.approx(exact.parameters["density"].lower, abs=0.01)


def test_a_users_two_classes_match_enumeration():
    class TwoClasses(lg.Family):
        priors: ClassVar = {"same": lg.Uniform(), "other": lg.Uniform()}

        def position(self):
            return lg.Bernoulli(0.3)

        def probability(self, v, w):
            return self.same if v == w else self.other

    i, j, edges = pairs_of(TWO_GROUPS)
    sides = np.array(list(itertools.product([0, 1], repeat=8)))
    same = sides[:, i] == sides[:, j]
    weights, means = np.log(np.where(sides, 0.3, 0.7)).sum(axis=1), []
    for kind in (same, ~same):
        joined, total = (kind & edges).sum(axis=1), kind.sum(axis=1)
        weights += gammaln(joined + 1) + gammaln(total - joined + 1) - gammaln(total + 2)
        means.append(((joined + 1) / (total + 2))[:, None])
    result = lg.fit(TWO_GROUPS, TwoClasses, seed=0, effort=4)
    agrees(result.evidence, logsumexp(weights))
    expected = np.exp(weights - logsumexp(weights)) @ np.where(same, *means)
    assert result.edge_probability()[i, j] == pytest.approx(expected, abs=0.04)


def test_sphere_matches_the_average_over_its_prior():
    rng, draws, (i, j, edges) = np.random.default_rng(0), 60_000, pairs_of(KITE)
    weights = []
    for dimension in (2, 3, 4, 5, 7):
        points = rng.standard_normal((draws, 5, dimension))
        points /= np.linalg.norm(points, axis=2, keepdims=True)
        chord = np.linalg.norm(points[:, i] - points[:, j], axis=2)
        size = (draws, 1)
        reach, softness = 2 * np.sin(np.pi * rng.beta(1, 2, size) / 2), rng.lognormal(-2, 1.1, size)
        near, noise = rng.beta(2, 1, size), rng.beta(0.2, 1, size)
        weights.append(
            likelihoods(near * (noise + (1 - noise) * expit((1 - chord / reach) / softness)), edges)
        )
    agrees(lg.fit(KITE, "sphere", seed=0).evidence, *log_mean(np.concatenate(weights)))


@pytest.mark.parametrize(
    ("name", "choice"),
    [("hyperbolic", {"dimension": 3}), ("graphon", {"series": "distance"}), ("degrees", {"tail": "heavy"})],
)
def test_evidence_is_the_likelihood_averaged_over_the_familys_own_simulations(name, choice):
    class OneChoice(FAMILIES[name]):
        @classmethod
        def variants(cls, size):
            return [choice]

    path = nx.path_graph(3)

    @lg.prob
    def likelihood():
        graph = lg.sample(OneChoice.prior(**choice))
        x, y, z = lg.sample(graph.position().replicate(3))
        return graph.probability(x, y) * graph.probability(y, z) * (1 - graph.probability(x, z))

    with np.errstate(over="ignore"):
        weights = lg.simulate(likelihood(), 3_000, seed=0)
    agrees(lg.fit(path, OneChoice, seed=0).evidence, *log_mean(weights))


def popularities(rng, label, spread):
    """Gamma variables, scaled to average 1 in each block."""
    raw = rng.gamma(np.broadcast_to(spread**-2, label.shape)) + 1e-300
    together = label[:, :, None] == label[:, None, :]
    return raw * together.sum(axis=2) / np.einsum("dij,dj->di", together, raw)


def test_degrees_with_a_gamma_tail_match_the_average_over_the_prior():
    class Gamma(FAMILIES["degrees"]):
        @classmethod
        def variants(cls, size):
            return [{"tail": "gamma"}]

    rng, draws, (i, j, edges) = np.random.default_rng(0), 200_000, pairs_of(nx.star_graph(4))
    theta = popularities(rng, np.zeros((draws, 5)), rng.lognormal(-0.3, 0.6, (draws, 1)))
    weights = likelihoods(
        -np.expm1(-theta[:, i] * theta[:, j] / (1 / 4 + 1 / rng.lognormal(-2.5, 2, (draws, 1)))), edges
    )
    agrees(lg.fit(nx.star_graph(4), Gamma, seed=0).evidence, *log_mean(weights))


def test_blocks_match_enumeration_of_the_partitions():
    graph = nx.barbell_graph(3, 0)
    rng, draws, (i, j, edges) = np.random.default_rng(0), 4_000, pairs_of(graph)
    total = np.arange(1, 1001)
    odds = total**-2.0 / (total**-2.0).sum()
    partitions = [b for b in itertools.product(range(6), repeat=6) if all(
        b[k] <= max(b[:k], default=-1) + 1 for k in range(6))]  # fmt: skip
    weights, priors, predictions, blocks = [], [], [], []
    for partition in map(np.array, partitions):
        sizes, k = np.bincount(partition), partition.max() + 1
        ways = np.exp(
            gammaln(total + 1) - gammaln(np.maximum(total - k, 0) + 1) + gammaln(total) - gammaln(total + 6)
        )
        priors.append((odds * ways)[k - 1 :].sum() * np.exp(gammaln(sizes + 1).sum()))
        size, inside = (draws, 1, 1), np.eye(k, dtype=bool)
        mean = np.where(inside, rng.lognormal(-1.5, 1.8, size), rng.lognormal(-3.5, 2, size))
        mean = 4 * mean / (4 + mean)
        shape = np.where(inside, rng.lognormal(1, 1.5, size), rng.lognormal(0, 1.5, size))
        rates = rng.gamma(shape + mean, mean / (shape + mean))[
            :, *np.sort([partition[i], partition[j]], axis=0)
        ]
        theta = popularities(rng, np.tile(partition, (draws, 1)), rng.lognormal(-0.6, 0.7, (draws, 1)))
        theta[::2] = 1
        p = -np.expm1(-theta[:, i] * theta[:, j] * rates)
        weights.append(priors[-1] * likelihoods(p, edges))
        predictions.append(weights[-1] @ p)
        blocks.append(k)
    assert len(partitions) == 203
    assert sum(priors) == pytest.approx(1)
    weights, result = np.array(weights), lg.fit(graph, "blocks", seed=0, effort=2)
    agrees(result.evidence, *log_mean(weights.sum(axis=0)))
    assert result.parameters["blocks"].mean == pytest.approx(
        np.average(blocks, weights=weights.sum(1)), abs=0.12
    )
    assert result.edge_probability()[i, j] == pytest.approx(
        np.sum(predictions, axis=0) / weights.sum(), abs=0.04
    )
