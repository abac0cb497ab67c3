"""Choosing among a search's candidates: again on fewer rows, or at another reward."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._engine.contest import PAYOFF, SHARE, Contest
from .._engine.log import Log
from .._engine.market import Market
from .._engine.player import Player
from .._engine.scoreboard import Scoreboard
from .._engine.workers import Workers
from .._rules.responses import Floats
from .._rules.samples import Fold
from .._search.inputs import Game
from .._search.racing import race
from .._search.selection import SelectionRule, rule_of
from .._search.table import Mask
from .arena import on_whole_folds, predict

#: The rewards to try, as multiples of the search's own.
REWARDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)


def payoffs_at(
    multiple: float, payoffs: Floats, shares: Floats, reward: float
) -> Floats:
    """Return the payoffs at a `multiple` of the reward, which changes no winner."""
    return payoffs if multiple == 1 else payoffs + (multiple - 1) * reward * shares


def choice_at(multiple: float, search: Any, chosen: int) -> tuple[int, Mask]:
    """Return a fitted search's choice at a `multiple` of its reward, and whom that beat."""
    results = search.cv_results_
    rule = rule_of(search.refit, hasattr(search, "equilibrium_")) or SelectionRule()
    shares = results["mean_test_market_share"]
    payoffs = payoffs_at(multiple, results["mean_test_payoff"], shares, search.reward_)
    if multiple != 1:
        changed = {"mean_test_payoff": payoffs}
        changed["payoff_gain"] = payoffs - payoffs[search.monopoly_index_]
        changed["payoff_gain_se"] = multiple * results["payoff_gain_se"]
        chosen = rule(results | changed)
    beaten = (results["eligible"] | results["dropped"]) & (payoffs <= payoffs[chosen])
    beaten &= rule.allows(results["loss_increase"])
    beaten[chosen] = True
    return chosen, beaten


def fits_to_choose(game: Game) -> int:
    """Return how many resamples a choice takes: half of those that measure it."""
    mirror = game.market.mirror
    least = 1 if mirror is None else mirror.count + 1
    return min(max(-(-game.n_resamples // 2), least), game.n_resamples)


def rate(
    workers: Workers,
    game: Game,
    market: Market,
    player: Player,
    folds: Sequence[Fold],
    among: Mask,
    contests: Sequence[Contest] = (),
) -> Floats:
    """Return the payoffs and market shares (2, n_candidates) as the search would find them.

    They are NaN for a candidate that fails, or is neither `among` these nor the player's
    lead. The `contests` of the folds, if given, take the place of the market's opponents.
    """
    among = among | (np.arange(len(among)) == player.lead)
    player = replace(player.only(np.flatnonzero(among)), strict=False, log=Log())
    folds, fold_weights = market.playable(folds)
    if contests:
        market = replace(market, mirror=None, trained=())
    in_rounds = game.racing or bool(contests)
    board = Scoreboard(workers, market, player, folds, fits_to_choose(game), in_rounds)
    board.contests |= {f.number: c for f, c in zip(folds, contests, strict=False)}
    if game.racing:
        whole = predict(workers, on_whole_folds(player), folds, 1, market)
        among[[i for i in player.log.failures if i != player.lead]] = False
        race(
            board,
            fold_weights,
            {key: own[0] for key, own in whole.items()},
            among,
            among,
        )
    else:
        board.play(np.flatnonzero(among))
    found = board.measures[[PAYOFF, SHARE]] @ fold_weights
    found[:, board.n_played < board.n_resamples] = np.nan
    found[:, list(player.log.failures)] = np.nan
    return found
