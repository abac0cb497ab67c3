"""What `compare_tuning` returns, and the words of its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._printing import Printable, show_value
from .._rules.responses import Floats
from .._search.summary import CHOICES, side_by_side
from .arena import Arena
from .interval import CONFIDENCE, Interval

Params = dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """What `compare_tuning` found. Every measure is from held-out rows.

    Attributes
    ----------
    table : DataFrame
        In the columns "monopoly" and "competitive": the parameters chosen on all the
        data, then the means of the measures in `trials`. ``bias2`` (with noise) and
        ``variance`` are over resamples; for numbers they split squared error.
    gain : float
        The competitive choice's mean payoff less the monopoly choice's.
    gain_interval : tuple of float
        Its 95% interval. It has no width only if both choices are the same.
    verdict : str
        The answer in plain words.
    rival_response : DataFrame or None
        Both payoffs, and the competitive choice's market share, with the opponents
        "unchanged" and after the first trained one "best-responds": with its best
        candidate from our grid, or with a `BestResponseRegressor` like ours. Each
        ``gain`` is over the first monopoly payoff, with its interval from ``low`` to
        ``high``. With no trained opponent this is None.
    reward_sweep : DataFrame or None
        By reward: the parameters that the search would choose, and their gain with its
        interval. None unless this is a search with ``market="closest"``.
    trials : DataFrame
        The parameters and measures of each choice on each outer fold.
    reward : float
        The reward, fixed once from all of `y`; NaN under a rule that has none.
    search : estimator
        A clone of the search or regressor, fitted on all the data.
    note : str
        What the figures rest on.
    """

    table: pd.DataFrame
    gain: float
    gain_interval: tuple[float, float]
    verdict: str
    rival_response: pd.DataFrame | None
    reward_sweep: pd.DataFrame | None
    trials: pd.DataFrame
    reward: float
    search: Any
    note: str = "The parameters were chosen on all the data. The rest are means."

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        parts = [self.verdict, self.table, self.note]
        if self.rival_response is not None:
            title = (
                "If the opponent responds (gains are over the first monopoly payoff):"
            )
            parts += [title, self.rival_response]
        if self.reward_sweep is not None:
            base = self.search.monopoly_params_
            changes = [_changes(params, base) for params in self.reward_sweep.params]
            title = "At other rewards, with what changes from the monopoly choice:"
            parts += [title, self.reward_sweep.assign(params=changes)]
        return parts


def _changes(params: Params, base: Params) -> Params | str:
    changed = {
        k: v for k, v in params.items() if k not in base or repr(v) != repr(base[k])
    }
    return changed or "nothing"


@dataclass(frozen=True)
class Side:
    """One of the two choices."""

    #: What was chosen on all the data.
    shipped: Params
    #: What played on each outer fold.
    played: Sequence[Params]
    #: Its measures on each outer fold, by name.
    measures: dict[str, Floats]


@dataclass(frozen=True)
class Response:
    """The two choices' measures on each outer fold, once the opponent has responded."""

    measures: Sequence[dict[str, Floats]]
    gain: Interval
    #: What the opponent does, as in "If the opponent ...".
    deed: str


def report(
    fitted: Any,
    arena: Arena,
    sides: Sequence[Side],
    gain: Interval | None,
    response: Response | None,
    note: str,
    sweep: pd.DataFrame | None = None,
    metric: str = "score",
) -> Comparison:
    """Put the findings together. `gain` is None if both choices are the same."""
    trials = pd.DataFrame(
        {"fold": fold.number, "choice": choice, "n_train": len(fold.train)}
        | {"params": side.played[place]}
        | {name: values[place] for name, values in side.measures.items()}
        for place, fold in enumerate(arena.folds)
        for choice, side in zip(CHOICES, sides, strict=True)
    )
    means = {
        metric if name == "score" else name: [
            float(side.measures[name] @ arena.shares) for side in sides
        ]
        for name in sides[0].measures
    }
    interval, table = gain or Interval(0.0, 0.0, 0.0), None
    words = _about_gain(means, gain)
    if response is not None:
        payoffs = [each["payoff"] @ arena.shares for each in response.measures]
        share = response.measures[1]["market_share"] @ arena.shares
        rows = [
            [*means["payoff"], *interval, means["market_share"][1]],
            [*payoffs, *response.gain, share],
        ]
        index = pd.Index(["unchanged", "best-responds"], name="rival")
        table = pd.DataFrame(rows, index, [*CHOICES, *Interval._fields, "market_share"])
        if interval.low > 0:
            left = _size(response.gain.gain, means["payoff"][0], interval)
            doubt = "" if response.gain.low > 0 else ", which is no sure gain"
            words += (
                f" If the opponent {response.deed}, it wins {share:.1%}, and the change "
                f"in payoff is {left}{doubt}."
            )
    if arena.market.coverage < 1:
        note += (
            f" The game covers the {arena.market.coverage:.0%} of the rows for which "
            "every opponent's prediction is known."
        )
    return Comparison(
        side_by_side([side.shipped for side in sides], means),
        interval.gain,
        (interval.low, interval.high),
        words,
        table,
        sweep,
        trials,
        arena.market.reward,
        fitted,
        note,
    )


def is_relative(base: float, low: float, high: float) -> bool:
    """Tell whether the payoff `base` is so clearly positive that a share of it means much."""
    return base > (high - low) / 2


def _size(amount: float, base: float, interval: Interval) -> str:
    if is_relative(base, interval.low, interval.high):
        return f"{amount / base:+.1%}"
    return f"{'+' * (amount > 0)}{show_value(amount)} a customer"


def _about_gain(means: dict[str, list[float]], found: Interval | None) -> str:
    before, after = means["market_share"]
    if found is None:
        return (
            f"Both choices are the same model, which wins {before:.1%} of the customers. "
            "So there is no detectable gain, and no cost."
        )
    gain, low, high = (_size(each, means["payoff"][0], found) for each in found)
    result = "gains" if found.low > 0 else "shows no detectable gain"
    plain, own = means["ordinary_loss"]
    cost = ""
    if plain > 0:
        more = "more" if own > plain else "less"
        cost = f", with {abs(own / plain - 1):.1%} {more} ordinary loss"
    return (
        f"The competitive choice wins {after:.1%} of the customers, where ordinary tuning "
        f"wins {before:.1%}. It {'loses' if found.high < 0 else result} on held-out rows "
        f"({gain} in payoff, {CONFIDENCE:.0%} interval {low} to {high}){cost}."
    )
