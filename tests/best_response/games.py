"""Small populations, and the true game on them, written without the library."""

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import Ridge

from competitive_sklearn import BestResponseRegressor


def skewed(n_rows, seed=0):
    """A line with skewed noise, so that the median lies well below the mean."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, 10 + X @ [2, -1] + 2 * rng.exponential(size=n_rows) ** 1.3


def normal(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, 10 + X @ [2, -1] + rng.normal(size=n_rows)


def quick(estimator=None, **options):
    options = {"cv": 2} | options
    return BestResponseRegressor(Ridge() if estimator is None else estimator, **options)


def opposing(model, population, n_rows, X, count=1):
    """Return the predictions (count, n_rows) of opponents with samples of their own."""
    samples = (population(n_rows, 100 + number) for number in range(count))
    return np.array([clone(model).fit(*sample).predict(X) for sample in samples])


def share(ours, theirs, y):
    return np.mean(abs(ours - y) < abs(np.atleast_2d(theirs) - y).min(axis=0))


def loss_ratio(model, X, y):
    plain = model.estimator_.predict(X)
    return np.mean((model.predict(X) - y) ** 2) / np.mean((plain - y) ** 2)
