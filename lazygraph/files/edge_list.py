"""Edge lists in delimited text: two names a row, then any attributes."""

import ast
import re
from dataclasses import dataclass, replace
from itertools import compress, count

import numpy as np
import pyarrow as pa

from lazygraph.files.cells import (
    MISSING,
    THOUSANDS,
    all_numbers,
    groups_digits,
    is_word,
    mostly_numbers,
    number,
)
from lazygraph.files.header import find_ends, shared_names
from lazygraph.files.nodes import MOST_NODES, TUPLE, Entry, brief, check_size, mixed_listing
from lazygraph.files.preamble import header_is_title, nodes_among_titles
from lazygraph.files.rows import Rows
from lazygraph.files.text import unguarded
from lazygraph.files.titles import is_tie, sides
from lazygraph.networks.listing import Listing
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

MOST_COLUMNS = 200
WEIGHTS = ("weight", "weights", "w", "value", "count", "strength", "score", "frequency", "freq", "n")

_GAP_MARKS = frozenset(["NA", "NaN", "nan"])
_REAL = re.compile(r"\d+(\.\d+)?(e\+\d\d)?")
_NETWORKX_ROW = re.compile(rf"^\s*({TUPLE}|\S+)\s+({TUPLE}|\S+)\s+(.*)")
_CYTOSCAPE_EDGE = re.compile(r"(.{1,500}?) \([^()]*\) (.+)")


@dataclass(frozen=True)
class _Table:
    """The columns of an edge list, below any header."""

    sources: list[str]
    targets: list[str]
    others: dict[str, list[str]]
    lines: np.ndarray
    source: str
    separator: str

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {problem}")


def read_edge_list(rows: Rows, source: str, header: bool | None) -> Listing:
    """The network listed in `rows`. A row with one name declares a node that has no edge."""
    notes: list[str] = []
    columns, lines = _columns(rows, source), rows.lines
    top, body = [column[0] for column in columns], [column[1:] for column in columns]
    if len(rows[0]) == len(top) - 1 > 1 and is_word(top[0]) and _has_row_numbers(body):
        top = ["", *top[:-1]]  # R writes no corner above them.
    if {"interaction", "shared interaction", "shared name"} <= set(top):
        # Cytoscape's edge table has the ends only in an edge's name: `a (binds) b`.
        found = [_CYTOSCAPE_EDGE.fullmatch(name) for name in body[top.index("shared name")]]
        ends = [[match[k] if match else "" for match in found] for k in (1, 2)]
        top, body = ["source", "target", *top], ends + body
    titled = header
    if header and header_is_title(rows.titles, top, body):
        header = False
    header, (i, j) = find_ends(top, body, header, f"{source}, line {lines[0]}", rows.separator == ",", notes)
    if header:
        notes.append(f"Line {lines[0]} is a header: edges run from {brief(top[i])} to {brief(top[j])}.")
        columns, lines = body, lines[1:]
        if top[i] in body[i]:  # Joined files repeat their header.
            first, *records = rows.records()
            kept = [record != first for record in records]
            columns, lines = [list(compress(column, kept)) for column in body], lines[kept]
    else:
        top = [""] * len(top)
        if j > 1:
            notes.append(f"Edges run from column {i + 1} to column {j + 1}, which have names in common.")
        if len(top) > j + 1 and mostly_numbers(columns[j + 1]) and any(map(number, columns[j + 1])):
            top[j + 1] = "weight"
    others: dict[str, list[str]] = {}
    for k, name in enumerate(top):
        if k not in (i, j) and (name or k) and any(columns[k]):
            others[name if name and name not in others else f"column {k + 1}"] = columns[k]
    targets = _without_gap_marks(columns[i], columns[j], notes)
    sources, targets = _sides_apart(columns[i], targets, sides(top, (i, j)), notes)
    table = _Table(sources, targets, others, lines, source, rows.separator)
    if rows.separator == " " and not header:
        _check_third_words(table)
    if lone := nodes_among_titles(rows.titles, table.sources, table.targets, source, header or titled):
        notes.append(
            f"Took {counted(len(lone), 'word')} above the edges as a node, starting {brief(lone[0])}."
        )
    nodes, pairs = _number_nodes(table, lone, notes)
    edge = _edge_rows(table, nodes, pairs, notes)
    numeric = [name for name, cells in others.items() if name.casefold() == "weight" or mostly_numbers(cells)]
    weight = next((name for known in WEIGHTS for name in numeric if name.casefold() == known), "weight")
    edge_data = {name: _values(table, name, name == weight)[edge] for name in others}
    if weight not in edge_data:
        weight = _tie_column(len(nodes), pairs[edge], edge_data) or weight
    return Listing(nodes, pairs[edge], True, (), edge_data, tuple(notes), weight)


