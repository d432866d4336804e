import numpy as np
import pytest
import torch
from pyro import poutine
from scipy.special import expit
from scipy.stats import norm

import gnisi
from gnisi.reconstruction.amortized import Inference
from gnisi.reconstruction.network import Mixture
from gnisi.reconstruction.pairs import to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.weights import shipped_network
from gnisi.training.guide import Batch, SpikeAndSlab, guide
from gnisi.training.measuring import Example


def test_the_guide_on_a_batch_is_the_network_that_fits_run(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # So that it computes in float32.
    weights, examples, expected = shipped_network()[0], [], []
    for side in 3, 4:
        model = gnisi.IsingModel.lattice((side, 3), 0.3)
        spins, truth = (
            model.sample(300, seed=0).astype(np.int8),
            to_pairs(model.couplings @ np.eye(model.size)),
        )
        inference = Inference(Patterns.of(spins), np.random.default_rng(0))
        odds = inference.judge(weights)
        examples.append(Example(inference.features, model.size, truth.astype("f4"), 0 * truth.astype("f4")))
        columns = (
            inference.posterior.mean,
            inference.posterior.variance,
            expit(odds.edges),
            expit(odds.complete),
        )
        expected += list(np.broadcast(*columns))
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    sites = poutine.trace(guide).get_trace(tensors, Batch(examples, torch.device("cpu"))).nodes
    couplings, edges, complete = (sites[name]["fn"] for name in ("couplings", "edges", "complete"))
    found = torch.column_stack([couplings.mean, couplings.variance, edges.probs, complete.probs])
    np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-5)


def test_log_prob_is_a_mass_at_zero_and_a_density_elsewhere():
    odds, means, sds = (torch.tensor([[a] * 3, [b] * 3]) for a, b in [(2.0, 1.0), (0.5, -0.5), (0.1, 0.2)])
    found = SpikeAndSlab(Mixture(odds.log(), means, sds), torch.tensor([0, 0, 0.1])).log_prob(
        torch.tensor([0, 0.4, 0])
    )
    exact = norm.pdf(0.4, [0.5, -0.5], [0.1, 0.2]) @ [0.5, 0.25]
    blurred = norm.pdf(0, [0, 0.5, -0.5], np.hypot([0, 0.1, 0.2], 0.1)) @ [0.25, 0.5, 0.25]
    assert found.exp().tolist() == pytest.approx([0.25, exact, blurred], rel=1e-4)
