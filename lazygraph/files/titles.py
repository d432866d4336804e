"""What the titles of an edge list's columns say about the ends of its edges."""

import re
from itertools import combinations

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
_MEASURE = re.compile("(age|count|date|day|goal|point|pos|position|rep|score|time|valid|value|weight|year)s?")
_TIE = re.compile("adjacent|connected|edge|friends?|knows|link|linked|tie")
_NUMBERING = ("id", "no", "nr", "number", "code")
_PAIRS = ({"i", "j"}, {"u", "v"}, {"row", "col"}, {"row", "column"}, {"level_0", "level_1"})
_NUMBERED = re.compile(r"(.*[^\W\d_])(?:[ _.-]?[12]|[ _.-][ABabXYxyijuv]|(?<=[a-z]{2})[AB])")
_PHRASE = re.compile(r"[^\W\d]{2,}([ .][^\W\d]+)*")
_LONGEST, _MOST = 60, 50  # How much of a name, and how many names, are looked at.


def titled_ends(row: list[str]) -> Ends | None:
    """The columns that `row` calls source and target, or from and to, and so on, if it does."""
    words = list(map(_words, row[:_MOST]))
    ends = []
    for names in (_SOURCES.split(), _TARGETS.split()):
        # The best-known name wins, and then the barest: source before source_id, and that before start.
        matches = [(names.index(w), len(cell), k) for k, cell in enumerate(words) for w in cell if w in names]
        ends += [min(matches)[2]] if matches else []
    return (ends[0], ends[1]) if len(set(ends)) == 2 else None


def paired_ends(row: list[str]) -> Ends | None:
    """The first columns named like gene1 and gene2, or u and v. Nodes may have such names too."""
    for (i, a), (j, b) in combinations(enumerate(row[:_MOST]), 2):
        first, second = _NUMBERED.fullmatch(a[:_LONGEST]), _NUMBERED.fullmatch(b[:_LONGEST])
        if {a.lower(), b.lower()} in _PAIRS or (first and second and first[1] == second[1] and a != b):
            return i, j
    return None


def is_phrase(cell: str) -> bool:
    """Whether a cell has words alone, as a title does."""
    return _PHRASE.fullmatch(cell[:_LONGEST]) is not None


def is_role(cell: str) -> bool:
    """Whether a cell says what a node is, as `gene` or `source id` does."""
    return is_phrase(cell) and all(map(_ROLE.fullmatch, _words(cell) or [""]))


def only_roles(row: list[str], ends: Ends) -> bool:
    """Whether two titles say that and no more, but for a letter or number."""
    return all(_ROLE.fullmatch(word) for k in ends for word in _words(row[k]) if len(word) > 1)


def is_measure(cell: str) -> bool:
    """Whether a title suits a time or an amount, as `start`, `valid_to` and `score1` do."""
    words = _words(cell)
    return words in (["start"], ["end"]) or any(map(_MEASURE.fullmatch, words))


def is_tie(cell: str) -> bool:
    """Whether a title suits a column that says which pairs are edges. pandas calls one with no name 0."""
    return cell == "0" or any(map(_TIE.fullmatch, _words(cell)))


def sides(top: list[str], ends: Ends) -> list[str] | None:
    """What each end is, if the titles make one a person and the other a thing, as user and movie do."""
    # The last noun decides: a team leader is no team.
    nouns = ["".join([word for word in _words(top[k]) if word not in _NUMBERING][-1:]) for k in ends]
    return nouns if any(map(_PERSON.fullmatch, nouns)) and any(map(_THING.fullmatch, nouns)) else None


def _words(cell: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:_LONGEST]).lower())
