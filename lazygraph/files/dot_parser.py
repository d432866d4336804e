"""A script that turns DOT on its standard input into JSON, with Graphviz's own parser from pygraphviz.

It runs in its own process because that parser prints its errors rather than returning them, and because a
short file can ask for a vast graph: `{a b c} -- {d e f}` is nine edges.
"""

import contextlib
import json
import sys

import pygraphviz


def main() -> None:
    """Print the direction, the nodes and the edges. The first argument caps the memory, in bytes."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    graph = pygraphviz.AGraph()
    graph.read(sys.stdin.buffer)
    names = {kind: list(attributes) for kind, attributes in enumerate([graph.node_attr, graph.edge_attr])}

    def attributes(item: pygraphviz.Node | pygraphviz.Edge, kind: int) -> dict[str, str]:
        values = ((name, pygraphviz.graphviz.agget(item.handle, name.encode())) for name in names[kind])
        return {name: value.decode() for name, value in values if value}

    nodes = [(node, attributes(node, 0)) for node in graph.nodes_iter()]
    edges = [(*edge, attributes(edge, 1)) for edge in graph.edges_iter()]
    sys.stdout.write(json.dumps([graph.is_directed(), nodes, edges]))


if __name__ == "__main__":
    main()
