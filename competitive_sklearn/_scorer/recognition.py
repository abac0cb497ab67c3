"""Telling which of the known rows a scorer was called with, even if they were altered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import binom
from sklearn.neighbors import NearestNeighbors

from .._rules.responses import Floats, Indices
from ..paths.matrices import column_names
from .tables import (
    Keys,
    Sketch,
    as_numbers,
    as_table,
    column_keys,
    in_column_order,
    index_keys,
    rounded_alike,
    row_keys,
    scramble,
)

Mask = NDArray[np.bool_]

#: An agreement that new rows would reach less often than this is no coincidence.
CHANCE = 1e-6
#: How many of a row's nearest known rows are looked at.
N_NEAREST = 16


class Rows:
    """Features and targets, and the views of them that are worked out on demand."""

    def __init__(self, X: Any, y: Any, names: Sequence[Any] = ()):
        X = in_column_order(X, names)
        self.X, self.y, self.index = as_table(X), as_table(y), index_keys(X, y)
        self.features, self.targets = row_keys(self.X), row_keys(self.y)
        self.keys = scramble(self.features) + self.targets

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def columns(self) -> Keys:
        return column_keys(self.X)


@dataclass(frozen=True)
class Match:
    """Where the rows of a call are among the known rows."""

    #: Each row's position; -1 if it is new, or could be any of several rows.
    rows: Indices
    #: The known rows that those without a position could be.
    doubtful: Indices


class _Intact(NamedTuple):
    """The records' and a call's keys in the columns that were at most rounded."""

    known: Keys
    called: Keys
    #: Whether these columns are enough to say that a row is a certain record.
    trusted: bool
    complete: bool


class KnownRows(Rows):
    """The rows of one data set, to be recognised in any later cut or copy of it.

    A record is a row with all its exact copies.
    """

    def __init__(self, X: Any, y: Any, groups: Indices | None = None):
        super().__init__(X, y)
        self.names, self.groups = column_names(X), groups
        self.records, distinct = pd.factorize(self.keys)
        self.lookup = pd.Index(distinct)
        #: The first row of each record.
        self.firsts = np.unique(self.records, return_index=True)[1]

    def find(self, call: Rows) -> Match:
        """Recognise rows by all their values, by the columns left intact, or by nearness."""
        records, nothing = self.lookup.get_indexer(call.keys), np.arange(0)
        exact = (records >= 0).all()
        if exact and len(self.firsts) == len(self):
            return Match(self._choose_copies(records, call), nothing)
        alike = (call.X.shape[1], call.y.shape[1]) == (self.X.shape[1], self.y.shape[1])
        if (rows := self._as_slice(call, alike)) is not None:
            return Match(rows, nothing)
        if exact:
            return Match(self._choose_copies(records, call), nothing)
        suspects = np.zeros(len(self.firsts), dtype=bool)
        intact = self._by_intact_columns(call, alike)
        if intact and intact.trusted:
            records = _only_holder(intact.known, intact.called)
        if alike and (records < 0).any() and not (intact and intact.complete):
            left = np.flatnonzero(records < 0)
            records[left], near = self._by_nearness(call, left)
            suspects[near] = True
        left = records < 0
        if intact:
            suspects |= np.isin(intact.known, intact.called[left])
        for own, theirs in [
            (self.targets, call.targets),
            (self.features, call.features),
        ]:
            if _repeats(own[self.firsts]).mean() < 0.05:  # as good as a name
                suspects |= np.isin(own[self.firsts], theirs[left])
        if left.any() and not left.all() and not intact:
            # These are no cut of the known rows, so commonplace ones agree by chance.
            records[self.commonplace[records]] = -1
        doubtful = np.flatnonzero(suspects[self.records])
        return Match(self._choose_copies(records, call), doubtful)

    def _as_slice(self, call: Rows, alike: bool) -> Indices | None:
        """Find the call as consecutive known rows, with at least half the columns intact."""
        start = self.keys.tobytes().find(call.keys.tobytes())
        exact = start >= 0
        if not exact:
            start = self.targets.tobytes().find(call.targets.tobytes())
        if start < 0 or start % 8 or not alike:
            return None
        rows = start // 8 + np.arange(len(call))
        if exact:  # unless the index points to other copies of the same rows
            return (
                None if (self._by_index(self.records[rows], call) >= 0).all() else rows
            )
        same = (self.columns[:, rows] == call.columns).all(axis=1)
        agreed = _joint([self.targets, *self.columns[same]])
        codes = pd.factorize(agreed)[0]
        chance = len(self) * np.prod(np.bincount(codes)[codes[rows]] / len(self))
        return rows if same.mean() >= 0.5 and chance < CHANCE else None

    def _by_intact_columns(self, call: Rows, alike: bool) -> _Intact | None:
        """Collect the columns in which every row agrees with a record, beyond chance."""
        pairs = [(self.targets[self.firsts], call.targets)]
        if alike:
            own, theirs = map(row_keys, rounded_alike(self.y, call.y))
            pairs = [(own[self.firsts], theirs)]
            X, called_X = rounded_alike(self.X, call.X)
            own = self.columns if X is self.X else column_keys(X)
            features = zip(own[:, self.firsts], column_keys(called_X), strict=True)
            pairs += sorted(features, key=lambda pair: -len(pd.unique(pair[0])))
        best, most = None, 0
        for first in (0, 1):  # from the target, or without it, as when it is shuffled
            known, called = np.zeros_like(pairs[0][0]), np.zeros_like(call.keys)
            taken = []
            for number, (own, theirs) in enumerate(pairs[first:], first):
                wider = scramble(known) + own, scramble(called) + theirs
                if pd.Index(wider[1]).isin(wider[0]).all():
                    known, called = wider
                    taken.append(number)
            # A new row agrees with a record about as often as the records repeat.
            chance = _repeats(known).mean() ** len(pd.unique(called))
            named = (_only_holder(known, called) >= 0).mean()
            if len(taken) > most and chance < CHANCE and named >= 0.1:
                trusted, most = 0 in taken or 2 * len(taken) >= len(pairs), len(taken)
                best = _Intact(known, called, trusted, most == len(pairs))
            if most >= len(pairs) - 1:
                break
        return best

    @cached_property
    def _sketches(self) -> tuple[Sketch, Sketch]:
        return Sketch(as_numbers(self.X)), Sketch(as_numbers(self.y))

    def points(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the features and the targets as points among the known rows'."""
        of_X, of_y = self._sketches
        return of_X(as_numbers(rows.X)), of_y(as_numbers(rows.y))

    @cached_property
    def _spacing(self) -> tuple[Floats, Floats]:
        """Return the records as points, and how far some are from the next, sorted."""
        points = np.hstack(self.points(self))[self.firsts]
        distances, _ = nearest(points, points[spread_over(len(points), 400)], N_NEAREST)
        # Records that all but coincide say nothing of how far off a new row would be.
        apart = (distances > distances[:, -1:] / 100).argmax(axis=1)
        return points, np.sort(distances[np.arange(len(apart)), apart])

    def _by_nearness(self, call: Rows, left: Indices) -> tuple[Indices, Indices]:
        """Return the one record that each row is a near copy of, and the other suspects."""
        known, usual = self._spacing
        points = np.hstack(self.points(call))[left]
        distances, _ = nearest(known, points[spread_over(len(left), 1000)], 1)
        radius = _radius(np.sort(distances[:, 0]), usual)
        if distances.min() > radius:
            return np.full(len(left), -1), np.arange(0)
        _, near = KDTree(known).query(points, N_NEAREST, distance_upper_bound=radius)
        within = near < len(known)
        sure = within.sum(axis=1) == 1
        return np.where(sure, near[:, 0], -1), near[within & ~sure[:, None]]

    def _by_index(self, records: Indices, call: Rows) -> Indices:
        """Return the known row that has each row's record and label, or -1."""
        known = scramble(self.keys) + self.index
        called = scramble(self.keys[self.firsts[records]]) + call.index
        return np.where(records < 0, -1, _only_holder(known, called))

    def _choose_copies(self, records: Indices, call: Rows) -> Indices:
        """Give each row a copy of its record: by its label, or else each copy in turn."""
        found = records >= 0
        if len(self.firsts) == len(self):
            return records
        rows = self._by_index(records, call)
        if (rows[found] >= 0).all():
            return rows
        sizes, records = np.bincount(self.records), records[found]
        share = (np.bincount(records, minlength=len(sizes)) / sizes)[self.records]
        if self.groups is not None:  # first the copies in groups that were called whole
            share = (np.bincount(self.groups, share) / np.bincount(self.groups))[
                self.groups
            ]
        turn = (
            pd.Series(records).groupby(records).cumcount().to_numpy() % sizes[records]
        )
        starts = np.cumsum(sizes) - sizes
        rows[found] = np.lexsort((-share, self.records))[starts[records] + turn]
        return rows

    @cached_property
    def commonplace(self) -> Mask:
        """Mark the records whose values are so common that other customers can share them."""
        n_records = len(self.firsts)
        expected = np.full(n_records, float(n_records))
        for column in [self.targets[self.firsts], *self.columns[:, self.firsts]]:
            codes = pd.factorize(column)[0]
            expected *= (np.bincount(codes)[codes] - 1) / max(n_records - 1, 1)
        return expected >= 0.01

    @cached_property
    def originals(self) -> Indices:
        """A code per row, which the copies of one customer share.

        Equal rows are separate customers if they are commonplace, or if their features
        also come with another target.
        """
        if len(self.firsts) == len(self):
            return self.records
        copied = ~self.commonplace & ~_repeats(self.features[self.firsts])
        alone = -1 - np.arange(len(self))
        return pd.factorize(np.where(copied[self.records], self.records, alone))[0]


