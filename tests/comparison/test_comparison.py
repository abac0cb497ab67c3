"""What `compare_tuning` takes, what it refuses, and how its result is shown."""

import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from competitive_sklearn import (
    ComparisonDisplay,
    CompetitionWarning,
    CompetitiveGridSearchCV,
    CompetitiveRandomizedSearchCV,
    LowestQuote,
    SearchCurveDisplay,
    SelectionRule,
    compare_tuning,
)

from .test_payoffs import ROWS, SKEWED, Quantile, lumpy

X, y = make_regression(150, 12, noise=120, random_state=0)
GRID = {"alpha": [0.1, 10, 30, 300]}
QUANTILES = {"q": [0.3, 0.45, 0.7]}


def runner_up(results):
    """A choice that is never the monopoly's."""
    others = results["eligible"] & ~results["monopoly"]
    return int(np.where(others, results["mean_test_payoff"], -np.inf).argmax())


def ridge_search(**options):
    usual = {"cv": 3, "n_resamples": 3, "refit": runner_up}
    return CompetitiveGridSearchCV(Ridge(), GRID, **usual | options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("make_cv", "n_folds"),
    [
        (lambda: list(KFold(3).split(X[:24])), 3),
        (lambda: KFold(3).split(X[:24]), 3),
        (lambda: [(np.arange(16), np.arange(16, 24))], 1),
        (lambda: PredefinedSplit(np.arange(24) % 3 - 1), 2),
        (lambda: ShuffleSplit(1, test_size=6, random_state=0), 1),
        (lambda: RepeatedKFold(n_splits=2, n_repeats=6, random_state=0), 12),
        (lambda: 2, 2),
        (LeaveOneOut, 10),
        (LeaveOneGroupOut, 3),
        (lambda: GroupKFold(3), 3),
        (lambda: TimeSeriesSplit(2, test_size=8, gap=1), 2),
        (lambda: TimeSeriesSplit(12, test_size=1), 6),
    ],
)
@pytest.mark.parametrize("outer", [False, True])
def test_any_splitter_works_without_a_warning(make_cv, n_folds, outer):
    grouped = isinstance(make_cv(), GroupKFold | LeaveOneGroupOut)
    params = {"groups": np.arange(24) % 3} if grouped else {}
    if outer:  # R² needs two test rows
        search = ridge_search(cv=GroupKFold(2) if grouped else 3)
        params["cv"] = make_cv()
    else:
        search = ridge_search(cv=make_cv(), scoring="neg_mean_squared_error")
    found = compare_tuning(search, X[:24, :3], y[:24], **params)
    assert found.trials.fold.nunique() == n_folds
    assert (
        -np.inf < found.gain_interval[0] < found.gain < found.gain_interval[1] < np.inf
    )
    assert np.isfinite(found.table.to_numpy(float)).all()


class Picky(Quantile):
    """Counts its fits, and insists on its fit parameters."""

    n_fits = 0

    def fit(self, X, y, *, qid, eval_set, cat_features):
        assert list(qid) == list(X[:, 0] // 3)
        assert (len(eval_set[0]), cat_features) == (2, [0])
        Picky.n_fits += 1
        return super().fit(X, y)


PARAMS = {"qid": ROWS[:, 0] // 3, "eval_set": [(ROWS, SKEWED)], "cat_features": [0]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {"param_grid": QUANTILES},
        {"param_grid": QUANTILES, "opponents": Quantile(0.6), "n_resamples": 4},
        {
            "param_grid": QUANTILES,
            "opponent_data": 2,
            "n_opponents": 2,
            "n_resamples": 4,
        },
        {"param_grid": {"q": np.linspace(0.3, 0.8, 9)}},
    ],
)
def test_every_fit_gets_the_parameters_and_a_fold_costs_at_most_a_search(options):
    search = CompetitiveGridSearchCV(
        Picky(), cv=4, error_score="raise", refit=SelectionRule(), **options
    )
    Picky.n_fits = 0
    sklearn.clone(search).fit(ROWS, SKEWED, **PARAMS)
    one_search, Picky.n_fits = Picky.n_fits, 0
    found = compare_tuning(search, ROWS, SKEWED, **PARAMS)
    assert Picky.n_fits <= (4 + 1) * one_search
    assert found.reward_sweep.high.any()


class Watcher(Quantile):
    """Notes the warning filters under which it is fitted."""

    seen = set()  # noqa: RUF012

    def fit(self, X, y):
        self.seen.add(tuple(warnings.filters))
        return super().fit(X, y)


