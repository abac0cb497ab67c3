"""Opponents never learn from rows that the scored model could not."""

import io
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    HalvingGridSearchCV,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
    learning_curve,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from competitive_sklearn import CompetitiveScorer

from .players import MEMORISER, RIDGE, Spy, X, by_hand, same_history, squared, y

rng = np.random.default_rng(0)
GROUPS = rng.permutation(120) // 6
#: Rows of one group are nearly the same.
GROUPED = X[GROUPS] + rng.normal(0, 0.05, X.shape), y[GROUPS] + rng.normal(size=120)
TIMED = np.c_[np.arange(120), X], 30 * rng.normal(size=120).cumsum() + y
LABELLED = make_classification(120, 5, random_state=0)


def unsampled(opponent=MEMORISER, **options):
    """A scorer whose opponent is fitted once, on every row that it may learn from."""
    return CompetitiveScorer(opponent, resampling=None, **options)


def scores(scorer, X, y, model=None, **options):
    return cross_val_score(
        model or Ridge(), X, y, scoring=scorer, error_score="raise", **options
    )


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        KFold(5),
        KFold(4, shuffle=True, random_state=0),
        ShuffleSplit(3, test_size=0.4, random_state=0),
        GroupKFold(4),
        GroupShuffleSplit(2, test_size=0.8, random_state=0),
    ],
    ids=repr,
)
def test_opponents_learn_from_the_training_rows_of_the_split(cv, told):
    splits = list(cv.split(*GROUPED, GROUPS if "Group" in repr(cv) else None))
    scorer = unsampled(cv=splits if told else None).fit(*GROUPED)
    expected = same_history(*GROUPED, splits, scorer.reward_)
    assert scores(scorer, *GROUPED, cv=splits) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_any_held_out_rows_face_an_opponent_trained_on_the_rest(seed):
    rng = np.random.default_rng(seed)
    held = rng.random(120) < rng.uniform(0.15, 0.7)
    scorer = unsampled().fit(X, y)
    (expected,) = same_history(X, y, [(~held, held)], scorer.reward_)
    model, rows = Ridge().fit(X[~held], y[~held]), rng.permutation(held.nonzero()[0])
    assert scorer(model, X[rows], y[rows]) == pytest.approx(expected)


def through_json(values):
    text = pd.DataFrame(values).to_json()
    return pd.read_json(io.StringIO(text)).to_numpy().reshape(values.shape)


CHANGES = {
    "last bit": lambda values: values * (1 + 4e-16),
    "float32": np.float32,
    "json": through_json,
    "rounded": lambda values: values.round(2),
    "three digits": np.vectorize(lambda value: float(f"{value:.3g}")),
    "jittered": lambda v: v + np.random.default_rng(0).normal(0, 0.003, v.shape),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=list(CHANGES))
@pytest.mark.parametrize("at_fit", [False, True])
def test_a_near_copy_counts_as_the_row(change, at_fit):
    for (X_, y_), model, opponent in [
        ((X, y), DummyRegressor(), MEMORISER),
        (LABELLED, DummyClassifier(), KNeighborsClassifier(1)),
    ]:
        changed = change(X_), change(y_) if y_ is y else y_
        known, shown = (changed, (X_, y_)) if at_fit else ((X_, y_), changed)
        scorer = unsampled(opponent).fit(*known)
        assert scores(scorer, *shown, model, cv=2) == pytest.approx(
            scores(scorer, *known, model, cv=2), rel=0.02
        )


def test_rounding_that_merges_rows_keeps_them_all_from_the_opponent():
    X, y = make_moons(300, noise=0.3, random_state=0)
    seen = []

    class Watcher(KNeighborsClassifier):
        def fit(self, X, y):
            seen.append(set(X[:, 0]))
            return super().fit(X, y)

    scorer = unsampled(Watcher(1)).fit(X, y)
    seen.clear()
    scorer(KNeighborsClassifier().fit(X, y), X[::5].round(1), y[::5])
    assert seen
    assert not set(X[::5, 0]) & set().union(*seen)


