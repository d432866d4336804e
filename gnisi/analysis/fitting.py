"""`gnisi.fit`: from a table to its network."""

import logging
from dataclasses import fields
from typing import Any

from gnisi.analysis.refitting import Settings
from gnisi.analysis.result import TableFit
from gnisi.tables.reading import read_table
from gnisi.tables.spins import SpinTable
from lazygraph.support.seeds import Seed
from lazygraph.support.writing import PathLike


def fit(
    data: Any,
    seed: Seed = 0,
    *,
    method: str = "network",
    time_series: bool | None = None,
    weights: PathLike | None = None,
    **options: Any,
) -> TableFit:
    """Reconstruct the Ising model behind a table, with one row a sample and one column a variable.

    `data` is an array, a DataFrame, a file's path or a table from `read_table`, whose `options` it takes.
    Cells are 0/1, ±1, booleans or answers such as y/n, and NaN is missing. Continuous columns are cut at
    their 0.25 quantile. Whatever is cut or left out is logged as a warning, and `.table` gives the account.

    `method` is "network", "pseudolikelihood", "inverse-covariance" or "likelihood". `time_series` says
    whether the rows follow each other in time (default: detect it). `weights` is a file from `gnisi train`.

    >>> import gnisi
    >>> truth = gnisi.IsingModel([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    >>> result = gnisi.fit(truth.sample(2000, seed=0), seed=0)
    >>> [(edge.source, edge.target) for edge in result.edges()]
    [('s0', 's1')]
    """
    table = read_table(data, **options)
    if table is not data:
        announce(table)
    return fit_table(table, Settings.of(method, seed, time_series, weights))


def fit_table(table: SpinTable, settings: Settings) -> TableFit:
    core = settings.fit(table)
    return TableFit(**{f.name: getattr(core, f.name) for f in fields(core)}, table=table, settings=settings)


def announce(table: SpinTable) -> None:
    """Log the table's account: as a warning, which Python shows, if anything was cut or left out."""
    changed = table.graded is not None or table.account.left_out
    logging.getLogger("gnisi").log(logging.WARNING if changed else logging.INFO, "%r", table)
