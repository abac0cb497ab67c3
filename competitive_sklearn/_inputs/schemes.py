"""Choosing how to resample, from what the players need."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

from .._rules.samples import fewest_distinct
from ..paths.bundle import Bundle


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
    scheme, fewest = default, fewest_rows or n_rows
    for params in parameter_sets(players):
        for name, value in params.items():
            if _holds_out(name, value, params, n_rows):
                return "subsample"
            if default == "distinct_bootstrap" and _needs_most_rows(
                name, value, fewest
            ):
                scheme = "bootstrap"
    return scheme


def parameter_sets(players: Sequence[Bundle]) -> Iterator[dict[str, Any]]:
    for bundle in players:
        common = bundle.estimator.get_params()
        for params in bundle.candidates:
            yield common | params


def _is(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _needs_most_rows(name: str, value: Any, n_rows: int) -> bool:
    """Tell whether a fold has enough rows for the parameter, but a part may not."""
    return (
        name.rpartition("__")[2] in ("n_neighbors", "n_components", "n_clusters")
        and isinstance(value, Integral)
        and fewest_distinct(n_rows) < int(value) <= n_rows
    )


def _holds_out(name: str, value: Any, params: dict[str, Any], n_rows: int) -> bool:
    owner, separator, parameter = name.rpartition("__")
    if parameter == "cv":
        return not _is(value, "prefit")
    if parameter == "early_stopping":  # "auto" is on from 10,000 rows
        return n_rows > 10_000 if _is(value, "auto") else bool(value)
    if parameter == "n_iter_no_change":
        return value is not None and f"{owner}{separator}early_stopping" not in params
    return parameter == "probability" and value is True
