"""Racing: resamples only for the candidates that the ordinary fits show to be contenders."""

from collections.abc import Mapping

import numpy as np

from .._engine.contest import BIAS2, LOSS, PAYOFF, SHARE, TIES
from .._engine.player import Player
from .._engine.scoreboard import Scoreboard
from .._rules.responses import Floats, Indices
from ..paths.bundle import Bundle
from ..paths.pipeline import shares_last_step
from .table import Mask

#: The most resamples that ``n_resamples="auto"`` spends on a candidate.
RACE_LENGTH = 10
#: A grid that takes this many fits per sample, or fewer, plays in full.
SMALL_GRID = 6
#: A fifth of the candidates go on from the screening, but no fewer or more than these.
N_CONTENDERS = (5, 12)


def _is_one_fit(bundle: Bundle) -> bool:
    """Tell whether all the bundle's candidates together cost about as much as one."""
    return shares_last_step(bundle.path)


def worth_racing(player: Player) -> bool:
    """Tell whether a race would spare enough fits to be worth its coarser payoffs."""
    costs = (1 if _is_one_fit(b) else len(b) for b in player.bundles if not b.linear)
    return sum(costs) > SMALL_GRID


def race(
    board: Scoreboard,
    fold_weights: Floats,
    ordinary: Mapping[tuple[int, int], Floats],
    playing: Mask,
    allowed: Mask,
) -> None:
    """Fill the board in for every candidate that is `playing`.

    `ordinary` holds the predictions of each (candidate, fold's number) from its ordinary
    fit. The contenders play one resample, the better ones a second, and the best the
    rest. Only `allowed` candidates may be chosen, and `fold_weights` weighs the folds.
    """
    player, lead = board.player, board.player.lead
    assert lead is not None

    def with_mates(candidates: Indices, among: Mask) -> Indices:
        """Add the candidates that the same fits serve."""
        chosen = np.isin(np.arange(len(playing)), candidates)
        for bundle in filter(_is_one_fit, player.bundles):
            chosen[bundle.indices] |= (
                chosen[bundle.indices].any() & among[bundle.indices]
            )
        return np.flatnonzero(chosen)

    def at(n_played: int) -> Mask:
        """Tell who has played so often, and may still be chosen."""
        found = allowed & (board.n_played == n_played)
        found[list(player.log.failures)] = False
        return found

    def best(candidates: Mask, count: int) -> Indices:
        """Return the best few. Of equal payoffs, which are mostly one model, only one."""
        payoffs = np.nan_to_num(board.measures[PAYOFF] @ fold_weights, nan=-np.inf)
        found = np.flatnonzero(candidates)
        order = found[np.unique(-payoffs[found], return_index=True)[1]]
        twins = np.isclose(payoffs[order], payoffs[lead], rtol=1e-12, atol=0)
        return order[~twins][:count]

    linear = [bundle.indices for bundle in player.bundles if bundle.linear]
    board.play(with_mates(np.concatenate([[lead], *linear]), playing))
    waiting = playing & (board.n_played == 0)
    if lead in player.log.failures:  # there is nothing to measure the others from
        if waiting.any():
            board.play(np.flatnonzero(waiting))
        return
    _screen(board, ordinary, lead, waiting)
    count = int(np.clip(len(playing) // 5, *N_CONTENDERS))
    rounds = [(0, count, 1), (1, count * 2 // 5, 2), (2, 1, board.n_resamples)]
    while True:
        for n_played, size, up_to in rounds:
            if len(finalists := best(at(n_played), size)):
                board.play(with_mates(finalists, at(n_played)), up_to)
        if not player.log.failures.keys() & set(finalists.tolist()):
            return  # otherwise the others get another chance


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
