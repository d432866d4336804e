"""The graph network's inputs, for every pair.

Swapping the two values of one variable negates its couplings. Each input is either *even*, unchanged by such
a swap at either end, or *odd*, negated like the coupling. Products of odd matrices are odd, so the network
sees sign structure, such as low rank or frustration, without ever seeing how the columns were coded.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gnisi.reconstruction.evidence import Evidence
from gnisi.reconstruction.pairs import pair_indices, to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import Posterior

EVEN, ODD, GUESSES = 52, 22, 3
_FINEST_ERROR = (
    0.003  # The network is told no smaller error, since training has none. Ratios to it stay exact.
)


class Features(NamedTuple):
    """Arrays, of numpy or torch, with a row for each pair."""

    even: Any
    odd: Any
    measured: Any
    """The estimate, its error, the gap between its two cavities, and the previous probability of an edge."""
    typical: Any
    """The mean and root mean square size of this graph's edges."""
    guesses: Any
    """Predictions of the coupling from the rest of the graph."""


class TableFeatures:
    """Builds each round's inputs. What depends on the table alone is computed once."""

    def __init__(self, patterns: Patterns, first: Evidence) -> None:
        tallies, size = patterns.tallies, patterns.size
        self._ends = pair_indices(size)
        self._size, self._rows = size, patterns.rows
        means = tallies.means
        together = to_pairs(tallies.together)
        cells = tallies.cells[:, *self._ends] + 0.5
        sds = np.sqrt(1 - means**2 + 4 / patterns.rows)
        correlation = to_matrix(to_pairs((tallies.covariance - patterns.confounded) / np.outer(sds, sds)))
        scale = to_pairs(np.outer(sds, sds))
        marginal = np.log(cells[0] * cells[1] / (cells[2] * cells[3])) / 4
        # A common cause that is adjusted for must not suggest couplings. To first order, this is its share.
        confounded = to_pairs(patterns.confounded)
        marginal -= confounded / np.maximum(scale**2, np.abs(confounded))
        marginal_error = np.sqrt((1 / cells).sum(axis=0)) / 4

        spectral = _Spectral(correlation)
        values, top = spectral.values, max(spectral.values[-1], 1e-9)
        leading = spectral.filtered(lambda x: np.exp(6 * (x / top - 1)) * x / top) * size
        bulk = (1 + np.sqrt(size / max(together.mean(), 1))) ** 2 - 1
        # Couplings of low rank are about minus the inverse correlations, within the outlying eigenvectors.
        outliers = spectral.filtered(lambda x: _above(x, bulk) * x / (1 + np.abs(x)))
        self._factors = self._common_causes(spectral, bulk)
        self._alignment = np.tanh(leading * 4)
        self._templates = [
            self._alignment,
            leading / scale,
            outliers / scale,
            to_pairs(np.outer(means, means)),
        ]
        self._odd = [
            np.arcsinh(marginal / marginal_error),
            np.arcsinh(3 * marginal),
            2 * to_pairs(correlation),
            2 * self._templates[3],
            self._alignment,
            _soft(first.estimate / first.error),
        ]
        self._even = [
            np.log(cells.min(axis=0).clip(max=300)) / 3 - 1,
            np.log((together + 1) / (patterns.rows + 1)),
            *self._both(np.log(sds)),
            np.log1p(max(values[-1], 0)) / 2,
            np.log1p(max(values[-1], 0) / bulk) / 2,
        ]

    def __call__(self, evidence: Evidence, previous: Posterior) -> Features:
        estimate, error, chance = evidence.estimate, evidence.error, previous.probability
        z = estimate / error
        # A measurement with a large error extrapolates far along a flat likelihood. Pooled as they are, such
        # measurements would raise every coupling, and so flatten the likelihood further in the next round.
        tame = np.clip(estimate / (1 + (error / 0.6) ** 4), -3, 3)
        even, typical = self._magnitudes(np.abs(tame), error, previous)
        rms = typical[1]

        # Predictions from the rest of the graph, each scaled by regression on the measurements.
        trust = 1 / (error**2 + np.median(error) ** 2 + np.mean(previous.mean**2))
        spectral = _Spectral(to_matrix(tame * trust / trust.mean()))
        edge = 2 * np.sqrt(np.mean(spectral.values**2)) + 1e-9
        current = to_matrix(previous.mean)
        paths = to_pairs(current @ current)
        templates = np.stack(
            [
                *self._templates,
                spectral.filtered(lambda x: x * _above(x, edge)),
                spectral.filtered(lambda x: x * _above(-x, edge)),
                paths,
            ]
        )
        guesses, explained = _regress(templates, tame, trust)

        one, other = evidence.precision[self._ends], evidence.precision.T[self._ends]
        imbalance = (one - other) / (one + other)
        gap = (evidence.directed - evidence.directed.T)[self._ends] * imbalance
        distinctness = np.log(evidence.distinctness + 1e-3)
        odd = [
            *self._odd,
            _soft(z),
            np.tanh(z / 3) * 2,
            _soft(estimate / rms),
            _soft(3 * estimate),
            _soft(3 * gap / error),
            _soft(previous.mean / error),
            _soft(previous.mean / rms),
            _soft((estimate - previous.mean) / error),
            _soft(paths / (rms**2 + 1e-9)),
            *_soft(guesses / error),
            *_soft(2 * guesses / rms),
            _soft((estimate - guesses[0]) / error),
        ]
        even += [
            *self._even,
            *self._neighbourhoods(chance),
            *_soft(explained),
            np.log(error.clip(_FINEST_ERROR, 3)) / 1.5 + 2,
            np.log(np.sqrt(previous.variance) / error + 0.01) / 2,
            2 * chance,
            np.log((chance + 1e-4) / (1 + 1e-4 - chance)) / 4,
            2 * np.abs(imbalance),
            2 * evidence.overlap - 1,
            to_pairs(distinctness + distinctness.T) / 2,
            np.log(min(self._size, 400)) - 3,
            np.log(min(self._rows / self._size, 5000)) / 2 - 1.5,
            *_background(z, [self._alignment, np.tanh(guesses[2] / error)]),
            *self._factors,
        ]
        groups = even, odd, [estimate, error, gap, chance], typical, list(guesses)
        return Features(*(_columns(group, len(z)) for group in groups))

    def _common_causes(self, correlations: "_Spectral", bulk: float) -> list[Any]:
        """How many eigenvectors stand out from the `bulk`, and how each pair's two variables load on them.

        Separate groups have loadings at right angles, and causes that touch every variable seldom do.
        """
        values, vectors = correlations.values.clip(min=0), correlations.vectors
        weights = _above(values, bulk) * values / (1 + values) + 1e-9
        products = (vectors * weights) @ vectors.T
        squares = products.diagonal()
        cosines = to_pairs(products / np.sqrt(np.outer(squares, squares)))
        return [
            2 * np.abs(cosines),
            2 * np.exp(-((cosines / 0.15) ** 2)),
            *self._both(np.log(squares / squares.mean() + 0.05)),
            np.log(weights.sum() ** 2 / (weights @ weights)),
            *np.log1p(values[::-1].take([1, 3], mode="clip") / bulk),
        ]

    def _magnitudes(
        self, size: np.ndarray, error: np.ndarray, previous: Posterior
    ) -> tuple[list[Any], list[float]]:
        """How large this graph's edges are, how alike, and how each pair compares."""
        chance = previous.probability
        rms = np.sqrt(((previous.variance + previous.mean**2).sum() + 0.02) / (chance.sum() + 0.2))
        weight = chance**2 / (error**2 + np.median(error) ** 2)
        total = weight.sum() + 1e-3
        mean = (weight @ size + 1e-3 * rms) / total
        scatter = (weight @ (size - mean) ** 2 + 1e-3 * rms**2) / total
        noise = (weight @ error**2 + 1e-3 * rms**2) / total
        even = [
            np.log(rms) + 1.5,
            _soft(np.log(mean / rms) * 2),
            _soft(np.log(scatter / noise + 1e-3)),
            np.log(scatter / mean**2 + 1e-4) / 2 + 1,
            np.log(rms / error).clip(-3, 5) / 1.5,
            _soft((size - mean) / error),
            _soft((size - mean) / np.sqrt(scatter + error**2)),
        ]
        return even, [mean, rms]

    def _neighbourhoods(self, chance: np.ndarray) -> list[Any]:
        """Degrees, short paths and communities in the last round's graph, without the pair's own edge."""
        graph = to_matrix(chance)
        degrees, density = graph.sum(axis=1), (chance.sum() + 0.5) / (len(chance) + 1)
        first, second = degrees[self._ends[0]] - chance, degrees[self._ends[1]] - chance
        squared, energy = graph @ graph, (graph**2).sum(axis=1)
        two = to_pairs(squared)
        three = to_pairs(squared @ graph) - chance * (
            energy[self._ends[0]] + energy[self._ends[1]] - chance**2
        )
        spectral = _Spectral(to_matrix(chance - density))
        edge = 1.8 * np.sqrt(np.mean(spectral.values**2)) + 1e-9
        usual = density * max(self._size - 2, 1)
        return [
            np.log(density) / 2 + 1,
            np.log((np.minimum(first, second) + 0.3) / (usual + 0.3)),
            np.log((np.maximum(first, second) + 0.3) / (usual + 0.3)),
            np.log1p(usual) - 1.5,
            np.log((two + 0.2) / (first * second / self._size + 0.2)),
            2 * two / np.sqrt((first + 0.2) * (second + 0.2)),
            np.log((np.maximum(three, 0) + 0.2) / (first * second * density + 0.2)),
            _soft(spectral.filtered(lambda x: x * _above(x, edge)) / density),
        ]

    def _both(self, values: np.ndarray) -> list[np.ndarray]:
        first, second = values[self._ends[0]], values[self._ends[1]]
        return [np.minimum(first, second), np.maximum(first, second)]


