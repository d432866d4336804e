"""graph-tool's side of the network benchmarks. It runs under graph-tool's own Python, on one thread.

    python graph_tool_peer.py partition|predict IN.npz OUT.npz

IN holds `size` and `edges`, and for `predict` the `pairs` to score.
"""

import sys
import time

import graph_tool.all as gt
import numpy as np

DRAWS = 50


def posterior_average(state, pairs):
    """Each pair's probability as a missing edge, up to a common factor, averaged over the posterior."""
    gt.mcmc_equilibrate(state, force_niter=50, mcmc_args={"niter": 10})
    total = np.zeros(len(pairs))
    for _ in range(DRAWS):
        state.multiflip_mcmc_sweep(niter=20)
        total += np.exp(
            [state.get_edges_prob([pair], entropy_args={"partition_dl": False}) for pair in pairs]
        )
    return total / DRAWS


def main(task, source, target):
    gt.openmp_set_num_threads(1)
    gt.seed_rng(1)
    np.random.seed(1)  # noqa: NPY002  (graph-tool draws from numpy's global state too)
    data = np.load(source)
    graph = gt.Graph(int(data["size"]), directed=False)
    graph.add_edge_list(data["edges"])
    start = time.process_time()
    state = gt.minimize_blockmodel_dl(graph)
    seconds = time.process_time() - start
    scores = posterior_average(state, list(map(tuple, data["pairs"]))) if task == "predict" else []
    np.savez(target, seconds=seconds, blocks=np.array(state.b.a), scores=scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
