"""One Markov chain over a family's parameters and positions."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from lazygraph.networks.arithmetic import stream
from lazygraph.networks.latent.moves import EDGE, LEAST, NO_EDGE, NO_PAIR, State, advance, displace
from lazygraph.networks.latent.tracing import Formula
from lazygraph.networks.network import Network
from lazygraph.support.parallel import checkpoint
from lazygraph.support.seeds import Seed, generator, spawn

_PAIRS_PER_CALL = 50_000_000  # About a tenth of a second, after which Ctrl-C is seen.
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
    """A chain that starts from the prior. Its memory is two float32 matrices with an entry for each pair."""

    def __init__(self, formula: Formula, network: Network, seed: Seed) -> None:
        self.formula, self.size = formula, network.size
        numpy_seed, kernel_seed = spawn(seed, 2)
        self.rng = generator(numpy_seed)
        self.x = formula.registers(self.size, self.rng)
        outcome = np.zeros((self.size, self.x.shape[1]), np.int8)
        i, j = network.edges.T
        outcome[i, j] = outcome[j, i] = EDGE
        outcome[:, self.size :] = NO_PAIR
        np.fill_diagonal(outcome, NO_PAIR)
        members = np.bincount(formula.tape.groups)
        scalars = formula.sites.start + np.flatnonzero(members[formula.tape.groups] == 1)
        joint = formula.tape.parameters + 3 * len(scalars)
        self.state = State(
            outcome=outcome,
            x=self.x,
            spare=np.zeros_like(self.x),
            terms=np.zeros(outcome.shape, np.float32),
            spare_terms=np.zeros(outcome.shape, np.float32),
            steps=np.full((len(members), self.size), 0.3),
            stride=np.array([2 / np.sqrt(max(joint, 1))]),
            scalars=scalars,
            jump=np.zeros(joint),
            rng=stream(kernel_seed),
        )
        self.curvature = np.zeros((joint, joint))  # The likelihood's Fisher information, for the joint move.
        self._prior_curvature = block_diag(
            np.eye(formula.tape.parameters), *[self.size * _WARP] * len(scalars)
        )
        self._sampled = self.rng.permutation(self.size)[: max(_PAIRS_SAMPLED // self.size, 40)]
        self._outcomes = outcome[self._sampled, : self.size].ravel()

    @property
    def parameters(self) -> np.ndarray:
        """A view of the parameters' sites."""
        return self.x[: self.formula.tape.parameters, 0]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.x.copy(), self.state.steps.copy(), self.state.stride[0], self.curvature)

    def restore(self, snapshot: Snapshot) -> None:
        self.x[:], self.state.steps[:], self.state.stride[0] = snapshot.x, snapshot.steps, snapshot.stride
        self.curvature = snapshot.curvature

    def run(self, sweeps: int, adapt: float = 0.0) -> np.ndarray:
        """Move everything. Return a row for each sweep: the log likelihood, then the parameters' sites."""
        precision = self.curvature + self._prior_curvature
        shape = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(precision)).T)
        return self._advance(np.ones(sweeps), adapt, shape, -(-len(shape) // 7))

    def temper(self, betas: np.ndarray, adapt: float = 0.0) -> np.ndarray:
        """Move the positions only, with the likelihood raised to each of `betas`. Return its logarithms.

        Free parameters would switch the positions off while the likelihood is weak, and on again too late.
        """
        return self._advance(np.ascontiguousarray(betas), adapt, self.curvature, 0)[:, 0]

    def _advance(self, betas: np.ndarray, adapt: float, shape: np.ndarray, repeats: int) -> np.ndarray:
        trace = np.empty((len(betas), 1 + len(self.parameters)))
        length = max(_PAIRS_PER_CALL // (self.size**2 * (1 + repeats)), 8)
        for start in range(0, len(betas), length):
            checkpoint()
            part = slice(start, start + length)
            advance(self.formula.tape, self.state, betas[part], adapt, shape, repeats, trace[part])
        return trace

    def score(self) -> float:
        """The log posterior of the parameters given the positions, estimated from a sample of the rows."""
        chance = self._chances(np.zeros(len(self.curvature)))
        return float(self._weight * np.log(chance).sum() - self.parameters @ self.parameters / 2)

    def measure(self) -> np.ndarray:
        """Set `curvature` by finite differences, and return the log likelihood's gradient."""
        count, step = len(self.curvature), 0.01
        chance = self._chances(np.zeros(count))
        moved = np.array([self._chances(move) for move in np.eye(count) * step]).reshape(count, len(chance))
        # Taking the variance midway keeps the information finite where the probability jumps.
        middle = (moved + chance) / 2
        slopes = (moved - chance) / np.sqrt(middle * (1 - middle) * step**2 + 1e-30)
        self.curvature = self._weight * slopes @ slopes.T
        return self._weight * slopes @ np.sqrt(1 / chance - 1)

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

    @property
    def _weight(self) -> float:
        return self.size / len(self._sampled) / 2  # Each pair is in two rows.

    def _chances(self, jump: np.ndarray) -> np.ndarray:
        """The probability of each sampled pair's outcome after a joint move."""
        x = self.state.spare
        x[: self.formula.sites.stop] = self.x[: self.formula.sites.stop]
        displace(len(self.parameters), self.state.scalars, self.size, jump, x)
        p = self.formula.probabilities(x, self._sampled, self.size).ravel()
        chance = np.where(self._outcomes == NO_EDGE, 1 - p, p)
        chance[self._outcomes == NO_PAIR] = 1
        return np.fmin(np.fmax(chance, LEAST), 1)
