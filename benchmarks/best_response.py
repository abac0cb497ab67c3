"""Does training on the payoff pay on new data, and what does it cost in time?

Run ``python -m benchmarks.best_response [closest] [more] [frozen] [prices] [timings]``.
In each trial we and three opponents get separate samples of a population, and the
opponents fit the plain model. The first one, or all three, then play us on rows that no
one has seen, with a payoff computed here and not by the library. It needs LightGBM.
"""

import argparse
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import best_times, header, row
from benchmarks.true_game import housing, linear, mean_and_error
from competitive_sklearn import (
    BestResponseRegressor,
    CompetitionWarning,
    CompetitiveGridSearchCV,
    HighestBid,
    LowestQuote,
)
from competitive_sklearn._best_response.median import MedianModel
from examples import real_data

N_CUSTOMERS = 3000
N_SYNTHETIC = 50_000
MARGIN = 0.1
MARGINS = np.r_[np.arange(-0.1, 0.5, 0.025), np.arange(0.5, 1, 0.1)]


def synthetic(target):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_SYNTHETIC, 8))
    return X, target(X.T, rng)


def zero_inflated(x, rng):
    claims = rng.random(N_SYNTHETIC) < 1 / (1 + np.exp(0.7 - x[0] - x[1] * (x[2] > 0)))
    return claims * rng.gamma(2, np.exp(0.4 * x[1] + 0.3 * x[3]))


def heavy_tailed(x, rng):
    return x[0] + np.sin(2 * x[1]) + x[2] * x[3] + rng.standard_t(2.5, N_SYNTHETIC)


def heteroscedastic(x, rng):
    return x[0] + abs(x[1]) + np.exp(0.8 * x[2]) * rng.normal(size=N_SYNTHETIC)


def stepped(x, rng):
    steps = 2 * (x[0] > 0) * (x[1] > 0.5) - (x[2] > -0.5) * (x[3] < 0) * x[4]
    return steps + np.sin(x[5] * x[6]) + 0.5 * rng.normal(size=N_SYNTHETIC)


def distinct_wine():
    X, y = real_data.wine("white", real_data.FOLDER)
    return X[~X.duplicated()], y[~X.duplicated()]


def housing_in_dollars():
    X, y = housing()
    return X, 100_000 * np.exp(y)


POPULATIONS = {
    "housing": housing,
    "housing in dollars": housing_in_dollars,
    "insurance": lambda: real_data.insurance(real_data.FOLDER),
    "white wine": distinct_wine,
    "Friedman 1": lambda: make_friedman1(N_SYNTHETIC, noise=2, random_state=0),
    "linear": lambda: linear(20),
    "zero-inflated": lambda: synthetic(zero_inflated),
    "heavy-tailed": lambda: synthetic(heavy_tailed),
    "heteroscedastic": lambda: synthetic(heteroscedastic),
    "stepped": lambda: synthetic(stepped),
}

#: A case is (population, rows per player, model). The method was settled on these.
MAIN = [
    (name, size, model)
    for name, size in [
        ("housing", 1000),
        ("insurance", 250),
        ("white wine", 600),
        ("Friedman 1", 1000),
        ("linear", 500),
    ]
    for model in ("ridge", "booster")
]
#: These were fixed before they were first run. The large one then led to the second
#: booster, which none of the others has rows enough for.
MORE = [
    ("zero-inflated", 1000, "booster"),
    ("heavy-tailed", 1000, "booster"),
    ("heteroscedastic", 1000, "booster"),
    ("housing", 60, "ridge"),
    ("stepped", 10_000, "booster"),
    ("housing", 1500, "tuned booster"),
]
PRICED = [
    (name, size, model)
    for name, size in [("insurance", 250), ("housing in dollars", 1000)]
    for model in ("ridge", "booster")
]

booster = partial(LGBMRegressor, num_leaves=12, n_estimators=60, n_jobs=1, verbose=-1)
median_booster = partial(booster, objective="l1", n_estimators=150)


@cache
def population(name):
    X, y = POPULATIONS[name]()
    X = pd.get_dummies(pd.DataFrame(X), drop_first=True).to_numpy(dtype=float)
    return X, np.asarray(y, dtype=float)


