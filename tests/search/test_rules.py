"""The rules that the searches keep: samples, losses, limits on the choice, warnings."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from competitive_sklearn import CompetitionWarning, SelectionRule
from competitive_sklearn._search.metrics import known_metric
from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

from .comparing import assert_same_game, small

SCHEMES = ["auto", "bootstrap", "subsample"]


def samples(name, test, k=1):
    """Return the rows of each fit that the player made for the test rows."""
    return [
        fit.rows
        for fit in FITS
        if (fit.name, fit.k) == (name, k) and ("predict", tuple(test)) in fit.answers
    ]


@pytest.mark.parametrize("resampling", SCHEMES)
@pytest.mark.parametrize("cv", [KFold(2), TimeSeriesSplit(2)], ids=["folds", "time"])
def test_candidates_share_samples_and_opponents_do_not(resampling, cv):
    X, y = numbered_rows(n_rows=90)
    opponents = [Regressor(name="a"), Regressor(name="b")]
    options = {"resampling": resampling, "n_resamples": 4, "cv": cv, "refit": False}
    small(Regressor(), {"k": [1, 2]}, opponents=opponents, **options).fit(X, y)
    assert len(FITS) == 2 * (2 + 4 * 4)
    for train, test in cv.split(X):
        ordinary, *ours = samples("ours", test)
        assert ordinary == tuple(train)
        assert samples("ours", test, k=2) == [ordinary, *ours]
        drawn = ours + samples("a", test) + samples("b", test)
        assert len(set(drawn)) == 12
        for rows in drawn:
            assert list(rows) == sorted(rows)
            assert set(rows) <= set(train)
            if resampling == "bootstrap":
                assert len(rows) == len(train) > len(set(rows))
            if resampling == "subsample":
                assert len(rows) == len(set(rows)) == len(train) // 2


def test_monopoly_opponent_costs_no_fits():
    small(Regressor(), {"k": [1, 2, 3]}, n_resamples=4).fit(*numbered_rows())
    assert len(FITS) == 3 * 2 * (1 + 4) + 1


@pytest.mark.parametrize("resampling", SCHEMES)
@pytest.mark.parametrize("kind", ["numbers", "words", "two columns"])
def test_samples_take_whole_groups(resampling, kind):
    X, y = numbered_rows(n_rows=60)
    numbers = np.arange(60) % 20
    groups = {
        "numbers": numbers,
        "words": pd.Series([f"g{n}" for n in numbers], index=np.arange(60)[::-1]),
        "two columns": np.column_stack([numbers // 5, numbers % 5]),
    }[kind]
    cv = list(GroupKFold(2).split(X, groups=numbers))
    options = {"resampling": resampling, "opponents": Regressor(name="a"), "cv": cv}
    small(Regressor(), {"k": [1]}, **options).fit(X, y, groups=groups)
    counts = [np.bincount(fit.rows, minlength=60).reshape(3, 20) for fit in FITS]
    assert all((each == each[0]).all() for each in counts)
    assert len({fit.rows for fit in FITS}) > len(FITS) / 2


@pytest.mark.parametrize("resampling", SCHEMES)
def test_samples_keep_a_class_with_one_training_row(resampling):
    X, y = numbered_rows("binary")
    y[[3, 30]] = 2
    options = {"resampling": resampling, "n_resamples": 8, "opponents": Classifier()}
    small(Classifier(), {"k": [1]}, **options).fit(X, y)
    assert all(set(y[list(fit.rows)]) == {0, 1, 2} for fit in FITS)


@pytest.mark.parametrize("as_opponent", [False, True])
@pytest.mark.parametrize(
    "player",
    [
        RidgeCV(),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2),
        make_pipeline(TargetEncoder(cv=2), Ridge()),
        GradientBoostingRegressor(n_estimators=1, n_iter_no_change=1),
        HistGradientBoostingRegressor(max_iter=1, early_stopping=True),
    ],
    ids=lambda player: type(player).__name__,
)
def test_player_that_holds_out_rows_makes_everyone_subsample(player, as_opponent):
    X, y = linear_rows()
    cv = [(np.arange(50), np.arange(50, 60))]
    if as_opponent:
        search = small(Ridge(), {}, opponents=player, cv=cv)
    else:
        search = small(Pipeline([("model", Ridge())]), {"model": [player]}, cv=cv)
    assert search.fit(X, y).resampling_ == "subsample"


def test_neighbours_that_fill_the_smallest_fold_can_still_play():
    search = small(KNeighborsRegressor(), {"n_neighbors": [20]}, cv=TimeSeriesSplit(4))
    shares = search.fit(*linear_rows(100)).cv_results_["mean_test_market_share"]
    assert shares == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (make_pipeline(StandardScaler(), make_pipeline(Ridge())), metrics.r2_score),
        (DummyRegressor(), metrics.r2_score),
        (RANSACRegressor(random_state=0, max_trials=5), metrics.r2_score),
        (RFE(Ridge()), metrics.r2_score),
        (KNeighborsClassifier(), metrics.accuracy_score),
        (DummyClassifier(), metrics.accuracy_score),
    ],
)
def test_default_score_is_recognised(estimator, metric):
    X, y = linear_rows()
    y = y if metric is metrics.r2_score else y > 0
    assert known_metric(metrics.check_scoring(estimator), estimator) is metric
    assert estimator.fit(X, y).score(X, y) == metric(y, estimator.predict(X))


class OwnScore(Ridge):
    def score(self, X, y):
        return super().score(X, y)


@pytest.mark.parametrize(
    ("model", "options", "limited"),
    [
        (Ridge, {}, False),
        (Ridge, {"scoring": "neg_root_mean_squared_error"}, False),
        (Ridge, {"scoring": "explained_variance"}, True),
        (Ridge, {"scoring": "explained_variance", "loss": "squared_error"}, False),
        (Ridge, {"scoring": lambda model, X, y: model.score(X, y)}, True),
        (OwnScore, {}, True),
    ],
)
def test_other_metrics_keep_the_choice_within_one_standard_error(
    model, options, limited
):
    X, y = linear_rows()
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model())])
    search = small(pipeline, {"model__alpha": [0.1, 3, 1000]}, cv=3, **options).fit(
        X, y
    )
    results, best = search.cv_results_, search.monopoly_index_
    scores = results["mean_test_score"]
    near = scores >= scores[best] - results["std_test_score"][best] / np.sqrt(3)
    assert list(near) == [True, True, False]
    assert_array_equal(results["eligible"], near | (not limited))


def test_rare_class_is_not_traded_for_accuracy():
    """Always saying "no" earns the most under plain zero-one, and finds nobody."""
    rng = np.random.default_rng(0)
    y = (np.arange(200) % 10 == 0).astype(int)
    X = np.column_stack([np.arange(200), rng.normal(size=200) + 1.5 * y])

    def choice(**options):
        search = small(Classifier(), {"k": [1, 40]}, n_resamples=4, cv=4, **options)
        return search.fit(X, y).best_params_["k"]

    assert choice(scoring="recall", loss="zero_one") == 40
    with pytest.warns(CompetitionWarning, match="no loss per customer"):
        assert choice(scoring="recall") == 1
    assert choice(scoring="balanced_accuracy") == 1


def test_equal_payoffs_go_to_the_monopoly_choice_then_the_first():
    X, y = numbered_rows()
    grid = {"k": [30, 5], "name": ["a", "b", "c"]}

    def prefers(k):
        return lambda model, X, y: float((model.k, model.name) == (k, "c"))

    def choice(k):
        search = small(Regressor(), grid, scoring=prefers(k), loss="squared_error")
        return search.fit(X, y).best_params_

    assert choice(5) == {"k": 5, "name": "c"}
    assert choice(30) == {"k": 5, "name": "a"}


@pytest.mark.parametrize(("scale", "offset"), [(10, 0), (1e-8, 0), (1, 1e9), (-3e5, 7)])
@pytest.mark.parametrize(
    ("estimator", "grid", "power"),
    [
        (Ridge(), {"alpha": [0.1, 10, 100]}, 2),
        (KNeighborsRegressor(), {"n_neighbors": [1, 3, 9]}, 2),
        (Regressor(), {"k": [1, 3, 9]}, 1),
    ],
)
def test_units_and_offset_do_not_matter(estimator, grid, power, scale, offset):
    X, y = linear_rows()
    scoring = {1: "neg_mean_absolute_error", 2: None}[power]
    moved, plain = (
        small(estimator, grid, scoring=scoring).fit(X, target)
        for target in (y.round() * scale + offset, y.round())
    )
    assert_same_game(moved, plain, abs(scale) ** power, rtol=1e-5)


def test_seed_decides_the_samples_and_the_unseeded_fits():
    X, y = linear_rows()

    def fit(random_state):
        options = {"opponents": ExtraTreeRegressor(), "random_state": random_state}
        return small(ExtraTreeRegressor(), {"max_depth": [2, 4]}, **options).fit(X, y)

    assert_same_game(fit(1), fit(1))
    assert_same_game(fit(np.random.RandomState(1)), fit(np.random.RandomState(1)))
    assert_same_game(fit(np.random.default_rng(1)), fit(np.random.default_rng(1)))
    for first, second in combinations([fit(1), fit(2), fit(None)], 2):
        assert first.best_payoff_ != second.best_payoff_


def test_each_player_and_sample_has_its_own_seed_unless_one_is_set():
    opponents = [Regressor(name="a"), Regressor(name="b"), Regressor(1, "set", 7)]
    search = small(Regressor(), {"k": [1]}, opponents=opponents).fit(*numbered_rows())
    assert {fit.seed for fit in FITS if fit.name == "set"} == {7}
    seeds = {(fit.name, fit.seed) for fit in FITS[:-1] if fit.name != "set"}
    assert len({seed for _, seed in seeds}) == len(seeds) >= 12
    assert search.best_estimator_.random_state is None


def test_warns_when_losing_on_purpose_pays():
    X, y = linear_rows()
    with pytest.warns(
        CompetitionWarning, match="reward=1, losing on purpose"
    ) as caught:
        small(Ridge(), {"alpha": [1, 1e4]}, reward=1).fit(X, 10 * y)
    assert {each.filename for each in caught} == {__file__}
    with warnings.catch_warnings(action="error"):
        small(Ridge(), {"alpha": [1, 1e4]}, reward=1e4).fit(X, 10 * y)
        small(Ridge(), {"alpha": [1, 1e4]}).fit(X, 10 * y)


def skewed_rows():
    """Most targets are exactly 0, which an unpruned tree hits and a mean never does."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(400, 1)), 1.0 * (rng.random(400) < 0.2)


