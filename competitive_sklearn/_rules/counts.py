"""The all-pairs count: how many of an opponent's fits each of our fits beats or ties.

A *cell* is one resample at one row. Cells lie end to end, resample by resample, because
NumPy is fastest along one long axis.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .responses import Floats, Indices

Counts = NDArray[np.integer]

#: From this many fits up, bisection beats comparing with each of them.
BISECT_FROM = 64


class Standings:
    """An opponent's ranks (n_candidates, n_fits, n_rows), in order at each row.

    The lowest rank wins, and ranks within `tolerance` tie. Our fits are those on
    `resamples`. If `mirrored`, the opponent's fit r was trained on our resample r, and
    is left out of the counts of our fit on it.
    """

    def __init__(
        self, ranks: Floats, resamples: Indices, mirrored: bool, tolerance: float
    ):
        self.ranks, self.resamples = ranks, resamples
        self.mirrored, self.tolerance = mirrored, tolerance
        n_candidates, n_fits, n_rows = ranks.shape
        self._few = n_candidates == 1 and n_fits < BISECT_FROM
        self._many_ties = False
        # Each row's ranks from the worst down, then -inf up to a power of two.
        by_row = np.ascontiguousarray(ranks.reshape(-1, n_rows).T)
        self._size = by_row.shape[1]
        self._depth = 1 << self._size.bit_length()
        self._sorted = np.full((n_rows, self._depth), -np.inf)
        if self._few:
            self._sorted[:, : self._size] = np.sort(by_row)[:, ::-1]
        else:
            self._order = by_row.argsort()[:, ::-1]
            self._sorted[:, : self._size] = np.take_along_axis(by_row, self._order, 1)
        # We beat a fit whose floor is above our rank, and reach it if its ceiling is.
        self._floors = self._sorted.ravel() - tolerance
        self._ceilings = self._sorted.ravel() + tolerance
        self._rows = np.tile(np.arange(n_rows), len(resamples))
        self._starts = self._rows * self._depth

    def count(
        self, ranks: Floats, among: slice | None = None
    ) -> tuple[Counts, Counts | None]:
        """Count the fits that `ranks` (n_ours, n_cells) beat, and those that they tie.

        Both counts are (n_ours, n_cells, n_candidates); the ties are None if there is
        none. `among` spares a search: it says that `ranks` are these candidates' own.
        """
        if not self._few:
            return self._look_up(ranks, among)
        beaten, reached = self._compare(ranks)
        if reached is beaten or not (tied := reached - beaten).any():
            return beaten[..., None], None
        return beaten[..., None], tied[..., None]

    def _bisect(self, levels: Floats, ranks: Floats, cells: Indices | slice) -> Indices:
        """Count the floors or ceilings above each rank, in the row of its cell."""
        starts = self._starts[cells]
        position = np.broadcast_to(starts, ranks.shape).copy()
        step = self._depth
        while step := step // 2:
            position += step * (levels[step - 1 :].take(position) > ranks)
        return position - starts

    # One candidate with few fits: compare with each of them.

    def _compare(self, ranks: Floats) -> tuple[Counts, Counts]:
        """Return how many fits each rank beats, and how many it beats or ties."""
        if not self._many_ties:
            # Comparing in single precision is twice as fast, but may miss a fit that is
            # only just worse than ours. So look at the best fit that was not counted: if
            # it is not clearly better than ours, count that cell again, exactly.
            beaten = _count_above(self._rough_floors, _single(ranks))
            passed = beaten
            if self.mirrored:
                passed = beaten + (self._twins[1] > ranks).view(np.uint8)
            unsure = np.flatnonzero(self._ceilings.take(self._starts + passed) > ranks)
            if not len(unsure):
                return beaten, beaten
            self._many_ties = len(unsure) > ranks.size // 8
        if self._many_ties:
            floors, ceilings = self._exact_levels
            return _count_above(floors, ranks), _count_above(ceilings, ranks)
        close, cells = ranks.take(unsure), unsure % ranks.shape[1]
        counts = beaten, beaten.copy()
        for side, levels in enumerate((self._floors, self._ceilings)):
            exact = self._bisect(levels, close, cells)
            if self.mirrored:
                exact -= self._twins[side][cells] > close
            counts[side].put(unsure, exact)
        return counts

    @cached_property
    def _twins(self) -> tuple[Floats, Floats]:
        """The floor and the ceiling of the fit on each cell's own resample."""
        own = self.ranks[0, self.resamples].ravel()
        return own - self.tolerance, own + self.tolerance

    def _by_cell(self, levels: NDArray[np.floating]) -> NDArray[np.floating]:
        """Repeat (n_fits, n_rows) for each resample, less any fit that it may not meet."""
        tiled = np.repeat(levels[:, None], len(self.resamples), axis=1)
        if self.mirrored:
            tiled[self.resamples, np.arange(len(self.resamples))] = -np.inf
        return tiled.reshape(len(levels), 1, -1)

    @cached_property
    def _rough_floors(self) -> NDArray[np.floating]:
        return self._by_cell(_single(self.ranks[0] - self.tolerance))

    @cached_property
    def _exact_levels(self) -> list[NDArray[np.floating]]:
        return [self._by_cell(self.ranks[0] + s * self.tolerance) for s in (-1, 1)]

    # Many fits: find our place among them all, and read running counts there.

    def _look_up(
        self, ranks: Floats, among: slice | None
    ) -> tuple[Counts, Counts | None]:
        if among is None:
            beaten = self._bisect(self._floors, ranks, slice(None))
            reached = beaten.copy()
            unsure = np.flatnonzero(self._ceilings.take(self._starts + beaten) > ranks)
        else:
            beaten = self._places[among].astype(np.intp)
            reached = beaten + 1
            unsure = np.flatnonzero(self._crowded.take(self._starts + beaten))
        if len(unsure):
            close = ranks.take(unsure), unsure % ranks.shape[1]
            beaten.put(unsure, self._bisect(self._floors, *close))
            reached.put(unsure, self._bisect(self._ceilings, *close))
        counts = self._by_candidate(beaten)
        # A fit ties with itself, but a mirrored one never meets itself.
        if (reached > beaten + (self.mirrored and among is not None)).any():
            return counts, self._by_candidate(reached) - counts
        return counts, None

    def _by_candidate(self, places: Indices) -> Counts:
        """Count each candidate's fits before these places (n_ours, n_cells)."""
        lines = places + self._rows * (self._size + 1)
        counts = self._running_counts.take(lines, axis=0)[..., : len(self.ranks)]
        if not self.mirrored:
            return counts
        narrow = places.astype(self._places.dtype)[..., None]
        return counts - (self._places_by_cell < narrow).view(np.uint8)

    @cached_property
    def _places(self) -> Counts:
        """Where the fit on each cell's resample stands, (n_candidates, n_cells)."""
        places = np.empty(self._order.shape, np.min_scalar_type(self._size + 1))
        in_order = np.arange(self._size, dtype=places.dtype)
        np.put_along_axis(places, self._order, in_order, axis=1)
        by_fit = places.T.reshape(self.ranks.shape)
        return by_fit[:, self.resamples].reshape(len(self.ranks), -1)

    @cached_property
    def _places_by_cell(self) -> Counts:
        return np.ascontiguousarray(self._places.T)

    @cached_property
    def _crowded(self) -> NDArray[np.bool_]:
        """Whether each sorted rank may tie with one beside it."""
        floors = self._floors[:-1]
        near = (self._ceilings[1:] >= floors) & (floors > -np.inf)
        return np.append(near, False) | np.append(False, near)

    @cached_property
    def _running_counts(self) -> Counts:
        """Each candidate's count among the first 0, 1, 2, ... fits of each row.

        No count exceeds the number of fits, so several share a 64-bit word without
        carrying, and one addition advances them all.
        """
        n_candidates, n_fits, n_rows = self.ranks.shape
        kind = np.min_scalar_type(n_fits)
        per_word = 8 // kind.itemsize
        width = -(-n_candidates // per_word) * per_word
        table = np.zeros((n_rows, self._size + 1, width), kind)
        lines = np.arange(0, table.size, width).reshape(table.shape[:2])
        table.ravel()[lines[:, 1:] + self._order // n_fits] = 1
        words = table.view(np.uint64)
        np.cumsum(words, axis=1, out=words)
        return table.reshape(-1, width)


def _count_above(levels: NDArray[np.floating], ranks: NDArray[np.floating]) -> Counts:
    counts = np.zeros(ranks.shape, np.uint8)
    for start in range(0, len(levels), 8):  # more at once would not stay in the cache
        above = levels[start : start + 8] > ranks
        counts += np.add.reduce(above.view(np.uint8), axis=0, dtype=np.uint8)
    return counts


def _single(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32)
