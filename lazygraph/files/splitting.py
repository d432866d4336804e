"""Splitting text into rows as people save it: with any separator, with quotes, and with titles above."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

import numpy as np

from lazygraph.files.quoting import unquoted_rows
from lazygraph.files.rows import JOINER, LONGEST_LINE, Rows
from lazygraph.support.errors import InputError

# In order of preference: a file with semicolons may also have a decimal comma in every cell.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}  # As a command line can give them.

_HEAD = 60  # Rows from which the separator, the width and the titles are judged.
_BLOCK = 2**18
_WORD = re.compile(r"[^\W\d_]{2}")
_NUMBER = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")
_RULE = re.compile(r"(:?-{3}[-+]*:?)?")  # Below the header, as in Markdown.
_DECLARED = re.compile(rb'"?sep=([^"\r\n])"?[ \t]*(?![^\r\n])')  # Excel's way to name the separator.


def split_rows(data: bytes, source: str, separator: str | None = None) -> Rows:
    r"""Split UTF-8 at tabs, semicolons, commas, bars or runs of spaces (" "), whichever fits its rows.

    `source` names the text in errors.

    >>> rows = split_rows(b'Survey of 2020\n\nname;score\n"a;b"; 1,5\n', "survey")
    >>> rows.titles, list(rows), rows.lines.tolist()
    (('Survey of 2020',), [['name', 'score'], ['a;b', '1,5']], [3, 4])
    """
    separator = separator and _SPELT.get(separator, separator)
    if separator is not None and (len(separator) != 1 or separator in '"\n\r\0'):
        raise InputError(f"the separator is one character such as ';', or tab, or space; got {separator!r}")
    if declared := _DECLARED.match(data):
        separator, data = separator or declared[1].decode(), data[declared.end() :]
    separator = separator or _find_separator(data)
    if _every_separator_separates(data, separator):
        rows = Rows.of_text(data.translate(None, b'"') if b'"' in data else data, separator, source)
    elif separator != " " and separator.isascii() and (quoted := unquoted_rows(data, separator, source)):
        rows = quoted
    else:
        lines = Rows.of_text(data, JOINER, source)
        numbers: list[int] = []
        texts = zip(lines.lines.tolist(), map(bytes.decode, lines.records()), strict=True)
        rows = Rows.of_cells(_parse(texts, separator, source, numbers), numbers, source)
    return below_titles(replace(rows, separator=separator), source)


def separated_by(rows: Rows) -> str:
    return f"separated by {SEPARATORS.get(rows.separator, repr(rows.separator))}"


def below_titles(rows: Rows, source: str) -> Rows:
    """`rows` without the titles, comments and export details above the table, or a rule below its header."""
    if not len(rows):
        raise InputError(f"{source} is empty: it has no filled cell")
    count = _count_titles(rows.part(0, _HEAD))
    titles = tuple(" ".join(filter(None, cells)) for cells in rows.part(0, count))
    rows = replace(rows.part(count), titles=titles)
    ruled = len(rows) > 1 and all(map(_RULE.fullmatch, rows[1]))
    return rows.take(np.arange(len(rows)) != 1) if ruled else rows


def _every_separator_separates(data: bytes, separator: str) -> bool:
    """Whether there is no run of spaces to merge, and quotes only wrap whole cells that need none."""
    if not separator.isascii():
        return False
    if separator == " " and (b"\t" in data or not data.isascii()):
        return False
    if separator != " " and b'"' not in data:
        return True
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        text = np.frombuffer(b"\n" + data[start:stop] + b"\n", np.uint8)
        between = text == ord(separator)
        bounds = between | (text == ord("\n")) | (text == ord("\r"))
        if separator == " " and (between[1:-1] & (bounds[:-2] | bounds[2:])).any():
            return False
        if not _wrap_cells(_bits(text == ord('"')), _bits(bounds)):
            return False
        start = stop
    return True


def _bits(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little"), "little")


def _wrap_cells(quotes: int, bounds: int) -> bool:
    """Whether each cell has a quote at both ends or has none. Bit k of each number stands for byte k.

    Taking a cell's first bit from the bound after it clears that bound, and no other.
    """
    opening, closing = quotes & (bounds << 1), quotes & (bounds >> 1)
    return opening ^ closing == quotes and (bounds - opening) & bounds == bounds ^ (closing << 1)


def _parse(
    lines: Iterator[tuple[int, str]], separator: str, source: str, numbers: list[int]
) -> Iterator[list[str]]:
    """Each row's cells. Its line goes into `numbers`. Only the quoted part of a line needs the csv module."""
    between = None if separator == " " else separator

    def continuation() -> Iterator[str]:
        yield from (" " + line for _, line in lines)  # A line break inside a cell becomes a space.
        raise csv.Error

    for number, line in lines:
        numbers.append(number)
        if '"' not in line:
            yield line.split(between)
            continue
        if separator == " ":
            line = line.replace("\t", " ").strip()
        cut = line.find(separator, line.rfind('"')) if line.count('"') % 2 == 0 else -1
        quoted = chain([line], continuation()) if cut < 0 else [line[:cut]]
        try:
            cells = next(csv.reader(quoted, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise InputError(f'{source}, line {number}: a quotation mark (") is never closed') from None
        yield cells if cut < 0 else cells + line[cut + 1 :].split(between)


def _find_separator(data: bytes) -> str:
    """The separator that gives the most rows one width. Spaces count only where nothing else splits them."""
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(data[:LONGEST_LINE]), "utf-8", errors="ignore")
    head = list(islice((line.rstrip("\n") for line in lines if line.strip() and line[0] not in "#%"), _HEAD))
    if head and all(map(_has_decimal_commas_between_spaces, head[1:] or head)):
        return " "
    best, most = ",", 0
    for separator in SEPARATORS:
        if (separator == " " and most) or not any(separator in line for line in head):
            continue
        widths = []
        try:
            for cells in _parse(enumerate(head), separator, "", []):
                widths.append(len(cells) - 1 if any(cells[1:]) else 0)
        except InputError:  # The head may end inside a quoted cell; the rows before it still count.
            pass
        split = Counter(filter(None, widths))
        if split and (widths[-1] or 2 * split.total() >= len(widths)) and max(split.values()) > most:
            best, most = separator, max(split.values())
    return best


def _has_decimal_commas_between_spaces(line: str) -> bool:
    """As in `1,5 2,25`, which commas would split into rows of one width too."""
    words = line[:10_000].split(" ")[:100]
    numbers = [word for word in words if _NUMBER.fullmatch(word)]
    commas = sum("," in word for word in numbers)
    return len(numbers) > 1 and 0 < commas == sum(word.count(",") for word in words) and "\t" not in line


def _count_titles(head: Rows) -> int:
    texts = [record.decode() for record in head.records()]
    extents = [text.rstrip(head.joiner + " \t").count(head.joiner) + 1 for text in texts]
    width = Counter(reversed(extents[len(extents) // 2 :])).most_common(1)[0][0]

    def is_title(index: int) -> bool:
        text = texts[index]
        if text.startswith(("#", "%")) and (extents[index] != width or head.separator == " "):
            return True
        return 2 * extents[index] <= width and _WORD.search(text) is not None

    # Words that a blank row sets off from the table are a title, unless they have the table's width.
    count = 0
    for index in range(min(len(head) // 2, 10)):
        if extents[index] == width or extents[index] == width - 1 > 2:  # R leaves the corner cell out.
            break
        if head.lines[index + 1] > head.lines[index] + 1 and _WORD.search(texts[0]):
            count = index + 1
    return count + len(list(takewhile(is_title, range(count, len(head) - 1))))
