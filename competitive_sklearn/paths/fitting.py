"""Predictions of a bundle on some samples: by its path if it can, else one by one."""

import copy
from collections.abc import Sequence
from traceback import format_exc
from typing import Any

import numpy as np

from .._exceptions import Unplayable
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Sample
from .base import LinearPath, Path, StepAside
from .bundle import Bundle
from .dataset import Dataset
from .pipeline import fallback
from .predictions import Predictions
from .reasons import GENERIC, UNSURE, because


def respond(model: Any, X: Any, n_rows: int, response: Response) -> Floats:
    """Return a fitted model's encoded predictions (n_rows, width), all finite."""
    output = getattr(model, response.method)(X)
    classes = model.classes_ if response.kind == "probability" else None
    encoded = response.encode(output, (n_rows,), classes)
    if not np.isfinite(encoded).all():
        raise ValueError(f"{type(model).__name__} predicted NaN or infinity.")
    return encoded


def fit_candidate(bundle: Bundle, position: int, data: Dataset, sample: Sample) -> Any:
    """The generic path: clone one candidate and fit it."""
    X, y, params = data.training(sample.rows, bundle.pairwise, bundle.player)
    model = bundle.build(sample.seed, position)
    model.fit(X, y, **params)
    return model


def fit_with(
    path: Path, bundle: Bundle, data: Dataset, sample: Sample, exact: bool
) -> Path:
    """Return a copy of `path`, fitted to the bundle on the sample."""
    path = copy.copy(path)
    path.exact = exact
    X, y, params = data.training(sample.rows, bundle.pairwise, bundle.player)
    path.fit(bundle.build(sample.seed), bundle.candidates, X, y, **params)
    return path


def fit_path(
    bundle: Bundle, data: Dataset, sample: Sample, exact: bool, paths: set[str]
) -> Path:
    """Fit the bundle's path or, noting why in `paths`, one for its leading steps."""
    assert bundle.path is not None
    try:
        if exact in bundle.barred:
            raise StepAside(bundle.barred[exact])
        return fit_with(bundle.path, bundle, data, sample, exact)
    except StepAside as error:
        if (plain := fallback(bundle.path, exact)) is None:
            raise
        paths |= because(error)
    return fit_with(plain, bundle, data, sample, exact)


def fit_linear(bundle: Bundle, data: Dataset, samples: Sequence[Sample]) -> Floats:
    """Return the coefficients of a bundle whose path is a `LinearPath`."""
    assert isinstance(bundle.path, LinearPath)
    return bundle.path.coefficients(
        bundle.estimator,
        bundle.candidates,
        data,
        samples,
        data.fit_params[bundle.player],
    )


def predict_bundle(
    bundle: Bundle,
    data: Dataset,
    samples: Sequence[Sample],
    test: Indices,
    response: Response,
    strict: bool = False,
) -> Predictions:
    """Fit the bundle on each sample and predict the test rows.

    A fit that fails is recorded in the result or, if `strict`, raises.
    """
    result = Predictions(len(bundle), response.width, [None] * len(samples))
    result.paths |= because(bundle.reason)
    result.mended = [number for number, each in enumerate(samples) if each.mended]
    done = np.zeros((len(bundle), len(samples)), dtype=bool)
    linear = bundle.linear and response.kind == "value"
    if linear:
        try:
            coefficients = fit_linear(bundle, data, samples)
        except Exception as error:  # the generic fit gives the estimator's own answer
            result.paths |= because(error)
        else:
            done[:] = np.isfinite(coefficients).all(axis=(2, 3))
            coefficients[~done] = 0
            result.coefficients = coefficients
            if bundle.path is not None and done.any():
                result.paths.add(bundle.path.name)
            if not done.all():
                result.paths |= because(UNSURE)
    for number in np.flatnonzero(~done.all(axis=0)).tolist():
        sample = samples[number]
        missing = np.flatnonzero(~done[:, number])
        values = None
        if bundle.path is not None and not linear:
            values = _try_path(bundle, data, sample, test, response, result.paths)
        if values is None:
            values = np.full((len(missing), len(test), response.width), np.nan)
        done[missing, number] = np.isfinite(values).all(axis=(1, 2))
        for slot in np.flatnonzero(~done[missing, number]):
            position = int(missing[slot])
            try:
                model = fit_candidate(bundle, position, data, sample)
                X = data.testing(test, sample.rows, bundle.pairwise)
                values[slot] = respond(model, X, len(test), response)
            except Exception as error:
                if strict or isinstance(error, Unplayable):
                    raise
                values[slot] = 0
                result.failures[position, number] = format_exc()
        result.values[number] = (missing, values)
    if not done.all():
        result.paths.add(GENERIC)
    return result


def _try_path(
    bundle: Bundle,
    data: Dataset,
    sample: Sample,
    test: Indices,
    response: Response,
    used: set[str],
) -> Floats | None:
    try:
        if not hasattr(bundle.path, response.method):
            raise StepAside(f"the path has no {response.method}")
        path = fit_path(bundle, data, sample, False, used)
        X = data.testing(test, sample.rows, bundle.pairwise)
        output = getattr(path, response.method)(X)
        classes = getattr(path, "classes_", None)
        encoded = response.encode(output, (len(bundle), len(test)), classes)
    except Exception as error:  # the generic fit gives the estimator's own answer
        used |= because(error)
        return None
    sure = np.isfinite(encoded)
    if sure.any():
        used.add(path.name)
    if not sure.all():
        used |= because(UNSURE)
    return np.require(encoded, requirements="W")
