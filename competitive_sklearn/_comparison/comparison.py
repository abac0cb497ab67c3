"""Should you ship the competitive choice? An answer from held-out rows."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.utils.metadata_routing import get_routing_for_object

from .._best_response.inputs import prepare as prepare_best_response
from .._best_response.regressor import BestResponseRegressor
from .._engine.progress import Progress
from .._engine.workers import Workers
from .._exceptions import BadArgument, Unplayable
from .._inputs.checks import draw_entropy
from .._inputs.folds import keeping_groups
from .._inputs.routing import routing_on
from .._search.base import CompetitiveSearch
from .._search.inputs import SearchInputs
from .._search.inputs import prepare as prepare_search
from .of_best_response import BestResponseComparer
from .of_search import SearchComparer
from .result import Comparison
from .splits import FoldCutter


def compare_tuning(
    search: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    opponent_predictions: Any = None,
    **params: Any,
) -> Comparison:
    """Measure what the competitive choice gains over the monopoly choice.

    The search is fitted on all the rows, and its two choices play on the test rows of
    each outer fold. So that luck earns no credit, each fold first makes the competitive
    choice again, from its training rows alone.

    Parameters
    ----------
    search : competitive search or BestResponseRegressor
        It is cloned. A regressor's monopoly choice is the model that it wraps, and each
        outer fold fits it afresh.
    X, y : array-like
        The data.
    cv : int, splitter or iterable, default=None
        The outer splits. None takes the search's own `cv`. A number keeps groups whole.
    opponent_predictions : array-like of shape (n_rows[, n_opponents]), default=None
        Logged predictions of opponents, as in the search's `fit`.
    **params : dict
        `groups`, `sample_weight` and other parameters of the search's `fit`.

    Returns
    -------
    Comparison
        It reads well printed and in a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import CompetitiveGridSearchCV, compare_tuning
    >>> search = CompetitiveGridSearchCV(Ridge(), {"alpha": [0.001, 0.01, 0.1, 1]})
    >>> comparison = compare_tuning(search, *load_diabetes(return_X_y=True))
    >>> "no detectable gain" in comparison.verdict
    True
    """
    if not isinstance(search, CompetitiveSearch | BestResponseRegressor):
        wanted = "a competitive search or a BestResponseRegressor"
        raise BadArgument("search", wanted, search)
    model, logged = _repeatable(search, search.cv), opponent_predictions
    outer, groups = model, params.get("groups")
    if cv is not None:
        outer = _repeatable(model, keeping_groups(cv, y, is_classifier(model), groups))
    ours, theirs = _share(params, model, outer), _share(params, outer, model)
    searching = isinstance(model, CompetitiveSearch)
    prepare: Any = _prepare_search if searching else prepare_best_response
    inputs = own = prepare(model, X, y, logged, ours)
    if cv is not None:
        inputs = prepare(outer, X, y, logged, theirs)
    game, data = inputs.game if searching else inputs, inputs.data
    players = [game.player, *(each.player for each in game.market.trained)]
    bundles = [bundle for player in players for bundle in player.bundles]
    cutter = FoldCutter(own.folds, data, groups, bundles)
    inputs = replace(inputs, folds=cutter.merged(inputs.folds))

    model.fit(X, y, opponent_predictions=logged, **ours)
    if not searching:
        given = ours | {"opponent_predictions": logged}
        data = replace(data, fit_params=(*data.fit_params, given))
    comparer = SearchComparer if searching else BestResponseComparer
    per_split = game.fits_per_fold if searching else 2 * game.n_resamples
    progress = Progress(per_split * len(own.folds) * len(inputs.folds), model.verbose)
    with Workers(data, model.n_jobs, memory=model.memory, progress=progress) as workers:
        found = comparer(workers, model, inputs, cutter).report()
        progress.advance(progress.total)
    return found


def _repeatable(model: Any, cv: Any) -> Any:
    """Return a clone with this `cv`, whose candidates and samples are always the same."""
    twin = copy.copy(model)
    twin.cv = list(cv) if isinstance(cv, Iterator) else cv
    twin = clone(twin)
    return twin.set_params(random_state=draw_entropy(twin.random_state))


def _share(params: dict[str, Any], model: Any, sibling: Any) -> dict[str, Any]:
    """With metadata routing on, leave out what only the `sibling` asks for."""
    if not routing_on():
        return params
    ours, theirs = (
        get_routing_for_object(m).consumes("fit", params) for m in (model, sibling)
    )
    return {name: value for name, value in params.items() if name not in theirs - ours}


def _prepare_search(search: Any, *arguments: Any) -> SearchInputs:
    inputs = prepare_search(search, *arguments)
    if inputs.unplayable:
        raise Unplayable(inputs.unplayable)
    if inputs.game is None:
        raise ValueError("search has no opponents, so it has one choice only.")
    return inputs
