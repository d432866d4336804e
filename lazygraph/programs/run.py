"""One run of a program: the sites that it reads, and the weight that it gathers.

`Run` is the meaning of the language. The tape engine's tracer overrides its methods to record them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lazygraph.programs.keys import fixed, key_index
from lazygraph.programs.noise import hold, normal_at
from lazygraph.support.errors import ProgramError

if TYPE_CHECKING:
    from lazygraph.programs.lazy import Memo, Stream

MAX_SITES = 10_000_000

Site = tuple[float, float, float]  # z, and the loc and scale of the draw loc + scale × z


class Impossible(BaseException):
    """Ends a run at its first zero weight. It is not an Exception, so that programs do not catch it."""


class Run:
    """Reads sites from `given` where they are there, and fresh under `key` where they are not.

    With `holding`, a given normal draw keeps its value when its mean or sd has changed, and `log_ratio`
    gathers the change in those draws' log density. A run that no chain or tape will start from need not
    `keep_sites`, which lets it read many of them in bulk.
    """

    def __init__(
        self,
        key: int,
        given: Mapping[int, Site] | None = None,
        holding: bool = False,
        keep_sites: bool = True,
    ) -> None:
        self.key = key
        self.given = given or {}
        self.holding, self.keep_sites = holding, keep_sites
        self.sites: dict[int, Site] = {}
        self.log_weight = 0.0
        self.log_ratio = 0.0
        self.scores_passed = 0
        self.has_memos = False

    def normal(self, address: int, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        """Draw from Normal(loc, scale) at `address`: the one source of randomness."""
        old = self.given.get(address)
        if old is None:
            z = normal_at(self.key, address)
            if len(self.sites) >= MAX_SITES:
                raise ProgramError(
                    f"one run drew over {MAX_SITES:,} random numbers: is it endless, or too large?"
                )
        elif self.holding and (loc != old[1] or scale != old[2]):
            z, change = hold(*old, loc, scale)
            self.log_ratio += change
        else:
            z = old[0]
        self.sites[address] = (z, loc, scale)
        return loc + scale * z

    def weigh(self, log_weight: Any) -> None:
        """Add to the run's log weight."""
        if log_weight == -math.inf:
            self.log_weight = -math.inf
            raise Impossible
        if not log_weight < math.inf:
            raise ProgramError(f"a log score is {log_weight}: it must be a number or −∞")
        self.log_weight += float(log_weight)
        self.scores_passed += 1

    def demand(self, holds: Any) -> None:
        """Give the run zero weight unless `holds`."""
        Run.weigh(self, 0.0 if holds else -math.inf)

    def look_up(self, memo: "Memo[Any]", key: Any) -> Any:
        """The entry of a memoized function."""
        key = key if type(key) is int else fixed(key)
        return memo.entry(key_index(key), key)

    def rank(self, stream: "Stream[Any]", x: Any) -> Any:
        """The index of the first element of `stream` above `x`."""
        return stream.scan(x)

    def collection(self, items: list[Any]) -> list[Any]:
        """The list that `replicate` returns."""
        return items

    def pair_matrix(self, function: Callable[[Any, Any], Any], items: Sequence[Any]) -> Any:
        """The symmetric matrix of `function(items[i], items[j])` for i > j, with zeros on the diagonal."""
        rows = [np.array([function(v, w) for w in items[:i]]) for i, v in enumerate(items) if i]
        matrix = np.zeros((len(items), len(items)), np.result_type(bool, *{row.dtype for row in rows}))
        for i, row in enumerate(rows, 1):
            matrix[i, :i] = matrix[:i, i] = row
        return matrix
