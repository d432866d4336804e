"""Pictures of a network arranged by what a fit inferred: its blocks, its geometry or its degrees."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lazygraph.networks.results import Fit
from lazygraph.plots.drawing import network
from lazygraph.plots.figures import FAINT, PALETTE, SEQUENTIAL, new_figure
from lazygraph.plots.layout import layout

# The matrix has at most this many cells a side, and shows probabilities for at most this many nodes.
CELLS, DENSE = 250, 2000


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Where each node is drawn and where it comes in the matrix, with both in words."""

    positions: np.ndarray
    order: np.ndarray
    placed: str
    sorted_by: str


def arrange(fit: Fit) -> Arrangement:
    """Arrange the nodes by the fit's blocks or positions, if it has any."""
    graph = fit.network
    if fit.blocks is not None:
        text = "Colour and shape show each node's block; a paler node's block is less certain."
        order = np.lexsort((-graph.degrees, fit.blocks))
        return Arrangement(layout(graph.size, graph.edges, fit.blocks), order, text, "block, then degree")
    if fit.positions is None:
        text = "This family gives nodes no places, so they are laid out by their edges alone."
        return Arrangement(
            layout(graph.size, graph.edges), np.argsort(-graph.degrees, kind="stable"), text, "degree"
        )
    points = fit.positions
    if points.shape[1] == 1:
        turn = np.pi * (1.4 - 1.8 * (points[:, 0] - points.min()) / (np.ptp(points) or 1))
        text = (
            "Each node is at its inferred place on a line, which is bent into an arc; crowds stack outwards."
        )
        return Arrangement(_on_circle(turn), np.argsort(points[:, 0], kind="stable"), text, "position")
    xy, text = _flatten(points)
    angle = np.arctan2(xy[:, 1], xy[:, 0])
    if fit.popularity is not None:
        # Hyperbolic distance from the centre falls with the logarithm of popularity.
        depth = np.log(fit.popularity / fit.popularity.min())
        xy = (
            np.column_stack([np.cos(angle), np.sin(angle)]) * (1 - 0.8 * depth / max(depth.max(), 1))[:, None]
        )
        text = (
            "Each node's angle is its inferred direction, and the more popular it is, the nearer the centre."
        )
        if points.shape[1] > 2:
            text += f" Directions have {points.shape[1]} coordinates, of which two are shown."
    return Arrangement(xy, np.argsort(angle, kind="stable"), text, "angle in the drawing")


def _on_circle(angle: np.ndarray) -> np.ndarray:
    """Points at these angles, each on the innermost ring where it hides no earlier one."""
    gap, latest = min(0.05, 12 / len(angle)), np.full(8, -np.inf)
    radius = np.empty(len(angle))
    for k in np.argsort(angle, kind="stable"):
        ring = np.argmin(np.maximum(latest, angle[k] - gap))
        radius[k], latest[ring] = 1 + ring * gap, angle[k]
    return np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None]


def _flatten(points: np.ndarray) -> tuple[np.ndarray, str]:
    if points.shape[1] == 2:
        text = "Each node is at its inferred place on a circle; crowds stack outwards."
        return _on_circle(np.arctan2(points[:, 1], points[:, 0])), text
    if points.shape[1] == 3:
        # An equal-area map, torn open at the point furthest from any node, so that few edges cross the tear.
        trials = np.random.default_rng(0).normal(size=(300, 3))
        trials /= np.linalg.norm(trials, axis=1, keepdims=True)
        tear = trials[np.exp(8 * trials @ points.T).sum(axis=1).argmin()]
        plane = np.linalg.svd(tear[None])[2][1:]
        xy = points @ plane.T / np.sqrt(np.maximum(1 - points @ tear, 1e-9))[:, None]
        return xy, "Each node is at its inferred position, on an equal-area map of the whole sphere."
    axes = np.linalg.eigh(points.T @ points)[1][:, -2:]
    return points @ axes, f"Inferred positions, along the two of their {points.shape[1]} axes that vary most."


def drawing(fit: Fit, arrangement: Arrangement) -> Axes:
    """The network, with each node where `arrangement` puts it."""
    wide, high = np.ptp(arrangement.positions, axis=0) + 1e-9
    tallest = min(1.5 + fit.network.size / 4, 8)
    ax = new_figure(9, min(max(9 * high / wide, 2), tallest)).add_subplot()
    return network(
        fit.simple, ax, positions=arrangement.positions, groups=fit.blocks, certainty=fit.block_probability
    )


def matrices(fit: Fit, arrangement: Arrangement) -> Axes:
    """The adjacency matrix in the arrangement's order, beside the fitted probabilities if they are few."""
    graph = fit.network
    count, order = graph.size, arrangement.order
    cell = np.empty(count, int)
    cell[order] = np.arange(count) * min(count, CELLS) // count
    sizes = np.bincount(cell)
    observed = np.zeros((len(sizes),) * 2)
    np.add.at(observed, tuple(cell[graph.edges].T), 1)
    panels = {"Edges": observed + observed.T}
    if count <= DENSE:
        member = np.eye(len(sizes))[cell]
        panels["Fitted probability of an edge"] = member.T @ fit.edge_probability() @ member
    pairs = np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    scale = PowerNorm(0.5, 0, (panels["Edges"] / pairs).max() or 1)
    figure = new_figure(9, 4.3 if len(panels) > 1 else 7.6)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for ax, (title, total) in zip(row, panels.items(), strict=True):
        image = ax.imshow(
            total / pairs, SEQUENTIAL, scale, extent=(0, count, count, 0), interpolation="nearest"
        )
        ax.set(xticks=[], yticks=[])
        ax.set_title(title, fontsize=10)
        ax.spines[:].set_color(FAINT)
        if fit.blocks is not None:
            limits = np.r_[0, np.cumsum(np.bincount(fit.blocks))]
            colours = [PALETTE[k % len(PALETTE)] for k in range(len(limits) - 1)]
            ax.hlines(
                [-0.02 * count] * len(colours), limits[:-1], limits[1:], colours, linewidth=5, clip_on=False
            )
            ax.set(xlim=(0, count), ylim=(count, 0))
            ax.set_title(title, fontsize=10, pad=18)
    figure.colorbar(image, ax=row, shrink=0.8).ax.tick_params(labelsize=8)
    return row[0]
