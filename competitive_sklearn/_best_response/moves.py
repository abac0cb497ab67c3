"""The moves: the predictions that a policy may choose from at each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from .._rules.responses import Floats, Indices
from .median import rounded

#: A step is one of these quantiles of the size of an error.
STEP_LEVELS = (0.02, 0.06, 0.15, 0.28, 0.45, 0.65, 0.85)
#: A prediction may go these shares of the way to the median.
FRACTIONS = (0.2, 0.5, 1.5)
#: The least step, as a share of the target's spread. It is just enough to break a tie.
NUDGE = 1e-4
#: A value that holds this share of the rows is worth predicting exactly.
COMMON = 0.03
#: The move that leaves the wrapped model's prediction as it is.
STAY = 0


@dataclass(frozen=True)
class Situation:
    """All that is known about some rows. Each array starts with the rows' axes."""

    #: What the policy decides by.
    features: Any
    #: The values that moves start from: the wrapped model's first.
    anchors: Floats
    #: For each anchor, the way (1 or -1) from the opponents towards the median.
    towards: Floats
    #: The usual size of an error.
    size: Floats


class Moves:
    """Each move is an anchor plus a step: up, down, towards the median or away from it.

    It is built from out-of-fold `estimates` (n_fits, n_rows, n_columns), whose columns are
    the wrapped model's prediction, the three of a `MedianModel`, and a guess at each
    opponent's. If the market goes by `prices`, two more moves stay out of it.
    """

    def __init__(
        self, estimates: Floats, y: Floats, weights: Floats, nudge: float, prices: bool
    ):
        self.prices, self.low, self.high = prices, y.min(), y.max()
        self.origin = np.median(y)
        self.unit = np.abs(y - self.origin).mean()
        self.unit = self.unit or abs(self.origin) or 1.0
        values, codes = np.unique(y, return_inverse=True)
        common = np.bincount(codes, weights) >= COMMON * weights.sum()
        self.common = values[common & (np.bincount(codes) > 2)]

        errors = rounded((np.delete(estimates, 3, axis=-1) - y[:, None]) / self.unit)
        self.blend = _blend(np.concatenate(errors), np.tile(weights, len(estimates)))
        gaps = self._median(estimates) - estimates[..., 0]
        self.longest_gap = np.abs(gaps).max()

        here = self.situation(estimates)
        n_models = here.towards.shape[-1]
        moves = [(0, 0.0, 0.0, False)]
        for anchor in range(n_models):
            misses = np.abs(here.anchors[..., anchor] - y) / here.size
            steps = [(0.0, max(nudge, NUDGE * self.unit))]
            steps += [(step, 0.0) for step in np.quantile(misses, STEP_LEVELS)]
            moves += [(anchor, 0.0, 0.0, False)] * (anchor > 0)
            moves += [
                (anchor, sign * step, sign * fixed, relative)
                for relative in (True, False)
                for sign in (1, -1)
                for step, fixed in steps
            ]
        moves += [(a, 0.0, 0.0, False) for a in range(n_models, here.anchors.shape[-1])]
        self.anchor, self.step, self.nudge, self.relative = map(
            np.array, zip(*moves, strict=True)
        )

    def __len__(self) -> int:
        return len(self.anchor)

    def _median(self, estimates: Floats) -> Floats:
        return (
            self.origin + (np.delete(estimates, 3, axis=-1) - self.origin) @ self.blend
        )

    def situation(self, estimates: Floats) -> Situation:
        plain, size, guesses = estimates[..., 0], estimates[..., 3], estimates[..., 4:]
        size = np.maximum(size, NUDGE * self.unit)
        # Far from the training rows the models part ways, and no such gap was tested.
        gap = (self._median(estimates) - plain).clip(
            -self.longest_gap, self.longest_gap
        )
        median = plain + gap
        theirs = []
        if guesses.shape[-1]:
            theirs = [_nearest(guesses, median)]
        if guesses.shape[-1] > 1:
            theirs += [guesses.min(axis=-1), guesses.max(axis=-1)]
        gaps = [rounded((median - each) / size) for each in [plain, *theirs]]
        leading = gaps[1] if theirs else gaps[0]
        anchors = [plain, median, *theirs]
        level = rounded((median - self.origin) / self.unit)
        features = [level, np.log(rounded(size / self.unit)), np.abs(leading), *gaps]
        if len(self.common):
            common = np.broadcast_to(self.common, (*plain.shape, len(self.common)))
            anchors += [_nearest(common, median), *np.moveaxis(common, -1, 0)]
            features.append(rounded((median - anchors[len(gaps) + 1]) / size))
        anchors += [plain + f * gap for f in FRACTIONS]
        anchors += [t + f * (median - t) for t in theirs[:1] for f in FRACTIONS]
        if self.prices:
            anchors.append(np.maximum(plain, self.high) + self.unit)
            anchors.append(np.minimum(plain, self.low) - self.unit)
        return Situation(
            np.stack(features, axis=-1, dtype=np.float32),
            np.stack(anchors, axis=-1),
            np.where(np.stack([gaps[0], leading, *gaps[1:]], axis=-1) < 0, -1.0, 1.0),
            size,
        )

    def make(self, here: Situation, chosen: Indices) -> Floats:
        """Return the predictions of the moves `chosen`, which broadcast against the rows."""
        rows = np.indices(here.size.shape, sparse=True)
        anchor, relative = self.anchor[chosen], self.relative[chosen]
        way = np.where(relative, here.towards[(*rows, anchor * relative)], 1)
        step = self.step[chosen] * here.size + self.nudge[chosen]
        moved = here.anchors[(*rows, anchor)] + way * step
        if self.prices:
            return moved
        # Stay within the targets seen, unless the wrapped model has left them.
        plain = here.anchors[..., 0]
        low = np.where(plain < self.low, plain - self.unit, self.low)
        return moved.clip(
            low, np.where(plain > self.high, plain + self.unit, self.high)
        )


def _nearest(options: Floats, target: Floats) -> Floats:
    best = np.abs(options - target[..., None]).argmin(axis=-1, keepdims=True)
    return np.take_along_axis(options, best, axis=-1)[..., 0]


def _blend(errors: Floats, weights: Floats) -> Floats:
    """Return the mixture of some models, given their errors, with the least absolute error."""
    n_models = errors.shape[1]
    blend = np.full(n_models, 1 / n_models)
    for _ in range(15):
        sizes = np.abs(errors @ blend)
        trust = weights / np.maximum(sizes, 0.1 * np.median(sizes) + 1e-9)
        scaled = errors * np.sqrt(trust / trust.sum())[:, None]
        # The last row asks for a sum of 1. Dividing by the sum makes that exact.
        root = np.linalg.qr(np.vstack([scaled, 1e-6 * np.eye(n_models)]), mode="r")
        system = np.vstack([root / np.abs(root).max(), np.ones(n_models)])
        blend = nnls(system, np.r_[np.zeros(n_models), 1.0])[0]
        blend /= blend.sum()
    return blend
