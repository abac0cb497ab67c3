"""Best responses, dominance and equilibria in pure strategies.

Payoffs that differ only by rounding tie.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Relative to the payoff itself and not to the matrix's range, which one diverged
# model can stretch until every real difference looks like a tie.
ROUNDING = 8 * np.finfo(np.float64).eps


def _matrix(values: ArrayLike, name: str) -> NDArray:
    try:
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a matrix of numbers: {error}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(
            f"{name} must be a non-empty matrix; got shape {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} must not contain NaN or infinity.")
    if float(matrix.max()) - float(matrix.min()) == np.inf:
        raise ValueError(f"{name} has differences that overflow. Scale it down.")
    return matrix


def check_game(
    payoffs: ArrayLike, opponent_payoffs: ArrayLike | None
) -> tuple[NDArray, NDArray]:
    """Return both players' payoffs as float matrices, (n_rows, n_columns)."""
    own = _matrix(payoffs, "payoffs")
    if opponent_payoffs is None:
        if own.shape[0] != own.shape[1]:
            raise ValueError(
                "payoffs must be square when opponent_payoffs is not given; "
                f"got shape {own.shape}."
            )
        return own, own.T
    other = _matrix(opponent_payoffs, "opponent_payoffs")
    if other.shape != own.shape:
        raise ValueError(
            f"opponent_payoffs must have the shape of payoffs, {own.shape}; "
            f"got {other.shape}."
        )
    return own, other


def shortfalls(payoffs: ArrayLike) -> NDArray:
    """Return how far each payoff is below its column's best, (n_rows, n_columns).

    In a symmetric game, the diagonal is the regret when both play one strategy.
    """
    matrix = _matrix(payoffs, "payoffs")
    best = matrix.max(axis=0)
    gaps = best - matrix
    return np.where(gaps > ROUNDING * np.abs(best), gaps, 0.0)


def best_responses(payoffs: ArrayLike, tolerance: ArrayLike = 0.0) -> NDArray:
    """Mark the rows that are best against each column, (n_rows, n_columns).

    A payoff within `tolerance` of the best ties with it.
    ``.argmax(axis=0)`` of the result is the lowest best response to each column.
    """
    return shortfalls(payoffs) <= np.asarray(tolerance)


def dominant_strategies(payoffs: ArrayLike) -> NDArray:
    """Return the indices of the rows that are best against every column."""
    return np.flatnonzero(best_responses(payoffs).all(axis=1))


def strictly_dominant_strategies(payoffs: ArrayLike) -> NDArray:
    """Return the index of the row that beats all others in every column, if any."""
    best = best_responses(payoffs)
    return np.flatnonzero(best.all(axis=1) & (best.sum() == best.shape[1]))


def dominated_strategies(payoffs: ArrayLike) -> NDArray:
    """Return the indices of the rows that one other row beats in every column."""
    matrix = _matrix(payoffs, "payoffs")
    to_beat = matrix + ROUNDING * np.abs(matrix)
    return np.flatnonzero([(matrix > row).all(axis=1).any() for row in to_beat])


def pure_equilibria(
    payoffs: ArrayLike, opponent_payoffs: ArrayLike | None = None
) -> NDArray:
    """Return each (row, column) of mutual best responses, (n_equilibria, 2).

    They are in order of row, then column, and include the asymmetric equilibria of
    a symmetric game.
    """
    own, other = check_game(payoffs, opponent_payoffs)
    regrets = np.maximum(shortfalls(own), shortfalls(other.T).T)
    return np.argwhere(regrets == 0)


def best_response_dynamics(
    payoffs: ArrayLike,
    opponent_payoffs: ArrayLike | None = None,
    start: tuple[int, int] = (0, 0),
) -> NDArray:
    """Return the (row, column) pairs visited as players take turns, (n_steps, 2).

    The row player moves first. A player who is not best-responding moves to the
    lowest best response. The path begins at `start` and ends at a pure equilibrium
    or, in a cycle, at the first pair that it visits twice.
    """
    own, other = check_game(payoffs, opponent_payoffs)
    if len(start) != 2 or any(
        index not in range(size) for index, size in zip(start, own.shape, strict=True)
    ):
        raise ValueError(
            f"start must be a (row, column) within shape {own.shape}; got {start!r}."
        )
    best_row, best_column = best_responses(own), best_responses(other.T).T
    row, column = map(int, start)
    path = [(row, column)]
    while path.count((row, column)) == 1:
        # Whoever has just moved is best-responding, so the turns alternate.
        if not best_row[row, column]:
            row = int(best_row[:, column].argmax())
        elif not best_column[row, column]:
            column = int(best_column[row].argmax())
        else:
            break
        path.append((row, column))
    return np.array(path)
