"""A network reduced to the simple undirected graph that the families model."""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Literal

import networkx as nx
import numpy as np

from lazygraph.networks.listing import Attributes, Listing, as_listing
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

Direction = Literal["either", "mutual"]


@dataclass(frozen=True)
class Treatment:
    """What became of the input's entries. Each is counted once, so `entries` is the sum of the rest."""

    entries: int
    weak: int  # Dropped: the weight is zero, or smaller than `min_weight`.
    self_loops: int  # Dropped.
    repeats: int  # Merged: the same pair again, in the same direction if there is one.
    reciprocal: int  # Merged: the same pair in the other direction.
    one_way: int  # Dropped, under direction="mutual".
    edges: int


@dataclass(frozen=True, eq=False)
class SimpleGraph:
    """Distinct `edges` (i, j) with i < j, sorted, as positions in `nodes`, and notes on their origin."""

    nodes: tuple[Hashable, ...]
    edges: np.ndarray
    treatment: Treatment
    notes: tuple[str, ...]
    node_data: Sequence[Attributes]
    edge_data: Mapping[str, np.ndarray]

    def as_listing(self) -> Listing:
        return Listing(self.nodes, self.edges, False, self.node_data, self.edge_data)

    def to_networkx(self) -> nx.Graph:
        """The same graph in the same node order. Its `.graph` holds the treatment's counts and the notes."""
        graph = nx.Graph(**asdict(self.treatment), notes="\n".join(self.notes))
        graph.add_nodes_from(zip(self.nodes, self.node_data, strict=True) if self.node_data else self.nodes)
        data: list[dict[str, Any]] = [{} for _ in range(len(self.edges))]
        for name, values in self.edge_data.items():
            for attributes, value in zip(data, values.tolist(), strict=True):
                if value is not None:
                    attributes[name] = value
        # networkx keeps a dict of neighbours for each node, and one dict of attributes for both ends of an
        # edge. Filling those a node at a time takes a third as long as `add_edges_from`.
        ends = self.edges.ravel()
        order = np.argsort(ends * len(ends) + np.arange(len(ends)))
        neighbours = np.fromiter(self.nodes, object, len(self.nodes))[ends[order ^ 1]]
        entries = zip(neighbours, np.fromiter(data, object, len(data))[order // 2], strict=True)
        for row, degree in zip(graph._adj.values(), np.bincount(ends).tolist(), strict=False):
            row.update(islice(entries, degree))
        return graph


def simplify(
    graph: Any,
    *,
    direction: Direction = "either",
    weight: str | Literal[False] | None = None,
    min_weight: float | None = None,
) -> SimpleGraph:
    """Reduce a networkx graph, a matrix, an object with `.adjacency` or a gnisi fit to a simple graph.

    Self-loops and entries of weight zero are dropped, as are those whose weight is smaller in size than
    `min_weight`. `weight` names the edge attribute (default "weight", if there is one; False for none).
    A directed pair is an edge if it is listed in `direction` "either" way, or only if it is "mutual".
    An edge listed several times keeps the attributes of its heaviest entry.

    >>> simplify(nx.MultiDiGraph([(1, 2), (1, 2), (2, 1), (3, 3)])).treatment
    Treatment(entries=4, weak=0, self_loops=1, repeats=1, reciprocal=1, one_way=0, edges=1)
    """
    if isinstance(graph, SimpleGraph):
        return graph
    if direction not in ("either", "mutual"):
        raise InputError(f"direction must be 'either' or 'mutual'; got {direction!r}")
    listing = as_listing(graph)
    count = len(listing.nodes)
    if not count:
        raise InputError("the network has no nodes")
    strength, strong, weight_notes = _weigh(listing, weight, min_weight)
    source, target = listing.pairs.astype(np.int64).T
    kept = np.flatnonzero(strong & (source != target))
    kept = kept[np.argsort(-strength[kept], kind="stable")]
    low, high = np.minimum(source, target), np.maximum(source, target)
    key = low[kept] * count + high[kept]
    _, heaviest, pair = np.unique(key, return_index=True, return_inverse=True)
    ways = np.zeros((len(heaviest), 2), bool)
    ways[pair, (listing.directed & (source[kept] > target[kept])).astype(int)] = True
    mutual = ways.all(axis=1)
    chosen = kept[heaviest[mutual] if direction == "mutual" and listing.directed else heaviest]
    treatment = Treatment(
        entries=len(source),
        weak=int((~strong).sum()),
        self_loops=int(strong.sum()) - len(kept),
        repeats=len(kept) - int(ways.sum()),
        reciprocal=int(mutual.sum()),
        one_way=len(heaviest) - len(chosen),
        edges=len(chosen),
    )
    edges = np.column_stack([low[chosen], high[chosen]])
    isolated = count - int(np.count_nonzero(np.bincount(edges.ravel())))
    notes = (*listing.notes, *weight_notes, *_describe(treatment, listing.directed, direction, isolated))
    edge_data = {name: values[chosen] for name, values in listing.edge_data.items()}
    if weight is not None and str(weight).casefold() != "weight":
        # Or a later fit would weigh by it after all.
        edge_data = {"unused_weight" if str(k).casefold() == "weight" else k: x for k, x in edge_data.items()}
    return SimpleGraph(tuple(listing.nodes), edges, treatment, notes, listing.node_data, edge_data)


def _weigh(
    listing: Listing, weight: str | Literal[False] | None, least: float | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each entry's strength, whether it is strong enough to count, and a note on both."""
    if least is not None and not (isinstance(least, numbers.Real) and 0 <= least < math.inf):
        raise InputError(f"the minimum weight must be a number, at least 0; got {least!r}")
    wanted = listing.weight if weight is None else weight
    folded = {str(name).casefold(): name for name in listing.edge_data}
    name = wanted if wanted in listing.edge_data else folded.get(str(wanted).casefold())
    if weight is False or name is None:
        if len(listing.pairs) and (weight or least is not None):
            known = ", ".join(map(repr, listing.edge_data)) or "none"
            raise InputError(f"the edges have no attribute {wanted!r} to use as weight; they have: {known}")
        return np.ones(len(listing.pairs)), np.ones(len(listing.pairs), bool), []
    values = _weights(listing, name)
    strength = np.abs(np.nan_to_num(values, nan=1))
    strong = strength > 0 if least is None else strength >= least
    rule = "non-zero" if least is None else f"at least {least:g} in size"
    note = f"Weights ({name}) are not modelled: an entry counts if its weight is {rule}"
    counts = {
        "dropped": (~strong).sum(),
        "negative and kept": (strong & (values < 0)).sum(),
        "missing and taken as 1": np.isnan(values).sum(),
    }
    details = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return strength, strong, [f"{note} ({details})." if details else f"{note}, and all do."]


def _weights(listing: Listing, name: Any) -> np.ndarray:
    values = listing.edge_data[name]
    if values.dtype != object:
        return values.astype(float)
    weights = np.empty(len(values))
    for k, value in enumerate(values):
        try:
            weights[k] = math.nan if value is None else float(value)
        except (TypeError, ValueError, OverflowError) as error:
            u, v = (listing.nodes[end] for end in listing.pairs[k])
            raise InputError(
                f"the edge from {u!r} to {v!r} has {name} {value!r}, which is not a number: "
                "correct it, or give the attribute another name"
            ) from error
    return weights


def _describe(treatment: Treatment, directed: bool, direction: Direction, isolated: int) -> list[str]:
    notes = []
    both = counted(treatment.reciprocal, "pair")
    if directed and direction == "mutual":
        notes.append(f"Kept the {both} listed both ways, and dropped {treatment.one_way:,} listed one way.")
    elif directed and treatment.edges:
        one_way = treatment.edges - treatment.reciprocal
        notes.append(
            f"Direction is ignored: {both} listed both ways and {one_way:,} one way are an edge each."
        )
    elif direction == "mutual":
        notes.append("The network is undirected, so every edge is mutual.")
    if treatment.repeats:
        notes.append(f"Merged {counted(treatment.repeats, 'repeat')} of an edge already listed.")
    if treatment.self_loops:
        notes.append(f"Dropped {counted(treatment.self_loops, 'self-loop')}.")
    if isolated:
        notes.append(f"Kept {counted(isolated, 'node')} without any edge.")
    return notes
