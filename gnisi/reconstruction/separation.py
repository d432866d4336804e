"""Whether a table falls into two dense groups of variables that show no dependence on each other.

The network takes those for a complete graph of rank two, which no table could rule out. Independent groups
are the simpler reading.
"""

import numpy as np
from scipy.special import chdtrc

from gnisi.reconstruction.evidence import Evidence
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Tallies

_DENSE = 0.7  # The mean probability of an edge within the groups.
_COMPONENTS, _SIGNIFICANT = 2, 0.005


def falls_apart(probability: np.ndarray, evidence: Evidence, tallies: Tallies) -> bool:
    """Cut the graph where its edges have least `probability`, and look for dependence across the cut.

    That may show in the pairs' measurements, or between the two sides' leading principal components.
    """
    graph = to_matrix(probability + 1e-9)
    scale = graph.sum(axis=1) ** -0.5
    side = np.linalg.eigh(graph * np.outer(scale, scale))[1][:, -2] > 0
    within, across = to_pairs(side[:, None] == side), np.ix_(side, ~side)
    if min(side.sum(), (~side).sum()) < 2 or probability[within].mean() < _DENSE:
        return False
    sds = np.sqrt(1 - tallies.means**2)
    correlation = to_matrix(to_pairs(tallies.covariance / np.outer(sds, sds))) + np.eye(len(sds))
    first, second = (_leading(correlation[np.ix_(part, part)]) for part in (side, ~side))
    between = first.T @ correlation[across] @ second * np.sqrt(tallies.together[across].mean())
    measured = (evidence.estimate / evidence.error)[~within]
    return all(chdtrc(z.size, np.sum(z**2)) > _SIGNIFICANT for z in (measured, between))


def _leading(correlation: np.ndarray) -> np.ndarray:
    """The weights of the leading principal components, scaled to give each a variance of 1."""
    values, vectors = np.linalg.eigh(correlation)
    return vectors[:, -_COMPONENTS:] / np.sqrt(values[-_COMPONENTS:].clip(min=1e-3))
