"""Effort goes to the families whose rank is in doubt, and to chains that disagree."""

from dataclasses import dataclass

import numpy as np
import pytest

import lazygraph as lg
from lazygraph.inference.evidence import Evidence
from lazygraph.networks.agreement import agreement_of, settled
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.networks.racing import Entrant, Level, race

NETWORK = Network(3, np.array([[0, 1]]))


@dataclass
class Known(Posterior):
    """Its evidence is `value`, and its chains differ by `offset` until they are `memory` sweeps long."""

    value: float = 0.0
    offset: float = 0.0
    memory: int = 0
    sweeps: int = 100
    network, patience, simulate = NETWORK, 5_000, None

    def evidence(self, plan):
        return Evidence(self.value, 2 / plan.effort**0.5)

    def traces(self):
        noise = np.random.default_rng(0).standard_normal((4, self.sweeps))
        return [noise + np.arange(4)[:, None] * self.offset * (self.sweeps < self.memory)]

    def probability(self, sources, targets, thin):
        return np.full((4, len(sources)), 0.5)

    def continued(self, sweeps, seed):
        return Known(self.value, self.offset, self.memory, sweeps)


def levels(*families):
    """The levels that a race leaves, for families that are given as the evidence of each choice."""

    def entrant(values):
        infer = classmethod(lambda cls, network, choice, plan: Known(values[choice["k"]]))
        family = type("Mine", (lg.Family,), {"choices": {"k": range(len(values))}, "infer": infer})
        return Entrant(family, NETWORK, Plan(0))

    race(entrants := list(map(entrant, families)))
    return [[variant.level for variant in each.variants] for each in entrants]


def test_a_family_far_behind_is_only_scouted():
    assert levels([-100], [-200, -250, -300]) == [[Level.FITTED], [Level.SCOUTED] * 2]


def test_a_choice_is_tried_for_as_long_as_the_evidence_rises():
    (found, _) = levels([-300, -200, -100, -200, -300], [-150])
    assert found == [Level.SCOUTED, Level.SCOUTED, Level.FITTED, Level.SCOUTED]


def test_a_tie_gets_the_most_effort():
    assert levels([-100], [-101], [-200]) == [[Level.REFINED], [Level.REFINED], [Level.SCOUTED]]


@pytest.mark.parametrize(("offset", "memory", "agreed"), [(0, 0, True), (1, 1_000, True), (1, 10**6, False)])
def test_chains_go_on_until_they_agree_or_patience_ends(offset, memory, agreed):
    result = settled(Known(offset=offset, memory=memory), Plan(0))
    assert agreement_of(result).agreed == agreed
    assert (result.sweeps > 100) == bool(offset) and result.sweeps < Known.patience


def test_chains_that_are_too_far_apart_are_not_waited_for():
    assert settled(Known(offset=30, memory=2_000, sweeps=600), Plan(0)).sweeps == 600
