"""Telling names from values in the first rows of a grid of text."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gnisi.tables.codings import BINARY_WORDS
from gnisi.tables.options import Options
from gnisi.tables.spelling import MISSING_MARKS, as_number, word_key
from lazygraph.files.cells import counts_up
from lazygraph.support.errors import InputError

_COLUMNS_JUDGED = 200
_WHO = "case|participant|patient|person|record|respondent|sample|student|subj|subject|user|worker"
_ID = r"(.*[ _.-])?id|.*(?-i:[a-z](ID|Id))|unnamed: \d[\d.]*"  # The last is an index, read back.
_ABOUT_SAMPLES = re.compile(
    rf"{_ID}|({_WHO}|index|time|timestamp|date|year|day|age|term|batch|site|group|wave|trial|session|visit|plate"
    r"|cohort|replicate|run|condition|class|label|cluster|sex|gender|stage|row|barcode|nr|seqn)"
    rf"([ _.-](s|ms|no|nr|number|years))?|({_WHO}|response)[ _.-]?(id|no|nr|num|number|code|#)"
    r"|(.*[ _.-])?(total|sum)|spike.?times?|(remark|comment|note)s?|code|(zip|post|postal)[ _.-]?code"
    # What Qualtrics, REDCap and SPSS add.
    r"|status|progress|finished|duration.{1,2}in.seconds.?|location(latitude|longitude)|q_recaptchascore"
    r"|.+_(first click|last click|page submit|click count|complete)|filter_\$",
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


def has_header(head: Sequence[list[str]], place: str) -> bool:
    """Whether the first row holds names: it is unlike the values below it. `place` is that row in errors."""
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
    if distinct and (cornered or _numbers_are_names(pairs)):
        return True
    if len(tops) == len(pairs) > 1 and counts_up(tops):
        if describes_samples(first[0]) or all(top not in cells and "." in cells[0] for top, cells in pairs):
            return True
        raise InputError(
            f"{place}: {', '.join(tops)} could number the columns, as pandas does, or be a row of values. "
            "Say which with --header or --no-header (header= in Python)"
        )
    return False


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
    """Numbers name columns if they count them, as pandas does, or are foreign to them, as years are."""
    texts = [top for top, _ in pairs if top]
    tops, columns = _numbers(texts), [_numbers(cells) for top, cells in pairs if top]
    if len(tops) < len(texts):
        return False
    values = set().union(*columns)
    foreign = [top not in values for top in tops]
    if counts_up(texts):
        return len(tops) > (1 if any(foreign) else 4 + tops[0])
    if len(pairs[0][1]) <= 2:
        return False
    if all(map(str.isdecimal, texts)):
        few_or_fractional = len(values) <= 11 or not all(value.is_integer() for value in values)
        return few_or_fractional and 2 * sum(foreign) > len(tops)
    # Any others, such as wavelengths or items 1.1 and 1.2, must lie where no value of their column does.
    return len(tops) > 1 and all(foreign) and (len(values) <= 2 or all(map(_lies_apart, tops, columns)))


def _lies_apart(top: float, values: list[float]) -> bool:
    if len(values) < 10:
        return False
    low, high = min(values), max(values)
    return not 3 * low - 2 * high <= top <= 3 * high - 2 * low


def _numbers(cells: Sequence[str]) -> list[float]:
    return [number for cell in cells if (number := as_number(cell.replace(",", "."))) is not None]


@lru_cache(maxsize=256)
def _is_text(cell: str) -> bool:
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return False
    key = word_key(cell)
    return key not in MISSING_MARKS and key not in BINARY_WORDS and not _numbers([cell])


def _mostly_text(cells: Sequence[str]) -> bool:
    texts = sum(map(_is_text, cells))
    return texts > 0 and 2 * texts > sum(word_key(cell) not in MISSING_MARKS for cell in cells)
