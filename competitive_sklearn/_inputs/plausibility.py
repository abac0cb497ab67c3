"""Refusing a logged or frozen opponent that cannot be real."""

import numpy as np

from .._engine.market import Market
from .._engine.opponents import FixedOpponent

#: Fewer rows than this prove nothing.
FEWEST_ROWS = 20


def check_scale(opponent: FixedOpponent, market: Market, whole: Market) -> None:
    """Refuse numbers that are in other units than the target, such as its logarithm.

    `whole` is the same market on all its rows, which show the target's range.
    """
    if market.loss.response.kind != "value":
        return
    customers = market.customers
    for theirs, y, every in zip(
        opponent.values.T, customers.truth.T, whole.customers.truth.T, strict=True
    ):
        rows = ~np.isnan(theirs) & (customers.weights > 0)
        theirs, y, low, high = theirs[rows], y[rows], every.min(), every.max()
        if len(y) < FEWEST_ROWS or not np.ptp(y):
            continue
        if y.mean() and 0.5 < theirs.mean() / y.mean() < 2 and abs(y.mean()) > y.std():
            continue  # a margin or a bias can do that much
        outside = np.mean((theirs < low) | (theirs > high)) > 0.9
        stretch = theirs.std() / y.std()
        # Predictions may be shrunk to any degree, but then towards the target's middle.
        shrunk = 0 < stretch < 0.02 and abs(theirs.mean()) < 0.02 * abs(y.mean())
        shrunk &= abs(y.mean()) > 0.2 * y.std()
        if outside or shrunk or np.median(np.abs(theirs - y)) > 10 * every.std():
            raise ValueError(
                f"The opponent {opponent.name} is not on the target's scale: it predicts "
                f"{theirs.min():.4g} to {theirs.max():.4g}, and y runs from {low:.4g} to "
                f"{high:.4g}. Give its predictions in y's units, not scaled or as logarithms."
            )


def check_not_exact(market: Market, own_loss: float) -> None:
    """Refuse an opponent that is exactly right where our best `own_loss` shows noise."""
    loss, customers = market.loss, market.customers
    for opponent in market.fixed:
        rows = ~np.isnan(opponent.values).any(axis=1) & (customers.weights > 0)
        theirs, y = opponent.values[rows], customers.truth[rows]
        if len(y) < FEWEST_ROWS or not y.std(axis=0).any():
            continue
        exact = (np.abs(theirs - y) <= 1e-6 * y.std(axis=0)).all(axis=1)
        blind = loss(np.roll(y, len(y) // 2, axis=0), y).mean()
        if loss.response.kind == "value":
            # A common value, such as zero, can be hit by skill; one that occurs once cannot.
            _, codes, counts = np.unique(
                y[:, 0], return_inverse=True, return_counts=True
            )
            unique = exact[counts[codes] == 1]
            hits = exact.all() or (len(unique) >= FEWEST_ROWS and unique.mean() > 0.75)
            noisy = own_loss > 1e-4 * blind
        else:  # a good classifier can be right on many rows, but not where we miss so many
            hits, noisy = (
                exact.all(),
                own_loss * len(y) > FEWEST_ROWS and own_loss > blind / 10,
            )
        if hits and noisy:
            raise ValueError(
                f"The opponent {opponent.name} is exactly right on {exact.mean():.0%} of "
                "the rows of a noisy target, so it has seen y. Use predictions that were "
                "made before y was known, or a model that was fitted on other rows."
            )
