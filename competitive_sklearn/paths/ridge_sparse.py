"""Ridge on sparse data: one run of conjugate gradients serves every alpha.

`Ridge` stops its own conjugate gradients at `tol`, which on badly scaled columns is far
from the exact solution. So each alpha stops here at the step where it would stop there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._rules.responses import Floats
from .linear import with_intercepts


def solve_sparse(
    estimator: Any, alphas: Floats, X: Any, y: Floats, weights: Floats | None
) -> Floats:
    """Return (n_alphas, n_outputs, n_features + 1), NaN for an alpha that never stops."""
    n_rows, n_features = X.shape
    weights = np.ones(n_rows) if weights is None else weights
    shares = weights / weights.sum() * estimator.fit_intercept
    transposed, roots = X.T, np.sqrt(weights)
    X_mean, y_mean = transposed @ shares, shares @ y

    def forward(slopes: Floats) -> Floats:
        return roots * (X @ slopes - X_mean @ slopes)

    def backward(residuals: Floats) -> Floats:
        return transposed @ (roots * residuals) - X_mean * (roots @ residuals)

    slopes = np.empty((len(alphas), y.shape[1], n_features))
    for output, target in enumerate((y - y_mean).T * roots):
        if n_features > n_rows:
            duals = shifted_cg(
                lambda v: forward(backward(v)),
                target,
                alphas,
                estimator.tol,
                10 * n_rows,
            )
            slopes[:, output] = [backward(dual) for dual in duals]
        else:
            slopes[:, output] = shifted_cg(
                lambda v: backward(forward(v)),
                backward(target),
                alphas,
                estimator.tol,
                estimator.max_iter or 10 * n_features,
            )
    return with_intercepts(slopes, X_mean, y_mean)


def shifted_cg(
    multiply: Callable[[Floats], Floats],
    target: Floats,
    shifts: Floats,
    tol: float,
    max_steps: int,
) -> Floats:
    """Solve ``multiply(x) + shift·x = target`` for each shift: (n_shifts, size).

    All the shifts explore the same Krylov space, so each one's residual is a multiple,
    its `ratio`, of the residual of the least shift.
    """
    solutions = np.zeros((len(shifts), len(target)))
    if not target.any():
        return solutions
    least, limit = shifts.min(), tol * np.linalg.norm(target)
    residual = direction = target
    square, last_step, last_turn = target @ target, 1.0, 0.0
    going = np.arange(len(shifts))
    directions = np.tile(target, (len(shifts), 1))
    ratio = last_ratio = np.ones(len(shifts))
    for _ in range(max_steps):
        keep = ~(np.abs(ratio) * np.sqrt(square) < limit)
        if not keep.all():
            going, directions = going[keep], directions[keep]
            ratio, last_ratio = ratio[keep], last_ratio[keep]
        if not len(going):
            break
        image = multiply(direction) + least * direction
        step = square / (direction @ image)
        residual = residual - step * image
        turn = residual @ residual / square
        change = (last_ratio * last_step) / (
            step * last_turn * (last_ratio - ratio)
            + last_ratio * last_step * (1 + (shifts[going] - least) * step)
        )
        solutions[going] += (step * change)[:, None] * directions
        last_ratio, ratio = ratio, ratio * change
        directions *= (turn * change**2)[:, None]
        directions += ratio[:, None] * residual
        direction = residual + turn * direction
        square, last_step, last_turn = square * turn, step, turn
    solutions[going] = np.nan
    return solutions