FORMS = {
    "csr": sparse.csr_array,
    "coo": sparse.coo_array,
    "list": lambda X: X.tolist(),
    "frame": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1] // 2),
    "nullable": lambda X: pd.DataFrame(X, dtype="Float64"),
    "arrow": lambda X: pd.DataFrame(X, dtype="float64[pyarrow]"),
    "polars": pl.DataFrame,
    "near csr": lambda X: sparse.csr_array(np.float32(X)),
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
def test_no_opponent_faces_a_row_it_saw_in_any_form(form):
    X2, y2 = np.vstack([X, X[:30]]), np.append(y, y[:30]) > 0
    scorer = CompetitiveScorer(Spy(), n_resamples=1)
    plain = scores(scorer.fit(X2, y2), X2, y2, DummyRegressor(), cv=3)
    for known, shown in [(X2, form(X2)), (form(X2), X2)]:
        found = scores(scorer.fit(known, y2), shown, y2, DummyRegressor(), cv=3)
        assert found == pytest.approx(plain)


MIXED = pd.DataFrame(X, columns=list("abcd")).astype({"a": "float32"})
DATED = MIXED.assign(
    time=pd.date_range("2020", periods=len(X), freq="h", tz="Asia/Tokyo"),
    day=date(2020, 2, 1),
    wait=pd.Timedelta(hours=30),
)
ODD = DATED.assign(
    word=["a", None, "c"] * 40,
    until=np.array(["9999-12-31", "NaT", "2021"] * 40, "datetime64[s]"),
    since=pd.array([date(2020, 1, 1), None] * 60, dtype="date32[pyarrow]"),
    count=pd.array([1, 2, None, 1] * 30, dtype="Int64"),
    kind=pd.Categorical([5, 5, 6] * 40),
    tags=[[1], [2], [1, 2]] * 40,
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MIXED, MIXED.to_numpy("float32")),
        (MIXED.astype({"a": "float64"}), MIXED.astype("float[pyarrow]")),
        (DATED, pl.from_pandas(DATED)),
        (DATED, pa.Table.from_pandas(DATED)),
        (DATED, pd.read_json(io.StringIO(DATED.to_json(date_format="iso")))),
        (pa.Table.from_pandas(MIXED), pl.from_pandas(MIXED[list("dcba")])),
        (ODD, ODD.to_numpy()),
        (ODD, ODD.iloc[:, ::-1].astype({"b": "float32"})),
    ],
)
def test_each_row_finds_its_log_after_a_change_of_precision_or_container(first, second):
    # The labels and their order say nothing, so only the features can place a row.
    target, order = (y > 0) * 1.0, np.random.default_rng(0).permutation(120)
    logs, model = target + X[:, 0], DummyRegressor().fit(X, target)
    weights = np.arange(120)
    ours, theirs = squared(model, X, target), (logs - target) ** 2
    expected = by_hand(ours[order], [theirs[order]], 9, weights)
    for known, shown in [(first, second), (second, first)]:
        scorer = CompetitiveScorer([], reward=9)
        scorer.fit(known, target, opponent_predictions=logs)
        shown = (
            shown.take(order)
            if isinstance(shown, pd.DataFrame | pa.Table)
            else shown[order]
        )
        assert scorer(model, shown, target[order], weights) == pytest.approx(expected)


@pytest.mark.parametrize("copies", [np.repeat, np.tile])
def test_no_opponent_faces_a_copy_however_many_there_are(copies):
    rows = copies(np.arange(40), 11)
    scorer = CompetitiveScorer(Spy(), n_resamples=1).fit(X[rows], y[rows])
    expected = by_hand(squared(RIDGE)[:40], [y[:40] ** 2], scorer.reward_)
    assert scorer(RIDGE, X[rows], y[rows]) == pytest.approx(expected)
    for cv in (KFold(3), KFold(3, shuffle=True, random_state=0)):
        assert np.isfinite(scores(scorer, X[rows], y[rows], cv=cv)).all()
    splits = list(GroupKFold(3).split(rows, groups=rows))
    scorer = unsampled().fit(X[rows], y[rows])
    expected = same_history(X[rows], y[rows], splits, scorer.reward_)
    assert scores(scorer, X[rows], y[rows], cv=splits) == pytest.approx(expected)


