"""A script that writes a MATLAB file's arrays to standard output in NumPy's format: their names, then each.

It runs in a process of its own, because SciPy's reader can crash the interpreter on a damaged file.
"""

import contextlib
import io
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


def _arrays(struct: dict[str, Any], most_cells: int, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays in nested structs, under dotted names. A cell array of text counts as an array."""
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, most_cells, f"{prefix}{name}.")
        elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            yield prefix + name, np.array(value, str)
        elif hasattr(value, "toarray"):
            if math.prod(value.shape) > most_cells:
                raise ValueError(f"the sparse matrix {name} has more than {most_cells:,} cells, the limit")
            matrix = value.tocsc()
            matrix.check_format()
            yield prefix + name, matrix.toarray()
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            yield prefix + name, value


@contextlib.contextmanager
def _memory_capped(more: int) -> Iterator[None]:
    """Let the process grow by at most `more` bytes, where the system has such a limit."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ImportError, ValueError, OSError):
            import resource

            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            before = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (used + more, before[1]))
            stack.callback(resource.setrlimit, resource.RLIMIT_AS, before)
        try:
            yield
        except MemoryError:
            sys.exit("it claims more data than a file of its size can hold, or than the memory can")


def _main(path: str, most_cells: str) -> None:
    import pymatreader

    # zlib packs at most about 1,000 to 1, and a packed byte may stand for a double.
    with _memory_capped(2**29 + min(10_000 * os.path.getsize(path), 32 * int(most_cells))):
        contents = pymatreader.read_mat(path)
    arrays, output = dict(_arrays(contents, int(most_cells))), io.BytesIO()
    for array in (np.array(list(arrays), str), *arrays.values()):
        np.save(output, array, allow_pickle=False)
    sys.stdout.buffer.write(output.getbuffer())


if __name__ == "__main__":
    _main(*sys.argv[1:])
