import networkx as nx
import numpy as np
import pandas as pd
import pytest

import lazygraph as lg

PATH = "a-b b-c c-d"
STAR = "".join(f"hub,leaf{k}\n" for k in range(30))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"a{s}b\nb{s}c\nc{s}d\n", PATH) for s in [",", ";", "\t", "|", " ", "   ", " , "]),
        *(
            (f"{header}\na,b\nb,c\nc,d", PATH)
            for header in [
                "source,target",
                "FROM,TO",
                "node1,node2",
                "Gene A,Gene B",
                "protein_a,protein_b",
                "FromNodeId,ToNodeId",
                "#source,target",
                '"Source","Target"',
                "V1,V2",
                "Friends in 2020\n\nsource,target\n",
            ]
        ),
        ("who,whom,times\na,b,1\nb,c,2\nc,d,1\n", PATH),
        ("u,v\nAnn,Bo\nBo,Cy\n", "Ann-Bo Bo-Cy"),
        ("who whom\n1 2\n2 3\n", "1-2 2-3"),
        ("id,weight,target,source\n1,1,a,b\n2,1,b,c\n3,1,c,d\n", PATH),
        (",source,target\n0,a,b\n1,b,c\n2,c,d\n", PATH),
        (",source,target\n0,1,2\n1,2,3\n", "1-2 2-3"),
        (",0,1\n0,a,b\n1,b,c\n2,c,d\n", PATH),
        ("0,1\na,b\nb,c\nc,d\n", PATH),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "d"\n', PATH),
        (",,a,b,,\n,,b,c,,\n,,,,,\n,,c,d,,\n", PATH),
        ("source,target\na,b\nsource,target\nb,c\nc,d\n", PATH),
        ("source,target,weight\na,b\nb,c\nc,d,2\n", PATH),
        ("```csv\na,,b\nb,,c\nc,,d\n```\n", PATH),
        ("e\u0301 1,a\n\xe9\xa01,b\n", "a-é 1 b-é 1"),
        (",A,B\na,0,1\nb,1,0\n", "A-B"),
        ("a,b\n#an aside\nb,c\nc,d\n", PATH),
        ("Edges\n1,2\n2,3\n", "1-2 2-3"),
        ("a,b,0,1,0,1,0,1,0,1\nb,c,0,1,0,1,0,1,0,1\nc,d,0,0,1,1,0,1,0,1\n", PATH),
        ("a b\nb c 2\nc d\n", PATH),
        ("a;b;0,5\nb;c;1,5\nc;d;2\nd;a;0,0\n", PATH),
        ("# Nodes: 4\n% sym\na b # first\n#aside here\nb c\n\nc d\n", PATH),
        ("a,b\n# an aside, midway\nb,c\nc,d\n", PATH),
        ("a b {}\nb c {'weight': 2, 'kind': 'x'}\nc d {'weight': np.float64(0.5)}\n", PATH),
        ("a b friend\nb c friend\nc d foe\n", PATH),
        ("source a\na target\n", "a-source a-target"),
        ("n1 n2\nn3 n4\n", "n1-n2 n3-n4"),
        ("v1,v2\nv2,v3\n", "v1-v2 v2-v3"),
        ("Ann,Bo\nCy,Di\nEd,Flo\n", "Ann-Bo Cy-Di Ed-Flo"),
        ("a,b", "a-b"),
        ("a", "a"),
        ("a,b\nc,\nb,d\n", "a-b b-d c"),
        ("zed\na b\nb c\nyan\nc d\n", PATH + " yan zed"),
        ("a\nb\nc\na b\n", "a-b c"),
        ("source,target\na,\nb,\n", "a b"),
        ("1,2.0\n2,3.0\n4,\n", "1-2 2-3 4"),
        ("007,7\nNA,null\n1e3,007\nNA,7\n", "007-1e3 007-7 7-NA NA-null"),
        ('"New York",Rome\n"a,b",Rome\n', "New York-Rome Rome-a,b"),
        ("#py,#js\n#js,#go\n", "#go-#js #js-#py"),
        ("#py #js\n#js #go\n", "#go-#js #js-#py"),
        ("0 1\n1 2\n", "0-1 1-2"),
        ("1 2 1\n2 3 1\n3 1 1\n", "1-2 1-3 2-3"),
        ("0 1 1\n0 2 1\n0 3 1\n0 4 1\n", "0-1 0-2 0-3 0-4"),
        ("a,b,1,2,3,4,5\nb,c,2,3,4,5,6\nc,d,1,3,4,5,7\n", PATH),
        ("source,target,coupling,lower,upper,probability\na,b,-1,-2,-0.1,1\nb,c,0.1,-1,1,0.9\n", "a-b b-c"),
        *(
            (f"{header}\nAnn,Bo\nBo,Cy\n", "Ann-Bo Bo-Cy")
            for header in ["person,friend", "Name,Knows", "TF,Target", "Bait,Prey", "a,b", "x,y"]
        ),
        ("a,b\nc,d\nd,e\n", "a-b c-d d-e"),
        ("n90,n91\nn1,n2\nn2,n3\n", "n1-n2 n2-n3 n90-n91"),
        ("a\tpp\tb\nb\tpp\tc\nc\tpp\td\n", PATH),
        ("a -> b\nb -> c\nc -> d\n", PATH),
        ("subject,predicate,object\na,knows,b\nb,likes,c\nc,is,d\n", PATH),
        ("1999,a,b\n2004,b,c\n2004,c,d\n", PATH),
        ("edge_id,person,friend\n1,1,2\n2,1,3\n", "1-2 1-3"),
        ('"from" "to"\n"4" "a" "b"\n"7" "b" "c"\n"8" "c" "d"\n', PATH),
        ("source target\n1 2 0.5\n2 3 0.1\n", "1-2 2-3"),
        ("SUID,interaction,shared interaction,shared name\n7,pp,pp,a (pp) b\n9,pp,pp,b (pp) c\n", "a-b b-c"),
        ("% sym posweighted\n1\t2 5\t99\n2\t3 1\t99\n", "1-2 2-3"),
        ("('a', 'b')\n('b', 'c')\n('c', 'd')\n", PATH),
        ("1 1e+05\n100000 3\n", "1-100000 100000-3"),
        ("source,target\n'=1+1,b\n", "=1+1-b"),
        ("7,5,9,3,8\n0,1,0,0,0\n1,0,0,0,0\n" + "0,0,0,0,0\n" * 3, "5-7 3 8 9"),
        ("0", "0"),
        ("0 0\n0 0\n", "0 1"),
        ("0 1 0\n1 0 1\n0 1 0\n", "0-1 1-2"),
        ("0 1 2\n0 1 0\n1 0 1\n0 1 0\n", "0-1 1-2"),
        ("0 5 0\n5 0 2\n0 2 0\n", "0-1 1-2"),
        ("0,1,0\n0,0,1\n0,0,0\n", "0-1 1-2"),
        ("a,b,c\n0,1,0\n1,0,0\n0,0,0\n", "a-b c"),
        ("a,0,1,0\nb,1,0,0\nc,0,0,0\n", "a-b c"),
        ("name,a,b,c\nc,0,0,0\na,0,1,0\nb,1,0,0\n", "a-b c"),
        (",a,b\na,0,1\nb,1,0\n", "a-b"),
        (",a\na,0\n", "a"),
        (";a;b;c\na;NA;0,5;\nb;0,5;NA;\nc;;;NA\n", "a-b c"),
        (",a,b,c\na,,1,\nb,1,,\nc,,,\n", "a-b c"),
        (",from,to\nfrom,0,1\nto,1,0\n", "from-to"),
        ('"a" "b" "c"\n"a" 0 1 0\n"b" 1 0 0\n"c" 0 0 0\n', "a-b c"),
        (",V1,V2,V3\n1,0,1,0\n2,1,0,0\n3,0,0,0\n", "1-2 3"),
        ("FALSE,TRUE,FALSE\nTRUE,FALSE,FALSE\nFALSE,FALSE,FALSE\n", "0-1 2"),
    ],
)
def test_text_as_people_save_it(read, outline, text, expected):
    assert outline(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("# only a comment\n", "is empty"),
        ("source,target\n", "no nodes"),
        ("% bip unweighted\n1 1\n1 2\n", "bipartite"),
        ("source,weight\na,1\nb,2\n", "line 1: .*name the columns"),
        ("a,b,c,d,e,f\n", "line 1: an adjacency matrix is square"),
        ("a,b\nb,c\nc\nc,d\n", "line 3: an edge needs two names"),
        ("a,b\nb,c\nc d\nc,e\n", "line 3: an edge needs two names"),
        ("a,b,1\nb,c,2\nTotal,,3\n", "line 3: an edge needs two names"),
        ("a,b\nb,c\nc,d,e,f\nd,e\n", "line 3: there are 4 cells"),
        ("Rome Paris\nNew York Rome\nRome Oslo\n", "line 2: there are 3 cells"),
        ("New York Rome\nSan Jose Oslo\nNew Delhi Paris\n", "line 1: 'Rome' follows two names"),
        ("source,target,weight\na,b,1\nb,c,heavy\n", "line 3: the weight 'heavy'"),
        ('a,b\n"b,c\nc,d\n', "line 2: a quotation mark"),
        ("a b {}\nb c {'weight': \n", "line 2: expected two names"),
        ("Caller,Called\n" + STAR, "line 1: .*--header or --no-header"),
        ("Caller,Called\nAnn,Bo\nBo,Cy\n", "line 1: .*--header or --no-header"),
        ("4 3\n1 2\n2 4\n1 4\n", "line 1: .*count of the nodes and edges"),
        ("3\n0 1\n1 2\n", "line 1: .*count of the nodes"),
        ("".join(f"{100 + k} {k} {k + 1}\n" for k in range(9)), "line 1: .*name the columns"),
        ("Id,Label,degree\n0,Ann,2\n1,Bo,1\n", "table of nodes"),
        ("0-1\n1-2\n", "--separator"),
        ("source,target,coupling,lower,upper,probability\na,b,0,-1,1,0.1\n", "lists every pair"),
        ("5 3\n0 1\n1 2\n2 4\n", "line 1: .*--header or --no-header"),
        ("0 1 5\n1 0 3\n2 1 0\n", "--format matrix or --format edges"),
        ("0,1,0,1\n1,0,1,0\n0,1,0,1\n", "line 3: an adjacency matrix is square"),
        ("0,1,0,1\n1,0,1\n0,1,0,1\n1,0,1,0\n", "line 2: this row of the matrix has 3 cells"),
        ("0,1,0,1\n1,0,x,0\n0,1,0,1\n1,0,1,0\n", "line 2, column 3: 'x' is not a number"),
        (",a,b,c\na,0,NA,0\nb,1,0,0\nc,0,0,0\n", "line 2, column 3: 'NA' is not a number"),
        (",a,b,c\na,0,1,0\nb,1,0,0\nd,0,0,0\n", "line 4: no column is named 'd'"),
        ("a,a,c\n0,1,0\n1,0,0\n0,0,0\n", "2 nodes are named 'a'"),
    ],
)
def test_broken_or_ambiguous_text_names_the_place(read, text, message):
    with pytest.raises(lg.InputError, match=f"network.txt.*{message}"):
        read(text)


