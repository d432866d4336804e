"""Users' names in figures: as plain text, in any script, and short enough to fit."""

import contextlib
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

_USUAL = "DejaVu Sans"  # It comes with matplotlib, and has Latin, Greek, Cyrillic, Hebrew and Arabic.
_PLACEHOLDERS = ("Last Resort", "LastResort", ".LastResort")  # Fonts that have a box for every letter.


def abridged(name: str, longest: int) -> str:
    """A name without its middle if it is too long, since long names often differ only at the end.

    >>> abridged("Trouble sleeping, week 12", 15)
    'Trouble s…ek 12'
    """
    tail = longest // 3
    return name if len(name) <= longest else f"{name[: longest - 1 - tail]}…{name[len(name) - tail :]}"


def plain(label: object, longest: int | None = None) -> str:
    """`label` as text that matplotlib shows as it stands, on one line, cut to `longest` characters.

    A letter that no installed font has is spelt in Latin letters, where it would be an empty box.

    >>> plain("$x$")
    '\\\\$x\\\\$'
    """
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    if not text.isascii():
        text = "".join(letter if _font_for(letter) else _romanised(letter) for letter in text)
    return (text if longest is None else abridged(text, longest)).replace("$", r"\$")


def distinct(names: Sequence[object], longest: int | None = None) -> list[str]:
    """Each name made `plain`. Those that only then look alike are numbered, in the order of their letters.

    >>> distinct(["Sleep b, week 12", "Sleep a, week 12", "Mood"], 8)
    ['Sleep…12 (2)', 'Sleep…12 (1)', 'Mood']
    """
    texts = {name: plain(name, longest) for name in sorted(set(map(str, names)))}
    uses, taken = Counter(texts.values()), set(texts.values())
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for name, text in texts.items():
        if uses[text] > 1 and text != name:
            texts[name] = next(new for k in numbers[text] if (new := f"{text} ({k})") not in taken)
    return [texts[str(name)] for name in names]


def breadth(text: str) -> float:
    """About how many Latin letters would take the room of `text`."""
    return sum(1.7 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def lettered(ax: Axes) -> Axes:
    """`ax`, after giving its texts the further fonts that their letters need."""
    for text in ax.findobj(Text):
        if not text.get_text().isascii():
            fonts = dict.fromkeys(filter(None, map(_font_for, text.get_text())))
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fonts])))
    return ax


@cache
def _font_for(letter: str) -> str | None:
    if ord(letter) in _letters_in(font_manager.findfont(_USUAL)):
        return _USUAL
    return next((name for name, path in _fonts() if ord(letter) in _letters_in(path)), None)


@cache
def _fonts() -> list[tuple[str, str]]:
    """Each installed family's name and the file of its upright face, those without serifs first."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, when it is first used, and would miss one installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # It cannot read every font.
            manager.addfont(path)
    upright = (font for font in manager.ttflist if font.style == "normal" and font.weight in (400, "normal"))
    paths = {font.name: font.fname for font in upright if not font.name.startswith(_PLACEHOLDERS)}
    return sorted(paths.items(), key=lambda font: ("Sans" not in font[0] and "Gothic" not in font[0], font))


@cache
def _letters_in(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # It has been removed since matplotlib listed it.
        return frozenset()


def _romanised(letter: str) -> str:
    from anyascii import anyascii

    _say_once(
        "No installed font has some letters of the names, so pictures spell them in Latin letters. "
        "Install one that does, such as Noto Sans CJK, to see them as they are."
    )
    return anyascii(letter) or ("" if unicodedata.category(letter).startswith("M") else f"U+{ord(letter):X}")


@cache
def _say_once(message: str) -> None:
    logging.getLogger("lazygraph").warning(message)
