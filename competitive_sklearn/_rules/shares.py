"""Who gets the customer: each of our fits against every line-up of the opponents' fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations
from operator import mul

import numpy as np
from scipy.special import expit

from .counts import Counts, Standings
from .responses import Floats, Indices

#: The most line-ups that a logit share averages over.
MAX_LINEUPS = 1000


@dataclass(frozen=True)
class Opposition:
    """One opponent's fits on some rows, as the market ranks them."""

    #: (n_candidates, n_fits, n_rows); infinite where it makes no offer. Each of its
    #: candidates is played in turn, and most opponents have one.
    ranks: Floats
    #: Whether its fit r was trained on our resample r, and may not meet our fit on it.
    mirrored: bool = False
    #: How many of its fits, all different, stand in each line-up.
    count: int = 1

    @property
    def n_met(self) -> int:
        """How many of a candidate's fits each of ours may meet."""
        return self.ranks.shape[1] - self.mirrored


@dataclass(frozen=True)
class Shares:
    """Chances (n_ours, n_resamples * n_rows, n_opposing_candidates) of our fits."""

    #: The expected part of the customer.
    share: Floats
    #: The chance of ranking strictly first.
    win: Floats
    #: The chance of tying for first; None where that is 0 throughout.
    tie: Floats | None


class Field:
    """All the opponents on one block of rows, facing our fits on `resamples`."""

    def __init__(
        self,
        oppositions: Sequence[Opposition],
        resamples: Indices,
        tolerance: float,
        choice_scale: float = 0.0,
    ):
        self.oppositions, self.n_resamples = oppositions, len(resamples)
        self.standings = [
            Standings(each.ranks, resamples, each.mirrored, tolerance)
            for each in oppositions
        ]
        self.scale = choice_scale if choice_scale > tolerance and oppositions else 0.0
        if self.scale:
            self.lineups = _lineups(oppositions, resamples, self.scale)

    def shares(self, ranks: Floats, among: slice | None = None) -> Shares:
        """Play `ranks` (n_ours, n_resamples * n_rows) against the field.

        `among` says that they are those of these candidates of the last opposition.
        """
        if not self.oppositions:
            everything = np.ones((*ranks.shape, 1))
            return Shares(everything, everything, None)
        chances = [
            _chances(
                each, *own.count(ranks, among if own is self.standings[-1] else None)
            )
            for each, own in zip(self.oppositions, self.standings, strict=True)
        ]
        share = win = reduce(mul, (terms[0] for terms in chances))
        tie = None
        if degree := sum(len(terms) - 1 for terms in chances):
            # Tying with j others wins 1 / (j + 1), the integral of t^j from 0 to 1.
            tie = _unbeaten(chances, 1.0) - win
            parts = (w * _unbeaten(chances, t) for t, w in _gauss_rule(degree))
            share = reduce(np.add, parts)
        if self.scale:
            scaled = ranks.reshape(len(ranks), self.n_resamples, -1, 1) / self.scale
            share = np.zeros((*scaled.shape[:-1], win.shape[-1]))
            for pooled, weights in zip(*self.lineups, strict=True):
                share += weights[:, None, None] * expit(pooled - scaled)
            share = share.reshape(win.shape)
        return Shares(share, win, tie)


def _chances(
    opposition: Opposition, beaten: Counts, tied: Counts | None
) -> list[Floats]:
    """Return the chances of tying with 0, 1, ... of its fits and beating the others."""
    n_met, count = opposition.n_met, opposition.count
    if count == 1:
        return [
            np.multiply(each, 1 / n_met) for each in (beaten, tied) if each is not None
        ]
    # ways[j, n]: in how many orders j of n fits can be drawn, scaled against overflow.
    steps = (np.arange(n_met + 1) - np.arange(count)[:, None]).clip(min=0) / n_met
    ways = np.vstack([np.ones(n_met + 1), steps.cumprod(axis=0)])
    chances = []
    for j in range(1 if tied is None else count + 1):
        own = (math.comb(count, j) * ways[count - j] / ways[count, n_met]).take(beaten)
        chances.append(own * ways[j].take(tied) if j and tied is not None else own)
    return chances


def _unbeaten(chances: list[list[Floats]], t: float) -> Floats:
    """Return the sum over j of t^j times the chance of tying j and beating the rest."""
    values = (reduce(lambda high, low: high * t + low, own[::-1]) for own in chances)
    return reduce(mul, values)


@cache
def _gauss_rule(degree: int) -> list[tuple[float, float]]:
    """Return nodes and weights that integrate a polynomial exactly from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)
    return list(zip((nodes + 1) / 2, weights / 2, strict=True))


def _lineups(
    oppositions: Sequence[Opposition], resamples: Indices, scale: float
) -> tuple[Floats, Floats]:
    """Pool each line-up into the one opponent that it amounts to under a logit.

    Returns that opponent's scaled ranks (n_lineups, n_rows, n_candidates), and the
    weight (n_lineups, n_resamples) of each line-up against each of our resamples.
    """
    shapes = [(each.ranks.shape[1], each.count) for each in oppositions]
    sizes = [math.comb(*shape) for shape in shapes]
    most = max(MAX_LINEUPS, *(n_fits for n_fits, _ in shapes))
    if math.prod(sizes) <= most:
        picks = [
            np.array(list(combinations(range(n_fits), count)))[index.ravel()]
            for (n_fits, count), index in zip(shapes, np.indices(sizes), strict=True)
        ]
    else:  # a fixed selection, in which a single opponent's fits appear equally often
        rng = np.random.default_rng(0)
        picks = [
            rng.permutation(most)[:, None] % n_fits
            if count == 1
            else rng.random((most, n_fits)).argsort()[:, :count]
            for n_fits, count in shapes
        ]
    pull = np.full((len(picks[0]), 1, 1), -np.inf)
    allowed = np.ones((len(picks[0]), len(resamples)), dtype=bool)
    for opposition, pick in zip(oppositions, picks, strict=True):
        pulls = np.moveaxis(-opposition.ranks / scale, 0, -1)
        for fits in pick.T:
            pull = np.logaddexp(pull, pulls[fits])
            if opposition.mirrored:
                allowed &= fits[:, None] != resamples
    return -pull, allowed / allowed.sum(axis=0)
