"""GML, through networkx."""

import re

import networkx as nx

from lazygraph.files.nodes import named
from lazygraph.networks.simple import Listing, as_listing
from lazygraph.support.errors import InputError

# What igraph, yEd and Gephi write, and networkx refuses or misreads.
_DIALECT = re.compile(
    r'(?P<string>"[^"]*")|(?P<comment>#.*)|(?P<graph>\bgraph\s*\[)'
    r"|(?<=\s)(?:(?P<whole>[+-]?\d+)(?=[eE][+-]?\d)|(?P<special>NaN|[+-]?Inf)\b)"
)


def read_gml(text: str, source: str) -> Listing:
    """The network in GML `text`, with or without labels."""
    try:
        graph = nx.parse_gml(_DIALECT.sub(_standard, text).split("\n"), label=None)
    except RecursionError:
        raise InputError(f"{source}: its lists are nested hundreds deep, so it is not a network") from None
    except nx.NetworkXError as error:
        reason, *place = re.split(r" at \((\d+), (\d+)\)$", str(error))
        where = f"{source}, line {place[0]}, column {place[1]}" if place else source
        raise InputError(f"{where}: not valid GML: {reason[:200]}") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{source}: not valid GML: each graph, node and edge must be a list in brackets, a node with "
            f"one id and an edge with one source and one target ({error})"
        ) from error
    return named(as_listing(graph), "GML")


def _standard(match: re.Match[str]) -> str:
    """The same token as networkx wants it, with the lines after it left where they were."""
    token = match[0]
    forms = {
        "string": token.replace("\n", " ") + "\n" * token.count("\n"),
        "comment": "",
        "graph": token + " multigraph 1 ",  # Or else a repeated edge is an error.
        "whole": token + ".0",  # Or else 1e-05 is read as 1, followed by a key e.
        "special": token.upper(),
    }
    return forms[str(match.lastgroup)]
