"""What `fit` returns."""

import math
import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy.special import logsumexp, softmax

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.checks import Check, predictive_checks
from lazygraph.networks.posterior import Layout, Plan, Posterior
from lazygraph.networks.prediction import Predictor
from lazygraph.networks.simple import SimpleGraph
from lazygraph.support.blas import serial_blas
from lazygraph.support.seeds import Seed, generator
from lazygraph.support.wording import counted

_EVIDENCE, _CHECKS, _AGREEMENT, _REFINED = range(4)  # The parts of a fit's plan.


@dataclass(frozen=True)
class Estimate:
    """A posterior mean, and the 90% interval."""

    mean: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.mean:.3g} ({self.lower:.3g} to {self.upper:.3g})"


@dataclass(frozen=True)
class Agreement:
    """Whether chains from different starts found the same posterior.

    `rhat` is the largest split R-hat of the parameters and the log likelihood. `correlation` is the lowest
    between one chain's edge probabilities and the others' mean. `restarted` chains ended their warm-up in a
    mode of negligible mass, and went on from the best chain's state.
    """

    rhat: float
    correlation: float
    restarted: int = 0

    @property
    def agreed(self) -> bool:
        return self.rhat < 1.2 and self.correlation > 0.9


@dataclass(frozen=True, eq=False)
class Variant:
    """The posterior for one of a family's choices, with its evidence if that has been needed."""

    choice: dict[str, Any]
    posterior: Posterior
    evidence: Evidence | None = None
    rough: bool = False

    def hope(self, errors: float) -> float:
        """The log evidence plus so many standard errors."""
        return self.evidence.log_evidence + errors * self.evidence.stderr if self.evidence else math.inf


class Fit(Predictor):
    """A family's posterior for one network. Arrays follow the order of `graph.nodes`.

    Where the family has choices, such as the dimension, `choice` is the likeliest, and the parameters,
    positions and checks are those given it. Edge probabilities and evidence average over all of them.
    """

    def __init__(
        self, family: str, simple: SimpleGraph, variants: list[Variant], choices: int, plan: Plan
    ) -> None:
        self.family, self.simple, self._variants, self._choices, self._plan = (
            family,
            simple,
            variants,
            choices,
            plan,
        )
        self._shares = softmax(
            [variant.evidence.log_evidence if variant.evidence else 0.0 for variant in variants]
        )
        self._likeliest = int(self._shares.argmax())
        likeliest = variants[self._likeliest]
        self.choice, self._posterior = likeliest.choice, likeliest.posterior
        self.network = self._posterior.network
        # Not cached properties, whose one lock in Python 3.11 would make `compare`'s threads take turns.
        self._evidence = [variant.evidence for variant in variants]
        self._checks: tuple[Check, ...] = ()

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
        if self._evidence[self._likeliest] is None:
            self._estimate(self._plan.part(_EVIDENCE))
        parts = [part for part in self._evidence if part]
        total = logsumexp([part.log_evidence for part in parts]) - math.log(self._choices)
        return Evidence(float(total), float(np.linalg.norm(self._shares * [part.stderr for part in parts])))

    def refine(self) -> None:
        """Estimate the evidence again, with four times the effort."""
        self._estimate(self._plan.part(_REFINED, 4))

    def _estimate(self, plan: Plan) -> None:
        with serial_blas():
            self._evidence[self._likeliest] = self._posterior.evidence(plan)

    @property
    def checks(self) -> tuple[Check, ...]:
        """The network's degrees, triangles and path lengths, beside those of simulated networks."""
        self._checks = self._checks or predictive_checks(self._posterior, self._plan.part(_CHECKS))
        return self._checks

    @cached_property
    def agreement(self) -> Agreement:
        """How well the chains agree."""
        posterior, n = self._posterior, self.network.size
        rng = generator(self._plan.part(_AGREEMENT).seed)
        i, j = np.vstack([rng.permutation(self.network.edges)[:2_000], rng.integers(n, size=(2_000, 2))]).T
        chains, correlation = posterior.probability(i[i != j], j[i != j]), 1.0
        for k, own in enumerate(chains if len(chains) > 1 and chains.size else []):
            others = np.delete(chains, k, axis=0).mean(axis=0)
            # The floor keeps chains that all find nothing from being judged by the noise in that nothing.
            spread = own.var() + others.var() + (0.2 * others.mean()) ** 2 + 1e-30
            correlation = min(correlation, float(1 - (own - others).var() / spread))
        return Agreement(posterior.r_hat(), correlation, posterior.restarted)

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
