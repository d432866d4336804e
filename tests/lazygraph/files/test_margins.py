"""What stands around a list or a matrix is no part of the network."""

import networkx as nx
import pytest

from lazygraph import InputError

CLUB = nx.relabel_nodes(nx.Graph(nx.karate_club_graph().edges), lambda k: str(k + 1))
EDGES = "".join(f"{u},{v}\n" for u, v in CLUB.edges)
NUMBERED = "".join(f"{k},{row}\n" for k, row in enumerate(EDGES.split(), 1))
MATRIX = nx.to_pandas_adjacency(CLUB, dtype=int)


@pytest.mark.parametrize(
    "text",
    [
        "Karate club, 1977\nFrom,To\n" + EDGES,
        EDGES + "\nSource: Zachary, 1977\n",
        EDGES + "Total,78\n",
        EDGES + "(78 rows)\n",
        EDGES.replace(",", " ") + "78 edges\n",
        "id,a,b\n" + NUMBERED,
        "| from | to |\n|---|---|\n" + "".join(f"| {u} | {v} |\n" for u, v in CLUB.edges),
        MATRIX.add_prefix("X").to_csv(),
        MATRIX.assign(Total=MATRIX.sum(axis=1)).T.assign(Total=lambda m: m.sum(axis=1)).to_csv(),
    ],
    ids=range(9),
)
def test_gives_the_clean_network(read, outline, text):
    assert outline(read(text)) == outline(CLUB)


def test_a_node_may_be_called_total(read, outline):
    assert outline(read("a,Total\nb,c\nc,a\nTotal,1\n")) == "1-Total Total-a a-c b-c"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from,to\na,b\nx,NA\ny,NA\n", "a-b x y"),
        ("from,to\na,b\na,NA\ny,NA\n", "NA-a NA-y a-b"),
        ("1,2\n2,3\n4,5\n5,6\n7,nan\n", "1-2 2-3 4-5 5-6 7"),
    ],
)
def test_a_missing_target_is_no_hub(read, outline, text, expected):
    assert outline(read(text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "0,1\n" + EDGES, "line 1: 0 occurs nowhere else.*--header"),
        ("t.csv", NUMBERED, "unclear where the two ends"),
        ("t.txt", "".join(f"Node {u} Node {v} 1\n" for u, v in CLUB.edges), "put quotes around names"),
        ("t.adjlist", "\n".join(nx.generate_multiline_adjlist(CLUB)), "line 2.*multiline"),
        (
            "t.xml",
            "".join(nx.generate_gexf(CLUB)).replace('target="2"', 'target="x"'),
            "'x', which is no node",
        ),
    ],
    ids=range(5),
)
def test_what_is_ambiguous_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


WORDS = "Ann,Bo\nBo,Cy\nCy,Ann\nCy,Di\nDi,Bo\n"


@pytest.mark.parametrize("separator", ", \t")
@pytest.mark.parametrize(
    "above",
    [
        *["34\n78\n", "78\n34\n", "34,78\n", "34 78\n", "78,34\n", "34\n", "78\n", "34,34,78\n", "Karate\n"],
        *[
            "Karate\n34\n78\n",
            "34,78\nu,v\n",
            "34\n78\nfrom,to\n",
            "Nodes,34\nEdges,78\n",
            "34 nodes 78 edges\n",
        ],
    ],
)
def test_counts_above_the_edges_are_skipped(read, outline, above, separator):
    text = (above + EDGES).replace(",", separator)
    assert outline(read(text)) == outline(CLUB)


@pytest.mark.parametrize(
    "above", ["4\n5\n", "4,5\n", "5\n", "Network\n", "Friends:\n", "calls\n", "Club\n4\n5\n"]
)
def test_counts_and_titles_above_named_nodes(read, outline, above):
    assert outline(read(above + WORDS, "calls.csv")) == outline(read(WORDS))


@pytest.mark.parametrize(
    ("above", "body", "message", "as_data"),
    [
        ("Eve\n", WORDS, "'Eve', alone above the edges, could be a title or a node", "Eve"),
        ("2020\n", WORDS, "line 1: this may be the count", "2020"),
        ("4,3\n", "0,1\n1,2\n1,3\n", "line 1: this may be the count", "3-4"),
        ("40\n78\n", EDGES, "line 1: this may be the count", "40"),
    ],
    ids=range(4),
)
def test_a_first_line_that_may_be_data_needs_the_option(read, outline, above, body, message, as_data):
    with pytest.raises(InputError, match=message):
        read(above + body)
    assert outline(read(above + body, header=True)) == outline(read(body))
    assert as_data in outline(read(above + body, header=False)).split()


@pytest.mark.parametrize(
    ("text", "alone"),
    [
        ("Eve\n" + WORDS + "Flo\n", 2),
        ("n7\nn1,n2\nn2,n3\nn3,n1\n", 1),
        ("Ann\nBo\nVan Dyke\nCy\nDi\n" + WORDS * 2, 1),
    ],
)
def test_nodes_may_be_declared_above_the_edges(read, text, alone):
    assert nx.number_of_isolates(read(text)) == alone
