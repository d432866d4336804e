"""Warm-up for chains over partitions. Nothing here touches the draws that are kept."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from lazygraph.networks.checks import triangles
from lazygraph.networks.network import Network
from lazygraph.networks.partitions.chain import BlockModel, Chain, Snapshot
from lazygraph.networks.partitions.dense import rescale_dense_blocks
from lazygraph.networks.spectral import Spectrum, clusters, directions
from lazygraph.support.seeds import Seed, generator, spawn

_SMALL_CLUSTER = 80  # In nodes.


def warm_up(model: BlockModel, spectrum: Spectrum | None, sweeps: int, seed: Seed) -> Snapshot:
    """Start from clusters of the eigenvectors, if any, and merge those that are copies."""
    numpy_seed, kernel_seed = spawn(seed, 2)
    rng, n = generator(numpy_seed), model.network.size
    label, count = np.zeros(n, int), spectrum.signal.shape[1] if spectrum else 1
    if spectrum and count > 1:
        label = clusters(directions(spectrum.signal, rng), count, rng)
    # Eigenvectors miss small blocks, and a chain loses one that it does not need far sooner than it finds
    # one that it lacks. So where there may be small ones, it starts with too many.
    if (
        fine := spectrum
        and spectrum.structured
        and n < _SMALL_CLUSTER * count
        and _is_clustered(model.network)
    ):
        label = _subdivided(model.network, label, min(n // 3 + 1, max(2 * count, 200)), rng)
    # Many isolated nodes start in their own block. As unpopular members of others, they would seldom leave.
    if apart := spectrum and _has_extra_isolates(model.network):
        label = np.where(model.network.degrees > 0, label, label.max() + 1)
    chain = Chain(model, Snapshot(label, model.fewest_links, np.zeros((3, 2))), kernel_seed)
    for part in range(3):  # The hyperparameters start at the best of a few guesses.
        guesses = np.clip(rng.standard_normal((40 if part else 8, 2)) * 1.5, -4, 4)
        chain.sites[part] = guesses[chain.factor(part, guesses).argmax()]
        chain.factor(part, guesses[:0])
    if fine or apart:  # Under a poor guess, the cells would dissolve at once.
        chain.fit_hyperparameters(20)
    for share in (0, 1, 2, 4):
        chain.run(2 + sweeps * share // 16, attempts=chain.attempts)
        if share == 4 or not fine:
            chain.run(1, attempts=8 * int(chain.counts.used[0]), greedy=True)
        rescale_dense_blocks(chain, rng)
        chain.tune()
    chain.run(sweeps // 4, attempts=chain.attempts)
    return chain.snapshot()


def _is_clustered(network: Network) -> bool:
    """Whether many paths of two edges close into triangles, as they do where blocks are small and dense."""
    return 3 * triangles(network) > 0.15 * (network.degrees * (network.degrees - 1) / 2).sum()


def _has_extra_isolates(network: Network) -> bool:
    """Whether far more nodes have no edge than the counts with one and two edges suggest (Chao's bound)."""
    none, one, two = np.bincount(network.degrees, minlength=3)[:3]
    return bool(none > 10 + 2 * max(one, one**2 / (2 * two + 2)))


def _subdivided(network: Network, label: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the clusters into cells: the nodes nearest to each of `count` centres, which tend to be hubs."""
    inside = Network(network.size, network.edges[np.equal(*label[network.edges.T])]).adjacency
    centres = np.argsort(rng.exponential(size=network.size) / (network.degrees + 1))[:count]
    nearest = dijkstra(inside, indices=centres, min_only=True, return_predecessors=True)[2]
    return np.where(nearest < 0, -1 - label, nearest)
