"""The regressor that is trained on the payoff."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted

from .._engine.log import redraw_warnings
from .._engine.progress import Progress
from .._engine.workers import Workers
from .._inputs.options import split_opponents
from .._inputs.routing import add_opponents
from .._rules.responses import Floats
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.fitting import respond
from .game import columns_of, count_fits, learn
from .inputs import DEFAULT_CAP, plan_advisers, prepare
from .summary import ResponseSummary


class BestResponseRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """Learn how to move a regressor's predictions so that they earn the most.

    It plays many small moves against the opponents on out-of-fold rows, and learns which
    one pays where. If none pays out of sample, it predicts as `estimator` does.

    Parameters
    ----------
    estimator : regressor
        Any regressor, pipeline or search of one numeric target. It is cloned.
    opponents : "monopoly", "equilibrium", estimator, list or dict, default="monopoly"
        "monopoly" opponents run `estimator` on samples of their own. "equilibrium" ones
        also move their predictions: the policy answers an even mixture of the policies
        from four rounds of answering one another. Estimators are trained on samples of
        their own. A `FrozenEstimator` is used as it is, and is asked again in `predict`.
    n_opponents : int, default=1
        How many independent opponents stand behind "monopoly" or "equilibrium".
    market : "closest", "prize" or MarketRule, default="closest"
        Who wins a customer, and what the winner earns.
    max_loss_increase : float or None, default=0.25
        The most that the mean loss may exceed `estimator`'s by, as a share of it. The
        out-of-sample rise must stay two standard errors below this. Quotes and bids
        have no such cap.
    cv : int, splitter or iterable, default=None
        As in `GridSearchCV`; five folds by default.
    n_resamples : int or "auto", default="auto"
        The samples drawn from each training fold. "auto" is ``n_opponents + 3`` and at
        least 6, or 1 without resampling.
    resampling : str or None, default="auto"
        As in `CompetitiveGridSearchCV`, but "auto" is None if no opponent is trained.
    loss, reward, choice_scale, missing_predictions, opponent_data
        As in `CompetitiveGridSearchCV`. ``loss="auto"`` is the squared error.
    n_jobs, memory, verbose
        As in `CompetitiveGridSearchCV`. They do not change the result.
    random_state : int, generator or None, default=0
        Seeds the samples, the policy, and any estimator that has no seed.

    Attributes
    ----------
    estimator_ : regressor
        `estimator`, fitted on all the rows.
    policy_ : str
        "none" if no move pays, "single" for one move at all rows, or else "coarse",
        "medium" or "fine", by how closely the move is fitted to the row.
    gain_, gain_se_ : float
        The out-of-sample payoff per customer above `estimator`'s, and its standard error.
        It describes fits on resamples, which are easier to beat than real opponents,
        above all several. `compare_tuning` gives an independent verdict.
    loss_increase_ : float
        The out-of-sample rise in loss, as a share of `estimator`'s.
    results_ : DataFrame
        Those figures, the market share and the payoff of each policy that keeps the cap.
    reward_ : float
        The reward, or NaN under a rule that has none.
    resampling_ : str or None
        How the samples were drawn.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import BestResponseRegressor
    >>> X, y = make_friedman1(300, noise=1, random_state=0)
    >>> model = BestResponseRegressor(Ridge(), n_opponents=3, cv=3).fit(X, y)
    >>> shares = model.results_["market_share"]
    >>> print(f"{shares['none']:.0%}", shares[model.policy_] > 0.5)
    27% True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        opponents: Any = "monopoly",
        n_opponents: int = 1,
        market: Any = "closest",
        max_loss_increase: float | None = DEFAULT_CAP,
        cv: Any = None,
        n_resamples: int | str = "auto",
        resampling: str | None = "auto",
        loss: Any = "auto",
        reward: float | str = "auto",
        choice_scale: float = 0.0,
        missing_predictions: str = "raise",
        opponent_data: Any = 1.0,
        n_jobs: int | None = None,
        memory: Any = None,
        verbose: int = 0,
        random_state: Any = 0,
    ):
        self.__dict__.update({k: v for k, v in locals().items() if v is not self})

    estimator: Any
    opponents: Any
    opponent_data: Any
    cv: Any
    n_jobs: int | None
    memory: Any
    verbose: int

    def fit(
        self, X: Any, y: Any, *, opponent_predictions: Any = None, **params: Any
    ) -> Self:
        """Fit `estimator`, and learn how to move its predictions.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Anything that `estimator` takes.
        y : array-like of shape (n_rows,)
            The target.
        opponent_predictions : array-like of shape (n_rows[, n_logged]), default=None
            Logged offers, made without knowing `y`. They replace "monopoly". The model
            learns to guess them, so `predict` does not need them.
        **params : dict
            `sample_weight`, `groups` and other parameters for the estimator.

        Returns
        -------
        self
        """
        inputs = prepare(self, X, y, opponent_predictions, params)
        seed = inputs.player.sampler.entropy
        estimator = _fit_on_all(inputs.player.bundles[0], inputs.data, seed)
        data, advisers = plan_advisers(inputs, estimator)
        progress = Progress(count_fits(inputs, len(advisers)), self.verbose)
        with Workers(
            data, self.n_jobs, memory=self.memory, progress=progress
        ) as workers:
            moves, choice = learn(workers, inputs, advisers)
        logs = [inputs.player.log, *(each.player.log for each in inputs.market.trained)]
        for warning in redraw_warnings(logs):
            warnings.warn(warning, stacklevel=2)

        needed = [] if choice.name == "none" else advisers
        self._advisers = [_fit_on_all(each, data, seed) for each in needed]
        self._advisers += inputs.frozen if needed else []
        self._moves, self._policy = moves, choice.policy
        self.estimator_, self.policy_ = estimator, choice.name
        self.results_ = choice.results
        chosen = choice.results.loc[choice.name, ["gain", "gain_se", "loss_increase"]]
        self.gain_, self.gain_se_, self.loss_increase_ = map(float, chosen)
        self.reward_, self.resampling_ = (
            inputs.market.reward,
            inputs.player.sampler.scheme,
        )
        return self

    def predict(self, X: Any) -> Floats:
        """Return the moved predictions (n_rows,). A market rule adds its margin to them."""
        return self._predict(X)[1]

    def predict_moves(self, X: Any) -> Floats:
        """Return how far `predict` is above ``estimator_.predict`` at each row."""
        plain, moved = self._predict(X)
        return moved - plain

    def summary(self) -> ResponseSummary:
        """Describe `results_` in words and percentages, for printing or a notebook."""
        check_is_fitted(self)
        return ResponseSummary(self.results_, self.policy_)

    def _predict(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        plain = np.asarray(self.estimator_.predict(X), dtype=float).ravel()
        if not self._advisers:
            return plain, plain
        columns = [plain[:, None]]
        for number, model in enumerate(self._advisers):
            response, used = columns_of(model, number)
            columns.append(respond(model, X, len(plain), response)[:, used])
        here = self._moves.situation(np.hstack(columns))
        return plain, self._moves.make(here, self._policy(here.features))

    @property
    def n_features_in_(self) -> int:
        """The number of features that `estimator_` saw."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that `estimator_` saw."""
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Route metadata to the estimator, the splitter and the trained opponents."""
        own = super().get_metadata_routing()
        for name in ("sample_weight", "groups"):
            own.fit.add_request(param=name, alias=True)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(own)
        children = {
            "fit": {"estimator": self.estimator},
            "split": {"splitter": self.cv},
        }
        for callee, child in children.items():
            router.add(
                method_mapping=MethodMapping().add(caller="fit", callee=callee), **child
            )
        return add_opponents(
            router, split_opponents(self.opponents, self.opponent_data)[1]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags = inner.input_tags
            tags.target_tags.positive_only = inner.target_tags.positive_only
        return tags


def _fit_on_all(bundle: Bundle, data: Dataset, seed: int) -> Any:
    model = bundle.build(seed)
    model.fit(data.X, data.y, **data.fit_params[bundle.player])
    return model
