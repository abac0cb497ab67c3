"""Fresh clones of an estimator, with a seed wherever the user left none."""

import copy
import zlib
from typing import Any

from sklearn.base import clone

Params = dict[str, Any]


def configure(estimator: Any, params: Params) -> Any:
    """Return a clone with `params` set, leaving both arguments untouched."""
    estimator = clone(estimator)
    return estimator.set_params(**clone(params, safe=False)) if params else estimator


def find_unseeded(params: Params) -> Params:
    """Pick out, from deep parameters, those that leave a fit to chance."""
    return {
        name: value
        for name, value in params.items()
        if (value is None and name.rpartition("__")[2] == "random_state")
        or (
            hasattr(value, "get_n_splits")
            and getattr(value, "random_state", 0) is None
            and getattr(value, "shuffle", True)
        )
    }


def seeded(unseeded: Params, seed: int) -> Params:
    """Return values for the parameters from `find_unseeded`, each with its own seed."""
    params: Params = {}
    for name, splitter in unseeded.items():
        own_seed = (seed + zlib.crc32(name.encode())) % 2**31
        params[name] = own_seed
        if splitter is not None:
            params[name] = copy.copy(splitter)
            params[name].random_state = own_seed
    return params
