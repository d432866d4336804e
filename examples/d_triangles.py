"""Example D: how likely is a triangle, in four graphs that each join half of all pairs?"""

import math
from pathlib import Path

import lazygraph as lg
from lazygraph import plots

GRAPHS: dict[str, tuple[lg.RandomGraph, float]] = {
    "Erdős–Rényi": (lg.ErdosRenyi(0.5), 1 / 8),
    "circle": (lg.Sphere(2, math.pi / 2), 3 / 16),
    "sphere": (lg.Sphere(3, math.pi / 2), 1 / 4 - 1 / (4 * math.pi)),
    "3-sphere": (lg.Sphere(4, math.pi / 2), 3 / 16 - 1 / (4 * math.pi**2)),
}


def main(out: Path, seed: int = 0) -> None:
    answers = {
        name: (lg.mh(lg.is_triangle(graph), draws=50_000, seed=seed, p=1).draws, exact)
        for name, (graph, exact) in GRAPHS.items()
    }
    print(plots.report_estimates(answers, "How likely is a triangle?", out / "triangles.png"))


if __name__ == "__main__":
    main(Path("out/examples"))
