"""`empirical_game`: a grid against a grid, from one set of fits per player."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.contest import COST, LOSS, PAYOFF, SHARE, WON_LOSS
from .._engine.log import redraw_warnings
from .._engine.progress import Progress
from .._engine.tournament import play_tournament
from .._engine.workers import Workers
from .._exceptions import CompetitionWarning
from .._rules.halves import DISJOINT
from .._rules.losses import LossSpec
from .._rules.markets import MarketRule
from .._rules.responses import Floats
from ..paths.reasons import path_names
from .inputs import GameInputs, Side, prepare
from .player import GamePlayer
from .result import EmpiricalGame


def empirical_game(
    estimator: Any,
    param_grid: Any,
    X: Any = None,
    y: Any = None,
    *,
    opponent: Any = None,
    opponent_grid: Any = None,
    n_opponents: int = 1,
    market: str | MarketRule = "closest",
    reward: float | str = "auto",
    loss: LossSpec = "auto",
    resampling: str | None = "auto",
    n_resamples: int = 10,
    opponent_data: float = 1.0,
    choice_scale: float = 0.0,
    generate: Callable[[int, np.random.Generator], tuple[Any, Any]] | None = None,
    n_samples: int | None = None,
    n_test: int = 1000,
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
    n_opponents : int, default=1
        In a symmetric game, how many independent opponents run each column's candidate.
    market, reward, choice_scale, opponent_data, random_state, memory
        As in `CompetitiveGridSearchCV`.
    loss : str or callable, default="auto"
        As in `CompetitiveGridSearchCV`. "auto" is zero-one for a classifier, and
        otherwise squared error.
    resampling : str or None, default="auto"
        As in `CompetitiveGridSearchCV`, or "disjoint": each resample deals the training
        fold out to the two players, and only the two fits of one deal meet.
    n_resamples : int, default=10
        Samples per fold and player. A symmetric game needs more than `n_opponents`,
        unless it is "disjoint".
    generate : callable, default=None
        ``generate(n_samples, rng) -> (X, y)`` draws each training set afresh, in place
        of `X` and `y`. `cv` is then the number of independent repeats, 5 by default.
    n_samples : int, default=None
        The size of a generated training set. The opponent's is `opponent_data` times it.
    n_test : int, default=1000
        How many customers `generate` draws for each repeat.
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
    arguments = dict(locals())
    other = Side(opponent, opponent_grid, opponent_params)
    if opponent is None:
        grid = param_grid if opponent_grid is None else opponent_grid
        other = Side(
            estimator, grid, params if opponent_params is None else opponent_params
        )
    inputs = prepare(arguments, [Side(estimator, param_grid, params), other])
    players, folds = inputs.players, inputs.folds
    n_fits = sum(map(len, inputs.candidates)) * inputs.n_resamples * len(folds)
    if verbose:
        print(
            f"Playing {players[0].n_candidates} against {players[-1].n_candidates} "
            f"candidates on {len(folds)} folds, totalling {n_fits} fits"
        )
    progress, paired = Progress(n_fits, verbose), inputs.scheme == DISJOINT
    with Workers(inputs.data, n_jobs, memory=memory, progress=progress) as workers:
        matrices = play_tournament(
            workers, inputs.market, players, folds, inputs.n_resamples, paired
        )
    found = redraw_warnings(player.log for player in players)
    for player in players:
        player.log.require_some(player.n_candidates, f"{player.name}'s candidates")
        found += player.log.failure_warnings(
            f"of the {player.name}'s fits",
            "Their candidates get NaN payoffs and are left out of the game.",
        )
    for warning in found:
        warnings.warn(warning, stacklevel=2)
    sides = [_side(inputs, number, matrix) for number, matrix in enumerate(matrices)]
    result = EmpiricalGame(
        sides[0], sides[-1], inputs.market.reward, inputs.scheme, int(n_opponents)
    )
    if inputs.market.reward_given:
        _warn_if_losing_pays(result, [matrices[0], matrices[-1]])
    return result


def _side(inputs: GameInputs, number: int, matrix: Floats) -> GamePlayer:
    """Keep what a player's `matrix` holds of the candidates that did not fail."""
    own, other = inputs.players[number], inputs.players[-1 - number]
    matrix[:, list(own.log.failures)] = np.nan
    loss = matrix[LOSS, :, 0].mean(axis=-1)
    matrix[:, :, list(other.log.failures)] = np.nan
    return GamePlayer(
        inputs.candidates[number],
        matrix[PAYOFF].copy(),
        matrix[SHARE].mean(axis=-1),
        loss,
        [", ".join(path_names(own.log.paths[i])) for i in range(own.n_candidates)],
        inputs.se_factor,
        matrix[WON_LOSS].copy(),
    )


def _warn_if_losing_pays(game: EmpiricalGame, matrices: list[Floats]) -> None:
    """Warn if a best response to the monopoly owes its gain to shedding costly wins."""
    sides = game.player, game.opponent
    for side, other, matrix in zip(sides, sides[::-1], matrices, strict=True):
        choices = [side.monopoly, side.best_responses[other.monopoly]]
        stay, move = side.payoffs[choices, other.monopoly]
        costs = matrix[COST, choices, other.monopoly].mean(axis=-1)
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
