"""Best responses, dominance and equilibria over classes of strategies."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _equilibria
from .._equilibria import Equilibrium
from ._contest import play
from ._families import NORMAL
from ._players import Player, check_numbers, check_opponents, check_player
from ._strategies import Strategy, StrategyClass

MAX_OPPONENTS = 100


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
    strict : bool
        Whether it also earns more than every other strategy in every case, by more than
        the error of the computation.
    """

    strategy: Strategy
    counterexample: Counterexample | None
    strict: bool = False

    def __bool__(self) -> bool:
        return self.counterexample is None


def payoff_matrix(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
    n_opponents: int = 1,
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
    n_opponents : int, default=1
        How many independent opponents all play the column's strategy; at most 100.

    Returns
    -------
    ndarray of shape (n_strategies, n_opponent_strategies)
    """
    own, other = _check(strategies, opponent_strategies, reward, n_opponents)
    return _play(own, [_columns(other, n_opponents)], reward)[0]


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
    players = check_opponents(opponents, own.family)
    if any(player.bias.ndim for player in players):
        raise ValueError("opponents must each have one bias and one std, not arrays.")
    return own[int(_with_ties(own, players, reward).argmax())]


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
    >>> verdict = interim.dominance(interim.StrategyClass.constant_error(), reward=5)
    >>> bool(verdict), verdict.strict
    (True, True)
    """
    own, other = _check(strategies, opponent_strategies, reward)
    return _judge(own, other, _with_ties(own, [_columns(other)], reward), index)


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
    error, and infinity. Strictness leaves out an error of 0, which nobody beats, and
    of the default errors those past the largest ``|bias| + 3 * std``, where gains fade
    into rounding. The other arguments are those of :func:`dominance`.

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
    reach = np.inf
    if opponent_errors is None:
        reach = np.max(np.abs(own.bias) + 3 * own.std)
        largest = np.max(np.abs(own.bias) + 6 * own.std) or 1.0
        # A certain error's payoff jumps where it starts to win.
        jumps = np.nextafter(np.abs(own.bias[own.std == 0]), np.inf)
        opponent_errors = np.r_[np.linspace(0, largest, 501), jumps, np.inf]
    errors = check_numbers(opponent_errors, "opponent_errors", infinite=True).ravel()
    if not errors.size:
        raise ValueError("opponent_errors must not be empty.")
    realised = Player(errors, np.zeros(len(errors)), NORMAL)
    telling = (errors != 0) & (np.abs(errors) <= np.nextafter(reach, np.inf))
    payoffs = _with_ties(own, [realised], reward)
    return _judge(own, errors.tolist(), payoffs, index, telling)


def pure_equilibria(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
    n_opponents: int = 1,
) -> list[tuple[Strategy, Strategy]]:
    """Return every pair of strategies that are best responses to each other.

    The arguments are those of :func:`payoff_matrix`. Several opponents share the
    player's `strategies`, and only equilibria in which all play alike count.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> frontier = interim.StrategyClass.constant_error(family="uniform")
    >>> [(a.bias, b.bias) for a, b in interim.pure_equilibria(frontier)]
    [(0.68, 0.68)]
    """
    own, other = _check(strategies, opponent_strategies, reward, n_opponents)
    pairs = _equilibria.pure_equilibria(*_game(own, other, reward, n_opponents))
    return [(own[i], other[j]) for i, j in pairs if n_opponents == 1 or i == j]


def equilibrium(
    strategies: StrategyClass,
    opponent_strategies: StrategyClass | None = None,
    *,
    reward: float = 1,
    n_opponents: int = 1,
) -> Equilibrium:
    """Return the equilibrium, pure or mixed, that ``solve_game`` picks.

    The arguments are those of :func:`pure_equilibria`. With several opponents and no
    pure equilibrium, it warns and returns the strategy of least regret.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> frontier = interim.StrategyClass.constant_error(n_strategies=3)
    >>> interim.equilibrium(frontier).strategies
    (array([1., 0., 0.]), array([1., 0., 0.]))
    """
    own, other = _check(strategies, opponent_strategies, reward, n_opponents)
    game = _game(own, other, reward, n_opponents)
    if n_opponents == 1:
        return _equilibria.solve_game(*game)
    found = _equilibria.symmetric_equilibrium(game[0], n_opponents)
    if not found.exact:
        warnings.warn(
            f"{n_opponents + 1} players have no pure symmetric equilibrium among these "
            f"strategies. The result is the one with the least regret, {found.regret:.3g}.",
            stacklevel=2,
        )
    return found


def _check(
    own: StrategyClass, other: StrategyClass | None, reward: float, count: int = 1
) -> tuple[StrategyClass, StrategyClass]:
    other = own if other is None else other
    for name, value in ("strategies", own), ("opponent_strategies", other):
        if not isinstance(value, StrategyClass):
            raise TypeError(f"{name} must be a StrategyClass; got {value!r}.")
    if np.ndim(reward):
        raise ValueError(f"reward must be one number; got {reward!r}.")
    whole = isinstance(count, Integral) and not isinstance(count, bool)
    if not (whole and 1 <= count <= MAX_OPPONENTS):
        raise ValueError(
            f"n_opponents must be an integer from 1 to {MAX_OPPONENTS}; got {count!r}."
        )
    return own, other


def _columns(strategies: StrategyClass, count: int = 1) -> Player:
    player = check_player(strategies.bias, strategies.std, strategies.family)
    return replace(player, count=int(count))


def _play(own: StrategyClass, opponents: list[Player], reward: float) -> NDArray:
    """Return the payoffs and bounds on their errors, (2, n_strategies, n_cases)."""
    return play(_columns(own)[:, None], opponents, reward)[1:]


def _with_ties(own: StrategyClass, opponents: list[Player], reward: float) -> NDArray:
    """Return the payoffs, with all that could be their column's best made equal to it."""
    payoffs, errors = _play(own, opponents, reward)
    unbeaten = payoffs + errors >= (payoffs - errors).max(axis=0)
    return np.where(unbeaten, payoffs.max(axis=0), payoffs)


def _game(
    own: StrategyClass, other: StrategyClass, reward: float, count: int
) -> tuple[NDArray, NDArray]:
    if count > 1 and other is not own:
        raise ValueError(
            "opponent_strategies must be None when n_opponents is above 1: only "
            "symmetric games of more than two players are solved."
        )
    payoffs = _with_ties(own, [_columns(other, count)], reward)
    mirror = payoffs if other is own else _with_ties(other, [_columns(own)], reward)
    return payoffs, mirror.T


def _judge(
    own: StrategyClass,
    cases: StrategyClass | Sequence[float],
    payoffs: NDArray,
    index: int | None,
    telling: NDArray | slice = slice(None),
) -> Dominance:
    """Judge `payoffs`, (n_strategies, n_cases); strictness, by the `telling` cases."""
    dominant = _equilibria.dominant_strategies(payoffs)
    if index is None:
        pool = dominant if dominant.size else np.arange(len(own))
        index = int(pool[np.abs(own.bias[pool]).argmin()])
    elif index not in range(-len(own), len(own)):
        raise ValueError(f"index must pick one of {len(own)} strategies; got {index}.")
    if index % len(own) in dominant:
        n_best = _equilibria.best_responses(payoffs)[:, telling].sum(axis=0)
        return Dominance(own[index], None, len(dominant) == 1 and all(n_best == 1))
    gains = _equilibria.shortfalls(payoffs)[index]
    case = int(gains.argmax())
    better = own[int(payoffs[:, case].argmax())]
    return Dominance(
        own[index], Counterexample(cases[case], better, float(gains[case]))
    )
