"""Finding a chain's start, and tuning its proposals."""

import math
from typing import Any

import numpy as np

from lazygraph.engines import reference
from lazygraph.engines.chain import Chain
from lazygraph.engines.moves import (
    HOLD,
    JOINT_ODDS,
    NARROW,
    RESTARTS,
    RESTARTS_ACCEPTED,
    SCATTER_ODDS,
    STRIDE,
    WALK,
    Tuning,
    knob,
)
from lazygraph.engines.reference import State
from lazygraph.inference.simulation import impossible
from lazygraph.programs.core import Program
from lazygraph.programs.noise import split, uniform_at
from lazygraph.support.parallel import checkpoint

MAX_START_TRIES = 100_000
_MAX_START_WORK = 1_000_000  # Sites and scores, summed over the tries.


def find_start(program: Program[Any], key: int) -> State:
    """A run of positive weight.

    Every other try is a draw from the prior. The rest redraw one site of the try that passed most scores,
    which meets many separate constraints one after another.
    """
    best, work, tries = None, 0, 0
    while tries < MAX_START_TRIES and (work < _MAX_START_WORK or tries < 100):
        checkpoint()
        given, here = None, split(key, tries)
        if best is not None and best.sites and tries % 2:
            given = dict(best.sites)
            # Late sites most often: the score that failed came just after them.
            del given[list(given)[-1 - int(uniform_at(here, -2) ** 3 * len(given))]]
        state = reference.run(program, here, given)
        if state.log_weight > -math.inf:
            return state
        if best is None or state.scores_passed >= best.scores_passed:
            best = state
        work, tries = work + len(state.sites) + state.scores_passed, tries + 1
        if not state.sites:
            break
    raise impossible(tries)


def untuned(sites: int, p: float | None = None) -> Tuning:
    """The tuning that a chain of about `sites` sites starts with."""
    knobs = 1 << min(max(14, (256 * sites).bit_length()), 22)
    return Tuning(
        np.array([p or 0.0, _scatter_odds(sites, 0), 0, 0, 0, 0]),
        np.zeros((knobs, 2)),
        np.zeros(0, np.int64),
        np.zeros((2, 0)),
    )


def warm_up(chain: Chain, steps: int, tuning: Tuning) -> Tuning:
    """Tune over windows that double in length, so that what the chain did on its way in is forgotten."""
    done = 0
    for halvings in range(max(steps // 200, 1).bit_length() - 1, -1, -1):
        window = (steps >> halvings) - done
        tuning = tune(chain, window, tuning)
        done += window
    return tuning


def tune(chain: Chain, steps: int, tuning: Tuning, beta: float = 1.0) -> Tuning:
    """Take `steps` steps that adapt a copy of `tuning`, and return it frozen."""
    known = np.array(sorted(chain.sites), np.int64)
    states = len(tuning.history)
    if not len(tuning.known):
        states = min(max(2**20 // (len(known) + 1), 16), 64 + 8 * len(known), 512)
    history = np.full((states, len(known)), np.nan)
    _, old, new = np.intersect1d(tuning.known, known, assume_unique=True, return_indices=True)
    history[:, new] = tuning.history[:, old] if len(old) else np.nan
    tuning = Tuning(tuning.odds.copy(), tuning.scales.copy(), known, history)
    tries = tuning.scales[:, 1]
    np.minimum(tries, 50, out=tries)  # The chain may have moved on, so adapt briskly again.
    _set_odds(tuning, stride=max(steps // states, 1))
    chain.advance(steps, tuning, betas=(beta, beta))
    _set_odds(tuning, stride=0)
    return tuning


def _set_odds(tuning: Tuning, stride: int) -> None:
    sites, knobs = max(len(tuning.known), 1), len(tuning.scales)
    rows = [[knob(address, kind, knobs) for address in tuning.known.tolist()] for kind in (WALK, HOLD)]
    walk, held = tuning.scales[np.array(rows, int), 0]
    narrow = walk < NARROW
    restarts = tuning.odds[RESTARTS_ACCEPTED] / (tuning.odds[RESTARTS] + 10)
    tuning.odds[[SCATTER_ODDS, JOINT_ODDS, STRIDE]] = _scatter_odds(sites, restarts), 0.0, stride
    tuning.odds[RESTARTS:] *= 0.5 if stride else 1  # Earlier windows count for less.
    if narrow.sum() > 1:
        # Compare squared jumps, in posterior standard deviations of the slowest site, for equal work.
        spread = np.nan_to_num(np.fmax.reduce(tuning.history) - np.fmin.reduce(tuning.history)) / 5
        slowest = np.min(np.exp(2 * np.maximum(walk, held))[narrow] / (spread[narrow] ** 2 + 1e-60))
        joint = 3 * math.exp(2 * tuning.scales[0, 0]) / math.sqrt(sites)
        # A move of all sites costs up to a sweep of single ones, so it comes only a few times a sweep.
        tuning.odds[JOINT_ODDS] = (
            min(0.65, 8 / sites) if slowest < min(1, joint * sites) else min(0.15, 1 / sites)
        )
        tuning.odds[JOINT_ODDS] *= 1 - tuning.odds[SCATTER_ODDS]


def _scatter_odds(sites: int, restarts_accepted: float) -> float:
    """Rare, unless restarts are often accepted: each one then gives an independent draw."""
    return max(min(0.06, 0.5 / max(sites, 1)), min(6 * restarts_accepted, 0.7, 10 / max(sites, 1)))
