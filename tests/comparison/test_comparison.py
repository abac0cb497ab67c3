import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import (
    ComparisonDisplay,
    CompetitiveGridSearchCV,
    CompetitiveRandomizedSearchCV,
    SearchCurveDisplay,
    SelectionRule,
    compare_tuning,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)

X, y = make_regression(150, 12, noise=120, random_state=0)
GRID = {"alpha": [0.1, 10, 30, 300]}


def ridge_search(**options):
    return CompetitiveGridSearchCV(
        Ridge(), GRID, **{"cv": 3, "n_resamples": 3} | options
    )


def payoff(ours, theirs, y, reward, weights=None):
    ours, theirs = (ours - y) ** 2, (theirs - y) ** 2
    share = (ours < theirs) + (ours == theirs) / 2
    return np.average((reward - ours) * share, weights=weights)


@pytest.fixture(scope="module")
def lumpy():
    """Most targets are 0 and a few are 10: the median wins customers from the mean."""
    rng = np.random.default_rng(0)
    X, y = rng.random((600, 1)), 10.0 * (rng.random(600) < 0.2)
    search = CompetitiveGridSearchCV(DummyRegressor(), {"strategy": ["mean", "median"]})
    return compare_tuning(search, X, y), y


def test_against_a_fixed_rival_it_is_plain_nested_cross_validation():
    weights = 1 + np.arange(150) % 3
    rival = Ridge(100).fit(X, y)
    search = ridge_search(opponents=FrozenEstimator(rival))
    found = compare_tuning(search, X, y, cv=4, sample_weight=weights)
    assert not hasattr(search, "cv_results_")
    payoffs, scores, swept = [], [], []
    for a, b in KFold(4).split(X):

        def held_out(params, reward, a=a, b=b):
            model = Ridge(**params).fit(X[a], y[a], weights[a])
            earned = payoff(
                model.predict(X[b]), rival.predict(X[b]), y[b], reward, weights[b]
            )
            return earned, model.score(X[b], y[b], weights[b])

        def tuned(reward, a=a):
            search.set_params(reward=reward).fit(X[a], y[a], sample_weight=weights[a])
            return [
                held_out(p, reward)
                for p in (search.monopoly_params_, search.best_params_)
            ]

        own = np.array(tuned(found.reward))
        payoffs.append(own[:, 0])
        scores.append(own[:, 1])
        swept.append(
            [np.diff(tuned(r), axis=0)[0, 0] for r in found.reward_sweep.index]
        )
    assert list(found.table.loc["payoff"]) == pytest.approx(np.mean(payoffs, axis=0))
    assert list(found.table.loc["score"]) == pytest.approx(np.mean(scores, axis=0))
    gains = np.diff(payoffs).ravel()
    error = gains.std(ddof=1) * np.sqrt(1 / 4 + 1 / 3)
    assert found.gain_interval == pytest.approx(
        stats.t.interval(0.95, 3, gains.mean(), error)
    )
    assert list(found.reward_sweep.gain) == pytest.approx(np.mean(swept, axis=0))
    assert found.rival_response is None

    logged = compare_tuning(
        ridge_search(),
        X,
        y,
        cv=4,
        sample_weight=weights,
        opponent_predictions=rival.predict(X),
    )
    assert logged.gain_interval == pytest.approx(found.gain_interval)


class Witness(RegressorMixin, BaseEstimator):
    """Notes the rows that it was trained on whenever it predicts."""

    log = []  # noqa: RUF012

    def __init__(self, name="us"):
        self.name = name

    def fit(self, X, y):
        self.rows_ = tuple(X[:, 0].astype(int))
        return self

    def predict(self, X):
        self.log.append((tuple(X[:, 0].astype(int)), self.name, self.rows_))
        return np.zeros(len(X))


