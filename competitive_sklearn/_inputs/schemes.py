"""Choosing how to resample, from what the players need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.multioutput import ClassifierChain, RegressorChain

from .._rules.samples import Fold, fewest_distinct
from .._seeds import named_parts
from ..paths.bundle import Bundle

#: Libraries whose estimators hold rows out only where a parameter says so. Any other
#: may do so unseen, as a target encoder does, and a repeat would leak a row's target.
KNOWN_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost")
#: Parameters that a fit needs at least as many rows as.
_SIZES = ("n_neighbors", "n_components", "n_clusters")
_WATCHED = {*_SIZES, "cv", "early_stopping", "n_iter_no_change", "probability"}


def choose_scheme(
    resampling: str | None,
    players: Sequence[Bundle],
    n_rows: int,
    default: str,
    fewest_rows: int | None = None,
) -> str | None:
    """Resolve "auto": `default`, unless some player could not work with its samples.

    The training folds have up to `n_rows`, and `fewest_rows` if they differ in size.
    """
    if resampling != "auto":
        return resampling
    parts, fewest = list(_parts(players)), fewest_rows or n_rows
    full_size = default == "bootstrap" or any(map(_sets_class_counts, parts))
    for bundle in players:
        common = bundle.estimator.get_params()
        owners = named_parts(bundle.estimator, common)
        for name in (name for name in common if name.rpartition("__")[2] in _WATCHED):
            for own in bundle.candidates:
                params = common | own
                if _holds_out(name, params, owners, n_rows):
                    return "subsample"
                full_size |= _needs_most_rows(name, params[name], fewest)
    if full_size and all(map(_takes_repeats, parts)):
        return "bootstrap"
    return "subsample" if default == "bootstrap" else default


def keeping_class_counts(
    fold: Fold, labels: NDArray[Any] | None, players: Sequence[Bundle]
) -> Fold:
    """Return the fold, set to keep its classes' proportions if a player counts on them.

    `labels` is the target (n_rows, n_outputs) if it holds classes.
    """
    if labels is None or not (
        samplers := [*filter(_sets_class_counts, _parts(players))]
    ):
        return fold
    codes, classes = pd.factorize(labels[fold.train, 0])
    floors = np.zeros(len(classes), dtype=np.intp)
    for sampler in samplers:
        wanted, module = sampler.sampling_strategy, type(sampler).__module__
        adds_rows = "over_sampling" in module or "combine" in module
        if isinstance(wanted, Mapping) and not adds_rows:
            floors = np.maximum(floors, [wanted.get(label, 0) for label in classes])
    return replace(fold, class_floors=np.minimum(floors, np.bincount(codes)))


def parameter_sets(players: Sequence[Bundle]) -> Iterator[dict[str, Any]]:
    for bundle in players:
        common = bundle.estimator.get_params()
        for params in bundle.candidates:
            yield common | params


def _is(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _parts(players: Sequence[Bundle]) -> Iterator[Any]:
    for bundle in players:
        yield from named_parts(bundle.estimator, bundle.estimator.get_params()).values()


def _takes_repeats(part: Any) -> bool:
    """Tell whether all the code that fits this part comes from a known library."""
    return all(
        kind.__module__.partition(".")[0] in KNOWN_LIBRARIES
        for kind in type(part).__mro__
        if vars(kind).keys() & {"fit", "fit_transform", "fit_resample", "_fit_resample"}
    )


def _sets_class_counts(part: Any) -> bool:
    """Tell whether this is a sampler that is told counts or a ratio of the classes."""
    strategy = getattr(part, "sampling_strategy", "auto")
    return not isinstance(strategy, str | list)


def _needs_most_rows(name: str, value: Any, n_rows: int) -> bool:
    """Tell whether a fold has enough rows for the parameter, but a part may not."""
    return (
        name.rpartition("__")[2] in _SIZES
        and isinstance(value, Integral)
        and fewest_distinct(n_rows) < int(value) <= n_rows
    )


def _holds_out(
    name: str, params: dict[str, Any], owners: dict[str, Any], n_rows: int
) -> bool:
    """Tell whether the parameter makes its estimator set some training rows aside."""
    owner, separator, parameter = name.rpartition("__")
    prefix, value = owner + separator, params[name]
    if parameter == "cv":
        chain = isinstance(owners.get(prefix), ClassifierChain | RegressorChain)
        return not (_is(value, "prefit") or (chain and value is None))
    if params.get(prefix + "validation_fraction", 1) is None:
        return False
    if parameter == "early_stopping":  # "auto" is on from 10,000 rows
        return n_rows > 10_000 if _is(value, "auto") else bool(value)
    if parameter == "n_iter_no_change":
        return value is not None and prefix + "early_stopping" not in params
    return parameter == "probability" and value is True
