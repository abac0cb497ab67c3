"""`Lasso` and `ElasticNet`: coordinate descent on data that are prepared once.

Every alpha starts cold. A warm start may already pass the stopping rule, which goes by the
target's spread, and on data with little noise it is then a far worse model.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import ElasticNet, Lasso, enet_path

from .._rules.responses import Floats
from .base import Params, StepAside
from .convergence import quiet, warn_unconverged
from .linear import CoefficientPath, read_targets, with_intercepts
from .ridge import is_one_penalty

#: With more features, condensing the rows costs more than it is likely to save.
MAX_CONDENSED = 500


class ElasticNetPath(CoefficientPath):
    name = "elastic_net"
    approximates = False

    def parameters(self, estimator: Any) -> Collection[str]:
        if type(estimator) not in (Lasso, ElasticNet):
            return []
        if estimator.selection != "cyclic" or np.ndim(estimator.precompute):
            raise StepAside("random selection, or a given Gram matrix")
        return ["alpha"]

    def accepts(self, estimator: Any, params: Params) -> bool:
        return is_one_penalty(params["alpha"]) and params["alpha"] > 0

    def solve(
        self, estimator: Any, penalties: Floats, X: Any, y: Any, weights: Floats | None
    ) -> Floats:
        y, n_rows = read_targets(y), X.shape[0]
        weights = np.ones(n_rows) if weights is None else weights / weights.mean()
        shares = weights / n_rows * estimator.fit_intercept
        X_mean, y_mean = X.T @ shares, shares @ y
        features, targets, options = _prepare(X, X_mean, y - y_mean, weights)
        # The solver multiplies alpha by the number of rows that it is given.
        alphas = penalties * (n_rows / len(targets))
        slopes = np.empty((len(alphas), y.shape[1], X.shape[1]))
        converged = True
        with quiet(not self.exact), config_context(skip_parameter_validation=True):
            for output, target in enumerate(np.ascontiguousarray(targets.T)):
                problem = {"X": features, "y": target, **options}
                for own, alpha in zip(slopes, alphas, strict=True):
                    own[output], finished = _descend(estimator, alpha, problem)
                    converged &= finished
        if not (converged or self.exact):
            warn_unconverged(estimator)
        return with_intercepts(slopes, X_mean - self.origin, y_mean)


def _descend(estimator: Any, alpha: float, problem: Params) -> tuple[Floats, bool]:
    """Return the slopes, and whether they converged."""
    _, slopes, _, n_iterations = enet_path(
        **problem,
        alphas=np.array([alpha]),
        l1_ratio=estimator.l1_ratio,
        positive=estimator.positive,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
        precompute=False,
        check_input=False,
        return_n_iter=True,
    )
    return slopes[:, 0], n_iterations[0] < estimator.max_iter


def _prepare(
    X: Any, X_mean: Floats, y: Floats, weights: Floats
) -> tuple[Any, Floats, Params]:
    """Return the solver's features, targets and further arguments; `y` is centred."""
    n_rows, n_features = X.shape
    tall = n_features <= MAX_CONDENSED and n_rows > 2 * (n_features + y.shape[1])
    roots = np.sqrt(weights)[:, None]
    if not sparse.issparse(X):
        both = np.hstack([X - X_mean, y])
        both *= roots
        both = _condense(both.T @ both) if tall else both
        return np.asfortranarray(both[:, :n_features]), both[:, n_features:], {}
    if tall:
        weighted = X.multiply(weights[:, None]).T
        squares, products = (weighted @ X).toarray(), weighted @ y
        gram = squares - n_rows * np.outer(X_mean, X_mean)
        if (gram.diagonal() >= 1e-4 * squares.diagonal()).all():  # no cancellation
            of_targets = (y * roots).T @ (y * roots)
            both = _condense(np.block([[gram, products], [products.T, of_targets]]))
            return np.asfortranarray(both[:, :n_features]), both[:, n_features:], {}
    centring = {"X_offset": X_mean, "X_scale": np.ones(n_features)}
    unequal = weights if np.ptp(weights) else None
    return X.tocsc(), y, centring | {"sample_weight": unequal}


def _condense(gram: Floats) -> Floats:
    """Return a square matrix whose columns have the inner products in `gram`.

    Coordinate descent sees nothing else of the data, so it takes the same steps on it.
    """
    lengths = np.sqrt(gram.diagonal())
    divisors = np.where(lengths > 0, lengths, 1)
    spectrum, vectors = np.linalg.eigh(gram / np.outer(divisors, divisors))
    return np.sqrt(spectrum.clip(min=0))[:, None] * vectors.T * lengths
