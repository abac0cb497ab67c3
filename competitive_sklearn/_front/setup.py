"""From a search's arguments to everything that its game needs, before any fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config, metrics
from sklearn.utils.metadata_routing import process_routing

from .._engine.contest import MEASURES, Customers
from .._engine.match import Game
from .._engine.metrics import KNOWN, Metric, known_metric
from .._engine.opponents import TrainedOpponent
from .._rules.losses import Rules
from .._rules.samples import GAME_SCHEME, Fold, Sampler
from .._sklearn_private import named_scorers
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from . import rivals as rivalry
from .arguments import (
    BadArgument,
    check_game_options,
    check_kernel,
    check_n_resamples,
    check_option,
    check_target,
    check_weights,
    draw_entropy,
    resolve_loss,
)
from .limits import check_bytes, check_count
from .logged import MISSING_OPTIONS, logged_classes, logged_precision, read_logged
from .rivals import Rival
from .schemes import choose_scheme
from .splits import prepare_for_sampling

#: The most resamples that ``n_resamples="auto"`` spends on a candidate.
RACE_LENGTH = 10
#: About what the scores and times of one ordinary fit take to hold.
RECORD_BYTES = 1000
REMEDY = "Use fewer candidates, a lower n_resamples or a cv with fewer splits."


def read_opponents(search: Any) -> tuple[str | None, list[Rival]]:
    """Return "monopoly", "equilibrium" or None, and the estimators among the opponents."""
    if isinstance(search.opponents, str):
        check_option("opponents", search.opponents, ["monopoly", "equilibrium"])
        return search.opponents, []
    return None, rivalry.read_rivals(search.opponents, search.opponent_data)


def check_search_options(search: Any) -> None:
    check_game_options(
        search.loss, search.reward, search.resampling, search.choice_scale
    )
    if not _races(search):
        check_n_resamples(search.n_resamples)
    check_option("missing_predictions", search.missing_predictions, MISSING_OPTIONS)


def _races(search: Any) -> bool:
    return isinstance(search.n_resamples, str) and search.n_resamples == "auto"


def _most_resamples(search: Any) -> int:
    if search.resampling is None:
        return 1
    return RACE_LENGTH if _races(search) else int(search.n_resamples)


def check_request(search: Any, game: bool, n_candidates: int, n_splits: int) -> None:
    """Refuse what the counts alone rule out, before any split is made."""
    n_fits = n_candidates * n_splits
    remedy = REMEDY if game else "Use fewer candidates or splits."
    n_resampled = n_fits * _most_resamples(search) if game else 0
    check_count(n_fits + n_resampled, "fits", remedy)
    n_contests = n_resampled
    if read_opponents(search)[0] == "equilibrium":
        n_contests += n_candidates * (n_fits + n_candidates)
    check_bytes(RECORD_BYTES * n_fits + 8 * len(MEASURES) * n_contests, remedy)


def check_game_target(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError(
            "The game requires y to be passed, but the target y is None. To search "
            "without a target, set opponents=[]."
        )
    return check_target(y)


def monopoly_metric(search: Any, names: Sequence[str]) -> str:
    """Return the name of the metric that the ordinary search goes by."""
    return (
        search.refit
        if isinstance(search.refit, str) and search.refit in names
        else names[0]
    )


def primary_scorer(search: Any, scorer: Any) -> tuple[str, Any]:
    parts = named_scorers(scorer) or {"score": scorer}
    name = monopoly_metric(search, list(parts))
    return name, parts[name]


def payoff_weights(
    search: Any, scorer: Any, params: dict[str, Any], routed: Any
) -> Any:
    """Return the weights that the payoff shares with the monopoly's metric, or None."""
    name, primary = primary_scorer(search, scorer)
    if not get_config()["enable_metadata_routing"] or not hasattr(
        primary, "get_metadata_routing"
    ):
        return params.get("sample_weight")
    given = routed.scorer.score
    if primary is not scorer and given:
        given = process_routing(scorer, "score", **given)[name].score
    return given.get("sample_weight")


def rival_fit_params(
    rivals: Sequence[Rival], params: dict[str, Any], routed: Any
) -> list[Any]:
    """Return each trained rival's fit parameters."""
    trained = rivalry.trained_only(rivals)
    if get_config()["enable_metadata_routing"]:
        return [dict(routed[f"opponent_{n}"].fit) for n in range(len(trained))]
    weights = [
        v for name, v in params.items() if name.split("__")[-1] == "sample_weight"
    ]
    training_weights = weights[-1] if weights else None
    return [
        rivalry.offered_params(rival.estimator, training_weights, params.get("groups"))
        for rival in trained
    ]


@dataclass(frozen=True)
class Stakes:
    """What a search plays for, and by which rules."""

    rules: Rules
    customers: Customers
    #: The target (n_rows, n_outputs), if it holds classes.
    labels: Any
    #: Whether the loss is not the user's metric, so that the choice must stay near it.
    limited: bool


