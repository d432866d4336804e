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

Wave = tuple[int, int]  # (k, m) is cos(kπx) cos(mπy) and its mirror image; (k, −k) is cos(kπ(x − y)).


def _products(order: int) -> list[Wave]:
    """Those with k ≤ m, less the constant and the short waves far from the diagonal."""
    pairs = itertools.combinations_with_replacement(range(order + 1), 2)
    return [(k, m) for k, m in pairs if m and (m - k <= 1 or m <= 3 or (k == 0 and m <= 5))]


_SERIES = {
    "coarse": _products(2),
    "medium": _products(4),
    "fine": _products(8),
    "distance": [(0, 1), (0, 2), *((k, -k) for k in range(1, 7))],
}


@prob
def _amplitudes(waves: list[Wave]) -> list[float]:
    """Smaller for shorter waves, and heavy-tailed, so that a wave that is not needed costs little."""
    # Reversing the line gives the same graphs, so the first amplitude can be positive without loss.
    normals = [ndtri(sample(Uniform(0.5, 1))), *sample(Normal().replicate(len(waves) - 1))]
    scales = [1.6 / k if k == abs(m) else 0.6 / m for k, m in waves]
    return [scale * np.sinh(z) for scale, z in zip(scales, normals, strict=True)]


class Graphon(Family):
    """The log odds at (x, y) are `level` plus a cosine series.

    The `series` is coarse, medium or fine (to 2, 4 or 8 half waves along each axis), or mostly a function of
    the distance between x and y.
    """

    name = "graphon"
    priors: ClassVar = {"level": Normal(-2.0, 2.0)}
    choices: ClassVar = {"series": tuple(_SERIES)}
    symmetry = "reflection"

    def position(self) -> Prob[float]:
        return Uniform()

    def probability(self, x: float, y: float) -> float:
        at_x, at_y = _harmonics(x), _harmonics(y)
        weights: dict[int, Any] = {}  # Gathering the terms by y's harmonic leaves few for each pair.
        for (k, m), amplitude in zip(_SERIES[self.series], self._amplitudes, strict=True):
            for a, b in [(k, k), (m, m)] if m < 0 else {(k, m): None, (m, k): None}:
                weights[b] = weights.get(b, 0.0) - amplitude * at_x[a]
        against = weights.pop(0) - self.level
        return 1 / (1 + np.exp(sum((w * at_y[k] for k, w in weights.items()), against)))

    @classmethod
    def priors_for(cls, **choice: Any) -> Mapping[str, Prob[Any]]:
        return {**cls.priors, "_amplitudes": _amplitudes(_SERIES[choice["series"]])}


def _harmonics(x: float) -> dict[int, float]:
    """cos(kπx) under k, and sin(kπx) under −k."""
    cos, sin = np.cos(math.pi * x), np.sin(math.pi * x)
    harmonics = {0: 1.0, 1: cos, -1: sin}
    for k in range(1, 8):
        harmonics[k + 1] = cos * harmonics[k] - sin * harmonics[-k]
        harmonics[-k - 1] = sin * harmonics[k] + cos * harmonics[-k]
    return harmonics
