import math

import numpy as np
import pytest
from scipy import stats

import lazygraph as lg


@lg.model
def mean_of(y, sd):
    mu = lg.sample(lg.Normal(0, 1))
    lg.observe(lg.Normal(mu, sd), y)
    return mu


def test_importance_matches_the_closed_form():
    result = lg.importance(mean_of(1.0, 1.0), 200_000, seed=0)
    assert result.draws.shape == (200_000,)
    assert result.draws.mean() == pytest.approx(0.5, abs=0.01)
    assert result.draws[:5_000].var() == pytest.approx(0.5, abs=0.05)
    assert result.log_evidence == pytest.approx(stats.norm(0, 2**0.5).logpdf(1), abs=0.005)
    assert result.ess / 200_000 == pytest.approx(3**0.5 / 2 * math.exp(-1 / 6), abs=0.005)


def test_importance_counts_the_runs_of_zero_weight_and_ignores_threads():
    model = lg.model(lambda: (lg.condition((x := lg.sample(lg.Uniform())) < 0.2), x)[1])
    result = lg.importance(model(), 3_000_000, seed=0)
    with lg.workers(1):
        assert np.array_equal(result.values, lg.importance(model(), 3_000_000, seed=0).values)
    assert math.exp(result.log_evidence) == pytest.approx(0.2, abs=0.001)
    assert result.draws.max() < 0.2


@lg.model
def regression():
    slope, intercept = lg.sample(lg.Normal(0, 3).replicate(2))
    lg.observe(lg.Normal(slope * X + intercept, 0.2), Y)


@lg.model
def truncated():
    lg.condition(lg.sample(mean_of(1.0, 0.003)) > 0.5)


@lg.model
def two_modes():
    many = lg.sample(lg.Bernoulli(0.3))
    lg.observe(lg.Normal(sum(lg.sample(lg.Normal().replicate(3 if many else 1))), 0.01), 3.0)


@lg.model
def hidden_by_a_plateau():
    means = lg.sample(lg.Normal(np.zeros(4), 1)) if lg.sample(lg.Bernoulli(0.5)) else 0
    lg.observe(lg.Normal(means, 0.02), np.full(4, 0.08))


def test_importance_says_when_one_run_has_all_the_weight():
    with pytest.warns(lg.ConvergenceWarning, match="only 1 "):
        lg.importance(mean_of(8.0, 0.1), 1_000, seed=0)


X = np.linspace(0, 5, 12)
Y = 2 * X - 1 + np.random.default_rng(0).normal(0, 0.2, 12)
CLOSED_FORMS = [
    (regression(), stats.multivariate_normal(cov=9 * np.outer(X, X) + 9 + 0.04 * np.eye(12)).logpdf(Y)),
    (mean_of(7.0, 0.05), stats.norm(0, math.hypot(1, 0.05)).logpdf(7)),
    (hidden_by_a_plateau(), np.logaddexp(*4 * stats.norm(0, [0.02, 1.0004**0.5]).logpdf(0.08)) - math.log(2)),
    (truncated(), stats.norm(0, math.hypot(1, 0.003)).logpdf(1)),
    (
        two_modes(),
        math.log(0.3 * stats.norm(0, 3.0001**0.5).pdf(3) + 0.7 * stats.norm(0, 1.0001**0.5).pdf(3)),
    ),
    (lg.model(lambda: lg.condition(lg.sample(lg.Uniform()) < 1e-3))(), math.log(1e-3)),
    (lg.model(lambda: lg.score(3))(), math.log(3)),
]


@pytest.mark.parametrize(("model", "exact"), CLOSED_FORMS)
def test_evidence_matches_closed_forms(model, exact):
    result = lg.evidence(model, seed=0, stderr=0.1)
    assert result.stderr < 0.13
    assert abs(result.log_evidence - exact) <= 4 * result.stderr + 1e-12


def test_the_error_of_the_evidence_is_the_size_of_its_scatter():
    model, exact = mean_of(4.5, 0.1), stats.norm(0, 1.01**0.5).logpdf(4.5)
    results = [lg.evidence(model, seed=seed, stderr=0.2) for seed in range(12)]
    misfit = sum(((result.log_evidence - exact) / result.stderr) ** 2 for result in results)
    assert stats.chi2(12).ppf(0.001) < misfit < stats.chi2(12).ppf(0.999)
