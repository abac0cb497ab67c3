"""Racing: resamples only for the candidates that the ordinary fits show to be contenders."""

from collections.abc import Mapping

import numpy as np

from .._engine.contest import BIAS2, LOSS, PAYOFF, SHARE, TIES
from .._engine.resampling import Player
from .._engine.scoreboard import Scoreboard
from .._rules.responses import Floats
from ..paths.pipeline import shares_last_step
from .table import Mask

#: The most resamples that ``n_resamples="auto"`` spends on a candidate.
RACE_LENGTH = 10
#: A grid that takes this many fits per sample, or fewer, plays in full.
SMALL_GRID = 6
#: How many candidates besides the monopoly choice go on from the screening.
N_CONTENDERS = 3
#: The contenders play this many resamples, and the best of them the rest.
FIRST_ROUND = 3


def worth_racing(player: Player) -> bool:
    """Tell whether a race would spare enough fits to be worth its coarser payoffs."""
    n_fits = sum(
        1 if shares_last_step(bundle.path) else len(bundle)
        for bundle in player.bundles
        if not bundle.linear
    )
    return n_fits > SMALL_GRID


def race(
    board: Scoreboard,
    shares: Floats,
    ordinary: Mapping[tuple[int, int], Floats],
    playing: Mask,
    allowed: Mask,
) -> None:
    """Fill the board in for every candidate that is `playing`.

    `ordinary` holds the predictions of each (candidate, fold's number) from its ordinary
    fit. Only `allowed` candidates may be chosen, and `shares` weighs the folds.
    """
    player, lead = board.player, board.player.lead
    assert lead is not None

    def with_mates(candidates: list[int]) -> list[int]:
        """Add the candidates that the same fits serve."""
        mates = [
            each.indices
            for each in player.bundles
            if shares_last_step(each.path) and np.isin(each.indices, candidates).any()
        ]
        found = np.unique(np.concatenate([candidates, *mates])).astype(np.intp)
        return found[playing[found]].tolist()

    def best(candidates: Mask, count: int) -> list[int]:
        payoffs = np.nan_to_num(board.measures[PAYOFF] @ shares, nan=-np.inf)
        order = np.argsort(-payoffs, kind="stable")
        return order[(candidates & allowed)[order]][:count].tolist()

    linear = [
        i for each in player.bundles if each.linear for i in each.indices.tolist()
    ]
    board.play(np.array(with_mates([lead, *linear])))
    waiting = playing & (board.n_played == 0)
    _screen(board, ordinary, lead, waiting)
    if contenders := with_mates(best(waiting, N_CONTENDERS)):
        board.play(np.array(contenders), FIRST_ROUND)
        running = board.n_played == FIRST_ROUND
        running[list(player.log.failures)] = False
        if leaders := with_mates(best(running, 1)):
            board.play(np.array(leaders))


def _screen(
    board: Scoreboard,
    ordinary: Mapping[tuple[int, int], Floats],
    lead: int,
    waiting: Mask,
) -> None:
    """Measure the waiting candidates by their ordinary fits.

    Those have more rows than a resampled fit, so each counts by how far it differs from
    the monopoly choice's ordinary fit.
    """
    candidates = [lead, *np.flatnonzero(waiting).tolist()]
    for place, fold in enumerate(board.folds):
        fits = np.stack([ordinary[each, fold.number] for each in candidates])
        found = board.contests[fold.number].measure(fits[:, None])[..., 0]
        found += (board.measures[:, lead, place] - found[:, 0])[:, None]
        found[SHARE : TIES + 1] = found[SHARE : TIES + 1].clip(0, 1)
        found[[LOSS, BIAS2]] = np.nan
        board.measures[:, waiting, place] = found[:, 1:]
