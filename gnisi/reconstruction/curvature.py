"""The curvature of every variable's regression under a Gaussian prior: exact, or cheap for wide tables.

Arrays have a row for each regression and a column for each regressor. Both classes offer `solve`, which
multiplies by the inverse of likelihood plus prior curvature, and `cavity_precision`: the precision that
the data alone give a coefficient, once the others are integrated out under their priors.
"""

import numpy as np
from scipy.linalg import lapack

_PARTNERS = 32  # How many of a regression's least constrained coefficients SharedCurvature treats exactly.


class ExactCurvature:
    """Factorizes each regression's own Hessian."""

    def __init__(self, hessians: np.ndarray, precision: np.ndarray) -> None:
        self._precision = precision
        self._roots = np.empty(hessians.shape, np.float32)
        self._variance = np.empty(precision.shape)
        # The excess outweighs float32 rounding, which leaves duplicate columns slightly indefinite.
        diagonals = hessians.diagonal(axis1=1, axis2=2).astype(float) * (1 + 1e-5) + precision
        for index, hessian in enumerate(hessians):
            matrix = hessian.astype(float)
            matrix.reshape(-1)[:: len(matrix) + 1] = diagonals[index]
            # LAPACK reads the upper half of `matrix`.
            factor, _ = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
            root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
            self._variance[index] = np.vecdot(root.T, root.T)
            self._roots[index] = root.T

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        half = vectors.astype(np.float32)[:, None, :] @ self._roots
        return (self._roots @ half.transpose(0, 2, 1))[:, :, 0].astype(float)

    def cavity_precision(self) -> np.ndarray:
        return 1 / self._variance - self._precision


class Spectrum:
    """The eigenvalues and eigenvectors of the regressors' correlation matrix."""

    def __init__(self, gram: np.ndarray) -> None:
        scale = np.sqrt(gram.diagonal() + 1e-9)
        values, self.vectors = np.linalg.eigh(gram / np.outer(scale, scale))
        self.values = np.maximum(values, 1e-6)


class SharedCurvature:
    """Takes every Hessian to have its own diagonal and the regressors' common correlations.

    That costs N³ for all regressions together, where the exact form costs N⁴.
    """

    def __init__(self, spectrum: Spectrum, diagonal: np.ndarray, precision: np.ndarray) -> None:
        self._spectrum, self._diagonal = spectrum, diagonal + 1e-9
        # Prior variances, in units that give each Hessian a unit diagonal. All but the largest are pooled.
        self._slack = self._diagonal / precision
        partners = min(_PARTNERS, precision.shape[1] // 2)
        order = np.argpartition(-self._slack, partners, axis=1)
        self._partners = order[:, :partners]
        self._pooled = (
            np.take_along_axis(self._slack, order[:, partners:], axis=1).mean(axis=1, keepdims=True) + 1e-9
        )
        self._filter = 1 / (1 + self._pooled * spectrum.values)
        self._scale = 1 / np.sqrt((self._diagonal + precision) * (1 / (1 + self._pooled)))

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        basis = self._spectrum.vectors
        return self._scale * (((self._scale * vectors) @ basis * self._filter) @ basis.T)

    def cavity_precision(self) -> np.ndarray:
        # With correlations R and prior variances V, the diagonal q of (R⁻¹ + V)⁻¹ gives q / (1 - V q).
        # The pooled part of V is diagonal in R's eigenbasis; Woodbury's identity adds the partners.
        basis = self._spectrum.vectors
        kept = self._filter * self._spectrum.values
        explained = kept @ (basis**2).T
        slack = np.repeat(self._pooled, basis.shape[0], axis=1)
        for index, partners in enumerate(self._partners):
            extra = np.maximum(self._slack[index, partners] - self._pooled[index], 1e-12)
            links = (basis[partners] * kept[index]) @ basis.T
            explained[index] -= (
                links * (np.linalg.inv(links[:, partners] + np.diag(1 / extra)) @ links)
            ).sum(axis=0)
            slack[index, partners] += extra
        return self._diagonal * np.minimum(explained / np.maximum(1 - slack * explained, 1e-12), 1)


Curvature = ExactCurvature | SharedCurvature
