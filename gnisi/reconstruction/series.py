"""Whether a table's rows follow one another in time, or only look so for being sorted."""

from collections.abc import Iterable, Iterator

import numpy as np

from gnisi.reconstruction.patterns import centred

_POOLED_Z, _SINGLE_Z = 4.5, 5.5  # Independent rows pass either in well under one table of a thousand.
_CHOSEN_Z = 5.8  # The same for the best of many lags.
_BLOCK = 8192
_MOST_ROWS, _MOST_CELLS = 32_768, 4_000_000  # In which to look for a period.
_STRETCHES, _SHORTEST_STRETCH = 20, 50


def untangled(rows: np.ndarray, period: int) -> np.ndarray:
    """The rows of `period` series that take turns, with each series in one piece."""
    return rows if period == 1 else rows[np.argsort(np.arange(len(rows)) % period, kind="stable")]


def periods(spins: np.ndarray, means: np.ndarray) -> Iterator[int]:
    """1 if consecutive rows are more alike than chance allows, and k if rows k apart are, and clearly more.

    That is how a diary of k people looks when it is ordered by day.
    """
    for period in sorted({1, _likeliest_period(spins, means)}):
        rows = untangled(spins, period)
        blocks = (centred(rows[start : start + _BLOCK + 1], means) for start in range(0, len(rows), _BLOCK))
        if _neighbours_agree(blocks, means, _POOLED_Z if period == 1 else _CHOSEN_Z):
            yield period


def is_only_sorted(spins: np.ndarray, means: np.ndarray) -> bool:
    """Whether the rows are ordered by columns or by their sum, and nothing else makes neighbours alike.

    A slow series has columns that change only once, too. Its other columns give it away.
    """
    spins = spins[len(spins) // 50 : len(spins) - len(spins) // 50]  # Rows may have been added since.
    tied = _tied(spins)
    if tied.all() and not _sum_drifts(spins):
        return False
    # Sorting by the measurement behind a column leaves a smooth trend in others. Short stretches hide that.
    length = int(np.clip(len(spins) // _STRETCHES, _SHORTEST_STRETCH, _BLOCK))
    blocks = (
        _centred_within(spins[start : start + length], tied[start : start + length - 1])
        for start in range(0, len(spins), length)
    )
    return not _neighbours_agree(blocks, means, _POOLED_Z)


def _neighbours_agree(blocks: Iterable[np.ndarray], means: np.ndarray, pooled_z: float) -> bool:
    """Whether consecutive centred rows are alike, overall or in any one column."""
    (total, squares), rows = np.zeros((2, len(means) + 1)), 0
    for block in blocks:
        products = block[1:] * block[:-1]
        products = np.column_stack([products.sum(axis=1), products])
        total += products.sum(axis=0)
        squares += np.einsum("ij,ij->j", products, products)
        rows += len(products)
    # Beside the observed spread stands the expected one, which a rare value's few products would understate.
    expected = np.append(0, rows * (1 - means**2) ** 2)
    z = total / np.sqrt(np.maximum(squares, expected) + 1e-9)
    return bool(z[0] > pooled_z or z[1:].max() > max(_SINGLE_Z, pooled_z))


def _likeliest_period(spins: np.ndarray, means: np.ndarray) -> int:
    """The shortest lag at which rows are nearly as alike as at any."""
    rows = centred(spins[: min(_MOST_ROWS, _MOST_CELLS // len(means))], means)
    spectra = np.fft.rfft(rows.T, 1 << (3 * len(rows) // 2).bit_length())
    alike = np.fft.irfft(np.vecdot(spectra.T, spectra.T).real)[1 : len(rows) // 2 + 1]
    return int(np.argmax(alike >= 0.7 * alike.max())) + 1 if len(alike) else 1


def _tied(spins: np.ndarray) -> np.ndarray:
    """For each row but the first, whether it ties with the one before in all that the table is sorted by."""
    # With a missing cell as 2, each change of value has a step of its own size: 1, 2 or 3.
    steps = np.diff(spins + (spins == 0) * np.int8(2), axis=0)
    sums = np.stack([spins.sum(axis=1), (spins > 0).sum(axis=1)], axis=1)  # Gaps make these two differ.
    steps = np.hstack([steps, np.sign(np.diff(sums, axis=0)).astype(np.int8)])

    def tally(some: np.ndarray) -> np.ndarray:
        return np.array([[(some == step).sum(axis=0) for step in (size, -size)] for size in (1, 2, 3)])

    tied, counts = np.ones(len(steps), bool), tally(steps)
    # Among the rows that tie so far, the next key changes in one direction only.
    while (keys := counts.any(axis=(0, 1)) & ~counts.all(axis=1).any(axis=0)).any():
        parted = tied & steps[:, keys].any(axis=1)
        tied, counts = tied & ~parted, counts - tally(steps[parted])
    return tied


def _sum_drifts(spins: np.ndarray) -> bool:
    """Whether the mean moves one way from each tenth to the next, as when sorted by a sum of measurements."""
    steps = np.diff([tenth.mean() for tenth in np.array_split(spins, min(10, len(spins)))])
    return bool((steps > 0).all() or (steps < 0).all())


def _centred_within(spins: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Each cell less its mean over the run of rows that tie."""
    new = np.append(True, ~tied)
    sums, counts = (np.add.reduceat(x, np.flatnonzero(new), dtype=np.float32) for x in (spins, spins != 0))
    return centred(spins, (sums / counts.clip(min=1))[new.cumsum() - 1])
