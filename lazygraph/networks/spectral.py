"""Eigenvectors, coordinates and clusters of a network. They only start chains, so they can be rough."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigvalsh_tridiagonal
from scipy.sparse.csgraph import dijkstra

from lazygraph.networks.network import Network
from lazygraph.support.parallel import checkpoint

_DENSE = 300  # Up to this many nodes, a full decomposition is quickest.
_MOST_ENTRIES = 15_000_000  # In the block of vectors being iterated.


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenpairs, largest value first, and the size of value that a graph without structure would reach."""

    values: np.ndarray
    vectors: np.ndarray
    noise: float

    @property
    def signal(self) -> np.ndarray:
        """The vectors that stand out of the noise, at either end."""
        return self.vectors[:, (self.values > self.noise) | (self.values < -1.03 * self.noise)]

    @property
    def structured(self) -> bool:
        """Whether any vector but the first, which follows the degrees, stands out clearly."""
        return bool((abs(self.values[1:]) > 1.06 * self.noise).any())


def spectrum(network: Network, rng: np.random.Generator) -> Spectrum:
    """The outer eigenpairs of the adjacency matrix, scaled by regularised degrees (Qin and Rohe 2013)."""
    n = network.size
    matrix = _scaled(network)
    # Shuffling the edges' ends keeps the degrees and destroys all else.
    noise = _lowest(_scaled(Network.joining(n, *rng.permutation(network.edges.ravel()).reshape(2, -1))), rng)
    if n <= _DENSE:
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        vectors = np.empty((n, 0), np.float32)
        widest = max(16, min(256, n // 8, _MOST_ENTRIES // n))
        while True:
            extra = min(max(16, vectors.shape[1]), widest - vectors.shape[1])
            block = np.hstack([vectors, rng.standard_normal((n, extra), np.float32)])
            values, vectors = _filtered(matrix, block, 0.95 * noise)
            if (abs(values) > noise).sum() < 0.8 * len(values) or len(values) == widest:
                break
    return Spectrum(values[::-1], vectors[:, ::-1], noise)


def _scaled(network: Network) -> sparse.csr_array:
    scale = (network.degrees + max(network.degrees.mean(), 1.0)) ** -0.5
    matrix = network.adjacency.astype(np.float32)
    matrix.data *= np.repeat(scale, network.degrees) * scale[matrix.indices]
    return matrix


def _lowest(matrix: sparse.csr_array, rng: np.random.Generator) -> float:
    """The size of the lowest eigenvalue, by a few Lanczos steps."""
    before, vector = np.zeros(matrix.shape[0]), rng.standard_normal(matrix.shape[0])
    vector /= np.linalg.norm(vector)
    diagonal, beside = [], [0.0]
    for _ in range(40):
        image = matrix @ vector - beside[-1] * before
        diagonal.append(image @ vector)
        image -= diagonal[-1] * vector
        beside.append(float(np.linalg.norm(image)))
        if beside[-1] < 1e-6:
            break
        before, vector = vector, image / beside[-1]
    return max(-float(eigvalsh_tridiagonal(diagonal, beside[1:-1])[0]), 0.02)


def _filtered(matrix: sparse.csr_array, block: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration with Chebyshev polynomials, which stay small on ±`edge` and grow quickly outside."""
    doubled = matrix * np.float32(2 / edge)
    # The values are at most 1, and float32 vectors can bear a growth of about e^7 between orthogonalisations.
    degree = int(np.clip(7 / np.arccosh(max(1 / edge, 1.05)), 2, 12))
    for _ in range(-(-32 // degree)):
        checkpoint()
        before, block = block, doubled @ block / 2
        for _ in range(degree - 1):
            before, block = block, doubled @ block - before
        wide = block.astype(float)
        lengths, axes = np.linalg.eigh(wide.T @ wide)
        block = (wide @ (axes / np.sqrt(np.maximum(lengths, 1e-14 * lengths[-1])))).astype(np.float32)
    values, axes = np.linalg.eigh(block.T @ (matrix @ block))
    return values, block @ axes


def geodesic_axes(network: Network, rng: np.random.Generator) -> np.ndarray:
    """Coordinates, widest first, from scaling path lengths to a few landmarks.

    They suit geometric graphs, whose eigenvectors gather in the crowded places. An edge is long if its ends
    share few neighbours, so that stray edges make no short cuts.
    """
    matrix, degrees = network.adjacency, network.degrees
    i, j = network.edges.T
    bits = np.packbits(matrix.astype(bool).toarray(), axis=1)
    parts = np.array_split(network.edges, 1 + len(i) // 10_000)
    shared = np.concatenate(
        [np.bitwise_count(bits[a] & bits[b]).sum(axis=1) for a, b in map(np.transpose, parts)]
    )
    overlap = (shared + 0.5) / np.sqrt(degrees[i] * degrees[j])
    lengths = sparse.csr_array((1 / overlap, network.edges.T.astype(np.int32)), shape=matrix.shape)
    distance = dijkstra(lengths, directed=False, indices=rng.permutation(network.size)[:100])
    far = np.quantile(distance[np.isfinite(distance)], 0.98) + 1e-9
    closeness = np.cos(np.pi * np.minimum(distance / far, 1))
    closeness -= closeness.mean(axis=0)
    return np.linalg.svd(closeness - closeness.mean(axis=1, keepdims=True), full_matrices=False)[2].T


def directions(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row scaled to length one. A row of zeros gets a random direction."""
    points = points + 1e-7 * rng.standard_normal(points.shape, np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels from k-means on unit vectors. Finding too many and joining the closest misses fewer."""
    sample = points[rng.permutation(len(points))[: 50 * count]]
    centres, gaps = [sample[0]], np.maximum(1 - sample @ sample[0], 1e-6)
    for _ in range(count + count // 2):  # Greedy k-means++.
        total = np.cumsum(gaps, dtype=float)
        tries = sample[np.searchsorted(total, rng.random(6) * total[-1])]
        after = np.clip(1 - tries @ sample.T, 1e-6, gaps)
        best = after.sum(axis=1).argmin()
        centres.append(tries[best])
        gaps = after[best]
    labels, means = _lloyd(sample, np.array(centres), rng)
    groups = fcluster(linkage(means, "average"), count, "maxclust") - 1
    return _lloyd(points, _means(sample, groups[labels], count, rng), rng)[0]


def _lloyd(points: np.ndarray, means: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    for _ in range(6):
        checkpoint()
        labels = (points @ means.T).argmax(axis=1)
        means = _means(points, labels, len(means), rng)
    return labels, means


def _means(points: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    n = len(points)
    members = sparse.csc_array((np.ones(n, points.dtype), labels, np.arange(n + 1)), shape=(count, n))
    return directions(members @ points, rng)
