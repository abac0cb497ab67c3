"""Does the competitive choice pay on new data?

Run ``python -m benchmarks.true_game``. In each trial we and an opponent get separate small
samples of a population. The opponent ships its ordinary search's choice. Each of our
candidates is fitted on our whole sample and plays that opponent on the remaining rows, with
a payoff computed here and not by the library. Gains are over the candidate that
`GridSearchCV` would choose on our sample, in percent of the reward. "uncapped" is the
first scheme with ``refit=SelectionRule()``.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import header, row
from competitive_sklearn import (
    CompetitionWarning,
    CompetitiveGridSearchCV,
    SelectionRule,
)
from examples import real_data

#: A trial is scored on at most this many of the rows that neither player trained on.
N_CUSTOMERS = 5000
N_SYNTHETIC = 20_000


def linear(n_features):
    """Independent normal features whose linear signal is as large as the noise."""
    rng = np.random.default_rng(n_features)
    X = rng.normal(size=(N_SYNTHETIC, n_features))
    slopes = rng.normal(size=n_features)
    return X, X @ slopes / np.linalg.norm(slopes) + rng.normal(size=N_SYNTHETIC)


def housing():
    """Keep only the log of each skewed feature.

    On the raw ones a linear fit extrapolates so wildly that a few rows decide the payoff.
    """
    X, y = real_data.housing(real_data.FOLDER)
    return X[[name for name in X if f"log{name}" not in X]], y


POPULATIONS = {
    "housing": housing,
    "white_wine": lambda: real_data.wine("white", real_data.FOLDER),
    "red_wine": lambda: real_data.wine("red", real_data.FOLDER),
    "insurance": lambda: real_data.insurance(real_data.FOLDER),
    "credit": lambda: real_data.credit(real_data.FOLDER),
    "linear40": lambda: linear(40),
    "linear100": lambda: linear(100),
    "friedman20": lambda: make_friedman1(N_SYNTHETIC, 20, noise=1, random_state=0),
}

#: Each model's estimator, the parameter that is tuned, and its values.
MODELS = {
    "ridge": (
        make_pipeline(StandardScaler(), Ridge()),
        "ridge__alpha",
        [0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000],
    ),
    "tree": (
        DecisionTreeRegressor(random_state=0),
        "min_samples_leaf",
        [1, 2, 5, 10, 20, 40],
    ),
    "knn": (
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        "kneighborsregressor__n_neighbors",
        [1, 2, 3, 5, 8, 12, 20, 30],
    ),
    "logistic": (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "logisticregression__C",
        [0.001, 0.01, 0.1, 1, 10, 100],
    ),
}

#: A case is "model-population-rows per player". The defaults were settled on these.
DEVELOPMENT = (
    "ridge-white_wine-100",
    "ridge-housing-200",
    "ridge-insurance-100",
    "ridge-linear40-500",
    "tree-white_wine-100",
    "tree-housing-200",
    "tree-insurance-200",
    "knn-white_wine-100",
    "knn-housing-200",
    "knn-insurance-200",
    "logistic-white_wine-100",
    "logistic-housing-200",
    "logistic-linear40-200",
)
#: These had no say in the defaults.
HELD_OUT = (
    "ridge-linear100-300",
    "tree-friedman20-150",
    "knn-red_wine-300",
    "logistic-credit-200",
)


@cache
def population(name, classes):
    """Return numeric arrays; if `classes`, the target is cut in two at about its median."""
    X, y = POPULATIONS[name]()
    X = pd.get_dummies(pd.DataFrame(X), drop_first=True).to_numpy(dtype=float)
    y = np.asarray(y, dtype=float)
    if classes:
        middle = np.median(y)
        y = min(y > middle, y >= middle, key=lambda above: abs(above.mean() - 0.5))
    return X, y.astype(float)


def payoff(ours, theirs, truth, reward):
    """Return our mean payoff as a share of the reward.

    On 0/1 labels the squared error is the zero-one loss.
    """
    leads = abs(np.atleast_2d(theirs) - truth) - abs(ours - truth)[..., None, :]
    tied = abs(leads) <= 1e-9 * truth.std()
    share = ((leads > 0) | tied).all(axis=-2) / (1 + tied.sum(axis=-2))
    return np.mean(share * (1 - (ours - truth) ** 2 / reward), axis=-1)


@dataclass(frozen=True)
class Trial:
    """One draw of both players' samples."""

    #: Each candidate's payoff on new data.
    payoffs: np.ndarray
    monopoly: int
    #: By scheme, the competitive choice and its search's `cv_results_`.
    choices: dict
    results: dict


