"""Finding a chain's start, and tuning its proposals."""

import math
from typing import Any

import numpy as np

from lazygraph.engines import reference
from lazygraph.engines.chain import Chain
from lazygraph.engines.moves import JOINT_ODDS, NARROW, SCATTER_ODDS, STRIDE, WALK, Tuning, knob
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
        np.array([p or 0.0, _scatter_odds(sites), 0, 0]),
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
    states = (
        len(tuning.history)
        if len(tuning.known)
        else min(max(2**20 // (len(known) + 1), 16), 64 + 8 * len(known), 512)
    )
    history = np.full((states, len(known)), np.nan)
    _, old, new = np.intersect1d(tuning.known, known, assume_unique=True, return_indices=True)
    history[:, new] = tuning.history[:, old] if len(old) else np.nan
    tuning = Tuning(tuning.odds.copy(), tuning.scales.copy(), known, history)
    np.minimum(
        tuning.scales[:, 1], 50, out=tuning.scales[:, 1]
    )  # The chain may have moved on: adapt briskly again.
    _set_odds(tuning, stride=max(steps // states, 1))
    chain.advance(steps, tuning, betas=(beta, beta))
    _set_odds(tuning, stride=0)
    return tuning


def _set_odds(tuning: Tuning, stride: int) -> None:
    # A move of all sites costs as much as a sweep of single ones, so it comes a few times a sweep.
    sites = max(len(tuning.known), 1)
    rows = [knob(address, WALK, len(tuning.scales)) for address in tuning.known.tolist()]
    narrow = np.count_nonzero(tuning.scales[rows, 0] < NARROW)
    tuning.odds[SCATTER_ODDS] = _scatter_odds(sites)
    tuning.odds[JOINT_ODDS] = min(0.4, 4 / sites if sites < 30 else 1 / sites) if narrow > 1 else 0.0
    tuning.odds[STRIDE] = stride


def _scatter_odds(sites: int) -> float:
    return min(0.06, 0.5 / max(sites, 1))
