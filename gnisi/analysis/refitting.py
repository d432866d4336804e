"""How a fit was made, so that parts of its table can be fitted in the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnisi.reconstruction.reconstruct import reconstruct
from gnisi.reconstruction.result import Fit
from gnisi.reconstruction.weights import Weights, load_network
from gnisi.tables.spins import SpinTable
from lazygraph.support.seeds import Seed, seed_sequence
from lazygraph.support.writing import PathLike


@dataclass(frozen=True)
class Settings:
    method: str
    seed: np.random.SeedSequence
    time_series: bool | None
    weights: list[Weights] | None

    @classmethod
    def of(cls, method: str, seed: Seed, time_series: bool | None, weights: PathLike | None) -> "Settings":
        """A seed of None is drawn once here, so that a result's checks give the same answer every time.

        The weights are read now, for checks that run later, or on a cluster that cannot see the file.
        """
        return cls(
            method, seed_sequence(seed), time_series, None if weights is None else load_network(weights)
        )

    def serial(self, table: SpinTable) -> bool | None:
        """Whether the rows follow each other in time, as far as that is known before the fit."""
        return True if self.time_series is None and table.bin_width else self.time_series

    def fit(self, table: SpinTable, rows: Any = slice(None), spins: np.ndarray | None = None) -> Fit:
        """Fit the table, or some of its `rows`, or other `spins` for the same rows.

        Of other spins only the edges are wanted, so their model is not tuned to the moments.
        """
        return reconstruct(
            (table.spins if spins is None else spins)[rows],
            table.names,
            method=self.method,
            seed=self.seed,
            covariates=None if table.covariates is None else table.covariates[rows],
            time_series=self.serial(table),
            weights=self.weights,
            refine=spins is None,
        )
