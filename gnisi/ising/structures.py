"""Coupling matrices from graphs and lattices."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gnisi.ising.checks import MOST_SPINS, numbers
from gnisi.ising.system import Floats
from lazygraph.graphs.interface import ngraph
from lazygraph.programs.core import Prob, prob, sample
from lazygraph.support.errors import InputError, whole_number


def from_pairs(size: int, first: Any, second: Any, values: Any) -> sparse.csr_array:
    """The symmetric matrix with `values` at each pair, and at its mirror image."""
    half = sparse.csr_array(
        (np.broadcast_to(values, len(first)), (first, second)), shape=(size, size), dtype=float
    )
    return half + half.T


def lattice_couplings(shape: int | Sequence[int], coupling: Any, periodic: bool) -> sparse.csr_array:
    """Nearest neighbours on a grid, numbered row by row, with one coupling or one an axis."""
    sides = [
        whole_number("a lattice's side", side) for side in (shape if isinstance(shape, Iterable) else [shape])
    ]
    if not 0 < len(sides) <= 32 or (size := math.prod(sides)) > MOST_SPINS:
        raise InputError(
            f"a lattice has 1 to 32 sides and at most {MOST_SPINS:,} spins; got shape {shape!r:.60}"
        )
    strengths = numbers("coupling", coupling)
    if strengths.shape not in ((), (len(sides),)):
        raise InputError(f"coupling must be one number, or one for each of the {len(sides)} axes")
    sites = np.arange(size, dtype=np.int32).reshape(sides)
    total = sparse.csr_array((size, size))
    for axis, (side, strength) in enumerate(zip(sides, np.broadcast_to(strengths, len(sides)), strict=True)):
        steps = np.arange(side if periodic and side > 2 else side - 1)  # Two sites are joined only once.
        total += from_pairs(
            size, sites.take(steps, axis).ravel(), sites.take((steps + 1) % side, axis).ravel(), strength
        )
    return total


def graph_parameters(graph: Any, weight: str | None, field: str | None) -> tuple[sparse.csr_array, Floats]:
    """A networkx graph's edge attribute `weight` (1 if no edge has it) and node attribute `field` (or 0).

    A fit's graph has "coupling" in place of "weight".
    """
    if not hasattr(graph, "is_directed"):
        raise InputError(
            f"expected a networkx graph; got {graph!r:.60}. For a RandomGraph, use on_random_graph"
        )
    if graph.is_directed() or graph.is_multigraph():
        raise InputError(
            "the graph must be undirected, with no parallel edges: merge them, as with nx.Graph(graph)"
        )
    position = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    attributes = set().union(*(data for _, _, data in edges))
    if weight == "weight" and attributes & {"weight", "coupling"} == {"coupling"}:
        weight = "coupling"
    weighted = weight in attributes
    if weight not in ("weight", None) and edges and not weighted:
        raise InputError(f"no edge has an attribute {weight!r}")
    for source, target, data in edges:
        if source == target:
            raise InputError(f"node {source!r:.60} has an edge to itself: remove it, or give it as a field")
        if weighted and weight not in data:
            raise InputError(f"edge {(source, target)!r:.120} has no {weight!r}, though others do")
    values = numbers(f"the edges' {weight!r}", [data[weight] if weighted else 1 for _, _, data in edges])
    if values.ndim != 1:
        raise InputError(f"each edge's {weight!r} must be one number")
    first, second = (np.array([position[edge[end]] for edge in edges], dtype=int) for end in (0, 1))
    fields = numbers(f"the nodes' {field!r}", [data.get(field, 0) for _, data in graph.nodes(data=True)])
    return from_pairs(len(position), first, second, values), fields


@prob
def random_parameters(graph: Any, size: int, coupling: Any, fields: Any) -> tuple[Floats, Any]:
    """Couplings on the edges of a drawn graph, and fields. A `Prob` is drawn once an edge, or once a spin."""

    def values(source: Any, count: int) -> Any:
        return sample(source.replicate(count)) if isinstance(source, Prob) else source

    edges = np.triu(np.asarray(sample(ngraph(size, graph)).adjacency), 1)
    upper = np.zeros(edges.shape)
    drawn = numbers("coupling", values(coupling, int(edges.sum())))
    if drawn.shape != ((edges.sum(),) if isinstance(coupling, Prob) else ()):
        raise InputError("coupling must be one number, or a Prob of one")
    upper[edges] = drawn
    return upper + upper.T, values(fields, size)
