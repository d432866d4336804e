"""The report of `lazygraph fit` and `lazygraph compare`: the verdict, the network, then the checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lazygraph.files.summary import Result, best_fit
from lazygraph.networks.comparison import Comparison
from lazygraph.networks.results import Fit
from lazygraph.plots.drawing import MARKER_SIGNS
from lazygraph.plots.figures import BLUE, FAINT, INK, PALETTE, VERMILION, embed, new_axes, new_figure
from lazygraph.plots.globe import scene
from lazygraph.plots.lettering import lettered, plain
from lazygraph.plots.page import render
from lazygraph.plots.structure import arrange, drawing, matrices

# Past these sizes a page grows slow to open, and summary.json is the place to look.
MOST_NAMED, MOST_BLOCKS, MOST_MEMBERS, MOST_GLOBE_EDGES = 5000, 100, 15, 10_000

MEANINGS = {
    "erdos-renyi": "every pair is equally likely to be joined",
    "degrees": "each node has its own popularity",
    "blocks": "nodes fall into blocks, and each pair of blocks has its own rate of edges",
    "sphere": "nodes lie on a sphere, and near ones are likelier to be joined",
    "hyperbolic": "nodes are joined by nearness and by popularity",
    "graphon": "a smooth function of two places on a line gives the chance of an edge",
}


def report(result: Result, summary: Mapping[str, Any]) -> str:
    """A self-contained HTML page. Its numbers are those of `summary`, from `summarise`."""
    fit = best_fit(result)
    graph, names = fit.network, summary["nodes"]["name"]
    arrangement = arrange(fit)
    ax = drawing(fit, arrangement)
    picture = embed(ax)
    fits = result.fits if isinstance(result, Comparison) else {fit.family: fit}
    checked = [fits[name] for name, described in summary["fits"].items() if described["checks"]]
    return render(
        "lazygraph.plots",
        "report.html",
        title=summary["settings"]["file"],
        summary=summary,
        family=fit.family,
        meanings=MEANINGS,
        arrangement=arrangement,
        picture=picture,
        spots=_spots(ax, arrangement.positions, names) if graph.size <= MOST_NAMED else [],
        scene=_globe(fit),
        matrices=embed(matrices(fit, arrangement)) if len(graph.edges) else None,
        checks=embed(_checks(checked)) if checked else None,
        blocks=_blocks(fit, names),
    )


def _globe(fit: Fit) -> dict[str, Any] | None:
    """The scene for a sphere that can be turned, if the fit lies on an ordinary one."""
    if fit.positions is None or fit.positions.shape[1] != 3 or fit.popularity is not None:
        return None
    return scene(fit.positions, fit.simple) if len(fit.network.edges) <= MOST_GLOBE_EDGES else None


def _spots(ax: Axes, positions: np.ndarray, names: list[str]) -> list[tuple[float, float, str]]:
    """Where each node lies in the rendered picture, in per cent from the top left, for its tooltip."""
    across, up = (ax.transData + ax.figure.transSubfigure.inverted()).transform(positions).T
    return list(zip((100 * across).round(2), (100 - 100 * up).round(2), names, strict=True))


def _checks(fits: list[Fit]) -> Figure:
    """A panel for each statistic, with each family's simulations beside the observed value."""
    figure = new_figure(9, 0.9 + 0.26 * len(fits))
    jitter = np.random.default_rng(0)
    for k, first in enumerate(fits[0].checks):
        ax = new_axes(figure.add_subplot(1, len(fits[0].checks), k + 1))
        for y, fit in enumerate(fits):
            check = fit.checks[k]
            colour = BLUE if check.passed else VERMILION
            spread = y + jitter.uniform(-0.25, 0.25, len(check.simulated))
            ax.plot(
                check.simulated, spread, "o" if check.passed else "x", color=colour, markersize=2.5, alpha=0.4
            )
        ax.axvline(first.observed, color=INK, linewidth=1.2)
        if all((fit.checks[k].simulated == first.observed).all() for fit in fits):
            ax.set_xlim(first.observed - 1, first.observed + 1)
        labels = [plain(fit.family) if k == 0 else "" for fit in fits]
        ax.set_yticks(range(len(fits)), labels)
        ax.set_ylim(len(fits) - 0.4, -0.6)
        ax.grid(axis="y", color=FAINT, linewidth=0.5)
        ax.locator_params(axis="x", nbins=4)
        lettered(ax).set_title(plain(first.name), fontsize=10)
    return figure


def _blocks(fit: Fit, names: list[str]) -> list[dict[str, Any]]:
    """A table row for each of the largest blocks."""
    if fit.blocks is None or fit.block_probability is None:
        return []
    graph = fit.network
    ends = fit.blocks[graph.edges]
    rows = []
    for block in np.unique(fit.blocks)[:MOST_BLOCKS]:
        members = np.flatnonzero(fit.blocks == block)
        members = members[np.argsort(-graph.degrees[members], kind="stable")]
        touching = (ends == block).sum(axis=1)
        rows.append(
            {
                "block": block,
                "colour": PALETTE[block % len(PALETTE)],
                "shape": MARKER_SIGNS[block // len(PALETTE) % len(MARKER_SIGNS)],
                "size": len(members),
                "inside": (touching == 2).sum(),
                "leaving": (touching == 1).sum(),
                "certainty": fit.block_probability[members].mean(),
                "members": [names[k] for k in members[:MOST_MEMBERS]],
            }
        )
    return rows
