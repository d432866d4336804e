"""A reconstructed model with its uncertainty."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gnisi.ising.model import IsingModel
from gnisi.reconstruction.notes import Note
from gnisi.reconstruction.pairs import pair_indices, to_matrix, to_pairs
from gnisi.reconstruction.posterior import Posterior
from lazygraph.support.errors import InputError, check_share, whole_number
from lazygraph.support.seeds import Seed, generator

__all__ = ["Edge", "Fit", "Note"]


class Edge(NamedTuple):
    """A pair that the data show to be coupled."""

    source: str
    target: str
    coupling: float
    probability: float


@dataclass(frozen=True, eq=False)
class Fit:
    """An Ising model for a table, and how sure each part is. Matrices are symmetric, with a zero diagonal.

    >>> import gnisi
    >>> truth = gnisi.IsingModel([[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]], names=["a", "b", "c"])
    >>> fit = gnisi.fit(truth.sample(2000, seed=0), seed=0)
    >>> fit.selected().astype(int)
    array([[0, 1, 0],
           [1, 0, 0],
           [0, 0, 0]])
    """

    model: IsingModel
    method: str
    rows: int
    """How many rows hold an observed cell."""
    effective_rows: float
    """How many independent rows they are worth: fewer, in a time series."""
    notes: tuple[Note, ...]
    edge_probability: np.ndarray = field(repr=False)
    """The probability that a pair's coupling is not zero."""
    unshrunk: np.ndarray = field(repr=False)
    """Each coupling as the data alone measure it: about Normal(truth, standard_error²)."""
    standard_error: np.ndarray = field(repr=False)
    field_sd: np.ndarray = field(repr=False)
    covariate_effects: np.ndarray = field(repr=False)
    """What a unit of each covariate (a row) adds to each field. The model is at the average covariate."""
    posterior: Posterior = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.names

    @cached_property
    def coupling_sd(self) -> np.ndarray:
        """The posterior standard deviation of each coupling."""
        return to_matrix(np.sqrt(self.posterior.variance))

    def interval(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Each coupling's central posterior interval, stretched where need be to hold the model's value.

        A pair that is probably no edge also keeps what its own data allow at even odds of one. Otherwise a
        table too short to show any edge would get intervals of no width, from looking sparse.
        """
        lower, upper = self.posterior.interval(check_share("level", level))
        unlikely = self.posterior.probability < 0.5
        estimate, error = (to_pairs(matrix)[unlikely] for matrix in (self.unshrunk, self.standard_error))
        low, high = Posterior.spike_and_slab(estimate, error, share=0.5, slab=0.1).interval(level)
        lower[unlikely], upper[unlikely] = np.minimum(lower[unlikely], low), np.maximum(upper[unlikely], high)
        # The network's posterior counts faint couplings that are no edges. A doubtful edge may still be zero.
        doubtful = (self.posterior.probability < 1) & (to_pairs(self.edge_probability) < (1 + level) / 2)
        lower[doubtful & (lower > 0)] = upper[doubtful & (upper < 0)] = 0
        couplings = self.model.couplings
        return np.minimum(to_matrix(lower), couplings), np.maximum(to_matrix(upper), couplings)

    def probability_above(self, size: float) -> np.ndarray:
        """The probability that a pair's coupling is larger than `size`, in either sign.

        Unlike `edge_probability`, it does not turn on whether couplings too faint to see are exactly zero.
        """
        if not isinstance(size, Real) or not size > 0:
            raise InputError(f"size must be a positive number, such as 0.1; got {size!r}")
        return np.minimum(to_matrix(self.posterior.beyond(size)), self.edge_probability)

    def field_interval(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Each field's central posterior interval."""
        half = ndtri((1 + check_share("level", level)) / 2) * self.field_sd
        return self.model.fields - half, self.model.fields + half

    def coupling_draws(self, count: int, seed: Seed = None) -> np.ndarray:
        """Posterior draws shaped (count, pairs). Pairs are independent, in the order of `np.triu_indices`."""
        return self.posterior.draws(whole_number("count", count), generator(seed))

    def selected(self, fdr: float = 0.05) -> np.ndarray:
        """The largest set of pairs whose expected share of false edges is at most `fdr`, as a boolean matrix.

        An edge of the wrong sign counts as false, and no pair is taken that is likelier false than true, or
        of which the table itself says nothing.
        """
        doubt = 1 - to_pairs(self.edge_probability) * self.posterior.sign_confidence()
        doubt[to_pairs(self.unshrunk) == 0] = 1
        ranked = np.sort(doubt)
        allowed = (ranked.cumsum() <= check_share("fdr", fdr) * np.arange(1, len(ranked) + 1)) & (
            ranked < 0.5
        )
        # Pairs with equal doubt are taken or left together, so that column order cannot matter.
        return to_matrix(doubt < np.append(ranked, np.inf)[allowed.sum()])

    def edges(self, fdr: float = 0.05) -> list[Edge]:
        """The selected pairs, strongest first."""
        first, second = (ends[to_pairs(self.selected(fdr))] for ends in pair_indices(self.model.size))
        edges = [
            Edge(
                self.names[i],
                self.names[j],
                float(self.model.couplings[i, j]),
                float(self.edge_probability[i, j]),
            )
            for i, j in zip(first, second, strict=True)
        ]
        return sorted(edges, key=lambda edge: -abs(edge.coupling))
