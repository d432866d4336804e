"""Wall time of the commands, cold and warm, and of the public functions at three sizes. All cores."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import gnisi
import lazygraph as lg
from benchmarks.harness import Row, command, seconds


def run(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        yield from _commands(Path(name))
        yield from _functions(Path(name))


def _network(nodes: int) -> nx.Graph:
    return nx.connected_watts_strogatz_graph(nodes, 6, 0.1, seed=1)


def _ising(spins: int) -> gnisi.IsingModel:
    rng = np.random.default_rng(spins)
    upper = np.triu(rng.normal(0, 0.3, (spins, spins)) * (rng.random((spins, spins)) < 4 / spins), 1)
    return gnisi.IsingModel(upper + upper.T, rng.normal(0, 0.3, spins))


@lg.model
def _mean(data: np.ndarray) -> float:
    mean, sd = lg.sample(lg.Normal(0, 2)), lg.sample(lg.LogNormal())
    lg.observe(lg.Normal(mean, sd), data)
    return mean


def _commands(folder: Path) -> Iterator[Row]:
    python = partial(subprocess.run, [sys.executable, "-c", "import lazygraph"], check=True)
    yield Row("`import lazygraph`", "s", seconds(python))
    for name in ("lazygraph", "gnisi"):
        yield Row(f"`{name} --help`", "s", seconds(partial(command, name, "--help")))
    nx.write_edgelist(_network(100), network := folder / "network.txt", data=False)
    _ising(30).save(model := folder / "model.json")
    tables = [folder / "first.csv", folder / "second.csv"]
    for seed, table in enumerate(tables):
        np.savetxt(table, _ising(30).sample(1_000, seed=seed), "%d", ",")
    for words, files, size in [
        ("lazygraph example A", [], ""),
        ("lazygraph example all", [], ""),
        ("lazygraph fit --family blocks", [network], ", 100 nodes"),
        ("lazygraph compare", [network], ", 100 nodes"),
        ("gnisi demo", [], ""),
        ("gnisi sample", [model], ", 30 spins"),
        ("gnisi fit", tables[:1], ", 30 × 1,000"),
        ("gnisi compare", tables, ", twice 30 × 1,000"),
    ]:
        with tempfile.TemporaryDirectory() as cache:
            job = partial(command, *words.split(), *files, "--out", folder / "out", NUMBA_CACHE_DIR=cache)
            yield Row(f"`{words}`{size}, first run", "s", seconds(job, 1))
            yield Row(f"`{words}`{size}", "s", seconds(job, 1))


def _functions(folder: Path) -> Iterator[Row]:
    def points(n: int) -> lg.Meas:
        return _mean(np.random.default_rng(n).normal(1, 1, n))

    def listed(nodes: int) -> Path:
        nx.write_edgelist(_network(nodes), folder / "edges.txt", data=False)
        return folder / "edges.txt"

    def table(rows: int) -> np.ndarray:
        return _ising(30).sample(rows, seed=0)

    jobs: list[tuple[str, tuple[int, ...], Callable[[int], Any], Callable[[Any], Any]]] = [
        (
            "`simulate`, {:,} triangles",
            (100, 10**5, 10**6),
            int,
            lambda n: lg.simulate(lg.is_triangle(lg.Sphere(3, 1)), n, 0),
        ),
        ("`mh`, 4 × 10,000 draws on {:,} points", (10, 1_000, 10_000), points, lambda m: lg.mh(m, 10_000, 0)),
        (
            "`importance`, 100,000 runs on {:,} points",
            (10, 1_000, 10_000),
            points,
            lambda m: lg.importance(m, 10**5, 0),
        ),
        ("`evidence` on {:,} points", (10, 100, 1_000), points, lambda m: lg.evidence(m, 0)),
        (
            "`ngraph`, {:,} vertices",
            (15, 300, 3_000),
            int,
            lambda n: lg.simulate(lg.ngraph(n, lg.Sphere(3, 1)), 1, 0),
        ),
        ("`read_graph`, {:,} nodes", (30, 3_000, 30_000), listed, lg.read_graph),
        ("`to_dot`, {:,} nodes", (30, 3_000, 30_000), _network, lg.to_dot),
        ("`fit` of a sphere, {:,} nodes", (20, 60, 600), _network, lambda g: lg.fit(g, "sphere", seed=0)),
        ("`compare`, {:,} nodes", (20, 60, 600), _network, lambda g: lg.compare(g, seed=0)),
        ("`sample`, 1,000 draws of {:,} spins", (10, 100, 1_000), _ising, lambda m: m.sample(1_000, seed=0)),
        ("`log_partition`, {:,} spins", (10, 100, 1_000), int, lambda n: _ising(n).log_partition()),
        ("`gnisi.fit`, 30 × {:,}", (100, 2_000, 20_000), table, lambda x: gnisi.fit(x, seed=0)),
        (
            "`gnisi.compare`, twice 30 × {:,}",
            (100, 2_000, 20_000),
            table,
            lambda x: gnisi.compare(x, x[::-1], seed=0),
        ),
    ]
    for task, sizes, make, job in jobs:
        job(make(sizes[1] if sizes[1] >= 10**5 else sizes[0]))  # Loads the compiled code.
        for size in sizes:
            yield Row(task.format(size), "s", seconds(partial(job, make(size)), 1))
