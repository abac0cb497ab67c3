"""The default search on grids that no fast path serves: its speed, and its choice.

Run ``python -m benchmarks.racing [speed] [quality]``. The race's rule was settled on
other seeds, and on 400 rows.
"""

import sys
import warnings
from functools import partial

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import best_times, header, row
from benchmarks.true_game import mean_and_error, payoff, population
from competitive_sklearn import CompetitiveGridSearchCV

RATES, LEAVES, SIZES = [0.03, 0.06, 0.1, 0.2, 0.3], [3, 5, 8, 15, 31], [5, 10, 20, 40]
#: Each estimator, a grid of 25 candidates, and a third parameter that makes it 100.
MODELS = {
    "LightGBM": (
        LGBMRegressor(n_estimators=50, verbose=-1, n_jobs=1),
        {"learning_rate": RATES, "num_leaves": LEAVES},
        {"min_child_samples": SIZES},
    ),
    "HistGradientBoosting": (
        HistGradientBoostingRegressor(max_iter=30),
        {"learning_rate": RATES, "max_leaf_nodes": LEAVES},
        {"min_samples_leaf": SIZES},
    ),
    "forest": (
        RandomForestRegressor(10),
        {"max_depth": [3, 5, 8, 12, None], "max_features": [0.2, 0.3, 0.5, 0.7, 1.0]},
        {"min_samples_leaf": [1, 3, 10, 30]},
    ),
    "SVR": (
        SVR(),
        {"C": [0.1, 0.3, 1, 3, 10], "gamma": [0.003, 0.01, 0.03, 0.1, 0.3]},
        {"epsilon": [0.02, 0.05, 0.1, 0.3]},
    ),
    "tree": (
        DecisionTreeRegressor(),
        {"max_depth": [2, 3, 5, 8, None], "min_samples_leaf": [2, 5, 10, 20, 40]},
        {},
    ),
}
POPULATIONS = ("housing", "white_wine", "insurance", "friedman20")
#: How many trials each model gets on each population.
TRIALS = {"tree": 12, "SVR": 4, "LightGBM": 3}


def shuffled(name, seed):
    X, y = population(name, False)
    order = np.random.default_rng(seed).permutation(len(y))
    return scale(X)[order], scale(y)[order]


def speed():
    header("Model", "Data", "Candidates", "Ours (s)", "GridSearchCV (s)", "Ratio")
    for name, (model, grid, third) in list(MODELS.items())[:4]:
        for data, size, candidates in [
            ("housing", 2000, grid),
            ("white_wine", 1000, grid),
            ("white_wine", 1000, grid | third),
        ]:
            X, y = (each[:size] for each in shuffled(data, 0))
            searches = CompetitiveGridSearchCV, GridSearchCV
            jobs = [partial(each(model, candidates).fit, X, y) for each in searches]
            ours, peer = best_times(*jobs, repeats=1)
            count = np.prod([len(values) for values in candidates.values()])
            row(name, f"{data}, {size}", count, ours, peer, peer / ours)


def trial(model, grid, name, seed, size=300):
    """Return the raced and the full choice's gain in the full game, then on new rows."""
    X, y = shuffled(name, seed)
    ours, theirs, rest = slice(size), slice(size, 2 * size), slice(2 * size, 5000)
    make = partial(CompetitiveGridSearchCV, model, grid, cv=KFold(5), random_state=seed)
    raced, full = (make(n_resamples=n).fit(X[ours], y[ours]) for n in ("auto", 10))
    opposed = make(opponents=[]).fit(X[theirs], y[theirs]).predict(X[rest])
    plain = clone(model).set_params(**full.monopoly_params_).fit(X[ours], y[ours])
    new = [
        payoff(m.predict(X[rest]), opposed, y[rest], 9) for m in (raced, full, plain)
    ]
    gains = full.cv_results_["payoff_gain"][[raced.best_index_, full.best_index_]]
    return 100 * np.array([*gains / full.reward_, new[0] - new[2], new[1] - new[2]])


def quality():
    header("Model", "Trials", "Gain kept", "New rows: raced", "full", "difference")
    found = {}
    for name, count in TRIALS.items():
        model, grid, _ = MODELS[name]
        if name == "tree":
            model = clone(model).set_params(random_state=0)
        seeds = range(100, 100 + count)
        found[name] = [trial(model, grid, p, s) for p in POPULATIONS for s in seeds]
    for name, trials in (found | {"all": np.concatenate([*found.values()])}).items():
        raced, full, *new = np.transpose(trials)
        means = (mean_and_error(each) for each in (*new, new[0] - new[1]))
        cells = ("{:+.2f} ± {:.2f}".format(*each) for each in means)
        row(name, len(trials), f"{raced.sum() / full.sum():.0%}", *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (speed, quality):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