def test_with_cv_both_sides_see_the_same_copies():
    rows = np.tile(np.arange(40), 3)
    scorer = unsampled(cv=3).fit(X[rows], y[rows])
    found = scores(scorer, X[rows], y[rows], MEMORISER, cv=3)
    assert found == pytest.approx(scorer.reward_ / 2)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_natural_repeats_do_not_blind_the_opponent(noise):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 2))
    y = X[:, 0] ^ X[:, 1] ^ (rng.random(400) < noise)
    tree = DecisionTreeClassifier().fit(X, y)
    scorer = CompetitiveScorer(tree, n_resamples=2).fit(X, y)
    for rows in (slice(None), slice(100, 200), rng.permutation(400)[:90]):
        assert scorer(tree, X[rows], y[rows]) == pytest.approx(
            tree.score(X[rows], y[rows]) / 2
        )


@pytest.mark.parametrize("rows", [slice(None), slice(30), slice(None, None, 7)])
def test_no_opponent_faces_a_group_that_fit_was_given(rows):
    features = np.c_[GROUPS, X]
    scorer = CompetitiveScorer(Spy(), n_resamples=2).fit(features, y, groups=GROUPS)
    model = DummyRegressor().fit(X, y)
    expected = by_hand(squared(model)[rows], [y[rows] ** 2], scorer.reward_)
    assert scorer(model, features[rows], y[rows]) == pytest.approx(expected)


def test_a_mix_of_known_and_new_rows_keeps_the_known_ones_out():
    scorer = unsampled().fit(X[:90], y[:90])
    (expected,) = same_history(X, y, [(slice(60), slice(60, None))], scorer.reward_)
    model, shown = Ridge().fit(X[:60], y[:60]), (X[60:] + 1e-7, y[60:] + 1e-7)
    assert scorer(model, *shown) == pytest.approx(expected)


def test_new_rows_face_every_fit_and_the_fits_are_kept():
    means = []

    class Mean(DummyRegressor):
        def fit(self, X, y):
            means.append(y.mean())
            return super().fit(X, y)

    scorer = CompetitiveScorer(Mean(), n_resamples=4).fit(X[:80], y[:80])
    means.clear()
    for rows in (slice(80, 100), slice(100, None)):
        found, ours = scorer(RIDGE, X[rows], y[rows]), squared(RIDGE)[rows]
        each = [by_hand(ours, [(m - y[rows]) ** 2], scorer.reward_) for m in means]
        assert found == pytest.approx(np.mean(each))
    assert len(means) == len(set(means)) == 4


def test_new_rows_with_the_same_run_of_labels_are_new():
    labels = np.arange(60) % 2
    scorer = unsampled(KNeighborsClassifier(1)).fit(X[:60], labels)
    model = KNeighborsClassifier(1).fit(X[:60], labels)
    expected = model.score(X[60:], labels) / 2
    assert scorer(model, X[60:], labels) == pytest.approx(expected)


DISCRETE = rng.integers(3, size=(120, 5)), rng.integers(2, size=120)


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ((X, y), slice(40, 80)),
        ((X, y.round(-2)), rng.permutation(120)[:40]),
        (LABELLED, slice(40, 80)),
        (LABELLED, slice(None, None, -2)),
        (LABELLED, slice(None)),
        ((pd.DataFrame(X), pd.Series(y)), slice(None, None, -2)),
        (DISCRETE, slice(40, 80)),
    ],
)
def test_a_column_that_the_model_ignores_has_no_importance(data, rows):
    scorer = CompetitiveScorer(MEMORISER, n_resamples=1).fit(*data)
    model = make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), Ridge())
    shown = (each[rows] for each in data)
    found = permutation_importance(
        model.fit(*data), *shown, scoring=scorer, n_repeats=1, random_state=0
    )
    assert found.importances_mean[3] == 0
    assert found.importances_mean[:3].any()


