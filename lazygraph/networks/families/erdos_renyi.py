"""Every pair is joined with the same probability."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import betaln

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.programs.continuous import Beta
from lazygraph.programs.core import Prob, pure
from lazygraph.support.seeds import generator

_PRIOR = Beta(0.5, 0.5)  # Jeffreys's.


class ErdosRenyi(Family):
    """The family without structure, which the others have to beat."""

    name = "erdos-renyi"
    priors: ClassVar = {"density": _PRIOR}
    max_nodes = 1_000_000

    def position(self) -> Prob[None]:
        return pure(None)

    def probability(self, v: None, w: None) -> float:
        return self.density

    @classmethod
    def infer(cls, network: Network, choice: Mapping[str, Any], plan: Plan) -> Posterior:
        return _BetaPosterior(network, plan)


class _BetaPosterior(Posterior):
    def __init__(self, network: Network, plan: Plan) -> None:
        self.network = network
        edges, gaps = len(network.edges), network.pairs - len(network.edges)
        self.a, self.b = _PRIOR.a + edges, _PRIOR.b + gaps
        density = generator(plan.seed).beta(self.a, self.b, (plan.chains, 1000))
        self.parameters = {"density": density}

    def traces(self) -> list[np.ndarray]:
        return list(self.parameters.values())

    def probability(self, sources: np.ndarray, targets: np.ndarray, thin: bool = True) -> np.ndarray:
        return np.full((len(self.parameters["density"]), len(sources)), self.a / (self.a + self.b))

    def simulate(self, rng: np.random.Generator) -> Network:
        pairs = self.network.pairs
        chosen = rng.choice(pairs, rng.binomial(pairs, rng.beta(self.a, self.b)), replace=False)
        high = ((1 + np.sqrt(1 + 8 * chosen)) / 2).astype(np.int64)  # Pair k is (j, k − j(j − 1)/2).
        return Network.joining(self.network.size, high, chosen - high * (high - 1) // 2)

    def evidence(self, plan: Plan) -> Evidence:
        return Evidence(float(betaln(self.a, self.b) - betaln(_PRIOR.a, _PRIOR.b)), 0.0)
