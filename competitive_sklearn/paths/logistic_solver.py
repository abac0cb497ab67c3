"""Logistic regression for ever stronger penalties, stopping where the estimator would."""

import copy
from collections import deque
from typing import Any

import numpy as np

from .._rules.responses import Floats, Indices
from .convergence import LOOSEST_TOL
from .logistic_loss import LogisticLoss

#: Up to this many coefficients, Newton's method is the quickest to finish a warm start.
MAX_NEWTON = 100
#: A warm start that needs more of its steps was not near the solution.
NEWTON_STEPS = 8
#: A solution is settled if solving on would move its log-odds by less than this.
SETTLED = 0.1
#: A warm start is kept only if `tol` leaves at most this share of the labels open.
UNDECIDED = 0.01
#: How many cold fits go by between two tests of that.
PATIENCE = 3
#: A warm start blends this many earlier points.
MEMORY = 8
#: Our own L-BFGS has repeated the estimator's if their log-odds are this close.
ROUNDING = 1e-11


def penalty_name(model: Any) -> str:
    """Return the parameter in use: `C` or, from scikit-learn 1.10 on, its inverse."""
    return "alpha" if isinstance(getattr(model, "C", ""), str) else "C"


class Sweep:
    """Fits `model` on one sample, whose classes are numbered from 0 in `codes`.

    A `value` is one of the model's penalty parameter.
    """

    def __init__(
        self, model: Any, X: Any, codes: Indices, weights: Floats | None, exact: bool
    ):
        self.model, self.name, self.exact = model, penalty_name(model), exact
        self.data = (X, codes, weights)
        self.loss = LogisticLoss(X, codes, weights, model.fit_intercept)
        #: Whether our own L-BFGS, which is quicker, may stand in for the estimator's.
        self.imitates = model.solver in ("auto", "lbfgs") and X.dtype == np.float64
        #: The longest run in which it was seen to repeat the estimator's.
        self.checked_steps = -1
        #: The latest points tried, each with the gradient of the loss there.
        self.tried: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
        self.converged = True

    def run(self, values: list[float]) -> list[Floats]:
        """Solve from the weakest penalty on; if `exact`, each from a cold start.

        A fit that runs out of iterations or is not settled depends on its start. Weak
        penalties are the most prone to both, so they start cold until one is neither.
        """
        solutions: list[Floats] = []
        may_warm = not self.exact and self.model.tol <= LOOSEST_TOL
        for number, value in enumerate(values):
            if self.tried:
                solutions.append(self._resume(value))
                continue
            solution, finished = self._cold(value)
            solutions.append(solution)
            self.converged &= finished
            if may_warm and finished and number % PATIENCE == 0:
                self._settle(value, solution)
        return solutions

    def _strength(self, value: float) -> float:
        return 1 / value if self.name == "C" else value

    def _cold(self, value: float) -> tuple[Floats, bool]:
        """Return the solution from a cold start, and whether it converged.

        Rounding grows with each step, so for ordinary scores the estimator checks any
        run of ours that is much longer than the last that it checked.
        """
        model = self.model
        if self.imitates:
            own, steps = self.loss.descend(
                self._strength(value), model.tol, model.max_iter
            )
            self.imitates = steps < model.max_iter
            if self.imitates and (not self.exact or steps <= 1.25 * self.checked_steps):
                return own, True
        solution = self._fit(model, value)
        if self.imitates:
            self.imitates = np.mean(self.loss.scores(own - solution) ** 2) < ROUNDING**2
            self.checked_steps = steps
        return solution, model.n_iter_.max() < model.max_iter

    def _fit(self, model: Any, value: float, start: Floats | None = None) -> Floats:
        setattr(model, self.name, value)
        model.warm_start = start is not None
        if start is not None:
            model.coef_, model.intercept_ = start[:, :-1], start[:, -1]
        model.fit(*self.data)
        return np.column_stack([model.coef_, model.intercept_])

    def _finish(
        self, value: float, point: Floats, gradient: Floats, tol: float
    ) -> tuple[Floats, Floats]:
        """Solve on from a point near the solution. Return the new one, and its gradient."""
        if point.size > MAX_NEWTON:
            model = copy.copy(self.model)
            model.tol = tol
            point = self._fit(model, value, point)
            return point, self.loss.gradient(point)
        ridge = np.diag(
            self.loss.penalty(np.ones_like(point), self._strength(value)).ravel()
        )
        for _ in range(NEWTON_STEPS):
            slopes = self._slopes(value, point, gradient)
            if not np.abs(slopes).max() > tol:
                break
            step = np.linalg.lstsq(
                self.loss.hessian(point) + ridge, slopes, rcond=1e-14
            )[0]
            point = point - step.reshape(point.shape)
            gradient = self.loss.gradient(point)
        return point, gradient

    def _settle(self, value: float, solution: Floats) -> None:
        """Begin the warm starts, if the stopping rule pins the solution down.

        It does not where the penalty is weak and the classes are nearly separable.
        """
        start = solution, self.loss.gradient(solution)
        stricter = self._finish(value, *start, self.model.tol / 10)[0]
        moves = self.loss.scores(stricter - solution)
        if len(moves) > 1:
            moves -= moves.mean(axis=0)
        if np.mean(moves**2) < SETTLED**2:
            self.tried.append(start)

    def _resume(self, value: float) -> Floats:
        """Solve from the earlier points. One that passes for solved needs no solver."""
        if not self._is_solved(value):
            self._try(self._blend(value))
        if not self._is_solved(value):
            start = min(self.tried, key=lambda each: self._steepness(value, *each))
            self.tried.append(self._finish(value, *start, self.model.tol))
        if not self._is_solved(value) or self._is_undecided(self.tried[-1][0]):
            self._try(self._cold(value)[0])
        return self.tried[-1][0]

    def _is_undecided(self, solution: Floats) -> bool:
        """Tell whether `tol` leaves many labels open, as a strong penalty can."""
        scores = self.loss.scores(solution)
        if len(scores) > 1:
            scores = np.diff(np.sort(scores, axis=0)[-2:], axis=0)
        slack = 5 * self.model.tol * (len(solution) + 1)
        return int(np.count_nonzero(np.abs(scores) < slack)) > UNDECIDED * scores.size

    def _is_solved(self, value: float) -> bool:
        return self._steepness(value, *self.tried[-1]) <= self.model.tol

    def _try(self, point: Floats) -> None:
        self.tried.append((point, self.loss.gradient(point)))

    def _slopes(self, value: float, point: Floats, gradient: Floats) -> Floats:
        """Return the gradient of the penalised loss, flat."""
        return (gradient + self.loss.penalty(point, self._strength(value))).ravel()

    def _steepness(self, value: float, point: Floats, gradient: Floats) -> float:
        """Return what the solvers compare with `tol` to decide that they are done."""
        return float(np.abs(self._slopes(value, point, gradient)).max())

    def _blend(self, value: float) -> Floats:
        """Return the mix of the tried points whose mix of gradients is the least."""
        points = np.array([point for point, _ in self.tried])
        slopes = np.array([self._slopes(value, *each) for each in self.tried])
        gaps = (slopes[-1] - slopes[:-1]).T
        shares = np.linalg.lstsq(gaps, slopes[-1], rcond=1e-8)[0]
        return points[-1] + np.tensordot(shares, points[:-1] - points[-1], axes=1)
