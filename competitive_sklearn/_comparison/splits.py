"""The outer folds, and the splits inside their training rows."""

import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .._exceptions import CompetitionWarning
from .._inputs.checks import check_target
from .._inputs.folds import prepare_for_sampling
from .._rules.dealing import deal
from .._rules.responses import Indices
from .._rules.samples import Fold
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset

#: More outer folds than this are merged, where that costs few training rows.
MOST_FOLDS = 10


class FoldCutter:
    """Cuts the rows that `folds`, the model's own splits, have cut before."""

    def __init__(
        self,
        folds: Sequence[Fold],
        data: Dataset,
        groups: Any,
        bundles: Sequence[Bundle],
    ):
        target = check_target(data.y)
        labels = target if folds[0].classes else None
        self._folds, self._about = folds, (data.X, labels, groups, bundles)
        rows = np.arange(len(target))
        whole = Fold(0, rows, rows)
        (whole,) = prepare_for_sampling([whole], data.X, None, groups, bundles)
        #: Rows with the same number are not independent.
        self.units = rows if whole.groups is None else whole.groups
        self._categories = whole.categories

    def _ready(self, pairs: Sequence[tuple[Indices, Indices]]) -> list[Fold]:
        folds = [Fold(number, *pair) for number, pair in enumerate(pairs)]
        return prepare_for_sampling(folds, *self._about)

    def merged(self, folds: Sequence[Fold]) -> list[Fold]:
        """Join many small folds, as of `LeaveOneOut`: in turns or, over time, in runs."""
        count = int(np.clip(sum(len(f.test) for f in folds) // 2, 1, MOST_FOLDS))
        if len(folds) <= count:
            return list(folds)
        numbers, ways = np.arange(len(folds)), []
        for blocks in (numbers % count, numbers * count // len(folds)):
            pairs = [
                _join([folds[i] for i in numbers[blocks == b]]) for b in range(count)
            ]
            if all(len(train) for train, _ in pairs):
                ways.append(pairs)
        if not ways:
            return list(folds)
        return self._ready(max(ways, key=lambda pairs: sum(len(a) for a, _ in pairs)))

    def within(self, rows: Indices) -> list[Fold]:
        """Return the model's own splits, cut down to these `rows`.

        If little is left of them, as of a single split, the rows are dealt out afresh.
        """
        pairs = []
        for own in self._folds:
            train, test = (each[np.isin(each, rows)] for each in (own.train, own.test))
            if 5 * len(train) > len(own.train) and 5 * len(test) > len(own.test):
                pairs.append((train, test))
        if not pairs:
            count = min(len(self._folds), 5)
            (whole,) = self._ready([(rows, rows[:0])])
            parts = deal(
                whole, [1] * count if count > 1 else [1, 3], np.random.default_rng(0)
            )
            pairs = [
                (rows[parts != part], rows[parts == part]) for part in range(count)
            ]
        for codes in self._categories:  # a strict encoder fails on what it has not seen
            pairs = [(a, b[np.isin(codes[b], codes[a])]) for a, b in pairs]
        return self._ready([(a, b) for a, b in pairs if len(a) and len(b)])


def warn_too_small(errors: Sequence[Exception]) -> None:
    """Warn once of the outer folds that could not choose, given each one's error."""
    if errors:
        cause = str(errors[0]).strip().rpartition("\n")[2]
        message = (
            f"In {len(errors)} of the outer folds the rows are too few to choose on, "
            f"so these count as no gain. Use a cv with more folds.\n{cause}"
        )
        warnings.warn(message, CompetitionWarning, stacklevel=5)


def _join(folds: Sequence[Fold]) -> tuple[Indices, Indices]:
    """Return the rows that all the folds train on, unless few, and those that any tests on."""
    train = reduce(lambda a, b: a[np.isin(a, b)], (fold.train for fold in folds))
    enough = 4 * len(train) >= 3 * min(len(fold.train) for fold in folds)
    return train if enough else train[:0], np.unique(np.hstack([f.test for f in folds]))
