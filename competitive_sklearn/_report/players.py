"""Reading the report's `models` and `opponents`, which are all fitted already."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._exceptions import BadArgument
from .._inputs.alignment import check_classes, check_outputs
from .._rules.responses import Floats, Response, dense
from ..paths.fitting import respond
from ..paths.matrices import column_names


class Given:
    """Plain predictions, standing in for the model that made them."""

    def __init__(self, predictions: Any):
        self.predictions = predictions

    def predict(self, X: Any) -> Any:
        return self.predictions

    predict_proba = predict

    @property
    def classes_(self) -> Any:
        """The labels that were predicted: the held-out rows may lack one."""
        values = dense(self.predictions).ravel()
        if pd.isna(values).any() or (
            values.dtype.kind == "f" and (values != values.round()).any()
        ):
            raise AttributeError("These predictions are not labels.")
        return np.array(pd.unique(values).tolist())


class Foreign(BaseEstimator):
    """Gives scikit-learn's tags to a fitted model that has none, such as a bare booster."""

    def __init__(self, model: Any):
        self.model = model

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name in ("predict", "predict_proba", "classes_"):
            return getattr(self.model, name)
        raise AttributeError(name)


def _is_model(value: Any) -> bool:
    return not isinstance(value, pd.Series | pd.DataFrame) and hasattr(value, "predict")


def _fitted(model: Any, argument: str, name: Any) -> Any:
    if not (hasattr(model, "__sklearn_tags__") and hasattr(model, "fit")):
        return Foreign(model)
    try:
        check_is_fitted(model)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{argument}[{name!r}] is not fitted. market_report trains nothing: fit it "
            "first, on other rows than these."
        ) from error
    return model


def read_models(models: Any) -> dict[Any, Any]:
    """Return each of our models by name, with plain predictions as a `Given`."""
    if isinstance(models, pd.DataFrame) and models.columns.is_unique:
        models = dict(models.items())
    if not (isinstance(models, Mapping) and models):
        wanted = "a dict from names to fitted models or predictions, the baseline first"
        raise BadArgument("models", wanted, type(models))
    for name, each in models.items():
        if not (_is_model(each) or pd.api.types.is_list_like(each)):
            wanted = "a fitted model, or one prediction for each row"
            raise BadArgument(f"models[{name!r}]", wanted, type(each))
    return {
        name: _fitted(each, "models", name) if _is_model(each) else Given(each)
        for name, each in models.items()
    }


def freeze_opponents(opponents: Any) -> dict[Any, FrozenEstimator]:
    """Return the opponents by name: one fitted model, a list or a dict of them."""
    if not isinstance(opponents, Mapping):
        listed = opponents if isinstance(opponents, list | tuple) else [opponents]
        kinds = (
            type(each.estimator if isinstance(each, FrozenEstimator) else each).__name__
            for each in listed
        )
        opponents = dict(zip(distinct(list(kinds)), listed, strict=True))
    for each in opponents.values():
        if not _is_model(each):
            raise BadArgument(
                "opponents must be a fitted model, or a list or dict of them, got "
                f"{type(each).__name__}. Logged predictions go in opponent_predictions."
            )
    return {
        name: FrozenEstimator(_fitted(each, "opponents", name))
        for name, each in opponents.items()
    }


def logged_names(predictions: Any, count: int) -> list[Any]:
    """Name the `count` opponents in a log after its columns, if each has one."""
    names = column_names(predictions) or [getattr(predictions, "name", None)]
    return names if len(names) == count and None not in names else ["logged"] * count


def distinct(names: Sequence[Any]) -> list[Any]:
    """Number each name that repeats an earlier one."""
    found: dict[Any, None] = {}
    for name in names:
        own, number = name, 1
        while own in found:
            own = f"{name} {(number := number + 1)}"
        found[own] = None
    return list(found)


def predict(name: Any, model: Any, X: Any, y: Any, response: Response) -> Floats:
    """Return one of our models' encoded predictions (n_rows, width)."""
    argument, n_rows = f"models[{name!r}]", np.shape(y)[0]
    try:
        if not isinstance(model, Given):
            return respond(model, X, n_rows, response)
        check_outputs(model.predictions, "It", y)
        check_classes(model.predictions, "It", response)
        return _encode(dense(model.predictions), n_rows, response)
    except Exception as error:
        raise ValueError(f"{argument} cannot be played. {error}") from error


def _encode(array: Any, n_rows: int, response: Response) -> Floats:
    if pd.isna(array).any():
        raise ValueError(
            "It has missing values, which only an opponent's log may have."
        )
    if response.kind == "probability":
        array = array.astype(np.float64)
        if ((array < 0) | (array > 1)).any():
            raise ValueError("This loss reads probabilities, from 0 to 1.")
        if response.width == 2 and array.shape in ((n_rows,), (n_rows, 1)):
            array = np.column_stack([1 - array, array])
        if array.ndim == 3:  # one table for each output, as predict_proba gives them
            array = list(array)
    encoded = response.encode(array, (n_rows,))
    if np.isinf(encoded).any():
        raise ValueError("It contains infinity.")
    return encoded
