"""Choosing among policies on rows that they did not learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._rules.responses import Floats, Indices
from .forest import Forest, Policy
from .median import rounded
from .moves import STAY

#: Each policy's caution, as in `Forest.values`. With no end to it, no split counts.
CAUTIONS = {"single": np.inf, "coarse": 300.0, "medium": 60.0, "fine": 12.0}
#: What a rise in loss costs, in turn, until the cap holds. Both are on a scale of 1.
PENALTIES = (0.0, *2 ** np.arange(-7, 4.5, 0.5))
#: A move also costs this share of any change that it makes in a row's loss. Large changes
#: make the rise uncertain, and without them the cap can always be kept.
RISK = 0.3
#: The rise in loss must stay this many standard errors below the cap.
LOSS_ERRORS = 2.0


@dataclass(frozen=True)
class Takings:
    """What each move comes to, by fit, row and move.

    `features` and `losses` end with one more fit, on the whole training fold. That one
    is most like the model that will predict, so it measures the loss.
    """

    payoffs: Floats
    shares: Floats
    features: Any
    losses: Floats
    #: By row: its weight, its group, and its part for the forest.
    weights: Floats
    units: Indices
    parts: Indices

    def error(self, deviations: Floats) -> float:
        """Return the standard error of a weighted mean, given each row's deviation from it."""
        codes = pd.factorize(self.units)[0]
        sums = np.bincount(codes, self.weights * deviations) / self.weights.sum()
        return float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)))

    def loss_increase(self, made: Indices) -> tuple[float, float]:
        """Return the relative rise in loss from one move per row, and its standard error."""
        plain = self.losses[-1, :, STAY]
        rises = _pick(self.losses[-1], made) - plain
        base, rise = np.average([plain, rises], axis=1, weights=self.weights)
        if base == 0:
            return (np.inf if rise > 0 else 0.0), 0.0
        return rise / abs(base), self.error(rises - rise / base * plain) / abs(base)

    def measure(self, made: Indices) -> dict[str, float]:
        """Describe the moves `made` (n_fits + 1, n_rows)."""
        payoffs = _pick(self.payoffs, made[:-1]).mean(axis=0)
        shares = _pick(self.shares, made[:-1]).mean(axis=0)
        gains = payoffs - self.payoffs[..., STAY].mean(axis=0)
        share, payoff, gain = np.average([shares, payoffs, gains], 1, self.weights)
        increase, error = self.loss_increase(made[-1])
        return {
            "market_share": share,
            "payoff": payoff,
            "gain": gain,
            "gain_se": self.error(gains - gain),
            "loss_increase": increase,
            "loss_increase_se": error,
        }


@dataclass(frozen=True)
class Choice:
    """The chosen policy, and how each one did."""

    name: str
    policy: Policy
    #: Its move at each fit and row, decided without that row.
    made: Indices
    results: pd.DataFrame


def _pick(table: Floats, made: Indices) -> Floats:
    return np.take_along_axis(table, made[..., None], axis=-1)[..., 0]


def _differences(table: Floats) -> Floats:
    """Measure each move from staying put, in units of the typical entry for that."""
    plain = table[..., [STAY]]
    return rounded(
        (table - plain) / (np.abs(plain).mean() or np.abs(table).mean() or 1)
    )


def choose(takings: Takings, cap: float, evidence: float, seed: int) -> Choice:
    """Return the best-paying policy whose loss rises by `cap` at most.

    Its gain must be over `evidence` standard errors, or else the choice is "none".
    """
    stay = np.full(takings.losses.shape[:2], STAY)
    results, options = (
        {"none": takings.measure(stay)},
        {"none": (Policy(stay[0, :1]), stay)},
    )
    # A user's rule or loss need not be defined for every prediction.
    sums = takings.payoffs.sum((0, 1)) + takings.losses.sum((0, 1))
    moves = np.flatnonzero(np.isfinite(sums))
    if STAY not in moves:
        raise ValueError(
            "The market or the loss gives NaN for the estimator's predictions."
        )
    if takings.parts.max() > 0:
        gains = _differences(takings.payoffs[..., moves])
        forest = Forest(takings.features, gains, takings.weights, takings.parts, seed)
        cautions = list(CAUTIONS.values())
        benefits = forest.values(gains, cautions)
        rises = _differences(takings.losses[:-1, :, moves])
        costs = forest.values(rises + RISK * np.abs(rises), cautions)
        for number, name in enumerate(CAUTIONS):
            own = [[tree[number] for tree in values] for values in (benefits, costs)]
            benefit, cost = map(forest.out_of_bag, own)
            for penalty in PENALTIES:
                best = (benefit[-1] - penalty * cost[-1]).argmax(axis=-1)
                increase, error = takings.loss_increase(moves[best])
                if increase + LOSS_ERRORS * error <= cap:
                    best = (benefit - penalty * cost).argmax(axis=-1)
                    used = np.unique(best)  # a move that was never tested is never made
                    values = [
                        (b - penalty * c).take(used, 1)
                        for b, c in zip(*own, strict=True)
                    ]
                    trees = forest.trees if len(used) > 1 else ()
                    options[name] = Policy(moves[used], trees, values), moves[best]
                    results[name] = takings.measure(moves[best])
                    break
    frame = pd.DataFrame(results).T.rename_axis("policy")
    # The first of those that tie is the simplest.
    gain = rounded(frame.gain / (np.abs(takings.payoffs[..., moves]).mean() or 1))
    name = frame.index[np.argmax(gain * (frame.gain > evidence * frame.gain_se))]
    return Choice(name, *options[name], frame)
