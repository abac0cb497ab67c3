"""The logistic loss of one sample, on arrays.

A point is an array (n_outputs, n_features + 1), with the intercept last. Two classes have
one output, and more have one each.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from .._rules.responses import Floats, Indices


def log_odds(X: Any, point: Floats) -> Floats:
    """Return what `decision_function` gives: (n_rows,) or (n_rows, n_classes)."""
    scores = X @ point[:, :-1].T + point[:, -1]
    return scores[:, 0] if len(point) == 1 else scores


class LogisticLoss:
    """The weighted mean loss, for classes that are numbered from 0 in `codes`."""

    def __init__(
        self, X: Any, codes: Indices, weights: Floats | None, fit_intercept: bool
    ):
        n_rows, n_classes = len(codes), int(codes.max()) + 1
        ones = np.full((1, n_rows), float(fit_intercept))
        #: The features and a constant, (n_features + 1, n_rows).
        self.columns: Any
        if sparse.issparse(X):
            self.columns = sparse.csc_array(sparse.vstack([X.T, ones], dtype=float))
        else:
            self.columns = np.empty((X.shape[1] + 1, n_rows))
            self.columns[:-1], self.columns[-1:] = X.T, ones
        outputs = np.arange(n_classes) if n_classes > 2 else np.array([1])
        self.truth = (codes == outputs[:, None]).astype(np.float64)
        self.total = n_rows if weights is None else weights.sum()
        self.shares = (np.ones(n_rows) if weights is None else weights) / self.total
        self.shape = (len(outputs), X.shape[1] + 1)

    def scores(self, point: Floats) -> Floats:
        """Return the log-odds (n_outputs, n_rows)."""
        return point @ self.columns

    def _probabilities(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """Return them, and each row's sum of odds as a logarithm and a factor."""
        if len(scores) == 1:
            top = np.maximum(scores[0], 0)
            lesser = np.exp(-np.abs(scores))
            odds, sums = np.maximum(lesser, scores > 0), 1 + lesser[0]
        else:
            top = scores.max(axis=0)
            odds = np.exp(scores - top)
            sums = odds.sum(axis=0)
        odds /= sums
        return odds, top, sums

    def _gradient(self, probabilities: Floats) -> Floats:
        """Return the gradient, and overwrite `probabilities`."""
        probabilities -= self.truth
        probabilities *= self.shares
        return (self.columns @ probabilities.T).T

    def gradient(self, point: Floats) -> Floats:
        return self._gradient(self._probabilities(self.scores(point))[0])

    def penalty(self, point: Floats, strength: float) -> Floats:
        """Return the gradient of the penalty, whose `strength` is 1 / C."""
        slopes = point * (strength / self.total)
        slopes[:, -1] = 0
        return slopes

    def hessian(self, point: Floats) -> Floats:
        """Return the second derivatives, by the flattened point."""
        chances = self._probabilities(self.scores(point))[0]
        blocks = np.empty((*self.shape, *self.shape))
        for i, j in zip(*np.triu_indices(len(point)), strict=True):
            curvature = self.shares * chances[i] * ((i == j) - chances[j])
            block = (self.columns * curvature) @ self.columns.T
            blocks[i, :, j] = blocks[j, :, i] = (
                block.toarray() if sparse.issparse(block) else block
            )
        return blocks.reshape(point.size, point.size)

    def descend(self, strength: float, tol: float, max_iter: int) -> tuple[Floats, int]:
        """Run L-BFGS from zero, with scikit-learn's settings.

        Returns the point and the number of steps, which is `max_iter` after a failure.
        """

        def objective(flat: Floats) -> tuple[float, Floats]:
            point = flat.reshape(self.shape)
            scores = self.scores(point)
            probabilities, losses, sums = self._probabilities(scores)
            losses -= np.einsum("ij,ij->j", scores, self.truth)
            losses += np.log(sums, out=sums)
            penalty = self.penalty(point, strength)
            value = losses @ self.shares + np.vdot(penalty, point) / 2
            return value, (self._gradient(probabilities) + penalty).ravel()

        ftol = 64 * np.finfo(float).eps
        found = optimize.minimize(
            objective,
            np.zeros(self.shape).ravel(),
            method="L-BFGS-B",
            jac=True,
            options={"maxiter": max_iter, "maxls": 50, "gtol": tol, "ftol": ftol},
        )
        return found.x.reshape(self.shape), found.nit if found.success else max_iter
