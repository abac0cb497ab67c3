"""Estimators around another: do their own work once, then hand on to the inner path."""

import copy
from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .._seeds import configure
from .base import Params, Path, Responder, StepAside
from .each import EachPath
from .linear import CoefficientPath


def is_pipeline_class(kind: type | None) -> bool:
    """Tell whether this is the `Pipeline` of scikit-learn or of imbalanced-learn."""
    return kind is Pipeline or (
        kind is not None
        and (kind.__module__, kind.__name__) == ("imblearn.pipeline", "Pipeline")
    )


def params_by_step(pipeline: Pipeline, fit_params: Params) -> list[Params]:
    """Return the fit parameters that the pipeline would give each of its steps."""
    by_name: dict[str, Params] = {name: {} for name, _ in pipeline.steps}
    if fit_params and get_config()["enable_metadata_routing"]:
        routed = process_routing(pipeline, "fit", **fit_params)
        for name in by_name.keys() & routed.keys():
            methods = routed[name]
            if methods.get("transform"):
                raise StepAside("a step's transform takes metadata")
            for method in ("fit", "fit_transform", "fit_resample"):
                by_name[name] = dict(methods.get(method) or by_name[name])
    else:
        for key, value in fit_params.items():
            name, parameter = key.split("__", 1)
            by_name[name][parameter] = value
    transformed = set(pipeline.transform_input or ())
    if any(transformed & params.keys() for params in by_name.values()):
        raise StepAside("the pipeline transforms a fit parameter")
    return list(by_name.values())


class WrapperPath(Responder, Path):
    """Runs `inner`, the path of the estimator that is inside."""

    prefix: str

    def __init__(self, inner: Path):
        self.inner = inner
        self.name = f"{self.prefix}+{inner.name}"

    @staticmethod
    @abstractmethod
    def inside(estimator: Any) -> tuple[str, Any]:
        """Return the name of the inner estimator, and that estimator."""

    @abstractmethod
    def prepare(
        self, estimator: Any, X: Any, y: Any, fit_params: Params
    ) -> tuple[Any, Any, Params]:
        """Do the wrapper's own work. Return what the inner estimator is fitted on."""

    def parameters(self, estimator: Any) -> Collection[str]:
        step, model = self.inside(estimator)
        return [f"{step}__{name}" for name in self.inner.parameters(model)]

    def accepts(self, estimator: Any, params: Params) -> bool:
        return self.inner.accepts(self.inside(estimator)[1], _unprefixed(params))

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        model = configure(self.inside(estimator)[1], {})
        X, y, fit_params = self.prepare(estimator, X, y, fit_params)
        self.inner = copy.copy(self.inner)
        self.inner.exact = self.exact
        self.inner.fit(model, list(map(_unprefixed, candidates)), X, y, **fit_params)

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        if not hasattr(self.inner, method):
            raise StepAside(f"the path has no {method}")
        output = getattr(self.inner, method)(X)
        self.classes_ = getattr(self.inner, "classes_", None)
        return output


def _unprefixed(params: Params) -> Params:
    return {name.partition("__")[2]: value for name, value in params.items()}


class PipelinePath(WrapperPath):
    """Fits the leading steps once."""

    prefix = "pipeline"

    @staticmethod
    def inside(estimator: Any) -> tuple[str, Any]:
        return estimator.steps[-1]

    def prepare(
        self, estimator: Any, X: Any, y: Any, fit_params: Params
    ) -> tuple[Any, Any, Params]:
        *leading, last_params = params_by_step(estimator, fit_params)
        self.steps = []
        for (_, step), params in zip(estimator.steps[:-1], leading, strict=True):
            if step is None or isinstance(step, str):
                continue
            if not hasattr(step, "transform"):  # a sampler, which only changes the fit
                X, y = step.fit_resample(X, y, **params)
                continue
            if hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y, **params)
            else:
                X = step.fit(X, y, **params).transform(X)
            self.steps.append(step)
        return X, y, last_params

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        for step in self.steps:
            X = step.transform(X)
        return super().respond(method, X)


class _Echo(BaseEstimator):
    """Stands in for a regressor: keeps its target, and predicts what it is given."""

    def fit(self, X: Any, y: Any) -> "_Echo":
        self.target_ = y
        return self

    def predict(self, X: Any) -> Any:
        return X


class TargetPath(WrapperPath):
    """Transforms the target once, and every candidate's predictions back at once."""

    prefix = "target"

    @staticmethod
    def inside(estimator: Any) -> tuple[str, Any]:
        return "regressor", estimator.regressor

    def prepare(
        self, estimator: Any, X: Any, y: Any, fit_params: Params
    ) -> tuple[Any, Any, Params]:
        if fit_params and get_config()["enable_metadata_routing"]:
            fit_params = process_routing(estimator, "fit", **fit_params).regressor.fit
        self.shell = estimator.set_params(regressor=_Echo()).fit(X, y)
        return X, self.shell.regressor_.target_, fit_params

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        inner = super().respond(method, X)
        values = np.asarray(self.shell.predict(inner.reshape(-1, *inner.shape[2:])))
        return values.reshape(*inner.shape[:2], *values.shape[1:])


def wrapper_of(estimator: Any) -> type[WrapperPath] | None:
    """Return the path that sees through the estimator, if there is one."""
    if type(estimator) is TransformedTargetRegressor:
        return TargetPath
    return (
        PipelinePath if is_pipeline_class(type(estimator)) and estimator.steps else None
    )


def innermost(path: Path) -> Path:
    return innermost(path.inner) if isinstance(path, WrapperPath) else path


def shares_last_step(path: Path | None) -> bool:
    """Tell whether the path saves more than the work of leading steps."""
    return path is not None and not isinstance(innermost(path), EachPath)


def fallback(path: Path, exact: bool) -> Path | None:
    """Return a path that shares only the wrappers' work, for when `path` steps aside."""
    if not (isinstance(path, WrapperPath) and shares_last_step(path)):
        return None
    # For ordinary scores the models are all kept, so they must be small.
    if exact and not isinstance(innermost(path), CoefficientPath):
        return None
    return type(path)(fallback(path.inner, exact) or EachPath())
