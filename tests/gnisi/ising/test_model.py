import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from lazygraph.examples import ising_temperature
from scipy import sparse, special

import lazygraph as lg
from gnisi import IsingModel

PAIR = [[0, 1], [1, 0]]


@pytest.mark.parametrize("size", [1, 2, 9])
def test_small_models_are_drawn_exactly(glass, follows, size):
    model = glass(size, beta=2)
    follows(model.sample(50_000, seed=0), model)


@pytest.mark.parametrize("size", [3, 30])
@pytest.mark.parametrize("sweeps", [None, 2])
def test_no_draws_and_many(glass, size, sweeps):
    assert glass(size).sample(0, sweeps=sweeps).shape == (0, size)
    spins = glass(size).sample(40_000, sweeps=sweeps)
    assert (spins.T @ spins)[0, 0] == 40_000  # The dtype does not overflow.


@pytest.mark.parametrize("form", [np.array, sparse.coo_matrix])
@pytest.mark.parametrize(
    ("couplings", "message"),
    [
        ([[0, 1], [0, 0]], r"symmetric.*\[1, 0\] is 0 but.*J \+ J.T"),
        ([[0, 1], [1.01, 0]], "symmetric"),
        ([[0, np.nan], [np.nan, 0]], r"finite.*\[0, 1\] is nan"),
        ([[0, np.inf], [np.inf, 0]], "finite"),
        ([[0, 0], [0, 2]], r"\[1, 1\] is 2.*diagonal"),
        ([[0, 1, 1], [1, 0, 1]], "square"),
        ([[0, 1j], [1j, 0]], "real numbers"),
        ([[0, 1e200], [1e200, 0]], "at most 1e"),
    ],
)
def test_bad_couplings(form, couplings, message):
    with pytest.raises(lg.InputError, match=message):
        IsingModel(form(couplings))


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: IsingModel([[0, 1], [1]]), "equal length"),
        (lambda: IsingModel("J"), "text"),
        (lambda: IsingModel(np.zeros((0, 0))), "square"),
        (lambda: IsingModel(PAIR, [1, 2, 3]), "each of the 2 spins"),
        (lambda: IsingModel(PAIR, [0, np.nan]), r"fields\[1\] is nan"),
        (lambda: IsingModel(PAIR, names="ab"), "must be a list"),
        (lambda: IsingModel(PAIR, names=["a"]), "1 names for 2"),
        (lambda: IsingModel(PAIR, names=[1, "1"]), "'1' is repeated"),
        (lambda: IsingModel(PAIR, temperature=0), "positive"),
        (lambda: IsingModel(PAIR, temperature=1e-300), "times the temperature"),
        (lambda: IsingModel(PAIR).sample(1.5), "whole number"),
        (lambda: IsingModel(PAIR).sample(10**12), "limit"),
        (lambda: IsingModel(PAIR).sample(1, sweeps=-1), "sweeps"),
        (lambda: IsingModel(PAIR).log_prob([1, 2]), r"got 2 at \[1\]"),
        (lambda: IsingModel(PAIR).log_prob([0, -1]), "both 0 and −1"),
        (lambda: IsingModel(PAIR).log_prob([1, 1, 1]), "2 spins"),
        (lambda: IsingModel(PAIR).energy([1, np.nan]), "missing"),
        (lambda: IsingModel(PAIR).given({"x": 1}), "no spin 'x'"),
        (lambda: IsingModel(PAIR).given({0: 2}), "fixed at 1"),
        (lambda: IsingModel(PAIR).given({0: 1, "s0": -1}), "twice"),
        (lambda: IsingModel(PAIR).given({0: 1, 1: 1}), "no model left"),
        (lambda: IsingModel(PAIR).to_binary("ace"), "convention"),
        (lambda: IsingModel.lattice((10**5, 10**5)), "at most"),
        (lambda: IsingModel.lattice((3, 3), [1, 2, 3]), "each of the 2 axes"),
        (lambda: IsingModel.from_graph(nx.DiGraph([(0, 1)])), "undirected"),
        (lambda: IsingModel.from_graph(nx.Graph([(0, 0)])), "itself"),
        (lambda: IsingModel.from_graph(nx.path_graph(2), weight="w"), "no edge has"),
        (lambda: IsingModel.from_graph(nx.Graph([(0, 1, {"weight": 2}), (1, 2)])), "though others do"),
        (lambda: IsingModel.from_graph(lg.ErdosRenyi(0.5)), "on_random_graph"),
    ],
)
def test_bad_input(job, message):
    with pytest.raises(lg.InputError, match=message):
        job()


def test_rounding_error_is_not_asymmetry():
    couplings = IsingModel([[0, 0.1 + 0.2], [0.3, 0]]).couplings
    assert couplings[0, 1] == couplings[1, 0] == pytest.approx(0.3)


def test_a_model_is_cut_off_from_its_arguments():
    couplings = np.array(PAIR, float)
    model = IsingModel(couplings)
    couplings[:] = 0
    assert model.energy([1, 1]) == -1
    with pytest.raises(ValueError, match="read-only"):
        model.couplings[0, 1] = 2


