"""The scorer's payoffs, its options, and its place in scikit-learn's tools."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_regression
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    cross_val_score,
    cross_validate,
    validation_curve,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    RadiusNeighborsClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from competitive_sklearn import (
    CompetitionWarning,
    CompetitiveGridSearchCV,
    CompetitiveScorer,
    HighestBid,
    LowestQuote,
)

from .players import MEMORISER, RIDGE, Spy, X, by_hand, squared, y


@pytest.mark.parametrize("weights", [None, np.arange(120) % 3])
def test_fitted_and_frozen_opponents_need_no_fit(weights):
    opponents = [
        KNeighborsRegressor().fit(X, y),
        FrozenEstimator(Ridge(9).fit(X, y)),
        RIDGE,
    ]
    scorer = pickle.loads(
        pickle.dumps(clone(CompetitiveScorer(opponents, reward=5000)))
    )
    expected = by_hand(squared(RIDGE), map(squared, opponents), 5000, weights)
    assert scorer(RIDGE, X, y, sample_weight=weights) == pytest.approx(expected)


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


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_a_class_that_fit_never_saw_is_won_by_whoever_knows_it(loss, n_outputs):
    X = np.arange(90.0)[:, None]
    y = np.tile(np.repeat([0, 1, 2], 30), (n_outputs, 1)).T.squeeze()
    scorer = CompetitiveScorer(KNeighborsClassifier(1), loss=loss).fit(X[30:], y[30:])
    model, rows = KNeighborsClassifier(1).fit(X, y), [0, 45, 80]
    assert scorer(model, X[rows], y[rows]) == pytest.approx((1 + 0.5 + 0.5) / 3)


@pytest.mark.filterwarnings("ignore:.* resamples were redrawn")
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
    opponent = CalibratedClassifierCV(GaussianNB(), cv=8)
    with pytest.warns(CompetitionWarning, match="redrawn"):
        scorer = CompetitiveScorer(opponent, n_resamples=1).fit(features, labels)
    model = GaussianNB().fit(features, labels)
    assert scorer(model, features + 1e-3, labels) == pytest.approx(1 / 2)


def test_logged_opponents_are_looked_up_or_routed():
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
        scorer.set_score_request(opponent_predictions=True)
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
        ({"market": "prize", "reward": 2}, (X, y), "no use for reward"),
        ({"cv": "five"}, (X, y), "cv"),
        ({"cv": []}, (X, y), "cv has no splits"),
        ({}, (X[:1], y[:1]), "2 distinct rows"),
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


def test_an_opponent_that_codes_the_labels_differently_is_an_error():
    labels = (y > 0).astype(int)
    opponent = FrozenEstimator(LogisticRegression().fit(X, labels))
    model = LogisticRegression().fit(X, labels + 1)
    with pytest.raises(ValueError, match="label 0 is not one of"):
        CompetitiveScorer(opponent)(model, X, labels + 1)
    with pytest.raises(ValueError, match="label 0 is not one of"):
        CompetitiveScorer([]).fit(X, labels + 1, opponent_predictions=labels)(
            model, X, labels + 1
        )


def test_a_log_in_float32_keeps_its_ties():
    target = np.digitize(y, [-50, 50]) * 0.1 + 0.3
    model, log = clone(MEMORISER).fit(X, target), target.astype(np.float32)
    fitted = CompetitiveScorer([], reward=1).fit(X, target, opponent_predictions=log)
    assert fitted(model, X, target) == pytest.approx(0.5)
    for scorer in (CompetitiveScorer([], reward=1), fitted):
        assert scorer(model, X, target, opponent_predictions=log) == pytest.approx(0.5)


def test_with_no_opponent_there_is_no_score():
    for scorer in (CompetitiveScorer([]), CompetitiveScorer([]).fit(X, y)):
        with pytest.raises(ValueError, match="has no opponent"):
            scorer(RIDGE, X, y)


def test_fit_fixes_the_reward():
    scorer = CompetitiveScorer(FrozenEstimator(Ridge(9).fit(X, y))).fit(X, y)
    assert scorer.reward_ == pytest.approx(9 * y.var())
    top, theirs = np.argsort(y)[-25:], squared(scorer.opponents)
    expected = by_hand(squared(RIDGE)[top], [theirs[top]], 9 * y.var())
    assert scorer(RIDGE, X[top], y[top]) == pytest.approx(expected)


def test_resampled_opponents_match_a_game_by_hand():
    fits = []

    class Recorded(KNeighborsRegressor):
        def fit(self, X, y):
            fits.append(KNeighborsRegressor(self.n_neighbors).fit(X, y))
            return super().fit(X, y)

    weights, split = np.arange(30) % 4, (np.arange(30, 120), np.arange(30))
    scorer = CompetitiveScorer([Recorded(1), Recorded(5)], cv=[split], n_resamples=3)
    found = scorer.fit(X, y)(RIDGE, X[:30], y[:30], weights)
    losses = [squared(each)[:30] for each in fits]
    assert len(fits) == 6
    assert all(each.n_samples_fit_ < 90 for each in fits)
    pairs = [(one, five) for one in losses[:3] for five in losses[3:]]
    each = [
        by_hand(squared(RIDGE)[:30], pair, scorer.reward_, weights) for pair in pairs
    ]
    assert found == pytest.approx(np.mean(each))


@pytest.mark.parametrize(
    "market", ["prize", LowestQuote(0.1), HighestBid(0.1)], ids=repr
)
def test_each_market_pays_by_its_rule(market):
    cost, train, test = y + 500, slice(40, None), slice(40)
    logs = cost + 40 * X[::-1, 0]
    model, opponent = (clone(m).fit(X[train], cost[train]) for m in (RIDGE, MEMORISER))
    ours, theirs = model.predict(X), opponent.predict(X)
    if market == "prize":
        paid = abs(ours - cost) < np.minimum(abs(theirs - cost), abs(logs - cost))
    elif isinstance(market, LowestQuote):
        paid = (1.1 * ours < np.minimum(1.1 * theirs, logs)) * (1.1 * ours - cost)
    else:
        paid = (0.9 * ours > np.maximum(0.9 * theirs, logs)) * (cost - 0.9 * ours)
    scorer = CompetitiveScorer(MEMORISER, market=market, resampling=None)
    scorer.fit(X, cost, opponent_predictions=logs)
    assert paid[test].any()
    assert scorer(model, X[test], cost[test]) == pytest.approx(paid[test].mean())


def test_rows_with_an_unknown_log_are_not_played():
    logged = np.arange(120) % 4 == 0
    logs = np.where(logged, y + 30 * X[::-1, 0], np.nan)
    scorer = CompetitiveScorer(
        MEMORISER, missing_predictions="unknown", resampling=None
    )
    scorer.fit(X, y, opponent_predictions=logs)
    assert scorer.coverage_ == 0.25
    rows = np.arange(0, 40, 4)
    theirs = squared(clone(MEMORISER).fit(X[40:], y[40:])), (logs - y) ** 2
    expected = by_hand(squared(RIDGE)[rows], [t[rows] for t in theirs], scorer.reward_)
    assert scorer(RIDGE, X[:40], y[:40]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="No scored row"):
        scorer(RIDGE, X[1:4], y[1:4])


def test_an_opponent_that_cannot_be_real_is_refused():
    with pytest.raises(ValueError, match="has seen y"):
        CompetitiveScorer(clone(MEMORISER).fit(X, y))(RIDGE, X, y)
    with pytest.raises(ValueError, match="target's scale"):
        CompetitiveScorer([]).fit(X, y + 500, opponent_predictions=np.log(y + 500))


class Shifted(DummyRegressor):
    def fit(self, X, y, shift, sample_weight=None):
        assert len(shift) == len(y)
        return super().fit(X, y + shift, sample_weight)


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameters_reach_the_opponents_that_take_them(routing):
    shift = np.arange(120.0)
    with sklearn.config_context(enable_metadata_routing=routing):
        shifted = Shifted().set_fit_request(shift=True) if routing else Shifted()
        opponents = [make_pipeline(shifted), MEMORISER]
        scorer = CompetitiveScorer(opponents, resampling=None)
        scorer.fit(X, y, **{"shift" if routing else "shifted__shift": shift})
        found = scorer(RIDGE, X[:40], y[:40])
        with pytest.raises(TypeError, match="typo"):
            scorer.fit(X, y, typo=1)
    near = squared(clone(MEMORISER).fit(X[40:], y[40:]))[:40]
    theirs = [((y + shift)[40:].mean() - y[:40]) ** 2, near]
    assert found == pytest.approx(by_hand(squared(RIDGE)[:40], theirs, scorer.reward_))


def test_only_a_scorer_that_asks_for_logs_gets_them():
    logs, scorer = y + X[::-1, 0], CompetitiveScorer(Ridge(9)).fit(X, y)
    params = {"opponent_predictions": logs}
    with sklearn.config_context(enable_metadata_routing=True):
        asks = (
            CompetitiveScorer([]).fit(X, y).set_score_request(opponent_predictions=True)
        )
        scoring = {"logs": asks, "trained": scorer}
        with pytest.raises(UnsetMetadataPassedError):
            cross_validate(Ridge(), X, y, scoring=scoring, params=params)
        scorer.set_score_request(opponent_predictions=False)
        both = cross_validate(Ridge(), X, y, scoring=scoring, params=params)
    assert both["test_trained"] == pytest.approx(
        cross_val_score(Ridge(), X, y, scoring=scorer)
    )
    asks.fit(X, y, opponent_predictions=logs)
    assert both["test_logs"] == pytest.approx(
        cross_val_score(Ridge(), X, y, scoring=asks)
    )


@pytest.mark.filterwarnings("ignore:Outlier label")
def test_a_label_for_outliers_is_a_miss_for_either_side():
    labels = (y > 0).astype(int)
    shy, sure = RadiusNeighborsClassifier(0.8, outlier_label=-1), LogisticRegression()
    for ours, theirs in [(shy, sure), (sure, shy)]:
        scorer = CompetitiveScorer(theirs, resampling=None).fit(X, labels)
        models = [clone(each).fit(X[40:], labels[40:]) for each in (ours, theirs)]
        own, other = (1.0 * (each.predict(X[:40]) != labels[:40]) for each in models)
        found = scorer(models[0], X[:40], labels[:40])
        assert found == pytest.approx(by_hand(own, [other], 1))


def test_unlabelled_rows_are_not_customers():
    labels = np.where(np.arange(120) % 3, y > 0, -1)
    model, opponent = (
        SelfTrainingClassifier(each).fit(X[40:], labels[40:])
        for each in (LogisticRegression(), GaussianNB())
    )
    rows = np.flatnonzero(labels[:40] >= 0)
    own, other = (1.0 * (m.predict(X[rows]) != labels[rows]) for m in (model, opponent))
    scorer = CompetitiveScorer(opponent, resampling=None).fit(X, labels)
    assert scorer(model, X[:40], labels[:40]) == pytest.approx(by_hand(own, [other], 1))


def test_later_changes_to_the_data_or_the_opponent_do_not_reach_it():
    own_X, own_y, opponent = X.copy(), y.copy(), Ridge()
    expected = CompetitiveScorer(opponent).fit(X, y)(RIDGE, X[:50], y[:50])
    scorer = CompetitiveScorer(opponent).fit(own_X, own_y)
    own_X[:], own_y[:], opponent.alpha = 0, 0, 1e6
    assert scorer(RIDGE, X[:50], y[:50]) == expected


@pytest.mark.parametrize("cv", [None, KFold(3, shuffle=True, random_state=0)])
def test_expected_splits_are_trained_once_in_fit(cv):
    Spy.fits.clear()
    X, y = make_regression(200, 3, random_state=0)
    scorer = pickle.loads(
        pickle.dumps(CompetitiveScorer(Spy(), cv=cv, n_resamples=2).fit(X, y))
    )
    for search in (GridSearchCV, HalvingGridSearchCV):
        search = search(Ridge(), {"alpha": [1, 2, 3]}, cv=cv or 5, scoring=scorer)
        search.set_params(error_score="raise", return_train_score=True).fit(X, y)
    assert len(Spy.fits) == 2 * search.n_splits_


class Counted(DummyRegressor):
    def fit(self, X, y, folder):
        with open(f"{folder}/{os.getpid()}", "a") as file:
            file.write(".")
        return super().fit(X, y)


def test_other_splits_are_trained_once_in_each_worker(tmp_path):
    scorer = CompetitiveScorer(Counted(), n_resamples=2).fit(X, y, folder=str(tmp_path))
    search = GridSearchCV(Ridge(), {"alpha": range(1, 13)}, cv=3, scoring=scorer)
    serial = clone(search).fit(X, y).cv_results_["mean_test_score"]
    assert len((tmp_path / str(os.getpid())).read_text()) == 2 * (5 + 3)
    (tmp_path / str(os.getpid())).unlink()
    parallel = search.set_params(n_jobs=2).fit(X, y).cv_results_["mean_test_score"]
    assert parallel.tolist() == serial.tolist()
    assert max(len(file.read_text()) for file in tmp_path.iterdir()) <= 2 * 3


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
def test_a_weighted_classifier_matches_a_game_by_hand(loss):
    labels, weights = np.where(y > 0, "yes", "no"), 1 + np.arange(120) % 5
    ours = KNeighborsClassifier(3).fit(X[40:], labels[40:])
    theirs = GaussianNB().fit(X[40:], labels[40:], weights[40:])
    own, other = (
        (model.predict_proba(X)[:, 1] - (y > 0)) ** 2
        if loss == "brier"
        else 1.0 * (model.predict(X) != labels)
        for model in (ours, theirs)
    )
    scorer = CompetitiveScorer(GaussianNB(), loss=loss, resampling=None)
    scorer.fit(X, labels, sample_weight=weights)
    expected = by_hand(own[:40], [other[:40]], 1, weights[:40])
    assert scorer(ours, X[:40], labels[:40], weights[:40]) == pytest.approx(expected)


def test_a_competitive_search_routes_the_logs_to_its_scorer_as_grid_search_does():
    logs = y + 20 * X[::-1, 0]
    expected = [
        by_hand(squared(Ridge().fit(X[a], y[a]))[b], [(logs - y)[b] ** 2], 1e4)
        for a, b in KFold().split(X)
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = CompetitiveScorer([], reward=1e4)
        scorer.set_score_request(opponent_predictions=True)
        for search in (GridSearchCV, CompetitiveGridSearchCV):
            search = search(Ridge(), {"alpha": [1]}, scoring=scorer)
            search.fit(X, y, opponent_predictions=logs)
            assert search.best_score_ == pytest.approx(np.mean(expected))
