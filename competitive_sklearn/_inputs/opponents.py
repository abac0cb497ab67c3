"""Reading the `opponents` and `opponent_data` arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._exceptions import BadArgument
from .checks import is_number
from .estimators import may_have


@dataclass(frozen=True)
class NamedOpponent:
    """An estimator among the opponents, as the user gave it."""

    name: str
    estimator: Any
    #: The size of its training data, as a multiple of ours.
    size: float = 1.0

    @property
    def frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)


def read_opponents(opponents: Any, opponent_data: Any = 1.0) -> list[NamedOpponent]:
    """Name each estimator in `opponents`: one, a list or a dict of them."""
    if isinstance(opponents, Mapping):
        named = {key: (repr(key), each) for key, each in opponents.items()}
    else:
        listed = opponents if isinstance(opponents, list | tuple) else [opponents]
        named = {
            number: (f"{number} ({type(each).__name__})", each)
            for number, each in enumerate(listed)
        }
    for _, each in named.values():
        if isinstance(each, type) or not (
            hasattr(each, "fit") and may_have(each, "predict")
        ):
            wanted = "an estimator with fit and predict, or a list or dict of them"
            raise BadArgument("opponents", wanted, each)
    sizes = read_sizes(opponent_data, list(named))
    found = [
        NamedOpponent(*pair, size)
        for pair, size in zip(named.values(), sizes, strict=True)
    ]
    # One number is meant for the trained opponents, if there are any.
    if not (is_number(opponent_data) and trained_only(found)) and any(
        each.frozen and each.size != 1 for each in found
    ):
        wanted = "1 for a frozen opponent, which is not trained here"
        raise BadArgument("opponent_data", wanted, opponent_data)
    return found


def read_sizes(opponent_data: Any, keys: Sequence[Any]) -> list[float]:
    """Return one size for each of the opponents `keys`."""
    if isinstance(opponent_data, Mapping) and opponent_data.keys() <= set(keys):
        sizes = [opponent_data.get(key, 1.0) for key in keys]
    elif isinstance(opponent_data, list | tuple):
        sizes = list(opponent_data)
    else:
        sizes = [opponent_data] * len(keys)
    if len(sizes) != len(keys) or not all(is_number(s) and 0 < s <= 100 for s in sizes):
        wanted = "a ratio above 0 and at most 100, or one for each opponent"
        raise BadArgument("opponent_data", wanted, opponent_data)
    return [float(size) for size in sizes]


def trained_only(opponents: Sequence[NamedOpponent]) -> list[NamedOpponent]:
    return [each for each in opponents if not each.frozen]
