"""Whether an edge list begins with a header, and which of its columns hold the ends of the edges."""

import re
from collections import Counter
from itertools import combinations

from lazygraph.files.cells import MISSING, counts_up, is_word, number
from lazygraph.files.nodes import brief
from lazygraph.files.preamble import ASK
from lazygraph.support.errors import InputError

Ends = tuple[int, int]

_SOURCES = "source from src tail origin sender start pre parent ego citing follower regulator bait subject"
_TARGETS = (
    "target to dst dest destination head receiver recipient end post child alter cited followee prey object"
)
# What a column of nodes is called, and a node is not.
_ROLES = (
    "actor|author|character|city|coauthor|country|friend|gene|id|item|left|name|neighbou?r|neuron|node|partner"
    "|person|protein|right|species|tf|user|vertex|who|whom|word"
)
_ROLE = re.compile("|".join([_ROLES, *_SOURCES.split(), *_TARGETS.split()]))
_PERSON = re.compile(
    "actor|author|customer|director|employee|member|participant|patient|person|player|student|user|voter"
)
_THING = re.compile(
    "article|bill|board|book|business|club|company|course|event|film|game|group|item|movie|paper|product|project"
    "|song|tag|team|track|venue|video"
)
_PAIRS = ({"i", "j"}, {"u", "v"}, {"row", "col"}, {"row", "column"}, {"level_0", "level_1"})
_TIME = re.compile(r"(19|20)\d\d(-\d\d.*)?|\d\d?([/.-])\d\d?\3\d\d(\d\d)?( .*)?|\d\d?:\d\d(:\d\d)?")
_NUMBERED = re.compile(r"(.*[^\W\d_])(?:[ _.-]?[12]|[ _.-][ABabXYxyijuv]|(?<=[a-z]{2})[AB])")
_ROW_NUMBERS = re.compile(r"|#|index|row|unnamed: 0|edge.?id", re.IGNORECASE)
_PHRASE = re.compile(r"[^\W\d]{2,}([ .][^\W\d]+)*")
_LONGEST, _MOST = 60, 50  # How much of a name, and how many names, are looked at.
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
    if first and not top[1]:  # pandas leaves both levels of a stacked matrix's index unnamed.
        return True, (0, 1)
    numbered = _numbers_edges(top, body)
    first |= numbered and top[0].lower() in ("id", "nr", "no", "edge")
    usual = (first, first + 1)
    ends, certain = _ends_by_cells(body, usual)
    certain &= not (numbered and ends == (0, 1))
    if header is None:
        header = (first and not top[0]) or _has_header(top, body, ends, place, with_commas, notes)
    if header and (named := _named_ends(top, body, usual, place)):
        return True, named
    if header and [top[k].lower() for k in usual] == ["id", "label"]:
        raise InputError(f"{place}: this is a table of nodes: give the table of edges")
    if not certain or "weight" in (top[k].lower() for k in ends if header):
        raise InputError(
            f"{place}: it is unclear where the two ends of an edge are: name the columns, in a header with "
            "source and target"
        )
    return bool(header), ends


def _named_ends(top: list[str], body: list[list[str]], usual: Ends, place: str) -> Ends | None:
    """The columns whose titles make them the ends, unless those are attributes of edges in the `usual` ones.

    `start` and `end` may be years, `score1` and `score2` goals, and `source` a citation.
    """
    named = sorted(filter(None, (titled_ends(top), _paired_ends(top))))
    firm = [ends for ends in named if _surely_nodes(top, body, ends)]
    if not named or set(ends := (firm or named)[0]) == set(usual):
        return ends if named else None
    names, share = shared_names(body, usual)
    worded = any(map(is_word, names))
    if set(ends) & set(usual):
        return usual if worded and not shared_names(body, ends)[0] else ends
    if firm:
        return ends
    cells = _cells(body, ends)
    values = [number(cell) for cell in cells]
    if (
        all(_is_role(top[k]) for k in usual)
        or all(map(_TIME.fullmatch, cells))
        or any(x and x % 1 for x in values)
    ):
        return usual
    if None in values or not (worded or share > 0.2):
        return ends
    if worded and len(names) > 2:
        return usual
    first, second = (" and ".join(brief(top[k]) for k in pair) for pair in (usual, ends))
    raise InputError(f"{place}: the ends of an edge may be {first}, or {second}: call them source and target")


