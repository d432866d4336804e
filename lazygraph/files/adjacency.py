"""Adjacency matrices in delimited text, with names above, beside, on both sides or on neither."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from lazygraph.files.cells import MISSING, counts_up, is_word, number
from lazygraph.files.margins import has_totals
from lazygraph.files.nodes import brief
from lazygraph.files.numbers import plain_numbers
from lazygraph.files.rows import Rows
from lazygraph.files.titles import titled_ends
from lazygraph.networks.listing import Listing, matrix_listing
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted

# An edge list seldom has more columns of numbers than two ends, a weight and a time.
WIDEST_LIST = 4


def is_matrix(rows: Rows, source: str, header: bool | None) -> bool:
    """Whether the rows are a matrix, even a broken one, rather than an edge list."""
    width = _width(rows)
    rows = rows.part(0, 2 * width + 5000)  # Enough to show that a long list is no square.
    above, beside = _margins(rows, header)
    size = width - beside
    sample = [rows[k][beside:][:60] for k in range(above, min(len(rows), 60))]
    values = [number(cell) for row in sample for cell in row if cell.lower() not in MISSING]
    numeric = values.count(None) <= 0.15 * len(values)
    square = len(rows) - above == size
    # Names that match on both sides settle it, and so does a lone row too wide for an edge.
    if above and beside and square and numeric and _same(rows[0][-size:], _side(rows, above)):
        return True
    if len(rows) == 1 and width > WIDEST_LIST:
        return True
    if not numeric or not values or (above and titled_ends(rows[0])):
        return False
    if sample and _wordy([cell for row in sample for cell in row[:1]]):  # A second column of names.
        return False
    binary = set(values) <= {0, 1, None}
    if not square:  # A broken matrix, unless its first column repeats as an edge list's does.
        repeats = len(set(_side(rows, above))) < len(rows) - above
        return size > 2 and (
            binary or (size > WIDEST_LIST and not (repeats and (beside or len(rows) > 2 * size)))
        )
    if size > WIDEST_LIST or (binary and (size > 2 or not beside)):
        return True
    # What is left is a square of at most four by four, which only its values can decide.
    if any(len(row) != size for row in sample):
        return False
    cells = np.array([[number(cell) or 0 for cell in row] for row in sample])
    symmetric, hollow = (cells == cells.T).all(), not cells.diagonal().any()
    if (symmetric and hollow) or (size > 2 and (cells[:, :2] % 1).any()):
        return True
    if size > 2 and (symmetric or hollow or size == WIDEST_LIST):
        raise InputError(
            f"{source} could be a {size} by {size} matrix or a list of {size} edges: "
            "say which with --format matrix or --format edges (format= in Python)"
        )
    return False


def read_matrix(rows: Rows, source: str, header: bool | None) -> Listing:
    """The network whose adjacency matrix is `rows`. An empty cell is a zero, and so is NA on the diagonal."""
    above, beside = _margins(rows, header)
    size = _width(rows) - beside
    if len(rows) - above != size:
        raise InputError(
            f"{source}, line {rows.lines[-1]}: an adjacency matrix is square, but this ends after "
            f"{counted(len(rows) - above, 'row')} of {size:,} columns. "
            "For an edge list, pass --format edges"
        )
    names, position = _names(rows, source, above, beside)
    matrix, blanks = _cells(rows.part(above), beside, np.array(position), source)
    notes: tuple[str, ...] = (f"Took {counted(blanks, 'empty cell')} as no edge.",) if blanks else ()
    if has_totals(names[-1], matrix.tocsr()):
        notes += (f"Skipped the row and the column {brief(names[-1])}, which hold sums.",)
        matrix, names = matrix.tocsr()[:-1, :-1], names[:-1]
    return replace(matrix_listing(matrix, names), notes=notes)


def _cells(body: Rows, beside: int, position: np.ndarray, source: str) -> tuple[sparse.coo_array, int]:
    """The matrix whose row `position[k]` is `body[k]`, and how many of its cells are empty."""
    size = len(body)
    if len(ragged := body.take(body.widths != size + beside)):
        raise InputError(
            f"{source}, line {ragged.lines[0]}: this row of the matrix has {ragged.widths[0] - beside:,} "
            f"cells, not {size:,}"
        )
    places, weights, blanks, done = [], [], 0, 0
    for block in plain_numbers(body, beside + np.arange(size)):
        for k in np.flatnonzero(~np.isfinite(block).all(axis=1)).tolist():
            row = done + k
            if np.isinf(block[k]).any():
                cells = body[row][beside:]
                block[k] = _written(cells, position[row], beside, f"{source}, line {body.lines[row]}")
            empty = np.isnan(block[k])
            blanks += int(empty.sum()) - int(empty[position[row]])
            block[k, empty] = 0
        found = np.flatnonzero(block != 0)
        places.append(done * size + found)
        weights.append(block.take(found))
        done += len(block)
    sources, targets = np.divmod(np.concatenate(places), size)
    return sparse.coo_array((np.concatenate(weights), (position[sources], targets)), (size, size)), blanks


def _written(cells: list[str], diagonal: int, beside: int, place: str) -> list[float | None]:
    """A row that has more than plain numbers, such as TRUE or 1,5. An empty cell is NaN."""
    if cells[diagonal].lower() in MISSING:
        cells[diagonal] = ""
    known = {cell: number(cell) if cell else np.nan for cell in dict.fromkeys(cells)}
    for cell, value in known.items():
        if value is None:
            column = cells.index(cell) + beside + 1
            raise InputError(f"{place}, column {column}: {brief(cell)} is not a number; 0 is no edge")
    return [known[cell] for cell in cells]


def _width(rows: Rows) -> int:
    """The commonest length of a row; the longer one in a tie, since a header may lack its corner."""
    widths = Counter(rows.part(0, 60).widths.tolist())
    return max(widths, key=lambda width: (widths[width], width))


def _side(rows: Rows, above: int) -> list[str]:
    return rows.part(above).column(0)


def _same(top: list[str], side: list[str]) -> bool:
    return sorted(map(str.casefold, top)) == sorted(map(str.casefold, side))


def _wordy(cells: list[str]) -> bool:
    """Whether most cells are names rather than values."""
    return 2 * sum(map(is_word, cells)) > len(cells)


def _margins(rows: Rows, header: bool | None) -> tuple[int, int]:
    """How many rows of names lie above the cells, and how many columns of them beside: 0 or 1 of each."""
    top, width, side = rows[0], _width(rows), _side(rows, 1)
    if header is not False and side:
        cornerless = len(top) == width - 1
        cornered = not top[0] or (len(side) == width - 1 and (header or is_word(top[0])))
        names = top[not cornerless :]
        if (cornerless or cornered) and (_same(names, side) or counts_up(side) or _named_by_r(names, side)):
            return 1, 1
    if header is None:
        # pandas heads unnamed columns with their numbers. With three, a zero diagonal must bear that out.
        numbered = len(side) == width and counts_up(top)
        hollow = (
            width == 3 and numbered and all(number("".join(rows[k + 1][k : k + 1])) == 0 for k in range(3))
        )
        # One row more than a square, of distinct cells.
        extra = len(side) == width == len(set(top)) > WIDEST_LIST
        header = bool(side) and (_wordy(top[1:] or top) or (numbered and width > 3) or hollow or extra)
    return int(header), int(width > 1 and _wordy(_side(rows, header)))


def _named_by_r(top: list[str], side: list[str]) -> bool:
    """R rewrites a column's name where it could not be a variable's, and leaves the row's as it is."""
    rewritten = [re.sub(r"\W", ".", re.sub(r"\A(?=\d)", "X", name)) for name in side]
    return top == rewritten


def _names(rows: Rows, source: str, above: int, beside: int) -> tuple[Sequence[Hashable], list[int]]:
    """The nodes, and the position among them of each row."""
    size = len(rows) - above
    top = rows[0][-size:] if above else None
    side = _side(rows, above) if beside else None
    if above and len(rows[0]) not in (size, size + beside):
        raise InputError(f"{source}, line {rows.lines[0]}: there are {len(rows[0])} names for {size} columns")
    for names in filter(None, (top, side)):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{source}: {count} nodes are named {brief(name)}: give each its own name")
    if top and side and _same(top, side):
        spell = str if set(top) == set(side) else str.casefold
        index = {spell(name): k for k, name in enumerate(top)}
        if len(index) == size:
            return top, [index[spell(name)] for name in side]
    if top and side and (_named_by_r(top, side) or counts_up([name.lstrip("VX") for name in top])):
        top = None
    if top and side and not counts_up(side):
        strays = set(side) - set(top)
        k = next(k for k, name in enumerate(side) if name in strays)
        raise InputError(
            f"{source}, line {rows.lines[above + k]}: no column is named {brief(side[k])}, as this row is"
        )
    return top or side or range(size), list(range(size))
