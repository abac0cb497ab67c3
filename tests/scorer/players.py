"""Data, opponents that report what they learn from, and the payoff by brute force."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

X, y = make_regression(120, 4, noise=20, random_state=0)
RIDGE = Ridge().fit(X, y)
MEMORISER = KNeighborsRegressor(1)


def by_hand(ours, theirs, reward, weights=None):
    """The mean payoff of losses `ours` against one loss per row of each opponent."""
    losses = np.column_stack([ours, *theirs])
    winners = np.isclose(losses, losses.min(axis=1, keepdims=True), rtol=1e-12, atol=0)
    return np.average(
        (reward - ours) * winners[:, 0] / winners.sum(axis=1), weights=weights
    )


def squared(model, X=X, y=y):
    return (model.predict(X) - y) ** 2


def same_history(X, y, splits, reward, opponent=MEMORISER):
    """Each split's payoff of a ridge, against an opponent trained on the same rows."""
    payoffs = []
    for train, test in splits:
        ours, theirs = (
            squared(clone(model).fit(X[train], y[train]), X[test], y[test])
            for model in (Ridge(), opponent)
        )
        payoffs.append(by_hand(ours, [theirs], reward))
    return payoffs


class Spy(RegressorMixin, BaseEstimator):
    """Refuses to predict a row whose first feature it was trained on."""

    #: The first features of every fit in this process.
    fits = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen_ = set(self._first(X))
        Spy.fits.append(self.seen_)
        return self

    def predict(self, X):
        assert not self.seen_ & set(self._first(X))
        return np.zeros(len(self._first(X)))

    def _first(self, X):
        return np.float32((X.toarray() if sparse.issparse(X) else np.asarray(X))[:, 0])
