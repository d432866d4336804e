"""Columns from rows of text. Short answers that recur are looked up, and other cells go through Arrow."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gnisi.tables.columns import Spelt
from lazygraph.files.rows import Rows

_SAMPLED_ROWS = 200
_MOST_ANSWERS = 16  # In one column.
_MOST_SPELLINGS = 120  # In all columns, so that a code fits a byte.
_UNKNOWN = 127
# For each length, what keeps a cell's own bytes out of the eight at its start.
_MASKS = np.array([256**length - 1 for length in range(9)], np.uint64)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash.


def text_columns(rows: Rows, at: Sequence[int]) -> list[Any]:
    """What `Column.parse` takes, for each of the columns `at`."""
    wanted = np.unique(at).astype(int)
    found: dict[int, Any] = _answers(rows, wanted) if len(wanted) else {}
    if len(others := np.setdiff1d(wanted, list(found)).astype(int)):
        found |= dict(zip(others.tolist(), _strings(rows, others), strict=True))
    return [found[k] for k in at]


def _strings(rows: Rows, at: np.ndarray) -> Iterator[Any]:
    import pyarrow as pa

    blocks = []
    for block in rows.strings(at):
        by_column = np.arange(len(block)).reshape(-1, len(at)).T
        blocks.append((block.take(by_column.ravel()), by_column.shape[1]))
    return (pa.concat_arrays([block.slice(k * n, n) for block, n in blocks]) for k in range(len(at)))


def _answers(rows: Rows, at: np.ndarray) -> dict[int, Spelt]:
    """The columns whose every cell is one of the few short spellings that a sample of the rows shows."""
    sampled = np.sort(np.vstack([_keys(*cells) for cells in rows.sample(_SAMPLED_ROWS).spans(at)]), axis=0)
    few = (np.count_nonzero(np.diff(sampled, axis=0), axis=0) < _MOST_ANSWERS) & (sampled[-1] <= _MASKS[7])
    known = np.unique(sampled[:, few])
    if not 0 < len(known) <= _MOST_SPELLINGS:
        return {}
    # Of two spellings in one slot, one is lost, and its columns are left to Arrow.
    code_in, key_in = np.full(2**16, _UNKNOWN, np.int8), np.zeros(2**16, np.uint64)
    code_in[_slots(known)], key_in[_slots(known)] = np.arange(len(known)), known
    codes, done = np.empty((few.sum(), len(rows)), np.int8), 0
    for cells in rows.spans(at[few]):
        keys = _keys(*cells)
        slots = _slots(keys)
        block = code_in.take(slots)
        block[key_in.take(slots) != keys] = _UNKNOWN
        codes[:, done : done + len(block)] = block.T
        done += len(block)
    spellings = [key.to_bytes(8, "little").rstrip(b"\0").decode() for key in known.tolist()]
    return {
        k: Spelt(c, spellings) for k, c in zip(at[few].tolist(), codes, strict=True) if c.max() < _UNKNOWN
    }


def _keys(text: bytes, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Each cell's first eight bytes as a number. Text has no NUL, so a shorter cell's number is its own."""
    words = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    return words.take(starts) & _MASKS.take(stops - starts, mode="clip")


def _slots(keys: np.ndarray) -> np.ndarray:
    return (keys * _GOLDEN >> np.uint64(48)).view(np.int64)
