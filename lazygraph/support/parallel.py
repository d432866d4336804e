"""The one seam through which independent pieces of work run side by side."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from lazygraph.support.cluster import cluster_map, connected
from lazygraph.support.errors import whole_number

A = TypeVar("A")
B = TypeVar("B")

_threads: ContextVar[int] = ContextVar("threads", default=0)
_client: ContextVar[Any] = ContextVar("client", default=None)
_stopped: ContextVar[Callable[[], bool] | None] = ContextVar("stopped", default=None)  # Set inside a task.


@contextlib.contextmanager
def workers(threads: int | None = None, *, cluster: Any = None) -> Iterator[None]:
    """Run the block's parallel work on `threads` threads (default: one a core), or on a Dask cluster.

    `cluster` is a scheduler's address, a cluster object or a `distributed.Client`. Results do not depend
    on either choice.

    >>> import lazygraph as lg
    >>> with lg.workers(1):
    ...     lg.simulate(lg.Bernoulli(1.0), 3, seed=0)
    array([ True,  True,  True])
    """
    with contextlib.ExitStack() as stack:
        if threads is not None:
            stack.callback(_threads.reset, _threads.set(whole_number("threads", threads)))
        if threads is not None or cluster is not None:
            client = None if cluster is None else stack.enter_context(connected(cluster))
            stack.callback(_client.reset, _client.set(client))
        yield


def parallel_map(
    function: Callable[[A], B], items: Iterable[A], *, local: bool = False, processes: bool = False
) -> list[B]:
    """`[function(item) for item in items]`, side by side. A map inside another runs serially.

    `function` may run in another process, so it returns its results and changes nothing shared. Work that
    writes into shared arrays, or is too short to send away, passes `local=True`. That stays on threads, and
    skips joblib, which looks for results only every 10 ms. Long work that holds the GIL passes
    `processes=True`, and gets as many processes as it would have had threads.
    """
    items = list(items)
    client = None if local else _client.get()
    if len(items) < 2 or _stopped.get() is not None or (client is None and _threads.get() == 1):
        return [function(item) for item in items]
    if client is not None:
        return cluster_map(client, partial(_run, function), items)
    import joblib

    stop, threads = threading.Event(), _threads.get() or _cores()
    if processes:  # After a failure joblib kills its workers, so they need not be told to stop.
        tasks = map(joblib.delayed(partial(_run, function, stopped=lambda: False)), items)
        with warnings.catch_warnings():  # Between tasks it replaces a worker that has grown by 300 MB.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            return joblib.Parallel(threads, "loky", batch_size=1, max_nbytes=None)(tasks)
    run = partial(_run, function, stopped=stop.is_set)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(threads)) if local else None
        stack.callback(stop.set)
        if pool is not None:
            return list(pool.map(run, items))
        stack.enter_context(joblib.parallel_config("threading", n_jobs=threads))
        return joblib.Parallel(batch_size=1)(map(joblib.delayed(run), items))


@cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()  # Unlike the standard library's count, it heeds a container's quota.


def checkpoint() -> None:
    """End this worker's task if its map was interrupted or has failed. Long tasks call this now and then."""
    stopped = _stopped.get()
    if stopped is not None and stopped():
        raise CancelledError


def _run(function: Callable[[A], B], item: A, stopped: Callable[[], bool]) -> B:
    token = _stopped.set(stopped)
    try:
        return function(item)
    finally:
        _stopped.reset(token)
