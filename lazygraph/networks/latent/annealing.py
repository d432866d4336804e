"""The evidence, by annealed importance sampling in both directions (Neal 2001; Grosse et al. 2015).

Melting a posterior draw overestimates it on average, and freezing a prior draw underestimates it.
"""

import numpy as np
from scipy.special import logsumexp

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.latent.chain import Chain, Reference


def reference_for(draws: np.ndarray, curvature: np.ndarray) -> Reference:
    """A normal fit to one chain's parameters, kept at least as wide as they are given the positions.

    Without it, tempered parameters would switch the positions off, and switch them on again too late.
    """
    count = draws.shape[1]
    centred = draws - draws.mean(axis=0)
    narrowest = np.linalg.inv(curvature[:count, :count] + np.eye(count))
    return Reference(draws.mean(axis=0), np.linalg.inv(centred.T @ centred / len(draws) + narrowest / 2))


def round_trip(chain: Chain, reference: Reference, sweeps: int) -> tuple[float, float]:
    """Melt a chain that holds a posterior draw, then freeze a fresh draw. Return the two log estimates."""
    constant = np.linalg.slogdet(reference.precision)[1] / 2
    sites = chain.formula.sites
    spread = np.linalg.inv(np.linalg.cholesky(reference.precision)).T

    def energies(betas: np.ndarray) -> np.ndarray:
        trace = chain.temper(betas, reference)
        return trace[:, 0] - trace[:, 1] - constant

    def scatter() -> None:
        chain.x[sites] = chain.rng.standard_normal(chain.x[sites].shape)
        chain.parameters[:] = reference.centre + spread @ chain.rng.standard_normal(len(spread))

    # For a normal posterior in d dimensions the mean energy is const − d / 2(β + offset), and steps in
    # proportion to β + offset are the best.
    cold = energies(np.ones(2)).mean()
    posterior = chain.snapshot()
    scatter()
    gap = max(cold - energies(np.zeros(8)).mean(), 1e-3)
    offset = float(np.clip(chain.size * max(len(chain.state.steps), 1) / gap, 1e-4, 0.3))
    betas = np.geomspace(offset, 1 + offset, sweeps + 1) - offset
    betas[0], betas[-1] = 0.0, 1.0
    widths = np.diff(betas)

    chain.restore(posterior)
    melted = widths[::-1] @ energies(betas[:0:-1])
    scatter()
    return float(melted), float(widths @ energies(betas[:-1]))


def combine(trips: list[tuple[float, float]]) -> Evidence:
    """The middle of the two directions' estimates. Its error covers the runs' scatter and their gap."""
    melted, frozen = np.array(trips).T
    runs = len(trips)
    upper, lower = np.log(runs) - logsumexp(-melted), logsumexp(frozen) - np.log(runs)
    gap = max(upper - lower, 0.0)
    # A freeze that ends in a poor mode has no weight, so it is left out of the scatter.
    scatter = melted.var(ddof=1)
    scatter = (scatter + min(frozen.var(ddof=1), 4 * scatter + gap)) / 2
    return Evidence(float(upper + lower) / 2, float(np.sqrt(max(scatter, gap) / runs + (gap / 3) ** 2)))
