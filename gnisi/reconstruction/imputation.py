"""The regressions of a table with missing cells, which hold only near the model that fills those in.

A drawn regressor gives a likelihood its right slope, but feigns the information of an observed one. Its mean
over draws carries about the right information, and gives a wrong slope. So the regressors are the means, and
a linear term brings the slope to that of the draws. A fit is then a Newton step on the observed cells.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gnisi.reconstruction.completion import Completion
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.regressions import Regressions

_MOST_STEPS = 12
_NOISIEST_STEP, _LONGEST_STEP = 0.3, 1.0  # In any one coefficient.
_MOST_CARRIED, _SETTLED = 1.5, 0.2  # The share of one move that the next repeats.
_MOST_DRAWS, _MOST_WORK = 24, 2e10  # Of each gap, and of draws × rows × variables².
_NOISE = 1 / 8  # The variance that drawing may add, as a share of the table's own.

Step = Callable[[Regressions, np.ndarray], np.ndarray]  # From coefficients to better ones.


class Tilted(Regressions):
    """Regressions on the gaps' means, `filled`, whose slope at `point` a linear term brings to `slope`.

    `noise` gives the variance of that slope from each regression's mass.
    """

    def __init__(
        self,
        patterns: Patterns,
        filled: np.ndarray,
        point: np.ndarray,
        slope: np.ndarray,
        noise: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        super().__init__(patterns, patterns.tallies.means, filled)
        self.point, self.point_mass = point, self.mass(point)
        self.tilt, self.noise = slope - super()._log_likelihood(point)[1], noise(self.point_mass)
        # Where the means hold little information, the tilt or its noise would carry a coefficient far off.
        self._drag = np.abs(self.tilt) / (2 * _LONGEST_STEP)
        self._drag[:, : self.size] += np.sqrt(self.noise) / _NOISIEST_STEP

    def _log_likelihood(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = super()._log_likelihood(point)
        return value + np.vecdot(point, self.tilt), gradient + self.tilt

    def _prior(
        self, precision: np.ndarray | float, shift: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        precisions, shifts = super()._prior(precision, shift)
        return precisions + self._drag, shifts + self._drag * self.point


class Imputation:
    """Keeps the missing cells of one table in step with a fit."""

    def __init__(self, patterns: Patterns, rng: np.random.Generator) -> None:
        self._patterns, self._completion = patterns, Completion(patterns, rng)
        tallies, size = patterns.tallies, patterns.size
        self._near: Tilted  # Where `settled` last stopped.
        # The share of the first variable's rows that hold the second. Fractional counts can round it past 1.
        self._share = np.minimum((tallies.together + 0.5) / (tallies.together.diagonal()[:, None] + 0.5), 1)
        # How far the rows that hold the first variable are from typical in the second.
        self._untypical = (tallies.sums - tallies.together * tallies.means[:, None]).T / np.maximum(
            tallies.together, 1
        )

        # Where variables move together, an error in the model fills in all their gaps wrongly, and a step
        # overshoots by up to 1 / the share observed. These rates damp that as fast as they close other gaps.
        shares = tallies.together.diagonal() / patterns.rows
        overshoot = np.tile(1 / shares[:, None], size + 1 + patterns.covariates.shape[1])
        self._rates = 2 / (1 + _symmetric(overshoot))
        # Gaps that crowd into a few columns need more work than their number suggests.
        observed = math.sqrt(shares.mean() * np.average(shares, weights=1 - shares + 1e-12))
        missing = max(1 - observed, 1e-9)
        tolerance = min(2 / math.sqrt(patterns.rows), 0.1)
        self._fewest_steps = math.ceil(math.log(tolerance, missing / (1 + observed)))
        draws = min(missing / observed / _NOISE, _MOST_DRAWS, _MOST_WORK / (patterns.rows * size**2))
        self._sweeps = math.ceil(max(draws, 2) / self._completion.copies)

    def settled(self, start: np.ndarray, fit: Step) -> tuple[np.ndarray, Regressions]:
        """Coefficients from which `fit` hardly moves, and the regressions that hold near them."""
        point = self._towards(start, start, np.ones_like(start))
        move = pull = np.zeros_like(point)
        for step in range(_MOST_STEPS):
            target = fit(self._regressions(point, math.ceil(self._sweeps / 3)), point)
            before, pull = pull, self._towards(point, target, self._rates) - point
            # Strong couplings leave a direction in which steps creep. A secant along the last move finds it.
            left, closed = np.vdot(pull, move), np.vdot(before - pull, move)
            carry = left / max(closed, left / _MOST_CARRIED) if left > 0 else 0
            move = np.clip(pull + carry * move, -_LONGEST_STEP, _LONGEST_STEP)
            point = point + move
            if step + 1 >= self._fewest_steps and carry < _SETTLED:
                break
        self._near = self._regressions(point, self._sweeps)
        return point, self._near

    def supported(
        self, directed: np.ndarray, cavity: np.ndarray, information: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cavities of the settled regressions, less what echoes the model and with the noise of drawing.

        `information` is what each regressor seems to hold by itself.
        """
        tallies, size, share = self._patterns.tallies, self._patterns.size, self._share
        near, mass = self._near, self._near.point_mass + 1e-9
        # A regressor tells nothing in rows where the response hardly varies, as after a screening question.
        real = np.clip(tallies.shared_variation / share, 1e-3, 1)
        # Nor does the part of its mean that comes from the response, whose slope the tilt cancels.
        echo = (
            near.tilt[:, :size] ** 2 * ((1 - tallies.means**2) / mass)[:, None] / np.maximum(1 - share, 0.02)
        )
        real *= np.maximum(1 - echo / information, share)
        under, own = near.point[:, :size], cavity * real
        step = (directed - under) / real
        # The tilt does not level off as a likelihood does, so a long step is as doubtful as it is long.
        doubt = np.maximum(np.abs(step) - _LONGEST_STEP, 0) ** 2
        return under + step, 1 / ((own + near.noise) / own**2 + doubt)

    def passed_on(self, doubt: np.ndarray, of_intercepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance that couplings and fields gain from doubt about the coefficients that fill gaps."""
        means = self._patterns.tallies.means
        slopes = self._near.point[:, : len(means)] * (1 - means**2)[:, None]
        of_couplings = doubt @ slopes**2
        # A coupling moves a field by its other spin's mean, and more if the rows with both are untypical.
        of_fields = (
            doubt @ (means - slopes @ means) ** 2 + (doubt * self._untypical.T**2).sum(axis=0) @ slopes**2
        )
        of_fields += ((1 - self._share) * slopes.T**2) @ of_intercepts
        return of_couplings + of_couplings.T, of_fields

    def _regressions(self, point: np.ndarray, sweeps: int) -> Tilted:
        completion, means = self._completion, self._patterns.tallies.means
        total, slope = sweeps * completion.patterns.spins.astype(np.float32), np.zeros_like(point)
        for filled in completion.draws(point, means, sweeps, total):
            slope += Regressions(completion.patterns, means, filled).slope(point)
        total /= sweeps
        noise = partial(self._noise, sweeps)
        return Tilted(self._patterns, completion.by_row(total), point, slope / sweeps, noise)

    def _noise(self, sweeps: int, mass: np.ndarray) -> np.ndarray:
        """The variance that drawing adds to each coupling's slope, given each regression's `mass`."""
        tallies = self._patterns.tallies
        # A gap's variance lies between its column's, and what all other columns would leave of that.
        unexplained = np.sqrt((1 - tallies.means**2) * mass / tallies.together.diagonal())
        return np.outer(mass, unexplained) * (1 - self._share) / (sweeps * self._completion.copies)

    def _towards(self, point: np.ndarray, target: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """A step to symmetric couplings. Each intercept keeps up with them on its own regression's rows."""
        size, moved = len(point), point + rates * (_symmetric(target) - point)
        wanted = point + rates[:, [size]] * (target - point)
        moved[:, size] += np.vecdot((wanted - moved)[:, :size], self._untypical)
        return moved


def _symmetric(coefficients: np.ndarray) -> np.ndarray:
    couplings, others = np.hsplit(coefficients, [len(coefficients)])
    return np.hstack([(couplings + couplings.T) / 2, others])
