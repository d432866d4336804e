"""A family of one's own, in competition with the built-in ones."""

import networkx as nx
import numpy as np

import lazygraph as lg


class SmallWorld(lg.Family):
    """Nodes lie on a ring. Near ones are usually joined, and far ones now and then."""

    priors = {"reach": lg.Uniform(0, 0.25), "near": lg.Beta(3, 1), "far": lg.Beta(1, 20)}  # noqa: RUF012
    symmetry = "cycle"

    def position(self):
        return lg.Uniform()

    def probability(self, x, y):
        gap = np.minimum(abs(x - y), 1 - abs(x - y))
        return np.where(gap < self.reach, self.near, self.far)


if __name__ == "__main__":
    network = nx.watts_strogatz_graph(80, 12, 0.1, seed=0)
    comparison = lg.compare(network, ["erdos-renyi", "blocks", SmallWorld], seed=0)
    print(comparison, comparison.fits["SmallWorld"], sep="\n\n")
