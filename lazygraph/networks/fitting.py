"""Fit one family to a network."""

import difflib
import inspect
import numbers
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
_PILOT = 0.3  # The share of the effort with which each of a family's choices is first tried.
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
        return fit_family(chosen, simple, Network(len(simple.nodes), simple.edges), plan)


def fit_family(family: type[Family], simple: SimpleGraph, network: Network, plan: Plan) -> Fit:
    """`fit`, once its arguments are checked."""
    choices = family.variants(network.size)
    if len(choices) == 1:
        variants = [Variant(choices[0], family.infer(network, choices[0], plan.part(0)))]
    else:
        variants = _compete(family, network, choices, plan.part(0))
    return Fit(family.name, simple, variants, len(choices), plan.part(1))


def _compete(
    family: type[Family], network: Network, choices: list[dict[str, Any]], plan: Plan
) -> list[Variant]:
    """Try the choices, numbers only until the evidence falls, and then spend the full effort on the best."""

    def attempt(choice: dict[str, Any], plan: Plan) -> tuple[Variant, float, float]:
        posterior = family.infer(network, choice, plan.part(0))
        evidence = posterior.evidence(plan.part(1))
        return Variant(choice, posterior, evidence), evidence.log_evidence, evidence.stderr

    tried: list[tuple[Variant, float, float]] = []
    for k, choice in enumerate(choices):
        tried.append(attempt(choice, plan.part(2 * k, _PILOT, chains=2)))
        _, latest, error = tried[-1]
        ordered = all(isinstance(value, numbers.Real) for value in choice.values())
        if ordered and k > 1 and latest + error + _CLOSE < max(value for _, value, _ in tried):
            break
    # A pilot can be lucky or unlucky, so the leader is rerun until one that has been rerun leads.
    rerun: set[int] = set()
    while True:
        hopes = [value if k in rerun else value + error for k, (_, value, error) in enumerate(tried)]
        k = hopes.index(max(hopes)) if len(rerun) < 2 else max(range(len(tried)), key=lambda k: tried[k][1])
        if k in rerun:
            return [variant for variant, _, _ in tried]
        tried[k] = attempt(choices[k], plan.part(2 * k + 1))
        rerun.add(k)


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
