"""The pseudolikelihood: one logistic regression for each variable on all the others.

Variable i has p(s = +1 | rest) = (1 + tanh η) / 2 with η = coefficients[i] · regressors. Those are the
centred spins, a constant and the centred covariates, so coefficients[i, j] estimates the coupling of i and j.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gnisi.reconstruction.curvature import Curvature, ExactCurvature, SharedCurvature, Spectrum
from gnisi.reconstruction.optimize import maximize
from gnisi.reconstruction.patterns import Patterns
from lazygraph.support.parallel import checkpoint, parallel_map

INTERCEPT_PRECISION = 0.05
_COVARIATE_PRECISION = 1.0
_EXCLUDED = 1e14  # The prior precision that keeps a variable out of its own regression.
_BLOCK = 1024  # Rows at a time, so that a block's arrays stay in cache.
_EXACT_REGRESSORS = 330  # Exact Hessians take N³ memory and N³ × rows time.
_EXACT_WORK = 2e12
_PARALLEL_WORK = 1e9  # Multiplications that repay starting a thread.
_DRIFT = 0.1  # The mean square change in η past which a Hessian is out of date.
_TOLERANCE = 0.01  # In log-likelihood, for each regression.


class Block(NamedTuple):
    """Some rows, as float32 with a column for each. A response has no weight where it is missing."""

    regressors: np.ndarray
    responses: np.ndarray
    weights: np.ndarray

    def expected(self, coefficients: np.ndarray) -> np.ndarray:
        return np.tanh(coefficients @ self.regressors)

    def variances(self, coefficients: np.ndarray) -> np.ndarray:
        return self.weights * (1 - self.expected(coefficients) ** 2)


@dataclass(frozen=True)
class Solution:
    """The posterior mode of every regression, the curvature about it, and the likelihood's slope there."""

    coefficients: np.ndarray
    curvature: Curvature
    slope: np.ndarray


def independent(patterns: Patterns) -> np.ndarray:
    """The coefficients of a model without couplings."""
    size, rows = patterns.size, patterns.rows
    coefficients = np.zeros((size, size + 1 + patterns.covariates.shape[1]))
    coefficients[:, size] = np.arctanh(patterns.tallies.means * rows / (rows + 1))
    return coefficients


