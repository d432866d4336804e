"""The graph network as a Pyro guide, and the loss that fits it to simulated tables."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.distributions import Bernoulli, TorchDistribution, constraints

from gnisi.reconstruction.features import Features
from gnisi.reconstruction.network import Mixture, forward, shapes
from gnisi.reconstruction.pairs import pair_indices
from gnisi.reconstruction.weights import Weights
from gnisi.training.couplings import FAINTEST_EDGE
from gnisi.training.measuring import Example

_SQUARED_ERROR_WEIGHT = 0.25
_ROUND_PAIRS = 256
_ON_EDGES = (
    "even",
    "odd",
    "bias",
    "edge",
    "edge_out",
    "head",
)  # The weights that multiply the values on edges.


class SpikeAndSlab(TorchDistribution):
    """A coupling that is zero or comes from one of two Gaussians, seen through noise of sd `resolution`.

    Where the resolution is 0, `log_prob` is a log mass at zero and a log density elsewhere.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = constraints.real

    def __init__(self, mixture: Mixture, resolution: torch.Tensor) -> None:
        nothing = torch.zeros_like(mixture.means[:1])
        self.log_weights = torch.cat([nothing, mixture.logits]).log_softmax(0)
        self.means = torch.cat([nothing, mixture.means])
        self.variances = torch.cat([nothing, mixture.sds**2]) + resolution**2
        super().__init__(resolution.shape, validate_args=False)

    @property
    def mean(self) -> torch.Tensor:
        return (self.log_weights.exp() * self.means).sum(0)

    @property
    def variance(self) -> torch.Tensor:
        return (self.log_weights.exp() * (self.variances + (self.means - self.mean) ** 2)).sum(0)

    def sample(self, sample_shape: Sequence[int] = ()) -> torch.Tensor:
        chosen = torch.distributions.Categorical(logits=self.log_weights.T).sample(torch.Size(sample_shape))
        pairs = torch.arange(self.batch_shape[0], device=chosen.device)
        return torch.normal(self.means[chosen, pairs], self.variances[chosen, pairs].sqrt())

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        exact = self.variances[0] == 0
        variances = self.variances.clamp(min=1e-12)
        terms = (
            self.log_weights - ((value - self.means) ** 2 / variances + (2 * math.pi * variances).log()) / 2
        )
        return torch.where(exact & (value == 0), self.log_weights[0], terms.logsumexp(0))


class Batch:
    """Several tables' complete graphs side by side, as tensors."""

    xp = torch
    relu = staticmethod(torch.relu)

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        features, counts, couplings, resolution = zip(*examples, strict=True)
        sizes = np.array(counts)
        pairs, starts = sizes * (sizes - 1) // 2, sizes.cumsum() - sizes
        # torch compiles its bfloat16 products anew for each shape. Repeats of the last pair, which join nodes
        # of their own and have no weight, keep the shapes few.
        spare = _ROUND_PAIRS - pairs.sum() % _ROUND_PAIRS

        def joined(arrays: Sequence[np.ndarray], last: float | None = None) -> torch.Tensor:
            padding = arrays[-1][-1:] if last is None else np.array([last], arrays[-1].dtype)
            return torch.from_numpy(np.concatenate([*arrays, padding.repeat(spare, axis=0)])).to(device)

        # bfloat16 is several times quicker on processors that have it, and much slower on others.
        quick = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
        self.edge_type = torch.bfloat16 if quick else torch.float32
        even, odd, *others = map(joined, zip(*features, strict=True))
        self.features = Features(even.to(self.edge_type), odd.to(self.edge_type), *others)
        self.couplings, self.resolution = joined(couplings), joined(resolution)
        # A table counts as the square root of its pairs: large ones neither swamp small ones nor go to waste.
        self.weight = joined([np.repeat(pairs**-0.5, pairs).astype(np.float32)], 0)
        self._ends = [
            joined(
                [pair_indices(size)[k] + start for size, start in zip(sizes, starts, strict=True)],
                sizes.sum() + k,
            )
            for k in (0, 1)
        ]
        self._pairs = _Groups([*pairs, spare], device)
        self._nodes = _Groups([*sizes, 2], device)

    def to_nodes(self, pairs: torch.Tensor) -> torch.Tensor:
        (first, second), pairs = self._ends, pairs.float()
        nodes = pairs.new_zeros(len(self._nodes.group), pairs.shape[1])
        return nodes.index_add_(0, first, pairs).index_add_(0, second, pairs)

    def to_pairs(self, nodes: torch.Tensor) -> torch.Tensor:
        return (nodes.index_select(0, self._ends[0]) + nodes.index_select(0, self._ends[1])).to(
            self.edge_type
        )

    def graph_mean(self, nodes: torch.Tensor) -> torch.Tensor:
        return self._nodes.mean(nodes)

    def table_mean(self, pairs: torch.Tensor) -> torch.Tensor:
        return self._pairs.mean(pairs.float()[:, None])[:, 0]


