"""A fitted search's two choices, side by side and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._printing import Printable, show_value
from .selection import DEFAULT_RULE, SelectionRule, best_of

CHOICES = ["monopoly", "competitive"]


def side_by_side(
    params: Sequence[dict[str, Any]], rows: dict[str, Any]
) -> pd.DataFrame:
    """Tabulate the two choices: a row for each parameter, then `rows`."""
    names = dict.fromkeys(name for own in params for name in own)
    first = {f"param_{name}": [own.get(name, "") for own in params] for name in names}
    table = pd.DataFrame(index=[*first, *rows], columns=CHOICES, dtype=object)
    for row, values in enumerate((first | rows).values()):
        for column, value in enumerate(values):
            table.iat[row, column] = value
    return table


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """A fitted search's two choices.

    Attributes
    ----------
    table : DataFrame
        Parameters and cross-validated measures, in the columns "monopoly" and
        "competitive".
    note : str
        What the choice wins and costs, in words, and how far to trust that.
    """

    table: pd.DataFrame
    note: str

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        return [self.note, self.table]


def both_choices(search: Any) -> tuple[list[int], str]:
    """Return a fitted search's monopoly and competitive index, and its metric's name."""
    check_is_fitted(search)
    if search._unplayable or not hasattr(search, "monopoly_index_"):
        why = search._unplayable or ""
        raise ValueError(
            f"This search played no game, so it has one choice only. {why}".strip()
        )
    return [search.monopoly_index_, int(search._chosen)], search._metric


def summarise(search: Any) -> Summary:
    check_is_fitted(search)
    results, metric = search.cv_results_, search._metric
    if search._unplayable:
        indices, names = [search.monopoly_index_, search._chosen], [metric]
        note = f"There was no game. {search._unplayable}"
    else:
        indices = both_choices(search)[0]
        names = ["market_share", "payoff", "win_rate", "tie_rate", metric]
        names += ["ordinary_loss", "bias2", "variance"]
        note = " ".join(
            [*_about_choice(search, *indices), *_about_cap(search, *indices)]
        )
    rows = {name: results[f"mean_test_{name}"][indices] for name in names}
    return Summary(side_by_side([results["params"][i] for i in indices], rows), note)


def _gain(
    results: dict[str, Any], monopoly: int, amount: float, sign: str = "+"
) -> str:
    """Word an amount of payoff as a share of the monopoly choice's, if that is positive."""
    base = results["mean_test_payoff"][monopoly]
    if base > 0:
        return f"{amount / base:{sign}.1%}"
    return f"{sign * (amount > 0)}{show_value(amount)} a customer"


def _about_choice(search: Any, monopoly: int, chosen: int) -> list[str]:
    results = search.cv_results_
    before, after = results["mean_test_market_share"][[monopoly, chosen]]
    if monopoly == chosen:
        found = [
            f"Competition does not change the choice, which wins {after:.1%} of the customers."
        ]
    else:
        gain = _gain(results, monopoly, results["payoff_gain"][chosen])
        error = results["payoff_gain_se"][chosen]
        doubt = (
            ""
            if np.isnan(error)
            else f" (standard error {_gain(results, monopoly, error, '')})"
        )
        found = [
            f"The competitive choice wins {after:.1%} of the customers, where ordinary "
            f"tuning wins {before:.1%}. Its payoff changes by {gain}{doubt}, and its "
            f"ordinary loss by {results['loss_increase'][chosen]:+.1%}. The choice was made "
            "on these same fits, so use compare_tuning for a verdict."
        ]
    if search.coverage_ < 1:
        found.append(
            f"The game covers the {search.coverage_:.0%} of the rows for which every "
            "opponent's prediction is known."
        )
    return found


def selection_rule(search: Any) -> SelectionRule | None:
    """Return the rule that made the search's choice, if one did."""
    if callable(search.refit):
        return search.refit if isinstance(search.refit, SelectionRule) else None
    return None if hasattr(search, "equilibrium_") else DEFAULT_RULE


def _about_cap(search: Any, monopoly: int, chosen: int) -> list[str]:
    """Say whether the cap on ordinary loss kept a better-paying candidate out."""
    results = search.cv_results_
    if (rule := selection_rule(search)) is None:
        return []
    increase, payoffs = results["loss_increase"], results["mean_test_payoff"]
    capped = (results["eligible"] | results["dropped"]) & ~rule.allows(increase)
    if not (payoffs[capped] > payoffs[chosen]).any():
        return []
    best = best_of(payoffs, capped, monopoly)
    rough = ", going by its ordinary fits" if results["dropped"][best] else ""
    return [
        f"The cap of {rule.max_loss_increase:.0%} more ordinary loss ruled out "
        f"{show_value(results['params'][best])}, which would win "
        f"{results['mean_test_market_share'][best]:.1%} of the customers and change the "
        f"payoff by {_gain(results, monopoly, results['payoff_gain'][best])}{rough}, for "
        f"{increase[best]:.0%} more loss. To lift the cap, use refit=SelectionRule()."
    ]
