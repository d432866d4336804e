"""Edge lists in delimited text: two names a row, then any attributes."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from lazygraph.files.cells import MISSING, is_word, mostly_numbers, number
from lazygraph.files.header import end_columns, has_header
from lazygraph.files.nodes import Entry, brief, mixed_listing
from lazygraph.files.text import JOINER, Rows
from lazygraph.networks.simple import Listing
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

MOST_COLUMNS = 200
WEIGHTS = ("weight", "weights", "w", "value", "count", "strength", "score", "frequency", "freq", "n")

_REAL = re.compile(r"\d+(\.\d+(e\+\d\d)?)?")


@dataclass(frozen=True)
class _Table:
    """The columns of an edge list, below any header."""

    sources: list[str]
    targets: list[str]
    others: dict[str, list[str]]
    lines: list[int]
    source: str

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {problem}")


def read_edge_list(rows: Rows, source: str, header: bool | None) -> Listing:
    """The network listed in `rows`. A row with one name declares a node that has no edge."""
    notes: list[str] = []
    columns, lines = _columns(rows, source), rows.lines
    top = [column[0] for column in columns]
    if (
        len(rows) > 1
        and len(rows[0]) == len(top) - 1 > 1
        and columns[0][1:3] == ["1", "2"]
        and is_word(top[0])
    ):
        top = ["", *top[:-1]]  # R numbers its rows, and writes no corner above the numbers.
    if header is None:
        header = has_header(top, [column[1:] for column in columns], f"{source}, line {lines[0]}", notes)
    if header:
        i, j = end_columns(top)
        if "weight" in (top[i].lower(), top[j].lower()):
            raise InputError(f"{source}, line {lines[0]}: name the columns of the two ends source and target")
        notes.append(f"Line {lines[0]} is a header: edges run from {brief(top[i])} to {brief(top[j])}.")
        kept = [record != rows.records[0] for record in rows.records]  # Joined files repeat their header.
        columns, lines = [list(compress(column, kept)) for column in columns], list(compress(lines, kept))
    else:
        i, j, top = 0, 1, [""] * len(top)
        if len(top) > 2 and mostly_numbers(columns[2]) and any(map(number, columns[2])):
            top[2] = "weight"
    others: dict[str, list[str]] = {}
    for k, name in enumerate(top):
        if k not in (i, j) and (name or k) and any(columns[k]):
            others[name if name and name not in others else f"column {k + 1}"] = columns[k]
    table = _Table(columns[i], columns[j], others, lines, source)
    if rows.separator == " " and not header:
        _check_third_words(table)
    # Above a list of words with no header, a lone word is a node rather than a title.
    titles = () if header or mostly_numbers(table.sources) else rows.titles
    if lone := [title for title in titles if re.fullmatch(r"[^\s#%]+", title)]:
        notes.append(
            f"Took {counted(len(lone), 'word')} above the edges as a node, starting {brief(lone[0])}."
        )
    nodes, pairs = _number_nodes(table, lone, notes)
    edge = _edge_rows(table, nodes, pairs, notes)
    numeric = [name for name, cells in others.items() if name.casefold() == "weight" or mostly_numbers(cells)]
    weight = next((name for known in WEIGHTS for name in numeric if name.casefold() == known), "weight")
    interval = {"lower", "upper"} if {"coupling", "lower", "upper"} <= others.keys() else set()
    edge_data = {name: _values(table, name, name == weight or name in interval)[edge] for name in others}
    listing = Listing(nodes, pairs[edge], True, (), edge_data, tuple(notes), weight)
    return _clear_pairs(listing) if interval else listing


def read_networkx_list(text: str, source: str) -> Listing:
    """The list that `networkx.write_edgelist` writes, whose rows end in a Python dictionary.

    networkx's own reader passes over a row that is cut short, and names no line in its errors.
    """
    index: dict[str, int] = {}
    entries: list[Entry] = []
    for line, row in enumerate(text.split("\n"), 1):
        if row.strip():
            try:
                u, v, rest = row.split(None, 2)
                literal = re.sub(r"\bnp\.\w+\(", "(", rest[:100_000])  # As in np.float64(0.5).
                data = {} if rest == "{}" else dict(ast.literal_eval(literal))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
                raise InputError(f"{source}, line {line}: expected two names and {{attributes}}") from error
            entries.append((index.setdefault(u, len(index)), index.setdefault(v, len(index)), True, data))
    return replace(mixed_listing(list(index), (), entries), notes=("Read as networkx's edge list.",))


def _columns(rows: Rows, source: str) -> list[list[str]]:
    """At least two columns, with short rows filled out. A row that is longer than is usual is an error."""
    widths = np.array([record.count(JOINER) + 1 for record in rows.records])
    usual = Counter(widths[widths > 1].tolist()).most_common(1)
    width = max(usual[0][0] if usual else 2, int(widths[0]) if rows.separator != " " else 0)
    if width == 2 and any(number(rows[k][2]) is not None for k in np.flatnonzero(widths == 3).tolist()):
        width = 3  # Only some edges have a weight.
    if width > MOST_COLUMNS or width * len(rows) > 10 * widths.sum() + 10**6:
        line = rows.lines[int(np.argmax(widths >= width))]
        raise InputError(f"{source}, line {line}: {width:,} cells are too many for an edge")
    records = list(rows.records)
    for k in np.flatnonzero(widths != width).tolist():
        cells = rows[k]
        if any(cells[width:]):
            raise InputError(
                f"{source}, line {rows.lines[k]}: there are {len(cells)} cells, where other rows have "
                f"{width}. A row is one edge; put quotes around a name that holds the separator"
            )
        records[k] = JOINER.join((cells + [""] * width)[:width])
    flat = JOINER.join(records).split(JOINER)
    return [list(map(str.strip, flat[k::width])) for k in range(width)]


def _check_third_words(table: _Table) -> None:
    """Between spaces and with no header, a third word may be the rest of a name. A kind of edge recurs."""
    cells = table.others.get("column 3", [])
    if any(map(is_word, cells)) and (not all(cells) or len(set(cells)) > max(2, len(cells) // 4)):
        k = next(k for k, cell in enumerate(cells) if is_word(cell))
        raise table.error(
            k,
            f"{brief(cells[k])} follows two names, and is not a weight. Put quotes around names that hold "
            "spaces, or add a header such as: source target kind",
        )


def _number_nodes(table: _Table, lone: list[str], notes: list[str]) -> tuple[list[str], np.ndarray]:
    """The names in order of appearance, and each row's ends as positions among them: -1 for an empty cell."""
    ends = list(chain.from_iterable(zip(table.sources, table.targets, strict=True)))
    spelling = {name: name for name in dict.fromkeys(chain(lone, ends)) if name}
    # numpy writes node numbers with a decimal point, and so does pandas in a column that has a gap.
    pointed = [name for name in spelling if "." in name]
    if pointed and all(
        _REAL.fullmatch(name) and float(name) % 1 == 0 and float(name) < 2**53 for name in spelling
    ):
        spelling |= {name: str(int(float(name))) for name in pointed}
        notes.append("Node numbers written with a decimal point, such as 2.0, are read as whole numbers.")
    index = {name: k for k, name in enumerate(dict.fromkeys(spelling.values()))}
    if alike := len(index) - len({name.casefold().rstrip(".") for name in index}):
        notes.append(
            f"Kept {counted(alike, 'name')} apart from another that differs only in case or a full stop."
        )
    position = {name: index[spelled] for name, spelled in spelling.items()} | {"": -1}
    return list(index), np.fromiter(map(position.__getitem__, ends), np.int64, len(ends)).reshape(-1, 2)


