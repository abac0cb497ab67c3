"""Every strategy against every strategy, as one product of matrices.

On nodes that all pairs share, each density and each survival curve is evaluated
once, not once per pair.
"""

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from ._players import Player

# A separate integral takes about this many evaluations of a player's curves.
EVALUATIONS_PER_PAIR = 1000
EVALUATIONS_PER_BLOCK = 2**15


def table(player: Player, opponent: Player, reward: float) -> NDArray | None:
    """Return win probabilities and payoffs, (2, n, m), of (n,) against (m,) errors.

    NaN marks the entries that shared nodes cannot resolve. The result is None if
    they do not suit the families, or would save no time.
    """
    n, m = len(player.bias), len(opponent.bias)
    if player.family.bulk is None or opponent.family.bulk is None:
        return None
    bulk = max(player.family.bulk, opponent.family.bulk)
    edges = np.unique(np.r_[0, _edges(player, bulk), _edges(opponent, bulk)])
    # With straight densities the integrand is a quintic, which three nodes get right.
    nodes, weights = leggauss(3 if player.family.linear & opponent.family.linear else 8)
    if len(edges) * len(nodes) * (n + m) > EVALUATIONS_PER_PAIR * n * m:
        return None
    half = np.diff(edges)[:, None] / 2
    sizes, weights = (edges[:-1, None] + half * (1 + nodes)).ravel(), half * weights
    weights = np.array([weights.ravel(), weights.ravel() * (reward - sizes**2)])
    result = np.zeros((2, n, m))
    step = max(EVALUATIONS_PER_BLOCK // max(n, m), 64)
    for start in range(0, len(sizes), step):
        block = slice(start, start + step)
        density = player[:, None].density(sizes[block])
        survival = opponent[:, None].survival(sizes[block])
        result += (density * weights[:, None, block]) @ survival.T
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