DAYS = pd.date_range("2020", periods=120)
ORDERED = {
    "random walk": (X, TIMED[1]),
    "time column": (TIMED[0], y),
    "date index": (pd.DataFrame(X, index=DAYS), y),
    "drifting slope": (X, 100 * X[:, 0] * np.linspace(-1, 1, 120)),
    "season": (X, y + 200 * (np.arange(120) % 4 == 0)),
}


@pytest.mark.parametrize("data", ORDERED.values(), ids=list(ORDERED))
def test_rows_in_time_order_need_cv(data):
    cv = TimeSeriesSplit(3, gap=5, max_train_size=50)
    with pytest.raises(ValueError, match="needs cv"):
        scores(unsampled().fit(*data), *data, cv=cv)
    scorer = unsampled(cv=cv).fit(*data)
    expected = same_history(*map(np.asarray, data), cv.split(X), scorer.reward_)
    assert scores(scorer, *data, cv=cv) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["number", "date", "text"])
def test_a_span_of_time_among_shuffled_rows_needs_cv(kind):
    time = np.random.default_rng(0).permutation(120)
    when = {"number": time, "date": DAYS[time], "text": DAYS[time].astype(str)}[kind]
    frame, held = pd.DataFrame({"x": X[:, 0], "when": when}), (time >= 60) & (time < 90)
    scorer = unsampled(DummyRegressor()).fit(frame, y)
    with pytest.raises(ValueError, match="needs cv"):
        scorer(DummyRegressor().fit(X, y), frame[held], y[held])


def test_the_request_for_cv_shows_in_the_warning_that_scikit_learn_makes_of_it():
    scorer = unsampled().fit(*TIMED)
    with pytest.warns(UserWarning, match=r"CompetitiveScorer\(opponents, cv=cv\)"):
        found = cross_val_score(Ridge(), *TIMED, cv=TimeSeriesSplit(), scoring=scorer)
    assert np.isnan(found[:-1]).all()


@pytest.mark.parametrize("seed", range(8))
def test_independent_rows_need_no_cv(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(80, 2)), rng.random((80, 3)) < 0.04]
    y = X[:, 0] + rng.standard_t(2, size=80)
    scorer = unsampled(Ridge()).fit(X, y)
    for cv in (KFold(3), ShuffleSplit(2, test_size=0.3, random_state=seed)):
        assert np.isfinite(scores(scorer, X, y, cv=cv)).all()


class Historian(RegressorMixin, BaseEstimator):
    """Refuses to predict a row that is not later than all it was trained on."""

    def fit(self, X, y):
        self.last_ = X[:, 0].max()
        return self

    def predict(self, X):
        assert X[:, 0].min() > self.last_
        return np.zeros(len(X))


def halving(scorer, cv, *data, groups=None):
    search = HalvingGridSearchCV(
        Ridge(), {"alpha": [1, 10, 100]}, cv=cv, scoring=scorer, error_score="raise"
    )
    return search.set_params(random_state=0).fit(*data, groups=groups).cv_results_


@pytest.mark.filterwarnings("ignore:One or more of the train scores")
def test_parts_of_folds_need_cv_if_the_folds_follow_time_or_groups():
    by_group = np.c_[GROUPS, GROUPED[0]], GROUPED[1]
    for opponent, cv, data, groups in [
        (Historian(), TimeSeriesSplit(3), TIMED, None),
        (Spy(), GroupKFold(3), by_group, GROUPS),
    ]:
        with pytest.raises(ValueError, match="needs cv"):
            halving(unsampled().fit(*data), cv, *data, groups=groups)
        scorer = CompetitiveScorer(opponent, cv=cv, n_resamples=2)
        results = halving(scorer.fit(*data, groups=groups), cv, *data, groups=groups)
        assert np.isfinite(results["mean_test_score"]).all()


