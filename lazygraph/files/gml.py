"""GML, with what igraph, yEd and Gephi add to it.

networkx's parser refuses repeated edges and `NaN`, reads 1e-05 as 1, and takes several times as long.
"""

import re
from typing import Any

import numpy as np
from networkx.readwrite.gml import LIST_START_VALUE, unescape

from lazygraph.files.nodes import brief, check_size, named
from lazygraph.networks.listing import Listing, as_columns
from lazygraph.support.errors import InputError

DEEPEST = 300

_GAP = r"\s*+(?:#.*+\s*+)*+"
# A key and its value, whose kind is the name of the last group; or the end of a list; or a fault.
_TOKEN = re.compile(
    rf"{_GAP}(?:([A-Za-z_]\w*+){_GAP}(?:(?P<open>\[)|(?P<whole>[+-]?\d{{1,300}}+)(?![\w.])"
    r'|(?P<real>[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?+)(?![\w.])|"(?P<text>[^"]*+)"'
    r"|(?P<word>[+-]?[A-Za-z]\w*+)|(?P<no_value>))|(?P<close>\])|(?P<end>\Z)|(?P<no_key>))",
    re.ASCII,
)
_NAMING = ("id", "label", "source", "target")


def read_gml(text: str, source: str) -> Listing:
    """The network in GML `text`, with or without labels."""
    graphs = _lists(_parse(text, source), "graph", source)
    if len(graphs) != 1:
        raise InputError(f"{source} holds {len(graphs)} graphs in GML: save one in a file")
    nodes, edges = (_lists(graphs[0], kind, source) for kind in ("node", "edge"))
    check_size(len(nodes), source)
    index: dict[Any, int] = {}
    for k, name in enumerate(_take(nodes, "node", "id", source)):
        if index.setdefault(name, k) != k:
            raise InputError(f"{source}: not valid GML: node id {brief(name)} is duplicated")
    pairs = np.empty((len(edges), 2), np.int64)
    for column, end in zip(pairs.T, ("source", "target"), strict=True):
        names = _take(edges, "edge", end, source)
        column[:] = [index.get(name, -1) for name in names]
        if (column < 0).any():
            k = int(column.argmin())
            raise InputError(f"{source}: not valid GML: edge #{k} has undefined {end} {names[k]!r:.60}")
    edge_data = as_columns(edges)
    edge_data.pop("key", None)  # networkx numbers the repeats of an edge.
    return named(Listing(list(index), pairs, bool(graphs[0].get("directed")), nodes, edge_data), "GML")


def _parse(text: str, source: str) -> dict[str, Any]:
    """The nested lists as dicts. A key that recurs has a list of its values."""
    outer: list[dict[str, Any]] = []
    current: dict[str, Any] = {}
    value: Any
    for token in _TOKEN.finditer(text):
        kind, key = token.lastgroup or "", token[1]
        if kind == "whole":
            value = int(token[kind])
        elif kind == "close" and outer:
            current = outer.pop()
            continue
        elif kind == "open":
            value = {}
        elif kind == "real":
            value = float(token[kind])
        elif kind == "text":
            value = _text(token[kind])
        elif kind == "word" and key in _NAMING:
            value = token[kind]
        elif kind == "word" and token[kind].lstrip("+-").lower() in ("nan", "inf"):
            value = float(token[kind])
        elif kind == "end" and not outer:
            break
        else:
            raise _unexpected(token, source, bool(outer))
        if key not in current:
            current[key] = [] if value == LIST_START_VALUE else value
        elif type(current[key]) is list:
            current[key].append(value)
        else:
            current[key] = [current[key], value]
        if kind == "open":
            outer.append(current)
            current = value
            if len(outer) > DEEPEST:
                raise InputError(f"{source}: its lists are nested hundreds deep, so it is not a network")
    return current


def _text(quoted: str) -> Any:
    """networkx writes empty lists and tuples as strings."""
    text = quoted.replace("\n", " ")
    if "&" in text:
        text = re.sub(r"&#?\w{1,32};", lambda entity: unescape(entity[0]), text)
    return [] if text == "[]" else () if text == "()" else text


def _unexpected(token: re.Match[str], source: str, nested: bool) -> InputError:
    text, at = token.string, token.start(token.lastgroup or 0)
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    expected = "a number, a quoted text or [" if token[1] else "a key or ]" if nested else "a key"
    found = brief(text[at : at + 60].partition("\n")[0]) if at < len(text) else "the end of the file"
    return InputError(
        f"{source}, line {line}, column {column}: not valid GML: expected {expected}, found {found}"
    )


def _lists(outer: dict[str, Any], key: str, source: str) -> list[dict[str, Any]]:
    found = outer.get(key, [])
    items = found if isinstance(found, list) else [found]
    if not all(type(item) is dict for item in items):
        raise InputError(f"{source}: not valid GML: each {key} must be a list in brackets")
    return items


def _take(items: list[dict[str, Any]], kind: str, key: str, source: str) -> list[Any]:
    """Remove the name under `key` from each item."""
    names = [item.pop(key, None) for item in items]
    for k, name in enumerate(names):
        if not isinstance(name, int | str | float):
            raise InputError(f"{source}: not valid GML: {kind} #{k} must have one {key}, a number or a text")
    return names
