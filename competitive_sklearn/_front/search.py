"""The two competitive searches: their arguments and where their candidates come from."""

from typing import Any

import numpy as np
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)

from .._rules.losses import LossSpec
from .base_search import CompetitiveSearch


class CompetitiveGridSearchCV(CompetitiveSearch, GridSearchCV):
    """A drop-in for `GridSearchCV` that chooses the best payoff against rivals.

    On each test row the player with the lowest loss earns ``reward - loss``, and the
    others earn nothing. Every key that `GridSearchCV` puts in `cv_results_` keeps its
    value; only the choice changes.

    Parameters
    ----------
    estimator : estimator
        A regressor, classifier or pipeline.
    param_grid : dict or list of dicts
        The candidates, as in `GridSearchCV`.
    opponents : str, estimator, or list or dict of estimators, default="monopoly"
        "monopoly" is one rival that runs the candidate which `GridSearchCV` would
        choose. With "equilibrium" that rival best-responds too. Estimators all play in
        one contest, each cloned and refitted on samples of its own; a
        `FrozenEstimator` is used as it is. With ``[]`` there is no game.
    reward : float or "auto", default="auto"
        What a win pays before the loss is taken off, in the loss's units. "auto" is the
        loss of an error of three standard deviations of `y`, or 1 for classes.
    loss : str or callable, default="auto"
        "squared_error", "absolute_error", "zero_one", "brier", or a function
        ``loss(y_true, y_pred)`` that returns one loss per row. "auto" follows
        `scoring`. If that metric is no per-row loss, "auto" plays squared error or
        zero-one among the candidates within one standard error of the best score.
    resampling : str or None, default="auto"
        How a training fold is sampled: "bootstrap", "distinct_bootstrap" (a bootstrap
        without its repeats), "subsample" (half the rows), or None (the fold as it is,
        against frozen or logged rivals only). "auto" is the distinct bootstrap, or
        "subsample" if some player holds out validation rows of its own, or "bootstrap"
        if one needs more neighbours, components or clusters than a distinct bootstrap
        is sure to have rows.
    n_resamples : int or "auto", default=10
        Samples per fold. "auto" races: up to 10, for candidates still in contention.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples, and the fits of any estimator that has no seed.
    opponent_data : float, or list or dict of floats, default=1.0
        How much training data each trained opponent has, as a multiple of ours. It
        divides the variance of the opponent's fits; its rows still come from our
        training fold, so more data does not lower its bias.
    choice_scale : float, default=0.0
        Above 0, customers choose by a logit in ``-error / choice_scale``, so errors
        closer than about this much, in the target's units, are hard to tell apart.
    missing_predictions : {"raise", "no_bid"}, default="raise"
        What a missing value in `opponent_predictions` means.
    memory : str, path or joblib.Memory, default=None
        A folder for finished fits, from which an interrupted search resumes.
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`. A callable `refit` sees the payoffs too.

    Attributes
    ----------
    cv_results_ : dict of ndarrays
        The keys of `GridSearchCV`, and the payoffs with their parts.
    best_index_, best_params_, best_estimator_, best_score_
        As in `GridSearchCV`, for the competitive choice. `best_score_` is its ordinary
        score.
    best_payoff_ : float
        The choice's mean payoff on resampled fits.
    monopoly_index_ : int
        The candidate that `GridSearchCV` would choose.
    monopoly_params_ : dict
        Its parameters.
    reward_ : float
        The reward that was used.
    resampling_ : str or None
        The scheme that was used.
    n_redrawn_ : int
        How many samples were redrawn, to keep a rare category or after every
        candidate failed on them.
    equilibrium_ : Equilibrium
        With ``opponents="equilibrium"``: a probability for each candidate.
    equilibrium_regret_ : float
        With ``opponents="equilibrium"``: the most that a player could gain by leaving
        the choice, when both play it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import CompetitiveGridSearchCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = CompetitiveGridSearchCV(Ridge(), {"alpha": [0.001, 0.1, 10]}).fit(X, y)
    >>> search.monopoly_params_
    {'alpha': 0.001}
    >>> search.cv_results_["mean_test_payoff"].shape
    (3,)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        opponents: Any = "monopoly",
        reward: float | str = "auto",
        loss: LossSpec = "auto",
        resampling: str | None = "auto",
        n_resamples: int | str = 10,
        random_state: Any = 0,
        opponent_data: Any = 1.0,
        choice_scale: float = 0.0,
        missing_predictions: str = "raise",
        memory: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ):
        self._store(locals())

    def _candidates(self) -> ParameterGrid:
        return ParameterGrid(self.param_grid)


class CompetitiveRandomizedSearchCV(CompetitiveSearch, RandomizedSearchCV):
    """A drop-in for `RandomizedSearchCV` that chooses the best payoff against rivals.

    It draws the same candidates as `RandomizedSearchCV`. Its other parameters and its
    attributes are those of `CompetitiveGridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        A regressor, classifier or pipeline.
    param_distributions : dict or list of dicts
        Lists or distributions to draw candidates from, as in `RandomizedSearchCV`.
    n_iter : int, default=10
        How many candidates to draw.
    random_state : int, RandomState or None, default=None
        Seeds the candidates, the samples, and any estimator that has no seed.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import CompetitiveRandomizedSearchCV
    >>> search = CompetitiveRandomizedSearchCV(
    ...     Ridge(), {"alpha": loguniform(1e-4, 10)}, n_iter=20, random_state=0
    ... ).fit(*load_diabetes(return_X_y=True))
    >>> len(search.cv_results_["mean_test_payoff"])
    20
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        opponents: Any = "monopoly",
        reward: float | str = "auto",
        loss: LossSpec = "auto",
        resampling: str | None = "auto",
        n_resamples: int | str = 10,
        random_state: Any = None,
        opponent_data: Any = 1.0,
        choice_scale: float = 0.0,
        missing_predictions: str = "raise",
        memory: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ):
        self._store(locals())

    def _candidates(self) -> ParameterSampler:
        return ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
