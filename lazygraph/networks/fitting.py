"""Fit one family to a network."""

import difflib
import inspect
import math
import numbers
from dataclasses import replace
from typing import Any

from lazygraph.networks.families import FAMILIES
from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan
from lazygraph.networks.results import Fit, Variant
from lazygraph.networks.simple import SimpleGraph, simplify
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.seeds import Seed, seed_sequence

MAX_EFFORT = 100
MAX_CHAINS = 64
_SURVEY, _FINISH, _RESULT = range(3)  # The parts of a plan.
_HOPELESS = 15.0  # A family this many nats behind a rival, beyond its errors, keeps its rough fit.
_CLOSE = 3.0  # A choice within this many nats of the best, give or take the errors, is still in the running.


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
    with serial_blas():
        return finish(chosen, simple, survey(chosen, Network(len(simple.nodes), simple.edges), plan), plan)


def survey(family: type[Family], network: Network, plan: Plan) -> list[Variant]:
    """Fit each choice roughly, numbers only until the evidence falls. A lone choice is fitted fully."""
    choices = family.variants(network.size)
    if len(choices) == 1:
        return [Variant(choices[0], family.infer(network, choices[0], plan.part(_SURVEY)))]
    variants: list[Variant] = []
    for k, choice in enumerate(choices):
        variants.append(_weighed(family, network, choice, plan.part(_SURVEY).part(k).rough(), rough=True))
        ordered = all(isinstance(value, numbers.Real) for value in choice.values())
        if ordered and k > 1 and variants[-1].hope(1) + _CLOSE < max(variant.hope(0) for variant in variants):
            break
    return variants


def finish(
    family: type[Family], simple: SimpleGraph, variants: list[Variant], plan: Plan, rival: float = -math.inf
) -> Fit:
    """Refit the best choice with the full effort, unless its evidence has no hope against `rival`."""
    variants, network = list(variants), variants[0].posterior.network
    # A rough fit can be lucky or unlucky, so the leader is refitted until one that has been refitted leads.
    while len(variants) > 1:
        doubt = sum(not variant.rough for variant in variants) < 2
        k = max(range(len(variants)), key=lambda k: variants[k].hope(doubt and variants[k].rough))
        if not variants[k].rough or variants[k].hope(3) + _HOPELESS < rival:
            break
        full = replace(plan.part(_FINISH).part(k), patient=variants[k].hope(1) >= rival)
        variants[k] = _weighed(family, network, variants[k].choice, full, rough=False)
    return Fit(family.name, simple, variants, len(family.variants(network.size)), plan.part(_RESULT))


def _weighed(
    family: type[Family], network: Network, choice: dict[str, Any], plan: Plan, rough: bool
) -> Variant:
    posterior = family.infer(network, choice, plan.part(0))
    return Variant(choice, posterior, posterior.evidence(plan.part(1)), rough)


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
