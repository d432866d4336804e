"""A user's family: its one formula serves simulation and inference alike."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import special, stats

import lazygraph as lg
from examples.own_family import SmallWorld
from lazygraph.engines.operations import Op, apply
from lazygraph.networks.families import FAMILIES
from lazygraph.networks.latent.assembly import blank_rows
from lazygraph.networks.latent.rows import Tape, probabilities
from lazygraph.networks.latent.tracing import trace


def family_of(probability, position=lambda self: lg.Uniform(), **priors):
    return type("Mine", (lg.Family,), {"priors": priors, "position": position, "probability": probability})


def branching(self, x, y):
    if x < 0.3 and y < 0.3:
        return self.a
    return min(x, y) * (1 if abs(x - y) > 0.2 or self.a > 0.5 else 0.5)


def in_place(self, x, y):
    p = x * y
    p *= self.a
    return p


FORMULAS = [
    branching,
    in_place,
    lambda self, x, y: special.expit(np.log(x * y) + np.tanh(x + y) - self.a**2.5),
    lambda self, x, y: np.clip(np.arccos(x * y) / np.cosh(x - y), 0.1, 0.9),
    lambda self, x, y: np.where((x > 0.5) ^ (y > 0.5), self.a, (x + y) % 0.3),
    lambda self, x, y: -np.expm1(-np.hypot(np.sin(x), np.sin(y))) * ~(np.floor(3 * x) == np.floor(3 * y)),
    lambda self, x, y: np.exp(-np.linalg.norm(np.array([x, x * x]) - np.array([y, y * y])) / self.a),
    lambda self, x, y: np.exp(-np.abs(np.array([x, 2 * x]) - [y, 2 * y])).mean(),
    lambda self, x, y: self.a,
    lambda self, x, y: (x * y).real,
    lambda self, x, y: special.expit(special.gammaln(1 + x + y) - np.var([x, y]) + np.dot([x, y], [y, x])),
    lambda self, x, y: [0.1, 0.3, 0.7][(x > 0.5) + int(y > 0.5)] * self.a,
    lambda self, x, y: np.array([[0.9, 0.2], [0.2, self.a]])[int(2 * x), int(2 * y)],
    lambda self, x, y: math.exp(-math.floor(3 * x) - math.floor(3 * y)),
    lambda self, x, y: (x + y - 1) ** 0.5 if x + y > 1 else 0.1 / (1 + abs(x - y)) ** self.a,
    lambda self, x, y: 0.5 if (k := int(2 * x) - int(2 * y)) == 0 else 0.1 / abs(k),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_tape_computes_what_python_does(formula):
    family = family_of(formula, a=lg.Beta(2, 3))
    traced = trace(family, {})
    x = traced.registers(20, np.random.default_rng(0))
    p = traced.probabilities(x, np.arange(20), 20)
    graph, places = (
        family(a=stats.beta.ppf(special.ndtr(float(x[0, 0])), 2, 3)),
        special.ndtr(x[1, :20].tolist()),
    )
    assert traced.dtype is np.float32
    assert p == pytest.approx(np.array([[graph.probability(v, w) for w in places] for v in places]), abs=1e-5)


def test_rows_compute_each_of_the_engines_operations_as_it_does():
    values = [-2.5, -1, -1e-4, 0, 1e-6, 0.03, 0.5, 1, 2, 7, math.inf, math.nan]
    a, b = np.float32(np.meshgrid(values, values)).reshape(2, -1)
    for op in [op for op in Op if op > Op.pairs and "quantile" not in op.name and "bitwise" not in op.name]:
        x = blank_rows(7, len(a), np.float32)
        x[0], x[2], x[3], x[4], x[5] = 1, a, b, 0.25 * (op != Op.multiply), 2
        code, stages = np.array([[op, 6, 2, 3, 4, 5, 0, 1]], np.uint32), np.array([0, 0, 1, 1])
        probabilities(
            Tape(code, np.zeros(1), stages, 0, np.arange(0), 0, 6), x, np.arange(0), x[:0, : len(a)].copy()
        )
        expected = np.array([apply(int(op), *column) for column in x[2:6, : len(a)].T.tolist()])
        saturates = op in (Op.exp, Op.expm1, Op.power) and abs(expected) > 1e34
        with np.errstate(over="ignore"):
            assert np.where(saturates, expected, x[6, : len(a)]) == pytest.approx(
                np.float32(expected), rel=2e-5, abs=1e-30, nan_ok=True
            ), op.name


def test_a_formula_that_single_precision_would_spoil_gets_double():
    traced = trace(family_of(lambda self, x, y: (1e6 + x * y) - 1e6), {})
    x = traced.registers(20, np.random.default_rng(0))
    places = special.ndtr(x[0, :20])
    assert traced.probabilities(x, np.arange(20), 20) == pytest.approx(np.outer(places, places), abs=1e-9)


def test_a_prior_may_be_a_random_function_of_the_positions():
    rates = lg.memoize(lambda r, s: lg.Uniform())
    family = family_of(
        lambda self, v, w: self.rates(min(v, w), max(v, w)),
        lambda self: lg.Categorical([0.5, 0.5]),
        rates=rates,
    )
    p = lg.fit(nx.complete_bipartite_graph(8, 8), family, seed=0, effort=0.2).edge_probability()
    # Given the two sides, each rate has a beta posterior.
    assert (p[0, 1], p[0, 8]) == pytest.approx((1 / 30, 65 / 66), abs=0.02)


@pytest.mark.parametrize("name", ["degrees", "blocks", "sphere", "hyperbolic", "graphon", "erdos-renyi"])
def test_each_family_is_a_random_graph_under_its_prior(name):
    @lg.prob
    def edge_and_chance():
        graph = lg.sample(FAMILIES[name].prior())
        v, w = lg.sample(graph.new().replicate(2))
        return graph.edge(v, w), graph.probability(v.position, w.position)

    with np.errstate(over="ignore"):
        edge, chance = lg.simulate(edge_and_chance(), 150, seed=0).astype(float).T
    assert abs((edge - chance).sum()) < 4 * np.sqrt((chance * (1 - chance)).sum())


def test_the_example_family_wins_on_its_own_kind_and_finds_the_ring():
    result = lg.compare(
        nx.watts_strogatz_graph(50, 12, 0.1, seed=0), ["erdos-renyi", SmallWorld], 0, effort=0.2
    )
    assert result.best == "SmallWorld"
    angles = 2 * np.pi * result.fits["SmallWorld"].positions[:, 0]
    truth = 2 * np.pi * np.arange(50) / 50
    assert max(abs(np.exp(1j * (angles + sign * truth)).mean()) for sign in (1, -1)) > 0.95


def test_positions_may_be_structured_and_depend_on_the_parameters():
    @lg.prob
    def position(self):
        return {"kind": lg.sample(lg.Categorical([0.2, 0.3, 0.5])), "popularity": lg.sample(lg.Gamma(self.a))}

    def probability(self, v, w):
        return (v["kind"] == w["kind"]) * 0.5 + 0.4 / (1 + 1 / (v["popularity"] * w["popularity"]))

    traced = trace(family_of(probability, position, a=lg.Uniform(1, 3)), {})
    x = traced.registers(4_000, np.random.default_rng(0))
    traced.probabilities(x, np.arange(0), 4_000)
    assert np.bincount(x[traced.position["kind"]].astype(int)) / 4_000 == pytest.approx(
        [0.2, 0.3, 0.5], abs=0.03
    )
    assert x[traced.position["popularity"]].mean() == pytest.approx(x[traced.parameters["a"], 0], rel=0.06)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda self, x, y: x, "must be symmetric"),
        (lambda self, x, y: x + y, "must be from 0 to 1"),
        (lambda self, x, y: np.sqrt(x + y - 1) / 2, "but it gave nan"),
        (lambda self, x, y: math.exp(-x * y), "numpy's functions in place of math's"),
        (lambda self, x, y: special.j0(x * y), "needs a plain float"),
        (lambda self, x, y: lg.sample(lg.Uniform()), "draw what is random in position"),
        (lambda self, x, y: 0.9 if (x + y > 1) is True else 0.1, "differed from a plain call"),
        (lambda self, x, y: 1 / next(k for k in itertools.count(1) if k * x * y > 1), "over 256 branches"),
        (lambda self, x, y: None, "expected a number"),
        (lambda self, x, y: x * y * np.random.default_rng().random(), "the same every time"),
    ],
)
def test_a_formula_that_cannot_be_used_is_explained(formula, message):
    with pytest.raises(lg.InputError, match=message):
        lg.fit(nx.path_graph(4), family_of(formula))


def test_an_instance_needs_exactly_its_parameters():
    with pytest.raises(lg.InputError, match=r"takes the parameters \['far', 'near', 'reach'\]"):
        SmallWorld(reach=0.1)


def test_a_subclass_that_changes_a_conjugate_family_is_fitted_as_written():
    class Sparse(FAMILIES["erdos-renyi"]):
        def probability(self, v, w):
            return self.density / 4

    assert lg.fit(nx.complete_graph(8), Sparse, seed=0, effort=0.1).edge_probability().max() <= 0.25
