"""A search's arguments and data, checked and laid out for fitting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import process_routing

from .. import _sklearn_private as private
from .._engine.cache import open_memory
from .._engine.market import Market
from .._engine.player import Player
from .._exceptions import BadArgument, Unplayable
from .._inputs import estimators as kinds
from .._inputs.checks import (
    check_kernel,
    check_rows,
    check_target,
    is_auto,
)
from .._inputs.folds import split_rows
from .._inputs.limits import check_count, check_size
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._inputs.routing import opponent_params, routing_on, share_logs
from .._rules.samples import Fold
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.planning import plan
from ..paths.proof import prove
from .metrics import KNOWN, known_metric, probability_loss
from .racing import RACE_LENGTH, worth_racing
from .table import check_scorer_names


@dataclass(frozen=True)
class Game:
    """What a search plays after its ordinary fits."""

    market: Market
    player: Player
    n_resamples: int
    racing: bool
    #: Whether the choice must stay within a standard error of the best ordinary score.
    near_best: bool
    #: Whether the loss is our guess, since the user's metric has none for one row.
    guessed: bool

    @property
    def fits_per_fold(self) -> int:
        market = self.market
        own_samples = market.mirror is not None and market.mirror.sampler is not None
        n_players = self.player.n_candidates + len(market.trained) + own_samples
        return n_players * self.n_resamples


@dataclass(frozen=True)
class SearchInputs:
    """All that one call of a search's `fit` has to do."""

    data: Dataset
    bundles: list[Bundle]
    candidates: list[dict[str, Any]]
    folds: list[Fold]
    scorer: Any
    callback_metadata: list[dict[str, Any]]
    game: Game | None = None
    #: Why there is no game, if there are opponents.
    unplayable: str | None = None

    def proved(self) -> "SearchInputs":
        """Prove the paths once, for both the ordinary fits and the game."""
        data, game = self.data, self.game
        if game is None:
            return replace(self, bundles=prove(self.bundles, data, self.folds, None))
        player = game.player.proved(data, self.folds, game.market.loss.response)
        return replace(
            self, bundles=list(player.bundles), game=replace(game, player=player)
        )


def prepare(
    search: Any, X: Any, y: Any, logged: Any, params: dict[str, Any]
) -> SearchInputs:
    """Check the arguments of a search and of its `fit`. This fits nothing."""
    scorer = private.search_scorer(search)
    parts = {"fit": search.estimator, "score": scorer}
    logged, params = share_logs(search, parts, logged, params)
    options = MarketOptions.of(vars(search), logged is not None)
    playing = bool(options.mirror or options.opponents) or logged is not None
    n_resamples = options.count_resamples(search.n_resamples, RACE_LENGTH)
    open_memory(search.memory)
    X, y = check_rows(X, y)
    params = private.cut_parameters(X, params)
    routed = private.route_fit_parameters(search, params)
    unplayable = None
    try:
        if playing:  # before a stratified splitter trips over a missing label
            check_target(y)
    except Unplayable as error:
        playing, unplayable = False, str(error)

    candidates = _list_candidates(search)
    check = partial(
        check_size,
        f"Use fewer candidates{', resamples' * playing} or splits.",
        n_candidates=len(candidates),
        n_resamples=n_resamples * playing,
        n_pairs=len(candidates) ** 2 * (options.mirror == "equilibrium"),
    )
    classifier = is_classifier(search.estimator)
    folds = split_rows(search.cv, X, y, classifier, routed.splitter.split, check)
    if not (candidates and folds):
        raise ValueError(
            "No fits were performed. Was the CV iterator empty? Were there no candidates?"
        )
    theirs = opponent_params(options.opponents, params, routed)
    data = Dataset(
        X, y, (dict(routed.estimator.fit), *theirs), dict(routed.scorer.score)
    )
    bundles = plan(search.estimator, candidates, data)
    check_kernel(X, bundles)
    metadata = private.callback_metadata(routed, params)
    inputs = SearchInputs(
        data, bundles, candidates, folds, scorer, metadata, None, unplayable
    )
    if not playing:
        return inputs

    weights = _payoff_weights(search, scorer, params, routed)
    groups = routed.splitter.split.get("groups", params.get("groups"))
    try:
        game, folds = _set_game_up(
            search,
            inputs,
            options,
            n_resamples,
            weights=weights,
            groups=groups,
            logged=logged,
        )
    except Unplayable as error:
        return replace(inputs, unplayable=str(error))
    names = list(private.named_scorers(scorer) or ["score"])
    check_scorer_names(names)
    if not callable(search.scoring):  # a function's names show only in its scores
        check_refit(search, names)
    check(n_splits=len(folds), n_predictions=_n_predictions(game, folds))
    return replace(inputs, folds=folds, game=game)


