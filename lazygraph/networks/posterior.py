"""What every sampler is told, and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.network import Network
from lazygraph.support.seeds import Seed, seed_sequence, spawn


@dataclass(frozen=True)
class Plan:
    """How much to sample. `effort` multiplies the number of sweeps."""

    seed: Seed
    chains: int = 4
    effort: float = 1.0

    def part(self, index: int, share: float = 1.0) -> Self:
        """An independent plan with a `share` of the effort."""
        return replace(self, seed=spawn(self.seed, index + 1)[index], effort=self.effort * share)

    def rough(self, chains: int = 2) -> Self:
        """A plan for a fit that only has to predict edges, or to show that it is far behind."""
        return replace(self, chains=chains, effort=0.3 * self.effort)

    def named(self, name: str) -> Self:
        """An independent plan that depends on `name` alone."""
        seed = seed_sequence(self.seed)
        key = (*seed.spawn_key, 2**31, *name.encode("utf-8", "replace"))
        return replace(self, seed=np.random.SeedSequence(seed.entropy, spawn_key=key))


@dataclass(frozen=True, eq=False)
class Layout:
    """What a posterior says of each node. A family fills in the fields that it has."""

    blocks: np.ndarray | None = None
    block_probability: np.ndarray | None = None
    positions: np.ndarray | None = None
    position_error: np.ndarray | None = None
    popularity: np.ndarray | None = None


class Posterior(ABC):
    """Draws from one model's posterior, given `network`."""

    network: Network
    parameters: dict[str, np.ndarray]  # Each is shaped (chains, draws).
    restarted: int = 0  # How many chains were moved to a better mode during warm-up.
    sweeps: int = 1  # The length of each chain...
    patience: float = 0.0  # ...and how many more sweeps it is worth waiting for, if they disagree.

    @abstractmethod
    def traces(self) -> list[np.ndarray]:
        """What the chains should agree on, each shaped (chains, draws)."""

    @abstractmethod
    def probability(self, sources: np.ndarray, targets: np.ndarray, thin: bool = True) -> np.ndarray:
        """Each chain's mean edge probability for these pairs, shaped (chains, pairs).

        With `thin`, a large network may use only as many draws as it could afford for all of its pairs.
        """

    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Network:
        """A new network on the same nodes, from one posterior draw."""

    @abstractmethod
    def evidence(self, plan: Plan) -> Evidence:
        """Estimate the model's evidence."""

    def continued(self, sweeps: int, seed: Seed) -> Self:
        """The draws of `sweeps` more sweeps, with all so far as warm-up. Exact draws have no need of it."""
        return self

    def layout(self) -> Layout:
        return Layout()

    def prominence(self) -> np.ndarray:
        """A score for each node. A large network's likeliest missing links are sought among the highest."""
        return self.network.degrees