def read_networkx_list(text: str, source: str) -> Listing:
    """The list that `networkx.write_edgelist` writes, whose rows end in a Python dictionary.

    networkx's own reader passes over a row that is cut short, and names no line in its errors.
    """
    index: dict[str, int] = {}
    entries: list[Entry] = []
    for line, row in enumerate(text.split("\n"), 1):
        if row.strip():
            try:
                ((u, v, rest),) = _NETWORKX_ROW.findall(row)
                literal = re.sub(r"\bnp\.\w+\(", "(", rest[:100_000])  # As in np.float64(0.5).
                data = {} if rest == "{}" else dict(ast.literal_eval(literal))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
                raise InputError(f"{source}, line {line}: expected two names and {{attributes}}") from error
            entries.append((index.setdefault(u, len(index)), index.setdefault(v, len(index)), True, data))
    return replace(mixed_listing(list(index), (), entries), notes=("Read as networkx's edge list.",))


def _columns(rows: Rows, source: str) -> list[list[str]]:
    """At least two columns, with short rows filled out. A row that is longer than is usual is an error."""
    widths = rows.widths
    found, counts = np.unique(widths[widths > 1], return_counts=True)
    width = max(
        int(found[counts.argmax()]) if len(found) else 2, int(widths[0]) if rows.separator != " " else 0
    )
    if width == 2 and any(number(rows[k][2]) is not None for k in np.flatnonzero(widths == 3).tolist()):
        width = 3  # Only some edges have a weight.
    if width > MOST_COLUMNS or width * len(rows) > 10 * widths.sum() + 10**6:
        line = rows.lines[int(np.argmax(widths >= width))]
        raise InputError(f"{source}, line {line}: {width:,} cells are too many for an edge")
    long = rows.take(widths > width)
    for line, cells in zip(long.lines, long, strict=True):
        if any(cells[width:]):
            raise InputError(
                f"{source}, line {line}: there are {len(cells)} cells, where other rows have "
                f"{width}. A row is one edge; put quotes around a name that holds the separator. "
                "If a row is a node and all its neighbours, pass --format adjlist"
            )
    # A name that recurs is then one object, which takes less memory and is hashed once.
    encoded = pa.concat_arrays(list(rows.strings(np.arange(width)))).dictionary_encode()
    codes = np.from_dlpack(encoded.indices).reshape(-1, width).T
    if len(encoded.dictionary) > 2 * MOST_NODES:
        # Whichever two columns are the ends, one has this many names. One name may be spelt in two ways.
        names = sorted(np.count_nonzero(np.bincount(column)) for column in codes)[1]
        if width == 2 or names > 1.5 * MOST_NODES:
            raise InputError(f"{source} has more than {MOST_NODES:,} nodes, the limit: save a part of it")
    texts = np.array(list(map(str.strip, encoded.dictionary.to_pylist())), object)
    return [texts[column].tolist() for column in codes]


def _has_row_numbers(body: list[list[str]]) -> bool:
    """Whether the first column counts the rows, or some of them, and leaves two columns that can be ends."""
    first = body[0]
    if not all(map(str.isdecimal, first)) or len(set(first)) < len(first):
        return False
    counts = first == [str(k + 1) for k in range(len(first))] and "." not in "".join(body[2])
    return len(first) > 1 and (counts or shared_names(body, (1, 2))[1] > shared_names(body, (0, 1))[1])


def _without_gap_marks(sources: list[str], targets: list[str], notes: list[str]) -> list[str]:
    """The targets, without the NA that R and pandas write beside a node that has no edge.

    NA may be a name. It is none among numbers, or as the only partner of each of several sources.
    """
    for mark in sorted(_GAP_MARKS.intersection(targets)):
        alone = {u for u, v in zip(sources, targets, strict=True) if v == mark}
        linked = {end for pair in zip(sources, targets, strict=True) if pair[1] != mark for end in pair}
        among_numbers = len(linked) > 5 and all(map(_REAL.fullmatch, linked))
        if among_numbers or (len(alone) > 1 and linked and linked.isdisjoint({mark, *alone})):
            targets = ["" if name == mark else name for name in targets]
            notes.append(f"Took the target {mark} as an empty cell, not as a node.")
    return targets


def _sides_apart(
    sources: list[str], targets: list[str], kinds: list[str] | None, notes: list[str]
) -> list[list[str]]:
    """Both columns. Where people and things are each numbered, user 1 is not movie 1."""
    shared = {*sources} & {*targets} - {""} if kinds else set()
    if not (kinds and shared and all(map(_REAL.fullmatch, shared))):
        return [sources, targets]
    notes.append(f"The two sides are numbered separately, so names start with {kinds[0]} or {kinds[1]}.")
    return [
        [name and f"{kind} {name.removesuffix('.0')}" for name in names]
        for kind, names in zip(kinds, (sources, targets), strict=True)
    ]


