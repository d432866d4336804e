"""The training prior: a lazygraph program for the tables that people bring, and what lies behind them."""

from dataclasses import dataclass

import numpy as np

import lazygraph as lg
from gnisi.ising.model import IsingModel
from gnisi.training.latent import Source, latent_source
from gnisi.training.structures import log_uniform, one_of, structure

_STRONGEST = 2.5
MOST_WORK = 1e8  # The most that rows × variables² may be, which is about what one table costs to measure.


@dataclass(frozen=True)
class Study:
    """Where a table comes from, how many rows it has, and what share of its cells is missing."""

    source: IsingModel | Source
    rows: int
    missing: float


@lg.prob
def default_prior() -> Study:
    """From 3 to 300 variables, behind which lies an Ising model or, one time in five, something else."""
    low, high = lg.sample(one_of((16, (2.5, 10)), (79, (10, 64)), (4.4, (64, 128)), (0.6, (128, 300))))
    size = round(lg.sample(log_uniform(low, high)))
    if size <= 150 and lg.sample(lg.Bernoulli(0.2)):
        # Its truth is measured on a sample several times as long.
        most_rows = int(np.clip(MOST_WORK / 8 / size**2, 5000, 100_000))
        return lg.sample(study_of(lg.sample(latent_source(size)), size, most_rows))
    return lg.sample(study_of(lg.sample(ising_model(size)), size))


@lg.prob
def study_of(source: IsingModel | Source, size: int, most_rows: int = 100_000) -> Study:
    """From 20 to `most_rows` rows, with cells missing from one table in eight."""
    low, high = lg.sample(one_of((14, (20, 120)), (72, (120, 3000)), (14, (3000, most_rows))))
    rows = max(min(lg.sample(log_uniform(low, high)), MOST_WORK / size**2), 20)
    incomplete = rows * size**2 < MOST_WORK / 20 and lg.sample(lg.Bernoulli(0.14))
    return Study(source, round(rows), lg.sample(log_uniform(0.02, 0.6)) if incomplete else 0.0)


@lg.prob
def ising_model(size: int) -> IsingModel:
    """A graph, then its couplings, then fields; from nearly independent to well below the critical point."""
    rng = lg.sample(lg.random_generator())
    kind = lg.sample(one_of((80, "graph"), (10, "low rank"), (5, "both"), (5, "empty")))
    couplings = np.zeros((size, size))
    if kind in ("graph", "both"):
        couplings += _normalized(lg.sample(structure(size)) * lg.sample(_edge_values(size)))
    if kind in ("low rank", "both"):
        couplings += _normalized(lg.sample(_low_rank(size)))
    low, high = lg.sample(one_of((1, (0.12, 0.4)), (6, (0.4, 1.4)), (1.5, (1.4, 2.4))))
    couplings = _normalized(couplings) * lg.sample(log_uniform(low, high))

    style = lg.sample(one_of((25, "none"), (40, "centred"), (10, "shared"), (25, "rates")))
    if style != "rates":
        spread = 0 if style == "none" else lg.sample(log_uniform(0.05, 1))
        centre = lg.sample(log_uniform(0.05, 1.2)) if style == "shared" else 0
        return IsingModel(couplings.clip(-_STRONGEST, _STRONGEST), rng.normal(centre, spread, size))
    # Fields that give chosen means in mean-field theory. Rare events vary less, so bear stronger couplings.
    local = rng.normal(-lg.sample(lg.Uniform(0, 2.2)), lg.sample(lg.Uniform(0.05, 0.6)), size)
    couplings = (couplings * np.cosh(local.mean()) ** lg.sample(lg.Uniform(-0.3, 0.5))).clip(
        -_STRONGEST, _STRONGEST
    )
    return IsingModel(couplings, local - couplings @ np.tanh(local))


@lg.prob
def _edge_values(size: int) -> np.ndarray:
    """Sizes that are equal, bounded, bell-shaped or heavy-tailed; signs that agree, mostly, or do not."""
    rng, shape = lg.sample(lg.random_generator()), (size, size)
    match lg.sample(one_of((22, "equal"), (25, "bounded"), (25, "normal"), (20, "gamma"), (8, "heavy"))):
        case "equal":
            sizes = np.ones(shape)
        case "bounded":
            sizes = rng.uniform(lg.sample(lg.Uniform(0, 0.8)), 1, shape)
        case "normal":
            sizes = np.abs(
                rng.normal(lg.sample(one_of((3, 0.0), (1, lg.sample(log_uniform(0.3, 6))))), 1, shape)
            )
        case "gamma":
            sizes = rng.gamma(lg.sample(log_uniform(0.7, 12)), size=shape)
        case _:
            sizes = rng.lognormal(0, lg.sample(lg.Uniform(0.7, 1.6)), shape)
    if lg.sample(lg.Bernoulli(0.12)):  # Some variables couple more strongly than others.
        strength = rng.lognormal(0, 0.5, size)
        sizes *= np.outer(strength, strength)
    positive = lg.sample(one_of((45, 0.5), (33, 1.0), (17, lg.sample(lg.Uniform(0.6, 0.95))), (5, 0.0)))
    return np.where(rng.random(shape) < positive, sizes, -sizes)


@lg.prob
def _low_rank(size: int) -> np.ndarray:
    """A few stored patterns, as in a Hopfield network."""
    rank = round(lg.sample(log_uniform(1, 6)))
    patterns = lg.sample(lg.random_generator()).normal(0, 1, (size, rank))
    patterns = lg.sample(one_of((2, patterns), (2, np.sign(patterns)), (1, np.abs(patterns))))
    return patterns @ patterns.T


def _normalized(matrix: np.ndarray) -> np.ndarray:
    """The symmetric matrix with this upper triangle, scaled to lie near its critical temperature."""
    couplings = np.triu(matrix, 1) + np.triu(matrix, 1).T
    if not couplings.any():
        return couplings
    # A spin glass orders where the top eigenvalue is 2, twice a row's length; a dense ferromagnet at 1.
    top, length = np.linalg.eigvalsh(couplings)[-1], np.sqrt((couplings**2).sum() / len(couplings))
    return couplings / top * np.interp(top / length, [2.5, 4.5], [2.0, 1.1])
