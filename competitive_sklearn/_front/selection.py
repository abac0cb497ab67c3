"""Ready-made rules for choosing more cautiously than by payoff alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rules.responses import Floats
from .arguments import BadArgument, is_number
from .choice import Mask, best_of


@dataclass(frozen=True)
class SelectionRule:
    """A callable `refit` that takes the best payoff among the acceptable candidates.

    The monopoly choice is always acceptable.

    Parameters
    ----------
    max_loss_increase : float, default=None
        The most by which a candidate's ordinary loss may exceed the monopoly choice's,
        as a share of it: 0.05 allows 5%.
    min_gain_se : float, default=None
        How many of its own standard errors a candidate's payoff gain must exceed. One
        split gives no standard error, so then the monopoly choice stays.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from competitive_sklearn import CompetitiveGridSearchCV, SelectionRule
    >>> search = CompetitiveGridSearchCV(
    ...     DecisionTreeRegressor(random_state=0),
    ...     {"min_samples_leaf": [1, 20]},
    ...     refit=SelectionRule(max_loss_increase=0.05, min_gain_se=1),
    ... ).fit(*load_diabetes(return_X_y=True))
    >>> search.best_params_
    {'min_samples_leaf': 20}
    """

    max_loss_increase: float | None = None
    min_gain_se: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (is_number(value) and value >= 0):
                raise BadArgument(name, "a number of at least 0, or None", value)

    def __call__(self, cv_results: dict[str, Any]) -> int:
        """Return the index of the chosen candidate."""
        if "payoff_gain" not in cv_results:
            raise ValueError("SelectionRule needs a game: give the search opponents.")
        monopoly = int(np.argmax(cv_results["monopoly"]))
        eligible = np.asarray(cv_results["eligible"])
        losses = np.asarray(cv_results["mean_test_ordinary_loss"])
        allowed = eligible & self._affordable(losses, monopoly)
        if self.min_gain_se is not None:
            bar = self.min_gain_se * np.asarray(cv_results["payoff_gain_se"])
            allowed &= np.asarray(cv_results["payoff_gain"]) > bar
        allowed[monopoly] = eligible[monopoly]
        payoffs = np.asarray(cv_results["mean_test_payoff"])
        return best_of(payoffs, allowed if allowed.any() else eligible, monopoly)

    def _affordable(self, losses: Floats, monopoly: int) -> Mask:
        """Tell which ordinary losses are within the cap. A race asks before it starts."""
        if self.max_loss_increase is None:
            return np.ones(len(losses), dtype=bool)
        rise = losses - losses[monopoly]
        return rise <= self.max_loss_increase * abs(losses[monopoly])
