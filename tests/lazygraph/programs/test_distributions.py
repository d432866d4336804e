import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import lazygraph as lg
from lazygraph.programs.special import beta_quantile, count_quantile, gamma_quantile

CONTINUOUS = [
    (lg.Uniform(-1, 3), stats.uniform(-1, 4)),
    (lg.Normal(2, 0.5), stats.norm(2, 0.5)),
    (lg.LogNormal(0.3, 0.7), stats.lognorm(0.7, scale=math.exp(0.3))),
    (lg.Exponential(2.5), stats.expon(scale=0.4)),
    (lg.Gamma(0.3, 2), stats.gamma(0.3, scale=0.5)),
    (lg.Gamma(40, 3), stats.gamma(40, scale=1 / 3)),
    (lg.Beta(0.4, 2), stats.beta(0.4, 2)),
    (lg.Beta(1, 3), stats.beta(1, 3)),
    (lg.Beta(3, 1), stats.beta(3, 1)),
]
DISCRETE = [
    (lg.Bernoulli(0.3), stats.bernoulli(0.3)),
    (lg.Bernoulli(1), stats.bernoulli(1)),
    (lg.Binomial(12, 0.3), stats.binom(12, 0.3)),
    (lg.Binomial(4, 0), stats.binom(4, 0)),
    (lg.Binomial(4, 1), stats.binom(4, 1)),
    (lg.Poisson(3.5), stats.poisson(3.5)),
    (lg.Poisson(0), stats.poisson(0)),
    (lg.DiscreteUniform(-2, 3), stats.randint(-2, 4)),
    (lg.Categorical([0, 0.2, 0, 0.8, 0]), stats.rv_discrete(values=([1, 3], [0.2, 0.8]))),
]
POINTS = np.array([-2, -0.5, 0, 0.01, 0.5, 0.99, 1, 2, 2.5, 3, 4, 12, 13, 40])


