"""The one seam through which independent pieces of work run side by side."""

import contextlib
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from lazygraph.support.errors import InputError, import_extra, whole_number

A = TypeVar("A")
B = TypeVar("B")

_threads: ContextVar[int] = ContextVar("threads", default=0)
_client: ContextVar[Any] = ContextVar("client", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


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
        if cluster is not None:
            distributed = import_extra("distributed", "dask")
            if not isinstance(cluster, distributed.Client):
                try:
                    cluster = stack.enter_context(
                        distributed.Client(cluster, set_as_default=False, timeout=10)
                    )
                except (OSError, ValueError) as error:
                    raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
            stack.callback(_client.reset, _client.set(cluster))
        yield


def parallel_map(function: Callable[[A], B], items: Iterable[A], *, local: bool = False) -> list[B]:
    """`[function(item) for item in items]`, side by side. A map inside another runs serially.

    `function` may run in another process, so it returns its results and changes nothing shared. Work that
    writes into shared arrays, or is too short to send away, passes `local=True`. That stays on threads, and
    skips joblib, which looks for results only every 10 ms.
    """
    items = list(items)
    client = None if local else _client.get()
    if len(items) < 2 or _stop.get() is not None or (client is None and _threads.get() == 1):
        return [function(item) for item in items]
    import joblib

    stop, threads = threading.Event(), _threads.get() or _cores()
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(threads)) if local else None
        stack.callback(stop.set)
        if pool is not None:
            return list(pool.map(lambda item: _run(function, item, stop), items))
        if client is None:
            stack.enter_context(joblib.parallel_config("threading", n_jobs=threads))
            return joblib.Parallel(batch_size=1)(joblib.delayed(_run)(function, x, stop) for x in items)
        # Packed here, because joblib waits forever on a task that Dask cannot pack, and because it would
        # otherwise leave large arguments on a worker, to be lost if that worker dies.
        try:
            tasks = [import_extra("cloudpickle", "dask").dumps((function, item)) for item in items]
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"the work cannot be sent to the cluster: {error}") from error
        stack.enter_context(joblib.parallel_config("dask", n_jobs=-1, client=client))
        return joblib.Parallel(batch_size=1)(joblib.delayed(_run_packed)(task) for task in tasks)


@cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()  # Unlike the standard library's count, it heeds a container's quota.


def checkpoint() -> None:
    """End this worker's task if its map was interrupted or has failed. Long tasks call this now and then."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise CancelledError


def _run_packed(task: bytes) -> Any:
    function, item = pickle.loads(task)
    return _run(function, item, threading.Event())


def _run(function: Callable[[A], B], item: A, stop: threading.Event) -> B:
    token = _stop.set(stop)
    try:
        return function(item)
    finally:
        _stop.reset(token)
