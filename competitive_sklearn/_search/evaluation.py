"""One task of the ordinary search: fit a bundle on a fold, and score it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from traceback import format_exc
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.market import Customers
from .._engine.progress import Hooks
from .._exceptions import Unplayable
from .._rules.losses import Loss
from .._rules.responses import Floats, Indices, dense
from .._rules.samples import Fold, Sample, Sampler
from .._sklearn_private import call_scorer, cut_parameters, named_scorers
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.fitting import fit_linear, fit_path
from ..paths.predictions import varies
from ..paths.reasons import GENERIC, UNSURE, because
from ..paths.ridge import apply_coefficients
from .metrics import known_metric
from .path_scores import Responder, score_by_path

#: One fit's times, scores and "fit_error", under the keys that scikit-learn tabulates.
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
    #: Whether a race will want the predictions.
    keep_predictions: bool = False
    #: Whether the results go to a `memory`.
    stored: bool = False


@dataclass
class Evaluation:
    """A bundle's ordinary fits on one fold, by position in the bundle."""

    records: dict[int, Record] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)
    #: In a game: each output's mean loss or, in its place, a traceback.
    losses: dict[int, Floats] = field(default_factory=dict)
    loss_errors: dict[int, str] = field(default_factory=dict)
    predictions: dict[int, Floats] = field(default_factory=dict)
    #: For a `memory` to check, since a changed model may keep its accuracy on one fold.
    raw_outputs: list[Any] = field(default_factory=list)
    #: Those that do not predict a constant.
    varying: list[int] = field(default_factory=list)
    #: Why some predictions are of no use in any game.
    unplayable: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.loss_errors) or any(
            record["fit_error"] or _has_nan(record["test_scores"])
            for record in self.records.values()
        )


def _has_nan(scores: Any) -> bool:
    return bool(
        np.isnan([*scores.values()] if isinstance(scores, dict) else scores).any()
    )


def evaluate(
    data: Dataset,
    bundle: Bundle,
    fold: Fold,
    customers: Customers | None,
    scoring: Scoring,
    hooks: Hooks,
) -> Evaluation:
    sample = scoring.sampler.draw(fold, 0) if scoring.sampler else Sample(fold.train)
    result = Evaluation()
    if bundle.path is not None:
        try:
            result = _evaluate_by_path(data, bundle, fold, customers, scoring, sample)
        except Exception as error:  # the generic fits give the estimator's own answer
            result.paths |= because(error)
    result.paths |= because(bundle.reason)
    for position in range(len(bundle)):
        if position in result.records:
            continue
        model, single = bundle.build(sample.seed, position), bundle.take([position])
        on_test = cache(partial(_own_output, model, data, single, fold))
        record = _fit_and_score(model, data, single, fold, scoring, hooks, on_test)
        result.records[position] = record
        result.paths.add(GENERIC)
        if scoring.stored and not record["fit_error"]:
            result.raw_outputs += _raw_outputs(model, data, bundle, fold)
        if scoring.loss and customers and not record["fit_error"]:
            try:
                if not _keep_losses(result, {0: position}, on_test, customers, scoring):
                    raise ValueError(
                        "It predicted NaN or infinity, or its mean loss is not finite."
                    )
            except Unplayable as error:
                result.loss_errors[position] = result.unplayable = str(error)
            except Exception:
                if scoring.error_score == "raise":
                    raise
                result.loss_errors[position] = format_exc()
    return result


def _own_output(
    model: Any, data: Dataset, bundle: Bundle, fold: Fold, method: str
) -> tuple[Any, Any]:
    """Return a model's output on the test rows as a path would, and its classes."""
    output = getattr(model, method)(
        data.testing(fold.test, fold.train, bundle.pairwise)
    )
    if method == "predict_proba" and isinstance(output, list):  # one for each output
        return [each[None] for each in output], model.classes_
    return dense(output)[None], getattr(model, "classes_", None)


