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
DEPTHS = {"max_depth": [1, 2, 4, 6, None]}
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
            {"n_estimators": [1, 2], "max_depth": [1, 6]},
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
        assert np.isfinite(results[key]).all()
    np.testing.assert_array_equal(
        results["mean_test_score"], full.cv_results_["mean_test_score"]
    )
    ranks = results["rank_test_payoff"]
    assert ranks[dropped].min() > ranks[~dropped].max()
    assert raced.best_payoff_ == results["mean_test_payoff"].max()


def test_the_reported_resamples_are_the_fits_made(tmp_path):
    log = tmp_path / "fits"
    search = CompetitiveGridSearchCV(
        Witness(log), {"depth": [1, 2, 3, 9]}, n_resamples="auto", cv=3, refit=False
    ).fit(X, y)
    assert len(notes(log)) == 3 * (4 + search.cv_results_["n_resamples"].sum()) < 3 * 44


def test_a_linear_path_drops_nobody():
    search = CompetitiveGridSearchCV(Ridge(), {"alpha": [1, 1e4]}, n_resamples="auto")
    assert not search.fit(X, y).cv_results_["dropped"].any()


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
            if self.max_depth == 4 and seen.count(4) > 8:
                raise RuntimeError("worn out")
            return super().fit(X, y)

    search = CompetitiveGridSearchCV(
        Tiring(), {"max_depth": [1, 2, 4]}, opponents=Ridge(), cv=2, n_resamples="auto"
    )
    # The monopoly choice is the shallowest tree, so that the deepest has to race.
    search.set_params(scoring=lambda tree, X, y: -tree.max_depth, loss="squared_error")
    with pytest.warns(match="worn out"):
        search.fit(X, y)
    assert search.best_index_ != 2
    assert search.cv_results_["n_resamples"][search.best_index_] == 10


def test_the_race_is_among_the_candidates_that_a_rule_allows():
    # Most rows are exact and a few are far off, so small leaves win and err the most.
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 1))
    y = 5 * X[:, 0] + 5 * (rng.uniform(size=600) < 0.08)
    grid = {"min_samples_leaf": [1, 8, 40]}
    rule = SelectionRule(max_loss_increase=0.3)
    full, raced = (
        CompetitiveGridSearchCV(
            DecisionTreeRegressor(), grid, cv=3, n_resamples=n, refit=rule
        ).fit(X, y)
        for n in (10, "auto")
    )
    assert full.cv_results_["rank_test_payoff"].tolist() == [1, 2, 3]
    assert raced.best_index_ == full.best_index_ == 1
