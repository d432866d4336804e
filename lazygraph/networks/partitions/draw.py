"""One draw of a partition, and the posterior of the rates and popularities given it."""

from dataclasses import dataclass

import numpy as np

from lazygraph.networks.partitions.counts import BETWEEN, INSIDE, POPULARITY


@dataclass(frozen=True, eq=False)
class Draw:
    """A partition, with what the posterior of the rates and popularities needs."""

    label: np.ndarray
    degree: np.ndarray
    links: np.ndarray
    hyper: np.ndarray

    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """The shape and rate of each pair of blocks' gamma posterior."""
        size = np.bincount(self.label)
        inside = np.eye(len(size), dtype=bool)
        shape, rate = (np.where(inside, self.hyper[INSIDE, k], self.hyper[BETWEEN, k]) for k in range(2))
        return shape + self.links, rate + np.outer(size, size) / (1 + inside)

    def popularity(self, rng: np.random.Generator | None = None) -> np.ndarray:
        """A draw of each node's popularity, or without `rng` its mean."""
        if not self.hyper[POPULARITY, 0]:
            return np.ones(len(self.label))
        weight = self.hyper[POPULARITY, 0] + self.degree
        weight = weight if rng is None else rng.gamma(weight) + 1e-300
        return weight * (np.bincount(self.label) / np.bincount(self.label, weight))[self.label]

    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """E[1 − exp(−λ)], taking λ = θᵢ θⱼ ω as a gamma variable with the right mean and variance."""
        shape, rate = self.rates()
        pair = self.label[sources].astype(np.int64) * len(shape) + self.label[targets]
        mean, moment = (shape / rate).ravel()[pair], (1 + 1 / shape).ravel()[pair]  # E[λ²] / E[λ]²
        if a := self.hyper[POPULARITY, 0]:
            weight, theta = a + self.degree, self.popularity()
            own = (1 + 1 / weight) / (1 + 1 / np.bincount(self.label, weight))[self.label]
            mean *= theta[sources] * theta[targets]
            moment *= own[sources] * own[targets]
        return -np.expm1(-np.log1p(mean * (moment - 1)) / (moment - 1))
