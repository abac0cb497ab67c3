"""The user's data, cut by position and otherwise left as it came."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from .._rules.responses import Floats, Indices, as_columns
from .._sklearn_private import cut_parameters


def float_matrix(X: Any) -> Floats | None:
    """Return `X` as scikit-learn's linear models would read it, if that is certain.

    That takes dense, finite numbers which scikit-learn would compute on in float64.
    """
    if isinstance(X, pd.DataFrame):
        plain = all(t.kind in "biuf" and not hasattr(t, "fill_value") for t in X.dtypes)
        names = {type(name) is str for name in X.columns}
        if not plain or len(names) != 1 or not X.columns.is_unique:
            return None
        if np.result_type(*(t.type if t.kind == "f" else "i1" for t in X.dtypes)) in (
            np.float16,
            np.float32,
        ):
            return None
        X = X.to_numpy(dtype=np.float64, na_value=np.nan)
    elif type(X) is list or type(X).__module__.startswith("polars"):
        X = np.asarray(X) if len(X) and not isinstance(X[0], str | dict) else None
    if type(X) not in (np.ndarray, np.memmap) or X.ndim != 2 or not X.size:
        return None
    if X.dtype.kind not in "biu" and X.dtype != np.float64:
        return None
    matrix = np.ascontiguousarray(X, dtype=np.float64)
    with np.errstate(all="ignore"):
        return matrix if np.isfinite(matrix.sum()) else None


def typical_row(matrix: Floats) -> Floats:
    """Return a point amid the rows; measuring from it avoids cancellation."""
    some = np.sort(matrix[:: max(len(matrix) // 64, 1)], axis=0)
    return some[len(some) // 2]


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that a worker needs besides row numbers. It is sent to each worker once."""

    X: Any
    y: Any
    #: Fit parameters: the candidates' first, then each trained opponent's.
    fit_params: tuple[dict[str, Any], ...] = ({},)
    score_params: dict[str, Any] = field(default_factory=dict)
    #: Where test rows come from, if not from `X`.
    X_test: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def forget_matrices(self) -> None:
        """Free any copy of the data that the linear paths made."""
        for name in vars(self).keys() - self.__getstate__().keys():
            del vars(self)[name]

    def targets(self, rows: Indices) -> Any:
        return None if self.y is None else _safe_indexing(self.y, rows)

    def training(
        self, rows: Indices, pairwise: bool, player: int = 0
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Return `X`, `y` and the player's fit parameters at `rows`."""
        params = cut_parameters(self.X, self.fit_params[player], rows)
        return _cut(self.X, rows, rows, pairwise), self.targets(rows), params

    def testing(self, rows: Indices, trained_on: Indices, pairwise: bool) -> Any:
        """Return the features of test rows, for a model fitted on `trained_on`."""
        X = self.X if self.X_test is None else self.X_test
        return _cut(X, rows, trained_on, pairwise)

    @cached_property
    def matrix(self) -> Floats | None:
        """`X` for the linear paths, or None if the data are not plain numbers."""
        if self.y is None or self.target_matrix is None:
            return None
        if self.X_test is not None:
            names = [list(getattr(X, "columns", [])) for X in (self.X, self.X_test)]
            if self._test_matrix is None or names[0] != names[1]:
                return None
            if np.shape(self.X)[1:] != self._test_matrix.shape[1:]:
                return None
        return float_matrix(self.X)

    @cached_property
    def target_matrix(self) -> Floats | None:
        return float_targets(self.y)

    @cached_property
    def _test_matrix(self) -> Floats | None:
        return self.matrix if self.X_test is None else float_matrix(self.X_test)

    @cached_property
    def origin(self) -> Floats:
        assert self.matrix is not None
        return typical_row(self.matrix)

    def design(self, rows: Indices) -> Floats:
        """Return test rows measured from `origin`, and a last column of ones."""
        assert self._test_matrix is not None
        return design(self._test_matrix[rows], self.origin)


def float_targets(y: Any) -> Floats | None:
    """Return `y` as (n_rows, n_outputs), if it is dense, finite and in full precision."""
    if hasattr(y, "toarray") or np.ndim(y) not in (1, 2):
        return None
    return float_matrix(as_columns(y))


def design(matrix: Floats, origin: Floats) -> Floats:
    result = np.ones((len(matrix), len(origin) + 1))
    np.subtract(matrix, origin, out=result[:, :-1])
    return result


def _cut(X: Any, rows: Indices, columns: Indices, pairwise: bool) -> Any:
    part = _safe_indexing(X, rows)
    return _safe_indexing(part, columns, axis=1) if pairwise else part
