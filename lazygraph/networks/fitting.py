"""Fit one family to a network."""

import difflib
import inspect
import numbers
from typing import Any

from lazygraph.networks.families import FAMILIES
from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan
from lazygraph.networks.racing import Entrant, race
from lazygraph.networks.results import Fit
from lazygraph.networks.simple import simplify
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.seeds import Seed, seed_sequence

MAX_EFFORT = 100
MAX_CHAINS = 64
_PATIENT_UP_TO = 300  # Past this many nodes `fit` answers promptly, and says so if the chains disagree.


def fit(
    graph: Any, family: str | type[Family], seed: Seed = None, *, chains: int = 4, effort: float = 1.0
) -> Fit:
    """Sample the posterior of one family, given by name or as a `Family` subclass.

    `graph` is a networkx graph, a square matrix, or a gnisi fit. `effort` multiplies the chains' length.

    >>> import networkx as nx, lazygraph as lg
    >>> lg.fit(nx.barbell_graph(12, 0), "blocks", seed=0).blocks.tolist().count(0)
    12
    """
    chosen, plan, simple = as_family(family), as_plan(seed, chains, effort), simplify(graph)
    if reason := too_large(chosen, len(simple.nodes)):
        raise InputError(f"cannot fit {chosen.name}: {reason}. The family 'blocks' takes larger networks")
    entrant = Entrant(chosen, Network(len(simple.nodes), simple.edges), plan)
    if len(entrant.choices) > 1:
        race([entrant])
    else:
        entrant.walk_over()
    return Fit(simple, entrant, settle=entrant.network.size <= _PATIENT_UP_TO, weigh=True)


def as_family(family: Any) -> type[Family]:
    """The family of this name, or this class once it is checked."""
    if isinstance(family, str):
        if (name := family.strip().lower()) in FAMILIES:
            return FAMILIES[name]
        close = "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(name, FAMILIES, 1))
        raise InputError(f"there is no family {family!r}: the families are {', '.join(FAMILIES)}.{close}")
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise InputError(
            f"a family is a name, or a subclass of lg.Family (the class itself); got {family!r:.80}"
        )
    if inspect.isabstract(family):
        missing = " and ".join(sorted(family.__abstractmethods__))
        raise InputError(f"the family {family.name} must define {missing}")
    if len(family.choices) > 1 or not all(map(len, family.choices.values())):
        raise InputError(f"{family.name}.choices takes one name, with at least one value")
    if family.symmetry not in (None, "rotation", "reflection", "cycle"):
        raise InputError(f"{family.name}.symmetry must be 'rotation', 'reflection', 'cycle' or None")
    return family


def as_plan(seed: Seed, chains: int, effort: float) -> Plan:
    if isinstance(effort, bool) or not (isinstance(effort, numbers.Real) and 0 < float(effort) <= MAX_EFFORT):
        raise InputError(f"effort must be above 0 and at most {MAX_EFFORT}; got {effort!r}")
    if whole_number("chains", chains) > MAX_CHAINS:
        raise InputError(f"chains must be at most {MAX_CHAINS}; got {chains}")
    return Plan(seed_sequence(seed), chains, float(effort))


def too_large(family: type[Family], size: int) -> str | None:
    """Why the family cannot take a network of `size` nodes, if it cannot."""
    if size > family.max_nodes:
        return f"the network has {size:,} nodes, and this family's limit is {family.max_nodes:,}"
    return None
