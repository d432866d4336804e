"""What a comparison of two groups amounts to, in words."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from gnisi.analysis.measurement import ERROR_MARGIN
from gnisi.analysis.verdict import FEWEST_ROWS, Verdict, percent, typical_error
from gnisi.reconstruction.pairs import to_pairs
from lazygraph.support.wording import counted, listed

if TYPE_CHECKING:
    from gnisi.analysis.groups import GroupComparison

_LARGE_DIFFERENCE = 0.5


def judge_groups(both: "GroupComparison", fdr: float) -> Verdict:
    a, b = (listed([label]) for label in both.labels)
    sizes = f"The groups are {a} ({counted(both.first.rows, 'row')}) and {b} ({both.second.rows:,})."
    signs = np.sign(to_pairs(both.difference)[to_pairs(both.selected(fdr))])
    few = min(both.first.effective_rows, both.second.effective_rows) < FEWEST_ROWS
    # A lone difference is selected if its p-value is below fdr / pairs. This one is, four times in five.
    error = ERROR_MARGIN * float(np.hypot(typical_error(both.first), typical_error(both.second)))
    visible = error * (ndtri(0.8) - ndtri(fdr / 2 / len(to_pairs(both.difference))))
    reach = (
        f"At these sizes a typical coupling must differ by about {visible:.2g} to be found."
        if error <= 1
        else "At these sizes the data say next to nothing about a typical difference."
    )
    overall = "p < 0.001" if both.p_value < 0.001 else f"p = {both.p_value:.2g}"
    reasons = (
        f"A test of all pairs together gives {overall}.",
        reach,
        "Only couplings are compared, not how often each variable is active.",
    )
    rate = f"at a false-discovery rate of {percent(fdr)}"
    if len(signs):
        higher, lower = (signs > 0).sum(), (signs < 0).sum()
        split = f"The coupling is higher in {a} for {higher:,} of them, and in {b} for {lower:,}."
        return Verdict(
            f"The groups differ in {counted(len(signs), 'pair')}, {rate}.", (sizes, split, *reasons), few
        )
    if few:
        return Verdict("There is too little data to tell whether the groups differ.", (sizes, reach), True)
    if both.differs(fdr):
        return Verdict("The groups differ overall, but no single pair can be shown to.", (sizes, *reasons))
    if visible > _LARGE_DIFFERENCE:
        headline = "No pair can be shown to differ, but only a large difference would show."
        return Verdict(headline, (sizes, *reasons), wary=True)
    return Verdict(f"No pair can be shown to differ, {rate}.", (sizes, *reasons))
