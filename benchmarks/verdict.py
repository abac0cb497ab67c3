"""How often `compare_tuning` is right about the choice that is shipped.

python -m benchmarks.verdict [--trials N] [--seed S] [case ...]

Each trial draws a sample from a known population, and compares the two ways of tuning on
it. The true gain is that of the two choices refitted on the whole sample, on new
customers, against opponents who tune and fit on separate samples of that size. It is a
mean over a few such line-ups, with a payoff that is computed here and not by the library.
"""

import argparse
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import (
    BestResponseRegressor,
    CompetitiveGridSearchCV,
    LowestQuote,
    SelectionRule,
    compare_tuning,
)

from .harness import header, row

N_CUSTOMERS = 8000
N_LINEUPS = 3
#: Each sample size, and its share of the trials. Large samples take long.
SIZES = {300: 1.0, 700: 1.0, 2000: 0.3, 5000: 0.15}


def charges(rng, n):
    """Like medical charges: nearly fixed by four facts, but one in ten is far dearer."""
    age, bmi = rng.uniform(18, 64, n), rng.normal(30, 6, n)
    smoker, children = rng.random(n) < 0.2, rng.integers(0, 4, n)
    usual = 1000 + 3.3 * age**2 + 550 * children + 300 * rng.normal(size=n)
    usual += smoker * (13_000 + 19_000 * (bmi > 30) + 450 * (bmi - 30))
    dear = (rng.random(n) < 0.1) * rng.gamma(6, 2500, n)
    return np.column_stack([age, bmi, smoker, children]), usual + dear


def claims(rng, n):
    """Seven in ten are zero."""
    X = rng.random((n, 3))
    return X, (rng.random(n) < 0.1 + 0.4 * X[:, 0]) * rng.gamma(4, 1 + X[:, 1])


def smooth(rng, n):
    X = rng.random((n, 3))
    return X, 10 + 3 * np.sin(5 * X[:, 0] * X[:, 1]) + 4 * X[:, 2] + rng.laplace(size=n)


def linear(rng, n):
    X = rng.normal(size=(n, 30))
    return X, 10 + X.sum(axis=1) / np.sqrt(30) + rng.normal(size=n)


def noise(rng, n):
    return rng.normal(size=(n, 3)), rng.standard_t(5, size=n)


@dataclass
class Case:
    population: object
    estimator: object
    #: With None, a `BestResponseRegressor` stands in for the search.
    grid: dict | None
    options: dict = field(default_factory=dict)
    #: Whether the opponent is a model that we know, and that never changes.
    frozen: bool = False


TREE = DecisionTreeRegressor(random_state=0), {"min_samples_leaf": [1, 6, 20]}
KNN = KNeighborsRegressor(), {"n_neighbors": [1, 3, 6, 12, 25]}
RIDGE = Ridge(), {"alpha": np.logspace(-1, 3, 13)}
SEEDS = (
    DecisionTreeRegressor(splitter="random", max_depth=4),
    {"random_state": range(4)},
)
UNCAPPED = {"refit": SelectionRule()}
CASES = {
    "charges-tree": Case(charges, *TREE),
    "charges-tree-uncapped": Case(charges, *TREE, UNCAPPED),
    "charges-tree-three": Case(charges, *TREE, {"n_opponents": 3}),
    "claims-knn-uncapped": Case(claims, *KNN, UNCAPPED),
    "smooth-knn-three": Case(smooth, *KNN, {"n_opponents": 3}),
    "smooth-knn-frozen": Case(smooth, *KNN, frozen=True),
    "linear-ridge": Case(linear, *RIDGE),
    "linear-ridge-quotes": Case(linear, *RIDGE, {"market": LowestQuote(0.05)}),
    "smooth-knn-quotes": Case(
        smooth, *KNN, {"market": LowestQuote(0.05), "n_opponents": 2}
    ),
    "linear-ridge-five": Case(linear, *RIDGE, {"n_opponents": 5}),
    "noise-seeds": Case(noise, *SEEDS),
    "charges-ridge-response": Case(charges, Ridge(), None),
    "smooth-knn-response": Case(
        smooth, KNeighborsRegressor(12), None, {"n_opponents": 3}
    ),
}


