"""Splitters, groups and weights mean what they do in `GridSearchCV`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.players import FITS, Classifier, Regressor, linear_rows, numbered_rows

from .comparing import assert_same_game, fit_both, small

X, Y = linear_rows()
LABELS = (Y > 0).astype(int)
ALPHAS = {"alpha": [0.1, 10, 300]}
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, len(Y))
GROUPS = np.arange(len(Y)) // 5


@pytest.mark.parametrize(
    "cv",
    [
        None,
        selection.KFold(3, shuffle=True, random_state=0),
        selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        selection.ShuffleSplit(1, random_state=0),
        selection.TimeSeriesSplit(3, gap=2),
        selection.PredefinedSplit(np.arange(60) % 3 - 1),
        selection.LeaveOneOut(),
        selection.GroupKFold(3),
        selection.GroupShuffleSplit(2, random_state=0),
        selection.LeaveOneGroupOut(),
        [(list(range(40)), list(range(40, 60)))],
        [(GROUPS < 8, GROUPS >= 8)],
        [(np.arange(40), np.arange(-20, 0))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters(cv):
    params = {"groups": GROUPS} if "Group" in type(cv).__name__ else {}
    scoring = "neg_mean_squared_error"
    search, plain = fit_both(Ridge(), ALPHAS, X, Y, params, cv=cv, scoring=scoring)
    results = search.cv_results_
    assert search.n_splits_ == plain.n_splits_
    assert_allclose(results["mean_test_ordinary_loss"], -results["mean_test_score"])
    assert np.isfinite(results[f"split{plain.n_splits_ - 1}_test_payoff"]).all()
    assert np.isnan(results["payoff_gain_se"]).all() == (plain.n_splits_ == 1)


@pytest.mark.parametrize(
    "cv",
    [
        3,
        selection.StratifiedGroupKFold(2),
        selection.StratifiedShuffleSplit(2, random_state=0),
    ],
)
def test_stratified_splitters(cv):
    params = {"groups": GROUPS} if "Group" in type(cv).__name__ else {}
    fit_both(Classifier(), {"k": [1, 5]}, X, LABELS, params, cv=cv)


def test_one_shot_splits_serve_both_the_scores_and_the_game(routing):
    search = small(Ridge(), ALPHAS, cv=selection.KFold(3).split(X)).fit(X, Y)
    assert_same_game(search, small(Ridge(), ALPHAS, cv=3).fit(X, Y))


def test_split_given_as_slices():
    sliced, listed = (
        small(Ridge(), ALPHAS, cv=[(cut(40), cut(40, 60))]).fit(X, Y)
        for cut in (slice, range)
    )
    assert_same_game(sliced, listed)


def test_unseeded_splitter_is_read_once():
    rows, y = numbered_rows()
    small(Regressor(), {"k": [1]}, cv=selection.KFold(2, shuffle=True)).fit(rows, y)
    assert len({asked for fit in FITS for _, asked in fit.answers}) == 2


def weighted_ridge(routing, fit=True, score=True):
    if not routing:
        return Ridge()
    return (
        Ridge()
        .set_fit_request(sample_weight=fit)
        .set_score_request(sample_weight=score)
    )


def test_weights_and_groups(routing):
    params = {"sample_weight": WEIGHTS, "groups": GROUPS}
    cv = selection.GroupKFold(2)
    model = weighted_ridge(routing)
    search, _ = fit_both(model, ALPHAS, X, Y, params, cv=cv, return_train_score=True)
    expected = Ridge(**search.best_params_).fit(X, Y, WEIGHTS)
    assert_allclose(search.best_estimator_.coef_, expected.coef_)
    assert search.reward_ == pytest.approx(9 * np.cov(Y, aweights=WEIGHTS, ddof=0))


def test_weights_through_a_pipeline(routing):
    model = make_pipeline(StandardScaler(), weighted_ridge(routing))
    scoring = metrics.get_scorer("r2")
    if routing:
        model[0].set_fit_request(sample_weight=False)
        scoring.set_score_request(sample_weight=True)
    params = {"sample_weight" if routing else "ridge__sample_weight": WEIGHTS}
    search, _ = fit_both(
        model, {"ridge__alpha": [1, 30]}, X, Y, params, scoring=scoring
    )
    # The payoff is weighted exactly when the score is.
    variance = np.cov(Y, aweights=WEIGHTS if routing else None, ddof=0)
    assert search.reward_ == pytest.approx(9 * variance)


@pytest.mark.parametrize("routing", [True], indirect=True)
@pytest.mark.parametrize("request_", ["volume", False])
@pytest.mark.parametrize("several", [False, True])
def test_payoff_takes_the_weights_that_the_metric_asks_for(routing, request_, several):
    scoring = metrics.get_scorer("neg_mean_squared_error")
    scoring.set_score_request(sample_weight=request_)
    params = {"trust": WEIGHTS[::-1]} | ({"volume": WEIGHTS} if request_ else {})
    if several:
        other = metrics.get_scorer("r2").set_score_request(sample_weight="trust")
        scoring = {"other": other, "score": scoring}
    model = weighted_ridge(routing, fit="trust")
    search, _ = fit_both(model, ALPHAS, X, Y, params, scoring=scoring, refit="score")
    results = search.cv_results_
    assert_allclose(results["mean_test_ordinary_loss"], -results["mean_test_score"])
