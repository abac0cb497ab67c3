"""The `fit` that both competitive searches share."""

import time
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .. import _sklearn_private as private
from .._engine.progress import Hooks
from .._inputs.options import split_opponents
from .._inputs.routing import add_opponents
from .._seeds import configure
from ..paths.dataset import Dataset
from ..paths.reasons import path_table
from ..paths.ridge import sparing_memory
from .inputs import SearchInputs, prepare
from .run import Findings, run_search
from .selection import SelectionRule
from .summary import Summary, summarise

#: Attributes that only some fits set, and that must not outlive theirs.
CONDITIONAL = (
    *("best_index_", "best_params_", "best_score_", "best_payoff_"),
    *("best_estimator_", "refit_time_", "feature_names_in_"),
    *("monopoly_index_", "monopoly_params_", "reward_", "resampling_", "n_redrawn_"),
    *("coverage_", "equilibrium_", "equilibrium_regret_"),
)


class CompetitiveSearch:
    """Mixed in ahead of a scikit-learn search, it replaces that search's `fit`."""

    estimator: Any
    opponents: Any
    opponent_data: Any
    refit: Any
    cv: Any

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments as they came, each under its own name."""
        vars(self).update({k: v for k, v in arguments.items() if v is not self})

    def _candidates(self) -> Any:
        """Return a sized iterable of the candidates' parameters."""
        raise NotImplementedError

    def get_metadata_routing(self) -> MetadataRouter:
        """Route metadata as `GridSearchCV` does, and to the trained opponents too."""
        router = super().get_metadata_routing()  # type: ignore[misc]
        opponents = split_opponents(self.opponents, self.opponent_data)[1]
        return add_opponents(router, opponents).add_self_request(self)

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
            The target. Without it there is no game.
        opponent_predictions : array-like of shape (n_rows[, n_opponents]), default=None
            Logged predictions of opponents, made without knowing `y`. They join the
            contest, and replace ``opponents="monopoly"``. Where a prediction has
            several columns, give (n_rows, width) or (n_rows, n_opponents, width).
        **params : dict
            As in `GridSearchCV`: `groups`, `sample_weight` and other parameters for
            the estimator, the splitter and the scorer.

        Returns
        -------
        self
        """
        inputs = prepare(self, X, y, opponent_predictions, params)
        data, n_tasks = inputs.data, 1 + bool(inputs.game) + bool(self.refit)
        context = private.callback_context(self, n_tasks)
        root = Hooks(self, context, inputs.callback_metadata)
        with root.task(None, data.X, data.y) as hooks:
            findings = run_search(self, inputs, hooks)
            self._keep(inputs, findings)
            for warning in findings.warnings:
                warnings.warn(warning, stacklevel=3)
            data.forget_matrices()
            if self.refit:
                self._refit(data, hooks)
        return self

    def _keep(self, inputs: SearchInputs, findings: Findings) -> None:
        """Set the fitted attributes."""
        results, chosen, outcome = findings.results, findings.chosen, findings.outcome
        for name in CONDITIONAL:
            vars(self).pop(name, None)
        self.cv_results_, self.n_splits_ = results, len(inputs.folds)
        self.multimetric_ = findings.multimetric
        self.scorer_ = private.named_scorers(inputs.scorer) or inputs.scorer
        self._metric, self._chosen = findings.metric, chosen
        self._paths, self._unplayable = findings.paths, findings.unplayable
        if self.refit or not self.multimetric_:
            self.best_index_, self.best_params_ = chosen, inputs.candidates[chosen]
            if isinstance(self.refit, SelectionRule) or not callable(self.refit):
                self.best_score_ = results[f"mean_test_{findings.metric}"][chosen]
            if outcome:
                self.best_payoff_ = outcome.results["mean_test_payoff"][chosen]
        if outcome is None:
            return
        self.monopoly_index_ = outcome.monopoly
        self.monopoly_params_ = inputs.candidates[outcome.monopoly]
        self.n_redrawn_ = outcome.n_redrawn
        game = None if findings.unplayable else inputs.game
        self.reward_ = game.market.reward if game else np.nan
        self.coverage_ = game.market.coverage if game else 0.0
        self.resampling_ = game.player.sampler.scheme if game else None
        if outcome.regrets is not None:
            self.equilibrium_ = outcome.equilibrium
            self.equilibrium_regret_ = float(outcome.regrets[chosen])

    def _refit(self, data: Dataset, hooks: Hooks) -> None:
        X, y, fit_params = data.X, data.y, data.fit_params[0]
        model = configure(self.estimator, self.best_params_)
        with hooks.child("refit-with-best-params").task(model, X, y):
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
            is the plain clone-and-fit, and "reason" says why a path stepped aside.
        """
        check_is_fitted(self)
        return path_table(self._paths)

    def summary(self) -> Summary:
        """Set the monopoly and the competitive choice side by side.

        Returns
        -------
        Summary
            It reads well printed and in a notebook; its ``table`` is a DataFrame.
        """
        return summarise(self)
