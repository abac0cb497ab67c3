"""The payoff against fixed opponents, as a scorer for any scikit-learn tool."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from .._engine.contest import LOSS, PAYOFF, Contest
from .._engine.market import Market
from .._inputs import checks
from .._inputs.folds import split_rows
from .._inputs.limits import check_size
from .._inputs.logged import logged_columns
from .._inputs.market import build_market
from .._inputs.opponents import NamedOpponent, read_opponents, trained_only
from .._inputs.options import MarketOptions
from .._inputs.plausibility import check_not_exact
from .._inputs.routing import offered_params, share_params
from .._rules.losses import LossSpec
from .._rules.markets import MarketRule
from .._rules.responses import Indices
from ..paths.dataset import Dataset
from ..paths.fitting import respond
from .history import History


@dataclass(frozen=True)
class Fitted:
    """What `fit` leaves behind. Clones share it."""

    #: The market on the rows of `fit`, without its opponents.
    market: Market
    target: NDArray[Any]
    logged: NDArray[Any] | None
    #: None if nothing depends on which rows are scored.
    history: History | None

    def logs_at(self, rows: Indices, target: NDArray[Any]) -> NDArray[Any] | None:
        if self.logged is None:
            return None
        # With another target, it is another customer who has the same features.
        own = self.target[rows]
        same = own == target
        if own.dtype.kind == "f" and target.dtype.kind in "iuf":
            same = np.isclose(own, target, 1e-6, 1e-3 * self.target.std(axis=0))
        if n_new := ((rows < 0) | ~same.all(axis=1)).sum():
            raise ValueError(
                f"{n_new} of these rows were not among those given to the scorer's fit, so "
                "it has no opponent_predictions for them. Pass them in the call."
            )
        return self.logged[rows]


class CompetitiveScorer(BaseEstimator):
    """Scores a fitted estimator by its mean payoff against opponents.

    Pass it as `scoring` to `GridSearchCV`, `cross_validate` or any other tool. It may be
    fitted on the very rows that it will score: it recognises them by content, and trains
    the opponents on the rest. A clone stays fitted, and a pickle holds the data of `fit`.

    Parameters
    ----------
    opponents : estimator, or list or dict of estimators
        After `fit`, each that is not a `FrozenEstimator` is trained on resamples. Without
        `fit` they must be fitted already, and are used as they are. Give ``[]`` to
        face logged predictions only.
    cv : int, splitter or iterable of splits, default=None
        The splits of the tool that will call the scorer; the opponents then learn from
        each split's training rows. With None they learn from the rows outside the call,
        and a call that may follow time or be part of a grouped fold raises.
    market : "closest", "prize" or MarketRule, default="closest"
        As in `CompetitiveGridSearchCV`.
    reward : float or "auto", default="auto"
        As in `CompetitiveGridSearchCV`. `fit` fixes "auto" from its `y`; without
        `fit` it comes from the `y` of each call.
    loss : str or callable, default="auto"
        As in `CompetitiveGridSearchCV`. "auto" is zero-one for classifiers, and
        otherwise squared error.
    resampling : str or None, default="auto"
        How the opponents' samples are drawn, as in `CompetitiveGridSearchCV`. With None
        each is fitted once, on all of a split's training rows.
    n_resamples : int, default=10
        How many fits of each trained opponent a row faces.
    random_state, opponent_data, choice_scale, missing_predictions, n_jobs
        As in `CompetitiveGridSearchCV`.

    Attributes
    ----------
    reward_ : float
        The reward; NaN under a rule that has none. Against logs alone, numeric labels
        count as numbers until a classifier is scored, whose automatic reward is 1.
    resampling_ : str or None
        The scheme that was used.
    coverage_ : float
        The weighted share of the rows of `fit` that can be played.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from competitive_sklearn import CompetitiveScorer
    >>> X, y = load_diabetes(return_X_y=True)
    >>> scorer = CompetitiveScorer(DecisionTreeRegressor()).fit(X, y)
    >>> GridSearchCV(Ridge(), {"alpha": [0.01, 10]}, scoring=scorer).fit(X, y).best_params_
    {'alpha': 0.01}
    """

    __metadata_request__score = {"estimator": UNUSED, "sample_weight": True}  # noqa: RUF012

    opponents: Any
    cv: Any
    n_resamples: int
    n_jobs: int | None

    def __init__(
        self,
        opponents: Any,
        *,
        cv: Any = None,
        market: str | MarketRule = "closest",
        reward: float | str = "auto",
        loss: LossSpec = "auto",
        resampling: str | None = "auto",
        n_resamples: int = 10,
        random_state: Any = 0,
        opponent_data: Any = 1.0,
        choice_scale: float = 0.0,
        missing_predictions: str = "raise",
        n_jobs: int | None = None,
    ):
        self.__dict__.update({k: v for k, v in locals().items() if v is not self})

    def __sklearn_clone__(self) -> Self:
        # Searches clone their `scoring`, and never fit it again.
        twin = copy.copy(self)
        if hasattr(self, "_metadata_request"):
            twin._metadata_request = copy.deepcopy(
                self._metadata_request, {id(self): twin}
            )
        return twin

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A fitted scorer then needs `fit` again."""
        if hasattr(self, "_fitted") and params:
            self._stale = True
        return super().set_params(**params)

    def _accept_sample_weight(self) -> bool:
        """Answer scikit-learn, which asks this of each of several scorers."""
        return True

    def _options(self, **changes: Any) -> MarketOptions:
        checks.check_n_resamples(self.n_resamples)
        if isinstance(self.opponents, str):  # a scorer has no candidates to mirror
            read_opponents(self.opponents)
        return MarketOptions.of(vars(self) | changes)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        opponent_predictions: Any = None,
        **params: Any,
    ) -> Self:
        """Keep the data, fix the reward, and train the opponents on the expected splits.

        Parameters
        ----------
        X, y : array-like
            The opponents' training data.
        sample_weight : array-like of shape (n_rows,), default=None
            Goes to each opponent that takes it, and weights the automatic reward.
        groups : array-like of shape (n_rows,), default=None
            Go to `cv`, and samples take whole groups. Without `cv`, no row faces a fit
            that saw its group.
        opponent_predictions : array-like of shape (n_rows[, n_opponents]), default=None
            Logged predictions of more opponents, looked up when these rows are scored.
        **params
            Each goes to the `fit` of the trained opponents that take it or, with metadata
            routing, that request it.

        Returns
        -------
        self
        """
        options, logged = self._options(), opponent_predictions
        trained = trained_only(options.opponents)
        # Opponents are trained later too, so nothing may change under them.
        X, y, sample_weight, groups, params = copy.deepcopy(
            (*checks.check_rows(X, y), sample_weight, groups, params)
        )
        theirs = [
            offered_params(each.estimator, sample_weight=sample_weight, groups=groups)
            | own
            for each, own in zip(trained, share_params(trained, params), strict=True)
        ]
        data = Dataset(X, y, ({}, *theirs))
        market, sampler, _ = build_market(
            options, data, weights=sample_weight, logged=logged
        )
        history = None
        if trained or logged is not None:
            copies = [
                replace(each, estimator=clone(each.estimator)) for each in trained
            ]
            history = self._train(
                replace(options, opponents=copies), data, groups, market
            )
        if logged is not None:
            logged = logged_columns(logged, X, y)[0].copy()
        bare = replace(market, fixed=(), trained=())
        self._fitted = Fitted(bare, checks.check_target(y), logged, history)
        self.reward_, self.coverage_ = market.reward, market.coverage
        self.resampling_, self._stale = sampler.scheme, False
        return self

    def _train(
        self, options: MarketOptions, data: Dataset, groups: Any, market: Market
    ) -> History:
        if any(each.player.bundles[0].pairwise for each in market.trained):
            raise ValueError(
                "opponents cannot take a precomputed kernel here: a scorer is given only "
                "the columns of the scored estimator's training rows. Use "
                "CompetitiveGridSearchCV."
            )
        n_resamples = options.count_resamples(self.n_resamples)
        check = partial(
            check_size,
            "Use fewer resamples or splits.",
            n_resamples=n_resamples * len(market.trained),
            n_predictions=2
            * n_resamples
            * len(market.trained)
            * market.customers.truth.size,
        )
        check()
        response, splits = market.loss.response, None
        if self.cv is not None:
            classifier, given = response.kind != "value", {"groups": groups}
            folds = split_rows(self.cv, data.X, data.y, classifier, given, check)
            splits = [(fold.train, fold.test) for fold in folds]
            if not splits:
                raise ValueError(
                    "cv has no splits. Was it a generator that is used up?"
                )
        history = History(
            options, replace(data), groups, response, n_resamples, self.n_jobs
        )
        return history.prepare(splits)

    def score(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        opponent_predictions: Any = None,
    ) -> float:
        """Return the estimator's mean payoff on these rows. Calling the scorer does too.

        Parameters
        ----------
        estimator : estimator
            A fitted model.
        X, y : array-like
            The customers.
        sample_weight : array-like of shape (n_rows,), default=None
            Weights the payoff.
        opponent_predictions : array-like of shape (n_rows[, n_opponents]), default=None
            Logged predictions on these rows, in place of any that `fit` was given.

        Returns
        -------
        float
            NaN for a training score on rows that no split of `cv` tests.
        """
        if getattr(self, "_stale", False):
            raise NotFittedError("The scorer's parameters changed: call its fit again.")
        options, logged = self._options(random_state=0), opponent_predictions
        fitted: Fitted | None = getattr(self, "_fitted", None)
        trained = trained_only(options.opponents) if fitted else []
        X, y = checks.check_rows(X, y)
        target = checks.check_target(y)
        if fitted and fitted.history and (trained or logged is None):
            faced = fitted.history.face(X, y)
            logged = fitted.logs_at(faced.rows, target) if logged is None else logged
        if logged is None and not options.opponents:
            raise ValueError(
                "CompetitiveScorer has no opponent. Give it opponents, or give "
                "opponent_predictions to its fit or to the call. With metadata routing, "
                "ask for them by set_score_request(opponent_predictions=True)."
            )
        fixed = [
            _frozen(each) for each in options.opponents if each.frozen or not fitted
        ]
        market = build_market(
            replace(options, opponents=fixed),
            Dataset(X, y),
            models=[estimator, *(each.estimator for each in trained)],
            weights=sample_weight,
            logged=logged,
            like=fitted.market if fitted else None,
        )[0]
        response = market.loss.response
        played = (
            np.ones(len(target), dtype=bool) if market.played is None else market.played
        )
        if not played.any():
            raise ValueError(
                "No scored row has both a label and every logged prediction. Use a cv "
                "that puts such rows in every test fold, such as a shuffled one."
            )
        if trained:
            played = played & ~np.isnan(faced.predictions[0, 0, :, 0])
            if not played.any():
                return np.nan
        contest = Contest.on(market, np.flatnonzero(played))
        for number, each in enumerate(trained):
            assert fitted is not None
            values = response.recode(
                faced.predictions[number][:, played], fitted.market.loss.response
            )
            ranks = market.oppose(each.name, values, contest.truth)
            contest = contest.joined(ranks[None], mirrored=False)
        ours = respond(estimator, X, len(target), response)[played]
        measures = contest.measure(ours[None, None])[:, 0, 0]
        check_not_exact(market, measures[LOSS])
        return float(measures[PAYOFF])

    __call__ = score


def _frozen(opponent: NamedOpponent) -> NamedOpponent:
    if opponent.frozen:
        return opponent
    if hasattr(opponent.estimator, "__sklearn_tags__"):
        check_is_fitted(
            opponent.estimator,
            msg="The opponent %(name)s is not fitted: call the scorer's fit(X, y), "
            "or give it fitted opponents.",
        )
    return replace(opponent, estimator=FrozenEstimator(opponent.estimator))
