"""What is believed about each coupling: a spike at zero and a slab of Gaussians."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

_STIFFNESS = 2.0
_CONVINCING = 2.5  # The log-odds of a complete graph that overrule an empty one.
_LUCKY = 2.0  # The further log-odds that a triangle needs.


@dataclass(frozen=True)
class Posterior:
    """One mixture a pair. Arrays are shaped (Gaussians, pairs); the weight left over lies on zero."""

    weights: np.ndarray
    means: np.ndarray
    sds: np.ndarray

    @classmethod
    def normal(cls, mean: np.ndarray, sd: np.ndarray) -> "Posterior":
        return cls(np.ones((1, len(mean))), mean[None], sd[None])

    @classmethod
    def spike_and_slab(
        cls, estimate: np.ndarray, error: np.ndarray, share: float, slab: float
    ) -> "Posterior":
        """Shrink noisy estimates under a prior with `share` on a centred Gaussian of variance `slab`."""
        noise = error**2
        kept = slab / (slab + noise)
        weight = expit(np.log(share / (1 - share)) + (kept * estimate**2 / noise + np.log1p(-kept)) / 2)
        return cls(weight[None], (kept * estimate)[None], np.sqrt(kept * noise)[None])

    @classmethod
    def empirical_bayes(cls, estimate: np.ndarray, error: np.ndarray) -> "Posterior":
        """The same, with the prior fitted to all the estimates by EM."""
        share, slab = 0.1, 0.1
        for _ in range(15):
            posterior = cls.spike_and_slab(estimate, error, share, slab)
            (weight,), (means,), (sds,) = posterior.weights, posterior.means, posterior.sds
            # A few made-up gaps, and an edge of usual size, keep pure noise from passing for a dense model.
            share = (weight.sum() + 0.5) / (len(weight) + 5)
            slab = (weight @ (means**2 + sds**2) + 0.1) / (weight.sum() + 1)
        return posterior

    @cached_property
    def probability(self) -> np.ndarray:
        """The probability that the coupling is not zero."""
        return np.minimum(self.weights.sum(axis=0), 1)

    @cached_property
    def mean(self) -> np.ndarray:
        return (self.weights * self.means).sum(axis=0)

    @cached_property
    def variance(self) -> np.ndarray:
        within = self.weights * (self.sds**2 + (self.means - self.mean) ** 2)
        return within.sum(axis=0) + (1 - self.probability) * self.mean**2

    def firmness(self, estimate: np.ndarray, error: np.ndarray) -> np.ndarray:
        """The precision that holds each coupling near its mean while the model is tuned to the table.

        A coupling is held as firmly as its prior has pulled it from its measurement, `estimate` ± `error`,
        or narrowed that. One that the data alone decide is held only by the usual size of an edge.
        """
        usual = (self.probability.sum() + 1) / ((self.variance + self.mean**2).sum() + 0.25)
        data = error**-2.0
        # Where the data dwarf any usual prior, a somewhat narrower posterior only reflects a corrected error.
        narrowing = np.maximum(1 / (self.variance + 1e-12) - data * (1 + data / (data + 100 * usual)), 0)
        return _STIFFNESS * (usual + narrowing + (data * (estimate - self.mean)) ** 2)

    def centred_on(self, couplings: np.ndarray) -> "Posterior":
        """The same mixtures, with the slabs moved by the gap between `couplings` and the mean."""
        return Posterior(self.weights, self.means + couplings - self.mean, self.sds)

    def sign_confidence(self) -> np.ndarray:
        """The probability of the likelier sign, given that the coupling is not zero."""
        positive = (self.weights * ndtr(self.means / self.sds)).sum(axis=0) / np.maximum(
            self.probability, 1e-300
        )
        return np.clip(np.maximum(positive, 1 - positive), 0.5, 1)

    def beyond(self, size: float) -> np.ndarray:
        """The mass further than `size` from zero."""
        tails = ndtr((self.means - size) / self.sds) + ndtr((-self.means - size) / self.sds)
        return np.minimum((self.weights * tails).sum(axis=0), 1)

    def lower_quantile(self, mass: float) -> np.ndarray:
        """The value with `mass` below it."""
        below_zero = (self.weights * ndtr(-self.means / self.sds)).sum(axis=0)
        negative = below_zero >= mass
        rest = np.flatnonzero(
            negative | (below_zero + 1 - self.probability < mass)
        )  # Elsewhere the spike holds it.
        weights, means, sds = self.weights[:, rest], self.means[:, rest], self.sds[:, rest]
        target = np.where(negative, mass, mass - 1 + self.probability)[rest]
        low, high = (means - 9 * sds).min(axis=0), (means + 9 * sds).max(axis=0)
        for _ in range(32):
            middle = (low + high) / 2
            short = (weights * ndtr((middle - means) / sds)).sum(axis=0) < target
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        quantile = np.zeros(len(negative))
        quantile[rest] = high
        return quantile

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The central interval that holds `level` of the mass."""
        tail = (1 - level) / 2
        return self.lower_quantile(tail), 0.0 - Posterior(self.weights, -self.means, self.sds).lower_quantile(
            tail
        )

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` independent draws of every pair."""
        choice, noise = rng.random((count, len(self.mean))), rng.standard_normal((count, len(self.mean)))
        bounds = self.weights.cumsum(axis=0)
        return np.select(
            [choice < bound for bound in bounds], list(self.means[:, None] + self.sds[:, None] * noise)
        )


@dataclass(frozen=True)
class EdgeOdds:
    """Log-odds: of each edge, if the graph lacks some, and of the graph being complete."""

    edges: np.ndarray
    complete: float

    @property
    def all_coupled(self) -> bool:
        """Whether to read the graph as complete. The more gaps that overrules, the better odds it needs."""
        return bool(self.complete > _CONVINCING * expit(-self.edges).mean() + _LUCKY * self._smallness)

    @property
    def probability(self) -> np.ndarray:
        """The probability of each edge, under the reading of the graph that `all_coupled` gives.

        Few tables can rule out a complete graph, since its couplings may be as faint as one likes. Counting
        that doubt would lift every gap of a sparse graph. One that reads as complete nearly always is.
        Neither holds of a tiny graph, so that keeps the doubt.
        """
        complete = expit(2 * self.complete) if self.all_coupled else self._smallness**2 * expit(self.complete)
        return complete + (1 - complete) * expit(self.edges)

    @property
    def _smallness(self) -> float:
        """1 for a triangle, whose pairs may all look like edges by chance. A lone pair lifts no other."""
        return 3 / len(self.edges) if len(self.edges) > 1 else 0
