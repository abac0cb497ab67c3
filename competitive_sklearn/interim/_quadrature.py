"""Adaptive quadrature of many integrals at once."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray

from .._equilibria.pure import ROUNDING

TOLERANCE = 1e-11
MAX_DEPTH = 60
MAX_PANELS = 500  # unfinished at one time, per integral

# Chebyshev points reach a panel's ends, so no kink can hide between the last node
# and the end, as it can from a Gauss rule. They stop a hair short of any jump there.
DEGREE = 24
NODES = np.cos(np.linspace(np.pi, 0, DEGREE + 1)) * (1 - 1e-11)
TO_SERIES = np.linalg.inv(chebvander(NODES, DEGREE))
WEIGHTS = 2 / (1 - np.arange(0, DEGREE + 1, 2) ** 2) @ TO_SERIES[::2]


def integrate(
    integrand: Callable[[NDArray, NDArray], NDArray],
    low: NDArray,
    high: NDArray,
    owner: NDArray,
    n_integrals: int,
    unseen: Callable[[NDArray, NDArray, NDArray], NDArray],
) -> tuple[NDArray, NDArray]:
    """Return the integrals by owner, and their errors, each (n_terms, n_integrals).

    `low`, `high` and `owner` are (n_panels,). A panel is halved until its error is
    small beside the integral of the absolute value. ``integrand(panel, points)``
    takes the first panel that each piece came from, (n_pieces,), and points in the
    pieces, (n_pieces, n_nodes). It returns (n_terms, n_pieces, n_nodes).
    ``unseen(panel, low, high)`` is the probability that lies between a piece's nodes,
    where they miss it. Such a piece is halved too.
    """

    def by_owner(terms: NDArray) -> NDArray:
        return np.array([np.bincount(owner[panel], t, n_integrals) for t in terms])

    panel = np.arange(len(low))
    total = mass = doubt = lost = np.zeros((1, n_integrals))
    for depth in range(MAX_DEPTH + 1):
        middle, half = (low + high) / 2, (high - low) / 2
        values = integrand(panel, middle[:, None] + half[:, None] * NODES)
        sizes = np.abs(values) @ WEIGHTS * half
        errors = np.abs(values @ TO_SERIES[-3:].T).sum(axis=-1) * half
        allowed = TOLERANCE * (mass + by_owner(sizes)) + 1e-300
        missed = unseen(panel, low, high)
        split = (errors > allowed[:, owner[panel]]).any(axis=0) | (missed > 1e-13)
        split &= depth < MAX_DEPTH
        split &= by_owner(split[None])[0, owner[panel]] <= MAX_PANELS
        split &= half > 2e-16 * np.abs(middle)
        total = total + by_owner(values @ WEIGHTS * half * ~split)
        mass = mass + by_owner(sizes * ~split)
        # Nodes a few roundings apart can look smooth at a pole, so trust none of it.
        errors = np.where(half < 1e-14 * np.abs(middle), sizes, errors)
        doubt = doubt + by_owner(errors * ~split)
        lost = lost + by_owner(missed[None] * ~split)
        if not split.any():
            break
        panel = np.tile(panel[split], 2)
        low = np.concatenate([low[split], middle[split]])
        high = np.concatenate([middle[split], high[split]])
    if lost.max() > 1e-6:
        raise ValueError(
            "family cannot be integrated without losing probability: its density has "
            "too sharp a peak, or disagrees with its cdf."
        )
    accurate = doubt <= 50 * TOLERANCE * mass.max(axis=0) + 1e-15
    if not accurate.all() or lost.max() > 1e-9:
        warnings.warn(
            "The payoff may be less accurate than 1e-9, because the density of a "
            "family is unbounded or rough.",
            RuntimeWarning,
            stacklevel=2,
        )
    return total, doubt + 4 * ROUNDING * mass
