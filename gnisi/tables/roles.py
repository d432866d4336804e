"""Deciding what each column is for: a binary variable, a graded one that needs a cut, or metadata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NoReturn

import numpy as np

from gnisi.tables.codings import CODINGS, Coding
from gnisi.tables.columns import Column
from gnisi.tables.header import describes_samples
from gnisi.tables.kinds import (
    MOST_STEPS,
    NUMBER_IN_ANOTHER_STYLE,
    USUAL_STEPS,
    Kind,
    code_for_no_answer,
    in_order,
    is_code,
    is_key,
    kind_of,
    nearest_signs,
    scale_steps,
    stray_levels,
)
from gnisi.tables.options import Options
from gnisi.tables.table import Table
from lazygraph.support.errors import InputError
from lazygraph.support.wording import listed, shortened


@dataclass(frozen=True)
class Graded:
    """A numeric variable, which is active above a cut."""


@dataclass(frozen=True)
class Aside:
    """A column that is not fitted, and why."""

    reason: str


Role = Coding | Graded | Aside

_NEVER_FITTED = {Kind.TEXT: "text", Kind.ID: "row labels", Kind.EMPTY: "no values"}
_METADATA = "metadata (--columns '*' NAME fits one)"
_SET_THE_CUT = "Set the cut with --threshold T (active above T) or --quantile Q"


def assign_roles(
    table: Table, columns: Sequence[Column], named: Sequence[bool], options: Options
) -> list[Role]:
    """Each column's role, judged beside the others. One that the user `named` is never taken for metadata."""
    codings = _codings(columns, options)
    if table.in_memory and all(codings[0].covers(column) for column in columns):
        # A frame of nothing but spins was made to be fitted whole, whatever its columns are called.
        named = [chosen or column.levels == 2 for chosen, column in zip(named, columns, strict=True)]
    # pandas and R write their row labels, repeated or not, under empty names.
    unnamed = len(list(takewhile(lambda column: not column.name, columns)))
    kinds = [
        Kind.ID if k < unnamed else kind_of(c, codings, k == 0, not (named[k] or table.by_position))
        for k, c in enumerate(columns)
    ]
    judge = _Judge(table, options, codings, list(zip(columns, kinds, strict=True)))
    return [judge.role(*each) for each in zip(columns, kinds, named, strict=True)]


def refuse_code(table: Table, column: Column) -> None:
    """Stop at a value that looks like a code for no answer."""
    if code := code_for_no_answer(column):
        raise InputError(
            f"{table.source}: column {column} has {code:g}, far from its other values. Pass "
            f"--missing={code:g} if that means no answer, or name the column in --columns if it is a value"
        )


def _codings(columns: Sequence[Column], options: Options) -> list[Coding]:
    """The usual codings, and any other pair of values, such as 0 and 255, that most variables have.

    The most used come first: a column of 1s is active among 0/1 columns, and inactive among 1/2 columns.
    """
    voters = [
        c
        for c in columns
        if c.levels > 1 and not describes_samples(c.name) and (len(c.numbers) or c.levels <= 3)
    ]
    codings = list(CODINGS)
    for pair, count in Counter(tuple(c.keys) for c in voters if c.levels == 2).most_common(1):
        if 2 * count > max(len(voters), 2) and _pair_is_coding(pair, options):
            codings.append(Coding.of_pair(pair))
    few = [column for column in voters if column.levels <= MOST_STEPS]
    return sorted(codings, key=lambda coding: -sum(map(coding.covers, few)))


