"""The best response takes whatever the wrapped model takes, and refuses the rest clearly."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.exceptions import DataConversionWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from competitive_sklearn import (
    BestResponseDisplay,
    CompetitiveGridSearchCV,
    LowestQuote,
)

from .games import quick, skewed

X, Y = skewed(300)
WORDS = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-0.5, 0.5])]
FRAME = pd.DataFrame(
    {"a": X[:, 0], "b": X[:, 1], "word": WORDS}, index=np.arange(300) % 7
)


def encoded():
    steps = make_column_transformer(
        (OneHotEncoder(), ["word"]), ("passthrough", ["a", "b"])
    )
    return make_pipeline(steps, Ridge())


@parametrize_with_checks([quick(resampling=None)])
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "features"),
    [
        (encoded(), FRAME),
        (Ridge(), pl.DataFrame({"a": X[:, 0], "b": X[:, 1]})),
        (Ridge(), sparse.coo_array(np.c_[X, np.eye(300, 100)])),
        (Ridge(), X.tolist()),
        (make_pipeline(CountVectorizer(), Ridge()), [f"{word} risk" for word in WORDS]),
        (KernelRidge(kernel="precomputed"), 100 + X @ X.T),
        (GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2), X),
        (
            HistGradientBoostingRegressor(),
            FRAME.astype({"word": "category", "a": "Float64"}).mask(np.eye(300, 3) > 0),
        ),
    ],
    ids=["pandas", "polars", "sparse", "lists", "texts", "kernel", "search", "gaps"],
)
def test_any_features_give_a_gain(estimator, features):
    model = quick(estimator, n_opponents=3, n_resamples=4).fit(features, Y)
    assert model.gain_ > 0
    predictions = model.predict(features)
    assert predictions.shape == Y.shape
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(features), predictions)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        TransformedTargetRegressor,
        lambda model: VotingRegressor([("only", model)]),
    ],
)
def test_a_column_that_the_model_drops_is_never_read(wrap):
    model = quick(wrap(encoded()), n_resamples=2).fit(FRAME.assign(answer=Y), Y)
    assert model.policy_ != "none"
    assert_array_equal(
        model.predict(FRAME.assign(answer=Y)), model.predict(FRAME.assign(answer=0.0))
    )


@pytest.mark.parametrize(("unit", "offset"), [(1e-8, 0), (1000, 1e9)])
def test_units_and_offset_do_not_matter(unit, offset):
    expected = quick().fit(X, Y).predict(X)
    found = quick().fit(X, Y * unit + offset).predict(X)
    assert np.abs(expected - Ridge().fit(X, Y).predict(X)).mean() > 0.1
    assert_allclose((found - offset) / unit, expected, atol=1e-4)


def test_workers_and_memory_change_nothing(tmp_path):
    model = quick(ExtraTreeRegressor(min_samples_leaf=20), n_resamples=2)
    expected = model.fit(X, Y).predict(X)
    assert model.policy_ != "none"
    model.set_params(n_jobs=2, memory=tmp_path)
    with parallel_config("threading"):
        assert_array_equal(model.fit(X, Y).predict(X), expected)


@pytest.mark.parametrize("routing", [False, True])
def test_rows_with_no_weight_teach_nothing(routing):
    weights = np.arange(300) % 4 > 0
    found = []
    with config_context(enable_metadata_routing=routing):
        scaler, ridge = StandardScaler(), Ridge()
        if routing:
            scaler.set_fit_request(sample_weight=True)
            ridge.set_fit_request(sample_weight=True)
        for junk in (0, 1000):
            model = quick(make_pipeline(scaler, ridge))
            model.fit(X, np.where(weights, Y, junk), sample_weight=weights * 1.0)
            found.append(model.predict(X))
    assert model.policy_ != "none"
    assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize(
    "cv",
    [GroupKFold(2), TimeSeriesSplit(2), ShuffleSplit(1, test_size=0.5, random_state=0)],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_other_splits(cv):
    model = quick(cv=cv, n_opponents=3).fit(X, Y, groups=np.arange(300) // 3)
    assert model.gain_ > 2 * model.gain_se_ > 0


def test_a_log_with_gaps():
    X, y = skewed(1500)
    log = np.where(np.arange(1500) % 3, Ridge().fit(*skewed(300, 5)).predict(X), np.nan)
    model = quick(missing_predictions="unknown").fit(X, y, opponent_predictions=log)
    assert model.results_.market_share["none"] == pytest.approx(0.5, abs=0.15)
    assert model.gain_ > 0


def test_a_constant_target_is_left_alone():
    model = quick().fit(X, np.full(300, 7))
    assert_allclose(model.predict(X), 7)
    assert np.isfinite(model.results_).all(axis=None)


def test_a_column_of_targets_is_flat():
    with pytest.warns(DataConversionWarning):
        found = quick().fit(X, Y[:, None]).predict(X)
    assert_array_equal(found, quick().fit(X, Y).predict(X))


def test_far_from_the_training_rows_the_moves_stay_small():
    model = quick().fit(X, Y)
    assert np.abs(model.predict_moves(1000 * X)).max() < 3 * Y.std()


def test_it_can_be_an_opponent():
    opponent = quick(n_resamples=2)
    search = CompetitiveGridSearchCV(
        Ridge(), {}, opponents=opponent, cv=2, n_resamples=1
    )
    assert search.fit(*skewed(1500)).cv_results_["mean_test_market_share"][0] < 0.45


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (quick(LogisticRegression()), Y > 12, "must be a regressor"),
        (quick(Ridge), Y, "estimator must be a regressor"),
        (quick(), np.c_[Y, Y], "y has 2 outputs"),
        (quick(), np.r_[np.nan, Y[1:]], "y contains NaN"),
        (quick(), Y[1:], "inconsistent numbers"),
        (quick(max_loss_increase=-1), Y, "max_loss_increase must be"),
        (quick(market=LowestQuote(), max_loss_increase=0.1), Y, "no use for max_loss"),
        (quick(n_opponents=3, n_resamples=3), Y, "n_resamples must be .* at least 4"),
        (quick(opponents=Ridge(alpha=-1)), Y, "opponent 0 .Ridge. failed"),
    ],
)
def test_refusals(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_the_display_draws_every_move():
    model = quick().fit(X, Y)
    display = BestResponseDisplay.from_estimator(model, X, Y)
    (dots,) = display.ax_.collections
    plain, moved = model.estimator_.predict(X), model.predict(X)
    assert_allclose(dots.get_offsets(), np.c_[plain, moved - plain])
    blue = dots.get_facecolors()[:, 2] > 0.5
    assert_array_equal(blue, abs(moved - Y) < abs(plain - Y))


def test_the_summary_leads_with_the_market_share():
    model = quick(n_opponents=3).fit(X, Y)
    shares = model.results_.market_share
    text = " ".join(str(model.summary()).split())
    assert f"wins {shares[model.policy_]:.1%} of the customers" in text
    assert f"the wrapped model wins {shares['none']:.1%}" in text
    assert str(quick().fit(X, 0 * Y).summary()).startswith("No policy gains")


def test_with_routing_the_logs_reach_only_those_who_ask():
    class Reader(Ridge):
        def fit(self, X, y, opponent_predictions=None):
            self.n_logged_ = np.size(opponent_predictions)
            return super().fit(X, y)

    log = Y + np.random.default_rng(0).normal(size=300, scale=3)
    with config_context(enable_metadata_routing=True):
        routing = quick().get_metadata_routing()
        assert not routing.consumes("fit", ["opponent_predictions"])
        asking = Reader().set_fit_request(opponent_predictions=True)
        for reader, n_logged in ((asking, 300), (Reader(), 1)):
            model = quick(reader).fit(X, Y, opponent_predictions=log)
            assert model.estimator_.n_logged_ == n_logged


def test_the_default_folds_keep_groups_whole():
    rng, groups = np.random.default_rng(0), np.tile(np.arange(40), 8)
    X = rng.normal(size=(40, 3))[groups] + rng.normal(0, 0.01, (320, 3))
    y = rng.normal(size=40)[groups] + rng.normal(0, 0.1, 320)
    assert quick(cv=None).fit(X, y, groups=groups).policy_ == "none"


def test_a_price_needs_an_opponent():
    with pytest.raises(ValueError, match="no opponent"):
        quick(opponents=[], market=LowestQuote()).fit(np.eye(20), np.arange(20))
