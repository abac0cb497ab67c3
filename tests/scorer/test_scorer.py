import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_score,
    cross_validate,
    validation_curve,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from competitive_sklearn import CompetitiveGridSearchCV, CompetitiveScorer
from competitive_sklearn._rules.dealing import deal
from competitive_sklearn._rules.samples import Fold
from competitive_sklearn._scorer.row_keys import KnownRows, row_keys

X, y = make_regression(120, 4, noise=20, random_state=0)
RIDGE = Ridge().fit(X, y)
MEMORISER = KNeighborsRegressor(1)


def by_hand(ours, rivals, reward, weights=None):
    """The mean payoff of losses `ours` against one loss per row of each rival."""
    losses = np.column_stack([ours, *rivals])
    winners = np.isclose(losses, losses.min(axis=1, keepdims=True), rtol=1e-12, atol=0)
    return np.average(
        (reward - ours) * winners[:, 0] / winners.sum(axis=1), weights=weights
    )


def squared(model, X=X, y=y):
    return (model.predict(X) - y) ** 2


class Spy(RegressorMixin, BaseEstimator):
    """Refuses to predict a row whose first feature it was trained on."""

    def fit(self, X, y):
        self.seen_ = set(self._first(X))
        return self

    def predict(self, X):
        assert not self.seen_ & set(self._first(X))
        return np.zeros(X.shape[0])

    def _first(self, X):
        return np.float32((X.toarray() if sparse.issparse(X) else np.asarray(X))[:, 0])


@pytest.mark.parametrize("weights", [None, np.arange(120) % 3])
def test_fitted_and_frozen_opponents_need_no_fit(weights):
    rivals = [
        KNeighborsRegressor().fit(X, y),
        FrozenEstimator(Ridge(9).fit(X, y)),
        RIDGE,
    ]
    scorer = pickle.loads(pickle.dumps(clone(CompetitiveScorer(rivals, reward=5000))))
    expected = by_hand(squared(RIDGE), map(squared, rivals), 5000, weights)
    assert scorer(RIDGE, X, y, sample_weight=weights) == pytest.approx(expected)


def test_alone_it_earns_the_reward_less_the_loss():
    scorer = CompetitiveScorer([]).fit(X, y)
    assert scorer.reward_ == pytest.approx(9 * y.var())
    expected = 9 * y.var() - squared(RIDGE)[:9].mean()
    assert scorer(RIDGE, X[:9], y[:9]) == pytest.approx(expected)


def test_new_rows_face_every_copy():
    means = []

    class Mean(DummyRegressor):
        def fit(self, X, y):
            means.append(y.mean())
            return super().fit(X, y)

    scorer = CompetitiveScorer(Mean(), n_resamples=4).fit(X[:80], y[:80])
    ours = squared(RIDGE)[80:]
    expected = [by_hand(ours, [(m - y[80:]) ** 2], scorer.reward_) for m in means[-4:]]
    assert len(set(means)) == 24
    assert scorer(RIDGE, X[80:], y[80:]) == pytest.approx(np.mean(expected))


FORMS = {
    "array": np.asarray,
    "float32": np.float32,
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
    "frame": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1] // 2),
    "nullable": lambda X: pd.DataFrame(X, dtype="Float64"),
    "arrow": lambda X: pd.DataFrame(X, dtype="float64[pyarrow]"),
    "polars": pl.DataFrame,
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
def test_no_opponent_faces_a_row_it_saw_in_any_form(form):
    twice = np.vstack([X, X[:30]]), np.append(y, y[:30])
    options = {"y": twice[1], "error_score": "raise"}
    scorer = CompetitiveScorer(Spy(), n_resamples=2)
    plain = cross_val_score(Ridge(), twice[0], scoring=scorer.fit(*twice), **options)
    for fitted_on, scored_on in [(np.asarray, form), (form, np.asarray)]:
        scorer.fit(fitted_on(twice[0]), twice[1])
        scores = cross_val_score(
            Ridge(), scored_on(twice[0]), scoring=scorer, **options
        )
        assert scores == pytest.approx(plain, rel=1e-3)


def test_a_memoriser_is_no_better_on_known_rows_than_on_new_ones():
    X, y = make_regression(2000, 4, noise=50, random_state=1)
    scorer = CompetitiveScorer(MEMORISER).fit(X[:1000], y[:1000])
    model = Ridge().fit(X, y)
    known, new = (scorer(model, X[r], y[r]) for r in (slice(1000), slice(1000, None)))
    assert known == pytest.approx(new, rel=0.08)


