"""The rows of a table, as places in its text. Cells that nobody asks for are never split or copied."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lazygraph.support.errors import InputError

MOST_LINES = 20_000_000
LONGEST_LINE = 2**24

# Joins cells that may hold any separator. No text holds it, since `read_utf8` refuses it.
JOINER = "\0"

_BLOCK = 2**17  # Bytes that are worked on at once, so that every pass over them stays in the cache.
_END_OF_FILE = "\x1a"  # As old DOS programs mark it.
_LF, _CR = b"\n\r"
# For each length, what keeps a cell's own bytes out of the eight at its start.
_MASKS = np.array([256**length - 1 for length in range(9)], np.uint64)


@dataclass(frozen=True, eq=False)
class Rows:
    """Row k is the UTF-8 text `data[starts[k]:stops[k]]`: `widths[k]` cells, with a `joiner` between them.

    `rows[k]` is its cells without padding, and `lines[k]` its line in the file. `separator` is what the file
    had between cells, and `titles` are the lines that it had above the table.

    >>> rows = Rows.of_text(b"a;b\\r\\n ; \\r\\n1; 2;3", ";", "t.csv")
    >>> list(rows), rows.lines.tolist(), rows.widths.tolist()
    ([['a', 'b'], ['1', '2', '3']], [1, 3], [2, 3])
    """

    data: bytes
    joiner: str
    starts: np.ndarray
    stops: np.ndarray
    widths: np.ndarray
    lines: np.ndarray
    separator: str = ""
    titles: tuple[str, ...] = ()

    @classmethod
    def of_text(cls, data: bytes, joiner: str, source: str) -> Self:
        """The lines of `data` that have a filled cell. `source` names the text in errors."""
        text = np.frombuffer(data, np.uint8)
        starts, stops, joiners = _find_lines(text, ord(joiner), source)
        # The gap inside a CR LF is an empty line that has no number of its own.
        counted = np.ones(len(starts), bool)
        counted[1:-1] = (starts < stops)[1:-1] | (text[stops[:-2]] != _CR) | (text[stops[1:-1]] != _LF)
        rows = cls(data, joiner, starts, stops, joiners + 1, np.cumsum(counted))
        return rows.take(stops - starts > joiners)._filled()

    @classmethod
    def of_cells(cls, rows: Iterable[Iterable[str]], lines: Sequence[int] | np.ndarray, source: str) -> Self:
        """From each line's cells, and its number."""
        records = (JOINER.join(cells).replace("\n", " ").replace("\r", " ") for cells in rows)
        made = cls.of_text("\n".join(records).encode(errors="replace"), JOINER, source)
        return replace(made, lines=np.asarray(lines, int)[made.lines - 1])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> list[str]:
        return self._cells(self.data[self.starts[index] : self.stops[index]])

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._cells, self.records())

    def records(self) -> Iterator[bytes]:
        """Each row's text."""
        for k in range(0, len(self), 1000):
            starts, stops = self.starts[k : k + 1000].tolist(), self.stops[k : k + 1000].tolist()
            yield from [self.data[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def column(self, at: int) -> list[str]:
        """One of the first few columns, which every row has."""
        cells, joiner = [], self.joiner.encode()
        for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True):
            for _ in range(at):
                start = self.data.index(joiner, start) + 1
            end = self.data.find(joiner, start, stop)
            cells.append(self.data[start : stop if end < 0 else end].decode().strip())
        return cells

    def take(self, index: Any) -> Self:
        """The rows that a slice, a mask or rising positions select."""
        if isinstance(index, np.ndarray) and index.dtype == bool and index.all():
            return self
        fields = {name: getattr(self, name)[index] for name in ("starts", "stops", "widths", "lines")}
        return replace(self, **fields)

    def part(self, start: int, stop: int | None = None) -> Self:
        return self.take(slice(start, stop))

    def sample(self, count: int) -> Self:
        """At most `count` rows, spread evenly, in a short text of their own."""
        records = self.take(slice(None, None, len(self) // count + 1)).records()
        return self.of_text(b"\n".join(records), self.joiner, "")

    def spans(self, at: np.ndarray, size: int = _BLOCK) -> Iterator[tuple[bytes, np.ndarray, np.ndarray]]:
        """Where the cells at the rising positions `at` lie. Those that a short row lacks are empty.

        Yields the text of about `size` bytes of rows, and each cell's start and stop in it, shaped (rows,
        columns). Eight bytes can be read from every start.
        """
        cuts = [0, *(np.flatnonzero(np.diff(self.starts // size)) + 1).tolist(), len(self)]
        width = int(at[-1]) + 1
        columns = slice(None) if len(at) == width else at
        for rows in map(slice, cuts, cuts[1:]):
            first, last = self.starts[rows.start], self.stops[rows.stop - 1]
            block = b"".join([b"\n", memoryview(self.data)[first:last], b"\n" * (width + 8)])
            text = np.frombuffer(block, np.uint8)
            bounds = np.flatnonzero((text == ord(self.joiner)) | _ends_line(text))
            found = sliding_window_view(bounds, width + 1)[bounds.searchsorted(self.starts[rows] - first)]
            starts, stops = found[:, :-1][:, columns] + 1, found[:, 1:][:, columns]
            if self.widths[rows].min() < width:
                starts, stops = np.minimum([starts, stops], (self.stops[rows] - first + 1)[:, None])
            yield block, starts, stops

    def strings(self, at: np.ndarray) -> Iterator[Any]:
        """The cells of `spans` with their padding, row after row, in an Arrow array for each block."""
        return (strings_in(*cells).drop_null() for cells in self.spans(at, 8 * _BLOCK))

    def labels(self) -> Any:
        """Each row's first cell in an Arrow array, found without splitting the rest of the row."""
        import pyarrow.compute as pc

        found = pc.find_substring(strings_in(self.data, self.starts, self.stops), self.joiner).drop_null()
        lengths = np.from_dlpack(found)
        stops = np.where(lengths < 0, self.stops, self.starts + lengths)
        return strings_in(self.data, self.starts, stops).drop_null()

    def _cells(self, record: bytes) -> list[str]:
        return list(map(str.strip, record.decode().split(self.joiner)))

    def _filled(self) -> Self:
        """Without the rows of nothing but joiners and white space. Their two ends rule out most others."""
        text, bytes_ = np.frombuffer(self.data, np.uint8), np.arange(256)
        may_be_blank = (bytes_ <= ord(" ")) | (bytes_ == ord(self.joiner)) | (bytes_ > 127)
        blank = may_be_blank[text[self.starts]] & may_be_blank[text[self.stops - 1]]
        records = self.take(blank).records()
        blank[blank] = [
            not record.decode().replace(self.joiner, "").strip().strip(_END_OF_FILE) for record in records
        ]
        return self.take(~blank)


def strings_in(text: bytes, starts: np.ndarray, stops: np.ndarray, wanted: np.ndarray | None = None) -> Any:
    """An Arrow array over `text`. Every second string is a cell. Others, and cells not `wanted`, are null."""
    import pyarrow as pa

    offsets = np.empty((*starts.shape, 2), np.int32)
    offsets[..., 0], offsets[..., 1] = starts, stops
    if wanted is None or wanted.all():
        valid = np.full(offsets.size // 8 + 1, 0b01010101, np.uint8)
    else:
        valid = np.packbits(wanted.astype("<u2", order="C").view(np.uint8), bitorder="little")
    return pa.StringArray.from_buffers(offsets.size - 1, *map(pa.py_buffer, (offsets, text, valid)))


def leading_bytes(text: bytes, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Each cell's first eight bytes as a number. Text has no NUL, so a shorter cell's number is its own."""
    words = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    # `take` is quicker for each cell, but first copies all the words.
    found = words.take(starts) if 16 * starts.size > len(text) else words[starts]
    return found & _MASKS.take(stops - starts, mode="clip")


def _ends_line(text: np.ndarray) -> np.ndarray:
    return (text == _LF) | (text == _CR)


def _find_lines(text: np.ndarray, joiner: int, source: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's start, its stop, and how many joiners it has."""
    stops, joiners, lines, passed = [], [], 0, 0
    for offset in range(0, len(text), _BLOCK):
        block = text[offset : offset + _BLOCK]
        ends = np.flatnonzero(_ends_line(block))
        feeds = int(np.count_nonzero(block[ends] == _LF))
        lines += max(feeds, len(ends) - feeds)
        if lines > MOST_LINES:
            raise InputError(f"{source} has more than {MOST_LINES:,} lines, the limit: save a part of it")
        counts = np.add.reduceat((block == joiner).view(np.uint8), np.append(0, ends), dtype=np.int32)
        totals = passed + np.cumsum(counts)
        stops.append(offset + ends)
        joiners.append(totals[:-1])
        passed = int(totals[-1])
    stop = np.concatenate([*stops, [len(text)]])
    start = np.append(0, stop[:-1] + 1)
    if (stop - start).max() > LONGEST_LINE:
        raise InputError(f"{source} has a line of more than {LONGEST_LINE:,} characters, the limit")
    return start, stop, np.diff(np.concatenate([[0], *joiners, [passed]]))
