"""Nodes fall into blocks, and each pair of blocks has its own rate of edges."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.partitions.chain import BlockModel
from lazygraph.networks.partitions.counts import bounded_gamma
from lazygraph.networks.partitions.posterior import sample_blocks
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.programs.continuous import Dirichlet, Gamma, LogNormal
from lazygraph.programs.core import Prob, prob, sample
from lazygraph.programs.discrete import Bernoulli, Categorical

MAX_BLOCKS = 1_000
_BLOCK_ODDS = 1 / np.arange(1, MAX_BLOCKS + 1) ** 2
_BLOCK_ODDS /= _BLOCK_ODDS.sum()

# Rates are gamma variables. Their mean and shape are learnt, separately inside and between blocks: a large
# shape makes the rates alike, as in a planted partition, and a small one leaves most blocks unconnected.
_SPREAD = LogNormal(-0.6, 0.7)
_INSIDE, _INSIDE_SHAPE = LogNormal(-1.5, 1.8), LogNormal(1.0, 1.5)
_BETWEEN, _BETWEEN_SHAPE = LogNormal(-3.5, 2.0), LogNormal(0.0, 1.5)


def popularity(spread: float) -> Prob[float]:
    """The gamma distribution with mean 1 and sd `spread`."""
    return Gamma(spread**-2, spread**-2)


class Blocks(Family):
    """The stochastic block model. With a `spread` above 0 it corrects for degrees.

    `shares` are the blocks' shares of the nodes and `rates` their symmetric matrix. `spread` is the
    coefficient of variation of the nodes' popularities.
    """

    name = "blocks"
    max_nodes = 1_000_000

    def __init__(self, shares: Any, rates: Any, spread: float = 0.0) -> None:
        self.shares, self.rates, self.spread = shares, np.asarray(rates), spread

    @prob
    def position(self) -> tuple[int, float]:
        return sample(Categorical(self.shares)), sample(popularity(self.spread)) if self.spread else 1.0

    def probability(self, v: tuple[int, float], w: tuple[int, float]) -> float:
        return -np.expm1(-v[1] * w[1] * self.rates[v[0], w[0]])

    @classmethod
    @prob
    def parameter_prior(cls, **choice: Any) -> dict[str, Any]:
        count = 1 + int(sample(Categorical(_BLOCK_ODDS)))
        inside = Gamma(*bounded_gamma.py_func(sample(_INSIDE), sample(_INSIDE_SHAPE)))
        between = Gamma(*bounded_gamma.py_func(sample(_BETWEEN), sample(_BETWEEN_SHAPE)))
        rates = np.zeros((count, count))
        for r, s in zip(*np.triu_indices(count), strict=True):
            rates[r, s] = rates[s, r] = sample(inside if r == s else between)
        spread = sample(_SPREAD) * sample(Bernoulli(0.5))
        return {"shares": sample(Dirichlet(np.ones(count))), "rates": rates, "spread": spread}

    @classmethod
    def infer(cls, network: Network, choice: Mapping[str, Any], plan: Plan) -> Posterior:
        prior = [
            [_SPREAD.mean, _SPREAD.sd, 0.0, 1.0],
            [_INSIDE.mean, _INSIDE.sd, _INSIDE_SHAPE.mean, _INSIDE_SHAPE.sd],
            [_BETWEEN.mean, _BETWEEN.sd, _BETWEEN_SHAPE.mean, _BETWEEN_SHAPE.sd],
        ]
        return sample_blocks(BlockModel(network, _BLOCK_ODDS, np.array(prior)), plan)
