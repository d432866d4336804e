"""Where the variables stand in a drawing of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse.csgraph import minimum_spanning_tree

from lazygraph.plots.drawing import network
from lazygraph.plots.layout import layout

_MOST_WITH_LONERS = 40
_PULLS_A_NODE = 2


@dataclass(frozen=True, eq=False)
class Placement:
    """Positions for the `names` that are drawn. A large network leaves out the variables without an edge."""

    names: list[str]
    positions: np.ndarray

    @classmethod
    def of(cls, names: Sequence[str], edges: np.ndarray) -> Self:
        """From a matrix with each edge's signed weight.

        Only the strongest positive edges pull, with a spanning forest to hold the rest together. If all
        did, a dense network would have no shape, and opposed variables would be drawn side by side.
        """
        linked = edges.any(axis=1)
        shown = np.flatnonzero(linked | (len(names) <= _MOST_WITH_LONERS or not linked.any()))
        weights = np.triu(edges[np.ix_(shown, shown)], 1)
        weakest = np.sort(weights, axis=None)[-_PULLS_A_NODE * len(shown)]
        forest = minimum_spanning_tree(np.where(weights != 0, 1 + weights.max() - weights, 0)).toarray()
        pulls = (weights > max(weakest, 0)) | (forest != 0)
        return cls([names[k] for k in shown.tolist()], layout(len(shown), np.argwhere(pulls)))

    def draw(self, graph: Any, signed: str, ax: Axes | None) -> Axes:
        shown = graph.copy()  # Unlike a subgraph view, a copy keeps the nodes in order.
        shown.remove_nodes_from(set(graph) - set(self.names))
        return network(shown, ax, positions=self.positions, signed=signed)
