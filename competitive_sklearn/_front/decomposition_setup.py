"""From a decomposition's arguments to a `Study`, before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.model_selection import (
    GroupKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._engine.cache import open_memory
from .._engine.decomposer import Study
from .._engine.sources import Generated, Resampled
from .._rules.responses import Indices
from .._rules.samples import SCHEMES, Fold, Sampler
from .._rules.tallies import N_BATCHES, Tally
from .._sklearn_private import count_rows, cut_parameters
from ..paths.dataset import Dataset
from ..paths.planning import plan
from .arguments import (
    BadArgument,
    check_kernel,
    check_n_resamples,
    check_option,
    check_rows,
    check_target,
    check_weights,
    draw_entropy,
)
from .decomposition_targets import (
    check_loss,
    read_targets,
    read_truth,
    set_up_loss,
)
from .labels import check_classes, check_index, check_outputs
from .limits import check_bytes, check_count
from .rivals import check_can_play, holds_classes
from .routing import route_params
from .schemes import choose_scheme
from .splits import prepare_for_sampling, split_rows


@dataclass(frozen=True)
class Call:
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
    def of(cls, arguments: Mapping[str, Any]) -> "Call":
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    @property
    def test_set(self) -> tuple[Any, Any]:
        return (self.X, self.y) if self.X_test is None else (self.X_test, self.y_test)


def tested_rows(folds: Sequence[Fold]) -> Indices:
    return np.sort(np.concatenate([fold.test for fold in folds]))


def set_up_study(
    call: Call, candidates: Sequence[dict[str, Any]], strict: bool
) -> tuple[Call, Dataset, Study]:
    """Return the call with its data checked or generated, and the work to be done."""
    _check_options(call)
    entropy = draw_entropy(call.random_state)
    generated = None
    if call.generate is not None:
        generated = Generated(call.generate, int(call.n_samples), entropy)
        call = _with_generated_data(call, generated)
    call = _with_checked_data(call)
    target = check_target(call.y)
    X_test, y_test = call.test_set
    observed = target if call.X_test is None else None
    if call.y_test is not None:
        observed = check_target(y_test, "y_test")
        check_outputs(y_test, "y_test", call.y)
    tested = {"X" if call.X_test is None else "X_test": X_test}
    check_index(call.truth, "truth", **tested)
    check_index(call.noise_variance, "noise_variance", **tested)
    check_outputs(call.noise_variance, "noise_variance", call.y)
    truth = read_truth(call.truth, X_test, count_rows(X_test), call.y)

    params = dict(call.params or {})
    if call.groups is not None:
        params["groups"] = call.groups
    params = cut_parameters(call.X, params)
    weights = check_weights(params.get("sample_weight"), len(target))
    if call.test_weight is not None or call.X_test is not None:
        weights = check_weights(call.test_weight, count_rows(X_test), "test_weight")
    row_groups = params.get("groups")
    check_rows(call.X, row_groups, ("X", "groups"))
    cv = _splitter(call, row_groups)
    fit_params, split_params = route_params(call.estimator, cv, params)

    data = Dataset(call.X, call.y, (fit_params,), X_test=call.X_test)
    groups = plan(call.estimator, candidates, data)
    if generated and any(group.pairwise for group in groups):
        raise ValueError("generate cannot serve an estimator of a precomputed kernel.")
    check_kernel(call.X, groups)
    estimators = [group.estimator for group in groups]
    classifier = holds_classes(estimators, target)
    others = {"y_test": None if call.X_test is None else observed, "truth": truth}
    loss = set_up_loss(call.loss, classifier, target, others)
    check_classes(call.truth, "truth", loss.response)
    for estimator in estimators:
        check_can_play(estimator, "estimator", loss)

    if call.X_test is None:
        folds = _cross_fitting(split_rows(cv, call.X, call.y, classifier, split_params))
    else:
        folds = [Fold(0, np.arange(len(target)), np.arange(len(weights)))]
    targets = read_targets(
        loss, observed, truth, call.noise_variance, weights, tested_rows(folds)
    )
    n_train = max(len(fold.train) for fold in folds)
    scheme = choose_scheme(call.resampling, groups, n_train, "bootstrap")
    if not generated:
        labels = target if classifier or loss.response.kind != "value" else None
        folds = prepare_for_sampling(
            folds, call.X, labels, row_groups, groups, call.X_test
        )
    study = Study(
        loss,
        targets,
        folds,
        groups,
        generated or Resampled(Sampler(scheme, entropy)),
        int(call.n_resamples),
        bool(call.keep_predictions),
        strict,
    )
    _check_size(study)
    return call, data, study


def _check_options(call: Call) -> None:
    if isinstance(call.estimator, type) or not hasattr(call.estimator, "fit"):
        raise BadArgument("estimator", "an estimator with fit", call.estimator)
    check_loss(call.loss)
    check_option("resampling", call.resampling, ["auto", *SCHEMES, None])
    check_n_resamples(call.n_resamples, least=2)
    open_memory(call.memory)
    if not isinstance(call.params, Mapping | None):
        raise BadArgument("params", "a dict of fit parameters", call.params)
    if not isinstance(call.keep_predictions, bool | np.bool_):
        raise BadArgument("keep_predictions", "True or False", call.keep_predictions)
    if call.X_test is None and call.y_test is not None:
        raise ValueError("y_test was given without X_test.")
    known = call.truth is not None and call.noise_variance is not None
    if call.X_test is not None and call.y_test is None and not known:
        raise ValueError("X_test needs y_test, or else both truth and noise_variance.")
    if call.X_test is not None and call.cv is not None:
        raise ValueError("Give X_test or cv, not both: each says which rows to test.")
    if call.generate is None:
        if call.X is None:
            raise ValueError("Give X and y, or a function that draws them as generate.")
        if call.n_samples is not None:
            raise ValueError("n_samples is the size of what generate draws; give both.")
        return
    if not callable(call.generate):
        raise BadArgument("generate", "a function of (n_samples, rng)", call.generate)
    unused = [n for n in ("X", "y", "cv", "groups") if getattr(call, n) is not None]
    if unused or call.resampling != "auto":
        name = unused[0] if unused else "resampling"
        raise ValueError(f"generate draws the training sets, so {name} has no use.")
    for name in ("n_samples", "n_test"):
        size = getattr(call, name)
        if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < 1:
            raise BadArgument(name, "a positive integer", size)
        check_bytes(16 * int(size), f"Lower {name}.")


def _with_generated_data(call: Call, generated: Generated) -> Call:
    """Let the first training set stand for them all, and draw a test set if need be."""
    X, y, _ = generated.training_set(0)
    check_target(y, "y from generate")
    if call.X_test is not None:
        return replace(call, X=X, y=y)
    if not (call.truth is None or callable(call.truth)):
        raise ValueError(
            "truth must be a function when generate draws the test points."
        )
    X_test, y_test = generated.test_set(int(call.n_test))
    return replace(call, X=X, y=y, X_test=X_test, y_test=y_test)


def _with_checked_data(call: Call) -> Call:
    X, y = check_rows(call.X, call.y)
    if call.X_test is None:
        return replace(call, X=X, y=y)
    X_test, y_test = check_rows(call.X_test, call.y_test, ("X_test", "y_test"))
    # An estimator that picks columns by name, or takes sequences, may accept a change.
    if all(isinstance(each, np.ndarray) or issparse(each) for each in (X, X_test)) and (
        X.shape[1:] != X_test.shape[1:]
    ):
        raise ValueError(
            f"X_test has shape {X_test.shape}, but its rows must be like those of X, "
            f"which has shape {X.shape}."
        )
    return replace(call, X=X, y=y, X_test=X_test, y_test=y_test)


def _splitter(call: Call, row_groups: Any) -> Any:
    """Return the splitter; a mere number of folds keeps each group in one of them."""
    if call.X_test is not None:
        return None
    classifier = holds_classes([call.estimator], check_target(call.y))
    cv = check_cv(call.cv, call.y, classifier=classifier)
    if row_groups is None or not isinstance(call.cv, Integral | None):
        return cv
    kind = StratifiedGroupKFold if isinstance(cv, StratifiedKFold) else GroupKFold
    return kind(cv.n_splits)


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


def _check_size(study: Study) -> None:
    remedy = "Use fewer test points or parameter values."
    check_count(
        study.n_fits, "fits", "Use fewer resamples, splits or parameter values."
    )
    n_rows, width = study.targets.reference.shape
    per_row = np.prod(Tally.shape(study.loss, study.targets)[1:])
    sums = (N_BATCHES + 2) * per_row * max(len(fold.test) for fold in study.folds)
    numbers = float(sums) + n_rows * (4 * width + 8)
    if study.keep_predictions:
        numbers += 2.0 * study.n_resamples * n_rows * width
        remedy = "Lower n_resamples, or do without keep_predictions."
    check_bytes(8 * (study.n_candidates * numbers + 4 * float(sums)), remedy)
