"""Text files as people save them: decoding, splitting into rows and cells, and writing CSV."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice, repeat, takewhile
from pathlib import Path

import numpy as np
import webencodings

from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike

MOST_BYTES = 2**30
MOST_LINES = 20_000_000
LONGEST_LINE = 2**24

# Joins a row's cells. No text holds it, since `read_text` refuses it.
JOINER = "\0"
# In order of preference: a file with semicolons may also have a decimal comma in every cell.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}  # As a command line can give them.

_HEAD = 60  # Rows from which the separator, the width and the titles are judged.
_BLANK = JOINER + "".join(filter(str.isspace, map(chr, range(0x3001))))
_WORD = re.compile(r"[^\W\d_]{2}")
_FORMULA = re.compile(r"[=+\-@\t\r]")
_GUARD = re.compile(r"'[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


def format_suffix(path: PathLike) -> str:
    """The lower-case extension that names a file's format, looking through `.gz`.

    >>> format_suffix("Votes.CSV.gz")
    '.csv'
    """
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: PathLike, limit: int = MOST_BYTES) -> bytes:
    """A file's contents, unzipped if it is named `.gz`. It is refused if empty, or past `limit` bytes."""
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    pieces, size = [], 0
    try:
        with opener(path, "rb") as file:
            while size <= limit and (piece := file.read(2**24)):
                pieces.append(piece)
                size += len(piece)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}): copy or download it again") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if size > limit:
        raise InputError(f"{path} holds more than {limit / 2**20:,.0f} MiB, the limit: save a part of it")
    if not size:
        raise InputError(f"{path} is empty")
    return b"".join(pieces)


