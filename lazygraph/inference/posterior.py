"""The result of `mh`."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lazygraph.engines.draws import pick
from lazygraph.engines.structure import flatten, is_number
from lazygraph.inference.diagnostics import effective_size, r_hat, standard_error
from lazygraph.support.errors import InputError, import_extra

if TYPE_CHECKING:
    import pandas as pd

MAX_R_HAT = 1.05
MIN_ESS = 100
_CHECKED_DRAWS = 4_096  # For the automatic check, longer chains are thinned to this.
_CHECKED_VARIABLES = 200


class ConvergenceWarning(UserWarning):
    """The chains disagree, or hold too few independent draws, so the result may be wrong."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws shaped (chains, draws, ...), or a dict of them where the model returns a dict."""

    draws: Any = field(repr=False)
    log_weights: np.ndarray = field(repr=False)
    acceptance: float
    off_tape: str | None
    monitor: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def engine(self) -> str:
        """Which engine ran: "tape" or "reference". `off_tape` names the line that kept it off the tape."""
        return "reference" if self.off_tape else "tape"

    @property
    def best(self) -> Any:
        """The draw with the highest score."""
        return pick(self.draws, np.unravel_index(self.log_weights.argmax(), self.log_weights.shape))

    @property
    def converged(self) -> bool:
        """Whether the results and the log weight all have R-hat at most 1.05 and 100 effective draws."""
        return self.doubt is None

    @cached_property
    def doubt(self) -> str | None:
        """Why the run does not count as converged, if it does not."""
        verdict = "the run has not converged: {}. Ask for more draws or a longer warm-up"
        if self.log_weights.size < MIN_ESS or self.log_weights.shape[1] < 4:
            return verdict.format("it is too short to tell")
        if not self.acceptance:
            return verdict.format("no proposal was accepted")
        stride = -(-self.log_weights.shape[1] // _CHECKED_DRAWS)
        variables = itertools.islice(self.variables(stride), _CHECKED_VARIABLES)
        for name, x in [*variables, ("the log weight", self.log_weights[:, ::stride])]:
            x = x.astype(float)
            if not np.isfinite(x).all() or np.ptp(x) <= 1e-12 * abs(x).max():  # Constant, but for rounding.
                continue
            spread, size = r_hat(x), effective_size(x)
            if spread > MAX_R_HAT or size < MIN_ESS:
                return verdict.format(f"{name} has R-hat {spread:.2f} and {size:.0f} effective draws")
        return None

    def variables(self, stride: int = 1) -> Iterator[tuple[str, np.ndarray]]:
        """Each scalar in the result, by name, shaped (chains, draws). Text gives one for each label."""
        monitored = self.draws if self.monitor is None else {key: self.draws[key] for key in self.monitor}
        for name, draws in _named(monitored):
            draws = _numbers(draws[:, ::stride]) if draws.dtype == object else draws[:, ::stride]
            if draws.dtype.kind == "U":
                yield from ((f"{name} = {label}", draws == label) for label in np.unique(draws))
            else:
                for index in np.ndindex(draws.shape[2:]):
                    yield f"{name}{list(index) or ''}", draws[(..., *index)]

    def summary(self) -> "pd.DataFrame":
        """A table with a row for each scalar: mean, sd, quantiles, Monte Carlo error, ESS and R-hat."""
        import pandas as pd

        rows = {}
        for name, x in self.variables():
            x = x.astype(float)
            quantiles = np.quantile(x, [0.05, 0.5, 0.95])
            rows[name] = [x.mean(), x.std(), *quantiles, standard_error(x), effective_size(x), r_hat(x)]
        return pd.DataFrame.from_dict(
            rows, "index", columns=["mean", "sd", "5%", "50%", "95%", "mcse", "ess", "r_hat"]
        )

    def plot(self, *names: str) -> Any:
        """A figure with the trace and the histogram of each named row of `summary`, or of its first eight."""
        from lazygraph.plots.charts import overview

        variables = dict(self.variables() if names else itertools.islice(self.variables(), 8))
        if missing := set(names) - set(variables) or not variables:
            raise InputError(f"the result has no number to plot under {missing if names else 'any name'}")
        return overview({name: variables[name] for name in names or variables})

    def to_arviz(self) -> Any:
        """The numeric results as ArviZ data, with the log weight among the sample statistics."""
        arviz = import_extra("arviz", "arviz")
        posterior = {name: draws for name, draws in _named(self.draws) if draws.dtype.kind in "biuf"}
        groups = {"posterior": posterior, "sample_stats": {"log_weight": self.log_weights}}
        return arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)


def _numbers(draws: np.ndarray) -> np.ndarray:
    """The numbers inside records and nested lists, along a last axis: as many as every draw has."""
    rows = []
    for value in draws.flat:
        leaves = [np.ravel(leaf)[:_CHECKED_VARIABLES] for leaf in flatten(value)[1] if is_number(leaf)]
        if not leaves:
            return np.zeros((*draws.shape, 0))
        rows.append(np.concatenate(leaves, dtype=float, casting="unsafe"))
    width = min(map(len, rows))
    return np.reshape([row[:width] for row in rows], (*draws.shape, width))


def _named(draws: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(draws, dict):
        for key, part in draws.items():
            yield from _named(part, f"{name}.{key}" if name else str(key))
    else:
        yield name or "value", draws
