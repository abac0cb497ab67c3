"""Every use of a private scikit-learn name, so that a release can break one file only.

Each stands for a behaviour of `GridSearchCV` that a drop-in must share exactly.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sklearn.base import _fit_context
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _score,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils._param_validation import validate_parameter_constraints
from sklearn.utils.validation import _check_method_params, _num_samples

#: Decorates `fit`: checks the parameters and tears callbacks down.
fit_context = _fit_context(prefer_skip_nested_validation=False)
#: ``(X) -> int``, for anything that scikit-learn takes as data.
count_rows = _num_samples
#: ``(X, params, rows=None) -> params``, with the per-row ones cut to `rows`.
cut_parameters = _check_method_params
#: ``(estimator, X, y, scorer, params, error_score) -> score or dict of scores``.
call_scorer = _score


def has_valid_parameters(estimator: Any, params: Mapping[str, Any]) -> bool:
    """Tell whether the estimator's own `fit` would let these values through."""
    constraints = getattr(estimator, "_parameter_constraints", {})
    try:
        validate_parameter_constraints(constraints, params, caller_name="")
    except ValueError:
        return False
    return True


def forest_input(forest: Any, X: Any) -> Any:
    """Return `X` checked and encoded, as the fitted forest hands it to its trees."""
    return forest._validate_X_predict(X)


def searches_a_tree(neighbors: Any) -> bool:
    """Tell whether a fitted neighbours model answers each row without regard to others."""
    return getattr(neighbors, "_fit_method", None) in ("kd_tree", "ball_tree")


def named_scorers(scorer: Any) -> dict[str, Any] | None:
    """Return the parts of a multi-metric scorer, or None for any other scorer."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else None


def calls_score_method(scorer: Any) -> bool:
    """Tell whether the scorer is the one that ``scoring=None`` stands for."""
    return isinstance(scorer, _PassthroughScorer)


def reads_predictions_only(scorer: Any) -> bool:
    """Tell whether the scorer is a metric wrapped by `make_scorer`."""
    return type(scorer) is _Scorer


def plain_metric(scorer: Any) -> tuple[Callable[..., float], int] | None:
    """Return the metric and sign of a scorer of `predict` that has no options."""
    if (
        reads_predictions_only(scorer)
        and scorer._response_method == "predict"
        and not scorer._kwargs
    ):
        return scorer._score_func, scorer._sign
    return None


def wrapped_metric(scorer: Any) -> Callable[..., float] | None:
    """Return the metric that `make_scorer` wrapped, whatever it reads."""
    return scorer._score_func if reads_predictions_only(scorer) else None


def own_request(estimator: Any, method: str, name: str) -> bool | str | None:
    """Return what ``set_<method>_request`` was told about `name`."""
    return getattr(estimator._get_metadata_request(), method).requests.get(name)


def search_scorer(search: Any) -> Any:
    """Return the scorer that the search's `scoring` and `refit` describe."""
    return search._get_scorers()[0]


def route_fit_parameters(search: Any, params: dict[str, Any]) -> Any:
    """Share out `params` among the estimator, the splitter and the scorer."""
    return search._get_routed_params_for_fit(params)


def tabulate_fits(
    search: Any, candidates: Sequence[dict[str, Any]], fits: list[dict[str, Any]]
) -> dict[str, Any]:
    """Report failures and build `cv_results_` from candidate-major `fits`."""
    _warn_or_raise_about_fit_failures(fits, search.error_score)
    _insert_error_scores(fits, search.error_score)
    if callable(search.scoring) and isinstance(fits[0]["test_scores"], dict):
        search._check_refit_for_multimetric(fits[0]["test_scores"])
    return search._format_results(candidates, len(fits) // len(candidates), fits)


def call_refit(search: Any, results: dict[str, Any]) -> int:
    """Run a callable `refit` and check the index that it returns."""
    return search._select_best_index(search.refit, None, results)


def has_callbacks(estimator: Any) -> bool:
    """Tell whether `set_callbacks` gave the estimator any."""
    return bool(getattr(estimator, "_skl_callbacks", None))


def callback_metadata(routed: Any, params: dict[str, Any]) -> list[dict[str, Any]]:
    """Return what a search's callbacks get at a task's begin, and at its end."""
    # Callbacks are routed to from scikit-learn 1.10 on. With no `params`, `routed` is a
    # stand-in that has every key, and `in` would never end.
    if params and "callback" in routed:
        hooks = ("on_fit_task_begin", "on_fit_task_end")
        return [dict(routed.callback.get(hook) or {}) for hook in hooks]
    weights = params.get("sample_weight")
    return [{} if weights is None else {"sample_weight": weights}] * 2


def callback_context(estimator: Any, max_subtasks: int) -> Any:
    """Start the task tree of the estimator's callbacks; None if it has none."""
    if not has_callbacks(estimator):
        return None
    return estimator._init_callback_context(max_subtasks=max_subtasks)
