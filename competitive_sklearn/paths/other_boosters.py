"""LightGBM and XGBoost, known by name so that neither is imported."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Params, StepAside
from .ensembles import PrefixPath


def _is_named(estimator: Any, module: str, prefix: str) -> bool:
    kind = type(estimator)
    names = (f"{prefix}Classifier", f"{prefix}Regressor")
    return kind.__module__ == module and kind.__name__ in names


class LightGBMPath(PrefixPath):
    name = "lightgbm"

    def parameters(self, estimator: Any) -> Collection[str]:
        if not _is_named(estimator, "lightgbm.sklearn", "LGBM"):
            return []
        if "dart" in map(str, estimator.get_params(deep=False).values()):
            raise StepAside("DART changes its earlier trees")
        return ["n_estimators"]

    def grow(self, X: Any, y: Any, fit_params: Params) -> None:
        # A round that finds no split adds no tree, so count the trees after each round.
        grown: list[int] = []

        def count(state: Any) -> None:
            grown.append(state.model.current_iteration())

        self.model.fit(X, y, callbacks=[count], **fit_params)
        if len(grown) != max(self.sizes) or not grown[0]:
            raise StepAside("n_estimators did not set the number of rounds")
        self.sizes = [grown[size - 1] for size in self.sizes]

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        predict = getattr(self.model, method)
        return np.stack([predict(X, num_iteration=size) for size in self.sizes])


class XGBoostPath(PrefixPath):
    name = "xgboost"

    def parameters(self, estimator: Any) -> Collection[str]:
        if not _is_named(estimator, "xgboost.sklearn", "XGB"):
            return []
        params = estimator.get_params(deep=False)
        drops = any(value for name, value in params.items() if "drop" in name)
        if drops or estimator.booster not in (None, "gbtree"):
            raise StepAside("this booster changes its earlier rounds")
        if estimator.early_stopping_rounds or estimator.callbacks:
            raise StepAside("early stopping and callbacks may depend on the rounds")
        return ["n_estimators"]

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        predict = getattr(self.model, method)
        return np.stack([predict(X, iteration_range=(0, size)) for size in self.sizes])
