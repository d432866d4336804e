"""The time and memory of a default `gnisi.fit`, beside scikit-learn's nodewise regressions on one thread."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import gnisi
import lazygraph as lg
from benchmarks.harness import Row, alone, seconds
from benchmarks.reconstruction_cases import FAMILIES, Case
from benchmarks.reconstruction_peers import cross_validated, unregularised

_FAMILY = {family.name: family for family in FAMILIES}


def run(data: Path | None) -> Iterator[Row]:
    with threadpool_limits(1), lg.workers(1):
        for size, beta in (20, 0.7), (50, 0.7), (50, 1.5):
            # A cold model's time depends on how its chains mix, so each row takes several.
            several = [Case(_FAMILY["quarter of the pairs"], size, 1000, beta, repeat) for repeat in range(6)]
            times = np.array([_cpu_ms(case.spins()) for case in several])
            name, worst = several[0].name, times[np.argmax(times[:, 0] / times[:, 1])]
            for task, (ours, theirs) in (f"{name}: mean", times.mean(axis=0)), (f"{name}: worst", worst):
                yield Row(task, "CPU ms", ours, "scikit-learn, unregularised", theirs)
            if (size, beta) == (50, 0.7):
                theirs = seconds(partial(cross_validated, several[0].spins(), l1=True), 1, time.process_time)
                yield Row(name, "CPU ms", times[0, 0], "scikit-learn, cross-validated L1", 1000 * theirs)

    for size, rows in (300, 500), (1000, 10_000), (100, 1_000_000):
        case = Case(_FAMILY["sparse random"], size, rows, 0.8)
        (wall, error), peak = alone(partial(_large_fit, case.model(), case.spins()))
        yield Row(f"{case.name} (coupling MSE {error:.1e})", "s", wall)
        yield Row(f"{case.name}, peak memory", "GB", peak / 1e9)


def _cpu_ms(spins: np.ndarray) -> list[float]:
    return [1000 * seconds(partial(job, spins), 3, time.process_time) for job in (gnisi.fit, unregularised)]


def _large_fit(truth: gnisi.IsingModel, spins: np.ndarray) -> tuple[float, float]:
    start = time.perf_counter()
    couplings = gnisi.fit(spins).model.couplings
    return time.perf_counter() - start, np.mean((couplings - truth.couplings) ** 2)
