"""The contests on the outer test rows, where every choice meets the same opponents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._engine.contest import BIAS2, LOSS, MEASURES, Contest
from .._engine.log import Log
from .._engine.market import Market
from .._engine.player import Player
from .._engine.resampling import fit_resamples
from .._engine.workers import Workers
from .._rules.markets import Closest, HighestBid, LowestQuote
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold, Sampler
from .interval import Evidence, Interval

#: One choice's predictions (n_fits, n_rows, width) on each outer fold.
ByFold = Sequence[Floats]

#: Resamples share rows, so several opponents that train on them predict too much alike,
#: and it pays too well to stand apart. Their fits are moved this much further apart.
STRETCH = 0.5
#: What such a huddle may add to a gain, in standard deviations of one customer's gain and
#: by the log of their number: where predictions cannot be moved, and where they were.
HUDDLE, HUDDLE_LEFT = 0.11, 0.04


def predict(
    workers: Workers, player: Player, folds: Sequence[Fold], n_fits: int, market: Market
) -> dict[tuple[int, int], Floats]:
    """Return predictions (n_fits, n_rows, width) by (candidate, fold's number)."""
    found = fit_resamples(workers, player, folds, range(n_fits), market.loss.response)
    return {
        (candidate, fits.fold.number): fits.values(position)
        for fits in found
        for position, candidate in enumerate(fits.candidates.tolist())
    }


def on_whole_folds(player: Player) -> Player:
    return replace(player, sampler=Sampler(None, player.sampler.entropy))


def _deviations(values: Floats) -> Floats:
    return values - values.mean(axis=0)


class Arena:
    """Trains the opponents on `folds`, which have these `fold_weights` in every mean.

    `lead` is our fits of what mirrored opponents run, or else of the monopoly choice.
    Rows with equal `units` are not independent.
    """

    def __init__(
        self,
        workers: Workers,
        market: Market,
        folds: Sequence[Fold],
        fold_weights: Floats,
        n_resamples: int,
        lead: ByFold,
        units: Indices,
    ):
        self.market, self.folds, self.fold_weights = market, folds, fold_weights
        n_resampled = sum(o.count for o in market.trained if o.player.sampler.scheme)
        if market.mirror is not None and n_resamples > 1:
            n_resampled += market.mirror.count
        # To stand apart wins nothing where the price alone decides.
        priced = isinstance(market.rule, LowestQuote | HighestBid)
        n_huddled = 1 if priced else max(n_resampled, 1)
        movable = market.loss.response.kind == "value" and n_resamples > 1
        self.stretch = STRETCH if n_huddled > 1 and movable else 0.0
        # Our fits on one sample share most of their error, so they all move as the lead.
        self._shifts = [self.stretch * _deviations(values) for values in lead]

        trained = market.train(workers, folds, n_resamples)
        self.contests = []
        for fold, mirrored in zip(folds, self._shifted(lead), strict=True):
            contest = Contest.on(replace(market, trained=()), fold.test)
            for own, fits in zip(market.trained, trained[fold.number], strict=True):
                values = self._stretched(fits.values(0))
                ranks = market.oppose(own.player.name, values, contest.truth)
                contest = contest.joined(ranks[None], False, own.count)
            self.contests.append(
                contest.mirroring(mirrored) if market.mirror else contest
            )
        weights = [contest.weights for contest in self.contests]
        huddle = np.log(n_huddled) * (HUDDLE_LEFT if self.stretch else HUDDLE)
        self.evidence = Evidence(
            folds, fold_weights, weights, units, n_resampled > 0, huddle
        )

    def _stretched(self, theirs: Floats) -> Floats:
        return theirs + self.stretch * _deviations(theirs)

    def _shifted(self, ours: ByFold) -> ByFold:
        pairs = zip(ours, self._shifts, strict=True)
        return [values + shifts[: len(values)] for values, shifts in pairs]

    def _payoffs(self, ours: ByFold, contests: Sequence[Contest]) -> Floats:
        """Return each fit's payoffs (n_fits, n_rows), with the folds end to end."""
        pairs = zip(contests, self._shifted(ours), strict=True)
        return np.hstack([contest.by_fit(values[None])[0] for contest, values in pairs])

    @property
    def can_respond(self) -> bool:
        """Whether any opponent is trained, and so could be trained otherwise."""
        return bool(self.market.mirror or self.market.trained)

    def responder(self, ours: Player) -> Player:
        """Return the first trained opponent, now with our candidates to choose from."""
        if not self.market.trained:
            return ours
        theirs = self.market.trained[0].player.sampler
        own = replace(theirs, stream=len(self.market.trained) + 1)
        return replace(ours, sampler=own, log=Log())

    def replacing_first(self, theirs: ByFold, mirrored: bool) -> list[Contest]:
        """Return the contests with `theirs` in the first trained opponent's place.

        `mirrored` says that they come from our own samples.
        """
        market, place, found = self.market, len(self.market.fixed), []
        theirs = self._shifted(theirs) if mirrored else [*map(self._stretched, theirs)]
        for contest, values in zip(self.contests, theirs, strict=True):
            others = list(contest.oppositions)
            first = others.pop(place)
            others += [replace(first, count=first.count - 1)] * (first.count > 1)
            ranks = market.oppose("that responds", values, contest.truth)
            rest = replace(contest, oppositions=others)
            # Opponents that stay alike must go on meeting us with different fits.
            unchanged = mirrored and np.array_equal(ranks, first.ranks[0])
            found.append(contest if unchanged else rest.joined(ranks[None], mirrored))
        return found

    def measures(
        self, ours: ByFold, contests: Sequence[Contest] | None = None
    ) -> dict[str, Floats]:
        """Return the market share, payoff, win rate and tie rate on each fold."""
        pairs = zip(contests or self.contests, self._shifted(ours), strict=True)
        sums = np.hstack([c.measure(values[None])[..., 0] for c, values in pairs])
        names = ("market_share", "payoff", "win_rate", "tie_rate")
        return {name: sums[MEASURES.index(name)] for name in names}

    def spread(self, ours: ByFold) -> dict[str, Floats]:
        """Return the squared bias and the variance on each fold, whatever the loss."""
        loss = self.market.loss
        kinds = {"value": "squared_error", "label": "zero_one", "probability": "brier"}
        loss = replace(loss, spec=kinds[loss.response.kind])
        market = replace(self.market, loss=loss)
        alone = [replace(c, market=market, oppositions=()) for c in self.contests]
        pairs = zip(alone, ours, strict=True)
        sums = np.hstack([c.measure(values[None])[..., 0] for c, values in pairs])
        variance = (sums[LOSS] - sums[BIAS2]).clip(0 if loss.squared else -np.inf)
        return {"bias2": sums[BIAS2], "variance": variance}

    def interval(
        self,
        base: ByFold,
        choices: Sequence[ByFold],
        before: Sequence[Contest] | None = None,
        after: Sequence[Contest] | None = None,
    ) -> Interval:
        """Return the first choice's gain over `base`, with an interval that suits all.

        `base` plays the contests `before`, and the choices those `after` some change.
        """
        before = before or self.contests
        pays = (
            np.abs(c.market.assess(values, c.truth).pay).mean(axis=0)
            for c, values in zip(before, base, strict=True)
        )
        stake, theirs = (
            np.hstack([*pays]) @ self.evidence.weights,
            self._payoffs(base, before),
        )
        found = [
            self.evidence.interval(theirs, self._payoffs(ours, after or before), stake)
            for ours in choices
        ]
        low, high = min(each.low for each in found), max(each.high for each in found)
        return Interval(found[0].gain, low, high)

    def at_reward(self, reward: float) -> list[Contest]:
        """Return the contests with another reward for the closest prediction."""
        market = replace(self.market, rule=Closest(reward))
        return [replace(contest, market=market) for contest in self.contests]
