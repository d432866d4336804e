"""A clustered heat map and a chart of intervals. Both stay readable from a few variables to hundreds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from lazygraph.plots.figures import DIVERGING, FAINT, GREY, NEGATIVE, POSITIVE, new_axes
from lazygraph.plots.lettering import breadth, distinct, lettered, plain

_SMALLEST_TYPE = 5.5  # In points.
_MOST_WRITTEN_CELLS = 12
LONGEST_NAME = 26


def clustered_order(matrix: np.ndarray) -> np.ndarray:
    """An order that puts variables together if they are strongly linked, or share strong partners."""
    profile = np.abs(matrix) + np.diag(np.abs(matrix).max(axis=1) + 1e-12)
    profile /= np.linalg.norm(profile, axis=1, keepdims=True)
    distance = np.round(np.maximum(1 - profile @ profile.T, 0), 9)
    tree = hierarchy.linkage(
        squareform(distance, checks=False), "average", optimal_ordering=len(matrix) <= 400
    )
    return hierarchy.leaves_list(tree)


def heatmap(
    matrix: np.ndarray, names: Sequence[str], label: str, ax: Axes | None = None, least: float = 0.1
) -> Axes:
    """A signed symmetric matrix, clustered. Where names do not all fit, the strongest variables are named.

    The colours reach at `least` this far, so that noise stays pale.
    """
    size, order = len(names), clustered_order(matrix)
    written = distinct(names, LONGEST_NAME)
    longest = max(map(breadth, written))
    side = float(np.clip(3.9 + 0.06 * size, 4.8, 9)) + 0.07 * longest
    ax = new_axes(ax, side + 1, side)
    shown = matrix[np.ix_(order, order)]
    sizes = np.sort(np.abs(matrix[np.triu_indices(size, 1)]))
    # In a large matrix a few extreme entries would wash out the rest, so they share the darkest colour.
    limit = max(sizes[-1 - (size // 10 if size > 30 else 0)], least)
    colours = DIVERGING.with_extremes(bad=FAINT)
    image = ax.imshow(
        np.ma.array(shown, mask=np.eye(size, dtype=bool)),
        colours,
        vmin=-limit,
        vmax=limit,
        interpolation="none",
    )
    bar = ax.figure.colorbar(
        image, ax=ax, shrink=0.55, pad=0.02, extend="both" if sizes[-1] > limit else "neither"
    )
    bar.set_label(plain(label), fontsize=9)
    lettered(bar.ax).tick_params(labelsize=8)
    ax.spines[:].set(visible=True, color=FAINT)

    room = min(ax.bbox.size) * 72 / ax.figure.dpi / size  # Points a row.
    at = _spread(np.abs(shown).sum(axis=1), int(np.ceil(_SMALLEST_TYPE / room)))
    labels = [written[k] for k in order[at]]
    fontsize = float(np.clip(0.95 * room, _SMALLEST_TYPE, 10))
    ax.set_xticks(at, labels, rotation=90, fontsize=fontsize)
    ax.set_yticks(at, labels, fontsize=fontsize)
    ax.tick_params(length=0 if len(at) == size else 2, pad=2)
    if size <= _MOST_WRITTEN_CELLS and room >= 22:
        for i, j in np.argwhere(np.abs(shown) >= 0.005):
            ink = "white" if abs(shown[i, j]) > 0.45 * limit else "black"
            ax.text(
                j,
                i,
                f"{shown[i, j]:.2f}".replace("-", "−"),
                ha="center",
                va="center",
                fontsize=7.5,
                color=ink,
            )
    return lettered(ax)


def intervals(labels: Sequence[str], values: np.ndarray, axis: str, ax: Axes | None = None) -> Axes:
    """One row a `plain` label, from the top down. `values` has the columns estimate, lower and upper."""
    ax = new_axes(ax, 7, 1.1 + 0.2 * len(labels))
    rows, (estimate, lower, upper) = np.arange(len(labels)), values.T
    colours = np.where(estimate < 0, NEGATIVE, POSITIVE).tolist()
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, lower, upper, colours, linewidth=1.6)
    ax.scatter(estimate, rows, 22, colours, zorder=3)
    ax.set_yticks(rows, labels, fontsize=8.5)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.set_xlabel(plain(axis), fontsize=9)
    ax.grid(axis="y", color=FAINT, linewidth=0.4)
    ax.set_axisbelow(True)
    return lettered(ax)


def _spread(priority: np.ndarray, gap: int) -> np.ndarray:
    """Positions at least `gap` apart, taking those of highest priority first."""
    free, taken = np.ones(len(priority), bool), []
    for k in np.argsort(-priority, kind="stable"):
        if free[k]:
            taken.append(k)
            free[max(0, k - gap + 1) : k + gap] = False
    return np.sort(taken)
