"""How far the shipped model's gain on new customers may lie from the measured one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.uncertainty import error_factor, standard_error

CONFIDENCE = 0.95
#: Each row also trains the fits that meet the others, so the rows' own spread is too
#: small a variance by about this factor.
REUSE = 2.0
#: The luck of a single fit counts up to this standard deviation, as a share of the payoff.
#: A model whose predictions all move together, such as a mean, has so much of it that no
#: gain could ever be told.
MOST_LUCK = 0.07


class Interval(NamedTuple):
    gain: float
    low: float
    high: float


class Customers:
    """The test rows of the `folds`, end to end, with their `weights` within each fold."""

    def __init__(
        self,
        folds: Sequence[Fold],
        shares: Floats,
        weights: Sequence[Floats],
        units: Indices,
    ):
        self._shares, self._factor = shares, error_factor(folds)
        self._within, self._ends = weights, np.cumsum([*map(len, weights)])[:-1]
        self.weights = np.concatenate([*map(np.multiply, shares, weights)])
        self._units = units[np.concatenate([fold.test for fold in folds])]
        #: How many equal, independent customers they are worth.
        self._count = 1 / np.square(np.bincount(self._units, self.weights)).sum()

    def interval(self, base: Floats, ours: Floats, stake: float) -> Interval:
        """Compare two sets of payoffs (n_fits, n_rows). A customer pays about `stake`.

        The error is that of the rows or of the folds, if larger, and the luck of one fit.
        """
        gains = ours - base
        by_row = gains.mean(axis=0)
        gain, freedom = float(by_row @ self.weights), max(self._count - 1, 1)
        by_unit = np.bincount(self._units, self.weights * (by_row - gain))
        of_rows = REUSE * np.square(by_unit).sum() * (1 + 1 / freedom)
        parts = [*zip(np.split(gains, self._ends, axis=1), self._within, strict=True)]
        by_fold = np.array([own.mean(axis=0) @ weights for own, weights in parts])
        of_folds = standard_error(by_fold, self._factor, self._shares) ** 2
        luck = np.array([_luck(*part) for part in parts]) @ self._shares
        size = max(np.abs(each).mean(axis=0) @ self.weights for each in (base, ours))
        of_fits = np.clip(luck, 0, (MOST_LUCK * size) ** 2)
        error = np.sqrt(np.fmax(of_rows, of_folds) + of_fits)
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * error
        # One sample of n in twenty misses a kind of customer that has a share of 3 / n.
        margin = float(max(margin, 3 * stake / self._count))
        return Interval(gain, gain - margin, gain + margin)


def _luck(gains: Floats, weights: Floats) -> float:
    """Return the variance of the mean gain between fits that more rows would not remove."""
    n_fits, alone = len(gains), np.square(weights).sum()
    if n_fits < 2 or alone > 0.999:
        return 0.0
    terms = (gains - gains.mean(axis=0)) * weights
    across_rows = np.square(terms.sum(axis=1)).sum() - np.square(terms).sum()
    return float(across_rows / (n_fits - 1) / (1 - alone))
