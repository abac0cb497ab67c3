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
from .._rules.markets import MarketRule
from .base import CompetitiveSearch


class CompetitiveGridSearchCV(CompetitiveSearch, GridSearchCV):
    """A drop-in for `GridSearchCV` that chooses the best payoff against opponents.

    Each test row is a customer, who goes to the closest prediction unless `market` says
    otherwise. The choice is the best payoff among the candidates whose ordinary loss is
    at most 25% above the best. Every key that `GridSearchCV` puts in `cv_results_`
    keeps its value.

    Parameters
    ----------
    estimator : estimator
        A regressor, classifier or pipeline.
    param_grid : dict or list of dicts
        The candidates, as in `GridSearchCV`.
    opponents : str, estimator, or list or dict of estimators, default="monopoly"
        "monopoly" is one opponent that runs the candidate which `GridSearchCV` would
        choose. With "equilibrium" that opponent best-responds too. Estimators all play in
        one contest, each cloned and refitted on samples of its own; a
        `FrozenEstimator` is used as it is. With ``[]`` there is no game.
    n_opponents : int, default=1
        How many independent opponents stand behind "monopoly" or "equilibrium". It costs
        no more fits, but takes more resamples than opponents.
    market : {"closest", "prize"} or MarketRule, default="closest"
        The closest prediction earns ``reward - loss``, or a "prize" of 1. See also
        `LowestQuote` and `HighestBid`.
    reward : float or "auto", default="auto"
        What a win pays before the loss is taken off, in the loss's units. "auto" is the
        loss of an error of three standard deviations of `y`, or 1 for classes.
    loss : str or callable, default="auto"
        "squared_error", "absolute_error", "zero_one", "brier", "log_loss", a function
        ``loss(y_true, y_pred)`` that returns one loss per row, or a `ProbabilityLoss`.
        "auto" follows `scoring`. Where that has no loss per row, a regressor plays
        squared error among the candidates within one standard error of the best score,
        and a classifier plays no game.
    resampling : str or None, default="auto"
        How a training fold is sampled: "bootstrap", "distinct_bootstrap" (a bootstrap
        without its repeats) or "subsample" (half the rows). "auto" is the distinct
        bootstrap, unless some player could not work with it. With None everyone trains
        on the whole fold, as when all share one public history.
    n_resamples : int or "auto", default="auto"
        Samples per fold for every candidate. "auto" is 10, but in a large grid only for
        the candidates that the ordinary fits show to be contenders.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples, and the fits of any estimator that has no seed.
    opponent_data : float, or list or dict of floats, default=1.0
        How much training data each trained opponent has, as a multiple of ours. It
        divides the variance of the opponent's fits; its rows still come from our
        training fold, so more data does not lower its bias.
    choice_scale : float, default=0.0
        Above 0, customers choose by a logit in ``-error / choice_scale``, so errors
        closer than about this much, in the target's units, are hard to tell apart.
    missing_predictions : {"raise", "unknown", "no_bid"}, default="raise"
        What a gap in `opponent_predictions` means: an offer that the log lacks, so that
        the row is trained on but not played, or that the opponent stayed out.
    memory : str, path or joblib.Memory, default=None
        A folder for finished fits, from which an interrupted search resumes.
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`. A callable `refit`, such as a `SelectionRule`, sees the
        payoffs too.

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
        The reward that was used; NaN in a market that has none.
    coverage_ : float
        The share of the rows that was played.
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
        n_opponents: int = 1,
        market: str | MarketRule = "closest",
        reward: float | str = "auto",
        loss: LossSpec = "auto",
        resampling: str | None = "auto",
        n_resamples: int | str = "auto",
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
    """A drop-in for `RandomizedSearchCV` that chooses the best payoff against opponents.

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
        n_opponents: int = 1,
        market: str | MarketRule = "closest",
        reward: float | str = "auto",
        loss: LossSpec = "auto",
        resampling: str | None = "auto",
        n_resamples: int | str = "auto",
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
