"""What every benchmark reports, and how it is timed."""

import hashlib
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")

CACHE = Path(tempfile.gettempdir()) / "gnisi-benchmarks"  # Delete it to run the slow peers again.


@dataclass(frozen=True)
class Row:
    """One figure beside a peer's from the same run. A row without a peer reports the figure alone."""

    task: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    higher_is_better: bool = False

    def markdown(self) -> str:
        if self.theirs is None:
            return f"| {self.task} | {self.unit} | {_figure(self.ours)} | | | |"
        top, bottom = (self.ours, self.theirs) if self.higher_is_better else (self.theirs, self.ours)
        advantage = f"{_figure(top / bottom)}×" if bottom else ""
        cells = [self.task, self.unit, _figure(self.ours), self.peer, _figure(self.theirs), advantage]
        return f"| {' | '.join(cells)} |"


HEADER = "| Task | Unit | Ours | Peer | Peer's | Advantage |\n|---|---|--:|---|--:|--:|"


def seconds(
    job: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of `repeats` runs. With two or more, compilation and cold caches drop out."""
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def alone(job: Callable[[], T]) -> tuple[T, float]:
    """The result of `job` in a process of its own, and that process's peak memory in bytes."""
    # A spawned process would inherit this one's peak. One forked from a server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, job).result()


def _with_peak(job: Callable[[], T]) -> tuple[T, float]:
    unit = 1 if sys.platform == "darwin" else 1024
    return job(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def command(*arguments: object, status: int = 0, **environment: str) -> None:
    """Run `lazygraph` or `gnisi` in a new process, as a user would, and check how it ends."""
    program = [Path(sys.executable).with_name(str(arguments[0])), *map(str, arguments[1:])]
    done = subprocess.run(program, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode != status:
        raise RuntimeError(f"{arguments} ended with status {done.returncode}: {done.stderr}")


def cached(key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """`compute()`, kept on disk under `key`."""
    path = CACHE / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, compute())
    return np.load(path)


def _figure(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 1000 else f"{rounded:g}"
