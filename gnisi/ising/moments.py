"""Moments and counts of active spins, for models and data alike."""

import itertools
from typing import Any, Literal

import numpy as np

from gnisi.ising.checks import check_spins, positive, within_memory
from gnisi.ising.enumeration import Enumeration, Numbers
from gnisi.ising.model import IsingModel
from gnisi.ising.system import Cells, Floats
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.seeds import Seed

_CELLS_AT_ONCE = 2**20
_MOST_MOMENTS = 2**28


def moments(
    source: Any,
    order: int,
    *,
    connected: bool = False,
    coding: Literal["spin", "binary"] = "spin",
    at: Any = None,
    seed: Seed = 0,
    effort: float = 1.0,
) -> Floats:
    """E[sᵢ], E[sᵢsⱼ] or E[sᵢsⱼsₖ] of a model or of rows of data, as an array with `order` axes.

    `connected` subtracts each spin's mean first, from order 2 on. `coding="binary"` takes the spins as 0/1.
    `at` lists index tuples, and gives one moment for each in place of the whole array.

    A model's moments are exact up to 24 spins, and above that average more draws the larger `effort` is.
    In data, a moment uses the rows in which all of its spins were seen, and is NaN if there are none.

    >>> import gnisi
    >>> pair = gnisi.IsingModel([[0, 1], [1, 0]])
    >>> gnisi.moments(pair, 2).round(3)
    array([[1.   , 0.762],
           [0.762, 1.   ]])
    >>> gnisi.moments([[1, 1], [0, 1], [0, 0], [0, 0]], 2, coding="binary", at=[(0, 1)])
    array([0.25])
    """
    if whole_number("order", order) > 3:
        raise InputError(f"order must be 1, 2 or 3; got {order}")
    if coding not in ("spin", "binary"):
        raise InputError(f"coding must be 'spin' or 'binary'; got {coding!r:.40}")
    source = _sums_or_rows(source, seed, effort)
    exact = isinstance(source, Enumeration)
    size = source.size if exact else source.shape[1]
    if at is None:
        within_memory("the array of all moments (pick some with at=)", *[size] * order, most=_MOST_MOMENTS)
    tuples = None if at is None else _check_tuples(at, order, size)
    average = _exact_products if exact else _mean_products
    # Every kind is E[Π (sᵢ − centreᵢ)], scaled: a 0/1 variable is (s + 1) / 2.
    centre = np.full(size, -1.0 if coding == "binary" else 0.0)
    if connected and order > 1:
        centre = average(source, np.zeros(size), 1, None)
    return average(source, centre, order, tuples) / (2**order if coding == "binary" else 1)


def active_counts(source: Any, *, seed: Seed = 0, effort: float = 1.0) -> Floats:
    """The chance that exactly k spins are up, for k from 0 to their number. Data must have no missing cell.

    >>> import gnisi
    >>> gnisi.active_counts(gnisi.IsingModel([[0, 0], [0, 0]]))
    array([0.25, 0.5 , 0.25])
    """
    source = _sums_or_rows(source, seed, effort)
    if isinstance(source, Enumeration):
        return source.active_counts()
    if not source.all():
        raise InputError(
            f"row {source.all(axis=1).argmin()} has a missing cell, so no count: pass only complete rows"
        )
    return np.bincount((source > 0).sum(axis=1), minlength=source.shape[1] + 1) / len(source)


def _sums_or_rows(source: Any, seed: Seed, effort: float) -> Any:
    if isinstance(source, IsingModel):
        effort = positive("effort", effort)
        return source.boltzmann.exact or source.boltzmann.draws_to_average(seed, effort).astype(np.int8)
    rows = check_spins(source)
    if rows.ndim != 2 or not rows.size:
        raise InputError(
            f"expected an IsingModel, or data with one row an observation; got shape {rows.shape}"
        )
    return rows


def _check_tuples(at: Any, order: int, size: int) -> Numbers:
    problem = InputError(f"at must list tuples of {order} positions, each from 0 to {size - 1}")
    try:
        tuples = np.asarray(at) if len(at) else np.empty((0, order), int)
    except (TypeError, ValueError):
        raise problem from None
    if (
        tuples.dtype.kind not in "iu"
        or tuples.shape[1:] != (order,)
        or ((tuples < 0) | (tuples >= size)).any()
    ):
        raise problem
    return tuples.astype(np.int64)


def _exact_products(exact: Enumeration, centre: Floats, order: int, tuples: Numbers | None) -> Floats:
    """Multiply out Π (sᵢ − centreᵢ). Each term keeps some of the spins, and a spin met twice squares to 1."""
    indices = np.indices([exact.size] * order) if tuples is None else tuples.T
    terms = np.array(list(itertools.product([1, 0], repeat=order)) if centre.any() else [[1] * order])
    kept = terms.reshape(*terms.shape, *[1] * (indices.ndim - 1))
    subsets = np.bitwise_xor.reduce(kept << indices, axis=1)
    return (exact.products(subsets) * np.where(kept, 1, -centre[indices]).prod(axis=1)).sum(axis=0)


def _mean_products(rows: Cells, centre: Floats, order: int, tuples: Numbers | None) -> Floats:
    complete = rows.all()
    totals: Any = 0.0
    counts: Any = len(rows) if complete else 0.0
    most = max(256, _CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), most):
        part = rows[start : start + most]
        totals += _sum_products(np.where(part, part - centre, 0), order, tuples)
        if not complete:
            counts += _sum_products((part != 0).astype(float), order, tuples)
    with np.errstate(invalid="ignore"):
        return totals / counts


def _sum_products(values: Floats, order: int, tuples: Numbers | None) -> Floats:
    if tuples is not None:
        columns = np.ascontiguousarray(values.T)
        parts = np.array_split(tuples, 1 + len(tuples) * len(values) // 2**16)
        return np.concatenate([columns[part.T].prod(axis=0).sum(axis=1) for part in parts])
    if order == 3:
        return np.stack([(values.T * column) @ values for column in values.T])
    return values.T @ values if order == 2 else values.sum(axis=0)
