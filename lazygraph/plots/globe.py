"""A graph on the unit sphere, as a picture and as a page where it can be turned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from lazygraph.files.export import node_names
from lazygraph.networks.simple import SimpleGraph, simplify
from lazygraph.plots.figures import BLUE, GREY, INK, VERMILION, new_axes
from lazygraph.plots.page import render
from lazygraph.support.errors import InputError

# The viewer is a little above the equator. Rows: right, up, towards the viewer.
_TILT = 0.4
_VIEW = np.array([[0, 1, 0], [-np.sin(_TILT), 0, np.cos(_TILT)], [np.cos(_TILT), 0, np.sin(_TILT)]])


def sphere(vertices: ArrayLike, adjacency: Any, ax: Axes | None = None) -> Axes:
    """Draw `vertices`, shaped (n, 3), on the unit sphere, joined by great circles. The far side is faded.

    >>> from lazygraph import plots
    >>> len(plots.sphere([[1, 0, 0], [0, 1, 0]], [[0, 1], [1, 0]]).texts)
    2
    """
    graph = simplify(adjacency)
    points = _unit(vertices, graph) @ _VIEW.T
    ax = new_axes(ax, 5.5, 5.5)
    ax.add_patch(Circle((0, 0), 1, facecolor="#f4f8fb", edgecolor=GREY, linewidth=0.8, zorder=0))
    _curves(ax, _graticule() @ _VIEW.T, GREY, 0.4, 0.5)
    crowd = max(1, len(graph.edges) / 100) ** -0.35
    _curves(ax, _arcs(points[graph.edges[:, 0]], points[graph.edges[:, 1]]), BLUE, 1.6 * crowd, crowd)
    opacity = np.where(points[:, 2] >= 0, 1, 0.35)
    colours = to_rgba_array([VERMILION] * len(points), opacity)
    size = np.clip(2000 / len(points), 4, 70)
    ax.scatter(points[:, 0], points[:, 1], size, colours, edgecolors="white", linewidths=0.6, zorder=3)
    if len(points) <= 40:
        for k, (x, y, _) in enumerate(points):
            ax.annotate(str(k), (x, y), (5, 5), textcoords="offset points", color=INK, alpha=opacity[k])
    ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
    ax.set_axis_off()
    return ax


def sphere_page(vertices: ArrayLike, adjacency: Any, title: str = "A graph on the sphere") -> str:
    """An HTML page of the same picture that needs no network, where dragging turns the sphere.

    >>> from lazygraph import plots
    >>> "<h1>a &lt; b</h1>" in plots.sphere_page([[0, 0, 1]], [[0]], "a < b")
    True
    """
    return render("lazygraph.plots", "sphere.html", title=title, scene=scene(vertices, adjacency))


def scene(vertices: ArrayLike, adjacency: Any) -> dict[str, Any]:
    """What the script in globe.html draws."""
    graph = simplify(adjacency)
    return {
        "points": (_unit(vertices, graph) @ _VIEW.T).round(4).tolist(),
        "names": node_names(graph.nodes),
        "edges": graph.edges.tolist(),
        "grid": (_graticule() @ _VIEW.T).round(3).tolist(),
    }


def _unit(vertices: ArrayLike, graph: SimpleGraph) -> np.ndarray:
    points = np.asarray(vertices, float)
    if points.shape != (len(graph.nodes), 3):
        raise InputError(
            f"vertices must be shaped ({len(graph.nodes)}, 3), a point a node; got {points.shape}"
        )
    length = np.linalg.norm(points, axis=1, keepdims=True)
    if not (np.isfinite(length) & (length > 0)).all():
        raise InputError("every vertex must be a finite point other than the origin")
    return points / length


def _arcs(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Points along the shorter great circle of each pair, shaped (pairs, steps, 3)."""
    cosine = (starts * ends).sum(axis=1, keepdims=True)
    across = ends - cosine * starts
    # Opposite points are joined by every great circle: take any.
    spare = np.cross(starts, np.eye(3)[np.abs(starts).argmin(axis=1)])
    across = np.where(np.linalg.norm(across, axis=1, keepdims=True) < 1e-9, spare, across)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angle = (np.arccos(cosine.clip(-1, 1)) * np.linspace(0, 1, 25))[:, :, None]
    return np.cos(angle) * starts[:, None] + np.sin(angle) * across[:, None]


def _graticule() -> np.ndarray:
    turn, sixths = np.linspace(0, 2 * np.pi, 73), np.arange(6)[:, None] * np.pi / 6
    meridians = np.broadcast_arrays(turn, sixths)
    parallels = np.broadcast_arrays(sixths[1:], turn)
    polar, azimuth = np.concatenate([meridians, parallels], axis=1)
    return np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], axis=2)


def _curves(ax: Axes, curves: np.ndarray, colour: str, width: float, opacity: float) -> None:
    """Draw each curve twice: all of it faintly, then its near side in full."""
    near = np.where(curves[:, :, 2:] >= 0, curves[:, :, :2], np.nan)
    for lines, alpha in ((curves[:, :, :2], 0.22 * opacity), (near, opacity)):
        ax.add_collection(LineCollection(list(lines), colors=colour, linewidths=width, alpha=alpha))
