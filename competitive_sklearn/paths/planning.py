"""Sorting a grid's candidates into bundles that share a path."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._seeds import configure, find_unseeded
from .._sklearn_private import has_callbacks, has_valid_parameters
from .base import LinearPath, Params, Path
from .boosting import BoostingPath
from .bundle import Bundle
from .dataset import Dataset
from .each import EachPath
from .elastic_net import ElasticNetPath
from .forests import BaggingPath, ForestPath
from .kernel_ridge import KernelRidgePath
from .logistic import LogisticPath
from .neighbors import NeighborsPath
from .other_boosters import LightGBMPath, XGBoostPath
from .pipeline import PipelinePath, is_plain_pipeline
from .ridge import RidgePath, WholeRidgePath
from .ridge_classifier import RidgeClassifierPath

_PATHS: list[Path] = [
    WholeRidgePath(),
    RidgePath(),
    RidgeClassifierPath(),
    KernelRidgePath(),
    ElasticNetPath(),
    LogisticPath(),
    NeighborsPath(),
    BoostingPath(),
    ForestPath(),
    BaggingPath(),
    LightGBMPath(),
    XGBoostPath(),
]


def register_path(path: Path) -> None:
    """Offer `path` to every later fit in this process, ahead of the built-in ones.

    Parameters
    ----------
    path : Path
        It replaces any registered path with the same name.
    """
    if not isinstance(path, Path):
        raise TypeError(f"path must be an instance of Path, got {path!r}.")
    if not isinstance(getattr(path, "name", None), str):
        raise TypeError(f"path must have a string as its name, but {path!r} has none.")
    _PATHS[:] = [path, *(other for other in _PATHS if other.name != path.name)]


def _offers(estimator: Any, data: Dataset | None) -> Iterator[Path]:
    """Yield the paths for the estimator, best first. A last step has no `data`."""
    for path in _PATHS:
        if path.parameters(estimator) and (
            not isinstance(path, LinearPath)
            or (data is not None and data.matrix is not None)
        ):
            yield path
    if is_plain_pipeline(estimator):
        last = estimator.steps[-1][1]
        yield from map(PipelinePath, _offers(last, None))
        if len(estimator) > 1 and hasattr(last, "get_params"):
            yield PipelinePath(EachPath())


def _is_ordinary(estimator: Any, params: Params) -> bool:
    """Tell whether every part has valid parameters, and no callbacks to be called."""
    parts = [estimator, *(p for p in params.values() if _is_estimator(p))]
    return all(
        has_valid_parameters(part, part.get_params(deep=False))
        and not has_callbacks(part)
        for part in parts
    )


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _key(params: Params, ignored: frozenset[str]) -> Hashable:
    """Return a key that is equal only for surely equal parameters."""
    return frozenset(
        (name, type(value), value if np.isscalar(value) else id(value))
        for name, value in params.items()
        if name not in ignored
    )


def plan(
    estimator: Any,
    candidates: Sequence[Params],
    data: Dataset,
    *,
    player: int = 0,
    fast: bool = True,
) -> list[Bundle]:
    """Return bundles that hold each candidate once; all of them single unless `fast`."""
    bundles: list[Bundle] = []
    placed = np.zeros(len(candidates), dtype=bool)
    kin: dict[frozenset[str], dict[Hashable, list[int]]] = {}

    def gather(first: int, model: Any, path: Path) -> dict[int, Params]:
        """Find the unplaced candidates that `path` can fit along with `first`."""
        names = frozenset(path.parameters(model))
        if names not in kin:
            kin[names] = defaultdict(list)
            for index, params in enumerate(candidates):
                kin[names][_key(params, names)].append(index)
        if not path.accepts(model, _pick(model.get_params(), {}, names)):
            return {}
        common = {k: v for k, v in candidates[first].items() if k not in names}
        defaults = configure(estimator, common).get_params()
        members = {
            index: _pick(defaults, candidates[index], names)
            for index in kin[names][_key(candidates[first], names)]
            if not placed[index]
        }
        return {
            i: params for i, params in members.items() if path.accepts(model, params)
        }

    for first, params in enumerate(candidates):
        if placed[first]:
            continue
        model = configure(estimator, params)
        deep = model.get_params()
        path, members = None, dict.fromkeys([first], Params())
        for offer in _offers(model, data) if fast and _is_ordinary(model, deep) else ():
            found = gather(first, model, offer)
            if first in found and (len(found) > 1 or isinstance(offer, LinearPath)):
                path, members = offer, found
                break
        indices = np.array(list(members))
        placed[indices] = True
        bundles.append(
            Bundle(
                indices,
                model,
                list(members.values()),
                path,
                takes_kernel(model),
                find_unseeded(deep),
                player,
            )
        )
    return bundles


def takes_kernel(estimator: Any) -> bool:
    """Tell whether the estimator's `X` has a column for each training row."""
    return hasattr(estimator, "__sklearn_tags__") and bool(
        get_tags(estimator).input_tags.pairwise
    )


def _pick(defaults: Params, params: Params, names: frozenset[str]) -> Params:
    return {name: params.get(name, defaults[name]) for name in sorted(names)}
