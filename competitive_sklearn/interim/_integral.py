"""The payoff against any opponents, as an integral over the size of the error."""

import numpy as np
from numpy.typing import NDArray

from ._players import Player
from ._quadrature import NODES, WEIGHTS, integrate


def integral(
    player: Player, opponents: list[Player], reward: NDArray, gradient: bool
) -> NDArray:
    """Return the win probability and the payoff, or its gradient, then its error, (3, n).

    An error of size t earns h(t) = (reward - t²)·Π P[an opponent's is larger]. The
    payoff is E[h(|X|)], and its derivatives are E[h'·sign X] and E[h'·sign X·Z].
    The player's `std` must be positive.
    """
    owner, anchors, low, high = _panels([player, *opponents])

    def integrand(panel: NDArray, offset: NDArray) -> NDArray:
        index, anchor = owner[panel, None], anchors[panel, None]
        margin = reward[index] - anchor**2 - offset * (2 * anchor + offset)
        own = player[index]
        beaten, slope = np.ones_like(offset), np.zeros_like(offset)
        for opponent in opponents:
            survival = opponent[index].survival(anchor, offset)
            if gradient:
                density = opponent[index].density(anchor, offset)
                slope = slope * survival - beaten * density
            beaten *= survival
        if not gradient:
            wins = own.density(anchor, offset) * beaten
            return np.array([wins, margin * wins])
        return _by_sign(
            own, anchor, offset, margin * slope - 2 * (anchor + offset) * beaten
        )

    # A user's density may have a narrow mode anywhere. Its cdf tells what the nodes miss.
    dense = [player, *opponents] if gradient else [player]
    unknown = [each for each in dense if each.family.bulk is None]

    def unseen(panel: NDArray, low: NDArray, high: NDArray) -> NDArray:
        index, anchor = owner[panel, None], anchors[panel, None]
        half, missed = (high - low) / 2, np.zeros(len(panel))
        for each in (each[index] for each in unknown):
            nodes = (low + half)[:, None] + half[:, None] * NODES
            seen = each.density(anchor, nodes) @ WEIGHTS * half
            first, last = each.survival(anchor, np.c_[low, high]).T
            missed += np.where(each.std[:, 0] > 0, np.abs(first - last - seen), 0)
        return missed

    terms, errors = integrate(integrand, low, high, owner, len(reward), unseen)
    if not gradient:
        return np.vstack([terms, errors[1] * sum(o.count for o in opponents)])
    # h drops to 0 at the smallest error that an opponent is certain to make.
    limit = np.min([np.where(o.std > 0, np.inf, abs(o.bias)) for o in opponents], 0)
    drop = (reward - limit**2) * np.prod([o.survival(limit) for o in opponents], 0)
    terms -= np.where(limit < np.inf, _by_sign(player, limit, 0.0, drop), 0)
    return np.vstack([terms[:2] - terms[2:], errors[0]])


def _by_sign(
    player: Player, anchor: NDArray, offset: NDArray | float, slope: NDArray
) -> NDArray:
    """Weight `slope` by the density, then by Z too, for positive and negative errors.

    The two signs cancel at a small bias, so each is integrated apart.
    """
    terms = []
    for score in player.scores(anchor, offset):
        weighted = player.family.pdf(score) / player.std * slope
        terms += [weighted, np.where(weighted != 0, weighted * score, 0)]
    return np.array(terms)


def _panels(players: list[Player]) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Cut each contest's range of sizes at the knots and kinks of every player.

    Returns each panel's contest, its anchor, and its two ends as offsets from that
    anchor, which is the size of the nearest bias.
    """
    anchors = np.sort([np.abs(p.bias) for p in players], axis=0).T[..., None]
    halfway = np.diff(anchors, axis=1) / 2
    start = np.concatenate([-anchors[:, :1], -halfway], axis=1)
    stop = np.concatenate([halfway, np.full_like(start[:, :1], np.inf)], axis=1)
    cuts = []
    for i, player in enumerate(players):
        centre, std = np.abs(player.bias)[:, None, None], player.std[:, None, None]
        knots, kinks = np.array(player.family.knots), np.array(player.family.kinks)
        cuts.append(centre - anchors + std * np.r_[-knots, knots, -kinks, kinks])
        cuts.append(-centre - anchors + std * kinks)
        stop = np.minimum(stop, centre - anchors + std * knots[-1])
        if i == 0:
            start = np.maximum(start, centre - anchors - std * knots[-1])
    edges = np.sort(np.concatenate([start, stop, *cuts], axis=2).clip(start, stop))
    low, high = edges[..., :-1], edges[..., 1:]
    used = low < high
    owner, cell, _ = np.nonzero(used)
    return owner, anchors[owner, cell, 0], low[used], high[used]
