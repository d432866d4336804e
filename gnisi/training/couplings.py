"""The coupling matrices of the training prior."""

import math

import numpy as np

import lazygraph as lg
from gnisi.reconstruction.pairs import to_pairs
from gnisi.training.structures import fading, log_uniform, one_of, structure

_EVEN = 0.52  # The squared mean size over the mean square is 0.64 for normal values, and 0.5 for Laplace's.
FAINTEST_EDGE = 0.1  # As a share of the root mean square of the graph's edges.


@lg.prob
def any_couplings(size: int) -> np.ndarray:
    """A graph and its couplings, from nearly independent to well below the critical point."""
    kinds = (63, "graph"), (11, "low rank"), (5, "both"), (12, "fading"), (4, "rivals"), (5, "empty")
    kind = lg.sample(one_of(*kinds))
    couplings = np.zeros((size, size))
    if kind in ("graph", "both") or (kind == "rivals" and lg.sample(lg.Bernoulli(0.4))):
        couplings += near_critical(_on_graph(lg.sample(structure(size)), lg.sample(_edge_values(size))))
    if kind in ("low rank", "both"):
        couplings += near_critical(lg.sample(_low_rank(size)))
    if kind == "fading":
        couplings = lg.sample(_by_distance(size))
    low, high = lg.sample(one_of((1.3, (0.12, 0.4)), (6, (0.4, 1.4)), (1.5, (1.4, 2.4))))
    couplings = near_critical(couplings) * lg.sample(log_uniform(low, high))
    return couplings - lg.sample(_rivalry(size)) if kind == "rivals" else couplings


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


def near_critical(matrix: np.ndarray) -> np.ndarray:
    """The symmetric matrix with this upper triangle, scaled to lie near its critical temperature."""
    couplings = np.triu(matrix, 1) + np.triu(matrix, 1).T
    if not couplings.any():
        return couplings
    # A spin glass orders where the top eigenvalue is 2, twice a row's length; a dense ferromagnet at 1.
    top, length = np.linalg.eigvalsh(couplings)[-1], np.sqrt((couplings**2).sum() / len(couplings))
    return couplings / top * np.interp(top / length, [2.5, 4.5], [2.0, 1.1])
