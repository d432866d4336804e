"""A script that writes a MATLAB file's arrays to standard output in NumPy's format: their names, then each.

It runs in a process of its own, because SciPy's reader can crash the interpreter on a damaged file.
"""

import io
import math
import sys
from collections.abc import Iterator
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


def _main(path: str, most_cells: str) -> None:
    import pymatreader

    arrays, output = dict(_arrays(pymatreader.read_mat(path), int(most_cells))), io.BytesIO()
    for array in (np.array(list(arrays), str), *arrays.values()):
        np.save(output, array, allow_pickle=False)
    sys.stdout.buffer.write(output.getbuffer())


if __name__ == "__main__":
    _main(*sys.argv[1:])
