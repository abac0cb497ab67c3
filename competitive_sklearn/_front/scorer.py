"""The payoff against fixed opponents, as a scorer for any scikit-learn tool."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from .._engine.contest import MEASURES, Customers, measure_fits
from .._engine.cross_fitting import CrossFittedOpponent, cross_fit
from .._engine.opponents import FrozenOpponent, opponent_failed
from .._engine.workers import Workers
from .._rules.dealing import deal
from .._rules.losses import Loss, LossSpec, Rules
from .._rules.responses import Floats, Indices
from .._rules.samples import GAME_SCHEME, Fold
from ..paths.dataset import Dataset
from ..paths.fitting import respond
from . import arguments
from . import rivals as rivalry
from .limits import check_bytes
from .logged import (
    MISSING_OPTIONS,
    logged_classes,
    logged_columns,
    logged_precision,
    read_logged,
)
from .rivals import Rival
from .row_keys import KnownRows, row_keys
from .schemes import choose_scheme
from .splits import prepare_for_sampling

#: The rows are dealt into this many buckets, and each is left out in turn.
N_BUCKETS = 5


@dataclass(frozen=True)
class _Market:
    """What `fit` leaves behind. It never changes, so clones can share it."""

    rows: KnownRows
    rules: Rules
    target: NDArray[Any]
    weights: Floats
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

    def _rivals(self) -> list[Rival]:
        arguments.check_game_options(
            self.loss, self.reward, self.resampling, self.choice_scale
        )
        arguments.check_n_resamples(self.n_resamples)
        arguments.check_option(
            "missing_predictions", self.missing_predictions, MISSING_OPTIONS
        )
        return rivalry.read_rivals(self.opponents, self.opponent_data)

    def _loss(
        self,
        rivals: Sequence[Rival],
        models: Sequence[Any],
        target: NDArray[Any],
        logged: Any,
    ) -> Loss:
        """Set the loss up for the target, the rivals, and the fitted `models`."""
        players = [rival.estimator for rival in rivals] or models
        classifier = rivalry.holds_classes(players, target)
        classes = rivalry.known_classes(models)
        if classifier and self.loss != "brier":
            classes += logged_classes(logged)
        loss = arguments.resolve_loss(self.loss, target, classifier, classes)
        for rival in rivals:
            rivalry.check_can_play(rival.estimator, f"the opponent {rival.name}", loss)
        return loss

    def _rules(self, loss: Loss, target: Any, weights: Any, logged: Any) -> Rules:
        precision = logged_precision(logged)
        return Rules.of(
            loss, target, self.reward, weights, self.choice_scale, precision
        )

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
        rivals = self._rivals()
        X, y = arguments.check_rows(X, y)
        target = arguments.check_target(y)
        weights = arguments.check_weights(sample_weight, len(target))
        frozen = [rival.estimator for rival in rivals if rival.frozen]
        loss = self._loss(rivals, frozen, target, opponent_predictions)
        rules = self._rules(loss, target, weights, opponent_predictions)
        logged = None
        if opponent_predictions is not None:
            missing = self.missing_predictions
            read_logged(opponent_predictions, X, y, loss.response, missing)
            logged = logged_columns(opponent_predictions, X, y)[0].copy()
        rows = KnownRows(X, y)
        given = None if sample_weight is None else weights
        params = [
            rivalry.offered_params(rival.estimator, given, groups)
            for rival in rivalry.trained_only(rivals)
        ]
        data = Dataset(X, y, ({}, *params))
        scheme, trained = self._train(rivals, data, target, loss, groups, rows.records)
        self._market = _Market(
            rows, rules, target.copy(), weights.copy(), trained, logged
        )
        self.reward_, self.resampling_, self._stale = rules.reward, scheme, False
        return self

    def _train(
        self,
        rivals: Sequence[Rival],
        data: Dataset,
        target: NDArray[Any],
        loss: Loss,
        groups: Any,
        records: Indices,
    ) -> tuple[str | None, dict[str, CrossFittedOpponent]]:
        players = rivalry.plan_rivals(rivals, data)
        scheme = choose_scheme(self.resampling, players, len(target), GAME_SCHEME)
        entropy = arguments.draw_entropy(self.random_state)
        opponents = rivalry.enter_rivals(rivals, players, scheme, entropy)[0]
        if not opponents:
            return scheme, {}
        if any(player.pairwise for player in players):
            raise ValueError(
                "opponents cannot take a precomputed kernel here: a scorer is given only "
                "the columns of the scored estimator's training rows. Use "
                "CompetitiveGridSearchCV."
            )
        check_bytes(
            8
            * (len(players) + 1)
            * self.n_resamples
            * len(target)
            * loss.response.width,
            "Lower n_resamples.",
        )
        classifier = rivalry.holds_classes([p.estimator for p in players], target)
        context = (data.X, target if classifier else None, groups, players)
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
            return scheme, {
                opponent.name: cross_fit(
                    workers, opponent, folds, whole, self.n_resamples, loss.response
                )
                for opponent in opponents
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
        rivals = self._rivals()
        market: _Market | None = getattr(self, "_market", None)
        trained = market.trained if market else {}
        fixed = [rival for rival in rivals if rival.name not in trained]
        self._check_ready(fixed)
        X, y = arguments.check_rows(X, y)
        target = arguments.check_target(y)
        weights = arguments.check_weights(sample_weight, len(target))
        logged, known = opponent_predictions, np.full(len(target), -1)
        if market and (trained or market.logged is not None):
            known = market.rows.find(X, y)
            if logged is None and market.logged is not None:
                logged = _look_up(market, known, target)

        models = [estimator, *(rival.estimator for rival in fixed)]
        loss = self._loss(rivals, models, target, logged)
        # These rows may lack classes that the estimator, or `fit`, has seen.
        classes = rivalry.known_classes([estimator])
        if market and market.rules.loss.response.classes:
            classes.append(market.rules.loss.response.model_classes)
        loss = replace(loss, response=loss.response.with_classes(classes))
        rivalry.check_can_play(estimator, "estimator", loss)
        if (
            market
            and market.rules.loss.response.kind == loss.response.kind
            and not logged_precision(opponent_predictions)
        ):
            rules = replace(market.rules, loss=loss)
        else:
            y_all, w_all = (
                (market.target, market.weights) if market else (target, weights)
            )
            rules = self._rules(loss, y_all, w_all, logged)

        data, rows = Dataset(X, y), np.arange(len(target))
        truth = loss.response.encode_target(target)
        logs = read_logged(logged, X, y, loss.response, self.missing_predictions)
        ready = [FrozenOpponent(rival.name, rival.estimator) for rival in fixed] + logs
        against = {each.name: each.errors(data, rows, loss, truth) for each in ready}
        for name, opponent in trained.items():
            against[name] = opponent.errors(data, known, loss, truth)
        for name, errors in against.items():
            if np.isnan(errors).any():
                raise opponent_failed(name, "Its loss is NaN.")
        ours = loss.errors(respond(estimator, X, len(rows), loss.response)[None], truth)
        customers = Customers(truth, weights).at(rows)
        sums = measure_fits(ours, list(against.values()), customers, rules)
        return float(sums[MEASURES.index("payoff"), 0])

    __call__ = score

    def _check_ready(self, fixed: Sequence[Rival]) -> None:
        if getattr(self, "_stale", False):
            raise NotFittedError("The scorer's parameters changed: call its fit again.")
        for rival in fixed:
            if not rival.frozen and hasattr(rival.estimator, "__sklearn_tags__"):
                check_is_fitted(
                    rival.estimator,
                    msg="The opponent %(name)s is not fitted: call the scorer's fit(X, y), "
                    "or give it fitted opponents.",
                )


def _look_up(market: _Market, known: Indices, target: NDArray[Any]) -> NDArray[Any]:
    assert market.logged is not None
    # With another target, it is another customer who has the same features.
    other = row_keys(market.target[known], np.float32) != row_keys(target, np.float32)
    if n_new := ((known < 0) | other).sum():
        raise ValueError(
            f"{n_new} of these rows were not among those given to the scorer's fit, so it "
            "has no opponent_predictions for them. Pass opponent_predictions in the call."
        )
    return market.logged[known]
