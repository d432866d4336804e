"""What a cell of an edge list or a matrix holds: a number, a word or nothing."""

import math
import re

import numpy as np

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."])

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_GROUPING = re.compile(r"(?<=\d)[,' \xa0\u202f](?=\d{3}(\D|$))")


def number(cell: str) -> float | None:
    """The value of a cell, if it has a finite one. A lone comma after any points is a decimal mark.

    >>> number("1,5"), number("1,234.5"), number("TRUE"), number("nan")
    (1.5, 1234.5, 1.0, None)
    """
    text = cell.replace("−", "-")
    if text.count(",") == 1 and text.index(",") > text.rfind("."):
        text = text.replace(".", "").replace(",", ".")
    try:
        value = float(_GROUPING.sub("", text))
    except ValueError:
        return _TRUTH.get(cell.lower())
    return value if math.isfinite(value) and "_" not in text else None


def plain_numbers(cells: list[str]) -> np.ndarray | None:
    """The cells' values in one pass, if all are finite numbers in the usual style."""
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def is_word(cell: str) -> bool:
    """Whether a cell is filled with something other than a number."""
    return cell.lower() not in MISSING and number(cell) is None


def mostly_numbers(cells: list[str]) -> bool:
    """Whether numbers outnumber words in the first cells of a column."""
    return sum(map(is_word, cells[:200])) < sum(number(cell) is not None for cell in cells[:200])
