"""The methods paragraph: what was done, in the words of a paper."""

from importlib.metadata import version

from gnisi.analysis.groups import OVERALL_SHARE, GroupComparison
from gnisi.analysis.heldout import Check
from gnisi.analysis.measurement import ERROR_MARGIN
from gnisi.analysis.result import TableFit
from gnisi.analysis.verdict import percent
from gnisi.tables.cutting import Cut
from gnisi.tables.spins import SpinTable
from lazygraph.support.wording import counted, listed

CONVENTION = "p(s) ∝ exp(Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ) over pairs i < j, with s = +1 for active and −1 for inactive"

_ESTIMATORS = {
    "network": "a graph neural network, trained on simulated Ising models, that turns pseudolikelihood "
    "statistics into a posterior for each coupling",
    "pseudolikelihood": "ridge pseudolikelihood, with the penalty set by the marginal likelihood",
    "inverse-covariance": "the inverse of the covariance matrix (naive mean field)",
    "likelihood": "maximum likelihood",
}


def fit_methods(fit: TableFit, check: Check | None, cuts: list[Cut], fdr: float, level: float) -> str:
    sentences = [
        _data(fit.table),
        f"We fitted an Ising model, {_model(fit)}",
        f"We report {percent(level)} posterior intervals, and the edges that hold the expected "
        f"false-discovery rate to {percent(fdr)}. A node's strength is the sum of its absolute couplings.",
    ]
    if fit.effective_rows < fit.rows:
        sentences.append(
            f"Consecutive observations were correlated, so we counted them as about "
            f"{fit.effective_rows:,.0f} independent ones."
        )
    if check:
        sentences.append(
            f"To check the model we held out {check.design}, and compared its {check.measure}, its moments "
            "of order one to three and its count of active variables on them with those of an independent "
            "model and of a ridge pseudolikelihood fit."
        )
    if cuts:
        sentences.append(f"We repeated the fit at {' and at '.join(map(str, cuts))}.")
    return " ".join(sentences)


def group_methods(comparison: GroupComparison, fdr: float, level: float) -> str:
    (a, b), first = comparison.labels, comparison.first
    return (
        f"{_data(comparison.table)} To {a} ({first.rows:,} observations) and to {b} "
        f"({comparison.second.rows:,}) we fitted separate Ising models, {_model(first)} For each pair we "
        f"took the difference of the two unshrunk couplings, with their errors added in quadrature and "
        f"widened by {percent(ERROR_MARGIN - 1)}. We report {percent(level)} normal intervals, and the pairs "
        f"that differ at a false-discovery rate of {percent(fdr)} by the Benjamini–Hochberg procedure. "
        "We also tested all pairs together, by the sum of their squared standardized differences against a "
        f"scaled χ² distribution, at the {percent(OVERALL_SHARE * fdr)} level."
    )


def _data(table: SpinTable) -> str:
    rows, variables = table.spins.shape
    text = f"We analysed {counted(rows, 'observation')} of {counted(variables, 'variable')}."
    if table.bin_width:
        text += f" Each was a time bin of width {table.bin_width:g}, with a unit active if it fired there."
    if graded := table.graded:
        which = "Each variable" if len(graded.positions) == variables else "Each non-binary variable"
        text += f" {which} was {graded.rule()}, and inactive otherwise."
    if table.covariates is not None:
        text += f" The fields were allowed to depend on {listed(table.adjusted)}."
    if table.missing:
        text += f" Rows with missing values ({counted(table.missing, 'cell')}) were kept."
    return text


def _model(fit: TableFit) -> str:
    return (
        f"{CONVENTION}, with gnisi (lazygraph {version('lazygraph')}, seed {fit.settings.seed.entropy}). "
        f"Couplings were estimated by {_ESTIMATORS[fit.method]}."
    )
