"""A simple graph as arrays, which is all that the samplers see."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Network:
    """`size` nodes, and one row (i, j) with i < j for each edge, in sorted order."""

    size: int
    edges: np.ndarray

    @classmethod
    def joining(cls, size: int, sources: np.ndarray, targets: np.ndarray) -> Self:
        """The network with these edges, less repeats and self-loops."""
        low, high = np.minimum(sources, targets).astype(np.int64), np.maximum(sources, targets)
        codes = np.sort((low * size + high)[low != high])
        codes = codes[np.diff(codes, prepend=-1) != 0]
        return cls(size, np.column_stack(np.divmod(codes, max(size, 1))))

    @property
    def pairs(self) -> int:
        return self.size * (self.size - 1) // 2

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.size)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The symmetric 0/1 matrix."""
        i, j = self.edges.T.astype(np.int32)
        return sparse.csr_array((np.ones(2 * len(i)), (np.r_[i, j], np.r_[j, i])), shape=(self.size,) * 2)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """For kernels: where each node's neighbours start, and then all of them."""
        return self.adjacency.indptr.astype(np.int64), self.adjacency.indices.astype(np.uint32)

    def joined(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether each of these pairs is an edge."""
        codes = np.append(self.edges[:, 0] * self.size + self.edges[:, 1], self.size**2)
        asked = np.minimum(sources, targets).astype(np.int64) * self.size + np.maximum(sources, targets)
        return codes[np.searchsorted(codes, asked)] == asked
