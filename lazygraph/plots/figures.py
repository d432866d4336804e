"""What all figures share: colours, plain labels, and saving the same bytes every time."""

import base64
import io
import threading
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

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


def plain(label: object, longest: int | None = None) -> str:
    """`label` as text that matplotlib shows as it stands, on one line, cut to `longest` characters.

    >>> plain("$x$ and more", longest=6)
    '\\\\$x\\\\$ a…'
    """
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    if longest is not None and len(text) > longest:
        text = text[: longest - 1] + "…"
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


def _root(figure: Any) -> Figure:
    return figure.figure.figure  # Axes -> their figure or subfigure -> the whole; a figure's is itself.


def _render(figure: Figure | Axes, kind: str) -> bytes:
    undated: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    buffer = io.BytesIO()
    with _rendering:
        _root(figure).savefig(buffer, format=kind, dpi=DPI, metadata=undated.get(kind))
    return buffer.getvalue()
