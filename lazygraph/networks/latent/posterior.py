"""Chains over any family's parameters and positions, and what follows from their draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.alignment import consensus_positions
from lazygraph.networks.latent.annealing import Reference, Trip, combine, depth, round_trip, schedule
from lazygraph.networks.latent.assembly import Formula, blank_rows
from lazygraph.networks.latent.chain import Chain, Snapshot
from lazygraph.networks.latent.starts import Hints, warm_up
from lazygraph.networks.latent.tracing import trace
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Layout, Plan, Posterior
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn

if TYPE_CHECKING:
    from lazygraph.networks.family import Family

# Sweeps for each chain at an effort of 1, on a network of up to _SMALL nodes.
_WARM_UP, _SAMPLING, _ANNEALING = 200, 600, 2000
_SMALL = 120
_SHORTEST_RUN = 60


@dataclass(frozen=True, eq=False)
class _Draws:
    """One chain's output."""

    trace: np.ndarray  # Every sweep's, as `Chain.run` gives it.
    sites: np.ndarray  # (draws, sites, width), at even intervals.
    last: Snapshot


def sample_latent(
    family: type["Family"], network: Network, choice: Mapping[str, Any], plan: Plan
) -> Posterior:
    """Sample a family's posterior with the general sampler."""
    formula = trace(family, choice)
    hint_seed, warm_seed, seed = spawn(plan.seed, 3)
    hints = Hints.of(network, generator(hint_seed))
    warm_sweeps = _sweeps(_WARM_UP, network, plan, least=30)

    def warm(seed: Seed) -> tuple[float, float, Snapshot]:
        result = warm_up(Chain(formula, network, seed), hints, warm_sweeps)
        progress.advance()
        return result

    with Progress(plan.chains, "starting chains") as progress:
        warmed = parallel_map(warm, spawn(warm_seed, plan.chains))
    # A chain far below the best is in a mode of negligible mass, and would be given an equal share.
    level, spread, best = max(warmed, key=lambda result: result[0])
    stuck = [reached < level - 4 * max(spread, np.sqrt(network.size / 2)) for reached, _, _ in warmed]
    starts = [best if behind else own for behind, (_, _, own) in zip(stuck, warmed, strict=True)]
    # A tiny network's sweeps are cheap, and its parameters have a wide posterior to cross.
    sweeps = _sweeps(_SAMPLING * np.clip(30 / network.size, 1, 8), network, plan, least=80)
    chains = _sample(formula, network, starts, warm_sweeps // 2, sweeps, seed)
    return LatentPosterior(formula, family.symmetry, network, chains, int(sum(stuck)))


def _sample(
    formula: Formula, network: Network, starts: list[Snapshot], dropped: int, sweeps: int, seed: Seed
) -> list[_Draws]:
    thin = max(8, sweeps // 200)

    def draw(job: tuple[Snapshot, Seed]) -> _Draws:
        chain, traces, sites = Chain(formula, network, job[1]), [], []
        chain.restore(job[0])
        chain.run(dropped)
        for _ in range(sweeps // thin):
            traces.append(chain.run(thin))
            sites.append(chain.x[: formula.sites.stop].astype(np.float32))
            progress.advance()
        return _Draws(np.concatenate(traces), np.array(sites), chain.snapshot())

    with Progress(len(starts) * (sweeps // thin), "sampling positions") as progress:
        return parallel_map(draw, zip(starts, spawn(seed, len(starts)), strict=True))


def _sweeps(usual: float, network: Network, plan: Plan, least: int) -> int:
    """A sweep costs n², so larger networks get fewer."""
    return max(int(usual * plan.effort * min(_SMALL / network.size, 1) ** 0.7), least)


class LatentPosterior(Posterior):
    """Draws of the sites. Probabilities and positions are worked out from them when they are asked for."""

    def __init__(
        self, formula: Formula, symmetry: str | None, network: Network, chains: list[_Draws], restarted: int
    ) -> None:
        self.formula, self.symmetry, self.network = formula, symmetry, network
        self.chains, self.restarted = chains, restarted
        self.sweeps, self.patience = len(chains[0].trace), min(1.5e9 / (network.size + 300) ** 2, 12_000)

    @cached_property
    def parameters(self) -> dict[str, np.ndarray]:  # type: ignore[override]
        shown = {name: row for name, row in self.formula.parameters.items() if not name.startswith("_")}
        values = self._registers(list(shown.values()), slice(1))
        return {name: values[:, :, k, 0] for k, name in enumerate(shown)}

    def traces(self) -> list[np.ndarray]:
        return [np.array([chain.trace[:, 0] for chain in self.chains]), *self.parameters.values()]

    def continued(self, sweeps: int, seed: Seed) -> Self:
        chains = _sample(self.formula, self.network, [chain.last for chain in self.chains], 0, sweeps, seed)
        return type(self)(self.formula, self.symmetry, self.network, chains, self.restarted)

    def probability(self, sources: np.ndarray, targets: np.ndarray, thin: bool = True) -> np.ndarray:
        vertices, rows = np.unique(sources, return_inverse=True)
        means = np.zeros((len(self.chains), len(sources)))
        for mean, chain in zip(means, self.chains, strict=True):
            for sites in chain.sites:  # NaN counts as 0, so that one such draw does not spoil the mean.
                mean += np.fmax(self._evaluate(sites, vertices)[1][rows, targets], 0)
            mean /= len(chain.sites)
        return np.minimum(means, 1)

    def simulate(self, rng: np.random.Generator) -> Network:
        sites = self.chains[rng.integers(len(self.chains))].sites
        p = self._evaluate(sites[rng.integers(len(sites))], np.arange(self.network.size))[1]
        i, j = np.nonzero(rng.random(p.shape) < p)
        return Network(self.network.size, np.column_stack([i, j])[i < j])

    def evidence(self, plan: Plan) -> Evidence:
        def resumed(index: int, seed: Seed) -> Chain:
            draws, chain = self.chains[index], Chain(self.formula, self.network, seed)
            chain.restore(draws.last)
            chain.x[: self.formula.sites.stop] = draws.sites[chain.rng.integers(len(draws.sites))]
            return chain

        def travel(run: int) -> Trip:
            own = run % len(self.chains)
            chain = resumed(own, seeds[run])
            trip = round_trip(chain, Reference.around(sites, own, chain.curvature), betas)
            progress.advance()
            return trip

        pilot, sweeps = resumed(0, plan.part(0).seed), _sweeps(_ANNEALING, self.network, plan, _SHORTEST_RUN)
        # Where the positions hold little, the error comes from the draw of the parameters, so runs are many
        # and short.
        wanted = max(64 / self.network.size, 100 / (drop := depth(pilot)))
        split = int(np.clip(wanted, 1, min(8, sweeps // _SHORTEST_RUN)))
        seeds = spawn(plan.part(1).seed, max(plan.chains, 2) * split)
        betas = schedule(pilot, drop, sweeps // split)
        sites = np.array([chain.trace[:, 1:] for chain in self.chains])
        with Progress(len(seeds), "evidence") as progress:
            return combine(parallel_map(travel, range(len(seeds))))

    def layout(self) -> Layout:
        rows, nodes = dict(self.formula.position), slice(self.network.size)
        popularity = None
        if (row := rows.pop("popularity", None)) is not None:
            popularity = self._registers([row], nodes).mean(axis=(0, 1, 2))
        if not rows:
            return Layout(popularity=popularity)
        coordinates = list(rows.values())
        draws = np.concatenate(self._registers(coordinates, nodes)).transpose(0, 2, 1)
        extreme = self.chains[0].sites[0].copy()
        extreme[self.formula.sites, :2] = -8, 8
        low, high = np.sort(self._evaluate(extreme, np.arange(0))[0][coordinates, :2]).T
        positions, error = consensus_positions(draws, self.symmetry, low, high)
        return Layout(positions=positions, position_error=error, popularity=popularity)

    def _evaluate(self, sites: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One draw's registers, and these vertices' rows of its edge probabilities."""
        checkpoint()
        x = blank_rows(self.formula.height, self.network.size, self.formula.dtype)
        x[: len(sites)] = sites
        return x, self.formula.probabilities(x, vertices, self.network.size)

    def _registers(self, rows: list[int], columns: slice) -> np.ndarray:
        """These registers in every draw, shaped (chains, draws, rows, columns)."""
        none = np.arange(0)
        return np.array(
            [[self._evaluate(sites, none)[0][rows, columns] for sites in c.sites] for c in self.chains], float
        )
