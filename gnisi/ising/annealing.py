"""Carrying chains between the model and a reference whose partition function is known.

The reference is a mixture of independent-spin distributions qₖ. A chain with label k passes through
qₖ^(1 − β) p^β, and its *work* is the log of its importance weight: E[exp(work)] = Z when it cools from the
reference. At β = 1 the labels follow the mixture's P(k | s). Warming is the same process backwards in time.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gnisi.ising.enumeration import Numbers, normalise
from gnisi.ising.moves import traced_sweeps
from gnisi.ising.noise import Streams
from gnisi.ising.sweeps import HEAT_BATH, REVERSED, weigh
from gnisi.ising.system import Block, Floats, System, unpack
from gnisi.ising.vectors import LANES
from lazygraph.support.progress import Progress


@dataclass(frozen=True)
class Mixture:
    """A weighted sum of independent-spin distributions qₖ(s) ∝ exp(bₖ · s)."""

    fields: Floats  # One bₖ a row.
    weights: Floats

    @property
    def log_scales(self) -> Floats:
        """For each k, the log of its weight over its partition function."""
        return np.log(self.weights) - np.logaddexp(self.fields, -self.fields).sum(axis=1)

    def label_log_chances(self, blocks: Block) -> Floats:
        """log P(k | s), with one row for each chain in a stack of blocks."""
        spins = unpack(blocks, len(blocks) * LANES).astype(float)
        joint = np.einsum("li,ki->lk", spins, self.fields) + self.log_scales
        return joint - normalise(joint.copy())[:, None]

    def weighted_like(self, blocks: Block) -> "Mixture":
        """The same qₖ, weighted by their shares of the chains in `blocks`."""
        counts = np.exp(self.label_log_chances(blocks)).sum(axis=0) + 0.5
        return Mixture(self.fields, counts / counts.sum())


@dataclass(frozen=True)
class Annealing:
    """A way between the two, by inverse temperatures `betas` from 0 to 1. With no mixture, it starts fair."""

    system: System
    betas: Floats
    mixture: Mixture | None = None

    def cool(self, streams: Streams, rng: np.random.Generator, progress: Progress) -> tuple[Block, Floats]:
        """A block drawn from the reference and cooled to the model, and its work."""
        weights = self.mixture.weights if self.mixture else np.ones(1)
        labels = rng.choice(len(weights), LANES, p=weights)
        block = np.zeros(self.system.size, np.uint64)
        traces = traced_sweeps(self._anchored(labels), block, streams, self.betas[:-1], HEAT_BATH, progress)
        return block, _integrate(np.diff(self.betas), traces) + self._end_work(block, labels)

    def warm(self, block: Block, streams: Streams, rng: np.random.Generator, progress: Progress) -> Floats:
        """The work along a way that cooling could have taken to `block`."""
        chances = self.mixture.label_log_chances(block[None]) if self.mixture else np.zeros((LANES, 1))
        labels = (chances + rng.gumbel(size=chances.shape)).argmax(axis=1)
        system, gaps = self._anchored(labels), np.diff(self.betas)[::-1]
        traces = traced_sweeps(system, block.copy(), streams, self.betas[-2:0:-1], REVERSED, progress)
        return (
            gaps[0] * weigh(system, block[None])
            + _integrate(gaps[1:], traces)
            + self._end_work(block, labels)
        )

    def _anchored(self, labels: Numbers) -> System:
        if self.mixture is None:
            return self.system
        return self.system._replace(anchors=np.ascontiguousarray(self.mixture.fields[labels].T, np.float32))

    def _end_work(self, block: Block, labels: Numbers) -> Floats:
        """What the two ends of the way add: the reference's normaliser, and the chance of the label."""
        if self.mixture is None:
            return np.full(LANES, self.system.size * math.log(2))
        return (self.mixture.label_log_chances(block[None]) - self.mixture.log_scales)[
            np.arange(LANES), labels
        ]


def _integrate(gaps: Floats, traces: Iterable[tuple[slice, Floats]]) -> Floats:
    return sum((np.einsum("k,kl->l", gaps[part], trace) for part, trace in traces), np.zeros(LANES))
