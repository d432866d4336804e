"""Symmetric matrices over the variables, as a table of pairs or as a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


def pair_frame(names: Sequence[str], matrices: dict[str, np.ndarray]) -> "pd.DataFrame":
    """One row a pair, in the variables' order, and one column a matrix."""
    import pandas as pd

    i, j = np.triu_indices(len(names), 1)
    named = pd.Index(names)
    return pd.DataFrame(
        {"source": named[i], "target": named[j]} | {key: m[i, j] for key, m in matrices.items()}
    )


def pair_graph(names: Sequence[str], chosen: np.ndarray, matrices: dict[str, np.ndarray]) -> "nx.Graph":
    """Every variable, and the `chosen` pairs as edges with one attribute a matrix."""
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(names)
    for i, j in np.argwhere(np.triu(chosen, 1)):
        graph.add_edge(names[i], names[j], **{key: matrix[i, j].item() for key, matrix in matrices.items()})
    return graph
