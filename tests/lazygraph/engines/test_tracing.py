"""Whatever a program does with a random value, the tape gives what Python gives."""

import collections
import copy
import dataclasses
import math
import random

import numpy as np
import pandas as pd
import pytest
from scipy import special

import lazygraph as lg
from lazygraph.engines.machine import reference_only

pytestmark = pytest.mark.filterwarnings("ignore::lazygraph.ConvergenceWarning")

MATRIX = np.arange(6.0).reshape(2, 3)
Pair = collections.namedtuple("Pair", "x k")


@dataclasses.dataclass
class Box:
    x: float


@lg.prob
def applied(function):
    x, k, b = (
        lg.sample(lg.Uniform(0.05, 0.95)),
        lg.sample(lg.DiscreteUniform(0, 2)),
        lg.sample(lg.Bernoulli()),
    )
    return function(x, k, b, lg.sample(lg.Normal(np.zeros(3), 1)))


def in_place(x, k, b, v):
    alias, row = v, v[1:]
    v += x
    row[0] = k
    return alias


def both(program, draws=600):
    """The program's values on the tape, and on the reference engine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lazygraph.engines.budget.RISKED_SHARE", 100)
        fast = lg.importance(program, draws, seed=0)
    with reference_only():
        return fast, lg.importance(program, draws, seed=0)


UNARY = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh"
)
UNARY += " square negative positive fabs sign floor ceil trunc rint isnan isinf isfinite"
UNARY += " radians degrees logical_not reciprocal"
BINARY = "add subtract multiply divide floor_divide remainder minimum maximum hypot logaddexp arctan2 greater"
BINARY += " less_equal not_equal logical_and logical_or logical_xor"
SPECIAL = "ndtr ndtri log_ndtr gammaln expit log_expit logit"
ON_TAPE = {
    "unary": lambda x, k, b, v: [getattr(np, name)(x) for name in UNARY.split()] + [np.arccosh(1 + x)],
    "rounding": lambda x, k, b, v: [f(3 * v) for f in (np.floor, np.ceil, np.trunc, np.rint, np.sign, abs)],
    "binary": lambda x, k, b, v: [getattr(np, name)(v, x - 0.5) for name in BINARY.split()],
    "special": lambda x, k, b, v: [getattr(special, name)(x) for name in SPECIAL.split()],
    "xlogy": lambda x, k, b, v: [special.xlogy(k, x * k), special.xlog1py(k, x), special.betaln(x, k + 1)],
    "python": lambda x, k, b, v: [
        x**k,
        2**k,
        -k // 2,
        -k % 2,
        1 / x,
        x % 0.3,
        round(x * 9),
        math.floor(-x),
        *divmod(x, 0.2),
    ],
    "bools": lambda x, k, b, v: [b + b, ~b, b & (k > 0), b | (k > 0), b ^ True, k & 1, k | 4, k ^ 1, -b],
    "numpy bools": lambda x, k, b, v: [(v > 0) + (v > 1), ~(v > 0), (v > 0) * b],
    "reductions": lambda x, k, b, v: [
        v.sum(),
        v.prod(),
        v.max(),
        np.min(v),
        v.mean(),
        v.var(),
        v.std(ddof=1),
        np.linalg.norm(v),
        np.logaddexp.reduce(v),
        (v > 0).all(),
        (v > 0).any(),
        np.count_nonzero(v > 0),
    ],
    "axes": lambda x, k, b, v: np.concatenate(
        [(MATRIX * v).sum(axis=0), (MATRIX + v).mean(1), np.cumsum(v), np.cumprod(v), np.diff(v)]
    ),
    "products": lambda x, k, b, v: np.hstack(
        [MATRIX @ v, v @ MATRIX.T, np.dot(v, v), np.outer(v, v).ravel(), v.dot(v)]
    ),
    "moves": lambda x, k, b, v: np.hstack(
        [v[::-1], np.roll(v, 1), np.tile(v, 2), np.diag(v).T.flatten(), v[[2, 0]], np.append(v, x)]
    ),
    "where": lambda x, k, b, v: np.where(v > 0, v, x) + np.clip(v, -x, x) + np.where([1, 0, 1], v, 0),
    "gather": lambda x, k, b, v: [
        v[k],
        np.choose(k, [1.5, x, 7]),
        np.outer(v, v)[k, 1],
        np.searchsorted([0.2, 0.7], x),
    ],
    "gather many": lambda x, k, b, v: np.outer(v, v)[(v > 0).astype(int)],
    "object arrays": lambda x, k, b, v: np.exp(np.array([x, x + k])) @ MATRIX + v,
    "in place": in_place,
    "float32": lambda x, k, b, v: x * MATRIX.astype(np.float32) / 7 + k,
    "pandas": lambda x, k, b, v: np.sum(x * pd.Series([1.0, 2.0]) + pd.Series([3, 4]) * k),
    "lists": lambda x, k, b, v: special.expit(MATRIX @ lg.sample(lg.Normal().replicate(3))),
    "listed indices": lambda x, k, b, v: v[lg.sample(lg.DiscreteUniform(0, 2).replicate(4))],
    "more": lambda x, k, b, v: [*v.clip(min=0), *np.round(v, 1), v.argmax(), np.argmin(v), special.erf(x)],
    "types": lambda x, k, b, v: [
        isinstance(x, float),
        isinstance(k, int),
        isinstance(v, np.ndarray),
        np.isscalar(x),
        len(v),
    ],
    "guards": lambda x, k, b, v: [
        [5, 6, 7][k],
        {0: 1}.get(k, 9),
        b and k,
        int(3 * x),
        math.log(k + 1),
        len("a" * k),
        max(x, 0.5),
    ],
    "copies": lambda x, k, b, v: copy.deepcopy([x, *v]),
    "text": lambda x, k, b, v: f"{k} {b!s}",
    "records": lambda x, k, b, v: {"pair": Pair(x, k), "box": Box(x), "label": "same", "none": None},
    "densities": lambda x, k, b, v: [
        d.log_prob(y)
        for d in (
            lg.Normal(x, x),
            lg.LogNormal(x, x),
            lg.Uniform(-x, x),
            lg.Exponential(x),
            lg.Gamma(1 + x, x),
            lg.Beta(1 + x, 1 + x),
            lg.Bernoulli(x),
            lg.Binomial(k, x),
            lg.Poisson(x),
            lg.DiscreteUniform(0, k),
            lg.Categorical([x, 1 - x]),
        )
        for y in (k, v[0], 1)
    ],
    "draws": lambda x, k, b, v: [
        *map(
            lg.sample,
            (
                lg.LogNormal(x, x),
                lg.Gamma(x, x),
                lg.Beta(x, 2),
                lg.Binomial(k, x),
                lg.Poisson(9 * x),
                lg.Categorical([x, 1 - x]),
            ),
        ),
        lg.Dirichlet([x, 2]).log_prob(lg.sample(lg.Dirichlet([1 + x, 2]))),
    ],
}
OFF_TAPE = {
    "math": lambda x, k, b, v: math.acos(x),
    "sort": lambda x, k, b, v: np.sort(v),
    "float array": lambda x, k, b, v: np.array([x, k], dtype=float),
    "identity": lambda x, k, b, v: 1 if b is True else 0,
    "type": lambda x, k, b, v: type(k).__name__,
    "big": lambda x, k, b, v: (k + 3) ** 40 % 7,
    "bessel": lambda x, k, b, v: special.i0(v),
}


def assert_same(first, second):
    if isinstance(second, dict):
        for key in second:
            assert_same(first[key], second[key])
        return
    assert (first.dtype, first.shape) == (second.dtype, second.shape)
    if first.dtype.kind == "f":
        np.testing.assert_allclose(first, second, rtol=1e-9, atol=1e-12)
    else:
        assert first.tolist() == second.tolist()


@pytest.mark.parametrize("name", [*ON_TAPE, *OFF_TAPE])
def test_the_tape_agrees_with_python(name):
    fast, plain = both(applied((ON_TAPE | OFF_TAPE)[name]))
    assert (fast.off_tape is None) == (name in ON_TAPE), fast.off_tape
    assert_same(fast.values, plain.values)


def test_the_line_that_left_the_tape_is_named():
    function = OFF_TAPE["math"]
    posterior = lg.mh(applied(function), 100, seed=0, warmup=0)
    assert posterior.engine == "reference"
    assert f"test_tracing.py:{function.__code__.co_firstlineno} " in posterior.off_tape


def test_too_many_paths_leave_the_tape_and_keep_the_chain():
    model = lg.Bernoulli().replicate(30).map(lambda coins: len([1 for coin in coins if coin]))
    fast = lg.mh(model, 3_000, seed=0, chains=1)
    with reference_only():
        assert np.array_equal(fast.draws, lg.mh(model, 3_000, seed=0, chains=1).draws)
    assert "test_tracing.py" in fast.off_tape


def test_a_tape_that_is_wrong_only_sometimes_is_found_out():
    true = True
    model = lg.Bernoulli(0.3).map(lambda heads: 1 if heads is true else 0)
    for seed in range(4):
        assert lg.mh(model, 2_000, seed=seed, chains=1).draws.mean() == pytest.approx(0.3, abs=0.06)
        assert lg.simulate(model, 2_000, seed=seed).mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (lambda x: lg.sample(lg.Normal(0, x + 2.5)), lg.InputError),
        (lambda x: lg.log_score(np.where(x > 2.5, math.nan, 0.0)), lg.ProgramError),
        (lambda x: 1 / (x < 2.5), ZeroDivisionError),
        (lambda x: lg.sample(lg.Normal().replicate(2))[(x > 2.5) * 2], IndexError),
    ],
)
def test_a_rare_error_is_raised_from_the_tape(body, error):
    with pytest.raises(error):
        lg.mh(lg.model(lambda: body(lg.sample(lg.Normal())))(), 20_000, seed=0, chains=1)


def test_nothing_after_a_zero_weight_is_an_error(near):
    @lg.model
    def model():
        sd = lg.sample(lg.Normal())
        lg.condition(sd > 0)
        lg.score(sd < 1)
        return lg.sample(lg.Normal(0, sd * (1 - sd))) * 0 + sd

    near(
        lg.mh(model(), 2_000, seed=0).draws,
        (1 - math.exp(-0.5)) / math.sqrt(math.tau) / (special.ndtr(1) - 0.5),
        0.015,
    )


@pytest.mark.parametrize("infer", [lg.simulate, lg.mh, lg.importance])
@pytest.mark.parametrize(
    "stray", [random.random, lambda: np.random.default_rng().random() < 0.5, iter(range(10**6)).__next__]
)
def test_impure_programs_are_caught(infer, stray):
    with pytest.raises(lg.ProgramError, match="impure"):
        infer(lg.prob(lambda: lg.sample(lg.Normal()) + stray())(), 2_000, seed=0)


def test_a_value_that_escapes_the_trace_is_an_ordinary_number():
    seen = []
    lg.mh(lg.Normal().map(lambda x: seen.append(x) or x), 100, seed=0, warmup=0)
    assert all(type(x + 1) is float and math.isfinite(x) for x in seen)


@dataclasses.dataclass(eq=False)
class Atom:
    x: float


def chance(heads):
    return 0.9 if heads is True else 0.01


def caught(function, error):
    try:
        return function(lg.sample(lg.Poisson(0.01)))
    except error:
        return 0.0


def same_atom():
    atoms = lg.sample(lg.memoize(lambda _: lg.Normal().map(Atom)))
    first, second = lg.sample(lg.Bernoulli(0.5).replicate(2))
    return atoms(first) == atoms(second)


def picked_edge():
    graph = lg.Sphere(3, 0.1)
    vertices, (i, j) = lg.sample(graph.new().replicate(30)), lg.sample(lg.DiscreteUniform(0, 29).replicate(2))
    return graph.edge(vertices[i], vertices[j])


@pytest.mark.parametrize(
    "body",
    [
        lambda: chance(lg.sample(lg.Bernoulli(0.01))),
        lambda: caught(lambda k: 1 / k, ZeroDivisionError),
        lambda: caught(lambda k: lg.sample(lg.Normal([0.0], 1))[1 - k], IndexError),
        lambda: caught(lambda k: lg.sample(lg.Exponential(k)), ValueError),
        lambda: np.add(*map(np.array, lg.sample(lg.Bernoulli(0.1).replicate(3).replicate(2)))).sum(),
        lambda: 3 ** (9 * lg.sample(lg.Poisson(0.8))) % 2,
        same_atom,
        picked_edge,
    ],
)
def test_rare_corners_of_python_give_the_plain_result(body):
    fast, plain = both(lg.prob(body)(), 1_500)
    assert_same(fast.values, plain.values)


def test_no_stand_in_is_left_in_a_key():
    counts = lg.simulate(
        lg.Bernoulli().replicate(2).map(lambda coins: dict(collections.Counter(coins))), 900, 0
    )
    assert {type(key) for count in counts for key in count} == {bool}
