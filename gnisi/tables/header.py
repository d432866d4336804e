"""Telling names from values in the first rows of a grid of text."""

import re
from collections.abc import Sequence

from gnisi.tables.codings import BINARY_WORDS
from gnisi.tables.columns import MISSING_MARKS, as_number, word_key
from gnisi.tables.options import Options

_COLUMNS_JUDGED = 200
_WHO = "case|participant|patient|person|record|respondent|sample|student|subj|subject|user|worker"
_ID = r"(.*[ _.-])?id|.*(?-i:[a-z](ID|Id))|unnamed: \d[\d.]*"  # The last is an index, read back.
_ABOUT_SAMPLES = re.compile(
    rf"{_ID}|({_WHO}|index|time|timestamp|date|year|day|age|term|batch|site|group|wave|trial|session|visit|plate"
    r"|cohort|replicate|run|condition|class|label|cluster|sex|gender|stage|row|barcode|nr|seqn)"
    rf"([ _.-](s|ms|no|nr|number|years))?|({_WHO})id|(.*[ _.-])?(total|sum)|spike.?times?"
    r"|status|progress|finished|.+_complete",  # What Qualtrics and REDCap add.
    re.IGNORECASE,
)
_ABOUT_VARIABLES = re.compile(
    rf"{_ID}|id_ref|entrez.*|name|gene|probe(set)?|neuron|unit|description|length|start|end|chr|chromosome|strand"
    r"|total|mean",
    re.IGNORECASE,
)


def describes_samples(name: str) -> bool:
    """Whether a column's name is a usual one for metadata, such as `age` or `patient_id`."""
    return _ABOUT_SAMPLES.fullmatch(name) is not None


def has_header(head: Sequence[list[str]]) -> bool:
    """Whether the first row holds names: it is unlike the values below it."""
    first = head[0][:_COLUMNS_JUDGED]
    below = [list(column) for column in zip(*(row[:_COLUMNS_JUDGED] for row in head[1:]), strict=False)]
    pairs = [(top, cells) for top, cells in zip(first, below, strict=False) if not _mostly_text(cells)]
    tops = [top for top, _ in pairs if top]
    if not tops:
        return len(head) > 1 or any(map(_is_text, first))
    distinct = len(set(tops)) == len(tops)
    # y and n are names above numbers, and answers above answers.
    named = sum(
        _is_text(top) or (word_key(top) in BINARY_WORDS and _numbers(cells) != []) for top, cells in pairs
    )
    if named:
        return distinct or 2 * named >= len(tops)
    cornered = not first[0] and (_mostly_text(below[0]) or _are_keys(below[0])) if below else False
    return distinct and (cornered or _numbers_are_names(pairs))


def annotation_columns(header: Sequence[str], head: Sequence[list[str]], options: Options) -> list[int]:
    """Where variables are rows: the columns that name or describe them, and so are no samples."""
    columns = [list(column) for column in zip(*head[:10], strict=True)]
    return [
        k
        for k, (name, cells) in enumerate(zip(header, columns, strict=False))
        if _mostly_text(cells)
        or _ABOUT_VARIABLES.fullmatch(name)
        or name in options.exclude
        or (k == 0 and (not name or _numbers_name_rows(header, columns)))
    ]


def _are_keys(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) > 2 and all(map(str.isdecimal, cells))


def _numbers_name_rows(header: Sequence[str], columns: list[list[str]]) -> bool:
    """Whether the first column alone holds distinct whole numbers, under a name unlike the first sample's."""
    stems = {name.rstrip("0123456789") for name in header[:2]}
    return len(stems) == 2 and _are_keys(columns[0]) and not any(map(_are_keys, columns[1:_COLUMNS_JUDGED]))


def _numbers_are_names(pairs: list[tuple[str, list[str]]]) -> bool:
    """Whole numbers name columns if they count them, as pandas does, or are foreign to them, as years are."""
    pairs = [(top, cells) for top, cells in pairs if top]
    tops = _numbers([top for top, _ in pairs])
    if len(tops) < len(pairs) or not all(top.isdigit() for top, _ in pairs):
        return False
    columns = [set(_numbers(cells)) for _, cells in pairs]
    values = set().union(*columns)
    foreign = [top not in values for top in tops]
    if tops == list(range(int(tops[0]), int(tops[0]) + len(tops))) and tops[0] <= 1:
        return len(tops) > (1 if any(foreign) else 4 + tops[0])
    few_or_fractional = len(values) <= 11 or not all(value.is_integer() for value in values)
    return few_or_fractional and 2 * sum(foreign) > len(tops) and len(pairs[0][1]) > 2


def _numbers(cells: Sequence[str]) -> list[float]:
    return [number for cell in cells if (number := as_number(cell.replace(",", "."))) is not None]


def _is_text(cell: str) -> bool:
    if cell.replace(".", "", 1).isdecimal():
        return False
    key = word_key(cell)
    return key not in MISSING_MARKS and key not in BINARY_WORDS and not _numbers([cell])


def _mostly_text(cells: Sequence[str]) -> bool:
    texts = sum(map(_is_text, cells))
    return texts > 0 and 2 * texts > sum(word_key(cell) not in MISSING_MARKS for cell in cells)