def test_options_settle_what_is_ambiguous(read, outline):
    assert len(read("Caller,Called\n" + STAR, header=True)) == 31
    assert len(read("Caller,Called\n" + STAR, header=False)) == 33
    assert outline(read("0 1 5\n1 0 3\n2 1 0\n", format="edges")) == "0-1 2"
    assert outline(read("0 1 5\n1 0 3\n2 1 0\n", format="matrix")) == "0-1 0-2 1-2"
    assert outline(read("a,1:b\nb:c\n", separator=":")) == "a,1-b b-c"
    assert outline(read("é,b\n".encode("cp1252"), encoding="windows-1252")) == "b-é"


def test_a_node_and_its_neighbours_on_one_row(read, outline):
    assert outline(read("a pp b c\nd\nc pd b\n", "n.sif")) == "a-b a-c b-c d"
    assert outline(read("New York\troad\tRome\n", "n.sif")) == "New York-Rome"
    assert outline(read("a;b;c\nb;c\nd\n", format="adjlist")) == "a-b a-c b-c d"
    with pytest.raises(lg.InputError, match="line 2: SIF needs"):
        read("a pp b\nb c\n", "n.sif")


@pytest.mark.parametrize(("suffix", "write"), [("gexf", nx.write_gexf), ("adjlist", nx.write_adjlist)])
def test_formats_that_networkx_writes_keep_isolated_nodes(tmp_path, outline, suffix, write):
    graph = nx.gnp_random_graph(20, 0.08, seed=0)
    write(graph, tmp_path / f"n.{suffix}")
    assert outline(lg.read_graph(tmp_path / f"n.{suffix}")) == outline(graph)


