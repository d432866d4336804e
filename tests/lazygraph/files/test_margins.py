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
