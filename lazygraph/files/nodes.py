"""What the readers of all formats share about nodes: how many there may be, and what they are called."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from lazygraph.networks.listing import Attributes, Listing, as_columns
from lazygraph.support.errors import InputError
from lazygraph.support.wording import shortened

TUPLE = r"\([^()\n]{1,200}\)"  # How networkx writes the name of a lattice's node: (0, 1).
MOST_NODES = 1_000_000
MOST_TAGS = 15_000_000

Entry = tuple[int, int, bool, Attributes]  # Source, target, whether it is directed, attributes.

# An identifier that a program made up, such as 17 or n17.
_ANONYMOUS = re.compile(r"n?-?\d+(::n\d+)*")


def check_size(count: int, source: str) -> None:
    """Refuse a network with too many nodes. Readers call this before they trust a declared count."""
    if count > MOST_NODES:
        raise InputError(f"{source} has {count:,} nodes, and the limit is {MOST_NODES:,}: save a part of it")


def check_tags(document: str | bytes, source: str) -> None:
    """Refuse XML whose tree would fill the memory."""
    if (document.count("<") if isinstance(document, str) else document.count(b"<")) > MOST_TAGS:
        raise InputError(f"{source} has more than {MOST_TAGS:,} XML tags, the limit: save it as an edge list")


def brief(value: object) -> str:
    """A piece of a file, quoted and cut short for a message."""
    return repr(shortened(str(value)))


def mixed_listing(
    nodes: Sequence[Hashable],
    node_data: Sequence[Attributes],
    entries: list[Entry],
) -> Listing:
    """`listing_of`, from one tuple an entry."""
    pairs = np.array([entry[:2] for entry in entries], np.int64).reshape(-1, 2)
    return listing_of(
        nodes, node_data, pairs, [entry[2] for entry in entries], [entry[3] for entry in entries]
    )


def listing_of(
    nodes: Sequence[Hashable],
    node_data: Sequence[Attributes],
    pairs: np.ndarray,
    arcs: list[bool],
    edge_data: list[Attributes],
) -> Listing:
    """A listing of entries that may differ in direction. Among arcs, an undirected edge goes both ways."""
    if directed := any(arcs):
        back = np.flatnonzero(~np.array(arcs) & (pairs[:, 0] != pairs[:, 1]))
        pairs, edge_data = np.vstack([pairs, pairs[back, ::-1]]), edge_data + [edge_data[k] for k in back]
    return Listing(nodes, pairs, directed, node_data, as_columns(edge_data))


def named(listing: Listing, format: str) -> Listing:
    """Call the nodes by their labels, if their identifiers are mere numbers and the labels tell them apart.

    Padding is stripped from names, unless that would make two of them the same.
    """
    notes = [f"Read as {format}."]
    nodes = [node.strip() if isinstance(node, str) else node for node in listing.nodes]
    node_data = listing.node_data
    if all(_ANONYMOUS.fullmatch(str(node)) for node in nodes):
        for key in ("label", "name", "Label", "Name"):
            if not any(key in data for data in node_data):
                continue
            given = [data.get(key, node) for node, data in zip(nodes, node_data, strict=True)]
            labels = [str(label).strip() for label in given]
            if len(set(labels)) < len(labels):
                notes.append(
                    f"Some nodes have the same {key}, so it is kept as an attribute, not as the name."
                )
                continue
            nodes, node_data = [*labels], [{k: v for k, v in data.items() if k != key} for data in node_data]
            break
    distinct = len(set(nodes)) == len(nodes)
    return replace(
        listing, nodes=nodes if distinct else listing.nodes, node_data=node_data, notes=tuple(notes)
    )
