"""Small, quick estimators that write down what they are given, and data for them."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

#: Every fit of a recording estimator in this process, oldest first.
FITS = []


@dataclass
class Fit:
    """One call of `fit`, and what the fitted model then predicted."""

    name: str
    k: int
    rows: tuple
    weights: object
    extra: object
    seed: object
    #: Maps a method's name and the rows asked about to the answer.
    answers: dict = field(default_factory=dict)


class Neighbours(BaseEstimator):
    """Nearest neighbours on column 1. Column 0 holds the number of the row."""

    def __init__(self, k=1, name="ours", random_state=None):
        self.k = k
        self.name = name
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None, extra=None):
        X = np.asarray(X)
        rows = tuple(X[:, 0].astype(int).tolist())
        self.fit_ = Fit(
            self.name, self.k, rows, sample_weight, extra, self.random_state
        )
        FITS.append(self.fit_)
        self.x_, self.y_ = X[:, 1], np.asarray(y)
        return self

    def _nearest(self, X):
        gaps = np.abs(np.asarray(X)[:, 1, None] - self.x_)
        return self.y_[np.argsort(gaps, kind="stable")[:, : self.k]]

    def _answer(self, method, X, answer):
        rows = tuple(np.asarray(X)[:, 0].astype(int).tolist())
        self.fit_.answers[method, rows] = answer
        return answer


class Regressor(RegressorMixin, Neighbours):
    def predict(self, X):
        return self._answer("predict", X, self._nearest(X).mean(axis=1))


class Classifier(ClassifierMixin, Neighbours):
    def fit(self, X, y, sample_weight=None, extra=None):
        self.classes_ = np.unique(y)
        return super().fit(X, y, sample_weight, extra)

    def _votes(self, X):
        return (self._nearest(X)[..., None] == self.classes_).mean(axis=1)

    def predict(self, X):
        return self._answer("predict", X, self.classes_[self._votes(X).argmax(axis=-1)])

    def predict_proba(self, X):
        return self._answer("predict_proba", X, self._votes(X))


def numbered_rows(kind="real", n_rows=45, seed=0):
    """Return `X`, whose first column numbers the rows, and a target of the `kind`."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n_rows)
    noisy = x + rng.normal(0, 0.8, n_rows)
    y = {
        "real": noisy,
        "whole": noisy.round(),
        "two outputs": np.column_stack([noisy, x**2 + rng.normal(0, 2, n_rows)]),
        "binary": (noisy > 0.5).astype(int),
        "three classes": np.digitize(noisy, [-0.2, 1.2]),
        "two labels": np.column_stack([noisy > 0, noisy > rng.normal(size=n_rows)]) * 1,
    }[kind]
    return np.column_stack([np.arange(n_rows), x]), y


def linear_rows(n_rows=60, seed=0):
    """Return three features and a noisy linear target."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, X @ [1.0, -0.5, 0.25] + rng.normal(size=n_rows)
