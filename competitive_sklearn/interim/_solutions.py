"""Best responses, dominance and equilibria over classes of strategies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _equilibria
from .._equilibria import Equilibrium
from .._equilibria.pure import ROUNDING
from ._payoffs import ex_post_payoff, expected_payoff
from ._players import check_numbers, check_opponents
from ._strategies import Strategy, StrategyClass


@dataclass(frozen=True)
class Counterexample:
    """A case in which a strategy is not the best.

    Attributes
    ----------
    opponent : Strategy or float
        The opponent's strategy or, ex post, the size of its error.
    better : Strategy
        The best response to it.
    gain : float
        How much more that earns.
    """

    opponent: Strategy | float
    better: Strategy
    gain: float


@dataclass(frozen=True)
class Dominance:
    """Whether a strategy is a best response in every case. It is truthy if so.

    Attributes
    ----------
    strategy : Strategy
        The strategy that was judged.
    counterexample : Counterexample or None
        The case in which it falls furthest short, or None if it is dominant.
    """

    strategy: Strategy
    counterexample: Counterexample | None

    def __bool__(self) -> bool:
        return self.counterexample is None


def payoff_matrix(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
) -> NDArray:
    """Return the expected payoff of each strategy against each of the opponent's.

    Parameters
    ----------
    strategies : StrategyClass
        The player's choices.
    opponent_strategies : StrategyClass, default=None
        The opponent's choices. By default they are the same.
    reward : float, default=1
        What the winner earns, before its squared error is subtracted.

    Returns
    -------
    ndarray of shape (n_strategies, n_opponent_strategies)
    """
    own, other = _check(strategies, opponent_strategies, reward)
    return expected_payoff(
        own.bias[:, None],
        own.std[:, None],
        [(other.bias, other.std, other.family)],
        reward=reward,
        family=own.family,
    )


def best_response(
    strategies: StrategyClass, opponents: Iterable[tuple], *, reward: float = 1
) -> Strategy:
    """Return the first of the strategies that earn most against `opponents`.

    `opponents` is as in :func:`expected_payoff`, with one number for each `bias` and
    `std`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.best_response(interim.StrategyClass.constant_error(), [(0.6, 0.8)])
    Strategy(bias=0.0, std=1.0, family='normal')
    """
    own, _ = _check(strategies, None, reward)
    opponents = list(opponents) if isinstance(opponents, Iterable) else opponents
    if any(player.bias.ndim for player in check_opponents(opponents, own.family)):
        raise ValueError("opponents must each have one bias and one std, not arrays.")
    payoffs = expected_payoff(
        own.bias, own.std, opponents, reward=reward, family=own.family
    )[:, None]
    best = _equilibria.best_responses(payoffs, _tolerance(payoffs, reward))
    return own[int(best.argmax())]


def dominance(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
    index: int | None = None,
) -> Dominance:
    """Judge whether one strategy is a best response to all of the opponent's.

    The strategy is ``strategies[index]``. By default it is a dominant one if there
    is any, and otherwise the least biased. The other arguments are those of
    :func:`payoff_matrix`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> bool(interim.dominance(interim.StrategyClass.constant_error(), reward=5))
    True
    """
    own, other = _check(strategies, opponent_strategies, reward)
    return _judge(own, other, payoff_matrix(own, other, reward=reward), reward, index)


def ex_post_dominance(
    strategies: StrategyClass,
    opponent_errors: ArrayLike | None = None,
    *,
    reward: float = 1,
    index: int | None = None,
) -> Dominance:
    """Judge whether one strategy is a best response to every realised error.

    The errors tried are `opponent_errors`, (n_errors,). By default they are 500
    even steps up to the largest ``|bias| + 6 * std``, one just above each certain
    error, and infinity. The other arguments are those of :func:`dominance`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> frontier = interim.StrategyClass.constant_error()
    >>> bool(interim.ex_post_dominance(frontier))
    True
    >>> interim.ex_post_dominance(frontier, reward=5).counterexample.better
    Strategy(bias=1.0, std=0.0, family='normal')
    """
    own, _ = _check(strategies, None, reward)
    if opponent_errors is None:
        largest = np.max(np.abs(own.bias) + 6 * own.std) or 1.0
        # A certain error's payoff jumps where it starts to win.
        jumps = np.nextafter(np.abs(own.bias[own.std == 0]), np.inf)
        opponent_errors = np.r_[np.linspace(0, largest, 501), jumps, np.inf]
    errors = check_numbers(opponent_errors, "opponent_errors", infinite=True).ravel()
    if not errors.size:
        raise ValueError("opponent_errors must not be empty.")
    payoffs = ex_post_payoff(
        own.bias[:, None], own.std[:, None], errors, reward=reward, family=own.family
    )
    return _judge(own, errors.tolist(), payoffs, reward, index)


def pure_equilibria(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
) -> list[tuple[Strategy, Strategy]]:
    """Return every pair of strategies that are best responses to each other.

    The arguments are those of :func:`payoff_matrix`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> frontier = interim.StrategyClass.constant_error(family="uniform")
    >>> [(a.bias, b.bias) for a, b in interim.pure_equilibria(frontier)]
    [(0.68, 0.68)]
    """
    own, other = _check(strategies, opponent_strategies, reward)
    game = _game(own, other, reward)
    pairs = _equilibria.pure_equilibria(*game, _tolerance(np.array(game), reward))
    return [(own[row], other[column]) for row, column in pairs]


def equilibrium(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
) -> Equilibrium:
    """Return the equilibrium, pure or mixed, that ``solve_game`` picks.

    The arguments are those of :func:`payoff_matrix`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> frontier = interim.StrategyClass.constant_error(n_strategies=3)
    >>> interim.equilibrium(frontier).strategies
    (array([1., 0., 0.]), array([1., 0., 0.]))
    """
    own, other = _check(strategies, opponent_strategies, reward)
    return _equilibria.solve_game(*_game(own, other, reward))


def _check(
    own: StrategyClass, other: StrategyClass | None, reward: float
) -> tuple[StrategyClass, StrategyClass]:
    other = own if other is None else other
    for name, value in ("strategies", own), ("opponent_strategies", other):
        if not isinstance(value, StrategyClass):
            raise TypeError(f"{name} must be a StrategyClass; got {value!r}.")
    if np.ndim(reward):
        raise ValueError(f"reward must be one number; got {reward!r}.")
    return own, other


def _game(
    own: StrategyClass, other: StrategyClass, reward: float
) -> tuple[NDArray, NDArray]:
    payoffs = payoff_matrix(own, other, reward=reward)
    mirror = payoffs if other is own else payoff_matrix(other, own, reward=reward)
    return payoffs, mirror.T


def _tolerance(payoffs: NDArray, reward: float) -> float:
    """Return the difference in payoff that is too small to be sure of."""
    return 1e-10 * np.abs(payoffs).max() + ROUNDING * abs(reward)


def _judge(
    own: StrategyClass,
    cases: StrategyClass | Sequence[float],
    payoffs: NDArray,
    reward: float,
    index: int | None,
) -> Dominance:
    """Judge dominance from `payoffs`, (n_strategies, n_cases)."""
    dominant = _equilibria.dominant_strategies(payoffs, _tolerance(payoffs, reward))
    everyone = np.arange(len(own))
    if index is None:
        pool = dominant if dominant.size else everyone
        index = int(pool[np.abs(own.bias[pool]).argmin()])
    elif index not in range(-len(own), len(own)):
        raise ValueError(f"index must pick one of {len(own)} strategies; got {index}.")
    if everyone[index] in dominant:
        return Dominance(own[index], None)
    gains = _equilibria.shortfalls(payoffs)[index]
    case = int(gains.argmax())
    better = own[int(payoffs[:, case].argmax())]
    return Dominance(
        own[index], Counterexample(cases[case], better, float(gains[case]))
    )
