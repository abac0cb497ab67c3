"""Pipelines: fit the unchanged leading steps once, then hand on to the last step."""

import copy
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .base import Params, Path, StepAside
from .group import configure


def is_plain_pipeline(estimator: Any) -> bool:
    """Tell whether fitting is no more than passing the data from step to step."""
    if type(estimator) is not Pipeline or estimator.transform_input is not None:
        return False
    names = [name for name, _ in estimator.steps]
    return (
        len(set(names)) == len(names) > 0
        and not any("__" in name for name in names)
        and hasattr(estimator.steps[-1][1], "fit")
    )


def last_step_params(pipeline: Pipeline, params: Params) -> Params:
    """Take the last step's name off the front of each key."""
    start = len(pipeline.steps[-1][0]) + 2
    return {name[start:]: value for name, value in params.items()}


def params_by_step(pipeline: Pipeline, fit_params: Params) -> list[Params]:
    """Return the fit parameters that the pipeline would give each of its steps."""
    by_name: dict[str, Params] = {name: {} for name, _ in pipeline.steps}
    if fit_params and get_config()["enable_metadata_routing"]:
        routed = process_routing(pipeline, "fit", **fit_params)
        for name, methods in routed.items():
            if methods.get("transform"):
                raise StepAside("a step's transform takes metadata")
            by_name[name] = dict(methods.get("fit_transform") or methods.get("fit", {}))
    else:
        for key, value in fit_params.items():
            name, parameter = key.split("__", 1)
            by_name[name][parameter] = value
    return list(by_name.values())


class EachPath(Path):
    """Shares nothing: stands for a last step that has no path of its own."""

    name = "generic"

    def parameters(self, estimator: Any) -> Collection[str]:
        return [
            name
            for name, value in estimator.get_params(deep=False).items()
            if name != "random_state" and _is_simple(value)
        ]

    def accepts(self, estimator: Any, params: Params) -> bool:
        return all(map(_is_simple, params.values()))

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        # Fitting waits for the test rows, so that one model at a time is in memory.
        self.job = estimator, candidates, (X, y, fit_params)

    def _respond(self, method: str, X_test: Any) -> NDArray[Any]:
        estimator, candidates, training = self.job
        outputs = []
        for params in candidates:
            X, y, fit_params = map(_own_copy, training)
            model = configure(estimator, params)
            model.fit(X, y, **fit_params)
            outputs.append(np.asarray(getattr(model, method)(_own_copy(X_test))))
            self.classes_ = getattr(model, "classes_", None)
        return np.stack(outputs)

    def predict(self, X: Any) -> NDArray[Any]:
        return self._respond("predict", X)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self._respond("predict_proba", X)


def _is_simple(value: Any) -> bool:
    """Tell whether a value can hide no estimator, splitter or seed."""
    if isinstance(value, tuple):
        return all(map(_is_simple, value))
    return value is None or np.isscalar(value)


def _own_copy(value: Any) -> Any:
    """Guard shared data against estimators that work in place."""
    if isinstance(value, dict):
        return {name: _own_copy(each) for name, each in value.items()}
    return copy.deepcopy(value) if hasattr(value, "shape") else value


class PipelinePath(Path):
    """Runs `inner`, the last step's path, on the output of the leading steps."""

    def __init__(self, inner: Path):
        self.inner = inner
        self.name = f"pipeline+{inner.name}"

    def parameters(self, estimator: Any) -> Collection[str]:
        step, last = estimator.steps[-1]
        return [f"{step}__{name}" for name in self.inner.parameters(last)]

    def accepts(self, estimator: Any, params: Params) -> bool:
        last = estimator.steps[-1][1]
        return self.inner.accepts(last, last_step_params(estimator, params))

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        *leading, last_params = params_by_step(estimator, fit_params)
        *steps, last = (step for _, step in estimator.steps)
        self.steps = []
        for step, params in zip(steps, leading, strict=True):
            if step is None or step == "passthrough":
                continue
            if hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y, **params)
            else:
                X = step.fit(X, y, **params).transform(X)
            self.steps.append(step)
        candidates = [last_step_params(estimator, params) for params in candidates]
        self.inner = copy.copy(self.inner)
        self.inner.exact = self.exact
        try:
            self.inner.fit(configure(last, {}), candidates, X, y, **last_params)
        except StepAside:
            if self.exact:
                raise
            self.inner, self.name = EachPath(), f"pipeline+{EachPath.name}"
            self.inner.fit(last, candidates, X, y, **last_params)

    def _respond(self, method: str, X: Any) -> NDArray[Any]:
        for step in self.steps:
            X = step.transform(X)
        output = getattr(self.inner, method)(X)
        self.classes_ = getattr(self.inner, "classes_", None)
        return output

    def predict(self, X: Any) -> NDArray[Any]:
        return self._respond("predict", X)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self._respond("predict_proba", X)

    def decision_function(self, X: Any) -> NDArray[Any]:
        return self._respond("decision_function", X)


def shares_last_step(path: Path | None) -> bool:
    """Tell whether the path saves more than the work of leading steps."""
    while isinstance(path, PipelinePath):
        path = path.inner
    return path is not None and not isinstance(path, EachPath)
