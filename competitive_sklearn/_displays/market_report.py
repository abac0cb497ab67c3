"""A market report as a slide: who wins the customers, and what each model gains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .._exceptions import BadArgument
from .._inputs.checks import check_option
from .._report.report import market_report
from .._report.result import MarketReport, amount, signed
from .canvas import axes, legend_above, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: One shade for each opponent that is drawn; the last also stands for any others.
GREYS = ("#8d949c", "#b2b8bf", "#d3d7db", "#a39a8c", "#c4bcb0", "#e3ddd3")


class MarketReportDisplay:
    """Each model's market share, and its gain over the first with a 95% interval.

    Parameters
    ----------
    report : MarketReport
        The result of `market_report`.

    Attributes
    ----------
    ax_, gain_ax_ : Axes
        The shares, and the gains; the latter is None if there is only one model.
    figure_ : Figure

    Examples
    --------
    >>> from competitive_sklearn import MarketReportDisplay
    >>> y, theirs = [10, 20, 30, 40], [12, 17, 31, 45]
    >>> ours = {"today": [13, 24, 28, 41], "new": [11, 22, 33, 38]}
    >>> shown = MarketReportDisplay.from_models(ours, None, y, opponent_predictions=theirs)
    >>> [label.get_text() for label in shown.ax_.get_yticklabels()]
    ['today', 'new']
    """

    def __init__(self, report: MarketReport):
        self.report = report

    @classmethod
    def from_report(
        cls, report: MarketReport, *, kind: str = "overall", ax: Any = None
    ) -> Self:
        """Draw the result of `market_report`; `kind` and `ax` are as in `plot`."""
        return cls(report).plot(ax, kind=kind)

    @classmethod
    def from_models(
        cls,
        models: Mapping[Any, Any],
        X: Any,
        y: Any,
        *,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw ``market_report(models, X, y, **options)``, by segment if `by` is set."""
        kind = "overall" if options.get("by") is None else "segments"
        return cls(market_report(models, X, y, **options)).plot(ax, kind=kind)

    def plot(
        self, ax: Axes | Sequence[Axes] | None = None, *, kind: str = "overall"
    ) -> Self:
        """Draw, and return this display.

        Parameters
        ----------
        ax : Axes or pair of Axes, default=None
            One gets the shares, and a second the gains. By default, a new figure gets
            both, under the report's headline.
        kind : {"overall", "segments"}, default="overall"
            "segments" draws the largest twelve.
        """
        check_option("kind", kind, ["overall", "segments"])
        report, n_models = self.report, len(self.report.table)
        table, labels = report.table, report.table.index
        if kind == "segments":
            if report.by_segment is None:
                raise BadArgument(
                    "kind='segments' needs a report that was made with by."
                )
            table = report.by_segment.iloc[report._largest_segments()]
            labels = table.index.get_level_values(0)[::n_models]
        # Each segment's models stand side by side, around its label.
        step = 1.0 if kind == "overall" else 0.8 / n_models
        places = np.arange(n_models, dtype=float)
        if kind == "segments":
            offsets = (places - places.mean()) * step
            places = (np.arange(len(labels))[:, None] + offsets).ravel()
        if ax is None:
            inches = 0.6 * n_models if kind == "overall" else 0.26 * len(table) + 0.3
            figure = axes(None, figsize=(10, min(2 + inches, 14))).figure
            figure.clear()
            lines = report.headline.replace(
                ". The payoff", ".\nThe payoff"
            ).splitlines()
            figure.suptitle(literal("\n".join(fill(line, 100) for line in lines)))
            ax = figure.subplots(1, min(n_models, 2), squeeze=False)[0]
        panels = list(np.ravel(np.asarray(ax, dtype=object)))
        self.ax_, self.figure_ = panels[0], panels[0].figure
        self.gain_ax_ = panels[1] if len(panels) > 1 and n_models > 1 else None
        colours = [f"C{number % n_models}" for number in range(len(table))]
        bars = self.ax_.barh(
            places, 100 * table["market_share"], 0.8 * step, color=colours
        )
        shares = [f"{share:.0%}" for share in table["market_share"]]
        if kind == "overall":
            self._draw_opponents(places, shares)
        else:
            self.ax_.bar_label(bars, shares, padding=3, fontsize=9)
            self.ax_.margins(x=0.12)
            legend_above(
                self.ax_, bars[:n_models], list(map(_short, report.table.index))
            )
            self.ax_.set_ylabel(literal(_short(labels.name)))
        self.ax_.set_xlabel("market share (%)")
        if self.gain_ax_ is not None:
            self._draw_gains(self.gain_ax_, table, places, colours)
            self.gain_ax_.set_yticks([])
            # The legend may have lowered the top of the shares, and the rows must line up.
            left, right = self.ax_.get_position(), self.gain_ax_.get_position()
            if left.y0 == right.y0 and left.y1 < right.y1:
                self.gain_ax_.set_position(
                    (right.x0, right.y0, right.width, left.height)
                )
                self.gain_ax_.set_in_layout(True)
        self.ax_.set_yticks(range(len(labels)), [literal(_short(n)) for n in labels])
        for each in filter(None, (self.ax_, self.gain_ax_)):
            each.set_ylim(len(labels) - 0.5, -0.5)
            each.spines[["top", "right", "left"]].set_visible(False)
            each.tick_params(left=False)
        return self

    def _draw_opponents(self, places: Any, shares: list[str]) -> None:
        """Fill each bar up with the opponents that take the rest."""
        ax, taken = self.ax_, self.report.by_opponent
        ends = 100 * self.report.table["market_share"].to_numpy()
        for place, end, text in zip(places, ends, shares, strict=True):
            style: Any = {"color": "white", "ha": "right"} if end > 12 else {}
            x = end - 1 if style else end + 1
            ax.text(x, place, text, va="center", weight="bold", size=12, **style)
        parts = [(_short(name), own.to_numpy()) for name, own in taken.items()]
        if len(parts) > len(GREYS):
            parts.sort(key=lambda part: -part[1].sum())
            rest = sum(values for _, values in parts[len(GREYS) - 1 :])
            parts[len(GREYS) - 1 :] = [("others", rest)]
        bars = []
        for (_, values), grey in zip(parts, GREYS, strict=False):
            bars += [ax.barh(places, 100 * values, 0.8, ends, color=grey, ec="white")]
            ends = ends + 100 * values
        legend_above(ax, bars, [f"lost to {name}" for name, _ in parts])
        ax.set_xlim(0, 100)

    def _draw_gains(
        self, ax: Axes, table: pd.DataFrame, places: Any, colours: list[str]
    ) -> None:
        n_models, (amounts, percent) = len(self.report.table), self.report._gains(table)
        ax.axvline(0, color="C0", linewidth=1)
        for number, (gain, low, high) in enumerate(amounts):
            place, colour = places[number], colours[number]
            if number % n_models:
                ax.plot([low, high], [place, place], color=colour, linewidth=2)
                ax.plot(gain, place, "o", color=colour)
                text = signed(gain, percent)
            else:
                text = (
                    "" if percent else f"earns {amount(table['payoff'].iloc[number])}"
                )
            end = np.fmax(gain, high)
            ax.annotate(
                text,
                (0 if np.isnan(end) else end, place),
                (6, 0),
                textcoords="offset points",
                va="center",
                bbox={"color": "white", "pad": 0.5} if text else None,
            )
        left, right = ax.get_xlim()
        ax.set_xlim(left, right + 0.15 * (right - left))
        first, unit = (
            _short(self.report.table.index[0]),
            "%" if percent else "per customer",
        )
        ax.set_xlabel(literal(f"gain in payoff over “{first}” ({unit})"))
        ax.set_title("lines show 95% intervals", fontsize=10)


def _short(value: Any) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= 30 else text[:29] + "…"
