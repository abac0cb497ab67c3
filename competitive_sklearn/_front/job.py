"""A search's arguments and data, checked and laid out for fitting."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.base import is_classifier

from .. import _sklearn_private as private
from .._engine.cache import open_memory
from .._rules.samples import Fold
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from ..paths.planning import plan
from . import setup as preparation
from .arguments import check_kernel, check_rows
from .choice import check_scorer_names
from .limits import check_count
from .setup import Setup
from .splits import split_rows


@dataclass(frozen=True)
class Job:
    """All that one call of a search's `fit` has to do."""

    data: Dataset
    groups: list[Group]
    candidates: list[dict[str, Any]]
    folds: list[Fold]
    scorer: Any
    #: The game, if there are opponents.
    setup: Setup | None


def prepare(
    search: Any, X: Any, y: Any, opponent_predictions: Any, params: dict[str, Any]
) -> Job:
    """Check the arguments of a search and of its `fit`. This fits nothing."""
    preparation.check_search_options(search)
    open_memory(search.memory)
    scorer = private.search_scorer(search)
    X, y = check_rows(X, y)
    params = private.cut_parameters(X, params)
    routed = private.route_fit_parameters(search, params)
    keyword, rivals = preparation.read_opponents(search)
    game = bool(keyword or rivals) or opponent_predictions is not None
    if game:  # before a stratified splitter trips over a missing label
        preparation.check_game_target(y)

    candidates = _list_candidates(search)
    check_size = partial(preparation.check_request, search, game, len(candidates))
    classifier = is_classifier(search.estimator)
    folds = split_rows(search.cv, X, y, classifier, routed.splitter.split, check_size)
    if not (candidates and folds):
        raise ValueError(
            "No fits were performed. Was the CV iterator empty? Were there no candidates?"
        )
    rival_params = preparation.rival_fit_params(rivals, params, routed)
    fit_params = (dict(routed.estimator.fit), *rival_params)
    data = Dataset(X, y, fit_params, dict(routed.scorer.score))
    groups = plan(search.estimator, candidates, data)
    check_kernel(X, groups)

    setup = None
    if game:
        check_scorer_names(private.named_scorers(scorer) or ())
        weights = preparation.payoff_weights(search, scorer, params, routed)
        estimators = [group.estimator for group in groups]
        stakes = preparation.set_stakes(
            search, scorer, estimators, y, weights, rivals, opponent_predictions
        )
        row_groups = routed.splitter.split.get("groups", params.get("groups"))
        setup = preparation.set_up_game(
            search, stakes, data, groups, folds, row_groups, opponent_predictions
        )
    return Job(data, groups, candidates, folds, scorer, setup)


def _list_candidates(search: Any) -> list[dict[str, Any]]:
    candidates = search._candidates()
    remedy = "Use a smaller grid, or sample it with a lower n_iter."
    # `len` cannot return the size of a truly absurd grid.
    check_count(candidates.__len__(), "candidates", remedy)
    return list(candidates)
