"""What a reader should know about a table before trusting its fit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gnisi.reconstruction.patterns import Tallies
from lazygraph.support.wording import listed

_RARE = 5  # A column is nearly constant when its rarer value occurs fewer times than this.


class Note(NamedTuple):
    """A remark on a fit: a fixed word for programs, the variables concerned, and a sentence for people."""

    kind: str
    variables: tuple[str, ...]
    message: str


def table_notes(tallies: Tallies, names: Sequence[str], rows: int) -> Iterator[Note]:
    """Name the columns and pairs about which the table says little or nothing."""
    seen = tallies.together.diagonal()
    rarer = (seen - np.abs(tallies.sums.diagonal())) / 2
    for kind, columns, remark in [
        ("unobserved", seen == 0, "No observed cell, so nothing is known about the couplings"),
        ("constant", (seen > 0) & (rarer == 0), "Constant, so nothing is known about the couplings"),
        (
            "nearly-constant",
            (rarer > 0) & (rarer < _RARE),
            f"The rarer value occurs fewer than {_RARE} times",
        ),
    ]:
        if found := [names[index] for index in np.flatnonzero(columns).tolist()]:
            yield Note(kind, tuple(found), f"{remark}: {listed(found)}.")

    varying = np.triu(np.outer(rarer > 0, rarer > 0), 1)
    both_vary = (np.abs(tallies.sums) < tallies.together) & (np.abs(tallies.sums.T) < tallies.together)
    duplicate = both_vary & (np.abs(tallies.products) == tallies.together)
    for kind, pairs, remark in [
        (
            "duplicate",
            duplicate,
            "Always equal or always opposite, so only the prior keeps the coupling finite",
        ),
        (
            "never-together",
            tallies.together == 0,
            "Never observed in the same row, so the coupling is a guess",
        ),
        (
            "screened",
            tallies.screened,
            "One is observed for only one value of the other, so the coupling is a guess",
        ),
        (
            "empty-cell",
            both_vary & ~duplicate & (tallies.cells.min(axis=0) == 0),
            "One of the four combinations of values never occurs, so the data bound the coupling one way",
        ),
    ]:
        ends = np.argwhere(pairs & varying)
        if len(ends):
            shown = listed((f"{names[i]} with {names[j]}" for i, j in ends.tolist()), most=5)
            yield Note(kind, tuple(names[i] for i in np.unique(ends)), f"{remark}: {shown}.")

    if rows <= len(names):
        yield Note(
            "few-rows",
            (),
            f"There are {len(names):,} variables and only {rows:,} rows, so few edges can be told.",
        )
