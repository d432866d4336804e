"""Which edges survive when the graded variables are cut elsewhere."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gnisi.analysis.refitting import Settings
from gnisi.reconstruction.result import Fit
from gnisi.tables.cutting import Cut
from gnisi.tables.kinds import MOST_STEPS
from gnisi.tables.spins import GradedValues, SpinTable
from lazygraph.support.parallel import parallel_map

if TYPE_CHECKING:
    import pandas as pd

_QUARTILES = (0.25, 0.5, 0.75)


def other_cuts(graded: GradedValues) -> list[Cut]:
    """The steps of a scale next to its threshold. Otherwise two quartiles, not the one nearest the cut."""
    cut = graded.cut
    if cut.threshold is not None:
        steps = np.unique(graded.values[~np.isnan(graded.values)])
        if len(steps) <= MOST_STEPS:
            own = np.searchsorted(steps, cut.threshold, side="right") - 1
            return [Cut(threshold=float(steps[k])) for k in (own - 1, own + 1) if 0 <= k < len(steps) - 1]
    share = float(np.mean(graded.spins(cut) < 0)) if cut.quantile is None else cut.quantile
    nearest = min(_QUARTILES, key=lambda quartile: abs(quartile - share))
    return [Cut(quantile=quartile) for quartile in _QUARTILES if quartile != nearest]


def edges_across_cuts(
    fit: Fit, table: SpinTable, settings: Settings, cuts: list[Cut], fdr: float
) -> "pd.DataFrame":
    """The fit's edges, strongest first, with their coupling at each other cut and whether it finds them."""
    import pandas as pd

    i, j = np.nonzero(np.triu(fit.selected(fdr)))
    order = np.argsort(-np.abs(fit.model.couplings[i, j]), kind="stable")
    i, j, names = i[order], j[order], np.array(fit.names, object)
    own = fit.model.couplings[i, j]
    frame = pd.DataFrame({"source": names[i], "target": names[j], "coupling": own})
    survived = np.zeros(len(i), int)
    for cut, other in zip(cuts, parallel_map(partial(_refit, table, settings), cuts), strict=True):
        frame[f"coupling_{cut.key}"] = other.model.couplings[i, j]
        found = other.selected(fdr)[i, j] & (own * other.model.couplings[i, j] > 0)
        frame[f"found_{cut.key}"] = found
        survived += found
    return frame.assign(survived=survived)


def _refit(table: SpinTable, settings: Settings, cut: Cut) -> Fit:
    return settings.fit(table, spins=table.recut(cut))
