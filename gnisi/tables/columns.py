"""One variable's cells, whatever format they came from: each is a number, a word or missing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gnisi.tables.spelling import MISSING_MARKS, as_number, number_of_key, word_key
from lazygraph.files.numbers import NUMBER
from lazygraph.support.wording import shortened

_FEW_LEVELS = 16
# ASCII with no padding or final stop. It has a letter that no number has.
_LABEL = r"^([!-~][ -~]*)?[A-DF-Za-df-z_]([ -~]*[!-\-/-~])?$"


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`. Where both are bytes, translating them is several times quicker than indexing."""
    if table.dtype != np.int8 or codes.dtype != np.int8:
        return table.take(codes)
    every = table.take(np.arange(256).astype(np.int8), mode="wrap")
    return np.frombuffer(codes.tobytes().translate(every.tobytes()), np.int8)


@dataclass(frozen=True, eq=False)
class Spelt:
    """Cell k is the text `spellings[codes[k]]`. The codes are bytes, and a spelling may go unused."""

    codes: np.ndarray
    spellings: Sequence[str]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.spellings, object)[self.codes]


@dataclass(frozen=True, eq=False)
class Column:
    """A variable's cells, and its levels: its distinct `numbers` in order, then its distinct `words`.

    Binary columns have two or three levels however many rows they have, so every decision about a column
    looks at its levels and their counts. The `cells` are its `codes` or, for measurements, whose codes are
    costly to find and seldom needed, its `values`.
    """

    name: str
    cells: np.ndarray
    numbers: np.ndarray
    words: tuple[str, ...] = ()

    @classmethod
    def parse(cls, name: str, cells: Any, decimal: str = ".") -> "Column":
        """From an Arrow array of strings, a one-dimensional array or Series, `Spelt` cells or a column."""
        if isinstance(cells, Column):
            return cells
        if isinstance(cells, Spelt):
            return cls._from_spelt(name, cells, decimal)
        if hasattr(cells, "dictionary_encode"):
            return cls._from_text(name, cells, decimal)
        return cls._from_values(name, cells)

    @classmethod
    def _from_levels(
        cls, name: str, codes: np.ndarray, numbers: np.ndarray, texts: dict[int, str], decimal: str = "."
    ) -> Self:
        """Merge raw levels that mean the same. Level k is `texts[k]` if given, and else `numbers[k]`."""
        numbers = numbers.copy()
        texts = texts | {int(k): str(numbers[k]) for k in np.flatnonzero(np.isinf(numbers))}
        keys = dict(zip(texts, map(word_key, texts.values()), strict=True))
        numbers[list(keys)] = np.nan
        for level in [level for level, key in keys.items() if key in MISSING_MARKS or not key[0].isalpha()]:
            if (number := number_of_key(keys[level], decimal)) is not None:
                numbers[level] = number
            if number is not None or keys[level] in MISSING_MARKS:
                del keys[level]
        spellings = {key: texts[level].strip() for level, key in keys.items()}
        if len(spellings) < len(keys):  # Of several spellings, the first in the alphabet stands for all.
            for level, key in keys.items():
                spellings[key] = min(spellings[key], texts[level].strip())
        known = ~np.isnan(numbers)
        distinct, index = np.unique(numbers[known] + 0, return_inverse=True)  # Adding 0 turns -0.0 into 0.0.
        position = {key: k for k, key in enumerate(sorted(spellings), len(distinct))}
        merged = np.full(len(numbers) + 1, -1, np.min_scalar_type(-len(numbers) - 1))
        merged[:-1][known] = index
        merged[list(keys)] = [position[key] for key in keys.values()]
        return cls(name, look_up(merged, codes), distinct, tuple(spellings[key] for key in position))

    @classmethod
    def _from_values(cls, name: str, values: Any) -> Self:
        # pandas refuses big-endian numbers, as FITS has.
        if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
            values = np.asarray(values).astype(values.dtype.newbyteorder("="))
        if values.dtype in (np.float32, np.float64) and (measured := cls._from_measurements(name, values)):
            return measured
        import pandas as pd

        try:
            codes, found = pd.factorize(values)
        except (TypeError, NotImplementedError):  # Lists and other nested cells are metadata, like any text.
            codes, found = pd.factorize(np.array([str(value) for value in values], object))
        levels = np.asarray(found)
        if levels.dtype.kind in "biuf":
            # Single precision is kept, so that spike times are binned with their own rounding error.
            return cls._from_levels(name, codes, levels.astype("f" if levels.dtype == "f" else "d"), {})
        texts = {
            k: v.decode(errors="replace") if isinstance(v, bytes) else str(v) for k, v in enumerate(levels)
        }
        return cls._from_levels(name, codes, np.full(len(levels), np.nan), texts)

    @classmethod
    def _from_measurements(cls, name: str, values: Any) -> Self | None:
        """The column, if its values are finite or missing, and too varied to be worth hashing."""
        cells = np.asarray(values)
        if len(set(np.fmax(cells[:: len(cells) // 40 + 1], -np.inf).tolist())) <= _FEW_LEVELS:
            return None
        if cells.flags.writeable or cells is not values:  # Its owner may change it later.
            cells = cells.copy()
        ordered = np.sort(cells)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        if math.isinf(ordered[0]) or math.isinf(ordered[-1]):
            return None
        first = np.ones(len(ordered), bool)
        np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
        numbers = ordered.compress(first)
        numbers += 0
        return cls(name, cells, numbers)

    @classmethod
    def _from_text(cls, name: str, cells: Any, decimal: str) -> Self:
        """Plain numbers are parsed in bulk, and only the rest one by one."""
        import pyarrow.compute as pc

        if labels := cls._from_labels(name, cells):
            return labels
        encoded = cells.dictionary_encode()
        levels = pc.utf8_trim_whitespace(encoded.dictionary)
        plain = pc.match_substring_regex(levels, f"^{NUMBER[decimal]}$").to_numpy(zero_copy_only=False)
        numbers = np.full(len(levels), np.nan)
        numbers[plain] = pc.replace_substring(levels.filter(plain), ",", ".").cast("float64").to_numpy()
        texts = dict(zip(np.flatnonzero(~plain).tolist(), levels.filter(~plain).to_pylist(), strict=True))
        return cls._from_levels(name, encoded.indices.to_numpy(), numbers, texts, decimal)

    @classmethod
    def _from_labels(cls, name: str, cells: Any) -> Self | None:
        """The column, if no two cells are alike and each is a word whose `word_key` is its lower case."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if len(cells[:100].unique()) < 100 or not pc.all(pc.match_substring_regex(cells, _LABEL)).as_py():
            return None
        keys = pc.ascii_lower(cells)
        order = pc.sort_indices(keys)
        keys = keys.take(order)
        missing = pc.is_in(keys, pa.array(list(MISSING_MARKS)))
        if pc.any(pc.equal(keys[1:], keys[:-1])).as_py() or pc.any(missing).as_py():
            return None
        codes = np.empty(len(cells), np.int32)
        codes[order.to_numpy()] = np.arange(len(cells))
        return cls(name, codes, np.empty(0), tuple(cells.take(order).to_numpy(zero_copy_only=False)))

    @classmethod
    def _from_spelt(cls, name: str, cells: Spelt, decimal: str) -> Self:
        codes = cells.codes.tobytes()
        texts = {k: text for k, text in enumerate(cells.spellings) if k in codes}
        return cls._from_levels(name, cells.codes, np.full(len(cells.spellings), np.nan), texts, decimal)

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> Self:
        """Several columns end to end, under the first one's name."""
        codes, numbers, start = [], [], 0
        texts: dict[int, str] = {}
        for part in parts:
            codes.append(np.where(part.codes < 0, -1, part.codes.astype(int) + start))
            numbers += [part.numbers, np.full(len(part.words), np.nan)]
            texts |= dict(enumerate(part.words, start + len(part.numbers)))
            start += part.levels
        return cls._from_levels(parts[0].name, np.concatenate(codes), np.concatenate(numbers), texts)

    @cached_property
    def levels(self) -> int:
        return len(self.numbers) + len(self.words)

    @property
    def _measured(self) -> bool:
        return self.cells.dtype.kind == "f"

    @cached_property
    def codes(self) -> np.ndarray:
        """Each cell's level, or -1 if it is missing."""
        if not self._measured:
            return self.cells
        return np.where(self.missing, -1, np.unique(self.cells, return_inverse=True)[1])

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.cells) if self._measured else self.cells < 0

    @cached_property
    def counts(self) -> np.ndarray:
        """How many cells each level has."""
        if self._measured:
            return np.unique(self.cells, return_counts=True)[1][: self.levels]
        if self.levels <= 8:  # Far quicker than widening the codes.
            return np.array([np.count_nonzero(self.codes == k) for k in range(self.levels)], int)
        return np.bincount(self.codes.astype(int) + 1, minlength=self.levels + 1)[1:]

    @property
    def observed(self) -> int:
        return int(self.counts.sum())

    @property
    def whole(self) -> bool:
        """Whether every value is a whole number."""
        ends = self.numbers[:3].tolist()  # These settle it for most measurements.
        return not self.words and all(map(float.is_integer, ends)) and not (self.numbers % 1).any()

    @cached_property
    def keys(self) -> list[float | str]:
        """The levels, in a form that can be compared across columns."""
        return [*self.numbers.tolist(), *map(word_key, self.words)]

    def label(self, level: int) -> str:
        """A level as the user would write it."""
        if level < len(self.numbers):
            return f"{self.numbers[level]:.12g}"
        return self.words[level - len(self.numbers)]

    def labels(self) -> list[str]:
        return [self.label(level) for level in range(self.levels)]

    def values(self) -> np.ndarray:
        """Each cell's number, or NaN."""
        if self._measured:
            return self.cells
        return np.concatenate([self.numbers, np.full(len(self.words) + 1, np.nan, self.numbers.dtype)])[
            self.codes
        ]

    def keep(self, rows: np.ndarray) -> "Column":
        """The given rows alone, without the levels that they lack."""
        return replace(self, cells=self.codes[rows])._without(())

    def marking_missing(self, marks: Iterable[str]) -> "Column":
        """With the user's own marks for missing, such as 99."""
        marked = {word_key(mark) if (number := as_number(mark)) is None else number for mark in marks}
        if marked and self._measured:
            found = np.isin(self.cells, [mark for mark in marked if isinstance(mark, float)])
            return self._from_values(self.name, np.where(found, np.nan, self.cells)) if found.any() else self
        return self._without([k for k, key in enumerate(self.keys) if key in marked]) if marked else self

    def _without(self, levels: Sequence[int]) -> "Column":
        kept = self.counts > 0
        kept[list(levels)] = False
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(self.codes.dtype)[self.codes]
        split = len(self.numbers)
        words = tuple(word for word, keep in zip(self.words, kept[split:], strict=True) if keep)
        return Column(self.name, codes, self.numbers[kept[:split]], words)

    def __str__(self) -> str:
        return f"'{shortened(self.name)}'"
