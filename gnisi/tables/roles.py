"""Deciding what each column is for: a binary variable, a graded one that needs a cut, or metadata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from gnisi.tables.codings import CODINGS, Coding
from gnisi.tables.columns import Column
from gnisi.tables.header import describes_samples
from gnisi.tables.kinds import (
    NUMBER_IN_ANOTHER_STYLE,
    USUAL_STEPS,
    Kind,
    in_order,
    kind_of,
    scale_steps,
    stray_levels,
)
from gnisi.tables.options import Options
from gnisi.tables.table import Table
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed, shortened


@dataclass(frozen=True)
class Graded:
    """A numeric variable, which is active above a cut."""


@dataclass(frozen=True)
class Aside:
    """A column that is not fitted, and why."""

    reason: str


Role = Coding | Graded | Aside

_NEVER_FITTED = {Kind.TEXT: "text", Kind.ID: "row labels", Kind.EMPTY: "no values"}
_SET_THE_CUT = "Set the cut with --threshold T (active above T) or --quantile Q"


def assign_roles(
    table: Table, columns: Sequence[Column], named: Sequence[bool], options: Options
) -> list[Role]:
    """Each column's role, judged beside the others. One that the user `named` is never taken for metadata."""
    kinds = [kind_of(c, k == 0, not (named[k] or table.by_position)) for k, c in enumerate(columns)]
    _refuse_second_header(table, columns)
    judge = _Judge(table, options, list(zip(columns, kinds, strict=True)))
    return [judge.role(*each) for each in zip(columns, kinds, named, strict=True)]


class _Judge:
    """What the table as a whole is like, which settles the columns that could be read in two ways."""

    def __init__(self, table: Table, options: Options, columns: list[tuple[Column, Kind]]) -> None:
        self.table, self.options = table, options
        voters = [(c, kind) for c, kind in columns if c.levels > 1 and not describes_samples(c.name)]
        binary, strays, scales, continuous = (
            [c for c, kind in voters if kind is wanted]
            for wanted in (Kind.BINARY, Kind.STRAY, Kind.SCALE, Kind.CONTINUOUS)
        )
        stepped = strays + scales
        # Even a few yes/no items are the subject of a table that also records several measurements.
        self.discrete = len(binary + stepped) >= max(2, len(continuous) / 3)
        self.of_scales = self.discrete and len(scales) > len(binary + strays)
        self.has_small_scales = any(map(scale_steps, scales))
        self.needs_cut = bool(strays) or self.has_small_scales or self.of_scales
        self.steps = {key for c in stepped for key in c.keys} if len(stepped) > len(binary) else set()
        # A column of 1s is active among 0/1 columns, and inactive among 1/2 columns.
        used = Counter(coding for c in binary for coding in CODINGS if coding.covers(c))
        self.codings = sorted(CODINGS, key=lambda coding: -used[coding])
        # Two values of any kind, such as 0 and 255, are a coding where every variable uses them.
        pairs = {
            tuple(c.keys) if c.levels == 2 else ()
            for c, kind in voters
            if c.levels == 2 or kind not in _NEVER_FITTED
        }
        if len(pairs) == 1 and (pair := pairs.pop()) and len(voters) > 1 and not binary:
            self.codings += [Coding(pair[:1], pair[1:])] if _pair_is_coding(pair, options) else []

    def role(self, column: Column, kind: Kind, named: bool) -> Role:
        if kind in (Kind.EMPTY, Kind.ID) and not self.table.by_position:
            return Aside(_NEVER_FITTED[kind])
        if not named and describes_samples(column.name):
            return Aside(_NEVER_FITTED.get(kind, "metadata"))
        # An item where everyone answered 1 or 2 is still on the same scale as its neighbours.
        on_scale = kind is Kind.BINARY and not column.words and set(column.keys) <= self.steps
        if on_scale and self.options.threshold is not None:
            return Graded()
        if coding := next((coding for coding in self.codings if coding.covers(column)), None):
            return coding
        if named and column.levels == 2 and _pair_is_coding(column.keys, self.options):
            return Coding((column.keys[0],), (column.keys[1],))
        if kind is Kind.TEXT:
            if named or self.table.by_position:
                self._refuse(column, f"holds text ({listed(column.words, 3)}), which cannot be a spin")
            return Aside(_NEVER_FITTED[kind])
        if not named and self._is_metadata(column, kind):
            if not self.table.by_position:
                return Aside("metadata")
            if not self.options.sets_cut:
                self._refuse(column, f"is not binary, unlike the others. {_SET_THE_CUT}")
        if column.words:
            self._refuse_word(column, kind)
        if kind is not Kind.CONTINUOUS and not self.options.sets_cut:
            self._refuse_without_cut(column, kind)
        return Graded()

    def _is_metadata(self, column: Column, kind: Kind) -> bool:
        if kind is Kind.CONTINUOUS:
            # A cut that no scale or stray value needs can only be meant for the continuous columns.
            return self.discrete and (self.needs_cut or not self.options.sets_cut)
        if kind is not Kind.SCALE:
            return False
        if self.of_scales:
            return self.has_small_scales and not scale_steps(column)
        return in_order(column) or (
            self.discrete and (column.levels > USUAL_STEPS or not scale_steps(column))
        )

    def _refuse_word(self, column: Column, kind: Kind) -> NoReturn:
        odd = stray_levels(column) if kind is Kind.STRAY else np.arange(len(column.numbers), column.levels)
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
        value, where = self._first_of(column, stray_levels(column))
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
