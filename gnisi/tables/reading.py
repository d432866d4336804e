"""The way in: a path, an array or a DataFrame becomes spins."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gnisi.reconstruction import MAX_VARIABLES
from gnisi.tables import containers
from gnisi.tables.coding import code
from gnisi.tables.codings import PLUS_MINUS, ZERO_ONE
from gnisi.tables.cutting import Cut
from gnisi.tables.grid import read_separated
from gnisi.tables.options import Options
from gnisi.tables.spikes import bin_spikes
from gnisi.tables.spins import Account, SpinTable
from gnisi.tables.table import Table, as_matrix, default_names, from_frame, from_matrix
from lazygraph.files.text import format_suffix
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed
from lazygraph.support.writing import PathLike

# By extension. Any other file is read as separated text.
READERS: dict[str, Callable[[PathLike, Options], Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], containers.read_spreadsheet),
    **dict.fromkeys([".parquet", ".pq"], containers.read_parquet),
    **dict.fromkeys([".npy", ".npz"], containers.read_numpy),
    ".mat": containers.read_matlab,
}


def read_table(data: Any, **options: Any) -> SpinTable:
    """Code a file, an array or a DataFrame as spins, as `gnisi.fit` does, without fitting it.

    Binary columns keep their two values, continuous ones are cut at their 0.25 quantile, and metadata is set
    aside. The options are `columns`, `exclude`, `adjust`, `missing`, `quantile`, `threshold`, `bin_width`,
    `variables_in_rows`, `header`, `sheet`, `encoding`, `separator` and `decimal`: see docs/tables.md.

    >>> import pandas as pd
    >>> votes = pd.DataFrame({"party": ["D", "R", "D"], "tax": ["y", "n", "?"], "aid": ["y", "n", "y"]})
    >>> read_table(votes)
    Read: the DataFrame: 3 samples × 3 variables
    Coded: 2 variables: y/yes is active (+1) and n/no is inactive (-1)
    Left out: text: party
    Using: 3 rows of 2 variables, with 1 missing cell
    """
    chosen = Options.of(options)
    if isinstance(data, SpinTable):
        if chosen != Options():
            raise InputError("this table is already coded: give its options to read_table instead")
        return data
    if isinstance(data, np.ndarray) and chosen == Options() and (plain := _plain_spins(data)):
        return plain
    return code(open_table(data, chosen), chosen)[0]


def code_like(known: SpinTable, data: Any, options: Options) -> np.ndarray:
    """The spins of further rows, by the codings and the cuts that `known` was given.

    Variables are found by name, or by position if `data` has no names.
    """
    if known.adjusted:
        raise InputError(
            "rows from another table cannot be coded like a table that is adjusted for covariates"
        )
    table = open_table(data, options)
    if table.by_position and len(table.names) == len(known.names):
        at = list(range(len(known.names)))
    # Only where the fit picked some columns of an array can the names that an array gets find them again.
    elif table.by_position and not (known.account.left_out and set(known.names) <= set(table.names)):
        raise InputError(
            f"{table.source} has {counted(len(table.names), 'column')} without names, but "
            f"{len(known.names):,} variables were fitted: give just those, or name the columns"
        )
    elif lacking := [name for name in known.names if table.names.count(name) != 1]:
        raise InputError(
            f"{table.source} needs one column for each fitted variable, and lacks {listed(lacking)}"
        )
    else:
        at = [table.names.index(name) for name in known.names]
    spins = np.empty((table.rows, len(at)), np.int8)
    cuts = iter(known.graded.thresholds() if known.graded else ())
    for k, (loaded, coding) in enumerate(zip(table.load(at), known.codings, strict=True)):
        column = loaded.marking_missing(options.missing)
        if not (coding.covers(column) if coding else not column.words):
            raise InputError(
                f"{table.source}: column {column} has {listed(column.words or column.labels())}, "
                f"but in the fitted table {coding or 'it has only numbers'}"
            )
        spins[:, k] = coding.spins(column) if coding else Cut(threshold=next(cuts)).spins(column.values())
    return spins


def open_table(data: Any, options: Options) -> Table:
    """Find the variables and samples of `data`, leaving its cells unparsed."""
    if isinstance(data, str | os.PathLike):
        table = READERS.get(format_suffix(data), read_separated)(data, options)
        # Reports are passed on, and need not say where their author keeps files.
        table = replace(table, source=table.source.replace(str(data), os.path.basename(data), 1))
    elif hasattr(data, "iloc") and data.ndim == 2:
        table = replace(from_frame(data, "the DataFrame", options), in_memory=True)
    elif isinstance(data, dict) or hasattr(data, "to_pandas"):
        table = from_frame(_as_frame(data), "the table", options)
    else:
        table = replace(from_matrix(data, "the array", options), by_position=True)
    if not table.rows or not table.names:
        raise InputError(
            f"{table.source} is empty: it has {table.rows} samples of {len(table.names)} variables"
        )
    return table if options.bin_width is None else bin_spikes(table, options.bin_width)


def _as_frame(data: Any) -> Any:
    import pandas as pd

    try:
        return pd.DataFrame(data) if isinstance(data, dict) else data.to_pandas()
    except ValueError as error:
        raise InputError(f"the columns do not form a table: {error}") from error


def _plain_spins(data: np.ndarray) -> SpinTable | None:
    """What `code` gives for an array that is all 0/1 or all ±1, in a few passes over it."""
    matrix = as_matrix(data, "the array")
    rows, variables = matrix.shape
    if matrix.dtype.kind not in "biuf" or rows < 2 or not 2 <= variables <= MAX_VARIABLES:
        return None
    active = matrix == 1
    missing = np.count_nonzero(np.isnan(matrix)) if matrix.dtype.kind == "f" else 0
    for coding in (ZERO_ONE, PLUS_MINUS):
        inactive = matrix == coding.inactive[0]
        if np.count_nonzero(active) + np.count_nonzero(inactive) + missing == matrix.size:
            spins = np.ascontiguousarray(active.view(np.int8) - inactive.view(np.int8))
            if missing and not spins.any(axis=1).all():
                return None
            shape = f"{counted(rows, 'sample')} × {counted(variables, 'variable')}"
            account = Account("the array", (shape,), (f"{counted(variables, 'variable')}: {coding}",))
            return SpinTable(tuple(default_names(variables)), spins, account, (coding,) * variables)
    return None
