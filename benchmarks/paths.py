"""The whole default game on each fast path, against a plain `GridSearchCV`.

python -m benchmarks.paths [CASE ...] [--size small|large] [--n-jobs N] [--cpu]

The hardest cases are logistic, knn-ties and sparse-pipeline.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import best_times, header, row
from competitive_sklearn import CompetitiveGridSearchCV
from examples import real_data
from examples.real_data import FOLDER

RIDGE = {"alpha": np.logspace(-3, 4, 50)}
LASSO = {"alpha": np.logspace(-4, 0, 50)}
NEIGHBORS = {"n_neighbors": range(1, 31)}
MEMBERS = {"n_estimators": range(2, 41, 2)}
#: scikit-learn 1.10 puts `alpha`, the inverse of `C`, in its place.
PENALTY = "alpha" if "alpha" in linear_model.LogisticRegression().get_params() else "C"
LOGISTIC = {PENALTY: np.logspace(-4, 4, 30)}
#: The small and the large data of the cheap estimators, and of the costly ones.
CHEAP, COSTLY = ("red wine", "housing"), ("600 red wines", "2,000 districts")


def encoder(sparse):
    return make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore"),
            make_column_selector(dtype_exclude="number"),
        ),
        remainder=StandardScaler(),
        sparse_threshold=float(sparse),
    )


#: Each case's first step, last step, grid, data and target.
SCALER, MIXED = StandardScaler(), ("insurance", "housing with regions")
CASES = {
    "pipeline": (encoder(False), linear_model.Ridge(), RIDGE, MIXED, 2),
    "sparse-pipeline": (encoder(True), linear_model.Ridge(), RIDGE, MIXED, 2),
    "lasso": (SCALER, linear_model.Lasso(), LASSO, CHEAP, 2),
    "elastic-net": (None, linear_model.ElasticNet(), LASSO, CHEAP, 2),
    "knn-regressor": (
        SCALER,
        neighbors.KNeighborsRegressor(),
        NEIGHBORS,
        ("red wine", "white wine"),
        2,
    ),
    "knn-classifier": (
        SCALER,
        neighbors.KNeighborsClassifier(),
        NEIGHBORS,
        ("red wine", "white wine"),
        2,
    ),
    "knn-ties": (
        SCALER,
        neighbors.KNeighborsRegressor(),
        NEIGHBORS,
        ("discrete insurance", "discrete white wine"),
        0.8,
    ),
    "kernel-ridge": (SCALER, KernelRidge(kernel="rbf"), RIDGE, COSTLY, 1),
    "ridge-classifier": (SCALER, linear_model.RidgeClassifier(), RIDGE, CHEAP, 1),
    "boosting": (
        None,
        ensemble.GradientBoostingRegressor(random_state=0),
        MEMBERS,
        COSTLY,
        0.8,
    ),
    "forest": (
        None,
        ensemble.RandomForestClassifier(random_state=0),
        MEMBERS,
        COSTLY,
        0.8,
    ),
    "logistic": (SCALER, linear_model.LogisticRegression(), LOGISTIC, CHEAP, 1),
}


def load(name):
    if name == "discrete insurance":
        X, y = real_data.insurance(FOLDER)
        return pd.get_dummies(X.drop(columns=["age", "bmi"]), dtype=float), y
    if name == "discrete white wine":  # five features, in four bins each
        X, y = load("white wine")
        return X.iloc[:, -5:].apply(pd.qcut, q=4, labels=False), y
    if name == "insurance":
        return real_data.insurance(FOLDER)
    if "wine" in name:
        X, y = real_data.wine("white" if "white" in name else "red", FOLDER)
        return (X[:600], y[:600]) if name == COSTLY[0] else (X, y)
    X, y = real_data.housing(FOLDER)
    if name == COSTLY[1]:
        return X[:20_000:10], y[:20_000:10]
    if name == MIXED[1]:
        X["region"] = pd.read_csv(FOLDER / "housing.csv").ocean_proximity
    return X, y


def cpu_time(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def searches(case, size, n_jobs=None):
    """Return the plain search, the game, and their data."""
    first, model, grid, names, _ = CASES[case]
    X, y = load(names[size])
    if is_classifier(model):
        y = y >= y.median()
    if first is not None:
        model = Pipeline([("prepare", first), ("model", model)])
        grid = {f"model__{name}": values for name, values in grid.items()}
    kinds = (GridSearchCV, CompetitiveGridSearchCV)
    return *(kind(model, grid, n_jobs=n_jobs) for kind in kinds), X, y


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="this process's CPU time")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases: {sorted(unknown)}")
    warnings.simplefilter("ignore")
    for search in searches("ridge-classifier", 0, options.n_jobs)[:2]:
        search.fit(*load(COSTLY[0]))  # starts the workers
    header("Case", "Data", "GridSearchCV (s)", "Game (s)", "Speed", "Target", "Path")
    for case in options.cases or CASES:
        *_, names, target = CASES[case]
        for size in {"small": [0], "large": [1], None: [0, 1]}[options.size]:
            plain, game, X, y = searches(case, size, options.n_jobs)
            jobs = [partial(search.fit, X, y) for search in (plain, game)]
            if options.cpu:
                theirs, ours = map(cpu_time, jobs)
            else:
                theirs, ours = best_times(*jobs, repeats=options.repeats)
            key = "mean_test_score"
            np.testing.assert_allclose(
                game.cv_results_[key], plain.cv_results_[key], atol=1e-8
            )
            used = game.get_paths()[["ordinary", "resampled"]].to_numpy().ravel()
            paths = " and ".join(filter(None, pd.unique(used)))
            row(
                case,
                names[size],
                theirs,
                ours,
                f"{theirs / ours:.2f}×",
                f"{target}×",
                paths,
            )


if __name__ == "__main__":
    main()
