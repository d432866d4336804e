"""Exact sums over every state of a small model.

A state's number has bit i set where spin i is up. The states form a table whose row is the high bits and
whose column is the low bits. Log-weights over it are a matrix product of low rank, made a few rows at a time.
"""

import contextlib
from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.system import Floats, Spins
from lazygraph.support.blas import serial_blas

MOST_ENUMERATED = 24
_CELLS_AT_ONCE = 2**16
Numbers = NDArray[np.int64]


@cache
def all_states(size: int) -> Floats:
    """Every state of `size` spins, one a row, in order of number."""
    return 2.0 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1


def state_log_weights(couplings: Floats, fields: Floats) -> Floats:
    """The log-weight of each of `all_states`. Several rows of `fields` give a row each."""
    states = all_states(len(couplings))
    return fields @ states.T + np.einsum("si,si->s", states @ couplings, states) / 2


def normalise(log_weights: Floats) -> Floats:
    """Turn each row of log-weights into probabilities, in place, and return the log of each row's total."""
    peaks = log_weights.max(axis=-1, keepdims=True)
    log_weights -= peaks
    # The floor keeps clear of subnormal numbers, which are many times slower.
    np.exp(np.maximum(log_weights, -300, out=log_weights), out=log_weights)
    totals = log_weights.sum(axis=-1, keepdims=True)
    log_weights *= 1 / totals
    return (peaks + np.log(totals))[..., 0]


class Enumeration:
    """The exact distribution of at most `MOST_ENUMERATED` spins, from dense parameters at temperature 1."""

    def __init__(self, couplings: Floats, fields: Floats) -> None:
        self.size = len(fields)
        self._split = split = (self.size + 1) // 2
        high, low = all_states(self.size - split), all_states(split)
        high_alone = state_log_weights(couplings[split:, split:], fields[split:])
        low_alone = state_log_weights(couplings[:split, :split], fields[:split])
        self._left = np.column_stack([high @ couplings[split:, :split], high_alone, np.ones(len(high))])
        self._right = np.vstack([low.T, np.ones(len(low)), low_alone])
        self._row_chances = np.concatenate([totals for _, _, totals in self._rows(np.arange(len(high)))])
        self.log_partition = float(normalise(self._row_chances))

    def _rows(self, rows: Numbers) -> Iterator[tuple[slice, Floats, Floats]]:
        """Stretches of `rows`, with the chances of the columns given each row, and the rows' log totals."""
        most = _CELLS_AT_ONCE >> self._split
        # These products are small and many, and BLAS's threads make them far slower on a busy machine.
        with serial_blas() if len(rows) > most else contextlib.nullcontext():
            for start in range(0, len(rows), most):
                part = slice(start, start + most)
                table = self._left[rows[part]] @ self._right
                yield part, table, normalise(table)

    def draw(self, count: int, rng: np.random.Generator) -> Spins:
        """Independent draws: first each one's row, then its column."""
        cumulative = self._row_chances.cumsum()
        high = cumulative[:-1].searchsorted(rng.random(count) * cumulative[-1], side="right")
        low = np.empty(count, np.int64)
        order = high.astype(np.uint16).argsort(kind="stable")
        rows, counts = np.unique(high, return_counts=True)
        done = 0
        for part, table, _ in self._rows(rows):
            # Each row sums to 1, so one running total serves them all: row r covers r to r + 1.
            within = np.arange(len(table)).repeat(counts[part])
            cells = table.cumsum().searchsorted(within + rng.random(len(within)), side="right")
            low[order[done : done + len(within)]] = np.clip(
                cells - (within << self._split), 0, 2**self._split - 1
            )
            done += len(within)
        halves = all_states(self._split).astype(np.int32)
        return np.hstack([halves[low], halves[high, : self.size - self._split]])

    def _expect(self, of_row: Floats, of_column: Floats) -> Floats:
        """E[f(row) g(column)] for each column f of `of_row` and each column g of `of_column`."""
        given_row = np.concatenate([table @ of_column for _, table, _ in self._rows(np.arange(len(of_row)))])
        return (of_row.T * self._row_chances) @ given_row

    def products(self, subsets: Numbers) -> Floats:
        """E[Π sᵢ] over each of `subsets`, in which bit i stands for spin i."""

        def signs(size: int, masks: Numbers) -> tuple[Floats, Numbers]:
            distinct, position = np.unique(masks, return_inverse=True)
            down = ~np.arange(2**size)[:, None] & distinct
            return 1.0 - 2 * (np.bitwise_count(down) & 1), position.reshape(masks.shape)

        of_row, row = signs(self.size - self._split, subsets >> self._split)
        of_column, column = signs(self._split, subsets & 2**self._split - 1)
        return self._expect(of_row, of_column)[row, column]

    def active_counts(self) -> Floats:
        """The chance that exactly k spins are up, for k from 0 to the size."""
        sizes = self.size - self._split, self._split
        joint = self._expect(*(np.eye(size + 1)[np.bitwise_count(np.arange(2**size))] for size in sizes))
        return np.bincount(np.indices(joint.shape).sum(axis=0).ravel(), joint.ravel()).astype(float)

    def entropy(self) -> float:
        """The entropy of the row, plus the mean entropy of the column given the row."""
        rows = np.arange(len(self._left))
        columns = np.concatenate([-(table * np.log(table)).sum(axis=1) for _, table, _ in self._rows(rows)])
        return float(self._row_chances @ (columns - np.log(self._row_chances)))
