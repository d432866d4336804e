"""Loops over all pairs of a list. The tape traces their body once, so moving one item costs O(n)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lazygraph.programs.core import current
from lazygraph.programs.values import is_symbolic


def pair_matrix(function: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
    """The symmetric matrix of `function(items[i], items[j])` for i > j, with zeros on the diagonal."""
    return current("pair_matrix").run.pair_matrix(function, items)


def pair_sum(matrix: Any, data: np.ndarray, term: Callable[[Any, Any], Any]) -> Any:
    """The sum over i > j of `term(matrix[i, j], data[i, j])`. `term` must work elementwise on arrays too."""
    if is_symbolic(matrix) and hasattr(matrix, "pair_sum"):
        return matrix.pair_sum(data, term)
    total = 0
    for start in range(1, len(data), 128):  # By bands of rows, so that temporaries stay small.
        rows, columns = np.nonzero(np.tri(min(128, len(data) - start), len(data), start - 1, dtype=bool))
        total = total + term(matrix[rows + start, columns], data[rows + start, columns]).sum()
    return total
