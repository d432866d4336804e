"""Finding a chain's start, and tuning its proposals."""

import math
from typing import Any

from lazygraph.engines import reference
from lazygraph.engines.chain import Chain
from lazygraph.engines.reference import State
from lazygraph.engines.tuning import Tuning, frozen, thawed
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
    tuning = thawed(tuning, list(chain.sites), steps)
    chain.advance(steps, tuning, betas=(beta, beta))
    return frozen(tuning)
