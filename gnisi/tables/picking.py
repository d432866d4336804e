"""Choosing variables by name, by pattern or from a list file."""

import difflib
import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence

from gnisi.tables.table import Table, clean_names
from lazygraph.files.text import read_text
from lazygraph.support.errors import InputError
from lazygraph.support.wording import listed


def pick(table: Table, wanted: Sequence[str], option: str) -> dict[int, bool]:
    """The positions that `wanted` matches, in the order asked for, each with whether it was named in full.

    An item is a name; `@file`, with one name a line; names joined by commas; or a pattern such as `MRP*`.
    A variable's own name always wins, so `a,b` and `x[1]` can be picked too.
    """
    if not wanted:
        return {}
    items = list(_items(wanted, set(table.names)))
    positions: dict[str, list[int]] = {item: [] for item in items}
    for k, name in enumerate(table.names):
        if name in positions:
            positions[name].append(k)
    picked: dict[int, bool] = {}
    unknown = []
    for item in items:
        if positions[item]:
            picked |= dict.fromkeys(positions[item], True)
        elif found := _matching(item, table.names):
            picked |= {k: False for k in found if k not in picked}
        else:
            unknown.append(item)
    if unknown:
        raise InputError(
            f"{option}: {table.source} has no variable {listed(unknown)}. {_hint(table, unknown[0])}"
        )
    return picked


def _items(wanted: Iterable[str], known: set[str]) -> Iterator[str]:
    for item in clean_names(wanted):
        if item in known:
            yield item
        elif item.startswith("@"):
            lines = clean_names(read_text(item[1:]).split("\n"))
            yield from (line for line in lines if line and (line in known or not line.startswith("#")))
        else:
            yield from clean_names(item.split(","))


def _matching(pattern: str, names: list[str]) -> list[int]:
    if not re.search(r"[*?\[]", pattern):
        return []
    matches = re.compile(fnmatch.translate(pattern)).match
    return [k for k, name in enumerate(names) if matches(name)]


def _hint(table: Table, unknown: str) -> str:
    folded = {name.casefold(): name for name in table.names}
    if close := difflib.get_close_matches(unknown.casefold()[:100], folded, n=1, cutoff=0.75):
        return f"Did you mean {listed([folded[close[0]]])}?"
    return f"Its variables are {listed(table.names, 5)}; if those are samples, pass --variables-in-rows"
