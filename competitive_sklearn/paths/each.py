"""Fitting candidates one at a time, on data that they share."""

import copy
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._seeds import SEED_NAMES, configure
from .base import Params, Path, Responder


def fit_alone(
    estimator: Any, params: Params, X: Any, y: Any, fit_params: Params
) -> Any:
    """Return one candidate, fitted in the ordinary way on its own copy of the data."""
    model = configure(estimator, params)
    model.fit(own_copy(X), own_copy(y), **own_copy(fit_params))
    return model


def own_copy(value: Any) -> Any:
    """Guard shared data against estimators that work in place."""
    if isinstance(value, dict):
        return {name: own_copy(each) for name, each in value.items()}
    return copy.deepcopy(value) if hasattr(value, "shape") else copy.copy(value)


def _is_simple(value: Any) -> bool:
    """Tell whether a value can hide no estimator, splitter or seed."""
    if isinstance(value, tuple):
        return all(map(_is_simple, value))
    return value is None or np.isscalar(value)


class EachPath(Responder, Path):
    """Shares nothing: stands for a last step that has no path of its own."""

    name = "generic"

    def parameters(self, estimator: Any) -> Collection[str]:
        return [
            name
            for name, value in estimator.get_params(deep=False).items()
            if name not in SEED_NAMES and _is_simple(value)
        ]

    def accepts(self, estimator: Any, params: Params) -> bool:
        return all(map(_is_simple, params.values()))

    def trial(self, candidates: Sequence[Params], exact: bool) -> list[int]:
        return [0]

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        # A resample is asked once, so one model at a time need be in memory.
        models = (fit_alone(estimator, each, X, y, fit_params) for each in candidates)
        self.models = list(models) if self.exact else models

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        outputs = []
        for model in self.models:
            outputs.append(np.asarray(getattr(model, method)(own_copy(X))))
            self.classes_ = getattr(model, "classes_", None)
        return np.stack(outputs)