@pytest.mark.parametrize(("ours", "theirs"), CONTINUOUS + DISCRETE)
def test_log_density_matches_scipy(ours, theirs):
    expected = theirs.logpmf(POINTS) if (ours, theirs) in DISCRETE else theirs.logpdf(POINTS)
    np.testing.assert_allclose(ours.log_prob(POINTS), expected, rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose([ours.log_prob(x) for x in POINTS.tolist()], expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("ours", "theirs"), [*CONTINUOUS, (lg.sum_of_uniforms(3, 1, 4), stats.uniform(1, 3))]
)
def test_continuous_draws(ours, theirs):
    assert stats.kstest(lg.simulate(ours, 20_000, seed=0), theirs.cdf).pvalue > 1e-4


@pytest.mark.parametrize(("ours", "theirs"), DISCRETE)
def test_discrete_draws(ours, theirs):
    draws = lg.simulate(ours, 20_000, seed=0)
    assert draws.dtype.kind in "bi"
    for k in range(-3, 14):
        assert stats.binomtest(int((draws == k).sum()), len(draws), float(theirs.pmf(k))).pvalue > 1e-5


def test_normals_are_right_into_the_tails():
    z = lg.simulate(lg.Normal(), 4_000_000, seed=0)
    edges = np.r_[-np.inf, np.linspace(-4.4, 4.4, 221), np.inf]
    assert stats.chisquare(np.histogram(z, edges)[0], np.diff(special.ndtr(edges)) * len(z)).pvalue > 1e-4


def test_sites_of_one_run_and_of_neighbouring_runs_are_independent():
    z = lg.simulate(lg.Normal().replicate(4).replicate(3), 50_000, seed=0).reshape(-1, 24)
    for x in (z, z**2):
        assert abs(np.corrcoef(x.T) - np.eye(24)).max() < 4.5 / math.sqrt(len(z))


@given(st.floats(-6, 6), st.floats(1e-3, 1e6), st.integers(0, 10**6), st.floats(1e-6, 1 - 1e-6))
def test_count_quantiles_match_scipy(z, rate, trials, p):
    for k, law in [
        (count_quantile(z, math.inf, rate), stats.poisson(rate)),
        (count_quantile(z, float(trials), p), stats.binom(trials, p)),
    ]:
        assert law.cdf(k - 1) - 1e-9 <= special.ndtr(z) <= law.cdf(k) + 1e-9


@pytest.mark.parametrize("z", [-60.0, -36.5, 35.0, 36.5, 60.0])
def test_quantiles_beyond_the_last_double(z):
    def tail(log_terms, k):
        return special.logsumexp(log_terms[k:] if z > 0 else log_terms[:k])

    ks, wanted = np.arange(40_000), special.log_ndtr(-abs(z))
    for law, k in [
        (stats.poisson(5e3), count_quantile(z, math.inf, 5e3)),
        (stats.binom(30_000, 0.3), count_quantile(z, 3e4, 0.3)),
    ]:
        assert (tail(law.logpmf(ks), int(k)) - wanted) * (tail(law.logpmf(ks), int(k) + 1) - wanted) < 0
    # With whole parameters, a gamma's tail is a Poisson's, and a beta's a binomial's.
    assert tail(stats.poisson(gamma_quantile(-z, 900.0)).logpmf(ks), 900) == pytest.approx(wanted, abs=0.01)
    assert tail(stats.binom(1_999, beta_quantile(-z, 900.0, 1_100.0)).logpmf(ks), 900) == pytest.approx(
        wanted, abs=0.01
    )


def test_a_poisson_of_any_rate_can_be_observed():
    assert lg.Poisson([1e20, math.inf]).log_prob(3).tolist() == [pytest.approx(-1e20), -math.inf]


def test_data_that_would_be_misread_is_refused():
    with pytest.raises(lg.InputError, match="masked"):
        lg.Normal().log_prob(np.ma.masked_equal([1, -999], -999))
    with pytest.raises(lg.InputError, match="one shape"):
        lg.Normal(np.zeros(3), 1).log_prob(np.zeros((3, 1)))


@pytest.mark.parametrize("alpha", [[1.5, 0.4, 3.0], [0.001, 0.002, 0.001]])
def test_dirichlet(alpha, near):
    draws = lg.simulate(lg.Dirichlet(alpha), 10_000, seed=0)
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    for k in range(3):
        near(draws[:, k] ** 2, stats.beta(alpha[k], sum(alpha) - alpha[k]).moment(2), 0.006)
    points = np.array([[0.2, 0.3, 0.5], [0.9, 0.05, 0.05]])
    np.testing.assert_allclose(lg.Dirichlet(alpha).log_prob(points), stats.dirichlet(alpha).logpdf(points.T))
    assert lg.Dirichlet(alpha).log_prob([0.2, 0.2, 0.2]) == -math.inf


def test_array_parameters_broadcast(near):
    draws = lg.simulate(lg.Poisson([[1.0], [30.0]]).map(np.ravel), 5_000, seed=0)
    near(draws[:, 0], 1, 0.02)
    near(draws[:, 1], 30, 0.1)
    with pytest.raises(lg.InputError, match="shape"):
        lg.Normal([0, 1], 1).log_prob([1, 2, 3])


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: lg.Normal(0, 0), "sd"),
        (lambda: lg.Normal(math.nan, 1), "mean"),
        (lambda: lg.Normal("0", 1), "mean"),
        (lambda: lg.Normal(None, 1), "mean"),
        (lambda: lg.Normal(0, [1, -1]), "sd"),
        (lambda: lg.Uniform(1, 1), "low"),
        (lambda: lg.Uniform(0, math.inf), "high"),
        (lambda: lg.Bernoulli(1.5), "probability"),
        (lambda: lg.Poisson(-1), "rate"),
        (lambda: lg.Beta(0, 1), "a must"),
        (lambda: lg.Binomial(2.5, 0.5), "whole"),
        (lambda: lg.DiscreteUniform(3, 2), "low"),
        (lambda: lg.Categorical([0.5, 0.6]), "sum to 1"),
        (lambda: lg.Categorical([-0.5, 1.5]), "probs"),
        (lambda: lg.Categorical([]), "sum to 1"),
        (lambda: lg.Dirichlet([1, 0]), "concentration"),
    ],
)
def test_invalid_parameters_are_named(make, named):
    with pytest.raises(ValueError, match=named):
        make()


def test_a_users_distribution_runs_on_the_tape(near):
    class Laplace(lg.Distribution):
        def __init__(self, centre):
            self.centre = centre

        def draw(self):
            return self.centre + lg.sample(lg.Exponential()) - lg.sample(lg.Exponential())

        def log_prob(self, x):
            return -abs(x - self.centre) - math.log(2)

    @lg.model
    def model():
        x = lg.sample(Laplace(0.0))
        lg.observe(Laplace(x), 3.0)
        return x

    posterior = lg.mh(model(), 10_000, seed=0)
    assert posterior.engine == "tape"
    near(posterior.draws, 1.5, 0.03)  # By symmetry.


def test_a_generator_is_seeded_by_its_site():
    program = lg.random_generator().map(lambda rng: rng.random(3))
    draws = lg.simulate(program, 600, seed=0)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 1e-4
    assert np.array_equal(draws[:5], lg.simulate(program, 5, seed=0))
