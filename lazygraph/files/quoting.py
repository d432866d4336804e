"""Quotation marks where the CSV standard puts them, undone in bulk."""

import io
from dataclasses import replace

import numpy as np

from lazygraph.files.rows import JOINER, Rows

_BLOCK = 2**18
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '
_DROPPED = b"\xff"  # UTF-8 has no such byte.


def unquoted_rows(data: bytes, separator: str, source: str) -> Rows | None:
    r"""The rows, unless a quote stands inside a cell or is never closed. A quoted line break becomes a space.

    >>> rows = unquoted_rows(b'"a,b","say ""c""\nd"\ne,f', ",", "t.csv")
    >>> list(rows), rows.lines.tolist()
    ([['a,b', 'say "c" d'], ['e', 'f']], [1, 3])
    """
    text = np.frombuffer(data, np.uint8)
    beside_quote = np.isin(np.arange(256), [ord(separator), _QUOTE, _LF, _CR])
    unquoted, breaks, is_open = io.BytesIO(), [], 0
    for offset in range(0, len(text), _BLOCK):
        block = text[offset : offset + _BLOCK]
        quotes = np.flatnonzero(block == _QUOTE)
        opening, closing = quotes[is_open::2], quotes[1 - is_open :: 2]
        before = text.take(offset + opening - 1, mode="clip")
        if not (
            beside_quote.take(before).all()
            and beside_quote.take(text.take(offset + closing + 1, mode="clip")).all()
        ):
            return None
        runs = np.diff(quotes, prepend=0, append=len(block))
        inside = np.repeat(np.arange(len(runs)) & 1 != is_open, runs)
        cells = block * ((block != ord(separator)) | inside)  # The joiner is byte 0.
        ends = np.flatnonzero(((block == _LF) | (block == _CR)) & inside)
        paired = (block[ends] == _CR) & (text.take(offset + ends + 1, mode="clip") == _LF)
        cells[quotes] = cells[ends[paired]] = ord(_DROPPED)
        cells[ends[~paired]] = _SPACE
        cells[opening[(before == _QUOTE) & (offset + opening > 0)]] = _QUOTE  # Two quotes stand for one.
        if len(ends := ends[~paired]):
            breaks.append(unquoted.tell() + ends - np.flatnonzero(cells == ord(_DROPPED)).searchsorted(ends))
        unquoted.write(cells.tobytes().translate(None, _DROPPED))
        is_open = (is_open + len(quotes)) % 2
    if is_open:
        return None
    rows = Rows.of_text(unquoted.getvalue(), JOINER, source)
    return (
        replace(rows, lines=rows.lines + np.concatenate(breaks).searchsorted(rows.starts)) if breaks else rows
    )
