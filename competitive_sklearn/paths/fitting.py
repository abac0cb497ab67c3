"""Predictions of a group on some samples: by its path if it can, else one by one."""

import copy
from collections.abc import Sequence
from traceback import format_exc
from typing import Any

import numpy as np

from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Sample
from .base import LinearPath, Path
from .dataset import Dataset
from .group import Group
from .predictions import Predictions

GENERIC = "generic"


def respond(model: Any, X: Any, n_rows: int, response: Response) -> Floats:
    """Return a fitted model's encoded predictions (n_rows, width), all finite."""
    output = getattr(model, response.method)(X)
    classes = model.classes_ if response.kind == "probability" else None
    encoded = response.encode(output, (n_rows,), classes)
    if not np.isfinite(encoded).all():
        raise ValueError(f"{type(model).__name__} predicted NaN or infinity.")
    return encoded


def fit_candidate(group: Group, position: int, data: Dataset, sample: Sample) -> Any:
    """The generic path: clone one candidate and fit it."""
    X, y, params = data.training(sample.rows, group.pairwise, group.player)
    model = group.build(sample.seed, position)
    model.fit(X, y, **params)
    return model


def fit_path(group: Group, data: Dataset, sample: Sample, exact: bool) -> Path:
    """Return a copy of the group's path, fitted on the sample."""
    assert group.path is not None
    path = copy.copy(group.path)
    path.exact = exact
    X, y, params = data.training(sample.rows, group.pairwise, group.player)
    path.fit(group.build(sample.seed), group.candidates, X, y, **params)
    return path


def fit_linear(group: Group, data: Dataset, samples: Sequence[Sample]) -> Floats:
    """Return the coefficients of a group whose path is a `LinearPath`."""
    assert isinstance(group.path, LinearPath)
    return group.path.coefficients(
        group.estimator, group.candidates, data, samples, data.fit_params[group.player]
    )


def predict_group(
    group: Group,
    data: Dataset,
    samples: Sequence[Sample],
    test: Indices,
    response: Response,
    strict: bool = False,
) -> Predictions:
    """Fit the group on each sample and predict the test rows.

    A fit that fails is recorded in the result or, if `strict`, raises.
    """
    result = Predictions(len(group), response.width, [None] * len(samples))
    result.n_mended = sum(sample.mended for sample in samples)
    done = np.zeros((len(group), len(samples)), dtype=bool)
    linear = group.linear and response.kind == "value"
    if linear:
        try:
            coefficients = fit_linear(group, data, samples)
        except Exception:  # the generic fit will give the estimator's own answer
            pass
        else:
            done[:] = np.isfinite(coefficients).all(axis=(2, 3))
            coefficients[~done] = 0
            result.coefficients = coefficients
            if group.path is not None and done.any():
                result.paths.add(group.path.name)
    for number in np.flatnonzero(~done.all(axis=0)).tolist():
        sample = samples[number]
        missing = np.flatnonzero(~done[:, number])
        values = None
        if group.path is not None and not linear:
            values = _try_path(group, data, sample, test, response, result.paths)
        if values is None:
            values = np.full((len(missing), len(test), response.width), np.nan)
        done[missing, number] = np.isfinite(values).all(axis=(1, 2))
        for slot in np.flatnonzero(~done[missing, number]):
            position = int(missing[slot])
            try:
                model = fit_candidate(group, position, data, sample)
                X = data.testing(test, sample.rows, group.pairwise)
                values[slot] = respond(model, X, len(test), response)
            except Exception:
                if strict:
                    raise
                values[slot] = 0
                result.failures[position, number] = format_exc()
        result.values[number] = (missing, values)
    if not done.all():
        result.paths.add(GENERIC)
    return result


def _try_path(
    group: Group,
    data: Dataset,
    sample: Sample,
    test: Indices,
    response: Response,
    used: set[str],
) -> Floats | None:
    if not hasattr(group.path, response.method):
        return None
    try:
        path = fit_path(group, data, sample, exact=False)
        X = data.testing(test, sample.rows, group.pairwise)
        output = getattr(path, response.method)(X)
        classes = getattr(path, "classes_", None)
        encoded = response.encode(output, (len(group), len(test)), classes)
    except Exception:  # the generic fit will give the estimator's own answer
        return None
    if np.isfinite(encoded).any():
        used.add(path.name)
    return np.require(encoded, requirements="W")
