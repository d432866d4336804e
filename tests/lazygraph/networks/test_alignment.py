"""Draws that differ only by a symmetry are summarised as one."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

from lazygraph.networks.alignment import consensus_blocks, consensus_positions


def test_relabelled_draws_agree_except_where_they_differ():
    draws = np.array([[0, 0, 0, 1, 1, 2], [2, 2, 2, 0, 0, 1], [1, 1, 1, 2, 2, 0], [1, 1, 0, 0, 0, 2]])
    blocks, share = consensus_blocks(draws, draws[1])
    assert blocks.tolist() == [0, 0, 0, 1, 1, 2]
    assert share.tolist() == [1, 1, 0.75, 1, 1, 1]


def test_rotated_draws_keep_their_distances_and_have_no_error():
    points = np.random.default_rng(0).standard_normal((10, 3))
    mean, error = consensus_positions(points @ ortho_group.rvs(3, 5, 0), "rotation", np.zeros(3), np.ones(3))
    assert pdist(mean) == pytest.approx(pdist(points))
    assert error.max() < 1e-9


@pytest.mark.parametrize(("symmetry", "shift"), [("reflection", 0), ("cycle", 0.7)])
def test_mirrored_and_shifted_draws_have_no_error(symmetry, shift):
    points = np.random.default_rng(0).uniform(0, 2, (10, 1))
    draws = np.array([points, 2 - points, (points + shift) % 2, (shift - points) % 2])
    mean, error = consensus_positions(draws, symmetry, np.zeros(1), np.full(1, 2.0))
    assert mean == pytest.approx(points)
    assert error.max() < 1e-9
