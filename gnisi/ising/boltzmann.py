"""The distribution that checked parameters define. It chooses exact sums or chains, and keeps its work."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gnisi.ising.checks import within_memory
from gnisi.ising.enumeration import MOST_ENUMERATED, Enumeration
from gnisi.ising.equilibrium import ConvergenceError, WarmChains, warm_up
from gnisi.ising.estimate import Estimate
from gnisi.ising.partition import estimate_log_partition
from gnisi.ising.system import Cells, Couplings, Floats, Spins, System, build_system
from gnisi.ising.vectors import LANES
from lazygraph.support.seeds import Seed, generator

T = TypeVar("T")

_CELLS_AT_ONCE = 2**20
_AVERAGING_COST = 2e8  # In nominal nanoseconds.


@dataclass(frozen=True)
class Draws:
    """Spins, with the method that drew them, and whether it passed its convergence check."""

    spins: Spins
    method: str
    converged: bool


class Boltzmann:
    """p(s) ∝ exp(Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ), at temperature 1."""

    def __init__(self, couplings: Couplings, fields: Floats) -> None:
        self.couplings, self.fields, self.size = couplings, fields, len(fields)
        self._kept: dict[Hashable, Any] = {}

    def _keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        # No lock: results are deterministic, so racing threads at worst repeat work, and a fork cannot
        # deadlock.
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    @property
    def exact(self) -> Enumeration | None:
        """The sums over all states, if there are few enough."""
        if self.size > MOST_ENUMERATED:
            return None
        return self._keep("exact", lambda: Enumeration(as_dense(self.couplings), self.fields))

    @property
    def system(self) -> System:
        """The parameters as kernels read them."""
        return self._keep("system", lambda: build_system(self.couplings, self.fields))

    def chains(self, effort: float, insist: bool = True) -> WarmChains:
        """Chains after their warm-up. With `insist`, it is an error if they have not converged."""
        # More effort would only replay a search that succeeded, so a success serves any effort at least as
        # large.
        solved = self._kept.get("solved at", math.inf)
        chains = self._keep(("chains", min(effort, solved)), lambda: warm_up(self.system, effort))
        if chains.converged:
            self._kept["solved at"] = min(effort, solved)
        elif insist:
            raise ConvergenceError(
                f"this model of {self.size:,} spins did not reach equilibrium with effort {effort:g}: it is "
                "too cold and frustrated for its size. Raise the effort or the temperature, or ask for a "
                "number of plain sweeps, which need not be at equilibrium"
            )
        return chains

    def draw(self, count: int, seed: Seed, effort: float = 1.0, insist: bool = True) -> Draws:
        """`count` equilibrium draws."""
        if self.exact:
            return Draws(self.exact.draw(count, generator(seed)), "enumeration", True)
        chains = self.chains(effort, insist)
        return Draws(chains.draw(count, seed), chains.move.name, chains.converged)

    def draws_to_average(self, seed: Seed, effort: float) -> Spins:
        """As many draws as come cheaply: from 1,024 (fewer of a huge model) to 65,536, times the effort."""
        chains = self.chains(effort)
        blocks = np.clip(_AVERAGING_COST / chains.block_cost, 16, 1024)
        blocks = min(blocks, 2**24 / LANES / self.size)
        within_memory("the draws to average", count := LANES * math.ceil(blocks * effort), self.size)
        return self.draw(count, seed, effort).spins

    def log_partition(self, seed: Seed, effort: float) -> Estimate:
        """log Z."""
        if self.exact:
            return Estimate(self.exact.log_partition)

        def anneal() -> Estimate:
            return estimate_log_partition(self.chains(effort), effort, seed)

        return self._keep(("log Z", effort), anneal) if seed == 0 else anneal()

    def entropy(self, seed: Seed, effort: float) -> Estimate:
        """log Z − E[log-weight], in nats."""
        if self.exact:
            return Estimate(self.exact.entropy())
        log_z, weights = (
            self.log_partition(seed, effort),
            self.log_weights(self.draws_to_average(seed, effort)),
        )
        return Estimate(
            log_z - weights.mean(), math.hypot(log_z.stderr, weights.std(ddof=1) / len(weights) ** 0.5)
        )

    def means(self, seed: Seed, effort: float) -> Floats:
        """E[sᵢ]."""
        if self.exact:
            return self.exact.products(1 << np.arange(self.size))
        return self.draws_to_average(seed, effort).mean(axis=0)

    def log_weights(self, rows: NDArray[Any]) -> Floats:
        """Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ of each row. A zero leaves its spin's terms out."""
        result = np.empty(len(rows))
        most = max(1, _CELLS_AT_ONCE // self.size)
        for start in range(0, len(rows), most):
            spins = rows[start : start + most].astype(float)
            result[start : start + most] = np.einsum(
                "ri,ri->r", spins @ self.couplings / 2 + self.fields, spins
            )
        return result


def as_dense(couplings: Couplings) -> Floats:
    """`couplings` as an array."""
    return couplings if isinstance(couplings, np.ndarray) else couplings.toarray()


def restrict(couplings: Couplings, fields: Floats, held: Cells) -> tuple[Couplings, Floats]:
    """The couplings and fields of the spins where `held` is 0, with the others held at its values."""
    free = np.flatnonzero(held == 0)
    rows = couplings[free]
    among = rows[:, free]
    return among, fields[free] + rows @ held.astype(float)
