"""Between symmetric matrices and vectors over the pairs, in the order of `np.triu_indices(size, 1)`."""

import math
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=64)
def pair_indices(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of every pair."""
    first, second = np.triu_indices(size, 1)
    return first, second


def to_pairs(matrix: np.ndarray) -> np.ndarray:
    """The entries above the diagonal."""
    return matrix.take(_flat_indices(len(matrix))[0])


def to_matrix(values: np.ndarray) -> np.ndarray:
    """The symmetric matrix with `values` above the diagonal and zeros on it."""
    size = (1 + math.isqrt(1 + 8 * len(values))) // 2
    above, below = _flat_indices(size)
    matrix = np.zeros(size * size, values.dtype)
    matrix[above] = matrix[below] = values
    return matrix.reshape(size, size)


@lru_cache(maxsize=64)
def _flat_indices(size: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = pair_indices(size)
    return first * size + second, second * size + first
