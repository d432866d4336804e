"""Networks written as DOT and GraphML, with every name kept as plain text."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import graphviz
import numpy as np

from lazygraph.networks.simple import Listing, as_listing

Scalar = bool | int | float | str
Node = tuple[str, dict[str, Scalar]]
Edge = tuple[int, int, dict[str, Scalar]]

# What XML 1.0 cannot hold, even as an entity.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Graphviz expands backslash escapes and HTML entities, even inside quotes.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "&#13;", "&": "&amp;"})


def to_dot(graph: Any) -> str:
    """DOT text for an adjacency matrix, an object with `.adjacency`, or a networkx graph.

    Nodes are numbered and carry their names as labels, so that no name is taken for a port or for HTML.
    Node and edge attributes are written too. The `dot` program is not needed.

    >>> import lazygraph as lg
    >>> lg.to_dot([[0, 1], [1, 0]]).split()
    ['graph', '{', '0', '[label=0]', '1', '[label=1]', '0', '--', '1', '}']
    """
    listing = as_listing(graph)
    return _dot(_nodes(listing), _edges(listing), listing.directed)


def write_network(graph: Any, folder: Path) -> None:
    """Write network.graphml and network.dot into `folder`, which is a staging folder of `output_folder`."""
    listing = as_listing(graph)
    nodes, edges = list(_nodes(listing)), list(_edges(listing))
    (folder / "network.dot").write_text(_dot(nodes, edges, listing.directed), encoding="utf-8")
    with open(folder / "network.graphml", "w", encoding="utf-8") as file:
        file.writelines(_graphml(nodes, edges, listing.directed))


def node_names(nodes: Iterable[Hashable]) -> list[str]:
    """A distinct text for each node: the nodes 1 and "1" become "1" and "1 (2)"."""
    texts = [_text(node) for node in nodes]
    taken, uses = set(texts), dict.fromkeys(texts, 0)
    for k, text in enumerate(texts):
        uses[text] += 1
        if uses[text] > 1:
            while f"{text} ({uses[text]})" in taken:
                uses[text] += 1
            texts[k] = f"{text} ({uses[text]})"
    return texts


def _nodes(listing: Listing) -> Iterator[Node]:
    for k, name in enumerate(node_names(listing.nodes)):
        yield name, _scalars(listing.node_data[k]) if listing.node_data else {}


def _edges(listing: Listing) -> Iterator[Edge]:
    columns = {name: values.tolist() for name, values in listing.edge_data.items()}
    for k, (i, j) in enumerate(zip(*listing.pairs.T.tolist(), strict=True)):
        yield i, j, _scalars({name: values[k] for name, values in columns.items()})


def _scalars(data: Mapping[str, Any]) -> dict[str, Scalar]:
    """Attributes as the types that both formats have. Missing values are left out."""
    scalars: dict[str, Scalar] = {}
    for key, given in data.items():
        value = given.tolist() if isinstance(given, np.generic | np.ndarray) else given
        if value is not None and not (isinstance(value, float) and math.isnan(value)):
            scalars[_text(key)] = value if type(value) in (bool, int, float) else _text(value)
    return scalars


def _text(value: object) -> str:
    text = str(value)
    return text if text.isprintable() else _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _graphml(nodes: list[Node], edges: list[Edge], directed: bool) -> Iterator[str]:
    """The document, a line at a time. networkx's writer would first build it all, at 2 kB an edge."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    keys: dict[tuple[str, str], str] = {}
    for kind, items in (("node", nodes), ("edge", edges)):
        types = defaultdict(set)
        for item in items:
            for name, value in item[-1].items():
                types[name].add(type(value))
        for name, found in types.items():
            key = keys[kind, name] = f"d{len(keys)}"
            form = "boolean" if found == {bool} else "long" if found == {int} else "string"
            form = "double" if found in ({float}, {int, float}) else form
            yield f'<key id="{key}" for="{kind}" attr.name={quoteattr(name)} attr.type="{form}"/>\n'

    def content(kind: str, data: dict[str, Scalar]) -> str:
        return "".join(f'<data key="{keys[kind, name]}">{_xml_text(x)}</data>' for name, x in data.items())

    ids = [quoteattr(name) for name, _ in nodes]
    yield f'<graph edgedefault="{"directed" if directed else "undirected"}">\n'
    yield from (f"<node id={ids[k]}>{content('node', data)}</node>\n" for k, (_, data) in enumerate(nodes))
    yield from (
        f"<edge source={ids[i]} target={ids[j]}>{content('edge', data)}</edge>\n" for i, j, data in edges
    )
    yield "</graph>\n</graphml>\n"


def _xml_text(value: Scalar) -> str:
    if isinstance(value, str):
        return escape(value, {"\r": "&#13;"})
    return str(value).lower().replace("inf", "INF")  # XML Schema's true, false and INF.


def _dot(nodes: Iterable[Node], edges: Iterable[Edge], directed: bool) -> str:
    dot = graphviz.Digraph() if directed else graphviz.Graph()
    for k, (name, data) in enumerate(nodes):
        own = {"given_label": data["label"]} if data.get("label", name) != name else {}
        dot.node(str(k), _attributes=_dot_attributes({**data, **own, "label": name}))
    for i, j, data in edges:
        dot.edge(str(i), str(j), _attributes=_dot_attributes(data))
    return str(dot.source)


def _dot_attributes(data: Mapping[str, Scalar]) -> dict[str, str]:
    return {_dot_text(key): _dot_text(value) for key, value in data.items()}


@lru_cache(maxsize=1024, typed=True)
def _dot_text(value: Scalar) -> str:
    if not isinstance(value, str):
        return str(value)
    # Graphviz reads at most 16,384 bytes at a stretch, and joins the lines that end in a backslash.
    pieces = (value[k : k + 2000].translate(_DOT_ESCAPES) for k in range(0, len(value), 2000))
    return graphviz.nohtml("\\\n".join(pieces))