@pytest.mark.parametrize("framed", [False, True])
def test_a_column_that_the_model_ignores_has_no_importance(framed):
    data = (pd.DataFrame(X), pd.Series(y)) if framed else (X, y)
    scorer = CompetitiveScorer(MEMORISER, n_resamples=2).fit(*data)
    model = make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), Ridge())
    rows = [each[::-2] for each in data] if framed else data
    found = permutation_importance(model.fit(*data), *rows, scoring=scorer, n_repeats=1)
    assert found.importances_mean[3] == 0
    assert found.importances_mean[:3].max() > 0


def test_new_rows_with_the_same_targets_are_new():
    assert (KnownRows(X, y).find(X + 1, y) == -1).all()


def test_no_opponent_faces_a_group_it_saw():
    groups = np.arange(120) // 6
    features = np.column_stack([groups, X])
    scorer = CompetitiveScorer(Spy()).fit(features, y, groups=groups)
    expected = by_hand(squared(RIDGE), [y**2], scorer.reward_)
    model = make_pipeline(
        make_column_transformer(("passthrough", [1, 2, 3, 4])), Ridge()
    )
    assert scorer(model.fit(features, y), features, y) == pytest.approx(expected)


def test_natural_repeats_do_not_blind_the_opponent():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 2))
    y = X[:, 0] ^ (rng.random(400) < 0.1)
    tree = DecisionTreeClassifier().fit(X, y)
    assert CompetitiveScorer(tree).fit(X, y)(tree, X, y) == pytest.approx(
        tree.score(X, y) / 2
    )


def test_it_works_in_scikit_learns_tools_and_survives_clone_and_pickle():
    scorer = CompetitiveScorer(DecisionTreeRegressor()).fit(X, y)
    expected = [
        scorer(Ridge(3).fit(X[a], y[a]), X[b], y[b]) for a, b in KFold().split(X)
    ]
    for search in (GridSearchCV, CompetitiveGridSearchCV):
        unfitted = search(Ridge(), {"alpha": [3]}, scoring=scorer)
        fitted = pickle.loads(pickle.dumps(clone(unfitted))).fit(X, y)
        assert fitted.best_score_ == pytest.approx(np.mean(expected))
    both = cross_validate(Ridge(3), X, y, scoring={"a": scorer, "b": "r2"}, n_jobs=2)
    assert both["test_a"] == pytest.approx(expected)
    curve = validation_curve(
        Ridge(), X, y, param_name="alpha", param_range=[3], scoring=scorer
    )
    assert curve[1][0] == pytest.approx(expected)


def test_unseeded_opponents_give_one_answer_for_any_n_jobs():
    rival = DecisionTreeRegressor(max_features=1)
    scores = {
        CompetitiveScorer(rival, n_jobs=n).fit(X[:90], y[:90])(RIDGE, X, y)
        for n in (1, 2)
    }
    assert len(scores) == 1
    assert not hasattr(rival, "tree_")


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("several", [False, True])
def test_a_search_hands_it_the_weights(routing, several):
    weights = np.arange(120) % 4
    scorer = CompetitiveScorer(MEMORISER).fit(X, y)
    expected = [
        scorer(Ridge().fit(X[a], y[a], weights[a]), X[b], y[b], weights[b])
        for a, b in KFold().split(X)
    ]
    with sklearn.config_context(enable_metadata_routing=routing):
        model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        scoring = {"score": scorer} if several else scorer
        search = GridSearchCV(model, {"alpha": [1]}, scoring=scoring, refit="score")
        search.fit(X, y, sample_weight=weights)
    assert search.best_score_ == pytest.approx(np.mean(expected))


def test_a_clone_has_requests_of_its_own():
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = CompetitiveScorer([]).set_score_request(sample_weight="revenue")
        clone(scorer).set_score_request(sample_weight=False)
        assert clone(scorer).get_metadata_routing().consumes("score", ["revenue"])


@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1, 1e9), (1000, -3)])
def test_the_targets_units_do_not_matter(scale, offset):
    def share(y):
        scorer = CompetitiveScorer(KNeighborsRegressor(2)).fit(X, y)
        return scorer(KNeighborsRegressor(2).fit(X, y), X, y) / scorer.reward_

    steps = np.round(y / 50)
    assert share(steps * scale + offset) == pytest.approx(share(steps), rel=1e-6)


def test_column_shaped_constant_and_multi_output_targets():
    def score(y):
        return CompetitiveScorer(MEMORISER).fit(X, y)(Ridge().fit(X, y), X, y)

    assert score(y[:, None]) == pytest.approx(score(y))
    assert score(np.column_stack([y, y])) == pytest.approx(score(y))
    assert score(np.full(120, 3.3)) == pytest.approx(0.5)


