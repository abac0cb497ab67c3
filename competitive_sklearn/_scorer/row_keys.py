"""Knowing rows by their content, whatever container or dtype they come in."""

from collections.abc import Iterator
from datetime import date, timedelta
from numbers import Real
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing

from .._rules.responses import Indices
from .._sklearn_private import count_rows
from ..paths.matrices import column_names, is_arrow_table, single_columns

Keys = NDArray[np.uint64]

#: More copies of a row than this are separate customers who happen to be alike.
MAX_COPIES = 10
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _scramble(bits: Keys) -> Keys:
    """Spread the bits about, one to one. Zero stays zero, as sparse rows need."""
    for shift in (32, 29):
        bits = (bits ^ (bits >> np.uint64(shift))) * _ODD
    return bits ^ (bits >> np.uint64(32))


def _hash_numbers(values: Any, dtype: type) -> Keys:
    with np.errstate(all="ignore"):
        floats = np.asarray(values).astype(dtype).astype(np.float64) + 0.0  # no -0.0
    floats[np.isnan(floats)] = np.nan
    return _scramble(floats.view(np.uint64))


def _as_text(value: Any) -> str:
    """Word a value so that a time reads the same in any type, unit or zone."""
    if isinstance(value, date):
        moment = pd.Timestamp(value)
        return str(moment.tz_convert(None) if moment.tz else moment)
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return value if isinstance(value, str) else str(joblib.hash(value))


def _hash_column(column: pd.Series, dtype: type) -> Keys:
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


def _as_table(X: Any) -> Any:
    """Return a CSR matrix, a numeric array (n_rows, n_columns) or a DataFrame."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if hasattr(type(X), "get_columns"):  # polars
        return pd.DataFrame({each.name: each.to_numpy() for each in X.get_columns()})
    if is_arrow_table(X):
        X = X.to_pandas(ignore_metadata=True)
    if not isinstance(X, pd.DataFrame):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        X = X.reshape(len(X), -1)
        return X if X.dtype.kind in "biuf" else pd.DataFrame(X)
    plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in X.dtypes.tolist())
    return X.to_numpy() if plain else X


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


def row_keys(X: Any, dtype: type = np.float64) -> Keys:
    """Return a hash of each row's values, with numbers rounded to `dtype`."""
    table = _as_table(X)
    factors = _scramble(np.arange(1, table.shape[1] + 1, dtype=np.uint64)) | np.uint64(
        1
    )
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


def _label_keys(X: Any, y: Any) -> Keys:
    for data in (X, y):
        if isinstance(data, pd.Series | pd.DataFrame):
            return pd.util.hash_pandas_object(data.index).to_numpy()
    return np.zeros(count_rows(X), dtype=np.uint64)


class _Lookup:
    """Finds keys among known ones. Repeats of a key go to its known rows in turn."""

    def __init__(self, keys: Keys):
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]

    def find(self, keys: Keys) -> Indices:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        first, last = (self.keys.searchsorted(keys, side) for side in ("left", "right"))
        repeat = np.arange(len(keys)) - keys.searchsorted(keys)
        known = last > first
        found = np.full(len(keys), -1)
        found[order[known]] = self.order[
            first[known] + repeat[known] % (last - first)[known]
        ]
        return found


class KnownRows:
    """The rows of one data set, to be recognised in any later cut or copy of it."""

    def __init__(self, X: Any, y: Any):
        self.names = column_names(X)
        self.singles = single_columns(X)
        levels = {dtype: self._keys(X, y, dtype) for dtype in (np.float64, np.float32)}
        self.lookups = {
            dtype: [_Lookup(keys) for keys in own] for dtype, own in levels.items()
        }
        self.features = {dtype: own[2] for dtype, own in levels.items()}
        _, whole, features, _ = levels[np.float64]
        codes = pd.factorize(features)[0]
        n_copies = np.bincount(codes)[codes]
        twins = pd.factorize(whole)[0]
        # Where one X has several targets, hiding all the rows with one of them would
        # teach an opponent that it never occurs.
        copied = (np.bincount(twins)[twins] == n_copies) & (n_copies <= MAX_COPIES)
        #: A code per row. Rows that are copies of one record share theirs.
        self.records = pd.factorize(
            np.where(copied, codes, -1 - np.arange(len(codes)))
        )[0]

    def _keys(self, X: Any, y: Any, dtype: type) -> list[Keys]:
        """Return keys of features, target and index; of the first two; of the first.

        The fourth key is of the target and the index.
        """
        features, target, index = (
            row_keys(X, dtype),
            row_keys(y, dtype),
            _label_keys(X, y),
        )
        whole = _scramble(features) + target
        return [_scramble(whole) + index, whole, features, _scramble(target) + index]

    def find(self, X: Any, y: Any) -> Indices:
        """Return each row's position in the data set, or -1 for a new row."""
        names = column_names(X)
        if self.names and names != self.names and set(self.names) <= set(names):
            X = _safe_indexing(X, [names.index(name) for name in self.names], axis=1)
        recast = not np.array_equal(single_columns(X), self.singles)
        dtype = np.float32 if recast else np.float64
        found = np.full(count_rows(X), -1)
        lookups, levels = self.lookups[dtype], self._keys(X, y, dtype)
        for lookup, keys in zip(lookups[:3], levels[:3], strict=True):
            if (left := found < 0).any():
                found[left] = lookup.find(keys[left])
        if (found < 0).any():
            # Shuffling a column, as `permutation_importance` does, leaves the rows known
            # to the opponents. It also leaves the sum of their keys as it was.
            same = lookups[3].find(levels[3])
            if same.min() >= 0 and self.features[dtype][same].sum() == levels[2].sum():
                return same
        return found
