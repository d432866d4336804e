"""Turning what users pass into clean arrays, or saying what is wrong with it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from gnisi.ising.system import Cells, Couplings, Floats
from lazygraph.support.errors import InputError

LARGEST_PARAMETER = 1e12  # Over the temperature. Kernels square sums of these in single precision.
MOST_SPINS = 10**8
MOST_CELLS = 2**31  # In any one array that is asked for.


def numbers(name: str, value: Any) -> Floats:
    """`value` as a new array of floats."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            return np.array(array, dtype=float)
        problem = f"it holds {'text' if array.dtype.kind in 'SU' else array.dtype}"
    except (TypeError, ValueError, OverflowError) as error:
        problem = str(error)
    raise InputError(f"{name} must be an array of real numbers, with rows of equal length: {problem}")


def one_number(name: str, value: Any) -> float:
    """`value` as a finite float."""
    try:
        number = np.nan if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f"{name} must be a finite number; got {value!r:.40}")
    return number


def positive(name: str, value: Any) -> float:
    """`value` as a positive, finite float."""
    if (number := one_number(name, value)) <= 0:
        raise InputError(f"{name} must be positive; got {number:g}")
    return number


def within_memory(what: str, *shape: int, most: int = MOST_CELLS) -> None:
    """Refuse an array that no usual machine could hold."""
    if np.prod(shape, dtype=object) > most:
        size = " × ".join(f"{length:,}" for length in shape)
        raise InputError(
            f"{what} would hold {size} numbers, past the limit of {most:,}: ask for fewer at once"
        )


def check_couplings(value: Any) -> Couplings:
    """A copy of a square, finite, symmetric matrix with a zero diagonal. A sparse one stays sparse."""
    matrix: Any = value if sparse.issparse(value) else numbers("couplings", value)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not 0 < matrix.shape[0] <= MOST_SPINS:
        raise InputError(
            f"couplings must be a square matrix of 1 to {MOST_SPINS:,} rows; got shape {matrix.shape}"
        )
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.data = numbers("couplings", matrix.data)
        matrix.sum_duplicates()
    if not np.isfinite(stored(matrix)).all():
        entries = sparse.coo_array(matrix)
        k = np.isfinite(entries.data).argmin()
        raise InputError(
            f"couplings must be finite; couplings[{entries.row[k]}, {entries.col[k]}] is {entries.data[k]}"
        )
    if (diagonal := matrix.diagonal()).any():
        i = np.flatnonzero(diagonal)[0]
        raise InputError(
            f"couplings[{i}, {i}] is {diagonal[i]:g}, but a spin cannot be coupled to itself: "
            "set the diagonal to zero, and pass single-spin terms as fields"
        )
    if stored(matrix != matrix.T).any():
        matrix = _without_rounding(matrix)
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
        matrix.sort_indices()
    return matrix


def _without_rounding(matrix: Couplings) -> Couplings:
    """The symmetric part of `matrix`, provided that the rest is no more than rounding error."""
    excess = abs(matrix / 2 - matrix.T / 2) - 1e-6 * abs(matrix)
    if excess.max() > 1e-10 * abs(matrix).max():
        i, j = divmod(int(excess.argmax()), matrix.shape[0])
        raise InputError(
            f"couplings must be symmetric; couplings[{i}, {j}] is {matrix[i, j]:g} but "
            f"couplings[{j}, {i}] is {matrix[j, i]:g}. If each pair is given once, pass J + J.T"
        )
    return matrix / 2 + matrix.T / 2


