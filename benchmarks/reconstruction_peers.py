"""Other tools' reconstructions, as couplings and fields of ±1 spins. The slow ones are cached."""

import hashlib
import shutil
import subprocess
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import cached

# What IsingFit does: a lasso path for each node, the extended BIC with γ = 0.25, and the AND rule.
_GLMNET = """
suppressMessages(library(glmnet))
x <- as.matrix(read.table(file("stdin")))
for (i in seq_len(ncol(x))) {
  row <- numeric(ncol(x))
  if (min(table(factor(x[, i], c(-1, 1)))) > 1) {
    path <- glmnet(x[, -i], x[, i] > 0, family = "binomial")
    best <- which.min(deviance(path) + path$df * (log(nrow(x)) + 0.5 * log(ncol(x) - 1)))
    row[-i] <- path$beta[, best]
    row[i] <- path$a0[best]
  }
  cat(row / 2, "\\n")
}
"""


def nodewise(spins: np.ndarray, make: Callable[[], LogisticRegression]) -> np.ndarray:
    """One regression a variable, averaged: a symmetric matrix of couplings, with the fields on its diagonal.

    A missing cell (0) is left out as a response, and has its column's mean as a regressor.
    """
    size = spins.shape[1]
    means = spins.sum(axis=0) / (np.abs(spins).sum(axis=0) + 1)
    centred, matrix, levels = (
        np.where(spins == 0, 0, spins - means),
        np.zeros((size, size)),
        np.arctanh(means),
    )
    for index, column in enumerate(spins.T):
        if min((column > 0).sum(), (column < 0).sum()) >= 5:
            others = np.arange(size) != index
            with warnings.catch_warnings(action="ignore"):
                fitted = make().fit(centred[column != 0][:, others], column[column != 0])
            matrix[index, others], levels[index] = fitted.coef_[0] / 2, fitted.intercept_[0] / 2
    couplings = (matrix + matrix.T) / 2
    return couplings + np.diag(levels - couplings @ means)


def unregularised(spins: np.ndarray) -> np.ndarray:
    return nodewise(spins, lambda: LogisticRegression(C=np.inf, max_iter=1000))


def cross_validated(spins: np.ndarray, l1: bool) -> np.ndarray:
    """scikit-learn's lasso or ridge: ten penalties over the range that matters, five folds, and log loss."""
    solver = {"solver": "liblinear", "intercept_scaling": 10, "random_state": 0} if l1 else {"max_iter": 500}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    options = {
        "Cs": np.logspace(-3, 1, 10),
        "l1_ratios": (float(l1),),
        "cv": folds,
        "scoring": "neg_log_loss",
    }
    return nodewise(spins, lambda: LogisticRegressionCV(**options, **solver))


def glmnet_ebic(spins: np.ndarray) -> np.ndarray:
    text = "\n".join(" ".join(map(str, row)) for row in spins)
    done = subprocess.run(["Rscript", "-e", _GLMNET], input=text, capture_output=True, text=True, check=True)
    matrix = np.loadtxt(done.stdout.splitlines())
    return np.where(matrix * matrix.T != 0, (matrix + matrix.T) / 2, 0)


def has_glmnet() -> bool:
    command = ["Rscript", "-e", "library(glmnet)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(command, capture_output=True).returncode


PEERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "L1": lambda spins: cross_validated(spins, l1=True),
    "L2": lambda spins: cross_validated(spins, l1=False),
    "unregularised": unregularised,
    "glmnet": glmnet_ebic,
}


def peer_fit(name: str, spins: np.ndarray) -> np.ndarray:
    """A peer's answer for these very spins, from the cache if it is there."""
    key = f"{name} {spins.shape} {hashlib.sha256(spins.astype(np.int8).tobytes()).hexdigest()}"
    return cached(key, lambda: PEERS[name](spins))
