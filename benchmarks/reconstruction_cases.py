"""The simulated problems of the reconstruction benchmark. They share no code with the training prior."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import networkx as nx
import numpy as np
from scipy.spatial.distance import pdist, squareform

import gnisi

Random = np.random.Generator


def _adjacency(graph: nx.Graph) -> np.ndarray:
    return nx.to_numpy_array(graph, nodelist=sorted(graph))


def _signs(size: int, rng: Random) -> np.ndarray:
    return rng.choice([-1, 1], (size, size))


def _grid(size: int) -> np.ndarray:
    return _adjacency(nx.grid_2d_graph(math.isqrt(size), math.isqrt(size)))


def _distances(size: int) -> np.ndarray:
    return np.abs(np.subtract.outer(range(size), range(size))).clip(min=1)


def _random(size: int, rng: Random) -> np.ndarray:
    return (rng.random((size, size)) < 3 / size) * _signs(size, rng) * rng.uniform(0.2, 0.6, (size, size))


def _hubs(size: int, rng: Random) -> np.ndarray:
    graph = _adjacency(nx.barabasi_albert_graph(size, 2, seed=rng))
    return graph * _signs(size, rng) * rng.uniform(0.15, 0.45, (size, size))


def _blocks(size: int, rng: Random) -> np.ndarray:
    block = np.arange(size) % math.isqrt(size)
    chance = np.where(block[:, None] == block, 0.8, 0.02)
    return (rng.random((size, size)) < chance) * rng.uniform(0.5, 1.5, (size, size)) / math.isqrt(size)


def _geometric(size: int, rng: Random) -> np.ndarray:
    graph = nx.random_geometric_graph(size, math.sqrt(1.6 / size), seed=rng)
    return _adjacency(graph) * rng.uniform(0.1, 0.35, (size, size))


def _hopfield(size: int, rng: Random) -> np.ndarray:
    patterns = rng.choice([-1, 1], (size, 3))
    return 0.8 * patterns @ patterns.T / size


def _small_world(size: int, rng: Random) -> np.ndarray:
    return _adjacency(nx.watts_strogatz_graph(size, 4, 0.2, seed=rng)) * rng.normal(0.25, 0.1, (size, size))


def _regular(size: int, rng: Random) -> np.ndarray:
    graph = _adjacency(nx.random_regular_graph(4, size, seed=rng))
    return graph * _signs(size, rng) * rng.choice([0.2, 0.5], (size, size))


def _triangular(size: int, rng: Random) -> np.ndarray:
    side = math.isqrt(size)
    graph = nx.grid_2d_graph(side, side)
    graph.add_edges_from(((x, y), (x + 1, y + 1)) for x in range(side - 1) for y in range(side - 1))
    return _adjacency(graph) * -rng.uniform(0.2, 0.4, (size, size))


def _neurons(size: int, rng: Random) -> np.ndarray:
    """A fifth of the cells inhibit: they have more partners, and all their couplings are negative."""
    inhibits = np.arange(size) % 5 == 0
    either = inhibits[:, None] | inhibits
    linked = rng.random((size, size)) < np.where(either, 5, 2.5) / size
    return linked * np.where(either, -1, 1) * rng.lognormal(math.log(0.25), 0.5, (size, size))


def _comorbid(size: int, rng: Random) -> np.ndarray:
    """Each variable belongs to one small clique, and a few belong to two."""
    member = np.arange(size)[:, None] // 4 == np.arange(math.ceil(size / 4))
    member |= rng.random(member.shape) < 1 / size
    return (member @ member.T) * rng.exponential(0.2, (size, size))


def _layers(size: int, rng: Random) -> np.ndarray:
    """Each of a row of layers is coupled only to the next, as in a deep Boltzmann machine."""
    layer = np.arange(size) // math.isqrt(size)
    linked = (np.abs(layer[:, None] - layer) == 1) & (rng.random((size, size)) < 2 / math.isqrt(size))
    return linked * _signs(size, rng) * rng.triangular(0.05, 0.3, 0.6, (size, size))


def _hierarchy(size: int, rng: Random) -> np.ndarray:
    """Dyson's model: the leaves of a binary tree, all coupled, and less for each level up to their fork."""
    levels = np.frexp(np.arange(size)[:, None] ^ np.arange(size))[1]
    return 0.9 / 3.0**levels


def _normal(share: float, sd: float, size: int, rng: Random) -> np.ndarray:
    return (rng.random((size, size)) < share) * rng.normal(0, sd, (size, size))


def _tree(size: int, rng: Random) -> np.ndarray:
    graph = _adjacency(nx.random_labeled_tree(size, seed=rng))
    return graph * _signs(size, rng) * rng.uniform(0.3, 0.8, (size, size))


def _factor(size: int, rng: Random) -> np.ndarray:
    loadings = rng.uniform(0.4, 1.4, size)
    return np.outer(loadings, loadings) / size


def _bipartite(size: int, rng: Random) -> np.ndarray:
    hidden = np.arange(size) < size // 4
    return (hidden[:, None] != hidden) * rng.normal(0, 1.5 / math.sqrt(size), (size, size))


