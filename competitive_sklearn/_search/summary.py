"""A fitted search's two choices, side by side and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._printing import Printable, show_value
from .selection import SelectionRule, best_of, rule_of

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


def readable(table: pd.DataFrame, reward: float) -> pd.DataFrame:
    """Put a table from `side_by_side` into percentages, and leave out what repeats."""
    if "payoff" not in table.index:
        return table
    if "market_share" in table.index and not table.loc["tie_rate"].any():
        table = table.drop(["win_rate", "tie_rate"])
    units: dict[str, tuple[float, str]] = dict.fromkeys(
        ["market_share", "win_rate", "tie_rate"], (1, "")
    )
    if reward > 0:  # under other rules a payoff is money
        units["payoff"] = reward, " of the reward"
    if (loss := table[CHOICES[0]].get("ordinary_loss", 0)) > 0:
        units["ordinary_loss"] = loss, " of the monopoly's"
    if (loss := table[CHOICES[0]].reindex(parts := ["bias2", "variance"]).sum()) > 0:
        units |= dict.fromkeys(parts, (loss, " of the monopoly's two parts"))
    shown = table.copy()
    for name in shown.index.intersection(units):
        shown.loc[name] = (table.loc[name] / units[name][0]).map("{:.1%}".format)
    words = {name: f"{name}, as a share{of}" for name, (_, of) in units.items() if of}
    return shown.rename(index=words).replace("nan%", "n/a")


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
    reward : float
        NaN in a market that has none.
    """

    table: pd.DataFrame
    note: str
    reward: float = np.nan

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        return [self.note, readable(self.table, self.reward)]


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
        note = " ".join([*_about_choice(search, *indices), *about_cap(search)])
    rows = {name: results[f"mean_test_{name}"][indices] for name in names}
    table = side_by_side([results["params"][i] for i in indices], rows)
    return Summary(table, note, search.reward_)


def _gain(results: dict[str, Any], monopoly: int, amount: float) -> str:
    """Word an amount of payoff as a share of the monopoly choice's, if that is positive."""
    base = results["mean_test_payoff"][monopoly]
    if base > 0:
        return f"{amount / base:+.1%}"
    return f"{'+' * int(amount > 0)}{show_value(amount)} a customer"


def _about_choice(search: Any, monopoly: int, chosen: int) -> list[str]:
    results = search.cv_results_
    before, after = results["mean_test_market_share"][[monopoly, chosen]]
    base, earned = (
        f" and earns {show_value(payoff)} a customer"
        if np.isnan(search.reward_)
        else ""
        for payoff in results["mean_test_payoff"][[monopoly, chosen]]
    )
    if monopoly == chosen:
        found = [
            f"{'Within the cap, competition' if about_cap(search) else 'Competition'} does "
            f"not change the choice, which wins {after:.1%} of the customers{base}."
        ]
    else:
        gain, error = (
            results[key][chosen] for key in ("payoff_gain", "payoff_gain_se")
        )
        doubt = "" if gain > 2 * error else ", which could be chance"
        found = [
            f"The competitive choice wins {after:.1%} of the customers{earned}, where "
            f"ordinary tuning wins {before:.1%}{base}. Its payoff changes by "
            f"{_gain(results, monopoly, gain)}{doubt}. Its ordinary loss changes by "
            f"{results['loss_increase'][chosen]:+.1%}. The choice was made on these same "
            "fits, which flatter it, so use compare_tuning for a verdict."
        ]
    if hasattr(search, "equilibrium_"):
        found.append(
            "Both play opponents that run the equilibrium."
            if search.equilibrium_.exact
            else "No candidate is an equilibrium, so both play opponents that run the "
            "one that it pays least to leave."
        )
    if search.coverage_ < 1:
        found.append(
            f"The game covers the {search.coverage_:.0%} of the rows for which every "
            "opponent's prediction is known."
        )
    return found


def selection_rule(search: Any) -> SelectionRule | None:
    """Return the rule that made the search's choice, if one did."""
    return rule_of(search.refit, hasattr(search, "equilibrium_"))


def about_cap(search: Any) -> list[str]:
    """Say whether the cap on ordinary loss kept a better-paying candidate out."""
    results, (monopoly, chosen) = search.cv_results_, both_choices(search)[0]
    if (rule := selection_rule(search)) is None:
        return []
    increase, payoffs = results["loss_increase"], results["mean_test_payoff"]
    capped = (results["eligible"] | results["dropped"]) & ~rule.allows(increase)
    if not (payoffs[capped] > payoffs[chosen]).any():
        return []
    best = best_of(payoffs, capped, monopoly)
    first = next(iter(search.scorer_)) if isinstance(search.scorer_, dict) else None
    order = (
        "" if first in (None, search._metric) else f" and list {search._metric!r} first"
    )
    rough = ", going by its ordinary fits" if results["dropped"][best] else ""
    return [
        f"The cap of {rule.max_loss_increase:.0%} more ordinary loss ruled out "
        f"{show_value(results['params'][best])}, which would win "
        f"{results['mean_test_market_share'][best]:.1%} of the customers and change the "
        f"payoff by {_gain(results, monopoly, results['payoff_gain'][best])}{rough}, for "
        f"{increase[best]:.0%} more loss. To lift the cap, use refit=SelectionRule(){order}."
    ]
