"""What all figures share: colours, plain labels, and saving the same bytes every time."""

import base64
import io
import threading
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text

from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike, output_file

# Okabe and Ito's colours, which stay apart under common colour blindness, then three of Paul Tol's.
BLUE, ORANGE, GREEN, VERMILION, PINK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PINK, "#56b4e9", "#f0e442", "#332288", "#882255", "#999933")
INK, GREY, FAINT = "#1f2933", "#7b8794", "#d9dee4"
POSITIVE, NEGATIVE = BLUE, VERMILION
DIVERGING = LinearSegmentedColormap.from_list("signed", ["#7f3300", NEGATIVE, "white", POSITIVE, "#003a5c"])
SEQUENTIAL = LinearSegmentedColormap.from_list("amount", ["white", BLUE, "#00263d"])

DPI = 160

# matplotlib's own font, which has no Chinese, Japanese or Korean, and then the usual ones that do.
_FONTS = (
    "DejaVu Sans, Noto Sans CJK JP, Microsoft YaHei, Yu Gothic, Malgun Gothic, Hiragino Sans, "
    "Arial Unicode MS, WenQuanYi Zen Hei"
)

# matplotlib's text layout shares caches and one parser among all figures.
_rendering = threading.RLock()


def new_figure(width: float = 6.0, height: float = 3.6) -> Figure:
    """A figure, in inches, that pyplot does not know about: it needs no closing and no display."""
    return Figure((width, height), layout="constrained", facecolor="white")


def new_axes(ax: Axes | None = None, width: float = 6.0, height: float = 3.6) -> Axes:
    """`ax` in the house style, or the axes of a new figure if there is none."""
    ax = new_figure(width, height).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    return ax


def abridged(name: str, longest: int) -> str:
    """A name without its middle if it is too long, since long names often differ only at the end.

    >>> abridged("Trouble sleeping, week 12", 15)
    'Trouble s…ek 12'
    """
    tail = longest // 3
    return name if len(name) <= longest else f"{name[: longest - 1 - tail]}…{name[len(name) - tail :]}"


def plain(label: object, longest: int | None = None) -> str:
    """`label` as text that matplotlib shows as it stands, on one line, cut to `longest` characters.

    >>> plain("$x$")
    '\\\\$x\\\\$'
    """
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    text = text if longest is None else abridged(text, longest)
    if not text.isascii():  # A letter that no font has would cost a warning each time it is drawn.
        text = "".join(letter if ord(letter) in _fonts()[1] else "□" for letter in text)
    return text.replace("$", r"\$")


def save(figure: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the figure that holds some axes, whole or not at all. The suffix names the format.

    A PNG or PDF of the same figure has the same bytes every time.
    """
    with output_file(path) as staged:
        kind = staged.suffix[1:].lower() or "png"
        if kind not in (known := _root(figure).canvas.get_supported_filetypes()):
            raise InputError(f"cannot save a figure as {path}: end the name in one of {', '.join(known)}")
        staged.write_bytes(_render(figure, kind))


def embed(figure: Figure | Axes) -> str:
    """A `data:` address holding the figure as a PNG, for the `src` of an image in a self-contained page."""
    return "data:image/png;base64," + base64.b64encode(_render(figure, "png")).decode()


@cache
def _fonts() -> tuple[list[str], set[int]]:
    """Those of the fonts that are installed, and the letters that they have between them."""
    installed = set(fontManager.get_font_names())
    names = [name for name in _FONTS.split(", ") if name in installed]
    return names, {code for name in names for code in get_font(findfont(name)).get_charmap()}


def _root(figure: Any) -> Figure:
    return figure.figure.figure  # Axes -> their figure or subfigure -> the whole; a figure's is itself.


def _render(figure: Figure | Axes, kind: str) -> bytes:
    undated: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    buffer = io.BytesIO()
    with _rendering:
        for text in _root(figure).findobj(Text) if len(_fonts()[0]) > 1 else ():
            if not text.get_text().isascii():
                text.set_fontfamily([*text.get_fontfamily(), *_fonts()[0]])
        _root(figure).savefig(buffer, format=kind, dpi=DPI, metadata=undated.get(kind))
    return buffer.getvalue()
