"""One group's couplings as measurements with normal errors, so that two groups' can be subtracted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gnisi.reconstruction.patterns import Tallies
from gnisi.reconstruction.result import Fit

# The errors assume a true pairwise model, which no real table follows. Without a margin, random halves of
# one differ about as often as the stated rate, and sometimes more.
ERROR_MARGIN = 1.1

_SIGNS = np.array([1, 1, -1, -1])[:, None, None]


@dataclass(frozen=True, eq=False)
class Measurement:
    """Matrices of estimates that no prior has shrunk, and of their standard errors."""

    couplings: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, fit: Fit, spins: np.ndarray) -> Self:
        """`fit.unshrunk`, corrected where one combination of a pair's values is rare.

        That estimate is one linear step from the fitted model, but a count acts through its logarithm. If a
        rare combination occurs 1 + x times as often as the model expects, the step is x / 4 where
        log(1 + x) / 4 is right, and two chance events pass for a strong coupling. So the step is cut to the
        logarithm, and its error set so that their ratio is the root of the Poisson deviance.
        """
        step = fit.unshrunk - fit.model.couplings
        # The step stands for this many more rows in the cells ++ and --, and as many fewer in +- and -+.
        excess = step / (4 * fit.standard_error**2 + np.eye(len(step)))
        weights = 1 / np.maximum(Tallies.of(spins).cells - _SIGNS * excess, 0.01)
        # From +1, where the model makes only ++ or -- rare, to -1 for +- or -+. A balanced pair has 0.
        skew = (_SIGNS * weights**2).sum(axis=0) / weights.sum(axis=0) ** 2
        x = np.maximum(4 * step * skew, 1e-4)
        shortening = np.log1p(x) / x
        widening = x / np.sqrt(2 * ((1 + x) * np.log1p(x) - x))
        return cls(
            fit.model.couplings + shortening * step, ERROR_MARGIN * shortening * widening * fit.standard_error
        )


def error_overlap(spins: np.ndarray) -> float:
    """The sum of the squared correlations of a pair's error with every pair's, on average."""
    observed = spins != 0
    centred = (spins - spins.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)) * observed
    precision = np.linalg.inv(centred.T @ centred + np.eye(spins.shape[1]))
    scale = np.sqrt(precision.diagonal())
    scaled = precision / np.outer(scale, scale)
    square, size = scaled @ scaled, len(scaled)
    # The sum over all i, j, k and l, less its terms with i = j or k = l.
    total = (
        2 * (np.trace(square) ** 2 + (square**2).sum())
        - 8 * (square.diagonal() ** 2).sum()
        + 4 * (scaled**4).sum()
    )
    return max(float(total / (2 * size * (size - 1))), 1)