@pytest.mark.parametrize(
    ("opponents", "sizes", "expected"),
    [
        (Witness("a"), 1, {"us": 60, "a": 60}),
        (Witness("a"), 3, {"us": 30, "a": 90}),
        ([Witness("a"), Witness("b")], [1, 2], {"us": 30, "a": 30, "b": 60}),
    ],
)
def test_players_share_no_row_or_group(opponents, sizes, expected):
    rows = np.arange(180)
    outer = [(rows[:120], rows[120:151]), (rows[60:], rows[:31])]
    search = CompetitiveGridSearchCV(
        Witness(),
        {},
        opponents=opponents,
        opponent_data=sizes,
        n_resamples=1,
        cv=GroupKFold(2),
    )
    Witness.log.clear()
    compare_tuning(search, rows[:, None], rows % 7, cv=outer, groups=rows // 2)
    train, test = outer[0]
    first = {}
    for tested, name, trained in Witness.log:
        if tested == tuple(test):
            first.setdefault(name, trained)
    assert {name: len(own) for name, own in first.items()} == expected
    assert sorted(sum(first.values(), ())) == list(train)
    for own in first.values():
        assert list(own) == sorted(own)
        assert np.array_equal(np.array(own[::2]) + 1, own[1::2])


def test_a_real_gain_is_found_and_priced(lumpy):
    found, y = lumpy
    reward, p = 9 * y.var(), np.mean(y > 0)
    assert list(found.table.loc["param_strategy"]) == ["mean", "median"]
    monopoly, competitive = found.table.loc["payoff"]
    assert monopoly == pytest.approx((reward - y.var()) / 2, rel=0.01)
    assert competitive == pytest.approx(reward * (1 - p))
    assert found.table.loc["win_rate", "competitive"] == pytest.approx(1 - p)
    assert found.table.loc["bias2", "competitive"] == pytest.approx(100 * p)
    assert found.table.loc["variance", "competitive"] == pytest.approx(0)
    assert found.table.loc["variance", "monopoly"] == pytest.approx(
        y.var() / 240, rel=0.4
    )
    assert 0 < found.gain_interval[0] < found.gain < found.gain_interval[1]
    assert "gains" in found.verdict
    assert "more ordinary loss" in found.verdict
    # The rival takes the median too, and every customer is split.
    answered = found.rival_response.loc["best-responds"]
    assert answered.competitive == pytest.approx((reward - 100 * p) / 2)
    assert answered.gain == pytest.approx(answered.competitive - monopoly)
    assert pickle.loads(pickle.dumps(found)).verdict == found.verdict


def test_an_equilibrium_rival_plays_its_own_equilibrium_choice(lumpy):
    found, y = lumpy
    search = sklearn.clone(found.search).set_params(
        opponents="equilibrium", n_resamples=2
    )
    table = compare_tuning(search, np.zeros((600, 1)), y, cv=2).table
    assert table.loc["tie_rate"].tolist() == pytest.approx([0, 1])


def test_a_selection_rule_makes_the_choice(lumpy):
    found, y = lumpy
    search = sklearn.clone(found.search).set_params(
        refit=SelectionRule(0.01), n_resamples=2
    )
    capped = compare_tuning(search, np.zeros((600, 1)), y, cv=2)
    assert capped.gain_interval == (0, 0)
    assert "no detectable gain" in capped.verdict


def test_equally_good_candidates_rarely_show_a_gain():
    claims = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        grid = {"random_state": [0, 1, 2]}
        model = DecisionTreeRegressor(splitter="random", max_depth=2)
        rival = FrozenEstimator(DummyRegressor().fit([[0]], [0]))
        search = CompetitiveGridSearchCV(
            model, grid, opponents=rival, resampling=None, cv=2
        )
        found = compare_tuning(search, rng.random((60, 3)), rng.normal(size=60), cv=3)
        claims += "no detectable gain" not in found.verdict
    assert claims <= 1


@pytest.mark.parametrize(
    ("features", "target", "scale"),
    [
        (pd.DataFrame(X, index=np.arange(150)[::-1] // 2), pd.Series(y), 1),
        (X, y[:, None], 1),
        (X, np.column_stack([y, y]), 1),
        (X, y * 1e-8, 1e-16),
        (X, y + 1e9, 1),
    ],
)
def test_the_datas_form_does_not_matter(features, target, scale):
    plain = compare_tuning(ridge_search(n_jobs=2), X, y)
    found = compare_tuning(ridge_search(), features, target)
    assert np.divide(found.gain_interval, scale) == pytest.approx(
        plain.gain_interval, rel=1e-5
    )
    assert found.verdict == plain.verdict


def test_kernels_and_sparse_rows_are_cut_rightly():
    def interval(features, **options):
        search = CompetitiveGridSearchCV(
            KernelRidge(**options), GRID, cv=2, n_resamples=2
        )
        return compare_tuning(search, features, y).table.loc["payoff"].tolist()

    assert interval(X @ X.T, kernel="precomputed") == pytest.approx(interval(X))
    assert interval(sparse.coo_array(X)) == pytest.approx(interval(X))


def test_word_labels_several_metrics_and_random_candidates():
    X, y = make_classification(120, weights=[0.85], random_state=0)
    search = CompetitiveRandomizedSearchCV(
        LogisticRegression(),
        {"C": stats.loguniform(0.01, 10)},
        n_iter=3,
        scoring=["roc_auc", "accuracy"],
        refit="accuracy",
        n_resamples=2,
        cv=2,
        random_state=np.random.RandomState(0),
    )
    words, numbers = (
        compare_tuning(search, X, t) for t in (np.array(["a", "b"])[y], y)
    )
    pd.testing.assert_frame_equal(words.table, numbers.table)
    table = words.table
    assert list(table.loc["accuracy"]) == pytest.approx(
        list(1 - table.loc["ordinary_loss"])
    )
    assert all(p in words.search.cv_results_["params"] for p in words.trials.params)


def test_routed_weights_and_outer_groups():
    params = {"sample_weight": 1 + np.arange(150) % 3, "groups": np.arange(150) // 5}
    with pytest.warns(UserWarning, match="groups parameter is ignored"):
        plain = compare_tuning(ridge_search(), X, y, cv=GroupKFold(3), **params)
    with sklearn.config_context(enable_metadata_routing=True):
        search = ridge_search()
        search.estimator.set_fit_request(sample_weight=True).set_score_request(
            sample_weight=True
        )
        routed = compare_tuning(search, X, y, cv=GroupKFold(3), **params)
        with pytest.raises(TypeError, match="typo"):
            compare_tuning(search, X, y, typo=1)
    assert routed.reward == plain.reward
    assert routed.table.loc["score", "monopoly"] == pytest.approx(
        plain.table.loc["score", "monopoly"]
    )


@pytest.mark.filterwarnings("error:Found unknown categories")
def test_a_category_too_rare_to_share_out_counts_as_unseen():
    kinds = np.array([["rare" if i % 75 == 0 else "ab"[i % 2]] for i in range(150)])

    def compared(ours, theirs):
        model = Pipeline([("code", "passthrough"), ("ridge", Ridge())])
        rival = make_pipeline(theirs, Ridge())
        options = {"cv": 2, "n_resamples": 1, "error_score": "raise"}
        search = CompetitiveGridSearchCV(
            model, {"code": [ours]}, opponents=rival, **options
        )
        return compare_tuning(search, kinds, y)

    strict = OneHotEncoder(drop="first", sparse_output=False), OrdinalEncoder()
    found = compared(*strict)
    with warnings.catch_warnings(action="ignore"):
        lenient = compared(
            sklearn.clone(strict[0]).set_params(handle_unknown="ignore"),
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        )
    pd.testing.assert_frame_equal(found.table[1:], lenient.table[1:])
    shipped = found.search.best_estimator_["code"]
    assert {each.handle_unknown for each in (*strict, shipped)} == {"error"}
    assert "had not seen" in found._repr_html_()
    assert "had not seen" not in lenient._repr_html_()


def test_a_part_too_small_for_the_search_is_named():
    with pytest.raises(ValueError, match=r"(?s)number of groups.*one player's 50 rows"):
        compare_tuning(ridge_search(cv=GroupKFold(3)), X, y, groups=np.arange(150) % 3)


def test_a_step_that_works_in_place_changes_nothing():
    def compared(copy):
        model = make_pipeline(StandardScaler(copy=copy), Ridge(solver="lsqr"))
        search = CompetitiveGridSearchCV(model, {}, cv=2, n_resamples=2, refit=False)
        return compare_tuning(search, 5 + 9 * X, y)

    found, plain = compared(False), compared(True)
    assert list(found.table.monopoly) == pytest.approx(list(plain.table.monopoly))
    ours, theirs = (each.search.summary().table.monopoly for each in (found, plain))
    assert list(ours) == pytest.approx(list(theirs))


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        (GridSearchCV(Ridge(), GRID), {}, "search must be"),
        (ridge_search(opponents=[]), {}, "no opponents"),
        (ridge_search(cv=list(KFold().split(X))), {}, "lists fixed rows"),
        (ridge_search(), {"cv": ShuffleSplit(1)}, "at least 2 splits"),
        (ridge_search(), {"y": y[1:]}, "X and y"),
        (ridge_search(), {"y": y * np.nan}, "y contains NaN"),
        (
            ridge_search(opponents={"k": KNeighborsRegressor(60)}),
            {},
            "opponent 'k' failed",
        ),
        (
            ridge_search(),
            {"y": pd.Series(y), "opponent_predictions": pd.Series(y)[::-1]},
            "not aligned",
        ),
    ],
)
def test_bad_input_names_its_cause(search, options, message):
    with pytest.raises(ValueError, match=message):
        compare_tuning(search, **{"X": X, "y": y} | options)


def test_the_comparisons_display_draws_its_intervals(lumpy):
    found = lumpy[0]
    (bars,) = ComparisonDisplay.from_comparison(found).ax_.collections
    drawn = bars.get_segments()[0][:, 0] / 100 * found.table.loc["payoff", "monopoly"]
    assert drawn == pytest.approx(found.gain_interval)


def test_the_searchs_display_marks_both_choices():
    grid = {"alpha": [300, 0, 30, 10], "fit_intercept": [True, False]}
    search = CompetitiveGridSearchCV(Ridge(), grid).fit(X, y)
    shown = SearchCurveDisplay.from_search(search, "alpha")
    best = (
        pd.DataFrame(search.cv_results_).groupby("param_alpha").mean_test_payoff.max()
    )
    assert shown.ax_.lines[0].get_xydata() == pytest.approx(
        best.reset_index().to_numpy()
    )
    marks = [ax.lines[-1].get_xydata()[0] for ax in (shown.ax_, shown.score_ax_)]
    assert marks[0] == pytest.approx(
        [search.best_params_["alpha"], search.best_payoff_]
    )
    top = search.cv_results_["mean_test_score"].max()
    assert marks[1] == pytest.approx([search.monopoly_params_["alpha"], top])
    with pytest.raises(ValueError, match="param_name must be one of"):
        SearchCurveDisplay.from_search(search)


def test_users_text_stays_text():
    search = CompetitiveGridSearchCV(Witness(), {"name": ["<b>", r"$\nope$"]}, cv=2)
    found = compare_tuning(search, X, y)
    for report in (found, found.search.summary()):
        assert "<b>" in repr(report)
        assert "&lt;b&gt;" in report._repr_html_()
        assert "<b>" not in report._repr_html_()
    # Read as mathematics, the second label would not draw.
    SearchCurveDisplay.from_search(found.search).figure_.canvas.draw()
