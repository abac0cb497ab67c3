"""From the arguments of `empirical_game` to its market and players, before any fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid

from .._engine.cache import open_memory
from .._engine.generated import Generated
from .._engine.market import Market
from .._engine.player import Player
from .._exceptions import BadArgument
from .._inputs import checks
from .._inputs.folds import keeping_groups, split_rows
from .._inputs.generated import check_generate, read_count
from .._inputs.limits import check_count, check_size
from .._inputs.market import build_market, opponent_sampler
from .._inputs.opponents import read_sizes
from .._inputs.options import MarketOptions
from .._inputs.routing import offered_params, route_params
from .._rules.halves import DISJOINT, HalfSampler
from .._rules.samples import SCHEMES, Fold, Sampler
from .._rules.uncertainty import error_factor
from .._seeds import Params, configure
from .._sklearn_private import cut_parameters
from ..paths.dataset import Dataset
from ..paths.planning import plan

#: What each player's estimator, grid and fit parameters are called.
NAMES = (
    ("estimator", "param_grid", "params"),
    ("opponent", "opponent_grid", "opponent_params"),
)


class Side(NamedTuple):
    """One player as the user described it."""

    estimator: Any
    grid: Any
    params: Any


@dataclass(frozen=True)
class GameInputs:
    """All that `empirical_game` has to play. A symmetric game lists one player."""

    data: Dataset
    market: Market
    players: list[Player]
    candidates: list[list[Params]]
    folds: list[Fold]
    n_resamples: int
    scheme: str | None
    #: Turns a standard deviation over the folds into a standard error.
    se_factor: float


def prepare(arguments: Mapping[str, Any], sides: Sequence[Side]) -> GameInputs:
    """Check the `arguments` of `empirical_game`. This fits nothing."""
    resampling, n_resamples = arguments["resampling"], arguments["n_resamples"]
    checks.check_option("resampling", resampling, ["auto", *SCHEMES, DISJOINT, None])
    check_generate(arguments, ["sample_weight", "groups"])
    paired = resampling == DISJOINT
    # As in a search for an equilibrium, each of the opponent's candidates plays in turn.
    own = {"opponents": "equilibrium", "opponent_data": 1}
    options = MarketOptions.of(
        {**arguments, **own, "resampling": "subsample" if paired else resampling}
    )
    size = read_sizes(arguments["opponent_data"], ["opponent"])[0]
    strict = checks.check_strictness(arguments["error_score"])
    open_memory(arguments["memory"])
    grids = [_read(*pair) for pair in zip(sides, NAMES, strict=True)]
    if symmetric := size == 1 and _alike(sides[0], sides[1], grids):
        sides, grids = sides[:1], grids[:1]
    if options.n_opponents > 1 and (paired or not symmetric):
        wanted = "1 unless the game is symmetric and its samples are not disjoint"
        raise BadArgument("n_opponents", wanted, options.n_opponents)
    if paired or not symmetric:  # no fit has to stand in for an opponent's
        options = replace(options, mirror=None)
    n_resamples = options.count_resamples(n_resamples) * (1 + (paired and symmetric))

    check = partial(
        check_size,
        "Use smaller grids, a lower n_resamples or a cv with fewer splits.",
        n_candidates=sum(map(len, grids)),
        n_resamples=n_resamples,
        n_pairs=len(grids) * len(grids[0]) * len(grids[-1]),
    )
    generated = weights = groups = X_test = None
    if arguments["generate"] is None:
        X, y = checks.check_rows(arguments["X"], arguments["y"])
        weights, groups, folds = _split(arguments, sides[0], X, y, check)
    else:
        n_samples = int(arguments["n_samples"])
        generated = Generated(arguments["generate"], n_samples, options.entropy)
        # The first training set stands for them all, until the fits begin.
        X, y, _ = generated.training_set(0, 0)
        checks.check_target(y, "y from generate")
        X_test, y_test, folds = _generate_tests(arguments, generated, check)

    candidates = [list(grid) for grid in grids]
    fit_params = [
        cut_parameters(X, _fit_params(side, listed[0], weights, groups))
        for side, listed in zip(sides, candidates, strict=True)
    ]
    data = Dataset(X, y, tuple(fit_params), X_test=X_test)
    plans = [
        plan(s.estimator, candidates[n], data, player=n) for n, s in enumerate(sides)
    ]
    everyone = [bundle for bundles in plans for bundle in bundles]
    checks.check_kernel(X, everyone)
    samplers: Sequence[Sampler | Generated]
    if generated is None:
        market, sampler, folds = build_market(
            options, data, everyone, folds, weights=weights, groups=groups
        )
        samplers = [sampler, opponent_sampler(sampler, 1, size)]
    elif any(bundle.pairwise for bundle in everyone):
        raise ValueError("generate cannot serve an estimator of a precomputed kernel.")
    else:
        market = build_market(options, Dataset(X_test, y_test), everyone)[0]
        theirs = max(round(n_samples * size), 1)
        check(n_rows=theirs)
        samplers = [generated, replace(generated, n_samples=theirs, stream=1)]
    for fold in market.playable(folds)[0]:
        market.customers.at(fold.test)  # refuses a fold with no customers
    if paired:
        parts = [None] if symmetric else [0, 1]
        samplers = [
            HalfSampler("subsample", options.entropy, 0, size, p) for p in parts
        ]
    players = [
        Player(name, bundles, samplers[n], len(candidates[n]), strict)
        for n, (name, bundles) in enumerate(
            zip(("player", "opponent"), plans, strict=False)
        )
    ]
    n_held = (
        _n_predictions(players, folds, data) * n_resamples * market.loss.response.width
    )
    check(n_splits=len(folds), n_predictions=n_held)
    scheme = DISJOINT if paired else samplers[0].scheme
    folds = market.playable(folds)[0]
    factor = len(folds) ** -0.5 if generated else error_factor(folds)
    return GameInputs(
        data, market, players, candidates, folds, n_resamples, scheme, factor
    )


def _split(
    arguments: Mapping[str, Any], side: Side, X: Any, y: Any, check: Callable[..., None]
) -> tuple[Any, Any, list[Fold]]:
    """Return the rows' weights, their groups and their folds."""
    n_rows, given = len(checks.check_target(y)), side.params or {}
    weights, groups = (
        given.get(name) if arguments[name] is None else arguments[name]
        for name in ("sample_weight", "groups")
    )
    if weights is not None:
        weights = np.array(checks.check_weights(weights, n_rows))
    split_params = {} if groups is None else {"groups": groups}
    classifier = is_classifier(side.estimator)
    cv = keeping_groups(arguments["cv"], y, classifier, groups)
    folds = split_rows(cv, X, y, classifier, split_params, check)
    if not folds:
        raise ValueError("cv gave no splits. Was it an iterator that is used up?")
    return weights, groups, folds


