"""Coupling error and held-out likelihood of `gnisi.fit`, beside scikit-learn and glmnet.

The first run takes about a quarter of an hour, nearly all of it the peers', whose answers are then cached.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import gnisi
from benchmarks.harness import Row
from benchmarks.reconstruction_cases import FAMILIES, Case, cases
from benchmarks.reconstruction_peers import PEERS, has_glmnet, peer_fit
from benchmarks.reconstruction_tables import real_tables
from gnisi.reconstruction.pairs import to_pairs
from gnisi.reconstruction.reconstruct import reconstruct

_BETTER = "better of cross-validated L1 and L2"
_MSE = "coupling MSE × 1000"


def run(data: Path | None) -> Iterator[Row]:
    yield from coupling_error()
    yield from more_rows()
    if data is not None:
        yield from reference_problems(data / "ising")
        yield from held_out_likelihood(data / "tables")


def _mse(couplings: np.ndarray, truth: np.ndarray) -> float:
    return 1000 * float(np.mean(to_pairs(couplings - truth) ** 2))


def coupling_error() -> Iterator[Row]:
    """Geometric means over the cases of each family and of larger groups, and the worst case."""
    every, glmnet = list(cases()), has_glmnet()
    ours, better, ebic = np.zeros((3, len(every)))
    for index, case in enumerate(every):
        spins, truth = case.spins(), case.model().couplings
        ours[index] = _mse(reconstruct(spins).model.couplings, truth)
        better[index] = min(_mse(peer_fit(name, spins), truth) for name in ("L1", "L2"))
        ebic[index] = _mse(peer_fit("glmnet", spins), truth) if glmnet else np.nan

    groups = {
        f"{family.name}{'' if family.in_training else ' (not in training)'}": [family] for family in FAMILIES
    } | {"sparse families": [family for family in FAMILIES if family.sparse], "all families": FAMILIES}
    for name, families in groups.items():
        chosen = [case.family in families for case in every]
        yield Row(name, _MSE, gmean(ours[chosen]), _BETTER, gmean(better[chosen]))
    middle = np.argsort(ours / better)[len(every) // 2]
    yield Row(f"median case: {every[middle].name}", _MSE, ours[middle], _BETTER, better[middle])
    worst = np.argmax(ours / better)
    yield Row(f"worst of {len(every)} cases: {every[worst].name}", _MSE, ours[worst], _BETTER, better[worst])
    if glmnet:
        yield Row("all families", _MSE, gmean(ours), "glmnet with EBIC", gmean(ebic))
    else:
        print("R's glmnet was not found, so it is left out", file=sys.stderr)


def more_rows() -> Iterator[Row]:
    """All families at 16 variables, on ever longer tables."""
    for rows in (100, 1000, 10_000, 100_000, 1_000_000):
        longer = [replace(Case(family, 16, 0, 1.0), rows=rows) for family in FAMILIES]
        errors = [_mse(reconstruct(case.spins()).model.couplings, case.model().couplings) for case in longer]
        yield Row(f"all families, 16 × {rows:,}", _MSE, gmean(errors))


def reference_problems(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as problem:
            spins, truth = problem["X"].astype(np.int8), problem["J"]
        ours = _mse(reconstruct(spins).model.couplings, truth)
        yield Row(path.stem, _MSE, ours, "cross-validated L1", _mse(peer_fit("L1", spins), truth))


def held_out_likelihood(folder: Path) -> Iterator[Row]:
    """Against the best baseline on each table. The standard error is that of the paired difference."""
    for name, splits in real_tables(folder):
        # On longer tables cross-validation takes scikit-learn an hour, and a penalty hardly matters.
        peers = ["L1", "L2"] if len(splits[0][0]) < 50_000 else ["unregularised"]
        baselines = ["pseudolikelihood", "likelihood", *peers]
        scores = {
            method: np.concatenate([_log_likelihood(method, *split) for split in splits])
            for method in ["network", *baselines]
        }
        best = max(baselines, key=lambda method: scores[method].mean())
        gain = scores["network"] - scores[best]
        task = f"{name}: gain {gain.mean():+.4f} ± {gain.std() / len(gain) ** 0.5:.4f}"
        peer = f"scikit-learn's {best}" if best in PEERS else f"gnisi's {best}"
        yield Row(task, "held-out nats a row", -scores["network"].mean(), peer, -scores[best].mean())


def _log_likelihood(method: str, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    if method in PEERS:
        matrix = peer_fit(method, train)
        model = gnisi.IsingModel(matrix - np.diag(matrix.diagonal()), matrix.diagonal())
    else:
        model = reconstruct(train, method=method).model
    return model.log_prob(np.where(test == 0, np.nan, test))
