"""Checks of a tape against plain runs. Tracing cannot see `is`, `type` or outside state."""

import math
from collections.abc import Iterator

import numpy as np

from lazygraph.engines.draws import read
from lazygraph.engines.pool import LAYOUT, OUTPUTS, WEIGHT
from lazygraph.engines.reference import State
from lazygraph.engines.structure import flatten, same
from lazygraph.engines.tapes import OPAQUE, Tapes
from lazygraph.programs.run import Site

DISAGREES = "the tape disagreed with a plain run, so the program depends on something that tracing cannot see"


class Diverged(Exception):
    """A tape that was already in use turned out to be wrong. Its work must be done again by the reference."""


def agrees(tapes: Tapes, tape: int, values: np.ndarray, state: State) -> bool:
    """Whether `tape`, with these `values` in its slots, has the weight and the result of a plain run."""
    pool, row = tapes.pool, tapes.pool.tapes[tape]
    if not math.isclose(values[row[WEIGHT]], state.log_weight, rel_tol=1e-6, abs_tol=1e-6):
        return False
    if tapes.outlines[row[LAYOUT]] == OPAQUE:
        return True
    value = read(tapes.layouts[row[LAYOUT]], values[pool.outputs[row[OUTPUTS] : row[OUTPUTS + 1]]])
    (ours, leaves), (theirs, expected) = flatten(value), flatten(state.value)
    return ours == theirs and same(leaves, expected)


def extremes(sites: dict[int, Site], most: int) -> Iterator[dict[int, Site]]:
    """Up to `most` states in which sites take rare values. Ordinary runs would seldom show a fault there."""
    rng, addresses = np.random.default_rng(len(sites)), list(sites)
    for k in range(min(2 + 2 * len(addresses), most) if addresses else 0):
        # First all sites at once, then one at a time; high and low by turns.
        chosen, moved = addresses if k < 2 else [addresses[-(k // 2)]], dict(sites)
        for address, jitter in zip(chosen, rng.random(len(chosen)).tolist(), strict=True):
            moved[address] = ((-1) ** k * (3.7 + jitter / 1_000), *sites[address][1:])
        yield moved
