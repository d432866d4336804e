"""Tables that arrive as rows of text: CSV and its kin, spreadsheets, and GCT."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gnisi.tables.columns import as_number
from gnisi.tables.header import annotation_columns, has_header
from gnisi.tables.options import Options
from gnisi.tables.table import MOST_VARIABLES, Table, clean_names, default_names
from lazygraph.files.text import JOINER, SEPARATORS, Rows, read_text, split_rows
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed
from lazygraph.support.writing import PathLike

_HEAD = 30
_CELLS_AT_ONCE = 2_000_000
_GCT = re.compile(r"#1\.([23])[ \t]*\n([\d \t]*)\n")
_SUMMARY = re.compile(r"[\0 ]*(grand total|totals?|sum|mean|average):? *\0", re.IGNORECASE)
_DECIMAL = re.compile(r"(?<![^\0]) *[+-]?(\d{1,30})([.,])(\d{1,30})(?:[eE][+-]?\d+)? *(?![^\0])")


def read_separated(path: PathLike, options: Options) -> Table:
    """A text file of separated values. GCT is known by its first line."""
    text, source = read_text(path, options.encoding), str(path)
    if gct := _GCT.match(text):
        return _from_gct("\n\n" + text[gct.end() :], gct[1], gct[2].split(), source, options)
    if source.lower().endswith((".gct", ".gct.gz")):
        raise InputError(
            f"{source}: GCT starts with the line #1.2 or #1.3, then a line with the table's size"
        )
    rows = split_rows(text, source, options.separator)
    return from_rows(rows, source, options, f"separated by {SEPARATORS.get(rows.separator, rows.separator)}")


def from_rows(rows: Rows, source: str, options: Options, *notes: str) -> Table:
    """Find the header and any totals below the data, and lay the rest out as variables."""
    skipped = [f"text above the table: {listed(rows.titles, 3)}"] if rows.titles else []
    grid = _rectangular(rows, source, options)
    head = [grid[k] for k in range(min(len(grid), _HEAD))]
    named = has_header(head) if options.header is None else options.header
    start, stop = int(named), len(grid)
    while stop > start + 1 and (summary := _summary(grid, start, stop)):
        stop -= 1
        skipped.append(f"the {summary} on line {grid.lines[stop]}")
    if start == stop:
        raise InputError(f"{source} has a header but no rows of data")
    body = replace(grid, records=grid.records[start:stop], lines=grid.lines[start:stop])
    header = clean_names([head[0][0].removeprefix("# "), *head[0][1:]]) if named else None
    notes += () if named else ("no header",)
    decimal = options.decimal or _decimal_mark(body)
    notes += ("decimal commas",) if decimal == "," else ()
    if options.variables_in_rows:
        labels = header or [f"column {k + 1}" for k in range(len(head[0]))]
        aside = annotation_columns(labels, [body[k] for k in range(min(len(body), _HEAD))], options)
        table = _variables_in_rows(body, labels, aside, source, decimal)
    else:
        table = _variables_in_columns(body, header or default_names(len(head[0])), source, decimal)
    return replace(table, notes=notes + table.notes, skipped=(*skipped, *table.skipped))


def _summary(grid: Rows, start: int, stop: int) -> str | None:
    """What the row before `stop` is, if its label or its last two numbers show that it sums up the others."""
    above = grid.records[start : stop - 1]
    if label := _SUMMARY.match(grid.records[stop - 1]):
        return None if any(map(_SUMMARY.match, above[:-2])) else f"row '{label[1]}'"

    def sums(records: list[str]) -> np.ndarray:
        ends = (record.rsplit(JOINER, 2)[-2:] for record in records)
        return np.sum([[as_number(cell) or 0 for cell in cells] for cells in ends], axis=0)

    # Parsing every row is slow, so first see that the numbers outweigh the rows just above them.
    last = sums(grid.records[stop - 1 : stop])
    if len(above) < 10 or (np.abs(last) < np.maximum(3, np.abs(sums(above[-3:])))).any():
        return None
    return "row of totals" if np.allclose(sums(above), last, rtol=1e-4) else None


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
    body = replace(grid, records=grid.records[1:], lines=grid.lines[1:])
    aside = [k for k, name in enumerate(header) if k <= about_variables or name in options.exclude]
    table = _variables_in_rows(
        body, header[: expected[1]], aside, source, options.decimal or _decimal_mark(body)
    )
    return replace(table, notes=(f"GCT 1.{minor}", *table.notes), annotations=frozenset(range(about_samples)))


def _variables_in_columns(body: Rows, names: list[str], source: str, decimal: str) -> Table:
    def cells(at: Sequence[int]) -> Iterator[Any]:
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


def _split(records: list[str]) -> Any:
    """All cells of these rows, row after row, as one Arrow array."""
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.split_pattern(pa.array(records, pa.string()), JOINER).values


def _rectangular(rows: Rows, source: str, options: Options) -> Rows:
    """Rows of one width. Empty cells may trail, and the header may lack its corner cell, as R writes it."""
    records = list(rows.records)
    widths = [record.count(JOINER) + 1 for record in records]
    width = Counter(widths).most_common(1)[0][0] if len(widths) > 2 else widths[-1]
    if max(widths) > MOST_VARIABLES:
        raise InputError(f"{source} has more than {MOST_VARIABLES:,} columns, the limit: save a part of it")
    if widths[0] == width - 1 and options.header is not False:
        below = [rows[k] for k in range(1, min(len(rows), _HEAD))]
        if not any(row[-1] for row in below):
            records[0], widths[0] = records[0] + JOINER, width
        elif len({row[0] for row in below}) == len(below):
            records[0], widths[0] = JOINER + records[0], width
    for k in np.flatnonzero(np.array(widths) != width).tolist():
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
