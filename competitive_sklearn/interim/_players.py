"""A player's error at many points at once, and the checks on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._families import Family, check_family


@dataclass(frozen=True)
class Player:
    """The error ``bias + std * Z``; `bias` and `std` have the same shape.

    With a `count`, it is the smallest in size of that many independent such errors.
    The methods take the size of an error as ``anchor + offset``. With the anchor at
    the bias, they stay exact however small `std` is beside it.
    """

    bias: NDArray
    std: NDArray
    family: Family
    count: int = 1

    def __getitem__(self, index: Any) -> "Player":
        return Player(self.bias[index], self.std[index], self.family, self.count)

    def scores(self, anchor: Any, offset: Any = 0.0) -> tuple[NDArray, NDArray]:
        """Return the Z of the positive, and of the negative, error of this size."""
        return (
            (anchor - self.bias + offset) / self.std,
            (-anchor - self.bias - offset) / self.std,
        )

    def density(self, anchor: Any, offset: Any = 0.0) -> NDArray:
        """Return the density of one error's size, or 0 where `std` is 0."""
        above, below = map(self.family.pdf, self.scores(anchor, offset))
        return np.where(self.std > 0, (above + below) / self.std, 0)

    def survival(self, anchor: Any, offset: Any = 0.0) -> NDArray:
        """Return the probability that the error is at least this large."""
        above, below = self.scores(anchor, offset)
        chance = self.family.sf(above) + self.family.cdf(below)
        if self.count > 1:
            chance = chance**self.count
        if self.std.all():
            return chance
        return np.where(self.std > 0, chance, np.abs(self.bias) - anchor >= offset)


def check_numbers(values: ArrayLike, name: str, *, infinite: bool = False) -> NDArray:
    """Return `values` in float64, refusing NaN and, unless allowed, infinity."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from error
    bad = np.isnan(array) if infinite else ~np.isfinite(array)
    if bad.any():
        raise ValueError(f"{name} must not contain {array[bad][0]}.")
    return array


def common_shape(**arrays: NDArray) -> tuple[int, ...]:
    """Return the shape that the arrays broadcast to, or say which of them clash."""
    try:
        return np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError as error:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(f"These shapes do not broadcast: {shapes}.") from error


def check_player(
    bias: ArrayLike, std: ArrayLike, family: Any = "normal", prefix: str = ""
) -> Player:
    """Return a Player, naming its arguments after `prefix` in any error."""
    bias, std = check_numbers(bias, f"{prefix}bias"), check_numbers(std, f"{prefix}std")
    if (std < 0).any():
        raise ValueError(f"{prefix}std must not be negative; got {std.min()}.")
    shape = common_shape(**{f"{prefix}bias": bias, f"{prefix}std": std})
    return Player(
        np.broadcast_to(bias, shape),
        np.broadcast_to(np.abs(std), shape),
        check_family(family, f"{prefix}family"),
    )


def check_opponents(
    opponents: Iterable[tuple], family: Any, name: str = "opponents"
) -> list[Player]:
    """Return the opponents as Players, of `family` unless they name their own."""
    listed = list(opponents) if isinstance(opponents, Iterable) else [opponents]
    players = []
    for i, opponent in enumerate(listed):
        parts = list(opponent) if isinstance(opponent, Iterable) else []
        if len(parts) not in (2, 3):
            raise ValueError(
                f"{name} must be a list of (bias, std) or (bias, std, family), "
                f"such as [(0, 1)]; {name}[{i}] is {opponent!r}."
            )
        bias, std, own_family = [*parts, family][:3]
        players.append(check_player(bias, std, own_family, f"{name}[{i}]'s "))
    return players
