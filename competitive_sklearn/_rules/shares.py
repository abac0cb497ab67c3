"""Who gets the customer: each fit against every admissible fit of each opponent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .responses import Floats, Indices

#: From this many fits up, bisection beats comparing with each of them.
BISECT_FROM = 64
#: The most line-ups of opponents' fits that a logit share averages over.
MAX_LINEUPS = 1000


@dataclass(frozen=True)
class Opposition:
    """One opponent's errors (n_fits, n_rows); infinite where it makes no bid.

    If `mirrored`, its fit r was trained on the players' resample r and may not meet
    their fit on that resample.
    """

    errors: Floats
    mirrored: bool = False


@dataclass(frozen=True)
class Shares:
    """Chances (n_players, n_resamples, n_rows) of each fit at each row."""

    #: The expected part of the customer.
    share: Floats
    #: The chance of being strictly closest.
    win: Floats
    #: The chance of tying for closest; None where that is 0 throughout.
    tie: Floats | None


class _Ladder:
    """An opponent's errors, sorted at each row, ready to rank many players' errors."""

    def __init__(self, opponent: Opposition, resamples: Indices, tolerance: float):
        self.n_fits, n_rows = opponent.errors.shape
        self.tolerance = tolerance
        self.own = opponent.errors[resamples].ravel() if opponent.mirrored else None
        # Each row's rungs descend, then end in -inf up to a power of two.
        self.height = 1 << self.n_fits.bit_length()
        rungs = np.full((n_rows, self.height), -np.inf)
        rungs[:, : self.n_fits] = np.sort(opponent.errors.T)[:, ::-1]
        self.rungs = rungs.ravel()
        self.tops = np.tile(np.arange(n_rows) * self.height, len(resamples))
        if self.n_fits < BISECT_FROM:
            # NumPy compares fastest along one long axis, so lay the resamples flat.
            self.tiled = np.tile(opponent.errors, len(resamples))[:, None, :]

    def _count_above(self, values: Floats) -> NDArray[np.integer]:
        if self.n_fits < BISECT_FROM:
            above = (self.tiled > values).view(np.uint8)
            return np.add.reduce(above, axis=0, dtype=np.uint8)
        position = np.tile(self.tops, (len(values), 1))
        step = self.height
        while step := step // 2:
            position += step * (self.rungs[step - 1 :].take(position) > values)
        return position - self.tops

    def chances(self, errors: Floats) -> tuple[Floats, Floats | None]:
        """Return the chances that the opponent's error is larger, and that it ties."""
        high, low = errors + self.tolerance, errors - self.tolerance
        beaten = self._count_above(high)
        any_tie = (self.rungs.take(self.tops + beaten, mode="clip") > low).any()
        reached = self._count_above(low) if any_tie else None
        n_fits = self.n_fits
        if self.own is not None:
            n_fits -= 1
            beaten -= self.own > high
            if reached is not None:
                reached -= self.own > low
        return beaten / n_fits, None if reached is None else (reached - beaten) / n_fits


class Field:
    """The opponents on one block of rows, facing players' fits on `resamples`."""

    def __init__(
        self,
        opponents: Sequence[Opposition],
        resamples: Indices,
        tolerance: float,
        choice_scale: float = 0.0,
    ):
        self.ladders = [_Ladder(each, resamples, tolerance) for each in opponents]
        self.scale = choice_scale if choice_scale > tolerance and opponents else 0.0
        if self.scale:
            self.lineups, self.lineup_weights = _lineups(
                opponents, resamples, self.scale
            )

    def shares(self, errors: Floats) -> Shares:
        """Play `errors` (n_players, n_resamples, n_rows) against the field."""
        flat = errors.reshape(len(errors), -1)
        chances = [ladder.chances(flat) for ladder in self.ladders]
        win = (
            _product([beats for beats, _ in chances]) if chances else np.ones_like(flat)
        )
        share, tie = win, None
        if any(ties is not None for _, ties in chances):
            tie = (_unbeaten(chances, 1.0) - win).reshape(errors.shape)
            share = _split_ties(chances)
        if self.scale:
            share = np.zeros(errors.shape)
            scaled = errors / self.scale
            for lineup, weights in zip(self.lineups, self.lineup_weights, strict=True):
                share += weights[:, None] * expit(lineup - scaled)
        return Shares(share.reshape(errors.shape), win.reshape(errors.shape), tie)


def _product(factors: list[Floats]) -> Floats:
    return math.prod(factors[1:], start=factors[0])


def _unbeaten(chances: list[tuple[Floats, Floats | None]], t: float) -> Floats:
    return _product([p if q is None else p + t * q for p, q in chances])


def _split_ties(chances: list[tuple[Floats, Floats | None]]) -> Floats:
    """Integrate Π(P[beats] + t·P[ties]) over t in [0, 1]; Gauss's rule is exact."""
    degree = sum(ties is not None for _, ties in chances)
    if degree == 1:
        return _unbeaten(chances, 0.5)
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)
    share = np.zeros_like(chances[0][0])
    for node, weight in zip(nodes, weights, strict=True):
        share += weight / 2 * _unbeaten(chances, (node + 1) / 2)
    return share


def _lineups(
    opponents: Sequence[Opposition], resamples: Indices, scale: float
) -> tuple[Floats, Floats]:
    """Merge each line-up of one fit per opponent into the one rival it amounts to.

    Returns that rival's scaled errors (n_lineups, n_rows), and the weight
    (n_lineups, n_resamples) of each line-up against each resample.
    """
    sizes = [len(opponent.errors) for opponent in opponents]
    if math.prod(sizes) <= max(MAX_LINEUPS, *sizes):
        picks = [pick.ravel() for pick in np.indices(sizes)]
    else:  # a fixed selection in which each opponent's fits appear equally often
        rng = np.random.default_rng(0)
        picks = [rng.permutation(max(MAX_LINEUPS, *sizes)) % size for size in sizes]
    pull = np.full((len(picks[0]), opponents[0].errors.shape[1]), -np.inf)
    allowed = np.ones((len(picks[0]), len(resamples)), dtype=bool)
    for opponent, pick in zip(opponents, picks, strict=True):
        pull = np.logaddexp(pull, -opponent.errors[pick] / scale)
        if opponent.mirrored:
            allowed &= pick[:, None] != resamples
    return -pull, allowed / allowed.sum(axis=0)
