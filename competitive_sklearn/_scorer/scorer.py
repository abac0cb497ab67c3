"""The payoff against fixed opponents, as a scorer for any scikit-learn tool."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from .._engine.contest import PAYOFF, Contest
from .._engine.market import Market
from .._engine.workers import Workers
from .._inputs import checks
from .._inputs.estimators import holds_classes
from .._inputs.folds import prepare_for_sampling
from .._inputs.limits import check_size
from .._inputs.logged import logged_columns
from .._inputs.market import build_market
from .._inputs.opponents import NamedOpponent, trained_only
from .._inputs.options import MarketOptions
from .._inputs.routing import offered_params
from .._rules.dealing import deal
from .._rules.losses import LossSpec
from .._rules.responses import Indices
from .._rules.samples import Fold
from ..paths.dataset import Dataset
from ..paths.fitting import respond
from .cross_fitting import CrossFittedOpponent, cross_fit
from .row_keys import KnownRows, row_keys

#: The rows are dealt into this many buckets, and each is left out in turn.
N_BUCKETS = 5


@dataclass(frozen=True)
class _Known:
    """What `fit` leaves behind. It never changes, so clones can share it."""

    rows: KnownRows
    market: Market
    target: NDArray[Any]
    #: By name.
    trained: dict[str, CrossFittedOpponent]
    logged: NDArray[Any] | None


class CompetitiveScorer(BaseEstimator):
    """Scores a fitted estimator by its mean payoff against opponents.

    Pass it as `scoring` to `GridSearchCV`, `cross_validate` or any other tool. It may
    be fitted on the very rows that it will score: it recognises them by content, and
    each faces only fits that left it out. A clone stays fitted.

    Parameters
    ----------
    opponents : estimator, or list or dict of estimators
        `fit` trains resampled copies of each that is not a `FrozenEstimator`. Without
        `fit` they must be fitted already, and are used as they are. Give ``[]`` to
        face logged predictions only.
    reward : float or "auto", default="auto"
        As in `CompetitiveGridSearchCV`. `fit` fixes "auto" from its `y`; without
        `fit` it comes from the `y` of each call.
    loss : str or callable, default="auto"
        As in `CompetitiveGridSearchCV`. "auto" is zero-one for classifiers, and
        otherwise squared error.
    resampling : str, default="auto"
        How the opponents' samples are drawn, as in `CompetitiveGridSearchCV`.
    n_resamples : int, default=10
        How many fits of each trained opponent a row faces. `fit` makes six times as
        many: a set for each fifth of the rows left out, and one for new rows.
    random_state, opponent_data, choice_scale, missing_predictions, n_jobs
        As in `CompetitiveGridSearchCV`.

    Attributes
    ----------
    reward_ : float
        The reward. Against logged rivals alone, numeric labels count as numbers until
        a classifier is scored, whose automatic reward is 1.
    resampling_ : str or None
        The scheme that was used.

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

    __metadata_request__score = {  # noqa: RUF012
        "estimator": UNUSED,
        "sample_weight": True,
        "opponent_predictions": True,
    }

    opponents: Any
    reward: float | str
    loss: LossSpec

    def __init__(
        self,
        opponents: Any,
        *,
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
        if hasattr(self, "_market") and params:
            self._stale = True
        return super().set_params(**params)

    def _accept_sample_weight(self) -> bool:
        """Answer scikit-learn, which asks this of each of several scorers."""
        return True

    def _options(self) -> MarketOptions:
        checks.check_n_resamples(self.n_resamples)
        return MarketOptions.of(vars(self))

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        opponent_predictions: Any = None,
    ) -> Self:
        """Train the opponents' resampled copies, and fix the reward.

        Parameters
        ----------
        X, y : array-like
            The opponents' training data.
        sample_weight : array-like of shape (n_rows,), default=None
            Goes to each opponent that takes it, and weights the automatic reward.
        groups : array-like of shape (n_rows,), default=None
            Samples take whole groups, and no row faces a fit that saw its group.
        opponent_predictions : array-like of shape (n_rows[, n_rivals]), default=None
            Logged predictions of more rivals, looked up when these rows are scored.

        Returns
        -------
        self
        """
        options = self._options()
        X, y = checks.check_rows(X, y)
        target = checks.check_target(y)
        params = [
            offered_params(each.estimator, sample_weight=sample_weight, groups=groups)
            for each in trained_only(options.opponents)
        ]
        data, logged = Dataset(X, y, ({}, *params)), opponent_predictions
        market, sampler, _ = build_market(
            options, data, weights=sample_weight, logged=logged
        )
        if logged is not None:
            logged = logged_columns(logged, X, y)[0].copy()
        rows = KnownRows(X, y)
        trained = self._train(market, data, groups, rows.records, options.entropy)
        market = replace(market, fixed=(), trained=())
        self._market = _Known(rows, market, target.copy(), trained, logged)
        self.reward_, self.resampling_, self._stale = (
            market.reward,
            sampler.scheme,
            False,
        )
        return self

    def _train(
        self, market: Market, data: Dataset, groups: Any, records: Indices, entropy: int
    ) -> dict[str, CrossFittedOpponent]:
        bundles = [each.player.bundles[0] for each in market.trained]
        if not bundles:
            return {}
        if any(bundle.pairwise for bundle in bundles):
            raise ValueError(
                "opponents cannot take a precomputed kernel here: a scorer is given only "
                "the columns of the scored estimator's training rows. Use "
                "CompetitiveGridSearchCV."
            )
        n_values = (len(bundles) + 1) * self.n_resamples * market.customers.truth.size
        check_size("Lower n_resamples.", n_predictions=n_values)
        target = checks.check_target(data.y)
        classifier = holds_classes([each.estimator for each in bundles], target)
        context = (data.X, target if classifier else None, groups, bundles)
        everything = np.arange(len(target))
        (whole,) = prepare_for_sampling(
            [Fold(N_BUCKETS, everything, everything)], *context
        )
        # A column with a value of its own in some row holds no strict categories.
        categories = tuple(c for c in whole.categories if np.bincount(c).min() > 1)
        whole = replace(whole, categories=categories)
        units = records if whole.groups is None else whole.groups
        if not units.any():
            raise ValueError("X needs at least 2 distinct rows to train opponents on.")
        rng = np.random.default_rng(entropy)
        buckets = deal(replace(whole, groups=units), [1] * N_BUCKETS, rng)
        folds = [
            Fold(number, everything[buckets != number], everything[buckets == number])
            for number in range(buckets.max() + 1)
        ]
        folds = prepare_for_sampling(folds, *context)
        with Workers(data, self.n_jobs) as workers:
            return {
                each.player.name: cross_fit(
                    workers, each, folds, whole, self.n_resamples, market.loss.response
                )
                for each in market.trained
            }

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
        opponent_predictions : array-like of shape (n_rows[, n_rivals]), default=None
            Logged predictions on these rows, in place of any that `fit` was given.

        Returns
        -------
        float
        """
        options = self._options()
        state: _Known | None = getattr(self, "_market", None)
        trained = state.trained if state else {}
        fixed = [each for each in options.opponents if each.name not in trained]
        self._check_ready(fixed)
        X, y = checks.check_rows(X, y)
        target = checks.check_target(y)
        logged, known = opponent_predictions, np.full(len(target), -1)
        if state and (trained or state.logged is not None):
            known = state.rows.find(X, y)
            if logged is None and state.logged is not None:
                logged = _look_up(state, known, target)
        frozen = [
            each
            if each.frozen
            else replace(each, estimator=FrozenEstimator(each.estimator))
            for each in fixed
        ]
        data, rows = Dataset(X, y), np.arange(len(target))
        market = build_market(
            replace(options, opponents=frozen),
            data,
            models=[estimator, *(each.copies[0] for each in trained.values())],
            weights=sample_weight,
            logged=logged,
        )[0]
        if state and state.market.loss.response.kind == market.loss.response.kind:
            market = replace(
                market, rule=state.market.rule, tolerance=state.market.tolerance
            )
        contest, response = Contest.on(market, rows), market.loss.response
        for name, opponent in trained.items():
            ranks = market.oppose(
                name, opponent.predict(data, known, response), contest.truth
            )
            contest = contest.joined(ranks[None], mirrored=False)
        ours = respond(estimator, X, len(rows), response)
        return float(contest.measure(ours[None, None])[PAYOFF, 0, 0])

    __call__ = score

    def _check_ready(self, fixed: Sequence[NamedOpponent]) -> None:
        if getattr(self, "_stale", False):
            raise NotFittedError("The scorer's parameters changed: call its fit again.")
        for rival in fixed:
            if not rival.frozen and hasattr(rival.estimator, "__sklearn_tags__"):
                check_is_fitted(
                    rival.estimator,
                    msg="The opponent %(name)s is not fitted: call the scorer's fit(X, y), "
                    "or give it fitted opponents.",
                )


def _look_up(market: _Known, known: Indices, target: NDArray[Any]) -> NDArray[Any]:
    assert market.logged is not None
    # With another target, it is another customer who has the same features.
    other = row_keys(market.target[known], np.float32) != row_keys(target, np.float32)
    if n_new := ((known < 0) | other).sum():
        raise ValueError(
            f"{n_new} of these rows were not among those given to the scorer's fit, so it "
            "has no opponent_predictions for them. Pass opponent_predictions in the call."
        )
    return market.logged[known]
