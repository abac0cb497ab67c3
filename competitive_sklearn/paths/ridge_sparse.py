"""Ridge on sparse data, where the estimator runs conjugate gradients.

It stops them at `tol`. On badly scaled columns that is far from the exact solution, at a
point that rounding decides. Both solvers here leave such an alpha to the estimator.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._rules.responses import Floats
from .base import StepAside
from .convergence import LOOSEST_TOL
from .linear import MAX_COEFFICIENTS, with_intercepts

#: The multiples of `tol` to stop at: as `Ridge` does, a little sooner, and far later.
STOPS = np.array([1, 2, 0.01])
#: How far apart their predictions may be, in `tol` times the target's spread.
MAX_DRIFT = 30
#: With more rows than columns, also as a share of the training error, which may be tiny.
MAX_SHARE = 0.01
#: Up to this many columns, their inner products are quicker to work on than the rows.
MAX_NARROW = 200
#: The relative noise that stands for another order of rounding, and how often it is tried.
NOISE, N_NOISY = 1e-13, 7


def solve_narrow(
    estimator: Any, alphas: Floats, X: Any, y: Floats, weights: Floats | None
) -> Floats:
    """Take the estimator's own steps, for all alphas at once, on the Gram matrix.

    Returns (n_alphas, n_outputs, n_features + 1), NaN where a little noise matters.
    """
    weights = np.ones(len(y)) if weights is None else weights
    weighted = X.multiply(weights[:, None]).T if np.ptp(weights) else weights[0] * X.T
    total, products = weights.sum(), (weighted @ X).toarray()
    X_mean = weighted @ np.ones(len(y)) / total * estimator.fit_intercept
    y_mean = weights @ y / total * estimator.fit_intercept
    gram = products - total * np.outer(X_mean, X_mean)
    # Rounding goes by the size of the sums, before the means cancel.
    sizes, rng = NOISE * np.abs(products), np.random.default_rng(0)
    shifts = np.tile(alphas, 1 + N_NOISY)[:, None]
    noisy = np.arange(len(shifts))[:, None] >= len(alphas)

    def multiply(rows: Floats) -> Floats:
        noise = (np.abs(rows) @ sizes) * rng.uniform(-1, 1, rows.shape)
        return rows @ gram + shifts * rows + noisy * noise

    slopes = np.empty((len(alphas), y.shape[1], len(gram)))
    for output, target in enumerate((y - y_mean).T):
        right = weighted @ target - X_mean * (weights @ target)
        max_steps = estimator.max_iter or 10 * len(gram)
        found = batched_cg(
            multiply, np.tile(right, (len(shifts), 1)), estimator.tol, max_steps
        )
        own, *others = found.reshape(-1, len(alphas), len(gram))
        drift = ((others - own) ** 2 @ np.abs(gram.diagonal())).max(axis=0)
        spread = weights @ target**2
        errors = spread + (own * (own @ gram - 2 * right)).sum(axis=1)
        allowed = np.minimum(
            (MAX_DRIFT * estimator.tol) ** 2 * spread, MAX_SHARE**2 * errors
        )
        slopes[:, output] = np.where((drift <= allowed)[:, None], own, np.nan)
    return with_intercepts(slopes, X_mean, y_mean)


def batched_cg(
    multiply: Callable[[Floats], Floats], targets: Floats, tol: float, max_steps: int
) -> Floats:
    """Solve ``multiply(x) = targets``, in which each row is a system of its own."""
    solutions, residuals, directions = np.zeros_like(targets), targets, targets
    squares = (targets**2).sum(axis=1, keepdims=True)
    limits = tol**2 * squares
    for _ in range(max_steps):
        going = (squares >= limits) & (squares > 0)
        if not going.any():
            break
        images = multiply(directions)
        steps = np.where(
            going, squares / (directions * images).sum(axis=1, keepdims=True), 0
        )
        solutions += steps * directions
        residuals = residuals - steps * images
        before, squares = squares, (residuals**2).sum(axis=1, keepdims=True)
        directions = residuals + np.where(going, squares / before, 0) * directions
    return solutions


def solve_sparse(
    estimator: Any,
    alphas: Floats,
    X: Any,
    y: Floats,
    weights: Floats | None,
    single: bool,
) -> Floats:
    """Serve every alpha from one run: (n_alphas, n_outputs, n_features + 1).

    An alpha gets NaN unless its solution barely moves between a looser stopping rule and
    a much stricter one. `single` tells whether the estimator itself would work in float32.
    """
    n_rows, n_features = X.shape
    if estimator.tol > LOOSEST_TOL:
        raise StepAside("so loose a tolerance leaves the solution open")
    if len(STOPS) * len(alphas) * n_features > MAX_COEFFICIENTS:
        raise StepAside("too many coefficients to hold at once")
    weights = np.ones(n_rows) if weights is None else weights
    shares = weights / weights.sum() * estimator.fit_intercept
    transposed, roots = X.T, np.sqrt(weights)
    X_mean, y_mean = transposed @ shares, shares @ y
    offsets = weights.sum() * X_mean**2
    squares = np.maximum(X.multiply(X).T @ weights - offsets, 0)
    rounding = np.finfo(np.float32 if single else np.float64).eps * offsets.sum()
    if not rounding < estimator.tol * (squares.mean() + alphas.min()):
        raise StepAside("the estimator's centring loses more than its tolerance")

    def forward(slopes: Floats) -> Floats:
        return roots * (X @ slopes - X_mean @ slopes)

    def backward(residuals: Floats) -> Floats:
        return transposed @ (roots * residuals) - X_mean * (roots @ residuals)

    shifts = np.tile(alphas, len(STOPS))
    tols = np.repeat(STOPS * estimator.tol, len(alphas))
    slopes = np.empty((len(alphas), y.shape[1], n_features))
    for output, target in enumerate((y - y_mean).T * roots):
        if n_features > n_rows:
            duals = shifted_cg(
                lambda v: forward(backward(v)), target, shifts, tols, 10 * n_rows
            )
            found = np.array([backward(dual) for dual in duals])
        else:
            found = shifted_cg(
                lambda v: backward(forward(v)),
                backward(target),
                shifts,
                tols,
                estimator.max_iter or 10 * n_features,
            )
        stops = found.reshape(len(STOPS), len(alphas), n_features)
        # Summed by column, a change counts even if it cancels on the training rows.
        drift = ((stops[:-1] - stops[-1]) ** 2 @ squares).max(axis=0)
        pinned = drift <= (MAX_DRIFT * estimator.tol) ** 2 * (target @ target)
        if n_features <= n_rows:
            errors = np.array([np.linalg.norm(forward(s) - target) for s in stops[0]])
            pinned &= drift <= (MAX_SHARE * errors) ** 2
        slopes[:, output] = np.where(pinned[:, None], stops[0], np.nan)
    return with_intercepts(slopes, X_mean, y_mean)


def shifted_cg(
    multiply: Callable[[Floats], Floats],
    target: Floats,
    shifts: Floats,
    tols: Floats,
    max_steps: int,
) -> Floats:
    """Solve ``multiply(x) + shift·x = target`` for each shift: (n_shifts, size).

    All the shifts explore the same Krylov space, so each one's residual is a multiple,
    its `ratio`, of the residual of the least shift.
    """
    solutions = np.zeros((len(shifts), len(target)))
    if not target.any():
        return solutions
    least, limits = shifts.min(), tols * np.linalg.norm(target)
    residual = direction = target
    square, last_step, last_turn = target @ target, 1.0, 0.0
    going = np.arange(len(shifts))
    directions = np.tile(target, (len(shifts), 1))
    ratio = last_ratio = np.ones(len(shifts))
    for _ in range(max_steps):
        keep = ~(np.abs(ratio) * np.sqrt(square) < limits[going])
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
