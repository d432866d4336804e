"""The ways in which tables write a binary variable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnisi.tables.columns import Column, look_up

_NEGATIONS = ("un", "in", "dis", "non", "non-", "not ", "no ")
_AFFIRMING = re.compile(r"\+|alt|correct|high|mut(ant|ated)?|right|.*\b(yes|true)\b.*|ja?|evet|igen|да|так")


@dataclass(frozen=True)
class Coding:
    """The spellings of inactive (spin -1) and of active (spin +1), as `Column.keys` gives them."""

    inactive: tuple[float | str, ...]
    active: tuple[float | str, ...]

    @classmethod
    def of_pair(cls, pair: Sequence[float | str]) -> "Coding":
        """For any two values in order. The second is active, unless the first is the one that affirms."""
        first, second = pair
        affirms = isinstance(first, str) and (
            _AFFIRMING.fullmatch(first) or any(second == no + first for no in _NEGATIONS)
        )
        return cls((second,), (first,)) if affirms else cls((first,), (second,))

    def covers(self, column: Column) -> bool:
        spellings = self.inactive + self.active
        return column.levels <= len(spellings) and all(key in spellings for key in column.keys)

    def signs(self, column: Column) -> np.ndarray:
        """Each level's spin, or 0 where this coding does not know it."""
        return np.array([(key in self.active) - (key in self.inactive) for key in column.keys], np.int8)

    def spins(self, column: Column) -> np.ndarray:
        return look_up(np.append(self.signs(column), np.int8(0)), column.codes)

    def __str__(self) -> str:
        inactive, active = ("/".join(map(_written, keys)) for keys in (self.inactive, self.active))
        return f"{active} is active (+1) and {inactive} is inactive (-1)"


def _written(key: float | str) -> str:
    return key if isinstance(key, str) else f"{key:.12g}"


ZERO_ONE = Coding((0,), (1,))
PLUS_MINUS = Coding((-1,), (1,))
CODINGS = (
    ZERO_ONE,
    PLUS_MINUS,
    Coding((1,), (2,)),
    Coding(("n", "no"), ("y", "yes")),
    Coding(("f", "false"), ("t", "true")),
    Coding(("nay",), ("yea",)),
    Coding(("absent",), ("present",)),
    Coding(("off",), ("on",)),
    Coding(("unchecked",), ("checked",)),
)
BINARY_WORDS = {key for coding in CODINGS for key in coding.inactive + coding.active if isinstance(key, str)}