def test_threads_leave_the_warning_filters_alone():
    def error(
        model, X, y
    ):  # scikit-learn's own metrics change the filters for a moment
        return -np.mean((model.predict(X) - y) ** 2)

    search = CompetitiveGridSearchCV(
        Watcher(), QUANTILES, scoring=error, loss="squared_error", cv=3, n_resamples=3
    )
    before, gains = tuple(warnings.filters), []
    threads = [
        threading.Thread(
            target=lambda: gains.append(compare_tuning(search, ROWS, SKEWED).gain)
        )
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert gains == [gains[0]] * 4
    assert Watcher.seen | {tuple(warnings.filters)} == {before}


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


def test_strict_encoders_pass_with_categories_of_two_rows():
    kinds = np.array(
        [
            [f"rare{i % 50}" if i % 50 < 4 and i < 100 else "ab"[i % 2]]
            for i in range(150)
        ]
    )
    search = CompetitiveGridSearchCV(
        make_pipeline(OneHotEncoder(sparse_output=False), Ridge()),
        {"ridge__alpha": [0.1, 10]},
        cv=3,
        n_resamples=2,
        refit=runner_up,
        error_score="raise",
    )
    with pytest.warns(CompetitionWarning, match="redrawn") as caught:
        found = compare_tuning(search, kinds, y)
    assert len(caught) == 1
    assert "3 made the same one" in found.note


def test_a_fold_too_small_to_choose_on_counts_as_no_gain():
    search = ridge_search(opponents=KNeighborsRegressor(70), resampling=None)
    with pytest.warns(
        CompetitionWarning, match="3 of the outer folds.* too few"
    ) as caught:
        found = compare_tuning(search, X, y)
    assert len(caught) == 1
    assert found.gain_interval[0] < found.gain == 0 < found.gain_interval[1]


def test_an_opponent_with_too_few_rows_for_our_candidates_cannot_respond():
    search = CompetitiveGridSearchCV(
        KNeighborsRegressor(20),
        {},
        opponents=Ridge(),
        opponent_data=0.02,
        n_resamples=1,
    )
    assert compare_tuning(search, X, y, cv=2).rival_response is None


def test_a_candidate_that_fails_is_reported_once_and_never_played():
    grid = {"n_neighbors": [3, 20, 55, 500]}
    search = CompetitiveGridSearchCV(KNeighborsRegressor(), grid, cv=3, refit=runner_up)
    with warnings.catch_warnings(record=True, action="always") as alone:
        sklearn.clone(search).fit(X, y)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = compare_tuning(search, X, y)
    assert len(caught) <= len(alone) + 1
    assert {"n_neighbors": 500} not in list(found.trials.params)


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
        (
            CompetitiveGridSearchCV(LogisticRegression(), {}, scoring="roc_auc"),
            {"y": y > 0},
            r"^This scoring gives a classifier no loss per customer[^.]*\.$",
        ),
        (
            CompetitiveGridSearchCV(KNeighborsRegressor(20), {}, opponents=Ridge()),
            {"cv": [(np.arange(10), np.arange(10, 150))]},
            "fails on an outer fold",
        ),
        (ridge_search(), {"y": y[1:]}, "X and y"),
        (ridge_search(), {"y": y * np.nan}, "y contains NaN"),
        (
            ridge_search(opponents={"k": KNeighborsRegressor(110)}),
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


def test_the_display_draws_the_intervals_of_a_stored_result():
    found = pickle.loads(pickle.dumps(lumpy()[0]))
    (bars,) = ComparisonDisplay.from_comparison(found).ax_.collections
    drawn = (
        np.array(bars.get_segments())[..., 0]
        * found.table.loc["payoff", "monopoly"]
        / 100
    )
    assert drawn == pytest.approx(found.rival_response[["low", "high"]].to_numpy())


def test_a_payoff_near_or_below_zero_is_not_given_in_percent():
    found = compare_tuning(ridge_search(market=LowestQuote(0)), X, y)
    assert found.table.loc["payoff", "monopoly"] < 0
    assert f"to {found.gain_interval[1]:+.4g})" in found.verdict
    assert (
        f"earns {found.table.loc['payoff', 'monopoly']:.4g} a customer" in found.verdict
    )
    assert "%" not in ComparisonDisplay.from_comparison(found).ax_.get_xlabel()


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


class Named(Quantile):
    def __init__(self, name=""):
        self.name, self.q = name, 0.5


def test_users_text_stays_text():
    search = CompetitiveGridSearchCV(Named(), {"name": ["<b>", r"$\nope$"]}, cv=2)
    found = compare_tuning(search, X, y)
    for report in (found, found.search.summary()):
        assert "<b>" in repr(report)
        assert "&lt;b&gt;" in report._repr_html_()
        assert "<b>" not in report._repr_html_()
    # Read as mathematics, the second label would not draw.
    SearchCurveDisplay.from_search(found.search).figure_.canvas.draw()
