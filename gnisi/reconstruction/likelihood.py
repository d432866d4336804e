"""Climbing the true likelihood, which makes a model's means and correlations those of the table.

A ghost spin that is always up comes last, so that fields are couplings and means are pair moments. Parameters
multiply centred spins: changing a coupling then leaves the means nearly alone.
"""

from collections.abc import Callable

import numpy as np

from gnisi.ising.enumeration import Enumeration
from gnisi.ising.model import IsingModel
from gnisi.reconstruction.optimize import maximize
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Tallies
from gnisi.reconstruction.regressions import INTERCEPT_PRECISION

# From couplings and fields to log Z (up to a constant) and the mean products of the spins and the ghost.
Sums = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]


def exact_sums(couplings: np.ndarray, fields: np.ndarray) -> tuple[float, np.ndarray]:
    """The sums over every state."""
    states, bits = Enumeration(couplings, fields), np.append(1 << np.arange(len(fields)), 0)
    return states.log_partition, states.products(bits[:, None] ^ bits)


class SampledSums:
    """The sums over draws from one model, reweighted to serve for models near it."""

    def __init__(self, model: IsingModel, draws: np.ndarray) -> None:
        self._model, self._draws, self.count = model, _with_ghost(draws), len(draws)

    def __call__(self, couplings: np.ndarray, fields: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights = self._change(couplings, fields, self._draws)
        weights = np.exp(np.maximum(log_weights - log_weights.max(), -40))
        total = weights.sum(dtype=float)
        return float(log_weights.max()) + np.log(total), (self._draws.T * weights) @ self._draws / total

    def distances(self, couplings: np.ndarray, fields: np.ndarray, table: np.ndarray) -> tuple[float, float]:
        """How far a model is from the sampled one: the spread of its log-weights on draws and on `table`."""
        drawn, seen = (self._change(couplings, fields, rows) for rows in (self._draws, _with_ghost(table)))
        return float(drawn.std()), float(np.sqrt(np.mean((seen - drawn.mean()) ** 2)))

    def _change(self, couplings: np.ndarray, fields: np.ndarray, rows: np.ndarray) -> np.ndarray:
        matrix = _bordered(couplings - self._model.couplings, fields - self._model.fields)
        return np.vecdot(rows @ matrix.astype(np.float32), rows) / 2


class Likelihood:
    """The likelihood of a complete table. `seen` counts the rows where a pair was observed, not filled in."""

    def __init__(self, tallies: Tallies, seen: np.ndarray) -> None:
        self._rows, self._means = tallies.together[0, 0], tallies.means
        self._seen = to_pairs(_bordered(seen, seen.diagonal())) + 1e-9
        self._moments = _bordered(tallies.products / self._rows, tallies.means)
        self._moments[-1, -1] = 1
        self._centring = np.eye(len(seen) + 1)
        self._centring[:-1, -1] = -tallies.means
        covariance = self._centred(self._moments)
        self.information = self._rows * self._variances(covariance)
        sds = np.sqrt(covariance.diagonal())
        self._spectrum = np.linalg.eigh(covariance / np.outer(sds, sds))

    def misfit(self, moments: np.ndarray, draws: float = np.inf) -> float:
        """The gap between a model's `moments` and the table's, over the most that sampling error explains.

        The gaps are judged by their root mean square and by the largest. So are the plain products and the
        means by themselves, where a shift of the whole table shows most.
        """
        ours, theirs = self._centred(moments), self._centred(self._moments)
        variances = (self._variances(ours) + self._variances(theirs)) / 2
        noise = 1 / self._seen + 1 / draws
        z = np.abs(to_pairs(ours - theirs)) / np.sqrt(variances * noise)
        raw_variances = to_pairs(1 - (moments**2 + self._moments**2) / 2) + 4 / self._rows
        raw = to_pairs(moments - self._moments) / np.sqrt(raw_variances * noise)
        of_means = to_matrix(z)[-1, :-1]
        spread = max(np.sqrt(np.mean(gaps**2)) for gaps in (z, raw, of_means))
        return max(spread / 1.25, z.max() / (np.sqrt(2 * np.log(len(z))) + 1))

    def climb(
        self, start: IsingModel, sums: Sums, centre: np.ndarray, anchor: np.ndarray, damping: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The couplings and fields that are likeliest under a Gaussian prior on the couplings.

        The prior has mean `centre` and precision `anchor`. `damping` also holds every parameter near `start`,
        with that share of the table's own information.
        """
        origin = to_pairs(_bordered(start.couplings, start.fields + start.couplings @ self._means))
        mean = to_pairs(_bordered(to_matrix(centre), 0 * self._means))
        precision = to_pairs(_bordered(to_matrix(anchor), 0 * self._means + INTERCEPT_PRECISION))
        drag = damping * self.information

        def objective(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            point = points[0]
            couplings, fields = self._parameters(point)
            log_z, moments = sums(couplings, fields)
            log_likelihood = self._rows * ((_bordered(couplings, fields) * self._moments).sum() / 2 - log_z)
            pull, hold = precision * (point - mean), drag * (point - origin)
            value = log_likelihood - (pull @ (point - mean) + hold @ (point - origin)) / 2
            slope = self._rows * to_pairs(self._centred(self._moments - moments))
            return np.array([value]), (slope - pull - hold)[None]

        # Products of Gaussians have the covariance C ⊗ C, which the eigenvectors of C make diagonal.
        values, vectors = self._spectrum
        scale = (self.information + precision + drag) ** -0.5
        share = np.mean(self.information * scale**2)
        curvature = share * np.outer(values, values).clip(min=0.02) + 1 - share

        def precondition(gradients: np.ndarray) -> np.ndarray:
            rotated = vectors.T @ to_matrix(scale * gradients[0]) @ vectors
            return (scale * to_pairs(vectors @ (rotated / curvature) @ vectors.T))[None]

        steps, tolerance = (10, 0.1) if damping else (300, 1e-3)
        return self._parameters(maximize(objective, origin[None], precondition, steps, tolerance)[0][0])

    def _parameters(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix = to_matrix(point)
        return matrix[:-1, :-1], matrix[-1, :-1] - matrix[:-1, :-1] @ self._means

    def _centred(self, moments: np.ndarray) -> np.ndarray:
        return self._centring @ moments @ self._centring.T

    def _variances(self, centred: np.ndarray) -> np.ndarray:
        """The variance of each product of centred spins, from their means, and at least one row's worth."""
        # A centred spin x with centre m has x² = 1 - m² - 2 m x.
        means = np.append(self._means, 0)
        slope, level, lean = -2 * means, 1 - means**2, np.append(centred[-1, :-1], 0)
        squares = np.outer(level + slope * lean, level + slope * lean) + np.outer(slope, slope) * (
            centred - np.outer(lean, lean)
        )
        return np.maximum(to_pairs(squares - centred**2), 0) + 4 / self._rows


def _bordered(matrix: np.ndarray, border: np.ndarray) -> np.ndarray:
    whole = np.zeros((len(border) + 1,) * 2)
    whole[:-1, :-1], whole[-1, :-1], whole[:-1, -1] = matrix, border, border
    return whole


def _with_ghost(spins: np.ndarray) -> np.ndarray:
    rows = np.ones((len(spins), spins.shape[1] + 1), np.float32)
    rows[:, :-1] = spins
    return rows
