"""A drawing of a network that stays readable from a handful of nodes to many thousands."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from lazygraph.networks.simple import simplify
from lazygraph.plots.figures import GREY, INK, NEGATIVE, PALETTE, POSITIVE, new_axes
from lazygraph.plots.layout import layout
from lazygraph.plots.lettering import breadth, distinct, lettered
from lazygraph.support.errors import InputError

MARKERS, MARKER_SIGNS = "os^DvPXh", "●■▲◆▼✚✖⬢"  # In a drawing, and in text.
MOST_EDGES, MOST_LABELS = 60_000, 120


def network(
    graph: Any,
    ax: Axes | None = None,
    *,
    positions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    certainty: ArrayLike | None = None,
    signed: str | None = None,
) -> Axes:
    """Draw a networkx graph or an adjacency matrix, and return the axes.

    Per node, in the graph's order: `positions` (default: a layout that keeps groups together), `groups`
    (whole numbers, shown by colour and then shape) and `certainty` (0 to 1; doubtful nodes are paler).
    `signed` names an edge attribute to show by width and colour: blue above zero, dashed vermilion below.
    Nodes grow with their degree, and the best connected are named as far as there is room.

    >>> from lazygraph import plots
    >>> sorted(text.get_text() for text in plots.network([[0, 1], [1, 0]]).texts)
    ['0', '1']
    """
    simple = simplify(graph)
    count, edges = len(simple.nodes), simple.edges
    member = np.zeros(count, int) if groups is None else _per_node("groups", groups, (count,)).astype(int)
    xy = layout(count, edges, member) if positions is None else _per_node("positions", positions, (count, 2))
    ax = new_axes(ax, 7.5, 6.5)
    ax.set_axis_off()
    ax.set_aspect("equal", adjustable="datalim")
    if not np.ptp(xy, axis=0).any():  # One point gives the axes no scale.
        ax.update_datalim([xy[0] - 1, xy[0] + 1])
    ax.margins(0.08 if count < 300 else 0.02)
    # Sizes are in points, and follow the room that each node has.
    box = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    degree = np.bincount(edges.ravel(), minlength=count)
    typical = np.clip(0.24 * np.sqrt(box.prod() / count), 1.2, 13)
    diameter = typical * np.clip(((degree + 1) / (degree.mean() + 1)) ** 0.35, 0.65, 2.5)
    if len(edges):
        ax.add_collection(
            _lines(xy, edges, None if signed is None else simple.edge_data[signed].astype(float))
        )
    strength = np.ones(count) if certainty is None else _per_node("certainty", certainty, (count,))
    palette = to_rgba_array(INK if groups is None and signed is not None else PALETTE)
    colours = 1 - (1 - palette[member % len(palette)]) * np.clip(strength, 0.3, 1)[:, None]
    shape = member // len(PALETTE) % len(MARKERS)
    for k in np.unique(shape):
        chosen = shape == k
        ax.scatter(
            xy[chosen, 0],
            xy[chosen, 1],
            s=diameter[chosen] ** 2,
            c=colours[chosen],
            marker=MARKERS[k],
            edgecolors="white",
            linewidths=typical / 14,
            zorder=2,
        )
    if count <= 2000:
        points = (xy - (xy.min(axis=0) + xy.max(axis=0)) / 2) * np.min(
            box / 1.16 / np.maximum(np.ptp(xy, axis=0), 1e-9)
        )
        _name(ax, simple.nodes, xy, points, diameter, np.argsort(-degree, kind="stable"))
    return lettered(ax)


def _per_node(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(
            f"{name} must be finite numbers shaped {shape}, one for each node; got {array.shape}"
        )
    return array


def _lines(xy: np.ndarray, edges: np.ndarray, values: np.ndarray | None) -> LineCollection:
    # Past this many, further edges only darken the picture: draw an even sample.
    shown = np.random.default_rng(0).permutation(len(edges))[:MOST_EDGES]
    ends = xy[edges[shown]]
    width = np.clip(12 / np.sqrt(len(shown)), 0.3, 1.3)
    if values is None:
        ink = np.hypot(*(ends[:, 0] - ends[:, 1]).T).sum() / max(np.ptp(xy, axis=0).max(), 1e-9)
        alpha = np.clip(7 / (1 + ink) ** 0.6, 0.03, 0.8)
        return LineCollection(list(ends), colors=GREY, linewidths=width, alpha=alpha, zorder=1)
    size = np.abs(values[shown]) / (np.abs(values).max() or 1)
    return LineCollection(
        list(ends),
        colors=np.where(values[shown] < 0, NEGATIVE, POSITIVE).tolist(),
        linestyles=np.where(values[shown] < 0, "dashed", "solid").tolist(),
        linewidths=width * (0.4 + 3 * size),
        alpha=0.35 + 0.55 * size,
        zorder=1,
    )


def _name(
    ax: Axes,
    nodes: Sequence[Any],
    xy: np.ndarray,
    points: np.ndarray,
    diameter: np.ndarray,
    order: np.ndarray,
) -> None:
    """Write each name on the side of its node that hides fewest others, unless every side is taken.

    `points` are the nodes' places in points from the centre of the axes.
    """
    size = 10 if len(nodes) <= 20 else 8 if len(nodes) <= 60 else 6.5
    sides = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
    edge = ax.bbox.width * 36 / ax.figure.dpi
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    short, long = distinct(nodes, 22), distinct(nodes, 40) if len(nodes) <= 30 else None
    for k in order[: MOST_LABELS if len(nodes) <= MOST_LABELS else 25]:
        name = long[k] if long and " " in str(nodes[k]) else short[k]
        lines = textwrap.wrap(name, 16, break_long_words=False) or [""]
        half = np.array([0.31 * size * max(map(breadth, lines)), 0.55 * size * len(lines)])
        offsets = sides * (half + diameter[k] / 2 + 1)
        spots = (points[k] + offsets)[:, None]
        taken = (np.abs(spots - centres) < half + halves).all(axis=2).any(axis=1)
        taken[2:] |= np.abs(spots[2:, 0, 0]) + half[0] > edge  # Or a long name would run off the figure.
        if taken.all():
            continue
        hidden = (np.abs(spots - points) < half + diameter[:, None] / 2).all(axis=2).sum(axis=1)
        side = np.argmin(np.where(taken, np.inf, hidden))
        centres, halves = np.vstack([centres, spots[side]]), np.vstack([halves, half])
        ax.annotate(
            "\n".join(lines),
            tuple(xy[k]),
            tuple(offsets[side]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=size,
            linespacing=1,
            color=INK,
            path_effects=[withStroke(linewidth=2, foreground="white", alpha=0.85)],
        )
