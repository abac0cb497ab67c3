"""Reading `opponent_predictions`: rivals known only by what they predicted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._engine.opponents import LoggedOpponent
from .._rules.responses import Response
from .._sklearn_private import count_rows
from .arguments import BadArgument

MISSING_OPTIONS = ("raise", "no_bid")


def logged_columns(predictions: Any, X: Any, y: Any) -> tuple[NDArray[Any], list[Any]]:
    """Check that the rows line up with `X` and `y`; return them and any column names."""
    if isinstance(predictions, Mapping):
        wanted = "an array, a Series or a DataFrame with one column per rival"
        raise BadArgument("opponent_predictions", wanted, type(predictions))
    if isinstance(predictions, pd.Series | pd.DataFrame):
        _check_index(predictions.index, X, y)
    array = np.asarray(
        predictions, dtype=object if isinstance(predictions, list) else None
    )
    if array.ndim not in (1, 2, 3) or len(array) != count_rows(X) or not array.size:
        raise ValueError(
            f"opponent_predictions has shape {array.shape}, but needs one row for each "
            f"of the {count_rows(X)} rows of X, and one column per rival."
        )
    return array, list(getattr(predictions, "columns", []))


def _check_index(index: pd.Index, X: Any, y: Any) -> None:
    known = {
        name: data.index
        for name, data in (("X", X), ("y", y))
        if isinstance(data, pd.Series | pd.DataFrame)
    }
    if not known:
        return
    # An index that only counts the rows, such as a transformer gives its output, says
    # less about them than any other.
    name = min(known, key=lambda n: known[n].equals(pd.RangeIndex(len(known[n]))))
    if index.equals(known[name]) or (name == "y" and index.equals(known.get("X"))):
        return
    n_absent = (~known[name].isin(index)).sum()
    cause = (
        f"it lacks {n_absent} of {name}'s labels"
        if n_absent
        else "it has more rows or is in another order"
    )
    raise ValueError(
        f"The index of opponent_predictions is not aligned with {name}'s: {cause}. "
        f"Use opponent_predictions.reindex({name}.index), or pass an array to match "
        "rows by position."
    )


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


def read_logged(
    predictions: Any, X: Any, y: Any, response: Response, missing: str
) -> list[LoggedOpponent]:
    """Return one opponent for each rival in `predictions`."""
    if predictions is None:
        return []
    array, names = logged_columns(predictions, X, y)
    absent = pd.isna(array)
    if absent.any() and missing != "no_bid":
        raise ValueError(
            f"opponent_predictions has {absent.sum()} missing value(s). If they mean "
            "that the rival did not bid, set missing_predictions='no_bid'."
        )
    try:
        array = _by_rival(array, absent, response)
        if len(names) != array.shape[1]:
            names = list(range(array.shape[1]))
        return [
            LoggedOpponent(f"{name!r} (logged)", _encode(array[:, number], response))
            for number, name in enumerate(names)
        ]
    except (TypeError, ValueError) as error:
        raise ValueError(f"opponent_predictions cannot be read. {error}") from error


def _by_rival(
    array: NDArray[Any], absent: NDArray[np.bool_], response: Response
) -> NDArray[Any]:
    """Return the shape (n_rows, n_rivals, width)."""
    if response.kind != "label":
        array = np.where(absent, np.nan, array).astype(np.float64)
        if np.isinf(array).any():
            raise ValueError("It contains infinity.")
    if array.ndim == 1:
        array = array[:, None]
    if response.kind == "probability":
        if ((array < 0) | (array > 1)).any():
            raise ValueError("With loss='brier' it holds probabilities, from 0 to 1.")
        if array.ndim == 2 and response.width == 2:
            off = np.abs(array.sum(axis=1) - 1) > 1e-3
            if array.shape[1] != 2 or off.any():  # each rival's second class only
                array = np.stack([1 - array, array], axis=-1)
    if array.ndim == 2:
        array = array[..., None] if response.width == 1 else array[:, None]
    if array.shape[2] != response.width:
        raise ValueError(
            f"Each prediction needs {response.width} column(s): give (n_rows, "
            f"{response.width}) for one rival, or (n_rows, n_rivals, {response.width})."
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
