"""Spike times in long form, one row a spike, to a table with one row a time bin."""

import re

import numpy as np

from gnisi.tables.table import MOST_CELLS, Table, clean_names
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed

_TIME = re.compile(r"time|^t$|^t[ _(]|^m?s$|^sec", re.IGNORECASE)
_UNIT = re.compile(r"unit|neuron|cluster|channel|cell|electrode|^id$", re.IGNORECASE)
_TRIAL = re.compile(r"trial|sweep|repeat|session", re.IGNORECASE)
_CONDITION = re.compile(r"cond|stim|block|epoch|state", re.IGNORECASE)
_BRIEF = 0.01  # The share of a recording that a silence may take without making edges.


def looks_like_spikes(table: Table) -> bool:
    return len(table.names) <= 4 and all(any(map(name.search, table.names)) for name in (_TIME, _UNIT))


def bin_index(times: np.ndarray, width: float) -> np.ndarray:
    """The k with k × width <= time < (k + 1) × width, as the decimal numbers that were written would give.

    A time on a boundary can fall just short of it in binary: 0.58 / 0.02 is 28.999999999999996. So a
    quotient within its own rounding error of a whole number counts as that number.

    >>> bin_index(np.array([0.0, 0.579999, 0.58]), 0.02)
    array([ 0., 28., 29.])
    """
    quotient = times.astype(float) / width
    error = (np.finfo(times.dtype).eps / 2 + 2 * np.finfo(float).eps) * np.abs(quotient)
    return np.floor(quotient + error)


def bin_spikes(table: Table, width: float) -> Table:
    """A unit is active in a bin where it fires at least once."""
    unit_at, time_at = _unit_and_time(table)
    (times,), (names, units) = table.load([time_at]), _units(table, unit_at)
    for at, unusable in ((unit_at, units < 0), (time_at, np.isnan(times.values()))):
        if unusable.any():
            raise InputError(
                f"{table.source}, {table.locate(int(unusable.argmax()))}: the spike's "
                f"{listed([table.names[at]])} is missing or unreadable. Correct it, or delete the row"
            )
    with np.errstate(over="ignore", invalid="ignore"):
        bins = bin_index(times.values(), width)
        occupied = np.unique(bins)
        silences = np.diff(occupied, append=occupied[-1] + 1) - 1
        # A clock that started long before the recording would add a stretch of silence that never was.
        plausible = np.clip(silences.max(), _BRIEF * occupied[-1], 0.1 * occupied[-1])
        first = 0 if 0 <= occupied[0] <= plausible else occupied[0]
        span = bins.max() - first + 1
    if not span * len(names) <= MOST_CELLS:
        raise InputError(
            f"{table.source}: bins of width {width:g} give {span:.3g} rows of {len(names):,} units, past "
            f"the limit of {MOST_CELLS:,} cells. The width has the same unit as the times: widen it"
        )
    _refuse_overlay(table, units, times.values())
    active = np.zeros((len(names), int(span)), np.int8)
    active[units, (bins - first).astype(int)] = 1
    merged = table.rows - np.count_nonzero(active)
    unused = [name for k, name in enumerate(table.names) if k not in (unit_at, time_at) and name]
    note = (
        f"{counted(table.rows, 'spike')} in half-open bins of width {width:g} from {times} = "
        f"{first * width:g}; {merged:,} share a bin with another of their unit"
    )
    if silences.max() > max(_BRIEF * span, 100 * span / table.rows):  # The time of 100 spikes.
        note += (
            f"; no unit fires for {silences.max() * width:g} from {occupied[silences.argmax()] * width:g}. "
            "If the recording paused, take the pauses out of the times, since shared silence makes edges"
        )
    return Table(
        table.source,
        names,
        int(span),
        lambda at: (active[k] for k in at),
        notes=(*table.notes, note),
        skipped=table.skipped + ((f"columns beside unit and time: {listed(unused)}",) if unused else ()),
        bin_width=width,
    )


def _units(table: Table, at: int) -> tuple[list[str], np.ndarray]:
    """The units' names in natural order, and each spike's unit or -1. Names are text: 1.10 is not 1.1."""
    import pandas as pd

    (cells,) = [table.spelt(at)] if table.spelt else table.cells([at])
    codes, found = pd.factorize(np.asarray(cells))
    written = clean_names(f"{unit:.15g}" if isinstance(unit, float) else unit for unit in found)
    names = sorted(
        set(written) - {""}, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name)
    )
    position = {name: k for k, name in enumerate(names)}
    return names, np.array([position.get(name, -1) for name in [*written, ""]])[codes]


def _refuse_overlay(table: Table, units: np.ndarray, times: np.ndarray) -> None:
    """Conditions with clocks of their own show as a label that keeps changing along each unit's spikes."""
    named = [k for k, name in enumerate(table.names) if _CONDITION.search(name) and not _TIME.search(name)]
    for column in table.load(named) if named else ():
        order = np.lexsort([times, units])
        if np.mean((np.diff(column.codes[order]) != 0) & (np.diff(units[order]) == 0)) > 0.25:
            raise _overlaid(table, [column.name])


def _overlaid(table: Table, names: list[str]) -> InputError:
    return InputError(
        f"{table.source}: binning would lay the values of '{listed(names)}' on top of each other. "
        "Give times on one continuous clock, without that column"
    )


def _unit_and_time(table: Table) -> tuple[int, int]:
    names = table.names
    if trials := [name for name in names if _TRIAL.search(name) and not _TIME.search(name)]:
        raise _overlaid(table, trials)
    times = [k for k, name in enumerate(names) if _TIME.search(name)]
    units = [k for k, name in enumerate(names) if _UNIT.search(name) and k not in times]
    if len(times) == 1 and (len(units) == 1 or len(names) == 2):
        return units[0] if units else 1 - times[0], times[0]
    if len(names) == 2:
        first, second = table.load([0, 1])
        return (0, 1) if len(first.numbers) <= len(second.numbers) else (1, 0)
    raise InputError(
        f"{table.source}: a bin width needs one row a spike, with columns named unit and time; "
        f"this has {listed(names)}"
    )
