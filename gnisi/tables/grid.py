"""Tables that arrive as rows of text: CSV and its kin, spreadsheets, and GCT."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from gnisi.tables.footers import without_notes, without_summaries
from gnisi.tables.header import annotation_columns, has_header
from gnisi.tables.options import Options
from gnisi.tables.table import MOST_VARIABLES, Table, clean_names, default_names
from gnisi.tables.text_columns import spelt_column, spelt_row, text_columns, text_rows
from lazygraph.files.cells import THOUSANDS, groups_digits
from lazygraph.files.rows import Rows
from lazygraph.files.splitting import separated_by, split_rows
from lazygraph.files.text import format_suffix, read_utf8
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed
from lazygraph.support.writing import PathLike

_HEAD = 30
_GCT = re.compile(rb"#1\.([23])[ \t]*(?:\r\n?|\n)([\d \t]*)[\r\n]")
_GEO = re.compile(rb"!.*?\n!series_matrix_table_begin\s", re.DOTALL)
_DECIMAL = re.compile(r"[+-]?\d{1,30}([.,\s'’]\d{3}){0,9}(?P<mark>[.,])\d{1,30}([eE][+-]?\d+)?")


def read_separated(path: PathLike, options: Options) -> Table:
    """A text file of separated values. GCT and GEO's series matrices are known by how they begin."""
    data, source = read_utf8(path, options.encoding), str(path)
    if gct := _GCT.match(data):
        return _from_gct(_tabs_after(gct, source), gct[1].decode(), gct[2].split(), source, options)
    if format_suffix(path) == ".gct":
        raise InputError(
            f"{source}: GCT starts with the line #1.2 or #1.3, then a line with the table's size"
        )
    if geo := _GEO.match(data):
        in_rows = replace(options, variables_in_rows=True)
        return from_rows(_tabs_after(geo, source), source, in_rows, "a GEO series matrix")
    rows = split_rows(data, source, options.separator)
    return from_rows(rows, source, options, separated_by(rows))


def from_rows(rows: Rows, source: str, options: Options, *notes: str) -> Table:
    """Find the header and any notes or totals below the data, and lay the rest out as variables."""
    skipped = [f"text above the table: {listed(rows.titles, 3)}"] if rows.titles else []
    rows = without_notes(rows, skipped)
    head = _head(rows, source, options)
    named = has_header(head, f"{source}, line {rows.lines[0]}") if options.header is None else options.header
    start = int(named)
    if named and len(head) > 2 and head[2][0].startswith('{"ImportId"'):
        start = 3
        skipped.append("Qualtrics' two rows of questions and import IDs")
    body = rows.part(start)
    _check_widths(body, len(head[0]), source)
    body = without_summaries(body, skipped)
    if not len(body):
        raise InputError(f"{source} has a header but no rows of data")
    header = clean_names([head[0][0].removeprefix("# "), *head[0][1:]]) if named else None
    if options.header is None and not named and (header := _commented_header(rows, len(head[0]))):
        del skipped[0]
    notes += () if header else ("no header",)
    decimal = options.decimal or _decimal_mark(body)
    notes += ("decimal commas",) if decimal == "," else ()
    if options.variables_in_rows:
        labels = header or [f"column {k + 1}" for k in range(len(head[0]))]
        aside = annotation_columns(labels, [row[: len(labels)] for row in body.part(0, 10)], options)
        table = _variables_in_rows(body, labels, aside, source, decimal)
    else:
        table = _variables_in_columns(body, header or default_names(len(head[0])), source, decimal)
    return replace(table, notes=notes + table.notes, skipped=(*skipped, *table.skipped))


def _tabs_after(preamble: re.Match[bytes], source: str) -> Rows:
    """The rows below a format's own first lines, which still count in the lines' numbers."""
    blank = re.sub(rb"[^\r\n]+", b" ", preamble[0])
    return split_rows(b"".join([blank, memoryview(preamble.string)[preamble.end() :]]), source, "\t")


