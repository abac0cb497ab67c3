"""Playing a search's game, after its ordinary fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._engine.contest import BIAS2, COST, PAYOFF
from .._engine.log import redraw_warnings
from .._engine.market import Market
from .._engine.player import Player
from .._engine.scoreboard import Scoreboard
from .._engine.tournament import play_tournament
from .._engine.workers import Workers
from .._equilibria import Equilibrium, symmetric_equilibrium
from .._exceptions import CompetitionWarning, Unplayable
from .._inputs.plausibility import check_not_exact
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._rules.uncertainty import error_factor
from .inputs import Game
from .ordinary import Ordinary
from .racing import race
from .selection import DEFAULT_RULE, SelectionRule, best_of, rule_of
from .table import Mask, Results, tabulate


@dataclass(frozen=True)
class Outcome:
    """What a search keeps of its game."""

    monopoly: int
    #: The choice, unless a callable `refit` makes it.
    choice: int
    #: The new keys of `cv_results_`.
    results: Results
    #: Each candidate's mean loss of money on wins whose loss exceeded the reward.
    costs: Floats | None = None
    n_redrawn: int = 0
    warnings: list[Warning] = field(default_factory=list)
    equilibrium: Equilibrium | None = None
    #: Each candidate's regret when everyone runs it, if there is an equilibrium.
    regrets: Floats | None = None


def play(
    workers: Workers,
    game: Game,
    splits: Sequence[Fold],
    ordinary: Ordinary,
    results: Results,
    metric: str,
    search: Any,
) -> Outcome:
    """Play the game, given the ordinary fits and their `results`."""
    playing, monopoly = _ordinary_choice(game, splits, ordinary, results, metric)
    losses = ordinary.losses.mean(axis=1)
    check_not_exact(game.market, float(np.nanmin(losses.mean(axis=1))))
    increase = _loss_increase(losses, monopoly, game.market)
    eligible = playing & _near_best(
        results, metric, monopoly, game.near_best, len(splits)
    )

    player = replace(game.player.only(np.flatnonzero(playing)), lead=monopoly)
    market = game.market.against(player, monopoly)
    folds, fold_weights = market.playable(splits)
    workers.progress.advance(int((~playing).sum()) * len(folds) * game.n_resamples)
    equilibrium = regrets = None
    if market.equilibrium:
        (matrix,) = play_tournament(workers, market, [player], folds, game.n_resamples)
        n_played = np.where(playing, game.n_resamples, 0)
        working, dropped, eligible = _standing(
            player, n_played, game, ordinary, eligible
        )
        payoffs = matrix[PAYOFF] @ fold_weights
        equilibrium, regrets = _solve(payoffs, eligible, monopoly, market)
        mix = equilibrium.strategies[0]
        measures = np.einsum("mcof,o->mcf", matrix[:, :, mix > 0], mix[mix > 0])
    else:
        board = Scoreboard(
            workers, market, player, folds, game.n_resamples, game.racing
        )
        if game.racing:
            allowed = eligible & (rule_of(search.refit) or SelectionRule()).allows(
                increase
            )
            predictions = ordinary.predictions_at(splits, market.played)
            race(board, fold_weights, predictions, playing, allowed)
        else:
            board.play(np.flatnonzero(playing))
        measures, n_played = board.measures, board.n_played
        measures[BIAS2, n_played < min(game.n_resamples, 2)] = np.nan
        working, dropped, eligible = _standing(
            player, n_played, game, ordinary, eligible
        )

    added = tabulate(
        measures,
        np.isin(range(len(splits)), [fold.number for fold in folds]),
        fold_weights,
        monopoly,
        squared=market.loss.squared,
        tiers=[working & ~dropped, dropped],
        filler=np.nan if player.strict else search.error_score,
        error_factor=error_factor(folds),
    )
    added["mean_test_ordinary_loss"] = losses.mean(axis=1)
    added |= {"loss_increase": increase, "eligible": eligible}
    added |= {"dropped": dropped, "n_resamples": n_played}
    logs = [player.log, *(each.player.log for each in market.trained)]
    failures = player.log.failure_warnings(
        "fits in the game",
        f"Their candidates get a payoff of {search.error_score}, rank last and are never "
        "chosen.",
    )
    return Outcome(
        monopoly,
        DEFAULT_RULE(added)
        if equilibrium is None
        else best_of(mix, eligible, monopoly),
        added,
        measures[COST] @ fold_weights if market.reward_given else None,
        sum(log.n_redrawn for log in logs),
        (failures if _failed_in_game(player, ordinary) else []) + redraw_warnings(logs),
        equilibrium,
        regrets,
    )


def _standing(
    player: Player, n_played: Indices, game: Game, ordinary: Ordinary, eligible: Mask
) -> tuple[Mask, Mask, Mask]:
    """After the game, tell who never failed, who was dropped, and who may be chosen."""
    player.log.require_some(player.n_candidates, "candidates")
    working = ~np.isin(range(player.n_candidates), list(player.log.failures))
    dropped = working & (n_played < game.n_resamples)
    # A tree with large leaves, say, can have too few rows on a resample to split at all.
    # The payoff of that constant says nothing about the model that would be shipped.
    collapsed = ordinary.varying - player.log.varying - {player.lead}
    eligible = eligible & ~np.isin(range(player.n_candidates), list(collapsed))
    choices = (eligible & working & ~dropped, working & ~dropped, working)
    return working, dropped, next(each for each in choices if each.any())


def _failed_in_game(player: Player, ordinary: Ordinary) -> bool:
    """Tell whether there are failures that scikit-learn's own warning leaves out."""
    return bool(player.log.failures.keys() - ordinary.unfitted.keys())


