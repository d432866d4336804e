"""What all figures share: colours, axes, and saving the same bytes every time."""

import base64
import io
import threading
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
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


def save(figure: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the figure that holds some axes, whole or not at all. The suffix names the format.

    A PNG or PDF of the same figure has the same bytes every time.
    """
    undated: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with output_file(path) as staged, _rendering:
        kind = staged.suffix[1:].lower() or "png"
        if kind not in (known := _root(figure).canvas.get_supported_filetypes()):
            raise InputError(f"cannot save a figure as {path}: end the name in one of {', '.join(known)}")
        _root(figure).savefig(staged, format=kind, dpi=DPI, metadata=undated.get(kind))


def as_png(figure: Figure | Axes) -> bytes:
    """A figure from `new_figure` as a PNG. It is drawn once, where `savefig` would draw it twice."""
    buffer = io.BytesIO()
    with _rendering:
        _root(figure).set_dpi(DPI)
        FigureCanvasAgg(_root(figure)).print_png(buffer, pil_kwargs={"compress_level": 2})
    return buffer.getvalue()


def embed(picture: Figure | Axes | bytes) -> str:
    """A `data:` address holding a PNG, for the `src` of an image in a self-contained page."""
    png = picture if isinstance(picture, bytes) else as_png(picture)
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _root(figure: Any) -> Figure:
    return figure.figure.figure  # Axes -> their figure or subfigure -> the whole; a figure's is itself.