def payoff(ours, theirs, y, market, reward):
    """The mean payoff against the predictions `theirs` (n_opponents, n_rows)."""
    everyone = np.vstack([ours, theirs])
    if isinstance(market, LowestQuote):
        ranks, pay = everyone, (1 + market.margin) * ours - y
    else:
        ranks, pay = np.abs(everyone - y), reward - (ours - y) ** 2
    first = ranks <= ranks.min(axis=0) + 1e-9 * y.std()
    return np.mean(pay * first[0] / first.sum(axis=0))


def trial(name, n_rows, seed):
    """Return the true gain, then the measured one and its interval, in % of the payoff."""
    case, rng = CASES[name], np.random.default_rng([seed, n_rows, *name.encode()])
    if case.grid:
        search = CompetitiveGridSearchCV(case.estimator, case.grid, **case.options)
    else:
        search = BestResponseRegressor(case.estimator, **case.options)
    X, y = case.population(rng, n_rows)
    X_new, y_new = case.population(rng, N_CUSTOMERS)

    def opponent():
        ordinary = CompetitiveGridSearchCV(
            case.estimator, case.grid or {}, opponents=[]
        )
        return ordinary.fit(*case.population(rng, n_rows)).best_estimator_

    size = (1, 1) if case.frozen else (N_LINEUPS, search.n_opponents)
    lineups = [[opponent() for _ in range(size[1])] for _ in range(size[0])]
    if case.frozen:
        search.set_params(opponents=FrozenEstimator(lineups[0][0]))
    found = compare_tuning(search.set_params(random_state=seed), X, y)
    shipped = found.search
    if case.grid:
        plain = clone(case.estimator).set_params(**shipped.monopoly_params_).fit(X, y)
    else:
        plain = shipped.estimator_
    ours = plain.predict(X_new), shipped.predict(X_new)
    theirs = [[each.predict(X_new) for each in lineup] for lineup in lineups]
    payoffs = np.array(
        [
            [payoff(a, b, y_new, search.market, found.reward) for b in theirs]
            for a in ours
        ]
    )
    gains, unit = payoffs[1] - payoffs[0], abs(payoffs[0].mean()) / 100
    low, high = found.gain_interval
    figures = {"true": gains.mean(), "single": gains[0], "gain": found.gain}
    figures |= {"low": low, "high": high}
    about = {"case": name, "rows": n_rows, "differ": not np.array_equal(*ours)}
    return about | {key: value / unit for key, value in figures.items()}


def count(hits):
    return f"{hits.sum()} of {len(hits)}"


def show(trials):
    """Equal choices have a gain of exactly 0, so only the others count."""
    header(
        *("Case", "Choices differ", "True gain (%)", "Measured (%)", "Half-width (%)"),
        *("Covers", "Covers, one line-up", "False claims", "Finds 20% from 700 rows"),
    )
    by_size = ((f"{n} rows", own) for n, own in trials.groupby("rows"))
    several = [CASES[name].options.get("n_opponents", 1) > 1 for name in trials.case]
    by_field = trials.groupby(np.where(several, "several opponents", "one opponent"))
    by_case = trials.groupby("case", sort=False)
    for name, every in [*by_case, *by_size, *by_field, ("all", trials)]:
        own = every[every.differ]
        claimed, large = own.low > 0, (own.true >= 20) & (own.rows >= 700)
        row(
            *(name, count(every.differ), own.true.mean(), own.gain.mean()),
            ((own.high - own.low) / 2).mean(),
            count(own.true.between(own.low, own.high)),
            count(own.single.between(own.low, own.high)),
            *(count(claimed[own.true <= 0]), count(claimed[large])),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--seed", type=int, default=2000)
    args = parser.parse_args()
    found = []
    for name, n_rows in product(args.cases, SIZES):
        n_trials = args.trials * SIZES[n_rows] * (1 if CASES[name].grid else 0.2)
        seeds = range(args.seed, args.seed + int(np.ceil(n_trials)))
        found += [trial(name, n_rows, seed) for seed in seeds]
    show(pd.DataFrame(found))
