"""A progress bar for long work, shown only on a terminal."""

import sys
import threading
from typing import Any, Self

from lazygraph.support.parallel import checkpoint


class Progress:
    """Counts finished work from any thread. Work that ends within a second shows nothing.

    >>> with Progress(10, "sampling") as progress:
    ...     progress.advance(10)
    """

    def __init__(self, total: int, label: str) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None
        if (
            total
            and sys.stderr
            and sys.stderr.isatty()
            and threading.current_thread() is threading.main_thread()
        ):
            from tqdm import tqdm

            self._bar = tqdm(total=total, desc=label, delay=1, leave=False, unit_scale=total > 999)

    def advance(self, amount: int = 1) -> None:
        """Record finished work. In a worker, this is also where an interrupted task ends."""
        checkpoint()
        if self._bar is not None:
            with self._lock:
                self._bar.update(amount)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __reduce__(self) -> tuple[type[Self], tuple[int, str]]:
        return type(self), (0, "")  # A copy sent to another process has no terminal to draw on.
