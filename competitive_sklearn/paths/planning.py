"""Sorting a grid's candidates into bundles that share a path."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._seeds import configure, find_unseeded, named_parts
from .._sklearn_private import has_callbacks
from .base import LinearPath, Params, Path, StepAside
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
from .pipeline import PipelinePath, shares_last_step, wrapper_of
from .reasons import explain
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


def _offers(
    estimator: Any, data: Dataset | None, reasons: list[str], shared: bool = False
) -> Iterator[Path]:
    """Yield the paths for the estimator, best first, and note why any declines.

    An inner estimator has no `data`, and is `shared` if steps are fitted ahead of it.
    """
    known = False
    for path in _PATHS:
        if isinstance(path, LinearPath) and (data is None or data.matrix is None):
            continue
        try:
            if not path.parameters(estimator):
                continue
        except StepAside as error:
            reasons.append(explain(error))
        else:
            yield path
        known = True
    if wrapper := wrapper_of(estimator):
        leads = wrapper is PipelinePath and len(estimator.steps) > 1
        inner = wrapper.inside(estimator)[1]
        yield from map(wrapper, _offers(inner, None, reasons, shared or leads))
    elif not known:
        reasons.append(f"there is no path for {type(estimator).__name__}")
    if shared and hasattr(estimator, "get_params"):
        yield EachPath()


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
            raise StepAside(f"the {path.name} path does not take these values")
        common = {k: v for k, v in candidates[first].items() if k not in names}
        defaults = configure(estimator, common).get_params()
        # Some libraries list a parameter only once it is set, so it has no known default.
        needed = names - defaults.keys()
        members = {
            index: _pick(defaults, candidates[index], names)
            for index in kin[names][_key(candidates[first], names)]
            if not placed[index] and needed <= candidates[index].keys()
        }
        found = {i: each for i, each in members.items() if path.accepts(model, each)}
        if first not in found or (len(found) < 2 and not isinstance(path, LinearPath)):
            listed = " and ".join(sorted(names))
            raise StepAside(f"no other candidate differs only in {listed}")
        return found

    for first, params in enumerate(candidates):
        if placed[first]:
            continue
        model = configure(estimator, params)
        deep = model.get_params()
        # A clone forgets what `get_params` omits, so that is set again for every fit.
        hidden = {name: value for name, value in params.items() if name not in deep}
        path, members, reasons = None, {first: hidden}, []
        if hidden:
            reasons.append(f"get_params() omits {min(hidden)}")
        elif any(map(has_callbacks, named_parts(model, deep).values())):
            reasons.append("the estimator has callbacks")
        for offer in _offers(model, data, reasons) if fast and not reasons else ():
            try:
                members, path = gather(first, model, offer), offer
                break
            except StepAside as error:
                reasons.append(explain(error))
        indices = np.array(list(members))
        placed[indices] = True
        bundles.append(
            Bundle(
                indices,
                model,
                list(members.values()),
                path,
                takes_kernel(model),
                find_unseeded(model, deep),
                player,
                reasons[0] if reasons and not shares_last_step(path) else "",
            )
        )
    return bundles


def takes_kernel(estimator: Any) -> bool:
    """Tell whether the estimator's `X` has a column for each training row."""
    return hasattr(estimator, "__sklearn_tags__") and bool(
        get_tags(estimator).input_tags.pairwise
    )


def _pick(defaults: Params, params: Params, names: frozenset[str]) -> Params:
    return {
        name: (params if name in params else defaults)[name] for name in sorted(names)
    }
