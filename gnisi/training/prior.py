"""The training prior: a lazygraph program for the tables that people bring, and what lies behind them."""

from dataclasses import dataclass

import numpy as np

import lazygraph as lg
from gnisi.ising.model import IsingModel
from gnisi.training.couplings import any_couplings
from gnisi.training.latent import Source, latent_source
from gnisi.training.structures import log_uniform, one_of
from lazygraph.support.errors import InputError, whole_number

_STRONGEST = 2.5
MOST_WORK = 1e8  # The most that rows × variables² may be, which is about what one table costs to measure.


@dataclass(frozen=True)
class Study:
    """Where a table comes from, how many rows it has, and what share of its cells is missing at random.

    `screened` is the share of its variables that are observed for only one value of another.
    """

    source: IsingModel | Source
    rows: int
    missing: float
    screened: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.source, IsingModel) and not callable(getattr(self.source, "rows", None)):
            raise InputError(f"a Study's source must be an IsingModel; got {type(self.source).__name__}")
        whole_number("a Study's rows", self.rows)
        if not (0 <= self.missing < 1 and 0 <= self.screened <= 1):
            raise InputError(
                f"a Study's missing and screened are shares, such as 0.3; got {self.missing}, {self.screened}"
            )


@lg.prob
def default_prior() -> Study:
    """From 3 to 300 variables, behind which lies an Ising model or, one time in five, something else."""
    low, high = lg.sample(one_of((16, (2.5, 10)), (79, (10, 64)), (4.4, (64, 128)), (0.6, (128, 300))))
    size = round(lg.sample(log_uniform(low, high)))
    if size <= 150 and lg.sample(lg.Bernoulli(0.2)):
        # Its truth is measured on a sample several times as long.
        most_rows = int(np.clip(MOST_WORK / 8 / size**2, 5000, 100_000))
        return lg.sample(study_of(lg.sample(latent_source(size)), size, most_rows))
    if size <= 100 and lg.sample(lg.Bernoulli(0.05)):  # Events so rare that only a long table shows any.
        rate = lg.sample(log_uniform(0.0005, 0.02))
        rows = min(lg.sample(log_uniform(10, 1000)) / rate, MOST_WORK / size**2, 100_000)
        model = lg.sample(_with_rates(lg.sample(any_couplings(size)), np.arctanh(2 * rate - 1)))
        return Study(model, round(rows), 0.0)
    return lg.sample(study_of(lg.sample(ising_model(any_couplings(size))), size))


@lg.prob
def study_of(source: IsingModel | Source, size: int, most_rows: int = 100_000) -> Study:
    """From 20 to `most_rows` rows, with cells missing from about one table in seven."""
    low, high = lg.sample(one_of((14, (20, 120)), (72, (120, 3000)), (14, (3000, most_rows))))
    rows = max(min(lg.sample(log_uniform(low, high)), MOST_WORK / size**2), 20)
    incomplete = rows * size**2 < MOST_WORK / 20 and lg.sample(lg.Bernoulli(0.16))
    if not incomplete:
        return Study(source, round(rows), 0.0)
    if lg.sample(lg.Bernoulli(0.2)):
        return Study(source, round(rows), 0.0, lg.sample(lg.Uniform(0.1, 0.7)))
    return Study(source, round(rows), lg.sample(lg.Uniform().map(lambda u: 0.02 + 0.78 * u**2)))


@lg.prob
def ising_model(matrices: lg.Prob[np.ndarray]) -> IsingModel:
    """Couplings, then no fields, random ones, ones of one sign, or ones that set how often spins are up."""
    couplings = lg.sample(matrices)
    style = lg.sample(one_of((25, "none"), (42, "centred"), (10, "shared"), (23, "rates")))
    if style == "rates":
        return lg.sample(_with_rates(couplings, -lg.sample(lg.Uniform(0, 2.2))))
    spread = 0 if style == "none" else lg.sample(log_uniform(0.05, 1.6))
    centre = lg.sample(log_uniform(0.05, 1.2)) if style == "shared" else 0
    fields = lg.sample(lg.random_generator()).normal(centre, spread, len(couplings))
    return IsingModel(couplings.clip(-_STRONGEST, _STRONGEST), fields)


@lg.prob
def _with_rates(couplings: np.ndarray, centre: float) -> IsingModel:
    """Means near tanh(`centre`), in mean-field theory. Rare events vary less, so bear stronger couplings."""
    local = lg.sample(lg.random_generator()).normal(centre, lg.sample(lg.Uniform(0.05, 0.6)), len(couplings))
    scale = np.cosh(local.mean()) ** lg.sample(lg.Uniform(-0.3, 0.5))
    couplings = (scale * couplings).clip(-_STRONGEST, _STRONGEST)
    return IsingModel(couplings, local - couplings @ np.tanh(local))
