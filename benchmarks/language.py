"""The language beside WebPPL and NumPyro, in CPU time on one core. WebPPL is found on PATH."""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from lazygraph.examples.a_sphere import DATA, sphere_model
from lazygraph.examples.c_triangle import which_graph
from lazygraph.examples.clustering import POINTS, clustering

import lazygraph as lg
from benchmarks.harness import Row, seconds
from lazygraph.engines.machine import reference_only
from lazygraph.inference.diagnostics import effective_size

RNG = np.random.default_rng(0)
XS = np.linspace(-5, 5, 100).tolist()
YS = [2 * x + 1 + RNG.normal(0, 0.5) for x in XS]


@lg.model
def regression(exp: Callable[[float], float] | None = None) -> float:
    slope, intercept = lg.sample(lg.Normal(0, 3)), lg.sample(lg.Normal(0, 3))
    sd = exp(lg.sample(lg.Normal(0, 1))) if exp else 0.5
    for x, y in zip(XS, YS, strict=True):
        lg.observe(lg.Normal(slope * x + intercept, sd), y)
    return slope


@lg.model
def branching() -> int:
    """Thirty branches give a billion paths, so this cannot stay on the tape."""
    heads = len([1 for coin in lg.sample(lg.Bernoulli(0.5).replicate(30)) if coin])
    lg.observe(lg.Normal(heads, 3), 20.0)
    return heads


def run(data: Path | None) -> Iterator[Row]:
    with lg.workers(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", lg.ConvergenceWarning)
        if shutil.which("webppl"):
            yield from _beside_webppl()
        else:
            print(
                "webppl is not on PATH (npm install webppl@0.9.15), so its rows are left out", file=sys.stderr
            )
        yield _beside_numpyro()
        yield from _off_the_tape()
        yield from _scaling()


def _cpu(job: Callable[[], object], repeats: int = 2) -> float:
    return seconds(job, repeats, time.process_time)


def _mh(model: lg.Meas, draws: int, warmup: int, seed: int = 0, **options: Any) -> Any:
    return lg.mh(model, draws, seed, chains=1, warmup=warmup, **options)


def _webppl(model: str, draws: int, warmup: int = 0, seed: int = 0, stop: bool = False) -> dict[str, Any]:
    given = {"model": model, "draws": draws, "warmup": warmup, "stopAtMatch": stop}
    given |= {"adjacency": DATA.tolist(), "xs": XS, "ys": YS}
    folder = Path(__file__).parent / "webppl"
    command = [
        "webppl",
        folder / "models.wppl",
        "--require",
        folder / "helpers",
        "--random-seed",
        str(seed + 1),
    ]
    environment = os.environ | {"BENCHMARK_INPUT": json.dumps(given)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[0])


def _beside_webppl() -> Iterator[Row]:
    rates = {}
    for name, task, model, theirs in [
        ("sphere", "Example A", sphere_model(DATA).map(lambda result: result["theta"]), 400_000),
        ("triangle", "Example C", which_graph(), 300_000),
        ("regression", "Regression on 100 points", regression(), 200_000),
    ]:
        ours = 3_000_000
        peer = _webppl(name, theirs, theirs // 10)
        rates[name] = 1.1 * theirs / peer["seconds"]
        took = _cpu(lambda model=model, ours=ours: _mh(model, ours, ours // 10))
        yield Row(task, "MH steps/s", 1.1 * ours / took, "WebPPL", rates[name], True)
        size, their_size = (
            effective_size(np.array(x, float)) for x in (_mh(model, ours, ours // 10).draws, [peer["draws"]])
        )
        yield Row(task, "effective draws/s", size / took, "WebPPL", their_size / peer["seconds"], True)

    took = _cpu(lambda: _mh(clustering(POINTS), 500_000, 50_000))
    yield Row(
        "Clustering of 10 points", "MH steps/s", 550_000 / took, "WebPPL on example A", rates["sphere"], True
    )
    many = RNG.normal(RNG.choice([-4, 0, 3], 1_000), 0.5).tolist()
    took = _cpu(lambda: _mh(clustering(many), 500, 50_000, thin=1_000), repeats=1)
    yield Row("Clustering of 1,000 points", "MH steps/s", 550_000 / took)

    theirs = statistics.median(_webppl("sphere", 1, 10**7, seed, stop=True)["seconds"] for seed in range(15))
    ours = statistics.median(map(_time_to_match, range(15)))
    yield Row("Example A, first match of all 105 pairs", "median s", ours, "WebPPL", theirs)


def _time_to_match(seed: int) -> float:
    """The time of a whole `mh` call, tracing and warm-up included, that ends at its first full match."""
    model = sphere_model(DATA).map(lambda result: result["matches"])
    (first, *_) = np.flatnonzero(_mh(model, 500_000, 2_000, seed).draws == 105)
    return _cpu(lambda: _mh(model, int(first) + 1, 2_000, seed))


def _beside_numpyro(draws: int = 4_000_000) -> Row:
    import jax
    import numpyro
    from numpyro import distributions

    def model() -> Any:
        is_er = numpyro.sample("is_er", distributions.Bernoulli(0.5))
        coins = numpyro.sample("coins", distributions.Bernoulli(0.5).expand([3]))
        points = numpyro.sample("points", distributions.Normal().expand([3, 2]))
        points = points / jax.numpy.linalg.norm(points, axis=1, keepdims=True)
        near = (points * jax.numpy.roll(points, 1, axis=0)).sum(axis=1) > 0
        return is_er, jax.numpy.where(jax.numpy.where(is_er, coins.all(), near.all()), 0.0, -math.inf)

    weighted = jax.jit(
        lambda key: jax.vmap(lambda k: numpyro.handlers.seed(model, k)())(jax.random.split(key, draws))
    )
    theirs = _cpu(lambda: jax.block_until_ready(weighted(jax.random.key(0))), 3)
    ours = _cpu(lambda: lg.importance(which_graph(), draws, seed=0), 3)
    return Row("Example C, importance", "weighted draws/s", draws / ours, "NumPyro", draws / theirs, True)


def _off_the_tape() -> Iterator[Row]:
    for task, model, draws in [
        ("math.exp of a draw", regression(math.exp), 4_000),
        ("30 branches", branching(), 20_000),
    ]:
        ours = _cpu(lambda model=model, draws=draws: _mh(model, draws, 1_000))
        with reference_only():
            plain = _cpu(lambda model=model, draws=draws: _mh(model, draws, 1_000))
        yield Row(f"Off the tape: {task}", "s", ours, "reference engine alone", plain)


def _scaling() -> Iterator[Row]:
    for n, steps in [(15, 1_000_000), (150, 200_000), (1_500, 40_000)]:
        observed = lg.simulate(lg.ngraph(n, lg.Sphere(3, 0.9)), 1, seed=n)[0].adjacency
        model = sphere_model(observed).map(lambda result: result["theta"])
        short, long = (_cpu(lambda m=model, k=k: _mh(m, k, 1_000)) for k in (1, steps))
        yield Row(f"Example A with {n:,} vertices", "µs a step", (long - short) / steps * 1e6)
        tracemalloc.start()
        _mh(model, 1_000, 1_000)
        yield Row(f"Example A with {n:,} vertices", "peak MB", tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
