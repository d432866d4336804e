"""A model fitted to some rows, and what it predicts for the others."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gnisi.ising.model import IsingModel
from gnisi.reconstruction.completion import Completion
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.result import Fit
from gnisi.tables.spins import SpinTable, with_nan
from lazygraph.support.blas import serial_blas
from lazygraph.support.seeds import Seed, generator, spawn

_CHAINS = 64  # The sampler's block size.
_EFFORT = 0.02
_SWEEPS = 50  # Over a row's gaps.


@dataclass(frozen=True, eq=False)
class Predictor:
    """A row with covariates z has the fields `model.fields + (z - centre) @ effects`.

    `means` are the spins' means in the fitted rows, which stand in for missing neighbours.
    """

    model: IsingModel
    means: np.ndarray
    centre: np.ndarray
    effects: np.ndarray

    @classmethod
    def fitted(cls, fit: Fit, table: SpinTable, rows: np.ndarray) -> Self:
        centre = _covariates(table, rows).mean(axis=0)
        effects = fit.covariate_effects if len(centre) else np.empty((0, len(table.names)))
        return cls(fit.model, _means(table.spins[rows]), centre, effects)

    @classmethod
    def independent(cls, table: SpinTable, rows: np.ndarray) -> Self:
        """No couplings: each variable follows its own frequency and the covariates."""
        spins, covariates = table.spins[rows], _covariates(table, rows)
        means, centre = _means(spins), covariates.mean(axis=0)
        weights = np.vstack([np.arctanh(means), np.zeros((len(centre), len(means)))])
        if len(centre):
            design = np.column_stack([np.ones(len(spins)), covariates - centre])
            with serial_blas():
                weights = _regress(spins, design, weights)
        return cls(IsingModel(np.zeros((len(means),) * 2), weights[0]), means, centre, weights[1:])

    def fields(self, table: SpinTable, rows: np.ndarray) -> np.ndarray:
        return self.model.fields + (_covariates(table, rows) - self.centre) @ self.effects

    def score(self, table: SpinTable, rows: np.ndarray, exact: bool) -> np.ndarray:
        """Each row's log-likelihood if `exact`, and else the sum of each cell's given the rest of its row."""
        spins = table.spins[rows]
        if exact:
            return self.model.log_prob(with_nan(spins))
        local = self.fields(table, rows) + np.where(spins == 0, self.means, spins) @ self.model.couplings
        return -(np.logaddexp(0, -2 * spins * local) * (spins != 0)).sum(axis=1)

    def completed(self, table: SpinTable, rows: np.ndarray, seed: Seed) -> np.ndarray:
        """These rows, with their gaps drawn from the model."""
        patterns = Patterns(table.spins[rows], _covariates(table, rows) - self.centre, np.ones(len(rows)))
        completion = Completion(patterns, generator(seed))
        coefficients = np.column_stack([self.model.couplings, self.model.fields, self.effects.T])
        for _ in range(_SWEEPS):
            completion.sweep(coefficients, np.zeros(self.model.size))
        return completion.one_each()

    def simulate(self, table: SpinTable, rows: np.ndarray, seed: Seed) -> tuple[np.ndarray, bool]:
        """Spins drawn for rows like these, and whether the sampler is known to have reached equilibrium."""
        size = self.model.size
        fewest = 4096 if size <= 100 else 1024  # An error averaged over many moments needs fewer draws.
        count = int(np.clip(4 * len(rows), fewest, max(fewest, 4_000_000 // size)))
        if not self.model.couplings.any():
            up = (1 + np.tanh(self.fields(table, np.resize(rows, count)))) / 2
            return np.where(generator(seed).random(up.shape) < up, 1, -1).astype(np.int8), True
        if not len(self.centre):
            draws = self.model.equilibrate(count, seed, effort=_EFFORT)
            return draws.spins.astype(np.int8), draws.converged
        # Every covariate value has its own model. Sorting first gives each its share of an even sample.
        ordered = rows[np.lexsort(_covariates(table, rows).T)]
        chosen = ordered[((np.arange(_CHAINS) + 0.5) * len(rows) / _CHAINS).astype(int)]
        starts = np.where(table.spins[chosen] == 0, np.where(self.means > 0, 1, -1), table.spins[chosen])
        parts = [
            IsingModel(self.model.couplings, fields).advance(np.tile(start, (count // _CHAINS, 1)), 100, own)
            for fields, start, own in zip(
                self.fields(table, chosen), starts, spawn(seed, _CHAINS), strict=True
            )
        ]
        return np.vstack(parts).astype(np.int8), True


def _covariates(table: SpinTable, rows: Any) -> np.ndarray:
    return (np.empty((len(table.spins), 0)) if table.covariates is None else table.covariates)[rows]


def _means(spins: np.ndarray) -> np.ndarray:
    """With half a made-up cell of each kind, so that no value is impossible."""
    return spins.sum(axis=0) / (np.count_nonzero(spins, axis=0) + 1)


def _regress(spins: np.ndarray, design: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Each spin's logistic regression on `design`, under a unit normal prior centred on `start`.

    The curvature never exceeds that at zero field, so one matrix serves every spin and no step overshoots.
    """
    step = np.linalg.inv(design.T @ design + np.eye(design.shape[1]))
    weights = start.copy()
    for _ in range(50):
        weights += step @ (design.T @ (spins - np.tanh(design @ weights) * (spins != 0)) - (weights - start))
    return weights
