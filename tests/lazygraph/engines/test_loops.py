import math

import numpy as np
import pytest

import lazygraph as lg
from lazygraph.engines import reference
from lazygraph.engines.machine import Machine, reference_only
from lazygraph.programs.pairs import pair_matrix, pair_sum

pytestmark = pytest.mark.filterwarnings("ignore::lazygraph.ConvergenceWarning")


class Branchy(lg.RandomGraph):
    def __init__(self, reach):
        self.reach = reach

    def new(self):
        return lg.Normal(np.zeros(2), 1)

    def edge(self, v, w):
        return bool(np.linalg.norm(v - w) < self.reach)


class Vectors(Branchy):
    def edge(self, v, w):
        return np.linalg.norm(v - w) < self.reach


def data(n):
    return lg.simulate(lg.ngraph(n, lg.Sphere(3, 1.0)), 1, seed=n)[0].adjacency


@lg.model
def noisy(observed, make=lambda theta: lg.Sphere(3, theta)):
    graph = lg.sample(lg.ngraph(len(observed), make(lg.sample(lg.Uniform(0, math.pi)))))
    return lg.sample(lg.like(0.6, observed, graph.adjacency))


@lg.model
def soft(observed):
    slope, floor = lg.sample(lg.Uniform(0.01, 0.5).replicate(2))
    chances = pair_matrix(
        lambda x, y: np.exp(-slope * (x - 0.9 * y) ** 2) / 2, lg.sample(lg.Normal().replicate(len(observed)))
    )
    lg.log_score(pair_sum(chances, observed, lambda p, seen: lg.Bernoulli(p + floor / 2).log_prob(seen)))
    return slope


@lg.model
def degrees(n):
    adjacency = lg.sample(lg.ngraph(n, lg.Sphere(2, 1.0))).adjacency
    lg.observe(lg.Normal(adjacency.sum(axis=0), 5), 10)
    return adjacency[3]


@pytest.mark.parametrize(
    "model",
    [
        noisy(data(41)),
        noisy(data(41), Vectors),
        noisy(data(41), lambda r: lg.ErdosRenyi(r / 4)),
        soft(data(42)),
        degrees(41),
    ],
)
def test_loops_walk_the_reference_chain(model):
    fast = lg.mh(model, 120, seed=0, chains=1, warmup=0)
    with reference_only():
        plain = lg.mh(model, 120, seed=0, chains=1, warmup=0)
    assert fast.engine == "tape"
    np.testing.assert_allclose(fast.log_weights, plain.log_weights, rtol=1e-10)
    np.testing.assert_allclose(fast.draws * 1.0, plain.draws * 1.0)


def test_the_tape_and_each_vertex_move_grow_linearly():
    sizes = []
    for n in (100, 400):
        model = noisy(data(n))
        machine = Machine(model, 1_000)
        machine.learn(reference.run(model, 0))
        assert machine.ready
        sizes.append(len(machine.tapes.pool.code) + len(machine.tapes.pool.order))
    assert sizes[1] < 5 * sizes[0]


def test_a_running_sum_does_not_drift():
    @lg.model
    def model():
        xs = lg.sample(lg.Normal().replicate(45))
        total = pair_sum(
            pair_matrix(lambda x, y: np.exp(6 * (x + y)), xs), np.ones((45, 45), bool), lambda a, _: a
        )
        lg.log_score(-3 * np.log(total))
        return {"xs": xs, "total": total}

    posterior = lg.mh(model(), 20, seed=0, chains=1, thin=3_000)
    assert posterior.engine == "tape"
    xs = posterior.draws["xs"][0]
    exact = np.tril(np.exp(6 * (xs[:, :, None] + xs[:, None, :])), -1).sum(axis=(1, 2))
    np.testing.assert_allclose(posterior.draws["total"][0], exact, rtol=1e-7)


@pytest.mark.parametrize("graph", [Vectors(1.0), Branchy(1.0)])
def test_a_large_plain_matrix_is_the_edges_one_by_one(graph):
    drawn = lg.simulate(lg.ngraph(90, graph), 1, seed=0)[0]
    points = np.array(drawn.vertices)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert np.array_equal(drawn.adjacency, (distances < 1) & (distances > 0))
