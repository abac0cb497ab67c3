"""`empirical_game`: a grid against a grid, from one set of fits per player."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._engine.cache import open_memory
from .._engine.contest import MEASURES
from .._engine.progress import Progress
from .._engine.tournament import Roster, Tournament
from .._engine.workers import Workers
from .._rules.halves import DISJOINT
from .._rules.losses import LossSpec
from .._rules.responses import Floats
from .choice import standard_error
from .exceptions import CompetitionWarning
from .game_player import GamePlayer
from .game_result import EmpiricalGame
from .game_setup import Entrant, Request, set_up


def empirical_game(
    estimator: Any,
    param_grid: Any,
    X: Any,
    y: Any,
    *,
    opponent: Any = None,
    opponent_grid: Any = None,
    reward: float | str = "auto",
    loss: LossSpec = "auto",
    resampling: str | None = "auto",
    n_resamples: int = 10,
    opponent_data: float = 1.0,
    choice_scale: float = 0.0,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    params: dict[str, Any] | None = None,
    opponent_params: dict[str, Any] | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    memory: Any = None,
    verbose: int = 0,
    error_score: Any = np.nan,
) -> EmpiricalGame:
    """Play each candidate of one grid against each candidate of another.

    Every candidate is fitted once on each resample of each training fold, and all the
    pairs are scored from those fits. If the opponent is like the player in every way,
    the game is symmetric and one set of fits serves both.

    Parameters
    ----------
    estimator : estimator
        A regressor, classifier or pipeline.
    param_grid : dict or list of dicts
        The player's candidates, as in `GridSearchCV`.
    X : array-like of shape (n_rows, n_features)
        Anything that the estimators take; it is cut by row and not converted.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    opponent : estimator, default=None
        The other player's estimator, if it is not `estimator`.
    opponent_grid : dict or list of dicts, default=None
        The other player's candidates. The default is `param_grid` or, if `opponent` is
        given, that estimator as it is.
    reward, choice_scale, opponent_data, random_state, memory
        As in `CompetitiveGridSearchCV`.
    loss : str or callable, default="auto"
        As in `CompetitiveGridSearchCV`. "auto" is zero-one for a classifier, and
        otherwise squared error.
    resampling : str or None, default="auto"
        As in `CompetitiveGridSearchCV`, or "disjoint": each resample deals the training
        fold out to the two players, and only the two fits of one deal meet.
    n_resamples : int, default=10
        Samples per fold and player. A symmetric game needs 2, unless it is "disjoint".
    cv, n_jobs, verbose
        As in `GridSearchCV`. Standard errors need at least 2 splits.
    sample_weight : array-like of shape (n_rows,), default=None
        Weights the payoffs, and the fits of each estimator that takes weights or, with
        metadata routing, requests them.
    groups : array-like of shape (n_rows,), default=None
        Goes to the splitter, and makes samples take whole groups.
    params, opponent_params : dict, default=None
        More arguments for each player's `fit`; per-row ones follow their rows. With no
        `opponent`, the default for `opponent_params` is `params`.
    error_score : NaN or "raise", default=np.nan
        Whether a candidate that fails gets NaN payoffs and a warning, or raises.

    Returns
    -------
    EmpiricalGame

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import empirical_game
    >>> X, y = load_diabetes(return_X_y=True)
    >>> game = empirical_game(Ridge(), {"alpha": [0.01, 1, 100]}, X, y)
    >>> game.payoffs.shape
    (3, 3)
    >>> game.pure_equilibria
    array([[0, 0]])
    """
    open_memory(memory)
    if opponent is None:
        other = Entrant(
            estimator,
            param_grid if opponent_grid is None else opponent_grid,
            params if opponent_params is None else opponent_params,
        )
    else:
        other = Entrant(opponent, opponent_grid, opponent_params)
    request = Request(
        (Entrant(estimator, param_grid, params), other),
        reward,
        loss,
        resampling,
        n_resamples,
        opponent_data,
        choice_scale,
        cv,
        random_state,
        error_score,
    )
    data, games, candidates, scheme = set_up(request, X, y, sample_weight, groups)
    folds = games[0].folds
    n_fits = sum(game.n_candidates * game.n_resamples for game in games) * len(folds)
    if verbose:
        sizes = " against ".join(str(game.n_candidates) for game in (games * 2)[:2])
        print(
            f"Playing {sizes} candidates on {len(folds)} folds, totalling {n_fits} fits"
        )
    progress = Progress(n_fits, verbose)
    with Workers(data, n_jobs, memory=memory, progress=progress) as workers:
        rival = None
        if len(games) == 2:
            rival = Roster(workers, games[1])
            rival.run()
            _require_some(rival, "opponent")
        match = Tournament(workers, games[0], rival, paired=scheme == DISJOINT)
        match.run()

    player = _side(match, rival or match, match.matrix, candidates[0], "player")
    result = EmpiricalGame(
        player,
        _side(rival, match, match.rival_matrix, candidates[1], "opponent")
        if rival
        else player,
        games[0].rules.reward,
        scheme,
    )
    if not isinstance(reward, str):
        _warn_if_losing_pays(result, [match.matrix, match.rival_matrix])
    return result


def _reasons(roster: Roster) -> Counter[str]:
    return Counter(text for failures in roster.failures for text in failures.values())


def _explain(reasons: Counter[str]) -> str:
    listed = [f"{count} of them:\n{text}" for text, count in reasons.most_common(5)]
    return "\n".join(["To debug them, set error_score='raise'.", *listed])


def _require_some(roster: Roster, name: str) -> None:
    if roster.failed.all():
        raise ValueError(
            f"All the {name}'s candidates failed or predicted NaN on some resample, so "
            f"there is no game. {_explain(_reasons(roster))}"
        )


def _side(
    roster: Roster,
    other: Roster,
    matrix: Floats,
    candidates: list[dict[str, Any]],
    name: str,
) -> GamePlayer:
    """Report one player's failures, and keep what its `matrix` holds of the rest."""
    _require_some(roster, name)
    if reasons := _reasons(roster):
        warnings.warn(
            f"{reasons.total()} of the {name}'s fits failed or predicted NaN. Their "
            f"candidates get NaN payoffs and are left out of the game. {_explain(reasons)}",
            FitFailedWarning,
            stacklevel=3,
        )
    if n_redrawn := np.count_nonzero(roster.attempts) + roster.mended.sum():
        warnings.warn(
            f"{n_redrawn} of the {name}'s resamples were redrawn, in part or whole, to "
            "keep a rare category or because no candidate could be fitted on them.",
            CompetitionWarning,
            stacklevel=3,
        )
    measures = dict(zip(MEASURES, matrix, strict=True))
    failed = roster.failed[:, None] | other.failed
    n_folds = len(roster.folds)
    # Values whose standard deviation is 1 have the factor as their standard error.
    unit_spread = np.eye(1, n_folds)[0] * np.sqrt(n_folds)
    return GamePlayer(
        candidates,
        np.where(failed[..., None], np.nan, measures["payoff"]),
        np.where(failed, np.nan, measures["market_share"].mean(axis=-1)),
        np.where(roster.failed, np.nan, measures["loss"][:, 0].mean(axis=-1)),
        [", ".join(sorted(roster.paths[i])) for i in range(len(candidates))],
        float(standard_error(unit_spread, roster.folds)),
    )


def _warn_if_losing_pays(game: EmpiricalGame, matrices: list[Floats]) -> None:
    """Warn if a best response to the monopoly owes its gain to shedding costly wins."""
    sides = game.player, game.opponent
    for side, other, matrix in zip(sides, sides[::-1], matrices, strict=True):
        choices = [side.monopoly, side.best_responses[other.monopoly]]
        stay, move = side.payoffs[choices, other.monopoly]
        costs = matrix[MEASURES.index("cost"), choices, other.monopoly].mean(axis=-1)
        if stay < 0 or 0 < move - stay <= costs[0] - costs[1]:
            warnings.warn(
                f"With reward={game.reward:g}, losing on purpose pays: a worse model "
                "earns more by avoiding the wins whose loss exceeds the reward. The mean "
                f"loss is {side.loss[side.monopoly]:.3g}. Raise reward, or use "
                "reward='auto'.",
                CompetitionWarning,
                stacklevel=3,
            )
            return
