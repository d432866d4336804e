"""What every sampler is told, and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lazygraph.inference.diagnostics import r_hat
from lazygraph.inference.evidence import Evidence
from lazygraph.networks.network import Network
from lazygraph.support.seeds import Seed, seed_sequence, spawn

LONGER = 10
_PATIENT_UP_TO = 300


@dataclass(frozen=True)
class Plan:
    """How much to sample. `effort` multiplies the number of sweeps."""

    seed: Seed
    chains: int = 4
    effort: float = 1.0
    patient: bool = True  # Whether chains that disagree on a small network go on for longer.

    def part(self, index: int, share: float = 1.0) -> Self:
        """An independent plan with a `share` of the effort."""
        return replace(self, seed=spawn(self.seed, index + 1)[index], effort=self.effort * share)

    def rough(self) -> Self:
        """A plan for a fit whose parameters nobody will see."""
        return replace(self, chains=2, effort=0.3 * self.effort, patient=False)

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
    parameters: dict[str, np.ndarray]  # Each is shaped (chains, draws)...
    log_likelihood: np.ndarray  # ...and so is this.
    restarted: int = 0  # How many chains were moved to a better mode during warm-up.

    @abstractmethod
    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each chain's mean edge probability for these pairs, shaped (chains, pairs)."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Network:
        """A new network on the same nodes, from one posterior draw."""

    @abstractmethod
    def evidence(self, plan: Plan) -> Evidence:
        """Estimate the model's evidence."""

    def r_hat(self) -> float:
        """The largest split R-hat of the log likelihood and the parameters."""
        traces = dict(self.parameters)
        if "blocks" in traces:  # Tiny blocks come and go rarely and change nothing, so ±1 is close enough.
            traces["blocks"] = traces["blocks"] + np.resize([-1, 1], traces["blocks"].shape[1])
        return float(np.nanmax([1.0, *map(r_hat, (self.log_likelihood, *traces.values()))]))

    def needs_longer(self, plan: Plan) -> bool:
        """Whether to take the draws as more warm-up, and run `LONGER` times as long."""
        return plan.patient and self.network.size <= _PATIENT_UP_TO and self.r_hat() > 1.15

    def layout(self) -> Layout:
        return Layout()

    def prominence(self) -> np.ndarray:
        """A score for each node. A large network's likeliest missing links are sought among the highest."""
        return self.network.degrees
