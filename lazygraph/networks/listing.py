"""Whatever stands for a network, as the nodes and entries that it lists."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from lazygraph.support.errors import InputError

Attributes = Mapping[str, Any]

MOST_CELLS = 20_000_000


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


def as_listing(graph: Any) -> Listing:
    """The nodes and entries of any object that `simplify` takes, with nothing dropped or merged."""
    if isinstance(graph, Listing):
        return graph
    if hasattr(graph, "as_listing"):  # A SimpleGraph.
        return graph.as_listing()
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
