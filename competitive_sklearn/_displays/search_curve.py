"""A search's payoff and ordinary score along one parameter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.checks import is_number
from .._printing import show_value
from .._search.summary import both_choices, selection_rule
from .canvas import axes, legend_above, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: What a payoff may rest on: how its marker is filled, and the legend's words.
EVIDENCE: dict[str, tuple[Any, str]] = {
    "all": ("full", "payoff from all resamples"),
    "some": ("left", "payoff from some resamples"),
    "ordinary": ("none", "payoff from ordinary fits only"),
}


class SearchCurveDisplay:
    """Payoff and ordinary score along a parameter, with both choices marked.

    Parameters
    ----------
    values : sequence
        The parameter's values, in the order to draw them.
    payoffs, scores : array-like of shape (n_values,)
        The mean payoff and the mean ordinary score at each.
    monopoly, competitive : int
        The positions of the two choices.
    errors : array-like of shape (n_values,), default=None
        Standard errors of each payoff's gain over the monopoly choice.
    evidence : sequence of {"all", "some", "ordinary"}, default=None
        Whether each payoff rests on all the resamples, on some, or on the ordinary fits
        alone. By default, on all.
    capped : array-like of bool of shape (n_values,), default=None
        Which of them the cap on ordinary loss rules out.
    reward : float, default=None
        If given, the payoff's axis is labelled in percent of it.
    param_name, score_name : str
        The axes' labels.

    Attributes
    ----------
    ax_, score_ax_ : Axes
        The payoff's axes, and their twin for the score.
    figure_ : Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from competitive_sklearn import CompetitiveGridSearchCV, SearchCurveDisplay
    >>> search = CompetitiveGridSearchCV(Ridge(), {"alpha": [0.001, 0.01, 0.1, 1]})
    >>> search = search.fit(*load_diabetes(return_X_y=True))
    >>> SearchCurveDisplay.from_search(search).ax_.get_xlabel()
    'alpha'
    """

    def __init__(
        self,
        values: Sequence[Any],
        payoffs: ArrayLike,
        scores: ArrayLike,
        *,
        monopoly: int,
        competitive: int,
        errors: ArrayLike | None = None,
        evidence: Sequence[str] | None = None,
        capped: ArrayLike | None = None,
        reward: float | None = None,
        param_name: str = "parameter",
        score_name: str = "score",
    ):
        self.values, self.payoffs, self.scores = values, payoffs, scores
        self.monopoly, self.competitive, self.errors = monopoly, competitive, errors
        self.evidence, self.capped, self.reward = evidence, capped, reward
        self.param_name, self.score_name = param_name, score_name

    @classmethod
    def from_search(
        cls, search: Any, param_name: str | None = None, *, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted search.

        Where several candidates share a value, each curve shows its own best of them;
        at a choice's value it shows that choice.

        Parameters
        ----------
        search : CompetitiveGridSearchCV or CompetitiveRandomizedSearchCV
        param_name : str, default=None
            It may be left out if only one parameter varies.
        ax : Axes, default=None

        Returns
        -------
        SearchCurveDisplay
        """
        (monopoly, competitive), metric = both_choices(search)
        results = search.cv_results_
        candidates = results["params"]
        name = _parameter(candidates, param_name)
        members: dict[str, list[int]] = {}
        for index, params in enumerate(candidates):
            members.setdefault(_identify(params, name), []).append(index)
        cells = list(members.values())
        values = [candidates[cell[0]].get(name, "(not set)") for cell in cells]
        if all(map(is_number, values)):
            cells = [cells[position] for position in np.argsort(values)]
            values.sort()

        def best(key: str, choice: int) -> list[int]:
            ranks = results[f"rank_test_{key}"]
            return [choice if choice in c else c[ranks[c].argmin()] for c in cells]

        by_payoff, by_score = best("payoff", competitive), best(metric, monopoly)
        failed = np.isnan(results["mean_test_win_rate"])
        partial = np.where(results["n_resamples"] > 0, "some", "ordinary")
        rule, increase = selection_rule(search), results["loss_increase"]
        capped = np.zeros(len(candidates), dtype=bool)
        if rule is not None:
            capped = ~(rule.allows(increase) | np.isnan(increase))
        score_name = "ordinary score" if metric == "score" else metric
        return cls(
            values,
            np.where(failed, np.nan, results["mean_test_payoff"])[by_payoff],
            results[f"mean_test_{metric}"][by_score],
            monopoly=by_score.index(monopoly),
            competitive=by_payoff.index(competitive),
            errors=results["payoff_gain_se"][by_payoff],
            evidence=np.where(results["dropped"], partial, "all")[by_payoff].tolist(),
            capped=capped[by_payoff],
            reward=search.reward_ if (search.reward_ or 0) > 0 else None,
            param_name=name,
            score_name=search.scoring
            if isinstance(search.scoring, str)
            else score_name,
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        self.ax_ = ax = axes(ax)
        self.score_ax_, self.figure_ = ax.twinx(), ax.figure
        x, style = self._place(ax)
        payoffs, scores = np.asarray(self.payoffs), np.asarray(self.scores)
        ax.plot(x, payoffs, linestyle=style, color="C0")
        self.score_ax_.plot(x, scores, "x", markersize=4, linestyle=style, color="C1")
        kinds, marks, labels = self._mark_payoffs(ax, x, payoffs), [], []
        if self.errors is not None:
            bars = ax.errorbar(
                x, payoffs, self.errors, fmt="none", color="C0", alpha=0.3
            )
            bars.set_label("standard error of the gain")
            kinds.append(bars)
        for own, heights, at, name, colour, label in (
            (ax, payoffs, self.competitive, "competitive", "C0", "payoff"),
            (self.score_ax_, scores, self.monopoly, "monopoly", "C1", self.score_name),
        ):
            own.axvline(x[at], color=colour, linestyle=":", linewidth=1)
            marks += own.plot(x[at], heights[at], "*", ms=14, color=colour, zorder=3)
            labels.append(f"{name} choice: {_short(self.values[at])}")
            own.set_ylabel(literal(label), color=colour)
        ax.set_xlabel(literal(self.param_name))
        if self.reward is not None:
            _in_percent(ax, self.reward)
        legend_above(
            ax, [*marks, *kinds], [*labels, *(str(k.get_label()) for k in kinds)]
        )
        return self

    def _mark_payoffs(self, ax: Axes, x: Any, payoffs: Any) -> list[Any]:
        """Mark each payoff by its evidence and the cap. Return the marks to explain."""
        evidence = np.array(
            ["all"] * len(x) if self.evidence is None else self.evidence
        )
        known, marks = ~np.isnan(payoffs), []
        for kind, (fill, label) in EVIDENCE.items():
            if (own := known & (evidence == kind)).any():
                marks += ax.plot(
                    x[own], payoffs[own], "oC0", fillstyle=fill, label=label
                )
        if (evidence[known] == "all").all():
            marks = []
        if self.capped is not None and (own := known & np.asarray(self.capped)).any():
            label = "ruled out: too much ordinary loss"
            marks += ax.plot(
                x[own], payoffs[own], "sC3", ms=11, mfc="none", label=label
            )
        return marks

    def _place(self, ax: Axes) -> tuple[Any, str]:
        """Set the horizontal axis up. Return the positions, and how to join them."""
        if not all(map(is_number, self.values)):
            labels = [literal(_short(value)) for value in self.values]
            slant: Any = (
                {"rotation": 30, "ha": "right"} if len("".join(labels)) > 50 else {}
            )
            ax.set_xticks(range(len(labels)), labels, **slant)
            return np.arange(len(labels)), "none"
        x = np.array(self.values, dtype=float)
        positive = x[x > 0]
        if x.min() >= 0 and len(positive) and positive.max() >= 50 * positive.min():
            if x.min() > 0:
                ax.set_xscale("log")
            else:
                ax.set_xscale("symlog", linthresh=positive.min())
        return x, "-"


def _in_percent(ax: Axes, reward: float) -> None:
    """Label the payoffs with round percentages of the reward."""
    from matplotlib.ticker import FixedLocator, MaxNLocator, PercentFormatter

    low, high = ax.get_ylim()
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low / reward, high / reward)
    ax.yaxis.set_major_locator(FixedLocator([tick * reward for tick in ticks]))
    ax.yaxis.set_major_formatter(PercentFormatter(reward))
    ax.set_ylabel("payoff, as a share of the reward")


def _short(value: Any) -> str:
    text = show_value(value)
    return text if len(text) <= 40 else text[:39] + "…"


def _identify(params: dict[str, Any], name: str) -> str:
    return repr(params[name]) if name in params else ""


def _parameter(candidates: Sequence[dict[str, Any]], name: str | None) -> str:
    names = sorted({key for params in candidates for key in params})
    varied = [
        n for n in names if len({_identify(p, n) for p in candidates}) > 1
    ] or names
    if name is None and len(varied) == 1:
        return varied[0]
    if name is None or name not in names:
        raise ValueError(f"param_name must be one of {names}, got {name!r}.")
    return name
