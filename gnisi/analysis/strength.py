"""Node strength: the sum of the sizes of a variable's couplings."""

import numpy as np
from scipy import sparse

from gnisi.reconstruction.result import Fit
from lazygraph.support.seeds import Seed, spawn

_DRAWS = 400
_FEWEST_DRAWS = 100
_VALUES_AT_ONCE = 4_000_000


def node_strengths(fit: Fit, level: float, seed: Seed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posterior median of each Σⱼ |Jᵢⱼ|, and the two ends of its interval at `level`.

    Summing the point estimates instead would leave out the many small couplings that they shrink to zero.
    """
    size = len(fit.names)
    i, j = np.triu_indices(size, 1)
    pair = np.arange(len(i))
    ends = sparse.csr_array((np.ones(2 * len(i)), (np.r_[i, j], np.r_[pair, pair])), shape=(size, len(i)))
    count = int(np.clip(5 * _VALUES_AT_ONCE // len(i), _FEWEST_DRAWS, _DRAWS))
    batch = int(np.clip(_VALUES_AT_ONCE // len(i), 1, count))
    draws = np.hstack(
        [ends @ np.abs(fit.coupling_draws(batch, own)).T for own in spawn(seed, -(-count // batch))]
    )
    median, lower, upper = np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=1)
    return median, lower, upper
