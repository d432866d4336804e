import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

import gnisi
from gnisi.report.charts import clustered_order, heatmap
from lazygraph.support.errors import InputError

RNG = np.random.default_rng(0)


def test_long_names_stay_distinct_and_inside_a_groups_picture():
    names = [f"Wonderfully long symptom name {k}" for k in range(5)]
    values = RNG.normal(size=(2, 400, 5)).cumsum(axis=2)
    ax = gnisi.compare(*(dict(zip(names, part.T, strict=True)) for part in values)).plot("first")
    ax.figure.draw_without_rendering()
    assert sorted(text.get_text().replace("\n", " ") for text in ax.texts) == names
    for text in ax.texts:
        assert 0 <= text.get_window_extent().x0 < text.get_window_extent().x1 <= ax.figure.bbox.x1


def test_clustering_brings_hidden_blocks_together():
    block = RNG.integers(3, size=40)
    noise = RNG.normal(0, 0.03, (40, 40))
    matrix = (0.3 * (block[:, None] == block) + noise + noise.T) * (1 - np.eye(40))
    assert np.count_nonzero(np.diff(block[clustered_order(matrix)])) == 2


@pytest.mark.parametrize(("size", "fewest"), [(9, 9), (65, 65), (300, 50)])
def test_heat_map_names_stand_at_their_rows_without_overlap(size, fewest):
    matrix = np.add.outer(np.arange(size), np.arange(size)) * (1 - np.eye(size))
    ax = heatmap(matrix, [str(k) for k in range(size)], "J")
    ax.figure.draw_without_rendering()
    labels, shown = ax.get_yticklabels(), ax.images[0].get_array()
    assert len(labels) >= fewest
    for a, b in itertools.pairwise(labels):
        assert shown[a.get_position()[1], b.get_position()[1]] == int(a.get_text()) + int(b.get_text())
        assert (a.get_window_extent().y0 - b.get_window_extent().y0) * 72 / ax.figure.dpi >= a.get_fontsize()


def test_every_figure_goes_on_the_callers_axes():
    fit = gnisi.fit(RNG.normal(size=(600, 4)) + RNG.normal(size=(600, 1)))
    for kind in ["network", "heatmap", "edges", "strengths", "means", "pairs", "triples", "counts"]:
        ax = Figure().add_subplot()
        assert fit.plot(kind, ax) is ax
        assert ax.has_data()
    with pytest.raises(InputError, match="heatmap"):
        fit.plot("pie")


def test_the_groups_share_one_layout():
    shared = RNG.normal(size=(1200, 1))
    values = RNG.normal(size=(1200, 5)) + shared * np.repeat([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]], 600, axis=0)
    comparison = gnisi.compare(values[:600], values[600:])
    first, *others = (
        comparison.plot(kind).collections[-1].get_offsets() for kind in ["first", "second", "network"]
    )
    assert len(first) == 5
    assert all((other == first).all() for other in others)
