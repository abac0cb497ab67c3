"""What `check_theory` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._printing import Printable, show_value
from .._rules.responses import Floats

VERDICTS = {
    "holds": "Regularising less pays.",
    "fails": "Regularising less does not pay.",
    "cannot tell": "These fits cannot tell whether regularising less pays.",
}


@dataclass(frozen=True, eq=False, repr=False)
class TheoryCheck(Printable):
    """How well the interim game and Theorem 5.1 describe an estimator on some data.

    Attributes
    ----------
    payoffs : ndarray of shape (n_values, n_values)
        The empirical payoff of each value (row) against each value (column).
    predicted_payoffs : ndarray of shape (n_values, n_values)
        The same if each point's errors were normal, with the fits' bias and variance.
    assumptions : DataFrame
        The rows "A1" to "A5" and "conclusion", each with its "statistic", the standard
        error "se" of that over the test points, whether it "holds", and what it
        "measures". A1 to A3 hold at a share of 90% of the points, and A4 if the loss is
        convex at every inner value. A5, the correlation of "error_slope" and
        "payoff_by_error", holds unless it is over two standard errors above 0. The
        conclusion's statistic is the slope of `payoffs` against the monopoly value, from
        the best less regularised value to that one. It holds if `verdict` says so.
    points : DataFrame
        One row for each test point, at the monopoly value: the "bias" and "std" of its
        errors and the "normality_p" of their test; "bias2_slope" and "error_slope", by
        which more regularisation raises the squared bias and the total error; and
        "payoff_by_bias2" and "payoff_by_error", the predicted payoff's derivative by
        each of those two with the other held fixed.
    param_name : str
    param_range : tuple
    monopoly : int
        The position of the value with the least loss.
    interior : bool
        Whether that value has neighbours on both sides, as the theorem supposes.
    reward : float
    verdict : {"holds", "fails", "cannot tell"}
        Whether some less regularised value earns clearly more than the monopoly value
        against it, all earn clearly less, or neither.
    gain_se : ndarray of shape (n_values,)
        The standard error, over test points and resamples, of each value's gain on the
        monopoly value.
    """

    payoffs: Floats
    predicted_payoffs: Floats
    assumptions: pd.DataFrame
    points: pd.DataFrame
    param_name: str
    param_range: tuple[Any, ...]
    monopoly: int
    interior: bool
    reward: float
    verdict: str | None = None
    gain_se: Floats | None = None

    @property
    def table(self) -> pd.DataFrame:
        """Each value's empirical and predicted payoff against the monopoly value."""
        return pd.DataFrame(
            {
                "payoff": self.payoffs[:, self.monopoly],
                "predicted_payoff": self.predicted_payoffs[:, self.monopoly],
            },
            pd.Index(map(show_value, self.param_range), name=self.param_name),
        )

    def _parts(self) -> Sequence[str | pd.DataFrame]:
        choice = show_value({self.param_name: self.param_range[self.monopoly]})
        edge = "The monopoly choice is at an end of the range, so its slopes are one-sided."
        table, assumptions = self.table, self.assumptions.astype({"holds": str})
        notes = [] if self.interior else [edge]
        if self.verdict:
            table["gain"] = table["payoff"] - table["payoff"].iloc[self.monopoly]
            table["gain_se"] = self.gain_se
            notes.insert(0, VERDICTS[self.verdict])
        if self.verdict == "cannot tell":
            assumptions.loc["conclusion", "holds"] = self.verdict
        return [
            f"Against the monopoly choice, {choice}, with a reward of {self.reward:.4g}:",
            table,
            assumptions,
            *notes,
        ]