def _surely_nodes(top: list[str], body: list[list[str]], ends: Ends) -> bool:
    """Whether two titles name nodes and nothing else, above cells that are not all years or dates."""
    words = {word for k in ends for word in _words(top[k]) if len(word) > 1}
    if words == {"source", "target"}:
        return True
    roles = words != {"start", "end"} and all(map(_ROLE.fullmatch, words))
    return roles and not all(map(_TIME.fullmatch, _cells(body, ends)))


def _cells(body: list[list[str]], ends: Ends) -> set[str]:
    return {cell for k in ends for cell in body[k][:_ROWS_JUDGED] if cell.lower() not in MISSING}


def sides(top: list[str], ends: Ends) -> list[str] | None:
    """What each end is, if the titles make one a person and the other a thing, as user and movie do."""
    people, things = (
        [next((word for word in _words(top[k]) if kind.fullmatch(word)), "") for k in ends]
        for kind in (_PERSON, _THING)
    )
    if any(people) and any(things) and all(bool(a) != bool(b) for a, b in zip(people, things, strict=True)):
        return [a or b for a, b in zip(people, things, strict=True)]
    return None


def titled_ends(row: list[str]) -> Ends | None:
    """The columns that `row` calls source and target, or from and to, and so on, if it does."""
    words = list(map(_words, row[:_MOST]))
    ends = []
    for names in (_SOURCES.split(), _TARGETS.split()):
        # The best-known name wins, and then the barest: source before source_id, and that before start.
        matches = [(names.index(w), len(cell), k) for k, cell in enumerate(words) for w in cell if w in names]
        ends += [min(matches)[2]] if matches else []
    return (ends[0], ends[1]) if len(set(ends)) == 2 else None


def shared_names(body: list[list[str]], ends: Ends) -> tuple[set[str], float]:
    """The names that two columns have in common, and their share of all names in either."""
    a, b = (set(body[k][:_ROWS_JUDGED]) - {""} for k in ends)
    return a & b, len(a & b) / max(len(a | b), 1)


def _words(cell: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:_LONGEST]).lower())


def _paired_ends(row: list[str]) -> Ends | None:
    """The first columns named like gene1 and gene2, or u and v. Nodes may have such names too."""
    for (i, a), (j, b) in combinations(enumerate(row[:_MOST]), 2):
        first, second = _NUMBERED.fullmatch(a[:_LONGEST]), _NUMBERED.fullmatch(b[:_LONGEST])
        if {a.lower(), b.lower()} in _PAIRS or (first and second and first[1] == second[1] and a != b):
            return i, j
    return None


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
    if paired := _paired_ends(top):
        stem = top[paired[0]][:-1]  # n1 and n2 are nodes if there is an n3.
        return not any(stem in (name[:-1], name.rstrip("0123456789")) and name not in top for name in uses)
    if len(a) == len(b) == 1 and (a + b).isalpha():
        return all(len(name) > 1 for name in uses)
    if not (_PHRASE.fullmatch(a[:_LONGEST]) and _PHRASE.fullmatch(b[:_LONGEST])):
        return False
    if any(map(_is_role, (a, b))) and not any(map(_is_role, list(uses)[:_ROWS_JUDGED])):
        return True
    # Only a pair that nothing else touches is left. That is rare, unless the list has others like it.
    doubt = f"{brief(a)} and {brief(b)} occur nowhere else"
    if 20 * sum(uses[u] == uses[v] == 1 for u, v in pairs) < len(pairs):
        raise InputError(f"{place}: {doubt}. {ASK}")
    notes.append(f"The first row is read as an edge, though {doubt}: pass --header if it is a header.")
    return False


def _is_role(cell: str) -> bool:
    return _PHRASE.fullmatch(cell[:_LONGEST]) is not None and all(map(_ROLE.fullmatch, _words(cell) or [""]))


def _heads_numbers(cell: str, column: list[str]) -> bool:
    below = [x for x in column[:200] if x != cell]
    return is_word(cell) and not any(map(is_word, below)) and any(number(x) is not None for x in below)
