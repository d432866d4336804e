"""Binary formats, each read by its own library: spreadsheets, Parquet, NumPy and MATLAB."""

import contextlib
import io
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gnisi.tables import matlab
from gnisi.tables.grid import from_rows
from gnisi.tables.options import Options
from gnisi.tables.table import MOST_CELLS, Table, clean_names, from_frame, from_matrix
from lazygraph.files.rows import JOINER, Rows
from lazygraph.files.splitting import below_titles
from lazygraph.files.text import MOST_BYTES, read_bytes
from lazygraph.support.errors import InputError, LazygraphError, import_extra
from lazygraph.support.wording import listed, shortened
from lazygraph.support.writing import PathLike

MOST_SHEET_CELLS = 50_000_000

_SHEET_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')


def read_spreadsheet(path: PathLike, options: Options) -> Table:
    """A sheet of an Excel or OpenDocument workbook: by default, the first that is more than a cover note."""
    from python_calamine import CalamineWorkbook

    with _opened(path, "spreadsheet") as file:
        _check_archive(file, str(path))
        book = CalamineWorkbook.from_filelike(file)
        sheets = book.sheet_names
        wanted = sheets if options.sheet is None else [_choose(sheets, options.sheet, "sheet", path)]
        loaded = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
        largest = max(sheet.height * sheet.width for sheet in loaded.values())
        name, cells = next((n, s) for n, s in loaded.items() if 10 * s.height * s.width >= largest)
        first = cells.start[0] + 1 if cells.start else 1
        values = cells.to_python(preserve_errors=True)
    source = f"{path}, sheet '{shortened(name)}'"
    rows = Rows.of_cells((map(_cell_text, row) for row in values), first + np.arange(len(values)), source)
    table = from_rows(below_titles(rows, source), source, options)
    others = [other for other in sheets if other != name]
    skipped = (f"other sheets (choose one with --sheet): {listed(others)}",) if others else ()
    return replace(table, skipped=table.skipped + skipped)


def read_parquet(path: PathLike, options: Options) -> Table:
    """Only the picked columns are decoded. A pandas index is metadata."""
    import pyarrow.parquet as pq

    from gnisi.tables.parquet import as_cells, read_columns

    source = str(path)
    with _opened(path, "Parquet") as file:
        parquet = pq.ParquetFile(file)
        rows, stored = parquet.metadata.num_rows, parquet.schema_arrow.names
        index = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        if options.variables_in_rows:
            return from_frame(
                read_columns(file, parquet.metadata, stored, source).to_pandas(), source, options
            )
    names = clean_names(stored)

    def cells(at: Sequence[int]) -> list[Any]:
        with _damage_named(path, "Parquet"):
            data = read_columns(file, parquet.metadata, [stored[k] for k in at], source)
            return [as_cells(data[stored[k]]) for k in at]

    return Table(
        source, names, rows, cells, annotations=frozenset(k for k, n in enumerate(stored) if n in index)
    )


def read_numpy(path: PathLike, options: Options) -> Table:
    """An .npy file, or one array of an .npz file. Nothing is ever unpickled."""
    with _opened(path, "NumPy") as file:
        if not file.getvalue().startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise ValueError("it does not start as one")
        _check_archive(file, str(path))
        loaded = np.load(file, allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            return _from_arrays(dict(loaded), path, options)
    if loaded.dtype.names and loaded.ndim == 1:
        import pandas as pd

        return from_frame(pd.DataFrame(loaded), str(path), options)
    return from_matrix(loaded, str(path), options)


def read_matlab(path: PathLike, options: Options) -> Table:
    """A matrix of a MATLAB file of any version."""
    import_extra("pymatreader", "matlab")
    with _opened(path, "MATLAB") as file:
        command = [sys.executable, "-P", matlab.__file__, os.fspath(path), str(MOST_CELLS)]
        seconds = 30 + len(file.getvalue()) / 100_000
        try:
            run = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise ValueError("it takes too long for a file of its size, so it is damaged") from None
        if run.returncode:
            complaint = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(complaint if run.returncode == 1 else "it is damaged")
        output = io.BytesIO(run.stdout)
        arrays = {name: np.load(output) for name in np.load(output).tolist()}
    return _from_arrays(arrays, path, options)


def _from_arrays(arrays: dict[str, Any], path: PathLike, options: Options) -> Table:
    """The file's one matrix, or the chosen one. A lone list of as many texts as variables names them."""
    matrices = [name for name, value in arrays.items() if np.ndim(value) == 2 and value.dtype.kind in "biuf"]
    if not matrices:
        raise InputError(f"{path} holds no matrix of numbers; it holds {listed(arrays) or 'nothing'}")
    if options.sheet is None and len(matrices) > 1:
        shapes = (f"{name} {arrays[name].shape}" for name in matrices)
        raise InputError(f"{path} holds several matrices: {listed(shapes)}. Choose one with --sheet NAME")
    name = _choose(matrices, options.sheet or matrices[0], "matrix", path)
    shape = (arrays[name].shape[0 if options.variables_in_rows else 1],)
    texts = [key for key, value in arrays.items() if value.shape == shape and value.dtype.kind == "U"]
    naming = texts[0] if len(texts) == 1 else None
    table = from_matrix(
        arrays[name], f"{path}, matrix '{shortened(name)}'", options, arrays.get(naming or "")
    )
    return replace(table, notes=table.notes + ((f"names from '{shortened(naming)}'",) if naming else ()))


def _choose(names: Sequence[str], wanted: str, what: str, path: PathLike) -> str:
    if wanted not in names:
        raise InputError(f"{path} has no {what} named {wanted!r}; it has {listed(names)}")
    return wanted


def _cell_text(cell: Any) -> str:
    """As the sheet shows it: 2020 is no 2020.0, and a formula's error is #DIV/0!, not an empty cell."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell)).replace(JOINER, " ")


def _check_archive(file: io.BytesIO, source: str) -> None:
    """Refuse a zip archive that unpacks past the limit, or a sheet that spans too many cells to lay out."""
    if file.getvalue().startswith(b"PK"):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
                raise InputError(f"{source} unpacks to more than {2 * MOST_BYTES // 2**30} GiB, the limit")
            for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
                with archive.open(name) as sheet:
                    corner = _SHEET_EXTENT.search(sheet.read(4096))
                letters, rows = corner.groups() if corner else (b"", b"0")
                if int(rows) * sum((c - 64) * 26**k for k, c in enumerate(letters[::-1])) > MOST_SHEET_CELLS:
                    raise InputError(
                        f"{source} has a sheet that reaches cell {letters.decode()}{int(rows)}, past the "
                        f"limit of {MOST_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV"
                    )
    file.seek(0)


@contextlib.contextmanager
def _opened(path: PathLike, kind: str) -> Iterator[io.BytesIO]:
    file = io.BytesIO(read_bytes(path))
    with _damage_named(path, kind):
        yield file


@contextlib.contextmanager
def _damage_named(path: PathLike, kind: str) -> Iterator[None]:
    """These libraries fail in every way on a damaged file, Rust panics (no `Exception`) included."""
    try:
        yield
    except (LazygraphError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        reason = (
            shortened("".join(filter(str.isprintable, str(error)[:1000].replace("\n", " "))), 160)
            or type(error).__name__
        )
        raise InputError(
            f"cannot read {path} as a {kind} file ({reason}). Save it again, or as CSV"
        ) from error
