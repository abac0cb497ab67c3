"""Recognising scikit-learn's common metrics, and computing them for many candidates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import RANSACRegressor
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

from .._rules.responses import Floats
from .._sklearn_private import calls_score_method, plain_metric, wrapped_metric
from ..paths.pipeline import is_pipeline_class

Metric = Callable[..., float]

#: Each metric's sign as a scorer, and the loss that it measures.
KNOWN: dict[Metric, tuple[int, str]] = {
    metrics.r2_score: (1, "squared_error"),
    metrics.mean_squared_error: (-1, "squared_error"),
    metrics.root_mean_squared_error: (-1, "squared_error"),
    metrics.mean_absolute_error: (-1, "absolute_error"),
    metrics.accuracy_score: (1, "zero_one"),
    metrics.balanced_accuracy_score: (1, "zero_one"),
}

#: By name, since older versions of scikit-learn lack some.
PROBABILITY_METRICS = {
    "log_loss": "log_loss",
    "d2_log_loss_score": "log_loss",
    "brier_score_loss": "brier",
    "d2_brier_score": "brier",
}

#: The classes whose own `score` method is the accuracy of `predict`.
SCORE_BY_ACCURACY = (
    ClassifierMixin,
    DummyClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
)


def known_metric(scorer: Any, estimator: Any) -> Metric | None:
    """Return the metric in `KNOWN` that the scorer applies to the estimator, if any."""
    if calls_score_method(scorer):
        return _own_metric(estimator)
    metric, sign = plain_metric(scorer) or (None, 0)
    return next((m for m in KNOWN if m is metric and KNOWN[m][0] == sign), None)


def probability_loss(scorer: Any) -> str | None:
    """Return the loss that the scorer measures on probabilities, if it is such a one."""
    metric = wrapped_metric(scorer)
    for name, loss in PROBABILITY_METRICS.items():
        if metric is not None and metric is getattr(metrics, name, None):
            return loss
    return None


def _own_metric(estimator: Any) -> Metric | None:
    """Return the metric in `KNOWN` behind the estimator's `score` method, if any."""
    # The class that defines the method decides: a subclass may score in another way.
    owner = next((c for c in type(estimator).__mro__ if "score" in vars(c)), None)
    if is_pipeline_class(owner):
        return _own_metric(estimator.steps[-1][1])
    if owner is RANSACRegressor and estimator.estimator is None:
        return metrics.r2_score
    if owner in (RFE, RANSACRegressor, SelfTrainingClassifier):
        return _own_metric(estimator.estimator)
    if owner in (RegressorMixin, DummyRegressor):
        return metrics.r2_score
    return metrics.accuracy_score if owner in SCORE_BY_ACCURACY else None


def score_all(
    metric: Metric | None, predictions: NDArray[Any], y: NDArray[Any], weights: Any
) -> Floats | None:
    """Score predictions (n_candidates, n_rows, n_outputs) of `y` (n_rows, n_outputs).

    Returns None in any case that is better left to scikit-learn's own function.
    """
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != (len(y),) or not weights.sum() > 0 or len(y) < 2:
        return None
    total = weights.sum()
    if metric is metrics.accuracy_score:
        if y.shape[1] > 1 or (y.dtype.kind == "f" and (y % 1).any()):
            return None
        if predictions.dtype.kind == "f" and (predictions % 1).any():
            return None
        return (predictions == y)[..., 0] @ weights / total
    if metric is None or KNOWN[metric][1] == "zero_one":
        return None
    if predictions.dtype != np.float64 or y.dtype.kind not in "biuf":
        return None
    y = y.astype(np.float64)
    gaps = predictions - y
    if metric is metrics.mean_absolute_error:
        return -(weights @ np.abs(gaps, out=gaps)).mean(axis=1) / total
    squares = weights @ np.square(gaps, out=gaps) / total
    if metric is metrics.mean_squared_error:
        return -squares.mean(axis=1)
    if metric is metrics.root_mean_squared_error:
        return -np.sqrt(squares).mean(axis=1)
    if not np.ptp(y[weights > 0], axis=0).all():
        return None
    variances = weights @ (y - weights @ y / total) ** 2 / total
    return (1 - squares / variances).mean(axis=1)
