"""Weighted means by segment, with intervals that treat each group as one observation."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from .._rules.responses import Floats, Indices

#: With fewer rows or groups, even all of them agreeing is no evidence at the 5% level.
FEWEST_UNITS = 6


class Means:
    """Averages arrays (n_arrays, n_rows) within the segments 0, 1, ...

    A *unit* is a row or, if there are groups, one group's rows in one segment.
    """

    def __init__(self, segments: Indices, weights: Floats, groups: Indices | None):
        self.segments, self.totals = segments, np.bincount(segments, weights)
        #: Each row's part of its segment's weight.
        self.parts = weights / np.where(self.totals > 0, self.totals, 1)[segments]
        self.units, self.unit_segments = None, segments
        if groups is not None:
            self.units, pairs = pd.factorize(groups * len(self.totals) + segments)
            self.unit_segments = pairs % len(self.totals)

    def of(self, values: Floats) -> Floats:
        """Return the means (n_segments, n_arrays)."""
        if len(self.totals) == 1:
            return np.array([[own @ self.parts for own in values]])
        return np.transpose(
            [np.bincount(self.segments, self.parts * v) for v in values]
        )

    def gains(self, values: Floats) -> dict[str, Floats]:
        """Return each array's mean less the first's, and that over the first's mean.

        Both have 95% intervals. The ratio's is Fieller's, which allows for the error of
        the first mean, and holds 0 just when the difference's does.
        """
        base, gains = self.of(values[:1]), self.of(values - values[0])
        parts = self._by_unit(self.parts)
        counts = np.bincount(self.unit_segments, parts > 0)
        counts = np.where(counts < FEWEST_UNITS, np.nan, counts)

        def shifts(own: Floats, mean: Floats) -> Floats:
            """The jackknife: how far leaving out each unit moves the mean."""
            return self._by_unit(self.parts * (own - mean[self.segments])) / (1 - parts)

        def covariance(a: Floats, b: Floats) -> Floats:
            return np.bincount(self.unit_segments, a * b) * (1 - 1 / counts)

        with np.errstate(divide="ignore", invalid="ignore"):
            # Student's t counts unequal units as the fewer equal ones that they are worth.
            worth = 1 / np.bincount(self.unit_segments, parts**2)
            t2 = stdtrit(np.maximum(worth - 1, 1), 0.975)[:, None] ** 2
            first = shifts(values[0], base[:, 0])
            variance, shared = np.empty((2, *gains.shape))
            for number, own in enumerate(values):
                moves = shifts(own - values[0], gains[:, number])
                variance[:, number] = covariance(moves, moves)
                shared[:, number] = covariance(moves, first)
            margin, base = np.sqrt(t2 * variance), np.where(base > 0, base, np.nan)
            room = base**2 - t2 * covariance(first, first)[:, None]
            room = np.where(room > 0, room, np.nan)
            middle = (gains * base - t2 * shared) / room
            reach = np.sqrt((middle**2 - (gains**2 - margin**2) / room).clip(min=0))
        return {
            "gain": gains,
            "low": gains - margin,
            "high": gains + margin,
            "relative_gain": gains / base,
            "relative_low": middle - reach,
            "relative_high": middle + reach,
        }

    def _by_unit(self, values: Floats) -> NDArray[Any]:
        return values if self.units is None else np.bincount(self.units, values)
