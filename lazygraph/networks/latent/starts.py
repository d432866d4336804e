"""Warm-up: try several starting layouts, and keep the best. Nothing here touches the draws that are kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from lazygraph.networks.latent.chain import Chain, Snapshot
from lazygraph.networks.network import Network
from lazygraph.networks.spectral import directions, geodesic_axes, spectrum


@dataclass(frozen=True, eq=False)
class Hints:
    """Features of the nodes from which a layout might be read."""

    degrees: np.ndarray
    embeddings: list[np.ndarray]  # Each has a row for each node, and its most telling columns first.
    opposed: np.ndarray  # The eigenvector that differs most across edges.

    @classmethod
    def of(cls, network: Network, rng: np.random.Generator) -> Self:
        vectors = spectrum(network, rng).vectors
        return cls(network.degrees, [vectors[:, 1:], geodesic_axes(network, rng)], vectors[:, -1])


def warm_up(chain: Chain, hints: Hints, sweeps: int) -> tuple[float, float, Snapshot]:
    """Spend about 2 × `sweeps`, and return the mean and sd of the log likelihood reached, with the state."""
    fresh, tried = chain.snapshot(), []
    for layout in _layouts(chain, hints):
        chain.restore(fresh)
        _start_from(chain, layout, max(sweeps // 6, 8))
        tried.append((_settle(chain, max(sweeps // 10, 6), climbs=1).mean(), chain.snapshot()))
    reached, best = max(tried, key=lambda attempt: attempt[0])
    chain.restore(best)
    # Reheating frees vertices that the start left on the wrong side of the space.
    _anneal(chain, 0.25, sweeps // 2)
    if _settle(chain, max(sweeps // 10, 6)).mean() < reached - np.sqrt(chain.size):
        chain.restore(best)
    level = _settle(chain, sweeps)
    return level.mean(), level.std(), chain.snapshot()


def _start_from(chain: Chain, layout: np.ndarray | None, sweeps: int) -> None:
    if layout is not None:
        chain.x[chain.formula.sites, : chain.size] = layout
        guesses = chain.rng.standard_normal((8, len(chain.parameters))) * np.linspace(0, 1, 8)[:, None]
        scores = []
        for guess in guesses:
            chain.parameters[:] = guess
            scores.append(chain.score())
        chain.parameters[:] = guesses[np.argmax(scores)]
        chain.climb(4)
    # Fitted to random positions, the parameters would switch the positions off. So there they stay as drawn.
    _anneal(chain, 0.05 if layout is None else 0.7, sweeps)


def _anneal(chain: Chain, lowest: float, sweeps: int) -> None:
    chain.temper(np.geomspace(lowest, 1, sweeps), adapt=0.2)


def _settle(chain: Chain, sweeps: int, climbs: int = 3) -> np.ndarray:
    """Fit the parameters and tune the steps. Return the last sweeps' log likelihoods."""
    chain.climb(climbs)
    chain.run(sweeps // 2, adapt=0.25)
    if sweeps > 25:
        chain.measure()
    return chain.run(sweeps - sweeps // 2, adapt=0.08)[:, 0]


def _layouts(chain: Chain, hints: Hints) -> Iterator[np.ndarray | None]:
    """Values for the vertices' sites. None stands for a draw from the prior.

    A group of several sites gets an embedding's first columns. A site on its own may be a popularity, a place
    on a line, an angle or a class, so each is tried.
    """
    yield None
    groups, rng, n = chain.formula.tape.groups, chain.rng, chain.size
    if not len(groups) or n < 5:
        return
    sizes = np.bincount(groups)
    scalars = np.flatnonzero(sizes[groups] == 1)
    for k, embedding in enumerate(hints.embeddings):
        # Another mix of the columns for each chain, so that chains which agree do so for a reason.
        order = np.argsort(np.arange(embedding.shape[1]) + 1.5 * rng.random(embedding.shape[1]))
        columns = np.vstack([embedding.T[order], rng.standard_normal((len(groups), n))])
        layout, used = np.empty((len(groups), n)), 0
        for group in np.flatnonzero(sizes > 1):
            layout[groups == group] = (
                directions(columns[used : used + sizes[group]].T, rng).T * sizes[group] ** 0.5
            )
            used += sizes[group]
        lines = list(columns[used : used + len(scalars)])
        options = [[hints.degrees, *lines]] if used or not k else []
        if len(scalars) > 1:
            options.append([*lines[:-1], hints.degrees])
        if not used:
            options += [lines, [np.arctan2(*columns[:2]), hints.degrees, *lines]]
            options += [] if k else [[hints.opposed, *lines]]
        for features in options:
            for site, feature in zip(scalars, features, strict=False):
                layout[site, np.lexsort([rng.random(n), feature])] = ndtri((np.arange(n) + 0.5) / n)
            yield layout
