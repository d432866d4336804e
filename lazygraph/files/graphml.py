"""GraphML, through ElementTree and networkx's decoder of typed attributes.

networkx's own walk over the document skips nested graphs, invents the nodes that an edge misnames and
refuses mixed directions, so the elements are gathered here.
"""

from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import networkx as nx
import numpy as np
from networkx.readwrite.graphml import GraphMLReader

from lazygraph.files.nodes import brief, check_size, check_tags, listing_of, named
from lazygraph.networks.listing import Attributes, Listing, check_cells
from lazygraph.support.errors import InputError

_SPACE = f"{{{GraphMLReader.NS_GRAPHML}}}"
_DATA = _SPACE + "data"


def read_graphml(document: str | bytes, source: str) -> Listing:
    """The network in a GraphML document. The nodes of nested graphs join those around them."""
    root = _parse(document, source)
    nodes = list(root.iter(_SPACE + "node"))
    check_size(len(nodes), source)
    index: dict[str | None, int] = {}
    for k, node in enumerate(nodes):
        if (name := node.get("id")) is None or index.setdefault(name, k) != k:
            fault = "has no id" if name is None else f"repeats the id {brief(name)}"
            raise InputError(f"{source}: node number {k + 1} {fault}")
    edges, arcs = [], []
    for graph in root.iter(_SPACE + "graph"):
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        edges += (own := graph.findall(_SPACE + "edge"))
        arcs += [edge.get("directed", default) in ("true", "1") for edge in own]
    decode = _Decoder(root, source, len(nodes) + len(edges))
    ends = []
    for end in ("source", "target"):
        ends.append([index.get(edge.get(end), -1) for edge in edges])
        if -1 in ends[-1]:
            name = edges[k := ends[-1].index(-1)].get(end)
            fault = f"no {end}" if name is None else f"the {end} {brief(name)}, which is no node"
            raise InputError(f"{source}: edge number {k + 1} has {fault}")
    listing = listing_of(
        list(index), decode(nodes, "node"), np.array(ends, np.int64).T, arcs, decode(edges, "edge")
    )
    return named(listing, "GraphML")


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
    """Gives elements' attributes, with the types and defaults that the document declares."""

    def __init__(self, root: ElementTree.Element, source: str, items: int) -> None:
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
        check_cells(items, len(defaults))
        self.defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        for key, value in defaults.items():
            for kind, values in self.defaults.items():
                if self.keys[key]["for"] in (kind, "all", None):
                    values[self.keys[key]["name"]] = value

    def __call__(self, elements: list[ElementTree.Element], kind: str) -> list[Attributes]:
        found: list[Attributes] = []
        try:
            for element in elements:
                found.append(self._decode(element, self.defaults[kind].copy()))
        except (nx.NetworkXError, LookupError, ValueError, OverflowError) as error:
            place = brief(elements[len(found)].get("id")) if kind == "node" else f"number {len(found) + 1}"
            raise InputError(
                f"{self.source}: {kind} {place} has data that does not fit its key: {error}"
            ) from error
        return found

    def _decode(self, element: ElementTree.Element, data: dict[str, Any]) -> Attributes:
        for child in element:
            key = self.keys.get(child.get("key"))
            if key is None or key["type"] is bool or len(child) or not child.text or child.tag != _DATA:
                # networkx knows the rarer forms, such as yEd's shapes and labels.
                return data | self.reader.decode_data_elements(self.keys, element)
            data[key["name"]] = key["type"](child.text)
        return data


def _real(text: str) -> float:
    return float.fromhex(text) if "0x" in text else float(text)  # graph-tool writes hexadecimal.
