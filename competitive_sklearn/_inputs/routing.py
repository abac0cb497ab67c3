"""Sharing fit parameters out among the players, with metadata routing on or off."""

from collections.abc import Sequence
from inspect import signature
from itertools import compress
from typing import Any

from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from .._sklearn_private import own_request
from .estimators import is_search
from .opponents import NamedOpponent, trained_only

LOGS = "opponent_predictions"


def routing_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def offered_params(estimator: Any, **given: Any) -> dict[str, Any]:
    """Return those of `given` that the estimator's `fit` takes, under its own names."""
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return {}
    if routing_on():
        wanted = get_routing_for_object(estimator).consumes("fit", given)
        return {name: given[name] for name in wanted}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = offered_params(last, **given)
        return {f"{step}__{name}": value for name, value in inner.items()}
    if isinstance(estimator, TransformedTargetRegressor):
        return offered_params(
            LinearRegression() if estimator.regressor is None else estimator.regressor,
            **given,
        )
    groups = given.pop("groups", None)
    params = {n: value for n, value in given.items() if has_fit_parameter(estimator, n)}
    if is_search(estimator):
        params = offered_params(estimator.estimator, **given)
    if groups is not None and (is_search(estimator) or isinstance(estimator, RFECV)):
        splitter = get_routing_for_object(estimator.cv)
        params |= dict.fromkeys(splitter.consumes("split", ["groups"]), groups)
    return params


def share_logs(
    owner: Any, parts: dict[str, Any], logged: Any, params: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """With routing, pass the logs on if one of the `parts`, by method, asks for them.

    The `owner` keeps them too, unless it declined.
    """
    if logged is None or not routing_on():
        return logged, params
    if any(
        get_routing_for_object(part).consumes(method, [LOGS])
        for method, part in parts.items()
    ):
        params = params | {LOGS: logged}
    return None if own_request(owner, "fit", LOGS) is False else logged, params


def add_opponents(
    router: MetadataRouter, opponents: Sequence[NamedOpponent]
) -> MetadataRouter:
    """Let each trained opponent request fit parameters, as ``opponent_<number>``."""
    for number, each in enumerate(trained_only(opponents)):
        router.add(
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            **{f"opponent_{number}": each.estimator},
        )
    return router


def opponent_params(
    opponents: Sequence[NamedOpponent], params: dict[str, Any], routed: Any
) -> list[dict[str, Any]]:
    """Return each trained opponent's fit parameters, given ours.

    With routing they are what it requested; without, our weights and groups.
    """
    trained = trained_only(opponents)
    if routing_on():
        return [dict(routed[f"opponent_{n}"].fit) for n in range(len(trained))]
    weights = [v for name, v in params.items() if name.endswith("sample_weight")]
    given = {"groups": params.get("groups"), "sample_weight": [None, *weights][-1]}
    return [offered_params(each.estimator, **given) for each in trained]


def share_params(
    opponents: Sequence[NamedOpponent], params: dict[str, Any]
) -> list[dict[str, Any]]:
    """Share out fit parameters that are meant for these trained opponents alone."""
    if params and routing_on():
        router = add_opponents(MetadataRouter(owner="competitive_sklearn"), opponents)
        return opponent_params(
            opponents, params, process_routing(router, "fit", **params)
        )
    shares: list[dict[str, Any]] = [{} for _ in opponents]
    for name, value in params.items():
        named = [_names(each.estimator, name) for each in opponents]
        if not any(named):  # then it is for those that take any keyword
            named = [_names(each.estimator, None) for each in opponents]
        if not any(named):
            raise TypeError(
                f"The fit of no trained opponent takes the parameter {name!r}."
            )
        for share in compress(shares, named):
            share[name] = value
    return shares


def _names(estimator: Any, name: str | None) -> bool:
    """Tell whether the estimator's `fit` has this parameter, or for None ``**params``."""
    if isinstance(estimator, Pipeline):
        step, _, rest = (name or "").partition("__")
        inner = estimator.named_steps.get(step)
        return hasattr(inner, "fit") and (_names(inner, rest) or _names(inner, None))
    if is_search(estimator):
        return _names(estimator.estimator, name)
    own = signature(estimator.fit).parameters
    return name in own if name else any(p.kind is p.VAR_KEYWORD for p in own.values())


def route_params(
    estimator: Any, cv: Any, params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Share out `params` between the estimator's `fit` and the splitter.

    The caller reads "sample_weight" and "groups" too, so neither has to be requested.
    """
    if not routing_on():
        own = {name: value for name, value in params.items() if name != "groups"}
        return own, {"groups": params["groups"]} if "groups" in params else {}
    ours = MetadataRequest(owner="competitive_sklearn")
    for name in ("sample_weight", "groups"):
        ours.fit.add_request(param=name, alias=True)
    router = MetadataRouter(owner="competitive_sklearn").add_self_request(ours)
    for callee, child in {"fit": {"estimator": estimator}, "split": {"cv": cv}}.items():
        router.add(
            method_mapping=MethodMapping().add(caller="fit", callee=callee), **child
        )
    routed = process_routing(router, "fit", **params)
    return dict(routed["estimator"]["fit"]), dict(routed["cv"]["split"])
