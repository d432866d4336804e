"""Tables that arrive as rows of text: CSV and its kin, spreadsheets, and GCT."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gnisi.tables.columns import Column
from gnisi.tables.footers import count_notes, summary_row
from gnisi.tables.header import annotation_columns, has_header
from gnisi.tables.options import Options
from gnisi.tables.table import MOST_VARIABLES, Table, clean_names, default_names
from lazygraph.files.text import JOINER, Rows, read_text, split_rows
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed
from lazygraph.support.writing import PathLike

_HEAD = 30
_CELLS_AT_ONCE = 2_000_000
_GCT = re.compile(r"#1\.([23])[ \t]*\n([\d \t]*)\n")
_GEO = re.compile(r"!.*?\n!series_matrix_table_begin\n", re.DOTALL)
_DECIMAL = re.compile(r"(?<![^\0]) *[+-]?(\d{1,30})([.,])(\d{1,30})(?:[eE][+-]?\d+)? *(?![^\0])")


def read_separated(path: PathLike, options: Options) -> Table:
    """A text file of separated values. GCT and GEO's series matrices are known by how they begin."""
    text, source = read_text(path, options.encoding), str(path)
    if gct := _GCT.match(text):
        return _from_gct("\n\n" + text[gct.end() :], gct[1], gct[2].split(), source, options)
    if source.lower().endswith((".gct", ".gct.gz")):
        raise InputError(
            f"{source}: GCT starts with the line #1.2 or #1.3, then a line with the table's size"
        )
    if geo := _GEO.match(text):
        rows = split_rows("\n" * geo[0].count("\n") + text[geo.end() :], source, "\t")
        return from_rows(rows, source, replace(options, variables_in_rows=True), "a GEO series matrix")
    rows = split_rows(text, source, options.separator)
    return from_rows(rows, source, options, rows.separated_by)


def from_rows(rows: Rows, source: str, options: Options, *notes: str) -> Table:
    """Find the header and any notes or totals below the data, and lay the rest out as variables."""
    skipped = [f"text above the table: {listed(rows.titles, 3)}"] if rows.titles else []
    if count := count_notes(rows):
        skipped.append(f"text below the table: {listed(map(''.join, rows.part(-count)), 3)}")
    grid = _rectangular(rows.part(0, len(rows) - count), source, options)
    head = list(grid.part(0, _HEAD))
    named = has_header(head) if options.header is None else options.header
    start, stop = int(named), len(grid)
    if named and stop > 2 and head[2][0].startswith('{"ImportId"'):
        start = 3
        skipped.append("Qualtrics' two rows of questions and import IDs")
    while stop > start + 1 and (summary := summary_row(grid.records[start:stop])):
        stop -= 1
        skipped.append(f"the {summary} on line {grid.lines[stop]}")
    if start == stop:
        raise InputError(f"{source} has a header but no rows of data")
    body = grid.part(start, stop)
    header = clean_names([head[0][0].removeprefix("# "), *head[0][1:]]) if named else None
    notes += () if named else ("no header",)
    decimal = options.decimal or _decimal_mark(body)
    notes += ("decimal commas",) if decimal == "," else ()
    if options.variables_in_rows:
        labels = header or [f"column {k + 1}" for k in range(len(head[0]))]
        aside = annotation_columns(labels, list(body.part(0, _HEAD)), options)
        table = _variables_in_rows(body, labels, aside, source, decimal)
    else:
        table = _variables_in_columns(body, header or default_names(len(head[0])), source, decimal)
    return replace(table, notes=notes + table.notes, skipped=(*skipped, *table.skipped))


def _from_gct(text: str, minor: str, size: list[str], source: str, options: Options) -> Table:
    """Version 1.2 has a description of each row. Version 1.3 has any number of row and column annotations."""
    if len(size) != (2 if minor == "2" else 4) or max(map(len, size)) > 12:
        raise InputError(
            f"{source}, line 2: GCT 1.{minor} gives its size here as {2 * int(minor) - 2} numbers"
        )
    variables, samples, about_variables, about_samples = map(int, [*size, "1", "0"][:4])
    grid = _rectangular(split_rows(text, source, "\t"), source, options)
    header = clean_names(grid[0])
    expected = (1 + about_samples + variables, 1 + about_variables + samples)
    if len(grid) != expected[0] or len(header) < expected[1] or any(header[expected[1] :]):
        raise InputError(
            f"{source}: line 2 promises {expected[0]:,} rows of {expected[1]:,} cells, but {len(grid):,} "
            f"rows of {len(header):,} follow. The file may be cut short"
        )
    body = grid.part(1)
    aside = [k for k, name in enumerate(header) if k <= about_variables or name in options.exclude]
    table = _variables_in_rows(
        body, header[: expected[1]], aside, source, options.decimal or _decimal_mark(body)
    )
    return replace(table, notes=(f"GCT 1.{minor}", *table.notes), annotations=frozenset(range(about_samples)))


