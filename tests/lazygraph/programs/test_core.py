import math
import sys

import numpy as np
import pytest

import lazygraph as lg


def test_calls_are_values_and_run_nothing():
    calls = []
    assert isinstance(lg.prob(calls.append)(1), lg.Prob)
    assert isinstance(lg.model(calls.append)(1), lg.Meas)
    assert not calls


def test_map_bind_and_replicate(near):
    assert lg.simulate(lg.pure(3).map(str), 2, seed=0).tolist() == ["3", "3"]
    near(lg.simulate(lg.Uniform().bind(lg.Bernoulli), 20_000, seed=0), 0.5, 0.004)
    pairs = lg.simulate(lg.Normal().replicate(2), 20_000, seed=0)
    near(pairs[:, 0] * pairs[:, 1], 0, 0.008)
    assert lg.simulate(lg.Normal().replicate(0), 3, seed=0).shape == (3, 0)


def test_a_model_takes_on_the_scores_of_one_that_it_samples():
    inner = lg.model(lambda: lg.score(0.5))
    outer = lg.model(lambda: lg.sample(inner().replicate(3)) and lg.log_score([-1.0, -2.0]))
    assert lg.importance(outer(), 3, seed=0).log_evidence == pytest.approx(3 * math.log(0.5) - 3)


@pytest.mark.parametrize(
    "action",
    [
        lambda: lg.score(1),
        lambda: lg.log_score(0),
        lambda: lg.condition(True),
        lambda: lg.observe(lg.Normal(), 0),
        lambda: lg.sample(lg.model(lambda: 1)()),
    ],
)
def test_a_prob_may_not_score_even_under_a_model(action):
    with pytest.raises(lg.ProgramError, match=r"inside @prob.*use @model"):
        lg.mh(lg.model(lambda: lg.sample(lg.prob(action)()))(), 10, seed=0)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: lg.score(-1), "negative"),
        (lambda: lg.score(math.nan), "NaN"),
        (lambda: lg.log_score(math.nan), "nan"),
        (lambda: lg.log_score(math.inf), "inf"),
        (lambda: lg.condition(math.nan), "NaN"),
        (lambda: lg.condition(lg.sample(lg.Bernoulli(0.5)).__invert__()), "never `~`"),
        (lambda: lg.condition(lg.sample(lg.Uniform())), "turn a probability into one"),
        (lambda: lg.condition(lg.Bernoulli(0.5)), "lg.sample first"),
        (lambda: 1 if lg.Bernoulli(0.5) else 0, "lg.sample"),
        (lambda: lg.observe(lg.Normal(), [1.0, math.nan]), "NaN"),
        (lambda: lg.observe(1.0, lg.Normal()), "then the data"),
        (lambda: lg.sample(lg.Normal), "call it first"),
        (lambda: lg.sample(lg.memoize(lambda k: k))(1), "must return a Prob"),
    ],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(lg.LazygraphError, match=message):
        lg.mh(lg.model(body)(), 10, seed=0)


def test_a_model_that_is_called_and_not_sampled_is_an_error(near):
    @lg.model
    def weigh(weight):
        lg.score(weight)

    @lg.model
    def forgets():
        weigh(2)

    @lg.model
    def forgets_like():
        lg.like(0.9, np.zeros((2, 2)), np.zeros((2, 2)))

    @lg.model
    def chooses():
        heavy = lg.sample(lg.Bernoulli(0.5))
        lg.sample([weigh(1), weigh(3)][heavy])
        return heavy

    for model, name in (forgets(), "weigh"), (forgets_like(), "like"):
        with pytest.raises(lg.ProgramError, match=rf"use lg.sample\({name}"):
            lg.mh(model, 10, seed=0)
    near(lg.mh(chooses(), 5_000, seed=0).draws, 0.75, 0.01)


def test_a_count_serves_as_a_condition():
    model = lg.model(lambda: lg.condition(lg.sample(lg.Poisson(1))))()
    result = lg.importance(model, 20_000, seed=0)
    assert result.engine == "tape"
    assert math.exp(result.log_evidence) == pytest.approx(1 - math.exp(-1), abs=0.015)


def test_sample_outside_a_program():
    with pytest.raises(lg.ProgramError, match="only inside"):
        lg.sample(lg.Normal())


def test_simulate_refuses_to_ignore_scores():
    with pytest.raises(lg.InputError, match="scores"):
        lg.simulate(lg.model(lambda: 1)(), 1)


def test_deep_recursion_needs_no_global_setting():
    @lg.prob
    def depth(n):
        return 1 + lg.sample(depth(n - 1)) if n else 0

    limit = sys.getrecursionlimit()
    assert lg.simulate(depth(5_000), 1, seed=0)[0] == 5_000
    assert sys.getrecursionlimit() == limit


def test_endless_recursion_is_named():
    @lg.prob
    def forever():
        return lg.sample(forever())

    def plain():
        return plain()

    for program in (forever(), lg.prob(plain)()):
        with pytest.raises(lg.ProgramError, match="ever end"):
            lg.simulate(program, 1, seed=0)


@pytest.mark.parametrize(
    ("result", "shape", "kind"),
    [
        (lambda x: x > 0, (), "b"),
        (lambda x: (x, x > 0), (2,), "f"),
        (lambda x: np.array([[x, 1.0]]), (1, 2), "f"),
        (lambda x: "up" if x > 0 else "down", (), "U"),
        (lambda x: (1,) if x > 0 else (1, 2), (), "O"),
        (lambda x: None if x > 0 else x, (), "O"),
        (lambda x: ("x", x), (), "O"),
        (lambda x: {"a": x} if x > 0 else {"b": x}, (), "O"),
        (lambda x: 10**30 + int(x > 0), (), "O"),
    ],
)
def test_results_are_the_same_arrays_on_both_engines(result, shape, kind):
    few, many = (lg.simulate(lg.Normal().map(result), n, seed=0) for n in (200, 2_000))
    assert (few.shape, few.dtype.kind) == ((200, *shape), kind)
    assert many.dtype == few.dtype
    assert many[:200].tolist() == few.tolist()
