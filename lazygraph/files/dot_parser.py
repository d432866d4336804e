"""A script that turns DOT on its standard input into JSON, with Graphviz's own parser from pygraphviz.

It runs in its own process because that parser prints its errors rather than returning them, and because a
short file can ask for a vast graph: `{a b c} -- {d e f}` is nine edges.
"""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from pygraphviz import AGraph
from pygraphviz import graphviz as cgraph  # The C library's own calls: AGraph's objects cost five times more.


def main() -> None:
    """Print the direction, the nodes and the edges. The first argument caps the memory, in bytes."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    graph = AGraph()
    graph.read(sys.stdin.buffer)
    root, node_keys, edge_keys = graph.handle, list(graph.node_attr), list(graph.edge_attr)
    nodes, edges = [], []
    for node in _walk(root, cgraph.agfstnode(root), cgraph.agnxtnode):
        if (name := cgraph.agnameof(node)) is None:
            sys.exit("Error: Graphviz loses a node's name if it is empty or starts with %: use it as a label")
        nodes.append((name, _attributes(node, node_keys)))
        for edge in _walk(root, cgraph.agfstout(root, node), cgraph.agnxtout):
            edges.append((name, cgraph.agnameof(cgraph.aghead(edge)), _attributes(edge, edge_keys)))
    sys.stdout.write(json.dumps([graph.is_directed(), nodes, edges], default=bytes.decode))


def _walk(root: Any, item: Any, following: Callable[[Any, Any], Any]) -> Iterator[Any]:
    with contextlib.suppress(StopIteration):
        while item is not None:
            yield item
            item = following(root, item)


def _attributes(item: Any, keys: list[str]) -> dict[str, bytes]:
    return {key: value for key in keys if (value := cgraph.agget(item, key.encode()))}


if __name__ == "__main__":
    main()
