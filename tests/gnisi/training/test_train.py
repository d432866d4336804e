import json
import sys
from dataclasses import asdict

import numpy as np
import pytest

import gnisi
import lazygraph as lg
from gnisi.commands import main
from gnisi.reconstruction.reconstruct import reconstruct
from gnisi.reconstruction.weights import NETWORK, SHIPPED, load_network, read_arrays
from gnisi.training import measuring, rounds
from gnisi.training.prior import Study, default_prior
from gnisi.training.settings import Settings
from gnisi.training.simulation import fingerprint
from gnisi.training.train import train

SMALL = {"tables": 30, "steps": 9, "rounds": 2, "width": 8, "layers": 1}


def prior(coupling=0.4, temperature=1, missing=0, screened=0):
    models = gnisi.IsingModel.on_random_graph(lg.ErdosRenyi(0.2), 8, coupling)
    return models.map(lambda model: Study(model.at_temperature(temperature), 200, missing, screened))


def test_a_network_learns_a_users_prior(tmp_path):
    trained = train(tmp_path / "a", prior(), **SMALL | {"steps": 60, "rounds": 1, "learning_rate": 0.05})
    untrained = train(tmp_path / "b", prior(), **SMALL | {"steps": 1, "rounds": 1})
    errors = np.zeros(2)
    for seed, study in enumerate(lg.simulate(prior(), 10, seed=1)):
        spins = study.source.sample(200, seed=seed)
        fits = [reconstruct(spins, weights=load_network(weights)) for weights in (trained, untrained)]
        errors += [np.mean((fit.model.couplings - study.source.couplings) ** 2) for fit in fits]
    assert errors[0] < 0.5 * errors[1]


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    whole = load_network(train(tmp_path / "whole", prior(), **SMALL))
    loss, steps = rounds.losses, []

    def failing(weights, batch):
        steps.append(loss(weights, batch))
        if sum(value.requires_grad for value in steps) == 6:
            raise KeyboardInterrupt
        return steps[-1]

    monkeypatch.setattr(rounds, "losses", failing)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", prior(), **SMALL)
    with lg.workers(1):
        resumed = load_network(train(tmp_path / "broken", prior(), **SMALL))
    np.testing.assert_equal(resumed, whole)
    assert sum(value.requires_grad for value in steps) == 9 + 1  # Only the interrupted step ran twice.

    monkeypatch.delattr(rounds, "measure_tables")  # Finished rounds measure no table again.
    np.testing.assert_equal(load_network(train(tmp_path / "broken", prior(), **SMALL)), whole)

    edited = prior(0.3), prior(-0.4), prior(temperature=2), prior(missing=0.5), prior(screened=0.5)
    for other in (prior(), SMALL | {"steps": 10}), *((each, SMALL) for each in edited):
        with pytest.raises(lg.InputError, match="other settings or another prior"):
            train(tmp_path / "broken", other[0], **other[1])


def test_a_default_run_finishes_its_last_round_on_close_calls_and_measures_no_table_twice(
    tmp_path, monkeypatch
):
    counts, measure = [], rounds.measure_tables
    monkeypatch.setattr(
        rounds, "measure_tables", lambda some, done: counts.append(len(some)) or measure(some, done)
    )
    small = SMALL | {"tables": 6}
    first, last = load_network(train(tmp_path / "default", **small))
    assert counts == [3, 5, 6, 5, 5, 5]
    own = load_network(train(tmp_path / "own", default_prior(), **small))
    np.testing.assert_equal(first, own[0])
    assert 0 < abs(last["head"] - own[1]["head"]).max() < 0.01

    monkeypatch.delattr(rounds, "measure_tables")
    for given in None, default_prior():
        np.testing.assert_equal(load_network(train(tmp_path / "default", given, **small)), [first, last])


def test_the_shipped_weights_come_from_a_run_with_todays_defaults():
    run = json.loads(read_arrays(SHIPPED, NETWORK)[1]["run"])
    defaults = {"preset": "default", "seed": 0, "search": 0, "prior": f"{fingerprint(default_prior())}-0"}
    assert run == defaults | asdict(Settings())


def test_tables_measured_in_processes_give_the_same_weights(tmp_path, monkeypatch):
    here = load_network(train(tmp_path / "threads", prior(), **SMALL))
    monkeypatch.setattr(measuring, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(measuring, "Inference", None)  # Only a worker's own copy of the module can measure.
    monkeypatch.setattr(measuring, "_PIECE", 2)
    with lg.workers(2):
        np.testing.assert_equal(load_network(train(tmp_path / "processes", prior(), **SMALL)), here)


def test_the_command_searches_on_a_prior_from_a_file(tmp_path, capsys, monkeypatch):
    source = (
        "import gnisi, lazygraph as lg\nmine = gnisi.IsingModel.on_random_graph(lg.ErdosRenyi(0.5), 4, 0.3)"
    )
    (tmp_path / "beside_the_prior.py").write_text(source)
    (tmp_path / "prior.py").write_text("from beside_the_prior import mine")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    options = f"train --out {tmp_path} --tables 5 --steps 2 --rounds 1 --width 7 --search 2 --prior".split()
    assert main([*options, f"{tmp_path}/prior.py:mine"]) == 0
    assert (
        len(load_network(tmp_path / "network.safetensors")[0]["bias"]) % 8 == 0
    )  # The search's width, not 7.
    assert main([*options, f"{tmp_path}/prior.py:yours"]) == 1
    assert "defines no 'yours'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "preset must be"),
        ({"steps": 0}, "steps must be"),
        ({"learning_rate": -1}, "must be positive"),
        ({"prior": prior}, "must be a lazygraph Prob"),
        ({"preset": "paper", "search": 3}, "nothing to search"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, options, message):
    with pytest.raises(lg.InputError, match=message):
        train(tmp_path, **options)
