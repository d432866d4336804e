"""Every choice about how a table is read and coded."""

import math
import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

from lazygraph.support.errors import InputError, check_share

DEFAULT_QUANTILE = 0.25


@dataclass(frozen=True)
class Options:
    """The keywords of `read_table`, `fit` and `compare`. Each is also an option of the commands."""

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    quantile: float | None = None
    threshold: float | None = None
    bin_width: float | None = None
    variables_in_rows: bool = False
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "exclude", "adjust", "missing"):
            object.__setattr__(self, name, as_texts(getattr(self, name)))
        if self.quantile is not None:
            check_share("quantile", self.quantile)
        if self.threshold is not None:
            _check_number("threshold", self.threshold, -math.inf, math.inf, "a finite number")
        if self.bin_width is not None:
            _check_number("the bin width", self.bin_width, 0, math.inf, "a positive number")
        if self.quantile is not None and self.threshold is not None:
            raise InputError("give a quantile or a threshold, not both")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ','; got {self.decimal!r}")

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> Self:
        """Options from a caller's keywords, naming any that is misspelt."""
        known = [field.name for field in fields(cls)]
        if unknown := sorted(keywords.keys() - set(known)):
            raise InputError(f"unknown option {unknown[0]!r}; a table's options are {', '.join(known)}")
        return cls(**keywords)

    @property
    def sets_cut(self) -> bool:
        return self.quantile is not None or self.threshold is not None


def as_texts(value: Any) -> tuple[str, ...]:
    """One item or many as a tuple of text. A path stands for a list file, as `@path` does."""
    if value is None:
        return ()
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(f"@{os.fspath(item)}" if isinstance(item, os.PathLike) else str(item) for item in items)


def _check_number(name: str, value: object, low: float, high: float, rule: str) -> None:
    if not (isinstance(value, numbers.Real) and low < float(value) < high):
        raise InputError(f"{name} must be {rule}; got {value!r}")
