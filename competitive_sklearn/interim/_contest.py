"""Broadcast a contest, and give each entry to the cheapest method that is exact."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._equilibria.pure import ROUNDING
from . import _normal
from ._families import NORMAL
from ._integral import integral
from ._players import Player, check_numbers, common_shape
from ._table import table

# A method plays n contests. It returns (3, n), with NaN for those that it leaves.
Method = Callable[[Player, list[Player], NDArray, bool], NDArray]

FORMULA_BLOCK = 8192
INTEGRAL_BLOCK = 256


def play(
    player: Player,
    opponents: list[Player],
    reward: ArrayLike,
    *,
    gradient: bool = False,
    name: str = "opponents[{}]",
) -> NDArray:
    """Return the win probability, the payoff and a bound on its error, (3, ...).

    With `gradient`, return the payoff's two derivatives, against single opponents.
    `name` is what an error message calls an opponent.
    """
    reward = check_numbers(reward, "reward")
    named = {name.format(i): opponent.bias for i, opponent in enumerate(opponents)}
    shape = common_shape(**{"bias and std": player.bias}, **named, reward=reward)
    result = np.full((3, prod(shape)), np.nan)

    def apply(method: Method, block: int) -> None:
        def take(array: NDArray) -> NDArray:
            return np.broadcast_to(array, shape).flat[index]

        left = np.flatnonzero(np.isnan(result[0] + result[1]))
        for start in range(0, len(left), block):
            index = left[start : start + block]
            own, *others = (
                Player(take(p.bias), take(p.std), p.family, p.count)
                for p in [player, *opponents]
            )
            result[:, index] = method(own, others, take(reward), gradient)

    with np.errstate(all="ignore"):
        if _is_normal_duel(player, opponents):
            apply(_closed_form, FORMULA_BLOCK)
        elif not gradient and len(opponents) == reward.size == 1:
            _fill_table(result, shape, player, opponents[0], reward.item())
        apply(_certain, FORMULA_BLOCK)
        apply(_integral, max(INTEGRAL_BLOCK // (len(opponents) or 1), 1))
    return result.reshape(3, *shape)[: 2 if gradient else 3]


def _is_normal_duel(player: Player, opponents: list[Player]) -> bool:
    duel = sum(opponent.count for opponent in opponents) == 1
    return duel and player.family is opponents[0].family is NORMAL


def _closed_form(
    player: Player, opponents: list[Player], reward: NDArray, gradient: bool
) -> NDArray:
    (opponent,) = opponents
    result = np.empty((3, len(reward)))
    for formula, chosen in [
        (_normal.against_error, opponent.std == 0),
        (_normal.against_normal, opponent.std > 0),
    ]:
        result[:, chosen] = formula(
            player[chosen], opponent[chosen], reward[chosen], gradient
        )
    return result


def _fill_table(
    result: NDArray, shape: tuple, player: Player, opponent: Player, reward: float
) -> None:
    """Use shared nodes if the broadcast pairs each strategy with each opponent's."""
    sizes = player.bias.size, opponent.bias.size
    if min(sizes) < 2 or prod(sizes) != prod(shape) or np.isinf(opponent.bias).any():
        return
    pair = player, opponent
    own, other = (
        Player(p.bias.ravel(), p.std.ravel(), p.family, p.count) for p in pair
    )
    values = table(own, other, reward)
    if values is not None:
        rows, columns = (np.arange(p.bias.size).reshape(p.bias.shape) for p in pair)
        result[:] = values[:, rows, columns].reshape(3, -1)


def _ties(player: Player, opponents: list[Player]) -> NDArray:
    """Count the opponents that are certain to make an error of the player's size."""
    size = abs(player.bias)
    equal = [o.count * (o.std == 0) * (abs(o.bias) == size) for o in opponents]
    return np.sum(equal, axis=0) * (player.std == 0)


def _certain(
    player: Player, opponents: list[Player], reward: NDArray, gradient: bool
) -> NDArray:
    """Play where the player's error is certain, or where nobody can beat it."""
    alone = np.all([np.isinf(opponent.bias) for opponent in opponents], axis=0)
    if gradient:
        return np.where(alone, [-2 * player.bias, -2 * player.std, 0 * reward], np.nan)
    unbeaten = np.prod([o.survival(np.abs(player.bias)) for o in opponents], axis=0)
    share = np.where(alone, 1, unbeaten / (1 + _ties(player, opponents)))
    loss = player.bias**2 + player.std**2
    error = ROUNDING * share * (abs(reward) + loss)
    result = [share, share * (reward - loss), error]
    return np.where(alone | (player.std == 0), result, np.nan)


def _integral(
    player: Player, opponents: list[Player], reward: NDArray, gradient: bool
) -> NDArray:
    # The gradient at std = 0 is a limit from above. At a tie the payoff jumps.
    std = np.where(player.std > 0, np.maximum(player.std, 1e-290), 1e-100)
    blurred = Player(player.bias, std, player.family)
    result = integral(blurred, opponents, reward, gradient)
    return np.where(_ties(player, opponents), np.nan, result)
