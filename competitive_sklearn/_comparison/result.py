"""What `compare_tuning` returns, and the words of its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._printing import Printable, show_value
from .._rules.markets import MarketRule
from .._rules.responses import Floats
from .._search.summary import CHOICES, readable, side_by_side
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
        ``high``. None if there is no trained opponent that could.
    reward_sweep : DataFrame or None
        By reward: the parameters that the search would choose, their gain with its
        interval, and the ``monopoly`` payoff. None unless this is a search with
        ``market="closest"``.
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
        base = self.table.loc["payoff", "monopoly"]
        parts = [self.verdict, readable(self.table, self.reward), self.note]
        if self.rival_response is not None:
            shares = self.rival_response.filter(["market_share"]).map("{:.1%}".format)
            parts += [
                "The competitive choice if an opponent responds, beside the monopoly "
                "choice's payoff so far:",
                shares.join(_in_words(self.rival_response, base)).rename_axis(
                    "opponent"
                ),
            ]
        if self.reward_sweep is not None:
            sweep, usual = self.reward_sweep, self.search.monopoly_params_
            gains = _in_words(sweep, sweep.get("monopoly", 0))
            gains.insert(0, "params", [_changes(own, usual) for own in sweep.params])
            title = "At other rewards, with what changes from the monopoly choice:"
            parts += [title, gains]
        return parts


def _in_words(table: pd.DataFrame, base: Any) -> pd.DataFrame:
    """Show the gains and their intervals, if possible as shares of the `base` payoffs."""
    found = table[[*Interval._fields]]
    if np.all(is_relative(base, found.low, found.high)):
        return found.div(base, axis=0).map("{:+.1%}".format)
    return found


def _changes(params: Params, base: Params) -> Params | str:
    changed = {
        k: v for k, v in params.items() if k not in base or repr(v) != repr(base[k])
    }
    return changed or "nothing"


@dataclass(frozen=True)
class Column:
    """One of the two choices."""

    #: What was chosen on all the data.
    shipped: Params
    #: What played on each outer fold.
    played: Sequence[Params]
    #: Its measures on each outer fold, by name.
    measures: dict[str, Floats]


@dataclass(frozen=True)
class Reaction:
    """The two choices' measures on each outer fold, once the opponent has responded."""

    measures: Sequence[dict[str, Floats]]
    gain: Interval
    #: What the opponent does, as in "If an opponent ...".
    deed: str


def report(
    fitted: Any,
    arena: Arena,
    columns: Sequence[Column],
    gain: Interval | None,
    response: Reaction | None,
    note: str,
    sweep: pd.DataFrame | None = None,
    metric: str = "score",
) -> Comparison:
    """Put the findings together. `gain` is None if both choices are the same."""
    trials = pd.DataFrame(
        {"fold": fold.number, "choice": choice, "n_train": len(fold.train)}
        | {"params": column.played[place]}
        | {name: values[place] for name, values in column.measures.items()}
        for place, fold in enumerate(arena.folds)
        for choice, column in zip(CHOICES, columns, strict=True)
    )
    means = {
        metric if name == "score" else name: [
            float(column.measures[name] @ arena.fold_weights) for column in columns
        ]
        for name in columns[0].measures
    }
    interval, table = gain or Interval(0.0, 0.0, 0.0), None
    share = np.nan
    if response is not None:
        payoffs = [each["payoff"] @ arena.fold_weights for each in response.measures]
        share = float(response.measures[1]["market_share"] @ arena.fold_weights)
        rows = [
            [*means["payoff"], *interval, means["market_share"][1]],
            [*payoffs, *response.gain, share],
        ]
        index = pd.Index(["unchanged", "best-responds"], name="rival")
        table = pd.DataFrame(rows, index, [*CHOICES, *Interval._fields, "market_share"])
    note = (
        "The parameters were chosen on all the data. The rest are means over "
        f"{len(arena.folds)} outer fold{'s' * (len(arena.folds) > 1)}. {note}"
    ).strip()
    if gain and arena.evidence.huddle:
        note += " Opponents that train on the same rows predict too much alike, so "
        if arena.stretch:
            note += "their fits were moved further apart, and "
        note += "the interval reaches further down."
    if arena.market.coverage < 1:
        note += (
            f" The game covers the {arena.market.coverage:.0%} of the rows for which "
            "every opponent's prediction is known."
        )
    return Comparison(
        side_by_side([column.shipped for column in columns], means),
        interval.gain,
        (interval.low, interval.high),
        _verdict(
            means, gain, isinstance(arena.market.rule, MarketRule), response, share
        ),
        table,
        sweep,
        trials,
        arena.market.reward,
        fitted,
        note,
    )


def is_relative(base: Any, low: Any, high: Any) -> Any:
    """Tell whether the payoff `base` is so clearly positive that a share of it means much."""
    return base > (high - low) / 20


def _verdict(
    means: dict[str, list[float]],
    found: Interval | None,
    priced: bool,
    response: Reaction | None,
    share_left: float,
) -> str:
    """Word the findings. Payoffs that are `priced` are money, and so worth quoting."""
    before, after = means["market_share"]
    base, earned = (
        f" and earns {show_value(p)} a customer" * priced for p in means["payoff"]
    )
    if found is None:
        return (
            f"Both choices are the same model, which wins {before:.1%} of the customers"
            f"{base}. So there is no detectable gain, and no cost."
        )

    relative = is_relative(means["payoff"][0], found.low, found.high)
    payoff = "payoff" if relative else "payoff a customer"

    def size(amount: float) -> str:
        if relative:
            return f"{amount / means['payoff'][0]:+.1%}"
        return f"{'+' * (amount > 0)}{show_value(amount)}"

    result = "gains" if found.low > 0 else "shows no detectable gain"
    words = (
        f"The competitive choice wins {after:.1%} of the customers{earned}, where ordinary "
        f"tuning wins {before:.1%}{base}. It {'loses' if found.high < 0 else result} on "
        f"held-out rows ({size(found.gain)} in {payoff}, {CONFIDENCE:.0%} interval "
        f"{size(found.low)} to {size(found.high)})"
    )
    plain, own = means.get("ordinary_loss", (0, 0))
    if plain > 0:
        more = "more" if own >= plain else "less"
        words += (
            f", with {abs(own / plain - 1):.1%} {more} ordinary loss on these folds"
        )
    if response is not None and found.low > 0:
        words += (
            f". If an opponent {response.deed}, the share is {share_left:.1%} and the "
            f"change in {payoff} {size(response.gain.gain)}"
        )
        words += ", which is no sure gain" * (
            response.gain.low <= 0 < response.gain.gain
        )
    return words + "."
