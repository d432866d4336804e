import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm

from gnisi.reconstruction.posterior import EdgeOdds, Posterior

weight, mean, sd = st.floats(0, 0.5), st.floats(-2, 2), st.floats(0.01, 1)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.tuples(weight, weight), st.tuples(mean, mean), st.tuples(sd, sd), st.floats(0.1, 0.99))
def test_an_interval_leaves_the_stated_mass_on_each_side(weights, means, sds, level):
    (lower,), (upper,) = Posterior(*(np.array(x)[:, None] for x in (weights, means, sds))).interval(level)
    tail, spike = (1 - level) / 2, 1 - sum(weights)
    below = np.dot(weights, norm.cdf(lower, means, sds)) + spike * (lower > 0)
    above = np.dot(weights, norm.sf(upper, means, sds)) + spike * (upper < 0)
    for mass, end in (below, lower), (above, upper):
        assert mass <= tail + 1e-5 <= mass + spike * (end == 0) + 2e-5


def test_draws_have_the_stated_moments():
    posterior = Posterior(np.array([[0.5], [0.2]]), np.array([[0.4], [-0.3]]), np.array([[0.1], [0.2]]))
    draws = posterior.draws(100_000, np.random.default_rng(0))
    observed = [draws.mean(), draws.var(), (draws != 0).mean(), (draws[draws != 0] > 0).mean()]
    stated = [posterior.mean, posterior.variance, posterior.probability, posterior.sign_confidence()]
    np.testing.assert_allclose(observed, np.ravel(stated), atol=0.005)
    np.testing.assert_allclose((np.abs(draws) > 0.35).mean(), posterior.beyond(0.35), atol=0.005)


def test_empirical_bayes_finds_the_share_of_edges():
    rng = np.random.default_rng(0)
    truth = (rng.random(20_000) < 0.2) * rng.normal(0, 0.5, 20_000)
    posterior = Posterior.empirical_bayes(truth + rng.normal(0, 0.05, 20_000), np.full(20_000, 0.05))
    assert abs(posterior.probability.mean() - 0.2) < 0.01


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(-30, 30), st.floats(-30, 30))
def test_an_edges_probability_follows_the_reading_of_the_graph(edge, complete):
    odds = EdgeOdds(np.array([edge]), complete)
    (found,), bayes = odds.probability, 1 - expit(-edge) * expit(-complete)
    assert odds.all_coupled == (complete > 0) or 0 < complete <= 2.5
    if odds.all_coupled:
        assert max(bayes, 0.9) - 1e-12 <= found <= 1
        assert EdgeOdds(np.array([edge + 1]), complete).all_coupled
    else:
        assert found == expit(edge)
