"""Metadata routing for the front doors that are functions."""

from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    process_routing,
)


def route_params(
    estimator: Any, cv: Any, params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Share out `params` between the estimator's `fit` and the splitter.

    The caller reads "sample_weight" and "groups" too, so neither has to be requested.
    """
    if not get_config()["enable_metadata_routing"]:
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
