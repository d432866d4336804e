"""Gephi's GEXF, through networkx."""

import io
from xml.etree.ElementTree import ParseError

import networkx as nx

from lazygraph.files.nodes import brief, check_tags, named
from lazygraph.networks.listing import Listing, as_listing
from lazygraph.support.errors import InputError


def read_gexf(text: str, source: str) -> Listing:
    """The network in a GEXF document."""
    check_tags(text, source)
    try:
        graph = nx.read_gexf(io.StringIO(text))
    except (ParseError, nx.NetworkXError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not GEXF that can be read ({error}). Export it as GraphML") from error
    for node, data in graph.nodes(data=True):
        if "label" not in data:  # networkx makes up the node that an edge misnames.
            raise InputError(f"{source}: an edge has the end {brief(node)}, which is no node")
        data["label"] = data.get("label") or node  # networkx gives None where there is no label.
    return named(as_listing(graph), "GEXF")
