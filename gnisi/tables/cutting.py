"""Making graded variables binary."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cut:
    """A value is active when it is above the cut: a `threshold`, or else each variable's own `quantile`.

    A tie with the cut is inactive. Only where a quantile is the variable's largest value, so that nothing
    lies above it, are ties active.

    >>> Cut(quantile=0.25).spins(np.array([1, 1, 1, 2, 5, np.nan]))
    array([-1, -1, -1,  1,  1,  0], dtype=int8)
    """

    quantile: float | None = None
    threshold: float | None = None

    def threshold_for(self, values: np.ndarray) -> float:
        """The number above which `values` are active."""
        present = values[~np.isnan(values)]
        if self.quantile is None or not len(present):
            return float(self.threshold or 0)
        # Interpolating between neighbours would split the values in the same place, but can round.
        rank = int(self.quantile * (len(present) - 1))
        present.partition(rank)
        cut = present[rank]
        return float(np.nextafter(cut, -np.inf) if cut == present[rank:].max() > present.min() else cut)

    def spins(self, values: np.ndarray) -> np.ndarray:
        threshold = self.threshold_for(values)
        return (values > threshold).view(np.int8) - (values <= threshold).view(np.int8)

    @property
    def key(self) -> str:
        """The cut as part of a column's name."""
        return f"t{self.threshold:g}" if self.quantile is None else f"q{self.quantile:g}"

    def __str__(self) -> str:
        return (
            f"the threshold {self.threshold:g}"
            if self.quantile is None
            else f"the {self.quantile:g} quantile"
        )
