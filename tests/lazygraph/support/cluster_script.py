"""A user's script, with a model, a family and a prior of its own. test_cluster.py runs it once.

Each job runs serially and then on a local Dask cluster. What happened goes to outcomes.json.
"""

import json
import logging
import multiprocessing
import os
import pickle
import threading
import time
from pathlib import Path

import distributed
import networkx as nx
import numpy as np
from safetensors.numpy import load_file

import gnisi.commands
import lazygraph as lg
import lazygraph.commands
from lazygraph.support.parallel import checkpoint, parallel_map

KARATE = nx.karate_club_graph()


@lg.model
def mean(marker=None):
    if marker and multiprocessing.parent_process() and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), 9)  # The first worker to get here dies in the middle of its chain.
    x = lg.sample(lg.Normal())
    lg.observe(lg.Normal(x, 0.001), 2.0)
    return x


class Product(lg.Family):
    priors = {"density": lg.Uniform()}  # noqa: RUF012

    def position(self):
        return lg.Uniform()

    def probability(self, x, y):
        return self.density * x * y


@lg.prob
def prior():
    return gnisi.IsingModel.lattice(5, lg.sample(lg.Uniform(0, 0.6)))


def families():
    result = lg.compare(KARATE, ["erdos-renyi", Product], seed=0, effort=0.1)
    return result.table.to_csv(), result.edge_probability().tolist()


def refits():
    result = gnisi.fit("table.csv", seed=0)
    return result.check().to_pandas().to_csv(), result.across_cuts().to_csv()


def command(main, words, read):
    def job(cluster):
        out = Path(f"{words.split()[0]}-{'cluster' if cluster else 'serial'}")
        where = ["--cluster", cluster] if cluster else ["--threads", "1"]
        assert main([*words.split(), "--out", str(out), *where]) == 0
        return read(out)

    return job


def call(function):
    def job(cluster):
        with lg.workers(cluster=cluster) if cluster else lg.workers(1):
            return function()

    return job


JOBS = {
    "chains": call(lambda: lg.mh(mean(), 5_000, seed=0).draws.tolist()),
    "evidence": call(lambda: lg.evidence(mean(), 0, stderr=0.3)),
    "families": call(families),
    "refits": call(refits),
    "lazygraph compare": command(
        lazygraph.commands.main,
        "compare karate.txt --family erdos-renyi --family degrees --effort 0.1",
        lambda out: (out / "network.graphml").read_text(),
    ),
    "gnisi fit": command(
        gnisi.commands.main,
        "fit table.csv",
        lambda out: [(out / name).read_text() for name in ("edges.csv", "summary.json")],
    ),
    "gnisi train": command(
        gnisi.commands.main,
        f"train --prior {Path(__file__).name}:prior --tables 30 --steps 2 --rounds 1 --width 8",
        lambda out: {name: x.tolist() for name, x in load_file(out / "network.safetensors").items()},
    ),
    "a worker dies": call(lambda: lg.mh(mean("killed"), 5_000, seed=0).draws.tolist()),
}


def appears(name):
    deadline = time.monotonic() + 60
    while not Path(name).exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return Path(name).exists()


def fail_or_go_on(fails):
    if fails:
        raise lg.InputError(f"the other task started: {appears('started')}")
    Path("started").touch()
    try:
        for _ in range(10_000):
            time.sleep(0.01)
            checkpoint()
    finally:
        Path("stopped").touch()


class NotOnWorkers:
    def __reduce__(self):
        return pickle.loads, (b"cnot_installed\nmodel\n.",)


def error_of(function, items):
    try:
        parallel_map(function, items)
    except lg.LazygraphError as error:
        return str(error)


def main():
    nx.write_edgelist(KARATE, "karate.txt", data=False)
    rng = np.random.default_rng(0)
    np.savetxt("table.csv", rng.normal(size=(600, 4)) + rng.normal(size=(600, 1)), "%.3f", ",")
    outcomes = {}
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, silence_logs=logging.CRITICAL, **options) as cluster:
        for name, job in JOBS.items():
            serial, before = job(None), cluster.scheduler.n_tasks
            equal = job(cluster.scheduler_address) == serial
            outcomes[name] = {"equal": equal, "tasks": cluster.scheduler.n_tasks - before}
            cluster.scale(2)  # The first job had one thread in all.
        with lg.workers(cluster=cluster):
            outcomes["failure"] = error_of(fail_or_go_on, [True, False]), appears("stopped")
            outcomes["lock"] = error_of(str, [threading.Lock()] * 2)
            outcomes["module"] = error_of(str, [NotOnWorkers()] * 2)
            with lg.workers(1):
                outcomes["here"] = parallel_map(lambda _: os.getpid(), range(2)) == [os.getpid()] * 2
            cluster.scheduler.allowed_failures = 0
            outcomes["fatal"] = error_of(lambda fatal: fatal and os.kill(os.getpid(), 9), [True, False])
    Path("outcomes.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
