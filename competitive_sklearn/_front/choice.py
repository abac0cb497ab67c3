"""Playing a search's game, adding it to `cv_results_`, and choosing a candidate."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning

from .._engine.contest import MEASURES
from .._engine.match import Match
from .._engine.ordinary import Record
from .._engine.racing import Race
from .._engine.tournament import Tournament
from .._engine.workers import Workers
from .._equilibria import Equilibrium, solve_game
from .._rules.responses import Floats
from .._rules.samples import Fold
from .exceptions import CompetitionWarning
from .setup import Setup

Mask = NDArray[np.bool_]
Results = dict[str, Any]

#: Each of these adds a key ``mean_test_<name>`` to `cv_results_`.
ADDED = (
    "payoff",
    "win_rate",
    "tie_rate",
    "market_share",
    "loss",
    "bias2",
    "variance",
    "ordinary_loss",
)
#: A choice whose ordinary loss is this much above the monopoly's gets a warning.
NOTABLE_RISE = 0.25


def check_scorer_names(names: Collection[str]) -> None:
    for name in set(names) & set(ADDED):
        raise ValueError(
            f"scoring has a scorer named {name!r}, but the game adds mean_test_{name} "
            "to cv_results_. Give the scorer another name."
        )


@dataclass(frozen=True)
class Outcome:
    """What a search keeps of its game."""

    monopoly: int
    choice: int
    #: The new keys of `cv_results_`.
    results: Results
    #: Each candidate's mean loss of money on wins whose loss exceeded the reward.
    costs: Floats
    n_redrawn: int
    paths: dict[int, set[str]]
    equilibrium: Equilibrium | None = None
    #: Each candidate's regret when both players run it, if there is an equilibrium.
    regrets: Floats | None = None


def play(
    workers: Workers,
    setup: Setup,
    results: Results,
    metric: str,
    records: Sequence[Sequence[Record]],
    error_score: Any,
    affordable: Callable[[Floats, int], Mask] | None,
) -> Outcome:
    """Play the game after the ordinary search, whose `records` are by candidate, fold.

    `affordable` tells, from the ordinary losses and the monopoly, whom `refit` may choose.
    """
    losses = np.array([[fit.get("loss", np.nan) for fit in own] for own in records])
    reasons = [
        fit["loss_error"] for own in records for fit in own if "loss_error" in fit
    ]
    playing = ~np.isnan(losses).any(axis=1)
    unfitted = [fit["fit_error"] for own in records for fit in own if fit["fit_error"]]
    _require_some(playing, reasons + unfitted)
    scores = results[f"mean_test_{metric}"]
    ranks = results[f"rank_test_{metric}"]
    monopoly = int(np.where(playing, ranks, ranks.max() + 1).argmin())
    eligible = playing.copy()
    if not np.isnan(scores[monopoly]):
        error = results[f"std_test_{metric}"][monopoly] / np.sqrt(losses.shape[1])
        eligible &= scores >= (
            scores[monopoly] - error if setup.stakes.limited else -np.inf
        )
        eligible[monopoly] = True

    game = setup.start(monopoly, playing)
    if setup.equilibrium:
        match: Match = Tournament(workers, game)
    elif setup.racing:
        wanted = affordable(losses.mean(axis=1), monopoly) if affordable else True
        match = Race(workers, game, eligible & wanted)
    else:
        match = Match(workers, game)
    workers.progress.advance(int((~playing).sum()) * len(game.folds) * game.n_resamples)
    match.run()
    reasons += [text for failures in match.failures for text in failures.values()]
    working = playing & ~match.failed
    _require_some(working, reasons)
    if reasons:
        warnings.warn(
            f"{len(reasons)} fits failed or predicted NaN in the game. Their candidates "
            f"get a payoff of {error_score}, rank last and are never chosen. To debug "
            f"them, set error_score='raise'.\n{_summarise(reasons)}",
            FitFailedWarning,
            stacklevel=5,
        )
    eligible = eligible & working if (eligible & working).any() else working

    equilibrium = regrets = None
    if isinstance(match, Tournament):
        equilibrium, regrets = _solve(match, eligible)
        by_fold = match.against(equilibrium.strategies[0])
        n_played = np.where(playing, game.n_resamples, 0)
    else:
        by_fold = match.fold_means()
        n_played = (~np.isnan(match.measures[0, :, 0])).sum(axis=1)
    by_fold[:, ~working] = np.nan
    dropped = working & (n_played < game.n_resamples)
    measures = dict(zip(MEASURES, by_fold, strict=True))
    measures["bias2"] = np.where(working[:, None], match.bias2, np.nan)
    measures["variance"] = measures["loss"] - measures["bias2"]
    if game.rules.loss.squared:
        measures["variance"] = measures["variance"].clip(min=0)
    measures["ordinary_loss"] = losses
    added = _tabulate(measures, monopoly, game.folds, working, dropped, error_score)
    added["monopoly"] = np.arange(len(eligible)) == monopoly
    added["eligible"] = eligible & ~dropped
    if setup.racing:
        added |= {"dropped": dropped, "n_resamples": n_played}
    merit = (
        added["mean_test_payoff"] if equilibrium is None else equilibrium.strategies[0]
    )
    return Outcome(
        monopoly,
        best_of(merit, added["eligible"], monopoly),
        added,
        measures["cost"].mean(axis=1),
        int(np.count_nonzero(match.attempts) + match.mended.sum()),
        match.paths,
        equilibrium,
        regrets,
    )


def best_of(merit: Floats, allowed: Mask, monopoly: int) -> int:
    """Return the best allowed candidate; equals go to the monopoly, then the first."""
    best = merit[allowed].max()
    top = allowed & (merit >= best - 1e-12 * abs(best))
    return monopoly if top[monopoly] else int(top.argmax())


def _summarise(reasons: Sequence[str]) -> str:
    counted = Counter(reasons).most_common(5)
    return "\n".join(f"{count} of them:\n{reason}" for reason, count in counted)


def _require_some(working: Mask, reasons: Sequence[str]) -> None:
    if not working.any():
        raise ValueError(
            "All the candidates failed or predicted NaN on some fold or resample, so "
            "there is none to choose. To debug them, set error_score='raise'.\n"
            + _summarise(reasons)
        )


def _solve(match: Tournament, eligible: Mask) -> tuple[Equilibrium, Floats]:
    """Solve the game among the eligible candidates."""
    # `solve_game` breaks ties by position, so the monopoly choice goes first.
    order = sorted(np.flatnonzero(eligible), key=lambda i: i != match.game.monopoly)
    payoffs = match.matrix[0].mean(axis=-1)
    found = solve_game(payoffs[np.ix_(order, order)])
    strategy = np.zeros(len(eligible))
    strategy[order] = found.strategies[0]
    regrets = (payoffs[order].max(axis=0) - payoffs.diagonal()).clip(min=0)
    return Equilibrium(
        (strategy, strategy.copy()), found.regret, found.payoffs
    ), regrets


def standard_error(values: Floats, folds: Sequence[Fold]) -> Floats:
    """Return the standard error of a mean over folds, which are the last axis.

    Nadeau and Bengio's factor allows for the overlap of the training sets.
    """
    if len(folds) < 2:
        return np.full(values.shape[:-1], np.nan)
    overlap = sum(len(f.test) for f in folds) / sum(len(f.train) for f in folds)
    return values.std(axis=-1, ddof=1) * np.sqrt(1 / len(folds) + overlap)


def _tabulate(
    measures: dict[str, Floats],
    monopoly: int,
    folds: Sequence[Fold],
    working: Mask,
    dropped: Mask,
    error_score: Any,
) -> Results:
    gains = measures["payoff"] - measures["payoff"][monopoly]
    filler = np.nan if isinstance(error_score, str) else error_score
    payoffs = np.where(working[:, None], measures["payoff"], filler)
    added: Results = {f"split{i}_test_payoff": own for i, own in enumerate(payoffs.T)}
    added["mean_test_payoff"] = means = payoffs.mean(axis=1)
    added["std_test_payoff"] = np.where(
        working, measures["payoff"].std(axis=1), filler * 0
    )
    ranks = np.full(len(means), working.sum() + 1, dtype=np.int32)
    ahead = 0
    for tier in (working & ~dropped, dropped):
        ranks[tier] = ahead + 1 + np.searchsorted(np.sort(-means[tier]), -means[tier])
        ahead += tier.sum()
    added["rank_test_payoff"] = ranks
    added |= {f"mean_test_{name}": measures[name].mean(axis=1) for name in ADDED[1:]}
    added["payoff_gain"] = gains.mean(axis=1)
    added["payoff_gain_se"] = standard_error(gains, folds)
    return added


def warn_about(outcome: Outcome, chosen: int, reward: Any) -> None:
    """Tell the user what they would want to know before they ship `chosen`."""
    results, monopoly = outcome.results, outcome.monopoly
    messages = []
    if outcome.n_redrawn:
        messages.append(
            f"{outcome.n_redrawn} resamples were redrawn, in part or whole, because they "
            "missed a rare category that an encoder needs or could not be fitted at all."
        )
    gain = results["payoff_gain"][chosen]
    saved = outcome.costs[monopoly] - outcome.costs[chosen]
    if not isinstance(reward, str) and (
        0 < gain <= saved or results["mean_test_payoff"][monopoly] < 0
    ):
        messages.append(
            f"With reward={reward}, losing on purpose pays: a win costs money whenever its "
            "loss exceeds the reward, so a worse model earns more by winning less. The "
            f"mean loss is {results['mean_test_loss'][monopoly]:.3g}. Raise reward, or "
            "use reward='auto'."
        )
    ours, theirs = results["mean_test_ordinary_loss"][[chosen, monopoly]]
    # Losses that are rounding noise next to the payoffs are not worth comparing.
    if ours - theirs > max(
        NOTABLE_RISE * abs(theirs), 1e-12 * abs(results["mean_test_payoff"][chosen])
    ):
        messages.append(
            f"The chosen candidate's ordinary loss, {ours:.4g}, is over {NOTABLE_RISE:.0%} "
            f"above the monopoly choice's, {theirs:.4g}. To cap the rise, use "
            "refit=SelectionRule(max_loss_increase=...)."
        )
    for message in messages:
        warnings.warn(message, CompetitionWarning, stacklevel=6)
