"""The arguments and data of one `fit`, checked and laid out for fitting."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from .._engine.cache import open_memory
from .._engine.market import Market
from .._engine.player import Player
from .._exceptions import BadArgument
from .._inputs import estimators as kinds
from .._inputs.checks import (
    check_kernel,
    check_rows,
    check_target,
    is_auto,
    is_number,
)
from .._inputs.folds import keeping_groups, number_groups, split_rows
from .._inputs.limits import check_size
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._inputs.routing import offered_params, opponent_params, routing_on, share_logs
from .._rules.markets import MarketRule
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold
from .._sklearn_private import cut_parameters
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.planning import plan
from .features import preprocessing
from .median import MedianModel

DEFAULT_CAP = 0.25
#: The policy learns from this many test rows at most.
MOST_ROWS = 20_000
#: The rows are cut into this many parts to test the policy.
N_PARTS = 5


@dataclass(frozen=True)
class ResponseInputs:
    """All that one call of `fit` has to do."""

    data: Dataset
    market: Market
    #: The wrapped model.
    player: Player
    folds: list[Fold]
    n_resamples: int
    #: The most that the loss may rise by, as a share of the wrapped model's.
    cap: float
    #: Whether an offer wins by its price alone, as quotes and bids do.
    prices: bool
    #: The rows with the same number are not independent.
    units: Indices
    #: The opponents that can be asked for their prediction.
    frozen: list[Any]


def prepare(
    model: Any, X: Any, y: Any, logged: Any, params: dict[str, Any]
) -> ResponseInputs:
    """Check the arguments of the regressor `model` and of its `fit`."""
    estimator, cap = model.estimator, model.max_loss_increase
    if not (cap is None or (is_number(cap) and cap >= 0)):
        raise BadArgument("max_loss_increase", "None or a number of at least 0", cap)
    open_memory(model.memory)
    logged, params = share_logs(model, {"fit": estimator}, logged, params)
    options = MarketOptions.of(model.get_params(deep=False), logged is not None)
    if is_auto(options.resampling) and options.mirror is None:
        alone = all(each.frozen for each in options.opponents)
        options = replace(options, resampling=None) if alone else options
    n_resamples = options.count_resamples(
        model.n_resamples, max(6, options.n_opponents + 3)
    )

    X, y = check_rows(X, y)
    y = _one_number(estimator, y)
    params = cut_parameters(X, params)
    ours, theirs, for_splitter, weights, groups = _route(model, options, params)
    remedy = "Use fewer splits or resamples."
    check = partial(check_size, remedy, n_resamples=n_resamples)
    cv = keeping_groups(model.cv, y, False, groups)
    if cv is not model.cv:
        for_splitter = {"groups": groups}
    folds = split_rows(cv, X, y, False, for_splitter, check)
    if not folds:
        raise ValueError("cv gave no splits.")
    data = Dataset(X, y, (ours, *theirs))
    bundles = plan(estimator, [{}], data)
    check_kernel(X, bundles)
    market, sampler, folds = build_market(
        options, data, bundles, folds, weights=weights, groups=groups, logged=logged
    )
    prices = _goes_by_price(market)
    if prices and not (market.mirror or market.trained or market.fixed):
        raise BadArgument("With no opponent any price wins, so there is no best one.")
    if prices and cap not in (None, DEFAULT_CAP):
        raise BadArgument(
            f"market={model.market!r} has no use for max_loss_increase; leave it out."
        )
    folds = _played(market, folds)
    player = Player("estimator", bundles, sampler, strict=True)
    player = player.proved(data, folds, market.loss.response)
    return ResponseInputs(
        data,
        market.against(player, 0),
        player,
        folds,
        n_resamples,
        np.inf if prices or cap is None else float(cap),
        prices,
        np.arange(len(y)) if groups is None else number_groups(groups, len(y)),
        [each.estimator for each in options.opponents if each.frozen],
    )


def _one_number(estimator: Any, y: Any) -> Any:
    """Refuse all but a regressor of one target, and return that target flat."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise BadArgument("estimator", "a regressor", estimator)
    target = check_target(y)
    if kinds.holds_classes([estimator], target):
        raise BadArgument(
            "estimator must be a regressor of a numeric y: a class cannot be moved by a "
            "little. Tune a classifier with CompetitiveGridSearchCV."
        )
    if target.shape[1] > 1:
        raise ValueError(
            f"y has {target.shape[1]} outputs, but BestResponseRegressor moves one number. "
            "If each output is a market of its own, wrap it in MultiOutputRegressor."
        )
    if np.ndim(y) == 1:
        return y
    message = (
        "A column-vector y was passed when a 1d array was expected; it is flattened."
    )
    warnings.warn(message, DataConversionWarning, stacklevel=4)
    return target[:, 0]


