"""A contest: the market on one set of rows, where predictions become payoffs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._rules.decomposition import decomposes, squared_bias, tally
from .._rules.markets import Closest, Offers
from .._rules.responses import Floats, Indices
from .._rules.shares import Field, Opposition
from ..paths.predictions import BLOCK, row_blocks
from .market import Market
from .player import Fits

#: The running counts of one block of rows take about this many bytes.
COUNT_BYTES = 2**23

#: The means that a contest gives. "cost" is the money lost on wins whose loss exceeds
#: a reward that the user set; the payoff includes it. "won_loss" is the loss on the
#: customers who are won.
MEASURES = (
    *("payoff", "market_share", "win_rate", "tie_rate"),
    *("loss", "bias2", "cost", "won_loss"),
)
PAYOFF, SHARE, WINS, TIES, LOSS, BIAS2, COST, WON_LOSS = range(len(MEASURES))


@dataclass(frozen=True)
class Contest:
    """The market on some rows, with each opponent's fits ranked there.

    Our predictions are `Fits`, or an array (n_ours, n_resamples, n_rows, width) of fits
    on the resamples 0, 1, ...
    """

    market: Market
    truth: Floats
    weights: Floats
    oppositions: Sequence[Opposition]

    @classmethod
    def on(
        cls, market: Market, rows: Indices, trained: Sequence[Fits] = ()
    ) -> "Contest":
        """Set the contest at `rows` up. `trained` is their fold's part of `Market.train`."""
        customers = market.customers.at(rows)
        oppositions = market.oppositions(rows, customers.truth, trained)
        return cls(market, customers.truth, customers.weights, oppositions)

    def joined(self, ranks: Floats, mirrored: bool, count: int = 1) -> "Contest":
        """Add `count` opponents with the ranks (n_candidates, n_fits, n_rows)."""
        # A single fit is one on a shared history, which ours may meet.
        more = Opposition(ranks, mirrored and ranks.shape[1] > 1, count)
        return replace(self, oppositions=[*self.oppositions, more])

    def mirroring(self, predictions: Floats) -> "Contest":
        """Add the market's mirrored opponents, given our fits (n_fits, n_rows, width)."""
        mirror = self.market.mirror
        assert mirror is not None
        ranks = self.market.oppose(repr(mirror.name), predictions, self.truth)
        return self.joined(ranks[None], True, mirror.count)

    def part(self, rows: slice) -> "Contest":
        """Return the contest on some of its rows. Its measures add up over the parts."""
        cut = [replace(each, ranks=each.ranks[..., rows]) for each in self.oppositions]
        return Contest(self.market, self.truth[rows], self.weights[rows], cut)

    def by_row(self, ours: Fits | Floats) -> tuple[Floats, Floats]:
        """Return the payoffs and the shares (n_ours, n_rows), as means over resamples."""
        payoffs, shares = np.empty((2, *ours.shape[:3:2]))
        for some, rows, share, pay in self._outcomes(ours):
            shares[some, rows] = share.mean(axis=1)
            payoffs[some, rows] = (share * pay).mean(axis=1)
        return payoffs, shares

    def by_fit(self, ours: Fits | Floats) -> Floats:
        """Return the payoffs (n_ours, n_resamples, n_rows)."""
        payoffs = np.empty(ours.shape[:3])
        for some, rows, share, pay in self._outcomes(ours):
            payoffs[some, :, rows] = share * pay
        return payoffs

    def _outcomes(
        self, ours: Fits | Floats
    ) -> Iterator[tuple[slice, slice, Floats, Floats]]:
        """Yield some of ours, some rows, and each fit's share and pay there."""
        for rows, field, blocks in self._blocks(ours):
            for some, values in blocks:
                offers = self.market.assess(values, self.truth[rows])
                share = field.shares(offers.rank.reshape(len(values), -1)).share
                yield some, rows, share.reshape(offers.rank.shape), offers.pay

    def measure(self, ours: Fits | Floats, among: bool = False) -> Floats:
        """Return the `MEASURES` (n_measures, n_ours, n_opposing_candidates).

        `among` spares work: it says that ours are the last opposition's own fits.
        """
        market, (n_ours, n_resamples) = self.market, ours.shape[:2]
        n_opposing = max((len(each.ranks) for each in self.oppositions), default=1)
        sums = np.zeros((len(MEASURES), n_ours, n_opposing))
        sums[BIAS2] = 0 if decomposes(market.loss) else np.nan
        for rows, field, blocks in self._blocks(ours):
            truth, tallies = self.truth[rows], []
            weights = np.tile(self.weights[rows] / n_resamples, n_resamples)
            for some, values in blocks:
                offers = market.assess(values, truth)
                first = some.start if among else None
                self._add(sums[:, some], field, offers, weights, first)
                if decomposes(market.loss):
                    tallies.append(tally(market.loss, values, truth))
            if tallies:
                bias2 = squared_bias(
                    market.loss, np.concatenate(tallies), n_resamples, truth
                )
                sums[BIAS2] += (bias2 @ self.weights[rows])[:, None]
        if isinstance(market.rule, Closest):
            sums[PAYOFF] = market.rule.total(sums[SHARE], sums[WON_LOSS])
        return sums

    def _add(
        self,
        sums: Floats,
        field: Field,
        offers: Offers,
        weights: Floats,
        first: int | None,
    ) -> None:
        """Add up some offers. `first` is their place among the last opposition's own."""
        n_ours, n_opposing = sums.shape[1:]
        ranks = offers.rank.reshape(n_ours, -1)
        stakes = {WON_LOSS: offers.loss}  # each counts as far as the customer is won
        if not isinstance(self.market.rule, Closest):
            stakes[PAYOFF] = offers.pay
        if self.market.reward_given and offers.loss.max() > self.market.reward:
            stakes[COST] = np.maximum(-offers.pay, 0)
        stakes = {key: own.reshape(n_ours, 1, -1) for key, own in stakes.items()}
        sums[LOSS] += stakes[WON_LOSS] @ weights
        stakes = {key: own * weights for key, own in stakes.items()}
        for some in _slices(n_ours, 2 * BLOCK // (len(weights) * n_opposing)):
            place = (
                None if first is None else slice(first + some.start, first + some.stop)
            )
            shares, own = field.shares(ranks[some], place), sums[:, some]
            own[WINS] += (wins := weights @ shares.win)
            own[SHARE] += wins if shares.share is shares.win else weights @ shares.share
            if shares.tie is not None:
                own[TIES] += weights @ shares.tie
            for key, stake in stakes.items():
                own[key] += (stake[some] @ shares.share)[:, 0]

    def _blocks(
        self, ours: Fits | Floats
    ) -> Iterator[tuple[slice, Field, Iterator[tuple[slice, Floats]]]]:
        """Yield some rows, the opponents there, and our predictions a few at a time."""
        market, (n_ours, n_resamples, n_rows, width) = self.market, ours.shape
        resamples = ours.resamples if isinstance(ours, Fits) else np.arange(n_resamples)
        sizes = (o.ranks[..., 0].size * (len(o.ranks) + 8) for o in self.oppositions)
        most = COUNT_BYTES // max(sizes, default=1)
        for rows in row_blocks(n_rows, n_resamples, most):
            here = self.part(rows).oppositions
            field = Field(here, resamples, market.tolerance, market.choice_scale)
            block = ours.block(rows) if isinstance(ours, Fits) else ours[:, :, rows]
            step = BLOCK // (n_resamples * (rows.stop - rows.start) * width)
            yield rows, field, ((some, block[some]) for some in _slices(n_ours, step))


def _slices(length: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
