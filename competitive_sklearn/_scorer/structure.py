"""Looking for signs that a split follows time or groups which the scorer was not told of."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binom, norm, rankdata

from .._rules.responses import Floats, Indices
from .recognition import KnownRows, Mask, nearest
from .tables import WIDTH, as_numbers, times

#: About how often each test may find structure in independent rows.
FALSE_ALARM = 1e-4
#: The most rows that a test of their order reads.
N_ORDERED = 2**13
N_LAGS = 12


class Structure:
    """The order of the known rows and the likenesses between them.

    Copies of a row count once, so that they pass for neither.
    """

    def __init__(self, known: KnownRows, X: Any, y: Any):
        self.known = known
        labelled = (
            each for each in (X, y) if isinstance(each, pd.Series | pd.DataFrame)
        )
        tables = [known.X, *(each.index.to_frame(index=False) for each in labelled)]
        self.dates = [ranks for table in tables for ranks in times(table).values()]

    @cached_property
    def in_sequence(self) -> bool:
        """Whether the rows are in the order of dates, or depend on the rows before them."""
        if any(np.ptp(ranks) and (np.diff(ranks) >= 0).all() for ranks in self.dates):
            return True
        features, targets = self.known.points(self.known)
        rows = np.unique(self.known.originals, return_index=True)[1]
        step = -(-len(rows) // N_ORDERED)
        views = [rows] if step == 1 else [rows[:N_ORDERED], rows[::step]]
        return any(_serial(features[view], targets[view]) for view in views)

    @cached_property
    def _scales(self) -> list[Floats]:
        """Return the dates and features, any of which could be the time."""
        table = self.known.X
        if sparse.issparse(table):
            return self.dates
        if isinstance(table, pd.DataFrame):
            table = table.infer_objects().select_dtypes("number")
        return [*self.dates, *as_numbers(table).T]

    def is_period(self, rows: Indices) -> bool:
        """Tell whether the rows could be a span of time with known rows before and after."""
        n_rows = len(self.known)
        first, last = rows.min(), rows.max()
        inner = first > 0 and last < n_rows - 1
        if inner and last - first < len(rows) and self.in_sequence:
            return True
        if len(np.unique(self.known.records[rows])) < 5:  # neighbours by chance
            return False
        for values in self._scales:
            low, high = values[rows].min(), values[rows].max()
            before, after = (values < low).sum(), (values > high).sum()
            if before and after and before + after + len(rows) == n_rows:
                return True
        return False

    def is_within_period(self, rows: Indices) -> bool:
        """Tell whether the rows come from a shorter run of ordered rows than is chance."""
        span = (np.ptp(rows) + 1) / len(self.known)
        chance = len(rows) * span ** (len(rows) - 1)
        return bool(span <= 0.5 and chance < 10 * FALSE_ALARM) and self.in_sequence

    @cached_property
    def _pairs(self) -> list[tuple[Indices, Indices]]:
        """Return pairs of records that are next to each other, in one way per item."""
        firsts, mixed = self.known.firsts, self._mixed
        orders = [
            mixed[np.argsort(values[firsts[mixed]], kind="stable")]
            for values in self._scales[: 2 * WIDTH]
        ]
        if self.in_sequence:
            orders.append(np.arange(len(firsts)))
        return [(order[:-1], order[1:]) for order in orders]

    @cached_property
    def _mixed(self) -> Indices:
        """The records in a random order, so that ties do not repeat that of the rows."""
        return np.random.default_rng(0).permutation(len(self.known.firsts))

    @cached_property
    def _points(self) -> Floats:
        return self.known.points(self.known)[0][self.known.firsts[self._mixed]]

    def is_clustered(self, rows: Indices, pool: float) -> bool:
        """Tell whether the rows lie closer together than in a random sample.

        That is drawn from the share `pool` of the known rows.
        """
        held: Mask = np.zeros(len(self.known.firsts), dtype=bool)
        held[self.known.records[rows]] = True
        share = held.mean() / pool
        # Known groups explain it, and they are kept out whole.
        if held.sum() < 2 or share >= 1 or self.known.groups is not None:
            return False
        probes = np.flatnonzero(held[self._mixed])[:200]
        near = nearest(self._points, self._points[probes], 2)[1]
        near = np.where(near[:, 0] == probes, near[:, 1], near[:, 0])
        # Two rows that are each other's nearest, or share it, are one piece of evidence.
        once = np.unique(near, return_index=True)[1]
        once = once[np.unique(np.minimum(probes, near)[once], return_index=True)[1]]
        hits = [
            held[self._mixed[near[once]]],
            *(held[b[held[a]]] for a, b in self._pairs),
        ]
        counts, sizes = np.array([(each.sum(), len(each)) for each in hits]).T
        chance = binom.sf(counts - 1, sizes, share)
        return bool(chance.min() < FALSE_ALARM / len(hits))


def _serial(features: Floats, targets: Floats) -> bool:
    """Test the targets, the features and their relation for cycles, trends and memory."""
    n_rows = len(targets)
    if n_rows < 4:
        return False
    if n_rows > 4 * features.shape[1]:  # what the features explain could hide the rest
        design = np.c_[features, np.ones(n_rows)]
        left = targets - design @ np.linalg.lstsq(design, targets, rcond=None)[0]
        targets = np.c_[targets, left.round(6)]
    y, X = (rankdata(each, axis=0) - (n_rows + 1) / 2 for each in (targets, features))
    for series in (y, np.hstack([X, X * y[:, :1]])):
        series = series[:, series.std(axis=0) > 0]
        if not series.size:
            continue
        series = (series - series.mean(axis=0)) / series.std(axis=0)
        alarm = FALSE_ALARM / series.shape[1]
        power = np.abs(np.fft.rfft(series, axis=0)) ** 2 / n_rows
        if power.max() > np.log(len(power) / alarm):
            return True
        squares = series**2
        for lag in range(1, min(N_LAGS, n_rows // 2) + 1):
            total = np.einsum("ij,ij->j", series[lag:], series[:-lag])
            # One large product, as of two rare values, is no evidence.
            spread = np.einsum("ij,ij->j", squares[lag:], squares[:-lag])
            z = np.abs(total) / np.sqrt(np.maximum(spread, n_rows))
            if z.max() > norm.isf(alarm / (1 if lag == 1 else N_LAGS) / 2):
                return True
    return False
