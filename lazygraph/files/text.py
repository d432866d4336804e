"""Files as bytes and as text, and CSV that a spreadsheet opens safely."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import webencodings

from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike

MOST_BYTES = 2**30

_PIECE = 2**24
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
            stored = os.fstat(file.fileno()).st_size  # A plain file comes in one piece, and is not copied.
            while max(size, stored) <= limit and (piece := file.read(max(stored, _PIECE))):
                pieces.append(piece)
                size += len(piece)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}): copy or download it again") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if max(size, stored) > limit:
        raise InputError(f"{path} holds more than {limit / 2**20:,.0f} MiB, the limit: save a part of it")
    if not size:
        raise InputError(f"{path} is empty")
    return b"".join(pieces)


def read_utf8(path: PathLike, encoding: str | None = None, limit: int = MOST_BYTES) -> bytes:
    """A file's text as UTF-8, in which there is no NUL.

    A byte-order mark (UTF-8 or UTF-16) decides the encoding; without one it is `encoding`, by default UTF-8.
    """
    data = read_bytes(path, limit)
    try:
        if encoding or not data.isascii():  # Or else it is UTF-8 as it stands.
            data = webencodings.decode(data, encoding or "utf-8", errors="strict")[0].encode()
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}: try windows-1252, utf-16 or utf-8") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not {error.encoding} text. Save it as UTF-8, or give its encoding: "
            "--encoding windows-1252 (encoding= in Python) fits most files from Excel on Windows"
        ) from error
    if (at := data.find(0)) >= 0:
        line = data.count(b"\n", 0, at) + 1
        raise InputError(
            f"{path}, line {line}: there is a NUL character, so the file is binary, damaged, or UTF-16 "
            "without a byte-order mark (for that, pass --encoding utf-16)"
        )
    if not data or data.isspace():
        raise InputError(f"{path} is empty")
    return data


def read_text(path: PathLike, encoding: str | None = None, limit: int = MOST_BYTES) -> str:
    """What `read_utf8` reads, with every line ending in a newline alone."""
    text = read_utf8(path, encoding, limit).decode()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def write_csv(path: PathLike, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write named columns, each all text or all numbers, as UTF-8 CSV.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    Write into `output_folder` or `output_file`, so that the file appears whole or not at all.
    """
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, columns))
        guard = cache(as_text)  # A table of pairs repeats each name many times.
        cells = (map(guard, x) if x and isinstance(x[0], str) else x for x in columns.values())
        writer.writerows(zip(*cells, strict=True))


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
