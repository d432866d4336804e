"""Linear algebra on one thread, since a sum split among threads rounds differently for each split."""

import contextlib
import os
import threading
from collections.abc import Iterator
from functools import cache

import scipy.linalg  # noqa: F401  (scipy brings its own BLAS, which must be loaded for the controller to find it)
from threadpoolctl import ThreadpoolController


class _SerialBlas:
    """The limit belongs to the process: the first fit to start sets it, and the last to end lifts it."""

    def __init__(self) -> None:
        self._users = 0
        self._before: list[int] = []
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def __reduce__(self) -> str:
        return "serial_blas"  # A task that is sent to another process uses that process's own.

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._before = [library.num_threads for library in _controller().lib_controllers]
                _set_threads([1] * len(self._before))
            self._users += 1
        try:
            with _controller().limit(limits=1):  # For the libraries whose limit belongs to one thread.
                yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _set_threads(self._before)


def _set_threads(counts: list[int]) -> None:
    """From a thread that then ends, since threadpoolctl ties OpenBLAS to the last thread that set it."""

    def set_all() -> None:
        for library, count in zip(_controller().lib_controllers, counts, strict=True):
            library.set_num_threads(count)

    setter = threading.Thread(target=set_all)
    setter.start()
    setter.join()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


serial_blas = _SerialBlas()
