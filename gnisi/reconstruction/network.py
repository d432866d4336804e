"""The graph network: edge, node and global updates on the complete graph, and a posterior for each pair.

Every pair enters twice, once with its odd inputs negated. Both copies share all weights, and nodes see only
their sum, so recoding a variable merely swaps the copies of its pairs. Each copy proposes one Gaussian of a
prior for the coupling, and Bayes' rule combines those with the pair's measurement. So the network learns only
what a fixed prior lacks, and its answer tends to the measurement as the error shrinks.

That posterior serves any table, so its Gaussians also take up the faint couplings that a hidden cause leaves
on every pair. Edges have two outputs of their own: the odds that the whole graph is complete, and each pair's
odds of an edge if it is not.

The forward pass is written once, for numpy (fitting, which never imports torch) and for torch (training).
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from gnisi.reconstruction.features import EVEN, GUESSES, ODD, Features
from gnisi.reconstruction.pairs import pair_indices
from gnisi.reconstruction.posterior import EdgeOdds, Posterior

_OUTPUTS = 11 + GUESSES
_WIDEST_PRIOR = 1.5


class Graphs(Protocol):
    """Complete graphs in some array library `xp`, and the ways that values move through them."""

    @property
    def xp(self) -> Any: ...

    def relu(self, values: Any) -> Any: ...

    def to_nodes(self, pairs: Any) -> Any:
        """The sum over each node's pairs."""

    def to_pairs(self, nodes: Any) -> Any:
        """The sum over each pair's two nodes."""

    def graph_mean(self, nodes: Any) -> Any:
        """For each node, the mean over its graph."""

    def table_mean(self, pairs: Any) -> Any:
        """For each pair, the mean over its graph."""


class Mixture(NamedTuple):
    """A posterior with weights in proportion to exp(logits) for two Gaussians, and to 1 for the spike."""

    logits: Any
    means: Any
    sds: Any


class Judgement(NamedTuple):
    """What the network says of each pair."""

    coupling: Mixture
    edge: Any
    """The log-odds of an edge, in a graph that lacks some."""
    complete: Any
    """The log-odds that the pair's graph lacks none."""


def shapes(width: int, layers: int) -> dict[str, tuple[int, ...]]:
    """The name and shape of every weight."""
    found: dict[str, tuple[int, ...]] = {"even": (EVEN, width), "odd": (ODD, width), "bias": (width,)}
    for layer in range(layers):
        found |= {
            f"{layer}.node": (2 * width, width),
            f"{layer}.graph": (2 * width, width),
            f"{layer}.node_bias": (width,),
            f"{layer}.node_out": (width, width),
            f"{layer}.edge": (width, width),
            f"{layer}.edge_bias": (width,),
            f"{layer}.edge_out": (width, width),
        }
    return found | {"head": (width, _OUTPUTS), "head_bias": (_OUTPUTS,)}


def forward(weights: Mapping[str, Any], features: Features, graphs: Graphs) -> Judgement:
    """Judge every pair."""
    xp = graphs.xp
    even, odd = features.even @ weights["even"] + weights["bias"], features.odd @ weights["odd"]
    edges = graphs.relu(xp.stack([even + odd, even - odd]))
    chance = features.measured[:, 3:]
    partners, degrees = graphs.to_nodes(xp.ones_like(chance)), graphs.to_nodes(chance) + 0.5
    for layer in range(sum(name.endswith(".edge") for name in weights)):
        both = edges[0] + edges[1]
        # In a sparse graph a mean over all pairs drowns the edges, so they get a mean of their own.
        pooled = xp.concatenate(
            [graphs.to_nodes(both) / partners, graphs.to_nodes(both * chance) / degrees], axis=1
        )
        context = graphs.graph_mean(pooled) @ weights[f"{layer}.graph"] + weights[f"{layer}.node_bias"]
        nodes = graphs.relu(pooled @ weights[f"{layer}.node"] + context) @ weights[f"{layer}.node_out"]
        hidden = edges @ weights[f"{layer}.edge"]
        hidden += graphs.to_pairs(nodes + weights[f"{layer}.edge_bias"])
        update = graphs.relu(hidden) @ weights[f"{layer}.edge_out"]
        update += edges
        edges = update
    outputs = weights["head"].T @ edges.reshape(-1, edges.shape[2]).T + weights["head_bias"][:, None]
    outputs = outputs.reshape(_OUTPUTS, 2, -1)
    mixture, (edge, complete) = _bayes(outputs[:-2], features, xp), outputs[-2:, 0] + outputs[-2:, 1]
    return Judgement(mixture, xp.logaddexp(*mixture.logits) + edge, graphs.table_mean(complete))


