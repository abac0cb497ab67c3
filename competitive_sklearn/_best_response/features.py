"""The features that the wrapped model's last step sees, as a small matrix of numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._rules.responses import Floats

MOST_COLUMNS = 64
#: A column of text gives an indicator to this many of its commonest values.
MOST_LEVELS = 32
#: The attributes under which a meta-estimator keeps the model that reads `X`.
INNER = ("best_estimator_", "regressor", "estimator")


def preprocessing(model: Any) -> Any:
    """Return unfitted copies of the steps that `X` goes through on its way to a model.

    A column that these steps drop, such as one that may not be used, stays unseen.
    """
    if isinstance(model, Pipeline):
        *steps, (name, last) = model.steps
        kept = [(own, clone(step)) for own, step in steps if hasattr(step, "transform")]
        return Pipeline([*kept, (name, preprocessing(last))])
    held = getattr(model, "__dict__", {})
    inner = [held.get(name) for name in INNER]
    if isinstance(held.get("estimators"), list):
        inner += [each[-1] for each in held["estimators"] if isinstance(each, tuple)]
    found = [each for each in inner if hasattr(each, "fit")]
    return preprocessing(found[0]) if found else "passthrough"


class Encoder:
    """Turns any features into at most `MOST_COLUMNS` standardised columns with no gaps."""

    def __init__(self, X: Any, y: Floats):
        table = _table(X)
        self.levels: dict[int, pd.Index] = {}
        if isinstance(table, pd.DataFrame):
            for position, (_, column) in enumerate(table.infer_objects().items()):
                if not pd.api.types.is_numeric_dtype(column):
                    counts = column.astype(str).value_counts()[:MOST_LEVELS]
                    self.levels[position] = counts.index[counts > 2]
        numbers = self._numbers(table)
        self.columns = _most_correlated(numbers, y)
        chosen = self._chosen(numbers)
        gaps = ~np.isfinite(chosen)
        self.fill = np.ma.median(np.ma.array(chosen, mask=gaps), axis=0).filled(0)
        self.flagged = np.flatnonzero(gaps.sum(axis=0) > 2)
        filled = self._filled(chosen)
        self.low, self.high = np.quantile(filled, [0.005, 0.995], axis=0)
        filled = filled.clip(self.low, self.high)
        self.mean = filled.mean(axis=0)
        self.scale = np.where(self.high > self.low, filled.std(axis=0), np.inf)

    def __call__(self, X: Any) -> Floats:
        filled = self._filled(self._chosen(self._numbers(_table(X))))
        return (filled.clip(self.low, self.high) - self.mean) / self.scale

    def _numbers(self, table: Any) -> Any:
        if sparse.issparse(table) or not (self.levels or _has_objects(table)):
            return table if sparse.issparse(table) else np.asarray(table, dtype=float)
        parts = []
        for position, (_, column) in enumerate(pd.DataFrame(table).items()):
            if (levels := self.levels.get(position)) is None:
                numbers = pd.to_numeric(column, errors="coerce")
                parts.append(numbers.to_numpy(float, na_value=np.nan))
            else:
                codes = levels.get_indexer(column.astype(str))
                parts.append(codes[:, None] == np.arange(len(levels)))
        return np.column_stack(parts).astype(float, copy=False)

    def _chosen(self, numbers: Any) -> Floats:
        chosen = numbers[:, self.columns]
        return chosen.toarray() if sparse.issparse(chosen) else chosen

    def _filled(self, chosen: Floats) -> Floats:
        known = np.isfinite(chosen)
        return np.hstack([np.where(known, chosen, self.fill), known[:, self.flagged]])


def _table(X: Any) -> Any:
    """Return a sparse matrix, a DataFrame, or a two-dimensional array of numbers."""
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=float)
    if isinstance(X, pd.DataFrame):
        return X
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    array = array.reshape(len(array), -1)
    return array if array.dtype.kind in "biuf" else pd.DataFrame(array)


def _has_objects(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and not all(
        isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in table.dtypes
    )


def _most_correlated(numbers: Any, y: Floats) -> Any:
    """Return the positions of the columns that follow the ranks of `y` best."""
    if numbers.shape[1] <= MOST_COLUMNS:
        return np.arange(numbers.shape[1])
    if not sparse.issparse(numbers):
        numbers = np.ma.masked_invalid(numbers)
        numbers = (numbers - numbers.mean(axis=0)).filled(0)
    ranks = pd.Series(y).rank().to_numpy()
    variances = (numbers * numbers).mean(axis=0) - numbers.mean(axis=0) ** 2
    with np.errstate(all="ignore"):
        strength = (numbers.T @ (ranks - ranks.mean())) ** 2 / variances
    order = np.argsort(-np.nan_to_num(strength, posinf=0), kind="stable")
    return np.sort(order[:MOST_COLUMNS])
