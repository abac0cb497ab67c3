"""Ordinary scores of a whole bundle, from its path's predictions alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags

from .._rules.responses import Indices, as_columns
from .._sklearn_private import (
    call_scorer,
    cut_parameters,
    named_scorers,
    reads_predictions_only,
)
from ..paths.base import StepAside
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.pipeline import shares_last_step
from .metrics import known_metric, score_all

Score = float | dict[str, float]
#: Maps a method's name to every candidate's output, and the path's classes.
Responder = Callable[[str], tuple[NDArray[Any], Any]]


def can_score_by_path(bundle: Bundle, scorer: Any) -> bool:
    """Tell whether the bundle has a path, and the scorer needs no real estimator."""
    parts = named_scorers(scorer) or {"score": scorer}
    return shares_last_step(bundle.path) and all(
        reads_predictions_only(part) or known_metric(part, bundle.estimator)
        for part in parts.values()
    )


def score_by_path(
    respond: Responder, bundle: Bundle, scorer: Any, data: Dataset, rows: Indices
) -> list[Score | None]:
    """Return each candidate's score on `rows`; None where a real fit must decide."""
    y = data.targets(rows)
    params = cut_parameters(data.X, data.score_params, rows)
    parts = named_scorers(scorer)
    # With routing, each of several metrics may have asked for different parameters.
    routed = parts and params and get_config()["enable_metadata_routing"]
    if not routed and params.keys() <= {"sample_weight"}:
        columns = []
        truth = as_columns(y)
        for part in (parts or {"score": scorer}).values():
            metric = known_metric(part, bundle.estimator)
            if metric is None:
                break
            predictions = respond("predict")[0].reshape(len(bundle), *truth.shape)
            scores = score_all(metric, predictions, truth, params.get("sample_weight"))
            if scores is None:
                break
            columns.append(scores)
        else:
            return [
                None
                if not np.isfinite(row).all()
                else (dict(zip(parts, row, strict=True)) if parts else row[0])
                for row in np.transpose(columns).tolist()
            ]
    return [
        _score_stand_in(
            _StandIn(respond, position, bundle.estimator), scorer, y, params
        )
        for position in range(len(bundle))
    ]


def _score_stand_in(
    model: "_StandIn", scorer: Any, y: Any, params: Any
) -> Score | None:
    try:
        if parts := named_scorers(scorer):
            scores = scorer(model, None, y, **params)
            return {name: float(scores[name]) for name in parts}
        return call_scorer(model, None, y, scorer, params, "raise")
    except Exception:  # the real fit will score or fail in the estimator's own way
        return None


class _StandIn:
    """Answers a scorer for one candidate, with that candidate's row of the path."""

    def __init__(self, respond: Responder, position: int, estimator: Any):
        self._respond, self._position, self._estimator = respond, position, estimator

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._estimator)

    @property
    def classes_(self) -> Any:
        return self._respond("predict")[1]

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict", "predict_proba", "decision_function"):
            raise AttributeError(name)
        getattr(self._estimator, name)

        def method(X: None) -> NDArray[Any]:
            output = self._respond(name)[0][self._position]
            if output.dtype.kind == "f" and np.isnan(output).any():
                raise StepAside
            return output.copy()  # a metric may clip its argument in place

        method.__name__ = name
        return method

    def score(self, X: None, y: Any, sample_weight: Any = None) -> float:
        metric = known_metric(check_scoring(self._estimator), self._estimator)
        assert metric is not None
        return metric(y, self.predict(X), sample_weight=sample_weight)
