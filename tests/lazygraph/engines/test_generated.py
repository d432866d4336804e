"""Random programs: the engines walk the same chain, and small discrete ones match enumeration."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lazygraph as lg
from lazygraph.engines.machine import reference_only

pytestmark = pytest.mark.filterwarnings("ignore::lazygraph.ConvergenceWarning")


def expressions(leaves, unary, binary, size):
    def extend(inner):
        return (
            st.tuples(st.sampled_from(unary), inner)
            | st.tuples(st.sampled_from(binary), inner, inner)
            | st.tuples(st.sampled_from(["if", "where"]), inner, inner, inner)
        )

    return extend(st.recursive(st.sampled_from(leaves).map(lambda name: (name,)), extend, max_leaves=size))


def whole(x):
    return math.floor(abs(x)) % 3


@lg.prob
def geometric():
    return 0 if lg.sample(lg.Bernoulli(0.6)) else 1 + lg.sample(geometric())


@lg.model
def general(expression):
    stream = lg.sample(lg.iid(lg.Normal()))
    walk = lg.sample(lg.memoize(lambda k: lg.Normal(walk(k - 1), 1) if k else lg.Uniform()))
    nested = lg.sample(lg.memoize(lambda k: lg.DiscreteUniform(0, 2).map(stream.__getitem__)))
    branchy = lg.sample(lg.memoize(lambda k: geometric()))
    pairs = lg.sample(lg.memoize(lambda a, b: lg.Gamma(2, 1)))
    points, listed = lg.sample(lg.poisson_process(1.0)), lg.sample(lg.Normal().replicate(3))

    def observed(x):
        lg.observe(lg.Normal(x, 0.7), 1.0)
        return x

    def conditioned(x):
        lg.condition(x < 2.5 or lg.sample(lg.Bernoulli(0.3)))
        return x

    rules = {
        "normal": lambda: lg.sample(lg.Normal()),
        "coin": lambda: lg.sample(lg.Bernoulli(0.4)),
        "count": lambda: lg.sample(lg.Poisson(1.5)),
        "recursion": lambda: lg.sample(geometric()),
        "one": lambda: 1,
        "around": lambda x: lg.sample(lg.Normal(x, 0.5)),
        "scaled": lambda x: lg.sample(lg.Normal(1, 0.1 + abs(x))),
        "stream": lambda x: stream[whole(x)],
        "walk": lambda x: walk(whole(x)),
        "nested": lambda x: nested(whole(x)),
        "branchy": lambda x: branchy(x > 0.5),
        "rank": lambda x: points.rank(np.tanh(x) + 1),
        "listed": lambda x: listed[whole(x)],
        "loop": lambda x: sum(lg.sample(lg.Uniform()) for _ in range(whole(x))),
        "observe": observed,
        "condition": conditioned,
        "add": lambda x, y: x + y,
        "times": lambda x, y: x * y,
        "max": max,
        "pairs": lambda x, y: pairs(whole(x), y > 0.5),
        "where": lambda c, x, y: np.where(c > 0.5, x * 1.0, y) + 0.0,
    }

    def value(name, *parts):
        if name == "if":
            return value(*parts[1]) if value(*parts[0]) > 0.5 else value(*parts[2])
        return rules[name](*[value(*part) for part in parts])

    return observed(value(*expression))


GENERAL = expressions(
    ["normal", "coin", "count", "recursion", "one"],
    [
        "around",
        "scaled",
        "stream",
        "walk",
        "nested",
        "branchy",
        "rank",
        "listed",
        "loop",
        "observe",
        "condition",
    ],
    ["add", "times", "max", "pairs"],
    size=5,
)


@settings(max_examples=50)
@given(GENERAL, st.integers(0, 1_000), st.sampled_from([None, None, 0.3]))
def test_both_engines_walk_the_same_chain(expression, seed, p):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lazygraph.engines.budget.RISKED_SHARE", 100)  # Stay on the tape, whatever it costs.
        fast = lg.mh(general(expression), 200, seed, chains=1, warmup=300, p=p)
    with reference_only():
        plain = lg.mh(general(expression), 200, seed, chains=1, warmup=300, p=p)
    assert (fast.engine, plain.engine) == ("tape", "reference")
    np.testing.assert_allclose(fast.draws * 1.0, plain.draws * 1.0, rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(fast.log_weights, plain.log_weights, rtol=1e-8, atol=1e-8)


def discrete(expression, flip, memo, weigh):
    """A small program over coins, written against whoever supplies them."""

    def value(name, *parts):
        if name == "if":
            return value(*parts[1]) if value(*parts[0]) % 2 else value(*parts[2])
        values = [value(*part) for part in parts]
        if name == "score":
            weigh(0.2 + values[0] % 3)
        rules = {
            "coin": lambda: flip(0.3),
            "one": lambda: 1,
            "score": lambda x: x,
            "memo": lambda x: memo(x % 3),
        }
        rules |= {"biased": lambda x: flip(0.1 + 0.4 * (x % 3)), "add": lambda x, y: x + y}
        return (rules | {"where": lambda c, x, y: (c % 2) * x + (1 - c % 2) * y})[name](*values) + 0

    return value(*expression)


def enumerated(expression):
    """The exact posterior, by trying every sequence of coins."""
    totals, waiting = Counter(), [()]
    while waiting:
        coins, weights, known = waiting.pop(), [], {}
        supply = iter(coins)

        def flip(p, supply=supply, weights=weights):
            heads = next(supply)
            weights.append(p if heads else 1 - p)
            return heads

        def memo(key, known=known, flip=flip):
            return known[key] if key in known else known.setdefault(key, flip(0.6))

        try:
            result = discrete(expression, flip, memo, weights.append)
        except StopIteration:
            waiting += [(*coins, False), (*coins, True)]
        else:
            totals[result] += math.prod(weights) * (1 + result)
    return {result: weight / totals.total() for result, weight in totals.items()}


@settings(max_examples=25)
@given(
    expressions(["coin", "coin", "one"], ["score", "memo", "biased"], ["add"], size=3),
    st.sampled_from([None, 0.4]),
)
def test_small_discrete_programs_match_enumeration(expression, p):
    @lg.model
    def model():
        memo = lg.sample(lg.memoize(lambda _: lg.Bernoulli(0.6)))
        result = discrete(expression, lambda p: lg.sample(lg.Bernoulli(p)), memo, lg.score)
        lg.score(1 + result)
        return result

    draws, exact = lg.mh(model(), 20_000, 0, chains=2, warmup=1_000, p=p).draws, enumerated(expression)
    assert set(np.unique(draws)) <= exact.keys()
    for result, probability in exact.items():
        assert abs((draws == result).mean() - probability) < 4.5 * lg.standard_error(draws == result) + 1e-3


def test_clustering_matches_enumeration_of_partitions(near):
    from lazygraph.examples.clustering import clustering
    from scipy import stats

    points, weights = np.array([-1.0, 0.2, 1.5, 0.4]), {}
    for labels in itertools.product(range(4), repeat=4):
        together = np.equal.outer(labels, labels)
        prior = math.prod(math.factorial(size - 1) for size in Counter(labels).values())
        weights[together.tobytes()] = (
            prior * stats.multivariate_normal(cov=25 * together + np.eye(4) / 4).pdf(points),
            together,
        )
    exact = sum(weight * together for weight, together in weights.values()) / sum(
        w for w, _ in weights.values()
    )
    posterior = lg.mh(clustering(points), 10_000, seed=0, thin=30)
    assert posterior.engine == "tape"
    for i, j in itertools.combinations(range(4), 2):
        near(posterior.draws[..., i] == posterior.draws[..., j], exact[i, j], 0.015)
