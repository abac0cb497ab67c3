"""Reducing the errors of two grids to the measures of every pair of candidates.

At each row, a fit needs to know only how many of each rival candidate's fits it beats
or ties. A matrix product then weighs those counts by what the fit has at stake.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._rules.losses import Rules
from .._rules.responses import Floats, Indices
from .._rules.shares import Field, Opposition
from .contest import BLOCK, MEASURES, measure

#: The working arrays of one block of rows take about this many bytes.
COUNT_BYTES = 2**21
#: What sorting costs each fit, in comparisons with a rival's fit.
SORTING_COST = 100

Counts = NDArray[np.unsignedinteger]
#: Some candidates, and how many of each rival's fits are worse than each of their fits,
#: or tie with it: (n_some, n_fits * n_rows, n_rivals). The ties are None if there is none.
Counted = Iterator[tuple[slice, Counts, Counts | None]]


def cross_measures(
    errors: Floats,
    rivals: Floats | None,
    weights: Floats,
    rules: Rules,
    bystanders: Sequence[Opposition] = (),
) -> Floats:
    """Return the `MEASURES` (n_measures, n_candidates, n_rivals), summed over rows.

    `errors` is (n_candidates, n_fits, n_rows) and `rivals` (n_rivals, n_fits, n_rows),
    all finite. With `rivals` None the candidates face each other's fits on the other
    samples. `bystanders` take part in every contest.
    """
    mirrored = rivals is None
    rivals = errors if rivals is None else rivals
    n_rivals, n_fits, n_rows = rivals.shape
    resamples = np.arange(errors.shape[1])
    sums = np.zeros((len(MEASURES), len(errors), n_rivals))
    if rules.choice_scale or any(len(each.errors) > 1 for each in bystanders):
        # These shares do not follow from counts, so each rival gets its own contest.
        for number, rival in enumerate(rivals):
            everyone = [*bystanders, Opposition(rival, mirrored)]
            field = Field(everyone, resamples, rules.tolerance, rules.choice_scale)
            for some in _slices(len(errors), BLOCK // errors[0].size):
                own = measure(field, errors[some], weights, rules)
                sums[:, some, number] = own.mean(axis=-1)
        return sums

    n_met = n_fits - mirrored
    count = _by_sorting if (n_met - 2) * n_rivals > SORTING_COST else _by_comparing
    losses = rules.loss.from_errors(errors)
    sums[MEASURES.index("loss")] = (losses.mean(axis=1) @ weights)[:, None]
    weights = weights / (n_met * len(resamples))
    n_bytes = n_fits * max(n_rivals, len(errors)) * (n_rivals + 8 * min(n_met, 10))
    for rows in _slices(n_rows, COUNT_BYTES // n_bytes):
        own = np.ascontiguousarray(errors[..., rows])
        others = [Opposition(each.errors[:, rows]) for each in bystanders]
        margins = rules.reward - losses[..., rows]
        stakes = _Stakes(own, margins, weights[rows], others, rules.tolerance)
        for some, beaten, tied in count(
            own, rivals[..., rows], mirrored, rules.tolerance
        ):
            stakes.add(sums, some, beaten, "beats")
            if tied is not None:
                stakes.add(sums, some, tied, "ties")
    if not bystanders:
        wins, ties = (sums[MEASURES.index(name)] for name in ("win_rate", "tie_rate"))
        sums[MEASURES.index("market_share")] = wins + ties / 2
    return sums


def _slices(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, start + step) for start in range(0, length, step))


class _Stakes:
    """What each fit adds to each measure at each row, if it beats or ties the rival."""

    def __init__(
        self,
        errors: Floats,
        margins: Floats,
        weights: Floats,
        bystanders: Sequence[Opposition],
        tolerance: float,
    ):
        self.margins, self.weights = margins, weights
        self.share: Floats | float = 1.0
        self.win: Floats | float = 1.0
        self.tie: Floats | None = None
        if bystanders:
            resamples = np.arange(errors.shape[1])
            shares = Field(bystanders, resamples, tolerance).shares(errors)
            self.share, self.win, self.tie = shares.share, shares.win, shares.tie
        self.stacked: dict[str, tuple[list[int], Floats]] = {}

    def _stack(self, outcome: str) -> tuple[list[int], Floats]:
        share = self.share
        stakes = {"win_rate": self.win, "tie_rate": self.tie}
        if outcome == "ties":
            share = share / (1 + share)  # one more winner turns 1/k into 1/(k + 1)
            stakes = {"tie_rate": self.win if self.tie is None else self.win + self.tie}
        earned = share * self.margins
        stakes["payoff"] = earned
        if np.ndim(share):
            stakes["market_share"] = share
        if earned.min() < 0:
            stakes["cost"] = -np.minimum(earned, 0)
        kept = {MEASURES.index(k): v for k, v in stakes.items() if v is not None}
        stacked = np.empty((len(earned), len(kept), *earned.shape[1:]))
        for slot, stake in enumerate(kept.values()):
            np.multiply(self.weights, stake, out=stacked[:, slot])
        return list(kept), stacked.reshape(len(earned), len(kept), -1)

    def add(self, sums: Floats, some: slice, counts: Counts, outcome: str) -> None:
        if outcome not in self.stacked:
            self.stacked[outcome] = self._stack(outcome)
        positions, stakes = self.stacked[outcome]
        sums[positions, some] += (stakes[some] @ counts.astype(float)).swapaxes(0, 1)


def _by_comparing(
    errors: Floats, rivals: Floats, mirrored: bool, tolerance: float
) -> Counted:
    """Compare each fit with each of the rivals' fits."""
    n_fits = rivals.shape[1]
    turns = [
        rivals[:, (np.arange(errors.shape[1]) + shift) % n_fits].reshape(
            len(rivals), -1
        )
        for shift in range(mirrored, n_fits)
    ]

    def count_above(values: Floats) -> Counts:
        first, *rest = ((turn > values).view(np.uint8) for turn in turns)
        return sum(rest, start=first).swapaxes(1, 2)

    for some in _slices(len(errors), BLOCK // turns[0].size):
        own = errors[some].reshape(-1, 1, turns[0].shape[1])
        beaten = count_above(own + tolerance)
        tied = count_above(own - tolerance) - beaten
        yield some, beaten, tied if tied.any() else None


def _by_sorting(
    errors: Floats, rivals: Floats, mirrored: bool, tolerance: float
) -> Counted:
    """Sort all the rivals' fits at each row, and look each fit up in running counts."""
    n_rivals, n_fits, n_rows = rivals.shape
    # Negated, so that a fit's place counts the larger errors.
    order, rungs, places = _sort_by_row(-rivals)
    table = _running_counts(order // n_fits, n_rivals, n_fits)
    starts = np.arange(n_rows) * (n_rivals * n_fits + 1)
    own_rungs, own_places = (rungs, places) if mirrored else _sort_by_row(-errors)[1:]
    high = own_places.astype(places.dtype)
    low = high + 1
    unknown = np.arange(n_rows)
    if mirrored:  # where no two errors are close, each one's own place is the answer
        unknown = np.flatnonzero((np.diff(rungs) <= 2 * tolerance).any(axis=1))
    for row in unknown.tolist():
        ladder, keys, back = rungs[row], own_rungs[row], own_places[row]
        high[row] = ladder.searchsorted(keys - tolerance)[back]
        low[row] = ladder.searchsorted(keys + tolerance)[back]
    # In a mirrored game each fit ties with itself, but never meets itself.
    any_tie = (low > high + mirrored).any()
    twins = places.reshape(n_rows, n_rivals, n_fits).transpose(2, 0, 1).copy()

    def count_above(ranks: Counts, some: slice) -> Counts:
        ranks = ranks.T.reshape(errors.shape)[some].copy()
        counts = table.take(ranks + starts, axis=0)[..., :n_rivals]
        if mirrored:
            counts = counts - (twins < ranks[..., None]).view(np.uint8)
        return counts.reshape(len(ranks), -1, n_rivals)

    for some in _slices(len(errors), BLOCK // (errors[0].size * n_rivals)):
        beaten = count_above(high, some)
        yield some, beaten, count_above(low, some) - beaten if any_tie else None


def _sort_by_row(values: Floats) -> tuple[Indices, Floats, Counts]:
    """Return the fits in order, their values, and each fit's place: (n_rows, n) each."""
    flat = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
    order = flat.argsort(axis=1)
    cells = order + np.arange(0, flat.size, flat.shape[1])[:, None]
    places = np.empty(flat.size, np.min_scalar_type(flat.shape[1] + 1))
    places[cells] = np.arange(flat.shape[1], dtype=places.dtype)
    return order, flat.take(cells), places.reshape(flat.shape)


def _running_counts(owners: Indices, n_owners: int, most: int) -> Counts:
    """Count each owner among the first 0, 1, 2, ... of each row of `owners` (n_rows, n).

    The result is (n_rows * (n + 1), n_owners or a few more). No count exceeds `most`, so
    several share a 64-bit word without carrying, and one addition advances them all.
    """
    kind = np.min_scalar_type(most)
    per_word = 8 // kind.itemsize
    width = -(-n_owners // per_word) * per_word
    table = np.zeros((len(owners), owners.shape[1] + 1, width), kind)
    lines = np.arange(0, table.size, width).reshape(table.shape[:2])
    table.ravel()[lines[:, 1:] + owners] = 1
    words = table.view(np.uint64)
    np.cumsum(words, axis=1, out=words)
    return table.reshape(-1, width)
