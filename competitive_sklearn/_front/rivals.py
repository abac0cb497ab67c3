"""Reading the `opponents` and `opponent_data` arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier, is_regressor
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._engine.opponents import FrozenOpponent, TrainedOpponent, opponent_failed
from .._rules.losses import Loss
from .._rules.samples import Sampler
from ..paths.bundle import Bundle as Group
from ..paths.dataset import Dataset
from ..paths.planning import plan
from .arguments import BadArgument, is_number


@dataclass(frozen=True)
class Rival:
    """An estimator among the opponents."""

    name: str
    estimator: Any
    #: The size of its training data, as a multiple of ours.
    size: float = 1.0

    @property
    def frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)


def read_rivals(opponents: Any, opponent_data: Any = 1.0) -> list[Rival]:
    """Name each estimator in `opponents`: one, a list or a dict of them."""
    if isinstance(opponents, Mapping):
        named = {key: (repr(key), each) for key, each in opponents.items()}
    else:
        listed = opponents if isinstance(opponents, list | tuple) else [opponents]
        named = {
            number: (f"{number} ({type(each).__name__})", each)
            for number, each in enumerate(listed)
        }
    for _, each in named.values():
        if isinstance(each, type) or not (
            hasattr(each, "fit") and _may_have(each, "predict")
        ):
            wanted = "an estimator with fit and predict, or a list or dict of them"
            raise BadArgument("opponents", wanted, each)
    sizes = read_sizes(opponent_data, list(named))
    rivals = [
        Rival(*pair, size) for pair, size in zip(named.values(), sizes, strict=True)
    ]
    # One number is meant for the trained rivals, if there are any.
    if not (is_number(opponent_data) and trained_only(rivals)) and any(
        rival.frozen and rival.size != 1 for rival in rivals
    ):
        wanted = "1 for a frozen opponent, which is not trained here"
        raise BadArgument("opponent_data", wanted, opponent_data)
    return rivals


def read_sizes(opponent_data: Any, keys: Sequence[Any]) -> list[float]:
    """Return one size for each of the opponents `keys`."""
    if isinstance(opponent_data, Mapping) and opponent_data.keys() <= set(keys):
        sizes = [opponent_data.get(key, 1.0) for key in keys]
    elif isinstance(opponent_data, list | tuple):
        sizes = list(opponent_data)
    else:
        sizes = [opponent_data] * len(keys)
    if len(sizes) != len(keys) or not all(is_number(s) and 0 < s <= 100 for s in sizes):
        wanted = "a ratio above 0 and at most 100, or one for each opponent"
        raise BadArgument("opponent_data", wanted, opponent_data)
    return [float(size) for size in sizes]


def _may_have(estimator: Any, method: str) -> bool:
    """Tell whether the estimator has the method, or only its `fit` can tell.

    A stack makes its default final estimator, and a search may fill in a step, in `fit`.
    """
    if hasattr(estimator, method):
        return True
    if isinstance(estimator, Pipeline):
        return _may_have(estimator.steps[-1][1], method)
    return hasattr(type(estimator), method) and (
        getattr(estimator, "final_estimator", "given") is None or _is_search(estimator)
    )


def _is_search(estimator: Any) -> bool:
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))


def check_can_play(estimator: Any, name: str, loss: Loss) -> None:
    """Refuse a player whose predictions the loss could not read."""
    method = loss.response.method
    if not _may_have(estimator, method):
        raise ValueError(
            f"loss={loss.spec!r} needs {method}, which {name} does not have."
        )
    if isinstance(estimator, FrozenEstimator) and hasattr(
        estimator.estimator, "__sklearn_tags__"
    ):
        check_is_fitted(estimator, msg=f"{name} is frozen, but was never fitted.")
    if (
        loss.response.kind == "label"
        and hasattr(estimator, "__sklearn_tags__")
        and is_regressor(estimator)
    ):
        raise ValueError(
            f"loss={loss.spec!r} compares labels, but {name} is a regressor."
        )


def holds_classes(estimators: Sequence[Any], y: NDArray[Any]) -> bool:
    """Tell whether the target holds classes, by the players' type or else its own."""
    tagged = [each for each in estimators if hasattr(each, "__sklearn_tags__")]
    if any(map(is_classifier, tagged)):
        return True
    return not any(map(is_regressor, tagged)) and y.dtype.kind not in "iuf"


