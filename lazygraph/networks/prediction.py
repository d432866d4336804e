"""Edge probabilities and missing links, which a fit and a comparison offer alike."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np

from lazygraph.networks.network import Network
from lazygraph.networks.simple import SimpleGraph
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress

MAX_MATRIX = 20_000
_SEARCHED_IN_FULL = 5_000  # Past this many nodes, missing links are sought among...
_SHORTLIST = 2_500  # ...this many of the most prominent.
_PAIRS_AT_ONCE = 250_000


class Link(NamedTuple):
    """Two nodes without an edge, and the probability that the model gives to one."""

    source: Hashable
    target: Hashable
    probability: float


class Predictor(ABC):
    """Something that gives each pair of a network's nodes a probability."""

    simple: SimpleGraph
    network: Network

    @abstractmethod
    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The edge probability of pairs of distinct nodes, given by their numbers."""

    @abstractmethod
    def prominence(self) -> np.ndarray:
        """As `Posterior.prominence`."""

    @cached_property
    def graph(self) -> nx.Graph:
        """The simple graph that was modelled. Every array follows its node order."""
        return self.simple.to_networkx()

    def edge_probability(self, pairs: Iterable[tuple[Hashable, Hashable]] | None = None) -> np.ndarray:
        """The probability that a new draw of each pair is an edge: as a matrix, or for `pairs` only."""
        n = self.network.size
        if pairs is not None:
            low, high = np.sort(self._numbers(pairs), axis=1).T
            return np.where(low == high, 0.0, self.probability(low, high))
        if n > MAX_MATRIX:
            raise InputError(
                f"a matrix for {n:,} nodes would take {n * n * 8e-9:.0f} GB, and the limit is "
                f"{MAX_MATRIX:,} nodes: pass the pairs that you want"
            )
        matrix = np.zeros((n, n))
        with Progress(self.network.pairs, "edge probabilities") as progress:

            def fill(rows: np.ndarray) -> None:
                i, j = _pairs_from(rows, n)
                matrix[i, j] = matrix[j, i] = self.probability(i, j)
                progress.advance(len(i))

            parallel_map(fill, _bands(n), local=True)
        return matrix

    def missing_links(self, count: int = 20) -> list[Link]:
        """The `count` likeliest pairs that have no edge, likeliest first."""
        count, nodes = whole_number("count", count, least=0), np.arange(self.network.size)
        if len(nodes) > _SEARCHED_IN_FULL:
            nodes = np.sort(np.argsort(-self.prominence(), kind="stable")[:_SHORTLIST])

        def best_of(rows: np.ndarray) -> np.ndarray:
            i, j = nodes[_pairs_from(rows, len(nodes))]
            p = np.where(self.network.joined(i, j), -1.0, self.probability(i, j))
            top = np.argpartition(-p, min(count, len(p) - 1))[:count]
            return np.column_stack([j[top], i[top], -p[top]])

        found = np.vstack([np.empty((0, 3)), *parallel_map(best_of, _bands(len(nodes)), local=True)])
        found, names = found[found[:, 2] <= 0], self.simple.nodes
        return [
            Link(names[int(i)], names[int(j)], -p) for j, i, p in found[np.lexsort(found.T)[:count]].tolist()
        ]

    def _numbers(self, pairs: Iterable[tuple[Hashable, Hashable]]) -> np.ndarray:
        number = {node: k for k, node in enumerate(self.simple.nodes)}
        try:
            return np.array([(number[u], number[v]) for u, v in pairs], np.int64).reshape(-1, 2)
        except KeyError as error:
            raise InputError(f"the network has no node {error.args[0]!r}") from None
        except (TypeError, ValueError) as error:
            raise InputError("pairs must be a list of (node, node)") from error


def _bands(size: int) -> Iterator[np.ndarray]:
    """Runs of rows of the upper triangle, with a bounded number of pairs in each."""
    height = max(_PAIRS_AT_ONCE // size, 1)
    return (np.arange(top, min(top + height, size - 1)) for top in range(0, size - 1, height))


def _pairs_from(rows: np.ndarray, size: int) -> np.ndarray:
    i, j = np.nonzero(rows[:, None] < np.arange(size))
    return np.array([rows[i], j])