def set_stakes(
    search: Any,
    scorer: Any,
    estimators: Sequence[Any],
    y: Any,
    weights: Any,
    rivals: Sequence[Rival],
    logged: Any,
) -> Stakes:
    """Resolve the loss and the reward. `estimators` stand for all the candidates."""
    target = check_game_target(y)
    primary = primary_scorer(search, scorer)[1]
    found: set[Metric | None] = {known_metric(primary, each) for each in estimators}
    metric = found.pop() if len(found) == 1 else None
    automatic = isinstance(search.loss, str) and search.loss == "auto"
    spec = KNOWN[metric][1] if automatic and metric else search.loss
    classifier = rivalry.holds_classes(estimators, target)
    more_classes = rivalry.known_classes([r.estimator for r in rivals if r.frozen])
    if classifier and spec != "brier":
        more_classes += logged_classes(logged)
        players = [*estimators, *(rival.estimator for rival in rivals)]
        more_classes += rivalry.abstaining_classes(players, target)
    loss = resolve_loss(spec, target, classifier, more_classes)
    for estimator in estimators:
        rivalry.check_can_play(estimator, "estimator", loss)
    for rival in rivals:
        rivalry.check_can_play(rival.estimator, f"the opponent {rival.name}", loss)
    weights = check_weights(weights, len(target))
    balanced = automatic and metric is metrics.balanced_accuracy_score
    precision = logged_precision(logged)
    return Stakes(
        Rules.of(loss, target, search.reward, weights, search.choice_scale, precision),
        Customers(loss.response.encode_target(target), weights, balanced),
        target if classifier or loss.response.kind != "value" else None,
        limited=automatic and metric is None,
    )


@dataclass(frozen=True)
class Setup:
    """A game that lacks only the ordinary search's results."""

    game: Game
    stakes: Stakes
    racing: bool
    equilibrium: bool
    #: The samples of a monopoly rival that has more or less data than we have.
    monopoly_sampler: Sampler | None

    @property
    def n_fits(self) -> int:
        game = self.game
        n_players = game.n_candidates + len(game.trained) + bool(self.monopoly_sampler)
        return n_players * len(game.folds) * game.n_resamples

    def start(self, monopoly: int, playing: Any) -> Game:
        """Return the game among the candidates marked in `playing`."""
        groups = [g.take(np.flatnonzero(playing[g.indices])) for g in self.game.groups]
        game = replace(
            self.game, groups=[g for g in groups if len(g)], monopoly=monopoly
        )
        if self.monopoly_sampler is None:
            return game
        own = next(g for g in groups if monopoly in g.indices)
        own = own.take(np.flatnonzero(own.indices == monopoly))
        return replace(
            game, trained=[TrainedOpponent("'monopoly'", own, self.monopoly_sampler)]
        )


def set_up_game(
    search: Any,
    stakes: Stakes,
    data: Dataset,
    groups: Sequence[Group],
    folds: Sequence[Fold],
    row_groups: Any,
    logged: Any,
) -> Setup:
    keyword, rivals = read_opponents(search)
    response = stakes.rules.loss.response
    logs = read_logged(logged, data.X, data.y, response, search.missing_predictions)
    if logs and keyword == "monopoly":
        keyword = None
    if not (keyword or rivals) and np.any(search.opponent_data != 1):
        wanted = "1 with logged opponents, which are not trained here"
        raise BadArgument("opponent_data", wanted, search.opponent_data)
    rival_groups = rivalry.plan_rivals(rivals, data)
    check_kernel(data.X, rival_groups, "An opponent")
    players = [*groups, *rival_groups]
    sizes = [len(fold.train) for fold in folds]
    scheme = choose_scheme(
        search.resampling, players, max(sizes), GAME_SCHEME, min(sizes)
    )
    entropy = draw_entropy(search.random_state)
    trained, frozen = rivalry.enter_rivals(rivals, rival_groups, scheme, entropy)
    n_resamples = _most_resamples(search)
    monopoly_sampler = None
    if keyword is not None:
        (size,) = rivalry.read_sizes(search.opponent_data, [keyword])
        own_samples = rivalry.rival_sampler(scheme, entropy, 1, size)
        if size != 1 and keyword == "equilibrium":
            wanted = "1 with opponents='equilibrium', whose game is symmetric"
            raise BadArgument("opponent_data", wanted, search.opponent_data)
        if size != 1:
            monopoly_sampler = own_samples
        else:
            check_n_resamples(n_resamples, least=2)
    game = Game(
        stakes.rules,
        stakes.customers,
        prepare_for_sampling(folds, data.X, stakes.labels, row_groups, players),
        groups,
        sum(map(len, groups)),
        Sampler(scheme, entropy),
        n_resamples,
        monopoly=0,
        mirrored=keyword == "monopoly" and monopoly_sampler is None,
        trained=trained,
        fixed=[*frozen, *logs],
        strict=isinstance(search.error_score, str),
        needs_monopoly=True,
    )
    equilibrium = keyword == "equilibrium"
    setup = Setup(
        game, stakes, _races(search) and not equilibrium, equilibrium, monopoly_sampler
    )
    _check_size(setup)
    return setup


def _check_size(setup: Setup) -> None:
    game = setup.game
    check_count(setup.n_fits, "fits", REMEDY)
    n_test = max(len(fold.test) for fold in game.folds)
    per_player = game.n_resamples * n_test * game.rules.loss.response.width
    n_numbers = len(MEASURES) * setup.n_fits + (4 + len(game.trained)) * per_player
    stored = sum(len(group) for group in game.groups if not group.linear)
    if setup.equilibrium:
        n_numbers += len(MEASURES) * game.n_candidates**2 * (len(game.folds) + 1)
        n_numbers += stored * per_player
    elif setup.racing:
        n_numbers += len(game.folds) * (
            stored * n_test + (1 + len(game.trained)) * per_player
        )
    check_bytes(8 * n_numbers, REMEDY)
