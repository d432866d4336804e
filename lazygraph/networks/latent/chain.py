"""One Markov chain over a family's parameters and positions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lazygraph.networks.arithmetic import stream
from lazygraph.networks.latent.assembly import Formula, blank_rows
from lazygraph.networks.latent.moves import LEAST, State, advance, displace
from lazygraph.networks.network import Network
from lazygraph.support.parallel import checkpoint
from lazygraph.support.seeds import Seed, generator, spawn

_PAIRS_PER_CALL = 100_000_000  # About a tenth of a second, after which Ctrl-C is seen.
_PAIRS_SAMPLED = 6_000  # For the curvature, which only shapes proposals.
# The information that a standard normal has about a shift, a stretch and a skew.
_WARP = np.array([[1, 0, 1.355], [0, 2, 0], [1.355, 0, 2.344]])


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Enough to resume a chain."""

    x: np.ndarray
    steps: np.ndarray
    stride: float
    curvature: np.ndarray


class Chain:
    """A chain that starts from the prior."""

    def __init__(self, formula: Formula, network: Network, seed: Seed) -> None:
        self.formula, self.network, self.size = formula, network, network.size
        numpy_seed, kernel_seed = spawn(seed, 2)
        self.rng = generator(numpy_seed)
        self.x = formula.registers(self.size, self.rng)
        members = np.bincount(formula.tape.groups)
        scalars = formula.sites.start + np.flatnonzero(members[formula.tape.groups] == 1)
        joint = formula.tape.parameters + 3 * len(scalars)
        self.state = State(
            *network.neighbours,
            x=self.x,
            spare=blank_rows(len(self.x), self.size, formula.dtype),
            sums=blank_rows(2, self.size, np.float64),
            steps=np.full((len(members), self.size), 0.3),
            stride=np.array([2 / np.sqrt(max(joint, 1))]),
            scalars=scalars,
            outcome=blank_rows(1, self.size, np.int32)[0],
            terms=blank_rows(2, self.size, np.float32),
            jump=np.zeros(joint),
            rng=stream(kernel_seed),
        )
        self._prior_curvature = np.eye(joint)
        for k in range(formula.tape.parameters, joint, 3):
            self._prior_curvature[k : k + 3, k : k + 3] = self.size * _WARP
        self._shape_by(np.zeros((joint, joint)))
        self._sampled = self.rng.permutation(self.size)[: max(_PAIRS_SAMPLED // self.size, 40)]

    @property
    def parameters(self) -> np.ndarray:
        """A view of the parameters' sites."""
        return self.x[: self.formula.tape.parameters, 0]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.x.copy(), self.state.steps.copy(), self.state.stride[0], self.curvature)

    def restore(self, snapshot: Snapshot) -> None:
        self.x[:], self.state.steps[:], self.state.stride[0] = snapshot.x, snapshot.steps, snapshot.stride
        if snapshot.curvature is not self.curvature:
            self._shape_by(snapshot.curvature)

    def _shape_by(self, curvature: np.ndarray) -> None:
        """Suit the joint move to `curvature`, which is the likelihood's Fisher information."""
        self.curvature, precision = curvature, curvature + self._prior_curvature
        self._shape = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(precision)).T)

    def run(self, sweeps: int, adapt: float = 0.0) -> np.ndarray:
        """Move everything. Return a row for each sweep: the log likelihood, then the parameters' sites."""
        return self._advance(np.ones(sweeps), adapt, -(-len(self._shape) // 7))

    def temper(self, betas: np.ndarray, adapt: float = 0.0) -> np.ndarray:
        """Move the positions only, with the likelihood raised to each of `betas`. Return its logarithms.

        Free parameters would switch the positions off while the likelihood is weak, and on again too late.
        """
        return self._advance(np.ascontiguousarray(betas), adapt, 0)[:, 0]

    def _advance(self, betas: np.ndarray, adapt: float, repeats: int) -> np.ndarray:
        trace = np.empty((len(betas), 1 + len(self.parameters)))
        length = max(_PAIRS_PER_CALL // (self.size**2 * (1 + repeats)), 2)
        for start in range(0, len(betas), length):
            checkpoint()
            part = slice(start, start + length)
            advance(self.formula.tape, self.state, betas[part], adapt, self._shape, repeats, trace[part])
        return trace

    def score(self) -> float:
        """The log posterior of the parameters given the positions, estimated from a sample of the rows."""
        p = self._probabilities(np.zeros((1, len(self.curvature))))[0]
        total = np.log(np.where(self._edges, p, 1 - p)).sum(dtype=float)
        return float(self._weight * total - self.parameters @ self.parameters / 2)

    def measure(self) -> np.ndarray:
        """Set `curvature` by finite differences, and return the log likelihood's gradient."""
        count, step = len(self.curvature), 0.01
        values = self._probabilities(step * np.eye(count + 1, count, -1))
        p, moved = values[0], values[1:]
        # Taking the variance midway keeps the information finite where the probability jumps.
        middle = (moved + p) / 2
        slopes = ((moved - p) / np.sqrt(middle * (1 - middle))).astype(float) / step
        self._shape_by(self._weight * (slopes @ slopes.T))
        return self._weight * (slopes @ ((self._edges - p) / np.sqrt(p * (1 - p))))

    def climb(self, rounds: int) -> None:
        """Fit the parameters to the present positions by Fisher scoring. For warm-up only."""
        count, best = len(self.parameters), self.score()
        for _ in range(rounds):
            start = self.parameters.copy()
            slope = self.measure()[:count] - start
            step = np.linalg.solve(self.curvature[:count, :count] + np.eye(count), slope)
            step /= max(1.0, abs(step).max(initial=0) / 1.5)
            for share in (1, 0.4, 0.1, 0):
                self.parameters[:] = start + share * step
                if (score := self.score()) >= best:
                    break
            if score < best + 1:
                break
            best = score

    @cached_property
    def _edges(self) -> np.ndarray:
        """Which of the sampled pairs are joined."""
        return self.network.adjacency[self._sampled].toarray().ravel() > 0

    @property
    def _weight(self) -> float:
        return self.size / len(self._sampled) / 2  # Each pair is in two rows.

    def _probabilities(self, jumps: np.ndarray) -> np.ndarray:
        """The sampled pairs' probabilities after each of these joint moves."""
        x, sites, moved = self.state.spare, self.formula.sites.stop, []
        for jump in jumps:
            x[:sites] = self.x[:sites]
            displace(len(self.parameters), self.state.scalars, self.size, jump, x)
            moved.append(self.formula.probabilities(x, self._sampled, self.size))
        p = np.array(moved)
        p[:, np.arange(len(self._sampled)), self._sampled] = 0  # A vertex and itself are no pair.
        return np.fmin(np.fmax(p, LEAST), 1 - np.finfo(p.dtype).eps).reshape(len(p), -1)
