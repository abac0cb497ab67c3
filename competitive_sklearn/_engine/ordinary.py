"""The ordinary search: one fit per candidate and fold, scored as in `GridSearchCV`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from traceback import format_exc
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._rules.losses import Loss
from .._rules.responses import Floats, Indices
from .._rules.samples import Fold, Sample, Sampler
from .._seeds import left_to_chance
from .._sklearn_private import call_scorer, cut_parameters, named_scorers
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from ..paths.fitting import GENERIC, fit_linear, fit_path, respond
from ..paths.ridge import apply_coefficients
from .contest import Customers
from .fits import GROUP_BYTES
from .path_scores import can_score_by_path, score_by_path
from .progress import Hooks
from .workers import Task, Workers

#: One fit's times, scores and "fit_error", under the keys that scikit-learn tabulates.
#: In a game it also has the mean "loss" or, in its place, a "loss_error".
Record = dict[str, Any]


@dataclass(frozen=True)
class Scoring:
    """What to find out about each fit."""

    scorer: Any
    error_score: float | str
    on_train: bool
    #: The game's loss, if there is a game.
    loss: Loss | None = None
    #: Seeds the estimators that have no seed.
    sampler: Sampler | None = None


@dataclass
class Evaluation:
    """A group's ordinary fits on one fold, by position in the group."""

    records: dict[int, Record] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)

    @property
    def failed(self) -> bool:
        return any(
            record["fit_error"]
            or "loss_error" in record
            or _has_nan(record["test_scores"])
            for record in self.records.values()
        )


def _has_nan(scores: Any) -> bool:
    return bool(
        np.isnan([*scores.values()] if isinstance(scores, dict) else scores).any()
    )


