"""Rows of a table that are no samples: notes below it, and totals or other statistics of its columns."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gnisi.tables.spelling import as_number
from lazygraph.files.rows import Rows
from lazygraph.support.wording import listed

_NOTE = re.compile(r"[#*!`]|\S+: |\S+ \S+ \S+ ")
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|median|variance|std|st(d|andard)?[ .]*dev\w*", re.I)
# Max may be a person and SD a state, so these labels count only where the numbers bear them out.
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["max", "maximum"], np.nanmax),
    **dict.fromkeys(["min", "minimum"], np.nanmin),
    **dict.fromkeys(["n", "count"], lambda values, axis: np.isfinite(values).sum(axis)),
    "sd": partial(np.nanstd, ddof=1),
}
_COLUMNS_CHECKED = 4
_FEWEST_ROWS = 10  # From fewer, a row could be the others' sum by chance.


def without_notes(rows: Rows, skipped: list[str]) -> Rows:
    """Without the last rows that are a lone remark or sentence, such as `Source: our survey`."""
    stop = len(rows)
    while rows.widths[0] > 1 and stop > len(rows) // 2 + 1 and _is_note(rows[stop - 1]):
        stop -= 1
    if stop < len(rows):
        skipped.append(f"text below the table: {listed(map(''.join, rows.part(stop)), 3)}")
    return rows.part(0, stop)


def without_summaries(body: Rows, skipped: list[str]) -> Rows:
    """Without the rows at the end that sum up the others, or a total at the start. Each is named."""
    count = len(body)
    start = next(
        (k for k in range(count, max(count - 12, 0), -1) if not _named_statistic(body[k - 1])), count
    )
    kept = np.ones(count, bool)
    for k in [*range(start, count), *([0] if start > 1 and _label(body[0]).lower() == "total" else [])]:
        if _is_summary(body[k], body.part(int(k == 0), start)):
            kept[k] = False
            skipped.append(f"the row '{_label(body[k])}' on line {body.lines[k]}")
    body = body.take(kept)
    if len(body) > _FEWEST_ROWS and (kind := _unlabelled_summary(body)):
        skipped.append(f"the row of {kind} on line {body.lines[-1]}")
        return body.part(0, -1)
    return body


def _is_note(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) == 1 and _NOTE.match(filled[0]) is not None


def _label(cells: list[str]) -> str:
    return next(filter(None, cells)).rstrip(":.")


def _named_statistic(cells: list[str]) -> bool:
    return _SUMMARY.fullmatch(label := _label(cells)) is not None or label.lower() in _STATISTICS


def _is_summary(cells: list[str], samples: Rows) -> bool:
    """Whether a row that is labelled like a statistic is one. A label that samples have too is a group's."""
    label = _label(cells)
    if label.lower() not in _STATISTICS:
        return label not in samples.column(cells.index(next(filter(None, cells))))
    return len(samples) > 1 and _equals(_STATISTICS[label.lower()], cells, samples, 0.03)


def _unlabelled_summary(body: Rows) -> str | None:
    """Parsing every row is slow, so the last must first stand out: by its size, or by a gap before it."""
    last, above = body[-1], body.part(0, -1)
    own, recent = map(np.abs, _last_numbers(last, above.part(-3)))
    if (own[-2:] >= np.maximum(3, np.nansum(recent[:, -2:], axis=0))).all() and _equals(
        np.nansum, last, above, 1e-4
    ):
        return "totals"
    set_off = not last[0] or body.lines[-1] - body.lines[-2] > body.lines[-2] - body.lines[-3]
    return "means" if set_off and (own % 1 > 0).any() and _equals(np.nanmean, last, above, 1e-3) else None


def _equals(statistic: Callable[..., Any], cells: list[str], samples: Rows, tolerance: float) -> bool:
    """Whether the last numbers among `cells` are that statistic of their columns, but for rounding."""
    own, values = _last_numbers(cells, samples)
    known = np.isfinite(own) & (np.isfinite(values).sum(axis=0) > 1)
    with np.errstate(all="ignore"):
        return bool(known.any() and np.allclose(statistic(values[:, known], axis=0), own[known], tolerance))


def _last_numbers(cells: list[str], others: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The last few filled `cells`, and the same columns of the `others`, with NaN for what is no number."""
    at = np.flatnonzero(list(map(bool, cells)))[-_COLUMNS_CHECKED:]
    texts = [cells[k] for k in at]
    for text, starts, stops in others.spans(at):
        texts += [text[start:stop].decode() for start, stop in zip(starts.flat, stops.flat, strict=True)]
    numbers = {text: as_number(text.replace(",", ".")) for text in set(texts)}
    values = np.array([numbers[text] for text in texts], float).reshape(-1, len(at))
    return values[0], values[1:]
