"""`LogisticRegression`: on resamples, each C starts from its neighbours' solutions."""

import threading
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import softmax
from sklearn.utils.validation import validate_data
from threadpoolctl import ThreadpoolController

from .._rules.responses import Floats
from .base import Params, Path, StepAside
from .convergence import quiet, warn_unconverged
from .linear import MAX_COEFFICIENTS, read_labels, row_weights, winning_labels
from .logistic_loss import log_odds
from .logistic_solver import Sweep, penalty_name
from .ridge import is_one_penalty

_FORMAT: Params = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
}
#: On a matrix of fewer numbers, NumPy's and SciPy's BLAS threads only hinder each other.
THREADED_SIZE = 2**21

_thread_pools = cache(ThreadpoolController)


def _one_blas_thread(wanted: bool) -> AbstractContextManager[Any]:
    # The limit is global, so threads that took turns at it could leave it in place.
    if wanted and threading.current_thread() is threading.main_thread():
        return _thread_pools().limit(limits=1, user_api="blas")
    return nullcontext()


class LogisticPath(Path):
    name = "logistic"

    def parameters(self, estimator: Any) -> Collection[str]:
        if type(estimator) is not LogisticRegression:
            return []
        params = estimator.get_params()
        if (
            params["solver"] not in ("auto", "lbfgs", "newton-cg", "newton-cholesky")
            or params.get("penalty", "l2") not in ("l2", "deprecated")
            or params["l1_ratio"]
        ):
            raise StepAside("a penalty other than L2, or a solver that is not smooth")
        return [penalty_name(estimator)]

    def accepts(self, estimator: Any, params: Params) -> bool:
        (value,) = params.values()
        return is_one_penalty(value) and value > 0

    def trial(self, candidates: Sequence[Params], exact: bool) -> list[int]:
        order = super().trial(candidates, exact)
        if not exact:
            return order
        # The estimator itself fits the weakest penalty, so one of the two is the path's.
        ((name, _),) = candidates[0].items()
        ranked = sorted(
            order, key=lambda each: candidates[each][name], reverse=name.endswith("C")
        )
        return [ranked[len(ranked) // 2], ranked[0]]

    def fit(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        X: Any,
        y: Any,
        **fit_params: Any,
    ) -> None:
        self.reader = LogisticRegression()
        X = validate_data(self.reader, X, **_FORMAT)
        self.classes_, codes = read_labels(y)
        if len(candidates) * X.shape[1] * (len(self.classes_) - 1) > MAX_COEFFICIENTS:
            raise StepAside("too many coefficients to hold at once")
        if self.exact and X.dtype != np.float64:
            raise StepAside("only the estimator itself can repeat its float32 rounding")
        weights = row_weights(fit_params, len(codes))
        if estimator.class_weight is not None:
            by_class = compute_class_weight(
                estimator.class_weight,
                classes=self.classes_,
                y=self.classes_[codes],
                sample_weight=weights,
            )[codes]
            weights = by_class if weights is None else weights * by_class
            estimator.class_weight = None
        sweep = Sweep(estimator, X, codes, weights, self.exact)
        values = [float(*each.values()) for each in candidates]
        ranked = sorted(set(values), reverse=penalty_name(estimator) == "C")
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        serial = not self.exact and X.size < THREADED_SIZE
        with quiet(not self.exact), unchecked, _one_blas_thread(serial):
            solutions = sweep.run(ranked)
        if not (sweep.converged or self.exact):
            warn_unconverged(estimator)
        self.solutions = [solutions[ranked.index(value)] for value in values]

    def decision_function(self, X: Any) -> Floats:
        X = validate_data(self.reader, X, accept_sparse="csr", reset=False)
        return np.stack([log_odds(X, solution) for solution in self.solutions])

    def predict(self, X: Any) -> NDArray[Any]:
        return winning_labels(self.decision_function(X), self.classes_)

    def predict_proba(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        if scores.ndim == 3:
            return np.stack([softmax(own) for own in scores])
        positive = expit(scores)
        return np.stack([1 - positive, positive], axis=-1)
