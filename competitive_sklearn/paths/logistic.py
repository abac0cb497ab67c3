"""`LogisticRegression`: on resamples, each C starts from its neighbours' solutions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import softmax
from sklearn.utils.validation import validate_data

from .._rules.responses import Floats, Indices
from .base import Params, Path, StepAside
from .convergence import LOOSEST_TOL, quiet, warn_unconverged
from .linear import MAX_COEFFICIENTS, read_labels, row_weights, winning_labels
from .ridge import is_one_penalty

#: Up to this many coefficients, Newton's method is the quickest to finish a warm start.
MAX_NEWTON = 100
_FORMAT: Params = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
}


@dataclass(frozen=True)
class _Problem:
    """One sample. A solution is (n_outputs, n_features + 1), with the intercept last."""

    X: Any
    codes: Indices
    #: Each row's weight, times that of its class.
    weights: Floats | None

    def solve(self, model: Any, C: float, start: Floats | None = None) -> Floats:
        model.C, model.warm_start = C, start is not None
        if start is not None:
            model.coef_, model.intercept_ = start[:, :-1], start[:, -1]
        model.fit(self.X, self.codes, sample_weight=self.weights)
        return np.column_stack([model.coef_, model.intercept_])

    def is_solved(self, model: Any, C: float, solution: Floats) -> bool:
        """Apply the solvers' own stopping rule: no slope of the objective exceeds tol."""
        scores = _scores(self.X, solution)
        if scores.ndim == 1:
            gaps = (expit(scores) - self.codes)[:, None]
        else:
            gaps = softmax(scores, copy=False)
            gaps[np.arange(len(gaps)), self.codes] -= 1
        total: float = len(gaps)
        if self.weights is not None:
            gaps *= self.weights[:, None]
            total = self.weights.sum()
        steepest = np.abs(gaps.T @ self.X + solution[:, :-1] / C).max()
        if model.fit_intercept:
            steepest = max(steepest, np.abs(gaps.sum(axis=0)).max())
        return bool(steepest <= model.tol * total)


def _scores(X: Any, solution: Floats) -> Floats:
    scores = X @ solution[:, :-1].T + solution[:, -1]
    return scores[:, 0] if len(solution) == 1 else scores


def _extrapolate(places: Floats, solutions: Sequence[Floats], place: float) -> Floats:
    """Continue the polynomial through the solutions at `places`."""
    guess = np.zeros(solutions[0].shape)
    for own, solution in zip(places, solutions, strict=True):
        others = places[places != own]
        guess += np.prod((place - others) / (own - others)) * solution
    return guess


class LogisticPath(Path):
    name = "logistic"

    def parameters(self, estimator: Any) -> Collection[str]:
        if type(estimator) is not LogisticRegression:
            return []
        params = estimator.get_params()
        plain = (
            params["solver"] in ("lbfgs", "newton-cg", "newton-cholesky")
            and params.get("penalty", "l2") in ("l2", "deprecated")
            and not params["l1_ratio"]
            and params.get("multi_class", "deprecated") == "deprecated"
        )
        return ["C"] if plain else []

    def accepts(self, estimator: Any, params: Params) -> bool:
        return is_one_penalty(params["C"]) and params["C"] > 0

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
        problem = _Problem(X, codes, weights)
        Cs, positions = np.unique(
            [each["C"] for each in candidates], return_inverse=True
        )
        unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
        with quiet(not self.exact), unchecked:
            solutions, converged = self._sweep(
                estimator, problem, Cs[::-1].astype(float)
            )
        if not (converged or self.exact):
            warn_unconverged(estimator)
        self.solutions = [solutions[-1 - position] for position in positions]

    def _sweep(
        self, model: Any, problem: _Problem, Cs: Floats
    ) -> tuple[list[Floats], bool]:
        """Solve for decreasing `Cs`. Tell whether every fit converged.

        A fit that runs out of iterations depends on its start, so the largest Cs, which
        are the hardest, start cold until one converges.
        """
        solutions: list[Floats] = []
        converged, warm = True, False
        finisher = LogisticRegression(**model.get_params())
        if (problem.X.shape[1] + 1) * (len(self.classes_) - 1) <= MAX_NEWTON:
            finisher.solver = "newton-cholesky"
        places = np.log(Cs)
        for number, C in enumerate(Cs):
            if warm:
                start = solutions[-1]
                if not problem.is_solved(model, C, start):
                    near = slice(max(number - 3, 0), number)
                    start = _extrapolate(places[near], solutions[near], places[number])
                    if not problem.is_solved(model, C, start):
                        start = problem.solve(finisher, C, start)
                        if not problem.is_solved(model, C, start):
                            start = problem.solve(model, C)
                solutions.append(start)
                continue
            solutions.append(problem.solve(model, C))
            finished = model.n_iter_.max() < model.max_iter
            converged &= finished
            warm = finished and not self.exact and model.tol <= LOOSEST_TOL
        return solutions, converged

    def decision_function(self, X: Any) -> Floats:
        X = validate_data(self.reader, X, accept_sparse="csr", reset=False)
        return np.stack([_scores(X, solution) for solution in self.solutions])

    def predict(self, X: Any) -> NDArray[Any]:
        return winning_labels(self.decision_function(X), self.classes_)

    def predict_proba(self, X: Any) -> Floats:
        scores = self.decision_function(X)
        if scores.ndim == 3:
            return np.stack([softmax(own) for own in scores])
        positive = expit(scores)
        return np.stack([1 - positive, positive], axis=-1)
