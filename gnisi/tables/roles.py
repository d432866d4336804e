"""Deciding what each column is: a binary variable, a graded one that needs a cut, or metadata."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NoReturn

import numpy as np

from gnisi.tables.codings import CODINGS, Coding
from gnisi.tables.columns import Column
from gnisi.tables.header import describes_samples
from gnisi.tables.options import Options
from gnisi.tables.table import Table
from gnisi.tables.wording import counted, listed, shortened
from lazygraph.support.errors import InputError

_NUMBER_IN_ANOTHER_STYLE = re.compile(r"[+-]?\d{1,30}([.,' ]\d{3}){0,9}([.,]\d+)?")


@dataclass(frozen=True)
class Graded:
    """A numeric variable, which is active above a cut."""


@dataclass(frozen=True)
class Aside:
    """A column that is not fitted, and the plural noun that says why."""

    reason: str


Role = Coding | Graded | Aside


class _Kind(Enum):
    BINARY = auto()
    STRAY = auto()  # Binary but for a few cells, or with a third value.
    SCALE = auto()  # A few small steps, such as Likert answers.
    CONTINUOUS = auto()
    DIRTY = auto()  # Numbers, and words among them.
    TEXT = auto()
    ID = auto()
    EMPTY = auto()


_NEVER_FITTED = {_Kind.TEXT: "text", _Kind.ID: "row labels", _Kind.EMPTY: "no values"}


def assign_roles(
    table: Table, columns: Sequence[Column], named: Sequence[bool], options: Options
) -> list[Role]:
    """Each column's role, judged beside the others. A column that the user `named` is never set aside."""
    kinds = [
        _kind(column, first=k == 0, named=named[k] or table.by_position) for k, column in enumerate(columns)
    ]
    _refuse_second_header(table, columns)
    judge = _Judge(table, options, list(zip(columns, kinds, strict=True)))
    return [
        judge.role(column, kind, by_name) for column, kind, by_name in zip(columns, kinds, named, strict=True)
    ]


class _Judge:
    """What the table as a whole is like, which settles the columns that could be read in two ways."""

    def __init__(self, table: Table, options: Options, columns: list[tuple[Column, _Kind]]) -> None:
        self.table, self.options = table, options
        voters = [(c, kind) for c, kind in columns if c.levels > 1 and not describes_samples(c.name)]
        count = Counter(kind for _, kind in voters)
        binary, scales = count[_Kind.BINARY] + count[_Kind.STRAY], count[_Kind.SCALE]
        discrete = binary + scales
        # Even a few yes/no items are the subject of a table that also records several measurements.
        self.mostly_discrete = discrete >= 2 and 3 * discrete >= count[_Kind.CONTINUOUS]
        self.mostly_scales = self.mostly_discrete and scales > binary
        self.needs_cut = scales + count[_Kind.STRAY] > 0
        stepped = [c for c, kind in voters if kind in (_Kind.SCALE, _Kind.STRAY)]
        self.steps = {key for c in stepped for key in c.keys} if len(stepped) > count[_Kind.BINARY] else set()
        used = Counter(
            coding for c, kind in voters if kind is _Kind.BINARY for coding in CODINGS if coding.covers(c)
        )
        self.codings = sorted(CODINGS, key=lambda coding: -used[coding])  # A column of 1s follows the others.
        # Two values of any kind, such as 0 and 255, are a coding where every variable uses them.
        others = [c for c, kind in voters if c.levels == 2 or kind not in _NEVER_FITTED]
        pairs = {tuple(c.keys) if c.levels == 2 else None for c in others}
        self.shared_pair = pairs.pop() if len(pairs) == 1 else None

    def role(self, column: Column, kind: _Kind, named: bool) -> Role:
        if kind is _Kind.BINARY:
            # An item where everyone answered 1 or 2 is still on the same scale as its neighbours.
            if not column.words and set(column.keys) <= self.steps and self.options.threshold is not None:
                return Graded()
            return next(coding for coding in self.codings if coding.covers(column))
        two_valued = len(column.words) == 2 == column.levels or (
            len(column.numbers) == 2 == column.levels and not self.options.sets_cut
        )
        if two_valued and (named or tuple(column.keys) == self.shared_pair):
            return Coding((column.keys[0],), (column.keys[1],))
        if kind is _Kind.EMPTY and self.table.by_position:
            return self.codings[0]
        if kind in _NEVER_FITTED:
            if (named or self.table.by_position) and kind is _Kind.TEXT:
                self._refuse(column, f"holds text ({listed(column.words, 3)}), which cannot be a spin")
            return Aside(_NEVER_FITTED[kind])
        if not named and self._is_metadata(column, kind):
            if self.table.by_position:
                self._refuse(
                    column, "is not binary, unlike the others. Set its cut with --quantile or --threshold"
                )
            return Aside("numeric metadata")
        if column.words:
            self._refuse_word(column, kind)
        if kind is not _Kind.CONTINUOUS and not self.options.sets_cut:
            self._refuse_without_cut(column, kind)
        return Graded()

    def _is_metadata(self, column: Column, kind: _Kind) -> bool:
        if self.table.by_position and self.options.sets_cut:
            return False
        if describes_samples(column.name):
            return True
        if kind is _Kind.CONTINUOUS:
            # A cut that no scale or stray value needs can only be meant for the continuous columns.
            return self.mostly_discrete and (self.needs_cut or not self.options.sets_cut)
        if kind is _Kind.SCALE and not self.mostly_scales:
            return (self.mostly_discrete and column.levels > 7) or _in_order(column)
        return False

    def _refuse_word(self, column: Column, kind: _Kind) -> NoReturn:
        odd = _odd_levels(column) if kind is _Kind.STRAY else np.arange(len(column.numbers), column.levels)
        word, where = self._first_of(column, odd)
        if _NUMBER_IN_ANOTHER_STYLE.fullmatch(word):
            fix = "Say which mark is the decimal one with --decimal, and save numbers without digit grouping"
        else:
            fix = f"Correct it, or pass --missing='{word}' if it means missing"
        expected = "neither of its two values" if kind is _Kind.STRAY else "not a finite number"
        self._refuse(column, f"has '{word}' at {where}, which is {expected}. {fix}")

    def _refuse_without_cut(self, column: Column, kind: _Kind) -> NoReturn:
        values = listed(column.labels(), 11)
        cut = "--threshold T (active above T) or --quantile Q"
        if kind is _Kind.SCALE:
            self._refuse(
                column, f"is a scale ({values}), so where to cut it is your choice. Set the cut with {cut}"
            )
        value, where = self._first_of(column, _odd_levels(column))
        self._refuse(
            column,
            f"is not binary: it has {values}, with {value} first at {where}. Set the cut with {cut}, "
            f"or pass --missing={value} if that means missing",
        )

    def _first_of(self, column: Column, levels: np.ndarray) -> tuple[str, str]:
        row = int(np.isin(column.codes, levels).argmax())
        return shortened(column.label(column.codes[row])), self.table.locate(row)

    def _refuse(self, column: Column, problem: str) -> NoReturn:
        raise InputError(f"{self.table.source}: column {column} {problem}. --exclude leaves a column out")


