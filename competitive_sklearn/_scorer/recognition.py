"""Telling which of the known rows a scorer was called with, even if they were altered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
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
            records[left], suspects = self._by_nearness(call, left)
        left = records < 0
        if intact:
            suspects |= np.isin(intact.known, intact.called[left])
        for own, theirs in [
            (self.targets, call.targets),
            (self.features, call.features),
        ]:
            if _repeats(own[self.firsts]).mean() < 0.05:  # as good as a name
                suspects |= np.isin(own[self.firsts], theirs[left])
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
        for with_target, tried in [(True, pairs), (False, pairs[1:])]:
            known, called = np.zeros_like(pairs[0][0]), np.zeros_like(call.keys)
            taken: list[int] = []
            for number, (own, theirs) in enumerate(tried):
                wider = scramble(known) + own, scramble(called) + theirs
                if pd.Index(wider[1]).isin(wider[0]).all():
                    (known, called), taken = wider, [*taken, number]
            # A new row agrees with a record about as often as the records repeat.
            chance = _repeats(known).mean() ** len(pd.unique(called))
            if chance < CHANCE and (_only_holder(known, called) >= 0).mean() >= 0.1:
                trusted = (with_target and 0 in taken) or 2 * len(taken) >= len(tried)
                return _Intact(known, called, trusted, len(taken) == len(pairs))
        return None

    @cached_property
    def _sketches(self) -> tuple[Sketch, Sketch]:
        return Sketch(as_numbers(self.X)), Sketch(as_numbers(self.y))

    def points(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the features and the targets as points among the known rows'."""
        of_X, of_y = self._sketches
        return of_X(as_numbers(rows.X)), of_y(as_numbers(rows.y))

    @cached_property
    def _neighbours(self) -> tuple[NearestNeighbors, Floats]:
        """Return an index of the records, and how far some are from the next, sorted."""
        points = np.hstack(self.points(self))[self.firsts]
        index = NearestNeighbors(n_neighbors=min(N_NEAREST, len(points))).fit(points)
        distances = index.kneighbors(points[spread_over(len(points), 400)])[0]
        # Records that all but coincide say nothing of how far off a new row would be.
        apart = (distances > distances[:, -1:] / 100).argmax(axis=1)
        return index, np.sort(distances[np.arange(len(apart)), apart])

    def _by_nearness(self, call: Rows, left: Indices) -> tuple[Indices, Mask]:
        """Return the one record that each row is a near copy of, and the other suspects."""
        index, usual = self._neighbours
        points = np.hstack(self.points(call))[left]
        records, suspects = (
            np.full(len(left), -1),
            np.zeros(len(self.firsts), dtype=bool),
        )
        probes = spread_over(len(left), 1000)
        distances, nearest = index.kneighbors(points[probes])
        radius = _radius(np.sort(distances[:, 0]), usual)
        if distances.min() <= radius:
            if len(probes) < len(left):
                distances, nearest = index.kneighbors(points)
            within = distances <= radius
            sure = within.sum(axis=1) == 1
            records[sure] = nearest[sure, 0]
            suspects[nearest[~sure][within[~sure]]] = True
        return records, suspects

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
    def originals(self) -> Indices:
        """A code per row, which the copies of one customer share.

        Separate customers can be alike too. They are, if the same features come with
        other targets, or if the columns have so few values that chance explains it.
        """
        n_records = len(self.firsts)
        if n_records == len(self):
            return self.records
        expected = np.full(n_records, float(n_records))
        for column in [self.targets[self.firsts], *self.columns[:, self.firsts]]:
            codes = pd.factorize(column)[0]
            expected *= np.bincount(codes)[codes] / n_records
        copied = (expected < 0.05) & ~_repeats(self.features[self.firsts])
        alone = -1 - np.arange(len(self))
        return pd.factorize(np.where(copied[self.records], self.records, alone))[0]


def spread_over(n_rows: int, most: int) -> Indices:
    """Return at most `most` positions, evenly spaced."""
    return np.linspace(0, n_rows - 1, min(n_rows, most)).astype(np.intp)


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