def _ordinary_choice(
    game: Game,
    splits: Sequence[Fold],
    ordinary: Ordinary,
    results: Results,
    metric: str,
) -> tuple[Mask, int]:
    """Return who can play, and the best of them by the ordinary score."""
    playing, log = ~np.isnan(ordinary.losses.sum(axis=(1, 2))), game.player.log
    if not playing.any() and ordinary.unplayable:
        raise Unplayable(ordinary.unplayable)
    log.failures.update(ordinary.unfitted | ordinary.unpredicted)
    log.require_some(len(playing), "candidates")
    ranks = results[f"rank_test_{metric}"]
    monopoly = int(np.where(playing, ranks, ranks.max() + 1).argmin())
    if game.guessed:
        rows = np.concatenate([fold.test for fold in splits])
        customers = game.market.customers.at(rows)
        middle = customers.weights @ customers.truth
        blind = game.market.loss(customers.truth * 0 + middle, customers.truth)
        if ordinary.losses[monopoly].mean() > 2 * blind @ customers.weights > 0:
            raise Unplayable(
                "The predictions are much further from y than its mean is, so this "
                "scoring does not ask for the closest prediction; to play, set loss."
            )
    return playing, monopoly


def _near_best(
    results: Results, metric: str, monopoly: int, limited: bool, n_splits: int
) -> Mask:
    """Tell who has a score and, if `limited`, one within a standard error of the best."""
    scores = results[f"mean_test_{metric}"]
    if np.isnan(scores[monopoly]):
        return np.ones(len(scores), dtype=bool)
    error = results[f"std_test_{metric}"][monopoly] / np.sqrt(n_splits)
    near = scores >= (scores[monopoly] - error if limited else -np.inf)
    near[monopoly] = True
    return near


def _loss_increase(losses: Floats, monopoly: int, market: Market) -> Floats:
    """Return the largest relative rise among the losses (n_candidates, n_outputs)."""
    rise = losses - losses[monopoly]
    rise[np.abs(rise) <= market.loss.from_errors(np.array(market.tolerance))] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(rise == 0, 0, rise / np.abs(losses[monopoly])).max(axis=1)


def _solve(
    payoffs: Floats, eligible: Mask, monopoly: int, market: Market
) -> tuple[Equilibrium, Floats]:
    """Solve the game among the eligible candidates. Also return each one's regret."""
    assert market.mirror is not None
    # Ties are broken by position, so the monopoly choice goes first.
    order = sorted(np.flatnonzero(eligible), key=lambda i: i != monopoly)
    found = symmetric_equilibrium(payoffs[np.ix_(order, order)], market.mirror.count)
    mix = np.zeros(len(eligible))
    mix[order] = found.strategies[0]
    regrets = (payoffs[order].max(axis=0) - payoffs.diagonal()).clip(min=0)
    return replace(found, strategies=(mix, mix.copy())), regrets


def second_thoughts(outcome: Outcome, chosen: int, search: Any) -> list[Warning]:
    """Return what users would want to know before they ship `chosen`."""
    results, monopoly = outcome.results, outcome.monopoly
    messages = []
    if outcome.costs is not None and (
        0
        < results["payoff_gain"][chosen]
        <= outcome.costs[monopoly] - outcome.costs[chosen]
        or results["mean_test_payoff"][monopoly] < 0
    ):
        messages.append(
            f"With reward={search.reward}, losing on purpose pays: a win costs money "
            "whenever its loss exceeds the reward, so a worse model earns more by winning "
            f"less. The mean loss is {results['mean_test_loss'][monopoly]:.3g}. Raise "
            "reward, or use reward='auto'."
        )
    increase = results["loss_increase"][chosen]
    if (
        not callable(search.refit)
        and increase > 0
        and not DEFAULT_RULE.allows(increase)
    ):
        messages.append(
            f"The chosen candidate's ordinary loss is {increase:.0%} above the monopoly "
            "choice's. To cap the rise, use refit=SelectionRule(max_loss_increase=...)."
        )
    if outcome.equilibrium is not None and not outcome.equilibrium.exact:
        messages.append(
            "No candidate is an equilibrium when every firm runs it: some firm always "
            "gains by differing. The choice is the one that it pays least to leave; see "
            "equilibrium_regret_."
        )
    return [CompetitionWarning(message) for message in messages]
