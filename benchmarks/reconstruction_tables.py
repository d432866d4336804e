"""The real tables of the reconstruction benchmark, as splits of spins (0 is missing) to fit and to score."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

Split = tuple[np.ndarray, np.ndarray]


def real_tables(folder: Path) -> Iterator[tuple[str, list[Split]]]:
    """Each table's name and splits."""
    train, test = (
        _spins(pd.read_csv(folder / f"nltcs.{part}.data", header=None)) for part in ("train", "test")
    )
    for rows in (200, 1000):
        yield f"NLTCS, {rows:,} rows", [(train[:rows], test)]
    yield "NLTCS, all rows", [(train, test)]
    yield "NLTCS, folds of its training rows", _folds(train)

    votes = pd.read_csv(folder / "house-votes-84.data", na_values="?").iloc[:, 1:]
    yield "House", _folds(_spins((votes == "y").where(votes.notna())))
    yield "Supreme Court", _folds(_spins(pd.read_csv(folder / "scotus_rehnquist.csv").iloc[:, :9]))
    answers = pd.read_csv(folder / "wenchuan_ptsd.csv")
    yield "Wenchuan, 3 or more", _folds(_spins((answers >= 3).where(answers.notna())))
    genes = pd.read_csv(folder / "ccle_mito65_samples_in_rows.csv").iloc[:, 2:]
    yield "CCLE, 65 genes", _folds(_spins(genes > genes.quantile(0.25)))

    spikes = pd.read_csv(folder / "retina_demas2003_spike_times.csv")
    bins, units = np.floor(spikes.time_s / 0.02 + 1e-9).astype(int), spikes.unit.factorize()[0]
    raster = np.full((bins.max() + 1, units.max() + 1), -1, np.int8)
    raster[bins, units] = 1
    held_out = np.arange(len(raster)) // 3000 % 4 == 3  # Whole minutes, since neighbouring bins are alike.
    yield "retina, 20 ms bins", [(raster[~held_out], raster[held_out])]


def _spins(table: pd.DataFrame) -> np.ndarray:
    spins = np.nan_to_num(2 * table.to_numpy(float) - 1).astype(np.int8)
    return spins[spins.any(axis=1)]


def _folds(spins: np.ndarray) -> list[Split]:
    fold = np.random.default_rng(0).permutation(len(spins)) % 5
    return [(spins[fold != k], spins[fold == k]) for k in range(5)]
