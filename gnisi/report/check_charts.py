"""Each model's predictions beside the held-out rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gnisi.analysis.heldout import FITTED, INDEPENDENT, PSEUDOLIKELIHOOD, Check
from gnisi.analysis.statistics import COUNTS, Statistic
from lazygraph.plots.figures import BLUE, FAINT, GREY, INK, ORANGE, new_axes, new_figure

# From back to front. Shapes and dashes tell the models apart without colour.
_STYLES: dict[str, tuple[str, str, Any]] = {
    INDEPENDENT: (GREY, "s", ":"),
    PSEUDOLIKELIHOOD: (ORANGE, "^", "--"),
    FITTED: (BLUE, "o", "-"),
}


def all_statistics(check: Check) -> Figure:
    figure = new_figure(8.4, 6.6)
    for k, found in enumerate(check.statistics, 1):
        statistic(found, figure.add_subplot(2, 2, k), legend=k == len(check.statistics))
    return figure


def statistic(found: Statistic, ax: Axes | None = None, legend: bool = True) -> Axes:
    ax = new_axes(ax, 4.6, 3.8)
    (_counts if found.name == COUNTS else _moments)(found, ax)
    ax.set_title(found.name.capitalize(), fontsize=10, loc="left")
    if legend:
        ax.legend(
            frameon=False,
            fontsize=8,
            reverse=True,
            loc="best" if found.name == COUNTS else "upper left",
        )
    return ax


def _moments(found: Statistic, ax: Axes) -> None:
    area = np.clip(300 / np.sqrt(len(found.observed)) - 4, 3, 26)
    for model, (colour, marker, _) in _STYLES.items():
        ax.scatter(
            found.observed, found.predicted[model], area, colour, marker=marker, alpha=0.7, lw=0, label=model
        )
    # The axes suit the fit: a baseline that is far off would squeeze it into a corner.
    values = np.concatenate([found.observed, found.predicted[FITTED]])
    margin = 0.12 * np.ptp(values) + 1e-4
    span = values.min() - margin, values.max() + margin
    ax.plot(span, span, color=INK, linewidth=0.7)
    ax.set(xlim=span, ylim=span)
    ax.locator_params(nbins=5)
    ax.set_xlabel("Held-out rows", fontsize=9)
    ax.set_ylabel("Model", fontsize=9)


def _counts(found: Statistic, ax: Axes) -> None:
    """Counts are pooled into at most 25 bars, which a few hundred rows can fill."""
    last = int(np.flatnonzero(found.observed + found.predicted[FITTED])[-1])
    step = last // 25 + 1
    starts = np.arange(0, last + 1, step)
    centres, observed = starts + (step - 1) / 2, np.add.reduceat(found.observed, starts)
    ax.bar(centres, observed, 0.9 * step, color=FAINT, label="held-out rows")
    for model, (colour, _, dashes) in _STYLES.items():
        shares = np.add.reduceat(found.predicted[model], starts)
        ax.plot(centres, shares, color=colour, linestyle=dashes, label=model)
    if observed.max() > 0.5:  # Rare events: the tail is what tells the models apart.
        ax.set_yscale("log")
        ax.set_ylim(observed[observed > 0].min() / 3, 1.5)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_xlabel("Active variables in a row", fontsize=9)
    ax.set_ylabel("Share of rows", fontsize=9)
