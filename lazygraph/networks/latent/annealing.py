"""The evidence, by annealed importance sampling in both directions (Neal 2001; Grosse et al. 2015).

Melting a posterior draw overestimates it on average, and freezing a prior draw underestimates it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_expit, logsumexp

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.latent.chain import Chain

_BINS = 20


@dataclass(frozen=True, eq=False)
class Reference:
    """A normal fit to the posterior of the parameters' sites. Each run keeps one value of them throughout."""

    centre: np.ndarray
    root: np.ndarray  # Of the covariance.

    @classmethod
    def around(cls, chains: np.ndarray, own: int, curvature: np.ndarray) -> Self:
        """Centred on one of the (chains, draws, sites), since they may be in different modes."""
        count = chains.shape[2]
        centred = np.concatenate(chains - chains.mean(axis=1, keepdims=True))
        # Few draws understate the narrow directions, which are no narrower than given the positions.
        narrowest = np.linalg.inv(curvature[:count, :count] + np.eye(count))
        floor = np.linalg.cholesky(narrowest)
        whitened = np.linalg.solve(floor, centred.T)
        sizes, axes = np.linalg.eigh(whitened @ whitened.T / len(centred))
        return cls(chains[own].mean(axis=0), floor @ axes * np.sqrt(np.maximum(sizes, 0.5)))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self.centre + self.root @ rng.standard_normal(len(self.root))

    def log_weight(self, sites: np.ndarray) -> float:
        """The log of the prior's density over this one's."""
        z = np.linalg.solve(self.root, sites - self.centre)
        return float((z @ z - sites @ sites) / 2 + np.linalg.slogdet(self.root)[1])


def depth(chain: Chain) -> float:
    """How much higher the log likelihood is at the positions that `chain` holds than at random ones."""
    positions = chain.x[chain.formula.sites]
    cold, posterior = chain.temper(np.ones(2)).mean(), chain.snapshot()
    positions[:] = chain.rng.standard_normal(positions.shape)
    hot = chain.temper(np.zeros(8)).mean()
    chain.restore(posterior)
    return max(cold - hot, 1e-3)


def schedule(chain: Chain, depth: float, sweeps: int) -> np.ndarray:
    """Powers from 0 to 1 that remove equal amounts of entropy, as measured in a quick melt.

    This lingers where the positions take on their order, which is where nearly all the error arises.
    """
    # For a normal posterior in d dimensions the mean log likelihood is const − d / 2(β + offset).
    offset = np.clip(chain.size / depth, 1e-4, 0.3)

    def power(place: np.ndarray) -> np.ndarray:
        return np.clip(offset * ((1 + 1 / offset) ** place - 1), 0, 1)

    each = max(sweeps // 4 // _BINS, 2)
    betas = power(np.linspace(0, 1, _BINS * each))
    levels = chain.temper(betas[::-1])[::-1].reshape(_BINS, each).mean(axis=1)
    entropy = np.maximum(np.gradient(levels), 0) * betas.reshape(_BINS, each).mean(axis=1) + 1e-9
    entropy = np.convolve(np.pad(entropy, 1, "edge"), [1, 2, 1], "valid")
    time = np.r_[0, np.cumsum(entropy + 0.15 * entropy.mean())]
    return power(np.interp(np.linspace(0, time[-1], sweeps + 1), time, np.linspace(0, 1, _BINS + 1)))


class Trip(NamedTuple):
    """One run's estimates of the log evidence. The hurried ones take a fifth of the time."""

    melted: float
    frozen: float
    hurried_melted: float
    hurried_frozen: float


def round_trip(chain: Chain, reference: Reference, betas: np.ndarray) -> Trip:
    """Melt the posterior draw that `chain` holds, and freeze a fresh draw."""
    posterior, positions = chain.snapshot(), chain.x[chain.formula.sites]

    def melt(betas: np.ndarray) -> float:
        chain.restore(posterior)
        return reference.log_weight(chain.parameters) + np.diff(betas)[::-1] @ chain.temper(betas[:0:-1])

    def freeze(betas: np.ndarray) -> float:
        positions[:] = chain.rng.standard_normal(positions.shape)
        chain.parameters[:] = reference.draw(chain.rng)
        return reference.log_weight(chain.parameters) + np.diff(betas) @ chain.temper(betas[:-1])

    hurried = np.r_[betas[:-1:5], 1.0]
    return Trip(melt(betas), freeze(betas), melt(hurried), freeze(hurried))


def combine(trips: list[Trip]) -> Evidence:
    """Bennett's (1976) estimate from both directions. Its error covers the runs' scatter, and its bias."""
    melted, frozen, hurried_melted, hurried_frozen = np.array(trips).T
    runs = len(trips)
    upper, lower = np.log(runs) - logsumexp(-melted), logsumexp(frozen) - np.log(runs)
    # Every freeze may end in a poor mode, such as a circle wound twice, and then bounds nothing. Melting has
    # no such traps, and its bias shrinks at least as the root of the time, so haste shows its size.
    haste = hurried_melted - melted
    floor = upper - 2 * (max(haste.mean(), 0) + 2 * haste.std(ddof=1) / np.sqrt(runs)) - 2
    gap, lifted = abs(upper - max(lower, floor)), frozen + max(floor - lower, 0)

    def imbalance(z: float) -> float:
        return logsumexp(log_expit(lifted - z)) - logsumexp(log_expit(z - melted))

    estimate = brentq(imbalance, min(*melted, *lifted) - 1, max(*melted, *lifted) + 1)
    # The two biases cancel as far as they are alike, and haste shows how unlike they are.
    lopsided = abs((haste + hurried_frozen - frozen).mean()) / 2
    bias = gap / 4 if lower < floor else np.clip(lopsided, gap / 10, gap / 4)
    scatter = melted.var(ddof=1)
    scatter = (scatter + min(frozen.var(ddof=1), 4 * scatter + gap)) / 2
    return Evidence(estimate, float(np.sqrt(max(scatter, gap) / runs + bias**2)))