def stored(matrix: Couplings) -> Floats:
    """The values that `matrix` stores."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def check_fields(value: Any, size: int) -> Floats:
    """One finite field a spin. None means zeros, and a single number serves all."""
    fields = numbers("fields", 0.0 if value is None else value)
    if fields.shape not in ((), (size,)):
        raise InputError(
            f"fields must hold one number for each of the {size:,} spins; got shape {fields.shape}"
        )
    fields = np.full(size, fields)
    if not np.isfinite(fields).all():
        i = np.isfinite(fields).argmin()
        raise InputError(f"fields must be finite; fields[{i}] is {fields[i]}")
    return fields


def check_names(value: Iterable[Any], size: int | None) -> tuple[str, ...]:
    """One distinct name a spin."""
    if isinstance(value, str | bytes | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"names must be a list, with one name a spin; got {value!r:.40}")
    names = tuple(map(str, value))
    if size is not None and len(names) != size:
        raise InputError(f"there are {len(names):,} names for {size:,} spins")
    if len(set(names)) < len(names):
        raise InputError(f"names must differ; {Counter(names).most_common(1)[0][0]!r:.60} is repeated")
    return names


def check_spins(value: Any) -> Cells:
    """Spins given as ±1, 0/1 or booleans, as ±1. A missing cell (NaN, or masked) becomes 0."""
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(float), np.nan)
    elif hasattr(value, "iloc"):  # pandas has a missing value of its own.
        value = np.where(value.isna(), np.nan, value.to_numpy())
    cells = value if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" else numbers("spins", value)
    up, down, zero = cells == 1, cells == -1, cells == 0
    if not (known := up | down | zero | (cells != cells)).all():
        at = np.argwhere(np.atleast_1d(~known))[0]
        raise InputError(
            f"spins must be ±1, 0/1 or booleans; got {np.atleast_1d(cells)[*at]:g} at {at.tolist()}"
        )
    if down.any() and zero.any():
        raise InputError(
            "spins hold both 0 and −1: code them as ±1 or as 0/1, and mark missing cells with NaN"
        )
    return np.asarray(up, np.int8) - np.asarray(down | zero, np.int8)


def label_order(labels: Iterable[Any], names: Iterable[Any]) -> list[int]:
    """Where each name is among some pandas labels. Labels unrelated to the names keep their order.

    Letter case and surrounding spaces count only where they tell two labels or two names apart.
    """
    labels, names = list(map(str, labels)), list(map(str, names))
    folded = {text: text.strip().casefold() for text in labels + names}
    position = {label: k for k, label in enumerate(labels)}
    if all(len({folded[text] for text in texts}) == len(texts) for texts in (labels, names)):
        loosely = {folded[label]: k for label, k in position.items()}
        position = {name: loosely[folded[name]] for name in names if folded[name] in loosely}
    absent = [name for name in names if name not in position]
    if len(absent) == len(names) or len(labels) != len(names):  # A wrong length has its own message.
        return list(range(len(labels)))
    if absent:
        raise InputError(
            f"the labels match some of the spins' names, but there is no column {absent[0]!r:.60}"
        )
    return [position[name] for name in names]


def align_labels(couplings: Any, fields: Any, names: Any) -> tuple[Any, Any, Any]:
    """Put pandas parameters in one order. Without `names`, a DataFrame's columns give them."""
    if hasattr(couplings, "columns") and hasattr(couplings, "iloc"):
        names = couplings.columns if names is None else names
    if names is None or not (hasattr(couplings, "iloc") or hasattr(fields, "iloc")):
        return couplings, fields, names
    names = check_names(names, None)

    def ordered(value: Any) -> Any:
        if not hasattr(value, "iloc"):
            return value
        return value.to_numpy()[np.ix_(*(label_order(axis, names) for axis in value.axes))]

    return ordered(couplings), ordered(fields), names


def check_held(held: Mapping[Any, Any], names: tuple[str, ...]) -> Cells:
    """A value for every spin: ±1 where `held` gives one, by name or else by position, and 0 elsewhere."""
    if not isinstance(held, Mapping):
        raise InputError(f"give the fixed spins as a dict from name or position to value; got {held!r:.40}")
    position = {name: i for i, name in enumerate(names)}
    numbered = any(name.isdecimal() for name in names)  # Then a number is a name, never a position.
    result = np.zeros(len(names), np.int8)
    for key, value in held.items():
        if isinstance(key, Integral) and not numbered and 0 <= int(key) < len(names):
            i = int(key)
        elif (i := position.get(str(key), -1)) < 0:
            raise InputError(
                f"the model has no spin {key!r:.60}; its names begin {', '.join(names[:5]):.200}"
            )
        if result[i]:
            raise InputError(f"spin {names[i]!r:.60} is fixed twice")
        if np.ndim(value) or value not in (1, -1, 0):
            raise InputError(f"spin {names[i]!r:.60} must be fixed at 1, or at −1 or 0; got {value!r:.40}")
        result[i] = 1 if value == 1 else -1
    return result