def _kind(column: Column, first: bool, named: bool) -> _Kind:
    if not column.levels:
        return _Kind.EMPTY
    if any(coding.covers(column) for coding in CODINGS):
        return _Kind.BINARY
    if not named and _labels_rows(column, first):
        return _Kind.ID
    if column.levels <= 8 and _nearest_coding(column):
        return _Kind.STRAY
    numeric = column.counts[: len(column.numbers)]
    if column.words:
        styled = all(map(_NUMBER_IN_ANOTHER_STYLE.fullmatch, column.words))
        return _Kind.DIRTY if styled or 2 * numeric.sum() > column.observed else _Kind.TEXT
    small = (column.numbers >= -5) & (column.numbers <= 10)
    whole = column.numbers == np.round(column.numbers)
    steps = small if column.levels <= 7 and column.observed >= 3 * column.levels else small & whole
    # A tenth may lie off the scale, as a code such as 99 for "no answer" does.
    is_scale = 3 <= column.levels <= 13 and numeric[steps].sum() >= 0.9 * column.observed
    return _Kind.SCALE if is_scale else _Kind.CONTINUOUS


def _labels_rows(column: Column, first: bool) -> bool:
    """Whether every row has its own value, and the column is unnamed, counts the rows, or leads in order."""
    if column.levels < len(column.codes) or column.levels < 3:
        return False
    if column.words:
        return not len(column.numbers) or not column.name or describes_samples(column.name)
    steps = np.diff(column.numbers)
    whole = bool((column.numbers == np.round(column.numbers)).all())
    if first and (not column.name or (column.levels >= 10 and _in_order(column) and whole)):
        return True
    return column.levels > 11 and bool(np.allclose(steps, steps[0], atol=0)) and (first or _in_order(column))


def _in_order(column: Column) -> bool:
    codes = column.codes[column.codes >= 0]
    return len(codes) >= 10 and bool((codes[1:] >= codes[:-1]).all())


def _nearest_coding(column: Column) -> Coding | None:
    """The coding of a column that is binary but for a fifth of its cells, or but for one more word."""
    coding = max(CODINGS, key=lambda coding: column.counts[coding.signs(column) != 0].sum())
    signs = coding.signs(column)
    third_word = len(column.words) == column.levels == 3 and sorted(signs) == [-1, 0, 1]
    few_odd = (signs == 0).sum() <= 2 or bool(column.words)
    return (
        coding
        if third_word or (few_odd and column.counts[signs != 0].sum() >= 0.8 * column.observed)
        else None
    )


def _odd_levels(column: Column) -> np.ndarray:
    coding = _nearest_coding(column)
    assert coding is not None
    return np.flatnonzero(coding.signs(column) == 0)


def _refuse_second_header(table: Table, columns: Sequence[Column]) -> None:
    """Units or a second row of names put a word of their own at the top of every column of numbers."""
    numeric = [column for column in columns if len(column.numbers)]
    worded = [c for c in numeric if len(c.words) == 1 and c.codes[0] == c.levels - 1 and c.counts[-1] == 1]
    if len(worded) > 1 and 2 * len(worded) > len(numeric):
        raise InputError(
            f"{table.source}, {table.locate(0)}: text ({listed((c.words[0] for c in worded), 3)}) stands "
            f"above {counted(len(worded), 'column')} of numbers, like units or a second header. "
            "Keep one row of names"
        )
