"""Short reports that read well printed and in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Real
from textwrap import fill
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

CHOICES = ["monopoly", "competitive"]


def show_value(value: Any) -> str:
    """Return a number to four figures, and anything else on one line."""
    if isinstance(value, dict):
        return ", ".join(f"{k}={show_value(v)}" for k, v in value.items()) or "defaults"
    if isinstance(value, Real) and not isinstance(value, int):
        text = f"{float(value):.4g}"
        return f"{float(text):,.0f}" if 1e3 <= abs(float(text)) < 1e6 else text
    return " ".join(str(value).split())


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(show_value).rename(index=show_value)


class Report:
    """Shows a sequence of sentences and tables, as text or as HTML."""

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            fill(part, 88) if isinstance(part, str) else _shown(part).to_string()
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            body = "".join(
                f"<p>{escape(part)}</p>"
                if isinstance(part, str)
                else _shown(part).to_html()
                for part in self._parts()
            )
        # The classes keep a notebook from reading "$x$" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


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
class Summary(Report):
    """A fitted search's two choices.

    Attributes
    ----------
    table : DataFrame
        Parameters and cross-validated measures, in the columns "monopoly" and
        "competitive".
    note : str
        The gain in payoff, and how far to trust it.
    """

    table: pd.DataFrame
    note: str

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        return [self.table, self.note]


def both_choices(search: Any) -> tuple[list[int], str]:
    """Return a fitted search's monopoly and competitive index, and its metric's name."""
    check_is_fitted(search)
    if not hasattr(search, "monopoly_index_"):
        raise ValueError("This search played no game, so it has one choice only.")
    return [search.monopoly_index_, int(search._chosen)], search._metric


def summarise(search: Any) -> Summary:
    indices, metric = both_choices(search)
    results = search.cv_results_
    names = [
        "payoff",
        "win_rate",
        "tie_rate",
        metric,
        "ordinary_loss",
        "bias2",
        "variance",
    ]
    rows = {name: results[f"mean_test_{name}"][indices] for name in names}
    if indices[0] == indices[1]:
        note = "Competition does not change the choice."
    else:
        gain, error = (
            results[key][indices[1]] for key in ("payoff_gain", "payoff_gain_se")
        )
        note = (
            f"Payoff gain on resampled fits: {gain:.3g} (standard error {error:.3g}; the "
            f"reward is {search.reward_:.4g}). The choice was made on these same fits, so "
            "use compare_tuning for a verdict."
        )
    return Summary(side_by_side([results["params"][i] for i in indices], rows), note)
