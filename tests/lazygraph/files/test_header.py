import itertools

import networkx as nx
import pandas as pd
import pytest

import lazygraph as lg

CLUB = nx.relabel_nodes(nx.karate_club_graph(), "n{}x".format)
YEARS = [(2001 + k % 5, 2003 + k % 7) for k in range(78)]
DATES = [(f"{a}-03-01", f"{b}-11-30") for a, b in YEARS]
GOALS = [(k % 3, k % 4) for k in range(78)]
SHARES = [(k / 100, 1 - k / 100) for k in range(78)]
SEXES = [("FM"[k % 2], "FM"[k % 3 > 0]) for k in range(78)]


def edges(graph):
    return {frozenset(map(str, edge)) for edge in graph.edges}


def listed(header, *columns):
    return "\n".join([header, *(",".join(map(str, sum(row, ()))) for row in zip(*columns, strict=True))])


@pytest.mark.parametrize("graph", [CLUB, nx.karate_club_graph()])
@pytest.mark.parametrize(
    ("header", "attributes"),
    [
        ("person,friend,start,end", GOALS),
        ("person,friend,from,to", YEARS),
        ("sender,receiver,valid_from,valid_to", DATES),
        ("caller,callee,start_time,end_time", DATES),
        ("tf,gene,rep1,rep2", SHARES),
        ("from_airport,to_airport,country1,country2", SEXES),
        ("stop1,stop2,from_city,to_city", SEXES),
        ("home,away,odds1,odds2", SHARES),
    ],
)
def test_attributes_that_are_named_like_ends_are_not_the_ends(read, graph, header, attributes):
    assert edges(read(listed(header, graph.edges, attributes))) == edges(graph)


@pytest.mark.parametrize(
    ("header", "attributes"),
    [
        ("rep1,rep2,source,target", SHARES),
        ("id,user,from_account,to_account", [(f"t{k}", f"u{k % 5}") for k in range(78)]),
        (",,source,target", GOALS),
        ("start_date,end_date,from_station,to_station", [(f"{a}-01-01", f"{b}-01-01") for a, b in YEARS]),
        ("month,day,origin_airport,dest_airport", GOALS),
        ("season,week,team1,team2", GOALS),
        ("owner,operator,from_bus,to_bus", [(f"co{a}", f"co{b}") for a, b in GOALS]),
        ("sex1,sex2,from,to", SEXES),
        ("ego_sex,alter_sex,ego,alter", SEXES),
    ],
)
def test_named_ends_may_follow_their_attributes(read, header, attributes):
    graph = nx.karate_club_graph()
    assert edges(read(listed(header, attributes, graph.edges))) == edges(graph)


@pytest.mark.parametrize(
    ("header", "name"), [("citing_paper,cited_paper", "1705.10{:02}"), ("sender,receiver", "20{:02}")]
)
def test_names_may_look_like_fractions_or_years(read, header, name):
    graph = nx.relabel_nodes(nx.karate_club_graph(), name.format)
    assert edges(read(listed(f"year,kind,{header}", [(a, "x") for a, _ in YEARS], graph.edges))) == edges(
        graph
    )


@pytest.mark.parametrize(
    "text",
    [
        "home,away,goals,neutral\nAnn,Bo,2,0\nAnn,Cy,1,0\nBo,Cy,1,1",
        "source,target,key\na,b,0\nb,c,0\nc,a,0\na,b,1",
        "source,target,pvalue\na,b,0\na,c,0.4\nb,c,0.9",
    ],
)
def test_other_zeros_in_a_complete_graph_drop_no_edge(read, text):
    assert len(read(text).edges) == 3


def test_positions_after_a_pair_of_names_are_no_ends(read):
    positions = [(1000 * k, 1000 * k + 500) for k in range(78)]
    assert edges(read(listed("locus1,locus2,from,to", CLUB.edges, positions))) == edges(CLUB)