def _keep_losses(
    result: Evaluation,
    positions: dict[int, int],
    on_test: Responder,
    customers: Customers,
    scoring: Scoring,
) -> list[int]:
    """Keep the losses of some rows of the output, each under its candidate's position.

    Returns the positions whose predictions and losses are finite.
    """
    assert scoring.loss is not None
    response = scoring.loss.response
    values, classes = on_test(response.method)
    n_candidates = len(values[0] if isinstance(values, list) else values)
    encoded = response.encode(values, (n_candidates, len(customers.truth)), classes)
    losses = scoring.loss.by_output(encoded, customers.truth, customers.weights)
    finite = np.isfinite(losses.sum(axis=1) + encoded.sum(axis=(1, 2)))
    kept = {position: row for row, position in positions.items() if finite[row]}
    result.losses |= {position: losses[row] for position, row in kept.items()}
    unequal = varies(encoded)
    result.varying += [position for position, row in kept.items() if unequal[row]]
    if scoring.keep_predictions:
        result.predictions |= {position: encoded[row] for position, row in kept.items()}
    return list(kept)


def _evaluate_by_path(
    data: Dataset,
    bundle: Bundle,
    fold: Fold,
    customers: Customers | None,
    scoring: Scoring,
    sample: Sample,
) -> Evaluation:
    """Evaluate the candidates that the path is sure of; each gets an equal time."""
    assert bundle.path is not None
    assert bundle.proved
    result, path = Evaluation(), bundle.path
    start = time.perf_counter()
    coefficients = fit_linear(bundle, data, [sample]) if bundle.linear else None
    if not bundle.linear:
        path = fit_path(bundle, data, sample, True, result.paths)
    fitted = time.perf_counter()

    def output(rows: Indices, method: str) -> tuple[NDArray[Any], Any]:
        if coefficients is not None:
            return apply_coefficients(coefficients[:, 0], data.design(rows)), None
        values = getattr(path, method)(data.testing(rows, fold.train, bundle.pairwise))
        return np.asarray(values), getattr(path, "classes_", None)

    score = partial(score_by_path, bundle=bundle, scorer=scoring.scorer, data=data)
    on_test = cache(partial(output, fold.test))
    found: dict[str, Any] = {"test_scores": score(on_test, rows=fold.test)}
    common = {
        "fit_time": (fitted - start) / len(bundle),
        "score_time": (time.perf_counter() - fitted) / len(bundle),
        "fit_error": None,
    }
    if scoring.on_train:
        found["train_scores"] = score(
            cache(partial(output, fold.train)), rows=fold.train
        )
    sure = [
        p for p in range(len(bundle)) if all(v[p] is not None for v in found.values())
    ]
    if scoring.loss and customers:
        sure = _keep_losses(result, {p: p for p in sure}, on_test, customers, scoring)
    for position in sure:
        result.records[position] = common | {k: v[position] for k, v in found.items()}
        result.paths.add(path.name)
    if scoring.stored:
        linear = coefficients is not None
        result.raw_outputs = (
            [coefficients] if linear else _raw_outputs(path, data, bundle, fold)
        )
    if len(sure) < len(bundle):
        result.paths |= because(UNSURE)
    return result


def _raw_outputs(model: Any, data: Dataset, bundle: Bundle, fold: Fold) -> list[Any]:
    """Return whatever a fitted model or path can predict for the first test rows."""
    found = []
    for method in ("decision_function", "predict_proba", "predict"):
        with suppress(Exception):
            X = data.testing(fold.test[:100], fold.train, bundle.pairwise)
            found.append(np.asarray(getattr(model, method)(X)))
    return found


def _fit_and_score(
    model: Any,
    data: Dataset,
    bundle: Bundle,
    fold: Fold,
    scoring: Scoring,
    hooks: Hooks,
    on_test: Responder,
) -> Record:
    """Fit `model` on the fold, and score it."""
    start = time.perf_counter()
    X, y, params = data.training(fold.train, bundle.pairwise)
    X_test = data.testing(fold.test, fold.train, bundle.pairwise)
    sides = {"test_scores": (X_test, fold.test)}
    if scoring.on_train:
        sides["train_scores"] = (X, fold.train)
    record: Record = {"fit_error": None, "score_time": 0.0}
    try:
        with hooks.at(data.X, fold.train).task(model, X, y):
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
        score = None
        # The game needs the test predictions too, so they are made once for both.
        if scoring.loss and key == "test_scores" and known_metric(scorer, model):
            with suppress(Exception):  # the scorer will fail in its own way
                (score,) = score_by_path(on_test, bundle, scorer, data, rows)
        if score is None:
            params = cut_parameters(data.X, data.score_params, rows)
            targets = data.targets(rows)
            score = call_scorer(model, features, targets, scorer, params, error_score)
        record[key] = score
        if key == "test_scores":
            record["score_time"] = time.perf_counter() - fitted
    return record
