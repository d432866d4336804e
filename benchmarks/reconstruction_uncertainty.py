"""Whether the intervals and probabilities of `gnisi.fit` hold, on clean tables and on awkward ones."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from benchmarks.reconstruction_cases import FAMILIES, Case, Random, cases
from gnisi.reconstruction.pairs import to_pairs
from gnisi.reconstruction.reconstruct import reconstruct

_SIZE = 0.1  # A small coupling by the standards of most fields.
_SHORT = [(9, 100, 1.0), (16, 150, 1.2), (25, 60, 1.0), (49, 200, 1.0)]


def run(data: Path | None) -> Iterator[Row]:
    pairs, fields = _pooled([(case, case.spins()) for repeat in range(10) for case in cases(repeat)])
    yield from calibration(pairs)
    yield from coverage("complete tables", pairs, fields)
    short = [
        Case(family, *setting, repeat) for family in FAMILIES for setting in _SHORT for repeat in range(10)
    ]
    pairs, fields = _pooled([(case, case.spins()) for case in short])
    yield from _gaps("short tables: P(edge), all models", pairs.probability, pairs.exists)
    yield from coverage("short tables", pairs, fields)
    for name, spoil in AWKWARD.items():
        every = [Case(family, 25, 2000, 1.0, repeat) for family in FAMILIES for repeat in range(3)]
        tables = [(case, spoil(case, np.random.default_rng(k))) for k, case in enumerate(every)]
        yield from coverage(name, *_pooled(tables))
    yield false_alarms()


def _pooled(tables: list[tuple[Case, np.ndarray]]) -> tuple[pd.DataFrame, np.ndarray]:
    """What the fits say of each pair, beside the truth; and whether each field's interval holds it."""
    pairs, fields = [], []
    for case, spins in tables:
        fit, truth = reconstruct(spins), case.model()
        lower, upper = fit.interval(0.9)
        matrices = {
            "probability": fit.edge_probability,
            "exists": truth.couplings != 0,
            "above": fit.probability_above(_SIZE),
            "large": np.abs(truth.couplings) > _SIZE,
            "covered": (lower <= truth.couplings) & (truth.couplings <= upper),
            "chosen": fit.selected(0.05),
            "false": np.sign(fit.model.couplings) != np.sign(truth.couplings),
        }
        frame = pd.DataFrame({name: to_pairs(matrix) for name, matrix in matrices.items()})
        pairs.append(
            frame.assign(fades=case.family.fades, sparse=case.family.sparse, has_gaps=not frame.exists.all())
        )
        lower, upper = fit.field_interval(0.9)
        fields.append((lower <= truth.fields) & (truth.fields <= upper))
    return pd.concat(pairs), np.concatenate(fields)


def calibration(pairs: pd.DataFrame) -> Iterator[Row]:
    for task, stated, happened in [
        ("P(edge), all models", pairs.probability, pairs.exists),
        (
            "P(edge), without the two fading families",
            pairs.probability[~pairs.fades],
            pairs.exists[~pairs.fades],
        ),
        (
            "P(edge), models with absent edges",
            pairs.probability[pairs.has_gaps],
            pairs.exists[pairs.has_gaps],
        ),
        ("P(edge), sparse families alone", pairs.probability[pairs["sparse"]], pairs.exists[pairs["sparse"]]),
        (f"P(coupling above {_SIZE} in size), all models", pairs.above, pairs.large),
    ]:
        yield from _gaps(task, stated, happened)


def _gaps(task: str, stated: pd.Series, happened: pd.Series) -> Iterator[Row]:
    """Between stated probabilities and frequencies, in ten equal bins of probability."""
    tenth = np.minimum(10 * stated, 9).astype(int)
    excess = np.abs(np.bincount(tenth, stated) - np.bincount(tenth, happened))
    yield Row(f"{task}: worst bin", "gap to frequency", (excess / np.bincount(tenth)).max())
    yield Row(f"{task}: mean over pairs", "gap to frequency", excess.sum() / len(tenth))


def coverage(name: str, pairs: pd.DataFrame, fields: np.ndarray) -> Iterator[Row]:
    sure = pairs[pairs.probability > 0.95]
    yield Row(f"{name}: 90% intervals that hold a coupling of P(edge) > 0.95", "%", 100 * sure.covered.mean())
    yield Row(f"{name}: 90% intervals that hold a field", "%", 100 * fields.mean())
    yield Row(f"{name}: false edges or signs, at a stated 5%", "%", 100 * pairs.false[pairs.chosen].mean())


def false_alarms() -> Row:
    rng, alarms = np.random.default_rng(0), []
    for size in (3, 10, 30, 60):
        for rows in (20, 100, 1000, 5000):
            for _ in range(20):
                up = rng.random((rows, size)) < rng.uniform(0.05, 0.95, size)
                alarms.append(reconstruct(2 * up.astype(np.int8) - 1).selected().any())
    return Row(
        f"fits of independent columns that report an edge, of {len(alarms)}", "%", 100 * np.mean(alarms)
    )


def _missing(share: float) -> Callable[[Case, Random], np.ndarray]:
    return lambda case, rng: case.spins() * (rng.random((case.rows, case.size)) >= share)


def _screened(case: Case, rng: Random) -> np.ndarray:
    """A quarter of the variables are observed only where another is up."""
    spins, (screen, *asked) = case.spins(), rng.choice(case.size, 1 + case.size // 4, replace=False)
    spins[np.ix_(spins[:, screen] < 0, asked)] = 0
    return spins


def _series(case: Case, rng: Random) -> np.ndarray:
    """Glauber dynamics, five times as long as the case, in which a fifth of the spins are redrawn a row."""
    model, state = case.model(), case.spins()[0]
    couplings, fields, rows = model.couplings, model.fields, []
    for sites in rng.integers(case.size, size=(5 * case.rows, case.size // 5)):
        for site, level in zip(sites, rng.logistic(0, 0.5, len(sites)), strict=True):
            state[site] = 1 if couplings[site] @ state + fields[site] > level else -1
        rows.append(state.copy())
    return np.array(rows)


AWKWARD = {
    "30% missing": _missing(0.3),
    "70% missing": _missing(0.7),
    "a screening variable": _screened,
    "a slow time series": _series,
}
