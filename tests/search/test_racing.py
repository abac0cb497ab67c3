"""``n_resamples="auto"`` against the full search."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from competitive_sklearn import CompetitiveGridSearchCV, SelectionRule
from tests.witnesses import Witness, noisy_line, notes

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, y = noisy_line(200)
DEPTHS = {"max_depth": [1, 2, 3, 4, 5, 6, 8, None]}
LABELLED = make_classification(200, 6, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "grid", "data", "options"),
    [
        (DecisionTreeRegressor(), DEPTHS, (X, y), {}),
        (DecisionTreeRegressor(), DEPTHS, (X, y), {"opponents": Ridge(alpha=300)}),
        (DecisionTreeRegressor(), DEPTHS, (X, y), {"opponent_data": 2}),
        (DecisionTreeClassifier(max_features=1), DEPTHS, LABELLED, {}),
        (
            make_pipeline(StandardScaler(), DecisionTreeRegressor()),
            {"decisiontreeregressor__max_depth": DEPTHS["max_depth"]},
            (X, y),
            {},
        ),
        (
            RandomForestRegressor(),
            {"n_estimators": [1, 2], **DEPTHS},
            (X, y),
            {},
        ),
    ],
)
def test_finishers_get_the_full_searchs_figures(estimator, grid, data, options):
    full, raced = (
        CompetitiveGridSearchCV(estimator, grid, cv=2, n_resamples=n, **options).fit(
            *data
        )
        for n in (10, "auto")
    )
    results = raced.cv_results_
    dropped = results["dropped"]
    assert dropped.any()
    np.testing.assert_array_equal(dropped, results["n_resamples"] < 10)
    assert not dropped[[raced.best_index_, raced.monopoly_index_]].any()
    for name in ("payoff", "win_rate", "loss", "bias2", "variance"):
        key = f"mean_test_{name}"
        np.testing.assert_allclose(
            results[key][~dropped], full.cv_results_[key][~dropped]
        )
    assert np.isfinite(results["mean_test_payoff"]).all()
    assert np.array_equal(
        np.isnan(results["mean_test_variance"]), results["n_resamples"] < 2
    )
    np.testing.assert_array_equal(
        results["mean_test_score"], full.cv_results_["mean_test_score"]
    )
    ranks = results["rank_test_payoff"]
    assert ranks[dropped].min() > ranks[~dropped].max()
    capped = results["loss_increase"] > 0.25
    assert raced.best_payoff_ == results["mean_test_payoff"][~dropped & ~capped].max()
    if "n_estimators" not in grid:  # a path can make them free
        assert not results["n_resamples"][capped].any()


def test_the_reported_resamples_are_the_fits_made(tmp_path):
    log = tmp_path / "fits"
    search = CompetitiveGridSearchCV(
        Witness(log), {"depth": range(1, 13)}, cv=3, refit=False
    ).fit(X, y)
    assert (
        len(notes(log)) == 3 * (12 + search.cv_results_["n_resamples"].sum()) <= 3 * 37
    )


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (Ridge(), {"alpha": np.logspace(0, 4, 20)}),
        (RandomForestRegressor(max_depth=2), {"n_estimators": range(1, 9)}),
        (DecisionTreeRegressor(), {"max_depth": [1, 3, None]}),
    ],
)
def test_cheap_candidates_and_small_grids_play_in_full(estimator, grid):
    search = CompetitiveGridSearchCV(estimator, grid, cv=2).fit(X, y)
    assert set(search.cv_results_["n_resamples"]) == {10}


@pytest.mark.parametrize("grid", [{"max_depth": [2]}, DEPTHS])
def test_a_single_split(grid):
    cv = [(np.arange(100), np.arange(100, 200))]
    search = CompetitiveGridSearchCV(
        DecisionTreeRegressor(), grid, cv=cv, n_resamples="auto"
    ).fit(X, y)
    assert search.cv_results_["n_resamples"][search.best_index_] == 10


def test_a_leader_that_fails_late_gives_way():
    seen = []

    class Tiring(DecisionTreeRegressor):
        def fit(self, X, y, check_input=True):
            seen.append(self.max_depth)
            if self.max_depth == 4 and seen.count(4) > 10:
                raise RuntimeError("worn out")
            return super().fit(X, y)

    search = CompetitiveGridSearchCV(
        Tiring(),
        {"max_depth": [1, 2, 4], "random_state": [0, 1, 2]},
        opponents=Ridge(),
        cv=2,
        n_resamples="auto",
    )
    # The monopoly choice is the shallowest tree, so that the deepest has to race.
    search.set_params(scoring=lambda tree, X, y: -tree.max_depth, loss="squared_error")
    search.set_params(refit=SelectionRule())
    with pytest.warns(match="worn out"):
        search.fit(X, y)
    assert search.best_params_["max_depth"] != 4
    assert search.cv_results_["n_resamples"][search.best_index_] == 10


def test_the_race_is_among_the_candidates_that_a_rule_allows():
    # Most rows are exact and a few are far off, so small leaves win and err the most.
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 1))
    y = 5 * X[:, 0] + 5 * (rng.uniform(size=600) < 0.08)
    grid = {"min_samples_leaf": [1, 8, 40, 60, 80, 100, 150]}
    rule = SelectionRule(max_loss_increase=0.3)
    full, raced = (
        CompetitiveGridSearchCV(
            DecisionTreeRegressor(), grid, cv=3, n_resamples=n, refit=rule
        ).fit(X, y)
        for n in (10, "auto")
    )
    assert full.cv_results_["rank_test_payoff"][0] == 1
    assert raced.best_index_ == full.best_index_ == 1
    assert raced.cv_results_["n_resamples"][0] == 0
    assert "ruled out min_samples_leaf=1," in raced.summary().note


def test_a_screened_payoff_is_that_of_the_ordinary_fit_beside_the_monopolys():
    logs = y + np.random.default_rng(0).normal(size=len(y))
    cv = [(np.arange(100), np.arange(100, 200))]
    tree = DecisionTreeRegressor(random_state=0)
    search = CompetitiveGridSearchCV(tree, DEPTHS, cv=cv, market="prize")
    results = search.fit(X, y, opponent_predictions=logs).cv_results_
    fits = (tree.set_params(**p).fit(X[:100], y[:100]) for p in results["params"])
    errors = np.abs([fit.predict(X[100:]) - y[100:] for fit in fits])
    shares = (errors < np.abs(logs - y)[100:]).mean(axis=1)
    screened = results["n_resamples"] == 0
    assert screened.any()
    gains = shares - shares[search.monopoly_index_]
    np.testing.assert_allclose(
        results["payoff_gain"][screened], gains[screened], atol=1e-12
    )
