"""From the arguments of `empirical_game` to each player's game, before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid

from .._engine.contest import MEASURES, Customers
from .._engine.match import Game
from .._rules.halves import DISJOINT, HalfSampler
from .._rules.losses import LossSpec, Rules
from .._rules.samples import GAME_SCHEME, SCHEMES, Sampler
from .._sklearn_private import cut_parameters
from ..paths.base import Params
from ..paths.bundle import Bundle as Group
from ..paths.bundle import configure
from ..paths.dataset import Dataset
from ..paths.planning import plan
from . import arguments, rivals
from .arguments import BadArgument, check_kernel
from .limits import check_bytes, check_count
from .routing import route_params
from .schemes import choose_scheme
from .splits import prepare_for_sampling, split_rows

REMEDY = "Use smaller grids, a lower n_resamples or a cv with fewer splits."
#: What each player's estimator, grid and fit parameters are called.
NAMES = (
    ("estimator", "param_grid", "params"),
    ("opponent", "opponent_grid", "opponent_params"),
)


@dataclass(frozen=True)
class Entrant:
    """One player as the user described it."""

    estimator: Any
    grid: Any
    params: Any


@dataclass(frozen=True)
class Request:
    """The arguments of `empirical_game` that decide what is played."""

    entrants: tuple[Entrant, Entrant]
    reward: float | str
    loss: LossSpec
    resampling: str | None
    n_resamples: int
    opponent_data: float
    choice_scale: float
    cv: Any
    random_state: Any
    error_score: Any


def set_up(
    request: Request, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Dataset, list[Game], list[list[Params]], str | None]:
    """Return the data, each player's game and candidates, and the resampling scheme.

    A symmetric game lists one player.
    """
    size = _check_options(request)
    entrants = list(request.entrants)
    grids = [_read(*pair) for pair in zip(entrants, NAMES, strict=True)]
    if size == 1 and _alike(*request.entrants, grids):
        del entrants[1], grids[1]
    X, y = arguments.check_rows(X, y)
    target = arguments.check_target(y)
    given = entrants[0].params or {}
    sample_weight = (
        given.get("sample_weight") if sample_weight is None else sample_weight
    )
    groups = given.get("groups") if groups is None else groups
    weights = arguments.check_weights(sample_weight, len(target))
    folds = split_rows(
        request.cv,
        X,
        y,
        is_classifier(entrants[0].estimator),
        {} if groups is None else {"groups": groups},
        partial(_check_counts, [len(grid) for grid in grids], request.n_resamples),
    )
    if not folds:
        raise ValueError("cv gave no splits. Was it an iterator that is used up?")

    candidates = [list(grid) for grid in grids]
    shared = None if sample_weight is None else np.array(weights), groups
    fit_params = [
        cut_parameters(X, _fit_params(entrant, listed[0], *shared))
        for entrant, listed in zip(entrants, candidates, strict=True)
    ]
    data = Dataset(X, y, tuple(fit_params))
    plans = [
        plan(entrant.estimator, candidates[player], data, player=player)
        for player, entrant in enumerate(entrants)
    ]
    everyone = [group for own in plans for group in own]
    check_kernel(X, everyone)
    rules, labels = _set_rules(request, plans, target, weights)

    n_rows = [len(fold.train) for fold in folds]
    scheme = choose_scheme(
        request.resampling, everyone, max(n_rows), GAME_SCHEME, min(n_rows)
    )
    samplers, n_resamples = _choose_samples(request, scheme, size, len(plans) == 1)
    folds = prepare_for_sampling(folds, X, labels, groups, everyone)
    customers = Customers(rules.loss.response.encode_target(target), weights)
    for fold in folds:
        customers.at(fold.test)  # refuses a fold with no customers
    games = [
        Game(
            rules,
            customers,
            folds,
            own,
            len(listed),
            sampler,
            n_resamples,
            monopoly=0,
            strict=isinstance(request.error_score, str),
        )
        for own, listed, sampler in zip(plans, candidates, samplers, strict=True)
    ]
    _check_predictions(games, data)
    return data, games, candidates, scheme


def _check_options(request: Request) -> float:
    """Check what does not depend on the data. Return `opponent_data`."""
    schemes = ["auto", *SCHEMES, DISJOINT, None]
    arguments.check_option("resampling", request.resampling, schemes)
    arguments.check_game_options(
        request.loss, request.reward, "auto", request.choice_scale
    )
    arguments.check_n_resamples(request.n_resamples)
    score = request.error_score
    if not (np.isnan(float(score)) if isinstance(score, Real) else score == "raise"):
        raise BadArgument("error_score", "NaN or 'raise'", score)
    return rivals.read_sizes(request.opponent_data, ["opponent"])[0]


def _read(entrant: Entrant, names: tuple[str, str, str]) -> ParameterGrid:
    """Check one player's arguments, and return its grid."""
    estimator = entrant.estimator
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, "get_params")
    ):
        raise BadArgument(names[0], "an estimator", estimator)
    if not isinstance(entrant.params, Mapping | None):
        raise BadArgument(names[2], "a dict or None", entrant.params)
    try:
        grid = ParameterGrid({} if entrant.grid is None else entrant.grid)
    except (TypeError, ValueError) as error:
        raise BadArgument(f"{names[1]} is not a grid. {error}") from error
    # `len` cannot return the size of a truly absurd grid.
    check_count(grid.__len__(), "candidates", f"Use a smaller {names[1]}.")
    if not len(grid):
        raise ValueError(f"{names[1]} has no candidates.")
    return grid


