"""The `fit` that both competitive searches share."""

import time
from typing import Any, Self

import pandas as pd
from joblib.logger import short_format_time
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .. import _sklearn_private as private
from .._engine.ordinary import Record, Scoring, evaluate
from .._engine.progress import Hooks, Progress
from .._engine.workers import Workers
from .._rules.samples import Sampler
from ..paths.bundle import configure
from ..paths.dataset import Dataset
from ..paths.ridge import sparing_memory
from . import setup as preparation
from .choice import Outcome, check_scorer_names, play, warn_about
from .job import Job, prepare
from .rivals import add_to_router
from .selection import SelectionRule
from .setup import Setup
from .summary import Summary, summarise

#: Attributes that only some fits set, and that must not outlive theirs.
CONDITIONAL = (
    *("best_index_", "best_params_", "best_score_", "best_payoff_"),
    *("best_estimator_", "refit_time_", "feature_names_in_"),
    *("monopoly_index_", "monopoly_params_", "reward_", "resampling_", "n_redrawn_"),
    *("equilibrium_", "equilibrium_regret_"),
)


class CompetitiveSearch:
    """Mixed in ahead of a scikit-learn search, it replaces that search's `fit`."""

    __metadata_request__fit = {"opponent_predictions": True}  # noqa: RUF012

    estimator: Any
    reward: Any
    memory: Any
    n_jobs: int | None
    refit: Any
    cv: Any
    verbose: int
    pre_dispatch: int | str
    error_score: Any
    return_train_score: bool

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments as they came, each under its own name."""
        vars(self).update({k: v for k, v in arguments.items() if v is not self})

    def _candidates(self) -> Any:
        """Return a sized iterable of the candidates' parameters."""
        raise NotImplementedError

    def get_metadata_routing(self) -> MetadataRouter:
        """Route metadata as `GridSearchCV` does, and to the trained opponents too."""
        router = super().get_metadata_routing()  # type: ignore[misc]
        rivals = preparation.read_opponents(self)[1]
        return add_to_router(router, rivals).add_self_request(self)

    @private.fit_context
    def fit(
        self, X: Any, y: Any = None, *, opponent_predictions: Any = None, **params: Any
    ) -> Self:
        """Score every candidate, play the game, and refit the choice.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Anything that the estimator takes; it is cut by row and not converted.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The target. Only a search with no opponents can do without it.
        opponent_predictions : array-like of shape (n_rows[, n_rivals]), default=None
            Logged predictions of rivals, made without knowing `y`. They join the
            contest, and replace ``opponents="monopoly"``. Where a prediction has
            several columns, give (n_rows, width) or (n_rows, n_rivals, width).
        **params : dict
            As in `GridSearchCV`: `groups`, `sample_weight` and other parameters for
            the estimator, the splitter and the scorer.

        Returns
        -------
        self
        """
        job = prepare(self, X, y, opponent_predictions, params)
        context = private.callback_context(self, 1 + bool(job.setup) + bool(self.refit))
        with Hooks(self, context).task(None, job.data.X, job.data.y, params) as hooks:
            self._search(job, hooks)
            job.data.forget_matrices()
            if self.refit:
                self._refit(job.data, hooks)
        return self

    def _search(self, job: Job, hooks: Hooks) -> None:
        candidates, folds, scorer, setup = (
            job.candidates,
            job.folds,
            job.scorer,
            job.setup,
        )
        n_fits = len(candidates) * len(folds)
        if self.verbose:
            game = f", and up to {setup.n_fits} on resamples" if setup else ""
            print(
                f"Fitting {len(folds)} folds for each of {len(candidates)} candidates, "
                f"totalling {n_fits} fits{game}"
            )
        progress = Progress(n_fits + (setup.n_fits if setup else 0), self.verbose)
        options = {"pre_dispatch": self.pre_dispatch, "memory": self.memory}
        with Workers(job.data, self.n_jobs, progress=progress, **options) as workers:
            node = hooks.child("search", max_subtasks=n_fits, sequential_subtasks=False)
            with node.task():
                records, paths = self._score_candidates(workers, job, node)
            fits = [_without_loss(fit) for own in records for fit in own]
            results = private.tabulate_fits(self, candidates, fits)
            first = fits[0]["test_scores"]
            names = list(first) if isinstance(first, dict) else ["score"]
            metric = preparation.monopoly_metric(self, names)
            outcome = None
            if setup is not None:
                check_scorer_names(names)
                rule = self.refit
                cap = rule._affordable if isinstance(rule, SelectionRule) else None
                with progress.reporting_to(hooks, "game"):
                    outcome = play(
                        workers, setup, results, metric, records, self.error_score, cap
                    )
                results |= outcome.results

        multimetric = isinstance(first, dict)
        if callable(self.refit):
            best = private.call_refit(self, results)
        else:
            best = (
                outcome.choice if outcome else results[f"rank_test_{metric}"].argmin()
            )
        for name in CONDITIONAL:
            vars(self).pop(name, None)
        self.cv_results_, self.n_splits_ = results, len(folds)
        self.multimetric_ = multimetric
        self.scorer_ = private.named_scorers(scorer) or scorer
        self._metric = metric
        self._paths = {"ordinary": paths}
        if self.refit or not multimetric:
            self.best_index_, self.best_params_ = best, candidates[best]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][best]
        if setup and outcome:
            self._keep_game(setup, outcome)

    def _score_candidates(
        self, workers: Workers, job: Job, hooks: Hooks
    ) -> tuple[list[list[Record]], list[set[str]]]:
        """Run the ordinary search. Return its records and paths, by candidate."""
        candidates, folds, setup = job.candidates, job.folds, job.setup
        scoring = Scoring(
            job.scorer,
            self.error_score,
            self.return_train_score,
            setup.game.rules.loss if setup else None,
            Sampler(None, setup.game.sampler.entropy) if setup else None,
        )
        customers = setup.game.customers if setup else None
        records: list[list[Record]] = [[{}] * len(folds) for _ in candidates]
        paths: list[set[str]] = [set() for _ in candidates]
        for group, fold, evaluation in evaluate(
            workers, job.groups, folds, customers, scoring, hooks
        ):
            for position, index in enumerate(group.indices.tolist()):
                record = records[index][fold.number] = evaluation.records[position]
                paths[index] |= evaluation.paths
                if self.verbose > 1:
                    where = (
                        f" {fold.number + 1}/{len(folds)}" if self.verbose > 2 else ""
                    )
                    line = _describe(candidates[index], record, self.verbose > 2)
                    workers.progress.say(f"[CV{where}] END {line}")
        return records, paths

    def _keep_game(self, setup: Setup, outcome: Outcome) -> None:
        self.monopoly_index_ = outcome.monopoly
        self.monopoly_params_ = self.cv_results_["params"][outcome.monopoly]
        self.reward_ = setup.game.rules.reward
        self.resampling_ = setup.game.sampler.scheme
        self.n_redrawn_ = outcome.n_redrawn
        n_candidates = setup.game.n_candidates
        self._paths["resampled"] = [
            outcome.paths.get(i, set()) for i in range(n_candidates)
        ]
        chosen = getattr(self, "best_index_", outcome.choice)
        if hasattr(self, "best_index_"):
            self.best_payoff_ = self.cv_results_["mean_test_payoff"][chosen]
        if outcome.regrets is not None:
            self.equilibrium_ = outcome.equilibrium
            self.equilibrium_regret_ = float(outcome.regrets[chosen])
        self._chosen = chosen
        warn_about(outcome, chosen, self.reward)

    def _refit(self, data: Dataset, hooks: Hooks) -> None:
        X, y, fit_params = data.X, data.y, data.fit_params[0]
        model = configure(self.estimator, self.best_params_)
        with hooks.child("refit-with-best-params").task(model, X, y, fit_params):
            start = time.perf_counter()
            with sparing_memory(model):
                model.fit(*([X] if y is None else [X, y]), **fit_params)
            self.refit_time_ = time.perf_counter() - start
            self.best_estimator_ = model
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    def get_paths(self) -> pd.DataFrame:
        """Tell which paths fitted each candidate.

        Returns
        -------
        DataFrame
            One row per candidate. The column "ordinary" names the paths behind its
            scores and, after a game, "resampled" those behind its payoffs. "generic"
            is the plain clone-and-fit.
        """
        check_is_fitted(self)
        return pd.DataFrame(
            {
                stage: [", ".join(sorted(names)) for names in by_candidate]
                for stage, by_candidate in self._paths.items()
            }
        )

    def summary(self) -> Summary:
        """Set the monopoly and the competitive choice side by side.

        Returns
        -------
        Summary
            It reads well printed and in a notebook; its ``table`` is a DataFrame.
        """
        return summarise(self)


def _without_loss(record: Record) -> Record:
    return {key: value for key, value in record.items() if not key.startswith("loss")}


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
