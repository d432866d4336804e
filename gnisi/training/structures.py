"""The graphs of the training prior, as symmetric matrices: 0 for no edge, and else its relative size."""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

import lazygraph as lg
from gnisi.ising.model import IsingModel


def log_uniform(low: float, high: float) -> lg.Prob[float]:
    """Equally likely to fall in any decade."""
    return lg.Uniform(math.log(low), math.log(high)).map(math.exp)


@lg.prob
def one_of(*options: tuple[float, Any]) -> Any:
    """One of the values, each listed after its odds."""
    odds = np.array([odds for odds, _ in options])
    return options[lg.sample(lg.Categorical(odds / odds.sum()))][1]


@lg.prob
def density(size: int) -> float:
    """The share of pairs that are edges: mostly a few edges a vertex, and otherwise anything."""
    if lg.sample(lg.Bernoulli(0.65)):
        return min(lg.sample(log_uniform(0.8, 7)) / (size - 1), 0.9)
    return lg.sample(log_uniform(*lg.sample(one_of((12, (0.06, 0.5)), (1, (0.5, 0.9))))))


def _adjacency(size: int, graph: lg.RandomGraph[Any]) -> np.ndarray:
    return lg.sample(lg.ngraph(size, graph)).adjacency.astype(float)


@lg.prob
def uniform(size: int) -> np.ndarray:
    share = lg.sample(one_of((5, density(size)), (1, lg.Uniform(0.3, 0.75))))
    return _adjacency(size, lg.ErdosRenyi(lg.sample(share)))


@lg.prob
def hubs(size: int) -> np.ndarray:
    """Expected degrees that follow a power law."""
    share, power = lg.sample(density(size)), lg.sample(lg.Uniform(0.3, 0.8))
    scale = share * (1 - power) ** 2
    return _adjacency(size, lg.Graphon(lambda x, y: min(1.0, scale / (x * y + 1e-12) ** power)))


@lg.prob
def blocks(size: int) -> np.ndarray:
    """Communities, from cliques to loose groups, and now and then groups that avoid themselves."""
    count = round(lg.sample(log_uniform(2, max(2.1, size / 3.5))))
    inside = min(lg.sample(log_uniform(0.25, 1.6)), 1.0)
    across = lg.sample(one_of((1, 0.0), (2, inside * lg.sample(log_uniform(0.01, 0.2)))))
    if lg.sample(lg.Bernoulli(0.2)):
        count, inside, across = 2, 0.0, min(lg.sample(log_uniform(0.1, 2.5)), 1.0)
    skew = lg.sample(one_of((1, 1.0), (1, lg.sample(lg.Uniform(1, 3)))))  # Above 1, sizes are uneven.

    def block_of(position: float) -> int:
        return int(position**skew * count)

    graphon = lg.Graphon(lambda x, y: inside if block_of(x) == block_of(y) else across)
    graph = lg.sample(lg.ngraph(size, graphon))
    block = np.array([block_of(vertex.position) for vertex in graph.vertices])
    return graph.adjacency * np.where(
        block[:, None] == block, 1, lg.sample(one_of((2, 1.0), (1, 0.5), (1, -0.5)))
    )


@lg.prob
def geometric(size: int) -> np.ndarray:
    """Neighbours on a circle or a sphere, with couplings that may fade with distance."""
    share = lg.sample(density(size))
    d, theta = lg.sample(one_of((1, (2, math.pi * share)), (3, (3, math.acos(1 - 2 * share)))))
    graph = lg.sample(lg.ngraph(size, lg.Sphere(d, theta)))
    points = np.array(graph.vertices)
    angles = np.arccos(np.clip(points @ points.T, -1, 1))
    return graph.adjacency * np.exp(-angles / theta * lg.sample(one_of((3, 0.0), (1, 1.0), (1, 3.0))))


@lg.prob
def lattice(size: int) -> np.ndarray:
    """The first `size` sites of a chain, a square grid or a cubic one."""
    dimension = lg.sample(one_of((1, 1), (4, 2), (1, 3)))
    side = max(3, round(size ** (1 / dimension)))
    shape = [max(3, math.ceil(size / side ** (dimension - 1))), *[side] * (dimension - 1)]
    couplings = IsingModel.lattice(shape, periodic=lg.sample(lg.Bernoulli(0.5))).couplings
    return np.asarray(couplings @ np.eye(couplings.shape[0]))[:size, :size]


@lg.prob
def grown(size: int) -> np.ndarray:
    """Each vertex joins a few earlier ones, perhaps preferring the popular. One link each makes a tree."""
    rng = lg.sample(lg.random_generator())
    links, preference = lg.sample(one_of((3, 1), (2, 2), (1, 3))), lg.sample(one_of((2, 0), (3, 1), (1, 2)))
    adjacency = np.zeros((size, size))
    for vertex in range(1, size):
        odds = np.maximum(adjacency[:vertex].sum(axis=1), 1) ** preference
        chosen = rng.choice(vertex, min(links, vertex), replace=False, p=odds / odds.sum())
        adjacency[vertex, chosen] = adjacency[chosen, vertex] = 1
    return adjacency


@lg.prob
def fading(size: int) -> np.ndarray:
    """Every pair is coupled, by a power of its distance along a line or in a plane."""
    dimension = lg.sample(one_of((1, 1), (1, 2)))
    side = math.ceil(size ** (1 / dimension))
    points = np.column_stack(np.unravel_index(range(size), [side] * dimension))
    jitter = lg.sample(lg.random_generator()).normal(0, lg.sample(one_of((1, 0.0), (1, 0.7))), points.shape)
    distances = squareform(pdist(points + jitter)).clip(min=1)
    return distances ** -(dimension * lg.sample(lg.Uniform(0.4, 1.8))) * (1 - np.eye(size))


def complete(size: int) -> lg.Prob[np.ndarray]:
    return lg.pure(1 - np.eye(size))


@lg.prob
def structure(size: int) -> np.ndarray:
    """Any of the graphs, at times with some vertices left out of it."""
    kinds = (
        (28, uniform),
        (8, hubs),
        (14, blocks),
        (12, geometric),
        (12, lattice),
        (12, grown),
        (3, fading),
        (12, complete),
    )
    graph = lg.sample(lg.sample(one_of(*kinds))(size))
    joined = lg.sample(lg.random_generator()).random(size) < lg.sample(one_of((15, 1.0), (1, 0.8), (1, 0.4)))
    return graph * np.outer(joined, joined)
