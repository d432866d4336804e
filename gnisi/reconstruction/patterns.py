"""A table as its distinct rows, in a form that does not depend on how it was ordered or coded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_BLOCK = 8192  # Rows at a time: few enough for float32 to count them exactly.
_SURELY_SEEN = 7  # What is expected so many times fails to show once in a thousand.


@dataclass(frozen=True)
class Patterns:
    """Distinct rows of spins (0 is missing) and covariates, and how many rows each stands for.

    Where rows are not independent, `inflation` multiplies the variance of each pair's evidence, and its
    diagonal that of each field's.
    """

    spins: np.ndarray
    covariates: np.ndarray
    counts: np.ndarray
    inflation: np.ndarray | None = None

    @classmethod
    def of(cls, spins: np.ndarray, covariates: np.ndarray | None = None) -> "Patterns":
        """Merge equal rows and sort them."""
        covariates = np.empty((len(spins), 0)) if covariates is None else np.ascontiguousarray(covariates)
        parts = [np.packbits(spins > 0, axis=1), np.packbits(spins == 0, axis=1), covariates.view(np.uint8)]
        keys = np.ascontiguousarray(np.hstack(parts))
        _, first, counts = np.unique(
            keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_counts=True
        )
        return cls(spins[first], covariates[first], counts.astype(float))

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.spins.shape[1]

    @property
    def rows(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def complete(self) -> bool:
        return bool(self.spins.all())

    @cached_property
    def tallies(self) -> "Tallies":
        return Tallies.of(self.spins, self.counts)

    @cached_property
    def confounded(self) -> np.ndarray:
        """The part of the spins' covariance that the centred covariates account for."""
        if not self.covariates.size:
            return np.zeros((self.size, self.size))
        weighted, tallies = self.covariates.T * self.counts, self.tallies
        cross = weighted @ self.spins - weighted @ np.abs(self.spins) * tallies.means
        cross /= tallies.together.diagonal()
        return cross.T @ np.linalg.lstsq(weighted @ self.covariates / self.rows, cross)[0]


@dataclass(frozen=True)
class Tallies:
    """Sums over the rows where both of a pair were observed: of 1, of the first spin, and of the product."""

    together: np.ndarray
    sums: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, spins: np.ndarray, counts: np.ndarray | None = None) -> "Tallies":
        together, sums, products = np.zeros((3, spins.shape[1], spins.shape[1]))
        for start in range(0, len(spins), _BLOCK):
            block = spins[start : start + _BLOCK].astype(np.float32 if counts is None else float)
            weights = np.ones(len(block), np.float32) if counts is None else counts[start : start + _BLOCK]
            weighted = block.T * weights
            products += weighted @ block
            if block.all():
                together += weights.sum()
                sums += weighted.sum(axis=1)[:, None]
            else:
                together += np.abs(weighted) @ np.abs(block)
                sums += weighted @ np.abs(block)
        return cls(together, sums, products)

    @property
    def means(self) -> np.ndarray:
        return self.sums.diagonal() / np.maximum(self.together.diagonal(), 1e-9)

    @property
    def covariance(self) -> np.ndarray:
        """Each pair's covariance over its own rows, so with missing cells it may not be positive definite."""
        together = np.maximum(self.together, 1e-9)
        return self.products / together - self.sums * self.sums.T / together**2

    @property
    def shared_variation(self) -> np.ndarray:
        """The share of the first spin's sum of squares that lies within the rows that also hold the second.

        With cells missing at random that is the share of its rows. It is 0 where one of the first spin's
        values hides the second. One made-up rare value steadies it.
        """
        rows = self.together.diagonal()[:, None]
        squares = self.together * (1 + 4 / rows) - self.sums**2 / np.maximum(self.together, 1e-9)
        return squares / squares.diagonal()[:, None]

    @property
    def screened(self) -> np.ndarray:
        """The pairs in which one spin is observed for only one value of the other, and not by chance."""
        expected = self.together * (1 - self.means[:, None] * np.sign(self.sums)) / 2  # Of the other value.
        one_sided = (np.abs(self.sums) == self.together) & (expected >= _SURELY_SEEN)
        return one_sided | one_sided.T

    @property
    def cells(self) -> np.ndarray:
        """Each pair's two-by-two table: the counts of ++, --, +- and -+ along the first axis."""
        same, differing = self.together + self.products, self.together - self.products
        total, gap = self.sums + self.sums.T, self.sums - self.sums.T
        return np.maximum(np.stack([same + total, same - total, differing + gap, differing - gap]) / 4, 0)


def centred(spins: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """Each cell less its mean, by default its column's, and 0 where it is missing."""
    if means is None:
        means = spins.sum(axis=0) / np.count_nonzero(spins, axis=0).clip(min=1)
    return (spins - means.astype(np.float32)) * (spins != 0)


def canonical_columns(spins: np.ndarray, tallies: Tallies) -> tuple[np.ndarray, np.ndarray]:
    """An order and signs that make `(spins * signs)[:, order]` the same however the columns came.

    The graph network is equivariant by itself. This makes rounding and Monte Carlo steps so too.
    """
    lean = tallies.sums.diagonal().copy()
    if not lean.all():  # A column split exactly in half takes its sign from a third moment.
        third = np.zeros(len(lean))
        for start in range(0, len(spins), _BLOCK):
            block = spins[start : start + _BLOCK].astype(float)
            third += ((block @ tallies.products) * block).sum(axis=1) @ block
        lean = np.where(lean == 0, third, lean)
    keys = [
        np.abs(tallies.products).sum(axis=1),
        (tallies.products**2).sum(axis=1),
        np.abs(tallies.sums).sum(axis=1),
    ]
    return np.lexsort([np.abs(tallies.products) @ keys[0], *keys]), np.where(lean < 0, -1, 1).astype(np.int8)
