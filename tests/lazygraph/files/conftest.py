import pytest

import lazygraph as lg


@pytest.fixture
def read(tmp_path):
    """Save some text under a file name, and read it as a network."""

    def read(content, name="network.txt", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return lg.read_graph(path, **options)

    return read


@pytest.fixture
def outline():
    """A graph's edges and isolated nodes in one comparable string, such as "a-b a-c d"."""

    def outline(graph):
        edges = ["-".join(sorted(map(str, edge))) for edge in graph.edges]
        return " ".join(sorted(edges) + sorted(str(node) for node in graph if not graph[node]))

    return outline
