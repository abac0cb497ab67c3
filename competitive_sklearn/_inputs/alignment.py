"""Data are matched by position, so refuse labels that show them to be out of order."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._rules.responses import Response
from ..paths.matrices import column_names


def check_index(given: Any, argument: str, **others: Any) -> None:
    """Refuse an index that is not that of the `others`, which have the same rows."""
    known = {
        name: data.index
        for name, data in others.items()
        if isinstance(data, pd.Series | pd.DataFrame)
    }
    if not (known and isinstance(given, pd.Series | pd.DataFrame)):
        return
    # An index that only counts the rows, such as a transformer gives its output, says
    # less about them than any other.
    name = min(known, key=lambda n: known[n].equals(pd.RangeIndex(len(known[n]))))
    first = next(iter(known.values()))
    if given.index.equals(known[name]) or given.index.equals(first):
        return
    n_absent = (~known[name].isin(given.index)).sum()
    cause = (
        f"it lacks {n_absent} of {name}'s labels"
        if n_absent
        else "it has more rows or is in another order"
    )
    raise ValueError(
        f"The index of {argument} is not aligned with {name}'s: {cause}. "
        f"Use {argument}.reindex({name}.index), or pass an array to match "
        "rows by position."
    )


def check_outputs(given: Any, argument: str, y: Any) -> None:
    """Refuse the outputs of `y` in another order."""
    _check_order(given, argument, column_names(y), "the columns of y in the same order")


def check_classes(given: Any, argument: str, response: Response) -> None:
    """Refuse probabilities whose columns name the classes in another order."""
    if response.kind == "probability" and response.n_outputs == 1:
        classes = response.classes[0].tolist()
        _check_order(given, argument, classes, "its classes in sorted order")


def _check_order(given: Any, argument: str, wanted: Sequence[Any], what: str) -> None:
    own = column_names(given)
    ours, theirs = ([str(name) for name in names] for names in (own, wanted))
    if ours != theirs and set(ours) == set(theirs):
        raise ValueError(f"{argument} must have {what}, {wanted}; got {own}.")
