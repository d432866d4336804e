"""Chains over a block model's partitions, and what follows from their draws."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.alignment import consensus_blocks
from lazygraph.networks.network import Network
from lazygraph.networks.partitions.chain import BlockModel, Chain, Snapshot
from lazygraph.networks.partitions.counts import BETWEEN, INSIDE, POPULARITY
from lazygraph.networks.partitions.dense import rescale_dense_blocks
from lazygraph.networks.partitions.draw import Draw
from lazygraph.networks.partitions.evidence import Release, combine, release
from lazygraph.networks.partitions.starts import warm_up
from lazygraph.networks.posterior import Layout, Plan, Posterior
from lazygraph.networks.spectral import spectrum
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn

_KEPT = 150  # The most draws that a chain keeps.
_PAIR_DRAWS = 200_000_000  # A request for many pairs' probabilities is averaged over fewer draws.


@dataclass(frozen=True, eq=False)
class _Draws:
    """One chain's output."""

    trace: np.ndarray
    draws: list[Draw]
    last: Snapshot


def sample_blocks(model: BlockModel, plan: Plan) -> "BlockPosterior":
    """Sample a block model's posterior."""
    network, items = model.network, len(model.fewest_links)
    spectral_seed, warm_seed, seed = spawn(plan.seed, 3)
    hint = spectrum(network, generator(spectral_seed)) if len(model.block_odds) > 1 else None
    sweeps = max(int(plan.effort * np.clip(8e5 / items, 100 if items < 200_000 else 60, 600)), 24)

    def warm(seed: Seed) -> Snapshot:
        start = warm_up(model, hint, min(sweeps, 100 + sweeps // 2), seed)
        progress.advance()
        return start

    with Progress(plan.chains, "starting chains") as progress:
        starts = parallel_map(warm, spawn(warm_seed, plan.chains))
    return BlockPosterior(model, _sample(model, starts, sweeps, seed))


def _sample(model: BlockModel, starts: Sequence[Snapshot], sweeps: int, seed: Seed) -> list[_Draws]:
    stride = 3 if sweeps < 150 else 8 if sweeps < 1_500 else 12
    rounds = sweeps // stride

    def draw(job: tuple[Snapshot, Seed]) -> _Draws:
        numpy_seed, kernel_seed = spawn(job[1], 2)
        chain, rng, traces, draws = Chain(model, job[0], kernel_seed), generator(numpy_seed), [], []
        for k in range(rounds):
            traces.append(chain.run(stride, attempts=chain.attempts))
            rescale_dense_blocks(chain, rng)
            if k % -(-rounds // _KEPT) == 0:
                draws.append(chain.draw())
            progress.advance()
        return _Draws(np.concatenate(traces), draws, chain.snapshot())

    with Progress(len(starts) * rounds, "sampling blocks") as progress:
        return parallel_map(draw, zip(starts, spawn(seed, len(starts)), strict=True))


def _in_order(label: np.ndarray) -> np.ndarray:
    """The same partition, with each block named after its first node."""
    return np.unique(label, return_index=True)[1][label].astype(np.int64)


class BlockPosterior(Posterior):
    """Draws of the partition. The rates and popularities are integrated out, or drawn when needed."""

    def __init__(self, model: BlockModel, chains: list[_Draws]) -> None:
        self.model, self.network, self.chains = model, model.network, chains
        trace = np.array([chain.trace for chain in chains])
        mean, sd, odds, scale = model.prior[POPULARITY]
        corrected = odds + scale * trace[:, :, 2] > 0
        self.sweeps = trace.shape[1]
        self.patience = min(2e8 / (len(self.network.edges) + 9 * self.network.size), 40_000)
        self.parameters = {
            "blocks": trace[:, :, 0],
            "degree_corrected": corrected.astype(float),
            "spread": np.exp(mean + sd * trace[:, :, 1]) * corrected,
            "inside": np.divide(*model.rate_prior(INSIDE, trace[:, :, 3:5])),
            "between": np.divide(*model.rate_prior(BETWEEN, trace[:, :, 5:7])),
        }
        if len(model.block_odds) == 1:
            self.parameters = {"rate": self.parameters["inside"], "spread": self.parameters["spread"]}

    def traces(self) -> list[np.ndarray]:
        # Tiny blocks come and go rarely and change nothing, so for their number ±1 is close enough.
        blur = np.resize([-1, 1], self.sweeps)
        return [
            self._log_likelihood(),
            *(x + blur * (name == "blocks") for name, x in self.parameters.items()),
        ]

    def continued(self, sweeps: int, seed: Seed) -> Self:
        return type(self)(
            self.model, _sample(self.model, [chain.last for chain in self.chains], sweeps, seed)
        )

    def _log_likelihood(self) -> np.ndarray:
        """Of a sample of the edges, which is enough to compare chains by."""
        i, j = self.network.edges[:: len(self.network.edges) // 5_000 + 1].T
        return np.array(
            [[np.log(draw.probability(i, j)).sum() for draw in chain.draws] for chain in self.chains]
        )

    def probability(self, sources: np.ndarray, targets: np.ndarray, thin: bool = True) -> np.ndarray:
        means = np.zeros((len(self.chains), len(sources)))
        count = max(_PAIR_DRAWS // (self.network.pairs + 1) // len(self.chains), 5) if thin else _KEPT
        for mean, chain in zip(means, self.chains, strict=True):
            draws = chain.draws[:: -(-len(chain.draws) // count)]
            for draw in draws:
                checkpoint()
                mean += draw.probability(sources, targets) / len(draws)
        return means

    def simulate(self, rng: np.random.Generator) -> Network:
        draws = self.chains[rng.integers(len(self.chains))].draws
        draw = draws[rng.integers(len(draws))]
        shape, rate = draw.rates()
        size = np.bincount(draw.label)
        r, s = np.triu_indices(len(size))
        links = rng.poisson(rng.gamma(shape[r, s]) / rate[r, s] * size[r] * size[s] / (1 + (r == s)))
        # With the nodes in block order, block r takes up size[r] of the popularities' running total.
        order = np.argsort(draw.label, kind="stable")
        total, first = np.cumsum(draw.popularity(rng)[order]), np.cumsum(size) - size
        ends = np.repeat([r, s], links, axis=1)
        places = np.searchsorted(total[:-1], first[ends] + size[ends] * rng.random(ends.shape))
        return Network.joining(self.network.size, *order[places])

    def evidence(self, plan: Plan) -> Evidence:
        items = len(self.model.fewest_links)
        tiny = items < 50
        total = plan.effort * 15_000 if tiny else max(plan.effort, 0.15) * np.clip(3e6 / items, 240, 6_000)
        stages = int(min(np.sqrt(total) * 1.5, items + self.network.size))
        sweeps = max(int(total / stages), 6)
        states = [self._likely_state()] if tiny else [chain.last for chain in self.chains]

        def estimate(job: tuple[int, Seed]) -> Release:
            numpy_seed, kernel_seed = spawn(job[1], 2)
            rng = generator(numpy_seed)
            result = release(
                Chain(self.model, states[job[0] % len(states)], kernel_seed), stages, sweeps, rng
            )
            progress.advance()
            return result

        runs = max(plan.chains, 3) * (3 if tiny and plan.effort > 0.2 else 1)
        with Progress(runs, "evidence") as progress:
            return combine(parallel_map(estimate, enumerate(spawn(plan.seed, runs))))

    def _likely_state(self) -> Snapshot:
        """The commonest partition. Where chains mix freely any will do, and this is easiest to measure."""
        counted = Counter(_in_order(draw.label).tobytes() for chain in self.chains for draw in chain.draws)
        label = np.frombuffer(counted.most_common(1)[0][0], np.int64)
        return Snapshot(label, self.model.fewest_links, self.chains[0].last.sites)

    def layout(self) -> Layout:
        popularity = np.mean([draw.popularity() for draw in self._some_draws], axis=0)
        if len(self.model.block_odds) == 1:
            return Layout(popularity=popularity)
        labels = np.array([draw.label for draw in self._some_draws])
        counts = labels.max(axis=1)
        typical = labels[np.argsort(counts, kind="stable")[len(counts) // 2]]
        return Layout(*consensus_blocks(labels, typical), popularity=popularity)

    def prominence(self) -> np.ndarray:
        def best_rate(draw: Draw) -> np.ndarray:
            shape, rate = draw.rates()
            theta, top = draw.popularity(), np.zeros(len(shape))
            np.maximum.at(top, draw.label, theta)
            return theta * (shape / rate * top).max(axis=1)[draw.label]

        return np.mean([best_rate(draw) for draw in self._some_draws], axis=0)

    @cached_property
    def _some_draws(self) -> list[Draw]:
        return [draw for chain in self.chains for draw in chain.draws[:: -(-len(chain.draws) // 40)]]
