"""Forests and bagging: a running mean over the members serves every size."""

import copy
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.utils import check_array

from .._rules.responses import Floats
from .._sklearn_private import forest_input
from .base import Params, StepAside
from .ensembles import PrefixPath


class ForestPath(PrefixPath):
    name = "forest"
    kinds: tuple[type, ...] = (
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
    )

    def parameters(self, estimator: Any) -> Collection[str]:
        return ["n_estimators"] if type(estimator) in self.kinds else []

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        if hasattr(estimator, "predict_proba") and np.shape(y)[1:] not in ((), (1,)):
            raise StepAside("a classifier with several outputs")
        super().fit(estimator, candidates, X, y, **fit_params)

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        if method == "decision_function":
            raise StepAside("decision values are not averaged here")
        means = self.pick(accumulate(self._votes(X))).astype(np.float64, copy=False)
        means /= np.reshape(self.sizes, (-1, *[1] * (means.ndim - 1)))
        if method == "predict" and self.classes_ is not None:
            return self.classes_.take(means.argmax(axis=-1))
        return means

    def _votes(self, X: Any) -> Iterator[Floats]:
        """Yield each member's predictions or, for a classifier, probabilities."""
        X = forest_input(self.model, X)
        for tree in self.model.estimators_:
            vote = tree.predict if self.classes_ is None else tree.predict_proba
            yield vote(X, check_input=False)


class BaggingPath(ForestPath):
    name = "bagging"
    kinds = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)

    def _votes(self, X: Any) -> Iterator[Floats]:
        model = self.model
        # An ensemble of the first member alone checks `X` as the whole would.
        first = copy.copy(model)
        first.estimators_, first.n_estimators = model.estimators_[:1], 1
        first.n_jobs = None
        first.predict(X)
        X = check_array(
            X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False
        )
        members = zip(model.estimators_, model.estimators_features_, strict=True)
        for member, columns in members:
            own = X[:, columns]
            if self.classes_ is None:
                vote = member.predict(own)
                if self.exact and vote.dtype != np.float64:
                    raise StepAside(
                        "only the estimator can repeat its float32 rounding"
                    )
            elif hasattr(member, "predict_proba"):
                vote = np.zeros((X.shape[0], len(self.classes_)))
                vote[:, member.classes_] = member.predict_proba(own)
                # Several jobs add up in another order, which can tip an even vote.
                if self.exact and model.n_jobs not in (None, 1) and (vote % 1).any():
                    raise StepAside("fractional votes, summed in parallel")
            else:
                vote = np.eye(len(self.classes_))[member.predict(own)]
            yield vote
