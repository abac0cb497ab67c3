"""Figures 6, 7 and 9 and Appendix E of "Bias-Variance Games": ridge on real data.

Run as ``python examples/paper_empirical.py FOLDER``, which receives the figures.
docs/explanation/paper.md says which settings are assumed.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import real_data
from matplotlib import pyplot
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.preprocessing import scale

from competitive_sklearn import (
    CompetitionWarning,
    PayoffCurveDisplay,
    PayoffMatrixDisplay,
    bias_variance_curve,
    check_theory,
    empirical_game,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where to save the figures")
parser.add_argument("--data", type=Path, help="a folder of CSV files; else fetch them")
parser.add_argument("--repeats", type=int, help="in place of the paper's counts")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)
# On white wine the paper's reward makes losing pay, which the results show anyway.
warnings.filterwarnings("ignore", "With reward=1", CompetitionWarning)

# Each data set with its alphas, the paper's count of repeats, and its figure's name.
STUDIES = {
    "housing": (real_data.housing(options.data), range(0, 1001, 50), 100, "6"),
    "red wine": (real_data.wine("red", options.data), range(0, 201, 10), 10_000, "7"),
    "white wine": (
        real_data.wine("white", options.data),
        range(0, 201, 10),
        10_000,
        "7_white",
    ),
}


def panels(n_columns, width):
    return pyplot.subplots(1, n_columns, figsize=(width, 4), layout="constrained")[1]


def save(name):
    pyplot.savefig(options.folder / f"paper_{name}.png", dpi=70)
    pyplot.close()


def show(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, cells)), "|")
    print()


def play(X, y, alphas, n_repeats):
    """The paper's protocol: test on 10% of the rows; each player draws half the rest."""
    return empirical_game(
        Ridge(),
        {"alpha": alphas},
        X,
        y,
        reward=1,
        cv=ShuffleSplit(n_repeats, test_size=0.1, random_state=options.seed),
        resampling="subsample",
        n_resamples=2,  # one for each player
        random_state=options.seed,
    )


def draw_game(name, game, alphas):
    alone, against, matrix = panels(3, 14)
    curve = {"none": game.reward - game.player.loss}
    PayoffCurveDisplay(alphas, curve, xlabel="alpha").plot(alone)
    PayoffCurveDisplay.from_game(game, [0, 2, 4, 10, 15, 20], ax=against)
    PayoffMatrixDisplay.from_game(game, regret=True, ax=matrix)
    alone.set_title(f"(a) {name}, alone")
    against.set_title(f"(b) {name}, in competition")
    against.get_legend().set(loc="upper left", bbox_to_anchor=(1, 1))


def describe_responses(payoffs, alphas):
    """Name the rivals to which 0 is the best response, and the other best responses."""
    best, rivals = np.take(alphas, payoffs.argmax(axis=0)), np.array(alphas)

    def span(values):
        ends = dict.fromkeys([values.min(), values.max()] if len(values) else ["none"])
        return " to ".join(map(str, ends))

    return span(rivals[best == 0]), span(best[best > 0])


def draw_errors(curve, y):
    """Figure 9, at the first row of the data."""
    ax = panels(1, 8)
    for position in (0, -2, -1):
        errors = curve.results[position].predictions[:, 0] - y.iloc[0]
        label = (
            f"{curve.param_range[position]}: {errors.mean():.3f}, {errors.std():.4f}"
        )
        ax.hist(errors, bins=15, density=True, alpha=0.6, label=label)
    ax.set(xlabel="Error at one housing district", ylabel="Density")
    ax.legend(title="alpha: bias, std", loc="upper left", bbox_to_anchor=(1, 1))


responses, outcomes, assumptions = [], [], []
for name, ((X, y), alphas, n_repeats, figure) in STUDIES.items():
    X = scale(X)  # once, over all the rows
    game = play(X, y, alphas, options.repeats or n_repeats)
    draw_game(name, game, alphas)
    save(f"figure_{figure}")
    monopoly = game.player.monopoly
    # Who wins does not depend on the reward, so one game gives the payoffs at any.
    for reward in (1, 5):
        payoffs = game.payoffs + (reward - 1) * game.player.market_share
        described = describe_responses(payoffs, alphas)
        responses.append([name, reward, alphas[monopoly], *described])
    mix = game.equilibrium.strategies[0]
    outcomes.append(
        [
            name,
            ", ".join(f"{alphas[i]} ({mix[i]:.0%})" for i in np.flatnonzero(mix)),
            *(f"{value:.4f}" for value in game.table.loc["loss"]),
            *(f"{value:.4f}" for value in game.table.loc["customer_loss"]),
        ]
    )

    # Appendix E. Each row is tested once, by fits on halves of the other 90%.
    # Housing has so many rows that it keeps only some of the larger alphas.
    values = [*alphas[:6], alphas[10], alphas[20]] if name == "housing" else alphas
    curve = bias_variance_curve(
        Ridge(),
        X,
        y,
        param_name="alpha",
        param_range=values,
        cv=KFold(10, shuffle=True, random_state=options.seed),
        resampling="subsample",
        n_resamples=min(max(options.repeats or 200, 20), 200),
        keep_predictions=True,
        random_state=options.seed,
    )
    if name == "housing":
        draw_errors(curve, y)
        save("figure_9")
    check = check_theory(curve, reward=1)
    gap = np.abs(check.predicted_payoffs - check.payoffs).max()
    cells = [
        f"{row.statistic:.2g}"
        + (f" ± {row.se:.1g}" if row.Index in ("A5", "conclusion") else "")
        + ("" if row.holds else " (fails)")
        for row in check.assumptions.itertuples()
    ]
    assumptions.append([name, curve.param_range[check.monopoly], *cells, f"{gap:.1g}"])

show(
    [
        "Data",
        "Reward",
        "Monopoly alpha",
        "Rivals to which 0 is the best response",
        "Best responses to the other rivals",
    ],
    responses,
)
show(
    [
        "Data",
        "Equilibrium alpha",
        "Model's loss, monopoly",
        "Model's loss, equilibrium",
        "Customers' loss, monopoly",
        "Customers' loss, equilibrium",
    ],
    outcomes,
)
header = ["Data", "Monopoly alpha", "A1", "A2", "A3", "A4", "A5", "Payoff's slope"]
show([*header, "Largest error of a predicted payoff"], assumptions)
