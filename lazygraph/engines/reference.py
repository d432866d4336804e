"""The reference engine: every proposal reruns the program. It is slow, short, and always applies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lazygraph.engines.loops import PlainRun
from lazygraph.engines.moves import HOLD, Move, accept, propose, room_for
from lazygraph.engines.structure import flatten, is_data, same
from lazygraph.engines.tuning import Tuning
from lazygraph.programs.core import Program, execute
from lazygraph.programs.run import Site
from lazygraph.support.errors import ProgramError


@dataclass(frozen=True)
class State:
    """A finished run. `sites` holds only what it read, so sites that fall out of use are forgotten."""

    key: int
    sites: dict[int, Site]
    log_weight: float
    value: Any
    log_ratio: float = 0.0
    scores_passed: int = 0
    has_memos: bool = False
    keep_sites: bool = True  # If not, `sites` may be incomplete, and nothing can start from this state.

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Move]:
        """The addresses in order, then the slots and values that `propose` reads, then room for its move."""
        addresses = sorted(self.sites)
        z = np.array([self.sites[address][0] for address in addresses], float)
        return np.array(addresses, np.int64), np.arange(len(z)), z, room_for(len(z))

    @cached_property
    def is_lazy(self) -> bool:
        """Whether the value may go on drawing after the run."""
        return self.has_memos and not is_data(self.value)


def run(
    program: Program[Any],
    key: int,
    given: dict[int, Site] | None = None,
    holding: bool = False,
    keep_sites: bool = True,
) -> State:
    """Run `program` on the given sites, and on fresh ones under `key` elsewhere."""
    this = PlainRun(key, given, holding, keep_sites)
    value = execute(program, this)
    # Forcing the value later adds to the run's own sites.
    sites = dict(this.sites) if this.has_memos else this.sites
    return State(
        key, sites, this.log_weight, value, this.log_ratio, this.scores_passed, this.has_memos, keep_sites
    )


def step(
    program: Program[Any], state: State, key: int, number: int, beta: float, tuning: Tuning
) -> tuple[State, bool]:
    """One proposal at inverse temperature `beta`, and whether it is accepted."""
    addresses, slots, z, move = state.arrays
    kind, count = propose(key, number, addresses, slots, z, len(z), tuning, move)
    given = dict(state.sites)
    for k in range(count):
        address = addresses.item(move.site.item(k))
        given[address] = (move.target.item(k), *given[address][1:])
    new = run(program, key, given, kind == HOLD)
    log_ratio = beta * (new.log_weight - state.log_weight) + new.log_ratio
    if new.log_weight == -np.inf or new.sites.keys() == state.sites.keys():
        new_addresses, new_n = addresses, -1
    else:
        new_addresses, new_n = new.arrays[0], len(new.sites)
    return new, accept(key, kind, count, log_ratio, addresses, len(z), new_addresses, new_n, tuning, move)


def check_pure(program: Program[Any], state: State, replays: int = 1) -> None:
    """Raise unless rerunning `program` on the sites of `state` gives `state` again."""
    for _ in range(replays):
        again = run(program, state.key, state.sites, keep_sites=state.keep_sites)
        if again.sites.keys() != state.sites.keys():
            differs = "drew different random numbers"
        elif not same(again.log_weight, state.log_weight):
            differs = "gave a different score"
        elif not same(flatten(again.value)[1], flatten(state.value)[1]):
            differs = "returned a different value"
        else:
            continue
        raise ProgramError(
            f"the program is impure: replayed with the same random choices, it {differs}. "
            "Draw only with lg.sample (not np.random or random), and change no counter or other outside state"
        )
