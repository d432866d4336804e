"""A table before it is coded. Its cells are parsed only for the variables that are asked for."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gnisi.tables.columns import Column
from gnisi.tables.header import annotation_columns
from gnisi.tables.options import Options
from lazygraph.files.text import unguarded
from lazygraph.support.errors import InputError

MOST_CELLS = 250_000_000
MOST_VARIABLES = 200_000  # To pick from. Far fewer can be fitted.

_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


def _numbered(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True, eq=False)
class Table:
    """What every reader returns.

    `names[k]` is empty for an unnamed variable. `cells` gives, for each position asked for, what
    `Column.parse` takes. `locate` says where a sample stands in the source. `notes` say how the source was
    understood, and `skipped` what was passed over. `annotations` are what the format marks as no data.
    Where variables are rows, `not_samples` names the source's other columns. An array's variables are known
    `by_position`, so none may be set aside: the rest would shift. A frame is `in_memory`.
    Where the source is text, `spelt` gives one variable's cells as they are written.
    """

    source: str
    names: list[str]
    rows: int
    cells: Callable[[Sequence[int]], Iterable[Any]]
    decimal: str = "."
    notes: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    locate: Callable[[int], str] = _numbered
    annotations: frozenset[int] = frozenset()
    not_samples: tuple[str, ...] = ()
    by_position: bool = False
    in_memory: bool = False
    bin_width: float | None = None
    spelt: Callable[[int], Any] | None = None

    def load(self, at: Sequence[int]) -> list[Column]:
        check_cells(self.source, self.rows, len(at))
        return [
            Column.parse(self.names[k], cells, self.decimal)
            for k, cells in zip(at, self.cells(at), strict=True)
        ]


def clean_names(names: Iterable[object]) -> list[str]:
    """Names as text, without padding, control characters, or the apostrophe that guards a formula in CSV."""
    texts = (unicodedata.normalize("NFC", _CONTROL.sub(" ", str(name)).strip()) for name in names)
    return list(map(unguarded, texts))


def default_names(count: int) -> list[str]:
    return [f"s{k}" for k in range(count)]


def check_cells(source: str, rows: int, variables: int) -> None:
    if rows * variables > MOST_CELLS:
        raise InputError(
            f"{source}: {rows:,} × {variables:,} is more than {MOST_CELLS:,} cells, the limit. "
            "Use fewer rows, or pick variables with --columns"
        )


def as_matrix(data: Any, source: str) -> np.ndarray:
    """An array-like or a sparse matrix as a two-dimensional array. Masked cells become missing."""
    if hasattr(data, "toarray") and len(data.shape) == 2:
        check_cells(source, *data.shape)
        data = data.toarray()
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        matrix = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{source} is no table: its rows differ in length") from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "biufOUS":
        raise InputError(
            f"{source} is no table: it needs one row a sample and one column a variable, "
            f"but has shape {matrix.shape} and type {matrix.dtype}"
        )
    return matrix


def from_matrix(data: Any, source: str, options: Options, names: Iterable[str] | None = None) -> Table:
    matrix = as_matrix(data, source)
    matrix = matrix.T if options.variables_in_rows else matrix
    if not matrix.size:
        raise InputError(f"{source} is empty: it has shape {matrix.shape}")
    if matrix.shape[1] > MOST_VARIABLES:
        raise InputError(
            f"{source} has more than {MOST_VARIABLES:,} variables, the limit: is it on its side?"
        )
    named = default_names(matrix.shape[1]) if names is None else clean_names(names)
    return Table(
        source,
        named,
        len(matrix),
        lambda at: (matrix[:, k] for k in at),
        notes=("variables in rows",) if options.variables_in_rows else (),
    )


def from_frame(frame: Any, source: str, options: Options) -> Table:
    if options.variables_in_rows:
        return _from_frame_on_its_side(frame, source, options)
    return Table(source, clean_names(frame.columns), len(frame), lambda at: (frame.iloc[:, k] for k in at))


def _from_frame_on_its_side(frame: Any, source: str, options: Options) -> Table:
    """Variables are named by the index or, where that only counts rows, by the first column of text."""
    import pandas as pd

    head = [[str(cell) for cell in row] for row in frame.head(50).to_numpy(object)]
    header = clean_names(frame.columns)
    aside = annotation_columns(header, head, options)
    counts_rows = pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None
    naming = aside[:1] if counts_rows else []
    names = frame.iloc[:, naming[0]] if naming else frame.index
    data = frame.iloc[:, np.setdiff1d(np.arange(len(header)), aside)]
    table = from_matrix(data.to_numpy(), source, options, list(names))
    unused = [header[k] for k in aside if k not in naming]
    return replace(table, not_samples=tuple(unused))
