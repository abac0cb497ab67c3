"""What the paths of linear models share: reading the data, and applying coefficients."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._rules.responses import Floats, Indices
from .base import Params, Path, StepAside
from .each import fit_alone, own_copy
from .matrices import (
    column_names,
    design,
    float_matrix,
    float_targets,
    is_single_precision,
    typical_row,
)

#: The most coefficients that one sample's candidates may have between them.
MAX_COEFFICIENTS = 2**24


def row_weights(fit_params: Params, n_rows: int) -> Floats | None:
    """Return `sample_weight`, stepping aside at any other or any odd fit parameter."""
    if fit_params.keys() - {"sample_weight"}:
        raise StepAside("an unknown fit parameter")
    if fit_params.get("sample_weight") is None:
        return None
    weights = np.asarray(fit_params["sample_weight"], dtype=np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise StepAside("weights that are not one non-negative number per row")
    if not weights.any():
        raise StepAside("no row has any weight")
    return weights


def read_targets(y: Any) -> Floats:
    """Return a regression target as (n_rows, n_outputs)."""
    targets = float_targets(y)
    if targets is None:
        raise StepAside("a target that is not dense and finite")
    return targets


def read_labels(y: Any) -> tuple[NDArray[Any], Indices]:
    """Return the classes of a single output, and each row's position among them."""
    if np.ndim(y) != 1:
        raise StepAside("several outputs")
    labels = column_or_1d(y)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise StepAside("a single class")
    return classes, codes


def winning_labels(scores: Floats, classes: NDArray[Any]) -> NDArray[Any]:
    """Turn decision values (n_candidates, n_rows[, n_classes]) into labels."""
    return classes.take(scores > 0 if scores.ndim == 2 else scores.argmax(axis=-1))


def apply_coefficients(coefficients: Floats, rows: Any) -> Floats:
    """Apply (n_candidates, n_outputs, width) to (n_rows, width), as `predict` would."""
    n_candidates, n_outputs, width = coefficients.shape
    flat = coefficients.reshape(-1, width) @ rows.T
    if n_outputs == 1:
        return flat
    return flat.reshape(n_candidates, n_outputs, -1).swapaxes(1, 2)


def _read_features(X: Any) -> Any:
    """Return `X` in float64: a C-ordered array or, if it is sparse, a CSR matrix."""
    if not sparse.issparse(X):
        matrix = float_matrix(X, single=True)
    elif X.dtype.kind in "biuf" and X.ndim == 2:
        matrix = sparse.csr_array(X, dtype=np.float64)
        matrix = matrix if np.isfinite(matrix.data).all() else None
    else:
        matrix = None
    if matrix is None:
        raise StepAside("features that are not finite numbers")
    return matrix


class CoefficientPath(Path):
    """A path over one penalty that finds coefficients in float64.

    A candidate whose coefficients it is unsure of is fitted alone, on the same data.
    """

    @abstractmethod
    def solve(
        self, estimator: Any, penalties: Floats, X: Any, y: Any, weights: Floats | None
    ) -> Floats:
        """Return (n_candidates, n_outputs, n_features + 1), NaN where unsure.

        They apply to ``[X - self.origin, 1]``. `X` is a float64 array or CSR matrix.
        """

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        matrix = _read_features(X)
        self.single, self.columns = is_single_precision(X), column_names(X)
        if self.single and self.exact:
            raise StepAside("only the estimator itself can repeat its float32 rounding")
        n_rows, n_features = matrix.shape
        if len(y) != n_rows:
            raise StepAside("a step changed the number of rows")
        if len(candidates) * n_features * (np.size(y) // n_rows) > MAX_COEFFICIENTS:
            raise StepAside("too many coefficients to hold at once")
        dense = isinstance(matrix, np.ndarray)
        self.origin = typical_row(matrix) if dense else np.zeros(n_features)
        penalties = np.array([float(*params.values()) for params in candidates])
        weights = row_weights(fit_params, n_rows)
        self.solution = self.solve(estimator, penalties, matrix, y, weights)
        unsure = ~np.isfinite(self.solution).all(axis=(1, 2))
        if unsure.all():
            raise StepAside("no candidate can be trusted")
        self.solution[unsure] = 0
        self.alone = {
            position: fit_alone(estimator, candidates[position], X, y, fit_params)
            for position in np.flatnonzero(unsure).tolist()
        }

    def values(self, X: Any, method: str) -> Floats:
        """Return what the estimator's `method`, its linear function, gives for `X`."""
        matrix = _read_features(X)
        if column_names(X) != self.columns or matrix.shape[1] != len(self.origin):
            raise StepAside("other columns than in training")
        if isinstance(matrix, np.ndarray):
            result = apply_coefficients(self.solution, design(matrix, self.origin))
        else:
            slopes = self.solution[..., :-1]
            intercepts = self.solution[..., -1] - slopes @ self.origin
            result = apply_coefficients(slopes, matrix)
            result += intercepts if result.ndim == 2 else intercepts[:, None]
        for position, model in self.alone.items():
            output = getattr(model, method)(own_copy(X))
            result[position] = np.reshape(output, result.shape[1:])
        return result

    def predict(self, X: Any) -> NDArray[Any]:
        return self.values(X, "predict")


def with_intercepts(slopes: Floats, X_mean: Floats, y_mean: Floats) -> Floats:
    """Add a last column to (n_candidates, n_outputs, n_features) to meet the means."""
    return np.concatenate([slopes, (y_mean - slopes @ X_mean)[..., None]], axis=-1)
