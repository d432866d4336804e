"""What a fit and its check amount to, in words."""

from dataclasses import dataclass

import numpy as np

from gnisi.analysis.heldout import FITTED, INDEPENDENT, PSEUDOLIKELIHOOD, Check, Score
from gnisi.analysis.statistics import MOMENTS
from gnisi.reconstruction.result import Fit
from lazygraph.support.wording import counted, joined

# Below this many independent rows, even a coupling of 0.5 between balanced variables is under three errors.
FEWEST_ROWS = 30
# A typical standard error above this hides couplings of 0.3, which count as strong in most fields.
LARGEST_ERROR = 0.12


@dataclass(frozen=True)
class Verdict:
    """A `headline`, the sentences that support it, and whether the reader should be `wary`."""

    headline: str
    reasons: tuple[str, ...]
    wary: bool = False

    def __str__(self) -> str:
        return " ".join((self.headline, *self.reasons))


def judge(fit: Fit, check: Check | None, fdr: float) -> Verdict:
    size = len(fit.names)
    edges = int(fit.selected(fdr).sum()) // 2
    found = f"{counted(edges, 'edge')} among {size:,} variables at a false-discovery rate of {percent(fdr)}"
    error = typical_error(fit)
    predicts = check is not None and check.scores[INDEPENDENT].outcome > 0
    if fit.effective_rows < FEWEST_ROWS or (not edges and not predicts and error > LARGEST_ERROR):
        reasons = (
            f"With {counted(fit.rows, 'usable row')} of {size:,} variables, {_blur(error)}.",
            "A missing edge does not mean that two variables are unrelated"
            + (f", and the {counted(edges, 'edge')} shown should be taken as guesses." if edges else "."),
        )
        return Verdict("There is too little data to tell which variables are coupled.", reasons, wary=True)
    evidence = _evidence(check) if check else ("The model was not checked on held-out rows.",)
    if not edges and predicts:
        headline = "The variables depend on each other, but no single edge can be told from chance."
        return Verdict(headline, evidence, wary=True)
    if not edges:
        bound = f"A coupling larger than about {4 * error:.2g} would probably have shown."
        return Verdict(f"No evidence of couplings: {found}.", (bound, *evidence))
    if check is None:
        return Verdict(f"Found {found}.", evidence)
    if not predicts:
        return Verdict(f"Weak evidence for a network: {found}.", evidence, wary=True)
    missed = {statistic.name for statistic in check.statistics if not statistic.reproduced_by(FITTED)}
    if not missed:
        return Verdict(f"The data support a network: {found}.", evidence)
    # A pairwise model can always match means and pair moments, so missing those is the fit's own failing.
    caveat = (
        "the model fits them only roughly" if missed & set(MOMENTS[:2]) else "pairs do not explain everything"
    )
    return Verdict(f"The data support a network, though {caveat}: {found}.", evidence, wary=True)


def typical_error(fit: Fit) -> float:
    """The median standard error of a coupling between variables that vary."""
    blank = {name for note in fit.notes if note.kind in ("constant", "unobserved") for name in note.variables}
    at = [k for k, name in enumerate(fit.names) if name not in blank]
    errors = fit.standard_error[np.ix_(at, at)][np.triu_indices(len(at), 1)]
    return float(np.median(errors)) if len(errors) else np.inf


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _blur(error: float) -> str:
    if error > 1:
        return "the data say next to nothing about a typical coupling"
    return f"the data fix a typical coupling only to within ±{2 * error:.2g}"


def _evidence(check: Check) -> tuple[str, ...]:
    words = {1: "better than", 0: "about as well as", -1: "worse than"}
    independent, baseline = check.scores[INDEPENDENT], check.scores[PSEUDOLIKELIHOOD]
    sentences = [
        f"On {counted(check.rows, 'held-out row')} the model predicts {words[independent.outcome]} "
        f"independent variables do ({_gain(independent)} in {check.measure} a row)"
        + (
            f", and {words[baseline.outcome]} a pseudolikelihood fit ({_gain(baseline)})."
            if baseline.stderr
            else "."
        )
    ]
    good = [s.name for s in check.statistics if s.reproduced_by(FITTED)]
    bad = [s.name for s in check.statistics if not s.reproduced_by(FITTED)]
    if good:
        but = f", but not their {joined(bad)}" if bad else ""
        sentences.append(f"Within sampling error it matches their {joined(good)}{but}.")
    else:
        sentences.append(f"It does not match their {joined(bad)}.")
    if not check.converged:
        sentences.append("The sampler had not settled on this model, so that comparison is rough.")
    return tuple(sentences)


def _gain(score: Score) -> str:
    """To the second significant digit of its error."""
    digits = int(np.clip(1 - np.floor(np.log10(score.stderr + 1e-12)), 0, 6))
    return f"{score.gain:+.{digits}f} ± {score.stderr:.{digits}f}"