def known_classes(models: Sequence[Any]) -> list[Any]:
    """Return the classes of those models that are fitted classifiers."""
    return [model.classes_ for model in models if hasattr(model, "classes_")]


def abstaining_classes(estimators: Sequence[Any], y: NDArray[Any]) -> list[Any]:
    """Return the target's classes with each label that a player gives to outliers."""
    labels = {
        value
        for each in estimators
        if y.shape[1] == 1 and hasattr(each, "get_params")
        for name, value in each.get_params().items()
        if name.rpartition("__")[2] == "outlier_label" and np.isscalar(value)
    }
    return [
        np.append(pd.unique(y[:, 0]), label) for label in labels - {"most_frequent"}
    ]


def add_to_router(router: MetadataRouter, rivals: Sequence[Rival]) -> MetadataRouter:
    """Let each trained rival request fit parameters, as ``opponent_<number>``."""
    for number, rival in enumerate(trained_only(rivals)):
        router.add(
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            **{f"opponent_{number}": rival.estimator},
        )
    return router


def trained_only(rivals: Sequence[Rival]) -> list[Rival]:
    return [rival for rival in rivals if not rival.frozen]


def offered_params(estimator: Any, weights: Any, groups: Any) -> dict[str, Any]:
    """Return the weights and groups under the names that the estimator's `fit` takes."""
    given = {"sample_weight": weights, "groups": groups}
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return {}
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(estimator).consumes("fit", given)
        return {name: given[name] for name in wanted}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = offered_params(last, weights, groups)
        return {f"{step}__{name}": value for name, value in inner.items()}
    params = {}
    if weights is not None and has_fit_parameter(estimator, "sample_weight"):
        params["sample_weight"] = weights
    search = _is_search(estimator)
    if search:
        params = offered_params(estimator.estimator, weights, None)
    if groups is not None and (search or isinstance(estimator, RFECV)):
        splitter = get_routing_for_object(estimator.cv)
        params |= dict.fromkeys(splitter.consumes("split", ["groups"]), groups)
    return params


def plan_rivals(rivals: Sequence[Rival], data: Dataset) -> list[Group]:
    """Return a group of one for each trained rival; player 0 is the candidates."""
    groups = []
    for player, rival in enumerate(trained_only(rivals), start=1):
        try:
            groups += plan(rival.estimator, [{}], data, player=player)
        except Exception as error:
            raise opponent_failed(rival.name, repr(error)) from error
    return groups


def enter_rivals(
    rivals: Sequence[Rival], groups: Sequence[Group], scheme: str | None, entropy: int
) -> tuple[list[TrainedOpponent], list[FrozenOpponent]]:
    """Give each trained rival a stream of samples of its own."""
    trained = [
        TrainedOpponent(
            rival.name, group, rival_sampler(scheme, entropy, stream, rival.size)
        )
        for stream, (rival, group) in enumerate(
            zip(trained_only(rivals), groups, strict=True), 1
        )
    ]
    return trained, [FrozenOpponent(r.name, r.estimator) for r in rivals if r.frozen]


def rival_sampler(
    scheme: str | None, entropy: int, stream: int, size: float
) -> Sampler:
    if scheme is None:
        raise ValueError(
            "resampling=None is allowed only with frozen or logged opponents: one that "
            "trains on the same rows as the candidates would give fake wins."
        )
    return Sampler(scheme, entropy, stream, size)
