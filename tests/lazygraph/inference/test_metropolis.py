import math
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import integrate, stats

import lazygraph as lg

pytestmark = pytest.mark.filterwarnings("error::lazygraph.ConvergenceWarning")
BOTH_KINDS = pytest.mark.parametrize("p", [None, 0.3])


@lg.model
def mean_of(data, sd=1.0):
    mu = lg.sample(lg.Normal(0, 1))
    lg.observe(lg.Normal(mu, sd), data)
    return mu


@BOTH_KINDS
def test_the_number_of_sites_may_change(p, near):
    @lg.model
    def model():
        many = lg.sample(lg.Bernoulli(0.5))
        for x in lg.sample(lg.Normal().replicate(6 if many else 0)):
            lg.observe(lg.Normal(x, 1), 0.0)
        lg.score(0.5 * (4 * math.pi) ** 3 if many else 1)
        return many

    near(lg.mh(model(), 50_000, seed=0, p=p).draws, 1 / 3, 0.005)


def test_single_site_moves_alone_correct_for_the_number_of_sites(near):
    @lg.model
    def model():
        pinned = lg.sample(lg.Normal().replicate(3))  # These make restarts useless.
        lg.observe(lg.Normal(pinned, 0.01), 0.0)
        n = lg.sample(lg.Poisson(2.0))
        lg.sample(lg.Uniform().replicate(3 * n))
        return n

    near(lg.mh(model(), 100_000, seed=0).draws, 2, 0.03)


@BOTH_KINDS
def test_sites_that_fall_out_of_use_are_forgotten(p, near):
    @lg.model
    def model():
        heads, stream = lg.sample(lg.Bernoulli(0.5)), lg.sample(lg.iid(lg.Uniform()))
        lg.condition(stream[heads * 1] < 0.1 + 0.2 * heads)
        return heads

    near(lg.mh(model(), 50_000, seed=0, p=p).draws, 0.75, 0.006)


def test_a_sharp_posterior_far_from_the_prior(near):
    draws = lg.mh(mean_of([80.0], 1e-4), 10_000, seed=0).draws
    near(draws, 80 / (1 + 1e-8), 3e-6)
    assert draws.std() == pytest.approx(1e-4, rel=0.06)


def test_a_wide_posterior_far_from_the_prior(near):
    near(lg.mh(mean_of([60.0]), 10_000, seed=0).draws, 30, 0.03)


@pytest.mark.parametrize(
    ("prior", "likelihood", "posterior"),
    [
        (
            lg.Gamma(2, 1),
            lambda rate: lg.observe(lg.Poisson(rate), [2_000] * 20),
            stats.gamma(40_002, scale=1 / 21),
        ),
        (
            lg.Beta(300, 300),
            lambda p: lg.observe(lg.Binomial(10**6, p), 990_000),
            stats.beta(990_300, 10_300),
        ),
        (lg.Beta(2, 30), lambda p: lg.observe(lg.Binomial(10_000, p), 9_000), stats.beta(9_002, 1_030)),
    ],
)
def test_far_conjugate_posteriors(prior, likelihood, posterior, near):
    model = lg.model(lambda: (likelihood(x := lg.sample(prior)), x)[1])
    near(lg.mh(model(), 5_000, seed=0).draws, posterior.mean(), posterior.std() / 20)


def test_correlated_parameters(near):
    x = np.linspace(100, 110, 40)
    design = np.column_stack([x**0, x, x**2 / 100])
    y = design @ [1, -2, 3] + np.random.default_rng(0).normal(0, 0.1, 40)

    @lg.model
    def model():
        beta = lg.sample(lg.Normal(np.zeros(3), 10))
        lg.observe(lg.Normal(design @ beta, 0.1), y)
        return beta

    covariance = np.linalg.inv(design.T @ design / 0.01 + np.eye(3) / 100)
    draws, mean, sd = (
        lg.mh(model(), 20_000, seed=0).draws,
        covariance @ design.T @ y / 0.01,
        np.diag(covariance) ** 0.5,
    )
    for k in range(3):
        near(draws[..., k], mean[k], sd[k] / 20)
        assert draws[..., k].std() == pytest.approx(sd[k], rel=0.1)


@pytest.mark.parametrize("noise", [0.02, 10.0])
def test_a_hierarchical_model_with_strong_or_weak_data(noise, near):
    y = np.random.default_rng(0).normal(3, 2, 8)

    @lg.model
    def model():
        mu, tau = lg.sample(lg.Normal(0, 5)), lg.sample(lg.LogNormal(0, 1))
        lg.observe(lg.Normal(lg.sample(lg.Normal(mu, tau).replicate(8)), noise), y)
        return np.log(tau)

    def density(t):
        return stats.norm.pdf(t) * stats.multivariate_normal(
            cov=25 + (math.exp(2 * t) + noise**2) * np.eye(8)
        ).pdf(y)

    grid = np.linspace(-6, 5, 111)
    weights = np.array(list(map(density, grid)))
    near(
        lg.mh(model(), 50_000, seed=0).draws,
        integrate.trapezoid(grid * weights) / integrate.trapezoid(weights),
        0.025,
    )


