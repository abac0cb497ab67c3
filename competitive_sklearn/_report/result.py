"""The result of `market_report`, and how it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._printing import Printable

#: Printed and drawn, a report shows only this many segments: the largest.
MOST_SHOWN = 12


def signed(gain: float, percent: bool) -> str:
    if np.isnan(gain):
        return "n/a"
    return f"{gain:+.1f}%" if percent else "+" * bool(gain > 0) + amount(gain)


def amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


@dataclass(frozen=True, repr=False, eq=False)
class MarketReport(Printable):
    """What each model wins and earns against the same opponents.

    Attributes
    ----------
    table : DataFrame
        A row for each model: its `market_share`, `payoff` and ordinary `loss`. `gain`
        is its payoff less the first model's, with the paired 95% interval `low` to
        `high`, which is NaN on fewer than six rows or groups. `relative_gain`,
        `relative_low` and `relative_high` are the same as parts of the first model's
        payoff; they are NaN unless that is positive, and the interval unless it is
        clearly so. `share_gain`, `share_low` and `share_high` compare market shares.
    by_opponent : DataFrame
        The share of all customers that each opponent (a column) takes from each model.
    by_segment, by_segment_opponent : DataFrame or None
        The same two tables with a row for each segment and model. `by_segment` adds the
        segment's `n_rows`, and its part of the total `weight`.
    points : DataFrame
        Each row's `market_share`, `payoff` and `loss` under your index, with a column
        for each measure and model. Rows that were not played are NaN.
    market, loss : str
        The names of the rule and of the ordinary loss.
    reward : float or None
        None under a rule that has no reward.
    n_rows : int
        How many rows were played.
    coverage : float
        Their part of the total weight; below 1 where a log has unknown gaps.
    """

    table: pd.DataFrame
    by_opponent: pd.DataFrame
    by_segment: pd.DataFrame | None
    by_segment_opponent: pd.DataFrame | None
    points: pd.DataFrame
    market: str
    loss: str
    reward: float | None
    n_rows: int
    coverage: float

    @property
    def headline(self) -> str:
        """One or two sentences on the baseline, and the other model that earns most."""
        first, base = self.table.index[0], self.table.iloc[0]
        if len(self.table) == 1:
            return f"“{first}” wins {base.market_share:.1%} of the customers."
        best = 1 + int(self.table["payoff"].iloc[1:].argmax())
        name, own = self.table.index[best], self.table.iloc[best]
        gains, percent = self._gains(self.table)
        gain, low, high = (signed(value, percent) for value in gains[best])
        verdict = f" (95% interval {low} to {high})"
        verdict += ", which could be chance" * bool(own.low <= 0 <= own.high)
        if np.isnan(gains[best, 1]):
            verdict = ", on too little data for an interval"
        unit = " a customer" * (not percent)
        return (
            f"“{name}” wins {own.market_share:.1%} of the customers, where “{first}” wins "
            f"{base.market_share:.1%}. The payoff changes by {gain}{unit}{verdict}."
        )

    def _gains(self, table: pd.DataFrame) -> tuple[Any, bool]:
        """Return each row's gain and interval, and whether they are in percent.

        Without a reward payoffs are money, which reads best as it is.
        """
        percent = self.reward is not None and bool(self.table["payoff"].iloc[0] > 0)
        columns = ["relative_" * percent + key for key in ("gain", "low", "high")]
        return table[columns].to_numpy() * (100 if percent else 1), percent

    def _largest_segments(self) -> Any:
        """Return the positions in `by_segment` of the rows to show."""
        assert self.by_segment is not None
        n_models = len(self.table)
        weights = self.by_segment["weight"].to_numpy()[::n_models]
        largest = np.argsort(-weights, kind="stable")[:MOST_SHOWN]
        kept = np.sort(largest[weights[largest] > 0])
        return (kept[:, None] * n_models + np.arange(n_models)).ravel()

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        rule = self.market if self.reward is None else f"market={self.market!r}"
        scope = f"Each model plays alone for {self.n_rows:,} customers, under {rule}."
        if self.coverage < 1:
            scope += f" They are the {self.coverage:.0%} for whom everything is known."
        if self.market == "closest" and self._gains(self.table)[1]:
            scope += (
                " Payoffs are shares of the reward, which a perfect model would earn."
            )
        parts = [
            self.headline,
            self._readable(self.table),
            scope,
            "Who takes the other customers:",
            _labelled(self.by_opponent.map("{:.1%}".format)),
        ]
        if self.by_segment is not None and self.by_segment_opponent is not None:
            shown = self._largest_segments()
            table, taken = (
                self.by_segment.iloc[shown],
                self.by_segment_opponent.iloc[shown],
            )
            readable = self._readable(table)
            readable.insert(0, "rows", [f"{n:,}" for n in table["n_rows"]])
            if taken.shape[1] > 1:
                takers = taken.idxmax(axis=1).map(str)
                readable["most lost to"] = np.where(
                    taken.max(axis=1) > 1e-12, takers, ""
                )
            count, total = (len(t) // len(self.table) for t in (table, self.by_segment))
            cut = f" (the largest {count} of {total:,})" * (count < total)
            parts += [f"By segment{cut}:", readable]
            if readable.isin(["n/a"]).any(axis=None):
                parts += [
                    "n/a: too few rows, or no clear baseline payoff to compare with."
                ]
        return parts

    def _readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put rows of `table` or `by_segment` into words and percentages."""
        n_models, (gains, percent) = len(self.table), self._gains(table)
        shown = {"share": table["market_share"].map("{:.1%}".format)}
        overall = table is self.table
        if not percent:
            shown["payoff"] = table["payoff"].map(amount)
        elif self.market == "closest" and (overall or n_models == 1):
            shown["payoff"] = (table["payoff"] / self.reward).map("{:.1%}".format)
        if n_models > 1:
            texts = [[signed(value, percent) for value in row] for row in gains]
            ends = ["n/a" if "n/a" in row else " to ".join(row[1:]) for row in texts]
            baseline = np.arange(len(table)) % n_models == 0
            shown["gain"] = np.where(baseline, "", [row[0] for row in texts])
            shown["95% interval"] = np.where(baseline, "", ends)
            if not overall:  # the lines would grow too long
                return _labelled(pd.DataFrame(shown, table.index))
        if self.loss == "squared_error":
            shown["RMSE"] = np.sqrt(table["loss"])
        elif self.loss == "zero_one":
            shown["error rate"] = table["loss"].map("{:.1%}".format)
        else:
            shown[self.loss.replace("_", " ")] = table["loss"]
        return _labelled(pd.DataFrame(shown, table.index))


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the labels into text, so that none is rounded as if it were a measure."""
    return table.rename(index=str, columns=str)