@pytest.mark.parametrize("loss", ["auto", "brier"])
@pytest.mark.parametrize("names", [["no", "yes"], ["1", "2"], [-1, 1], [False, True]])
def test_labels_may_be_called_anything(names, loss):
    X, y = make_classification(100, weights=[0.97], flip_y=0, random_state=0)

    def score(y):
        scorer = CompetitiveScorer(LogisticRegression(), loss=loss, n_resamples=2).fit(
            X, y
        )
        return scorer(KNeighborsClassifier(3).fit(X, y), X[:50], y[:50])

    assert score(np.array(names)[y]) == pytest.approx(score(y))


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_a_class_that_fit_never_saw_is_won_by_whoever_knows_it(loss, n_outputs):
    X = np.arange(90.0)[:, None]
    y = np.tile(np.repeat([0, 1, 2], 30), (n_outputs, 1)).T.squeeze()
    scorer = CompetitiveScorer(KNeighborsClassifier(1), loss=loss).fit(X[30:], y[30:])
    model, rows = KNeighborsClassifier(1).fit(X, y), [0, 45, 80]
    assert scorer(model, X[rows], y[rows]) == pytest.approx((1 + 0.5 + 0.5) / 3)


def test_texts_and_rare_categories_reach_the_opponent():
    kinds = np.array(["common"] * 108 + [f"rare{i // 2}" for i in range(12)])
    frame = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(kinds)})
    encoder = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough"
    )
    texts = [f"word{i % 7} word{i % 11} word{i % 13}" for i in range(120)]
    for first, data in [(encoder, frame), (CountVectorizer(), texts)]:
        model = make_pipeline(first, Ridge()).fit(data, y)
        scorer = CompetitiveScorer(model, n_resamples=2).fit(data, y)
        assert 0.4 < scorer(model, data, y) / scorer.reward_ < 0.9


def test_an_opponent_that_needs_most_rows_of_a_rare_class():
    labels = np.arange(120) < 10
    features = X + 20 * labels[:, None]
    rival = CalibratedClassifierCV(GaussianNB(), cv=8)
    scorer = CompetitiveScorer(rival, n_resamples=1).fit(features, labels)
    model = GaussianNB().fit(features, labels)
    assert scorer(model, features + 1e-3, labels) == pytest.approx(1 / 2)


def test_logged_rivals_are_looked_up_or_routed():
    frame = pd.DataFrame(np.vstack([X[:60]] * 2), index=np.arange(120)[::-1])
    y2 = np.tile(y[:60], 2)
    logs = pd.DataFrame(
        {"a": y2 + X[:, 0] * 30, "b": y2 + X[:, 1] * 30}, index=frame.index
    )
    expected = [
        by_hand(
            squared(Ridge().fit(frame.iloc[a], y2[a]), frame.iloc[b], y2[b]),
            (logs.to_numpy()[b].T - y2[b]) ** 2,
            1e4,
        )
        for a, b in KFold().split(frame)
    ]
    scorer = CompetitiveScorer([], reward=1e4)
    with sklearn.config_context(enable_metadata_routing=True):
        params = {"opponent_predictions": logs}
        routed = cross_val_score(Ridge(), frame, y2, scoring=scorer, params=params)
    assert routed == pytest.approx(expected)
    scorer.fit(frame, y2, opponent_predictions=logs)
    assert cross_val_score(Ridge(), frame, y2, scoring=scorer) == pytest.approx(
        expected
    )
    with pytest.raises(ValueError, match="no opponent_predictions for them"):
        scorer(RIDGE, X, y)
    with pytest.raises(ValueError, match="no opponent_predictions for them"):
        scorer(RIDGE, frame, y2 + 1)
    with pytest.raises(ValueError, match="not aligned"):
        scorer.fit(frame, y2, opponent_predictions=logs.sort_index())


def test_logged_labels_and_missing_bids():
    labels = (y > 0).astype(int)
    tree = DecisionTreeClassifier().fit(X, labels)
    logs = np.where(np.arange(120) < 30, np.nan, labels)
    scorer = CompetitiveScorer([], missing_predictions="no_bid")
    score = scorer.fit(X, labels, opponent_predictions=logs)(tree, X, labels)
    assert score == pytest.approx((30 + 90 / 2) / 120)
    with pytest.raises(ValueError, match="30 missing"):
        CompetitiveScorer([]).fit(X, labels, opponent_predictions=logs)


class Blank(DummyRegressor):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"opponents": "monopoly"}, (X, y), "opponents must be"),
        ({"opponents": {"broken": Ridge(-1)}}, (X, y), "opponent 'broken' failed"),
        ({"opponents": {"blank": Blank()}}, (X, y), "opponent 'blank' failed"),
        ({"opponents": KernelRidge(kernel="precomputed")}, (X @ X.T, y), "kernel"),
        ({"reward": "high"}, (X, y), "reward"),
        ({"loss": np.subtract}, (X, y), "reward must be a number"),
        ({"resampling": None}, (X, y), "resampling=None"),
        ({"n_resamples": 10**9}, (X, y), "limit"),
        ({}, (X, y[1:]), "X and y"),
        ({}, (X[:0], y[:0]), "X is empty"),
        ({}, (X, y * np.nan), "y contains NaN"),
    ],
)
def test_bad_input_names_its_cause(options, data, message):
    with pytest.raises(ValueError, match=message):
        CompetitiveScorer(**{"opponents": Ridge()} | options).fit(*data)


