"""What `fit` returns."""

import numbers
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx
import numpy as np
from scipy.special import softmax

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.agreement import Agreement, agreement_of, settled
from lazygraph.networks.checks import Check, predictive_checks
from lazygraph.networks.posterior import Layout
from lazygraph.networks.prediction import Predictor
from lazygraph.networks.racing import Entrant, Level
from lazygraph.networks.simple import SimpleGraph
from lazygraph.support.blas import serial_blas
from lazygraph.support.seeds import Seed, generator
from lazygraph.support.wording import counted


@dataclass(frozen=True)
class Estimate:
    """A posterior mean, and the 90% interval."""

    mean: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.mean:.3g} ({self.lower:.3g} to {self.upper:.3g})"


class Fit(Predictor):
    """A family's posterior for one network. Arrays follow the order of `graph.nodes`.

    Where the family has choices, such as the dimension, `choice` is the likeliest, and the parameters,
    positions and checks are those given it. Edge probabilities and evidence average over all of them.
    """

    def __init__(self, simple: SimpleGraph, entrant: Entrant, *, settle: bool, weigh: bool) -> None:
        """With `settle`, chains that disagree go on. With `weigh`, the evidence gets the full effort."""
        self.family, self.simple, self.network = entrant.family.name, simple, entrant.network
        self._entrant, self._variants, self._weigh = entrant, entrant.variants, weigh
        self._shares = softmax([variant.value for variant in self._variants])
        self._likeliest = int(self._shares.argmax())
        likeliest = self._variants[self._likeliest]
        self.choice, self._posterior = likeliest.choice, likeliest.posterior
        if settle:
            with serial_blas():
                self._posterior = settled(self._posterior, entrant.plan.named("settling"))
            self._variants[self._likeliest] = replace(likeliest, posterior=self._posterior)

    @cached_property
    def parameters(self) -> dict[str, Estimate]:
        """Each parameter's mean and 90% interval."""
        estimates = {}
        for name, value in self.choice.items():
            if isinstance(value, numbers.Real):
                values = np.array([variant.choice[name] for variant in self._variants], float)
                ends = np.quantile(values, [0.05, 0.95], weights=self._shares, method="inverted_cdf")
                estimates[name] = Estimate(float(self._shares @ values), *ends.tolist())
        for name, draws in self.draws.items():
            estimates[name] = Estimate(float(draws.mean()), *np.quantile(draws, [0.05, 0.95]).tolist())
        return estimates

    @property
    def draws(self) -> dict[str, np.ndarray]:
        """Each parameter's draws, shaped (chains, draws)."""
        return self._posterior.parameters

    @property
    def blocks(self) -> np.ndarray | None:
        """Each node's likeliest block. Block 0 is the largest."""
        return self._layout.blocks

    @property
    def block_probability(self) -> np.ndarray | None:
        """The share of the draws that put each node in that block."""
        return self._layout.block_probability

    @property
    def positions(self) -> np.ndarray | None:
        """Each node's mean position, after aligning the draws."""
        return self._layout.positions

    @property
    def position_error(self) -> np.ndarray | None:
        """The root mean square distance of each node's draws from that position."""
        return self._layout.position_error

    @property
    def popularity(self) -> np.ndarray | None:
        """Each node's mean popularity."""
        return self._layout.popularity

    @property
    def evidence(self) -> Evidence:
        """The log probability of the network under this family, with its Monte Carlo error."""
        if self._weigh and self._variants[self._likeliest].level < Level.WEIGHED:
            self._raise_to(Level.WEIGHED)
        return self._entrant.evidence

    def refine(self) -> None:
        """Estimate the evidence again, with four times the effort."""
        self._raise_to(Level.REFINED)

    def _raise_to(self, level: Level) -> None:
        self._variants[self._likeliest] = self._entrant.weighed(self._likeliest, self._posterior, level)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The network's degrees, triangles and path lengths, beside those of simulated networks."""
        return predictive_checks(self._posterior, self._entrant.plan.named("checks"))

    @cached_property
    def agreement(self) -> Agreement:
        """How well the chains agree."""
        return agreement_of(self._posterior)

    def simulate(self, seed: Seed = None) -> nx.Graph:
        """A new networkx graph on the same nodes, from one posterior draw."""
        graph, nodes = nx.empty_graph(self.simple.nodes), self.simple.nodes
        graph.add_edges_from((nodes[i], nodes[j]) for i, j in self._posterior.simulate(generator(seed)).edges)
        return graph

    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        weighed = [
            (share, v.posterior)
            for share, v in zip(self._shares, self._variants, strict=True)
            if share > 0.01
        ]
        means = [posterior.probability(sources, targets).mean(axis=0) for _, posterior in weighed]
        return np.average(means, axis=0, weights=[share for share, _ in weighed])

    def prominence(self) -> np.ndarray:
        return self._posterior.prominence()

    @cached_property
    def _layout(self) -> Layout:
        with serial_blas():
            return self._posterior.layout()

    def __str__(self) -> str:
        agreement = self.agreement
        verdict = (
            "agree" if agreement.agreed else "disagree, so raise the effort before trusting the intervals"
        )
        figures = f"R-hat {agreement.rhat:.2f}, correlation {agreement.correlation:.2f}"
        named = [f"  {name}: {value}" for name, value in self.choice.items() if name not in self.parameters]
        return "\n".join(
            [
                f"{self.family} on {describe(self.simple)}",
                *named,
                *(f"  {name}: {estimate}" for name, estimate in self.parameters.items()),
                f"The chains {verdict} ({figures}).",
                *self.simple.notes,
            ]
        )

    def __repr__(self) -> str:
        return f"<Fit of {self.family} on {describe(self.simple)}>"


def describe(simple: SimpleGraph) -> str:
    return f"{counted(len(simple.nodes), 'node')} and {counted(len(simple.edges), 'edge')}"