def evaluate(
    workers: Workers,
    groups: Sequence[Group],
    folds: Sequence[Fold],
    customers: Customers | None,
    scoring: Scoring,
    hooks: Hooks,
) -> Iterator[tuple[Group, Fold, Evaluation]]:
    """Fit and score every group on every fold."""
    width = 1 if customers is None else customers.truth.shape[1]
    n_rows = max(len(f.test) + scoring.on_train * len(f.train) for f in folds)
    units: list[Group] = []
    if scoring.sampler:  # a fit that GridSearchCV would repeat exactly keeps its seed
        groups = [
            replace(each, unseeded=left_to_chance(each.unseeded, each.estimator))
            for each in groups
        ]
    # GridSearchCV then scores rows that the fit, or an earlier metric, has already read.
    rereads = scoring.on_train or named_scorers(scoring.scorer)
    for group in groups:
        spoilt = rereads and group.works_in_place
        if not (hooks or spoilt) and can_score_by_path(group, scoring.scorer):
            units += group.split(GROUP_BYTES // (8 * max(n_rows, 1) * width))
        else:
            units += [replace(single, path=None) for single in group.split(1)]
    jobs = [(group, fold) for group in units for fold in folds]
    held_out = [customers and customers.at(fold.test) for fold in folds]

    def task(group: Group, fold: Fold) -> Task:
        number = int(group.indices[0]) * len(folds) + fold.number
        own_hooks = hooks.child("candidate-split-evaluation", task_id=number)
        args = (group, fold, held_out[fold.number], scoring, own_hooks)
        return Task(_evaluate, args, len(group), cacheable=not hooks)

    results = workers.map(task(*job) for job in jobs)
    for (group, fold), evaluation in zip(jobs, results, strict=True):
        yield group, fold, evaluation


def _evaluate(
    data: Dataset,
    group: Group,
    fold: Fold,
    customers: Customers | None,
    scoring: Scoring,
    hooks: Hooks,
) -> Evaluation:
    sample = scoring.sampler.draw(fold, 0) if scoring.sampler else Sample(fold.train)
    result = Evaluation()
    if group.path is not None:
        # Whatever goes wrong, the generic fits will give the estimator's own answer.
        with suppress(Exception):
            result = _evaluate_by_path(data, group, fold, customers, scoring, sample)
    for position in range(len(group)):
        if position in result.records:
            continue
        model = group.build(sample.seed, position)
        record = _fit_and_score(model, data, group, fold, scoring, hooks)
        result.records[position] = record
        result.paths.add(GENERIC)
        if scoring.loss and customers and not record["fit_error"]:
            try:
                # Scoring may have transformed its own copy of these rows in place.
                X = data.testing(fold.test, fold.train, group.pairwise)
                values = respond(model, X, len(fold.test), scoring.loss.response)
                loss = float(_mean_loss(scoring.loss, values, customers))
                if not np.isfinite(loss):
                    raise ValueError(f"The mean loss on the test rows is {loss}.")
                record["loss"] = loss
            except Exception:
                if scoring.error_score == "raise":
                    raise
                record["loss_error"] = format_exc()
    return result


def _mean_loss(loss: Loss, predictions: Floats, customers: Customers) -> Floats:
    return loss(predictions, customers.truth) @ customers.weights


def _evaluate_by_path(
    data: Dataset,
    group: Group,
    fold: Fold,
    customers: Customers | None,
    scoring: Scoring,
    sample: Sample,
) -> Evaluation:
    """Evaluate the candidates that the path is sure of; each gets an equal time."""
    assert group.path is not None
    start = time.perf_counter()
    coefficients = fit_linear(group, data, [sample]) if group.linear else None
    path = group.path if group.linear else fit_path(group, data, sample, exact=True)
    fitted = time.perf_counter()

    def output(rows: Indices, method: str) -> tuple[NDArray[Any], Any]:
        if coefficients is not None:
            return apply_coefficients(coefficients[:, 0], data.design(rows)), None
        values = getattr(path, method)(data.testing(rows, fold.train, group.pairwise))
        return np.asarray(values), getattr(path, "classes_", None)

    score = partial(score_by_path, group=group, scorer=scoring.scorer, data=data)
    on_test = cache(partial(output, fold.test))
    found: dict[str, Any] = {"test_scores": score(on_test, rows=fold.test)}
    common = {
        "fit_time": (fitted - start) / len(group),
        "score_time": (time.perf_counter() - fitted) / len(group),
        "fit_error": None,
    }
    if scoring.on_train:
        found["train_scores"] = score(
            cache(partial(output, fold.train)), rows=fold.train
        )
    if scoring.loss and customers:
        response = scoring.loss.response
        values, classes = on_test(response.method)
        encoded = response.encode(values, (len(group), len(fold.test)), classes)
        losses = _mean_loss(scoring.loss, encoded, customers)
        found["loss"] = [v if np.isfinite(v) else None for v in losses.tolist()]
    records = {
        position: common | {key: values[position] for key, values in found.items()}
        for position in range(len(group))
        if all(values[position] is not None for values in found.values())
    }
    return Evaluation(records, {path.name} if records else set())


def _fit_and_score(
    model: Any, data: Dataset, group: Group, fold: Fold, scoring: Scoring, hooks: Hooks
) -> Record:
    """Fit `model` on the fold, and score it."""
    start = time.perf_counter()
    X, y, params = data.training(fold.train, group.pairwise)
    X_test = data.testing(fold.test, fold.train, group.pairwise)
    sides = {"test_scores": (X_test, fold.test)}
    if scoring.on_train:
        sides["train_scores"] = (X, fold.train)
    record: Record = {"fit_error": None, "score_time": 0.0}
    try:
        with hooks.task(model, X, y, params):
            model.fit(*([X] if y is None else [X, y]), **params)
    except Exception:
        if scoring.error_score == "raise":
            raise
        record["fit_error"] = format_exc()
    fitted = time.perf_counter()
    record["fit_time"] = fitted - start
    scorer, error_score = scoring.scorer, scoring.error_score
    for key, (features, rows) in sides.items():
        if record["fit_error"]:
            names = named_scorers(scorer)
            record[key] = dict.fromkeys(names, error_score) if names else error_score
            continue
        params = cut_parameters(data.X, data.score_params, rows)
        targets = data.targets(rows)
        record[key] = call_scorer(model, features, targets, scorer, params, error_score)
        if key == "test_scores":
            record["score_time"] = time.perf_counter() - fitted
    return record
