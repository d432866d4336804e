"""Matrix Market, through scipy."""

import io
import re
from dataclasses import replace

import scipy.io

from lazygraph.files.nodes import check_size
from lazygraph.networks.listing import Listing, matrix_listing
from lazygraph.support.errors import InputError


def read_matrix_market(text: str, source: str) -> Listing:
    """The network whose adjacency matrix is `text`. Nodes keep the file's numbers, which start at 1."""
    # The Network Repository's files begin with one percent sign instead of two.
    data = re.sub(r"\A\s*%+MatrixMarket", "%%MatrixMarket", text, flags=re.I).encode() + b"\n"
    try:
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(data))
        if rows != columns:
            raise ValueError(f"an adjacency matrix is square, but this one is {rows:,} by {columns:,}")
        check_size(rows, "it")
        if not 0 <= entries <= len(data):  # scipy would set memory aside for them all.
            raise ValueError(f"its header promises {entries:,} entries, more than the file can hold")
        listing = matrix_listing(scipy.io.mmread(io.BytesIO(data), spmatrix=False), range(1, rows + 1))
    except (ValueError, OverflowError) as error:
        raise InputError(
            re.sub(r"\A(?:Line (\d+): )?", lambda m: _place(source, m[1]), str(error))
        ) from error
    return replace(listing, notes=("Read as Matrix Market.",))


def _place(source: str, line: str | None) -> str:
    return f"{source}{f', line {line}' if line else ''}: not a network in Matrix Market format: "
