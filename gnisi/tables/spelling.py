"""What one cell's text spells: a number, a mark for missing, or a word."""

import math
import re
import unicodedata

from lazygraph.files.numbers import NUMBER

# Compared by `word_key`, so in any letter case. A lone full stop, as SAS and Stata write, is the empty key.
# SPSS writes #NULL! into workbooks.
MISSING_MARKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "#null!", "?"})

# Digits in groups, where that leaves no doubt: beside the decimal mark, or set off by spaces or apostrophes.
_GROUPED = {
    mark: re.compile(rf"[+-]?\d{{1,3}}(([{other}]\d{{3}})+[{mark}]\d+|([ '’]\d{{3}})+([{mark}]\d+)?)")
    for mark, other in (".,", ",.")
}
_LONGEST_NUMBER = 64


def word_key(word: str) -> str:
    """What spellings of one word have in common: letter case, accents' encoding and a final stop differ."""
    return unicodedata.normalize("NFKC", word).casefold().strip().rstrip(".").replace("−", "-")


def as_number(text: str, decimal: str = ".") -> float | None:
    """The finite number that `text` spells, if any."""
    return number_of_key(word_key(text), decimal)


def number_of_key(key: str, decimal: str) -> float | None:
    """`as_number`, for a text that is a `word_key` already."""
    if len(key) > _LONGEST_NUMBER or key[:1].isalpha():
        return None
    if _GROUPED[decimal].fullmatch(key):
        key = re.sub(rf"[^-\d{decimal}]", "", key)
    if not re.fullmatch(NUMBER[decimal], key):
        return None
    number = float(key.replace(",", "."))
    return number if math.isfinite(number) else None
