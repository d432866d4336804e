"""Each node has its own popularity, and nothing else matters."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_ndtr

from lazygraph.networks.families.blocks import popularity
from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.partitions.chain import BlockModel
from lazygraph.networks.partitions.counts import bounded_gamma
from lazygraph.networks.partitions.posterior import sample_blocks
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.programs.continuous import LogNormal, Normal, Uniform
from lazygraph.programs.core import Prob

_RATE, _SPREAD = LogNormal(-2.5, 2.0), LogNormal(-0.3, 0.6)


def log_popularity(spread: float, skew: float) -> Prob[float]:
    """Mean 0 and an sd of about `spread`. Popularity is log-normal at `skew` 0, and a power law at 1."""
    return Normal().map(lambda z: spread * (z + skew * (-log_ndtr(-z) - 1 - z)))


class Degrees(Family):
    """Popularities multiply. Their `tail` is that of a gamma distribution, or a heavier one.

    The gamma form is conjugate, and so takes networks of any size. In the heavy form `saturation` says how
    the probability of two hubs' edge nears 1: as in the gamma form at 0, and as a logistic curve at 1.
    """

    name = "degrees"
    priors: ClassVar = {
        "rate": _RATE.map(lambda x: np.divide(*bounded_gamma.py_func(x, 1.0))),
        "spread": _SPREAD,
    }
    choices: ClassVar = {"tail": ("gamma", "heavy")}
    max_nodes = 1_000_000

    def position(self) -> Prob[dict[str, float]]:
        if self.tail == "gamma":
            return popularity(self.spread).map(lambda x: {"popularity": x})
        return log_popularity(self.spread, self.skew).map(lambda x: {"popularity": np.exp(x)})

    def probability(self, v: dict[str, float], w: dict[str, float]) -> float:
        links = self.rate * v["popularity"] * w["popularity"]
        if self.tail == "heavy":
            links = np.log(np.maximum(1 + self.saturation * links, 1e-9)) / self.saturation
        return -np.expm1(-links)

    @classmethod
    def priors_for(cls, **choice: Any) -> Mapping[str, Prob[Any]]:
        heavy = {"skew": Uniform(-1, 1.2), "saturation": Uniform(-1, 1.5)}
        return {**cls.priors, **(heavy if choice["tail"] == "heavy" else {})}

    @classmethod
    def variants(cls, size: int) -> list[dict[str, Any]]:
        return super().variants(size)[: 2 if size <= Family.max_nodes else 1]

    @classmethod
    def infer(cls, network: Network, choice: Mapping[str, Any], plan: Plan) -> Posterior:
        if choice["tail"] == "heavy":
            return super().infer(network, choice, plan)
        # One block, always corrected, whose rate is its mean because its shape is huge.
        prior = [[_SPREAD.mean, _SPREAD.sd, 1.0, 0.0], [_RATE.mean, _RATE.sd, 16.0, 0.0], [0.0] * 4]
        return sample_blocks(BlockModel(network, np.ones(1), np.array(prior)), plan)