def trees(**options):
    grid = {"min_samples_leaf": [1, 200]}
    return small(DecisionTreeRegressor(random_state=0), grid, **options)


def test_selection_rule_draws_the_line_where_it_is_told_to():
    X, y = skewed_rows()
    results = trees().fit(X, y).cv_results_
    noisy, smooth = results["mean_test_ordinary_loss"]
    rise = noisy / smooth - 1
    evidence = results["payoff_gain"][0] / results["payoff_gain_se"][0]
    for rule, choice in [
        (SelectionRule(), 0),
        (SelectionRule(max_loss_increase=1.01 * rise), 0),
        (SelectionRule(max_loss_increase=0.99 * rise), 1),
        (SelectionRule(min_gain_se=0.99 * evidence), 0),
        (SelectionRule(min_gain_se=1.01 * evidence), 1),
    ]:
        search = trees(refit=rule).fit(X, y)
        assert search.best_index_ == choice
        assert search.best_payoff_ == results["mean_test_payoff"][choice]


def test_unresampled_fits_have_no_variance():
    X, y = linear_rows()
    opponent = FrozenEstimator(Ridge().fit(*linear_rows(seed=1)))
    search = small(Ridge(), {"alpha": [1, 9]}, opponents=opponent, resampling=None)
    results = search.fit(X, y).cv_results_
    assert search.resampling_ is None
    assert_allclose(results["mean_test_bias2"], results["mean_test_ordinary_loss"])
    assert_allclose(results["mean_test_variance"], 0, atol=1e-12)
