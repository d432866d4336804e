"""Pajek: sections of space-separated rows, each under a heading such as *Vertices or *Arcs.

The rows are split by the csv module. networkx's reader is not used because it misreads valid files without
a word: it takes the rows of a second section for the first's, and merges vertices that share a label.
"""

import csv
from collections.abc import Iterator
from itertools import zip_longest

from lazygraph.files.nodes import Entry, brief, check_size, mixed_listing, named
from lazygraph.networks.listing import Listing
from lazygraph.support.errors import InputError

_LINKS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_VALUES = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


def read_pajek(text: str, source: str) -> Listing:
    """The network in a Pajek .net file, or in a project file that holds one network."""
    reader = _Reader()
    for number, line in enumerate([*text.split("\n"), "*end"], 1):
        if (line := line.replace("\t", " ").strip()) and not line.startswith("%"):
            try:
                reader.read(next(csv.reader([line], delimiter=" ", skipinitialspace=True, strict=True)))
            except (ValueError, csv.Error) as error:
                raise InputError(f"{source}, line {number}: not valid Pajek: {error}") from error
    node_data = [reader.vertices.get(k, {}) for k in range(reader.count)]
    return named(mixed_listing(range(1, reader.count + 1), node_data, reader.entries), "Pajek")


def _starts_with_number(cells: list[str]) -> bool:
    return bool(cells) and cells[0].startswith(tuple("+-.0123456789"))


class _Reader:
    """Takes a file's rows in order."""

    def __init__(self) -> None:
        self.section, self.attribute = "", ""
        self.count = self.first_mode = self.row = 0
        self.vertices: dict[int, dict[str, object]] = {}
        self.entries: list[Entry] = []

    def read(self, cells: list[str]) -> None:
        if cells[0].startswith("*"):
            self.start(cells[0].lower(), cells[1:])
        elif self.section == "*vertices":
            self.add_vertex(cells)
        elif self.section in _LINKS:
            self.entries += self.links(cells)
        elif self.section in ("*partition", "*vector"):
            values = self.vertices.setdefault(self.vertex(str(self.row + 1)), {})
            values[self.attribute] = (int if self.section == "*partition" else float)(cells[0])
            self.row += 1
        elif self.section not in _VALUES:
            raise ValueError(f"{brief(' '.join(cells))} comes before the heading *Vertices")

    def start(self, heading: str, rest: list[str]) -> None:
        if self.section == "*matrix" and self.row < (self.first_mode or self.count):
            raise ValueError(f"the matrix ends after {self.row} rows")
        if heading == "*vertices":
            if self.section in _VALUES:  # Such a section repeats the count.
                return
            if self.count:
                raise ValueError("a second network begins here: save one in a file")
            if not rest or not all(map(str.isdecimal, rest[:2])):
                raise ValueError("*Vertices must be followed by their number")
            self.count, self.first_mode = int(rest[0]), int(rest[1]) if rest[1:] else 0
            check_size(self.count, "it")
        elif heading not in (*_LINKS, *_VALUES, "*network", "*end"):
            raise ValueError(f"there is no such heading as {brief(heading)}")
        self.section, self.attribute, self.row = heading, " ".join(rest) or heading[1:], 0

    def vertex(self, cell: str) -> int:
        if not cell.isdecimal() or not 1 <= int(cell) <= self.count:
            raise ValueError(f"{brief(cell)} is not a vertex number from 1 to {self.count}")
        return int(cell) - 1

    def add_vertex(self, cells: list[str]) -> None:
        """A row holds a number, a label, up to three coordinates, a shape, and then keys and values."""
        if (vertex := self.vertex(cells[0])) in self.vertices:
            raise ValueError(f"vertex {cells[0]} is listed twice: is a heading such as *Edges missing?")
        data: dict[str, object] = {"label": cells[1]} if cells[1:] else {}
        rest = cells[2:]
        for axis in "xyz":
            if _starts_with_number(rest):
                data[axis] = float(rest.pop(0))
        if len(rest) % 2:
            data["shape"] = rest.pop(0)
        self.vertices[vertex] = data | dict(zip(rest[::2], rest[1::2], strict=True))

    def links(self, cells: list[str]) -> Iterator[Entry]:
        directed = self.section.startswith("*arcs")
        if self.section == "*matrix":
            # In a two-mode network, rows are the first mode and columns the second.
            if len(cells) != self.count - self.first_mode or self.row >= (self.first_mode or self.count):
                raise ValueError(
                    f"a row of {len(cells)} cells does not fit the matrix of {self.count} vertices"
                )
            for j, weight in enumerate(map(float, cells), self.first_mode):
                if weight:
                    yield self.vertex(str(self.row + 1)), j, not self.first_mode, {"weight": weight}
            self.row += 1
        elif self.section.endswith("list"):
            yield from ((self.vertex(cells[0]), self.vertex(cell), directed, {}) for cell in cells[1:])
        elif len(cells) < 2:
            raise ValueError("an edge needs two vertex numbers")
        else:
            rest = cells[2:]
            weighted = len(rest) % 2 or _starts_with_number(rest)
            data: dict[str, object] = {"weight": float(rest.pop(0))} if weighted else {}
            data.update(zip_longest(rest[::2], rest[1::2], fillvalue=""))
            yield self.vertex(cells[0]), self.vertex(cells[1]), directed, data
