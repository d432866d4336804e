"""Phrases that messages and reports share."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(2080, "pair")
    ('1 row', '2,080 pairs')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are.

    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    items = list(items)
    shown = ", ".join(shortened(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def joined(words: Sequence[str]) -> str:
    """
    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def shortened(text: str, most: int = 60) -> str:
    """Text that fits a line, without the control characters that a terminal would obey."""
    text = text if len(text) <= most else text[: most - 1] + "…"
    return "".join(character if character.isprintable() else " " for character in text)
