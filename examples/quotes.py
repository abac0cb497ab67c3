"""Variance pays where the closest prediction wins, and is dear with quotes and bids.

Run ``python -m examples.quotes FOLDER`` to print the payoffs and save ``FOLDER/quotes.png``.

Customers are worth 80 to 120. Every model's error has a root mean square of 10, and is
part bias, which points the same way for both firms at a customer, and part variance, which
is each firm's own. The opponent's is half and half. With quotes and bids, a firm's own
noise wins it just the customers whom it misprices.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from competitive_sklearn import HighestBid, LowestQuote, market_report

MARKETS = {
    "Closest prediction wins": "closest",
    "Lowest quote wins (10% margin)": LowestQuote(margin=0.1),
    "Highest bid wins (10% margin)": HighestBid(margin=0.1),
}


def payoffs(n_customers=400_000):
    """Return each market's payoff by the part of our squared error that is variance."""
    rng = np.random.default_rng(0)
    y, bias = rng.uniform(80, 120, n_customers), rng.choice([-10, 10], n_customers)
    our_noise, their_noise = rng.normal(0, 10, (2, n_customers))

    def predict(part, noise):
        return y + np.sqrt(1 - part) * bias + np.sqrt(part) * noise

    ours = {part: predict(part, our_noise) for part in np.arange(11) / 10}
    theirs, found = predict(0.5, their_noise), {}
    for title, market in MARKETS.items():
        offers = theirs if market == "closest" else market.offer(theirs)
        report = market_report(
            ours, None, y, opponent_predictions=offers, market=market
        )
        found[title] = report.table["payoff"]
    return pd.DataFrame(found).rename_axis("variance")


def main(folder):
    table = payoffs()
    print(table.round(2).to_string())
    figure, panels = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    for ax, (title, payoff) in zip(panels, table.items(), strict=True):
        change = payoff.iloc[-1] / payoff.iloc[0] - 1
        colour = "C0" if change > 0 else "C3"
        ax.plot(payoff, "o-", color=colour, markersize=4)
        words = (
            f"all variance earns {abs(change):.0%} {'more' if change > 0 else 'less'}"
        )
        ax.text(0.5, 0.08, words, color=colour, ha="center", transform=ax.transAxes)
        ax.set_xticks(
            [0, 0.5, 1], ["all bias", "half and half,\nas the opponent", "all variance"]
        )
        ax.set(title=title, ylim=(0, 1.1 * payoff.max()))
        ax.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("payoff per customer")
    figure.suptitle("The same squared error, split between bias and variance")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "quotes.png", dpi=150)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the picture")
    main(**vars(parser.parse_args()))
