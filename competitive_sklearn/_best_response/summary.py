"""A fitted best response in plain words."""

from dataclasses import dataclass

import pandas as pd

from .._printing import Printable, show_value


@dataclass(frozen=True, repr=False)
class ResponseSummary(Printable):
    """The `table` of the policies, and the name of the chosen `policy`."""

    table: pd.DataFrame
    policy: str

    def _parts(self) -> list[str | pd.DataFrame]:
        table, base = self.table, self.table.payoff["none"]
        plain = f"{table.market_share['none']:.1%}"
        chosen = table.loc[self.policy]
        gain = f"{chosen.gain / base:+.1%}" if base > 0 else show_value(chosen.gain)
        sentence = (
            f"The policy '{self.policy}' wins {chosen.market_share:.1%} of the customers, "
            f"where the wrapped model wins {plain}. The payoff changes by {gain}"
            f"{' a customer' * int(base <= 0)}, and the loss by {chosen.loss_increase:+.1%}."
        )
        if self.policy == "none":
            sentence = (
                "No policy gains clearly, so the predictions are the wrapped model's. "
                f"It wins {plain} of the customers."
            )
        gains = [
            f"{gain / base:+.1%} ± {error / base:.1%}"
            if base > 0
            else f"{show_value(gain)} ± {show_value(error)}"
            for gain, error in zip(table.gain, table.gain_se, strict=True)
        ]
        rises = zip(table.loss_increase, table.loss_increase_se, strict=True)
        shown = {
            "market share": table.market_share.map("{:.1%}".format),
            "gain in payoff": gains,
            "change in loss": [f"{rise:+.1%} ± {error:.1%}" for rise, error in rises],
        }
        note = (
            "± is a standard error. The policy was chosen on these out-of-fold figures, "
            "which flatter it: compare_tuning gives a verdict."
        )
        return [sentence, pd.DataFrame(shown), note]
