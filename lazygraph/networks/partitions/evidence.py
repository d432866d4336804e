"""A block model's evidence, by Chib's (1995) identity: p(network) = p(network, state) / p(state | network).

The denominator is a product of conditionals. Starting from one posterior draw, nodes and edges are set free a
few at a time, and each one's probability of having its first value is averaged while the freed ones move.
"""

from typing import NamedTuple

import numpy as np

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.partitions.chain import Chain


class Release(NamedTuple):
    """One run's estimate, and how the first half of each stage's sweeps differed from the second."""

    estimate: float
    drift: float  # The sum of the relative differences...
    jitter: float  # ...and of their squares.


def release(chain: Chain, stages: int, sweeps: int, rng: np.random.Generator) -> Release:
    """Estimate the log evidence from the state that `chain` holds."""
    estimate, drift, jitter = chain.log_probability(), 0.0, 0.0
    first = np.r_[chain.counts.label, chain.links.number]
    asked = -2 - first
    chain.free[:] = False
    for batch in np.array_split(rng.permutation(len(first)), min(stages, len(first))):
        chain.free[batch], asked[batch] = True, first[batch]
        early, late = np.zeros((2, len(first)))
        for chance in (early, late):
            chain.run(sweeps // 2, asked=asked, chance=chance)
        asked[batch] = -1
        early, late = (np.maximum(chance[batch], 1e-12) / (sweeps // 2) for chance in (early, late))
        estimate -= np.log((early + late) / 2).sum()
        difference = 2 * (early - late) / (early + late)
        drift, jitter = drift + float(difference.sum()), jitter + float(difference @ difference)
    return Release(estimate, drift, jitter)


def combine(runs: list[Release]) -> Evidence:
    """The mean of several runs, corrected for lag. Its error covers their scatter and half the correction.

    A freed item remembers its first value for a while, which lowers the estimate. Where that bias falls as
    the root of the sweeps, as it does on real networks, it is about equal to the drift.
    """
    estimates, drifts, jitters = np.array(runs).T
    drift, noise = drifts.mean(), drifts.var(ddof=1) / len(runs)
    trusted = max(1 - 2 * noise / (drift**2 + 1e-12), 0)  # A drift within its own noise corrects nothing.
    # Without lag the halves differ by noise, and the log of a noisy mean is low by half its variance.
    corrected = estimates + trusted * drifts - (1 - trusted) * jitters / 8
    error = np.sqrt(corrected.var(ddof=1) / len(runs) + (drift / 2) ** 2)
    return Evidence(float(corrected.mean()), float(error))
