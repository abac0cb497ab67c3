"""How far the shipped model's gain on new customers may lie from the measured one.

The constants were set on known populations; benchmarks/verdict.py checks them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.uncertainty import error_factor, standard_error

CONFIDENCE = 0.95
Z = float(stats.norm.ppf((1 + CONFIDENCE) / 2))
#: Each row also trains the fits that meet the others, so the rows' own spread gives too
#: small a variance by about this factor.
REUSE = 2.0
#: The luck of one fit counts against a gain or loss up to this standard deviation, as a
#: share of the payoff. A model whose predictions all move together, such as a mean, has so
#: much of it that nothing could ever be told.
MOST_LUCK = 0.07
#: Resamples have fewer rows than the shipped model. However many rows there are, that
#: moves the gain by about this many standard deviations of one customer's gain.
DRIFT = 0.035


class Interval(NamedTuple):
    gain: float
    low: float
    high: float


class Evidence:
    """The test rows of the `folds`, end to end, with their `weights` within each fold.

    Rows with equal `units` are not independent. `resampled` says whether the players
    train on resamples. A gain may be too high by `huddle` times its spread over the rows.
    """

    def __init__(
        self,
        folds: Sequence[Fold],
        fold_weights: Floats,
        weights: Sequence[Floats],
        units: Indices,
        resampled: bool,
        huddle: float,
    ):
        self._fold_weights, self._factor = fold_weights, error_factor(folds)
        self._within, self._ends = weights, np.cumsum([*map(len, weights)])[:-1]
        self.weights = np.concatenate([*map(np.multiply, fold_weights, weights)])
        self._rows = np.concatenate([fold.test for fold in folds])
        self._units = units[self._rows]
        self._drift, self.huddle = DRIFT * resampled, huddle

    def interval(self, base: Floats, ours: Floats, stake: float) -> Interval:
        """Compare two sets of payoffs (n_fits, n_rows). A customer pays about `stake`."""
        gains = ours - base
        gain = float(gains.mean(axis=0) @ self.weights)
        apart = gains.mean(axis=0) - gain
        spread = np.sqrt(np.square(apart) @ self.weights)
        parts = [*zip(np.split(gains, self._ends, axis=1), self._within, strict=True)]
        by_fold = np.array([own.mean(axis=0) @ weights for own, weights in parts])

        # Rows, groups and folds all show one sampling error, and the largest counts.
        of_folds = Z * standard_error(by_fold, self._factor, self._fold_weights)
        of_rows = max(self._margin(apart, by) for by in (self._rows, self._units))
        sampling = np.fmax(of_rows, of_folds)
        size = max(np.abs(each).mean(axis=0) @ self.weights for each in (base, ours))
        luck = np.array([_luck(*part) for part in parts]) @ self._fold_weights
        caps = [(MOST_LUCK * size) ** 2, np.inf][:: 1 if gain > 0 else -1]
        others = np.clip(luck, 0, caps) + (self._drift * spread) ** 2
        # One sample of n in twenty misses a kind of customer that has a share of 3 / n.
        least = 3 * stake / self._count(self._rows)
        below, above = np.hypot(sampling, Z * np.sqrt(others)).clip(min=least).tolist()
        return Interval(gain, gain - below - float(self.huddle * spread), gain + above)

    def _count(self, codes: Indices) -> float:
        """Return how many customers of equal weight the distinct `codes` are worth."""
        return float(1 / np.square(np.bincount(codes, self.weights)).sum())

    def _margin(self, apart: Floats, codes: Indices) -> float:
        """Return Student's margin, if rows with different `codes` are independent."""
        freedom = max(self._count(codes) - 1, 1)
        squares = np.square(np.bincount(codes, self.weights * apart)).sum()
        error = np.sqrt(REUSE * squares * (1 + 1 / freedom))
        return float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * error)


def _luck(gains: Floats, weights: Floats) -> float:
    """Return the variance of the mean gain between fits that more rows would not remove."""
    n_fits, alone = len(gains), np.square(weights).sum()
    if n_fits < 2 or alone > 0.999:
        return 0.0
    terms = (gains - gains.mean(axis=0)) * weights
    across_rows = np.square(terms.sum(axis=1)).sum() - np.square(terms).sum()
    return float(across_rows / (n_fits - 1) / (1 - alone))
