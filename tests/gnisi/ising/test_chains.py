import numpy as np
import pytest
from scipy import sparse

import lazygraph as lg
from gnisi import IsingModel
from gnisi.ising.chains import advance
from gnisi.ising.system import pack, unpack


def after_sweeps(model, states, sweeps):
    """The exact distribution after Metropolis sweeps from fair spins."""
    chances, energies = np.full(len(states), 1 / len(states)), model.energy(states) / model.temperature
    for i in list(range(model.size)) * sweeps:
        flipped = np.arange(len(states)) ^ 1 << model.size - 1 - i
        moving = chances * np.minimum(1, np.exp(energies - energies[flipped]))
        chances += moving[flipped] - moving
    return chances


@pytest.mark.parametrize("sweeps", [0, 1, 2])
@pytest.mark.parametrize("size", [4, 10])  # The larger is dense enough for the kernel's other path.
def test_exactly_k_metropolis_sweeps(glass, brute, size, sweeps):
    model = glass(size, beta=3).at_temperature(2)
    expected = after_sweeps(model, brute(model)[0], sweeps)
    spins = model.sample(200_000, seed=0, sweeps=sweeps)
    seen = np.bincount((spins > 0) @ 2 ** np.arange(size)[::-1], minlength=2**size) / len(spins)
    seen, expected = (chances.reshape(-1, 16).sum(axis=0) for chances in (seen, expected))  # The last four.
    assert (abs(seen - expected) <= 4.5 * np.sqrt(expected / len(spins)) + 1e-9).all()


def test_a_ring_without_fields_is_not_trapped_by_ties(follows):
    ring = IsingModel.lattice(4, 0.5)
    follows(ring.sample(50_000, seed=0, sweeps=100), ring)


@pytest.mark.parametrize("links", [4, 6])
def test_single_chains_reach_equilibrium(glass, follows, links):
    """One chain has its own kernel, with a dense and a sparse path. Unlinked copies serve as many draws."""
    small = glass(links, beta=1.5)
    many = IsingModel(sparse.block_diag([small.couplings] * 5000), np.tile(small.fields, 5000))
    follows(many.sample(1, seed=0, sweeps=200).reshape(-1, links), small)
    follows(np.concatenate([small.sample(1, seed=k, sweeps=200) for k in range(1000)]), small)


def test_chains_are_uncorrelated(glass):
    spins = glass(40, beta=0.5, field=0).sample(64 * 2000, seed=0, sweeps=3)[:, 7].reshape(-1, 64)
    assert abs(np.corrcoef(spins.T) - np.eye(64)).max() < 5 / np.sqrt(2000)
    assert abs(np.mean(spins[1:] * spins[:-1])) < 4.5 / np.sqrt(spins.size)


def test_advance_continues_the_given_chains(glass, follows):
    model = glass(5, beta=1.5)
    start = np.ones((30_001, 5), bool)
    assert (model.advance(start, 0) == 1).all()
    follows(model.advance(start, 60, seed=0), model)
    assert start.all()
    pairs = IsingModel(np.kron(np.eye(2), [[0, 30], [30, 0]]))
    assert (pairs.advance([[1, 1, -1, -1]] * 100, 5, seed=0) @ [1, 0, 1, 0] == 0).all()


def test_heat_bath_sweeps_of_a_dense_model_reach_equilibrium(glass, follows):
    model = glass(10, beta=1.2)
    follows(advance(model.boltzmann.system, np.ones((50_000, 10), np.int8), 60, 0), model)


def test_energy_trace_falls_to_the_mean_energy(glass, brute, near):
    model = glass(8).at_temperature(0.7)
    states, chances, _ = brute(model)
    trace = model.energy_trace(100, seed=0, chains=5000)
    assert trace.shape == (5000, 100)
    assert trace[:, 0].mean() > trace[:, -1].mean() + 0.1
    near(trace[:, -1], chances @ model.energy(states), 0.03)


def test_single_precision_sums_keep_their_stated_bound(glass):
    model = glass(200, beta=50)
    system, up = model.boltzmann.system, np.random.default_rng(0).random((500, 200)) < 0.5
    for i in 0, 77, 199:
        row = slice(*system.starts[i : i + 2])
        terms = np.column_stack(
            [np.full(500, system.offsets[i]), up[:, system.neighbours[row]] * system.couplings[row]]
        )
        error = 4 * terms.cumsum(axis=1, dtype=np.float32)[:, -1] - 2 * (
            (2 * up - 1) @ model.couplings[i] + model.fields[i]
        )
        assert abs(error).max() < 2**-22 * (199 + 3) * (abs(model.fields[i]) + abs(model.couplings[i]).sum())


@pytest.mark.parametrize(("count", "sweeps"), [(1000, 300), (2, 300), (20_000, None)])
def test_threads_do_not_change_the_draws(glass, count, sweeps):
    results = []
    for threads in 1, 3:
        with lg.workers(threads):
            results.append(glass(60).sample(count, seed=5, sweeps=sweeps))
    assert np.array_equal(*results)
    assert not np.array_equal(results[0], glass(60).sample(count, seed=6, sweeps=sweeps))


def test_packing_round_trips():
    spins = np.random.default_rng(0).choice([-1, 1], (131, 7))
    assert np.array_equal(unpack(pack(spins), 131), spins)
