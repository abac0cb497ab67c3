"""What training on the payoff wins on held-out rows, where the closest estimate wins.

Run ``python -m examples.gain FOLDER DATA`` to print the results and save
``FOLDER/gain.png``. ``DATA`` holds insurance.csv and housing.csv, which are credited in
``examples/real_data.py``.

In each of ten trials, four firms get disjoint samples, and the other rows are the
customers. `GridSearchCV` picks a booster's number of rounds on our sample, and the three
opponents fit that booster on theirs. The picture shows medical costs, whose skewed errors
leave much to gain. Home values leave much less.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.utils import shuffle

from competitive_sklearn import BestResponseRegressor, market_report

LABELS = {
    "usual": "a booster tuned by GridSearchCV",
    "absolute": "the same, on absolute error",
    "response": "BestResponseRegressor",
}


def trial(table, target, n_rows, seed):
    table = shuffle(
        pd.get_dummies(table, drop_first=True, dtype=float), random_state=seed
    )
    X, y = table.drop(columns=target), table[target]
    ours, *theirs = (
        (X[k * n_rows :][:n_rows], y[k * n_rows :][:n_rows]) for k in range(4)
    )
    booster = HistGradientBoostingRegressor(max_leaf_nodes=8, learning_rate=0.2)
    grid = {"max_iter": [10, 20, 40, 80, 160]}
    usual, absolute = (
        GridSearchCV(clone(booster).set_params(loss=loss), grid, scoring=scoring).fit(
            *ours
        )
        for loss, scoring in [
            ("squared_error", "neg_mean_squared_error"),
            ("absolute_error", "neg_mean_absolute_error"),
        ]
    )
    response = BestResponseRegressor(usual.best_estimator_, n_opponents=3).fit(*ours)
    found = market_report(
        dict(zip(LABELS, [usual, absolute, response], strict=True)),
        X[4 * n_rows :],
        y[4 * n_rows :],
        opponents=[clone(usual.best_estimator_).fit(*own) for own in theirs],
    ).table
    return found.assign(loss_ratio=found["loss"] / found["loss"].iloc[0])


def trials(name, table, target, n_rows):
    found = pd.concat(trial(table, target, n_rows, seed) for seed in range(10))
    measures = found.groupby("model", sort=False)[["market_share", "loss_ratio"]]
    print(f"\n{name}: {n_rows} rows a firm, {len(table) - 4 * n_rows} held out")
    print(measures.agg(["mean", "min", "max"]).round(3).to_string(), flush=True)
    return found


def draw(found):
    figure, ax = plt.subplots(figsize=(8, 2.9), layout="constrained")
    for place, (name, colour) in enumerate(
        zip(LABELS, ["#9aa1a9", "#9aa1a9", "C0"], strict=True)
    ):
        shares = 100 * found.loc[name, "market_share"]
        ax.barh(place, shares.mean(), 0.7, color=colour)
        (dots,) = ax.plot(shares, [place] * len(shares), ".", color="#222222", ms=4)
        ax.text(
            shares.max() + 2,
            place,
            f"{shares.mean():.0f}%",
            va="center",
            size=16,
            weight="bold",
        )
    even = ax.axvline(25, color="#222222", linestyle=":", linewidth=1)
    ax.legend([even, dots], ["an even share", "one of ten trials"], frameon=False)
    ax.set_yticks(range(len(LABELS)), LABELS.values(), size=11)
    ax.set(xlim=(0, 100), ylim=(2.5, -0.5), xlabel="held-out customers won (%)")
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    figure.suptitle(
        "Four firms estimate medical costs, and the closest wins the customer"
    )
    return figure


def main(folder, data):
    people = pd.read_csv(data / "insurance.csv").drop_duplicates()
    folder.mkdir(parents=True, exist_ok=True)
    draw(trials("Medical costs", people, "charges", 250)).savefig(
        folder / "gain.png", dpi=180
    )
    homes = pd.read_csv(data / "housing.csv").query("median_house_value < 500_000")
    trials("Home values", homes, "median_house_value", 1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the picture")
    parser.add_argument("data", type=Path, help="the folder of the CSV files")
    main(**vars(parser.parse_args()))
