"""Charts of estimates and of draws from chains."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lazygraph.plots.figures import BLUE, INK, PALETTE, VERMILION, new_axes, new_figure
from lazygraph.plots.lettering import distinct, lettered, plain
from lazygraph.support.errors import InputError

# More stretches of a chain than this would share pixels.
STRETCHES = 800
MOST_ROWS = 50


def bars(
    labels: Sequence[object],
    estimates: ArrayLike,
    errors: ArrayLike,
    exact: ArrayLike | None = None,
    ylabel: str = "",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A labelled bar for each estimate, with its error, and a line at its `exact` value if that is known.

    >>> from lazygraph import plots
    >>> plots.bars(["heads"], [0.497], [0.005], exact=[0.5]).texts[0].get_text()
    '0.4970 ± 0.0050'
    """
    heights, spreads = np.asarray(estimates, float), np.asarray(errors, float)
    truths = heights if exact is None else np.asarray(exact, float)
    if not heights.shape == spreads.shape == truths.shape == (len(labels),):
        raise InputError(f"bars needs one estimate, error and exact value for each of {len(labels)} labels")
    ax = new_axes(ax, max(5.0, min(1.5 * len(labels) + 1, 14)), 3.8)
    x = np.arange(len(labels))
    ax.bar(x, heights, 0.6, yerr=spreads, color=BLUE, ecolor=INK, capsize=4, label="estimate")
    if exact is not None:
        ax.hlines(truths, x - 0.38, x + 0.38, color=VERMILION, linewidth=2, label="exact")
        ax.legend(frameon=False, fontsize=9, loc="upper right", ncols=2)
    for k, (height, spread) in enumerate(zip(heights, spreads, strict=True)):
        places = int(np.clip(1 - np.floor(np.log10(spread)), 0, 8)) if spread > 0 else 3
        top = np.nanmax([height + spread, truths[k], 0])
        text = f"{height:.{places}f} ± {spread:.{places}f}"
        ax.annotate(text, (k, top), (0, 4), textcoords="offset points", ha="center", fontsize=9, color=INK)
    ax.set_xticks(x, distinct(list(labels)))
    ax.margins(y=0.28)
    ax.set(ylabel=plain(ylabel), title=plain(title))
    return lettered(ax)


def histogram(draws: ArrayLike, label: str = "", ax: Axes | None = None) -> Axes:
    """The distribution of `draws`, shaped (chains, draws), with an outline for each chain to show agreement.

    >>> from lazygraph import plots
    >>> plots.histogram([[1, 2, 2, 3]], label="count").get_ylabel()
    'probability'
    """
    chains = _chains(draws)
    low, high = float(chains.min()), float(chains.max())
    whole = high - low <= 100 and (chains[:, :1000] % 1 == 0).all() and (chains % 1 == 0).all()
    bins = int(high - low) + 1 if whole else int(np.clip(2 * chains.size ** (1 / 3), 10, 70))
    span = (low - 0.5, high + 0.5) if whole or low == high else (low, high)
    heights = [np.histogram(chain, bins, span, density=True)[0] for chain in chains]
    limits = np.linspace(*span, bins + 1)
    ax = new_axes(ax)
    ax.stairs(np.mean(heights, axis=0), limits, fill=True, color=BLUE, alpha=0.45)
    for k, height in enumerate(heights):
        ax.stairs(height, limits, color=PALETTE[k % len(PALETTE)], linewidth=0.8)
    ax.locator_params(axis="x", integer=bool(whole))
    ax.set(xlabel=plain(label), ylabel="probability" if whole else "density")
    return lettered(ax)


def trace(draws: ArrayLike, label: str = "", ax: Axes | None = None) -> Axes:
    """Each chain of `draws`, shaped (chains, draws), against time. A long chain keeps all its extremes.

    >>> from lazygraph import plots
    >>> len(plots.trace([[1, 2, 3], [3, 2, 1]]).lines)
    2
    """
    chains = _chains(draws)
    steps = np.arange(chains.shape[1])
    if len(steps) > 2 * STRETCHES:
        starts = np.linspace(0, len(steps), STRETCHES, endpoint=False).astype(int)
        extremes = [extreme.reduceat(chains, starts, axis=1) for extreme in (np.minimum, np.maximum)]
        steps, chains = starts.repeat(2), np.stack(extremes, axis=2).reshape(len(chains), -1)
    ax = new_axes(ax)
    for k, chain in enumerate(chains):
        ax.plot(steps, chain, color=PALETTE[k % len(PALETTE)], linewidth=0.5, alpha=0.6)
    ax.margins(x=0)
    ax.set(xlabel="draw", ylabel=plain(label))
    return lettered(ax)


def overview(variables: Mapping[str, ArrayLike]) -> Figure:
    """A row for each variable, whose draws are shaped (chains, draws): its trace, then its histogram."""
    if not 1 <= len(variables) <= MOST_ROWS:
        raise InputError(f"a figure has room for 1 to {MOST_ROWS} variables; got {len(variables):,}")
    figure = new_figure(9, 0.4 + 1.9 * len(variables))
    rows = figure.subplots(len(variables), 2, squeeze=False, width_ratios=[3, 2])
    for (name, draws), (left, right) in zip(variables.items(), rows, strict=True):
        trace(draws, name, left)
        histogram(draws, name, right)
    return figure


def _chains(draws: ArrayLike) -> np.ndarray:
    chains = np.atleast_2d(np.asarray(draws, float))
    if chains.ndim != 2 or not chains.size:
        raise InputError(f"draws must be numbers shaped (chains, draws); got the shape {chains.shape}")
    if not np.isfinite(chains).all():
        raise InputError(f"cannot plot draws of which {(~np.isfinite(chains)).sum():,} are infinite or NaN")
    return chains