def test_every_coding_of_rows_means_the_same():
    model = IsingModel(PAIR, [0.5, -2], names=["a", "b"])
    for row in [1, 0], [True, False], pd.Series({"b": 0, "a": 1}), pd.DataFrame({"b": [-1], "a": [1]}):
        assert model.log_prob(row) == pytest.approx(model.log_prob([1, -1]))
    assert model.log_prob(np.ma.array([1, 7], mask=[0, 1])) == model.log_prob([1, np.nan])
    with pytest.raises(lg.InputError, match="no column 'b'"):
        model.log_prob(pd.DataFrame({"c": [1], "a": [1]}))


def test_labelled_parameters_are_matched_by_name():
    couplings = pd.DataFrame([[1, 0], [0, 1]], index=["b", "a"], columns=["a", "b"])
    model = IsingModel(couplings, pd.Series({"b": 2, "a": 3}))
    assert (model.names, model.fields.tolist(), model.couplings.tolist()) == (("a", "b"), [3, 2], PAIR)


@pytest.mark.parametrize(("convention", "sign"), [("binary", 1), ("paper", -1)])
def test_conventions(glass, brute, convention, sign):
    model = glass(5, beta=2)
    states, chances, _ = brute(model)
    pairs, alone = model.to_binary(convention)
    x = (states + 1) / 2
    assert special.softmax(sign * (x @ alone + ((x @ np.triu(pairs)) * x).sum(axis=1))) == pytest.approx(
        chances
    )
    back = IsingModel.from_binary(sparse.csr_array(pairs), alone, convention=convention)
    assert np.array_equal(back.couplings.toarray(), model.couplings)
    assert back.fields == pytest.approx(model.fields, abs=1e-15)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(1,), (5,), (2, 4), (3, 1, 4)])
def test_lattices_match_networkx(shape, periodic):
    graph = nx.grid_graph(shape[::-1], periodic=periodic)
    expected = nx.to_numpy_array(graph, sorted(graph)) * (1 - np.eye(len(graph)))
    assert np.array_equal(IsingModel.lattice(shape, periodic=periodic).couplings.toarray(), expected)


def test_a_lattice_with_a_coupling_for_each_axis():
    assert IsingModel.lattice((2, 2), [3, 5]).couplings.toarray()[0].tolist() == [0, 5, 3, 0]


def test_networkx_graphs():
    graph = nx.Graph([("x", "y", {"weight": -2})])
    graph.add_node("lone", field=0.5)
    model = IsingModel.from_graph(graph, 0.25)
    assert (model.names, model.fields.tolist(), model.couplings[0, 1]) == (
        ("x", "y", "lone"),
        [0, 0, 0.5],
        -0.5,
    )
    assert IsingModel.from_graph(graph, weight=None).couplings[0, 1] == 1
    assert IsingModel.from_graph(nx.empty_graph(2)).couplings.nnz == 0


def test_random_graphs(near):
    prior = IsingModel.on_random_graph(lg.ErdosRenyi(0.3), 8, lg.Normal(2, 0.1), lg.Uniform(), temperature=2)
    models = lg.simulate(prior, 200, seed=0)
    near([np.triu(model.couplings).sum() for model in models], 28 * 0.3 * 2, 0.4)
    assert len(set(models[0].fields)) == 8
    assert models[0].temperature == 2


def test_draws_inside_programs(glass, follows, near):
    follows(lg.simulate(glass(3), 3000, seed=0), glass(3))
    near(lg.simulate(IsingModel(np.zeros((30, 30)), 0.4), 500, seed=0).ravel(), np.tanh(0.4), 0.01)


def test_observing_spins_that_the_program_drew(near):
    @lg.model
    def hidden():
        up = lg.sample(lg.Bernoulli(0.5))
        lg.observe(IsingModel(PAIR), [up, True])
        return up

    near(lg.mh(hidden(), draws=3000, seed=0).draws, special.expit(2), 0.02)


def test_the_example_infers_the_exact_posterior(near):
    magnet, grid = ising_temperature.MAGNET, np.linspace(2, 5, 200)
    spins = magnet.at_temperature(3).sample(200, seed=0)
    posterior = special.softmax([magnet.at_temperature(t).log_prob(spins).sum() for t in grid])
    near(lg.mh(ising_temperature.temperature_given(spins), draws=1000, seed=0).draws, posterior @ grid, 0.02)


def work_on(model):
    return model.sample(3000, seed=1).tobytes(), float(model.log_partition())


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_threads_and_forked_processes_get_the_serial_result(glass):
    expected, shared = work_on(glass(40)), glass(40)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work_on, [shared] * 4)) == [expected] * 4
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(work_on, [glass(40), shared]).get(60) == [expected] * 2
    assert work_on(pickle.loads(pickle.dumps(shared))) == expected


def test_a_lattice_takes_fields_in_its_own_shape():
    image = np.arange(6).reshape(2, 3)
    assert IsingModel.lattice((2, 3), 1, image).fields.tolist() == list(range(6))
    with pytest.raises(lg.InputError, match="one number for each"):
        IsingModel.lattice((2, 3), 1, image.T)


@pytest.mark.parametrize(
    ("names", "columns"), [(["TP53", "myc"], [" MYC", "tp53"]), (["a", "A"], ["A", "a"])]
)
def test_columns_are_matched_whatever_their_case(names, columns):
    model = IsingModel([[0, 1], [1, 0]], [0.7, 0], names=names)
    assert model.log_prob(pd.DataFrame([[0, 1]], columns=columns)) == model.log_prob([1, 0])
