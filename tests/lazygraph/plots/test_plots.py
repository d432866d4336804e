import io
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from lazygraph import InputError, plots
from lazygraph.plots import lettering
from lazygraph.plots.figures import embed
from lazygraph.plots.layout import layout


def positions(graph, groups=None):
    return layout(len(graph), np.array(graph.edges, int).reshape(-1, 2), groups)


@pytest.mark.parametrize("side", [6, 40])
def test_the_layout_of_a_grid_is_a_grid(side):
    grid = nx.grid_2d_graph(side, side)
    xy = positions(nx.convert_node_labels_to_integers(grid))
    assert np.corrcoef(pdist(xy), pdist(np.array(grid.nodes)))[0, 1] > 0.99


def test_components_do_not_overlap():
    parts = [nx.complete_graph(30), nx.path_graph(9), nx.star_graph(5), nx.path_graph(2), nx.empty_graph(70)]
    graph = nx.disjoint_union_all(parts)
    xy = positions(graph)
    boxes = [(xy[list(c)].min(axis=0), xy[list(c)].max(axis=0)) for c in nx.connected_components(graph)]
    assert all((a[1] < b[0]).any() or (b[1] < a[0]).any() for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("size", [12, 300])
def test_groups_are_drawn_together_even_with_no_edge_inside(size):
    groups = np.repeat([0, 1], size)
    apart = pdist(positions(nx.bipartite.random_graph(size, size, 6 / size, seed=0), groups))
    same = pdist(groups[:, None]) == 0
    assert apart[same].mean() < apart[~same].mean() / 2


def test_labels_stay_plain_text():
    broken = r"$\nonsense{$"  # matplotlib raises if it reads this as mathematics.
    drawings = [
        plots.network(nx.Graph([(broken, "b")])),
        plots.bars([broken], [1], [0], ylabel=broken, title=broken),
        plots.overview({broken: [[1.0, 1.0]]}),
    ]
    assert all(embed(drawing).startswith("data:image/png;base64,iVBOR") for drawing in drawings)


@pytest.mark.filterwarnings("error")
def test_any_script_is_drawn_without_warnings():
    ax = plots.bars(["北京", "Zoë", "ᚠ\x1b"], [1, 2, 3], [0, 0, 0])
    embed(ax)
    assert ax.get_xticklabels()[1].get_text() == "Zoë"


def test_a_letter_that_no_font_has_is_spelt_out(monkeypatch):
    monkeypatch.setattr(lettering, "_font_for", lambda letter: "DejaVu Sans" if letter < "\u0500" else None)
    assert lettering.plain("北京 Zoë") == "BeiJing Zoë"
    graph = nx.path_graph(["李", "黎", "Li", "Li (1)"])
    assert {text.get_text() for text in plots.network(graph).texts} == {"Li", "Li (1)", "Li (2)", "Li (3)"}


@pytest.mark.filterwarnings("error")
def test_a_letter_from_another_font_is_drawn_by_the_callers_own_savefig():
    ax = plots.network(nx.Graph([("⌓", "b")]))  # matplotlib has it in another of its fonts.
    ax.figure.savefig(io.BytesIO())
    assert "⌓" in [text.get_text() for text in ax.texts]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("places", [[[0.3, 0.0]], [[0.0, 0.0], [0.0, 0.0]], [[0.0, 0.0], [1.0, 0.0]]])
def test_positions_without_extent_are_in_view(places):
    ax = plots.network(nx.path_graph(len(places)), positions=places)
    embed(ax)
    assert all(ax.viewLim.fully_contains(*place) for place in places)


def test_the_same_bytes_from_any_thread_and_no_setting_changes(tmp_path):
    before = dict(mpl.rcParams.copy())

    def save(name):
        plots.save(plots.network(nx.karate_club_graph()), tmp_path / name)
        return (tmp_path / name).read_bytes()

    with ThreadPoolExecutor(2) as pool:
        a, b, c, d = pool.map(save, ["a.png", "b.png", "c.pdf", "d.pdf"])
    assert a == b and c == d
    assert dict(mpl.rcParams.copy()) == before


def test_pyplot_is_never_loaded():
    code = (
        "from lazygraph import plots; import sys; plots.trace([1]); exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_histogram_shows_the_density_or_the_probabilities():
    normal = plots.histogram(np.random.default_rng(0).normal(size=(4, 100_000))).patches[0].get_data()
    assert normal.values == pytest.approx(
        np.diff(stats.norm.cdf(normal.edges)) / np.diff(normal.edges), abs=0.01
    )
    assert plots.histogram([[1, 3, 3, 3]]).patches[0].get_data().values.tolist() == [0.25, 0, 0.75]


def test_a_long_trace_is_thinned_but_keeps_a_single_spike():
    draws = np.zeros((1, 1_000_000))
    draws[0, 654_321] = 7
    x, y = plots.trace(draws).lines[0].get_data()
    assert len(y) < 2000 and y.max() == 7
    assert x[y.argmax()] == pytest.approx(654_321, rel=0.01)


def test_edges_on_the_sphere_are_great_circles():
    # A great circle projects to an ellipse about the centre: x' A x = 1 for one symmetric A.
    vertices = [[1, 2, 3], [-2, 1, 0], [-1, -2, -3]]
    for arc in plots.sphere(vertices, nx.star_graph(2)).collections[2].get_segments():
        terms = np.column_stack([arc**2, arc.prod(axis=1)])
        assert terms @ np.linalg.lstsq(terms, np.ones(len(arc)))[0] == pytest.approx(1)


def test_the_sphere_page_stands_alone_and_escapes_names():
    page = plots.sphere_page([[1, 0, 0], [0, 1, 0]], nx.Graph([("</script>", "b")]), "<i>")
    assert page.count("</script>") == 1 and "<i>" not in page and "://" not in page


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.network(nx.path_graph(3), groups=[0]), "one for each node"),
        (lambda: plots.sphere([[1, 0]], [[0]]), r"shaped \(1, 3\)"),
        (lambda: plots.histogram([[np.nan]]), "NaN"),
        (lambda: plots.bars(["a"], [1, 2], [0, 0]), "each of 1 labels"),
        (lambda: plots.save(plots.trace([1]), "figure.doc"), "png"),
    ],
)
def test_bad_arguments(draw, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        draw()
