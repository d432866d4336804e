"""Whatever stands for a network, reduced to the simple undirected graph that the families model."""

import math
import numbers
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from typing import Any, Literal

import networkx as nx
import numpy as np
from scipy import sparse

from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

Direction = Literal["either", "mutual"]
Attributes = Mapping[str, Any]

MOST_CELLS = 20_000_000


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
class Listing:
    """A network as its source lists it: entry k joins nodes[pairs[k, 0]] to nodes[pairs[k, 1]]."""

    nodes: Sequence[Hashable]
    pairs: np.ndarray
    directed: bool
    node_data: Sequence[Attributes] = ()  # One a node, or none at all.
    edge_data: Mapping[str, np.ndarray] = field(default_factory=dict)  # Columns; None marks a gap.
    notes: tuple[str, ...] = ()
    weight: str = "weight"  # The column that weighs the entries, unless the user names another.


@dataclass(frozen=True, eq=False)
class SimpleGraph:
    """Distinct `edges` (i, j) with i < j, sorted, as positions in `nodes`, and notes on their origin."""

    nodes: tuple[Hashable, ...]
    edges: np.ndarray
    treatment: Treatment
    notes: tuple[str, ...]
    node_data: Sequence[Attributes]
    edge_data: Mapping[str, np.ndarray]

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


def as_listing(graph: Any) -> Listing:
    """The nodes and entries of any object that `simplify` takes, with nothing dropped or merged."""
    if isinstance(graph, Listing):
        return graph
    if isinstance(graph, SimpleGraph):
        return Listing(graph.nodes, graph.edges, False, graph.node_data, graph.edge_data)
    if isinstance(graph, nx.Graph):
        index = {node: k for k, node in enumerate(graph)}
        ends = map(index.__getitem__, chain.from_iterable(graph.edges()))
        pairs = np.fromiter(ends, np.int64).reshape(-1, 2)
        node_data = [data for _, data in graph.nodes(data=True)]
        edge_data = as_columns([data for _, _, data in graph.edges(data=True)])
        return Listing(list(index), pairs, graph.is_directed(), node_data, edge_data)
    if hasattr(graph, "model") and hasattr(graph, "selected"):
        return _reconstructed(graph)
    if hasattr(graph, "columns") and hasattr(graph, "index"):  # A DataFrame.
        names = list(graph.columns)
        if len(graph.index) == len(names) and set(graph.index) == set(names):
            graph = graph.loc[names]
        elif len(graph.index) != len(names) or list(graph.index) != list(range(len(names))):
            raise InputError(
                "a table is read as an adjacency matrix, so its rows and columns must name the same nodes; "
                "for a table of edges use networkx.from_pandas_edgelist"
            )
        return matrix_listing(graph.to_numpy(), names)
    return matrix_listing(getattr(graph, "adjacency", graph))


def as_columns(records: Sequence[Attributes]) -> dict[str, np.ndarray]:
    """One object array for each attribute that any record has."""
    names = dict.fromkeys(name for record in records for name in record)
    check_cells(len(records), len(names))
    return {name: np.fromiter((r.get(name) for r in records), object, len(records)) for name in names}


def check_cells(items: int, attributes: int) -> None:
    """Refuse a table of attributes that would fill the memory, as a small file of defaults or gaps can."""
    if items * attributes > MOST_CELLS:
        raise InputError(
            f"{attributes:,} attributes on each of {items:,} nodes or edges are more than the limit of "
            f"{MOST_CELLS:,} values: leave some attributes out"
        )


def matrix_listing(matrix: Any, names: Sequence[Hashable] | None = None) -> Listing:
    """The non-zero cells of a square matrix: one triangle if it is symmetric, and directed otherwise."""
    try:
        cells = sparse.coo_array(matrix if sparse.issparse(matrix) else _real(matrix))
    except (TypeError, ValueError) as error:
        raise InputError(
            "a network is a networkx graph, a square matrix of numbers, an object with .adjacency or a gnisi "
            f"fit, and read_graph reads one from a file; got {type(matrix).__name__}"
        ) from error
    if cells.ndim != 2 or cells.shape[0] != cells.shape[1]:
        raise InputError(
            f"an adjacency matrix must be square, but this has shape {cells.shape}; "
            "for a list of edges use networkx.Graph(edges)"
        )
    nodes = range(cells.shape[0]) if names is None else names
    if names is not None and len(set(names)) < len(names):
        raise InputError(f"two nodes are named {Counter(names).most_common(1)[0][0]!r}: rename one")
    if cells.dtype.kind == "c":
        raise InputError("an adjacency matrix must hold real numbers, but this one is complex")
    if not np.isfinite(cells.data).all():
        k = np.argmin(np.isfinite(cells.data))
        where = f"row {nodes[cells.row[k]]!r}, column {nodes[cells.col[k]]!r}"
        raise InputError(f"the adjacency matrix has {cells.data[k]} in {where}: write 0 for no edge")
    rows = cells.tocsr()
    directed = bool((rows != rows.T).nnz)
    listed = (cells.data != 0) & (directed | (cells.row <= cells.col))
    values = cells.data[listed]
    edge_data = {"weight": values} if (values != 1).any() else {}
    return Listing(nodes, np.column_stack([cells.row, cells.col])[listed], directed, (), edge_data)


def _real(matrix: Any) -> np.ndarray:
    array = np.asarray(matrix)
    if not array.ndim:
        raise TypeError
    return array if array.dtype.kind in "biuc" else array.astype(float)


def _reconstructed(fit: Any) -> Listing:
    i, j = np.nonzero(np.triu(fit.selected(), 1))
    edge_data = {"coupling": fit.model.couplings[i, j], "probability": fit.edge_probability[i, j]}
    note = "The edges are those that gnisi selects at its default false-discovery rate, of either sign."
    return Listing(fit.names, np.column_stack([i, j]), False, (), edge_data, (note,))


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
