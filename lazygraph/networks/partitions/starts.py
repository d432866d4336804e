"""Warm-up for chains over partitions. Nothing here touches the draws that are kept."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from lazygraph.networks.network import Network
from lazygraph.networks.partitions.chain import BlockModel, Chain, Snapshot
from lazygraph.networks.partitions.dense import rescale_dense_blocks
from lazygraph.networks.spectral import clusters, directions
from lazygraph.support.seeds import Seed, generator, spawn

_SMALL_NETWORK, _SMALL_CLUSTER = 600, 80  # In nodes.


def warm_up(model: BlockModel, signal: np.ndarray, sweeps: int, seed: Seed) -> Snapshot:
    """Start from clusters of the eigenvectors in `signal`, and merge those that are copies."""
    numpy_seed, kernel_seed = spawn(seed, 2)
    rng, n, count = generator(numpy_seed), model.network.size, signal.shape[1]
    label = clusters(directions(signal, rng), count, rng) if count > 1 else np.zeros(n, int)
    # Eigenvectors miss small blocks, and a chain loses a block that it does not need far sooner than it
    # finds one that it lacks. So where there may be small ones, it starts with too many.
    if len(model.block_odds) > 1 and (n <= _SMALL_NETWORK or n < _SMALL_CLUSTER * count):
        label = _subdivided(model.network, label, min(n // 3 + 1, max(2 * count, 200)), rng)
    chain = Chain(model, Snapshot(label, model.fewest_links, np.zeros((3, 2))), kernel_seed)
    for part in range(3):  # The hyperparameters start at the best of a few guesses.
        guesses = np.clip(rng.standard_normal((40 if part else 8, 2)) * 1.5, -4, 4)
        chain.sites[part] = guesses[chain.factor(part, guesses).argmax()]
        chain.factor(part, guesses[:0])
    for share in (0, 1, 2, 4):
        chain.run(2 + sweeps * share // 16, attempts=chain.attempts)
        chain.run(1, attempts=8 * int(chain.counts.used[0]), greedy=True)
        rescale_dense_blocks(chain, rng)
        chain.tune()
    chain.run(sweeps // 4, attempts=chain.attempts)
    return chain.snapshot()


def _subdivided(network: Network, label: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the clusters into cells: the nodes nearest to each of `count` centres, which tend to be hubs."""
    inside = Network(network.size, network.edges[np.equal(*label[network.edges.T])]).adjacency
    centres = np.argsort(rng.exponential(size=network.size) / (network.degrees + 1))[:count]
    nearest = dijkstra(inside, indices=centres, min_only=True, return_predecessors=True)[2]
    return np.where(nearest < 0, -1 - label, nearest)
