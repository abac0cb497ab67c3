"""From a decomposition's arguments to the work to be done, before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._engine.cache import open_memory
from .._engine.generated import Generated
from .._engine.player import Player
from .._exceptions import BadArgument
from .._inputs.alignment import check_classes, check_index, check_outputs
from .._inputs.checks import (
    check_kernel,
    check_n_resamples,
    check_option,
    check_rows,
    check_target,
    check_weights,
    draw_entropy,
)
from .._inputs.estimators import (
    check_can_play,
    check_estimates_target,
    holds_classes,
    unlabelled,
)
from .._inputs.folds import keeping_groups, prepare_for_sampling, split_rows
from .._inputs.generated import check_generate
from .._inputs.limits import check_size
from .._inputs.routing import route_params
from .._inputs.schemes import choose_scheme
from .._rules.halves import HALVES, HalfSampler
from .._rules.responses import Indices
from .._rules.samples import SCHEMES, Fold, Sampler
from .._sklearn_private import count_rows, cut_parameters
from ..paths.dataset import Dataset
from ..paths.planning import plan
from .decomposer import DecompositionInputs
from .tallies import N_BATCHES, Tally
from .targets import check_loss, read_targets, read_truth, set_up_loss


@dataclass(frozen=True)
class Arguments:
    """The arguments that the decomposition and the curve share."""

    estimator: Any
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    cv: Any
    loss: Any
    resampling: Any
    n_resamples: Any
    truth: Any
    noise_variance: Any
    generate: Any
    n_samples: Any
    n_test: Any
    groups: Any
    params: Any
    test_weight: Any
    keep_predictions: Any
    n_jobs: Any
    random_state: Any
    memory: Any
    verbose: Any

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Arguments":
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    @property
    def test_set(self) -> tuple[Any, Any]:
        return (self.X, self.y) if self.X_test is None else (self.X_test, self.y_test)


def tested_rows(folds: Sequence[Fold]) -> Indices:
    return np.sort(np.concatenate([fold.test for fold in folds]))


def prepare(
    arguments: Arguments, candidates: Sequence[dict[str, Any]], strict: bool
) -> tuple[Arguments, Dataset, DecompositionInputs]:
    """Return the arguments with their data checked or generated, and the work to be done."""
    _check_options(arguments)
    entropy = draw_entropy(arguments.random_state)
    generated = None
    if arguments.generate is not None:
        generated = Generated(arguments.generate, int(arguments.n_samples), entropy)
        arguments = _with_generated_data(arguments, generated)
    arguments = _with_checked_data(arguments)
    target = check_target(arguments.y)
    X_test, y_test = arguments.test_set
    observed = target if arguments.X_test is None else None
    if arguments.y_test is not None:
        observed = check_target(y_test, "y_test")
        check_outputs(y_test, "y_test", arguments.y)
    tested = {"X" if arguments.X_test is None else "X_test": X_test}
    check_index(arguments.truth, "truth", **tested)
    check_index(arguments.noise_variance, "noise_variance", **tested)
    check_outputs(arguments.noise_variance, "noise_variance", arguments.y)
    truth = read_truth(arguments.truth, X_test, count_rows(X_test), arguments.y)

    params = dict(arguments.params or {})
    if arguments.groups is not None:
        params["groups"] = arguments.groups
    params = cut_parameters(arguments.X, params)
    weights = check_weights(params.get("sample_weight"), len(target))
    if arguments.test_weight is not None or arguments.X_test is not None:
        weights = check_weights(
            arguments.test_weight, count_rows(X_test), "test_weight"
        )
    groups = params.get("groups")
    check_rows(arguments.X, groups, ("X", "groups"))
    cv = _splitter(arguments, groups)
    fit_params, split_params = route_params(arguments.estimator, cv, params)

    data = Dataset(arguments.X, arguments.y, (fit_params,), X_test=arguments.X_test)
    bundles = plan(arguments.estimator, candidates, data)
    if generated and any(bundle.pairwise for bundle in bundles):
        raise ValueError("generate cannot serve an estimator of a precomputed kernel.")
    check_kernel(arguments.X, bundles)
    estimators = [bundle.estimator for bundle in bundles]
    for estimator in estimators:
        check_estimates_target(estimator)
    classifier = holds_classes(estimators, target)
    others = {"y_test": None if arguments.X_test is None else observed, "truth": truth}
    loss = set_up_loss(arguments.loss, estimators, target, others)
    check_classes(arguments.truth, "truth", loss.response)
    for estimator in estimators:
        check_can_play(estimator, "estimator", loss)

    if arguments.X_test is None:
        check = partial(check_size, "Use a cv with fewer splits.")
        splits = split_rows(
            cv, arguments.X, arguments.y, classifier, split_params, check
        )
        folds = _cross_fitting(splits)
    else:
        folds = [Fold(0, np.arange(len(target)), np.arange(len(weights)))]
    if observed is not None and (blank := unlabelled(estimators, observed)).any():
        folds = [
            replace(f, test=f.test[~blank[f.test]])
            for f in folds
            if not blank[f.test].all()
        ]
    targets = read_targets(
        loss, observed, truth, arguments.noise_variance, weights, tested_rows(folds)
    )
    n_train = max(len(fold.train) for fold in folds)
    scheme = choose_scheme(arguments.resampling, bundles, n_train, "bootstrap")
    if scheme == HALVES and not loss.squared:
        wanted = "other than 'halves' for the zero-one loss, which they cannot correct"
        raise BadArgument("resampling", wanted, scheme)
    # Who sets the noise apart wants a bias that is free of the sample's own noise too.
    known = arguments.truth is not None or arguments.noise_variance is not None
    if arguments.resampling == "auto" and known and loss.squared:
        scheme = HALVES
    sampler, n_resamples = (
        generated or Sampler(scheme, entropy),
        int(arguments.n_resamples),
    )
    if not generated:
        if scheme == HALVES:
            sampler = HalfSampler("subsample", entropy)
            n_resamples += n_resamples % 2
        labels = target if classifier or loss.response.kind != "value" else None
        folds = prepare_for_sampling(
            folds, arguments.X, labels, groups, bundles, arguments.X_test
        )
    player = Player("estimator", bundles, sampler, len(candidates), strict)
    keep = bool(arguments.keep_predictions)
    inputs = DecompositionInputs(loss, targets, folds, player, n_resamples, keep)
    _check_size(inputs)
    player = player.proved(data, folds, loss.response)  # once for all the folds
    return arguments, data, replace(inputs, player=player)


def _check_options(arguments: Arguments) -> None:
    if isinstance(arguments.estimator, type) or not hasattr(arguments.estimator, "fit"):
        raise BadArgument("estimator", "an estimator with fit", arguments.estimator)
    check_loss(arguments.loss)
    check_option("resampling", arguments.resampling, ["auto", *SCHEMES, HALVES, None])
    check_n_resamples(arguments.n_resamples, least=2)
    open_memory(arguments.memory)
    if not isinstance(arguments.params, Mapping | None):
        raise BadArgument("params", "a dict of fit parameters", arguments.params)
    if not isinstance(arguments.keep_predictions, bool | np.bool_):
        raise BadArgument(
            "keep_predictions", "True or False", arguments.keep_predictions
        )
    if arguments.X_test is None and arguments.y_test is not None:
        raise ValueError("y_test was given without X_test.")
    known = arguments.truth is not None and arguments.noise_variance is not None
    if arguments.X_test is not None and arguments.y_test is None and not known:
        raise ValueError("X_test needs y_test, or else both truth and noise_variance.")
    if arguments.X_test is not None and arguments.cv is not None:
        raise ValueError("Give X_test or cv, not both: each says which rows to test.")
    check_generate(vars(arguments), ["cv", "groups"])


def _with_generated_data(arguments: Arguments, generated: Generated) -> Arguments:
    """Let the first training set stand for them all, and draw a test set if need be."""
    X, y, _ = generated.training_set(0, 0)
    check_target(y, "y from generate")
    if arguments.X_test is not None:
        return replace(arguments, X=X, y=y)
    if not (arguments.truth is None or callable(arguments.truth)):
        raise ValueError(
            "truth must be a function when generate draws the test points."
        )
    X_test, y_test = generated.test_set(int(arguments.n_test))
    return replace(arguments, X=X, y=y, X_test=X_test, y_test=y_test)


def _with_checked_data(arguments: Arguments) -> Arguments:
    X, y = check_rows(arguments.X, arguments.y)
    if arguments.X_test is None:
        return replace(arguments, X=X, y=y)
    X_test, y_test = check_rows(
        arguments.X_test, arguments.y_test, ("X_test", "y_test")
    )
    # An estimator that picks columns by name, or takes sequences, may accept a change.
    if all(isinstance(each, np.ndarray) or issparse(each) for each in (X, X_test)) and (
        X.shape[1:] != X_test.shape[1:]
    ):
        raise ValueError(
            f"X_test has shape {X_test.shape}, but its rows must be like those of X, "
            f"which has shape {X.shape}."
        )
    return replace(arguments, X=X, y=y, X_test=X_test, y_test=y_test)


def _splitter(arguments: Arguments, groups: Any) -> Any:
    if arguments.X_test is not None:
        return None
    classifier = holds_classes([arguments.estimator], check_target(arguments.y))
    return keeping_groups(arguments.cv, arguments.y, classifier, groups)


def _cross_fitting(folds: Sequence[Fold]) -> list[Fold]:
    if not folds or not all(len(fold.train) and len(fold.test) for fold in folds):
        raise ValueError("cv must give splits, each with training rows and test rows.")
    if not np.diff(tested_rows(folds)).all():
        raise ValueError(
            "cv tests some rows more than once, but a point has one decomposition. Use "
            "splits whose test rows do not overlap, such as KFold(shuffle=True)."
        )
    if any(np.isin(fold.test, fold.train).any() for fold in folds):
        raise ValueError(
            "cv tests rows that it also trains on. To measure fits on their own training "
            "rows, give those as X_test."
        )
    return list(folds)


def _check_size(inputs: DecompositionInputs) -> None:
    remedy = "Use fewer resamples, splits, test points or parameter values."
    n_rows, width = inputs.targets.reference.shape
    per_row = np.prod(Tally.shape(inputs.loss, inputs.targets)[1:], dtype=float)
    sums = (N_BATCHES + 2) * per_row * max(len(fold.test) for fold in inputs.folds)
    numbers = sums + n_rows * (4 * width + 8)
    if inputs.keep_predictions:
        numbers += 2.0 * inputs.n_resamples * n_rows * width
        remedy = "Lower n_resamples, or do without keep_predictions."
    check_size(
        remedy,
        n_splits=len(inputs.folds),
        n_candidates=inputs.player.n_candidates,
        n_resamples=inputs.n_resamples,
        n_predictions=inputs.player.n_candidates * numbers + 4 * sums,
    )
