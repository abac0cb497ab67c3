"""Pipelines: fit the unchanged leading steps once, then hand on to the last step."""

import copy
from collections.abc import Collection, Sequence
from typing import Any

from numpy.typing import NDArray
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .._seeds import configure
from .base import Params, Path, Responder, StepAside
from .each import EachPath
from .linear import CoefficientPath


def is_plain_pipeline(estimator: Any) -> bool:
    """Tell whether fitting is no more than passing the data from step to step."""
    if type(estimator) is not Pipeline or estimator.transform_input is not None:
        return False
    names = [name for name, _ in estimator.steps]
    return (
        len(set(names)) == len(names) > 0
        and not any("__" in name for name in names)
        and not set(names) & set(estimator.get_params(deep=False))
        and all(_is_transformer(step) for _, step in estimator.steps[:-1])
        and hasattr(estimator.steps[-1][1], "fit")
    )


def _is_transformer(step: Any) -> bool:
    if step is None or isinstance(step, str):
        return step in (None, "passthrough")
    return hasattr(step, "transform") and not isinstance(step, type)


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


class PipelinePath(Responder, Path):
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
            if step is None or isinstance(step, str):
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
            # For ordinary scores the models are all kept, so they must be small.
            if self.exact and not isinstance(self.inner, CoefficientPath):
                raise
            self.inner = EachPath()
            self.inner.exact = self.exact
            self.inner.fit(last, candidates, X, y, **last_params)
        self.name = f"pipeline+{self.inner.name}"

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        for step in self.steps:
            X = step.transform(X)
        output = getattr(self.inner, method)(X)
        self.classes_ = getattr(self.inner, "classes_", None)
        return output


def shares_last_step(path: Path | None) -> bool:
    """Tell whether the path saves more than the work of leading steps."""
    while isinstance(path, PipelinePath):
        path = path.inner
    return path is not None and not isinstance(path, EachPath)
