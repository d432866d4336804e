"""Nodes lie on a sphere, and near ones are likelier to be joined."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from lazygraph.graphs import basic
from lazygraph.networks.families.degrees import log_popularity
from lazygraph.networks.family import Family
from lazygraph.programs.continuous import Beta, LogNormal, Uniform
from lazygraph.programs.core import Prob, prob, sample


def _direction(dimension: int) -> Prob[tuple[float, ...]]:
    return basic.Sphere(dimension, 0.0).new()


def _squared_chord(v: Sequence[float], w: Sequence[float]) -> float:
    return sum(((x - y) ** 2 for x, y in zip(v, w, strict=True)), 1e-12)  # Never 0, which has no logarithm.


class Sphere(Family):
    """`lg.Sphere` with a soft edge, in `dimension` coordinates (2 is the circle).

    The probability is `near` well inside the angle `theta`, and falls to `noise` times that outside it. The
    fall takes about `softness` times the chord of `theta`.
    """

    name = "sphere"
    priors: ClassVar = {
        "theta": Beta(1, 2).map(lambda share: math.pi * share),
        "softness": LogNormal(-2.0, 1.1),
        "near": Beta(2, 1),
        "noise": Beta(0.2, 1),
    }
    choices: ClassVar = {"dimension": (2, 3, 4, 5, 7)}
    symmetry = "rotation"

    def position(self) -> Prob[tuple[float, ...]]:
        return _direction(self.dimension)

    def probability(self, v: Sequence[float], w: Sequence[float]) -> float:
        width = 2 * np.sin(self.theta / 2) * self.softness
        beyond = np.sqrt(_squared_chord(v, w)) * (1 / width) - 1 / self.softness
        return self.near * self.noise + self.near * (1 - self.noise) / (1 + np.exp(beyond))


class Hyperbolic(Family):
    """Hyperbolic geometry, as a direction on a sphere of D = `dimension` − 1 dimensions and a popularity κ.

    The odds of an edge at chord length d are (`reach` κ κ′ / d^D) to the power 1 / `temperature`. A popular
    node is one near the centre of the hyperbolic ball.
    """

    name = "hyperbolic"
    priors: ClassVar = {
        "reach": LogNormal(-2.0, 2.0),
        "temperature": Beta(2, 1).map(lambda share: 0.03 + 0.97 * share),
        "spread": LogNormal(-0.5, 0.5),
        "skew": Uniform(-1, 1.2),
    }
    choices: ClassVar = {"dimension": (2, 3, 4, 6, 9)}
    symmetry = "rotation"

    @prob
    def position(self) -> dict[str, Any]:
        popularity = np.exp(sample(log_popularity(self.spread, self.skew)))
        return {"direction": sample(_direction(self.dimension)), "popularity": popularity}

    def probability(self, v: dict[str, Any], w: dict[str, Any]) -> float:
        pull = [(np.log(self.reach) / 2 + np.log(x["popularity"])) / -self.temperature for x in (v, w)]
        power = (self.dimension - 1) / 2 / self.temperature
        return 1 / (
            1 + np.exp(power * np.log(_squared_chord(v["direction"], w["direction"])) + pull[0] + pull[1])
        )
