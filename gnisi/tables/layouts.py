"""Tables that could be fitted as they stand, but are laid out to mean something else."""

from collections.abc import Sequence

import numpy as np

from gnisi.tables.columns import Column
from gnisi.tables.table import Table
from lazygraph.support.errors import InputError
from lazygraph.support.wording import counted, listed

_TALLIES = ("n", "count", "counts", "freq", "frequency")


def refuse_second_header(table: Table, columns: Sequence[Column]) -> None:
    """Units or a second row of names put a word of their own at the top of every column of numbers."""
    numeric = [column for column in columns if len(column.numbers)]
    worded = [c for c in numeric if len(c.words) == 1 and c.codes[0] == c.levels - 1 and c.counts[-1] == 1]
    if len(worded) > 1 and 2 * len(worded) > len(numeric):
        raise InputError(
            f"{table.source}, {table.locate(0)}: text ({listed((c.words[0] for c in worded), 3)}) stands "
            f"above {counted(len(worded), 'column')} of numbers, like units or a second header. "
            "Keep one row of names"
        )


def refuse_tallies(table: Table, columns: Sequence[Column]) -> None:
    """Distinct patterns beside their frequencies would be read as one sample of each."""
    tallies = [c for c in columns if c.name.casefold() in _TALLIES and c.whole and c.levels > 2]
    binary = [c.codes for c in columns if c.levels == 2]
    crowded = table.rows**2 >= 4 * 2 ** len(binary)  # So many samples would repeat a pattern.
    if tallies and binary and crowded and np.unique(binary, axis=1).shape[1] == table.rows:
        raise InputError(
            f"{table.source}: column {tallies[0]} seems to count how often each row occurs. Repeat each row "
            "that often, or --exclude the column if it does not"
        )


def refuse_ticks(table: Table, variables: Sequence[Column]) -> None:
    """People mark presence with a 1 or an x and leave absence blank, which would be read as missing."""
    constant = len(variables) > 1 and all(column.levels == 1 for column in variables)
    if constant and not table.by_position and any(column.observed < table.rows for column in variables):
        raise InputError(
            f"{table.source}: every variable has just one value, and empty cells, which mean missing. "
            "If they mean absent, write 0 for absent and 1 for present"
        )
