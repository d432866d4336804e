"""`gnisi.fit` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from gnisi.analysis.fitting import fit
from gnisi.tables.codings import ZERO_ONE
from lazygraph.support.errors import import_extra

_base = import_extra("sklearn.base", "sklearn")
_validation = import_extra("sklearn.utils.validation", "sklearn")


class IsingEstimator(_base.DensityMixin, _base.BaseEstimator):  # type: ignore[name-defined]
    """A density estimator for binary tables. Codings and cuts are learnt in `fit`, and reused on later rows.

    After `fit`, `result_` is what `gnisi.fit` returns, and `couplings_` and `fields_` are its model's.

    >>> import gnisi
    >>> from sklearn.model_selection import cross_val_score
    >>> spins = gnisi.IsingModel([[0, 1], [1, 0]]).sample(3000, seed=0)
    >>> cross_val_score(gnisi.IsingEstimator(), spins, cv=3).mean().round(1)
    np.float64(-1.1)
    """

    def __init__(
        self,
        method: str = "network",
        *,
        quantile: float | None = None,
        threshold: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.quantile = quantile
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        cut: dict[str, Any] = {"quantile": self.quantile, "threshold": self.threshold}
        self.result_ = fit(X, _seed(self.random_state), method=self.method, **cut)
        self.couplings_, self.fields_ = self.result_.model.couplings, self.result_.model.fields
        self.n_features_in_ = np.shape(X)[-1] if np.ndim(X) else len(self.result_.names)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's log-likelihood, with missing cells summed out."""
        _validation.check_is_fitted(self)
        return self.result_.log_prob(X)

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of a row."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """New rows: 0/1 if that is how the fitted table was written, and else ±1."""
        _validation.check_is_fitted(self)
        spins = self.result_.model.sample(
            n_samples, _seed(self.random_state if random_state is None else random_state)
        )
        return (spins + 1) // 2 if set(self.result_.table.codings) == {ZERO_ONE} else spins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _seed(state: Any) -> Any:
    return int(state.randint(2**31)) if isinstance(state, np.random.RandomState) else state
