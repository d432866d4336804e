"""Posterior predictive checks: does the network look like those that the fit simulates?"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr

from lazygraph.networks.arithmetic import entry
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.seeds import Seed, generator, spawn

STATISTICS = ("degree spread", "largest degree", "triangles", "mean path length")
LEVEL = 0.005  # With four checks, a right model fails one on at most 2% of networks.


@dataclass(frozen=True, eq=False)
class Check:
    """A statistic of the network, beside the middle 90% of its values in simulated networks."""

    name: str
    observed: float
    lower: float
    upper: float
    p_value: float
    simulated: np.ndarray = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.p_value >= LEVEL


def predictive_checks(posterior: Posterior, plan: Plan) -> tuple[Check, ...]:
    """Check degrees, triangles and path lengths."""
    network = posterior.network
    seeds, cost = spawn(plan.seed, 4), network.size + len(network.edges)
    # Paths start at every node of a small network, and at the same few of a large one in every run.
    sources = generator(0).permutation(network.size)[: max(200_000 // cost, 32)]
    each = int(np.clip(400_000 / cost, 20, 100)) // len(seeds)

    def simulate(seed: Seed) -> list[list[float]]:
        rng = generator(seed)
        return [statistics(posterior.simulate(rng), sources) for _ in range(each)]

    simulated = np.concatenate(parallel_map(simulate, seeds))
    return tuple(map(_check, STATISTICS, statistics(network, sources), simulated.T))


def _check(name: str, observed: float, simulated: np.ndarray) -> Check:
    count = len(simulated)
    tail = (min((simulated <= observed).sum(), (simulated >= observed).sum()) + 1) / (count + 1)
    if not simulated.min() <= observed <= simulated.max():
        # Ranks cannot say how far outside it lies. Roots make counts roughly normal, with an sd of at least
        # a half for rare ones.
        roots, whole = np.sqrt(simulated), name in ("largest degree", "triangles")
        sd = max(roots.std(ddof=1), 0.5 if whole and roots.max() < 3 else 0.01 * roots.mean(), 1e-9)
        tail = min(tail, stdtr(count - 1, -abs(np.sqrt(observed) - roots.mean()) / sd))
    lower, upper = np.quantile(simulated, [0.05, 0.95])
    return Check(name, observed, float(lower), float(upper), min(2 * float(tail), 1.0), simulated)


def statistics(network: Network, sources: np.ndarray) -> list[float]:
    """The `STATISTICS`. The mean path length is over the pairs that a path joins, from `sources`."""
    checkpoint()
    degrees, work = network.degrees, np.empty((2, network.size), np.int64)
    path = _mean_path(*network.neighbours, sources, work)
    return [float(degrees.std()), float(degrees.max()), triangles(network), path]


def triangles(network: Network) -> float:
    """How many there are."""
    nodes = np.arange(network.size)
    return _triangles(*network.neighbours, network.degrees * network.size + nodes, np.empty_like(nodes))


@entry
def _triangles(starts: np.ndarray, neighbours: np.ndarray, rank: np.ndarray, mark: np.ndarray) -> float:
    """Each is found from its node of highest `rank`. Ranking by degree bounds the work by edges^1.5."""
    count = 0
    for i in range(len(mark)):
        mark[i] = -1
    for i in range(len(mark)):
        for k in range(starts[i], starts[i + 1]):
            if rank[neighbours[k]] < rank[i]:
                mark[neighbours[k]] = i
        for k in range(starts[i], starts[i + 1]):
            j = neighbours[k]
            if mark[j] == i:
                for m in range(starts[j], starts[j + 1]):
                    count += mark[neighbours[m]] == i
    return count / 2


@entry
def _mean_path(starts: np.ndarray, neighbours: np.ndarray, sources: np.ndarray, work: np.ndarray) -> float:
    distance, queue = work[0], work[1]
    total = reached = 0
    for source in sources:
        for i in range(len(distance)):
            distance[i] = -1
        distance[source], queue[0], done, found = 0, source, 0, 1
        while done < found:
            i = queue[done]
            done += 1
            total += distance[i]
            for k in range(starts[i], starts[i + 1]):
                j = neighbours[k]
                if distance[j] < 0:
                    distance[j], queue[found] = distance[i] + 1, j
                    found += 1
        reached += found - 1
    return total / max(reached, 1)
