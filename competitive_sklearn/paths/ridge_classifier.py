"""`RidgeClassifier`: the ridge path on targets of ±1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from .._rules.responses import Floats
from .base import StepAside
from .linear import read_labels, winning_labels
from .ridge import RidgePath

#: Decision values this close, as a share of the largest, are ordered by rounding.
CLOSE_CALL = 1e-11


class RidgeClassifierPath(RidgePath):
    name = "ridge_classifier"
    kind = RidgeClassifier

    def solve(
        self, estimator: Any, penalties: Floats, X: Any, y: Any, weights: Floats | None
    ) -> Floats:
        self.classes_, codes = read_labels(y)
        if estimator.class_weight:
            by_class = compute_sample_weight(estimator.class_weight, y)
            weights = by_class if weights is None else weights * by_class
        outputs = [1] if len(self.classes_) == 2 else np.arange(len(self.classes_))
        signs = np.where(codes[:, None] == outputs, 1.0, -1.0)
        return super().solve(estimator, penalties, X, signs, weights)

    def decision_function(self, X: Any) -> Floats:
        return self.values(X, "decision_function")

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        if self.exact:
            margins = scores
            if scores.ndim == 3:
                margins = np.diff(np.sort(scores, axis=-1)[..., -2:])[..., 0]
            sizes = np.abs(scores).reshape(len(scores), -1).max(axis=1, keepdims=True)
            if (np.abs(margins) <= np.maximum(CLOSE_CALL * sizes, 1e-15)).any():
                raise StepAside("a label that rounding decides")
        return winning_labels(scores, self.classes_)
