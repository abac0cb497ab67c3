"""Checking the arguments that go with `generate`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from .._exceptions import BadArgument
from .limits import check_size


def check_generate(arguments: Mapping[str, Any], replaced: Sequence[str]) -> None:
    """Require either data or `generate`, which leaves no use for those `replaced`."""
    generate = arguments["generate"]
    if generate is None:
        if arguments["X"] is None:
            raise ValueError("Give X and y, or a function that draws them as generate.")
        if arguments["n_samples"] is not None:
            raise ValueError("n_samples is the size of what generate draws; give both.")
        return
    if not callable(generate):
        raise BadArgument("generate", "a function of (n_samples, rng)", generate)
    unused = [name for name in ("X", "y", *replaced) if arguments[name] is not None]
    if unused or arguments["resampling"] != "auto":
        name = unused[0] if unused else "resampling"
        raise ValueError(f"generate draws the training sets, so {name} has no use.")
    for name in ("n_samples", "n_test"):
        check_size(f"Lower {name}.", n_rows=read_count(arguments[name], name))


def read_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise BadArgument(name, "a positive integer", value)
    return int(value)
