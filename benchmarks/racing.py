"""``n_resamples="auto"`` against the full search, on tree and forest grids.

Run ``python -m benchmarks.racing [case ...] [--trials N] [--first-seed S]``. A trial's
seed sets the folds, the resamples and the trees. None of these pairs of data and grid
was used to tune the rule.
"""

import argparse
import warnings

import numpy as np
from competitive_sklearn._front.choice import standard_error
from competitive_sklearn._front.splits import split_rows
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.harness import header, row
from competitive_sklearn import CompetitionWarning, CompetitiveGridSearchCV
from examples import real_data

TREES = {"max_depth": [2, 3, 4, 6, 9, None], "min_samples_leaf": [1, 3, 8, 20, 50]}
FORESTS = {
    "max_depth": [2, 4, None],
    "min_samples_leaf": [1, 4, 12, 40],
    "max_features": [0.3, 0.8],
}


def houses():
    X, y = real_data.housing(real_data.FOLDER if real_data.FOLDER.is_dir() else None)
    return X.to_numpy()[::40, :8], y.to_numpy()[::40]


def tumours():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return X[:, :10], y


def curves():
    return datasets.make_friedman3(500, noise=0.1, random_state=0)


#: Each case's estimator, grid, data and number of trials.
CASES = {
    "tree-housing": (DecisionTreeRegressor(), TREES, houses, 12),
    "tree-cancer": (DecisionTreeClassifier(), TREES, tumours, 12),
    "tree-friedman": (DecisionTreeRegressor(), TREES, curves, 12),
    "forest-housing": (RandomForestRegressor(5), FORESTS, houses, 4),
    "forest-cancer": (RandomForestClassifier(5), FORESTS, tumours, 4),
}


def trial(estimator, grid, X, y, seed):
    """Return the race's two shares of the fits, and three verdicts on its choice."""
    cv = KFold(5, shuffle=True, random_state=seed)
    full, raced = (
        CompetitiveGridSearchCV(
            estimator, grid, n_resamples=n, cv=cv, random_state=seed, refit=False
        ).fit(X, y)
        for n in (10, "auto")
    )
    played = raced.cv_results_["n_resamples"].mean()
    payoffs = np.array([full.cv_results_[f"split{i}_test_payoff"] for i in range(5)]).T
    best = payoffs[full.best_index_]
    gaps = best - payoffs[raced.best_index_]
    return (
        (played + 1) / 11,
        played / 10,
        gaps.mean() <= best.std() / np.sqrt(5),
        gaps.mean() <= standard_error(gaps, split_rows(cv, X, y, False, {})),
        raced.best_index_ == full.best_index_,
    )


def report(name, trials):
    shares, verdicts = np.mean(trials, axis=0)[:2], np.sum(trials, axis=0)[2:]
    row(name, *shares, *(f"{count:.0f}/{len(trials)}" for count in verdicts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", CompetitionWarning)
    header(
        "Case",
        "Share of all fits (target 0.333)",
        "Share of resampled fits",
        "Within one SE of the best payoff (target 95%)",
        "Within one paired SE",
        "Same choice",
    )
    everything = []
    for name in arguments.cases or CASES:
        estimator, grid, load, n_trials = CASES[name]
        seeds = arguments.first_seed + np.arange(arguments.trials or n_trials)
        X, y = load()
        trials = [trial(estimator, grid, X, y, seed) for seed in seeds.tolist()]
        report(name, trials)
        everything += trials
    report("all", everything)


if __name__ == "__main__":
    main()
