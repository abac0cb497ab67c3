"""The empirical game and the equilibrium search, beside GridSearchCV and a plain loop.

Run as ``python -m benchmarks.game [CASE ...]``.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, ShuffleSplit
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import best_times, header, row
from competitive_sklearn import (
    CompetitionWarning,
    CompetitiveGridSearchCV,
    empirical_game,
    solve_game,
)
from examples import real_data

CV = KFold(5, shuffle=True, random_state=0)
RIDGE = Ridge(), {"alpha": np.logspace(-1, 4, 100)}
TREE = DecisionTreeRegressor(random_state=0), {"min_samples_leaf": range(1, 41, 4)}


def load(name):
    folder = real_data.FOLDER
    X, y = (
        real_data.housing(folder) if name == "housing" else real_data.wine(name, folder)
    )
    return scale(X), y.to_numpy(float)


def plain_loop(estimator, grid, X, y, cv, reward, n_resamples=10, halves=False):
    """Fit each candidate once per sample, then compare all the pairs by broadcasting."""
    rng, payoffs = np.random.default_rng(0), []
    models = [clone(estimator).set_params(**params) for params in ParameterGrid(grid)]
    for train, test in cv.split(X):
        if halves:
            samples = (rng.permutation(train)[: len(train) // 2] for _ in range(2))
        else:
            samples = map(np.unique, rng.choice(train, (n_resamples, len(train))))
        losses = np.square(
            [
                [
                    model.fit(X[rows], y[rows]).predict(X[test]) - y[test]
                    for model in models
                ]
                for rows in samples
            ]
        )
        for sample, own in enumerate(losses):
            opponents = np.delete(losses, sample, axis=0)
            shares = ((np.sign(opponents - each).mean(axis=0) + 1) / 2 for each in own)
            payoffs.append(
                [
                    s @ (reward - each) / len(test)
                    for s, each in zip(shares, own, strict=True)
                ]
            )
    return np.mean(payoffs, axis=0)


def grid_case(name, estimator, grid):
    X, y = load(name)
    found = {}

    def ours():
        found["game"] = empirical_game(estimator, grid, X, y, cv=CV)

    def loop():
        found["loop"] = plain_loop(estimator, grid, X, y, CV, 9 * y.var())

    searches = [
        CompetitiveGridSearchCV(estimator, grid, cv=CV, opponents="equilibrium"),
        CompetitiveGridSearchCV(estimator, grid, cv=CV),
        GridSearchCV(estimator, grid, cv=CV),
    ]
    times = best_times(ours, *(partial(s.fit, X, y) for s in searches), repeats=2)
    (looped,) = best_times(loop, repeats=1)
    game = found["game"]
    gap = np.abs(found["loop"] - game.payoffs).mean() / game.reward
    label = f"{type(estimator).__name__} × {len(game.payoffs)}, {name}"
    row(label, *times, looped, times[1] / times[3], looped / times[0], gap)


def grids(*cases):
    header(
        "case",
        "empirical_game (s)",
        "equilibrium search (s)",
        "monopoly search (s)",
        "GridSearchCV (s)",
        "plain loop (s)",
        "equilibrium / GridSearchCV",
        "loop / empirical_game",
        "mean gap to the loop, on other samples / reward",
    )
    for case in cases:
        grid_case(*case)


def paper():
    X, y = load("red")
    arguments = Ridge(), {"alpha": range(0, 201, 10)}, X, y
    cv = ShuffleSplit(200, test_size=0.1, random_state=0)
    options = {"cv": cv, "reward": 1, "resampling": "subsample", "n_resamples": 2}
    ours, loop = best_times(
        partial(empirical_game, *arguments, **options),
        partial(plain_loop, *arguments, cv, 1, halves=True),
        repeats=2,
    )
    header("case", "empirical_game (s)", "plain loop (s)", "loop / empirical_game")
    row("the paper's protocol, Ridge × 21, red, 200 repeats", ours, loop, loop / ours)


def solve():
    header("100 × 100 ridge game", "support", "regret", "solve_game (s)", "target (s)")
    for name in "red", "white", "housing":
        X, y = load(name)
        for reward, size in ("auto", 1), (1, 1), (1, 2):
            if name == "housing" and reward != "auto":
                continue
            game = empirical_game(
                *RIDGE, X, y, cv=CV, reward=reward, opponent_data=size
            )
            job = partial(solve_game, game.payoffs, game.opponent_payoffs)
            (seconds,), found = best_times(job), job()
            kind = "symmetric" if game.symmetric else "asymmetric"
            support = np.count_nonzero(found.strategies[0])
            row(
                f"{name}, reward {reward}, {kind}",
                support,
                found.regret,
                seconds,
                "< 2",
            )


CASES = {
    "wine": partial(grids, ("red", *RIDGE), ("red", *TREE)),
    "housing": partial(grids, ("housing", *RIDGE)),
    "paper": paper,
    "solve": solve,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", help=f"any of {list(CASES)}; all by default"
    )
    chosen = parser.parse_args().cases or CASES
    if not set(chosen) <= set(CASES):
        parser.error(f"the cases are {list(CASES)}")
    warnings.simplefilter("ignore", CompetitionWarning)
    for case in chosen:
        CASES[case]()