def test_it_never_scores_with_untrained_or_outdated_opponents():
    scorer = CompetitiveScorer(Ridge())
    with pytest.raises(NotFittedError, match="scorer's fit"):
        scorer(RIDGE, X, y)
    with pytest.raises(NotFittedError, match="fit again"):
        scorer.fit(X, y).set_params(opponents__alpha=5)(RIDGE, X, y)


def test_rows_are_known_in_mixed_tables():
    frame = pd.DataFrame(
        {
            "word": ["a", None, "c", "a"],
            "when": pd.date_range("2020", periods=4),
            "until": np.array(["9999-12-31", "NaT", "2021", "2021"], "datetime64[s]"),
            "day": pd.array([date(2020, 1, 1), None] * 2, dtype="date32[pyarrow]"),
            "count": pd.array([1, 2, None, 1], dtype="Int64"),
            "kind": pd.Categorical([5, 5, 6, 5]),
            "tags": [[1], [2], [1, 2], [1]],
        }
    )
    known, rows = KnownRows(frame, np.zeros(4)), [3, 1, 2]
    part = frame.iloc[rows].reset_index(drop=True)
    for form in (part, part.to_numpy(), part.iloc[:, ::-1].assign(more=1)):
        assert known.find(form, np.ones(3)).tolist() == rows
    assert known.find(part.assign(word="z"), np.zeros(3)).tolist() == [-1] * 3


def test_distinct_rows_get_distinct_keys():
    grid = np.indices((7,) * 6).reshape(6, -1).T
    for rows in (grid - 3, 1e9 + grid):
        assert len(np.unique(row_keys(rows))) == len(grid)


@given(
    st.integers(0, 999), st.lists(st.sampled_from([0.5, 1, 2]), min_size=2, max_size=4)
)
def test_dealing_keeps_proportions_groups_and_classes(seed, sizes):
    rng = np.random.default_rng(seed)
    groups = np.arange(400) // 2
    classes = (groups < 40).astype(np.intp)
    parts = deal(Fold(0, np.arange(400), np.arange(0), groups, (classes,)), sizes, rng)
    assert (parts[::2] == parts[1::2]).all()
    shares = np.array(sizes) / sum(sizes)
    assert np.bincount(parts) == pytest.approx(400 * shares, abs=4)
    assert np.bincount(parts, classes) == pytest.approx(80 * shares, abs=4)


def test_a_rival_that_codes_the_labels_differently_is_an_error():
    labels = (y > 0).astype(int)
    rival = FrozenEstimator(LogisticRegression().fit(X, labels))
    model = LogisticRegression().fit(X, labels + 1)
    with pytest.raises(ValueError, match="label 0 is not one of"):
        CompetitiveScorer(rival)(model, X, labels + 1)
    with pytest.raises(ValueError, match="label 0 is not one of"):
        CompetitiveScorer([]).fit(X, labels + 1, opponent_predictions=labels)(
            model, X, labels + 1
        )


MIXED = pd.DataFrame(X, columns=list("abcd")).astype({"a": "float32"})
DATED = MIXED.assign(
    time=pd.date_range("2020", periods=len(X), freq="h", tz="Asia/Tokyo"),
    day=date(2020, 2, 1),
    wait=pd.Timedelta(hours=30),
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MIXED, MIXED.astype("float32")),
        (MIXED, MIXED.to_numpy("float32")),
        (MIXED, MIXED.astype({"b": "float32", "a": "float64"})),
        (MIXED.astype({"a": "float64"}), MIXED.astype("float[pyarrow]")),
        (DATED, pl.from_pandas(DATED)),
        (DATED, pa.Table.from_pandas(DATED)),
        (pa.Table.from_pandas(MIXED), pl.from_pandas(MIXED[list("dcba")])),
    ],
)
def test_rows_are_known_after_a_change_of_precision_or_container(first, second):
    for known, shown in [(first, second), (second, first)]:
        assert KnownRows(known, y).find(shown, y).tolist() == list(range(len(y)))


def test_a_log_in_float32_keeps_its_ties():
    target = np.digitize(y, [-50, 50]) * 0.1 + 0.3
    model, log = clone(MEMORISER).fit(X, target), target.astype(np.float32)
    fitted = CompetitiveScorer([], reward=1).fit(X, target, opponent_predictions=log)
    assert fitted(model, X, target) == pytest.approx(0.5)
    for scorer in (CompetitiveScorer([], reward=1), fitted):
        assert scorer(model, X, target, opponent_predictions=log) == pytest.approx(0.5)
