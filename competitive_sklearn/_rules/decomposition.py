"""Squared bias from sums over fits. The variance is the rest of the mean loss."""

import numpy as np

from .losses import Loss
from .responses import Floats


def decomposes(loss: Loss) -> bool:
    """Tell whether the loss splits into bias and variance."""
    return loss.squared or loss.spec == "zero_one"


def tally(loss: Loss, predictions: Floats, truth: Floats) -> Floats:
    """Sum what the bias depends on over fits (..., n_fits, n_rows, width).

    Tallies of different fits add up. They hold signed errors (..., n_rows, width) for
    a squared loss, and votes (..., n_rows, width, n_classes) for the zero-one loss.
    """
    if loss.squared:
        return predictions.sum(axis=-3) - predictions.shape[-3] * truth
    n_classes = max(len(classes) for classes in loss.response.classes)
    shape = (*predictions.shape[:-3], *truth.shape)
    cells = np.arange(np.prod(shape)).reshape(shape)[..., None, :, :] * n_classes
    votes = np.bincount(
        (cells + predictions.astype(np.intp)).ravel(), minlength=cells.size * n_classes
    )
    return votes.reshape(*shape, n_classes).astype(np.float64)


def squared_bias(loss: Loss, tallied: Floats, n_fits: int, truth: Floats) -> Floats:
    """Return the loss (..., n_rows) of the main prediction: the mean, or the mode.

    Classes that tie for the mode count equally, so that their names do not matter.
    """
    if loss.squared:
        by_column = np.square(tallied / n_fits)
    else:
        modes = tallied == tallied.max(axis=-1, keepdims=True)
        right = truth[..., None] == np.arange(tallied.shape[-1])
        by_column = 1 - (modes & right).sum(axis=-1) / modes.sum(axis=-1)
    return by_column @ loss.response.column_weights
