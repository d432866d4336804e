"""A move for blocks that are nearly cliques.

There the edges say little about the rate, but the hidden links say much, so the two creep along together.
This move draws the rates, forgets the links inside the blocks, moves the rates, and draws the links afresh.
"""

import numpy as np
from scipy.special import gammaln

from lazygraph.networks.partitions.chain import Chain
from lazygraph.networks.partitions.counts import INSIDE

_DENSE = 0.3  # The move is made if some block has at least this share of its pairs joined.


def rescale_dense_blocks(chain: Chain, rng: np.random.Generator) -> None:
    """Leaves the posterior unchanged, as whether it is made depends on the partition alone."""
    n, used = chain.model.network.size, chain.counts.used[0]
    label, size, (i, j) = chain.counts.label, chain.counts.size[:used], chain.model.network.edges.T
    inside = np.flatnonzero(label[i] == label[j])
    i, j, block = i[inside], j[inside], label[i[inside]]
    if not (np.bincount(block, minlength=used) > _DENSE * size * (size - 1) / 2 + 3).any():
        return
    draw = chain.draw()
    theta, (shapes, rates) = draw.popularity(rng), draw.rates()
    omega = rng.gamma(shapes.diagonal()) / rates.diagonal() + 1e-200
    weight = theta[i] * theta[j]
    unjoined = (size**2 - np.bincount(label, theta**2)) / 2 - np.bincount(block, weight, used)

    def log_likelihood(omega: np.ndarray) -> np.ndarray:
        return np.bincount(block, np.log(-np.expm1(-weight * omega[block] - 1e-300)), used) - omega * unjoined

    (shape, rate), current = draw.hyper[INSIDE], log_likelihood(omega)
    step = rng.standard_normal(used) * np.exp(-2 * rng.random(used))
    proposed = log_likelihood(omega * np.exp(step))
    accepted = -rng.exponential(size=used) < proposed - current + shape * step - rate * omega * np.expm1(step)
    omega, current = omega * np.exp(step * accepted), np.where(accepted, proposed, current).sum()
    # Then every rate is scaled, together with their prior mean.
    sites = np.array([chain.sites[INSIDE]] * 2)
    sites[1, 0] += rng.standard_normal() * np.exp(-3 * rng.random())
    shapes, rates = chain.model.rate_prior(INSIDE, sites)
    scaled = omega * (shapes / rates / (shapes[0] / rates[0]))[:, None]
    reduced = scaled * rates[:, None]
    log_prior = (
        (shapes[:, None] * np.log(reduced) - reduced).sum(axis=1)
        - used * gammaln(shapes)
        - sites[:, 0] ** 2 / 2
    )
    if -rng.exponential() < log_likelihood(scaled[1]).sum() - current + log_prior[1] - log_prior[0]:
        omega, chain.sites[INSIDE] = scaled[1], sites[1]

    # A Poisson count of at least one is the first arrival, and then the arrivals in the time that is left.
    mean = weight * omega[block]
    left = np.maximum(mean + np.log1p(rng.random(len(mean)) * np.expm1(-mean)), 0)
    number = np.r_[1 + rng.poisson(left), rng.poisson(theta**2 * omega[label] / 2)]
    chain.set_links_inside(np.r_[inside, len(chain.model.network.edges) + np.arange(n)], number)
