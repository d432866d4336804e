import gzip
import random

import networkx as nx
import pytest
import scipy.io

import lazygraph as lg

SAMPLES = {
    "a.gml": """Creator "graph [ me ]"
graph [ directed 1  # a "comment
  node [ id 1 label " a " size 1e-05 ] node [ id 2 label "b" note "two
lines" ]
  node [ id 3 label "c" ] node [ id 4 label "&#233;" size NaN ]
  edge [ source 1 target 2 ] edge [ source 1 target 2 ] edge [ source 3 target 2 ] ]""",
    "a.graphml": """<graphml>
<key id="k" for="node" attr.name="size" attr.type="double"><default>2</default></key>
<key id="v" for="node" attr.name="at" attr.type="vector_float"/>
<graph edgedefault="undirected">
<node id="a"><data key="k">1e-05</data><data key="v">1, 2</data></node><node id="b"/>
<node id="c"><graph><node id="é"><data key="k">0x1.8p+1</data></node></graph></node>
<edge id="e" source="a" target="b"/><edge id="e" source="c" target="b" directed="true"/>
</graph></graphml>""",
    "a.net": """% a comment
*Network demo
*Vertices 4
1 "a" 0.1 0.2 0.5 box ic Red
2 b
3 "c"
4 "é"
*Arcs :1 "likes"
1 2 2.5 c Blue
*Edges
3 2
*Partition club
*Vertices 4
1
1
2
2
""",
    "a.dot": """/* a comment */ digraph "G" { node [size="1e-05"]; graph [rankdir=LR]
subgraph cluster_0 { a:port:n; c } {a c} -> b [weight=2]
"é" [label=<<b>x</b>>] }""",
}
MARKET = "%%MatrixMarket matrix coordinate real general\n% a comment\n4 4 3\n1 2 0.5\n3 2 1\n4 1 0\n"


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_known_by_its_suffix_or_its_content(read, outline, name):
    text = SAMPLES[name]
    assert outline(read(text, name)) == "a-b b-c é"
    assert outline(read(text.replace("\n", "\r\n").encode("utf-8-sig"), "unnamed")) == "a-b b-c é"
    assert outline(read(gzip.compress(text.encode()), name.upper() + ".gz")) == "a-b b-c é"


def test_attributes_are_kept_with_their_types(read):
    graphs = {name: read(text, name) for name, text in SAMPLES.items()}
    assert all(graphs[name].nodes["a"]["size"] == 1e-5 for name in ["a.gml", "a.graphml", "a.dot"])
    assert dict(graphs["a.graphml"].nodes(data="size")) == {"a": 1e-5, "b": 2, "c": 2, "é": 3}
    assert graphs["a.net"].nodes["a"] == {
        "x": 0.1,
        "y": 0.2,
        "z": 0.5,
        "shape": "box",
        "ic": "Red",
        "club": 1,
    }
    assert graphs["a.net"].edges["a", "b"] == {"weight": 2.5, "c": "Blue"}
    assert graphs["a.gml"].graph["repeats"] == 1


