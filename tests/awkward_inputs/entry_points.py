"""Every entry point behind one call, so that one table of inputs can run them all.

An adapter takes a model, a grid of one parameter, `X` and `y`; then the fit parameters as
`params`, logged predictions as `logs`, and the entry point's own options. It returns the
result, and its main numbers in the units of the loss.

A new entry point needs an adapter and a line in `ENTRY_POINTS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import _safe_indexing, indexable

import competitive_sklearn as cs

SMALL = {"cv": 2, "n_resamples": 2}


def _logged(logs):
    return {} if logs is None else {"opponent_predictions": logs}


def _first(model, grid):
    return clone(model).set_params(**clone(ParameterGrid(grid)[0], safe=False))


def _rows(rows, X, y):
    return [_safe_indexing(each, rows) for each in (*indexable(X), *indexable(y))]


def _searched(search, X, y, params, logs):
    results = search.fit(X, y, **params, **_logged(logs)).cv_results_
    names = ("payoff", "ordinary_loss", "bias2")
    return search, [pd.DataFrame(results)[f"mean_test_{name}"] for name in names]


def grid_search(model, grid, X, y, params, logs, **options):
    search = cs.CompetitiveGridSearchCV(model, grid, **SMALL | options)
    return _searched(search, X, y, params, logs)


def randomized_search(model, grid, X, y, params, logs, **options):
    options = SMALL | {"n_iter": len(ParameterGrid(grid)), "random_state": 0} | options
    search = cs.CompetitiveRandomizedSearchCV(model, grid, **options)
    return _searched(search, X, y, params, logs)


def comparison(model, grid, X, y, params, logs, **options):
    search = cs.CompetitiveGridSearchCV(model, grid, **SMALL | options)
    found = cs.compare_tuning(search, X, y, cv=2, **params, **_logged(logs))
    return found, [found.table.loc["payoff"].to_numpy(float), found.gain]


def scorer(model, grid, X, y, params, logs, **options):
    """The model is the opponent. It is also scored, on the last third of the rows."""
    model = _first(model, grid)
    options = {"opponents": model, "n_resamples": 2} | options
    fitted = cs.CompetitiveScorer(**options).fit(X, y, **params, **_logged(logs))
    rows = np.arange(len(y))[-len(y) // 3 :]
    weights = params.get("sample_weight")
    weights = {} if weights is None else {"sample_weight": np.asarray(weights)[rows]}
    return fitted, [
        fitted(_seeded(model).fit(X, y, **params), *_rows(rows, X, y), **weights)
    ]


def _seeded(model):
    seeds = [name for name in model.get_params() if name.endswith("random_state")]
    return clone(model).set_params(**dict.fromkeys(seeds, 0))


def best_response(model, grid, X, y, params, logs, **options):
    found = cs.BestResponseRegressor(_first(model, grid), **SMALL | options)
    found.fit(X, y, **params, **_logged(logs))
    return found, [found.results_["payoff"]]


def empirical_game(model, grid, X, y, params, logs, opponents=None, **options):
    options = SMALL | {"opponent": opponents, "params": params} | options
    game = cs.empirical_game(model, grid, X, y, **options)
    return game, [game.payoffs]


def decomposition(model, grid, X, y, params, logs, **options):
    """This one has a test set, and the curve has folds."""
    test = {"X_test": X, "y_test": y, "test_weight": params.get("sample_weight")}
    options = {"n_resamples": 2, "params": params} | test | options
    found = cs.bias_variance_decomposition(_first(model, grid), X, y, **options)
    return found, [found.loss, found.bias2, found.variance]


def curve(model, grid, X, y, params, logs, **options):
    ((name, values),) = grid.items()
    options = SMALL | {"param_name": name, "param_range": values} | options
    found = cs.bias_variance_curve(model, X, y, params=params, **options)
    return found, [found.table[part] for part in ("loss", "bias2", "variance")]


def report(model, grid, X, y, params, logs, **options):
    """The model, fitted on every other row, faces itself fitted on the rest."""
    model = _seeded(_first(model, grid))
    ours, theirs = (
        clone(model).fit(*_rows(np.arange(start, len(y), 2), X, y)) for start in (0, 1)
    )
    options = {"opponents": [theirs]} | options
    found = cs.market_report({"ours": ours}, X, y, **params, **_logged(logs), **options)
    return found, [found.table["payoff"], found.table["loss"]]


@dataclass(frozen=True)
class EntryPoint:
    adapter: Callable
    #: Which kinds of input apply to it.
    takes: str

    def __call__(self, model, grid, X, y, params=None, logs=None, **options):
        _, parts = self.adapter(model, grid, X, y, params or {}, logs, **options)
        return np.concatenate([np.ravel(part) for part in parts])

    @property
    def name(self):
        return self.adapter.__name__


SEARCH = "classes outputs kernels candidates opponents logs resamples"
ENTRY_POINTS = [
    EntryPoint(grid_search, SEARCH),
    EntryPoint(randomized_search, SEARCH),
    EntryPoint(comparison, SEARCH),
    EntryPoint(scorer, "classes outputs opponents logs resamples"),
    EntryPoint(
        empirical_game, "classes outputs kernels candidates opponents resamples"
    ),
    EntryPoint(decomposition, "classes outputs kernels resamples"),
    EntryPoint(curve, "classes outputs kernels candidates resamples"),
    EntryPoint(best_response, "kernels opponents logs resamples"),
    EntryPoint(report, "classes outputs logs"),
]


def every_entry_point(*needs):
    """Run a test, as `run`, on each entry point that takes these kinds of input."""
    chosen = [each for each in ENTRY_POINTS if set(needs) <= set(each.takes.split())]
    return pytest.mark.parametrize("run", chosen, ids=lambda each: each.name)
