"""The default method: rounds of measuring every pair and letting the graph network judge the measurements."""

from collections.abc import Sequence

import numpy as np

from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.evidence import Propagation
from gnisi.reconstruction.features import Features, TableFeatures
from gnisi.reconstruction.network import CompleteGraph
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.posterior import Posterior
from gnisi.reconstruction.weights import Weights


class Inference:
    """One table on its way through the rounds. Training drives the same steps as fitting."""

    def __init__(self, patterns: Patterns, rng: np.random.Generator) -> None:
        self.propagation = Propagation(patterns, rng)
        self.evidence = self.propagation.first()
        self.posterior = Posterior.empirical_bayes(self.evidence.estimate, self.evidence.error)
        self._table = TableFeatures(patterns, self.evidence)
        self.features: Features = self._table(self.evidence, self.posterior)

    def judge(self, weights: Weights) -> None:
        """Update the posterior from the present measurements."""
        self.posterior = CompleteGraph(self.propagation.patterns.size).posterior(weights, self.features)

    def measure(self) -> None:
        """Measure every pair again, given the present posterior of the others."""
        self.evidence = self.propagation.next(self.evidence, self.posterior)
        self.features = self._table(self.evidence, self.posterior)


def graph_network(rounds: Sequence[Weights], patterns: Patterns, rng: np.random.Generator) -> Estimate:
    """Run the trained rounds."""
    inference = Inference(patterns, rng)
    for index, weights in enumerate(rounds):
        if index:
            inference.measure()
        inference.judge(weights)
    propagation, evidence, posterior = inference.propagation, inference.evidence, inference.posterior
    return propagation.conclude(evidence, posterior, propagation.reconciled(evidence, posterior))
