"""The only builder of a `Market`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.market import Customers, Market
from .._engine.opponents import (
    FixedOpponent,
    MirroredOpponent,
    TrainedOpponent,
    opponent_failed,
)
from .._engine.player import Player
from .._exceptions import BadArgument
from .._rules.losses import Loss, automatic_reward, kind_of, tie_tolerance
from .._rules.markets import Closest, MarketRule, assess
from .._rules.responses import Floats, Response
from .._rules.samples import GAME_SCHEME, Fold, Sampler
from .._sklearn_private import count_rows
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.fitting import respond
from ..paths.planning import plan
from . import estimators as kinds
from .checks import check_kernel, check_target, check_weights, is_auto, resolve_loss
from .folds import prepare_for_sampling
from .logged import logged_classes, logged_precision, read_logged
from .opponents import NamedOpponent, trained_only
from .options import MarketOptions
from .plausibility import check_scale
from .schemes import choose_scheme


def build_market(
    options: MarketOptions,
    data: Dataset,
    bundles: Sequence[Bundle] = (),
    folds: Sequence[Fold] = (),
    *,
    models: Sequence[Any] = (),
    weights: Any = None,
    groups: Any = None,
    logged: Any = None,
    balanced: bool = False,
    like: Market | None = None,
) -> tuple[Market, Sampler, list[Fold]]:
    """Check the players and the data against each other. This fits nothing.

    Parameters
    ----------
    data
        Its `fit_params` are ours, then each trained opponent's.
    bundles, models
        Our candidates that are to be trained, and those that are fitted already.
    folds
        The splits that everyone is to train on, if anyone is.
    weights, groups, logged
        The user's `sample_weight`, `groups` and `opponent_predictions`.
    balanced
        Whether each class counts equally.
    like
        The same market on other rows. Its classes, reward and ties hold here too, and
        its frozen opponents have been checked.

    Returns
    -------
    The market, the sampler of our candidates, and the folds made ready for sampling.
    """
    ours = [*(bundle.estimator for bundle in bundles), *models]
    everyone = [*ours, *(each.estimator for each in options.opponents)]
    names = ["opponent" if bundle.player else "estimator" for bundle in bundles]
    names += ["estimator"] * len(models)
    names += [f"the opponent {each.name}" for each in options.opponents]
    for estimator, name in zip(everyone, names, strict=True):
        kinds.check_estimates_target(estimator, name)
    labels = target = check_target(data.y)
    weights = check_weights(weights, len(target))
    played = ~kinds.unlabelled(everyone, target)
    if not played.all():  # any real label can stand in at a row with no weight
        target = np.where(played[:, None], target, target[played.argmax()])
        weights = check_weights(
            weights * played, len(target), "The labelled rows' weight"
        )

    classifier = kinds.holds_classes(ours or everyone, target)
    loss = _loss(options, ours, target, classifier, logged)
    for estimator, name in zip(everyone, names, strict=True):
        kinds.check_can_play(estimator, name, loss)
    if like is not None and like.loss.response.kind != loss.response.kind:
        like = None
    rule = like.rule if like else _rule(options, loss, target, weights, classifier)
    precision, tolerance = logged_precision(logged), like.tolerance if like else 0.0
    if precision or not like:
        tolerance = max(tolerance, _tolerance(rule, loss, target, weights, precision))
    if like:
        known = [like.loss.response.model_classes, *kinds.known_classes(models)]
        loss = replace(loss, response=loss.response.with_classes(known))
    fixed = read_logged(
        logged, data.X, data.y, loss.response, options.missing_predictions
    )
    if options.missing_predictions == "unknown":
        for each in fixed:
            played &= ~np.isnan(each.values).any(axis=1)
    frozen = [
        _freeze(each, data, loss.response) for each in options.opponents if each.frozen
    ]
    customers = Customers(loss.response.encode_target(target), weights, balanced)

    theirs = _plan(options.opponents, data)
    sizes = [len(fold.train) for fold in folds] or [len(target)]
    trainees = [*bundles, *theirs]
    scheme = choose_scheme(
        options.resampling, trainees, max(sizes), GAME_SCHEME, min(sizes)
    )
    sampler = Sampler(scheme, options.entropy)
    trained = [
        TrainedOpponent(
            Player(each.name, [own], opponent_sampler(sampler, n, each.size))
        )
        for n, (each, own) in enumerate(
            zip(trained_only(options.opponents), theirs, strict=True), start=1
        )
    ]
    market = Market(
        rule,
        loss,
        customers,
        tolerance,
        float(options.choice_scale),
        [*frozen, *fixed],
        trained,
        _mirror(options, sampler),
        None if played.all() else played,
        reward_given=not is_auto(options.reward),
    )
    for each in market.fixed if like is None else fixed:
        check_scale(each, market, like or market)
    classes = labels if classifier or loss.response.kind != "value" else None
    if folds:
        folds = prepare_for_sampling(
            folds, data.X, classes, groups, trainees, data.X_test
        )
    return market, sampler, list(folds)


def _loss(
    options: MarketOptions,
    ours: Sequence[Any],
    target: NDArray[Any],
    classifier: bool,
    logged: Any,
) -> Loss:
    """Set the loss up so that it knows every class that a player may predict."""
    everyone = [*ours, *(each.estimator for each in options.opponents)]
    frozen = [each.estimator for each in options.opponents if each.frozen]
    classes = kinds.known_classes([*ours, *frozen])
    spec = options.loss
    if classifier and (is_auto(spec) or kind_of(spec, classifier) != "probability"):
        classes += logged_classes(logged) + kinds.abstaining_classes(everyone, target)
    return resolve_loss(spec, target, classifier, classes)


def _rule(
    options: MarketOptions,
    loss: Loss,
    target: NDArray[Any],
    weights: Floats,
    classifier: bool,
) -> MarketRule | Closest:
    if isinstance(options.market, MarketRule):
        if classifier or target.shape[1] > 1:
            raise BadArgument(
                f"market={options.market!r} needs a regressor and one numeric target."
            )
        return options.market
    if options.market == "prize":
        return Closest(1.0, prize=True)
    automatic = is_auto(options.reward)
    return Closest(
        automatic_reward(loss, target, weights) if automatic else float(options.reward)
    )


def _tolerance(
    rule: MarketRule | Closest,
    loss: Loss,
    target: NDArray[Any],
    weights: Floats,
    precision: float,
) -> float:
    def rank(predictions: Floats, truth: Floats) -> Floats:
        return assess(rule, loss, predictions, truth).rank

    own_units = callable(loss.spec) or isinstance(rule, MarketRule)
    return tie_tolerance(loss, target, weights, precision, rank if own_units else None)


def _freeze(
    opponent: NamedOpponent, data: Dataset, response: Response
) -> FixedOpponent:
    rows = np.arange(count_rows(data.X))
    try:
        X = data.testing(rows, rows, pairwise=False)
        values = respond(opponent.estimator, X, len(rows), response)
    except Exception as error:
        raise opponent_failed(opponent.name, repr(error)) from error
    return FixedOpponent(opponent.name, values, logged=False)


def _plan(opponents: Sequence[NamedOpponent], data: Dataset) -> list[Bundle]:
    """Return a bundle of one for each trained opponent."""
    bundles = []
    for number, each in enumerate(trained_only(opponents), start=1):
        try:
            bundles += plan(each.estimator, [{}], data, player=number)
        except Exception as error:
            raise opponent_failed(each.name, repr(error)) from error
    check_kernel(data.X, bundles, "An opponent")
    return bundles


def opponent_sampler(ours: Sampler, stream: int, size: float) -> Sampler:
    """Return an opponent's own stream of samples and seeds."""
    if ours.scheme is None and size != 1:
        wanted = "1 with resampling=None, where everyone trains on the same rows"
        raise BadArgument("opponent_data", wanted, size)
    return replace(ours, stream=stream, size=size)


def _mirror(options: MarketOptions, ours: Sampler) -> MirroredOpponent | None:
    if options.mirror is None:
        return None
    size = options.mirror_size
    # Our own fits serve, unless it has other data, or the same rows but its own seed.
    apart = options.mirror == "monopoly" and (size != 1 or ours.scheme is None)
    sampler = opponent_sampler(ours, 1, size) if apart else None
    return MirroredOpponent(options.mirror, int(options.n_opponents), sampler)
