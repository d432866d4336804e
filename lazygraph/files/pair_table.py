"""gnisi's edges.csv and differences.csv, which have a row for every pair, edge or not."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lazygraph.files.graphml import read_graphml
from lazygraph.files.text import read_bytes
from lazygraph.networks.listing import Listing
from lazygraph.support.errors import InputError


def lists_every_pair(listing: Listing) -> bool:
    """A table from which the user has deleted rows does not: what is left of it are the edges."""
    count, columns = len(listing.nodes), list(listing.edge_data)
    known = columns[:3] in (["coupling", "lower", "upper"], ["difference", "lower", "upper"])
    return known and len(listing.pairs) == count * (count - 1) // 2


def selected_pairs(listing: Listing, path: Path) -> Listing:
    """The pairs that gnisi selected, which it saves beside the table.

    The columns cannot give them: the selection also depends on the run's false-discovery rate, and on how
    sure each sign is.
    """
    saved, column = path.with_name("network.graphml"), next(iter(listing.edge_data))
    network = read_graphml(read_bytes(saved), str(saved)) if saved.is_file() else None
    if network is not None and list(network.nodes) == list(listing.nodes):
        size = (len(listing.nodes), 1)
        chosen = np.isin(np.sort(listing.pairs) @ size, np.sort(network.pairs) @ size)
        if set(listing.edge_data[column][chosen]) == set(network.edge_data.get(column, [])):
            note = (
                f"Of {len(chosen):,} listed pairs, the edges are those that gnisi selected in {saved.name}."
            )
            return replace(
                listing,
                pairs=listing.pairs[chosen],
                directed=False,
                edge_data={name: values[chosen] for name, values in listing.edge_data.items()},
                notes=(*listing.notes, note),
            )
    raise InputError(
        f"{path} lists every pair, and no network.graphml beside it holds gnisi's selection of them. "
        f"Give that file, or select with --weight {column} --min-weight W"
    )
