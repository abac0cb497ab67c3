"""Fresh clones with a seed wherever the user left none, and fresh generated rows."""

import copy
import zlib
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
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


def left_to_chance(unseeded: Params, estimator: Any) -> Params:
    """Drop from `unseeded` the seeds whose None is a fixed default, not a random draw."""
    owners = estimator.get_params() | {"": estimator} if unseeded else {}
    return {
        name: value
        for name, value in unseeded.items()
        if not any(
            kind.__module__.partition(".")[0] in ("lightgbm", "xgboost")
            for kind in type(owners.get(name.rpartition("__")[0])).__mro__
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


def generate_rows(
    generate: Callable[[int, np.random.Generator], Any],
    n_rows: int,
    rng: np.random.Generator,
) -> tuple[Any, Any]:
    """Return ``generate(n_rows, rng)``, unless it is bound to repeat itself."""
    state = rng.bit_generator.state
    drawn = generate(n_rows, rng)
    if not isinstance(drawn, tuple | list) or len(drawn) != 2:
        raise ValueError("generate must return the pair (X, y).")
    unused = rng.bit_generator.state == state
    if unused and joblib.hash(drawn) == joblib.hash(generate(n_rows, rng)):
        raise ValueError(
            "generate returns the same rows on every call, so there would be no variance. "
            "Draw them with its rng, or seed them with random_state=rng.integers(2**31)."
        )
    return drawn[0], drawn[1]
