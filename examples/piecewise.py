"""Piecewise linear regression, with no bound on the number of change points."""

from collections.abc import Callable

import lazygraph as lg

XS = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0]
YS = [0.6, 0.9, 1.6, 2.1, 2.4, 3.1, -1.1, -0.9, -1.0, -1.2, -0.9, -1.0]


@lg.prob
def piecewise_linear(rate: float) -> Callable[[float], float]:
    changes = lg.sample(lg.poisson_process(rate))
    lines = lg.sample(lg.iid(lg.Normal(0, 3).replicate(2)))

    def f(x: float) -> float:
        slope, intercept = lines[changes.rank(x)]
        return slope * x + intercept

    return f


@lg.model
def regression(xs: list[float], ys: list[float]) -> Callable[[float], float]:
    f = lg.sample(piecewise_linear(0.2))
    lg.observe(lg.Normal([f(x) for x in xs], 0.2), ys)
    return f


if __name__ == "__main__":
    # Each draw is a function on the whole half-line. Beyond the data it goes on drawing change points.
    functions = lg.mh(regression(XS, YS), draws=250, thin=1_000, seed=0).draws.ravel()
    for x in (1.25, 3.25, 5.25, 20.0):
        values = sorted(f(x) for f in functions)
        print(f"f({x}): median {values[500]:.2f}, 90% interval {values[50]:.2f} to {values[950]:.2f}")