@pytest.mark.parametrize("name", ["a.net", "a.graphml"])
def test_an_undirected_edge_among_arcs_is_mutual(read, name):
    assert read(SAMPLES[name], name, direction="mutual").number_of_edges() == 1


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.gml", "graph [ node [ id 0 ] node [ id 5 ] node [ id 7 ] edge [ source 5 target 0 ] ]", "0-5 7"),
        ("a.gml", 'graph [ node [ id 0 label "x" ] node [ id 1 label "x" ] ]', "0 1"),
        ("a.gml", 'graph [ node [ id 0 label "x" ] node [ id 1 ] ]', "1 x"),
        ("a.net", "*Vertices 4\n*Edgeslist\n1 2 3\n", "1-2 1-3 4"),
        ("a.net", '*vertices 2\n1 O\'Hara\n2 "Van Dyke"\n*matrix\n0 0.5\n0 0\n', "O'Hara-Van Dyke"),
        ("a.net", "*Vertices 3 1\n*Matrix\n1 0\n", "1-2 3"),
        ("a.net", "*Vertices 3\n*Edges\n1 2 1 [1-5]\n2 3 0 [4]\n", "1-2 3"),
        ("a.net", "1 2\n2 3\n", "1-2 2-3"),
        ("a.mtx", MARKET, "1-2 2-3 4"),
        ("a.mtx", "%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1", "1-2 3"),
        ("a.mtx", "%%MatrixMarket matrix array integer symmetric\n2 2\n0\n1\n0\n", "1-2"),
        ("a.dot", 'graph { a [label="first"]; "x:y" -- a -- "} graph {" }', "a-x:y a-} graph {"),
    ],
)
def test_corners_of_the_formats(read, outline, name, text, expected):
    assert outline(read(text, name)) == expected


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".gml", nx.write_gml),
        (".graphml", nx.write_graphml),
        (".net", nx.write_pajek),
        (".dot", nx.nx_agraph.write_dot),
        (".mtx", lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph))),
    ],
)
def test_what_networkx_and_scipy_write(tmp_path, outline, suffix, write):
    graph = nx.les_miserables_graph()
    graph.add_node("Nobody")
    if suffix == ".mtx":
        graph = nx.convert_node_labels_to_integers(graph, first_label=1)
    write(graph, tmp_path / f"a{suffix}")
    found = lg.read_graph(tmp_path / f"a{suffix}")
    assert outline(found) == outline(graph)
    assert found.size("weight") == graph.size("weight")


def graphml(body, keys=""):
    return f"<graphml>{keys}<graph>{body}</graph></graphml>"