def test_only_a_joint_move_crosses_the_constraint(near):
    @lg.model
    def model():
        lg.observe(lg.Normal(lg.sample(lg.Normal().replicate(3)), 0.01), 1.0)
        a, b = lg.sample(lg.DiscreteUniform(1, 4).replicate(2))
        lg.condition(a + b == 5)
        lg.score(a)
        return a

    near(lg.mh(model(), 100_000, seed=0).draws, 3, 0.04)


def test_far_modes_get_their_weights(near):
    @lg.model
    def model():
        x = lg.sample(lg.Normal(0.5, 2))
        lg.observe(lg.Normal(x * x, 0.1), 9.0)
        return x > 0

    near(lg.mh(model(), 500_000, seed=0).draws, 1 / (1 + math.exp(-0.75)), 0.015)


def test_a_start_is_found_through_many_constraints():
    @lg.model
    def model():
        coins = lg.sample(lg.Bernoulli(0.5).replicate(41))
        for coin in coins[1:]:
            lg.condition(coin)
        return coins

    assert lg.mh(model(), 500, seed=0, thin=50).draws[..., 1:].all()


@pytest.mark.parametrize("infer", [lambda m: lg.mh(m, 10), lambda m: lg.importance(m, 1_000), lg.evidence])
def test_impossible_evidence_is_named(infer, monkeypatch):
    monkeypatch.setattr("lazygraph.inference.warmup.MAX_START_TRIES", 500)
    monkeypatch.setattr("lazygraph.inference.evidence._MAX_WORK", 1e6)
    with pytest.raises(lg.ProgramError, match=r"zero weight.*impossible"):
        infer(lg.model(lambda: lg.observe(lg.Uniform(0, lg.sample(lg.Uniform())), 2.0))())


def test_zero_weight_is_not_a_small_number():
    @lg.model
    def model():
        heads = lg.sample(lg.Bernoulli(0.5))
        lg.score(heads)
        lg.log_score(-1e300 * heads)
        return heads

    assert lg.mh(model(), 1_000, seed=0).draws.all()


def test_lazy_draws_own_their_snapshots(near):
    @lg.model
    def model():
        stream = lg.sample(lg.iid(lg.Normal()))
        first = stream[0]
        lg.observe(lg.Normal(first, 0.1), 2.0)
        return {"stream": stream, "first": first}

    draws = lg.mh(model(), 600, seed=0).draws
    streams = draws["stream"].ravel()
    later = [stream[5] for stream in streams]
    assert len(set(later)) == len(later)
    assert stats.kstest(later, "norm").pvalue > 1e-4
    assert [stream[0] for stream in streams] == draws["first"].ravel().tolist()


def test_shapes_thinning_seeds_and_threads():
    model = mean_of([1.0]).map(lambda mu: {"mu": mu, "powers": [mu, mu**2], "sign": "+" if mu > 0 else "−"})
    full = lg.mh(model, 3_000, seed=1, chains=3, warmup=500)
    with lg.workers(1):
        thinned = lg.mh(model, 1_000, seed=1, chains=3, warmup=500, thin=3)
    assert full.draws["powers"].shape == (3, 3_000, 2)
    assert np.array_equal(full.draws["mu"][:, 2::3], thinned.draws["mu"])
    assert np.array_equal(full.draws["sign"] == "+", full.draws["mu"] > 0)
    assert not np.array_equal(full.draws["mu"][0], full.draws["mu"][1])
    assert full.best["mu"] == pytest.approx(1, abs=0.01)
    assert list(full.summary().index) == ["mu", "powers[0]", "powers[1]", "sign = +", "sign = −"]
    assert len(full.plot("mu", "powers[1]").axes) == 4


@pytest.mark.parametrize("result", [list, lambda x: (x[0], x)])
def test_a_run_that_has_not_converged_says_so(result):
    @lg.model
    def two_needles():
        x = lg.sample(lg.Normal().replicate(4))
        lg.log_score(np.logaddexp(*[lg.Normal(centre, 1e-3).log_prob(x).sum() for centre in (-0.9, 1.0)]))
        return result(x)

    with pytest.warns(lg.ConvergenceWarning, match="not converged"):
        assert not lg.mh(two_needles(), 2_000, seed=0, chains=12).converged


def test_memory_holds_only_the_draws_kept():
    lg.mh(mean_of([1.0]), 1_000, seed=0)
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        lg.mh(mean_of([1.0]), 100, seed=0, chains=1, thin=20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000  # A byte for each step.


@pytest.mark.parametrize(
    "options",
    [
        {"draws": 0},
        {"draws": 1.5},
        {"chains": 0},
        {"thin": 0},
        {"warmup": -1},
        {"p": 0},
        {"p": 2},
        {"seed": -1},
        {"monitor": ["x"]},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(lg.InputError, match=next(iter(options))):
        lg.mh(mean_of([1.0]), **{"draws": 10} | options)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_diagnostics_agree_with_arviz():
    import arviz

    for draws in (4_000, 40_000):
        posterior = lg.mh(mean_of([1.0], 0.3), draws, seed=0)
        data, row = posterior.to_arviz(), posterior.summary().loc["value"]
        assert row["ess"] == pytest.approx(float(arviz.ess(data, method="mean")["value"]), rel=0.08)
        assert row["r_hat"] == pytest.approx(float(arviz.rhat(data, method="split")["value"]), abs=1e-9)