def test_training_scores_face_opponents_that_were_kept_from_each_row():
    for cv in (None, KFold(5)):
        scorer = unsampled(cv=cv).fit(X, y)
        losses = np.empty(120)
        for train, test in KFold().split(X):
            losses[test] = squared(clone(MEMORISER).fit(X[train], y[train]))[test]
        expected = [
            by_hand(squared(Ridge().fit(X[a], y[a]))[a], [losses[a]], scorer.reward_)
            for a, _ in KFold().split(X)
        ]
        found = cross_validate(Ridge(), X, y, scoring=scorer, return_train_score=True)
        assert found["train_score"] == pytest.approx(expected)


def test_a_learning_curve_faces_the_same_opponents_at_every_size():
    cv = KFold(3, shuffle=True, random_state=0)
    scorer = unsampled(cv=cv).fit(X, y)
    options = {"cv": cv, "scoring": scorer, "error_score": "raise"}
    model = DummyRegressor(strategy="constant", constant=0)
    _, train, test = learning_curve(model, X, y, train_sizes=[0.3, 1.0], **options)
    assert np.isfinite(train).all()
    assert test[0] == pytest.approx(test[1])


def test_rows_of_another_cv_get_no_score():
    scorer = unsampled(cv=KFold(5)).fit(X, y)
    with pytest.raises(ValueError, match="neither test rows nor training rows"):
        scores(scorer, X, y, cv=KFold(4, shuffle=True, random_state=0))


def test_a_nested_split_without_cv_keeps_its_inner_groups_out():
    data, outer = GROUPED, GROUPS >= 5
    scorer = unsampled().fit(*data)
    for train, test in GroupKFold(3).split(X[outer], groups=GROUPS[outer]):
        train, test = (outer.nonzero()[0][rows] for rows in (train, test))
        model = Ridge().fit(data[0][train], data[1][train])
        rest = ~np.isin(GROUPS, GROUPS[test])
        theirs = squared(clone(MEMORISER).fit(data[0][rest], data[1][rest]), *data)
        expected = by_hand(squared(model, *data)[test], [theirs[test]], scorer.reward_)
        assert scorer(model, data[0][test], data[1][test]) == pytest.approx(expected)


def test_leaving_one_out_trains_no_opponent_per_row():
    scorer = CompetitiveScorer(Spy(), n_resamples=1).fit(X[:20], y[:20])
    Spy.fits.clear()
    assert np.isfinite(scores(scorer, X[:20], y[:20], cv=LeaveOneOut())).all()
    assert not Spy.fits


def test_rows_with_shuffled_targets_are_still_kept_out():
    scorer, target = unsampled().fit(X, y), np.random.default_rng(0).permutation(y)
    theirs = squared(clone(MEMORISER).fit(X[40:], y[40:]), X, target)[:40]
    expected = by_hand(squared(RIDGE, X, target)[:40], [theirs], scorer.reward_)
    assert scorer(RIDGE, X[:40], target[:40]) == pytest.approx(expected)


@pytest.mark.parametrize("cv", [None, 3])
def test_new_rows_that_match_known_ones_by_chance_are_new(cv):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(450, 4)), rng.integers(2, size=450)
    tree = DecisionTreeClassifier(random_state=0).fit(X[:300], y[:300])
    scorer = unsampled(tree, cv=cv).fit(X[:300], y[:300])
    expected = tree.score(X[300:], y[300:]) / 2
    assert scorer(tree, X[300:], y[300:]) == pytest.approx(expected)


def test_parts_of_the_default_folds_of_sorted_classes_need_no_cv():
    X, y = load_iris(return_X_y=True)
    scorer = unsampled(DecisionTreeClassifier()).fit(X, y)
    search = HalvingGridSearchCV(
        DecisionTreeClassifier(), {"max_depth": [1, 2]}, scoring=scorer, random_state=0
    )
    assert 0.4 < search.set_params(error_score="raise").fit(X, y).best_score_ < 0.55