def _background(z: np.ndarray, patterns: list[np.ndarray]) -> list[Any]:
    """Whether the pairs that show no edge are, taken together, more than noise.

    Faint couplings widen their z-scores, or lean them towards a pattern. Each effect is given with its
    significance, for all such pairs and for those without a common neighbour, where no clique can hide.
    """
    faint, clear = np.exp(-(z**2) / 18), to_matrix(1 - np.exp(-((z / 2.7) ** 4)))
    apart = faint * np.exp(-2 * to_pairs(clear @ clear))
    effects = []
    for weight in faint, apart:
        sums = [(weight @ (z**2 - 0.9), weight.sum())]  # Among faint pairs, noise has a variance of 0.9.
        sums += [(weight @ (pattern * z), weight @ pattern**2) for pattern in patterns]
        for total, count in sums:
            effects += [total / np.sqrt(count + 1e-3), 4 * total / (count + 3)]
    return [*_soft(effects), np.log(apart.mean() + 0.01) / 2 + 1]


class _Spectral:
    """Functions of a symmetric matrix, applied to its eigenvalues."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        self.values, self.vectors = np.linalg.eigh(matrix)

    def filtered(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each pair's entry of f(matrix), less the part due to its own entry, and so to its own noise."""
        values, vectors = self.values, self.vectors
        # An entry's derivative in itself needs f's divided differences. The offset makes them safe at ties.
        shifted = values + 1e-6 * (np.abs(values).max() + 1e-9)
        gaps = shifted[:, None] - values
        slopes = (function(shifted)[:, None] - function(values)) / np.where(gaps == 0, 1, gaps)
        own = vectors**2 @ slopes @ (vectors**2).T
        return to_pairs((vectors * function(values)) @ vectors.T - self._matrix * (own + own.T) / 2)


