"""From a matrix of spins to a `Fit`, by any method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gnisi.ising.model import IsingModel
from gnisi.reconstruction import MAX_COVARIATES, MAX_VARIABLES, classical
from gnisi.reconstruction.amortized import graph_network
from gnisi.reconstruction.autocorrelation import variance_inflation
from gnisi.reconstruction.estimate import Estimate
from gnisi.reconstruction.notes import Note, table_notes
from gnisi.reconstruction.pairs import pair_indices, to_matrix, to_pairs
from gnisi.reconstruction.patterns import Patterns, Tallies, canonical_columns
from gnisi.reconstruction.posterior import Posterior
from gnisi.reconstruction.refinement import match_moments, maximize_likelihood
from gnisi.reconstruction.result import Fit
from gnisi.reconstruction.series import is_only_sorted, periods, untangled
from gnisi.reconstruction.weights import Weights, shipped_network
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError
from lazygraph.support.seeds import Seed, generator

METHODS = ("network", "pseudolikelihood", "inverse-covariance", "likelihood")

# What is said of a coupling when one of its columns never varies: it may exist, at any usual size.
_UNKNOWN_PROBABILITY, _UNKNOWN_SD, _UNKNOWN_ERROR = 0.25, 0.5, 30.0

# A series whose rows are worth less than this share of their number is fitted as so many. Above it the model
# would gain little, and many tables that are merely grouped would depend on the order of their rows.
_OVERFITTED = 2 / 3

_UNTUNED = Note("moments", (), "The model could not be tuned to the table's means and correlations.")
_SORTED = Note(
    "sorted", (), "The rows are sorted by their values, so they count as independent, not as a time series."
)
_ALL_COUPLED = Note(
    "all-coupled",
    (),
    "Every pair seems coupled, if only faintly, as under a common cause. So all edge probabilities are "
    "raised, and the selected edges are those whose sign is surest.",
)

Method = Callable[[Patterns, np.random.Generator], Estimate]
Refiner = Callable[[Estimate, Patterns, np.random.Generator], Estimate]


def reconstruct(
    spins: np.ndarray,
    names: Sequence[str] | None = None,
    *,
    method: str = "network",
    seed: Seed = 0,
    covariates: np.ndarray | None = None,
    time_series: bool | None = None,
    weights: Sequence[Weights] | None = None,
    refine: bool = True,
) -> Fit:
    """Fit an Ising model to `spins`: a row an observation, with ±1 for a value and 0 for a missing cell.

    `covariates` holds indicators or standardized numbers that shift the fields, row by row.
    `time_series` says whether consecutive rows are correlated, and None tests for it.
    `weights` are those of `load_network`, in place of the shipped ones.
    `refine=False` skips tuning the model to the table's moments, for refits that need only the edges.
    """
    spins, covariates = _checked(spins, covariates)
    estimator, refiner = _method(method, weights, covariates.shape[1] > 0)
    rng = generator(seed)
    names = IsingModel(np.zeros((spins.shape[1],) * 2), names=names).names
    with serial_blas():
        tallies = Tallies.of(spins)
        notes = list(table_notes(tallies, names, len(spins)))
        order, signs = canonical_columns(spins, tallies)
        columns = order[np.abs(tallies.means[order]) < np.sign(tallies.together.diagonal()[order])]
        estimate, effective_rows = None, float(len(spins))
        if len(columns) >= 2:
            canonical = (spins * signs).take(columns, axis=1)
            patterns = Patterns.of(canonical, covariates)
            centre = patterns.counts @ patterns.covariates / len(spins)
            patterns = replace(patterns, covariates=patterns.covariates - centre)
            wide = None
            if found := _series(spins, tallies.means, time_series, notes):
                inflation = variance_inflation(canonical, covariates - centre, patterns.tallies.means, found)
                fewer = _discounted(patterns, inflation)
                effective_rows = fewer.rows
                notes.append(_autocorrelated(len(spins), effective_rows))
                if effective_rows < _OVERFITTED * len(spins):
                    patterns = fewer
                else:  # With draws of its own, this leaves the model as it is for any order of the rows.
                    wide = estimator(fewer, generator(seed))
            estimate = estimator(patterns, rng)
            if refine and refiner is not None:
                estimate = refiner(estimate, patterns, rng)
            if not estimate.matches_moments:
                notes.append(_UNTUNED)
            if wide is not None:
                estimate = estimate.with_uncertainty_of(wide)
            if estimate.all_coupled and len(columns) > 2:
                notes.append(_ALL_COUPLED)
        whole = _in_table_order(estimate, columns, signs, tallies, covariates.shape[1])
    return Fit(
        IsingModel(to_matrix(whole.couplings), whole.fields, names=names),
        method,
        len(spins),
        effective_rows,
        tuple(notes),
        to_matrix(whole.probability),
        to_matrix(whole.unshrunk),
        to_matrix(whole.error),
        np.sqrt(whole.field_variance),
        whole.covariate_effects,
        whole.posterior,
    )


def _checked(spins: np.ndarray, covariates: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The inputs as arrays, without the rows that hold no observed cell."""
    spins = np.asarray(spins)
    if spins.ndim != 2 or spins.shape[1] < 2:
        raise InputError(
            f"a fit needs a table with at least two variables in its columns; got shape {spins.shape}"
        )
    if spins.shape[1] > MAX_VARIABLES:
        raise InputError(
            f"{spins.shape[1]:,} variables are more than the {MAX_VARIABLES:,} that a fit takes: pick some"
        )
    if spins.dtype.kind not in "if" or not ((spins == 1) | (spins == -1) | (spins == 0)).all():
        raise InputError("spins must be +1, -1, or 0 for a missing cell")
    covariates = np.empty((len(spins), 0)) if covariates is None else np.asarray(covariates, float)
    if covariates.ndim != 2 or len(covariates) != len(spins) or not np.isfinite(covariates).all():
        raise InputError(
            f"covariates must be a matrix of finite numbers with {len(spins):,} rows, like the spins"
        )
    if covariates.shape[1] > MAX_COVARIATES:
        raise InputError(
            f"{covariates.shape[1]:,} covariate columns are more than the {MAX_COVARIATES} that a fit takes"
        )
    observed = spins.any(axis=1)
    if not observed.any():
        raise InputError("the table has no observed cell")
    return spins.astype(np.int8, copy=False)[observed], covariates[observed]


