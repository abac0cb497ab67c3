"""The features that the wrapped model's last step sees, as a small matrix of numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from .._rules.responses import Floats, dense

#: Of more columns, those are kept that go best with the target on `SCREENED_ROWS` rows.
MOST_COLUMNS, SCREENED_ROWS = 64, 5000
#: The quantiles between which a feature has enough rows to be learned.
USUAL_RANGE = (0.005, 0.995)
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
    """Turns any features into a few standardised columns with no gaps."""

    def __init__(self, X: Any, y: Floats):
        table = _table(X)
        self.names = getattr(table, "columns", None)
        #: Each column's position in `X`, and the text that it indicates, if any.
        self.sources: list[tuple[int, str | None]] = []
        if isinstance(table, pd.DataFrame):
            for position, (_, column) in enumerate(table.infer_objects().items()):
                levels = [None]
                if not pd.api.types.is_numeric_dtype(column):
                    counts = column.astype(str).value_counts()[:MOST_LEVELS]
                    levels = counts.index[counts > 2]
                self.sources += [(position, level) for level in levels]
        else:
            self.sources = [(position, None) for position in range(table.shape[1])]
        if len(self.sources) > MOST_COLUMNS:
            rows = np.arange(0, len(y), -(-len(y) // SCREENED_ROWS))
            best = _most_correlated(self._numbers(_safe_indexing(table, rows)), y[rows])
            self.sources = [self.sources[number] for number in best]

        numbers = dense(self._numbers(table))
        gaps = ~np.isfinite(numbers)
        self.fill = np.ma.median(np.ma.array(numbers, mask=gaps), axis=0).filled(0)
        self.flagged = np.flatnonzero(gaps.sum(axis=0) > 2)
        filled = self._filled(numbers)
        low, high = np.quantile(filled, USUAL_RANGE, axis=0)
        usual = filled.clip(low, high)
        self.mean = usual.mean(axis=0)
        self.scale = np.where(high > low, usual.std(axis=0), np.inf)
        self.limits = 2 * low - high, 2 * high - low

    def __call__(self, X: Any) -> Floats:
        table = _table(X)
        if self.names is not None and isinstance(table, pd.DataFrame):
            # Some models go by the names of the columns, and not by their order.
            moved = not table.columns.equals(self.names) and self.names.is_unique
            table = (
                table[self.names]
                if moved and self.names.isin(table.columns).all()
                else table
            )
        filled = self._filled(dense(self._numbers(table)))
        return (filled.clip(*self.limits) - self.mean) / self.scale

    def _numbers(self, table: Any) -> Any:
        """Return the `sources` as floats, in a sparse matrix if `table` is one."""
        positions = [position for position, _ in self.sources]
        if not isinstance(table, pd.DataFrame):
            return table[:, positions].astype(float)
        numbers = np.empty((len(table), len(positions)), order="F")
        for number, (position, level) in enumerate(self.sources):
            if not number or position != positions[number - 1]:
                column = table.iloc[:, position]
                if level is None:
                    column = pd.to_numeric(column, errors="coerce")
                else:
                    codes, texts = pd.factorize(
                        column.astype(str), use_na_sentinel=False
                    )
            if level is None:
                numbers[:, number] = column.to_numpy(float, na_value=np.nan)
            else:
                numbers[:, number] = (texts == level)[codes]
        return numbers

    def _filled(self, numbers: Floats) -> Floats:
        known = np.isfinite(numbers)
        return np.hstack([np.where(known, numbers, self.fill), known[:, self.flagged]])


def _table(X: Any) -> Any:
    """Return a sparse matrix, a DataFrame, or a two-dimensional array of numbers."""
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=float)
    if isinstance(X, pd.DataFrame):
        return X
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    array = array.reshape(len(array), -1)
    return array if array.dtype.kind in "biuf" else pd.DataFrame(array)


def _most_correlated(numbers: Any, y: Floats) -> Any:
    """Return the positions of the columns that follow the ranks of `y` best."""
    if not sparse.issparse(numbers):
        numbers = np.ma.masked_invalid(numbers)
        numbers = (numbers - numbers.mean(axis=0)).filled(0)
    ranks = pd.Series(y).rank().to_numpy()
    variances = (numbers * numbers).mean(axis=0) - numbers.mean(axis=0) ** 2
    with np.errstate(all="ignore"):
        strength = (numbers.T @ (ranks - ranks.mean())) ** 2 / variances
    order = np.argsort(-np.nan_to_num(strength, posinf=0), kind="stable")
    return np.sort(order[:MOST_COLUMNS])
