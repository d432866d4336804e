"""Example A: if this graph joins points on a sphere that are within an angle θ, what is θ?"""

import math
from pathlib import Path

import numpy as np

import lazygraph as lg
from lazygraph import plots

# Each vertex's later neighbours.
NEIGHBOURS = {0: [1, 2, 3], 1: [2, 3], 3: [4, 5], 4: [5, 6], 6: [7], 7: [8], 8: [9, 10]}
NEIGHBOURS |= {9: [10, 11, 12, 13], 10: [11, 12], 11: [12, 13], 12: [14]}
DATA = np.array([[max(v, w) in NEIGHBOURS.get(min(v, w), []) for w in range(15)] for v in range(15)])


@lg.model
def sphere_model(observed: np.ndarray) -> dict[str, object]:
    theta = lg.sample(lg.sum_of_uniforms(3, 0, math.pi))
    graph = lg.sample(lg.ngraph(len(observed), lg.Sphere(3, theta)))
    matches = lg.sample(lg.like(0.999, observed, graph.adjacency))
    return {"theta": theta, "matches": matches, "vertices": graph.vertices}


def main(out: Path, seed: int = 0) -> None:
    # Turning the sphere changes nothing, so the vertices have no one place to converge to.
    posterior = lg.mh(sphere_model(DATA), draws=4_000, thin=250, seed=seed, monitor=["theta", "matches"])
    theta, best = posterior.draws["theta"], posterior.best
    print(f"θ has mean {theta.mean():.3f} ± {lg.standard_error(theta):.3f} and sd {theta.std():.3f}")
    print(f"The best sample matches {best['matches']} of 105 pairs, at θ = {best['theta']:.3f}")

    out.mkdir(parents=True, exist_ok=True)
    (out / "graph-data.dot").write_text(lg.to_dot(DATA), "utf-8")
    np.savetxt(out / "graph-sphere.csv", best["vertices"], delimiter=",", header="x,y,z", comments="")
    page = plots.sphere_page(best["vertices"], DATA, f"The graph on a sphere, at θ = {best['theta']:.3f}")
    (out / "graph-sphere.html").write_text(page, "utf-8")
    plots.save(plots.sphere(best["vertices"], DATA), out / "graph-sphere.png")
    plots.save(plots.histogram(theta, label="θ (radians)"), out / "theta-posterior.png")


if __name__ == "__main__":
    main(Path("out/examples"))
