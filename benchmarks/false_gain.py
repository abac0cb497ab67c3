"""How often `compare_tuning` claims a gain that is not there.

python -m benchmarks.false_gain [n_datasets]

Each case draws many data sets from one population. Every held-out gain is unbiased, so
their mean is the true gain. An interval that lies wholly above it claims too much.
"""

import sys
import warnings

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.parallel import Parallel, delayed

from competitive_sklearn import CompetitiveGridSearchCV, compare_tuning

from .harness import header, row

ALPHAS = {"alpha": np.logspace(-1, 3, 13)}


def linear(rng, n_rows=300, n_features=20):
    X = rng.normal(size=(n_rows, n_features))
    return X, X.mean(axis=1) * np.sqrt(n_features) + rng.normal(size=n_rows)


def noise(rng):
    return rng.normal(size=(200, 3)), rng.standard_t(5, size=200)


def labels(rng):
    X, y = linear(rng)
    return X, y > 0


CASES = {
    "trees that differ only in seed, on noise": (
        DecisionTreeRegressor(splitter="random"),
        {"random_state": [0, 1, 2]},
        noise,
    ),
    "ridge, linear target": (Ridge(), ALPHAS, linear),
    "ridge, on noise": (Ridge(), ALPHAS, noise),
    "kNN, linear target": (
        KNeighborsRegressor(),
        {"n_neighbors": [6, 8, 10, 12]},
        linear,
    ),
    "ridge classifier": (RidgeClassifier(), ALPHAS, labels),
}


def one(estimator, grid, generate, seed):
    """Return one data set's gain and interval, as shares of the monopoly's payoff."""
    warnings.simplefilter("ignore")
    search = CompetitiveGridSearchCV(
        estimator, grid, cv=3, n_resamples=3, random_state=seed
    )
    found = compare_tuning(search, *generate(np.random.default_rng(seed)), cv=5)
    base = found.table.loc["payoff", "monopoly"]
    return np.array([found.gain, *found.gain_interval]) / base


if __name__ == "__main__":
    n_datasets = int(sys.argv[1]) if sys.argv[1:] else 200
    header(
        "Case", "True gain", "Claims a gain", "Interval above the truth", "Covers it"
    )
    for name, case in CASES.items():
        jobs = (delayed(one)(*case, seed) for seed in range(n_datasets))
        gains, low, high = np.transpose(Parallel(n_jobs=-1)(jobs))
        truth, error = gains.mean(), gains.std(ddof=1) / np.sqrt(n_datasets)
        shares = [low > 0, low > truth, (low <= truth) & (truth <= high)]
        row(name, f"{truth:+.2%} ± {error:.2%}", *(f"{s.mean():.1%}" for s in shares))
