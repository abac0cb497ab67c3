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

# The grid reaches almost constant models, so that its edge decides no best response.
ALPHAS = [0, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 100_000]
# Each data set with the paper's count of repeats, and its figure's name.
STUDIES = {
    "housing": (real_data.housing(options.data), 100, "6"),
    "red wine": (real_data.wine("red", options.data), 10_000, "7"),
    "white wine": (real_data.wine("white", options.data), 10_000, "7_white"),
}


def panels(n_columns, width):
    return pyplot.subplots(1, n_columns, figsize=(width, 4), layout="constrained")[1]


def save(name):
    pyplot.savefig(options.folder / f"paper_{name}.png", dpi=130)
    pyplot.close()


def show(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, cells)), "|")
    print()


def play(X, y, n_repeats):
    """The paper's protocol: test on 10% of the rows; each player draws half the rest."""
    return empirical_game(
        Ridge(),
        {"alpha": ALPHAS},
        X,
        y,
        reward=1,
        cv=ShuffleSplit(n_repeats, test_size=0.1, random_state=options.seed),
        resampling="subsample",
        n_resamples=2,  # one for each player
        random_state=options.seed,
    )


def draw_game(name, game):
    alone, against, matrix = panels(3, 13)
    PayoffCurveDisplay(ALPHAS, {"": game.reward - game.player.loss}).plot(alone)
    PayoffCurveDisplay.from_game(game, [0, 5, 7, 10], ax=against)
    PayoffMatrixDisplay.from_game(game, regret=True, ax=matrix)
    alone.set(title=f"{name.capitalize()}, alone", xlabel="alpha")
    alone.get_legend().remove()
    against.set_title("In competition")
    against.get_legend().set(loc="upper left", bbox_to_anchor=(1, 1))


def draw_errors(curve, y):
    """Figure 9, at the first row of the data."""
    ax = panels(1, 8)
    for position in (0, -2, -1):
        errors = curve.results[position].predictions[:, 0] - y.iloc[0]
        label = (
            f"alpha {curve.param_range[position]}: bias {errors.mean():.3f}, "
            f"std {errors.std():.4f}"
        )
        ax.hist(errors, bins=15, density=True, alpha=0.6, label=label)
    ax.set(xlabel="Error at one housing district", ylabel="Density")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


outcomes, assumptions = [], []
for name, ((X, y), n_repeats, figure) in STUDIES.items():
    X = scale(X)  # once, over all the rows
    game = play(X, y, options.repeats or n_repeats)
    draw_game(name, game)
    save(f"figure_{figure}")
    print(f"{name}: {game}\nBest responses to the alphas {ALPHAS}")
    # Who wins does not depend on the reward, so one game gives the payoffs at any.
    for reward in (1, 5, 10):
        payoffs = game.payoffs + (reward - 1) * game.player.market_share
        print(f"at a reward of {reward}:", np.take(ALPHAS, payoffs.argmax(0)).tolist())
    print()
    monopoly, mix = game.player.monopoly, game.equilibrium.strategies[0]
    outcomes.append(
        [
            name,
            ALPHAS[monopoly],
            ALPHAS[game.player.best_responses[monopoly]],
            ALPHAS[mix.argmax()] if game.equilibrium.is_pure else "mixed",
            f"{game.customer_cost:+.3f}±{game.customer_cost_se:.3f}",
        ]
    )

    # Appendix E. Each row is tested once, by fits on halves of the other 90%.
    steps = [*range(0, 251, 50), 500, 1000] if name == "housing" else range(0, 201, 10)
    curve = bias_variance_curve(
        Ridge(),
        X,
        y,
        param_name="alpha",
        param_range=steps,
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
    found = check.assumptions
    assumptions.append(
        [
            name,
            *(f"{share:.2f}" for share in found.statistic[:4]),
            f"{found.statistic['A5']:.3f}±{found.se['A5']:.3f}",
            check.verdict,
            f"{np.abs(check.predicted_payoffs - check.payoffs).max():.1g}",
        ]
    )

header = ["Monopoly alpha", "Best response", "Equilibrium", "Change in customers' loss"]
show(["Data", *header], outcomes)
header = ["A1", "A2", "A3", "A4", "A5", "Conclusion", "Worst predicted payoff's error"]
show(["Data", *header], assumptions)