def _cut_off(size: int, rng: Random) -> np.ndarray:
    distances = squareform(pdist(rng.random((size, 2)))) * math.sqrt(size / 2)
    return (distances < 1) * 0.45 * np.exp(-1.5 * distances)


def _factions(size: int, rng: Random) -> np.ndarray:
    """Three groups, with friends inside and a few enemies outside."""
    inside = np.arange(size)[:, None] % 3 == np.arange(size) % 3
    linked = rng.random((size, size)) < np.where(inside, 10, 1) / size
    return linked * np.where(inside, 1, -1) * rng.uniform(0.15, 0.35, (size, size))


def _frustrated(size: int, rng: Random) -> np.ndarray:
    """A chain whose neighbours agree, and whose next neighbours disagree."""
    return 0.5 * (_distances(size) == 1) - 0.2 * (_distances(size) == 2)


def _clustered_hubs(size: int, rng: Random) -> np.ndarray:
    graph = _adjacency(nx.powerlaw_cluster_graph(size, 2, 0.5, seed=rng))
    return graph * rng.laplace(0, 0.22, (size, size))


@dataclass(frozen=True)
class Family:
    """Couplings at inverse temperature 1, of which the upper triangle counts.

    Where a family `fades`, every pair is coupled, but most by a small part of their standard error.
    """

    name: str
    couplings: Callable[[int, Random], np.ndarray]
    sparse: bool
    in_training: bool = True
    rare_events: bool = False
    fades: bool = False


FAMILIES = [
    Family("sparse random", _random, sparse=True),
    Family("lattice ferromagnet", lambda size, rng: 0.3 * _grid(size), sparse=True),
    Family("lattice spin glass", lambda size, rng: 0.4 * _grid(size) * _signs(size, rng), sparse=True),
    Family("hubs", _hubs, sparse=True),
    Family("geometric", _geometric, sparse=True),
    Family("rare events", _geometric, sparse=True, rare_events=True),
    Family("blocks", _blocks, sparse=False),
    Family(
        "quarter of the pairs", lambda size, rng: _normal(0.25, 2 / math.sqrt(size), size, rng), sparse=False
    ),
    Family("dense spin glass", lambda size, rng: rng.normal(0, size**-0.5, (size, size)), sparse=False),
    Family("Hopfield", _hopfield, sparse=False),
    Family("power-law chain", lambda size, rng: 0.35 / _distances(size) ** 1.5, sparse=False, fades=True),
    Family("tenth of the pairs", partial(_normal, 0.1, 0.4), sparse=True),
    Family(
        "half of the pairs", lambda size, rng: _normal(0.5, 1.3 / math.sqrt(size), size, rng), sparse=False
    ),
    Family("tree", _tree, sparse=True),
    Family("fading to a cut-off", _cut_off, sparse=True),
    Family("factions", _factions, sparse=True),
    Family("bipartite", _bipartite, sparse=False),
    Family("one factor", _factor, sparse=False),
    Family("rivals", lambda size, rng: -rng.uniform(2, 6, (size, size)) / size, sparse=False),
    Family("small world", _small_world, sparse=True, in_training=False),
    Family("regular, two sizes", _regular, sparse=True, in_training=False),
    Family("triangular antiferromagnet", _triangular, sparse=True, in_training=False),
    Family("excitation and inhibition", _neurons, sparse=True, in_training=False),
    Family("overlapping cliques", _comorbid, sparse=True, in_training=False),
    Family("layers", _layers, sparse=True, in_training=False),
    Family("hierarchy", _hierarchy, sparse=False, in_training=False, fades=True),
    Family("frustrated chain", _frustrated, sparse=True, in_training=False),
    Family("clustered hubs", _clustered_hubs, sparse=True, in_training=False),
]
# Variables, rows and inverse temperature.
SETTINGS = [(16, 500, 0.7), (25, 4000, 1.4), (36, 400, 1.3), (64, 1000, 0.8)]


@dataclass(frozen=True)
class Case:
    family: Family
    size: int
    rows: int
    beta: float
    repeat: int = 0

    @property
    def name(self) -> str:
        return f"{self.family.name}, {self.size} × {self.rows}, β = {self.beta}"

    def model(self) -> gnisi.IsingModel:
        """The truth, which does not depend on the number of rows."""
        rng = np.random.default_rng([zlib.crc32(self.family.name.encode()), self.size, self.repeat])
        couplings = np.triu(self.beta * self.family.couplings(self.size, rng), 1)
        couplings += couplings.T
        fields = rng.normal(0, 0.2 * self.beta, self.size)
        if self.family.rare_events:  # Each variable is up in about one row of ten.
            fields += 0.8 * couplings.sum(axis=1) - 1.3
        return gnisi.IsingModel(couplings, fields)

    def spins(self) -> np.ndarray:
        return self.model().sample(self.rows, seed=self.repeat).astype(np.int8)


def cases(repeat: int = 0) -> Iterator[Case]:
    """Every family in every setting."""
    for family, setting in itertools.product(FAMILIES, SETTINGS):
        yield Case(family, *setting, repeat)
