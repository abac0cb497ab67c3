"""The model that aims at the median of the target, where most customers are won."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingRegressor

from .._rules.responses import Floats
from .features import Encoder
from .smooth import Smooth

#: The smooth part and the boosters learn from this many rows at most.
SMOOTH_ROWS, BOOSTED_ROWS = 5000, 40_000
#: Beyond this many rows a second booster joins in. It starts afresh, and so finds sharp
#: steps without the smooth fit's ripples around them.
MANY_ROWS = 2000


def rounded(values: Floats) -> Floats:
    """Drop the last digits of standardised values, which depend on the target's units."""
    return np.round(values * 2**20) / 2**20


class MedianModel(BaseEstimator):
    """A smooth robust fit, and a booster on the absolute error of what that leaves.

    `predict` has three columns: the smooth fit, the boosted one, and the usual size of an
    error. With `steps=None` it reads no features.
    """

    def __init__(self, steps: Any = "passthrough", random_state: int | None = None):
        self.steps = steps
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, row_weights: Floats, target: Any = None, **params: Any
    ) -> Self:
        """Fit the steps, with `params`, to `y`, and the rest to `target` if there is one."""
        self.steps_ = clone(self.steps, safe=False)
        if hasattr(self.steps_, "fit"):
            X = self.steps_.fit_transform(X, y, **params)
        y = np.asarray(y if target is None else target, dtype=float)
        weights = row_weights if row_weights.any() else np.ones(len(y))
        rows = np.random.default_rng(self.random_state).permutation(
            np.flatnonzero(weights)
        )
        self.origin_ = np.median(y[rows])
        self.unit_ = np.abs(y[rows] - self.origin_).mean()
        y = rounded((y - self.origin_) / (self.unit_ or 1))
        X = np.empty((len(y), 0)) if self.steps is None else X
        self.encoder_ = Encoder(X, np.where(weights > 0, y, 0))
        X, y, weights = self.encoder_(X)[rows], y[rows], weights[rows]
        some = slice(SMOOTH_ROWS)
        self.smooth_ = Smooth(X[some], y[some], weights[some])
        X, y, weights = X[:BOOSTED_ROWS], y[:BOOSTED_ROWS], weights[:BOOSTED_ROWS]
        middle = self.smooth_(X)[0]
        # More rows can bear larger trees and longer steps.
        growth, many = np.clip(len(y) / 1000, 1, 6) ** 0.5, len(y) > MANY_ROWS
        booster = HistGradientBoostingRegressor(
            loss="absolute_error",
            learning_rate=0.12 * growth**0.5,
            max_iter=70 if many else 40,
            max_leaf_nodes=int(10 * growth),
            min_samples_leaf=30 if many else 10,
            early_stopping=False,
            random_state=self.random_state,
        )
        uneven = weights / weights.mean() if np.ptp(weights) else None
        self.booster_ = clone(booster).fit(np.c_[X, middle], y - middle, uneven)
        self.afresh_ = booster.fit(X, y, uneven) if many and X.size else None
        return self

    def predict(self, X: Any) -> Floats:
        if hasattr(self.steps_, "fit"):
            X = self.steps_.transform(X)
        X = self.encoder_(np.empty((np.shape(X)[0], 0)) if self.steps is None else X)
        middle, size = self.smooth_(X)
        boosted = middle + self.booster_.predict(np.c_[X, middle])
        if self.afresh_ is not None:
            boosted = (boosted + self.afresh_.predict(X)) / 2
        return np.c_[middle, boosted, size] * self.unit_ + [
            self.origin_,
            self.origin_,
            0,
        ]
