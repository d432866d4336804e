"""Sources of tables that are not Ising models, as most real ones are not."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtri

import lazygraph as lg
from gnisi.training.structures import log_uniform, one_of, structure


class Source(Protocol):
    """Anything that draws independent rows of ±1."""

    def rows(self, count: int, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True)
class ThresholdedGaussian:
    """Each variable says whether a Gaussian passed its threshold, which a row's hidden class shifts."""

    root: np.ndarray
    """A square root of the correlation matrix."""
    thresholds: np.ndarray
    """One row for each class."""
    class_shares: np.ndarray

    def rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        values = rng.standard_normal((count, len(self.root)), np.float32) @ self.root.T.astype(np.float32)
        classes = rng.choice(len(self.class_shares), count, p=self.class_shares)
        return 2 * (values > self.thresholds[classes]).astype(np.int8) - 1


@lg.prob
def latent_source(size: int) -> ThresholdedGaussian:
    """Hidden common causes, hidden classes, direct links and nearness in space, alone or together."""
    rng = lg.sample(lg.random_generator())
    covariance = np.eye(size)
    kind = lg.sample(one_of((5, "factors"), (2, "links"), (2, "space"), (2, "classes")))
    if kind == "links" or lg.sample(lg.Bernoulli(0.4)):
        signs = np.where(rng.random((size, size)) < lg.sample(one_of((1, 0.5), (1, 0.85), (1, 1.0))), 1, -1)
        links = np.triu(lg.sample(structure(size)) * signs * rng.gamma(3, size=(size, size)), 1)
        links += links.T
        reach = 1 - lg.sample(log_uniform(0.02, 0.5))
        covariance = _unit_diagonal(
            np.linalg.inv(covariance - links * reach / (np.linalg.eigvalsh(links)[-1] + 1e-9))
        )
    if kind == "space":
        points = rng.random((size, lg.sample(one_of((1, 1), (2, 2)))))
        distances = np.linalg.norm(points[:, None] - points, axis=2) / lg.sample(log_uniform(0.1, 1))
        covariance += lg.sample(log_uniform(0.7, 8)) * np.exp(-(distances ** lg.sample(lg.Uniform(1, 2))))
    if kind == "factors" or lg.sample(lg.Bernoulli(0.25)):
        loadings = lg.sample(_loadings(size))
        covariance += loadings @ loadings.T

    if lg.sample(lg.Bernoulli(0.3)):  # Continuous measurements, all cut at one quantile.
        thresholds = np.full(size, ndtri(lg.sample(one_of((3, 0.25), (2, 0.5), (1, 0.1)))))
    else:
        centre = lg.sample(one_of((3, 0.0), (3, 0.6), (1, 1.3), (1, 2.1)))
        thresholds = rng.normal(centre, lg.sample(lg.Uniform(0.1, 0.7)), size)
    classes = lg.sample(one_of((3, 2), (1, 3), (1, 5), (1, 12))) if kind == "classes" else 1
    shifts = rng.normal(0, lg.sample(log_uniform(0.4, 1.8)), (classes, size))
    shares = rng.dirichlet(np.full(classes, 3.0))
    return ThresholdedGaussian(
        np.linalg.cholesky(_unit_diagonal(covariance)), thresholds + shifts - shares @ shifts, shares
    )


@lg.prob
def _loadings(size: int) -> np.ndarray:
    """A general factor, then weaker ones that touch every variable or one group each."""
    rng = lg.sample(lg.random_generator())
    count = round(lg.sample(log_uniform(1, min(12, size))))
    loadings = rng.normal(0, 1, (size, count)) / np.arange(1, count + 1) ** lg.sample(lg.Uniform(0.3, 1.2))
    if lg.sample(lg.Bernoulli(0.4)):
        loadings = rng.normal(1, 0.3, (size, count)) * (
            rng.integers(count, size=(size, 1)) == np.arange(count)
        )
    if lg.sample(lg.Bernoulli(0.6)):
        loadings[:, 0] = rng.normal(1.2, lg.sample(lg.Uniform(0.1, 0.6)), size)
    return loadings * lg.sample(log_uniform(0.35, 1.8))


def _unit_diagonal(covariance: np.ndarray) -> np.ndarray:
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
