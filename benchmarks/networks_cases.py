"""What the two network benchmarks share: their graphs, and the way to graph-tool."""

import hashlib
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.special import expit

from benchmarks.harness import cached

REAL = {
    "dolphins": "dolphins.mtx",
    "Les Misérables": "lesmis.dot",
    "football": "football.graphml",
    "C. elegans": "celegans_herm_full_edgelist.csv",
}
POWER_GRID = "power_grid.gml"
_PYTHON = os.environ.get("GRAPH_TOOL_PYTHON", "python3")
_SCRIPT = Path(__file__).with_name("graph_tool_peer.py")


@cache
def has_graph_tool() -> bool:
    """Whether the peer can run. Says so once if it cannot."""
    try:
        subprocess.run([_PYTHON, "-c", "import graph_tool"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        print("graph-tool is missing: set GRAPH_TOOL_PYTHON to a Python that has it", file=sys.stderr)
        return False
    return True


def graph_tool(task: str, graph: nx.Graph, pairs: np.ndarray | tuple[()] = ()) -> dict[str, np.ndarray]:
    """Run graph_tool_peer.py on a graph whose nodes are 0 to n − 1."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(source, size=len(graph), edges=np.array(graph.edges), pairs=pairs)
        subprocess.run([_PYTHON, _SCRIPT, task, source, target], check=True, capture_output=True)
        return dict(np.load(target))


def graph_tool_scores(graph: nx.Graph, pairs: np.ndarray) -> np.ndarray:
    """graph-tool's scores for these very pairs of this very graph, from the cache if they are there."""
    question = _SCRIPT.read_bytes() + np.array(graph.edges).tobytes() + pairs.tobytes()
    key = f"graph-tool {len(graph)} {hashlib.sha256(question).hexdigest()}"
    return cached(key, lambda: graph_tool("predict", graph, pairs)["scores"])


def planted(
    size: int, blocks: int, degree: float, mixing: float, seed: int, uneven: bool = False
) -> tuple[nx.Graph, np.ndarray]:
    """A planted partition in which a share `mixing` of the edges ignore the blocks.

    `uneven` gives the blocks different sizes and the nodes log-normal popularities.
    """
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(blocks, 3.0)) if uneven else None
    label = np.sort(rng.choice(blocks, size, p=shares))
    total = np.r_[0, np.cumsum(rng.lognormal(0, 0.6 * uneven, size))]
    bounds = total[np.searchsorted(label, np.arange(blocks + 1))]
    count = int(size * degree / 2)
    sources = np.searchsorted(total, rng.uniform(0, total[-1], count)) - 1
    near = rng.uniform(bounds[label[sources]], bounds[label[sources] + 1])
    targets = (
        np.searchsorted(total, np.where(rng.random(count) < mixing, rng.uniform(0, total[-1], count), near))
        - 1
    )
    shuffled = rng.permutation(size)
    graph = nx.empty_graph(size)
    graph.add_edges_from(shuffled[np.column_stack([sources, targets])[sources != targets]].tolist())
    return graph, label[np.argsort(shuffled)]


def with_structure(family: str, seed: int, size: int = 100) -> np.ndarray:
    """An adjacency matrix from a textbook model of this family, written without lazygraph's own."""
    rng = np.random.default_rng([seed, *family.encode()])
    x = rng.random(size)
    if family == "erdos-renyi":
        p = np.full((size, size), rng.uniform(0.05, 0.3))
    elif family == "degrees":
        weight = [rng.lognormal(0, 0.8, size), 1 + rng.pareto(2.0, size), rng.gamma(1.5, 1, size)][seed % 3]
        rate = np.outer(weight, weight) / weight.mean() ** 2 * rng.uniform(0.08, 0.15)
        p = [np.minimum(rate, 1), rate / (1 + rate), -np.expm1(-rate)][seed // 3 % 3]
    elif family == "blocks":
        label, weight = rng.integers(2 + seed % 4, size=size), rng.lognormal(0, 0.4 * (seed // 4 % 2), size)
        rates = np.where(label[:, None] == label, rng.uniform(0.3, 0.6), rng.uniform(0.02, 0.06))
        p = np.minimum(rates * np.outer(weight, weight), 1)
    elif family == "sphere":
        points = rng.standard_normal((size, 2 + seed % 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        angle = np.arccos(np.clip(points @ points.T, -1, 1))
        reach = np.quantile(angle, rng.uniform(0.1, 0.25))
        p = expit((reach - angle) / rng.uniform(0.03, 0.15))
    elif family == "hyperbolic":  # Krioukov et al. (2010), in the hyperbolic disc itself.
        alpha, temperature, radius = rng.uniform(0.6, 0.9), rng.uniform(0.2, 0.5), rng.uniform(5.5, 6.5)
        r = np.arccosh(1 + rng.random(size) * (np.cosh(alpha * radius) - 1)) / alpha
        turn = np.cos(2 * np.pi * (x[:, None] - x))
        cosh = np.outer(np.cosh(r), np.cosh(r)) - np.outer(np.sinh(r), np.sinh(r)) * turn
        p = expit((radius - np.arccosh(np.maximum(cosh, 1))) / (2 * temperature))
    else:
        u, v = x[:, None], x
        p = [
            0.9 * np.exp(-((u - v) ** 2) / 0.05) + 0.02,
            0.8 * np.exp(-5 * abs(u - v)),
            expit(-1.5 + 3 * np.cos(np.pi * u) * np.cos(np.pi * v) + 1.5 * (u + v - 1)),
            0.05 + 0.85 * abs(u - v),
            0.45 + 0.4 * np.sin(5 * (u + v)),
        ][seed % 5]
    upper = np.triu(rng.random((size, size)) < p, 1)
    return upper | upper.T
