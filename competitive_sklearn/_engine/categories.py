"""Making samples keep the rare categories and classes that a player cannot do without."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._rules.samples import Fold
from .._sklearn_private import count_rows

#: A bootstrap or a subsample misses a category this common once in 10^12 draws.
COMMON = 40


def keeping_categories(
    fold: Fold,
    X: Any,
    X_test: Any = None,
    *,
    fractions: bool = True,
    read: Collection[int] | None = None,
) -> Fold:
    """Return the fold, set so that its samples keep each rare value of its test rows.

    Only columns whose test values all occur in the training rows count: on any other,
    a strict encoder would have failed the ordinary fit. The test rows are those of
    `X_test`, if it is given. Without `fractions`, a column that has any is taken for a
    measurement, which no encoder reads. `read` holds the positions of the columns that
    encoders read, if they are known.
    """
    if fold.categories:
        return fold
    columns, test = _columns(X), fold.test
    if X_test is not None:
        test = test + count_rows(X)
        pairs = zip(columns, _columns(X_test), strict=False)
        columns = [pd.concat(map(pd.Series, pair)) for pair in pairs]
    categories = []
    for column in columns if read is None else [columns[i] for i in sorted(read)]:
        try:
            codes, values = pd.factorize(column, use_na_sentinel=False)
        except TypeError:  # unhashable values, such as lists, are not categories
            continue
        if not fractions and _has_fractions(values):
            continue
        train, tested = codes[fold.train], np.unique(codes[test])
        carriers = (
            train if fold.groups is None else np.unique([train, fold.groups], axis=1)[0]
        )
        counts = np.bincount(carriers, minlength=len(values))[tested]
        rare = tested[counts < COMMON]
        # Where test rows repeat training rows, any measurement would pass for a category
        # and every sample would have to be the whole fold.
        if counts.all() and 0 < len(rare) <= len(train) / 2:
            categories.append(
                pd.factorize(np.where(np.isin(train, rare), train, -1))[0]
            )
    return replace(fold, categories=tuple(categories))


def keeping_rare_classes(fold: Fold) -> Fold:
    """Return the fold, set so that its samples keep every row of its rare classes.

    An inner stratified split, or a covariance per class, needs several rows of each.
    """
    kept = np.zeros(len(fold.train), dtype=bool)
    for codes in fold.classes:
        counts = np.bincount(codes)
        kept |= counts[codes] <= max(COMMON, counts.min())
    if not 0 < kept.mean() <= 1 / 4:  # with more, all samples would be much the same
        return fold
    # Each such row is a category of its own.
    return replace(fold, categories=(*fold.categories, kept * kept.cumsum()))


def _has_fractions(values: Any) -> bool:
    distinct = pd.Index(values).dropna().infer_objects()
    if not pd.api.types.is_float_dtype(distinct):
        return False
    numbers = distinct.to_numpy(dtype=float)
    return bool((numbers != numbers.round()).any())


def _columns(X: Any) -> list[Any]:
    """Return the columns of a dense table, and none of anything else."""
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    if hasattr(X, "get_columns"):
        return [column.to_numpy() for column in X.get_columns()]
    try:
        array = np.asarray(X, dtype=object if isinstance(X, list) else None)
    except (TypeError, ValueError):  # such as a list of images of several sizes
        return []
    return list(array.T) if array.ndim == 2 else []