def _route(
    model: Any, options: MarketOptions, params: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the parameters of our model, the opponents and `cv`, then weights and groups."""
    weights, groups, routed = params.get("sample_weight"), params.get("groups"), None
    if routing_on():
        routed = process_routing(model, "fit", **params)
        ours, for_splitter = dict(routed.estimator.fit), dict(routed.splitter.split)
    else:
        ours = {k: v for k, v in params.items() if k not in ("sample_weight", "groups")}
        ours |= offered_params(model.estimator, sample_weight=weights, groups=groups)
        for_splitter = {} if groups is None else {"groups": groups}
    for name, value in ours.items():
        if weights is None and name.rpartition("__")[2] == "sample_weight":
            weights = value
    theirs = opponent_params(options.opponents, params, routed)
    return ours, theirs, for_splitter, weights, for_splitter.get("groups", groups)


def _goes_by_price(market: Market) -> bool:
    """Tell whether the rule ranks offers without looking at the target."""
    truth = market.customers.truth[:MOST_ROWS]
    return isinstance(market.rule, MarketRule) and np.array_equal(
        market.assess(truth, truth).rank, market.assess(truth, 2 * truth + 1).rank
    )


def _played(market: Market, folds: list[Fold]) -> list[Fold]:
    """Keep the test rows that count, evenly thinned out to `MOST_ROWS`."""
    counts = market.customers.weights > 0
    played = counts if market.played is None else counts & market.played
    folds = replace(market, played=played).playable(folds)[0]
    share = min(MOST_ROWS / sum(len(fold.test) for fold in folds), 1)
    rng = np.random.default_rng(0)
    sizes = [int(np.ceil(share * len(fold.test))) for fold in folds]
    return [
        replace(fold, test=np.sort(rng.choice(fold.test, size, replace=False)))
        for fold, size in zip(folds, sizes, strict=True)
    ]


def parts_of(inputs: ResponseInputs) -> Indices:
    """Cut the test rows, fold after fold, into parts that are tested on each other.

    The parts follow the folds, so they keep apart whatever `cv` does.
    """
    units = inputs.units[np.concatenate([fold.test for fold in inputs.folds])]
    sizes = [len(fold.test) for fold in inputs.folds]
    _, first, codes = np.unique(units, return_index=True, return_inverse=True)
    parts = np.repeat(np.arange(len(sizes)) * N_PARTS // len(sizes), sizes)[first]
    if len(set(parts)) < 2:
        parts = np.arange(len(first)) * N_PARTS // len(first)
    return np.unique(parts, return_inverse=True)[1][codes]


def plan_advisers(inputs: ResponseInputs, fitted: Any) -> tuple[Dataset, list[Bundle]]:
    """Return the models that advise the policy, and the data with their fit parameters.

    They are the median model, an imitation of the logged opponents, and our own copy of
    each trained one. `fitted` is the wrapped model.
    """
    data, market = inputs.data, inputs.market
    steps: Any = None if inputs.player.bundles[0].pairwise else preprocessing(fitted)
    given = data.fit_params[0]
    if not hasattr(steps, "fit"):
        names = set()
    elif routing_on():
        names = get_routing_for_object(steps).consumes("fit_transform", given)
    else:
        owners = {
            k for k, step in steps.get_params().items() if hasattr(step, "transform")
        }
        names = {name for name in given if name.split("__")[0] in owners}
    shared = {name: given[name] for name in names}
    weights = market.customers.weights
    params = [shared | {"row_weights": weights}]
    params += [
        shared | {"row_weights": weights * ~np.isnan(log), "target": np.nan_to_num(log)}
        for log in _logs(market)
    ]
    start = len(data.fit_params)
    data = replace(data, fit_params=(*data.fit_params, *params))
    bundles = [
        plan(MedianModel(steps), [{}], data, player=start + number)[0]
        for number in range(len(params))
    ]
    theirs = [each.player.bundles[0] for each in market.trained]
    return data, bundles + [each for each in theirs if each.player]


def _logs(market: Market) -> list[Floats]:
    """Return the predictions behind the logged offers: of two, or the lowest and highest."""
    logs = [each.values[:, 0] for each in market.fixed if each.logged]
    if len(logs) > 2:
        logs = [np.fmin.reduce(logs), np.fmax.reduce(logs)]
    logs = [log for log in logs if not np.isnan(log).all()]
    if not (logs and isinstance(market.rule, MarketRule)):
        return logs
    grid = np.unique(
        np.r_[market.customers.truth[:, 0], np.nanmin(logs), np.nanmax(logs)]
    )
    offers = np.asarray(market.rule.offer(grid.copy()))
    order = np.argsort(offers)
    return [np.interp(log, offers[order], grid[order]) for log in logs]
