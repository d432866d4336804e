"""Columns from rows of text. Short answers are looked up, numbers are parsed in bulk, and the rest stays."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from gnisi.tables.columns import Spelt
from lazygraph.files.numbers import NUMBER, plain_numbers
from lazygraph.files.rows import Rows, leading_bytes

_SAMPLED_ROWS = 200
_MOST_ANSWERS = 16  # In one column.
_MOST_SPELLINGS = 120  # In all columns, so that a code fits a byte.
_UNKNOWN = 127
_GAPS = (
    b"",
    b"NA",
    b"NaN",
    b"nan",
    b"N/A",
    b"#N/A",
    b"null",
    b"NULL",
    b"?",
    b".",
)  # The usual missing marks.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash.


def text_columns(rows: Rows, decimal: str, at: Sequence[int]) -> list[Any]:
    """What `Column.parse` takes, for each of the columns `at`."""
    found: dict[int, Any] = {}
    for read in (_answers, partial(_measurements, decimal=decimal), _strings):
        if left := sorted(set(at) - found.keys()):
            found |= read(rows, np.array(left))
    return [found[k] for k in at]


def spelt_column(rows: Rows, at: int) -> Any:
    """One column's cells as they are written, numbers too."""
    return (_answers(rows, np.array([at])) or _strings(rows, np.array([at])))[at]


def spelt_row(rows: Rows, samples: np.ndarray, at: int) -> Any:
    return next(rows.part(at, at + 1).strings(samples))


def text_rows(rows: Rows, samples: np.ndarray, decimal: str, at: Sequence[int]) -> Iterator[Any]:
    """What `Column.parse` takes, for each of the rows `at`, whose cells are in the columns `samples`."""
    if not len(wanted := np.unique(at)):
        return iter(())
    blocks = plain_numbers(rows.take(wanted), samples, decimal, _GAPS)
    values = dict(zip(wanted.tolist(), chain.from_iterable(blocks), strict=True))
    return (spelt_row(rows, samples, k) if np.isinf(values[k]).any() else values[k] for k in at)


def _measurements(rows: Rows, at: np.ndarray, decimal: str) -> dict[int, np.ndarray]:
    """The columns that hold nothing but plain numbers and gaps."""
    first, number = rows[0], re.compile(NUMBER[decimal])
    at = at[[bool(number.fullmatch(first[k][:64])) or first[k].encode() in _GAPS for k in at]]
    if not len(at):
        return {}
    values, plain, done = np.empty((len(at), len(rows))), np.ones(len(at), bool), 0
    for block in plain_numbers(rows, at, decimal, _GAPS):
        values[:, done : done + len(block)] = block.T
        done += len(block)
        if (odd := np.isinf(block)).any():
            plain &= ~odd.any(axis=0)
            if not plain.any():
                break
    values.flags.writeable = False  # So that the columns can share it.
    return {int(at[k]): values[k] for k in np.flatnonzero(plain)}


def _strings(rows: Rows, at: np.ndarray) -> dict[int, Any]:
    import pyarrow as pa

    if at.tolist() == [0]:
        return {0: rows.labels()}
    blocks = []
    for block in rows.strings(at):
        by_column = np.arange(len(block)).reshape(-1, len(at)).T
        blocks.append((block.take(by_column.ravel()), by_column.shape[1]))
    return {
        int(at[k]): pa.concat_arrays([block.slice(k * n, n) for block, n in blocks]) for k in range(len(at))
    }


def _answers(rows: Rows, at: np.ndarray) -> dict[int, Spelt]:
    """The columns whose every cell is one of the few short spellings that a sample of the rows shows."""
    sampled = np.sort(
        np.vstack([leading_bytes(*cells) for cells in rows.sample(_SAMPLED_ROWS).spans(at)]), axis=0
    )
    few = (np.count_nonzero(np.diff(sampled, axis=0), axis=0) < _MOST_ANSWERS) & (sampled[-1] < 256**7)
    known = np.unique(sampled[:, few])
    if not 0 < len(known) <= _MOST_SPELLINGS:
        return {}
    # Of two spellings in one slot, one is lost, and its columns are left to Arrow.
    code_in, key_in = np.full(2**16, _UNKNOWN, np.int8), np.zeros(2**16, np.uint64)
    code_in[_slots(known)], key_in[_slots(known)] = np.arange(len(known)), known
    codes, done = np.empty((few.sum(), len(rows)), np.int8), 0
    for cells in rows.spans(at[few]):
        keys = leading_bytes(*cells)
        slots = _slots(keys)
        block = code_in.take(slots)
        block[key_in.take(slots) != keys] = _UNKNOWN
        codes[:, done : done + len(block)] = block.T
        done += len(block)
    spellings = [key.to_bytes(8, "little").rstrip(b"\0").decode() for key in known.tolist()]
    return {
        k: Spelt(c, spellings) for k, c in zip(at[few].tolist(), codes, strict=True) if c.max() < _UNKNOWN
    }


def _slots(keys: np.ndarray) -> np.ndarray:
    return (keys * _GOLDEN >> np.uint64(48)).view(np.int64)
