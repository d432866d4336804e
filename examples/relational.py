"""The infinite relational model as a random graph: unboundedly many blocks, and a link rate for each pair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import lazygraph as lg

Vertex = tuple[int, Any]

# Two groups of four, joined within and not between.
OBSERVED = np.kron(np.eye(2), np.ones((4, 4))) - np.eye(8)
COINS = lg.ErdosRenyi(0.5)  # Its vertices bring a coin for each pair.


@dataclass
class Relational(lg.RandomGraph):
    blocks: lg.Prob[int]
    rates: Callable[[int, int], float]

    @lg.prob
    def new(self) -> Vertex:
        return lg.sample(self.blocks), lg.sample(COINS.new())

    def probability(self, v: Vertex, w: Vertex) -> float:
        return self.rates(np.minimum(v[0], w[0]), np.maximum(v[0], w[0]))

    def edge(self, v: Vertex, w: Vertex) -> bool:
        return lg.ErdosRenyi(self.probability(v, w)).edge(v[1], w[1])


@lg.prob
def relational(alpha: float) -> Relational:
    blocks = lg.sample(lg.chinese_restaurant_process(alpha))
    return Relational(blocks, lg.sample(lg.memoize(lambda a, b: lg.Beta(0.5, 0.5))))


@lg.model
def same_block(observed: np.ndarray) -> list[list[bool]]:
    graph = lg.sample(relational(1.0))
    vertices = lg.sample(graph.new().replicate(len(observed)))
    for i, j in zip(*np.triu_indices(len(observed), 1), strict=True):
        # Observing the probability of each edge integrates its coin out.
        lg.observe(lg.Bernoulli(graph.probability(vertices[i], vertices[j])), observed[i, j])
    return [[v[0] == w[0] for w in vertices] for v in vertices]


if __name__ == "__main__":
    together = lg.mh(same_block(OBSERVED), draws=2_000, thin=50, seed=0).draws
    print("The probability that two vertices share a block:")
    print(together.mean(axis=(0, 1)).round(2))