def _edge_rows(table: _Table, nodes: list[str], pairs: np.ndarray, notes: list[str]) -> np.ndarray:
    """Which rows are edges. Each of the rest must declare a node, and not be what is left of an edge."""
    edge: np.ndarray = pairs.min(axis=1) >= 0
    if edge.all():
        return edge
    linked = {nodes[k] for k in np.unique(pairs[edge])}
    alone = {int(k): nodes[pairs[k].max()] if pairs[k].max() >= 0 else "" for k in np.flatnonzero(~edge)}
    declared = set(alone.values())
    roll_call = linked <= declared  # Some files list all their nodes, then the edges.
    for k, name in alone.items():
        filled = any(
            cells[k].lower() not in MISSING and number(cells[k]) != 0 for cells in table.others.values()
        )
        unsplit = re.search("[\t;|]", name) or linked.intersection(re.split("[ ,]", name)) - {name}
        if not name or filled or (not roll_call and (unsplit or name in linked)):
            raise table.error(k, f"an edge needs two names, but this row has only {brief(name)}")
    first = table.lines[min(alone)]
    notes.append(
        f"Took {counted(len(declared), 'name')} alone on a row as a node, the first on line {first}."
    )
    return edge


def _values(table: _Table, name: str, numeric: bool) -> np.ndarray:
    """A column as numbers if it has nothing else, and otherwise as text. None marks a gap."""
    cells = table.others[name]
    values = {cell: number(cell) for cell in dict.fromkeys(cells)}
    word = next((cell for cell, value in values.items() if value is None and is_word(cell)), None)
    if word is None:
        return np.array([values[cell] for cell in cells], object if None in values.values() else float)
    if numeric:
        raise table.error(cells.index(word), f"the {name} {brief(word)} is not a number")
    return np.array([cell or None for cell in cells], object)


def _clear_pairs(listing: Listing) -> Listing:
    """gnisi's edges.csv has a row for every pair. Its edges are the pairs whose coupling has a clear sign."""
    lower, upper = (listing.edge_data[name].astype(float) for name in ("lower", "upper"))
    clear = (lower > 0) | (upper < 0)
    note = (
        f"Of {len(clear):,} listed pairs, the edges are those whose coupling's interval excludes zero. "
        "gnisi's network.graphml holds its own selection."
    )
    edge_data = {name: values[clear] for name, values in listing.edge_data.items()}
    return Listing(listing.nodes, listing.pairs[clear], False, (), edge_data, (*listing.notes, note))
