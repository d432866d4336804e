"""Does `compare` name the family that made a graph, and find hidden edges better than its peers?"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.metrics import roc_auc_score

import lazygraph as lg
from benchmarks.harness import Row
from benchmarks.networks_cases import REAL, graph_tool_scores, has_graph_tool, with_structure
from lazygraph.networks import NAMES
from lazygraph.support.parallel import parallel_map

SEEDS = range(1_000, 1_010)  # No setting was tuned on these graphs: try changes on others.
SPLITS = 5
GAPS = 1_500  # graph-tool scores one pair at a time, so every method is judged on a sample of the non-edges.


def hide_edges(graph: nx.Graph, seed: int) -> tuple[nx.Graph, np.ndarray, np.ndarray]:
    """The graph less a tenth of its edges, pairs to score, and which of them are the hidden edges."""
    rng, rest = np.random.default_rng(seed), nx.convert_node_labels_to_integers(graph)
    hidden = rng.permutation(np.array(rest.edges))[: round(len(rest.edges) / 10)]
    gaps = rng.permutation(np.array(sorted(nx.non_edges(rest))))[:GAPS]
    rest.remove_edges_from(hidden.tolist())
    return rest, np.vstack([hidden, gaps]), np.arange(len(hidden) + len(gaps)) < len(hidden)


def run(data: Path | None) -> Iterator[Row]:
    for family in NAMES:
        picks = parallel_map(partial(_pick, family), SEEDS)
        yield Row(f"`compare` names {family}, on 100 nodes", f"times in {len(SEEDS)}", picks.count(family))
    for name, file in REAL.items() if data else ():
        splits = [_errors(lg.read_graph(data / "graphs" / file), seed) for seed in range(SPLITS)]
        errors = {method: float(np.mean([split[method] for split in splits])) for method in splits[0]}
        ours = errors.pop("ours")
        for peer, theirs in errors.items():
            yield Row(f"Hidden edges of {name}", "1 − AUC", ours, peer, theirs)


def _pick(family: str, seed: int) -> str:
    return lg.compare(with_structure(family, seed), seed=seed).best


def _errors(graph: nx.Graph, seed: int) -> dict[str, float]:
    """Each method's 1 − AUC on one split."""
    rest, pairs, truth = hide_edges(graph, seed)
    scores = {
        "ours": lg.compare(rest, seed=seed).edge_probability(pairs.tolist()),
        "Adamic–Adar": [score for *_, score in nx.adamic_adar_index(rest, pairs.tolist())],
    }
    if has_graph_tool():
        scores["graph-tool's posterior average"] = graph_tool_scores(rest, pairs)
    return {method: 1 - roc_auc_score(truth, score) for method, score in scores.items()}