def _method(
    name: str, weights: Sequence[Weights] | None, has_covariates: bool
) -> tuple[Method, Refiner | None]:
    if name not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {name!r}")
    if has_covariates and name not in METHODS[:2]:
        raise InputError(f"method {name!r} cannot adjust for covariates: use 'network' or 'pseudolikelihood'")
    if weights is not None and name != "network":
        raise InputError(f"weights belong to method 'network', not {name!r}")
    match name:
        case "network":
            rounds = shipped_network() if weights is None else weights
            # With covariates the model is not meant to reproduce the table, which mixes their levels.
            return partial(graph_network, rounds), None if has_covariates else match_moments
        case "likelihood":
            return classical.weak_pseudolikelihood, maximize_likelihood
        case "inverse-covariance":
            return classical.inverse_covariance, None
    return classical.pseudolikelihood, None


def _series(spins: np.ndarray, means: np.ndarray, stated: bool | None, notes: list[Note]) -> set[int]:
    """The periods at which rows follow one another in time: none, if they are independent."""
    if stated not in (None, True, False):
        raise InputError(f"time_series must be True, False or None; got {stated!r}")
    if stated is not None:
        return {1, *periods(spins, means)} if stated else set()
    alike = set(periods(spins, means))
    serial = {period for period in alike if not is_only_sorted(untangled(spins, period), means)}
    if 1 in alike and not serial:
        notes.append(_SORTED)
    return serial


def _autocorrelated(rows: int, worth: float) -> Note:
    return Note(
        "autocorrelated",
        (),
        f"Nearby rows are correlated, so the {rows:,} rows count as about {worth:,.0f}.",
    )


def _discounted(patterns: Patterns, inflation: np.ndarray) -> Patterns:
    """`patterns`, with each row counted at what it is worth to a usual pair."""
    usual = float(np.exp(np.log(to_pairs(inflation)).mean()))
    return replace(patterns, counts=patterns.counts / usual, inflation=inflation / usual)


def _in_table_order(
    estimate: Estimate | None, columns: np.ndarray, signs: np.ndarray, tallies: Tallies, covariates: int
) -> Estimate:
    """Undo the canonical order and coding, and fill in the columns that were left out for never varying."""
    size = len(signs)
    pairs = size * (size - 1) // 2
    seen, lean = tallies.together.diagonal(), tallies.sums.diagonal()
    up, down = (
        (seen + lean + 1) / 2,
        (seen - lean + 1) / 2,
    )  # With half a count added, a constant has a finite field.
    components = 1 if estimate is None else len(estimate.posterior.weights)
    whole = Estimate(
        couplings=np.zeros(pairs),
        fields=np.log(up / down) / 2,
        covariate_effects=np.zeros((covariates, size)),
        posterior=Posterior(
            np.full((components, pairs), _UNKNOWN_PROBABILITY / components),
            np.zeros((components, pairs)),
            np.full((components, pairs), _UNKNOWN_SD),
        ),
        probability=np.full(pairs, _UNKNOWN_PROBABILITY),
        unshrunk=np.zeros(pairs),
        error=np.full(pairs, _UNKNOWN_ERROR),
        field_variance=(1 / up + 1 / down) / 4,
    )
    if estimate is not None:
        first, second = (columns[ends] for ends in pair_indices(len(columns)))
        at, sign = to_matrix(np.arange(pairs))[first, second], signs[first] * signs[second]
        whole.couplings[at], whole.unshrunk[at] = estimate.couplings * sign, estimate.unshrunk * sign
        whole.probability[at], whole.error[at] = estimate.probability, estimate.error
        whole.posterior.weights[:, at], whole.posterior.sds[:, at] = (
            estimate.posterior.weights,
            estimate.posterior.sds,
        )
        whole.posterior.means[:, at] = estimate.posterior.means * sign
        whole.fields[columns], whole.field_variance[columns] = (
            estimate.fields * signs[columns],
            estimate.field_variance,
        )
        whole.covariate_effects[:, columns] = estimate.covariate_effects * signs[columns]
    blind = to_pairs((tallies.together == 0) | tallies.screened)
    whole.unshrunk[blind], whole.error[blind] = 0, _UNKNOWN_ERROR
    return whole
