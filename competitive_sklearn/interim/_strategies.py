"""The sets of errors that a player chooses from."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._equilibria.pure import ROUNDING
from ._players import check_numbers, check_player

MAX_STRATEGIES = 2001


class Strategy(NamedTuple):
    """One choice of error. It can stand in a list of `opponents`."""

    bias: float
    std: float
    family: Any = "normal"


@dataclass(frozen=True, eq=False)
class StrategyClass:
    """A finite set of errors of one family. Indexing it gives a :class:`Strategy`.

    Parameters
    ----------
    bias, std : array-like of shape (n_strategies,)
        Each strategy's mean error and standard deviation; either may be one number.
        A class holds at most 2,001 strategies.
    family : str or SciPy distribution, default="normal"
        The shape of the errors.

    Examples
    --------
    >>> from competitive_sklearn import interim
    >>> interim.StrategyClass([0, 0.5], 0.25)[1]
    Strategy(bias=0.5, std=0.25, family='normal')
    """

    bias: NDArray
    std: NDArray
    family: Any = "normal"

    def __post_init__(self) -> None:
        player = check_player(self.bias, self.std, self.family)
        if player.bias.ndim != 1 or not 1 <= player.bias.size <= MAX_STRATEGIES:
            raise ValueError(
                f"bias and std must be one-dimensional, with 1 to {MAX_STRATEGIES} "
                f"strategies; got shape {player.bias.shape}."
            )
        object.__setattr__(self, "bias", player.bias.copy())
        object.__setattr__(self, "std", player.std.copy())

    def __len__(self) -> int:
        return len(self.bias)

    def __getitem__(self, index: int) -> Strategy:
        return Strategy(float(self.bias[index]), float(self.std[index]), self.family)

    @classmethod
    def constant_error(
        cls,
        total_error: float = 1,
        *,
        min_bias: float = 0,
        n_strategies: int = 51,
        family: Any = "normal",
    ) -> Self:
        """Return strategies that all have ``bias**2 + std**2 == total_error``.

        Their biases are evenly spaced from `min_bias` to the root of `total_error`.

        Examples
        --------
        >>> from competitive_sklearn import interim
        >>> interim.StrategyClass.constant_error(min_bias=0.6, n_strategies=3).std
        array([0.8, 0.6, 0. ])
        """
        total = check_numbers(total_error, "total_error")
        if total.ndim or total <= 0:
            raise ValueError(f"total_error must be a positive number; got {total}.")
        floor, largest = check_numbers(min_bias, "min_bias"), np.sqrt(total)
        if floor.ndim or not 0 <= floor <= largest:
            raise ValueError(f"min_bias must be from 0 to {largest}; got {floor}.")
        if not (
            isinstance(n_strategies, Integral) and 1 <= n_strategies <= MAX_STRATEGIES
        ):
            raise ValueError(
                f"n_strategies must be an integer from 1 to {MAX_STRATEGIES}; "
                f"got {n_strategies!r}."
            )
        bias = np.linspace(floor, largest, n_strategies)
        return cls.from_tradeoff(lambda _: total, bias, family=family)

    @classmethod
    def from_tradeoff(
        cls,
        total_error: Callable[[NDArray], ArrayLike],
        bias: ArrayLike,
        *,
        family: Any = "normal",
    ) -> Self:
        """Return strategies that have ``bias**2 + std**2 == total_error(bias**2)``.

        Parameters
        ----------
        total_error : callable
            Takes an array of squared biases and returns their mean squared errors.
        bias : array-like of shape (n_strategies,)
            The biases on offer.
        family : str or SciPy distribution, default="normal"
            The shape of the errors.

        Examples
        --------
        >>> from competitive_sklearn import interim
        >>> interim.StrategyClass.from_tradeoff(lambda b2: 1 + b2 / 2, [0, 1]).std ** 2
        array([1. , 0.5])
        """
        if not callable(total_error):
            raise ValueError(f"total_error must be callable; got {total_error!r}.")
        bias = check_numbers(bias, "bias")
        variance = check_numbers(total_error(bias**2), "total_error") - bias**2
        rounding = ROUNDING * bias**2
        if (variance < -rounding).any():
            raise ValueError(
                "total_error must be at least the squared bias, but is below it at "
                f"bias {bias[variance < -rounding][0]}."
            )
        return cls(bias, np.sqrt(np.where(variance > rounding, variance, 0)), family)
