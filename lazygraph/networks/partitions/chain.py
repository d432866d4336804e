"""One Markov chain over partitions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, logsumexp

from lazygraph.networks.arithmetic import stream
from lazygraph.networks.network import Network
from lazygraph.networks.partitions.counts import INSIDE, Counts, Links, bounded_gamma, factors
from lazygraph.networks.partitions.draw import Draw
from lazygraph.networks.partitions.sweep import sweep
from lazygraph.support.parallel import checkpoint
from lazygraph.support.seeds import Seed

_STEPS_PER_CALL = 400_000  # Nodes and edges visited between two looks for Ctrl-C.
_NOTHING = np.empty(0)


@dataclass(frozen=True, eq=False)
class BlockModel:
    """A network, and the prior of its block model.

    `block_odds[k]` is the probability of k + 1 blocks, some of which may be empty. Their shares of the nodes
    are uniform on the simplex. `prior` is as `counts.factor` takes it.
    """

    network: Network
    block_odds: np.ndarray
    prior: np.ndarray

    @cached_property
    def log_v(self) -> np.ndarray:
        """A partition into k blocks has prior probability exp(log_v[k]) × the product of their size!."""
        n, most = self.network.size, len(self.block_odds)
        total, occupied = np.arange(1, most + 1), np.arange(min(n, most) + 2)[:, None]
        terms = np.log(self.block_odds) + gammaln(total) - gammaln(total + n) + gammaln(total + 1)
        spare = np.r_[np.inf, gammaln(np.arange(most + 1) + 1)][np.maximum(total - occupied + 1, 0)]
        return logsumexp(terms - spare, axis=1)

    def rate_prior(self, part: int, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shape and rate of the gamma prior of the rates INSIDE or BETWEEN, for sites shaped (..., 2)."""
        logs = self.prior[part, ::2] + self.prior[part, 1::2] * sites
        return bounded_gamma.py_func(np.exp(logs[..., 0]), np.exp(logs[..., 1]))

    @property
    def fewest_links(self) -> np.ndarray:
        """One on each edge, and none on a loop."""
        return np.r_[np.ones(len(self.network.edges)), np.zeros(self.network.size)]

    @cached_property
    def wiring(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fields of `Links` that never change."""
        edges, nodes = self.network.edges, np.arange(self.network.size)
        order = np.argsort(edges.ravel(), kind="stable")
        around = np.column_stack([edges[:, ::-1].ravel()[order], order // 2])
        ends = np.vstack([edges, np.column_stack([nodes, nodes])])
        return np.r_[0, np.cumsum(self.network.degrees)], around.astype(np.uint32), ends.astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Enough to resume a chain."""

    label: np.ndarray
    number: np.ndarray
    sites: np.ndarray


class Chain:
    """A chain that starts from `start`."""

    def __init__(self, model: BlockModel, start: Snapshot, seed: Seed) -> None:
        self.model, self.rng, self.sites = model, stream(seed), start.sites.copy()
        n, room = model.network.size, len(model.log_v) - 1
        starts, around, ends = model.wiring
        number = start.number.astype(float)
        degree = np.bincount(ends.ravel(), np.repeat(number, 2), n)
        self.links = Links(starts, around, ends, number, degree)
        kinds, label = np.unique(start.label, return_inverse=True)
        used = len(kinds)
        between = np.bincount(label[ends[:, 0]] * used + label[ends[:, 1]], number, used**2).reshape(
            used, used
        )
        links = np.zeros((room, room))  # Its pages take no memory until they are written to.
        links[:used, :used] = between + between.T - np.diag(between.diagonal())
        self.counts = Counts(
            label=label.astype(np.int64),
            used=np.array([used, 0]),
            size=np.bincount(label, minlength=room).astype(float),
            degree=np.bincount(label, degree, room),
            links=links,
            hyper=np.zeros((3, 2)),
            toward=np.zeros(room),
            touched=np.zeros(room + 1, np.int64),
        )
        self.free = np.ones(n + len(ends), bool)
        self._work, self._swept = np.zeros((4, n + 2), np.int64), 0
        self.tune()
        for part in range(3):
            self.factor(part, self.sites[part : part + 1])

    def tune(self) -> None:
        """Suit the proposals to the present state. For warm-up only."""
        # Where most edges leave their block, a neighbour's block is a poor guess.
        assortative = self.counts.links.trace() > 0.25 * self.links.number.sum()
        self._stray = 0.7 if not assortative else 0.4 if self.model.network.size <= 600 else 0.1
        # Each kind of move gets a like share of the time. A split costs a block's nodes, and the rates
        # between blocks cost the square of their number.
        blocks, items = int(self.counts.used[0]), len(self.links.number)
        self.attempts = max(4 if items < 2_000 else 2, blocks // 5) if len(self.model.block_odds) > 1 else 0
        self._periods = np.array([1 if items < 200 else 3, 2, 2 * (1 + 3 * blocks**2 // max(items, 500))])

    def fit_hyperparameters(self, sweeps: int) -> None:
        """Move the links and the hyperparameters, but no node. For warm-up only."""
        nodes = self.free[: self.model.network.size]
        nodes[:], self._periods[:] = False, 1
        self.run(sweeps)
        nodes[:] = True
        self.tune()

    def snapshot(self) -> Snapshot:
        return Snapshot(self.counts.label.copy(), self.links.number.astype(np.float32), self.sites.copy())

    def draw(self) -> Draw:
        counts, used = self.counts, self.counts.used[0]
        degree, links = self.links.degree.astype(np.float32), counts.links[:used, :used].astype(np.float32)
        return Draw(counts.label.astype(np.int16), degree, links, counts.hyper.copy())

    def set_links_inside(self, edges: np.ndarray, number: np.ndarray) -> None:
        """Set the number of links on some edges or loops, each of which lies inside a block."""
        change, ends, counts = number - self.links.number[edges], self.links.ends[edges], self.counts
        self.links.number[edges] = number
        self.links.degree[:] += np.bincount(ends.ravel(), np.repeat(change, 2), len(counts.label))
        added = np.bincount(counts.label[ends[:, 0]], change)
        counts.degree[: len(added)] += 2 * added
        counts.links[np.diag_indices(len(added))] += added
        self.factor(INSIDE, np.empty((0, 2)))  # Its site may have moved too.

    def factor(self, part: int, points: np.ndarray) -> np.ndarray:
        """One factor of the log likelihood at each of several pairs of sites."""
        points = np.vstack([points, self.sites[part]])
        out = np.empty(len(points))
        factors(self.links, self.counts, self.model.prior, part, points, out)
        return out[:-1]

    def run(
        self,
        sweeps: int,
        attempts: int = 0,
        greedy: bool = False,
        asked: np.ndarray = _NOTHING,
        chance: np.ndarray = _NOTHING,
    ) -> np.ndarray:
        """Sweep, with `attempts` merges or splits each time. Return the trace that `sweep` describes."""
        trace = np.empty((sweeps, 7))
        length = max(_STEPS_PER_CALL // len(self.free), 3)
        for start in range(0, sweeps, length):
            checkpoint()
            sweep(
                self.links,
                self.counts,
                self.model.prior,
                self.sites,
                self.model.log_v,
                self._work,
                self.rng,
                self._stray,
                self._periods,
                self._swept + start,
                attempts,
                greedy,
                self.free,
                asked,
                chance,
                trace[start : start + length],
            )
        self._swept += sweeps
        return trace

    def log_probability(self) -> float:
        """Of the present partition and links, with the hyperparameters integrated out by quadrature."""
        number, n = self.links.number, self.model.network.size
        total = self.model.log_v[self.counts.used[0]] + gammaln(self.counts.size + 1).sum()
        total -= gammaln(number + 1).sum() + np.log(2) * number[-n:].sum()
        # The popularity factor jumps at y = 0, and is otherwise constant in y.
        total += np.logaddexp(self._integral(0, -1.0), self._integral(0, 1.0)) - np.log(2)
        return float(total + self._integral(1) + self._integral(2))

    def _integral(self, part: int, fixed: float | None = None) -> float:
        """log E[exp(factor)] over two standard normals, or over the first with the second `fixed`."""
        low, high, cells = np.full(2, -8.0), np.full(2, 8.0), 30
        free = 2 if fixed is None else 1
        while True:
            checkpoint()
            width = (high - low) / cells
            x, y = low[:, None] + width[:, None] * (np.arange(cells) + 0.5)
            points = np.stack(np.meshgrid(x, y if fixed is None else [fixed]), axis=-1).reshape(-1, 2)
            values = self.factor(part, points) - (points[:, :free] ** 2 + np.log(2 * np.pi)).sum(axis=1) / 2
            mass = points[values > values.max() - 12]
            narrower = mass.min(axis=0) - 1.5 * width, mass.max(axis=0) + 1.5 * width
            if ((narrower[1] - narrower[0]) > 0.6 * (high - low))[:free].all():
                return float(logsumexp(values) + np.log(width[:free]).sum())
            low, high = np.maximum(narrower[0], low), np.minimum(narrower[1], high)
