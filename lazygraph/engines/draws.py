"""Gathering a program's results, from either engine, into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines.structure import is_number, map_leaves

Rows = range | np.ndarray


@dataclass(frozen=True)
class Cells:
    """A numeric leaf of a result, as columns of a matrix. It has no fields for `map_leaves` to enter."""

    __slots__ = ("columns", "dtype", "kind")
    columns: np.ndarray
    dtype: np.dtype
    kind: type

    def read(self, row: np.ndarray) -> Any:
        cells = np.asarray(row[self.columns]).astype(self.dtype)
        return cells if self.kind is np.ndarray else self.kind(cells[()])

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Cells, (self.columns, self.dtype, self.kind)


@dataclass(frozen=True)
class Block:
    """The results at `rows`: a list of values, or else one `layout` of `Cells` into the rows of `matrix`."""

    rows: Rows
    values: list[Any] | None = None
    layout: Any = None
    matrix: Any = None

    def keys(self) -> list[Any] | None:
        first, *rest = self.values or [self.layout]
        if isinstance(first, dict) and all(isinstance(v, dict) and v.keys() == first.keys() for v in rest):
            return list(first)
        return None

    def field(self, key: Any) -> "Block":
        if self.values is None:
            return Block(self.rows, None, self.layout[key], self.matrix)
        return Block(self.rows, [value[key] for value in self.values])

    def array(self) -> np.ndarray | None:
        """The results as one array of numbers or of text, if they have one shape."""
        values = self.values or [self.layout]
        if all(type(value) is str for value in values):
            return np.broadcast_to(np.array(values), len(self.rows))
        if not all(map(_is_rectangular, values)):
            return None
        try:
            if self.values is not None:
                array = np.array(values)
                return None if array.dtype == object else array
            dtypes: list[Any] = []
            map_leaves(lambda cells: dtypes.append(cells.dtype), self.layout)
            columns = np.array(map_leaves(lambda cells: cells.columns, self.layout), np.intp)
        except ValueError:  # Ragged.
            return None
        return self.matrix[:, columns[()]].astype(np.result_type(*dtypes or [float]), copy=False)

    def objects(self) -> list[Any]:
        return self.values or [read(self.layout, row) for row in self.matrix]


def read(layout: Any, row: np.ndarray) -> Any:
    """The result that `row` holds."""
    return map_leaves(lambda leaf: leaf.read(row) if isinstance(leaf, Cells) else leaf, layout)


def gather(groups: Sequence[Sequence[Block]], length: int) -> Any:
    """An array shaped (groups, length, ...), or a dict of them where every result is a dict.

    Results that are not all numbers of one shape, or all text, come as an array of objects.
    """
    blocks = [(number, block) for number, group in enumerate(groups) for block in group]
    keys = [block.keys() for _, block in blocks]
    if keys[0] is not None and all(k is not None and set(k) == set(keys[0]) for k in keys):
        return {
            key: gather([[block.field(key) for block in group] for group in groups], length)
            for key in keys[0]
        }
    arrays: list[Any] = [block.array() for _, block in blocks]
    forms = {None if array is None else (array.shape[1:], array.dtype.kind == "U") for array in arrays}
    if len(forms) > 1 or None in forms:
        arrays = [np.fromiter(block.objects(), object, len(block.rows)) for _, block in blocks]
    result = np.empty((len(groups), length, *arrays[0].shape[1:]), np.result_type(*{a.dtype for a in arrays}))
    for (number, block), array in zip(blocks, arrays, strict=True):
        rows = block.rows
        result[number, slice(rows.start, rows.stop) if isinstance(rows, range) else rows] = array
    return result


def pick(draws: Any, index: Any) -> Any:
    """Index an array of draws, or each in a dict of them."""
    return (
        {key: pick(part, index) for key, part in draws.items()} if isinstance(draws, dict) else draws[index]
    )


def _is_rectangular(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_rectangular, value))
    return type(value) in (float, bool, Cells) or is_number(value)