def play(case, seed, schemes, n_opponents=1):
    model, name, size = case.split("-")
    estimator, parameter, values = MODELS[model]
    grid, classes = {parameter: values}, is_classifier(estimator)
    X, y = population(name, classes)
    order = np.random.default_rng(seed).permutation(len(y))
    ours, *theirs, rest = np.split(order, int(size) * np.arange(1, n_opponents + 2))
    rest = rest[:N_CUSTOMERS]

    # With no opponents the search is `GridSearchCV`, on the fast paths.
    opponent = CompetitiveGridSearchCV(estimator, grid, opponents=[])
    opposed = [opponent.fit(X[own], y[own]).predict(X[rest]) for own in theirs]
    fits = (
        clone(estimator).set_params(**{parameter: value}).fit(X[ours], y[ours])
        for value in values
    )
    predictions = np.array([fit.predict(X[rest]) for fit in fits])
    reward = 1 if classes else 9 * y.var()

    searches = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CompetitionWarning)
        for scheme in schemes:
            search = CompetitiveGridSearchCV(
                estimator, grid, resampling=scheme, n_opponents=n_opponents
            )
            searches[scheme] = search.fit(X[ours], y[ours])
    choices = {scheme: search.best_index_ for scheme, search in searches.items()}
    results = {scheme: search.cv_results_ for scheme, search in searches.items()}
    first = results[schemes[0]]
    return Trial(
        payoff(predictions, opposed, y[rest], reward),
        int(first["rank_test_score"].argmin()),
        choices | {"uncapped": SelectionRule()(first)},
        results,
    )


def gains(trials):
    """Return every candidate's gain (n_trials, n_candidates), in percent of the reward."""
    return 100 * np.array([t.payoffs - t.payoffs[t.monopoly] for t in trials])


def mean_and_error(values):
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def report(played, schemes):
    """Print a line as each (case, trials) arrives, and then the targets."""
    header("Case", *schemes, "Best fixed candidate", "Its gain")
    ours, hindsight = [], []
    for case, trials in played:
        table = gains(trials)
        chosen = [[trial.choices[scheme] for trial in trials] for scheme in schemes]
        ours.append([mean_and_error(table[range(len(trials)), c]) for c in chosen])
        best = table.mean(axis=0).argmax()
        hindsight.append(mean_and_error(table[:, best]))
        _, parameter, values = MODELS[case.split("-")[0]]
        *cells, last = (
            "{:+.2f} ± {:.2f}".format(*g) for g in [*ours[-1], hindsight[-1]]
        )
        row(case, *cells, f"{parameter.split('__')[-1]}={values[best]}", last)

    possible = sum(mean for mean, _ in hindsight)
    header(
        "Scheme",
        "Worst case, in standard errors (target: -2 or more)",
        f"Share of the hindsight gain of {possible:.2f}",
    )
    for scheme, (means, errors) in zip(
        schemes, np.transpose(ours, (1, 2, 0)), strict=True
    ):
        worst = (means / np.where(errors > 0, errors, np.inf)).min()
        share = f"{means.sum() / possible:.0%}" if possible > 0 else "none to be had"
        row(scheme, f"{worst:+.1f}", share)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", nargs="+", default=[""], help="any part of a case's name")
    add("--trials", type=int, default=100)
    add("--first-seed", type=int, default=10_000)
    add("--scheme", nargs="+", default=["auto"], help="`resampling`, or uncapped")
    add("--n-opponents", type=int, default=1)
    add("--n-jobs", type=int, default=2)
    add("--save", type=Path, help="a folder for each case's trials")
    options = parser.parse_args()
    cases = [c for c in DEVELOPMENT + HELD_OUT if any(p in c for p in options.cases)]
    if not cases or options.trials < 2:
        parser.error(f"Play at least 2 trials of some of {DEVELOPMENT + HELD_OUT}.")
    seeds = range(options.first_seed, options.first_seed + options.trials)

    def played():
        for case in cases:
            jobs = (
                joblib.delayed(play)(case, seed, options.scheme, options.n_opponents)
                for seed in seeds
            )
            trials = joblib.Parallel(options.n_jobs)(jobs)
            if options.save:
                options.save.mkdir(parents=True, exist_ok=True)
                joblib.dump(list(map(vars, trials)), options.save / f"{case}.joblib")
            yield case, trials

    report(played(), [*options.scheme, "uncapped"])


if __name__ == "__main__":
    main()
