"""Rows with missing cells: the chance of what was seen, and of what was not. Here 0 marks a missing cell."""

from collections.abc import Iterator

import numpy as np

from gnisi.ising.boltzmann import Boltzmann, as_dense, restrict
from gnisi.ising.enumeration import Numbers, all_states, normalise, state_log_weights
from gnisi.ising.system import Cells, Floats
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed

_MOST_BATCHED = 12  # Rows that miss the same cells, at most this many, are summed together.
_CELLS_AT_ONCE = 2**18


def marginal_log_weights(whole: Boltzmann, rows: Cells, effort: float) -> Floats:
    """The log of each row's weight, summed over its missing cells."""
    result = whole.log_weights(rows)
    for members, free in _batches(rows):
        if len(free) <= _MOST_BATCHED:
            result[members] += normalise(_completions(whole, rows[members], free))
        else:
            result[members] += _rest(whole, rows[members[0]]).log_partition(0, effort)
    return result


def chances_of_up(whole: Boltzmann, rows: Cells, seed: Seed, effort: float) -> Floats:
    """For every cell, the chance that it is up, given the cells of its row that were seen."""
    means = rows.astype(float)
    for members, free in _batches(rows):
        if len(free) <= _MOST_BATCHED:
            table = _completions(whole, rows[members], free)
            normalise(table)
            means[np.ix_(members, free)] = table @ all_states(len(free))
        else:
            means[np.ix_(members, free)] = _rest(whole, rows[members[0]]).means(seed, effort)
    return np.clip((1 + means) / 2, 0, 1)


def _batches(rows: Cells) -> Iterator[tuple[Numbers, Numbers]]:
    """Numbers of rows, with the cells that they all miss. Rows that miss many come together only if equal."""
    groups: dict[bytes, list[int]] = {}
    missing = rows == 0
    counts = missing.sum(axis=1)
    for k in np.flatnonzero(counts).tolist():
        key = b"same gaps" + missing[k].tobytes() if counts[k] <= _MOST_BATCHED else rows[k].tobytes()
        groups.setdefault(key, []).append(k)
    with Progress(len(groups), "summing over missing cells") as progress:
        for members in groups.values():
            free = np.flatnonzero(missing[members[0]])
            most = _CELLS_AT_ONCE >> len(free) if len(free) <= _MOST_BATCHED else len(members)
            for start in range(0, len(members), most):
                yield np.array(members[start : start + most]), free
            progress.advance()


def _completions(whole: Boltzmann, rows: Cells, free: Numbers) -> Floats:
    """The log-weight that each way of filling in `free` adds to each row."""
    reach = whole.couplings[free]
    return state_log_weights(as_dense(reach[:, free]), whole.fields[free] + (reach @ rows.T.astype(float)).T)


def _rest(whole: Boltzmann, row: Cells) -> Boltzmann:
    return Boltzmann(*restrict(whole.couplings, whole.fields, row)) if row.any() else whole