def read_text(path: PathLike, encoding: str | None = None, limit: int = MOST_BYTES) -> str:
    """A file's text, with every line ending in a newline alone.

    A byte-order mark (UTF-8 or UTF-16) decides the encoding; without one it is `encoding`, by default UTF-8.
    """
    try:
        text: str = webencodings.decode(read_bytes(path, limit), encoding or "utf-8", errors="strict")[0]
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}: try windows-1252, utf-16 or utf-8") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not {error.encoding} text. Save it as UTF-8, or give its encoding: "
            "--encoding windows-1252 (encoding= in Python) fits most files from Excel on Windows"
        ) from error
    if JOINER in text:
        line = text.count("\n", 0, text.index(JOINER)) + 1
        raise InputError(
            f"{path}, line {line}: there is a NUL character, so the file is binary, damaged, or UTF-16 "
            "without a byte-order mark (for that, pass --encoding utf-16)"
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@dataclass(frozen=True)
class Rows:
    """A table's rows, without blank rows or the titles above it. Rows may differ in length.

    `rows[k]` is a list of cells without padding, and `lines[k]` is its line in the file. A row is kept as
    one string, its cells joined by JOINER, so that rows which nobody asks for are never split.
    """

    records: list[str]
    lines: Sequence[int]
    titles: tuple[str, ...] = ()
    separator: str = ""

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> list[str]:
        return _cells(self.records[index])

    def __iter__(self) -> Iterator[list[str]]:
        return map(_cells, self.records)

    def widths(self) -> np.ndarray:
        """How many cells each row has."""
        return np.fromiter(map(str.count, self.records, repeat(JOINER)), int, len(self)) + 1

    def part(self, start: int, stop: int | None = None) -> "Rows":
        return replace(self, records=self.records[start:stop], lines=self.lines[start:stop])

    @property
    def separated_by(self) -> str:
        return f"separated by {SEPARATORS.get(self.separator, repr(self.separator))}"


def split_rows(text: str, source: str, separator: str | None = None) -> Rows:
    r"""Split text at tabs, semicolons, commas, bars or runs of spaces (" "), whichever fits its rows.

    `source` names the text in errors.

    >>> rows = split_rows('Survey of 2020\n\nname;score\n"a;b"; 1,5\n', "survey")
    >>> rows.titles, list(rows), rows.lines
    (('Survey of 2020',), [['name', 'score'], ['a;b', '1,5']], [3, 4])
    """
    separator = separator and _SPELT.get(separator, separator)
    if separator is not None and (len(separator) != 1 or separator in '"\n\r\0'):
        raise InputError(f"the separator is one character such as ';', or tab, or space; got {separator!r}")
    lines = text.rstrip("\n").split("\n", MOST_LINES)
    if len(lines) > MOST_LINES:
        raise InputError(f"{source} has more than {MOST_LINES:,} lines, the limit: save a part of it")
    if max(map(len, lines)) > LONGEST_LINE:
        raise InputError(f"{source} has a line of more than {LONGEST_LINE:,} characters, the limit")
    if declared := re.fullmatch(r'"?sep=([^"])"?\s*', lines[0]):  # Excel's way to name the separator.
        separator, lines[0] = separator or declared[1], ""
    separator = separator or _find_separator(lines)
    if '"' in text:
        numbers, records = zip(*_records(lines, separator, source), strict=True)
        return gather_rows(list(records), numbers, source, separator)
    return gather_rows(_unquoted(lines, separator), range(1, len(lines) + 1), source, separator)


def gather_rows(records: list[str], lines: Sequence[int], source: str, separator: str = "") -> Rows:
    """Make `Rows` from each line's cells, joined by JOINER, dropping blank rows and titles."""
    if not all(map(str.lstrip, records, repeat(_BLANK))):
        filled = list(map(bool, map(str.lstrip, records, repeat(_BLANK))))
        records, lines = list(compress(records, filled)), list(compress(lines, filled))
    if not records:
        raise InputError(f"{source} is empty: it has no filled cell")
    count = _count_titles(records[:_HEAD], lines, separator)
    titles = tuple(" ".join(filter(None, _cells(record))) for record in records[:count])
    return Rows(records[count:], lines[count:], titles, separator)


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Write into `output_folder` or `output_file`, so that the file appears whole or not at all.
    """
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for row in chain([header], rows):
            writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in row])


def as_text(cell: str) -> str:
    """`cell` as `write_csv` writes it.

    >>> as_text("=1+1"), as_text("-1")
    ("'=1+1", '-1')
    """
    cell = cell.replace("\r", "\n")  # csv quotes only the line ending that it writes.
    return "'" + cell if _FORMULA.match(cell.lstrip(" \n")) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    """`cell` without the apostrophe that `as_text` puts before a formula."""
    return cell[1:] if _GUARD.match(cell) else cell


def _unquoted(lines: Iterable[str], separator: str) -> list[str]:
    """The joined cells of lines that hold no quotation mark."""
    if separator == " ":
        return list(map(JOINER.join, map(str.split, lines)))
    return list(map(str.replace, lines, repeat(separator), repeat(JOINER)))


def _cells(record: str) -> list[str]:
    return [cell.strip() for cell in record.split(JOINER)]


def _records(lines: Iterable[str], separator: str, source: str) -> Iterator[tuple[int, str]]:
    """Each row's line number and joined cells. Only the quoted part of a line needs the csv module."""
    numbered = enumerate(lines, 1)

    def plain(text: str) -> str:
        return _unquoted([text], separator)[0]

    def continuation() -> Iterator[str]:
        yield from (" " + line for _, line in numbered)  # A line break inside a cell becomes a space.
        raise csv.Error

    for number, line in numbered:
        if '"' not in line:
            yield number, plain(line)
            continue
        if separator == " ":
            line = line.replace("\t", " ").strip()
        cut = line.find(separator, line.rfind('"')) if line.count('"') % 2 == 0 else -1
        quoted = chain([line] if cut < 0 else [line[:cut]], continuation() if cut < 0 else ())
        try:
            cells = next(csv.reader(quoted, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise InputError(f'{source}, line {number}: a quotation mark (") is never closed') from None
        yield number, JOINER.join(cells if cut < 0 else [*cells, plain(line[cut + 1 :])])


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most rows one width. Spaces count only where nothing else splits them."""
    head = list(islice((line for line in lines if line.strip() and line[0] not in "#%"), _HEAD))
    best, most = ",", 0
    for separator in SEPARATORS:
        if separator == " " and most:
            break
        widths = []
        try:
            for _, record in _records(head, separator, ""):
                widths.append(record.rstrip(JOINER).count(JOINER) and record.count(JOINER))
        except InputError:  # The head may end inside a quoted cell; the rows before it still count.
            pass
        split = Counter(filter(None, widths))
        if split and (widths[-1] or 2 * split.total() >= len(widths)) and max(split.values()) > most:
            best, most = separator, max(split.values())
    return best


def _count_titles(head: list[str], lines: Sequence[int], separator: str) -> int:
    """How many leading rows are titles, comments or export details, and so no part of the table."""
    extents = [record.rstrip(JOINER + " \t").count(JOINER) + 1 for record in head]
    body = extents[len(extents) // 2 :]
    width = Counter(reversed(body)).most_common(1)[0][0]

    def is_title(index: int) -> bool:
        text = head[index]
        if text.startswith(("#", "%")) and (extents[index] != width or separator == " "):
            return True
        return 2 * extents[index] <= width and _WORD.search(text) is not None

    # Words that a blank row sets off from the table are a title, unless they have the table's width.
    count = 0
    for index in range(min(len(head) // 2, 10)):
        if extents[index] == width or extents[index] == width - 1 > 2:  # R leaves the corner cell out.
            break
        if lines[index + 1] > lines[index] + 1 and _WORD.search(head[0]):
            count = index + 1
    return count + len(list(takewhile(is_title, range(count, len(head) - 1))))
