"""Who gets the customer: each fit against every admissible fit of each opponent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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


class _Rungs:
    """Heights (n_fits, n_rows), ready to count those above each of many errors.

    NumPy compares fastest along one long axis, so the errors' resamples lie end to end.
    If `mirrored`, no count includes the height from the error's own resample.
    """

    def __init__(self, heights: Floats, resamples: Indices, mirrored: bool):
        self.heights, self.resamples = heights, resamples
        self.own = heights[resamples].ravel() if mirrored else None
        self.depth = 1 << len(heights).bit_length()

    @cached_property
    def _tops(self) -> Indices:
        """Where each column of errors finds its row in `_descending`."""
        starts = np.arange(self.heights.shape[1]) * self.depth
        return np.tile(starts, len(self.resamples))

    @cached_property
    def _descending(self) -> Floats:
        """Each row's heights, sorted, then -inf up to a power of two."""
        rungs = np.full((self.heights.shape[1], self.depth), -np.inf)
        rungs[:, : len(self.heights)] = np.sort(self.heights.T)[:, ::-1]
        return rungs.ravel()

    def _tile(self, heights: NDArray[np.floating]) -> NDArray[np.floating]:
        tiled = np.repeat(heights[:, None], len(self.resamples), axis=1)
        if self.own is not None:
            tiled[self.resamples, np.arange(len(self.resamples))] = -np.inf
        return tiled.reshape(len(heights), 1, -1)

    @cached_property
    def _exact(self) -> NDArray[np.floating]:
        return self._tile(self.heights)

    @cached_property
    def _rough(self) -> NDArray[np.floating]:
        return self._tile(_single(self.heights))

    def count(self, errors: Floats, rough: bool = False) -> NDArray[np.integer]:
        """Count the heights above each error; if `rough`, perhaps not the nearest."""
        if len(self.heights) >= BISECT_FROM:
            return self.bisect(errors)
        above = self._rough > _single(errors) if rough else self._exact > errors
        return np.add.reduce(above.view(np.uint8), axis=0, dtype=np.uint8)

    def bisect(self, errors: Floats, columns: Indices | slice = slice(None)) -> Indices:
        """Count exactly, for errors that come from these columns."""
        tops = self._tops[columns]
        position = np.broadcast_to(tops, errors.shape).copy()
        step = self.depth
        while step := step // 2:
            position += step * (self._descending[step - 1 :].take(position) > errors)
        if self.own is not None:
            position -= self.own[columns] > errors
        return position - tops

    def exceed(self, counts: NDArray[np.integer], errors: Floats) -> NDArray[np.bool_]:
        """Tell where more heights than `counts` lie above the error."""
        if self.own is not None:
            counts = counts + (self.own > errors).view(np.uint8)
        return self._descending.take(self._tops + counts, mode="clip") > errors


class _Ladder:
    """Ranks players' errors among one opponent's."""

    def __init__(self, opponent: Opposition, resamples: Indices, tolerance: float):
        # An error beats a fit below its floor, and at least ties below its ceiling.
        self.floors, self.ceilings = (
            _Rungs(opponent.errors + shift, resamples, opponent.mirrored)
            for shift in (-tolerance, tolerance)
        )
        self.n_fits = len(opponent.errors) - opponent.mirrored
        self.many_ties = False

    def chances(self, errors: Floats) -> tuple[Floats, Floats | None]:
        """Return the chances that the opponent's error is larger, and that it ties."""
        floors, ceilings = self.floors, self.ceilings
        if not self.many_ties:
            beaten = floors.count(errors, rough=True)
            # An undercount, like a tie, leaves a further ceiling above the error.
            unsure = np.flatnonzero(ceilings.exceed(beaten, errors))
            self.many_ties = len(unsure) > errors.size // 8
        if self.many_ties:
            beaten, reached = floors.count(errors), ceilings.count(errors)
        else:
            reached = beaten.copy() if len(unsure) else beaten
            if len(unsure):
                close = errors.take(unsure), unsure % errors.shape[1]
                beaten.put(unsure, floors.bisect(*close))
                reached.put(unsure, ceilings.bisect(*close))
        tied = reached - beaten
        return beaten / self.n_fits, tied / self.n_fits if tied.any() else None


def _single(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32)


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
