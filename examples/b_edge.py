"""Example B: two fresh vertices are joined. Was the graph Erdős–Rényi, or geometric on a circle?"""

import math
from pathlib import Path

import lazygraph as lg
from lazygraph import plots


@lg.model
def which_graph() -> bool:
    is_er = lg.sample(lg.Bernoulli(0.5))
    graph = lg.Either(is_er, lg.ErdosRenyi(0.5), lg.Sphere(2, math.pi / 2))
    v, w = lg.sample(graph.new().replicate(2))
    lg.condition(graph.edge(v, w))
    return is_er


def main(out: Path, seed: int = 0) -> None:
    is_er = lg.mh(which_graph(), draws=100_000, seed=seed).draws
    # Both graphs join half of all pairs, so one edge says nothing.
    answers = {"Erdős–Rényi": (is_er, 1 / 2), "circle": (~is_er, 1 / 2)}
    print(plots.report_estimates(answers, "Which graph made an edge?", out / "graph-edge.png"))


if __name__ == "__main__":
    main(Path("out/examples"))
