"""`Ridge`: one decomposition per sample serves every alpha."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from .._rules.responses import Floats
from .._rules.samples import Sample
from .base import LinearPath, Params, Path, StepAside
from .dataset import Dataset, design, float_matrix, float_targets, typical_row
from .pipeline import is_plain_pipeline, params_by_step
from .ridge_solver import RidgeProblem, Scaling, Weighted


def _is_plain_ridge(estimator: Any) -> bool:
    return (
        type(estimator) is Ridge
        and estimator.solver in ("auto", "cholesky", "svd")
        and not estimator.positive
    )


def _is_scaled_ridge(estimator: Any) -> bool:
    return (
        is_plain_pipeline(estimator)
        and len(estimator) == 2
        and type(estimator[0]) is StandardScaler
        and _is_plain_ridge(estimator[1])
    )


def row_weights(fit_params: Params, n_rows: int) -> Floats | None:
    """Return `sample_weight`, stepping aside at any other or any odd fit parameter."""
    if fit_params.keys() - {"sample_weight"}:
        raise StepAside("an unknown fit parameter")
    if fit_params.get("sample_weight") is None:
        return None
    weights = np.asarray(fit_params["sample_weight"], dtype=np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise StepAside("weights that are not one non-negative number per row")
    return weights


def _alphas(candidates: Sequence[Params], size: int) -> Floats:
    if size > 100 * len(candidates):
        raise StepAside("so few alphas are cheaper to solve one by one")
    return np.array([float(*params.values()) for params in candidates])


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


class RidgePath(Path):
    """Ridge on whatever it is handed, such as the output of a pipeline's steps."""

    name = "ridge"

    def parameters(self, estimator: Any) -> Collection[str]:
        return ["alpha"] if _is_plain_ridge(estimator) else []

    def accepts(self, estimator: Any, params: Params) -> bool:
        (alpha,) = params.values()
        return isinstance(alpha, Real) and 0 <= float(alpha) < np.inf

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        matrix, targets = float_matrix(X), float_targets(y)
        if matrix is None or targets is None or len(matrix) != len(targets):
            raise StepAside("not dense, finite float64 data")
        self.origin = typical_row(matrix)
        alphas = _alphas(candidates, min(matrix.shape))
        weights = row_weights(fit_params, len(matrix))
        sample = _weighted(Sample(np.arange(len(matrix))), weights, weights)
        problem = RidgeProblem(
            matrix, targets, self.origin, alphas, estimator.fit_intercept
        )
        self.solution = problem.solve([sample])[:, 0]

    def predict(self, X: Any) -> Floats:
        matrix = float_matrix(X)
        if matrix is None:
            raise StepAside("not dense, finite float64 data")
        return apply_coefficients(self.solution, design(matrix, self.origin))


def apply_coefficients(coefficients: Floats, rows: Floats) -> Floats:
    """Apply (n_candidates, n_outputs, width) to (n_rows, width), as `predict` would."""
    n_candidates, n_outputs, width = coefficients.shape
    flat = coefficients.reshape(-1, width) @ rows.T
    if n_outputs == 1:
        return flat
    return flat.reshape(n_candidates, n_outputs, -1).swapaxes(1, 2)


class WholeRidgePath(RidgePath, LinearPath):
    """Ridge, alone or behind `StandardScaler`, without copying any sample's rows."""

    def parameters(self, estimator: Any) -> Collection[str]:
        if _is_scaled_ridge(estimator):
            return [f"{estimator.steps[-1][0]}__alpha"]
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
        alphas = _alphas(candidates, min(len(samples[0].train), X.shape[1]))
        problem = RidgeProblem(
            X, y, data.origin, alphas, estimator.fit_intercept, scaling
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
