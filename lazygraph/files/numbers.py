"""Cells that hold plain numbers, parsed in bulk by Arrow where they lie in the text."""

from collections.abc import Iterator

import numpy as np

from lazygraph.files.rows import Rows, leading_bytes, strings_in

_NUMBER = r"[+-]?([0-9]+M?[0-9]*|M[0-9]+)([eE][+-]?[0-9]+)?"
NUMBER = {mark: _NUMBER.replace("M", f"[{mark}]") for mark in ".,"}

_BLOCK = 2**18
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


def plain_numbers(
    rows: Rows, at: np.ndarray, decimal: str = ".", gaps: tuple[bytes, ...] = (b"",)
) -> Iterator[np.ndarray]:
    r"""The values in the rising columns `at`, in blocks of rows.

    A cell that is one of the `gaps` is NaN. Any other that is no plain number is infinite, and is left for
    the caller to read as text.

    >>> next(plain_numbers(Rows.of_text(b"1,5;;x\n-2e3;7;1.000", ";", "t.csv"), np.arange(3), ",")).tolist()
    [[1.5, nan, inf], [-2000.0, 7.0, inf]]
    """
    gap_keys = np.array([int.from_bytes(gap, "little") for gap in gaps], np.uint64)
    for text, starts, stops in rows.spans(at, _BLOCK):
        last = np.frombuffer(text, np.uint8).take(stops - 1) - np.uint8(ord("0"))
        plain = (last < 10) & (starts < stops)
        if (stops[0] - starts[0]).max() <= 1 and (stops - starts).max() <= 1:
            values = last.astype(float)
        else:
            values = _parse(text.translate(_SWAP_MARKS) if decimal == "," else text, starts, stops, plain)
        if not plain.all():
            odd = np.nonzero(~plain)
            is_gap = np.isin(leading_bytes(text, starts[odd], stops[odd]), gap_keys)
            values[odd] = np.where(is_gap, np.nan, np.inf)
        yield values


def _parse(text: bytes, starts: np.ndarray, stops: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """The numbers in the cells that are marked `plain`. A cell that turns out to hold none loses its mark."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        numbers = strings_in(text, starts, stops, plain).cast(pa.float64())
    except pa.ArrowInvalid:
        matches = pc.match_substring_regex(strings_in(text, starts, stops).drop_null(), f"^{NUMBER['.']}$")
        plain &= matches.to_numpy(zero_copy_only=False).reshape(plain.shape)
        numbers = strings_in(text, starts, stops, plain).cast(pa.float64())
    return np.frombuffer(numbers.buffers()[1], float, len(numbers))[::2].reshape(plain.shape).copy()
