"""A whole training run, in a folder from which it can be resumed."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

import lazygraph as lg
from gnisi.reconstruction.weights import Weights, save_network
from gnisi.training.close_calls import close_calls
from gnisi.training.descent import descend, device, logger
from gnisi.training.guide import initial_weights
from gnisi.training.paper import train_paper_network
from gnisi.training.prior import default_prior
from gnisi.training.rounds import Examples, round_task
from gnisi.training.settings import PRESETS, Settings
from gnisi.training.simulation import StoredTable, fingerprint, simulate_tables
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError, import_extra, whole_number
from lazygraph.support.seeds import Seed, generator, spawn
from lazygraph.support.writing import PathLike, output_file

_FINISHING = "checkpoint-finishing.safetensors"


def train(
    out: PathLike,
    prior: lg.Prob[Any] | None = None,
    *,
    seed: int = 0,
    preset: str = "default",
    search: int = 0,
    **options: Any,
) -> Path:
    """Train a graph network in the folder `out`, and return its weights file, for `gnisi.fit(weights=...)`.

    `prior` is a lazygraph program that gives an `IsingModel`, or a `gnisi.training.prior.Study` to choose the
    rows too. `options` replace fields of the preset's `Settings`. `search` first tries so many widths, depths
    and learning rates with Optuna. Called again with the same arguments, an interrupted run goes on.

    >>> import gnisi, tempfile
    >>> prior = gnisi.IsingModel.on_random_graph(lg.ErdosRenyi(0.3), 6, lg.Normal(0, 0.5))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gnisi.train(folder, prior, tables=10, steps=3, rounds=1).name
    'network.safetensors'
    """
    if preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}; got {preset!r}")
    if prior is not None and not isinstance(prior, lg.Prob):
        raise InputError(
            f"the prior must be a lazygraph Prob, such as a call of a @prob function; got {prior!r}"
        )
    if whole_number("search", search, least=0) and preset == "paper":
        raise InputError("the paper's architecture is fixed, so there is nothing to search")
    folder, settings = Path(out), replace(PRESETS[preset], **options)
    finish, prior = prior is None, default_prior() if prior is None else prior
    run = {
        "preset": preset,
        "seed": whole_number("seed", seed, least=0),
        "search": search,
        **asdict(settings),
    }
    simulations = _cache(folder, prior, seed)
    run["prior"] = simulations.name
    _claim(folder / "run.json", run)
    training_seed, validation_seed, weights_seed, *round_seeds = spawn(seed, 3 + settings.rounds)
    target = folder / "network.safetensors"
    with serial_blas(), _repeatable_torch():
        tables, unseen = _simulated(prior, settings.tables, training_seed, validation_seed, simulations)
        if preset == "paper":
            train_paper_network(tables, unseen, settings, weights_seed, target)
            return target
        rounds: list[Weights] = []
        for index, round_seed in enumerate(round_seeds):
            # An early round only prepares the next one's measurements, so a share of the tables will do.
            share = tables if index == settings.rounds - 1 else tables[index :: settings.rounds] or tables
            training, validation = Examples(share, rounds), Examples(unseen, rounds)
            if not rounds:
                if search:
                    settings = _searched(settings, search, seed, training, validation, folder)
                weights = initial_weights(settings.width, settings.layers, generator(weights_seed))
            steps, label = settings.steps_of(index), f"round {index + 1} of {settings.rounds}"
            task = round_task(label, training, validation, steps, settings, round_seed)
            weights, _ = descend(task, weights, folder / f"checkpoint-{index + 1}.safetensors")
            rounds.append(weights)
            del task  # Or its examples would stay in memory beside the next round's.
        if finish or (folder / _FINISHING).exists():  # The default prior may be given by name on resuming.
            rounds[-1] = _finished(weights, training, validation, settings, seed, folder)
    save_network(target, rounds, run=json.dumps(run | asdict(settings)))
    return target


def _cache(folder: Path, prior: lg.Prob[Any], seed: int) -> Path:
    """Runs of any settings share a folder's simulations, which are the costly part."""
    return folder / "simulations" / f"{fingerprint(prior)}-{seed}"


def _simulated(
    prior: lg.Prob[Any], count: int, training_seed: Seed, validation_seed: Seed, folder: Path
) -> tuple[list[StoredTable], list[StoredTable]]:
    """Tables to train on, and unseen ones to validate on."""
    return (
        simulate_tables(prior, count, training_seed, folder / "training"),
        simulate_tables(prior, max(count // 20, 5), validation_seed, folder / "validation"),
    )


def _finished(
    weights: Weights, training: Examples, validation: Examples, settings: Settings, seed: int, folder: Path
) -> Weights:
    """The last round's weights, trained a little further with close calls among its tables."""
    training_seed, validation_seed, order_seed = spawn(int(generator(seed).integers(2**63)), 3)
    count, cache = max(settings.tables // 5, 5), _cache(folder, close_calls(), seed)
    tables, unseen = _simulated(close_calls(), count, training_seed, validation_seed, cache)
    task = round_task(
        "finishing",
        training.and_more(tables),
        validation.and_more(unseen),
        -(-settings.steps // 8),
        replace(settings, learning_rate=settings.learning_rate / 3),
        order_seed,
    )
    # It is short, and its weights need to be averaged over as many steps as a round's.
    return descend(replace(task, validations=3), weights, folder / _FINISHING)[0]


def _claim(path: Path, run: dict[str, Any]) -> None:
    """Record what this folder's run is, or refuse to mix it with another's checkpoints."""
    text = json.dumps(run, indent=1)
    if not path.exists():
        with output_file(path) as staging:
            staging.write_text(text)
    elif path.read_text() != text:
        raise InputError(
            f"{path.parent} holds a run with other settings or another prior (see {path.name}): "
            "repeat those to resume it, or choose another folder"
        )


def _searched(
    settings: Settings, trials: int, seed: int, training: Examples, validation: Examples, folder: Path
) -> Settings:
    """The settings that do best on a short first round. A resumed search replays its trials' checkpoints."""
    optuna = import_extra("optuna", "optuna")

    def objective(trial: Any) -> float:
        width, layers = trial.suggest_int("width", 16, 64, step=8), trial.suggest_int("layers", 1, 5)
        rate = trial.suggest_float("learning_rate", 5e-4, 2e-2, log=True)
        steps = -(-settings.steps_of(0) // 4)
        label = f"trial {trial.number + 1} of {trials}"
        task = round_task(label, training, validation, steps, replace(settings, learning_rate=rate), seed)
        checkpoint = folder / f"trial-{trial.number + 1}.safetensors"
        return descend(task, initial_weights(width, layers, generator(seed)), checkpoint)[1]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
    study.optimize(objective, trials)
    logger.info("the search chose %s", study.best_params)
    return replace(settings, **study.best_params)


@contextlib.contextmanager
def _repeatable_torch() -> Iterator[None]:
    """Fix the order of sums, so that a seed gives the same weights on any core count, and again on a GPU.

    Batches are too small to gain from threads. CUDA's indexed sums otherwise race.
    """
    threads, strict = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    torch.set_num_threads(1)
    if device().type == "cuda":
        torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_deterministic_debug_mode(strict)
