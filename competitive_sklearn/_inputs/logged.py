"""Reading `opponent_predictions`: opponents known only by what they predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._engine.opponents import FixedOpponent
from .._exceptions import BadArgument
from .._rules.responses import Response
from .._sklearn_private import count_rows
from ..paths.matrices import column_names, single_columns
from .alignment import check_classes, check_index, check_outputs

MISSING_OPTIONS = ("raise", "unknown", "no_bid")


def logged_columns(predictions: Any, X: Any, y: Any) -> tuple[NDArray[Any], list[Any]]:
    """Check that the rows line up with `X` and `y`; return them and any column names."""
    if isinstance(predictions, Mapping):
        wanted = "an array, a Series or a DataFrame with one column per opponent"
        raise BadArgument("opponent_predictions", wanted, type(predictions))
    check_index(predictions, "opponent_predictions", X=X, y=y)
    array = np.asarray(
        predictions, dtype=object if isinstance(predictions, list) else None
    )
    if array.ndim not in (1, 2, 3) or len(array) != count_rows(X) or not array.size:
        raise ValueError(
            f"opponent_predictions has shape {array.shape}, but needs one row for each "
            f"of the {count_rows(X)} rows of X, and one column per opponent."
        )
    return array, column_names(predictions)


def logged_classes(predictions: Any) -> list[NDArray[Any]]:
    """Return each label that was logged, unless they look like scores instead."""
    if predictions is None or isinstance(predictions, Mapping):
        return []
    values = (
        pd.Series(np.ravel(np.asarray(predictions, dtype=object)))
        .dropna()
        .infer_objects()
    )
    labels = np.asarray(values.unique())
    return [] if labels.dtype.kind == "f" and (labels % 1).any() else [labels]


def logged_precision(predictions: Any) -> float:
    """Return the relative rounding of predictions stored in float32, and else 0."""
    return float(np.finfo(np.float32).eps) if len(single_columns(predictions)) else 0.0


def read_logged(
    predictions: Any, X: Any, y: Any, response: Response, missing: str
) -> list[FixedOpponent]:
    """Return the opponents in `predictions`."""
    if predictions is None:
        return []
    array, names = logged_columns(predictions, X, y)
    check_outputs(predictions, "opponent_predictions", y)
    check_classes(predictions, "opponent_predictions", response)
    absent = pd.isna(array)
    if absent.any() and missing == "raise":
        raise ValueError(
            f"opponent_predictions has {absent.sum()} missing value(s). Say what they "
            "mean. If the opponent made an offer that your log lacks, set "
            "missing_predictions='unknown': those rows are trained on but not played. "
            "Only if it stayed out, set missing_predictions='no_bid': you then face one "
            "opponent fewer there, and may win those customers for free."
        )
    try:
        array = _by_opponent(array, absent, response)
        if len(names) != array.shape[1]:
            names = list(range(array.shape[1]))
        return [
            FixedOpponent(
                f"{name!r} (logged)", _encode(array[:, number], response), True
            )
            for number, name in enumerate(names)
        ]
    except (TypeError, ValueError) as error:
        raise ValueError(f"opponent_predictions cannot be read. {error}") from error


def _by_opponent(
    array: NDArray[Any], absent: NDArray[np.bool_], response: Response
) -> NDArray[Any]:
    """Return the shape (n_rows, n_opponents, width)."""
    if response.kind != "label":
        array = np.where(absent, np.nan, array).astype(np.float64)
        if np.isinf(array).any():
            raise ValueError("It contains infinity.")
    if array.ndim == 1:
        array = array[:, None]
    if response.kind == "probability":
        if ((array < 0) | (array > 1)).any():
            raise ValueError("This loss reads probabilities, from 0 to 1.")
        if array.ndim == 2 and response.width == 2:
            off = np.abs(array.sum(axis=1) - 1) > 1e-3
            if array.shape[1] != 2 or off.any():  # each opponent's second class only
                array = np.stack([1 - array, array], axis=-1)
    if array.ndim == 2:
        array = array[..., None] if response.width == 1 else array[:, None]
    if array.shape[2] != response.width:
        raise ValueError(
            f"Each prediction needs {response.width} column(s): give (n_rows, "
            f"{response.width}) for one opponent, or (n_rows, n_opponents, {response.width})."
        )
    return array


def _encode(values: NDArray[Any], response: Response) -> NDArray[np.float64]:
    if response.kind != "label":
        return values
    encoded = np.full(values.shape, np.nan)
    bids = ~pd.isna(values).any(axis=1)
    if bids.any():
        encoded[bids] = response.encode(values[bids], (bids.sum(),))
    return encoded