def _regress(templates: np.ndarray, estimate: np.ndarray, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit the estimates on all templates, on the first alone and on the first three, and score the fits."""
    weighted = templates * trust
    gram, moment = weighted @ templates.T, weighted @ estimate
    gram[np.diag_indices_from(gram)] *= 1 + 3 / len(estimate)
    gram[np.diag_indices_from(gram)] += 1e-6 * trust.sum()
    guesses = np.stack([np.linalg.solve(gram[:k, :k], moment[:k]) @ templates[:k] for k in (len(gram), 1, 3)])
    explained = guesses[:2] @ (trust * estimate) / (trust @ estimate**2 + 1e-9)
    return guesses.clip(-3, 3), explained * np.sqrt(len(estimate))


def _above(values: np.ndarray, edge: float) -> np.ndarray:
    """A smooth step from 0 to 1 at `edge`."""
    return (1 + np.tanh(4 * (values / edge - 1))) / 2


def _soft(values: Any) -> Any:
    """Linear near zero, logarithmic further out, and bounded where training ends."""
    return np.arcsinh(np.clip(values, -100, 100))


def _columns(values: list[Any], length: int) -> np.ndarray:
    table = np.empty((len(values), length), np.float32)
    for row, value in zip(table, values, strict=True):
        row[:] = value
    return table.T
