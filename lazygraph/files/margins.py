"""What people write around a list of edges or a matrix: a title as wide as the table, notes and totals."""

import re
from dataclasses import replace

import numpy as np
from scipy import sparse

from lazygraph.files.cells import number
from lazygraph.files.nodes import brief
from lazygraph.files.rows import Rows

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|all", re.IGNORECASE)
_REMARK = re.compile(r"(sources?|notes?|data|credit|totals?): |\(?\d+ (rows|edges|links)\b", re.IGNORECASE)
_HEADERS = ({"source", "target"}, {"from", "to"})


def from_header(rows: Rows) -> Rows:
    """`rows` from the one that says `source` and `target`, where that is not the first but close to it."""
    head = list(rows.part(0, 6))
    found = (k for k, row in enumerate(head) if any(ends <= set(map(str.lower, row)) for ends in _HEADERS))
    start = next(found, 0)
    titles = tuple(" ".join(filter(None, row)) for row in head[:start])
    return replace(rows.part(start), titles=rows.titles + titles)


def without_remarks(rows: Rows, notes: list[str]) -> Rows:
    """Without last rows such as `Source: our survey`, `Total,78` or `78 edges`, whose words are no nodes."""
    while len(rows) > 3:
        cells = list(filter(None, rows[-1]))
        total = _TOTAL.fullmatch(cells[0]) and cells[1:] and all(number(x) is not None for x in cells[1:])
        word = next((cell for cell in cells if number(cell) is None), "")
        if not (total or _REMARK.match(" ".join(cells))) or word.encode() in rows.data[: rows.starts[-1]]:
            break
        notes.append(f"Skipped line {rows.lines[-1]}, below the table: {brief(' '.join(cells))}.")
        rows = rows.part(0, -1)
    return rows


def has_totals(last: object, matrix: sparse.csr_array) -> bool:
    """Whether a matrix's last row and column, named `last`, are its sums, as a cross-tabulation has them."""
    if matrix.shape[0] < 3 or not _TOTAL.fullmatch(str(last)):
        return False
    return all(
        np.allclose(side[:-1, :-1].sum(axis=1), side[:-1, -1:].sum(axis=1), 1e-3)
        for side in (matrix, matrix.T)
    )
