"""Combine the families' edge probabilities in the way that best finds hidden edges."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit, softmax

from lazygraph.networks.held_out import Fold, Skill

_RIDGE = 6.0
_REAL_GAIN = 6.0  # In log likelihood. Chance alone gives five useless features this much 3% of the time.
_GAPS = 6_000  # From each fold.


@dataclass(frozen=True, eq=False)
class Pool:
    """A mixture with `weights`, whose log odds then move by `tilt` × each family's standardised log odds.

    A mixture is ruled by its largest term, so on its own it cannot use a weak family to rank the pairs that
    the best one finds alike.
    """

    weights: np.ndarray
    tilt: np.ndarray
    centre: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0
    shift: float = 0.0

    @property
    def used(self) -> np.ndarray:
        """Whether each family makes any difference."""
        return (self.weights > 0.002) | (self.tilt != 0)

    def combine(self, chances: np.ndarray) -> np.ndarray:
        """One probability for each column of `chances`, which has a row for each family."""
        weights = self.weights * self.used
        mixture = np.average(chances, axis=0, weights=weights)
        if not self.tilt.any():
            return mixture
        moves = self.tilt[:, None] * _features(chances, self.centre, self.scale)
        return expit(_log_odds(mixture) + self.shift + moves.sum(axis=0))


def stacking_weights(skills: list[Skill], prior: np.ndarray) -> np.ndarray:
    """The mixture of families that best predicts the hidden edges, by EM, with `prior` as pseudo-counts."""
    lifts = np.array([each.lift for each in skills])
    weights = np.full(len(skills), 1 / len(skills))
    for _ in range(300):
        shares = weights[:, None] * lifts
        weights = (shares / shares.sum(axis=0)).sum(axis=1) + prior
        weights /= weights.sum()
    return weights


def learn_pool(
    folds: list[Fold],
    predictions: list[np.ndarray],
    skills: list[Skill],
    log_evidence: np.ndarray,
    final: np.ndarray,
) -> Pool:
    """`predictions[k]` has each family's probabilities for fold k's pairs, and `final` for the gaps."""
    # The pseudo-counts matter on small networks, where few edges can be hidden.
    weights = stacking_weights(skills, 0.2 + 20 * softmax(log_evidence / 20))
    features, offsets, hidden = [], [], []
    for fold, chances in zip(folds, predictions, strict=True):
        count = len(fold.hidden)
        chances = chances[:, : count + _GAPS]
        features.append(_features(chances, *_standards(chances[:, count:])))
        offsets.append(_log_odds(weights @ chances))
        hidden.append(np.arange(chances.shape[1]) < count)
    tilt, gain = _regress(np.hstack(features), np.concatenate(offsets), np.concatenate(hidden))
    if gain < _REAL_GAIN or len(weights) == 1:
        return Pool(weights, np.zeros(len(weights)))
    standards, mixture = _standards(final), weights @ final
    tilted = _log_odds(mixture) + tilt @ _features(final, *standards)
    # The tilt reorders the gaps, but expects as many edges among them as the mixture does.
    shift = brentq(lambda shift: expit(tilted + shift).mean() - mixture.mean(), -100, 100)
    return Pool(weights, tilt, *standards, shift)


def _log_odds(p: np.ndarray) -> np.ndarray:
    return logit(np.clip(p, 1e-9, 1 - 1e-9))


def _standards(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale of each family's log odds. One that is the same everywhere counts for nothing."""
    odds = _log_odds(gaps)
    sd = odds.std(axis=1, keepdims=True)
    return odds.mean(axis=1, keepdims=True), np.where(sd > 1e-6, sd, np.inf)


def _features(chances: np.ndarray, centre: np.ndarray | float, scale: np.ndarray | float) -> np.ndarray:
    return np.clip((_log_odds(chances) - centre) / scale, -4, 4)


def _regress(features: np.ndarray, offset: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, float]:
    """Ridge logistic regression. Return the slopes, and their gain in log likelihood over an intercept."""

    def fitted(x: np.ndarray) -> tuple[np.ndarray, float]:
        ridge = np.r_[0.0, np.full(len(x) - 1, _RIDGE)]

        def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
            odds = offset + beta @ x
            value = np.logaddexp(0, odds).sum() - odds[hidden].sum() + ridge @ beta**2 / 2
            return value, x @ (expit(odds) - hidden) + ridge * beta

        result = minimize(loss, np.zeros(len(x)), jac=True, method="L-BFGS-B")
        return result.x[1:], result.fun

    ones = np.ones((1, len(offset)))
    slopes, loss = fitted(np.vstack([ones, features]))
    return slopes, fitted(ones)[1] - loss
