"""Turning `cv`, `groups` and the players' needs into folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._engine.categories import keeping_categories
from .._rules.responses import Indices
from .._rules.samples import Fold
from .._sklearn_private import count_rows
from ..paths.bundle import Bundle
from .encoders import strictly_read
from .limits import check_count
from .schemes import keeping_class_counts, parameter_sets


def keeping_groups(cv: Any, y: Any, classifier: bool, groups: Any) -> Any:
    """Return `cv`, but let a mere number of folds keep each group in one of them."""
    if groups is None or not isinstance(cv, Integral | None):
        return cv
    usual = check_cv(cv, y, classifier=classifier)
    kind = StratifiedGroupKFold if isinstance(usual, StratifiedKFold) else GroupKFold
    return kind(usual.n_splits)


def split_rows(
    cv: Any,
    X: Any,
    y: Any,
    classifier: bool,
    split_params: dict[str, Any],
    check_size: Callable[..., None],
) -> list[Fold]:
    """Split as `GridSearchCV` does, reading `cv` once.

    `check_size` is given `n_splits` and `n_rows` before any split is made, to refuse them.
    """
    splitter = check_cv(cv, y, classifier=classifier)
    n_rows, n_splits = count_rows(X), splitter.get_n_splits(X, y, **split_params)
    check_count(n_splits, "splits", "Use a cv with fewer splits.")
    check_size(n_splits=n_splits, n_rows=n_rows)
    folds = []
    for number, (train, test) in enumerate(splitter.split(X, y, **split_params)):
        train, test = _positions(train, n_rows), _positions(test, n_rows)
        folds.append(Fold(number, train, test))
    if len(folds) != n_splits:
        raise ValueError(
            "cv.split and cv.get_n_splits return inconsistent results. "
            f"Expected {n_splits} splits, got {len(folds)}"
        )
    return folds


def _positions(rows: Any, n_rows: int) -> Indices:
    """Return row numbers, whether given as numbers, from the end, mask or slice."""
    if isinstance(rows, slice):
        return np.arange(n_rows)[rows]
    array = np.asarray(rows)
    if array.dtype == bool:
        return np.flatnonzero(array)
    positions = array.astype(np.intp, copy=False)
    if positions.min(initial=0) < 0:
        return np.where(positions < 0, positions + n_rows, positions)
    return positions


def prepare_for_sampling(
    folds: Iterable[Fold],
    X: Any,
    labels: NDArray[Any] | None,
    groups: Any,
    bundles: Sequence[Bundle],
    X_test: Any = None,
) -> list[Fold]:
    """Tell each fold what its samples must keep: groups, classes and rare categories.

    `labels` is the target (n_rows, n_outputs) if it holds classes.
    """
    classes = [] if labels is None else [pd.factorize(column)[0] for column in labels.T]
    units = None if groups is None else number_groups(groups, count_rows(X))
    read = strictly_read(parameter_sets(bundles), X)
    prepared = []
    for fold in folds:
        own = None if units is None else pd.factorize(units[fold.train])[0]
        fold = replace(
            fold,
            # Whole-group samples of a single group would all be the same one.
            groups=own if own is not None and own.any() else None,
            classes=tuple(pd.factorize(codes[fold.train])[0] for codes in classes),
        )
        if read is None or read:
            fold = keeping_categories(fold, X, X_test, fractions=False, read=read)
        prepared.append(keeping_class_counts(fold, labels, bundles))
    return prepared


def number_groups(groups: Any, n_rows: int) -> Indices:
    """Number each row's group. With several columns, a group agrees in all of them."""
    array = np.asarray(groups)
    if array.shape[:1] != (n_rows,):
        raise ValueError(f"groups has shape {array.shape}, but X has {n_rows} rows.")
    numbers = np.zeros(n_rows, dtype=np.intp)
    for column in array.reshape(n_rows, -1).T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        numbers = pd.factorize(numbers * n_rows + codes)[0]
    return numbers
