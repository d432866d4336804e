"""Ising sampling beside dwave-samplers, the fastest peer, and the cost and error of the default methods.

Both samplers run fixed-order Metropolis sweeps from random starts on the same model, each through its public
call. The peer is spared building its model; ours is built inside the timing.
"""

import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logsumexp

import lazygraph as lg
from benchmarks.harness import Row, seconds
from gnisi import IsingModel

RATE = "million updates/s"


def glass(size: int, density: float = 1.0, beta: float = 1.0, seed: int = 0) -> IsingModel:
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < density), 1)
    return IsingModel((upper + upper.T) * beta / math.sqrt(size * density), rng.normal(0, 0.2 * beta, size))


def fresh(model: IsingModel) -> IsingModel:
    """A copy that has kept none of the model's work."""
    return IsingModel(model.couplings, model.fields)


def cpu_seconds(job, repeats: int = 3) -> float:
    with lg.workers(1):
        return seconds(job, repeats, time.process_time)


def beside_dwave() -> Iterator[Row]:
    try:
        import dimod
        from dwave.samplers import SimulatedAnnealingSampler
    except ImportError:
        print("dwave-samplers is missing: install the 'bench' extra")
        return
    lattice, large = IsingModel.lattice((64, 64), 0.4), glass(1000)
    for task, model, chains, sweeps in [
        ("1,000 chains, dense, 50 spins", glass(50), 1000, 500),
        ("1,000 chains, quarter-dense, 50 spins", glass(50, 0.25), 1000, 500),
        ("1,000 chains, dense and cold (β = 3), 50 spins", glass(50, beta=3), 1000, 500),
        ("128 chains, 64 × 64 lattice", lattice, 128, 100),
        ("1 chain, dense, 50 spins", glass(50), 1, 200_000),
        ("1 chain, dense and cold (β = 3), 50 spins", glass(50, beta=3), 1, 200_000),
        ("1 chain, 64 × 64 lattice", lattice, 1, 3000),
        ("1 chain, dense, 1,000 spins", large, 1, 2000),
        ("4 chains, dense, 1,000 spins", large, 4, 500),
        ("64 chains, dense, 1,000 spins", large, 64, 100),
        ("64 chains, dense and cold (β = 3), 1,000 spins", glass(1000, beta=3), 64, 200),
    ]:
        upper = sparse.triu(sparse.csr_array(model.couplings), format="coo")
        problem = dimod.BQM.from_numpy_vectors(-model.fields, (upper.row, upper.col, -upper.data), 0, "SPIN")
        theirs = partial(
            SimulatedAnnealingSampler().sample,
            problem,
            num_reads=chains,
            num_sweeps=sweeps,
            num_sweeps_per_beta=sweeps,
            beta_schedule_type="custom",
            beta_schedule=[1.0],
            seed=0,
        )
        ours = partial(lambda m, n, k: fresh(m).sample(n, seed=0, sweeps=k), model, chains, sweeps)
        updates = chains * sweeps * model.size / 1e6
        rates = updates / cpu_seconds(ours), updates / cpu_seconds(theirs, 2)
        yield Row(f"Metropolis, {task}", RATE, rates[0], "dwave-samplers", rates[1], higher_is_better=True)


def on_two_threads() -> Iterator[Row]:
    for task, model, chains, sweeps in [
        ("1,000 chains, dense, 50 spins", glass(50), 1000, 10_000),
        ("1,000 chains, quarter-dense, 50 spins", glass(50, 0.25), 1000, 20_000),
        ("128 chains, 64 × 64 lattice", IsingModel.lattice((64, 64), 0.4), 128, 3000),
    ]:
        job, rates, draws = partial(model.sample, chains, seed=0, sweeps=sweeps), [], []
        for threads in 2, 1:
            with lg.workers(threads):
                draws.append(job())
                rates.append(chains * sweeps * model.size / 1e6 / seconds(job))
        if not np.array_equal(*draws):
            raise AssertionError("the draws depend on the number of threads")
        yield Row(f"Two threads, {task}", RATE, rates[0], "one thread", rates[1], higher_is_better=True)


def defaults() -> Iterator[Row]:
    for task, model, count in [
        ("20 spins, β = 3", glass(20, beta=3), 1000),
        ("50 spins, β = 0.7", glass(50, 0.25, 0.7), 1000),
        ("50 spins, β = 3", glass(50, beta=3), 1000),
        ("300 spins, β = 0.7", glass(300, beta=0.7), 1000),
        ("critical 64 × 64 lattice", IsingModel.lattice((64, 64), math.asinh(1) / 2), 128),
        ("1,000 × 1,000 lattice, β = 0.3", IsingModel.lattice((1000, 1000), 0.3), 16),
    ]:
        job = partial(lambda m, n: fresh(m).sample(n, seed=0), model, count)
        yield Row(f"{count:,} equilibrium draws, {task}", "CPU s", cpu_seconds(job, 2))
    yield Row("Exact log Z, 24 spins", "CPU s", cpu_seconds(lambda: glass(24).log_partition()))
    for beta in 0.7, 1.5, 3:
        times = [cpu_seconds(glass(50, beta=beta, seed=seed).log_partition, 1) for seed in range(10)]
        yield Row(f"log Z, 50 spins, β = {beta}: slowest of 10 models", "CPU s", max(times))


def log_partition_errors() -> Iterator[Row]:
    """Against truth: complete ferromagnets by their closed form, and unlinked glasses by enumeration."""
    cases = []
    up = np.arange(51)
    for beta in np.linspace(0.5, 4, 30):
        total = 2 * up - 50
        ways = gammaln(51) - gammaln(up + 1) - gammaln(51 - up)
        truth = logsumexp(ways + beta * (total**2 - 50) / 100 + 0.01 * total)
        cases.append((IsingModel((1 - np.eye(50)) * beta / 50, 0.01), truth))
    for seed, beta in enumerate(np.linspace(0.5, 3, 30)):
        parts = [glass(size, beta=beta, seed=3 * seed + k) for k, size in enumerate([22, 22, 6])]
        couplings = sparse.block_diag([part.couplings for part in parts])
        whole = IsingModel(couplings, np.concatenate([part.fields for part in parts]))
        cases.append((whole, sum(part.log_partition() for part in parts)))
    estimates = [model.log_partition(seed) for seed, (model, _) in enumerate(cases)]
    errors = np.abs(np.subtract(estimates, [truth for _, truth in cases]))
    yield Row("log Z, 60 models of 50 spins: largest error", "nats", errors.max())
    covered = errors < 2 * np.array([estimate.stderr for estimate in estimates])
    yield Row("log Z, the same: within two standard errors", "%", 100 * covered.mean())


def run(data: Path | None) -> Iterator[Row]:
    yield from beside_dwave()
    yield from on_two_threads()
    yield from defaults()
    yield from log_partition_errors()