def _from_gct(grid: Rows, minor: str, size: list[bytes], source: str, options: Options) -> Table:
    """Version 1.2 has a description of each row. Version 1.3 has any number of row and column annotations."""
    if len(size) != (2 if minor == "2" else 4) or max(map(len, size)) > 12:
        raise InputError(
            f"{source}, line 2: GCT 1.{minor} gives its size here as {2 * int(minor) - 2} numbers"
        )
    variables, samples, about_variables, about_samples = map(int, [*size, b"1", b"0"][:4])
    header = clean_names(_head(grid, source, options)[0])
    _check_widths(grid.part(1), len(header), source)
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
    cells = partial(text_columns, body, decimal)
    return Table(
        source,
        names,
        len(body),
        cells,
        decimal,
        locate=lambda row: f"line {body.lines[row]}",
        spelt=partial(spelt_column, body),
    )


def _variables_in_rows(body: Rows, header: list[str], aside: list[int], source: str, decimal: str) -> Table:
    """`aside` are the columns that are no samples. The first of them names the variables."""
    if len(body) > MOST_VARIABLES:
        raise InputError(f"{source} has more than {MOST_VARIABLES:,} variables in its rows, the limit")
    samples = np.setdiff1d(np.arange(len(header)), aside)
    names = clean_names(body.column(aside[0])) if aside else default_names(len(body))
    return Table(
        source,
        names,
        len(samples),
        partial(text_rows, body, samples, decimal),
        decimal,
        notes=("variables in rows",),
        not_samples=tuple(header[k] or f"column {k + 1}" for k in aside[1:]),
        locate=lambda row: f"sample {listed([header[samples[row]] or row + 1])}",
        spelt=partial(spelt_row, body, samples),
    )


def _head(rows: Rows, source: str, options: Options) -> list[list[str]]:
    """The first rows, at the width that most rows have. The header may lack its corner, as R writes it."""
    widths = rows.widths
    if widths.max() > MOST_VARIABLES:
        raise InputError(f"{source} has more than {MOST_VARIABLES:,} columns, the limit: save a part of it")
    width = int(widths[np.argmax(np.bincount(widths)[widths])] if len(widths) > 2 else widths[-1])
    top, *below = rows.part(0, _HEAD)
    _check_widths(rows.part(1, _HEAD), width, source)
    if len(top) == width - 1 and not any(row[width - 1] for row in below):
        width -= 1
    if len(top) == width - 1 and options.header is not False and len({row[0] for row in below}) == len(below):
        top = ["", *top]
    else:
        _check_widths(rows.part(0, 1), width, source)
    return [row[:width] for row in (top, *below)]


def _commented_header(rows: Rows, width: int) -> list[str] | None:
    """The names in a lone comment above values between spaces, where numpy.savetxt writes them."""
    if rows.separator != " " or len(rows.titles) != 1 or not rows.titles[0].startswith("#"):
        return None
    names = clean_names(rows.titles[0].lstrip("#").split())
    return names if len(names) == len(set(names)) == width else None


def _check_widths(rows: Rows, width: int, source: str) -> None:
    """Every row has `width` cells, and perhaps empty ones after them."""
    one_empty = (rows.widths == width + 1) & (
        np.frombuffer(rows.data, np.uint8)[rows.stops - 1] == ord(rows.joiner)
    )
    odd = rows.take((rows.widths != width) & ~one_empty)
    for line, cells in zip(odd.lines, odd, strict=True):
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{source}, line {line}: {counted(len(cells), 'cell')} where most rows have "
                f"{width:,}, starting '{listed(cells, 3)}'. Complete or delete the line, or quote text that "
                "holds a separator"
            )


def _decimal_mark(body: Rows) -> str:
    """A comma, where most fractions have one and it cannot be the one that groups thousands, as in 1,234."""
    if body.joiner == ",":
        return "."
    sample = body.sample(200).records()
    text = body.joiner.join(record[:1000].decode(errors="ignore") for record in sample)
    cells = set(map(str.strip, text.split(body.joiner)))
    fractions = {cell: found["mark"] for cell in cells if (found := _DECIMAL.fullmatch(cell))}
    commas = [cell for cell, mark in fractions.items() if mark == ","]
    # Where semicolons separate cells, it is because the comma is taken.
    taken = body.separator == ";"
    if 2 * len(commas) > len(fractions):
        return "," if taken or not all(map(THOUSANDS.fullmatch, commas)) else "."
    return "," if taken and groups_digits(cells, ".") else "."
