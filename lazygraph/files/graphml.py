"""GraphML, through ElementTree and networkx's decoder of typed attributes.

networkx's own walk over the document skips nested graphs, invents the nodes that an edge misnames and
refuses mixed directions, so the elements are gathered here.
"""

from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import networkx as nx
from networkx.readwrite.graphml import GraphMLReader

from lazygraph.files.nodes import Entry, brief, check_tags, mixed_listing, named
from lazygraph.networks.simple import Attributes, Listing, check_cells
from lazygraph.support.errors import InputError

_SPACE = f"{{{GraphMLReader.NS_GRAPHML}}}"


def read_graphml(document: str | bytes, source: str) -> Listing:
    """The network in a GraphML document. The nodes of nested graphs join those around them."""
    root = _parse(document, source)
    decode = _Decoder(root, source)
    index: dict[str, int] = {}
    node_data = []
    for number, node in enumerate(root.iter(_SPACE + "node"), 1):
        name = node.get("id")
        if name is None or name in index:
            fault = "has no id" if name is None else f"repeats the id {brief(name)}"
            raise InputError(f"{source}: node number {number} {fault}")
        index[name] = len(index)
        node_data.append(decode(node, "node", f"node {brief(name)}"))
    entries: list[Entry] = []
    for graph in root.iter(_SPACE + "graph"):
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        for edge in graph.findall(_SPACE + "edge"):
            place = f"edge number {len(entries) + 1}"
            for end in ("source", "target"):
                if (name := edge.get(end)) not in index:
                    fault = f"no {end}" if name is None else f"the {end} {brief(name)}, which is no node"
                    raise InputError(f"{source}: {place} has {fault}")
            i, j = index[edge.attrib["source"]], index[edge.attrib["target"]]
            entries.append(
                (i, j, edge.get("directed", default) in ("true", "1"), decode(edge, "edge", place))
            )
    return named(mixed_listing(list(index), node_data, entries), "GraphML")


def _parse(document: str | bytes, source: str) -> ElementTree.Element:
    check_tags(document, source)
    try:
        # expat fetches no external entity, and refuses internal ones that multiply.
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line, column = error.position
        reason = expat.ErrorString(error.code)
        raise InputError(f"{source}, line {line}, column {column + 1}: not valid XML: {reason}") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{source}, line 1: {error}. Give its encoding, or save it as UTF-8") from error
    space, _, tag = root.tag.rpartition("}")
    if tag != "graphml":
        raise InputError(f"{source} is XML, but not GraphML: its outermost element is {brief(tag)}")
    if space + "}" != _SPACE:  # Many programs leave the namespace out, or use an older one.
        for element in root.iter():
            if element.tag.rpartition("}")[0] == space:
                element.tag = _SPACE + element.tag.rpartition("}")[2]
    if (count := len(root.findall(_SPACE + "graph"))) != 1:
        raise InputError(f"{source} holds {count} graphs: save one in a file")
    if root.find(f".//{_SPACE}hyperedge") is not None:
        raise InputError(f"{source} has hyperedges: replace each by edges between pairs of nodes")
    return root


class _Decoder:
    """Gives an element's attributes, with the types and defaults that the document declares."""

    def __init__(self, root: ElementTree.Element, source: str) -> None:
        self.source, self.reader = source, GraphMLReader()
        self.reader.python_type.update(float=_real, double=_real)
        keys = root.findall(_SPACE + "key")
        for key in keys:
            key.attrib.setdefault("attr.name", key.get("id", ""))
            if key.get("attr.type") not in self.reader.python_type:  # Such as graph-tool's vector_float.
                key.set("attr.type", "string")
            key[:] = [child for child in key if child.text]
        try:
            self.keys, defaults = self.reader.find_graphml_keys(root)
        except (LookupError, ValueError, OverflowError) as error:
            raise InputError(f"{source}: a key's default is not of the key's type ({error})") from error
        check_cells(sum(1 for _ in root.iterfind(f".//{_SPACE}graph/*")), len(defaults))
        self.defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        for key, value in defaults.items():
            for kind, values in self.defaults.items():
                if self.keys[key]["for"] in (kind, "all", None):
                    values[self.keys[key]["name"]] = value

    def __call__(self, element: ElementTree.Element, kind: str, place: str) -> Attributes:
        try:
            return self.defaults[kind] | self.reader.decode_data_elements(self.keys, element)
        except (nx.NetworkXError, LookupError, ValueError, OverflowError) as error:
            raise InputError(f"{self.source}: {place} has data that does not fit its key: {error}") from error


def _real(text: str) -> float:
    return float.fromhex(text) if "0x" in text else float(text)  # graph-tool writes hexadecimal.
