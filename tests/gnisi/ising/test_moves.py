"""Each move, on its own, reaches the distribution that the definition gives."""

import numpy as np
import pytest

from gnisi import IsingModel
from gnisi.ising.annealing import Annealing, Mixture
from gnisi.ising.chains import run_blocks
from gnisi.ising.clusters import Clusters, OneCluster
from gnisi.ising.groups import Groups
from gnisi.ising.jumps import Jumps
from gnisi.ising.moves import SingleSpins
from gnisi.ising.system import unpack
from gnisi.ising.tempering import Tempering

LABELS = np.array([[0, -1, 0, 3, 3, 3], [1, 1, 1, 1, -1, -1]], np.int32)
POOR_FITS = Mixture(np.random.default_rng(0).normal(size=(3, 6)), np.array([0.6, 0.3, 0.1]))


@pytest.mark.parametrize(
    "make",
    [
        SingleSpins,
        Clusters,
        OneCluster,
        lambda system: Groups(system, LABELS, LABELS.argsort().astype(np.int32)),
        lambda system: Tempering(system, np.array([0, 0.3, 0.7, 1])),
        lambda system: Jumps(system, Annealing(system, np.linspace(0, 1, 4), POOR_FITS)),
    ],
    ids=["single spins", "clusters", "one cluster", "groups", "tempering", "jumps"],
)
def test_move_keeps_the_distribution(glass, follows, make):
    model = glass(6, beta=1.8, field=0.3)
    move = make(model.boltzmann.system)
    states = np.stack([move.start(np.zeros(6, np.uint64))] * 250)
    steps = 12 if isinstance(move, Jumps) else 100
    follows(unpack(move.draws(run_blocks(move, states, steps, 0)), 250 * 64), model)


def test_one_cluster_is_exact_where_clusters_outgrow_its_passes(near):
    """Along a ring in shuffled order a cluster gains only a few spins a pass."""
    order = np.random.default_rng(0).permutation(400)
    ring = IsingModel.lattice(400, 2.5).couplings[order][:, order]
    system = IsingModel(ring).boltzmann.system
    starts = run_blocks(Clusters(system), np.zeros((16, 400), np.uint64), 100, 0)
    spins = unpack(run_blocks(OneCluster(system), starts, 100, 1), 1024)
    t = np.tanh(2.5)
    near(((spins @ ring) * spins).mean(axis=1) / 5, (t + t**399) / (1 + t**400), 0.001)
