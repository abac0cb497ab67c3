"""Reading features as plain matrices, where that is how scikit-learn would read them."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._rules.responses import Floats, Indices, as_columns


def _is_polars(X: Any) -> bool:
    return type(X).__module__.startswith("polars") and hasattr(X, "columns")


def _float_sizes(X: Any) -> set[int]:
    """Return the sizes in bytes of the floating-point types among the columns."""
    if _is_polars(X):
        return {
            int(str(t).removeprefix("Float")) // 8 for t in X.dtypes if t.is_float()
        }
    if isinstance(X, pd.DataFrame):
        types = set(X.dtypes)
    else:
        types = {X.dtype if hasattr(X, "dtype") else np.asarray(X).dtype}
    return {getattr(t, "itemsize", 0) for t in types if t.kind == "f"}


def is_single_precision(X: Any) -> bool:
    """Tell whether scikit-learn might compute on `X` in less than float64."""
    if not _float_sizes(X) - {8}:
        return False
    if isinstance(X, pd.DataFrame) and all(isinstance(t, np.dtype) for t in X.dtypes):
        return np.result_type(*set(X.dtypes)) != np.float64
    return True


def _as_array(X: Any) -> Any:
    """Return a frame or a list of numbers as an array; None if it holds anything else."""
    if isinstance(X, pd.DataFrame):
        types = set(X.dtypes)
        plain = all(t.kind in "biuf" and not hasattr(t, "fill_value") for t in types)
        names = {type(name) is str for name in X.columns}
        if plain and len(names) == 1 and X.columns.is_unique:
            return X.to_numpy(dtype=np.float64, na_value=np.nan)
    elif _is_polars(X):
        if all(t.is_float() or t.is_integer() or str(t) == "Boolean" for t in X.dtypes):
            return np.asarray(X)
    elif type(X) is list:
        rows = all(isinstance(row, list | tuple | np.ndarray) for row in X)
        try:
            return np.asarray(X) if rows else None
        except ValueError:  # ragged
            return None
    elif type(X) in (np.ndarray, np.memmap):
        return X
    return None


def float_matrix(
    X: Any, single: bool = False, order: Literal["C", "K"] = "C"
) -> Floats | None:
    """Return `X` as scikit-learn's linear models would read it, if that is certain.

    That takes dense, finite numbers which scikit-learn would compute on in float64
    or, with `single`, in float32. ``order="K"`` spares a copy of a frame.
    """
    array = _as_array(X)
    if array is None or array.ndim != 2 or not array.size:
        return None
    if array.dtype.kind not in "biuf" or _float_sizes(X) - {4, 8}:
        return None
    if not single and is_single_precision(X):
        return None
    matrix = np.asarray(array, dtype=np.float64, order=order)
    with np.errstate(all="ignore"):
        return matrix if np.isfinite(matrix.sum()) else None


def float_targets(y: Any) -> Floats | None:
    """Return `y` as (n_rows, n_outputs) in float64, if it is dense and finite."""
    try:
        if hasattr(y, "toarray") or np.ndim(y) not in (1, 2):
            return None
    except ValueError:  # sequences of different lengths
        return None
    return float_matrix(as_columns(y), single=True)


def is_arrow_table(X: Any) -> bool:
    return hasattr(type(X), "column_names")


def column_names(X: Any) -> list[Any]:
    return list(X.column_names if is_arrow_table(X) else getattr(X, "columns", []))


def _is_float32(dtype: Any) -> bool:
    return str(dtype).lower().partition("[")[0] in ("float32", "float")  # as in Arrow


def single_columns(X: Any) -> Indices:
    """Return the positions of the columns that are in float32; a vector is one column."""
    if not column_names(X):
        single = _is_float32(getattr(X, "dtype", None))
        return np.arange(math.prod(X.shape[1:]) if single else 0)
    dtypes = X.schema.types if is_arrow_table(X) else X.dtypes
    singles = set(filter(_is_float32, set(dtypes)))
    return np.flatnonzero([dtype in singles for dtype in dtypes])


def typical_row(matrix: Floats) -> Floats:
    """Return a point amid the rows; measuring from it avoids cancellation."""
    some = np.sort(matrix[:: max(len(matrix) // 64, 1)], axis=0)
    return some[len(some) // 2]


def design(matrix: Floats, origin: Floats) -> Floats:
    """Return the rows measured from `origin`, and a last column of ones."""
    result = np.ones((len(matrix), len(origin) + 1))
    np.subtract(matrix, origin, out=result[:, :-1])
    return result
