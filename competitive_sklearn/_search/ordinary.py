"""The ordinary search: one fit per candidate and fold, scored as in `GridSearchCV`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from joblib.logger import short_format_time
from numpy.typing import NDArray

from .._engine.market import Customers, Market
from .._engine.progress import Hooks
from .._engine.tasks import BUNDLE_BYTES
from .._engine.workers import Task, Workers
from .._rules.responses import Floats
from .._rules.samples import Fold, Sampler
from .._seeds import left_to_chance
from .._sklearn_private import named_scorers
from ..paths.bundle import Bundle
from .evaluation import Evaluation, Record, Scoring, evaluate
from .inputs import SearchInputs
from .path_scores import can_score_by_path


@dataclass
class Ordinary:
    """All the ordinary fits of a search."""

    #: Candidate by candidate, and fold by fold within each.
    records: list[Record]
    paths: list[set[str]]
    #: (n_candidates, n_folds, n_outputs); NaN where a fit failed.
    losses: Floats
    #: By candidate: the tracebacks of its fits, and of its predictions or their loss.
    unfitted: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    unpredicted: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: By (candidate, fold's number), if they were kept.
    predictions: dict[tuple[int, int], Floats] = field(default_factory=dict)
    #: The candidates with some fit that is not a constant.
    varying: set[int] = field(default_factory=set)
    unplayable: str = ""

    def add(self, bundle: Bundle, fold: Fold, found: Evaluation) -> None:
        for position, index in enumerate(bundle.indices.tolist()):
            record = found.records[position]
            self.records[index * self.losses.shape[1] + fold.number] = record
            self.paths[index] |= found.paths
            self.losses[index, fold.number] = found.losses.get(position, np.nan)
            if record["fit_error"]:
                self.unfitted[index].append(record["fit_error"])
            if position in found.loss_errors:
                self.unpredicted[index].append(found.loss_errors[position])
            if position in found.predictions:
                self.predictions[index, fold.number] = found.predictions[position]
        self.varying.update(bundle.indices[found.varying].tolist())
        self.unplayable = self.unplayable or found.unplayable

    def predictions_at(
        self, folds: Sequence[Fold], played: NDArray[np.bool_] | None
    ) -> dict[tuple[int, int], Floats]:
        """Return the predictions of those test rows that are `played`."""
        if played is None:
            return self.predictions
        return {k: v[played[folds[k[1]].test]] for k, v in self.predictions.items()}


def fit_ordinarily(
    workers: Workers, search: Any, inputs: SearchInputs, hooks: Hooks
) -> Ordinary:
    """Fit and score every candidate on every fold."""
    folds, game, n_candidates = inputs.folds, inputs.game, len(inputs.candidates)
    scoring = Scoring(inputs.scorer, search.error_score, search.return_train_score)
    if workers.cache is not None:  # only a seeded fit can be checked
        scoring = replace(scoring, stored=True, sampler=Sampler(None, 0))
    held_out: list[Customers | None] = [None] * len(folds)
    n_outputs = width = 1
    if game:
        loss, seeds = game.market.loss, Sampler(None, game.player.sampler.entropy)
        scoring = replace(
            scoring, loss=loss, sampler=seeds, keep_predictions=game.racing
        )
        held_out = [_customers(game.market, fold) for fold in folds]
        n_outputs = 1 if callable(loss.spec) else loss.response.n_outputs
        width = loss.response.width
    n_rows = max(len(f.test) + scoring.on_train * len(f.train) for f in folds)
    bundles = _rebundle(inputs.bundles, scoring, bool(hooks), max(n_rows, 1) * width)
    jobs = [(bundle, fold) for bundle in bundles for fold in folds]

    def task(bundle: Bundle, fold: Fold) -> Task:
        number = int(bundle.indices[0]) * len(folds) + fold.number
        own_hooks = hooks.child("candidate-split-evaluation", task_id=number)
        args = (bundle, fold, held_out[fold.number], scoring, own_hooks)
        return Task(evaluate, args, len(bundle), cacheable=not hooks)

    ordinary = Ordinary(
        [{}] * (n_candidates * len(folds)),
        [set() for _ in range(n_candidates)],
        np.full((n_candidates, len(folds), n_outputs), np.nan),
    )
    results = workers.map(task(*job) for job in jobs)
    for (bundle, fold), found in zip(jobs, results, strict=True):
        ordinary.add(bundle, fold, found)
        for position, record in found.records.items() if search.verbose > 1 else ():
            params = inputs.candidates[bundle.indices[position]]
            where = f" {fold.number + 1}/{len(folds)}" if search.verbose > 2 else ""
            line = _describe(params, record, search.verbose > 2)
            workers.progress.say(f"[CV{where}] END {line}")
    return ordinary


def _customers(market: Market, fold: Fold) -> Customers:
    """Return a fold's customers. If none of its rows has a label, its loss is 0."""
    everyone = market.customers
    if market.played is not None and not everyone.weights[fold.test].any():
        return Customers(everyone.truth[fold.test], everyone.weights[fold.test])
    return everyone.at(fold.test)


def _rebundle(
    bundles: Sequence[Bundle], scoring: Scoring, reported: bool, n_values: int
) -> list[Bundle]:
    """Split up the bundles whose path cannot give the ordinary scores, or is too large."""
    # With train scores or several metrics, GridSearchCV reads the same rows again.
    rereads = scoring.on_train or named_scorers(scoring.scorer)
    found: list[Bundle] = []
    for bundle in bundles:
        # Seed only what GridSearchCV leaves to chance: LightGBM's None is a fixed seed.
        if scoring.sampler:
            unseeded = left_to_chance(bundle.unseeded, bundle.estimator)
            bundle = replace(bundle, unseeded=unseeded)
        if reported:
            found += bundle.unbundled("the search has callbacks")
        elif rereads and bundle.works_in_place:
            found += bundle.unbundled("a step overwrites rows that are scored again")
        elif not can_score_by_path(bundle, scoring.scorer):
            found += bundle.unbundled("the scorer needs the fitted estimator")
        else:
            found += bundle.split(BUNDLE_BYTES // (8 * n_values))
    return found


def _describe(params: dict[str, Any], record: Record, with_scores: bool) -> str:
    """Word one ordinary fit for the log."""
    parts = [", ".join(f"{name}={params[name]}" for name in sorted(params)) + ";"]
    if with_scores:
        test, train = record["test_scores"], record.get("train_scores")
        for name in sorted(test) if isinstance(test, dict) else [None]:
            own = [s[name] if isinstance(s, dict) else s for s in (train, test)]
            text = f"{own[1]:.3f}"
            if train is not None:
                text = f"(train={own[0]:.3f}, test={text})"
            parts.append(f"{name or 'score'}={text}")
    seconds = record["fit_time"] + record["score_time"]
    return " ".join([*parts, f"total time={short_format_time(seconds)}"])
