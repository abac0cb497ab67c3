"""The arguments that describe a market, checked once for every entry point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from .._exceptions import BadArgument
from .._rules.losses import KINDS, LossSpec
from .._rules.markets import MarketRule
from .._rules.samples import SCHEMES
from .checks import (
    check_n_resamples,
    check_option,
    check_reward,
    draw_entropy,
    is_auto,
    is_number,
)
from .logged import MISSING_OPTIONS
from .opponents import NamedOpponent, read_opponents, read_sizes

MIRRORS = ("monopoly", "equilibrium")
MOST_OPPONENTS = 100


@dataclass(frozen=True)
class MarketOptions:
    """The user's arguments of the same names, and the opponents that they describe."""

    #: "monopoly" or "equilibrium", if the opponents run our own candidates.
    mirror: str | None
    #: The estimators among the opponents.
    opponents: Sequence[NamedOpponent]
    n_opponents: int
    opponent_data: Any
    market: str | MarketRule
    reward: float | str
    loss: LossSpec
    choice_scale: float
    missing_predictions: str
    resampling: str | None
    #: What all the samples and seeds derive from.
    entropy: int

    @classmethod
    def of(cls, arguments: Mapping[str, Any], logged: bool = False) -> "MarketOptions":
        """Check an entry point's arguments; one that it lacks takes its usual default.

        `logged` says that there are logged predictions, which replace "monopoly".
        """
        get = arguments.get
        mirror, opponents = split_opponents(
            get("opponents", ()), get("opponent_data", 1)
        )
        options = cls(
            None if logged and mirror == "monopoly" else mirror,
            opponents,
            get("n_opponents", 1),
            get("opponent_data", 1.0),
            get("market", "closest"),
            get("reward", "auto"),
            get("loss", "auto"),
            get("choice_scale", 0.0),
            get("missing_predictions", "raise"),
            get("resampling", "auto"),
            draw_entropy(get("random_state", 0)),
        )
        options._check_rule()
        options._check_opponents(logged)
        check_option("resampling", options.resampling, ["auto", *SCHEMES, None])
        check_option(
            "missing_predictions", options.missing_predictions, MISSING_OPTIONS
        )
        return options

    @property
    def mirror_size(self) -> float:
        """The mirrored opponents' amount of data, as a multiple of ours."""
        return read_sizes(self.opponent_data, [self.mirror])[0]

    def count_resamples(self, given: Any, auto: int | None = None) -> int:
        """Check `n_resamples`, and return how many fits a candidate makes on a fold.

        "auto" is allowed if it has a value. Each player in a contest needs a fit of its
        own; without resampling, those differ only by their seeds.
        """
        least = 1 if self.mirror is None else self.n_opponents + (self.mirror_size == 1)
        if auto is not None and is_auto(given):
            given = max(auto, least)
        check_n_resamples(given, 1 if self.resampling is None else least)
        if self.resampling is None:
            return least if self.mirror == "equilibrium" else 1
        return int(given)

    def _check_rule(self) -> None:
        if not callable(self.loss):
            check_option("loss", self.loss, ["auto", *KINDS])
        check_reward(self.reward)
        if not is_number(self.choice_scale) or self.choice_scale < 0:
            raise BadArgument(
                "choice_scale", "a number of at least 0", self.choice_scale
            )
        unused = ["reward", "loss"]
        if isinstance(self.market, str) and self.market in ("closest", "prize"):
            unused = ["reward"] if self.market == "prize" else []
        elif not isinstance(self.market, MarketRule):
            wanted = (
                "'closest', 'prize' or a MarketRule such as LowestQuote(margin=0.1)"
            )
            raise BadArgument("market", wanted, self.market)
        for name in unused:
            if not is_auto(getattr(self, name)):
                raise BadArgument(
                    f"market={self.market!r} has no use for {name}; leave it out."
                )

    def _check_opponents(self, logged: bool) -> None:
        count = self.n_opponents
        if not (is_number(count) and isinstance(count, Integral)) or not (
            1 <= count <= MOST_OPPONENTS
        ):
            raise BadArgument(
                "n_opponents", f"an integer from 1 to {MOST_OPPONENTS}", count
            )
        if self.mirror is None and count != 1:
            raise BadArgument(
                "n_opponents counts the opponents behind 'monopoly' or 'equilibrium', "
                "and there are none here. List an estimator once for each firm that runs it."
            )
        if self.mirror is not None and self.mirror_size != 1:
            if self.mirror == "equilibrium":
                wanted = "1 with opponents='equilibrium', whose game is symmetric"
                raise BadArgument("opponent_data", wanted, self.opponent_data)
        elif logged and not (self.mirror or self.opponents) and self.mirror_size != 1:
            wanted = "1 with logged opponents, which are not trained here"
            raise BadArgument("opponent_data", wanted, self.opponent_data)


def split_opponents(
    opponents: Any, opponent_data: Any
) -> tuple[str | None, list[NamedOpponent]]:
    """Return "monopoly", "equilibrium" or None, and the estimators among the opponents."""
    if isinstance(opponents, str):
        check_option("opponents", opponents, MIRRORS)
        return opponents, []
    return None, read_opponents(opponents, opponent_data)
