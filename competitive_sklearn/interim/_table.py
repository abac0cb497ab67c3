"""Every strategy against every strategy, as one product of matrices.

On nodes that all pairs share, each density and each survival curve is evaluated
once, not once per pair.
"""

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from .._equilibria.pure import ROUNDING
from ._players import Player

# A separate integral takes about this many evaluations of a player's curves.
EVALUATIONS_PER_PAIR = 1000
EVALUATIONS_PER_BLOCK = 2**15


def table(player: Player, opponent: Player, reward: float) -> NDArray | None:
    """Return win chances, payoffs and their errors, (3, n, m), of (n,) against (m,).

    NaN marks the entries that shared nodes cannot resolve. The result is None if
    they do not suit the families, or would save no time.
    """
    n, m = len(player.bias), len(opponent.bias)
    if player.family.bulk is None or opponent.family.bulk is None:
        return None
    bulk = max(player.family.bulk, opponent.family.bulk)
    edges = np.unique(np.r_[0, _edges(player, bulk), _edges(opponent, bulk)])
    # With straight densities the integrand is a polynomial, which these nodes get right.
    linear = player.family.linear and opponent.family.linear
    n_nodes = 2 + opponent.count if linear else 8 + 2 * opponent.count
    if len(edges) * n_nodes * (n + m) > EVALUATIONS_PER_PAIR * n * m:
        return None
    nodes, weights = leggauss(n_nodes)
    half = np.diff(edges)[:, None] / 2
    sizes, weights = (edges[:-1, None] + half * (1 + nodes)).ravel(), half * weights
    weights = np.array([weights.ravel(), weights.ravel() * (reward - sizes**2)])
    result = np.zeros((3, n, m))
    step = max(EVALUATIONS_PER_BLOCK // max(n, m), 64)
    for start in range(0, len(sizes), step):
        block = slice(start, start + step)
        density = player[:, None].density(sizes[block])
        survival = opponent[:, None].survival(sizes[block])
        result[:2] += (density * weights[:, None, block]) @ survival.T
    stake = (abs(reward) + reward) * result[0] - result[1]
    blur = abs(player.bias[:, None]) / player.std[:, None]
    result[2] = ROUNDING * stake * (4 * opponent.count + blur)
    # Rounded nodes blur a very narrow density, and rare wins lie outside the bulk.
    # An impossible win is no loss of precision.
    result[:, (result[0] < 1e-6) & ~_hopeless(player, opponent)] = np.nan
    result[:, player.std <= 1e-4 * np.abs(player.bias)] = np.nan
    return result


def _hopeless(player: Player, opponent: Player) -> NDArray:
    """Mark the pairs in which the player's least error is above the other's largest."""
    least = np.abs(player.bias) - player.std * player.family.knots[-1]
    largest = np.abs(opponent.bias) + opponent.std * opponent.family.knots[-1]
    return least[:, None] > largest


def _edges(player: Player, bulk: float) -> NDArray:
    """Return sizes that cut every error's bulk at its kinks, and at most `std` apart.

    The regular cuts are multiples of a power of two, so that most of them coincide.
    """
    family, std, centre = player.family, player.std[:, None], abs(player.bias[:, None])
    kinks = np.array(family.kinks)
    cuts = np.abs(centre + std * np.r_[-kinks, kinks]).ravel()
    if family.linear:
        return cuts
    step = 2 ** np.floor(np.log2(std + 1e-16 * centre + 1e-300))
    lattice = (np.round(centre / step) + np.arange(-2 * bulk, 2 * bulk + 1)) * step
    return np.r_[cuts, lattice[lattice > 0]]
