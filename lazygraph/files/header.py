"""Whether an edge list begins with a header, and which of its columns hold the ends of the edges."""

import re
from collections import Counter

from lazygraph.files.cells import MISSING, counts_up, is_word, number
from lazygraph.files.nodes import brief
from lazygraph.files.preamble import ASK
from lazygraph.files.titles import Ends, is_measure, is_phrase, is_role, only_roles, paired_ends, titled_ends
from lazygraph.support.errors import InputError

_TIME = re.compile(r"(19|20)\d\d(-\d\d.*)?|\d\d?([/.-])\d\d?\3\d\d(\d\d)?( .*)?|\d\d?:\d\d(:\d\d)?")
_ROW_NUMBERS = re.compile(r"|#|index|row|unnamed: 0|edge.?id", re.IGNORECASE)
_NO_NODES = frozenset(["weight", "rating", "timestamp"])
_ROWS_JUDGED = 5000


def find_ends(
    top: list[str],
    body: list[list[str]],
    header: bool | None,
    place: str,
    with_commas: bool,
    notes: list[str],
) -> tuple[bool, Ends]:
    """Whether the row `top` names the columns in `body`, and the columns of the sources and the targets."""
    first = int(len(top) > 2 and _ROW_NUMBERS.fullmatch(top[0]) is not None and header is not False)
    if first and len(top) == 3 and not any(top[:2]):  # As pandas heads a stacked matrix.
        return True, (0, 1)
    numbered = _numbers_edges(top, body)
    first |= numbered and top[0].lower() in ("id", "nr", "no", "edge")
    usual = (first, first + 1)
    ends, certain = _ends_by_cells(body, usual)
    certain &= not (numbered and ends == (0, 1))
    if header is None:
        header = (first and not top[0]) or _has_header(top, body, ends, place, with_commas, notes)
    if header and (named := _named_ends(top, body, usual, place)):
        times = _are_measures(top, body, named) and all(map(_TIME.fullmatch, _cells(body, named)))
        if len(top) < 4 or not times:
            return True, named
        certain = False
    if header and [top[k].lower() for k in usual] == ["id", "label"]:
        raise InputError(f"{place}: this is a table of nodes: give the table of edges")
    if not certain or _NO_NODES.intersection(top[k].lower() for k in ends if header):
        raise InputError(
            f"{place}: it is unclear where the two ends of an edge are: name the columns, in a header with "
            "source and target"
        )
    return bool(header), ends


def _named_ends(top: list[str], body: list[list[str]], usual: Ends, place: str) -> Ends | None:
    """The columns whose titles make them the ends, unless those are attributes of edges in other columns.

    `start` and `end` may be years, `score1` and `score2` goals, and `source` a citation.
    """
    named = sorted(filter(None, (titled_ends(top), paired_ends(top))))
    if not named:
        return None
    ends, later = named[0], named[-1]
    finer = shared_names(body, later)[1] > 0.05 and len(_cells(body, later)) > len(_cells(body, ends))
    if only_roles(top, later) and not _are_measures(top, body, later):
        ends = later if _are_measures(top, body, ends) or (finer and not only_roles(top, ends)) else ends
    names, share = shared_names(body, usual)
    worded = any(is_word(name) and not _TIME.fullmatch(name) for name in names)
    if set(ends) & set(usual):
        return usual if worded and not shared_names(body, ends)[0] else ends
    if not _are_measures(top, body, ends):
        return ends
    if all(is_role(top[k]) for k in usual) or (worded and len(names) > 2):
        return usual
    if share < 0.2:
        return ends
    if not all(cell.isdecimal() and not _TIME.fullmatch(cell) for cell in _cells(body, ends)):
        return usual
    first, second = (" and ".join(brief(top[k]) for k in pair) for pair in (usual, ends))
    raise InputError(f"{place}: the ends of an edge may be {first}, or {second}: call them source and target")


def _are_measures(top: list[str], body: list[list[str]], ends: Ends) -> bool:
    """Whether two columns hold numbers or times, under titles that do not make nodes of those."""
    cells = _cells(body, ends)
    if not cells or any(is_word(cell) and not _TIME.fullmatch(cell) for cell in cells):
        return False
    if {top[k].lower() for k in ends} == {"from", "to"}:
        return all(map(_TIME.fullmatch, cells))
    fractions = ends != titled_ends(top) and any((number(cell) or 0) % 1 for cell in cells)
    return all(is_measure(top[k]) for k in ends) or (fractions and not only_roles(top, ends))


