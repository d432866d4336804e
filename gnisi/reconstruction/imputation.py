"""Missing cells, redrawn from the current model so that they can serve as regressors (stochastic EM)."""

from dataclasses import dataclass, replace

import numpy as np

from gnisi.reconstruction.patterns import Patterns

_MOST_COPIES = 8
_SPARE_ROWS = 4000  # Incomplete rows are copied up to about this many, to average out the noise of drawing.
_SWEEPS = 4


@dataclass(frozen=True)
class Completion:
    """A table whose incomplete rows appear `copies` times each, and its spins with every gap filled."""

    patterns: Patterns
    filled: np.ndarray
    copies: int

    @classmethod
    def of(cls, patterns: Patterns, rng: np.random.Generator) -> "Completion":
        """Fill each gap from its own column's frequencies."""
        if patterns.complete:
            return cls(patterns, patterns.spins, 1)
        incomplete = ~patterns.spins.all(axis=1)
        copies = int(np.clip(_SPARE_ROWS / patterns.counts[incomplete].sum(), 2, _MOST_COPIES))
        repeats = np.where(incomplete, np.ceil(patterns.counts).astype(int) * copies, 1)
        spins, covariates, counts = (
            np.repeat(array, repeats, axis=0)
            for array in (patterns.spins, patterns.covariates, patterns.counts / repeats)
        )
        guesses = 2 * rng.random(spins.shape, np.float32) - 1 < patterns.tallies.means
        filled = np.where(spins == 0, 2 * guesses.astype(np.int8) - 1, spins)
        return cls(Patterns(spins, covariates, counts), filled, copies)

    def redrawn(self, coefficients: np.ndarray, means: np.ndarray, rng: np.random.Generator) -> "Completion":
        """Run Gibbs sweeps over the gaps, under regressions whose couplings are symmetric."""
        size, spins = self.patterns.size, self.patterns.spins
        state = self.filled.copy()
        single = coefficients.astype(np.float32)
        offsets = (coefficients[:, size] - coefficients[:, :size] @ means).astype(np.float32)
        gaps = [np.flatnonzero(column == 0) for column in spins.T]
        for _ in range(_SWEEPS):
            for index, rows in enumerate(gaps):
                field = (
                    state[rows] @ single[index, :size]
                    + self.patterns.covariates[rows] @ single[index, size + 1 :]
                )
                state[rows, index] = np.where(
                    rng.uniform(-1, 1, len(rows)) < np.tanh(field + offsets[index]), 1, -1
                )
        return replace(self, filled=state)
