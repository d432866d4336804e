"""The training prior: a lazygraph program for the tables that people bring, and what lies behind them."""

import math
from dataclasses import dataclass

import numpy as np

import lazygraph as lg
from gnisi.ising.model import IsingModel
from gnisi.reconstruction.pairs import to_pairs
from gnisi.training.latent import Source, latent_source
from gnisi.training.structures import fading, log_uniform, one_of, structure
from lazygraph.support.errors import InputError, whole_number

_STRONGEST = 2.5
_EVEN = 0.52  # The squared mean size over the mean square is 0.64 for normal values, and 0.5 for Laplace's.
FAINTEST_EDGE = 0.1  # As a share of the root mean square of the graph's edges.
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
        model = lg.sample(_with_rates(lg.sample(_couplings(size)), np.arctanh(2 * rate - 1)))
        return Study(model, round(rows), 0.0)
    return lg.sample(study_of(lg.sample(ising_model(size)), size))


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
def _couplings(size: int) -> np.ndarray:
    """A graph and its couplings, from nearly independent to well below the critical point."""
    kinds = (63, "graph"), (11, "low rank"), (5, "both"), (12, "fading"), (4, "rivals"), (5, "empty")
    kind = lg.sample(one_of(*kinds))
    couplings = np.zeros((size, size))
    if kind in ("graph", "both") or (kind == "rivals" and lg.sample(lg.Bernoulli(0.4))):
        couplings += _normalized(_on_graph(lg.sample(structure(size)), lg.sample(_edge_values(size))))
    if kind in ("low rank", "both"):
        couplings += _normalized(lg.sample(_low_rank(size)))
    if kind == "fading":
        couplings = lg.sample(_by_distance(size))
    low, high = lg.sample(one_of((1.3, (0.12, 0.4)), (6, (0.4, 1.4)), (1.5, (1.4, 2.4))))
    couplings = _normalized(couplings) * lg.sample(log_uniform(low, high))
    return couplings - lg.sample(_rivalry(size)) if kind == "rivals" else couplings


@lg.prob
def ising_model(size: int) -> IsingModel:
    """Couplings, then no fields, random ones, ones of one sign, or ones that set how often spins are up."""
    couplings = lg.sample(_couplings(size))
    style = lg.sample(one_of((25, "none"), (42, "centred"), (10, "shared"), (23, "rates")))
    if style == "rates":
        return lg.sample(_with_rates(couplings, -lg.sample(lg.Uniform(0, 2.2))))
    spread = 0 if style == "none" else lg.sample(log_uniform(0.05, 1.6))
    centre = lg.sample(log_uniform(0.05, 1.2)) if style == "shared" else 0
    fields = lg.sample(lg.random_generator()).normal(centre, spread, size)
    return IsingModel(couplings.clip(-_STRONGEST, _STRONGEST), fields)


@lg.prob
def _with_rates(couplings: np.ndarray, centre: float) -> IsingModel:
    """Means near tanh(`centre`), in mean-field theory. Rare events vary less, so bear stronger couplings."""
    local = lg.sample(lg.random_generator()).normal(centre, lg.sample(lg.Uniform(0.05, 0.6)), len(couplings))
    scale = np.cosh(local.mean()) ** lg.sample(lg.Uniform(-0.3, 0.5))
    couplings = (scale * couplings).clip(-_STRONGEST, _STRONGEST)
    return IsingModel(couplings, local - couplings @ np.tanh(local))


@lg.prob
def _edge_values(size: int) -> np.ndarray:
    """Sizes that are equal, bounded, bell-shaped or heavy-tailed; signs that agree, mostly, or do not."""
    rng, shape = lg.sample(lg.random_generator()), (size, size)
    match lg.sample(one_of((21, "equal"), (24, "bounded"), (32, "normal"), (16, "gamma"), (7, "heavy"))):
        case "equal":
            sizes = np.ones(shape)
        case "bounded":
            sizes = rng.uniform(lg.sample(lg.Uniform(0, 0.8)), 1, shape)
        case "normal":
            sizes = np.abs(
                rng.normal(lg.sample(one_of((3, 0.0), (2, lg.sample(log_uniform(0.7, 6))))), 1, shape)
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


def _on_graph(graph: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The couplings. A plain complete graph in which a few dwarf the rest loses its faintest ones.

    No table could tell it from a graph with gaps, so keeping it would cast doubt on all of those.
    """
    square = np.mean(values**2)
    if (to_pairs(graph) == 1).all() and np.abs(values).mean() ** 2 < _EVEN * square:
        return graph * values * (np.abs(values) > FAINTEST_EDGE * np.sqrt(square))
    return graph * values


@lg.prob
def _by_distance(size: int) -> np.ndarray:
    """Couplings of one sign that fade. Half stop short, lest their shape alone mark a complete graph."""
    couplings = lg.sample(fading(size))
    if lg.sample(lg.Bernoulli(0.5)):
        share = min(lg.sample(log_uniform(2, 14)) / (size - 1), 0.6)
        couplings = couplings * (couplings >= np.quantile(to_pairs(couplings), 1 - share))
    scatter = lg.sample(one_of((2, 0.0), (1, lg.sample(lg.Uniform(0, 0.5)))))
    return couplings * lg.sample(lg.random_generator()).lognormal(0, scatter, couplings.shape)


@lg.prob
def _low_rank(size: int) -> np.ndarray:
    """A few stored patterns, as in a Hopfield network. Each covers all variables, or a group of its own."""
    rng, rank = lg.sample(lg.random_generator()), round(lg.sample(log_uniform(1, 6)))
    values = rng.normal(0, 1, (size, rank))
    groups = (rng.integers(rank, size=(size, 1)) == np.arange(rank)) * np.exp(values * rng.uniform(0, 0.4))
    patterns = lg.sample(one_of((2, values), (2, np.sign(values)), (1, np.abs(values)), (1, groups)))
    # Patterns of equal strength could cancel exactly, and such chance zeros would be learnt as gaps. But two
    # that nearly cancel look like independent groups, so those are either just that, or clearly unequal.
    spread = lg.sample(one_of((1, 0.0), (1, 0.6))) if rank == 2 else 0.1
    return patterns * rng.lognormal(0, spread, rank) @ patterns.T


@lg.prob
def _rivalry(size: int) -> np.ndarray:
    """How much spins hold one another down, all together or in groups, as when only a few can be chosen."""
    rng = lg.sample(lg.random_generator())
    groups = lg.sample(one_of((2, 1), (1, math.ceil(size / lg.sample(lg.Uniform(3, 10))))))
    group, loading = np.arange(size) % groups, rng.lognormal(0, lg.sample(one_of((1, 0.0), (1, 0.3))), size)
    strength = min(lg.sample(log_uniform(0.5, 15)) * groups / size, 1.2)
    return strength * np.outer(loading, loading) * (group[:, None] == group) * (1 - np.eye(size))


def _normalized(matrix: np.ndarray) -> np.ndarray:
    """The symmetric matrix with this upper triangle, scaled to lie near its critical temperature."""
    couplings = np.triu(matrix, 1) + np.triu(matrix, 1).T
    if not couplings.any():
        return couplings
    # A spin glass orders where the top eigenvalue is 2, twice a row's length; a dense ferromagnet at 1.
    top, length = np.linalg.eigvalsh(couplings)[-1], np.sqrt((couplings**2).sum() / len(couplings))
    return couplings / top * np.interp(top / length, [2.5, 4.5], [2.0, 1.1])
