"""Choosing a candidate from the results of the game."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._exceptions import BadArgument
from .._inputs.checks import is_number
from .._rules.responses import Floats
from .table import Mask


def best_of(merit: Floats, allowed: Mask, monopoly: int) -> int:
    """Return the best allowed candidate; equals go to the monopoly, then the first."""
    best = merit[allowed].max()
    top = allowed & ~(merit < best - 1e-12 * abs(best))
    return monopoly if top[monopoly] else int(top.argmax())


@dataclass(frozen=True)
class SelectionRule:
    """A callable `refit` that takes the best payoff among the acceptable candidates.

    The monopoly choice is always acceptable. ``refit=True`` chooses as
    ``SelectionRule(max_loss_increase=0.25)`` does, and ``SelectionRule()`` has no cap.

    Parameters
    ----------
    max_loss_increase : float, default=None
        The most by which a candidate's ordinary loss may exceed the monopoly choice's,
        as a share of it and on any output: 0.05 allows 5%.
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
        allowed = eligible & self.allows(np.asarray(cv_results["loss_increase"]))
        if self.min_gain_se is not None:
            bar = self.min_gain_se * np.asarray(cv_results["payoff_gain_se"])
            allowed &= np.asarray(cv_results["payoff_gain"]) > bar
        allowed[monopoly] = eligible[monopoly]
        payoffs = np.asarray(cv_results["mean_test_payoff"])
        return best_of(payoffs, allowed if allowed.any() else eligible, monopoly)

    def allows(self, loss_increase: Floats) -> Mask:
        """Tell which values of ``cv_results_["loss_increase"]`` are within the cap."""
        cap = np.inf if self.max_loss_increase is None else self.max_loss_increase
        return loss_increase <= cap


#: How a search chooses, unless `refit` is a callable.
DEFAULT_RULE = SelectionRule(max_loss_increase=0.25)


def rule_of(refit: Any, equilibrium: bool = False) -> SelectionRule | None:
    """Return the rule that makes a search's choice, if one does."""
    if callable(refit):
        return refit if isinstance(refit, SelectionRule) else None
    return None if equilibrium else DEFAULT_RULE