@cache
def model_and_grid(name):
    """Return a plain model, and the grid of its competitive search."""
    if name == "ridge":
        grid = {"ridge__alpha": np.logspace(-2, 3, 11)}
        return make_pipeline(StandardScaler(), Ridge()), grid
    model = booster()
    if name == "tuned booster":
        X, y = population("housing")
        rows = np.random.default_rng(0).permutation(len(y))[:1500]
        model = booster(n_estimators=300, learning_rate=0.05, colsample_bytree=0.6)
        grid = {"num_leaves": [8, 16, 32], "min_child_samples": [5, 20]}
        model = clone(GridSearchCV(model, grid).fit(X[rows], y[rows]).best_estimator_)
    trees = model.n_estimators
    return model, {"n_estimators": [trees // 2, trees, 2 * trees]}


def deal(case, seed):
    """Return our sample, the customers, the plain model, and the opponents' fits."""
    name, size, model = case
    X, y = population(name)
    order = np.random.default_rng(seed).permutation(len(y))
    ours, *theirs = order[: 4 * size].reshape(4, size)
    rest = order[4 * size :][:N_CUSTOMERS]
    model = model_and_grid(model)[0]
    opponents = [clone(model).fit(X[rows], y[rows]) for rows in theirs]
    return (X[ours], y[ours]), (X[rest], y[rest]), model, opponents


def closest_payoff(ours, theirs, y, variance):
    """Return our mean payoff against `theirs` (n_opponents, n_rows), in % of the reward."""
    leads = (abs(theirs - y) - abs(ours - y)) / np.sqrt(variance)
    share = (leads > -1e-9).all(axis=0) / (1 + (abs(leads) <= 1e-9).sum(axis=0))
    return 100 * np.mean(share * (1 - (ours - y) ** 2 / (9 * variance)))


def profit(ours, theirs, y, sign, margin=MARGIN):
    """Return our mean profit in % of the mean of `y`. `sign` is 1 for quotes, -1 for bids."""
    ours, theirs = ours * (1 + sign * margin), theirs * (1 + sign * MARGIN)
    wins = (sign * ours < sign * theirs).all(axis=0)
    return 100 * np.mean(wins * sign * (ours - y)) / y.mean()


def play_closest(case, seed, memory):
    sample, (X, y), model, opponents = deal(case, seed)
    theirs = np.array([each.predict(X) for each in opponents])
    alone = MedianModel(random_state=seed).fit(*sample, np.ones(case[1]))
    ours = {
        "plain": clone(model).fit(*sample).predict(X),
        "squared": booster().fit(*sample).predict(X),
        "absolute": median_booster().fit(*sample).predict(X),
        "median": alone.predict(X)[:, 1],
    }
    for count in (1, 3):
        game = {"n_opponents": count, "memory": memory, "random_state": seed}
        grid = model_and_grid(case[2])[1]
        search = CompetitiveGridSearchCV(model, grid, cv=3, n_resamples=6, **game)
        ours["search"] = search.fit(*sample).predict(X)
        response = BestResponseRegressor(model, **game).fit(*sample)
        ours["response"] = response.predict(X)
        variance = population(case[0])[1].var()
        found = {
            k: closest_payoff(p, theirs[:count], y, variance) for k, p in ours.items()
        }
        errors = [np.mean((ours[name] - y) ** 2) for name in ("response", "plain")]
        claimed = 100 * response.gain_ / response.reward_
        yield count, found | {"error": errors[0] / errors[1], "claimed": claimed}


def play_frozen(case, seed, memory):
    sample, (X, y), model, (opponent, *_) = deal(case, seed)
    theirs, variance = opponent.predict(X), population(case[0])[1].var()
    way = np.sign(median_booster().fit(*sample).predict(X) - theirs)
    frozen = FrozenEstimator(opponent)
    response = BestResponseRegressor(model, opponents=frozen, random_state=seed)
    ours = {
        "plain": response.fit(*sample).estimator_.predict(X),
        "nudge": theirs + 1e-6 * np.sqrt(variance) * way,
        "response": response.predict(X),
    }
    yield 1, {k: closest_payoff(p, theirs[None], y, variance) for k, p in ours.items()}


def play_prices(case, seed, memory):
    sample, (X, y), model, opponents = deal(case, seed)
    theirs = np.array([each.predict(X) for each in opponents])
    plain = clone(model).fit(*sample).predict(X)
    for sign, rule in ((1, LowestQuote(MARGIN)), (-1, HighestBid(MARGIN))):
        for count in (1, 3):
            game = {"n_opponents": count, "memory": memory, "random_state": seed}
            response = BestResponseRegressor(model, market=rule, **game).fit(*sample)
            earn = partial(profit, theirs=theirs[:count], y=y, sign=sign)
            found = {"plain": earn(plain), "response": earn(response.predict(X))}
            found |= {f"margin {m:.3f}": earn(plain, margin=m) for m in MARGINS}
            yield f"{type(rule).__name__}, {count}", found


def trial(play, case, seed):
    """Play one trial. Its games share their fits through a folder."""
    with tempfile.TemporaryDirectory() as memory, warnings.catch_warnings():
        warnings.simplefilter("ignore", CompetitionWarning)
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        name = "{}, {:,}, {}".format(*case)
        played = play(case, seed, memory)
        return [
            {"case": name, "against": key, "seed": seed} | own for key, own in played
        ]


def run(play, cases, options):
    seeds = range(options.first_seed, options.first_seed + options.trials)
    jobs = (joblib.delayed(trial)(play, case, seed) for case in cases for seed in seeds)
    return pd.DataFrame(
        [own for each in joblib.Parallel(options.n_jobs)(jobs) for own in each]
    )


def lead(trials, other):
    """Return the best response's mean lead over a column, and its standard error."""
    gaps = trials.response - trials[other]
    return mean_and_error(gaps.groupby(trials.seed).mean())


def show(trials, columns, others):
    """Print the means by case and overall, and the worst case against each of `others`."""
    for against, own in trials.groupby("against", sort=False):
        header(
            f"Against {against}", *columns, *(f"lead over {name}" for name in others)
        )
        cases = dict(list(own.groupby("case", sort=False)))
        boosters = own[own.case.str.endswith("booster")]
        for name, some in (cases | {"Mean": own, "Mean of boosters": boosters}).items():
            leads = ("{:+.2f} ± {:.2f}".format(*lead(some, other)) for other in others)
            row(name, *(f"{some[column].mean():.2f}" for column in columns), *leads)
        for other in others:
            worst = min(
                m / (e or np.inf) for m, e in (lead(c, other) for c in cases.values())
            )
            print(
                f"Worst case against {other}: {worst:+.1f} standard errors (target: -2)"
            )


def report_closest(trials):
    players = ["plain", "search", "squared", "absolute", "median", "response"]
    show(trials, [*players, "claimed", "error"], ["plain", "absolute"])
    over = trials.error > 1.25
    print(
        f"\nSquared error over 1.25 times the plain model's: {over.sum()} of {len(over)}"
    )
    print(f"The highest: {trials.error.max():.2f}")


def report_prices(trials):
    """The best single margin is the one that did best in hindsight, case by case."""
    for _, own in trials.groupby(["case", "against"]):
        margins = own.filter(like="margin 0").join(own.filter(like="margin -"))
        trials.loc[own.index, "best margin"] = margins[margins.mean().idxmax()]
    show(trials, ["plain", "best margin", "response"], ["plain", "best margin"])


def timings():
    header(
        "Rows",
        "fit (s)",
        "GridSearchCV (s)",
        "Ratio (target: 1)",
        "predict ratio (target: 4)",
    )
    grid = {
        "learning_rate": [0.05, 0.1, 0.2, 0.3],
        "max_leaf_nodes": [15, 23, 31, 47, 63],
    }
    for n_rows in (2000, 100_000):
        X, y = make_friedman1(n_rows, noise=2, random_state=0)
        model = HistGradientBoostingRegressor(random_state=0)
        response, search = BestResponseRegressor(model), GridSearchCV(model, grid)
        fits = best_times(
            partial(response.fit, X, y), partial(search.fit, X, y), repeats=1
        )
        ours, plain = best_times(
            partial(response.predict, X),
            partial(response.estimator_.predict, X),
            repeats=7,
        )
        row(f"{n_rows:,}", *fits, fits[0] / fits[1], ours / plain)


PARTS = {
    "closest": (play_closest, MAIN, report_closest),
    "more": (play_closest, MORE, report_closest),
    "frozen": (
        play_frozen,
        MAIN,
        partial(show, columns=["plain", "nudge", "response"], others=["nudge"]),
    ),
    "prices": (play_prices, PRICED, report_prices),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", default=[*PARTS, "timings"])
    add("--cases", default="", help="any part of a population's name")
    add("--trials", type=int, default=30)
    add("--first-seed", type=int, default=10_000)
    add("--n-jobs", type=int, default=2)
    add("--save", type=Path, help="a folder for each part's trials")
    options = parser.parse_args()
    if set(options.parts) - {*PARTS, "timings"} or options.trials < 2:
        parser.error(f"Play at least 2 trials of some of {[*PARTS, 'timings']}.")
    for part in options.parts:
        print(f"\n## {part}")
        if part == "timings":
            timings()
            continue
        play, cases, report = PARTS[part]
        trials = run(play, [c for c in cases if options.cases in c[0]], options)
        if options.save:
            options.save.mkdir(parents=True, exist_ok=True)
            trials.to_csv(options.save / f"{part}.csv", index=False)
        report(trials)


if __name__ == "__main__":
    main()
