"""Formats whose row is a node and its neighbours: adjacency lists, and Cytoscape's SIF."""

import re
import unicodedata
from dataclasses import replace

from lazygraph.files.nodes import TUPLE, Entry, mixed_listing
from lazygraph.networks.listing import Listing
from lazygraph.support.errors import InputError

_QUOTED = r'"(?:[^"\n]|"")*+"'


def read_adjacency_list(text: str, source: str) -> Listing:
    """Rows such as `a b c`, as networkx writes them, or `a;b;c`, as Gephi does."""
    if found := re.search(r"^[^#\n{]*\{('.*)?\}$", text, re.M):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(
            f"{source}, line {line}: this is networkx's multiline list. Save it with write_graphml"
        )
    text = re.sub(rf"({_QUOTED})|#(?<![^\W\d_]#).*", lambda match: match[1] or "", text)
    bare = re.sub(f"{_QUOTED}|{TUPLE}", "", text)
    separator = next((mark for mark in "\t;," if mark in bare), None)
    split = _cells if bare == text else _enclosed_cells
    rows = [split(line, separator) for line in text.split("\n")]
    return _listing([(row[0], row[1:], {}) for row in rows if row], "an adjacency list")


def read_sif(text: str, source: str) -> Listing:
    """Rows such as `a binds b c`. Names may hold spaces where the file has a tab."""
    separator = "\t" if "\t" in text else None
    rows = [_cells(line, separator) for line in text.split("\n")]
    if 2 in (widths := list(map(len, rows))):
        raise InputError(f"{source}, line {widths.index(2) + 1}: SIF needs a source, a relation and a target")
    return _listing([(row[0], row[2:], {"interaction": "".join(row[1:2])}) for row in rows if row], "SIF")


def _enclosed_cells(line: str, separator: str | None) -> list[str]:
    """As `_cells`, but a separator inside quotes or a tuple is part of the name."""
    other = f"[^{separator}]" if separator else r"\S"
    line = unicodedata.normalize("NFC", line).strip()
    found = re.findall(rf" *(?:({_QUOTED}|{TUPLE}) *(?!{other})|({other}+))", line)
    names = (whole[1:-1].replace('""', '"') if whole[:1] == '"' else whole or plain for whole, plain in found)
    return list(filter(None, map(str.strip, names)))


def _cells(line: str, separator: str | None) -> list[str]:
    return list(filter(None, map(str.strip, unicodedata.normalize("NFC", line).split(separator))))


def _listing(rows: list[tuple[str, list[str], dict[str, str]]], format: str) -> Listing:
    index: dict[str, int] = {}
    entries: list[Entry] = []
    for node, neighbours, data in rows:
        i = index.setdefault(node, len(index))
        entries += [(i, index.setdefault(other, len(index)), True, data) for other in neighbours]
    return replace(mixed_listing(list(index), (), entries), notes=(f"Read as {format}.",))