def _variables_in_columns(body: Rows, names: list[str], source: str, decimal: str) -> Table:
    def cells(at: Sequence[int]) -> Iterator[Any]:
        if (letters := _single_letters(body.records, len(names))) is not None:
            return (Column.of_letters(names[k], letters[k]) for k in at)
        import pyarrow as pa

        step = max(1, _CELLS_AT_ONCE // len(names))
        blocks = []
        for start in range(0, len(body), step):
            records = body.records[start : start + step]
            wanted = np.add.outer(np.asarray(at, int), np.arange(len(records)) * len(names))
            blocks.append((_split(records).take(wanted.ravel()), len(records)))
        return (pa.concat_arrays([block.slice(k * n, n) for block, n in blocks]) for k in range(len(at)))

    return Table(source, names, len(body), cells, decimal, locate=lambda row: f"line {body.lines[row]}")


def _variables_in_rows(body: Rows, header: list[str], aside: list[int], source: str, decimal: str) -> Table:
    """`aside` are the columns that are no samples. The first of them names the variables."""
    if len(body) > MOST_VARIABLES:
        raise InputError(f"{source} has more than {MOST_VARIABLES:,} variables in its rows, the limit")
    samples = np.setdiff1d(np.arange(len(header)), aside)
    if aside:
        names = clean_names(record.split(JOINER, aside[0] + 1)[aside[0]] for record in body.records)
    else:
        names = default_names(len(body))
    return Table(
        source,
        names,
        len(samples),
        lambda at: (_split([body.records[k]]).take(samples) for k in at),
        decimal,
        notes=("variables in rows",),
        not_samples=tuple(header[k] or f"column {k + 1}" for k in aside[1:]),
        locate=lambda row: f"sample {listed([header[samples[row]] or row + 1])}",
    )


def _single_letters(records: list[str], width: int) -> np.ndarray | None:
    """The bytes of a table whose every cell is one character, such as 0/1 or y/n/?, one row a column.

    Such cells stand at fixed places, so nothing needs splitting.
    """
    if set(map(len, records)) != {2 * width - 1} or not (text := "".join(records)).isascii():
        return None
    letters = np.frombuffer(text.encode(), np.uint8).reshape(len(records), -1)[:, ::2]
    return np.ascontiguousarray(letters.T) if letters.all() else None


def _split(records: list[str]) -> Any:
    """All cells of these rows, row after row, as one Arrow array."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.split_pattern(pa.array(records, pa.string()), JOINER).values


def _rectangular(rows: Rows, source: str, options: Options) -> Rows:
    """Rows of one width. Empty cells may trail, and the header may lack its corner cell, as R writes it."""
    records, widths = list(rows.records), rows.widths()
    if widths.max() > MOST_VARIABLES:
        raise InputError(f"{source} has more than {MOST_VARIABLES:,} columns, the limit: save a part of it")
    counts = np.bincount(widths)
    width = int(widths[np.argmax(counts[widths])] if len(widths) > 2 else widths[-1])
    if widths[0] == width - 1 and options.header is not False:
        below = list(rows.part(1, _HEAD))
        if not any(row[-1] for row in below):
            records[0], widths[0] = records[0] + JOINER, width
        elif len({row[0] for row in below}) == len(below):
            records[0], widths[0] = JOINER + records[0], width
    for k in np.flatnonzero(widths != width).tolist():
        cells = rows[k]
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{source}, line {rows.lines[k]}: {counted(len(cells), 'cell')} where most rows have "
                f"{width:,}, starting '{listed(cells, 3)}'. Complete or delete the line, or quote text that "
                "holds a separator"
            )
        records[k] = JOINER.join(cells[:width])
    return replace(rows, records=records)


def _decimal_mark(body: Rows) -> str:
    """A comma, where most fractions have one and it cannot be the one that groups thousands, as in 1,234."""
    sample = JOINER.join(record[:2000] for record in body.records[:: len(body) // 200 + 1])
    found = _DECIMAL.findall(sample) if "," in sample else []
    commas = [(whole, fraction) for whole, mark, fraction in found if mark == ","]
    # Where semicolons separate cells, it is because the comma is taken.
    certain = body.separator == ";" or any(len(f) != 3 or len(w) > 3 or w[0] == "0" for w, f in commas)
    return "," if certain and 2 * len(commas) > len(found) else "."
