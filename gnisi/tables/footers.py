"""Rows below a table that are no samples: notes and totals."""

import re

import numpy as np

from gnisi.tables.columns import as_number
from lazygraph.files.text import JOINER, Rows

_SUMMARY = re.compile(r"[\0 ]*(grand total|totals?|sum|mean|average):? *\0", re.IGNORECASE)
_NOTE = re.compile(r"[\0 ]*+(?:[#*!`]|[^\0\s]+: |[^\0\s]+ [^\0\s]+ [^\0\s]+ )[^\0]*[\0 ]*")


def count_notes(rows: Rows) -> int:
    """How many of the last rows are a lone cell with a remark or a sentence, such as `Source: our survey`."""
    if rows.records[0].count(JOINER) == 0:
        return 0
    last = range(len(rows) - 1, len(rows) // 2, -1)
    return next((count for count, k in enumerate(last) if not _NOTE.fullmatch(rows.records[k])), 0)


def summary_row(records: list[str]) -> str | None:
    """What the last row is, if its label or its last two numbers show that it sums up the others."""
    above = records[:-1]
    if label := _SUMMARY.match(records[-1]):
        return None if any(map(_SUMMARY.match, above[:-2])) else f"row '{label[1]}'"
    # Parsing every row is slow, so first see that the numbers outweigh the rows just above them.
    last = _sums(records[-1:])
    if len(above) < 10 or (np.abs(last) < np.maximum(3, np.abs(_sums(above[-3:])))).any():
        return None
    return "row of totals" if np.allclose(_sums(above), last, rtol=1e-4) else None


def _sums(records: list[str]) -> np.ndarray:
    ends = (record.rsplit(JOINER, 2)[-2:] for record in records)
    return np.sum([[as_number(cell) or 0 for cell in cells] for cells in ends], axis=0)
