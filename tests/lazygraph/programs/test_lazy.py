import dataclasses
import enum
import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lazygraph as lg
from lazygraph.programs.keys import key_index

RANDOM_FUNCTION = lg.memoize(lambda *key: lg.Normal())
ATOMS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(max_size=3)
    | st.binary(max_size=3)
)
KEYS = st.recursive(
    ATOMS, lambda keys: st.lists(keys, max_size=3).map(tuple) | st.frozensets(keys, max_size=3), max_leaves=5
)


def one(program, seed=0):
    return lg.simulate(program, 1, seed=seed)[0]


@given(KEYS, KEYS)
def test_keys_share_an_entry_exactly_when_they_are_equal(first, second):
    assert (key_index(first) == key_index(second)) == (first == second)


def test_awkward_keys():
    colour = enum.Enum("colour", "red blue")
    point = dataclasses.make_dataclass("point", ["x"], frozen=True)
    f = one(RANDOM_FUNCTION)
    assert f(1) == f(1.0) == f(True) == f(np.int64(1)) == f(np.float32(1)) == f(Fraction(1)) == f(Decimal(1))
    assert f(0.0) == f(-0.0)
    assert f(point(1)) == f(point(1.0))
    different = [
        -1,
        -2,
        0,
        2**61 - 1,
        2**64,
        "1",
        b"1",
        (1,),
        ((1,),),
        ("a", "b"),
        ("ab",),
        (),
        None,
        0.1,
        *colour,
        point(1),
    ]
    assert len(set(map(f, different))) == len(different)
    for bad in (float("nan"), object()):
        with pytest.raises(lg.ProgramError, match="memo key"):
            f(bad)


def test_keys_do_not_depend_on_the_hash_seed():
    code = "from lazygraph.programs.keys import key_index as k; print(k(('a', frozenset('xyzw'))))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert int(printed) == key_index(("a", frozenset("wzyx")))


@given(st.lists(KEYS, max_size=5), st.randoms())
def test_order_of_asking_changes_nothing(keys, random):
    first, second = one(RANDOM_FUNCTION), one(RANDOM_FUNCTION)
    for key in random.sample(keys, len(keys)):
        second(key)
    assert list(map(first, keys)) == list(map(second, keys))


def test_recursive_memoization_is_a_random_walk(near):
    @lg.prob
    def walk():
        position = lg.sample(lg.memoize(lambda t: lg.Normal(position(t - 1), 1) if t else lg.pure(0.0)))
        return position(9), position(4)

    draws = lg.simulate(walk(), 20_000, seed=0)
    near(draws[:, 0] * draws[:, 1], 4, 0.06)


def test_unfold_reaches_far_in_any_order():
    program = lg.unfold(lambda x: lg.Normal(x, 1).map(lambda y: (y, y)), 0.0)
    forwards, backwards = one(program), one(program)
    assert backwards[3_000] == forwards[:3_001][-1]
    assert backwards[7] == forwards[7]


@pytest.mark.parametrize("misuse", [len, list, lambda s: s[-1], lambda s: s[2:], lambda s: s[5:0:-1]])
def test_a_stream_has_no_end(misuse):
    with pytest.raises(lg.ProgramError, match="infinite"):
        misuse(one(lg.iid(lg.Uniform())))


def test_an_endless_loop_over_a_stream_is_named(monkeypatch):
    monkeypatch.setattr("lazygraph.programs.lazy.MAX_SCAN", 1_000)
    with pytest.raises(lg.ProgramError, match="ever stop"):
        sum(one(lg.iid(lg.Uniform())))
    with pytest.raises(lg.ProgramError, match="above 2"):
        one(lg.iid(lg.Uniform())).rank(2)
