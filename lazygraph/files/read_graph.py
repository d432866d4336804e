"""A network file in any usual format, read as a simple graph."""

import re
from pathlib import Path
from typing import Any, Literal

import networkx as nx

from lazygraph.files import FORMATS
from lazygraph.files.delimited import read_delimited
from lazygraph.files.dot import read_dot
from lazygraph.files.gexf import read_gexf
from lazygraph.files.gml import read_gml
from lazygraph.files.graphml import read_graphml
from lazygraph.files.matrix_market import read_matrix_market
from lazygraph.files.neighbours import read_adjacency_list, read_sif
from lazygraph.files.nodes import check_size
from lazygraph.files.pair_table import lists_every_pair, selected_pairs
from lazygraph.files.pajek import read_pajek
from lazygraph.files.text import format_suffix, read_bytes, read_text
from lazygraph.networks.listing import Listing
from lazygraph.networks.simple import Direction, SimpleGraph, simplify
from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike

MOST_BYTES = 2**28

_READERS = {
    "gml": read_gml,
    "graphml": read_graphml,
    "pajek": read_pajek,
    "mtx": read_matrix_market,
    "dot": read_dot,
    "gexf": read_gexf,
    "sif": read_sif,
    "adjlist": read_adjacency_list,
}
_SUFFIXES = {f".{name}": name for name in _READERS} | {".paj": "pajek", ".gv": "dot"}
_FOREIGN = ".dl .gdf .gr .gt .json .lgl .mat .npy .npz .ods .parquet .pickle .pkl .rds .tgf .xls .xlsx .zip"
# How each format begins. DOT comes before GML, because `graph [` is also a statement in DOT.
_OPENINGS = {
    "mtx": r"\A\s*%+MatrixMarket",
    "gexf": r"\A\s*(<\?xml[^>]*>\s*)?<gexf",
    "graphml": r"\A\s*<(\?xml|graphml)",
    "pajek": r"^[ \t]*\*vertices[ \t]+\d",
    "dot": r'(^|\*/)[ \t]*(strict\s+)?(di)?graph(\s+(\w+|"[^"\n]*"))?\s*\{',
    "gml": r"^[ \t]*graph\s*\[",
}


def read_graph(
    path: PathLike,
    *,
    format: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    direction: Direction = "either",
    weight: str | Literal[False] | None = None,
    min_weight: float | None = None,
) -> nx.Graph:
    """Read an edge list, an adjacency matrix, GML, GraphML, Pajek, Matrix Market, DOT and more.

    The graph is simple, and keeps isolated nodes and attributes. `graph.graph["notes"]` says what was dropped
    or merged, and `graph.graph` also holds the counts.

    `format` ("edges", "matrix", "gml", "graphml", "pajek", "mtx", "dot", "gexf", "sif" or "adjlist"),
    `header` and `separator` are found from the file unless given; `encoding` is UTF-8 unless given. A
    directed pair is an edge if it is listed in `direction` "either" way, or only if it is "mutual". An entry
    is dropped if its `weight` (the name of a column or attribute, or False to ignore weights) is zero, or
    less in size than `min_weight`.

    >>> import pathlib, tempfile, lazygraph as lg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "friends.csv")
    ...     _ = path.write_text("from,to\\nAnn,Bo\\nBo,Ann\\nCy,Cy\\n")
    ...     graph = lg.read_graph(path)
    >>> list(graph), list(graph.edges), graph.graph["self_loops"]
    (['Ann', 'Bo', 'Cy'], [('Ann', 'Bo')], 1)
    """
    edges = {"direction": direction, "weight": weight, "min_weight": min_weight}
    return read_simple(path, format, header, separator, encoding, **edges).to_networkx()


def read_simple(
    path: PathLike,
    format: str | None,
    header: bool | None,
    separator: str | None,
    encoding: str | None,
    **edges: Any,
) -> SimpleGraph:
    """`read_graph` without building a networkx graph. `edges` are the options of `simplify`."""
    try:
        listing = _read(path, format, header, separator, encoding, edges.get("min_weight") is None)
        return simplify(listing, **edges)
    except InputError as error:
        if str(path) in str(error):
            raise
        raise InputError(f"{path}: {error}") from error


def _read(
    path: PathLike,
    format: str | None,
    header: bool | None,
    separator: str | None,
    encoding: str | None,
    select: bool,
) -> Listing:
    """The nodes and entries of a file, as it lists them. `select` takes the edges among gnisi's pairs."""
    suffix = format_suffix(path)
    if format is not None and format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; got {format!r}")
    if format is None and suffix in _FOREIGN.split():
        hint = " From gnisi's outputs, give network.graphml." if suffix == ".json" else ""
        raise InputError(f"{path}: {suffix} files are not read. Save the network as CSV or GraphML.{hint}")
    format = format or _SUFFIXES.get(suffix)
    if format == "graphml" and encoding is None:  # XML declares its own encoding.
        listing = read_graphml(read_bytes(path, MOST_BYTES), str(path))
    else:
        text = read_text(path, encoding, MOST_BYTES)
        head = text[:20_000]
        found = (name for name, start in _OPENINGS.items() if re.search(start, head, re.I | re.M))
        format = format or next(found, None)
        if format in _READERS:
            listing = _READERS[format](text, str(path))
        else:
            listing = read_delimited(text, str(path), format, header, separator)
            if select and lists_every_pair(listing):
                listing = selected_pairs(listing, Path(path))
    check_size(len(listing.nodes), str(path))
    return listing
