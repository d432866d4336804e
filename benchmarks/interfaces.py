"""Wall time of every command and public function, cold and then warm at three sizes. All cores.

A row reads "cold; small / usual / ten times that". A command is cold with an empty numba cache. A function is
cold in a new process, with imports and the making of its input. Both are cold at the small size.
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import gnisi
import lazygraph as lg
from benchmarks.harness import Row, command, seconds


@dataclass(frozen=True)
class Timings(Row):
    """`ours` is the cold time."""

    warm: tuple[float, ...] = ()

    def markdown(self) -> str:
        cold, *warm = (
            np.format_float_positional(t, 2, fractional=False, trim="-") for t in (self.ours, *self.warm)
        )
        return f"| {self.task} | {self.unit} | {cold}; {' / '.join(warm)} | | | |"


@dataclass(frozen=True)
class Job:
    """`call(make(size))`, of which only the call is timed when warm."""

    task: str
    sizes: tuple[int, ...]
    make: Callable[[int], Any]
    call: Callable[[Any], Any]

    def timings(self, cold: float) -> Timings:
        warm = tuple(seconds(partial(self.call, self.make(size)), 1) for size in self.sizes)
        return Timings(self.task.format(" / ".join(f"{n:,}" for n in self.sizes)), "s", cold, warm=warm)


def run(data: Path | None) -> Iterator[Row]:
    python = partial(subprocess.run, check=True, cwd=Path(__file__).parent.parent)
    yield Row("`import lazygraph`", "s", seconds(partial(python, [sys.executable, "-c", "import lazygraph"])))
    for name in ("lazygraph", "gnisi"):
        yield Row(f"`{name} --help`", "s", seconds(partial(command, name, "--help")))
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        for task, sizes, words in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                job = Job(task, sizes, words, partial(_command, cache))
                yield job.timings(seconds(partial(job.call, job.make(sizes[0])), 1))
        for number, job in enumerate(FUNCTIONS):
            job.call(job.make(job.sizes[0]))  # Compiles, and loads the compiled code.
            again = [sys.executable, "-W", "ignore", "-m", __name__, folder, str(number)]
            yield job.timings(seconds(partial(python, again), 1))


def _command(cache: str, words: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command(*words.split(), "--out", out, NUMBA_CACHE_DIR=cache)


def _network(nodes: int) -> nx.Graph:
    return nx.connected_watts_strogatz_graph(nodes, 6, 0.1, seed=1)


def _edge_file(nodes: int) -> str:
    nx.write_edgelist(_network(nodes), "edges.txt", data=False)
    return "edges.txt"


def _ising(spins: int) -> "gnisi.IsingModel":
    rng = np.random.default_rng(spins)
    upper = np.triu(rng.normal(0, 0.3, (spins, spins)) * (rng.random((spins, spins)) < 4 / spins), 1)
    return gnisi.IsingModel(upper + upper.T, rng.normal(0, 0.3, spins))


def _model_file(spins: int) -> str:
    _ising(spins).save("model.json")
    return "model.json"


def _table(rows: int, seed: int = 0) -> np.ndarray:
    return _ising(30).sample(rows, seed=seed)


def _table_file(rows: int, seed: int = 0) -> str:
    np.savetxt(f"{seed}.csv", _table(rows, seed), "%d", ",")
    return f"{seed}.csv"


def _gappy(rows: int) -> tuple["gnisi.IsingModel", np.ndarray]:
    return _ising(30), np.where(np.random.default_rng(0).random((rows, 30)) < 0.05, np.nan, _table(rows))


def _mean(points: int) -> Any:
    data = np.random.default_rng(points).normal(1, 1, points)

    @lg.model
    def model() -> float:
        mean, sd = lg.sample(lg.Normal(0, 2)), lg.sample(lg.LogNormal())
        lg.observe(lg.Normal(mean, sd), data)
        return mean

    return model()


def _distributions(draws: int) -> None:
    for each in [
        *(lg.Normal(), lg.LogNormal(), lg.Uniform(), lg.Exponential(), lg.Gamma(2), lg.Beta(2, 3)),
        *(lg.Bernoulli(), lg.Binomial(20, 0.3), lg.Poisson(7), lg.DiscreteUniform(1, 6)),
        *(lg.Categorical([0.2, 0.3, 0.5]), lg.Dirichlet([1, 2, 3])),
    ]:
        each.log_prob(lg.simulate(each, draws, 0))


def _processes(queries: int) -> None:
    def one(program: Any) -> Any:
        return lg.simulate(program, 1, 0)[0]

    for stream in lg.iid(lg.Normal()), lg.poisson_process(1), lg.indian_buffet_process(3):
        one(stream)[:queries]
    for urn in lg.chinese_restaurant_process(3), lg.dirichlet_process(3, lg.Normal()):
        one(urn.bind(lambda drawn: drawn.replicate(queries)))
    points = np.random.default_rng(0).uniform(0, 10, (queries, 2))
    list(map(one(lg.wiener_process()), points[:, 0]))
    list(map(one(lg.gaussian_process()), points[:, 0]))
    list(map(one(lg.mondrian_process(1, [(0, 10)] * 2, lg.Normal())), points))


def _ngraph(graph: Callable[[], Any]) -> Callable[[int], np.ndarray]:
    return lambda n: lg.simulate(lg.ngraph(n, graph()), 1, 0)[0].adjacency


def _like(observed: np.ndarray) -> None:
    graph = lg.ngraph(len(observed), lg.Sphere(3, 1))
    lg.mh(lg.model(lambda: lg.sample(lg.like(0.99, observed, lg.sample(graph))))(), 2_000, 0)


def _train(tables: int) -> None:
    prior = gnisi.IsingModel.on_random_graph(lg.ErdosRenyi(0.3), 10, lg.Normal(0, 0.5))
    with tempfile.TemporaryDirectory() as folder:
        gnisi.train(folder, prior, tables=tables, steps=tables)


ROWS, SPINS, POINTS = (100, 2_000, 20_000), (10, 100, 1_000), (10, 1_000, 10_000)
NODES, LISTED, VERTICES = (20, 60, 600), (30, 3_000, 30_000), (15, 300, 3_000)
_sphere = _ngraph(lambda: lg.Sphere(3, 1))

COMMANDS: list[tuple[str, tuple[int, ...], Callable[[int], str]]] = [
    ("`lazygraph example A`", (0,), lambda _: "lazygraph example A"),
    ("`lazygraph example all`", (0,), lambda _: "lazygraph example all"),
    (
        "`lazygraph fit --family blocks`, {} nodes",
        NODES,
        lambda n: f"lazygraph fit {_edge_file(n)} --family blocks",
    ),
    ("`lazygraph compare`, {} nodes", NODES[:2], lambda n: f"lazygraph compare {_edge_file(n)}"),
    ("`gnisi demo`", (0,), lambda _: "gnisi demo"),
    ("`gnisi sample`, {} spins", SPINS, lambda n: f"gnisi sample {_model_file(n)}"),
    ("`gnisi fit`, 30 × {}", ROWS, lambda n: f"gnisi fit {_table_file(n)}"),
    ("`gnisi compare`, twice 30 × {}", ROWS, lambda n: f"gnisi compare {_table_file(n)} {_table_file(n, 1)}"),
    ("`gnisi train`, {} tables and steps", (5, 10, 100), lambda n: f"gnisi train --tables {n} --steps {n}"),
]

FUNCTIONS = [
    Job(
        "`simulate`, {} triangles",
        (1_000, 10**5, 10**6),
        int,
        lambda n: lg.simulate(lg.is_triangle(lg.Sphere(3, 1)), n, 0),
    ),
    Job("All 12 distributions, {} draws and densities each", (1_000, 10**4, 10**5), int, _distributions),
    Job("`iid` and all 7 processes, {} queries each", (10, 300, 3_000), int, _processes),
    Job("`mh`, 4 × 10,000 draws on {} points", POINTS, _mean, lambda m: lg.mh(m, 10_000, 0)),
    Job(
        "`summary` of 4 × {} draws",
        (1_000, 10**5, 10**6),
        lambda n: lg.mh(_mean(10), n, 0),
        lambda p: p.summary(),
    ),
    Job("`importance`, 100,000 runs on {} points", POINTS, _mean, lambda m: lg.importance(m, 10**5, 0)),
    Job("`evidence` on {} points", (10, 100, 1_000), _mean, lambda m: lg.evidence(m, 0)),
    Job("`ngraph` of a `Sphere`, {} vertices", VERTICES, int, _sphere),
    Job("`ngraph` of `ErdosRenyi`, {} vertices", VERTICES, int, _ngraph(lambda: lg.ErdosRenyi(0.1))),
    Job("`ngraph` of a `Graphon`, {} vertices", VERTICES, int, _ngraph(lambda: lg.Graphon(np.multiply))),
    Job("`like`, 4 × 2,000 draws on {} vertices", (15, 100, 1_000), _sphere, _like),
    Job("`read_graph`, {} nodes", LISTED, _edge_file, lambda path: lg.read_graph(path)),
    Job("`to_dot`, {} nodes", LISTED, _network, lambda g: lg.to_dot(g)),
    Job("`fit` of a sphere, {} nodes", NODES, _network, lambda g: lg.fit(g, "sphere", seed=0)),
    Job("`compare`, {} nodes", NODES, _network, lambda g: lg.compare(g, seed=0)),
    Job("`IsingModel.from_graph`, {} nodes", LISTED, _network, lambda g: gnisi.IsingModel.from_graph(g)),
    Job("`save` and `load`, {} spins", SPINS, _ising, lambda m: (m.save("m.json"), m.load("m.json"))),
    Job("`sample`, 1,000 draws of {} spins", SPINS, _ising, lambda m: m.sample(1_000, seed=0)),
    Job(
        "`sample`, 100 draws of a cold lattice of {} spins",
        (144, 10**4, 316**2),
        lambda n: gnisi.IsingModel.lattice([round(n**0.5)] * 2, temperature=1.5),
        lambda m: m.sample(100, seed=0),
    ),
    Job("`log_partition` and `entropy`, {} spins", SPINS, _ising, lambda m: (m.log_partition(), m.entropy())),
    Job(
        "`log_prob` and `conditional`, 30 × {} with gaps",
        ROWS,
        _gappy,
        lambda x: (x[0].log_prob(x[1]), x[0].conditional(x[1])),
    ),
    Job(
        "`moments` and `active_counts`, {} spins",
        SPINS,
        _ising,
        lambda m: (gnisi.moments(m, 2), gnisi.active_counts(m)),
    ),
    Job("`read_table`, 30 × {}", ROWS, _table_file, lambda path: gnisi.read_table(path)),
    Job("`gnisi.fit`, 30 × {}", ROWS, _table, lambda x: gnisi.fit(x, seed=0)),
    Job(
        "`gnisi.fit`, {} × 2,000",
        (10, 30, 300),
        lambda n: _ising(n).sample(2_000, 0),
        lambda x: gnisi.fit(x, seed=0),
    ),
    Job("`gnisi.compare`, twice 30 × {}", ROWS, _table, lambda x: gnisi.compare(x, x[::-1], seed=0)),
    Job(
        "`IsingEstimator`'s `fit` and `score`, 30 × {}",
        ROWS,
        _table,
        lambda x: gnisi.IsingEstimator().fit(x).score(x),
    ),
    Job("`gnisi.train`, {} tables and steps", (5, 10, 100), int, _train),
]

if __name__ == "__main__":
    with chdir(sys.argv[1]):
        job = FUNCTIONS[int(sys.argv[2])]
        job.call(job.make(job.sizes[0]))
