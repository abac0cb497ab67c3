"""The ridge search, the scorer and the comparison, beside scikit-learn's own tools.

python -m benchmarks.search [game] [ordinary] [equal-fits] [scorer] [comparison]
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RepeatedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    CompetitiveScorer,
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


def against_grid_search(targets, peer_cv=None, **options):
    header("Data", "Ours (s)", "GridSearchCV (s)", "Ratio", "Target")
    for name, target in targets.items():
        X, y = DATA[name]()
        forms = {name: (np.asarray(X), np.asarray(y))}
        if hasattr(X, "columns") and peer_cv is None:
            forms[f"{name}, DataFrame"] = X, y
        for label, data in forms.items():
            searches = [
                CompetitiveGridSearchCV(MODEL, GRID, **options),
                *(GridSearchCV(MODEL, GRID, cv=peer_cv, n_jobs=n) for n in (1, 2)),
            ]
            ours, *peers = best_times(
                *(partial(search.fit, *data) for search in searches),
                repeats=1 if peer_cv or len(X) > 50_000 else 3,
            )
            row(label, ours, min(peers), min(peers) / ours, target)


def game():
    targets = dict(zip(DATA, [8, "none", 4, 3], strict=True))
    against_grid_search(targets, n_resamples=20)


def ordinary():
    against_grid_search(
        {"red wine": 20, "white wine": "none", "housing": 20}, opponents=[]
    )


def equal_fits():
    cv = RepeatedKFold(n_splits=5, n_repeats=21, random_state=0)
    against_grid_search({"red wine": "none", "housing": "none"}, cv, n_resamples=20)


def scorer():
    """Against the same ten rivals' payoff written as a plain scoring function."""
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

        def plain(model, X, y, rivals=models):
            ours, *theirs = (
                (m.predict(X) - y.to_numpy()) ** 2 for m in [model, *rivals]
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
    parts = [game, ordinary, equal_fits, scorer, comparison]
    for part in parts:
        name = part.__name__.replace("_", "-")
        if name in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{name}")
            part()
