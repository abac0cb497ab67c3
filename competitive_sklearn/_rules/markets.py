"""Market rules: who wins a customer, and what the winner earns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from .._exceptions import BadArgument
from .losses import Loss
from .responses import Floats


@dataclass(frozen=True)
class Offers:
    """What some predictions come to at each row. Each array is (..., n_rows)."""

    rank: Floats
    loss: Floats
    _pay: Callable[[], Floats]

    @cached_property
    def pay(self) -> Floats:
        """What each earns if it wins. Opponents are only ranked, so this waits."""
        return self._pay()


class MarketRule(ABC):
    """The base class for your own market, with one numeric target.

    The methods work element by element. `offer` has shape (..., n_rows) and `y`
    (n_rows,), so ordinary NumPy arithmetic is all that they need.

    Examples
    --------
    The closest valuation wins the listing, and earns 2% of the sale price:

    >>> from competitive_sklearn import MarketRule
    >>> class Commission(MarketRule):
    ...     def rank(self, offer, y):
    ...         return abs(offer - y)
    ...     def pay(self, offer, y):
    ...         return 0.02 * y
    """

    def offer(self, prediction: Floats) -> Floats:
        """Turn a model's prediction into its offer. Logged predictions skip this."""
        return prediction

    @abstractmethod
    def rank(self, offer: Floats, y: Floats) -> Floats:
        """Say who wins: the lowest rank does. `choice_scale` is in these units."""

    @abstractmethod
    def pay(self, offer: Floats, y: Floats) -> Floats:
        """Return what the offer earns if it wins."""


@dataclass(frozen=True)
class LowestQuote(MarketRule):
    """The lowest quote wins, and earns the quote less the cost `y`, as in insurance.

    Parameters
    ----------
    margin : float, default=0.1
        Each model quotes ``(1 + margin) * prediction``.

    Examples
    --------
    >>> from competitive_sklearn import LowestQuote
    >>> rule = LowestQuote(margin=0.25)
    >>> rule.pay(rule.offer(100), y=90)
    35.0
    """

    margin: float = 0.1

    def __post_init__(self) -> None:
        _check_margin(self.margin, -1, np.inf)

    def offer(self, prediction: Floats) -> Floats:
        return (1 + self.margin) * prediction

    def rank(self, offer: Floats, y: Floats) -> Floats:
        return offer

    def pay(self, offer: Floats, y: Floats) -> Floats:
        return offer - y


@dataclass(frozen=True)
class HighestBid(MarketRule):
    """The highest bid wins, and earns the value `y` less the bid, as in an auction.

    Parameters
    ----------
    margin : float, default=0.1
        Each model bids ``(1 - margin) * prediction``.

    Examples
    --------
    >>> from competitive_sklearn import HighestBid
    >>> rule = HighestBid(margin=0.25)
    >>> rule.pay(rule.offer(100), y=90)
    15.0
    """

    margin: float = 0.1

    def __post_init__(self) -> None:
        _check_margin(self.margin, -np.inf, 1)

    def offer(self, prediction: Floats) -> Floats:
        return (1 - self.margin) * prediction

    def rank(self, offer: Floats, y: Floats) -> Floats:
        return -offer

    def pay(self, offer: Floats, y: Floats) -> Floats:
        return y - offer


def _check_margin(margin: float, low: float, high: float) -> None:
    if isinstance(margin, bool) or not (
        isinstance(margin, Real) and low < margin < high
    ):
        limit = f"above {low}" if high == np.inf else f"below {high}"
        raise BadArgument("margin", f"a finite number {limit}", margin)


@dataclass(frozen=True)
class Closest:
    """The rule that goes by the loss, for any target: the lowest error wins.

    The winner earns ``reward - loss`` or, in a market for a `prize`, the whole reward.
    """

    reward: float
    prize: bool = False

    def total(self, share: Floats | float, loss: Floats) -> Floats:
        """Return what a share of the customers pays, given the loss on them."""
        return self.reward * share - (not self.prize) * loss


def assess(
    rule: MarketRule | Closest,
    loss: Loss,
    predictions: Floats,
    truth: Floats,
    logged: bool = False,
) -> Offers:
    """Apply a rule to encoded predictions (..., n_rows, width)."""
    errors = loss.errors(predictions, truth)
    losses = loss.from_errors(errors)
    if isinstance(rule, Closest):
        return Offers(errors, losses, lambda: rule.total(1.0, losses))
    # Each call gets copies, since a user's rule may work in place.
    offer, y = predictions[..., 0], truth[:, 0]
    offer = np.asarray(offer if logged else rule.offer(offer.copy()))

    def call(method: Callable[[Floats, Floats], Floats]) -> Floats:
        values = np.asarray(method(offer.copy(), y.copy()), dtype=np.float64)
        if values.shape not in ((), y.shape, losses.shape):
            raise ValueError(
                f"market's {method.__name__} must work element by element: given offers "
                f"of shape {losses.shape}, it returned shape {values.shape}."
            )
        return np.broadcast_to(values, losses.shape)

    ranks = call(rule.rank)  # an offer with no rank has no payoff either
    return Offers(
        ranks, losses, lambda: np.where(np.isnan(ranks), np.nan, call(rule.pay))
    )