def _list_candidates(search: Any) -> list[dict[str, Any]]:
    candidates = search._candidates()
    remedy = "Use a smaller grid, or sample it with a lower n_iter."
    # `len` cannot return the size of a truly absurd grid.
    check_count(candidates.__len__(), "candidates", remedy)
    return list(candidates)


def monopoly_metric(search: Any, names: Sequence[str]) -> str:
    """Return the name of the metric that the ordinary search goes by."""
    named = isinstance(search.refit, str) and search.refit in names
    return search.refit if named else names[0]


def check_refit(search: Any, names: Sequence[str]) -> None:
    """Refuse a name that `GridSearchCV` would read as True, such as "payoff"."""
    known = [*names, *([search.scoring] if isinstance(search.scoring, str) else [])]
    if isinstance(search.refit, str) and search.refit not in known:
        wanted = f"True, False, a SelectionRule, a callable or a metric in {known}"
        raise BadArgument("refit", wanted, search.refit)


def _primary_scorer(search: Any, scorer: Any) -> tuple[str, Any]:
    parts = private.named_scorers(scorer) or {"score": scorer}
    name = monopoly_metric(search, list(parts))
    return name, parts[name]


def _payoff_weights(
    search: Any, scorer: Any, params: dict[str, Any], routed: Any
) -> Any:
    """Return the weights that the payoff shares with the monopoly's metric, or None."""
    name, primary = _primary_scorer(search, scorer)
    if not routing_on() or not hasattr(primary, "get_metadata_routing"):
        return params.get("sample_weight")
    given = routed.scorer.score
    if primary is not scorer and given:
        given = process_routing(scorer, "score", **given)[name].score
    return given.get("sample_weight")


def _set_game_up(
    search: Any,
    inputs: SearchInputs,
    options: MarketOptions,
    n_resamples: int,
    **per_row: Any,
) -> tuple[Game, list[Fold]]:
    """Let the loss follow the scoring, and build the market."""
    scorer = _primary_scorer(search, inputs.scorer)[1]
    estimators = [bundle.estimator for bundle in inputs.bundles]
    found = {known_metric(scorer, each) for each in estimators}
    metric = found.pop() if len(found) == 1 else None
    automatic = is_auto(options.loss)
    if automatic:
        loss = KNOWN[metric][1] if metric else probability_loss(scorer)
        if loss is None and kinds.holds_classes(
            estimators, check_target(inputs.data.y)
        ):
            raise Unplayable(
                "This scoring gives a classifier no loss per customer; to play, set loss "
                "to 'zero_one', 'log_loss', 'brier' or a function."
            )
        options = replace(options, loss=loss or "squared_error")
    balanced = automatic and metric is metrics.balanced_accuracy_score
    market, sampler, folds = build_market(
        options, inputs.data, inputs.bundles, inputs.folds, balanced=balanced, **per_row
    )
    strict = isinstance(search.error_score, str)
    player = Player(
        "estimator", inputs.bundles, sampler, len(inputs.candidates), strict
    )
    racing = is_auto(search.n_resamples) and n_resamples > 1 and worth_racing(player)
    racing &= options.mirror != "equilibrium"
    near_best = automatic and metric is None
    guessed = near_best and probability_loss(scorer) is None
    return Game(market, player, n_resamples, racing, near_best, guessed), folds


def _n_predictions(game: Game, folds: Sequence[Fold]) -> float:
    """Count the numbers that the game holds at once."""
    sizes = [len(fold.test) for fold in folds]
    stored = sum(len(bundle) for bundle in game.player.bundles if not bundle.linear)
    n_fits = game.n_resamples * (len(game.market.trained) + 4 * game.racing)
    at_once = game.n_resamples * (4 + stored * game.market.equilibrium) * max(sizes)
    held = (n_fits + stored * game.racing) * sum(sizes)
    return (at_once + held) * game.market.loss.response.width
