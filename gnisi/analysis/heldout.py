"""A check on rows that the fit has not seen, beside the independent and the pseudolikelihood model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gnisi.analysis.predictors import Predictor
from gnisi.analysis.refitting import Settings
from gnisi.analysis.statistics import Statistic, compare_statistics, gaps_follow_values
from gnisi.reconstruction.patterns import Tallies
from gnisi.reconstruction.series import periods, untangled
from gnisi.tables.spins import SpinTable
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator, spawn

if TYPE_CHECKING:
    import pandas as pd

FITTED, PSEUDOLIKELIHOOD, INDEPENDENT = MODELS = ("this fit", "pseudolikelihood", "independent")
FOLDS = 5
FEWEST_ROWS = 10

_BLOCKS = 50  # A time series is held out in stretches, since neighbouring rows give each other away.
_MOST_SCORED, _MOST_COMPARED = 50_000, 100_000
_MOST_EXACT = 20
_NEGLIGIBLE = 1e-5  # A gain that rounding and the tolerance of a fit can cause.


@dataclass(frozen=True)
class Score:
    """A model's mean score on a held-out row, and the fit's `gain` over it with its standard error."""

    model: str
    mean: float
    gain: float
    stderr: float

    @property
    def outcome(self) -> int:
        """+1 where the fit is clearly better than this model, -1 where it is clearly worse, and else 0."""
        return int(np.sign(self.gain)) if abs(self.gain) > 2 * self.stderr + _NEGLIGIBLE else 0


@dataclass(frozen=True, eq=False)
class Check:
    """How three models do on `rows` held-out rows. `measure` names the score, and `design` the split."""

    measure: str
    design: str
    rows: int
    scores: dict[str, Score]
    statistics: tuple[Statistic, ...]
    statistics_rows: int
    converged: bool

    def to_pandas(self) -> "pd.DataFrame":
        """One row a model: its score, the fit's gain over it, and its error in each statistic."""
        import pandas as pd

        rows = [
            {self.measure: s.mean, "gain": s.gain, "stderr": s.stderr}
            | {statistic.name: statistic.error(name) for statistic in self.statistics}
            for name, s in self.scores.items()
        ]
        return pd.DataFrame(rows, index=list(self.scores))

    def __repr__(self) -> str:
        return f"{self.design}:\n{self.to_pandas().to_string(float_format='{:.4g}'.format)}"

    def _repr_html_(self) -> str:
        return str(self.to_pandas().to_html(float_format="{:.4g}".format))


def check(table: SpinTable, settings: Settings, serial: bool, test: np.ndarray | None = None) -> Check:
    """Refit without a fifth of the rows, or score the spins `test`. `serial` rows are a time series."""
    count, variables = table.spins.shape
    split_seed, *seeds = spawn(settings.seed, 2 + len(MODELS))
    if test is not None:
        table = replace(table, spins=np.vstack([table.spins, test]))
        folds, design = [np.arange(len(table.spins)) >= count], "the rows of the test table"
    elif count < FEWEST_ROWS:
        raise InputError(f"a held-out check needs at least {FEWEST_ROWS} rows, and there are {count}")
    else:
        table = _untangled(table) if serial else table
        unit = _units(count, serial)
        fold = generator(split_seed).permutation(unit[-1] + 1)[unit] % FOLDS
        # A fifth of a small table is too few rows to judge by, and refitting it is cheap.
        every = count < 500 and variables <= 40
        folds = [fold == k for k in range(FOLDS if every else 1)]
        design = "each fifth of the rows in turn" if every else "a random fifth of the rows"
        design += ", in stretches of consecutive rows" if serial else ""

    jobs = [(held, name) for held in folds for name in MODELS]
    refit = replace(settings, time_series=serial)
    with Progress(len(jobs), "held-out check") as progress:
        found = parallel_map(partial(_fit_without, table, refit, progress), jobs)
    exact = variables <= _MOST_EXACT and table.covariates is None
    scored = [np.flatnonzero(held)[:: held.sum() // _MOST_SCORED + 1] for held in folds]
    with serial_blas():
        by_row = {
            name: np.concatenate(
                [p.score(table, rows, exact) for p, rows in zip(found[k::3], scored, strict=True)]
            )
            for k, name in enumerate(MODELS)
        }
        simulated = parallel_map(
            partial(_simulate, table, scored[0]), list(zip(found[:3], seeds, strict=False))
        )
        draws = dict(zip(MODELS, simulated, strict=True))
        held, fitted = _comparable(table, scored[0], np.flatnonzero(~folds[0]), found[0], split_seed)
        statistics = compare_statistics(held, fitted, {name: d[0] for name, d in draws.items()}, seeds[-1])
    rows = np.concatenate(scored)
    units = _units(len(rows), serial) if test is not None else unit[rows]
    return Check(
        measure="log-likelihood" if exact else "log-pseudolikelihood",
        design=design,
        rows=len(rows),
        scores={name: _score(name, by_row[name], by_row[FITTED], units) for name in MODELS},
        statistics=statistics,
        statistics_rows=len(scored[0]),
        converged=draws[FITTED][1],
    )


def _untangled(table: SpinTable) -> SpinTable:
    """With series that take turns each in one piece, so that a stretch holds out neighbours together."""
    period = max(periods(table.spins, Tallies.of(table.spins).means), default=1)
    covariates = None if table.covariates is None else untangled(table.covariates, period)
    return replace(table, spins=untangled(table.spins, period), covariates=covariates, graded=None)


def _units(count: int, serial: bool) -> np.ndarray:
    """For each row, the piece of the table that is held out with it."""
    return np.arange(count) * min(count, _BLOCKS) // count if serial else np.arange(count)


def _fit_without(
    table: SpinTable, settings: Settings, progress: Progress, job: tuple[np.ndarray, str]
) -> Predictor:
    held, model = job
    if model == INDEPENDENT:
        predictor = Predictor.independent(table, ~held)
    else:
        baseline = replace(settings, method="pseudolikelihood", weights=None)
        chosen = settings if model == FITTED else baseline
        predictor = Predictor.fitted(chosen.fit(table, ~held), table, ~held)
    progress.advance()
    return predictor


def _comparable(
    table: SpinTable, held: np.ndarray, fitted: np.ndarray, predictor: Predictor, seed: Seed
) -> list[np.ndarray]:
    """The spins of both sets of rows, in a form whose statistics a true model would reproduce.

    Where gaps follow other answers, the observed cells are no fair sample of it, but completed rows are.
    """
    rows = np.concatenate([held, fitted[:: len(fitted) // _MOST_COMPARED + 1]])
    spins = table.spins[rows]
    if gaps_follow_values(spins):
        spins = predictor.completed(table, rows, seed)
    return np.split(spins, [len(held)])


def _simulate(table: SpinTable, rows: np.ndarray, job: tuple[Predictor, Seed]) -> tuple[np.ndarray, bool]:
    return job[0].simulate(table, rows, job[1])


def _score(model: str, own: np.ndarray, fitted: np.ndarray, units: np.ndarray) -> Score:
    gains = fitted - own
    sums = np.bincount(np.unique(units, return_inverse=True)[1], gains - gains.mean())
    stderr = np.sqrt(len(sums) * sums.var(ddof=1)) / len(gains) if len(sums) > 1 else np.inf
    return Score(model, float(own.mean()), float(gains.mean()), float(stderr))
