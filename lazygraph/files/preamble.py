"""Lines above a list of edges that look like part of it: counts of nodes and edges, and one-word titles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from lazygraph.files.cells import is_word, mostly_numbers
from lazygraph.files.margins import without_remarks
from lazygraph.files.nodes import brief
from lazygraph.files.rows import Rows
from lazygraph.support.errors import InputError

ASK = "Say if this is a header, with --header or --no-header (header= in Python)"

_COUNTED = r"nodes|vertices|edges|links|arcs"
_LABELLED = re.compile(rf"(?=.*\d)(?=.*({_COUNTED}))(number of|{_COUNTED}|[\d\s,;:=*])+", re.I)
_NUMBERS = re.compile(r"\d{1,9}( +\d{1,9}){0,2}", re.ASCII)
_TITLE = re.compile(
    r".*(network|graph|edges|edge.?list|:)|links|ties|arcs|data(set)?|(friend|relation)ships?|(un)?directed"
    r"|interactions|connections|(sheet|table)\d*|.+\.(csv|tsv|txt)|\[.+\]|\*\w+",
    re.IGNORECASE,
)
_FEWEST_EDGES = 3  # Above fewer, an edge is often the two counts by chance.


def below_counts(rows: Rows, source: str, header: bool | None) -> tuple[Rows, bool | None]:
    """`rows` without first lines such as `34 78` or `Nodes: 34`, and what is left of the option `header`.

    Where such a line could be an edge or a node too, `header` must say which it is.
    """
    head = [" ".join(filter(None, cells))[:100] for cells in rows.part(0, min(2, len(rows) - 1))]
    labels = [found[1].encode() for found in takewhile(bool, map(_LABELLED.fullmatch, head)) if found]
    if labels and all(rows.data.find(label, rows.starts[len(labels)]) < 0 for label in labels):
        count = len(labels)
    elif head and any(rows[0][:2]) and _NUMBERS.fullmatch(head[0]):
        count = 2 if len(head) == 2 and all(map(str.isdecimal, head)) else 1
        numbers = " ".join(head[:count]).split()
        certain = _are_counts(numbers, count == len(numbers), without_remarks(rows.part(count), []))
        if certain is None or (header is False and not (certain and count == len(numbers))):
            return rows, header
        if not (certain or header):
            what = "nodes and edges" if len(numbers) > 1 else "nodes or edges"
            raise InputError(f"{source}, line {rows.lines[0]}: this may be the count of the {what}. {ASK}")
    else:
        return rows, header
    return replace(rows.part(count), titles=(*rows.titles, *head[:count])), None if header else header


def _are_counts(numbers: list[str], alone: bool, body: Rows) -> bool | None:
    """True if the `numbers` count `body`, False if they may, and None if not. `alone`: one to a line."""
    values = list(map(int, numbers))
    if len(values) == 3 and values.pop(0) != values[0]:  # Rows, columns and entries, as in Matrix Market.
        return None
    # A header may follow, and each edge may be listed both ways.
    if not len(body) or not (alone or {len(body), len(body) - 1, len(body) / 2}.intersection(values)):
        return None
    if (body.widths < 2).any() or "" in (targets := body.column(1)):
        return None  # Nodes are declared further down too.
    sources = body.column(0)
    if len(sources) > 1 and all(
        is_word(cells[0]) and cells[0] not in sources[1:] + targets[1:] for cells in (sources, targets)
    ):
        readings = [(sources, targets), (sources[1:], targets[1:])]
    else:
        readings = [(sources, targets)]
    verdicts = [_judge(values, alone, *reading) for reading in readings]
    return max((verdict for verdict in verdicts if verdict is not None), default=None)


def _judge(values: list[int], alone: bool, sources: list[str], targets: list[str]) -> bool | None:
    names = {*sources, *targets}
    both_ways = set(zip(sources, targets, strict=True)) == set(zip(targets, sources, strict=True))
    nodes, edges = len(names), {len(sources), len(sources) / (1 + both_ways)}
    numbered = [int(name) for name in names if name.isdecimal() and len(name) < 20]
    # Where the nodes are numbered, any number up to the next one could be a node's.
    foreign = any(value > max(numbered, default=-2) + 1 for value in values)
    if len(values) == 1:
        if values[0] in (nodes, *edges):
            return foreign or str(values[0]) in names  # A node with edges is not declared alone.
        return None if numbered else False
    a, b = values
    if (a == nodes and b in edges) or (b == nodes and a in edges):
        return True if foreign or alone else False if len(sources) >= _FEWEST_EDGES else None
    if alone:
        return False if {nodes, *edges}.intersection(values) or not numbered else None
    return False if b in edges and a > nodes and str(b) not in names else None  # Some nodes have no edge.


def header_is_title(titles: Sequence[str], top: list[str], body: list[list[str]]) -> bool:
    """Whether the header that the user speaks of is a lone word above `top`, since that row is an edge."""
    lone = any(len(title.split()) == 1 and title[0] not in "#%" for title in titles)
    if not lone or mostly_numbers(body[0]):
        return False
    rest = (pair for pair in zip(*body[:2], strict=True) if list(pair) != top[:2])
    return any(name in pair for pair in rest for name in top[:2] if name)


def nodes_among_titles(
    titles: Sequence[str], sources: list[str], targets: list[str], source: str, header: bool | None
) -> list[str]:
    """The lines above a list with no header that declare nodes. `header` says that a lone word does not."""
    lines = [title for title in titles if title[0] not in "#%"]
    counted = any(_NUMBERS.fullmatch(line) or _LABELLED.fullmatch(line) for line in lines)
    if header or counted or not lines or mostly_numbers(sources):
        return []
    names = {*sources, *targets}
    own = Path(source).name.partition(".")[0].casefold()
    if (
        header is None
        and lines[0] not in names
        and (_TITLE.fullmatch(lines[0]) or lines[0].casefold() == own)
    ):
        del lines[0]
    if listed := [k for k, line in enumerate(lines) if line in names]:  # All the nodes, then the edges.
        return [line for k, line in enumerate(lines) if k >= listed[0] or len(line.split()) == 1]
    words = [line for line in lines if len(line.split()) == 1]
    stems = {name.rstrip("0123456789") for name in names if name[-1:].isdecimal()}
    like_nodes = all(word[-1].isdecimal() and word.rstrip("0123456789") in stems for word in words)
    if header is False or like_nodes or len(words) > 2 or "" in names:
        return words
    raise InputError(
        f"{source}: {brief(words[0])}, alone above the edges, could be a title or a node without edges. "
        "Delete it or pass --header if it is a title, or --no-header if it is a node (header= in Python)"
    )