def _alike(first: Entrant, second: Entrant, grids: Sequence[ParameterGrid]) -> bool:
    """Tell whether the players surely are the same; if in doubt, each gets its own fits."""

    def same(one: Any, two: Any) -> bool:
        return one is two or (
            np.isscalar(one) and type(one) is type(two) and one == two
        )

    return (
        first.estimator is second.estimator
        and first.params is second.params
        and len(grids[0]) == len(grids[1])
        and all(
            one.keys() == two.keys() and all(same(one[k], two[k]) for k in one)
            for one, two in zip(*grids, strict=True)
        )
    )


def _fit_params(entrant: Entrant, first: Params, weights: Any, groups: Any) -> Params:
    """Return what a player's `fit` is given; its `first` candidate stands for all."""
    estimator, own = configure(entrant.estimator, first), dict(entrant.params or {})
    offered = rivals.offered_params(
        estimator, own.pop("sample_weight", weights), own.pop("groups", groups)
    )
    return offered | route_params(estimator, None, own)[0]


def _set_rules(
    request: Request, plans: Sequence[Sequence[Group]], target: Any, weights: Any
) -> tuple[Rules, Any]:
    """Return the rules, and the target if it holds classes."""
    estimators = [[group.estimator for group in own] for own in plans]
    classifier = rivals.holds_classes(estimators[0], target)
    known = rivals.known_classes(estimators[-1])
    loss = arguments.resolve_loss(request.loss, target, classifier, known)
    for own, names in zip(estimators, NAMES, strict=False):
        for estimator in own:
            rivals.check_can_play(estimator, names[0], loss)
    rules = Rules.of(loss, target, request.reward, weights, request.choice_scale)
    return rules, target if classifier or loss.response.kind != "value" else None


def _choose_samples(
    request: Request, scheme: str | None, size: float, symmetric: bool
) -> tuple[list[Sampler], int]:
    """Return each player's sampler, and how many samples each draws per fold."""
    entropy = arguments.draw_entropy(request.random_state)
    n_resamples = int(request.n_resamples)
    if scheme == DISJOINT:
        parts = [None] if symmetric else [0, 1]
        halves = [HalfSampler("subsample", entropy, 0, size, part) for part in parts]
        return list(halves), n_resamples * (1 + symmetric)
    own = Sampler(scheme, entropy)
    frozen = rivals.Rival("opponent", request.entrants[1].estimator).frozen
    if frozen and not symmetric and scheme is None:
        return [own, own], 1
    other = rivals.rival_sampler(scheme, entropy, 1, size)
    arguments.check_n_resamples(n_resamples, least=1 + symmetric)
    return [own] if symmetric else [own, other], n_resamples


def _check_counts(sizes: Sequence[int], n_resamples: int, n_splits: int) -> None:
    n_fits = sum(sizes) * int(n_resamples) * n_splits
    check_count(n_fits, "fits", REMEDY)
    n_contests = len(sizes) * sizes[0] * sizes[-1] * (n_splits + 2)
    check_bytes(8 * (len(MEASURES) + 2) * (n_fits + n_contests), REMEDY)


def _check_predictions(games: Sequence[Game], data: Dataset) -> None:
    """The player's fits are held for one fold at a time, and the opponent's for all."""
    n_tests = [len(fold.test) for fold in games[0].folds]
    n_numbers = 0
    for game, held in zip(games, [[max(n_tests)], n_tests], strict=False):
        n_values = sum(
            len(group) * (len(data.origin) * len(held) if group.linear else sum(held))
            for group in game.groups
        )
        n_numbers += n_values * game.n_resamples * game.rules.loss.response.width
        # Ranking the fits at even one row takes a count for each fit and candidate.
        n_numbers += game.n_resamples * game.n_candidates**2
    check_bytes(8 * n_numbers, REMEDY)