def _cells(body: list[list[str]], ends: Ends) -> set[str]:
    return {cell for k in ends for cell in body[k][:_ROWS_JUDGED] if cell.lower() not in MISSING}


def shared_names(body: list[list[str]], ends: Ends) -> tuple[set[str], float]:
    """The names that two columns have in common, and their share of all names in either."""
    a, b = (set(body[k][:_ROWS_JUDGED]) - {""} for k in ends)
    return a & b, len(a & b) / max(len(a | b), 1)


def _numbers_edges(top: list[str], body: list[list[str]]) -> bool:
    """Whether the first column counts the rows, before two that look like ends. A tree's list may too."""
    first = body[0][:_ROWS_JUDGED]
    if len(body) < 3 or not (counts_up(first) or counts_up([top[0], *first])):
        return False
    names, share = shared_names(body, (1, 2))
    return share > 0.2 and len(names) > 10


def _ends_by_cells(body: list[list[str]], usual: Ends) -> tuple[Ends, bool]:
    """The `usual` columns, unless they share no name and one shares many with the next column.

    The flag says if that is certain. It is for words around a relation, as in `a binds b`, or after a number.
    Numbers may as well be the weights of a two-mode network, so they raise a doubt only around a relation or
    after what may be a time.
    """
    i, j = usual
    if len(body) > j + 1 and not shared_names(body, usual)[0]:
        for ends, other in (((i, j + 1), j), ((j, j + 1), i)):
            names, share = shared_names(body, ends)
            if share < 0.2:
                continue
            cells = set(body[other][:_ROWS_JUDGED])
            worded = any(map(is_word, cells))
            relation = other == j and worded and 2 * len(cells) <= max(len(names), 2)
            if any(map(is_word, names)):
                return ends, relation or not worded
            time = other == i and min(number(x) or 0 for x in cells) > max(number(x) or 0 for x in names)
            if len(names) >= 5 and (relation or time):
                return ends, False
    return usual, True


def _has_header(
    top: list[str], body: list[list[str]], ends: Ends, place: str, with_commas: bool, notes: list[str]
) -> bool:
    """A doubt goes into `notes`, or is raised if it is grave."""
    (a, b), (sources, targets) = (top[k] for k in ends), (body[k] for k in ends)
    if (a.lower(), b.lower()) in (("source", "target"), ("from", "to")):
        return True
    # pandas numbers the columns that have no name, and nodes may count from 1. In a tree, 0 is just a leaf.
    numbers_columns = with_commas and top == list(map(str, range(len(top)))) and "0" not in sources + targets
    if numbers_columns and len(sources) > max(20, len({*sources, *targets})):
        raise InputError(f"{place}: 0 occurs nowhere else, so pandas may have numbered the columns. {ASK}")
    # A header's names are no nodes. Joined files repeat their header, which is no use of its names.
    if any(
        pair != (a, b) and all(pair) and (a in pair or b in pair)
        for pair in zip(sources, targets, strict=True)
    ):
        return False
    if titled_ends(top) or any(map(_heads_numbers, top, body)):
        return True
    pairs = [pair for pair in zip(sources, targets, strict=True) if pair != (a, b) and all(pair)]
    uses = Counter(name for pair in pairs for name in pair)
    if not pairs or not b:
        return False
    if (a, b) == ("0", "1"):  # pandas numbers the columns that have no name.
        return all(map(is_word, uses))
    if paired := paired_ends(top):
        stem = top[paired[0]][:-1]  # n1 and n2 are nodes if there is an n3.
        return not any(stem in (name[:-1], name.rstrip("0123456789")) and name not in top for name in uses)
    if len(a) == len(b) == 1 and (a + b).isalpha():
        return all(len(name) > 1 for name in uses)
    if not (is_phrase(a) and is_phrase(b)):
        return False
    if any(map(is_role, (a, b))) and not any(map(is_role, list(uses)[:_ROWS_JUDGED])):
        return True
    # Only a pair that nothing else touches is left. That is rare, unless the list has others like it.
    doubt = f"{brief(a)} and {brief(b)} occur nowhere else"
    if 20 * sum(uses[u] == uses[v] == 1 for u, v in pairs) < len(pairs):
        raise InputError(f"{place}: {doubt}. {ASK}")
    notes.append(f"The first row is read as an edge, though {doubt}: pass --header if it is a header.")
    return False


def _heads_numbers(cell: str, column: list[str]) -> bool:
    below = [x for x in column[:200] if x != cell]
    return is_word(cell) and not any(map(is_word, below)) and any(number(x) is not None for x in below)