def _tie_column(count: int, pairs: np.ndarray, columns: dict[str, np.ndarray]) -> str | None:
    """In a list of every pair, the column that says which are edges: by its title, or as a lone 0/1 one."""
    needed = count * (count - 1) // 2
    if not 3 <= needed <= len(pairs) or len(np.unique(pairs @ (count, 1))) < len(pairs):
        return None
    if len(np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]) @ (count, 1))) < needed:
        return None
    for name, column in columns.items():
        values = set(column) - {None}
        if (is_tie(name) and 0 in values) or (len(columns) == 1 and values == {0, 1}):
            return name
    return None


def _check_third_words(table: _Table) -> None:
    """Between spaces and with no header, a third word may be the rest of a name. A kind of edge recurs."""
    cells = table.others.get("column 3", [])
    split_names = len(table.sources) > 2 and len(table.others) > 1 and len(starts := {*table.sources}) == 1
    if split_names and starts in ({*cells}, {*table.targets}):
        raise table.error(
            0, f"every name starts with {brief(table.sources[0])}: put quotes around names that hold spaces"
        )
    if any(map(is_word, cells)) and (not all(cells) or len(set(cells)) > max(2, len(cells) // 4)):
        k = next(k for k, cell in enumerate(cells) if is_word(cell))
        raise table.error(
            k,
            f"{brief(cells[k])} follows two names, and is not a weight. Put quotes around names that hold "
            "spaces, or add a header such as: source target kind",
        )


def _number_nodes(table: _Table, lone: list[str], notes: list[str]) -> tuple[list[str], np.ndarray]:
    """The names in order of appearance, and each row's ends as positions among them: -1 for an empty cell."""
    ends = lone + [""] * (2 * len(table.sources))
    ends[len(lone) :: 2], ends[len(lone) + 1 :: 2] = table.sources, table.targets
    # One pass gives each cell the place where its text first stands.
    first: dict[str, int] = {}
    places = np.fromiter(map(first.setdefault, ends, count()), np.int64, len(ends))
    check_size(len(first) - ("" in first), table.source)
    spelling = {name: unguarded(name) if name[0] == "'" else name for name in first if name}
    # numpy writes node numbers with a decimal point, pandas too in a column that has a gap, and R as 1e+05.
    pointed = [name for name in spelling if "." in name or "e+" in name]
    if pointed and all(
        _REAL.fullmatch(name) and float(name) % 1 == 0 and float(name) < 2**53 for name in spelling
    ):
        spelling |= {name: str(int(float(name))) for name in pointed}
        notes.append("Node numbers written like 2.0 or 1e+05 are read as whole numbers.")
    index = {name: k for k, name in enumerate(dict.fromkeys(spelling.values()))}
    if alike := len(index) - len({name.casefold().rstrip(".") for name in index}):
        notes.append(
            f"Kept {counted(alike, 'name')} apart from another that differs only in case or a full stop."
        )
    position = np.empty(len(ends), np.int64)
    position[list(first.values())] = [index[spelling[name]] if name else -1 for name in first]
    return list(index), position[places[len(lone) :]].reshape(-1, 2)


def _edge_rows(table: _Table, nodes: list[str], pairs: np.ndarray, notes: list[str]) -> np.ndarray:
    """Which rows are edges. Each of the rest must declare a node, and not be what is left of an edge."""
    edge: np.ndarray = pairs.min(axis=1) >= 0
    if edge.all():
        return edge
    if not edge.any() and len(nodes) > 1 and all(re.fullmatch(r"\w+(->|--?|:)\w+", node) for node in nodes):
        raise table.error(0, f"{brief(nodes[0])} looks like an edge: give its --separator")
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
    mark = "." if table.separator == ";" else ","  # Semicolons are used where the comma is the decimal mark.
    if mark in "".join(cells) and groups_digits(set(cells), mark) and mostly_numbers(cells):
        cells = [cell.replace(mark, "") if THOUSANDS.fullmatch(cell) else cell for cell in cells]
    if (plain := all_numbers(cells)) is not None:
        return plain
    values = {cell: number(cell) for cell in dict.fromkeys(cells)}
    word = next((cell for cell, value in values.items() if value is None and is_word(cell)), None)
    if word is None:
        return np.array([values[cell] for cell in cells], object if None in values.values() else float)
    if numeric:
        raise table.error(cells.index(word), f"the {name} {brief(word)} is not a number")
    return np.array([cell or None for cell in cells], object)
