import math

import numpy as np
import pytest
from scipy import stats

import lazygraph as lg

SQUARE = [(0.0, 1.0), (0.0, 2.0)]


def test_poisson_process_counts_are_poisson_and_independent(near):
    counts = lg.poisson_process(2.0).map(
        lambda points: (points.rank(3.0) - points.rank(1.0), points.rank(1.0))
    )
    late, early = lg.simulate(counts, 20_000, seed=0).T
    near(early == 0, math.exp(-2), 0.003)
    near((late - 4) ** 2, 4, 0.05)
    near((late - 4) * (early - 2), 0, 0.03)


def test_chinese_restaurant_follows_ewens(near):
    alpha = 2.0
    a, b, c = lg.simulate(
        lg.chinese_restaurant_process(alpha).bind(lambda r: r.replicate(3)), 30_000, seed=0
    ).T
    total = (alpha + 1) * (alpha + 2)
    near((a == b) & (b == c), 2 / total, 0.003)
    near((a != b) & (b == c), alpha / total, 0.003)
    near((a != b) & (b != c) & (a != c), alpha**2 / total, 0.003)


def test_dirichlet_process_draws_are_marginally_the_base(near):
    draws = lg.simulate(
        lg.dirichlet_process(0.5, lg.Normal(1, 2)).bind(lambda g: g.replicate(2)), 20_000, seed=0
    )
    assert stats.kstest(draws[:, 1], stats.norm(1, 2).cdf).pvalue > 1e-4
    near(draws[:, 0] == draws[:, 1], 1 / 1.5, 0.004)


def test_indian_buffet(near):
    buffets = lg.simulate(lg.indian_buffet_process(1.5), 3_000, seed=0)
    near([len(b[3]) for b in buffets], 1.5, 0.03)
    near([not b[0] for b in buffets], math.exp(-1.5), 0.01)
    near([len(b[1] & b[3]) for b in buffets], 0.75, 0.02)
    near([len(frozenset().union(*b[:4])) for b in buffets], 1.5 * 25 / 12, 0.04)


def test_wiener_covariance(near):
    times = [2.7, -1.3, 0.1, 0.1 + 1e-9, 9.0]
    w = lg.simulate(lg.wiener_process().map(lambda path: [*map(path, times), path(0)]), 10_000, seed=0)
    near(w[:, 0] * w[:, 4], 2.7, 0.07)
    near(w[:, 0] * w[:, 1], 0, 0.03)
    near(w[:, 1] ** 2, 1.3, 0.03)
    near((w[:, 3] - w[:, 2]) ** 2 / 1e-9, 1, 0.02)
    assert not w[:, 5].any()


@pytest.mark.parametrize(("x", "y"), [(0.0, 0.0), (0.3, 1.1), (-40.0, -37.5), ((0.2, 1.0), (0.9, 0.4))])
def test_gaussian_process_covariance(x, y, near):
    draws = lg.simulate(lg.gaussian_process(0.8, 2.0).map(lambda f: f(x) * f(y)), 10_000, seed=0)
    near(draws, 4 * math.exp(-np.sum(np.subtract(x, y) ** 2) / 1.28), 0.07)


def test_mondrian_keeps_two_points_together_by_their_distance(near):
    functions = lg.simulate(lg.mondrian_process(1.2, SQUARE, lg.Uniform()), 1_000, seed=0)
    near([f((0.2, 0.5)) == f((0.5, 0.9)) for f in functions], math.exp(-1.2 * 0.7), 0.02)


@pytest.mark.parametrize(
    ("process", "queries"),
    [
        (lg.wiener_process(), [0.3, 5.0, -2.0, 0.31]),
        (lg.gaussian_process(), [0.3, 5.0, 0.0, 0.31]),
        (lg.mondrian_process(2, SQUARE, lg.Normal()), [(0.1, 0.1), (0.9, 1.9), (0.5, 1.0)]),
        (lg.indian_buffet_process(2).map(lambda buffet: buffet.__getitem__), [4, 0, 9]),
        (lg.poisson_process(3).map(lambda points: points.rank), [4.0, 0.5, 9.0]),
    ],
)
def test_order_of_queries_changes_nothing(process, queries):
    first, second = (lg.simulate(process, 1, seed=3)[0] for _ in range(2))
    assert list(map(first, queries)) == list(map(second, queries[::-1]))[::-1]


@pytest.mark.parametrize(
    ("process", "covariance"),
    [(lg.wiener_process(), min), (lg.gaussian_process(), lambda s, t: math.exp(-((s - t) ** 2) / 2))],
)
def test_gaussian_laws_hold_after_inference(process, covariance, near):
    @lg.model
    def model():
        f = lg.sample(process)
        lg.observe(lg.Normal(f(1.0), 0.5), 2.0)
        return f

    functions = lg.mh(model(), 250, seed=0, thin=100).draws
    for t in (0.5, 2.0, 12.0):
        values = np.array([[f(t) for f in chain] for chain in functions])
        mean = 2 * covariance(1, t) / 1.25
        near(values, mean, 0.15)
        near((values - mean) ** 2, covariance(t, t) - covariance(1, t) ** 2 / 1.25, 0.08 * covariance(t, t))


@pytest.mark.parametrize(
    ("process", "fits", "statistic", "truth"),
    [
        (lg.poisson_process(2), lambda p: p.rank(1.0) == 0, lambda p: p.rank(3.0), 4),
        (lg.indian_buffet_process(1), lambda b: len(b[0]) == 2, lambda b: len(b[1]), 1.5),
        (
            lg.mondrian_process(1, SQUARE, lg.Uniform()),
            lambda f: f((0, 0)) < 0.5,
            lambda f: f((0.5, 0)),
            0.5 - math.exp(-0.5) / 4,
        ),
    ],
)
def test_other_laws_hold_after_inference(process, fits, statistic, truth, near):
    @lg.model
    def model():
        x = lg.sample(process)
        lg.condition(fits(x))
        return x

    draws = lg.mh(model(), 200, seed=0, thin=8, warmup=300).draws
    near([list(map(statistic, chain)) for chain in draws], truth, truth / 15)


def test_a_restaurant_seats_new_customers_after_inference(near):
    @lg.model
    def model():
        restaurant = lg.sample(lg.chinese_restaurant_process(1.0))
        first, second = lg.sample(restaurant.replicate(2))
        lg.condition(first == second)
        return restaurant.map(lambda table: table == first)

    draws = lg.mh(model(), 200, seed=0, thin=20).draws
    near(
        [
            [lg.simulate(joins, 1, seed=k)[0] for k, joins in enumerate(chain, 200 * c)]
            for c, chain in enumerate(draws)
        ],
        2 / 3,
        0.03,
    )
