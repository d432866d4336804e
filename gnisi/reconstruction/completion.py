"""Gibbs chains that fill in a table's missing cells."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from gnisi.reconstruction.patterns import Patterns, Tallies

_MOST_COPIES = 8
_SPARE_ROWS = 1000  # Incomplete rows are copied up to about this many, since short arrays waste time.
_WARM_UP = 2  # Sweeps after the model has changed.


class Completion:
    """In `patterns` each incomplete row of the table appears `copies` times, and `filled` has no gaps.

    The gaps start from their own column's frequencies.
    """

    def __init__(self, table: Patterns, rng: np.random.Generator) -> None:
        self._rng, incomplete = rng, ~table.spins.all(axis=1)
        self.copies = int(np.clip(_SPARE_ROWS / table.counts[incomplete].sum(), 1, _MOST_COPIES))
        self._repeats = np.where(incomplete, np.ceil(table.counts).astype(int) * self.copies, 1)
        spins, covariates, counts = (
            np.repeat(array, self._repeats, axis=0)
            for array in (table.spins, table.covariates, table.counts / self._repeats)
        )
        self.patterns, self.filled = Patterns(spins, covariates, counts), spins.copy()
        self._gaps = [np.flatnonzero(column == 0) for column in spins.T]
        for index, mean in enumerate(table.tallies.means):
            self._draw(index, mean)

    def sweep(self, coefficients: np.ndarray, means: np.ndarray, total: np.ndarray | None = None) -> None:
        """Redraw every gap under regressions with symmetric couplings, and add its mean to `total`."""
        size, single = self.patterns.size, coefficients.astype(np.float32)
        offsets = (coefficients[:, size] - coefficients[:, :size] @ means).astype(np.float32)
        for index, rows in enumerate(self._gaps):
            field = self.filled.take(rows, axis=0) @ single[index, :size] + offsets[index]
            if self.patterns.covariates.size:
                field += self.patterns.covariates[rows] @ single[index, size + 1 :]
            expected = np.tanh(field)
            self._draw(index, expected)
            if total is not None:
                total[rows, index] += expected

    def draws(
        self, coefficients: np.ndarray, means: np.ndarray, count: int, total: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """`filled` after each of `count` sweeps, which follow a warm-up that adds nothing to `total`."""
        for _ in range(_WARM_UP):
            self.sweep(coefficients, means)
        for _ in range(count):
            self.sweep(coefficients, means, total)
            yield self.filled

    def tallies(self, couplings: np.ndarray, fields: np.ndarray, sweeps: int) -> Tallies:
        """The filled-in table's tallies under a model without covariates, as a mean over `sweeps` draws."""
        total = np.zeros((3, *couplings.shape))
        for filled in self.draws(np.column_stack([couplings, fields]), np.zeros_like(fields), sweeps):
            total += astuple(Tallies.of(filled, self.patterns.counts))
        return Tallies(*total / sweeps)

    def one_each(self) -> np.ndarray:
        """One filled-in copy of each row of the table."""
        return self.filled[self._repeats.cumsum() - 1]

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """For each row of the table, the mean of `values` over its copies."""
        sums = np.add.reduceat(values, self._repeats.cumsum() - self._repeats)
        return np.divide(sums, self._repeats[:, None], out=sums)

    def _draw(self, index: int, expected: np.ndarray | float) -> None:
        rows = self._gaps[index]
        up = 2 * self._rng.random(len(rows), np.float32) - 1 < expected
        self.filled[rows, index] = 2 * up.view(np.int8) - 1
