"""Reading rows as hashes and as numbers, whatever container or dtype they come in."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from numbers import Real
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.sparsefuncs import mean_variance_axis

from .._rules.responses import Floats
from .._sklearn_private import count_rows
from ..paths.matrices import column_names, is_arrow_table

Keys = NDArray[np.uint64]

#: A wider table is folded into this many columns, which bounds time and memory.
WIDTH = 32
_ODD = np.uint64(0x9E3779B97F4A7C15)


def as_table(X: Any) -> Any:
    """Return a CSR array, a numeric array (n_rows, n_columns) or a DataFrame."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if hasattr(type(X), "get_columns"):  # polars
        X = pd.DataFrame({each.name: each.to_numpy() for each in X.get_columns()})
    if is_arrow_table(X):
        X = X.to_pandas(ignore_metadata=True)
    if not isinstance(X, pd.DataFrame):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        X = X.reshape(len(X), -1)
        if X.dtype.kind in "biuf":
            return X
        X = pd.DataFrame(X).infer_objects()
    plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in X.dtypes.tolist())
    return X.to_numpy() if plain else X


def in_column_order(X: Any, names: Sequence[Any]) -> Any:
    """Return the columns of these names, if `X` has them all, and else `X`."""
    own = column_names(X)
    if names and own != names and set(names) <= set(own):
        return _safe_indexing(X, [own.index(name) for name in names], axis=1)
    return X


def scramble(bits: Keys) -> Keys:
    """Spread the bits about, one to one. Zero stays zero, as sparse rows need."""
    for shift in (32, 29):
        bits = (bits ^ (bits >> np.uint64(shift))) * _ODD
    return bits ^ (bits >> np.uint64(32))


def _hash_numbers(values: Any, dtype: type) -> Keys:
    with np.errstate(all="ignore"):
        floats = np.asarray(values).astype(dtype).astype(np.float64) + 0.0  # no -0.0
    floats[np.isnan(floats)] = np.nan
    return scramble(floats.view(np.uint64))


def _as_text(value: Any) -> str:
    """Word a value so that a time reads the same in any type, unit or zone."""
    if isinstance(value, date):
        moment = pd.Timestamp(value)
        return str(moment.tz_convert(None) if moment.tz else moment)
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return value if isinstance(value, str) else str(joblib.hash(value))


def _hash_column(column: pd.Series, dtype: type = np.float64) -> Keys:
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        return _hash_numbers(column.to_numpy(np.float64, na_value=np.nan), dtype)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # unhashable values, such as lists
        codes, distinct = np.arange(len(column)), column
    values = [*distinct, np.nan]  # a missing value has the code -1
    numeric = np.array([isinstance(value, Real | np.bool_) for value in values])
    texts = [
        "" if number else _as_text(value)
        for value, number in zip(values, numeric, strict=True)
    ]
    hashes = pd.util.hash_array(np.array(texts, dtype=object), categorize=False)
    hashes[numeric] = _hash_numbers([values[i] for i in numeric.nonzero()[0]], dtype)
    return hashes[codes]


