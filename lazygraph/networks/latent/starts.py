"""Warm-up: try several starting layouts, and keep the best. Nothing here touches the draws that are kept."""

import numpy as np
from scipy.special import ndtri

from lazygraph.networks.latent.chain import Chain, Snapshot
from lazygraph.networks.network import Network
from lazygraph.networks.spectral import Spectrum, directions


def warm_up(chain: Chain, network: Network, spectrum: Spectrum, sweeps: int) -> tuple[float, float, Snapshot]:
    """Spend about 2 × `sweeps`, and return the mean and sd of the log likelihood reached, with the state."""
    fresh, tried = chain.snapshot(), []
    for layout in _layouts(chain, network, spectrum):
        chain.restore(fresh)
        _start_from(chain, layout, max(sweeps // 6, 8))
        tried.append((_settle(chain, max(sweeps // 10, 6)).mean(), chain.snapshot()))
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
        chain.climb(6)
    # Fitted to random positions, the parameters would switch the positions off. So there they stay as drawn.
    _anneal(chain, 0.05 if layout is None else 0.7, sweeps)


def _anneal(chain: Chain, lowest: float, sweeps: int) -> None:
    chain.temper(np.geomspace(lowest, 1, sweeps), adapt=0.2)


def _settle(chain: Chain, sweeps: int) -> np.ndarray:
    """Fit the parameters and tune the steps. Return the last sweeps' log likelihoods."""
    chain.climb(4)
    chain.run(sweeps // 2, adapt=0.25)
    chain.measure()
    return chain.run(sweeps - sweeps // 2, adapt=0.08)[:, 0]


def _layouts(chain: Chain, network: Network, spectrum: Spectrum) -> list[np.ndarray | None]:
    """Values for the vertices' sites. None stands for a draw from the prior.

    A group of several sites gets the leading eigenvectors. A site on its own may be a popularity, a place on
    a line, an angle or a class, so each is tried.
    """
    groups, rng, n = chain.formula.tape.groups, chain.rng, chain.size
    if not len(groups) or n < len(groups) + 5:
        return [None]
    vectors = spectrum.vectors[:, 1:]
    # Another mix of the leading vectors for each chain, so that chains which agree do so for a reason.
    order = np.argsort(np.arange(vectors.shape[1]) + 1.5 * rng.random(vectors.shape[1]))
    vectors = np.hstack([vectors[:, order], rng.standard_normal((n, len(groups)))])
    sizes = np.bincount(groups)
    scalars = np.flatnonzero(sizes[groups] == 1)
    layout, used = np.empty((len(groups), n)), 0
    for group in np.flatnonzero(sizes > 1):
        layout[groups == group] = directions(vectors[:, used : used + sizes[group]], rng).T * np.sqrt(
            sizes[group]
        )
        used += sizes[group]
    if not len(scalars):
        return [layout, None]
    lines = list(vectors[:, used : used + len(scalars)].T)
    options = [[network.degrees, *lines][: len(scalars)]]
    if len(scalars) > 1:
        options.append([*lines[:-1], network.degrees])
    if not used:
        angle = np.arctan2(vectors[:, 0], vectors[:, 1])
        options += [
            lines,
            [angle, network.degrees, *lines][: len(scalars)],
            [spectrum.vectors[:, -1], *lines[:-1]],
        ]
    layouts: list[np.ndarray | None] = [None]
    for features in options:
        for site, feature in zip(scalars, features, strict=True):
            layout[site, np.lexsort([rng.random(n), feature])] = ndtri((np.arange(n) + 0.5) / n)
        layouts.append(layout.copy())
    return layouts
