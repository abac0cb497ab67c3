"""Finding the players' strict encoders, which fail on a category they have not seen."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from ..paths.matrices import column_names


def strictly_read(parameter_sets: Iterable[dict[str, Any]], X: Any) -> set[int] | None:
    """Return the positions of the columns that strict encoders read; None if unknown."""
    selections = {}
    for params in parameter_sets:
        for name, value in params.items():
            *path, last = name.split("__")
            if last == "handle_unknown" and isinstance(value, str) and value == "error":
                selection = _selection(params, path)
                if selection is None:
                    return None
                selections[id(selection)] = selection
    try:
        return {i for each in selections.values() for i in _positions(each, X)}
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        return None  # they select from what an earlier step makes


def _selection(params: dict[str, Any], path: list[str]) -> Any:
    """Return the columns that the outermost `ColumnTransformer` sends down `path`."""
    for depth in range(1, len(path)):
        owner = params.get("__".join(path[:depth]))
        if isinstance(owner, ColumnTransformer):
            columns = {name: columns for name, _, columns in owner.transformers}
            return columns.get(path[depth])
    return None


def _positions(selection: Any, X: Any) -> list[int]:
    numbers = pd.DataFrame([range(X.shape[1])], columns=column_names(X) or None)
    key = selection(X) if callable(selection) else selection
    return np.ravel(_safe_indexing(numbers, key, axis=1)).astype(int).tolist()
