"""The market: customers, a rule and opponents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._rules.losses import Loss
from .._rules.markets import Closest, MarketRule, Offers, assess
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.shares import Opposition
from .opponents import FixedOpponent, MirroredOpponent, TrainedOpponent, opponent_failed
from .player import Fits, Player
from .workers import Workers


@dataclass(frozen=True)
class Customers:
    """Rows to compete for: their encoded targets (n_rows, width) and weights (n_rows,)."""

    truth: Floats
    weights: Floats
    #: Whether each class gets the same total weight in any set of test rows.
    balanced: bool = False

    def at(self, rows: Indices) -> "Customers":
        """Return the customers at `rows`, with weights that sum to 1."""
        truth, weights = self.truth[rows], self.weights[rows]
        if self.balanced:
            classes = truth[:, 0].astype(np.intp)
            totals = np.bincount(classes, weights)
            weights = weights / np.where(totals > 0, totals, 1)[classes]
        if not weights.sum() > 0:
            raise ValueError(
                "A test fold has no rows, or sample_weight is zero on all of them."
            )
        return Customers(truth, weights / weights.sum())


@dataclass(frozen=True)
class Market:
    """Says what predictions earn. `build_market` makes it; a `Contest` plays it."""

    rule: MarketRule | Closest
    #: The ordinary loss, which `Closest` also ranks by.
    loss: Loss
    customers: Customers
    #: Ranks within this distance of each other tie.
    tolerance: float
    #: The scale of the customers' logit choice; 0 is winner-take-all.
    choice_scale: float = 0.0
    fixed: Sequence[FixedOpponent] = ()
    trained: Sequence[TrainedOpponent] = ()
    mirror: MirroredOpponent | None = None
    #: Which rows are played, if some have no label or no logged prediction.
    played: NDArray[np.bool_] | None = None
    #: Whether the user set the reward, so that it may be too low for wins to pay.
    reward_given: bool = False

    @property
    def reward(self) -> float:
        """The reward; NaN under a rule that has none."""
        return self.rule.reward if isinstance(self.rule, Closest) else np.nan

    @property
    def equilibrium(self) -> bool:
        """Whether the opponents choose as we do, and not as a monopoly would."""
        return self.mirror is not None and self.mirror.name == "equilibrium"

    @property
    def coverage(self) -> float:
        """The weighted share of the customers that is played."""
        weights = self.customers.weights
        return 1.0 if self.played is None else weights @ self.played / weights.sum()

    def assess(
        self, predictions: Floats, truth: Floats, logged: bool = False
    ) -> Offers:
        return assess(self.rule, self.loss, predictions, truth, logged)

    def playable(self, folds: Sequence[Fold]) -> tuple[list[Fold], Floats]:
        """Keep only the test rows that are played, and the folds that have some.

        Also returns each kept fold's weight in a mean over folds.
        """
        if self.played is None:
            return list(folds), np.full(len(folds), 1 / len(folds))
        cut = [replace(f, test=f.test[self.played[f.test]]) for f in folds]
        sizes = np.array([self.customers.weights[f.test].sum() for f in cut])
        if not sizes.any():
            raise ValueError(
                "No test row has both a label and every logged prediction."
            )
        return [cut[i] for i in np.flatnonzero(sizes)], sizes[sizes > 0] / sizes.sum()

    def against(self, player: Player, candidate: int) -> "Market":
        """Let a mirrored opponent that has samples of its own train `candidate` there."""
        if self.mirror is None or self.mirror.sampler is None:
            return self
        name, bundles = repr(self.mirror.name), player.only([candidate]).bundles
        own = Player(name, bundles, self.mirror.sampler, player.n_candidates)
        trained = (*self.trained, TrainedOpponent(own, self.mirror.count))
        return replace(self, mirror=None, trained=trained)

    def train(
        self, workers: Workers, folds: Sequence[Fold], n_resamples: int
    ) -> dict[int, list[Fits]]:
        """Fit the trained opponents. Return their fits by the number of the fold."""
        by_fold = defaultdict(list)
        for opponent in self.trained:
            for fits in opponent.fit(workers, folds, n_resamples, self.loss.response):
                by_fold[fits.fold.number].append(fits)
        return by_fold

    def oppose(
        self, name: str, predictions: Floats, truth: Floats, logged: bool = False
    ) -> Floats:
        """Return the ranks (n_fits, n_rows) of an opponent; NaN stands for no offer."""
        ranks = np.full(predictions.shape[:-1], np.inf)
        offers = ~np.isnan(predictions[0]).any(axis=-1)
        rows = slice(None) if offers.all() else offers
        if offers.any():
            ranks[:, rows] = self.assess(predictions[:, rows], truth[rows], logged).rank
        if np.isnan(ranks).any():
            raise opponent_failed(name, "Its loss or rank is NaN.")
        return ranks

    def oppositions(
        self, rows: Indices, truth: Floats, trained: Sequence[Fits]
    ) -> list[Opposition]:
        """Rank the fixed opponents, and the trained ones' fits, at `rows`."""
        found = [
            Opposition(self.oppose(o.name, o.values[None, rows], truth, o.logged)[None])
            for o in self.fixed
        ]
        for opponent, fits in zip(self.trained, trained, strict=True):
            ranks = self.oppose(opponent.player.name, fits.values(0), truth)
            found.append(Opposition(ranks[None], False, opponent.count))
        return found
