from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import expit

import gnisi
from gnisi.reconstruction.amortized import Inference, graph_network
from gnisi.reconstruction.pairs import to_matrix
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.weights import NETWORK, load_network, save_network, shipped_network
from lazygraph import InputError


def test_the_network_is_equivariant_without_the_canonical_form():
    rng = np.random.default_rng(0)
    spins = gnisi.IsingModel.lattice((3, 4), 0.25, 0.2).sample(400, seed=0).astype(np.int8)
    order, signs = rng.permutation(12), rng.choice(np.array([-1, 1], np.int8), 12)
    plain, changed = (
        graph_network(shipped_network(), Patterns.of(x), rng) for x in (spins, (spins * signs)[:, order])
    )
    moved = np.ix_(order, order)
    expected = (to_matrix(plain.couplings) * np.outer(signs, signs))[moved]
    np.testing.assert_allclose(to_matrix(changed.couplings), expected, atol=1e-3)
    np.testing.assert_allclose(to_matrix(changed.probability), to_matrix(plain.probability)[moved], atol=5e-3)


def test_weights_survive_a_round_trip(tmp_path):
    save_network(tmp_path / "w", shipped_network())
    np.testing.assert_equal(load_network(tmp_path / "w"), shipped_network())


@pytest.mark.parametrize(
    ("version", "then"),  # As the code of each version gave them.
    [
        (1, [1.0, 0.21557, 0.37146, 0.67761, 0.1602, 0.98667]),
        (2, [1.0, 0.2226, 0.36968, 0.7133, 0.13885, 0.98696]),
        (3, [1.0, 0.84649, 0.89282, 0.96724, 0.79654, 0.99859]),
        (4, [1.0, 0.97712, 0.98424, 0.99479, 0.96591, 0.99973]),
    ],
)
def test_older_weights_give_the_odds_that_they_gave(version, then):
    states = np.arange(16)[:, None] >> np.arange(4) & 1
    rows = states.repeat([30, 5, 7, 19, 12, 3, 6, 14, 9, 8, 2, 11, 16, 4, 10, 25], axis=0)
    inference = Inference(Patterns.of(2 * rows.astype(np.int8) - 1), np.random.default_rng(0))
    odds = inference.run(load_network(Path(__file__).parent / f"stored/network-{version}.safetensors"))
    as_then_read = 1 - expit(-odds.edges) * expit(-6 * odds.complete)
    np.testing.assert_allclose(as_then_read, then, atol=1e-3)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "cannot read"),
        (lambda path: path.write_bytes(b"\x80\x04 a pickle"), "cannot read"),
        (lambda path: save_file({"x": np.zeros(1)}, path), "not a gnisi-network file"),
        (lambda path: save_file({}, path, {"format": NETWORK.name, "version": "99"}), "version 99"),
        (lambda path: save_network(path, []), "damaged"),
        (lambda path: save_network(path, [{**shipped_network()[0], "head": np.zeros(3)}]), "damaged"),
        (
            lambda path: save_network(path, [{k: v * np.nan for k, v in shipped_network()[0].items()}]),
            "damaged",
        ),
    ],
)
def test_unusable_weights_are_refused(tmp_path, write, message):
    write(tmp_path / "w")
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "w")
