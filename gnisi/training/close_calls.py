"""A prior over tables that make it hard to tell a complete graph from one with gaps.

That judgement moves the probability of every edge at once, but a table teaches it only once, and few tables
of the default prior lie near the border.
"""

import numpy as np

import lazygraph as lg
from gnisi.training.couplings import near_critical
from gnisi.training.prior import Study, ising_model
from gnisi.training.structures import blocks, fading, geometric, log_uniform, one_of


@lg.prob
def close_calls() -> Study:
    """Tables of middling size. Those with many missing cells have gaps, which filling in must not blur."""
    kind = lg.sample(one_of((50, _clustered), (14, _long_range), (21, _dense_glass), (15, _glass_with_gaps)))
    missing = lg.sample(lg.Uniform(0.4, 0.75)) if kind is _glass_with_gaps else 0.0
    size = round(lg.sample(log_uniform(12, 35 if missing else 70)))
    rows = lg.sample(log_uniform(150, 2000)) / (1 - missing)
    return Study(lg.sample(ising_model(kind(size))), round(rows), missing)


@lg.prob
def _clustered(size: int) -> np.ndarray:
    """A weak ferromagnet whose neighbours share neighbours, as a questionnaire's items do."""
    graph = lg.sample(lg.sample(one_of((3, geometric), (1, blocks)))(size))
    sizes = lg.sample(lg.random_generator()).normal(lg.sample(log_uniform(0.7, 5)), 1, graph.shape)
    return near_critical(np.abs(graph * sizes)) * lg.sample(log_uniform(0.25, 1))


@lg.prob
def _long_range(size: int) -> np.ndarray:
    return near_critical(lg.sample(fading(size))) * lg.sample(log_uniform(0.45, 1.5))


@lg.prob
def _dense_glass(size: int) -> np.ndarray:
    return lg.sample(_glass(lg.sample(one_of((1, np.ones((size, size))), (1, lg.sample(_diluted(size)))))))


@lg.prob
def _glass_with_gaps(size: int) -> np.ndarray:
    graph = lg.sample(lg.sample(one_of((1, _diluted), (1, blocks), (1, geometric)))(size))
    return lg.sample(_glass(graph))


@lg.prob
def _diluted(size: int) -> np.ndarray:
    return lg.sample(lg.random_generator()).random((size, size)) < lg.sample(lg.Uniform(0.2, 0.75))


@lg.prob
def _glass(graph: np.ndarray) -> np.ndarray:
    values = lg.sample(lg.random_generator()).normal(0, 1, graph.shape)
    return near_critical(graph * values) * lg.sample(log_uniform(0.5, 1.6))
