"""Example C: three fresh vertices form a triangle. Was the graph Erdős–Rényi, or geometric on a circle?"""

import math
from pathlib import Path

import lazygraph as lg
from lazygraph import plots


@lg.model
def which_graph() -> bool:
    is_er = lg.sample(lg.Bernoulli(0.5))
    graph = lg.Either(is_er, lg.ErdosRenyi(0.5), lg.Sphere(2, math.pi / 2))
    lg.condition(lg.sample(lg.is_triangle(graph)))
    return is_er


def main(out: Path, seed: int = 0) -> None:
    is_er = lg.mh(which_graph(), draws=100_000, seed=seed).draws
    # A triangle has probability 1/8 in the first graph and 3/16 in the second: odds of 2 to 3.
    answers = {"Erdős–Rényi": (is_er, 2 / 5), "circle": (~is_er, 3 / 5)}
    print(plots.report_estimates(answers, "Which graph made a triangle?", out / "graph-triangle.png"))


if __name__ == "__main__":
    main(Path("out/examples"))