def _generate_tests(
    arguments: Mapping[str, Any], generated: Generated, check: Callable[..., None]
) -> tuple[Any, Any, list[Fold]]:
    """Return test rows, and one fold of them for each independent repeat."""
    n_folds = 5 if arguments["cv"] is None else read_count(arguments["cv"], "cv")
    n_test, train = int(arguments["n_test"]), np.arange(generated.n_samples)
    check(n_splits=n_folds, n_rows=n_test)
    X, y = generated.test_set(n_folds * n_test)
    # Rows are dealt in turn, in case they come sorted.
    tests = np.arange(n_folds * n_test).reshape(n_test, n_folds).T
    return X, y, [Fold(n, train, test.copy()) for n, test in enumerate(tests)]


def _read(side: Side, names: tuple[str, str, str]) -> ParameterGrid:
    """Check one player's arguments, and return its grid."""
    estimator = side.estimator
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, "get_params")
    ):
        raise BadArgument(names[0], "an estimator", estimator)
    if not isinstance(side.params, Mapping | None):
        raise BadArgument(names[2], "a dict or None", side.params)
    try:
        grid = ParameterGrid({} if side.grid is None else side.grid)
    except (TypeError, ValueError) as error:
        raise BadArgument(f"{names[1]} is not a grid. {error}") from error
    # `len` cannot return the size of a truly absurd grid.
    check_count(grid.__len__(), "candidates", f"Use a smaller {names[1]}.")
    if not len(grid):
        raise ValueError(f"{names[1]} has no candidates.")
    return grid


def _alike(first: Side, second: Side, grids: Sequence[ParameterGrid]) -> bool:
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


def _fit_params(side: Side, first: Params, weights: Any, groups: Any) -> Params:
    """Return what a player's `fit` is given; its `first` candidate stands for all."""
    estimator, own = configure(side.estimator, first), dict(side.params or {})
    offered = offered_params(
        estimator,
        sample_weight=own.pop("sample_weight", weights),
        groups=own.pop("groups", groups),
    )
    return offered | route_params(estimator, None, own)[0]


def _n_predictions(
    players: Sequence[Player], folds: Sequence[Fold], data: Dataset
) -> int:
    """The player's fits are held for one fold at a time, and the opponent's for all."""
    n_tests = [len(fold.test) for fold in folds]
    compact = data.X_test is None  # fits on generated data keep no coefficients
    return sum(
        len(bundle)
        * (len(data.origin) * len(held) if bundle.linear and compact else sum(held))
        for player, held in zip(players, [[max(n_tests)], n_tests], strict=False)
        for bundle in player.bundles
    )
