"""LightGBM and XGBoost, known by name so that neither is imported."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ensembles import PrefixPath

#: Parts of the names of LightGBM's options, and of their aliases, that set the number
#: of rounds, stop early or choose another kind of booster.
_LIGHTGBM_RISKS = ("iter", "round", "_tree", "early_stop", "boost")


def _is_named(estimator: Any, module: str, prefix: str) -> bool:
    kind = type(estimator)
    names = (f"{prefix}Classifier", f"{prefix}Regressor")
    return kind.__module__ == module and kind.__name__ in names


class LightGBMPath(PrefixPath):
    name = "lightgbm"

    def parameters(self, estimator: Any) -> Collection[str]:
        if not _is_named(estimator, "lightgbm.sklearn", "LGBM"):
            return []
        params = estimator.get_params(deep=False)
        plain = params.pop("boosting_type") == "gbdt" and not any(
            risk in name for name in params for risk in _LIGHTGBM_RISKS
        )
        return ["n_estimators"] if plain else []

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        predict = getattr(self.model, method)
        return np.stack([predict(X, num_iteration=size) for size in self.sizes])


class XGBoostPath(PrefixPath):
    name = "xgboost"

    def parameters(self, estimator: Any) -> Collection[str]:
        plain = (
            _is_named(estimator, "xgboost.sklearn", "XGB")
            and estimator.booster in (None, "gbtree")
            and not (estimator.early_stopping_rounds or estimator.callbacks)
            and not getattr(estimator, "kwargs", None)
        )
        return ["n_estimators"] if plain else []

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        predict = getattr(self.model, method)
        return np.stack([predict(X, iteration_range=(0, size)) for size in self.sizes])
