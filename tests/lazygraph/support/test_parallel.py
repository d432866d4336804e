import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lazygraph.examples.c_triangle import which_graph

import lazygraph as lg
from lazygraph.commands import main
from lazygraph.support.parallel import checkpoint, parallel_map


def chain(seed):
    return lg.mh(which_graph(), 3_000, seed=seed).draws


@pytest.mark.parametrize("local", [False, True])
def test_a_failure_stops_the_other_tasks(local):
    started, stopped = threading.Event(), threading.Event()

    def task(fails):
        if fails:
            started.wait(30)
            raise lg.InputError("bad")
        started.set()
        try:
            while not stopped.wait(0.001):
                checkpoint()
        finally:
            stopped.set()

    with lg.workers(2), pytest.raises(lg.InputError, match="bad"):
        parallel_map(task, [True, False], local=local)
    assert stopped.wait(30)


def test_processes_keep_the_order_and_pass_on_errors():
    def task(item):
        if item < 0:
            raise lg.InputError("bad")
        return (
            item,
            os.getpid(),
            parallel_map(lambda _: threading.get_ident(), range(2)),
            threading.get_ident(),
        )

    with lg.workers(2):
        found = parallel_map(task, range(4), processes=True)
        with pytest.raises(lg.InputError, match="bad"):
            parallel_map(task, [0, -1], processes=True)
    assert [item for item, *_ in found] == [0, 1, 2, 3]
    assert all(process != os.getpid() and inner == [thread] * 2 for _, process, inner, thread in found)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children_get_the_serial_result():
    serial = [chain(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as threads:
        assert np.array_equal(list(threads.map(chain, range(3))), serial)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(not np.array_equal(chain(1), serial[1])))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["example", "C", "--cluster", "tcp://127.0.0.1:1"]) == 1
    assert re.search(r"pip install '.\[dask]'.*pip install 'distributed>=", capsys.readouterr().err)


def test_ctrl_c_stops_compiled_chains():
    chain(0)
    code = """
import threading, lazygraph as lg
lg.mh(lg.Normal(), 1_000, seed=0)
threading.Timer(0.3, lambda: print("running", flush=True)).start()
lg.mh(lg.Normal(), 10, thin=10**12, warmup=0)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            os.kill(process.pid, signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_importing_loads_nothing_heavy():
    code = """
import sys, contextlib, gnisi.commands, lazygraph.commands
for package in (gnisi, lazygraph):
    with contextlib.suppress(SystemExit):
        package.commands.main(["--help"])
assert not {"torch", "matplotlib", "pandas", "numba"} & sys.modules.keys()
lazygraph.mh(lazygraph.Normal(), 1_000, seed=0)
assert not {"torch", "matplotlib", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
