"""What every method returns."""

from dataclasses import dataclass, replace

import numpy as np

from gnisi.reconstruction.posterior import Posterior


@dataclass(frozen=True)
class Estimate:
    """A method's answer for a table in which every column varies. Couplings are vectors over the pairs."""

    couplings: np.ndarray
    fields: np.ndarray
    covariate_effects: np.ndarray
    posterior: Posterior
    probability: np.ndarray
    unshrunk: np.ndarray
    error: np.ndarray
    field_variance: np.ndarray
    matches_moments: bool = True
    """False if the model was tuned to the table's means and correlations, and still misses them."""
    all_coupled: bool = False
    """True if a complete graph is clearly likelier than one with absent edges."""

    def with_uncertainty_of(self, other: "Estimate") -> "Estimate":
        """This model, with the intervals and probabilities of `other`."""
        return replace(
            other, couplings=self.couplings, fields=self.fields, covariate_effects=self.covariate_effects
        )
