"""Whether an edge list begins with a header, and which of its columns hold the ends of the edges."""

import re
from collections import Counter
from itertools import combinations

from lazygraph.files.cells import is_word, number
from lazygraph.files.nodes import brief
from lazygraph.support.errors import InputError

_SOURCES = "source from src tail origin sender start pre parent ego citing follower regulator"
_TARGETS = "target to dst dest destination head receiver recipient end post child alter cited followee"
_PAIRS = ({"i", "j"}, {"u", "v"}, {"row", "col"}, {"row", "column"})
_NUMBERED = re.compile(r"(.*[^\W\d_])(?:[ _.-]?[12]|[ _.-][ABabXYxyijuv]|(?<=[a-z]{2})[AB])")
_LONGEST, _MOST = 60, 50  # How much of a name, and how many names, are looked at.


def titled_ends(row: list[str]) -> tuple[int, int] | None:
    """The columns that `row` calls source and target, or from and to, and so on, if it does."""
    spaced = [re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:_LONGEST]) for cell in row[:_MOST]]
    words = [re.findall("[a-z]+", cell.lower()) for cell in spaced]
    ends = []
    for names in (_SOURCES.split(), _TARGETS.split()):
        # The best-known name wins, and then the barest: source before source_id, and that before start.
        matches = [(names.index(w), len(cell), k) for k, cell in enumerate(words) for w in cell if w in names]
        ends += [min(matches)[2]] if matches else []
    return (ends[0], ends[1]) if len(set(ends)) == 2 else None


def paired_ends(row: list[str]) -> tuple[int, int] | None:
    """The first columns named like gene1 and gene2, or u and v. Nodes may have such names too."""
    for (i, a), (j, b) in combinations(enumerate(row[:_MOST]), 2):
        first, second = _NUMBERED.fullmatch(a[:_LONGEST]), _NUMBERED.fullmatch(b[:_LONGEST])
        if {a.lower(), b.lower()} in _PAIRS or (first and second and first[1] == second[1] and a != b):
            return i, j
    return None


def end_columns(header: list[str]) -> tuple[int, int]:
    """The columns of the sources and the targets: by name, or the first two after any row numbers."""
    found = [ends for ends in (titled_ends(header), paired_ends(header)) if ends]
    return min(found) if found else (1, 2) if not header[0] and len(header) > 2 else (0, 1)


def has_header(top: list[str], body: list[list[str]], place: str, notes: list[str]) -> bool:
    """Whether the row `top` names the columns in `body`. A doubt goes into `notes`, or is raised if grave."""
    if len(top) > 2 and not top[0]:  # pandas and R put their row numbers under an empty corner.
        return True
    pairs = [pair for pair in zip(body[0], body[1], strict=True) if pair != (top[0], top[1]) and all(pair)]
    uses = Counter(name for pair in pairs for name in pair)
    if uses[top[0]] or uses[top[1]]:  # A header's names are no nodes, unless it is unmistakable.
        return [cell.lower() for cell in top[:2]] in (["source", "target"], ["from", "to"])
    if titled_ends(top) or any(map(_heads_numbers, top, body)):
        return True
    if not pairs or not top[1]:
        return False
    if top[:2] == ["0", "1"] and all(map(is_word, uses)):  # pandas numbers the columns that have no name.
        return True
    if ends := paired_ends(top):
        stem = top[ends[0]][:-1]  # n1 and n2 are nodes if there is an n3.
        return not any(stem in (name[:-1], name.rstrip("0123456789")) and name not in top for name in uses)
    doubt = f"{brief(top[0])} and {brief(top[1])} occur nowhere else"
    lone_pairs = 1 + sum(uses[a] == uses[b] == 1 for a, b in pairs)
    sizes = top[1] == str(len(pairs)) and (number(top[0]) or 0) >= len(uses)  # The counts of nodes and edges?
    if sizes or (is_word(top[0]) and 20 * lone_pairs <= len(pairs)):
        raise InputError(
            f"{place}: {doubt}. Say if this is a header, with --header or --no-header (header= in Python)"
        )
    if is_word(top[0]):
        notes.append(f"The first row is read as an edge, though {doubt}: pass --header if it is a header.")
    return False


def _heads_numbers(cell: str, column: list[str]) -> bool:
    below = [x for x in column[:200] if x != cell]
    return is_word(cell) and not any(map(is_word, below)) and any(number(x) is not None for x in below)
