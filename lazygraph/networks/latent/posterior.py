"""Chains over any family's parameters and positions, and what follows from their draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.alignment import consensus_positions
from lazygraph.networks.latent.annealing import Reference, Trip, combine, round_trip, schedule
from lazygraph.networks.latent.chain import Chain, Snapshot
from lazygraph.networks.latent.starts import Hints, warm_up
from lazygraph.networks.latent.tracing import Formula, trace
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import LONGER, Layout, Plan, Posterior
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn

if TYPE_CHECKING:
    from lazygraph.networks.family import Family

# Sweeps for each chain at an effort of 1, on a network of up to _SMALL nodes.
_WARM_UP, _SAMPLING, _ANNEALING = 200, 600, 2000
_SMALL = 120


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
    hint_seed, warm_seed, first_seed, second_seed = spawn(plan.seed, 4)
    hints = Hints.of(network, generator(hint_seed))
    warm_sweeps = _sweeps(_WARM_UP, network, plan, least=30)

    def warm(seed: Seed) -> tuple[float, float, Snapshot]:
        result = warm_up(Chain(formula, network, seed), hints, warm_sweeps)
        progress.advance()
        return result

    def draw(job: tuple[Seed, Snapshot, int]) -> _Draws:
        seed, start, sweeps = job
        chain, thin, traces, sites = Chain(formula, network, seed), max(8, sweeps // 200), [], []
        chain.restore(start)
        chain.run(warm_sweeps // 2)
        for _ in range(sweeps // thin):
            traces.append(chain.run(thin))
            sites.append(chain.x[: formula.sites.stop].astype(np.float32))
        progress.advance()
        return _Draws(np.concatenate(traces), np.array(sites), chain.snapshot())

    def sampled(starts: list[Snapshot], sweeps: int, seed: Seed) -> LatentPosterior:
        jobs = zip(spawn(seed, len(starts)), starts, repeat(sweeps))
        return LatentPosterior(formula, family.symmetry, network, parallel_map(draw, jobs), int(sum(stuck)))

    with Progress(2 * plan.chains, f"sampling {family.name}") as progress:
        warmed = parallel_map(warm, spawn(warm_seed, plan.chains))
        # A chain far below the best is in a mode of negligible mass, and would be given an equal share.
        level, spread, best = max(warmed, key=lambda result: result[0])
        stuck = [reached < level - 4 * max(spread, np.sqrt(network.size / 2)) for reached, _, _ in warmed]
        starts = [best if behind else own for behind, (_, _, own) in zip(stuck, warmed, strict=True)]
        # A tiny network's sweeps are cheap, and its parameters have a wide posterior to cross.
        sweeps = _sweeps(_SAMPLING * np.clip(40 / network.size, 1, 8), network, plan, least=80)
        posterior = sampled(starts, sweeps, first_seed)
        if posterior.needs_longer(plan):
            return sampled([chain.last for chain in posterior.chains], LONGER * sweeps, second_seed)
    return posterior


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
        self.log_likelihood = np.array([chain.trace[:, 0] for chain in chains])
        shown = {name: row for name, row in formula.parameters.items() if not name.startswith("_")}
        values = self._registers(list(shown.values()), slice(1))
        self.parameters = {name: values[:, :, k, 0] for k, name in enumerate(shown)}

    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        vertices, rows = np.unique(sources, return_inverse=True)
        means = np.zeros((len(self.chains), len(sources)))
        for mean, chain in zip(means, self.chains, strict=True):
            total = np.zeros((len(vertices), self.network.size))
            for sites in chain.sites:
                total += self._evaluate(sites, vertices)[1]
            mean[:] = total[rows, targets] / len(chain.sites)
        return np.fmin(np.fmax(means, 0), 1)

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

        # On a tiny network the error comes from the draw of the parameters, so runs are many and short.
        split = int(np.clip(64 / self.network.size, 1, 8))
        pilot_seed, *seeds = spawn(plan.seed, 1 + max(plan.chains, 2) * split)
        betas = schedule(resumed(0, pilot_seed), _sweeps(_ANNEALING // split, self.network, plan, least=60))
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
        x = np.empty((self.formula.height, sites.shape[1]))
        x[: len(sites)] = sites
        return x, self.formula.probabilities(x, vertices, self.network.size)

    def _registers(self, rows: list[int], columns: slice) -> np.ndarray:
        """These registers in every draw, shaped (chains, draws, rows, columns)."""
        none = np.arange(0)
        return np.array(
            [[self._evaluate(sites, none)[0][rows, columns] for sites in c.sites] for c in self.chains]
        )