class _Judge:
    """What the table as a whole is like, which settles the columns that could be read in two ways."""

    def __init__(
        self, table: Table, options: Options, codings: list[Coding], columns: list[tuple[Column, Kind]]
    ) -> None:
        self.table, self.options, self.codings = table, options, codings
        voters = [(c, kind) for c, kind in columns if c.levels > 1 and not describes_samples(c.name)]
        binary, strays, scales, continuous = (
            [c for c, kind in voters if kind is wanted]
            for wanted in (Kind.BINARY, Kind.STRAY, Kind.SCALE, Kind.CONTINUOUS)
        )
        stepped = strays + scales
        # Counts run from zero and peter out, each at a top of its own. The items of a scale share theirs.
        tops = {
            c.numbers[-1]
            for c in stepped
            if c.whole and not c.numbers[0] and c.counts[-1] <= 2 + c.observed / 50
        }
        self.of_counts = len(tops) > 2 and all(c.whole and c.numbers[0] >= 0 for c in stepped + continuous)
        # Even a few yes/no items are the subject of a table that also records several measurements.
        self.discrete = len(binary + stepped) >= max(2, len(continuous) / 3)
        self.of_scales = self.discrete and len(scales) > len(binary + strays)
        self.has_small_scales = any(map(scale_steps, scales))
        self.needs_cut = bool(strays) or self.has_small_scales or self.of_scales
        self.steps = {key for c in stepped for key in c.keys} if len(stepped) > len(binary) else set()
        self.of_fractions = 2 * sum(not c.whole for c in continuous) > len(continuous)
        self.first = columns[0][0] if columns else None

    def role(self, column: Column, kind: Kind, named: bool) -> Role:
        if kind in (Kind.EMPTY, Kind.ID) and not self.table.by_position:
            return Aside(_NEVER_FITTED[kind])
        if not named and describes_samples(column.name):
            return Aside(_NEVER_FITTED.get(kind, _METADATA))
        # An item where everyone answered 1 or 2 is still on the same scale as its neighbours.
        on_scale = kind is Kind.BINARY and not column.words and set(column.keys) <= self.steps
        if on_scale and self.options.threshold is not None:
            return Graded()
        if coding := next((coding for coding in self.codings if coding.covers(column)), None):
            return coding
        if named and column.levels == 2 and _pair_is_coding(column.keys, self.options):
            return Coding.of_pair(column.keys)
        if kind is Kind.TEXT:
            if column.levels <= USUAL_STEPS and {-1, 1} <= set(self.codings[0].signs(column).tolist()):
                self._refuse_word(column, Kind.STRAY)  # The other items' two answers, and more.
            if named or self.table.by_position:
                self._refuse(column, f"holds text ({listed(column.words, 3)}), which cannot be a spin")
            return Aside(_NEVER_FITTED[kind])
        if not named and self._is_metadata(column, kind):
            if not self.table.by_position:
                return Aside(_METADATA)
            if not self.options.sets_cut:
                self._refuse(column, f"is not binary, unlike the others. {_SET_THE_CUT}")
        if column.words:
            self._refuse_word(column, kind)
        if kind is not Kind.CONTINUOUS and not self.options.sets_cut:
            self._refuse_without_cut(column, kind)
        if not (named or self.of_counts):
            refuse_code(self.table, column)
        return Graded()

    def _is_metadata(self, column: Column, kind: Kind) -> bool:
        if kind not in (Kind.CONTINUOUS, Kind.SCALE):
            return False
        if is_code(column) and not self.table.by_position:
            return True
        if kind is Kind.SCALE and in_order(column) and not self.of_scales:
            return True
        if is_key(column) and self.of_fractions and not self.table.by_position:
            consecutive = column.numbers[-1] - column.numbers[0] == column.levels - 1
            if consecutive or column is self.first:
                return True
        if self.of_counts:  # The cut that the small counts need is meant for the large ones too.
            return False
        if kind is Kind.CONTINUOUS:
            # A cut that no scale or stray value needs can only be meant for the continuous columns.
            return self.discrete and (self.needs_cut or not self.options.sets_cut)
        if self.of_scales:
            return self.has_small_scales and not scale_steps(column)
        return self.discrete and (column.levels > USUAL_STEPS or not scale_steps(column))

    def _refuse_word(self, column: Column, kind: Kind) -> NoReturn:
        odd = np.arange(len(column.numbers), column.levels)
        if kind is Kind.STRAY:
            odd = np.flatnonzero(nearest_signs(column, self.codings) == 0)
        word, where = self._first_of(column, odd)
        if NUMBER_IN_ANOTHER_STYLE.fullmatch(word) and kind is Kind.DIRTY:
            fix = "Say which mark is the decimal one with --decimal, and save numbers without digit grouping"
        else:
            fix = f"Correct it, or pass --missing='{word}' if it means missing"
        expected = "neither of its two values" if kind is Kind.STRAY else "not a finite number"
        self._refuse(column, f"has '{word}' at {where}, which is {expected}. {fix}")

    def _refuse_without_cut(self, column: Column, kind: Kind) -> NoReturn:
        values = listed(column.labels(), 13)
        if kind is Kind.SCALE:
            self._refuse(column, f"is a scale ({values}), so where to cut it is your choice. {_SET_THE_CUT}")
        value, where = self._first_of(column, stray_levels(column, self.codings))
        self._refuse(
            column,
            f"is not binary: it has {values}, with {value} first at {where}. {_SET_THE_CUT}, "
            f"or pass --missing={value} if that means missing",
        )

    def _first_of(self, column: Column, levels: np.ndarray) -> tuple[str, str]:
        row = int(np.isin(column.codes, levels).argmax())
        return shortened(column.label(column.codes[row])), self.table.locate(row)

    def _refuse(self, column: Column, problem: str) -> NoReturn:
        raise InputError(f"{self.table.source}: column {column} {problem}. --exclude leaves a column out")


def _pair_is_coding(pair: Sequence[float | str], options: Options) -> bool:
    """Two words are, and two numbers are unless the user has set a cut. A number and a word are a typo."""
    words = sum(isinstance(key, str) for key in pair)
    return words == 2 or (words == 0 and not options.sets_cut)
