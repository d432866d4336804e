"""Memo keys as integers. Equal keys get equal integers, in every process."""

import dataclasses
import enum
import hashlib
import math
import numbers
from typing import Any

import numpy as np

from lazygraph.programs.values import is_symbolic
from lazygraph.support.errors import ProgramError


def key_index(key: Any) -> int:
    """The index of the subtree that `key` owns. Small counts are their own index, and the rest are hashed."""
    if type(key) is not int:
        key = canonical(key)
    if type(key) is int and 0 <= key < 2**40:
        return key
    return int.from_bytes(hashlib.blake2b(_encode(key), digest_size=8).digest(), "little")


def fixed(key: Any) -> Any:
    """`key` with numbers in place of stand-ins, so that an entry never depends on how it was asked for."""
    if is_symbolic(key):
        return key.fixed()
    if isinstance(key, tuple) and not hasattr(key, "_fields"):
        return type(key)(map(fixed, key))
    return key


def canonical(key: Any) -> Any:
    """`key` as an int, bytes, or a tuple of these whose first element names its kind."""
    if is_symbolic(key):
        key = key.fixed()
    if isinstance(key, np.ndarray | np.generic):
        key = key.tolist()
    if isinstance(key, int):
        return int(key)
    if isinstance(key, str):
        return b"text", key.encode("utf-8", "surrogatepass")
    if isinstance(key, tuple | list):
        return b"tuple", *map(canonical, key)
    if isinstance(key, numbers.Number) and hasattr(key, "as_integer_ratio"):
        if key != key:
            raise ProgramError("NaN cannot be a memo key: it is not equal to itself")
        if key in (math.inf, -math.inf):
            return b"ratio", 1 if key == math.inf else -1, 0
        top, bottom = key.as_integer_ratio()
        return top if bottom == 1 else (b"ratio", top, bottom)
    if key is None:
        return (b"none",)
    if isinstance(key, bytes):
        return b"bytes", key
    if isinstance(key, frozenset | set):
        return b"set", *sorted(map(canonical, key), key=_encode)
    if isinstance(key, enum.Enum):
        return b"enum", canonical((type(key).__qualname__, key.name))
    if dataclasses.is_dataclass(key) and not isinstance(key, type):
        parts = [getattr(key, field.name) for field in dataclasses.fields(key) if field.compare]
        return b"record", canonical((type(key).__qualname__, *parts))
    raise ProgramError(
        f"a {type(key).__name__} cannot be a memo key: use numbers, text, None, enums, "
        "or tuples, sets or dataclasses of these"
    )


def _encode(key: Any) -> bytes:
    if type(key) is int:
        return b"i%x;" % key
    if type(key) is bytes:
        return b"b%x;%s" % (len(key), key)
    return b"(%s)" % b"".join(map(_encode, key))
