"""Fresh clones with a seed wherever the user left none, and fresh generated rows."""

import copy
import inspect
import zlib
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, check_cv
from sklearn.preprocessing import TargetEncoder

Params = dict[str, Any]

#: What libraries call an estimator's seed.
SEED_NAMES = ("random_state", "random_seed", "seed")
#: In these libraries, no seed means a fixed one.
FIXED_BY_DEFAULT = ("catboost", "lightgbm", "xgboost")


def configure(estimator: Any, params: Params) -> Any:
    """Return a clone with `params` set, leaving both arguments untouched."""
    estimator = clone(estimator)
    return estimator.set_params(**clone(params, safe=False)) if params else estimator


def named_parts(estimator: Any, params: Params) -> Params:
    """Return the estimator and those that its `fit` may fit, by their parameters' prefix.

    `params` are its deep parameters.
    """
    return {"": estimator} | {
        f"{name}__": value
        for name, value in params.items()
        if hasattr(value, "get_params")
        and not isinstance(value, type)
        and not isinstance(
            params.get(name.rpartition("__")[0], estimator), FrozenEstimator
        )
    }


class _ShuffledFolds(KFold):
    """The folds that `TargetEncoder` makes from a number, in a form that takes a seed."""

    def __init__(self, n_splits: int, stratify: bool):
        super().__init__(n_splits, shuffle=True)
        self.stratify = stratify

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        options = {"shuffle": True, "random_state": self.random_state}
        return check_cv(self.n_splits, y, classifier=self.stratify, **options).split(
            X, y
        )


@cache
def _takes_random_state(kind: Any) -> bool:
    return "random_state" in inspect.signature(kind.__init__).parameters


def find_unseeded(estimator: Any, params: Params) -> Params:
    """Return the parameters that leave a fit to chance: None or a splitter for each.

    `params` are the estimator's deep parameters.
    """
    found = {
        name: value
        for name, value in params.items()
        if (value is None and name.rpartition("__")[2] == "random_state")
        or (
            hasattr(value, "get_n_splits")
            and getattr(value, "random_state", 0) is None
            and getattr(value, "shuffle", True)
        )
    }
    for prefix, part in named_parts(estimator, params).items():
        seeds = [prefix + name for name in SEED_NAMES if prefix + name in params]
        if not seeds and _takes_random_state(
            part.__class__
        ):  # listed only once it is set
            seeds = [prefix + "random_state"]
        if seeds and all(params.get(name) is None for name in seeds):
            found[seeds[0]] = None
        elif _shuffles_unseeded(part):
            stratify = part.target_type != "continuous"
            found[prefix + "cv"] = _ShuffledFolds(part.cv, stratify)
    return found


def _shuffles_unseeded(part: Any) -> bool:
    """Tell whether this is a `TargetEncoder` that only a splitter can seed."""
    return (
        isinstance(part, TargetEncoder)
        and getattr(part, "random_state", "deprecated") == "deprecated"
        and getattr(part, "shuffle", True)
        and isinstance(part.cv, Integral)
        and int(part.cv) > 1
    )


def left_to_chance(unseeded: Params, estimator: Any) -> Params:
    """Drop from `unseeded` the seeds whose None is a fixed default, not a random draw."""
    owners = estimator.get_params() | {"": estimator} if unseeded else {}
    return {
        name: value
        for name, value in unseeded.items()
        if not any(
            kind.__module__.partition(".")[0] in FIXED_BY_DEFAULT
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
