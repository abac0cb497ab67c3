"""One equilibrium of a game, with its regret."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .pivoting import Pivoter
from .pure import best_responses, check_game, pure_equilibria, shortfalls

MAX_MIXED_STRATEGIES = 1000
MAX_REGRET = 1e-9


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """A Nash equilibrium between a player and its opponent, or its equal opponents.

    Attributes
    ----------
    strategies : tuple of ndarray of shapes (n_rows,) and (n_columns,)
        The probability with which each player plays each strategy.
    regret : float
        The most that either player could gain by deviating, in payoff units.
    payoffs : tuple of float
        Each player's expected payoff.
    exact : bool
        False only if more than two players have no pure symmetric equilibrium. The
        `strategies` are then the one with the least `regret` when all play it.
    """

    strategies: tuple[NDArray, NDArray]
    regret: float
    payoffs: tuple[float, float]
    exact: bool = True

    @property
    def is_pure(self) -> bool:
        """Whether each player plays a single strategy."""
        return all(np.count_nonzero(mix) == 1 for mix in self.strategies)


def solve_game(
    payoffs: ArrayLike, opponent_payoffs: ArrayLike | None = None
) -> Equilibrium:
    """Find a Nash equilibrium of a two-player game.

    The answer is the pure equilibrium with the highest sum of payoffs, with ties
    going to the lowest row, then the lowest column. If there is none, it is a mixed
    equilibrium, the same one on every call. In a symmetric game only equilibria in
    which both players play alike count.

    Parameters
    ----------
    payoffs : array-like of shape (n_rows, n_columns)
        The row player's payoff when it plays row i and the opponent column j.
    opponent_payoffs : array-like of shape (n_rows, n_columns), default=None
        The column player's payoff, indexed in the same way. The default is
        ``payoffs.T``, which is what makes a game symmetric.

    Returns
    -------
    Equilibrium
        Its regret is at most 1e-9 of the range of the payoffs, plus their rounding.

    Raises
    ------
    ValueError
        If a mixed equilibrium is needed and a player has over 1,000 strategies.
    RuntimeError
        If the search for a mixed equilibrium uses up its fixed budget of work.

    Examples
    --------
    >>> from competitive_sklearn import solve_game
    >>> hawk_and_dove = [[-2, 2], [0, 1]]
    >>> solve_game(hawk_and_dove).strategies[0].round(3)
    array([0.333, 0.667])
    >>> solve_game([[3, 0], [0, 2]], [[2, 0], [0, 4]]).strategies
    (array([0., 1.]), array([0., 1.]))
    """
    own, other = check_game(payoffs, opponent_payoffs)
    symmetric = np.array_equal(own, other.T)
    pure = pure_equilibria(own, other)
    if symmetric:
        pure = pure[pure[:, 0] == pure[:, 1]]
    if len(pure):
        totals = own[tuple(pure.T)] / 2 + other[tuple(pure.T)] / 2
        row, column = pure[best_responses(totals[:, None]).argmax()]
        mixes = [np.eye(1, own.shape[0], row)[0], np.eye(1, own.shape[1], column)[0]]
    elif max(own.shape) > MAX_MIXED_STRATEGIES:
        raise ValueError(
            f"payoffs has shape {own.shape} and needs a mixed equilibrium, which is "
            f"limited to {MAX_MIXED_STRATEGIES} strategies per player."
        )
    else:
        mixes = _mixed([own] if symmetric else [own, other.T])
    first, second = mixes[0], mixes[-1].copy()
    gains = _gains([own, other.T], [first, second])
    regret = max(0.0, *(gain.max() for gain in gains))
    values = float(first @ own @ second), float(first @ other @ second)
    return Equilibrium((first, second), float(regret), values)


def symmetric_equilibrium(payoffs: ArrayLike, n_opponents: int) -> Equilibrium:
    """Solve a game in which row i earns ``payoffs[i, j]`` if all opponents play j.

    Against several opponents the matrix does not tell what a mixture earns, as they
    would then differ from each other. So the answer is the best-paying pure
    equilibrium or, with none, the strategy of least regret, marked as not `exact`.
    """
    if n_opponents == 1:
        return solve_game(payoffs)
    own, _ = check_game(payoffs, None)
    regrets = shortfalls(own).diagonal()
    least = np.flatnonzero(regrets == regrets.min())
    chosen = least[best_responses(own[least, least, None]).argmax()]
    mix, regret = np.eye(1, len(own), chosen)[0], float(regrets[chosen])
    payoff = float(own[chosen, chosen])
    return Equilibrium((mix, mix.copy()), regret, (payoff, payoff), not regret)


# Below, `game` lists each player's matrix with its own strategies as rows. A
# symmetric game lists one, so that in both cases the opponent of i is -1 - i.


def _gains(game: list[NDArray], mixes: list[NDArray]) -> list[NDArray]:
    """Return what each player gains by switching to each pure strategy."""
    gains = []
    for player, matrix in enumerate(game):
        own = mixes[player]
        against = (matrix - matrix[own.argmax()]) @ mixes[-1 - player]
        gains.append(against - own @ against)
    return gains


def _mixed(game: list[NDArray]) -> list[NDArray]:
    """Solve a small part of the game, and let in profitable deviations until none is.

    This keeps the pivoting small, and hopeless strategies out of its arithmetic.
    """
    pivoter = Pivoter()
    kept = [best_responses(matrix[:, :1]).argmax(axis=0) for matrix in game]
    while True:
        part = [m[np.ix_(kept[i], kept[-1 - i])] for i, m in enumerate(game)]
        # Neither a constant added to a column nor a positive factor changes the game.
        part = [matrix - matrix.min(axis=0) for matrix in part]
        ranges = [matrix.max() for matrix in part]
        small = _solve_part([m / (m.max() or 1) for m in part], pivoter)
        mixes = [
            np.bincount(rows, mix, len(matrix))
            for rows, mix, matrix in zip(kept, small, game, strict=True)
        ]
        solved = True
        for player, gain in enumerate(_gains(game, mixes)):
            better = np.flatnonzero(gain > MAX_REGRET * ranges[player])
            better = np.setdiff1d(better, kept[player])
            if better.size:
                # Rounded, so that equal gains keep their order in any units.
                rank = np.round(gain[better] / gain.max(), 9)
                best = better[np.argsort(-rank, kind="stable")[: len(kept[player])]]
                kept[player] = np.union1d(kept[player], best)
                solved = False
        if solved:
            return mixes


def _solve_part(game: list[NDArray], pivoter: Pivoter) -> list[NDArray]:
    """Return a checked equilibrium of a game whose payoffs are in [0, 1]."""
    cuts = [len(matrix) for matrix in game[:-1]]
    joint = game[0] + 1
    if cuts:
        n_rows, n_columns = joint.shape
        joint = np.block(
            [
                [np.zeros((n_rows, n_rows)), joint],
                [game[1] + 1, np.zeros((n_columns, n_columns))],
            ]
        )
    solutions = pivoter.solutions(joint)
    while True:
        weights = np.split(next(solutions), cuts)
        if all(weight.any() for weight in weights):
            mixes = [weight / weight.sum() for weight in weights]
            if all(gain.max() <= MAX_REGRET for gain in _gains(game, mixes)):
                return mixes
