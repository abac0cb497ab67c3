"""Checks of the arguments that several entry points share."""

import sys
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state, indexable

from .._exceptions import BadArgument, Unplayable
from .._rules.losses import Loss, LossSpec
from .._rules.responses import Floats, as_columns, dense
from .._sklearn_private import count_rows
from ..paths.bundle import Bundle
from .limits import check_count


def check_option(name: str, value: Any, options: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in options):
        raise BadArgument(name, f"one of {list(options)}", value)


def is_number(value: Any) -> bool:
    """Tell whether this is a finite number, and not a boolean."""
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and abs(int(value) if isinstance(value, Integral) else float(value))
        <= sys.float_info.max
    )


def check_n_resamples(n_resamples: Any, least: int = 1) -> None:
    whole = isinstance(n_resamples, Integral) and not isinstance(n_resamples, bool)
    if not whole or int(n_resamples) < least:
        why = ", so that no two players share a sample" * (least > 2)
        wanted = f"an integer of at least {least}{why}"
        raise BadArgument("n_resamples", wanted, n_resamples)
    check_count(int(n_resamples), "resamples", "Lower n_resamples.")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_reward(reward: Any) -> None:
    if not (is_number(reward) or is_auto(reward)):
        raise BadArgument("reward", "'auto' or a finite number", reward)


def check_strictness(error_score: Any) -> bool:
    """Tell whether an `error_score` of NaN or "raise" is the latter."""
    strict = isinstance(error_score, str) and error_score == "raise"
    if not (strict or (isinstance(error_score, float) and np.isnan(error_score))):
        raise BadArgument("error_score", "NaN or 'raise'", error_score)
    return strict


def draw_entropy(random_state: Any) -> int:
    """Return the number that all of one call's samples and seeds derive from."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    if not isinstance(random_state, np.random.RandomState | None):
        wanted = "an integer in [0, 2**32), a NumPy generator or None"
        raise BadArgument("random_state", wanted, random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_rows(X: Any, y: Any, names: tuple[str, str] = ("X", "y")) -> tuple[Any, Any]:
    """Return `X` and `y`, able to be cut by row but otherwise unconverted."""
    lengths: list[int] = []
    for name, value in zip(names, (X, y), strict=True):
        if value is not None or not lengths:
            try:
                lengths.append(count_rows(value))
            except TypeError as error:
                raise BadArgument(f"{name} must have rows. {error}") from error
    if lengths[0] != lengths[-1]:
        raise ValueError(
            f"{names[0]} and {names[1]} have inconsistent numbers of samples: {lengths}."
        )
    if not lengths[0]:
        raise ValueError(f"{names[0]} is empty: it has 0 samples.")
    X, y = indexable(X, y)
    return X, y


def check_target(y: Any, name: str = "y") -> NDArray[Any]:
    """Return a target with no gaps as an array (n_rows, n_outputs)."""
    if y is None:
        raise Unplayable(
            f"This requires {name} to be passed, but the target {name} is None."
        )
    try:
        columns = as_columns(y)
        plain = not columns.dtype.names and (
            columns.dtype != object or all(map(pd.api.types.is_scalar, columns.flat))
        )
    except ValueError:  # sequences of different lengths
        plain = False
    if not plain:
        raise Unplayable(
            f"{name} holds records or sequences, which have no loss per customer."
        )
    if not columns.size:
        raise ValueError(f"{name} is empty.")
    if columns.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if pd.isna(columns).any():
        raise ValueError(f"Input {name} contains NaN or another missing value.")
    if columns.dtype == object:  # nullable columns, or numbers held as objects
        columns = pd.DataFrame(columns).infer_objects().to_numpy()
    if columns.dtype.kind == "f" and np.isinf(columns).any():
        raise ValueError(f"Input {name} contains infinity.")
    return columns


def check_kernel(
    X: Any, bundles: Iterable[Bundle], name: str = "The estimator"
) -> None:
    if any(bundle.pairwise for bundle in bundles):
        shape = list(getattr(X, "shape", ()))
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(
                f"{name} takes a precomputed kernel, so X should be a square array or "
                "sparse matrix."
            )


def check_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    """Return one weight per row; all 1 if there are none."""
    if weights is None:
        return np.ones(n_rows)
    try:
        array = dense(weights).astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise BadArgument(f"{name} must hold numbers. {error}") from error
    if array.shape not in ((), (n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{name} has shape {array.shape}, but there are {n_rows} rows."
        )
    if not (np.isfinite(array) & (array >= 0)).all() or not array.any():
        raise ValueError(f"{name} must be finite, at least 0, and not all zero.")
    return np.broadcast_to(array.ravel(), n_rows)


def resolve_loss(
    spec: LossSpec,
    y: NDArray[Any],
    classifier: bool,
    more_classes: Collection[Any] = (),
) -> Loss:
    """Set a loss up for `y`; "auto" is zero-one for a classifier, else squared error."""
    if is_auto(spec):
        spec = "zero_one" if classifier else "squared_error"
    try:
        loss = Loss.of(spec, y, classifier, list(more_classes))
        if loss.response.kind == "value":
            y.astype(np.float64, copy=False)
        elif loss.response.kind == "probability" and callable(spec) and y.shape[1] > 1:
            raise ValueError("it has several outputs.")
    except (TypeError, ValueError) as error:
        raise ValueError(f"y does not suit loss={spec!r}: {error}") from error
    return loss
