"""The random graph interface, and the programs that need nothing else."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.special import xlog1py, xlogy

from lazygraph.programs.core import Meas, Prob, check_kept, log_score, model, prob, sample
from lazygraph.programs.distribution import PROBABILITY
from lazygraph.programs.pairs import pair_matrix, pair_sum
from lazygraph.programs.values import cast, concrete, is_symbolic, numeric
from lazygraph.support.errors import InputError, whole_number

V = TypeVar("V")

MAX_VERTICES = 30_000


class RandomGraph(ABC, Generic[V]):
    """An infinite undirected graph, known only through fresh vertices and the edges between them.

    >>> import lazygraph as lg
    >>> class Interval(lg.RandomGraph):
    ...     def new(self):
    ...         return lg.Uniform()
    ...     def edge(self, v, w):
    ...         return abs(v - w) < 0.5
    >>> round(float(lg.simulate(lg.is_triangle(Interval()), 20_000, seed=0).mean()), 1)
    0.5
    """

    @abstractmethod
    def new(self) -> Prob[V]:
        """The distribution of a fresh vertex."""

    @abstractmethod
    def edge(self, v: V, w: V) -> bool:
        """Whether `v` and `w` are joined. The answer is symmetric, and the same every time."""

    def _join(self, vertices: list[V]) -> np.ndarray:
        """The adjacency matrix of fresh vertices. A graph may know a quicker way to the same one."""
        return pair_matrix(lambda v, w: cast(self.edge(v, w), bool), vertices)


@dataclass(frozen=True, eq=False)
class FiniteGraph(Generic[V]):
    """Some vertices of a random graph, and their symmetric boolean adjacency matrix."""

    vertices: list[V]
    adjacency: np.ndarray


def check_graph(user: str, graph: Any) -> None:
    """Say so unless `graph` has a random graph's two methods."""
    if isinstance(graph, type) or not (hasattr(graph, "new") and hasattr(graph, "edge")):
        hint = "Draw from it with lg.sample first" if isinstance(graph, Prob) else "Try lg.ErdosRenyi(0.5)"
        raise InputError(f"{user} needs a RandomGraph; got {graph!r:.80}. {hint}")


@prob
def is_triangle(graph: RandomGraph[V]) -> bool:
    """Whether three fresh vertices are all joined."""
    check_graph("is_triangle", graph)
    x, y, z = sample(graph.new().replicate(3))
    return graph.edge(x, y) & graph.edge(y, z) & graph.edge(x, z)


def ngraph(n: int, graph: RandomGraph[V]) -> Prob[FiniteGraph[V]]:
    """The graph on `n` fresh vertices. It has no self-loops.

    >>> import lazygraph as lg
    >>> lg.simulate(lg.ngraph(2, lg.ErdosRenyi(1.0)), 1, seed=0)[0].adjacency
    array([[False,  True],
           [ True, False]])
    """
    if whole_number("the number of vertices", n, least=0) > MAX_VERTICES:
        raise InputError(f"ngraph builds a dense matrix, for at most {MAX_VERTICES:,} vertices; got {n:,}")
    check_graph("ngraph", graph)

    def join(vertices: list[V]) -> FiniteGraph[V]:
        adjacency = getattr(type(graph), "_join", RandomGraph._join)(graph, vertices)
        for v, w in itertools.pairwise(vertices[:4]):
            if (joined := concrete(graph.edge(v, w))) not in (0, 1):
                raise InputError(f"{type(graph).__name__}.edge must return True or False; got {joined!r}")
            if joined != concrete(graph.edge(w, v)):
                raise InputError(f"{type(graph).__name__}.edge must be symmetric, and the same every time")
        return FiniteGraph(vertices, adjacency)

    return graph.new().replicate(n).map(join)


def like(r: float, observed: Any, adjacency: Any) -> Meas[int]:
    """Observe that each pair of `adjacency` agrees with `observed` with probability `r`.

    The result is the number of pairs that agree. The diagonals are ignored. Vertices are matched in order,
    or by name between two networkx graphs that have the same ones.
    """
    check_kept("like")
    if hasattr(observed, "has_edge") and hasattr(adjacency, "has_edge") and set(observed) == set(adjacency):
        adjacency = [[adjacency.has_edge(v, w) for w in observed] for v in observed]
    return _like(
        PROBABILITY.check("like's r", r), _adjacency("observed", observed), _adjacency("model", adjacency)
    )


@model
def _like(r: float, observed: Any, adjacency: Any) -> int:
    n = len(observed)
    if len(adjacency) != n:
        raise InputError(f"the observed graph has {n} vertices, but the model's has {len(adjacency)}")
    if is_symbolic(observed) and not is_symbolic(adjacency):
        observed, adjacency = adjacency, observed
    matches = cast(pair_sum(adjacency, observed, lambda edge, seen: edge == seen), int)
    log_score(xlogy(matches, r) + xlog1py(n * (n - 1) // 2 - matches, -r))
    return matches


def _adjacency(name: str, matrix: Any) -> Any:
    if hasattr(matrix, "has_edge"):  # A networkx graph.
        matrix = np.array([[matrix.has_edge(v, w) for w in matrix] for v in matrix]).reshape(len(matrix), -1)
    elif hasattr(matrix, "toarray"):  # A scipy sparse matrix.
        matrix = matrix.toarray()
    matrix = numeric(f"the {name} adjacency matrix", getattr(matrix, "adjacency", matrix))
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the {name} adjacency matrix must be square; got shape {shape}")
    if is_symbolic(matrix):
        return matrix
    edges = matrix.astype(bool, copy=False)
    if not np.array_equal(edges, matrix) or not np.array_equal(edges, edges.T):
        raise InputError(f"the {name} adjacency matrix must be symmetric, and hold only 0 and 1")
    return edges