def test_the_graph_is_the_one_that_networkx_would_build(read):
    edges = [(f"n{u}", f"n{v}", u + v / 100) for u, v in nx.gnm_random_graph(30, 90, seed=0).edges]
    graph, expected = read("".join(f"{u} {v} {w}\n" for u, v, w in edges)), nx.Graph()
    expected.add_weighted_edges_from(edges)
    assert list(graph) == list(expected) and graph.adj == expected.adj
    assert all(graph[u][v] is graph[v][u] for u, v in graph.edges)


def test_columns_become_attributes_and_any_may_be_the_weight(read, outline):
    text = "from,to,Weight,year,kind\na,b,2,0,x\nb,c,0,1999,y\nb,a,7,2001,z\n"
    assert dict(read(text).edges) == {("a", "b"): {"Weight": 7, "year": 2001, "kind": "z"}}
    assert outline(read(text, weight="year", min_weight=2000)) == "a-b c"
    assert outline(read(text, weight=False)) == "a-b b-c"


WRITERS = {
    "edgelist": lambda g, p: nx.write_edgelist(g, p),
    "bare edgelist": lambda g, p: nx.write_edgelist(g, p, data=False),
    "weighted edgelist": lambda g, p: nx.write_weighted_edgelist(g, p, delimiter=";"),
    "pandas edges": lambda g, p: nx.to_pandas_edgelist(g).to_csv(p),
    "pandas unnamed edges": lambda g, p: pd.DataFrame(list(g.edges)).to_csv(p),
    "numpy edges": lambda g, p: np.savetxt(p, list(g.edges)),
    "numpy matrix": lambda g, p: np.savetxt(p, nx.to_numpy_array(g)),
    "pandas matrix": lambda g, p: nx.to_pandas_adjacency(g).to_csv(p),
    "pandas matrix, no index": lambda g, p: nx.to_pandas_adjacency(g).to_csv(p, index=False, sep="\t"),
    "pandas matrix of booleans": lambda g, p: nx.to_pandas_adjacency(g).astype(bool).to_csv(p, sep=" "),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_other_libraries_write(tmp_path, outline, writer):
    for seed in range(40):
        graph = nx.gnp_random_graph(4 + seed % 12, 0.3, seed=seed)
        nx.add_path(graph, graph)
        nx.set_edge_attributes(graph, {e: 1 + seed % 2 * sum(e) / 4 for e in graph.edges}, "weight")
        WRITERS[writer](graph, tmp_path / "network.csv")
        assert outline(lg.read_graph(tmp_path / "network.csv")) == outline(graph), seed


@pytest.mark.parametrize("text", ['a,b,"1,234"\nb,c,950\n', "a;b;1.234\nb;c;950\n"])
def test_thousands_in_a_weight_are_no_fraction(read, text):
    assert read(text).edges["a", "b"]["weight"] == 1234
