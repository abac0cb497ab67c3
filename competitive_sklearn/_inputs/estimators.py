"""What an estimator predicts, and whether that can be played."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import (
    LabelPropagation,
    LabelSpreading,
    SelfTrainingClassifier,
)
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._exceptions import Unplayable
from .._rules.losses import Loss

#: How the boosters' objectives begin whose predictions are scores, not estimates.
SCORING_OBJECTIVES = ("rank", "lambdarank", "xendcg", "survival:cox", "cox")


def may_have(estimator: Any, method: str) -> bool:
    """Tell whether the estimator has the method, or only its `fit` can tell.

    A stack makes its default final estimator, and a search may fill in a step, in `fit`.
    """
    if hasattr(estimator, method):
        return True
    if isinstance(estimator, Pipeline):
        return may_have(estimator.steps[-1][1], method)
    return hasattr(type(estimator), method) and (
        getattr(estimator, "final_estimator", "given") is None or is_search(estimator)
    )


def is_search(estimator: Any) -> bool:
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))


def check_can_play(estimator: Any, name: str, loss: Loss) -> None:
    """Refuse a player whose predictions the loss could not read."""
    method = loss.response.method
    if not may_have(estimator, method):
        raise ValueError(
            f"loss={loss.spec!r} needs {method}, which {name} does not have."
        )
    if isinstance(estimator, FrozenEstimator) and hasattr(
        estimator.estimator, "__sklearn_tags__"
    ):
        check_is_fitted(estimator, msg=f"{name} is frozen, but was never fitted.")
    if (
        loss.response.kind == "label"
        and hasattr(estimator, "__sklearn_tags__")
        and is_regressor(estimator)
    ):
        raise ValueError(
            f"loss={loss.spec!r} compares labels, but {name} is a regressor."
        )


def holds_classes(estimators: Sequence[Any], y: NDArray[Any]) -> bool:
    """Tell whether the target holds classes, by the players' type or else its own."""
    tagged = [each for each in estimators if hasattr(each, "__sklearn_tags__")]
    if any(map(is_classifier, tagged)):
        return True
    return not any(map(is_regressor, tagged)) and y.dtype.kind not in "iuf"


def known_classes(models: Sequence[Any]) -> list[Any]:
    """Return the classes of those models that are fitted classifiers."""
    return [model.classes_ for model in models if hasattr(model, "classes_")]


def abstaining_classes(estimators: Sequence[Any], y: NDArray[Any]) -> list[Any]:
    """Return the target's classes with each label that a player gives to outliers."""
    labels = {
        value
        for each in estimators
        if y.shape[1] == 1 and hasattr(each, "get_params")
        for name, value in each.get_params().items()
        if name.rpartition("__")[2] == "outlier_label" and np.isscalar(value)
    }
    return [
        np.append(pd.unique(y[:, 0]), label) for label in labels - {"most_frequent"}
    ]


def _cores(estimator: Any) -> Iterator[Any]:
    """Yield the estimator, and what it hands its predicting on to, inwards."""
    while estimator is not None and not isinstance(estimator, str):
        yield estimator
        last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else None
        estimator = getattr(estimator, "estimator", None) if last is None else last


def check_estimates_target(estimator: Any, name: str = "estimator") -> None:
    """Refuse an estimator whose predictions are not meant to be close to `y`."""
    cause = None if may_have(estimator, "predict") else "has no predict"
    if hasattr(estimator, "__sklearn_tags__"):
        kind = get_tags(estimator).estimator_type
        if kind not in (None, "regressor", "classifier"):
            cause = f"is of the type {kind!r}"
    for core in _cores(estimator):
        params = core.get_params(deep=False) if hasattr(core, "get_params") else {}
        objective = str(params.get("objective", params.get("loss_function"))).lower()
        ranker = any("Ranker" in kind.__name__ for kind in type(core).__mro__)
        if ranker or objective.startswith(SCORING_OBJECTIVES):
            cause = "predicts a score that only orders the rows"
    if cause:
        # A search can go on without its game, but not without an opponent it was given.
        raise (Unplayable if name == "estimator" else ValueError)(
            f"{name[0].upper()}{name[1:]} ({type(estimator).__name__}) {cause}, so it "
            "has no loss per customer."
        )


def unlabelled(estimators: Sequence[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the rows that a semi-supervised estimator reads as having no label."""
    kinds = SelfTrainingClassifier | LabelPropagation | LabelSpreading
    if any(isinstance(core, kinds) for each in estimators for core in _cores(each)):
        return np.asarray(y[:, 0] == -1)
    return np.zeros(len(y), dtype=bool)
