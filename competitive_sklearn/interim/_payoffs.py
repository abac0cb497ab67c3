"""Payoffs of the interim game, and their derivatives."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._equilibria.pure import ROUNDING
from ._contest import play
from ._families import NORMAL
from ._players import Player, check_numbers, check_opponents, check_player


def monopoly_payoff(
    bias: ArrayLike, std: ArrayLike, *, reward: ArrayLike = 1
) -> NDArray:
    """Return the payoff of a player who is alone: ``reward - bias**2 - std**2``.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.monopoly_payoff([0, 0.5], 0.5)
    array([0.75, 0.5 ])
    """
    return play(check_player(bias, std), [], reward)[1]


def is_individually_rational(
    bias: ArrayLike, std: ArrayLike, *, reward: ArrayLike = 1
) -> NDArray:
    """Return whether the monopoly payoff is at least zero, up to rounding.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.is_individually_rational(0.6, [0.8, 0.9])
    array([ True, False])
    """
    return monopoly_payoff(bias, std, reward=reward) >= -ROUNDING * np.abs(reward)


def ex_post_payoff(
    bias: ArrayLike,
    std: ArrayLike,
    opponent_error: ArrayLike,
    *,
    reward: ArrayLike = 1,
    family: Any = "normal",
) -> NDArray:
    """Return the mean payoff against an opponent whose error is known.

    Parameters
    ----------
    bias, std : array-like
        The mean and the standard deviation of the player's error. `std` may be 0.
    opponent_error : array-like
        The opponent's realised error, or the smallest of several opponents'. Only
        its size matters, and it may be infinite.
    reward : array-like, default=1
        What the winner earns, before its squared error is subtracted.
    family : str or SciPy distribution, default="normal"
        The shape of the player's error.

    Returns
    -------
    float or ndarray
        With the shape that the numeric arguments broadcast to.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.ex_post_payoff([0, 0.6], [1, 0.8], 1).round(4)
    array([0.4839, 0.4679])
    """
    return _ex_post(check_player(bias, std, family), opponent_error, reward, False)[1]


def ex_post_payoff_gradient(
    bias: ArrayLike,
    std: ArrayLike,
    opponent_error: ArrayLike,
    *,
    reward: ArrayLike = 1,
    family: Any = "normal",
) -> NDArray:
    """Return the derivatives of :func:`ex_post_payoff`, whose arguments it takes.

    Returns
    -------
    ndarray of shape (2, ...)
        As from :func:`expected_payoff_gradient`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.ex_post_payoff_gradient(0.6, 0.8, 1).round(4)
    array([-0.3255, -0.2578])
    """
    return _ex_post(check_player(bias, std, family), opponent_error, reward, True)


def _ex_post(
    player: Player, opponent_error: ArrayLike, reward: ArrayLike, gradient: bool
) -> NDArray:
    error = check_numbers(opponent_error, "opponent_error", infinite=True)
    opponent = Player(error, np.broadcast_to(0.0, error.shape), NORMAL)
    return play(player, [opponent], reward, gradient=gradient, name="opponent_error")


def expected_payoff(
    bias: ArrayLike,
    std: ArrayLike,
    opponents: Iterable[tuple],
    *,
    reward: ArrayLike = 1,
    family: Any = "normal",
) -> NDArray:
    """Return the mean payoff against opponents whose errors are independent.

    Parameters
    ----------
    bias, std : array-like
        The mean and the standard deviation of the player's error. `std` may be 0.
    opponents : list of (bias, std) or (bias, std, family)
        All who play in the same contest. Their `bias` and `std` may be arrays too.
    reward : array-like, default=1
        What the winner earns, before its squared error is subtracted.
    family : str or SciPy distribution, default="normal"
        The shape of the player's error, and of each opponent's that names none.

    Returns
    -------
    float or ndarray
        With the shape that all the numbers, the opponents' included, broadcast to.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.expected_payoff([0, 0.6], [1, 0.8], [(0, 1)]).round(4)
    array([0.3183, 0.3025])
    """
    player = check_player(bias, std, family)
    return play(player, check_opponents(opponents, family), reward)[1]


def expected_payoff_gradient(
    bias: ArrayLike,
    std: ArrayLike,
    opponents: Iterable[tuple],
    *,
    reward: ArrayLike = 1,
    family: Any = "normal",
) -> NDArray:
    """Return the derivatives of :func:`expected_payoff`, whose arguments it takes.

    Returns
    -------
    ndarray of shape (2, ...)
        The derivative by the player's `bias`, then by its `std`. At ``std=0`` they
        are limits from above. They are NaN where that certain error ties with an
        opponent's, because the payoff jumps there.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> by_bias, by_std = interim.expected_payoff_gradient(0.6, 0.8, [(0, 1)])
    >>> print(f"{by_bias:.4f} {by_std:.4f}")
    -0.3038 -0.2315
    """
    player = check_player(bias, std, family)
    return play(player, check_opponents(opponents, family), reward, gradient=True)


def win_probability(
    bias: ArrayLike,
    std: ArrayLike,
    opponents: Iterable[tuple],
    *,
    family: Any = "normal",
) -> NDArray:
    """Return the chance of the smallest error, with ties split evenly.

    The arguments and the result's shape are those of :func:`expected_payoff`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> print(interim.win_probability(0, 1, [(0, 1)] * 3).round(9))
    0.25
    """
    player = check_player(bias, std, family)
    return np.minimum(play(player, check_opponents(opponents, family), 0)[0], 1)


def customer_loss(players: Iterable[tuple], *, family: Any = "normal") -> NDArray:
    """Return the mean squared error of the closest of several independent players.

    `players` and `family` are like `opponents` and `family` in :func:`expected_payoff`.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> print(interim.customer_loss([(0, 1)] * 2).round(4))
    0.3634
    """
    firms = check_opponents(players, family, "players")
    if not firms:
        raise ValueError("players must not be empty.")
    # With no reward, each player pays the loss of the customers that it wins.
    rest = (firms[:i] + firms[i + 1 :] for i in range(len(firms)))
    return 0 - np.sum([play(p, o, 0)[1] for p, o in zip(firms, rest, strict=True)], 0)
