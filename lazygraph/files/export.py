"""Networks written as DOT and GraphML, with every name kept as plain text."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import Any, Self
from xml.sax.saxutils import escape, quoteattr

import graphviz
import numpy as np
from graphviz.quoting import quote

from lazygraph.networks.listing import as_listing

Scalar = bool | int | float | str

# What XML 1.0 cannot hold, even as an entity.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_ESCAPES = {"\r": "&#13;"}
_XML_TYPES: dict[frozenset[type], str] = {
    frozenset([bool]): "boolean",
    frozenset([int]): "long",
    frozenset([float]): "double",
    frozenset([int, float]): "double",
}
_DOT_NUMERAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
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
    return _dot(_Network.of(graph))


def write_network(graph: Any, folder: Path) -> None:
    """Write network.graphml and network.dot into `folder`, which is a staging folder of `output_folder`."""
    network = _Network.of(graph)
    (folder / "network.dot").write_text(_dot(network), encoding="utf-8")
    with open(folder / "network.graphml", "w", encoding="utf-8") as file:
        file.writelines(_graphml(network))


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


@dataclass(frozen=True)
class _Network:
    """A network in the types that both formats have. Edges' attributes are columns, with None for a gap."""

    directed: bool
    names: list[str]
    node_data: list[dict[str, Scalar]]
    ends: list[list[int]]
    edge_data: dict[str, list[Scalar | None]]

    @classmethod
    def of(cls, graph: Any) -> Self:
        listing = as_listing(graph)
        node_data = [
            {_text(key): value for key, given in data.items() if (value := _scalar(given)) is not None}
            for data in listing.node_data or [{}] * len(listing.nodes)
        ]
        columns = {_text(key): list(map(_scalar, x.tolist())) for key, x in listing.edge_data.items()}
        return cls(listing.directed, node_names(listing.nodes), node_data, listing.pairs.T.tolist(), columns)


def _scalar(given: Any) -> Scalar | None:
    value = given.tolist() if isinstance(given, (np.generic, np.ndarray)) else given
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if type(value) in (bool, int, float) else _text(value)


def _text(value: object) -> str:
    text = str(value)
    return text if text.isprintable() else _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _graphml(network: _Network) -> Iterator[str]:
    """The document, a line at a time. networkx's writer would first build it all, at 2 kB an edge."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    types = defaultdict(set)
    for data in network.node_data:
        for name, value in data.items():
            types["node", name].add(type(value))
    for name, column in network.edge_data.items():
        types["edge", name] = set(map(type, column)) - {type(None)}
    keys = {attribute: f"d{k}" for k, attribute in enumerate(types)}
    for (kind, name), found in types.items():
        form = _XML_TYPES.get(frozenset(found), "string")
        yield f'<key id="{keys[kind, name]}" for="{kind}" attr.name={quoteattr(name)} attr.type="{form}"/>\n'
    yield f'<graph edgedefault="{"directed" if network.directed else "undirected"}">\n'
    ids = list(map(quoteattr, network.names))
    for name, data in zip(ids, network.node_data, strict=True):
        yield f"<node id={name}>{''.join(_xml_data(keys['node', k], x) for k, x in data.items())}</node>\n"
    columns = (map(partial(_xml_data, keys["edge", name]), x) for name, x in network.edge_data.items())
    for i, j, *contents in zip(*network.ends, *columns, strict=True):
        yield f"<edge source={ids[i]} target={ids[j]}>{''.join(contents)}</edge>\n"
    yield "</graph>\n</graphml>\n"


def _xml_data(key: str, value: Scalar | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return f'<data key="{key}">{escape(value, _XML_ESCAPES)}</data>'
    return f'<data key="{key}">{str(value).lower().replace("inf", "INF")}</data>'  # As XML Schema spells it.


def _dot(network: _Network) -> str:
    """The statements are written here, since `Graph.edge` would spend most of its time quoting numbers."""
    body = []
    for k, (name, data) in enumerate(zip(network.names, network.node_data, strict=True)):
        own = {"given_label": data["label"]} if data.get("label", name) != name else {}
        attributes = sorted({**data, **own, "label": name}.items())
        body.append(f"\t{k} [{' '.join(starmap(_dot_attribute, attributes))}]\n")
    link = "->" if network.directed else "--"
    columns = (
        map(partial(_dot_attribute, name), network.edge_data[name]) for name in sorted(network.edge_data)
    )
    for i, j, *settings in zip(*network.ends, *columns, strict=True):
        listed = f" [{' '.join(filter(None, settings))}]" if any(settings) else ""
        body.append(f"\t{i} {link} {j}{listed}\n")
    return str((graphviz.Digraph if network.directed else graphviz.Graph)(body=body).source)


def _dot_attribute(name: str, value: Scalar | None) -> str:
    if value is None:
        return ""
    text = str(value)
    return f"{_quoted(name)}={text if _DOT_NUMERAL.fullmatch(text) else _quoted(text)}"


@lru_cache(maxsize=1024)
def _quoted(text: str) -> str:
    # Graphviz reads at most 16,384 bytes at a stretch, and joins the lines that end in a backslash.
    pieces = (text[k : k + 2000].translate(_DOT_ESCAPES) for k in range(0, len(text), 2000))
    return str(quote(graphviz.nohtml("\\\n".join(pieces))))
