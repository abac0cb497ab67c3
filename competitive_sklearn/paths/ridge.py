"""`Ridge`: one decomposition per sample serves every alpha."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from .._rules.responses import Floats
from .._rules.samples import Sample
from .base import LinearPath, Params, StepAside
from .dataset import Dataset
from .linear import CoefficientPath, read_targets, row_weights
from .linear import apply_coefficients as apply_coefficients
from .pipeline import is_pipeline_class, params_by_step
from .ridge_solver import RidgeProblem, Scaling, Weighted, condition_limit
from .ridge_sparse import MAX_NARROW, solve_narrow, solve_sparse


def is_one_penalty(value: Any) -> bool:
    """Tell whether the value is a single finite number, at least 0."""
    return isinstance(value, Real) and 0 <= float(value) < np.inf


def _is_scaled_ridge(estimator: Any) -> bool:
    return is_pipeline_class(type(estimator)) and [
        type(step) for _, step in estimator.steps
    ] == [StandardScaler, Ridge]


def _require_saving(n_alphas: int, size: int) -> None:
    if size > 100 * n_alphas:
        raise StepAside("so few alphas are cheaper to solve one by one")


def _weighted(
    sample: Sample, weights: Floats | None, scaler_weights: Floats | None
) -> Weighted:
    train, counts = sample.train, sample.counts
    if counts is None or (train[1:] <= train[:-1]).any():
        counts = np.bincount(train, weights=counts)
        train = np.arange(len(counts))
    taken = counts.nonzero()[0]
    rows, repeats = train[taken], counts[taken].astype(np.float64)
    own = repeats if weights is None else repeats * weights[rows]
    if scaler_weights is weights:
        return Weighted(rows, own, own)
    scaler = repeats if scaler_weights is None else repeats * scaler_weights[rows]
    return Weighted(rows, own, scaler)


class RidgePath(CoefficientPath):
    """Ridge on whatever it is handed, such as the output of a pipeline's steps."""

    name = "ridge"
    kind: Any = Ridge
    approximates = False

    def parameters(self, estimator: Any) -> Collection[str]:
        if type(estimator) is not self.kind:
            return []
        if estimator.positive or estimator.solver not in ("auto", "cholesky", "svd"):
            raise StepAside("an iterative solver, or positive=True")
        return ["alpha"]

    def accepts(self, estimator: Any, params: Params) -> bool:
        return is_one_penalty(*params.values())

    def solve(
        self, estimator: Any, penalties: Floats, X: Any, y: Any, weights: Floats | None
    ) -> Floats:
        targets = read_targets(y)
        if sparse.issparse(X):
            if self.exact or estimator.solver != "auto":
                raise StepAside("on sparse data, only Ridge repeats its own rounding")
            with np.errstate(all="ignore"):
                if X.shape[1] <= min(MAX_NARROW, X.shape[0]) and not self.single:
                    return solve_narrow(estimator, penalties, X, targets, weights)
                return solve_sparse(
                    estimator, penalties, X, targets, weights, self.single
                )
        _require_saving(len(penalties), min(X.shape))
        problem = RidgeProblem(
            X,
            targets,
            self.origin,
            penalties,
            estimator.fit_intercept,
            max_condition=condition_limit(self.exact, self.single),
        )
        return problem.solve([_weighted(Sample(np.arange(len(X))), weights, weights)])[
            :, 0
        ]


class WholeRidgePath(RidgePath, LinearPath):
    """Ridge, alone or behind `StandardScaler`, without copying any sample's rows."""

    def parameters(self, estimator: Any) -> Collection[str]:
        if _is_scaled_ridge(estimator):
            step, ridge = estimator.steps[-1]
            return [f"{step}__{name}" for name in super().parameters(ridge)]
        return super().parameters(estimator)

    def coefficients(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        data: Dataset,
        samples: Sequence[Sample],
        fit_params: Params,
    ) -> Floats:
        X, y = data.matrix, data.target_matrix
        assert X is not None
        assert y is not None
        scaling, by_step = Scaling(), [fit_params]
        if type(estimator) is not Ridge:
            by_step = params_by_step(estimator, fit_params)
            scaler, estimator = estimator
            scaling = Scaling(scaler.with_mean, scaler.with_std)
        weights = [row_weights(params, len(X)) for params in by_step]
        _require_saving(len(candidates), min(len(samples[0].train), X.shape[1]))
        alphas = np.array([float(*params.values()) for params in candidates])
        limit = condition_limit(any(s.counts is None for s in samples), single=False)
        problem = RidgeProblem(
            X, y, data.origin, alphas, estimator.fit_intercept, scaling, limit
        )
        return problem.solve([_weighted(s, weights[-1], weights[0]) for s in samples])


@contextmanager
def sparing_memory(estimator: Any) -> Iterator[None]:
    """While fitting, stop a ridge from copying the scaler's own copy of `X`."""
    if not (_is_scaled_ridge(estimator) and estimator[0].copy):
        yield
        return
    ridge, before = estimator[1], estimator[1].copy_X
    ridge.copy_X = False
    try:
        yield
    finally:
        ridge.copy_X = before