@pytest.mark.parametrize(
    ("header", "attributes"), [("start,end,person,friend", YEARS), ("rating,timestamp,movie,user", GOALS)]
)
def test_measures_before_unnamed_ends_are_refused(read, header, attributes):
    with pytest.raises(lg.InputError, match="unclear where the two ends"):
        read(listed(header, attributes, CLUB.edges))


def test_scores_are_no_ends_beside_names_and_in_doubt_beside_numbers(read):
    assert edges(read(listed("home,away,score1,score2", CLUB.edges, GOALS))) == edges(CLUB)
    with pytest.raises(lg.InputError, match="may be 'home' and 'away', or 'score1' and 'score2'"):
        read(listed("home,away,score1,score2", nx.karate_club_graph().edges, GOALS))


@pytest.mark.parametrize("header", ["predator,prey,source", "regulator,target,source"])
def test_a_source_may_be_a_citation(read, header):
    assert edges(read(listed(header, CLUB.edges, [(f"Li {a}",) for a, _ in YEARS]))) == edges(CLUB)


def test_people_and_things_that_are_both_numbered_stay_apart(read, outline):
    rows = "\n1,1\n1,2\n2,1\n3,2"
    assert (
        outline(read("user_id,movieId" + rows))
        == "movie 1-user 1 movie 1-user 2 movie 2-user 1 movie 2-user 3"
    )
    for header in "user_id,friend_id", "team_member,team_leader", "employee_id,project_manager_id":
        assert outline(read(header + rows)) == "1-2 2-3"


@pytest.mark.parametrize("graph", [CLUB, nx.karate_club_graph()])
def test_the_long_form_of_a_matrix(read, graph):
    stacked = nx.to_pandas_adjacency(graph).stack()
    for text in stacked.to_csv(), stacked.reset_index().to_csv(index=False), stacked.reset_index().to_csv():
        found = read(text)
        assert (edges(found), len(found)) == (edges(graph), 34)


@pytest.mark.parametrize("written", [int, bool])
def test_a_list_of_every_pair_has_its_edges_in_its_column_of_ties(read, written):
    rows = [
        (u, v, written(CLUB.has_edge(u, v)), k % 9)
        for k, (u, v) in enumerate(itertools.combinations(CLUB, 2))
    ]
    table = pd.DataFrame(rows, columns=["from", "to", "friend", "distance"])
    assert edges(read(table.to_csv(index=False))) == edges(CLUB)
    assert len(read(table[1:].to_csv(index=False)).edges) == 560
    assert len(read(table.to_csv(index=False), weight=False).edges) == 561


def test_the_names_of_a_lattice_as_networkx_writes_them(read):
    grid = nx.grid_2d_graph(3, 4)
    weighted = nx.Graph((u, v, {"weight": 2}) for u, v in grid.edges)
    for lines in (
        nx.generate_edgelist(grid),
        *(nx.generate_edgelist(weighted, data=x) for x in (False, ["weight"])),
    ):
        assert edges(read("\n".join(lines))) == edges(grid)
    assert edges(read("\n".join(nx.generate_adjlist(grid)), format="adjlist")) == edges(grid)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# made by hand\nC#;Java;F# # the hub\nF#;Go", "C#-F# C#-Java F#-Go"),
        ('"Ann Lee";"Bo"\n"Bo";Cy\nCy;Ann Lee', "Ann Lee-Bo Ann Lee-Cy Bo-Cy"),
        ('"Lee, Ann" Bo "No #1"\nBo Cy', "Bo-Cy Bo-Lee, Ann Lee, Ann-No #1"),
        ("a,b,#note\n", "a-b"),
        ("1 2 3#c, d\n2 4", "1-2 1-3 2-4"),
        ("(a) one,two (b)", "(a) one-two (b)"),
    ],
)
def test_names_in_adjacency_lists(read, outline, text, expected):
    assert outline(read(text, format="adjlist")) == expected
