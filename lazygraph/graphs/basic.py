"""Geometric graphs, graphons, and the choice between two graphs."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from lazygraph.graphs.interface import RandomGraph, check_graph
from lazygraph.programs.continuous import Normal, Uniform
from lazygraph.programs.core import Prob, current, prob, pure, sample
from lazygraph.programs.distribution import PROBABILITY, Domain
from lazygraph.programs.keys import key_index
from lazygraph.programs.lazy import Memo, memoize
from lazygraph.programs.noise import PRIME, child, fill_normals
from lazygraph.programs.pairs import pair_matrix
from lazygraph.programs.values import cast, concrete, require, truth
from lazygraph.support.errors import whole_number
from lazygraph.support.parallel import checkpoint

_FEWEST_IN_BULK = 16
_ANGLE = Domain("an angle from 0 to π, in radians", low=0.0, high=math.pi)
_NORMAL, _UNIFORM, _MIDDLE = Normal(), Uniform(), pure(0.5)


class Sphere(RandomGraph[tuple[float, ...]]):
    """Uniform points on the unit sphere in `d` coordinates, joined when their angle is below `theta`.

    `d` = 2 is the circle. A vertex is the tuple of its coordinates.
    """

    def __init__(self, d: int, theta: float) -> None:
        self.d = whole_number("Sphere's d", d, least=2)
        self.theta = _ANGLE.check("Sphere's theta", theta)
        self._cosine = cast(np.cos(self.theta), float)

    @prob
    def new(self) -> tuple[float, ...]:
        point = [sample(_NORMAL) for _ in range(self.d)]
        length = cast(np.sqrt(sum(x * x for x in point)), float)
        return tuple(x / length for x in point)

    def edge(self, v: tuple[float, ...], w: tuple[float, ...]) -> bool:
        # Fresh vertices never share a coordinate. The tape keeps a vertex's value, and not its identity.
        return (v[0] != w[0]) & (sum([x * y for x, y in zip(v, w, strict=True)]) > self._cosine)


@dataclass(frozen=True)
class GraphonVertex:
    """A `position`, and an identity that stays when the position moves."""

    position: Any = field(compare=False)
    identity: int = field(repr=False)
    coins: Memo[float] = field(compare=False, repr=False)

    def coin(self, other: "GraphonVertex") -> float | None:
        """The standard normal that belongs to this unordered pair, or None if the two are one vertex."""
        # Vertices of different runs can share an address, so there the run is part of the identity.
        first, second = sorted((self, other), key=lambda v: (v.identity, v.coins.run.key))
        if first.coins.run.key != second.coins.run.key:
            return first.coins((second.identity, second.coins.run.key))
        return None if first.identity == second.identity else first.coins(second.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GraphonVertex) and self.coins is other.coins

    def __hash__(self) -> int:
        return self.identity


class CoinGraph(RandomGraph[GraphonVertex]):
    """Each vertex has a random position, and each pair tosses a coin whose bias depends on the two."""

    @abstractmethod
    def position(self) -> Prob[Any]:
        """The distribution of a vertex's position."""

    @abstractmethod
    def probability(self, x: Any, y: Any, /) -> Any:
        """The probability of an edge between two positions. It is symmetric."""

    @prob
    def new(self) -> GraphonVertex:
        coins = sample(memoize(lambda _: _NORMAL))
        return GraphonVertex(sample(self.position()), coins.address, coins)

    def edge(self, v: GraphonVertex, w: GraphonVertex) -> bool:
        coin = v.coin(w)
        return coin is not None and coin < self._threshold(v.position, w.position)

    def _join(self, vertices: list[GraphonVertex]) -> np.ndarray:
        run = current("ngraph").run
        if run.keep_sites or len(vertices) < _FEWEST_IN_BULK or type(self).edge is not CoinGraph.edge:
            return super()._join(vertices)
        order = np.argsort([vertex.identity for vertex in vertices])
        chances = self._probabilities([vertices[i].position for i in order])
        # A coin's address is child(child(owner's identity, other's key index), 1), which is linear in both.
        others = np.array([child(key_index(vertices[i].identity), -1) for i in order])
        adjacency = np.zeros((len(order), len(order)), bool)
        for k, i in enumerate(order):
            checkpoint()
            row, coins = chances[k, k + 1 :], np.empty(len(order) - k - 1)
            if not ((row >= 0) & (row <= 1)).all():
                return super()._join(vertices)  # Which says what is wrong.
            fill_normals(run.key, (child(child(vertices[i].identity, 0), 1) + others[k + 1 :]) % PRIME, coins)
            adjacency[i, order[k + 1 :]] = ndtr(coins) < row
        return adjacency | adjacency.T

    def _probabilities(self, positions: list[Any]) -> np.ndarray:
        """The probability for each pair, or −1 where it is not symmetric."""

        def agreed(x: Any, y: Any) -> Any:
            p = self.probability(x, y)
            return np.where(abs(p - self.probability(y, x)) < 1e-9, p, -1.0)

        self._probability(*positions[:2])  # Names a result that is no number.
        return pair_matrix(agreed, positions)

    def _threshold(self, x: Any, y: Any) -> float:
        return cast(ndtri(self._probability(x, y)), float)

    def _probability(self, x: Any, y: Any) -> float:
        return PROBABILITY.check(f"{type(self).__name__}'s probability", self.probability(x, y))


