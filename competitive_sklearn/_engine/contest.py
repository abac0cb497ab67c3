"""A contest: the market on one set of rows, where predictions become payoffs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._rules.decomposition import decomposes, squared_bias, tally
from .._rules.markets import Offers
from .._rules.responses import Floats, Indices
from .._rules.shares import Field, Opposition, Shares
from ..paths.predictions import BLOCK, row_blocks
from .market import Market, in_line
from .resampling import Fits

#: The running counts of one block of rows take about this many bytes.
COUNT_BYTES = 2**21

#: The means that a contest gives. "cost" is the money lost on wins whose loss exceeds
#: a reward that the user set; the payoff includes it.
MEASURES = ("payoff", "market_share", "win_rate", "tie_rate", "loss", "bias2", "cost")
PAYOFF, SHARE, WINS, TIES, LOSS, BIAS2, COST = range(len(MEASURES))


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
        more = in_line(ranks, mirrored, count)
        return replace(self, oppositions=[*self.oppositions, *more])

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
        for some, rows, _, offers, chances in self._play(ours):
            share = chances.share.reshape(offers.pay.shape)
            shares[some, rows] = share.mean(axis=1)
            payoffs[some, rows] = (share * offers.pay).mean(axis=1)
        return payoffs, shares

    def measure(self, ours: Fits | Floats, among: bool = False) -> Floats:
        """Return the `MEASURES` (n_measures, n_ours, n_opposing_candidates).

        `among` spares work: it says that ours are the last opposition's own fits.
        """
        loss, (n_ours, n_resamples) = self.market.loss, ours.shape[:2]
        sums = np.zeros((len(MEASURES), n_ours, self._n_opposing))
        sums[BIAS2] = 0 if decomposes(loss) else np.nan
        for some, rows, values, offers, shares in self._play(ours, among):
            weights = np.tile(self.weights[rows] / n_resamples, n_resamples)
            pay = offers.pay.reshape(len(values), 1, -1) * weights
            own, wins = sums[:, some], weights @ shares.win
            own[PAYOFF] += (pay @ shares.share)[:, 0]
            own[WINS] += wins
            own[SHARE] += wins if shares.share is shares.win else weights @ shares.share
            if shares.tie is not None:
                own[TIES] += weights @ shares.tie
            own[LOSS] += offers.loss.reshape(pay.shape) @ weights
            if self.market.reward_given and pay.min() < 0:
                own[COST] -= (np.minimum(pay, 0) @ shares.share)[:, 0]
            if decomposes(loss):
                truth = self.truth[rows]
                bias2 = squared_bias(
                    loss, tally(loss, values, truth), n_resamples, truth
                )
                own[BIAS2] += (bias2 @ self.weights[rows])[:, None]
        return sums

    @property
    def _n_opposing(self) -> int:
        return max((len(each.ranks) for each in self.oppositions), default=1)

    def _play(
        self, ours: Fits | Floats, among: bool = False
    ) -> Iterator[tuple[slice, slice, Floats, Offers, Shares]]:
        """Yield cache-sized blocks: some of ours, some rows, and what happens there."""
        market, (n_ours, n_resamples, n_rows, width) = self.market, ours.shape
        resamples = ours.resamples if isinstance(ours, Fits) else np.arange(n_resamples)
        sizes = (o.ranks[..., 0].size * (len(o.ranks) + 8) for o in self.oppositions)
        most = COUNT_BYTES // max(sizes, default=1)
        for rows in row_blocks(n_rows, n_resamples, most):
            here = self.part(rows)
            field = Field(
                here.oppositions, resamples, market.tolerance, market.choice_scale
            )
            block = ours.block(rows) if isinstance(ours, Fits) else ours[:, :, rows]
            size = n_resamples * len(here.truth) * max(width, self._n_opposing)
            step = max(BLOCK // size, 1)
            for start in range(0, n_ours, step):
                some = slice(start, start + step)
                values = block[some]
                offers = market.assess(values, here.truth)
                ranks = offers.rank.reshape(len(values), -1)
                shares = field.shares(ranks, some if among else None)
                yield some, rows, values, offers, shares
