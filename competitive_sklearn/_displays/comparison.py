"""The held-out gain of competitive tuning, with its intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._comparison.comparison import compare_tuning
from .._comparison.result import Comparison, is_relative
from .canvas import axes, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ComparisonDisplay:
    """The gain over monopoly tuning, before and after an opponent responds.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare_tuning`.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import ComparisonDisplay, CompetitiveGridSearchCV
    >>> search = CompetitiveGridSearchCV(Ridge(), {"alpha": [0.001, 0.1]})
    >>> X, y = load_diabetes(return_X_y=True)
    >>> len(ComparisonDisplay.from_search(search, X, y).ax_.get_yticks())
    2
    """

    def __init__(self, comparison: Comparison):
        self.comparison = comparison

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Axes | None = None) -> Self:
        """Draw the result of `compare_tuning`."""
        return cls(comparison).plot(ax)

    @classmethod
    def from_search(
        cls, search: Any, X: Any, y: Any, *, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Run ``compare_tuning(search, X, y, **options)`` and draw its result."""
        return cls(compare_tuning(search, X, y, **options)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        self.ax_ = ax = axes(ax, figsize=(7, 2.8))
        self.figure_, found = ax.figure, self.comparison
        rows = {"opponents unchanged": (found.gain, *found.gain_interval)}
        if found.rival_response is not None:
            after = found.rival_response.iloc[1]
            rows["an opponent responds"] = (after.gain, after.low, after.high)
        base = found.table.loc["payoff", "monopoly"]
        relative = is_relative(base, *found.gain_interval)
        unit = base / 100 if relative else 1
        gains, low, high = np.transpose(list(rows.values())) / unit
        ax.axvline(0, color="black", linewidth=0.8)
        bars = ax.errorbar(
            gains,
            range(len(rows)),
            xerr=[gains - low, high - gains],
            fmt="o",
            capsize=4,
        )
        each = np.diff(found.trials.payoff.to_numpy().reshape(-1, 2))[:, 0] / unit
        (ticks,) = ax.plot(each, np.full(len(each), 0.25), "|", color="grey")
        ax.set_yticks(range(len(rows)), list(rows))
        ax.set_ylim(len(rows) - 0.5, -0.5)
        scale = "% of its payoff" if relative else "per customer"
        ax.set_xlabel(f"held-out gain over monopoly tuning ({scale})")
        legend_above(ax, [bars, ticks], ["mean and 95% interval", "single folds"])
        return self
