"""Running a map on a Dask cluster.

This uses Dask's own client. joblib's Dask backend runs the work locally if the cluster has one thread,
and waits forever for a task that kills its workers or that cannot be packed.
"""

import contextlib
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from lazygraph.support.errors import InputError, LazygraphError, import_extra


@contextlib.contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A client for a scheduler's address or a cluster object. A client stays as it is, and stays open."""
    distributed = import_extra("distributed", "dask")
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    try:
        client = distributed.Client(cluster, set_as_default=False, timeout=10)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
    with client:
        yield client


def cluster_map(
    client: Any, function: Callable[[Any, Callable[[], bool]], Any], items: list[Any]
) -> list[Any]:
    """`function(item, stopped)` for each item, where `stopped()` says that the result is no longer wanted."""
    import cloudpickle
    import dask
    import distributed

    try:  # Packed here and unpacked inside the task, so that either failure is an ordinary error.
        packed, tasks = cloudpickle.dumps(function), [cloudpickle.dumps(item) for item in items]
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the work cannot be sent to the cluster: {error}") from error
    futures = []
    try:
        # Dask's advice to load large inputs on the workers is nothing that a user could act on.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            futures = client.map(partial(_run_packed, packed), tasks, pure=False)
        if not client.nthreads():  # An adaptive cluster starts workers only once it has tasks.
            print("Waiting for a worker to join the cluster.", file=sys.stderr)
        return client.gather(futures)
    except distributed.KilledWorker as error:
        raise LazygraphError(
            "a task killed each worker that tried it: see their logs, and give them more memory if it ran out"
        ) from error
    except CancelledError as error:
        raise LazygraphError(f"the cluster dropped the work: {error}") from error
    finally:
        for future in futures:
            future.release()  # This cancels whatever has not finished.


def _run_packed(packed: bytes, task: bytes) -> Any:
    import distributed

    try:
        function, item = pickle.loads(packed), pickle.loads(task)
    except ImportError as error:
        raise InputError(
            f"a worker cannot import {error.name}: install it there, send it with Client.upload_file, "
            "or define the model in the script that you run"
        ) from error
    worker = distributed.get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    return function(item, lambda: own.state == "cancelled")
