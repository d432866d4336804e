"""The edge probability is an unknown smooth function of two places on a line."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from lazygraph.networks.family import Family
from lazygraph.programs.continuous import Normal, Uniform
from lazygraph.programs.core import Prob, prob, sample


def _waves(order: int) -> list[tuple[int, int]]:
    """The frequencies (k, l) with k ≤ l, less the constant. Those far from the diagonal are left out."""
    pairs = itertools.combinations_with_replacement(range(order + 1), 2)
    return [(k, m) for k, m in pairs if m and (m - k <= 1 or m <= 3 or (k == 0 and m <= 5))]


@prob
def _amplitudes(order: int) -> list[float]:
    """Smaller for shorter waves. Those with k = l make a function of distance, and are given more room."""
    sds = [2.5 / m if k == m else 1.2 / m**1.5 if k == 0 else 1.2 / m for k, m in _waves(order)]
    # Reversing the line gives the same graphs, so the first amplitude can be positive without loss.
    return [sds[0] * ndtri(sample(Uniform(0.5, 1))), *(sample(Normal(0, sd)) for sd in sds[1:])]


class Graphon(Family):
    """The log odds at (x, y) are `level` plus a symmetric series in cos(kπx) cos(lπy), up to `order`."""

    name = "graphon"
    priors: ClassVar = {"level": Normal(-2.0, 2.0)}
    choices: ClassVar = {"order": (1, 2, 4, 8)}
    symmetry = "reflection"

    def position(self) -> Prob[float]:
        return Uniform()

    def probability(self, x: float, y: float) -> float:
        at_x, at_y = self._cosines(x), self._cosines(y)
        weights = [-self.level] + [0.0] * self.order  # Of each cosine of y.
        for (k, m), amplitude in zip(_waves(self.order), self._amplitudes, strict=True):
            weights[m] = weights[m] - amplitude * at_x[k]
            if k != m:
                weights[k] = weights[k] - amplitude * at_x[m]
        return 1 / (1 + np.exp(sum((a * b for a, b in zip(weights[1:], at_y[1:], strict=True)), weights[0])))

    def _cosines(self, x: float) -> list[float]:
        cosines = [1.0, np.cos(math.pi * x)]
        while len(cosines) <= self.order:
            cosines.append(2 * cosines[1] * cosines[-1] - cosines[-2])
        return cosines

    @classmethod
    def priors_for(cls, **choice: Any) -> Mapping[str, Prob[Any]]:
        return {**cls.priors, "_amplitudes": _amplitudes(choice["order"])}
