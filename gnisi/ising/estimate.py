"""A number that carries its standard error."""

from typing import Self


class Estimate(float):
    """A float with a `.stderr`, which is 0 if it is exact. Arithmetic on it gives plain floats."""

    stderr: float

    def __new__(cls, value: float, stderr: float = 0.0) -> Self:
        estimate = super().__new__(cls, value)
        estimate.stderr = float(stderr)
        return estimate

    def __repr__(self) -> str:
        return f"{self} ± {self.stderr:.2g}" if self.stderr else str(self)

    def __str__(self) -> str:
        return repr(float(self))  # Written to a file, it must read back as a number.
