"""Hide some edges, refit, and see which families find them again."""

from dataclasses import dataclass

import numpy as np

from lazygraph.networks.network import Network

HIDDEN_SHARE = 0.1
LEAST_EDGES = 20  # With fewer, hiding edges says nothing.
_ENOUGH_HIDDEN = 240
_MOST_FOLDS = 5
_MOST_GAPS = 30_000


@dataclass(frozen=True, eq=False)
class Fold:
    """A network less its `hidden` edges, and a sample of the `gaps`: pairs that truly have no edge."""

    network: Network
    hidden: np.ndarray
    gaps: np.ndarray
    hidden_share: float  # Of all the pairs that `network` leaves without an edge.

    @property
    def pairs(self) -> np.ndarray:
        """The sources and the targets to predict: the hidden edges, then the gaps."""
        return np.vstack([self.hidden, self.gaps]).T


@dataclass(frozen=True, eq=False)
class Skill:
    """For each hidden edge, the share of gaps that it outranks, and its probability over a blind guess's."""

    rank: np.ndarray
    lift: np.ndarray

    @property
    def auc(self) -> float:
        return float(self.rank.mean())

    @property
    def auc_stderr(self) -> float:
        return float(self.rank.std(ddof=1) / np.sqrt(len(self.rank)))

    @property
    def log_lift(self) -> float:
        return float(np.log(self.lift).mean())


def folds(network: Network, rng: np.random.Generator) -> list[Fold]:
    """Folds that each hide a different tenth of the edges. There are none if edges or gaps are too few."""
    edges, absent = network.edges, network.pairs - len(network.edges)
    if len(edges) < LEAST_EDGES or not absent:
        return []
    if network.pairs <= 2_000_000:
        i, j = np.triu_indices(network.size, 1)
    else:
        i, j = np.sort(rng.integers(network.size, size=(2, 2 * _MOST_GAPS)), axis=0)
    usable = np.flatnonzero((i != j) & ~network.joined(i, j))
    if not len(usable):
        return []
    usable = rng.permutation(usable)[:_MOST_GAPS]
    gaps, each = np.column_stack([i[usable], j[usable]]), round(HIDDEN_SHARE * len(edges))
    count = min(-(-_ENOUGH_HIDDEN // each), _MOST_FOLDS)
    return [
        Fold(
            Network(network.size, np.delete(edges, hidden, axis=0)),
            edges[hidden],
            gaps,
            each / (each + absent),
        )
        for hidden in rng.permutation(len(edges))[: count * each].reshape(count, each)
    ]


def skill(folds: list[Fold], predictions: list[np.ndarray]) -> Skill:
    """Judge one family's probabilities for each fold's `pairs`."""
    ranks, lifts = [], []
    for fold, p in zip(folds, predictions, strict=True):
        hidden, gaps = np.split(np.maximum(p, 1e-12), [len(fold.hidden)])
        ranks.append(outranked(hidden, gaps))
        lifts.append(hidden / (fold.hidden_share * hidden.mean() + (1 - fold.hidden_share) * gaps.mean()))
    return Skill(np.concatenate(ranks), np.concatenate(lifts))


def outranked(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of `others` below each score, a tie counting half. Its mean is the AUC."""
    others = np.sort(others)
    return (
        (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / 2 / len(others)
    )