def spread_over(n_rows: int, most: int) -> Indices:
    """Return at most `most` positions, evenly spaced."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).astype(np.intp)


def nearest(known: Floats, points: Floats, count: int) -> tuple[Floats, Indices]:
    """Return the distances and positions of the nearest known points to a few others."""
    index = NearestNeighbors(n_neighbors=min(count, len(known)), algorithm="brute")
    return index.fit(known).kneighbors(points)


def _joint(columns: list[Keys]) -> Keys:
    return reduce(lambda keys, column: scramble(keys) + column, columns)


def _repeats(keys: Keys) -> Mask:
    return pd.Index(keys).duplicated(keep=False)


def _only_holder(known: Keys, called: Keys) -> Indices:
    """Return the position of each called key, or -1 unless it has exactly one."""
    single = np.flatnonzero(~_repeats(known))
    return np.append(single, -1)[pd.Index(known[single]).get_indexer(called)]


def _radius(distances: Floats, usual: Floats) -> float:
    """Return how far a near copy can be from its record.

    `distances` are the called rows' to the nearest record, and `usual` those of new rows.
    Both are sorted. The radius grows if far more rows are near than chance allows.
    """
    radius = usual[len(usual) // 20] / 10
    if distances[0] <= radius:
        radius = max(radius, 3 * np.median(distances[distances <= radius]))
    distances = distances[distances > radius]
    count, n_rows = np.arange(1, len(distances) + 1), len(distances)
    share = (usual.searchsorted(distances, "right") + 3) / (len(usual) + 3)
    beyond = (count >= 3 * share * n_rows) & (
        binom.sf(count - 1, n_rows, share) < CHANCE
    )
    if n_near := count[beyond].max(initial=0):
        radius = max(2 * distances[n_near // 2], 1.2 * distances[n_near - 1])
    return radius