class Regressions:
    """The regressions of a table. `filled` is its spins with every gap filled, to serve as regressors."""

    def __init__(self, patterns: Patterns, means: np.ndarray, filled: np.ndarray | None = None) -> None:
        self.size, self.means, self.rows = patterns.size, means, patterns.rows
        self.width = patterns.size + 1 + patterns.covariates.shape[1]
        self._distinct, self._adjusted = len(patterns.spins), patterns.covariates.size > 0
        self._hessians: tuple[np.ndarray, np.ndarray] | None = None
        self.blocks = []
        for start in range(0, self._distinct, _BLOCK):
            rows = slice(start, start + _BLOCK)
            responses = patterns.spins[rows].T.astype(np.float32, order="C")
            weights = patterns.counts[None, rows].astype(np.float32)
            regressors = np.ones((self.width, weights.size), np.float32)
            regressors[: self.size] = (responses if filled is None else filled[rows].T) - means[:, None]
            regressors[self.size + 1 :] = patterns.covariates[rows].T
            self.blocks.append(
                Block(regressors, responses, weights if responses.all() else weights * responses**2)
            )
        self._counts = [patterns.counts[start : start + _BLOCK] for start in range(0, self._distinct, _BLOCK)]

    @cached_property
    def gram(self) -> np.ndarray:
        """The mean products of the regressors."""
        parts = zip(self.blocks, self._counts, strict=True)
        total = np.zeros((self.width, self.width))
        for block, counts in parts:
            total += (block.regressors * counts.astype(np.float32)) @ block.regressors.T
        return total / self.rows

    @cached_property
    def _link(self) -> np.ndarray:
        """What to add to the prior's precision matrix, so that it shrinks each covariate's total effect.

        That includes its effect by way of the other spins. If only the direct one were shrunk, the couplings
        would take up the rest, and many small groups would make edges.
        """
        size, free = self.size, slice(self.size, None)
        through = np.linalg.lstsq(self.gram[free, free], self.gram[free, :size], rcond=1e-5)[0][1:]
        direct = np.eye(self.width)[size + 1 :]
        total = direct + np.pad(through, [(0, 0), (0, self.width - size)])
        return _COVARIATE_PRECISION * (total.T @ total - direct.T @ direct)

    def solve(
        self,
        start: np.ndarray,
        precision: np.ndarray | float,
        shift: np.ndarray | float = 0.0,
        rough: bool = False,
    ) -> Solution:
        """Maximize under the prior exp(shift × J - precision × J² / 2) on each regression's couplings J.

        `rough` settles for the shared curvature, which changes the errors but not the modes.
        """
        precisions, shifts = self._prior(precision, shift)
        objective = partial(self._linked, precisions, shifts)
        exact = (
            not rough and self.width <= _EXACT_REGRESSORS and self.width**3 * self._distinct <= _EXACT_WORK
        )
        point = start
        if not start[:, : self.size].any():  # Far from the answer, exact Hessians would be wasted.
            point, _, _ = maximize(objective, point, self._shared(point, precisions).solve, 6, _TOLERANCE)
        for _ in range(6):
            before = point
            curvature = self._exact(point, precisions) if exact else self._shared(point, precisions)
            point, gradient, done = maximize(
                objective, point, curvature.solve, 8 if exact else 20, _TOLERANCE
            )
            if done and self._drift(point - before) < 3 * _DRIFT:
                break
        if exact:
            point = point + curvature.solve(gradient)
            gradient = np.zeros_like(gradient)
        return Solution(point, curvature, gradient + precisions * point - shifts)

    def with_couplings(self, couplings: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The coefficients with these couplings, and the intercepts and covariate effects that suit them."""
        point = np.hstack([couplings, start[:, self.size :]])
        precisions, shifts = self._prior(0.0, 0.0)
        free = slice(self.size, None)
        inverse = np.linalg.inv(
            self.mass(point)[:, None, None] * self.gram[free, free] + np.diag(precisions[0, free] + 1)
        )

        def precondition(gradient: np.ndarray) -> np.ndarray:
            return np.hstack([np.zeros_like(couplings), (inverse @ gradient[:, free, None])[:, :, 0]])

        return maximize(
            partial(self._log_posterior, precisions, shifts), point, precondition, 30, _TOLERANCE / 4
        )[0]

    def jointly(self, start: np.ndarray, centre: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """The best coefficients whose couplings are symmetric, under a Gaussian prior about `centre`."""
        size = self.size
        precisions, shifts = self._prior(precision, precision * centre)
        curvature = self._shared(start, precisions)

        def tied(matrix: np.ndarray) -> np.ndarray:
            matrix[:, :size] = (matrix[:, :size] + matrix[:, :size].T) / 2
            return matrix.reshape(1, -1)

        def objective(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, gradient = self._linked(precisions, shifts, point.reshape(start.shape))
            return values.sum(keepdims=True) - level, tied(gradient)

        def precondition(gradient: np.ndarray) -> np.ndarray:
            return tied(curvature.solve(gradient.reshape(start.shape)))

        # The prior's huge value at `start` would hide small gains.
        level = (start * (shifts - precisions * start / 2)).sum()
        point, _, _ = maximize(objective, start.reshape(1, -1), precondition, 20, _TOLERANCE * size)
        return point.reshape(start.shape) * (1 - np.eye(size, self.width))

    def mass(self, coefficients: np.ndarray) -> np.ndarray:
        """The information about each intercept."""
        single = coefficients.astype(np.float32)
        return self.total(lambda block: block.variances(single).sum(axis=1), 1)

    def slope(self, coefficients: np.ndarray) -> np.ndarray:
        """The gradient of each log-likelihood."""
        return self._log_likelihood(coefficients)[1]

    def score_moments(self, coefficients: np.ndarray) -> np.ndarray:
        """For u = residual of i × spin j, and its mirror image v: Σ u², Σ u v, and the expected Σ u²."""
        single = coefficients.astype(np.float32)

        def of(block: Block) -> np.ndarray:
            spins, expected = block.regressors[: self.size], block.expected(single)
            residuals, squares = block.responses - expected, (spins**2).T
            own = np.sqrt(block.weights) * residuals * spins
            variances = block.weights * (1 - expected**2)
            return np.stack([(block.weights * residuals**2) @ squares, own @ own.T, variances @ squares])

        return self.total(of, 3)

    def total(self, function: Callable[[Block], np.ndarray], products: float) -> np.ndarray:
        """Sum `function` over the blocks. It costs about `products` × coefficients @ regressors."""

        def part(blocks: list[Block]) -> np.ndarray:
            total = function(blocks[0]).astype(float)
            for block in blocks[1:]:
                checkpoint()
                total += function(block)
            return total

        work = products * self.size * self.width * self._distinct
        count = int(min(max(work / _PARALLEL_WORK, 1), len(self.blocks), 4))
        first, *others = parallel_map(part, [self.blocks[k::count] for k in range(count)], local=True)
        return sum(others, first)

    def _prior(
        self, precision: np.ndarray | float, shift: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        precisions, shifts = (
            np.full((self.size, self.width), _COVARIATE_PRECISION),
            np.zeros((self.size, self.width)),
        )
        precisions[:, : self.size], shifts[:, : self.size] = precision, shift
        precisions[:, self.size] = INTERCEPT_PRECISION
        np.fill_diagonal(precisions, _EXCLUDED)
        np.fill_diagonal(shifts, 0)
        return precisions, shifts

    def _log_posterior(
        self, precision: np.ndarray, shift: np.ndarray, point: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = self._log_likelihood(point)
        return value + np.vecdot(point, shift - precision * point / 2), gradient + shift - precision * point

    def _linked(
        self, precision: np.ndarray, shift: np.ndarray, point: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = self._log_posterior(precision, shift, point)
        if not self._adjusted:
            return value, gradient
        pull = point @ self._link
        return value - np.vecdot(point, pull) / 2, gradient - pull

    def _log_likelihood(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        single = point.astype(np.float32)

        def of(block: Block) -> np.ndarray:
            field = single @ block.regressors
            expected = np.tanh(field)
            # log p(s | η) = s η - |η| + log((1 + |tanh η|) / 2), which never overflows.
            log_p = block.responses * field - np.abs(field) + np.log(np.float32(0.5) + np.abs(expected) / 2)
            gradient = (block.weights * (block.responses - expected)) @ block.regressors.T
            return np.column_stack([gradient, np.vecdot(block.weights, log_p)])

        total = self.total(of, 2)
        return total[:, -1], total[:, :-1]

    def _drift(self, change: np.ndarray) -> float:
        return float(np.vecdot(change @ self.gram, change).mean())

    def _exact(self, point: np.ndarray, precision: np.ndarray) -> ExactCurvature:
        single = point.astype(np.float32)

        def of(block: Block) -> np.ndarray:
            variances, regressors = block.variances(single), block.regressors
            upper = np.zeros((self.size, self.width, self.width), np.float32)
            for k in range(self.width):
                upper[:, k, k:] = variances @ (regressors[k:] * regressors[k]).T
            return upper

        if self._hessians is None or self._drift(point - self._hessians[0]) > _DRIFT / 4:
            hessians = self.total(of, self.width / 2)
            if self._adjusted:
                hessians += self._link
            self._hessians = point, hessians
        return ExactCurvature(self._hessians[1], precision)

    def _shared(self, point: np.ndarray, precision: np.ndarray) -> SharedCurvature:
        single = point.astype(np.float32)

        def of(block: Block) -> np.ndarray:
            variances = block.variances(single)
            return np.stack([variances @ block.regressors.T, variances @ (block.regressors**2).T])

        first, second = self.total(of, 3)
        mass = second[:, [self.size]]
        diagonal = np.maximum(second - first**2 / (mass + 1e-9), 0)  # What the intercept leaves unexplained.
        diagonal[:, [self.size]] = mass
        return SharedCurvature(self._spectrum, diagonal, precision)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self.gram)
