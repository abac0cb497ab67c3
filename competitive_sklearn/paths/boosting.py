"""scikit-learn's boosters: staged predictions serve every number of rounds."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.utils.validation import validate_data

from .._rules.responses import Floats
from .ensembles import PrefixPath

#: Each booster's parameter for its number of rounds.
ROUNDS = {
    ensemble.AdaBoostClassifier: "n_estimators",
    ensemble.AdaBoostRegressor: "n_estimators",
    ensemble.GradientBoostingClassifier: "n_estimators",
    ensemble.GradientBoostingRegressor: "n_estimators",
    ensemble.HistGradientBoostingClassifier: "max_iter",
    ensemble.HistGradientBoostingRegressor: "max_iter",
}


class BoostingPath(PrefixPath):
    name = "boosting"

    def parameters(self, estimator: Any) -> Collection[str]:
        return [ROUNDS[type(estimator)]] if type(estimator) in ROUNDS else []

    def respond(self, method: str, X: Any) -> NDArray[Any]:
        stages = getattr(self.model, f"staged_{method}")
        if isinstance(self.model, ensemble.AdaBoostRegressor):
            return self._weighted_medians(X)
        output = self.pick(stages(X))
        one_score = method == "decision_function" and output.shape[2:] == (1,)
        return output[..., 0] if one_score else output

    def _weighted_medians(self, X: Any) -> Floats:
        """Ask each member once, where `staged_predict` would ask it at every stage."""
        model = self.model
        X = validate_data(
            model,
            X,
            accept_sparse=["csr", "csc"],
            allow_nd=True,
            dtype=None,
            reset=False,
        )
        votes = np.array([member.predict(X) for member in model.estimators_]).T
        rows, medians = np.arange(len(votes)), []
        for size in self.sizes:
            order = votes[:, :size].argsort(axis=1)
            below = model.estimator_weights_[order].cumsum(axis=1)
            middle = (below >= below[:, -1:] / 2).argmax(axis=1)
            medians.append(votes[rows, order[rows, middle]])
        return np.stack(medians)
