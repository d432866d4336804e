"""What a column looks like by itself."""

import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from gnisi.tables.codings import Coding
from gnisi.tables.columns import Column
from gnisi.tables.header import describes_samples

NUMBER_IN_ANOTHER_STYLE = re.compile(r"[+-]?\d{1,30}([.,' ]\d{3}){0,9}([.,]\d+)?")
_NO_ANSWER = (-9999, -999, -99, -88, -77, -9, 77, 88, 98, 99, 999, 9999)
MOST_STEPS = 13  # A scale from 0 to 10, and two codes such as 99 for "no answer".
USUAL_STEPS = 7


class Kind(Enum):
    BINARY = auto()
    STRAY = auto()  # Binary, but for some cells.
    SCALE = auto()  # A few steps, such as Likert answers.
    CONTINUOUS = auto()
    DIRTY = auto()  # Numbers, and words among them.
    TEXT = auto()
    ID = auto()
    EMPTY = auto()


def kind_of(column: Column, codings: Sequence[Coding], first: bool, may_label_rows: bool) -> Kind:
    if not column.levels:
        return Kind.EMPTY
    if any(coding.covers(column) for coding in codings):
        return Kind.BINARY
    if column.words and all(map(NUMBER_IN_ANOTHER_STYLE.fullmatch, column.words)):
        return Kind.DIRTY
    if may_label_rows and _labels_rows(column, first):
        return Kind.ID
    if column.levels <= MOST_STEPS and len(stray_levels(column, codings)):
        return Kind.STRAY
    if column.words:
        return Kind.DIRTY if 2 * column.counts[: len(column.numbers)].sum() > column.observed else Kind.TEXT
    if column.levels > MOST_STEPS:
        return Kind.CONTINUOUS
    repeats = column.levels <= USUAL_STEPS and column.observed >= 3 * column.levels
    small = 3 <= scale_steps(column) >= column.levels - 2
    return Kind.SCALE if column.levels >= 3 and (repeats or small) else Kind.CONTINUOUS


def scale_steps(column: Column) -> int:
    """How many levels are the small whole numbers that questionnaires use."""
    return int(np.isin(column.numbers, np.arange(-5, 11)).sum())


def nearest_signs(column: Column, codings: Sequence[Coding]) -> np.ndarray:
    """Each level's spin, or 0, by the coding that knows most of the cells."""
    return max(
        (coding.signs(column) for coding in codings), key=lambda signs: column.counts[signs != 0].sum()
    )


def stray_levels(column: Column, codings: Sequence[Coding]) -> np.ndarray:
    """The levels that keep a nearly binary column from being binary. Any other column has none."""
    signs = nearest_signs(column, codings)
    odd, both = np.flatnonzero(signs == 0), signs.min() < 0 < signs.max()
    share = column.counts[signs != 0].sum() / column.observed
    if column.words:  # F beside M is a sex, not "false" with strays.
        stray = (both and len(odd) == 1) or (share >= 0.8 and (both or len(column.numbers) > 0))
    else:  # 1, 2, 3 is a scale, but 0, 1, 99 is not.
        stray = len(odd) <= 2 and (share >= 0.8 or (both and scale_steps(column) == 2))
    return odd if stray else odd[:0]


def code_for_no_answer(column: Column) -> float | None:
    """A value such as 99 or -999 that lies far outside all the others, if there is one."""
    if not len(column.numbers) or {float(column.numbers[0]), float(column.numbers[-1])}.isdisjoint(
        _NO_ANSWER
    ):
        return None
    coded = np.isin(column.numbers, _NO_ANSWER)
    others = column.numbers[~coded]
    if len(others) < 3:
        return None
    low, high = float(others[0]), float(others[-1])
    reach = 2 * (high - low)
    floor = low - reach if low < 0 else max(low - reach, 0)  # Ages and counts are never negative.
    far = coded & ((column.numbers < floor) | (column.numbers > high + reach))
    return float(column.numbers[far][0]) if far.any() else None


def is_key(column: Column) -> bool:
    """Whether the column holds whole numbers, none of them twice, in too many rows for that to be chance."""
    return column.whole and column.levels == len(column.cells) > MOST_STEPS


def is_code(column: Column) -> bool:
    """Whether the numbers are dates such as 20240131, or too long to be anything but identifiers."""
    if not column.whole:
        return False
    years, months, days = column.numbers // 10_000, column.numbers // 100 % 100, column.numbers % 100
    dates = (abs(years - 2000) < 100) & (abs(months - 6.5) < 6) & (abs(days - 16) <= 15)
    return bool(dates.all() or column.numbers[0] > 2**53)


def in_order(column: Column) -> bool:
    """Whether the column never falls, as a date or a batch number does not."""
    codes = column.codes[column.codes >= 0]
    return len(codes) >= 10 and bool((codes[1:] >= codes[:-1]).all())


def _labels_rows(column: Column, first: bool) -> bool:
    """Whether no value repeats, and the column is text, a count of rows or a sorted key."""
    if column.levels < len(column.cells) or column.levels < 3:
        return False
    if not len(column.numbers):
        return True
    if column.words:
        return describes_samples(column.name)
    if first and column.whole and in_order(column):
        return True
    evenly_spaced = column.levels > MOST_STEPS and _even(column.numbers[:3]) and _even(column.numbers)
    return bool(evenly_spaced and (first or in_order(column)))


def _even(numbers: np.ndarray) -> bool:
    steps = numbers[1:] - numbers[:-1]
    return bool((abs(steps - steps[0]) <= 1e-5 * steps[0]).all())
