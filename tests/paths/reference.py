"""Data for the tests of paths, and two comparisons with scikit-learn's own fits."""

import warnings

import numpy as np
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils import _safe_indexing, get_tags

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn._rules.responses import Response, as_columns
from competitive_sklearn._rules.samples import Fold, Sampler
from competitive_sklearn.paths.dataset import Dataset
from competitive_sklearn.paths.fitting import predict_bundle
from competitive_sklearn.paths.planning import plan
from competitive_sklearn.paths.proof import prove
from competitive_sklearn.paths.reasons import path_names

#: scikit-learn 1.10 puts `alpha` in the place of `C`.
PENALTY = "alpha" if "alpha" in LogisticRegression().get_params() else "C"


def regression(n_rows=80, n_features=5, n_outputs=None, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    X += 0.5 * X[:, :1] + rng.normal(size=n_features)
    shape = () if n_outputs is None else (n_outputs,)
    y = X @ rng.normal(size=(n_features, *shape)) / np.sqrt(n_features)
    return X, 2 + y + 0.5 * rng.normal(size=y.shape)


def classification(n_classes=2, **sizes):
    X, y = regression(**sizes)
    edges = np.quantile(y, np.linspace(0.15, 1, n_classes + 1)[1:-1])
    return X, np.array(["pear", "fig", "plum"])[np.digitize(y, edges)]


def some_weights(n_rows=80):
    weights = np.random.default_rng(1).uniform(0.2, 3, n_rows)
    weights[::11] = 0
    return weights


def _names(listed):
    return {name for names in listed for name in names.split(", ")}


def check_scores(estimator, grid, X, y, params=None, tol=1e-8, **options):
    """Require `GridSearchCV`'s scores. Return the names of the paths that gave them."""
    options = {"cv": 2, "refit": False, "return_train_score": True} | options
    ours = CompetitiveGridSearchCV(estimator, grid, opponents=[], **options)
    theirs = GridSearchCV(estimator, grid, **options)
    with warnings.catch_warnings(action="ignore"):
        expected = theirs.fit(X, y, **params or {}).cv_results_
        found = ours.fit(X, y, **params or {}).cv_results_
    for key in (key for key in expected if key.startswith("split")):
        assert np.isfinite(expected[key]).any()
        assert_allclose(found[key], expected[key], rtol=tol, atol=tol, err_msg=key)
    return _names(ours.get_paths()["ordinary"])


def resampled(estimator, grid, X, y, params=None, kind=None, seed=0):
    """Return the paths' predictions on a bootstrap, the estimator's own, and the names."""
    params, candidates = params or {}, list(ParameterGrid(grid))
    train, test = np.split(np.arange(len(y)), [len(y) * 3 // 4])
    fold = Fold(0, train, test)
    sample = Sampler("bootstrap", seed).draw(fold, 0)
    kind = kind or ("label" if is_classifier(estimator) else "value")
    response = Response.of(kind, as_columns(y))
    data = Dataset(X, y, (params,))
    found = np.empty((len(candidates), len(test), response.width))
    expected, names = found.copy(), set()
    with warnings.catch_warnings(action="ignore"):
        for bundle in prove(plan(estimator, candidates, data), data, [fold], response):
            fits = predict_bundle(bundle, data, [sample], test, response, strict=True)
            found[bundle.indices] = fits.block(data, test, slice(None))[:][:, 0]
            names |= set(path_names(fits.paths))
        rows = sample.rows
        for own, candidate in zip(expected, candidates, strict=True):
            model = clone(estimator).set_params(**clone(candidate, safe=False))
            parts = [_safe_indexing(X, each) for each in (rows, test)]
            if get_tags(model).input_tags.pairwise:
                parts = [part[:, rows] for part in parts]
            cut = {name: value[rows] for name, value in params.items()}
            model.fit(parts[0], _safe_indexing(y, rows), **cut)
            output = getattr(model, response.method)(parts[1])
            own[:] = response.encode(
                output, test.shape, getattr(model, "classes_", None)
            )
    return found, expected, names


def check_resample(*arguments, tol=1e-8, **options):
    """Require the estimator's own predictions. Return the names of the paths."""
    found, expected, names = resampled(*arguments, **options)
    assert_allclose(found, expected, rtol=0, atol=tol)
    return names


def check_both(*arguments, tol=1e-8, **options):
    """Check the ordinary scores and a resample. Return the paths that either used."""
    return check_scores(*arguments, tol=tol, **options) | check_resample(
        *arguments, tol=tol
    )