LAUGHS = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(10))
NAMES = " ".join(f"n{k}" for k in range(5000))
BROKEN = [
    ("a.gml", "graph [\n node [ id 1 ]\n node [ id ? ] ]", "line 3, column 12"),
    ("a.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "edge #0 has undefined target 2"),
    ("a.gml", "graph [ node 1 ]", "a list in brackets"),
    ("a.gml", "graph [ " + "a [ " * 5000, "nested"),
    ("a.graphml", "<graphml>\n<graph>\n<node id='a'>\n</graph>", "line 4, column 3: .*mismatched tag"),
    ("a.graphml", graphml("<node id='a'/><edge source='a' target='b'/>"), "edge number 1 has the target 'b'"),
    ("a.graphml", graphml("<node id='a'/><node id='a'/>"), "node number 2 repeats the id 'a'"),
    (
        "a.graphml",
        graphml("<node id='a'><data key='k'>x</data></node>", "<key id='k' attr.type='int'/>"),
        "node 'a'",
    ),
    ("a.graphml", graphml("<hyperedge/>"), "hyperedges"),
    ("a.graphml", graphml("</graph><graph>"), "2 graphs"),
    ("a.graphml", graphml(""), "no nodes"),
    ("a.graphml", "<html/>", "not GraphML"),
    ("a.graphml", f'<!DOCTYPE g [<!ENTITY e0 "ha">{LAUGHS}]>' + graphml("&e10;"), "amplification"),
    ("a.net", "*Vertices 2\n*Edges\n1 2\n1 3\n", "line 4: .*'3' is not a vertex number"),
    ("a.net", "*Vertices 2\n*Edges\n1\n", "line 3: .*two vertex numbers"),
    ("a.net", "*Vertices 2\n*Matrix\n0 1\n", "ends after 1 row"),
    ("a.net", "*Vertices 99999999999\n", "the limit is 1,000,000"),
    ("a.mtx", MARKET.replace("3 2 1", "3 9 1"), "line 5: .*out of bounds"),
    ("a.mtx", MARKET.replace("4 4 3", "4 4 5"), "Truncated"),
    ("a.mtx", MARKET.replace("4 4 3", "4 5 3"), "4 by 5"),
    ("a.mtx", MARKET.replace("4 4 3", "4 4 99999999999"), "more than the file can hold"),
    ("a.mtx", MARKET.replace("4 4 3", "9999999999 9999999999 3"), "the limit is 1,000,000"),
    ("a.mtx", MARKET.replace("0.5", "nan"), "row 1, column 2"),
    ("a.dot", "graph {\n a -- b\n c -- ;\n}", "line 3"),
    ("a.dot", "graph {\n 2b -- c }", "'2b' in line 2"),
    ("a.dot", "graph { a } graph { b }", "several graphs"),
    ("a.dot", "// nothing", "no graph"),
    ("a.dot", "graph {" + "{" * 20_000, "line 1"),
    ("a.dot", f"graph {{ {{{NAMES}}} -- {{{NAMES}}} }}", "too large"),
    ("model.json", "{}", "network.graphml"),
]


@pytest.mark.parametrize(("name", "text", "message"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_file_gets_a_message_that_names_the_place(read, name, text, message):
    with pytest.raises(lg.InputError, match=f"{name}.*{message}"):
        read(text, name)


LAUGHS = '<!DOCTYPE g [<!ENTITY a0 "aaaaaaaaaa">{}]>'.format(
    "".join(f'<!ENTITY a{k} "{f"&a{k - 1};" * 10}">' for k in range(1, 11))
)


@pytest.mark.parametrize("kind", ["graphml", "gexf"])
def test_xml_that_multiplies_or_has_too_many_tags_is_refused(read, kind, monkeypatch):
    with pytest.raises(lg.InputError, match="amplification"):
        read(f"{LAUGHS}<{kind}>&a10;</{kind}>", f"a.{kind}")
    monkeypatch.setattr("lazygraph.files.nodes.MOST_TAGS", 100)
    with pytest.raises(lg.InputError, match="more than 100 XML tags"):
        read(f"<{kind}>" + "<a>" * 100, f"a.{kind}")


def test_a_missing_file_and_a_wrong_option(read, tmp_path):
    with pytest.raises(lg.InputError, match="no such file"):
        lg.read_graph(tmp_path / "absent.csv")
    with pytest.raises(lg.InputError, match="format must be one of"):
        read("a,b", format="csv")


def test_dot_needs_no_program(read, outline, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert outline(read("graph { a -- b }")) == "a-b"


TEXTS = SAMPLES | {
    "a.mtx": MARKET,
    "edges.csv": "source,target,weight\na,b,1\nb,c,2.5\nc,a,0\nd,,\n",
    "a.sif": "a pp b c\nd\n",
    "a.gexf": "\n".join(nx.generate_gexf(nx.path_graph(3))),
    "edges.txt": "# a comment\n1 2\n2 3\n3 4\n4 1\n",
    "matrix.csv": ",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n",
    "matrix.txt": "0 1 0 0\n1 0 1 0\n0 1 0 1\n0 0 1 0\n",
}
SCRAPS = [*"\n\t ,;\"'#%*[]{}<>&-.\\\0²", "9" * 30, "1e999", "nan", "", "", "\n\n", "é"]


def damage(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(text))
        stop = start + rng.choice([0, 1, 1, 3, 10, 40, len(text)])
        text = text[:start] + rng.choice([*SCRAPS, text[start:stop] * 2]) + text[stop:]
    return text


@pytest.mark.parametrize("name", TEXTS)
def test_damage_gives_a_simple_graph_or_a_message(read, name):
    rng = random.Random(0)
    for _ in range(10 if name == "a.dot" else 200):
        try:
            graph = read(damage(TEXTS[name], rng), name)
        except lg.InputError as error:
            assert name in str(error)
        else:
            assert len(graph) and not nx.number_of_selfloops(graph)


@pytest.mark.parametrize("row", ["a{0},b{0}\n", "a{0},b{0},1\n"])
def test_too_many_nodes_are_refused_before_they_are_numbered(read, monkeypatch, row):
    monkeypatch.setattr("lazygraph.files.edge_list.MOST_NODES", 20)
    with pytest.raises(lg.InputError, match="more than 20 nodes"):
        read("".join(map(row.format, range(40))))


def test_gml_keeps_nested_and_repeated_attributes_as_networkx_does(read):
    graph = nx.Graph([("a", "b", {"weight": -2.5e-9, "tags": ["x"]})])
    graph.add_node("c", at={"x": 1, "y": [2, 3]}, note='"é" & #1', none=[], far=float("-inf"))
    found = read("\n".join(nx.generate_gml(graph)), "a.gml")
    assert dict(found.nodes(data=True)) == dict(graph.nodes(data=True))
    assert found.edges["a", "b"] == graph.edges["a", "b"]