class Graphon(CoinGraph):
    """Uniform positions x and y in [0, 1], joined with probability `f(x, y)`, which must be symmetric."""

    def __init__(self, f: Callable[[float, float], float]) -> None:
        require(callable(f), lambda: f"a graphon is a function of two positions; got {f!r}")
        self.f = f

    def position(self) -> Prob[Any]:
        return _UNIFORM

    def probability(self, x: Any, y: Any, /) -> Any:
        return self.f(x, y)

    def _probability(self, x: float, y: float) -> float:
        p, mirrored = PROBABILITY.check("a graphon's value", self.f(x, y)), self.f(y, x)
        require(
            abs(p - mirrored) < 1e-9,
            lambda: (
                f"a graphon must be symmetric, but at x = {concrete(x):.3g} and y = {concrete(y):.3g}, "
                f"f(x, y) = {concrete(p):g} and f(y, x) = {concrete(mirrored):g}"
            ),
        )
        return p


class ErdosRenyi(Graphon):
    """Each pair is joined independently with probability `r`."""

    def __init__(self, r: float) -> None:
        self.r = PROBABILITY.check("ErdosRenyi's r", r)
        self._constant = cast(ndtri(self.r), float)
        super().__init__(lambda x, y: self.r)

    def position(self) -> Prob[float]:
        return _MIDDLE  # Nothing depends on it, and a site would only draw proposals away from the coins.

    def _threshold(self, x: float, y: float) -> float:
        return self._constant

    def _probabilities(self, positions: list[Any]) -> np.ndarray:
        return np.broadcast_to(self.r, (len(positions),) * 2)


@dataclass(frozen=True)
class Either(RandomGraph[tuple[bool, Any]]):
    """The graph `left` if `is_left`, and otherwise `right`.

    A vertex is `(is_left, vertex)`. Vertices of different sides are never joined.
    """

    is_left: bool
    left: RandomGraph[Any]
    right: RandomGraph[Any]

    def __post_init__(self) -> None:
        truth("Either's is_left", self.is_left)
        check_graph("Either", self.left)
        check_graph("Either", self.right)

    def new(self) -> Prob[tuple[bool, Any]]:
        side = bool(self.is_left)
        return (self.left if side else self.right).new().map(lambda vertex: (side, vertex))

    def edge(self, v: tuple[bool, Any], w: tuple[bool, Any]) -> bool:
        return v[0] == w[0] and (self.left if v[0] else self.right).edge(v[1], w[1])
