"""The flat arrays in which the interpreter finds all of a program's tapes."""

from typing import NamedTuple

import numpy as np

# The columns of Pool.tapes. Each name in the first line starts a range, whose end is in the next column.
SLOTS, WHOLE, SITES, GUARDS, PICKS, OUTPUTS = range(0, 12, 2)
WEIGHT, BROKEN, KEYS, LAYOUT = range(12, 16)  # The slots of three sums, and which layout the result has.
ADDRESS, SLOT, NEED, CONE = range(4)  # Of Pool.sites. CONE also starts a range.
TESTED, EXPECTED, FATAL, OWNER = range(4)  # Of Pool.guards.
CALLER, INDEX, TABLE, LENGTH, PREFIX = range(5)  # Of Pool.picks.


class Pool(NamedTuple):
    """Each field holds one tape's rows after another's."""

    code: np.ndarray = np.zeros((0, 5), np.uint32)  # Each slot's operation and operands.
    order: np.ndarray = np.zeros(
        0, np.uint32
    )  # Nodes to evaluate: a whole tape, a site's cone, a loop's body.
    tapes: np.ndarray = np.zeros((0, 16), np.int64)
    sites: np.ndarray = np.zeros((0, 5), np.int64)  # In order of address.
    guards: np.ndarray = np.zeros(
        (0, 4), np.int64
    )  # In program order. Tapes that agree so far share an OWNER.
    picks: np.ndarray = np.zeros((0, 5), np.int64)  # Which memo entries need which; see `tables`.
    outputs: np.ndarray = np.zeros(0, np.int64)
    lists: np.ndarray = np.zeros(0, np.int64)  # The operands of nodes that have more than four.
    data: np.ndarray = np.zeros(0, np.uint8)  # The observed matrices of loops.
    constants: np.ndarray = np.zeros(0)  # What each slot holds at first.

    def most(self, column: int) -> int:
        """The longest of the tapes' ranges that start in `column`."""
        return int(np.max(self.tapes[:, column + 1] - self.tapes[:, column], initial=0))
