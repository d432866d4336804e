"""Tables drawn from a prior, each with the couplings that a fit should find."""

import itertools
import zlib
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lazygraph as lg
from gnisi.ising.model import IsingModel
from gnisi.reconstruction.evidence import Propagation
from gnisi.reconstruction.pairs import to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.weights import Format, open_arrays, write_arrays
from gnisi.training.latent import Source
from gnisi.training.prior import MOST_WORK, Study, study_of
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn

_FORMAT = Format("gnisi-simulations")
_PIECE, _PIECES_A_FILE = 25, 16  # Tables for one worker at a time, and such pieces in one file of the cache.
_EFFORT = 0.001
_TELLING_DRAWS = 50


@dataclass(frozen=True)
class Table:
    """Spins in which every column varies, and the true coupling of each pair.

    `resolution` is the standard error of the truth: 0 unless the source is not an Ising model.
    """

    spins: np.ndarray
    couplings: np.ndarray
    resolution: np.ndarray


@dataclass(frozen=True)
class StoredTable:
    """A table in a file of the cache. The spins of a whole run would take gigabytes of memory."""

    path: Path
    index: int

    def read(self) -> Table:
        with open_arrays(self.path, _FORMAT) as file:
            return Table(*(file.get_tensor(f"{self.index}/{field.name}") for field in fields(Table)))


def simulate_tables(prior: lg.Prob[Any], count: int, seed: Seed, cache: Path) -> list[StoredTable]:
    """The tables of `count` draws from a prior over `Study`s or `IsingModel`s, less any that hardly vary.

    Tables already in the folder `cache` are kept, and new ones are added to it.
    """
    starts = range(0, count, _PIECE)
    pieces = list(
        zip((min(_PIECE, count - start) for start in starts), spawn(seed, len(starts)), strict=True)
    )
    tables: list[StoredTable] = []
    with Progress(count, "simulating") as progress:
        for first in range(0, len(pieces), _PIECES_A_FILE):
            wanted = pieces[first : first + _PIECES_A_FILE]
            draws = sum(draws for draws, _ in wanted)
            path = cache / f"{first * _PIECE}+{draws}.safetensors"
            if not path.exists():
                new = itertools.chain.from_iterable(parallel_map(partial(_simulate, prior), wanted))
                arrays = {f"{k}/{name}": x for k, table in enumerate(new) for name, x in vars(table).items()}
                write_arrays(path, arrays, _FORMAT)
            with open_arrays(path, _FORMAT) as file:
                stored = len(file.keys()) // len(fields(Table))
            tables += [StoredTable(path, index) for index in range(stored)]
            progress.advance(draws)
    if not tables:
        raise InputError(
            "no table from the prior has two columns that vary: its models are too cold or too small"
        )
    return tables


def fingerprint(prior: lg.Prob[Any]) -> str:
    """A name for `prior` that comes from its first draws, so that an edited program gets a new one."""
    summary = [
        (study.rows, f"{study.missing:.4g} {study.screened:.4g}", _sketch(study.source))
        for study in lg.simulate(prior.bind(_as_study), _TELLING_DRAWS, seed=0)
    ]
    return f"{zlib.crc32(str(summary).encode()):08x}"


def _sketch(source: IsingModel | Source) -> str:
    if not isinstance(source, IsingModel):
        return str(source.rows(1, generator(0)).tolist())
    sums = abs(source.couplings).sum(), source.couplings.sum(), source.fields.sum(), source.temperature
    return " ".join(f"{round(value, 6) + 0:.4g}" for value in sums)


def _simulate(prior: lg.Prob[Any], piece: tuple[int, Seed]) -> list[Table]:
    count, rng = piece[0], generator(piece[1])
    with serial_blas():
        tables = [
            _table(study, rng) for study in lg.simulate(prior.bind(_as_study), count, seed=_new_seed(rng))
        ]
    return [table for table in tables if len(table.couplings)]


def _table(study: Study, rng: np.random.Generator) -> Table:
    checkpoint()
    if isinstance(study.source, IsingModel):
        spins, couplings = _equilibrium(study.source, study.rows, rng)
        resolution = np.zeros_like(couplings)
    else:
        spins = study.source.rows(study.rows, rng)
        affordable = max(24_000, MOST_WORK / spins.shape[1] ** 2)
        reference = study.source.rows(int(np.clip(8 * study.rows, 6000, affordable)), rng)
        couplings, resolution = _nearest_ising(reference, rng)
    if study.missing:  # Some columns may lose more cells than others.
        rates = study.missing * rng.uniform(1, 1.5, len(couplings)) ** rng.choice([0, 1, -4])
        spins = np.where(rng.random(spins.shape) < rates, 0, spins)
    if study.screened:  # One value of a screening variable hides some others, and its other value a few.
        hider = rng.choice([-1, 1], len(couplings), p=rng.permutation([0.85, 0.15]))
        hider *= rng.random(len(hider)) < study.screened
        hider[screen := rng.integers(len(hider))] = 0
        spins = np.where(spins[:, [screen]] * hider > 0, 0, spins)
    kept = np.flatnonzero((spins.max(axis=0) > 0) & (spins.min(axis=0) < 0))
    spins = spins[:, kept].astype(np.int8, order="C")
    truth = (to_pairs(matrix[np.ix_(kept, kept)]).astype(np.float32) for matrix in (couplings, resolution))
    return Table(spins[spins.any(axis=1)], *truth)


def _as_study(value: object) -> lg.Prob[Study]:
    if isinstance(value, IsingModel):
        return study_of(value, value.size)
    if not isinstance(value, Study):
        raise InputError(f"a training prior must give an IsingModel or a Study; got {type(value).__name__}")
    return lg.pure(value)


def _equilibrium(model: IsingModel, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws and the couplings behind them. A model that is slow to equilibrate is warmed until it is not."""
    while not model.equilibrate(1, 0, effort=_EFFORT * max(1, model.size / 40)).converged:
        model = model.at_temperature(model.temperature * 1.25)
    spins = model.equilibrate(rows, _new_seed(rng), effort=_EFFORT * max(1, model.size / 40)).spins
    return spins, model.couplings @ np.eye(model.size) / model.temperature


def _nearest_ising(spins: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The couplings that fit a large sample best, and their standard errors."""
    evidence = Propagation(Patterns.of(spins), rng).first(precision=0.5)
    return to_matrix(evidence.estimate), to_matrix(evidence.error)


def _new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