def _bayes(outputs: Any, features: Features, xp: Any) -> Mixture:
    """Read the outputs as a prior and as small corrections to the measurement, and combine them."""
    log_odds, log_spread, of_size, of_error, of_estimate, stretch, lean, log_noise, surprise, *gates = outputs
    estimate, error, gap, _ = features.measured.T
    size, rms = features.typical.T
    side = xp.stack([xp.ones_like(error), -xp.ones_like(error)])
    unit = error / (1 + error)

    # The bias of a logistic regression, and so the correction, fades with the error.
    measured = estimate * (1 + xp.tanh(stretch) * unit / (unit + 0.2)) + xp.tanh(lean) * gap
    noise = error**2 * xp.exp(2 * xp.tanh(log_noise / 2))
    centre = side * (of_size * size + of_error * unit) + xp.tanh(of_estimate) * estimate / (
        1 + (2 * error) ** 2
    )
    for gate, guess in zip(gates, features.guesses.T, strict=True):
        centre = centre + gate * guess
    spread = 1 / (xp.exp(-8 * xp.tanh(log_spread / 4)) / rms**2 + 1 / _WIDEST_PRIOR**2) + (0.03 * unit) ** 2

    total = spread + noise
    log_factor = (
        (measured**2 / noise).clip(max=1e4) - (measured - centre) ** 2 / total + xp.log(noise / total)
    ) / 2
    # Overwhelming evidence is compressed, which keeps the gradients of training in range.
    logits = log_odds + xp.exp(xp.tanh(surprise) / 2) * 30 * xp.arcsinh(log_factor / 30)
    return Mixture(logits, (measured * spread + centre * noise) / total, xp.sqrt(spread * noise / total))


class CompleteGraph:
    """One complete graph, in numpy."""

    xp = np

    def __init__(self, size: int) -> None:
        ends = np.column_stack(pair_indices(size)).ravel()
        starts = np.arange(0, len(ends) + 1, 2)
        self._incidence = sparse.csr_array(
            (np.ones(len(ends), np.float32), ends, starts), (len(ends) // 2, size)
        )
        self._transposed = self._incidence.T

    def relu(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0, out=values)

    def to_nodes(self, pairs: np.ndarray) -> np.ndarray:
        return self._transposed @ pairs

    def to_pairs(self, nodes: np.ndarray) -> np.ndarray:
        return self._incidence @ nodes

    def graph_mean(self, nodes: np.ndarray) -> np.ndarray:
        return nodes.mean(axis=0, keepdims=True)

    def table_mean(self, pairs: np.ndarray) -> np.ndarray:
        return pairs.mean(keepdims=True)

    def judge(self, weights: Mapping[str, np.ndarray], features: Features) -> tuple[Posterior, EdgeOdds]:
        """Run the network."""
        mixture, edge, complete = forward(weights, features, self)
        logits, means, sds = (array.astype(float) for array in mixture)
        top = np.maximum(logits.max(axis=0), 0)
        odds = np.exp(logits - top)
        posterior = Posterior(odds / (odds.sum(axis=0) + np.exp(-top)), means, sds)
        return posterior, EdgeOdds(edge.astype(float), complete.item())
