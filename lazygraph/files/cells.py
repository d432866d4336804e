"""What cells of text hold: numbers, words or nothing."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."])

THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+)")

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


def all_numbers(cells: list[str]) -> np.ndarray | None:
    """The cells' values in one pass, if all are finite numbers in the usual style."""
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def groups_digits(cells: Collection[str], mark: str) -> bool:
    """Whether `mark` sets off thousands: three digits always follow it, and hundreds go without it.

    >>> groups_digits(["1,234", "950"], ","), groups_digits(["1,234", "2,5"], ",")
    (True, False)
    """
    marked = [cell for cell in cells if mark in cell and number(cell.replace(mark, "")) is not None]
    hundreds = (len(cell) == 3 and cell.isdecimal() for cell in cells)
    return bool(marked) and all(map(THOUSANDS.fullmatch, marked)) and any(hundreds)


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells count from 0 or from 1, as the numbers of rows or columns do."""
    return any(list(cells) == [str(start + k) for k in range(len(cells))] for start in (0, 1))


def is_word(cell: str) -> bool:
    """Whether a cell is filled with something other than a number."""
    return cell.lower() not in MISSING and number(cell) is None


def mostly_numbers(cells: list[str]) -> bool:
    """Whether numbers outnumber words in the first cells of a column."""
    return sum(map(is_word, cells[:200])) < sum(number(cell) is not None for cell in cells[:200])
