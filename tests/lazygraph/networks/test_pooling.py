"""Combining families helps where it can, and otherwise leaves the mixture alone."""

import numpy as np
import pytest

from lazygraph.networks.held_out import Fold, Skill, outranked, skill
from lazygraph.networks.pooling import learn_pool, stacking_weights


def test_stacking_gives_each_family_the_share_that_only_it_predicts():
    first = np.arange(10) < 7
    skills = [Skill(first, first + 1e-12), Skill(~first, ~first + 1e-12)]
    assert stacking_weights(skills, np.zeros(2)) == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize("hint", [0.0, 1.0, -1.0])
def test_a_faint_family_tilts_the_mixture_only_if_it_knows_something(hint):
    rng, hidden = np.random.default_rng(0), np.arange(5_300) < 300

    def predictions():
        strong, faint = rng.standard_normal((2, len(hidden))) + np.outer([1, hint], hidden)
        return 0.02 * np.exp([strong - 0.5, 0.01 * faint])

    fold, seen, fresh = (
        Fold(None, np.zeros((300, 2)), np.zeros((5_000, 2)), 0.01),
        predictions(),
        predictions(),
    )
    pool = learn_pool([fold], [seen], [skill([fold], [p]) for p in seen], np.array([0, -500]), fresh[:, 300:])
    combined = pool.combine(fresh)
    assert np.sign(pool.tilt[1]) == hint
    # Two independent unit shifts give an AUC of Φ(1) = 0.84, and one gives Φ(1/√2) = 0.76.
    assert outranked(combined[:300], combined[300:]).mean() == pytest.approx(0.84 if hint else 0.76, abs=0.04)
    assert combined[300:].mean() == pytest.approx(0.02, rel=0.1)
