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
from gnisi.training.guide import Batch, SpikeAndSlab, guide, losses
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


class OneDevice(torch.overrides.TorchFunctionMode):
    """Refuses to mix devices, as CUDA does. The meta device by itself lets some mixtures pass."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        given = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
        assert len({x.device for x in given if isinstance(x, torch.Tensor) and x.ndim}) < 2, function
        return function(*args, **kwargs or {})


def test_a_loss_and_its_gradient_stay_on_the_device_of_the_batch():
    spins = gnisi.IsingModel.lattice((3, 3), 0.3).sample(100, seed=0).astype(np.int8)
    features = Inference(Patterns.of(spins), np.random.default_rng(0)).features
    example, meta = Example(features, 9, np.ones(36, "f4"), np.zeros(36, "f4")), torch.device("meta")
    weights = {k: torch.tensor(x, device=meta, requires_grad=True) for k, x in shipped_network()[0].items()}
    with OneDevice():
        batch = Batch([example, example], meta)
        (batch.weight @ losses(weights, batch)).backward()
    assert {tensor.grad.device for tensor in weights.values()} == {meta}


def test_log_prob_is_a_mass_at_zero_and_a_density_elsewhere():
    odds, means, sds = (torch.tensor([[a] * 3, [b] * 3]) for a, b in [(2.0, 1.0), (0.5, -0.5), (0.1, 0.2)])
    found = SpikeAndSlab(Mixture(odds.log(), means, sds), torch.tensor([0, 0, 0.1])).log_prob(
        torch.tensor([0, 0.4, 0])
    )
    exact = norm.pdf(0.4, [0.5, -0.5], [0.1, 0.2]) @ [0.5, 0.25]
    blurred = norm.pdf(0, [0, 0.5, -0.5], np.hypot([0, 0.1, 0.2], 0.1)) @ [0.25, 0.5, 0.25]
    assert found.exp().tolist() == pytest.approx([0.25, exact, blurred], rel=1e-4)
