"""Logistic regression for decreasing values of C, by scikit-learn's own solvers.

A solution is an array (n_outputs, n_features + 1), with the intercept last.
"""

import copy
from collections import deque
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils.extmath import softmax

from .._rules.responses import Floats, Indices
from .convergence import LOOSEST_TOL

#: Up to this many coefficients, Newton's method is the quickest to finish a warm start.
MAX_NEWTON = 100
#: A solution is settled if solving on would move its log-odds by less than this.
SETTLED = 0.1
#: A warm start is kept only if `tol` leaves at most this share of the labels open.
UNDECIDED = 0.01
#: How many cold fits go by between two tests of that.
PATIENCE = 3
#: A warm start blends this many earlier points.
MEMORY = 8


def penalty_name(model: Any) -> str:
    """Return the parameter in use: `C` or, from scikit-learn 1.10 on, its inverse."""
    return "alpha" if isinstance(getattr(model, "C", ""), str) else "C"


def log_odds(X: Any, solution: Floats) -> Floats:
    """Return what `decision_function` gives: (n_rows,) or (n_rows, n_classes)."""
    scores = X @ solution[:, :-1].T + solution[:, -1]
    return scores[:, 0] if len(solution) == 1 else scores


class Sweep:
    """Fits `model` on one sample, whose classes are numbered from 0 in `codes`."""

    def __init__(self, model: Any, X: Any, codes: Indices, weights: Floats | None):
        self.model, self.X, self.codes, self.weights = model, X, codes, weights
        self.total = len(codes) if weights is None else weights.sum()
        self.name, self.finisher = penalty_name(model), clone(model)
        if (X.shape[1] + 1) * codes.max() <= MAX_NEWTON:
            self.finisher.solver = "newton-cholesky"
        #: The latest points tried, each with the gradient of the summed loss there.
        self.tried: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
        self.converged = True

    def run(self, Cs: list[float], exact: bool) -> list[Floats]:
        """Solve for decreasing `Cs`; if `exact`, each from a cold start.

        A fit that runs out of iterations or is not settled depends on its start. The
        largest Cs are the most prone to both, so they start cold until one is neither.
        """
        solutions: list[Floats] = []
        may_warm = not exact and self.model.tol <= LOOSEST_TOL
        for number, C in enumerate(Cs):
            if self.tried:
                solutions.append(self._resume(C))
                continue
            solution = self._solve(self.model, C)
            solutions.append(solution)
            finished = self.model.n_iter_.max() < self.model.max_iter
            self.converged &= finished
            if may_warm and finished and number % PATIENCE == 0:
                self._settle(C, solution)
        return solutions

    def _solve(self, model: Any, C: float, start: Floats | None = None) -> Floats:
        setattr(model, self.name, C)
        model.warm_start = start is not None
        if start is not None:
            model.coef_, model.intercept_ = start[:, :-1], start[:, -1]
        model.fit(self.X, self.codes, sample_weight=self.weights)
        return np.column_stack([model.coef_, model.intercept_])

    def _settle(self, C: float, solution: Floats) -> None:
        """Begin the warm starts, if the stopping rule pins the solution down.

        It does not where the penalty is weak and the classes are nearly separable.
        """
        stricter = copy.copy(self.finisher)
        stricter.tol /= 10
        moves = log_odds(self.X, self._solve(stricter, C, solution) - solution)
        if moves.ndim == 2:
            moves -= moves.mean(axis=1, keepdims=True)
        if np.mean(moves**2) < SETTLED**2:
            self._try(solution)

    def _resume(self, C: float) -> Floats:
        """Solve from the earlier points. One that passes for solved needs no solver."""
        if not self._is_solved(C):
            self._try(self._blend(C))
        if not self._is_solved(C):
            start = min(self.tried, key=lambda each: self._steepness(C, *each))[0]
            self._try(self._solve(self.finisher, C, start))
        if not self._is_solved(C) or self._is_undecided(self.tried[-1][0]):
            self._try(self._solve(self.model, C))
        return self.tried[-1][0]

    def _is_undecided(self, solution: Floats) -> bool:
        """Tell whether `tol` leaves many labels open, as a strong penalty can."""
        scores = log_odds(self.X, solution)
        if scores.ndim == 2:
            scores = np.diff(np.sort(scores)[:, -2:])
        slack = 5 * self.model.tol * (len(solution) + 1)
        return bool(np.mean(np.abs(scores) < slack) > UNDECIDED)

    def _is_solved(self, C: float) -> bool:
        return self._steepness(C, *self.tried[-1]) <= self.model.tol

    def _try(self, point: Floats) -> None:
        scores = log_odds(self.X, point)
        if scores.ndim == 1:
            gaps = (expit(scores) - self.codes)[:, None]
        else:
            gaps = softmax(scores, copy=False)
            gaps[np.arange(len(gaps)), self.codes] -= 1
        if self.weights is not None:
            gaps *= self.weights[:, None]
        of_intercept = gaps.sum(axis=0) * self.model.fit_intercept
        self.tried.append((point, np.column_stack([gaps.T @ self.X, of_intercept])))

    def _slopes(self, C: float, point: Floats, gradient: Floats) -> Floats:
        """Return the gradient of the penalised mean loss, flat."""
        slopes = gradient.copy()
        slopes[:, :-1] += point[:, :-1] * (1 / C if self.name == "C" else C)
        return slopes.ravel() / self.total

    def _steepness(self, C: float, point: Floats, gradient: Floats) -> float:
        """Return what the solvers compare with `tol` to decide that they are done."""
        return float(np.abs(self._slopes(C, point, gradient)).max())

    def _blend(self, C: float) -> Floats:
        """Return the mix of the tried points whose mix of gradients is the least."""
        points = np.array([point for point, _ in self.tried])
        slopes = np.array([self._slopes(C, *each) for each in self.tried])
        shares = np.linalg.lstsq((slopes[-1] - slopes[:-1]).T, slopes[-1], rcond=1e-8)[
            0
        ]
        return points[-1] + np.tensordot(shares, points[:-1] - points[-1], axes=1)
