"""The ridge search, the scorer and the comparison, beside scikit-learn's own tools.

python -m benchmarks.search [game] [ordinary] [markets] [scorer] [comparison]
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1, make_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    CompetitiveScorer,
    HighestBid,
    LowestQuote,
    compare_tuning,
)
from examples import real_data

from .harness import best_times, header, row

MODEL = make_pipeline(StandardScaler(), Ridge())
GRID = {"ridge__alpha": np.logspace(-3, 4, 50)}
DATA = {
    "red wine": partial(real_data.wine, "red", real_data.FOLDER),
    "white wine": partial(real_data.wine, "white", real_data.FOLDER),
    "housing": partial(real_data.housing, real_data.FOLDER),
    "100,000 × 100": partial(make_regression, 100_000, 100, noise=50, random_state=0),
}


def against_grid_search(targets, **options):
    header("Data", "Ours (s)", "GridSearchCV (s)", "Ratio", "Target")
    for name, target in targets.items():
        X, y = DATA[name]()
        forms = {name: (np.asarray(X), np.asarray(y))}
        if hasattr(X, "columns"):
            forms[f"{name}, DataFrame"] = X, y
        for label, data in forms.items():
            searches = [
                CompetitiveGridSearchCV(MODEL, GRID, **options),
                *(GridSearchCV(MODEL, GRID, n_jobs=n) for n in (1, 2)),
            ]
            ours, *peers = best_times(
                *(partial(search.fit, *data) for search in searches),
                repeats=1 if len(X) > 50_000 else 3,
            )
            row(label, ours, min(peers), min(peers) / ours, target)


def game():
    targets = dict(zip(DATA, [12, "none", 6, 6], strict=True))
    against_grid_search(targets, n_resamples=20)


def ordinary():
    against_grid_search(
        {"red wine": 20, "white wine": "none", "housing": 20}, opponents=[]
    )


def markets():
    sizes = (500, 5000, 50_000)
    games = {
        "closest": {},
        "prize": {"market": "prize"},
        "LowestQuote": {"market": LowestQuote()},
        "HighestBid": {"market": HighestBid()},
        "closest, three opponents": {"n_opponents": 3},
        "closest, logit customers": {"choice_scale": 0.1},
    }
    searches = {k: CompetitiveGridSearchCV(MODEL, GRID, **v) for k, v in games.items()}
    data = [make_friedman1(size, 15, noise=1, random_state=0) for size in sizes]
    header("Market", *(f"{size:,} rows (s)" for size in sizes))
    for name, search in (
        searches | {"GridSearchCV": GridSearchCV(MODEL, GRID)}
    ).items():
        row(name, *best_times(*(partial(search.fit, *own) for own in data), repeats=2))


def scorer():
    """Against the same ten opponents' payoff written as a plain scoring function."""
    header(
        "Data", "fit (s)", "Call (ms)", "Plain function (ms)", "Ratio", "R² scorer (ms)"
    )
    for name in ("red wine", "housing"):
        X, y = DATA[name]()
        ours = CompetitiveScorer(MODEL)
        draws = np.random.default_rng(0).integers(len(X), size=(10, len(X)))
        models = [
            make_pipeline(StandardScaler(), Ridge()).fit(X.iloc[rows], y.iloc[rows])
            for rows in draws
        ]

        def plain(model, X, y, opponents=models):
            ours, *theirs = (
                (m.predict(X) - y.to_numpy()) ** 2 for m in [model, *opponents]
            )
            return np.mean((1 - ours) * (ours < np.array(theirs)))

        (fit,) = best_times(partial(ours.fit, X, y))
        fold = models[0], X.iloc[::5], y.iloc[::5]
        jobs = [partial(score, *fold) for score in (ours, plain, get_scorer("r2"))]
        call, peer, r2 = (1000 * t for t in best_times(*jobs, repeats=30))
        row(name, fit, call, peer, peer / call, r2)


def comparison():
    header("Data", "compare_tuning (s)", "Nested GridSearchCV (s)", "Ratio")
    for name in ("red wine", "housing"):
        X, y = DATA[name]()
        ours, *peers = best_times(
            partial(compare_tuning, CompetitiveGridSearchCV(MODEL, GRID), X, y),
            *(
                partial(cross_validate, GridSearchCV(MODEL, GRID), X, y, n_jobs=n)
                for n in (1, 2)
            ),
            repeats=1,
        )
        row(name, ours, min(peers), min(peers) / ours)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [game, ordinary, markets, scorer, comparison]
    for part in parts:
        name = part.__name__.replace("_", "-")
        if name in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{name}")
            part()