def _blocks(table: Any, dtype: type) -> Iterator[tuple[slice, slice, Keys]]:
    """Yield some rows, some columns, and the hashes of the values there."""
    if isinstance(table, pd.DataFrame):
        for at, (_, column) in enumerate(table.items()):
            yield slice(None), slice(at, at + 1), _hash_column(column, dtype)[:, None]
        return
    step = max(2**15 // max(table.shape[1], 1), 1)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        yield rows, slice(None), _hash_numbers(table[rows], dtype)


def row_keys(table: Any, dtype: type = np.float64) -> Keys:
    """Hash each row's values, rounded to `dtype`."""
    numbers = np.arange(1, table.shape[1] + 1, dtype=np.uint64)
    factors = scramble(numbers) | np.uint64(1)
    keys = np.zeros(table.shape[0], dtype=np.uint64)
    if sparse.issparse(table):
        table = table.copy()
        table.sum_duplicates()
        rows = np.repeat(np.arange(len(keys)), np.diff(table.indptr))
        np.add.at(keys, rows, _hash_numbers(table.data, dtype) * factors[table.indices])
        return keys
    for some, columns, hashes in _blocks(table, dtype):
        keys[some] += hashes @ factors[columns]
    return keys


def column_keys(table: Any) -> Keys:
    """Hash each row's value in each column: (n_columns, n_rows), folded to `WIDTH`."""
    columns = table.iloc if isinstance(table, pd.DataFrame) else table
    folded = range(min(table.shape[1], WIDTH))
    return np.array([row_keys(columns[:, first::WIDTH]) for first in folded])


def index_keys(X: Any, y: Any) -> Keys:
    """Hash each row's label in a pandas index, or give zeros."""
    for data in (X, y):
        if isinstance(data, pd.Series | pd.DataFrame):
            return pd.util.hash_pandas_object(data.index).to_numpy()
    return np.zeros(count_rows(X), dtype=np.uint64)


def times(table: Any) -> dict[int, Floats]:
    """Return the columns that hold dates, by position, as ranks. Text may be ISO 8601."""
    found = {}
    if isinstance(table, pd.DataFrame):
        for at, (_, column) in enumerate(table.items()):
            first = next(iter(column.dropna()[:1]), None)
            text = isinstance(first, str) and re.match(r"\d{4}-\d\d", first)
            if text or isinstance(first, date | pd.Period):
                ranks = pd.factorize(column.astype(str), sort=True)[0]
                found[at] = ranks.astype(np.float64)
    return found


def as_numbers(table: Any) -> Any:
    """Return floats, dense or sparse. Text gets an arbitrary number; gaps and dates 0."""
    if sparse.issparse(table):
        data = np.nan_to_num(table.data.astype(np.float64), posinf=0, neginf=0)
        return sparse.csr_array((data, table.indices, table.indptr), table.shape)
    if isinstance(table, pd.DataFrame):
        dated, numbers = times(table), np.zeros(table.shape)
        for at, (_, column) in enumerate(table.infer_objects().items()):
            if column.dtype.kind in "biuf":
                numbers[:, at] = column.to_numpy(np.float64, na_value=np.nan)
            elif at not in dated:
                numbers[:, at] = _hash_column(column) / 2.0**64
        table = numbers
    return np.nan_to_num(table.astype(np.float64), copy=False, posinf=0, neginf=0)


def _decimals(numbers: Floats) -> Floats:
    """Return how many decimals each column has; infinity if it has many."""
    decimals, some = np.full(numbers.shape[1], np.inf), numbers[:200]
    for count in range(6, -1, -1):
        decimals[(some.round(count) == some).all(axis=0)] = count
    return decimals


def rounded_alike(one: Any, other: Any) -> tuple[Any, Any]:
    """Round each column of two tables to the decimals of the one that has fewer."""
    if sparse.issparse(one) or sparse.issparse(other) or one.shape[1] > WIDTH:
        return one, other
    ours, theirs = (_decimals(as_numbers(table[:200])) for table in (one, other))
    fewest = {
        at: int(min(ours[at], theirs[at])) for at in np.flatnonzero(ours != theirs)
    }
    if not fewest:
        return one, other
    frames = (
        pd.DataFrame(table).set_axis(range(len(ours)), axis=1) for table in (one, other)
    )
    one, other = (frame.infer_objects().round(fewest) for frame in frames)
    return one, other


class Sketch:
    """Maps rows to points in at most `WIDTH` dimensions, where each column counts alike."""

    def __init__(self, numbers: Any):
        n_columns = numbers.shape[1]
        if sparse.issparse(numbers):
            spread = np.sqrt(mean_variance_axis(numbers, axis=0)[1])
        else:
            spread = (numbers - numbers[0]).std(axis=0)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], n_columns)
        weights, at = signs / np.where(spread > 0, spread, np.inf), np.arange(n_columns)
        self.fold = sparse.csr_array((weights, (at, at % WIDTH)))
        self.origin: Floats = np.zeros(1)
        self.origin = self(numbers[:1])

    def __call__(self, numbers: Any) -> Floats:
        points = numbers @ self.fold
        return (points.toarray() if sparse.issparse(points) else points) - self.origin
