"""A coded table: the spins, and the account of how they came about."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gnisi.tables.codings import Coding
from gnisi.tables.covariates import Adjustment
from gnisi.tables.cutting import Cut
from lazygraph.support.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Account:
    """What was read, how it was coded and what was left out, as phrases."""

    source: str
    read: tuple[str, ...]
    coded: tuple[str, ...]
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class GradedValues:
    """The numbers behind the variables at `positions`, kept so that other cuts can be tried."""

    positions: np.ndarray
    columns: tuple[np.ndarray, ...]
    cut: Cut
    within: Adjustment | None = None
    tied: tuple[int, ...] = ()
    """The `columns` that have too many ties to be cut `within` anything."""

    @property
    def values(self) -> np.ndarray:
        """One row a sample."""
        return np.stack(self.columns).T

    def rule(self) -> str:
        """When a variable is active, in words."""
        rule = f"active above {self.cut}" + ("" if self.cut.quantile is None else " of its values")
        if self.within and self.within.factors:
            rule += f" within each {' and '.join(listed([factor.name]) for factor in self.within.factors)}"
        if self.within and self.within.measurements:
            rule += f", after removing its trend in {listed(c.name for c in self.within.measurements)}"
        return rule + (" (or of all rows, if it has many ties)" if self.tied else "")

    def thresholds(self) -> list[float]:
        """Each variable's cut as a number, where it is the same in every row."""
        return [self.cut.threshold_for(column) for column in self.columns]

    def spins(self, cut: Cut) -> np.ndarray:
        if self.within is None:
            return np.stack([cut.spins(column) for column in self.columns]).T
        spins = self.within.cut_within(self.values, cut)
        for k in self.tied:
            spins[:, k] = cut.spins(self.columns[k])
        return spins


@dataclass(frozen=True, eq=False, repr=False)
class SpinTable:
    """One row a sample and one column a variable: +1 is active, -1 inactive and 0 missing.

    A variable has one of the `codings`, or None if it is `graded`. `covariates` are regressors for the fit,
    where the cut has not already removed what is `adjusted` for.
    Print the table to see what was read, how it was coded and what was left out.
    """

    names: tuple[str, ...]
    spins: np.ndarray
    account: Account
    codings: tuple[Coding | None, ...]
    graded: GradedValues | None = None
    covariates: np.ndarray | None = None
    adjusted: tuple[str, ...] = ()
    bin_width: float | None = None

    @property
    def missing(self) -> int:
        """The number of missing cells."""
        return int(self.spins.size - np.count_nonzero(self.spins))

    def recut(self, cut: Cut) -> np.ndarray:
        """The spins that another cut would give."""
        spins = self.spins.copy()
        if self.graded is not None:
            spins[:, self.graded.positions] = self.graded.spins(cut)
        return spins

    def to_pandas(self) -> "pd.DataFrame":
        """The spins as ±1, with NaN for missing."""
        import pandas as pd

        return pd.DataFrame(with_nan(self.spins), columns=list(self.names))

    def summary(self) -> dict[str, tuple[str, ...]]:
        """The account, under four headings."""
        rows, variables = self.spins.shape
        using = f"{counted(rows, 'row')} of {counted(variables, 'variable')}"
        using += f", with {counted(self.missing, 'missing cell')}" if self.missing else ""
        if variables > rows and "variables in rows" not in self.account.read:
            using += ". If those rows are really the variables, pass --variables-in-rows"
        return {
            "Read": (f"{self.account.source}: {'; '.join(self.account.read)}",),
            "Coded": self.account.coded,
            "Left out": self.account.left_out or ("nothing",),
            "Using": (using,),
        }

    def __repr__(self) -> str:
        lines = (f"{heading}: {phrase}" for heading, phrases in self.summary().items() for phrase in phrases)
        wrap = textwrap.TextWrapper(
            110, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(map(wrap.fill, lines))


def with_nan(spins: np.ndarray) -> np.ndarray:
    """Spins as the public functions take them: floats, with NaN for missing."""
    return np.where(spins == 0, np.float32(np.nan), spins)
