"""Clustering with a Dirichlet process: the number of clusters is not fixed in advance."""

import numpy as np

import lazygraph as lg

POINTS = [-4.3, -3.9, -4.1, -0.2, 0.4, 0.1, 2.9, 3.4, 3.1, 1.6]


@lg.model
def clustering(points: list[float]) -> list[float]:
    urn = lg.sample(lg.dirichlet_process(1.0, lg.Normal(0, 5)))
    centres = lg.sample(urn.replicate(len(points)))
    lg.observe(lg.Normal(centres, 0.5), points)
    return centres


if __name__ == "__main__":
    centres = lg.mh(clustering(POINTS), draws=5_000, thin=40, seed=0).draws.reshape(-1, len(POINTS))
    print("The probability that two points share a cluster:")
    print((centres[:, :, None] == centres[:, None, :]).mean(axis=0).round(2))
    print("Mean number of clusters:", np.mean([len(set(row)) for row in centres]).round(2))
