"""Moments one to three and the count of active variables: in held-out rows, and in each model's draws."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from gnisi.ising.moments import moments
from gnisi.reconstruction.patterns import centred
from gnisi.tables.spins import with_nan
from lazygraph.support.seeds import Seed, generator

COUNTS = "active counts"
MOMENTS = ("means", "pair moments", "triple moments")
_MOST_TUPLES = 2000
_SURE = 5.5  # A z-score that chance gives to one pair in 25 million.


@dataclass(frozen=True, eq=False)
class Statistic:
    """One statistic's values in the held-out rows, in the fitted rows, and as each model predicts them.

    An error up to `tolerance` is what sampling alone explains, or is small beside the statistic itself.
    """

    name: str
    observed: np.ndarray
    in_fitted_rows: np.ndarray
    predicted: dict[str, np.ndarray]
    tolerance: float

    def error(self, model: str) -> float:
        return _distance(self.name, self.observed, self.predicted[model])

    @property
    def sampling_error(self) -> float:
        """The error of taking the fitted rows themselves as the model."""
        return _distance(self.name, self.observed, self.in_fitted_rows)

    def reproduced_by(self, model: str) -> bool:
        return self.error(model) <= self.tolerance


def compare_statistics(
    held: np.ndarray, fitted: np.ndarray, draws: dict[str, np.ndarray], seed: Seed
) -> tuple[Statistic, ...]:
    """Moments of order two and three are connected: each spin's mean is taken out first."""
    rng, size = generator(seed), held.shape[1]
    fewest = min(len(fitted), *map(len, draws.values()))
    # Where the draws are fewer than the fitted rows, they add noise of their own.
    leeway = math.sqrt((1 / len(held) + 1 / fewest) / (1 / len(held) + 1 / len(fitted)))
    leeway *= 1.1 + 1.5 / math.sqrt(size)  # An error averaged over more variables varies less.
    found = []
    for order, name in enumerate(MOMENTS[:size], 1):
        at = _tuples(size, order, rng)
        observed, reference, *predicted = (
            moments(with_nan(rows), order, connected=True, at=at) for rows in (held, fitted, *draws.values())
        )
        seen = ~np.isnan(observed + reference)
        if seen.any():
            observed, reference = observed[seen], reference[seen]
            noise = _distance(name, observed, reference)
            # With a handful of moments, the fitted rows can agree with the held-out ones by luck.
            chance = 2 / math.sqrt(len(held) * len(observed))
            tolerance = max(leeway * noise, 0.1 * _distance(name, observed, 0 * observed), chance)
            models = {model: values[seen] for model, values in zip(draws, predicted, strict=True)}
            found.append(Statistic(name, observed, reference, models, tolerance))

    # Draws get the gaps of the held-out rows, so that both count over the same cells.
    counts = {model: _counts(rows * np.resize(held != 0, rows.shape)) for model, rows in draws.items()}
    observed, reference = _counts(held), _counts(fitted)
    kolmogorov = 1.63 * math.sqrt(1 / len(held) + 1 / fewest)  # The test's 1% point.
    tolerance = max(kolmogorov, 1.5 * _distance(COUNTS, observed, reference))
    return (*found, Statistic(COUNTS, observed, reference, counts, tolerance))


def gaps_follow_values(spins: np.ndarray) -> bool:
    """Whether a variable is missing more often for one value of another, as after a screening question."""
    if spins.all():
        return False
    gaps = (spins == 0).astype(np.float32)
    values = centred(spins)
    gaps -= gaps.mean(axis=0)
    return bool(((gaps.T @ values) ** 2 > _SURE**2 * ((gaps**2).T @ values**2) + 1).any())


def _tuples(size: int, order: int, rng: np.random.Generator) -> np.ndarray:
    """Every set of `order` variables, or a random sample where there are too many."""
    if math.comb(size, order) <= _MOST_TUPLES:
        return np.array(list(itertools.combinations(range(size), order)))
    drawn = np.sort(rng.integers(size, size=(_MOST_TUPLES, order)), axis=1)
    return np.unique(drawn[(np.diff(drawn, axis=1) > 0).all(axis=1)], axis=0)


def _counts(spins: np.ndarray) -> np.ndarray:
    return np.bincount((spins > 0).sum(axis=1), minlength=spins.shape[1] + 1) / len(spins)


def _distance(name: str, a: np.ndarray, b: np.ndarray) -> float:
    """The root mean square gap between moments, or the largest gap between two cumulative distributions."""
    return float(np.abs(np.cumsum(a - b)).max() if name == COUNTS else np.sqrt(np.mean((a - b) ** 2)))
