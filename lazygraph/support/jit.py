"""The decorator for every compiled function."""

import contextlib
import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import is_jitted

# For each file that holds kernels, the other files whose kernels it can reach.
_reaches: dict[str, set[str]] = {}


class _Announcer(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and inspect.getfile(started.data["dispatcher"].py_func) in _reaches:
            self.said = True
            print("Compiling for this machine. Later runs reuse the result.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile `function` with numba: serial, without the GIL, and cached on disk where a folder is writable.

    Kernels are serial because numba's own thread pool does not survive a fork; run them through
    `parallel_map`. Keep each call short, since Ctrl-C is seen only between calls. `options` go to `njit`.

    numba notices edits to a function's own file only. So the cache entry is also named after the files of
    the kernels that its module has imported: import them by name, not through their module.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    own = inspect.getfile(function)
    others = _reaches.setdefault(own, set())
    for callee in filter(is_jitted, list(function.__globals__.values())):
        source = inspect.getfile(callee.py_func)
        others |= {source, *_reaches.get(source, ())} - {own}
    if others:
        function.__qualname__ += f"_{sum(map(_checksum, others)):x}"
    # Unless it is stated, numba takes `fastmath` from a kernel's first caller, and caches the result.
    compiled = numba.njit(nogil=True, **{"error_model": "numpy", "fastmath": False, **options})(function)
    with contextlib.suppress(RuntimeError):  # No writable cache folder: compile in every process instead.
        compiled.enable_caching()
    return compiled


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
