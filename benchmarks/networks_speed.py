"""Block models beside graph-tool, and the time and memory of `compare`."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
from sklearn.metrics import normalized_mutual_info_score

import lazygraph as lg
from benchmarks.harness import Row, alone, seconds
from benchmarks.networks_cases import POWER_GRID, REAL, graph_tool, has_graph_tool, planted

# Nodes, blocks, mean degree, the share of edges that ignore the blocks, and whether sizes and degrees vary.
PLANTED = [
    (1_000, 10, 12, 0.3, False),
    (1_000, 8, 10, 0.5, True),
    (10_000, 20, 12, 0.3, False),
    (10_000, 40, 10, 0.45, True),
]


def run(data: Path | None) -> Iterator[Row]:
    lg.compare(nx.karate_club_graph(), seed=0, effort=0.1)  # Compiles, for this process and the later ones.
    for size, blocks, degree, mixing, uneven in PLANTED:
        graph, truth = planted(size, blocks, degree, mixing, seed=1, uneven=uneven)
        task = f"{blocks} {'uneven' if uneven else 'equal'} planted blocks, {size:,} nodes"
        with lg.workers(1):
            start = time.process_time()
            found = lg.fit(graph, "blocks", seed=0).blocks
            ours = time.process_time() - start
        theirs = graph_tool("partition", graph) if has_graph_tool() else None
        score = normalized_mutual_info_score(truth, found)
        peer_score = normalized_mutual_info_score(truth, theirs["blocks"]) if theirs else None
        yield Row(task, "CPU s", ours, "graph-tool", float(theirs["seconds"]) if theirs else None)
        yield Row(task, "NMI", score, "graph-tool", peer_score, higher_is_better=True)
    jobs = {"Blocks on 100,000 nodes and 500,000 edges": None}
    if data:
        football = lg.read_graph(data / "graphs" / REAL["football"])
        yield Row("`compare` on football", "s", seconds(lambda: lg.compare(football, seed=0), repeats=1))
        jobs["`compare` on the power grid"] = data / "graphs" / POWER_GRID
    for task, path in jobs.items():
        wall, peak = alone(partial(_large_job, path))
        yield Row(task, "s", wall)
        yield Row(task, "peak MB", peak / 1e6)


def _large_job(path: Path | None) -> float:
    """The wall time of one job."""
    graph = lg.read_graph(path) if path else planted(100_000, 50, 10, 0.3, seed=1)[0]
    job = (
        (lambda: lg.compare(graph, seed=0).edge_probability())
        if path
        else lambda: lg.fit(graph, "blocks", 0).blocks
    )
    return seconds(job, repeats=1)
