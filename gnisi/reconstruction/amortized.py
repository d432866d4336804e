"""The default method: rounds of measuring every pair and letting the graph network judge the measurements."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from gnisi.reconstruction.dense import hedged, rivalry_refitted
from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.evidence import Propagation
from gnisi.reconstruction.features import Features, TableFeatures
from gnisi.reconstruction.network import CompleteGraph
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import EdgeOdds, Posterior
from gnisi.reconstruction.refinement import always_tuned
from gnisi.reconstruction.separation import falls_apart
from gnisi.reconstruction.weights import Weights
from lazygraph.support.progress import Progress


class Inference:
    """One table on its way through the rounds. Training drives the same steps as fitting."""

    def __init__(self, patterns: Patterns, rng: np.random.Generator) -> None:
        self.propagation = Propagation(patterns, rng)
        self.evidence = self.propagation.first()
        self.posterior = Posterior.empirical_bayes(self.evidence.estimate, self.evidence.error)
        self._table = TableFeatures(patterns, self.evidence)
        self.features: Features = self._table(self.evidence, self.posterior)

    def judge(self, weights: Weights) -> EdgeOdds:
        """Update the posterior from the present measurements, and say which pairs are edges."""
        graph = CompleteGraph(self.propagation.patterns.size)
        self.posterior, odds = graph.judge(weights, self.features)
        return odds

    def measure(self) -> None:
        """Measure every pair again, given the present posterior of the others."""
        self.evidence = self.propagation.next(self.evidence, self.posterior)
        self.features = self._table(self.evidence, self.posterior)

    def run(self, rounds: Sequence[Weights]) -> EdgeOdds:
        """Take every round."""
        with Progress(len(rounds), "fitting") as progress:
            for index, weights in enumerate(rounds):
                if index:
                    self.measure()
                odds = self.judge(weights)
                progress.advance()
        return odds


def graph_network(rounds: Sequence[Weights], patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """The estimate that the trained rounds lead to."""
    inference = Inference(patterns, rng)
    odds = inference.run(rounds)
    propagation, evidence, posterior = inference.propagation, inference.evidence, inference.posterior
    if odds.all_coupled and falls_apart(expit(odds.edges), evidence, patterns.tallies):
        odds = replace(odds, complete=-math.inf)
    pairs = hedged(propagation, evidence, posterior)
    # Where the true likelihood will do the same job, this step would only add its own errors.
    if not always_tuned(patterns):
        pairs = propagation.reconciled(evidence, posterior, pairs)
        pairs = rivalry_refitted(propagation, evidence, posterior, pairs)
    estimate = propagation.conclude(evidence, posterior, pairs, odds.probability)
    return replace(estimate, all_coupled=odds.all_coupled)
