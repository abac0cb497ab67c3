"""Closed forms for a normal error against one normal or realised error.

Each returns (3, n): the win probability and the payoff or, for the `gradient`, the
payoff's derivatives by bias and std; then a bound on the payoff's error. NaN marks what
is lost to cancellation.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, ndtr, owens_t

from .._equilibria.pure import ROUNDING
from ._families import NORMAL, ROOT2
from ._players import Player

# A result this far below the terms that it was subtracted from has 11 digits left.
CANCELLATION = 1e-5


def against_error(
    player: Player, opponent: Player, reward: NDArray, gradient: bool
) -> NDArray:
    """Play against an opponent whose `std` is 0."""
    # At a positive bias both ends lie in the lower tail, where ndtr is exact.
    bias, std, size = np.abs(player.bias), player.std, np.abs(opponent.bias)
    low, high = (-size - bias) / std, (size - bias) / std
    at_low, at_high, below = NORMAL.pdf(low), NORMAL.pdf(high), ndtr(high)
    win = below - ndtr(low)
    loss = (bias**2 + std**2) * win
    loss -= std * ((size + bias) * at_high + (size - bias) * at_low)
    result = [win, reward * win - loss]
    if gradient:
        # Z and Z² - 1, integrated over the wins.
        first, second = at_low - at_high, low * at_low - high * at_high
        margin = (reward - size**2) / std
        result = [
            np.sign(player.bias) * (margin * first - 2 * (bias * win + std * first)),
            margin * second - 2 * (bias * first + std * (win + second)),
        ]
    return _bounded(
        result, player, reward, win, loss, below * (1 + high.clip(max=0) ** 2)
    )


def against_normal(
    player: Player, opponent: Player, reward: NDArray, gradient: bool
) -> NDArray:
    """Play against a normal opponent.

    X beats Y when Y - X and Y + X have the same sign: two quadrants of a bivariate
    normal, which Owen's T gives. With g(x) = P[|Y| > |x|], Stein's lemma turns each
    moment of X over the wins into moments of g'(X). As g' is two normal densities
    and a sign, those are signed moments of two more normals, here called W.
    """
    bias, std = np.abs(player.bias), player.std
    other = np.abs(opponent.bias)
    spread = np.hypot(std, opponent.std)
    own_part, other_part = std / spread, opponent.std / spread
    width = std * other_part

    side = np.array([[1.0], [-1.0]])
    gap = (side * other - bias) / spread
    centre = bias * other_part**2 + side * other * own_part**2
    slope = np.where(other + bias > 0, centre / (width * gap), std / opponent.std)
    win = (other >= bias) - 2 * owens_t(gap, slope).sum(axis=0)

    weight = -NORMAL.pdf(gap) / spread
    at_zero = NORMAL.pdf(centre / width)
    sign = erf(centre / width / ROOT2)  # E[sign W]
    size = centre * sign + 2 * width * at_zero  # E[|W|]
    slope0, slope1 = (weight * sign).sum(axis=0), (weight * size).sum(axis=0)
    mean = bias * win + std**2 * slope0
    loss = bias * mean + std**2 * (win + slope1)
    result = [win, reward * win - loss]
    if gradient:
        margin = (reward - width**2) * sign - centre * size  # E[(R - W²) sign W]
        tilted = own_part * gap * margin
        tilted += 2 * other_part * (reward * at_zero - width * size)
        result = [
            np.sign(player.bias) * ((weight * margin).sum(axis=0) - 2 * mean),
            (weight * tilted).sum(axis=0) - 2 * std * (win + slope1),
        ]
    return _bounded(result, player, reward, win, loss, 1.0)


def _bounded(
    result: list[NDArray],
    player: Player,
    reward: NDArray,
    win: NDArray,
    loss: NDArray,
    term: NDArray | float,
) -> NDArray:
    """Add the error, where `win` was subtracted from terms as large as `term`."""
    floor, prize = CANCELLATION * term, np.abs(reward)
    stake = prize + player.bias**2 + player.std**2
    kept = (player.std > 0) & (win >= floor) & (prize * win + loss >= floor * stake)
    return np.where(kept, [*result, ROUNDING / 4 * term * stake], np.nan)
