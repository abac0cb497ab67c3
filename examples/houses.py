"""Which houses is a model biased on, and which is it unsure of?

Run ``python -m examples.houses FOLDER`` to print both kinds of Californian district and
save the pictures as ``FOLDER/houses_*.png``.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import (
    BiasVarianceCurveDisplay,
    BiasVariancePointsDisplay,
    bias_variance_decomposition,
)
from examples.real_data import housing

SHOWN = ["MedInc", "AveRooms", "AveOccup", "Latitude", "Longitude"]


def draw_map(ax, X, values, title, **style):
    order = np.argsort(np.abs(values.to_numpy()))  # the largest go on top
    X, values = X.iloc[order], values.iloc[order]
    dots = ax.scatter(X.Longitude, X.Latitude, c=values, s=3, linewidths=0, **style)
    ax.figure.colorbar(dots, ax=ax, extend="both", shrink=0.8)
    ax.set(title=title, xticks=[], yticks=[], aspect=1.25)


def main(folder, data=None):
    X, y = housing(data)
    ridge = make_pipeline(StandardScaler(), Ridge())
    # The districts are listed by region, so the folds must be shuffled.
    cv = KFold(shuffle=True, random_state=0)
    result = bias_variance_decomposition(ridge, X, y, cv=cv)
    print(result)
    districts = X[SHOWN].join(result.points)
    for term, words in {"bias2": "Most biased on", "variance": "Least sure of"}.items():
        worst = districts.nlargest(5, term)[[*SHOWN, "bias", "variance"]]
        print(f"\n{words}:\n{worst.round(3).to_string()}")

    folder.mkdir(parents=True, exist_ok=True)
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    title = "Bias of the log price (includes noise)"
    draw_map(left, X, districts.bias, title, cmap="coolwarm", vmin=-0.8, vmax=0.8)
    title, spread = "Standard deviation of the predictions", districts.variance**0.5
    draw_map(right, X, spread, title, cmap="viridis_r", vmin=0.005, vmax=0.03)
    figure.savefig(folder / "houses_map.png", dpi=150)

    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=4000, test_size=1500, random_state=0
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    curve = BiasVarianceCurveDisplay.from_estimator(
        DecisionTreeRegressor(),
        X_train,
        y_train,
        X_test,
        y_test,
        param_name="max_depth",
        param_range=[1, 2, 4, 6, 8, 10, 12, 16],
        n_resamples=40,
        ax=left,
    ).curve
    print(f"\nA decision tree. {curve}")
    display = BiasVariancePointsDisplay(curve.results[curve.best_index])
    display.plot(right, color=y_test, color_label="Log price")
    left.set_title("A decision tree's trade-off")
    right.set_title(
        f"Each district, at max_depth={curve.param_range[curve.best_index]}"
    )
    figure.savefig(folder / "houses_tree.png", dpi=150)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the pictures")
    parser.add_argument("--data", help="the folder of housing.csv; else it is fetched")
    main(**vars(parser.parse_args()))