class _Groups:
    """Runs of consecutive rows."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = torch.tensor(lengths, device=device)
        self.group = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths)).to(device)

    def mean(self, values: torch.Tensor) -> torch.Tensor:
        """For each row, the mean over its run."""
        sums = values.new_zeros(len(self.lengths), values.shape[1]).index_add(0, self.group, values)
        return (sums / self.lengths[:, None]).index_select(0, self.group)


def initial_weights(width: int, layers: int, rng: np.random.Generator) -> Weights:
    """A network that starts as a plain spike-and-slab prior, since its head is almost zero."""
    weights = {}
    for name, shape in shapes(width, layers).items():
        gain = 0.02 if name == "head" else 0.3 if name.endswith("_out") else 0.7
        values = rng.normal(0, gain / math.sqrt(shape[0]), shape) if len(shape) == 2 else np.zeros(shape)
        weights[name] = values.astype(np.float32)
    return weights


def guide(weights: dict[str, torch.Tensor], batch: Batch) -> torch.Tensor:
    """Draw every pair's coupling from the network's posterior, and what it says of the edges."""
    narrowed = {
        name: weights[name].to(batch.edge_type) for name in weights if name.split(".")[-1] in _ON_EDGES
    }
    judgement = forward(weights | narrowed, batch.features, batch)
    with pyro.plate("pairs", len(batch.resolution), device=str(batch.resolution.device)):
        pyro.sample("complete", Bernoulli(logits=judgement.complete, validate_args=False))
        pyro.sample("edges", Bernoulli(logits=judgement.edge, validate_args=False))
        return pyro.sample("couplings", SpikeAndSlab(judgement.coupling, batch.resolution))


def losses(weights: dict[str, torch.Tensor], batch: Batch) -> torch.Tensor:
    """For each pair, the guide's -log q of the truth, as in inference compilation, plus a squared error.

    The true posterior minimizes that too. It is relative to each table's own posterior variance, and makes
    the network spend its capacity on the couplings that are hard to pin down.
    """
    truth, counts = _graph_labels(batch)
    conditioned = poutine.condition(guide, {"couplings": batch.couplings, **truth})
    sites: Any = poutine.trace(conditioned).get_trace(weights, batch).nodes
    posterior = sites["couplings"]["fn"]
    floor = 0.02 * batch.features.measured[:, 1].clamp(max=0.3) ** 2
    scale = batch.table_mean(posterior.variance.detach() + floor)
    squared_error = (posterior.mean - batch.couplings) ** 2 / scale
    # A rare table that is far off must not drown the rest.
    squared_error = squared_error / (batch.table_mean(squared_error.detach()) / 5).clamp(min=1)
    log_q = posterior.log_prob(batch.couplings)
    log_q = log_q + sum(counts[name] * sites[name]["fn"].log_prob(truth[name]) for name in truth)
    return _SQUARED_ERROR_WEIGHT * squared_error - log_q


def _graph_labels(batch: Batch) -> tuple[dict[str, torch.Tensor], dict[str, torch.Tensor]]:
    """For each pair, whether it is an edge and whether its graph is complete; and how much each label counts.

    Few tables can tell a gap from a coupling near zero, so one far below its graph's usual size is no edge.
    Likewise a graph with gaps counts less as it nears a complete one. A source that is no Ising model has no
    graph at all.
    """
    size, is_ising = batch.couplings.abs(), batch.resolution == 0
    density, square = batch.table_mean(size > 0), batch.table_mean(size**2)
    complete, edges = density == 1, size > FAINTEST_EDGE * (square / (density + 1e-9)).sqrt()
    typical = torch.where(complete, 1, ((1.05 - density) / 0.8).clamp(max=1) ** 2)
    truth = {"edges": edges.float(), "complete": complete.float()}
    return truth, {"edges": is_ising & ~complete, "complete": is_ising * typical}
