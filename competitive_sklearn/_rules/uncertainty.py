"""Means over the folds of a cross-validation, and their standard errors."""

from collections.abc import Sequence

import numpy as np

from .responses import Floats
from .samples import Fold


def error_factor(folds: Sequence[Fold]) -> float:
    """Return what turns a standard deviation over folds into a standard error.

    It is Nadeau and Bengio's, which allows for the overlap of the training sets.
    """
    overlap = sum(len(f.test) for f in folds) / sum(len(f.train) for f in folds)
    return float(np.sqrt(1 / len(folds) + overlap))


def standard_error(
    values: Floats, factor: float, fold_weights: Floats | None = None
) -> Floats:
    """Return the standard error of a mean over the last axis, weighted by `fold_weights`."""
    n_folds = values.shape[-1]
    if n_folds < 2:
        return np.full(values.shape[:-1], np.nan)
    fold_weights = (
        np.full(n_folds, 1 / n_folds) if fold_weights is None else fold_weights
    )
    squares = np.square(values - (values @ fold_weights)[..., None]) @ fold_weights
    return np.sqrt(squares * n_folds / (n_folds - 1)) * factor
