"""Eigenvectors and clusters of a network. They only start chains, so they can be rough."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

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
        return self.vectors[:, abs(self.values) > self.noise]


def spectrum(network: Network, rng: np.random.Generator) -> Spectrum:
    """The outer eigenpairs of the adjacency matrix, scaled by regularised degrees (Qin and Rohe 2013)."""
    n = network.size
    scale = sparse.diags_array((network.degrees + max(network.degrees.mean() / 2, 1.0)) ** -0.5)
    matrix = sparse.csr_array(scale @ network.adjacency @ scale, dtype=np.float32)
    # A random symmetric matrix's spectrum ends at twice the root of a row's sum of squares. Sparse rows
    # push that out by about 1 / (2 × degree).
    squares = matrix.multiply(matrix).sum(axis=1)
    typical = float(squares @ squares) / max(float(squares.sum()), 1e-30)
    noise = 2 * np.sqrt(typical) * (1 + 0.2 / max(network.degrees.mean(), 1.0))
    if n <= _DENSE:
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        vectors = np.empty((n, 0), np.float32)
        widest = max(16, min(256, n // 8, _MOST_ENTRIES // n))
        while True:
            extra = min(max(16, vectors.shape[1]), widest - vectors.shape[1])
            block = np.hstack([vectors, rng.standard_normal((n, extra), np.float32)])
            values, vectors = _filtered(matrix, block, 0.9 * noise)
            if (abs(values) > noise).sum() < 0.8 * len(values) or len(values) == widest:
                break
    return Spectrum(values[::-1], vectors[:, ::-1], noise)


def _filtered(matrix: sparse.csr_array, block: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration with Chebyshev polynomials, which stay small on ±`edge` and grow quickly outside."""
    edge = max(edge, 0.02)
    doubled = matrix * np.float32(2 / edge)
    # The values are at most 1, and float32 vectors can bear a growth of about e^7 between orthogonalisations.
    degree = int(np.clip(7 / np.arccosh(max(1 / edge, 1.05)), 2, 12))
    for _ in range(-(-24 // degree)):
        checkpoint()
        before, block = block, doubled @ block / 2
        for _ in range(degree - 1):
            before, block = block, doubled @ block - before
        wide = block.astype(float)
        lengths, axes = np.linalg.eigh(wide.T @ wide)
        block = (wide @ (axes / np.sqrt(np.maximum(lengths, 1e-14 * lengths[-1])))).astype(np.float32)
    values, axes = np.linalg.eigh(block.T @ (matrix @ block))
    return values, block @ axes


def directions(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row scaled to length one. A row of zeros gets a random direction."""
    points = points + 1e-7 * rng.standard_normal(points.shape, np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels from k-means on unit vectors, seeded by greedy k-means++ on a sample of them."""
    sample = points[rng.permutation(len(points))[: 40 * count]]
    centres, gaps = [sample[0]], np.maximum(1 - sample @ sample[0], 1e-6)
    for _ in range(count - 1):
        total = np.cumsum(gaps, dtype=float)
        tries = sample[np.searchsorted(total, rng.random(6) * total[-1])]
        after = np.clip(1 - tries @ sample.T, 1e-6, gaps)
        best = after.sum(axis=1).argmin()
        centres.append(tries[best])
        gaps = after[best]
    means, n = np.array(centres), len(points)
    for _ in range(8):
        checkpoint()
        labels = (points @ means.T).argmax(axis=1)
        members = sparse.csc_array((np.ones(n, points.dtype), labels, np.arange(n + 1)), shape=(count, n))
        means = directions(members @ points, rng)
    return labels
