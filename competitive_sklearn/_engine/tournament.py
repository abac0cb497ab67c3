"""Every candidate against every candidate, for when the opponent best-responds too."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from ..paths.predictions import row_blocks
from .contest import LOSS, MEASURES, PAYOFF, Contest
from .market import Market
from .player import Fits, Player
from .resampling import fit_resamples
from .scoreboard import NOT_FINITE
from .workers import Workers


def play_tournament(
    workers: Workers,
    market: Market,
    players: Sequence[Player],
    folds: Sequence[Fold],
    n_resamples: int,
    paired: bool = False,
) -> list[Floats]:
    """Return each player's `MEASURES` (n_measures, own, other's candidate, n_folds).

    A single player faces its own candidates, by their fits on the other samples; the
    market's `mirror` says how many opponents run each. If `paired`, a fit meets only
    its partner: the other player's on the same resample or, for a single player, the
    other of its resamples 2k and 2k + 1. What was not played is NaN.
    """

    def by_fold(player: Player) -> Iterator[tuple[int, list[Fits]]]:
        response = market.loss.response
        found = fit_resamples(workers, player, folds, range(n_resamples), response)
        return ((n, list(own)) for n, own in groupby(found, lambda f: f.fold.number))

    trained = market.train(workers, folds, n_resamples)
    others = [dict(by_fold(player)) for player in players[1:]]
    places = {fold.number: place for place, fold in enumerate(folds)}
    # Folds lead in memory, because they are written one at a time.
    matrices = [
        np.full((len(folds), len(MEASURES), one.n_candidates, two.n_candidates), np.nan)
        for one, two in zip(players, players[::-1], strict=True)
    ]
    for number, own in by_fold(players[0]):
        sides = [own, *(other.pop(number) for other in others)]
        contest = Contest.on(market, own[0].fold.test, trained.pop(number, ()))
        played = [np.concatenate([fits.candidates for fits in side]) for side in sides]
        for side, sums in enumerate(_play_fold(contest, sides, paired)):
            cells = (slice(None), played[side][:, None], played[-1 - side])
            matrices[side][places[number]][cells] = sums
            finite = np.isfinite(sums[PAYOFF, :, 0] + sums[LOSS, :, 0])
            for candidate in played[side][~finite]:
                players[side].log.failures[int(candidate)].append(NOT_FINITE)
    return [np.moveaxis(matrix, 0, -1) for matrix in matrices]


def _play_fold(contest: Contest, sides: list[list[Fits]], paired: bool) -> list[Floats]:
    market, alone = contest.market, len(sides) == 1
    count = 1 if market.mirror is None else market.mirror.count
    _, n_resamples, n_rows, _ = sides[0][0].shape
    sums = [np.zeros(())] * len(sides)
    for rows in row_blocks(n_rows, n_resamples):
        here = contest.part(rows)
        values = [np.concatenate([f.block(rows)[:] for f in side]) for side in sides]
        if paired:
            here, values = _pair_up(here, values)
        with np.errstate(over="ignore", invalid="ignore"):
            for side, own in enumerate(values):
                # A candidate whose rank is NaN fails, but must not upset the sorting.
                ranks = np.fmin(
                    market.assess(values[-1 - side], here.truth).rank, np.inf
                )
                found = here.joined(ranks, alone, count).measure(own, among=alone)
                sums[side] = sums[side] + found
    return sums


def _pair_up(contest: Contest, sides: list[Floats]) -> tuple[Contest, list[Floats]]:
    """Give each pair of partners a copy of the rows to itself."""
    n_partners = 2 if len(sides) == 1 else 1
    _, n_resamples, n_rows, width = sides[0].shape
    n_pairs = n_resamples // n_partners
    copies: Indices = np.tile(np.arange(n_rows), n_pairs)
    by_pair = (own.reshape(-1, n_pairs, n_partners, n_rows, width) for own in sides)
    values = [
        own.swapaxes(1, 2).reshape(len(own), n_partners, -1, width) for own in by_pair
    ]
    weights = contest.weights[copies] / n_pairs
    return Contest(contest.market, contest.truth[copies], weights, ()), values
