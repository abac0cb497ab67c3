"""Other libraries' models, transformed targets, seeds, and the choice of samples."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.multioutput import RegressorChain
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

from competitive_sklearn import CompetitiveGridSearchCV, bias_variance_decomposition

from .reference import (
    PENALTY,
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
    some_weights,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, Y = regression()


def search(model, grid, **options):
    options = {"cv": 2, "n_resamples": 2, "error_score": "raise"} | options
    return CompetitiveGridSearchCV(model, grid, **options)


def logged(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


def scaled(model, pipeline=Pipeline):
    return pipeline([("scale", MinMaxScaler()), ("model", model)])


def catboost(**options):
    make = pytest.importorskip("catboost").CatBoostRegressor
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return make(**{"iterations": 3} | quiet | options)


@pytest.mark.parametrize(
    ("model", "parameter", "name"),
    [
        (logged(Ridge()), "regressor__alpha", "target+ridge"),
        (logged(scaled(Ridge())), "regressor__model__alpha", "target+pipeline+ridge"),
        (scaled(logged(Ridge())), "model__regressor__alpha", "pipeline+target+ridge"),
        (
            TransformedTargetRegressor(
                KNeighborsRegressor(), transformer=StandardScaler()
            ),
            "regressor__n_neighbors",
            "target+neighbors",
        ),
    ],
)
@pytest.mark.parametrize("n_outputs", [None, 1, 2])
def test_paths_see_through_a_transformed_target(model, parameter, name, n_outputs):
    X, y = regression(n_outputs=n_outputs)
    assert check_both(model, {parameter: [1, 9]}, X, np.exp(y / 3)) == {name}


def test_a_transformed_target_with_weights_or_with_no_inner_path():
    y, grid = np.exp(Y / 3), {"regressor__alpha": [1, 9]}
    weights = {"sample_weight": some_weights()}
    assert check_both(logged(Ridge()), grid, X, y, weights) == {"target+ridge"}
    with config_context(enable_metadata_routing=True):
        model = logged(Ridge().set_fit_request(sample_weight="own"))
        weights, scorer = {"own": some_weights()}, get_scorer("r2")
        assert check_both(model, grid, X, y, weights, scoring=scorer) == {
            "target+ridge"
        }
    names = check_resample(scaled(logged(SVR())), {"model__regressor__C": [1, 2]}, X, y)
    assert names == {"pipeline+target+generic"}


@pytest.mark.parametrize("library", ["catboost", "lightgbm", "xgboost"])
def test_a_parameter_that_is_listed_only_once_it_is_set(library):
    module = pytest.importorskip(library)
    if library == "catboost":
        model, name, values = catboost(), "depth", [1, 2]
    elif library == "lightgbm":
        model = module.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)
        name, values = "min_data_in_leaf", [2, 9]
    else:
        model = module.XGBRegressor(n_estimators=3, n_jobs=1)
        name, values = "eta", [0.1, 0.9]
    grid = [{f"model__{name}": values}, {}]
    assert check_scores(scaled(model), grid, X, Y) == {"generic"}
    if library != "catboost":  # whose resamples get seeds that the reference lacks
        assert "pipeline+generic" in check_resample(scaled(model), grid, X, Y)


class Secretive(SVR):
    def set_params(self, shift=0, **params):
        self.shift = shift
        return super().set_params(**params)

    def predict(self, X):
        return super().predict(X) + getattr(self, "shift", 0)


def test_a_parameter_that_is_never_listed():
    assert check_both(Secretive(), {"shift": [1, 2]}, X, Y) == {"generic"}


def noise_column(n_rows=600, rng=0, n_levels=300):
    rng = np.random.default_rng(rng)
    levels = rng.integers(n_levels, size=n_rows).astype(str)
    return pd.DataFrame({"level": levels}, dtype=object), rng.normal(size=n_rows)


@pytest.mark.parametrize("classes", [False, True])
def test_a_default_target_encoder_is_seeded(classes):
    X, y = noise_column(80, n_levels=9)
    model = make_pipeline(TargetEncoder(), LogisticRegression() if classes else Ridge())

    def results(seed):
        fitted = search(model, {}, random_state=seed, scoring="neg_mean_squared_error")
        if classes:
            fitted.set_params(scoring="neg_brier_score")
        found = fitted.fit(X, y > 0 if classes else y).cv_results_
        return [found["mean_test_score"], found["mean_test_payoff"]]

    assert_array_equal(results(0), results(0))
    assert results(0)[0] != results(1)[0]


def test_an_unseeded_catboost_varies_with_the_seed():
    def variance(model):
        options = {"resampling": None, "cv": 2, "n_resamples": 2}
        return bias_variance_decomposition(model, X, Y, **options).variance

    assert variance(catboost()) == variance(catboost()) > 1e-6
    assert variance(catboost(random_seed=1)) < 1e-20


class LeaveOneOut(TransformerMixin, BaseEstimator):
    """A target encoder from no known library."""

    def fit(self, X, y):
        self.sums_ = pd.Series(y).groupby(X["level"].to_numpy()).agg(["sum", "size"])
        return self

    def transform(self, X, y=0):
        own = self.sums_.reindex(X["level"]).fillna(0).to_numpy()
        return ((own[:, 0] - y) / np.maximum(own[:, 1] - np.ndim(y), 1))[:, None]

    def fit_transform(self, X, y):
        return self.fit(X, y).transform(X, y)


@pytest.mark.parametrize(
    "name", ["own", "LeaveOneOutEncoder", "CatBoostEncoder", "catboost"]
)
def test_repeated_rows_do_not_leak_through_an_unknown_step(name):
    if name == "catboost":
        model = catboost(iterations=10, depth=2, cat_features=("level",))
    elif name == "own":
        model = make_pipeline(LeaveOneOut(), Ridge())
    else:
        encoder = getattr(pytest.importorskip("category_encoders"), name)
        model = make_pipeline(encoder(), Ridge())
    default, leaky = (
        bias_variance_decomposition(
            model, *noise_column(), cv=2, n_resamples=4, resampling=scheme
        ).variance
        for scheme in ("auto", "bootstrap")
    )
    options = {"generate": noise_column, "n_samples": 300, "n_resamples": 8}
    fresh = bias_variance_decomposition(model, **options).variance
    assert default < 2.5 * fresh < leaky


@pytest.mark.parametrize(
    ("model", "scheme"),
    [
        (RegressorChain(Ridge()), "distinct_bootstrap"),
        (RegressorChain(Ridge(), cv=2), "subsample"),
        (
            HistGradientBoostingRegressor(
                max_iter=1, early_stopping=True, validation_fraction=None
            ),
            "distinct_bootstrap",
        ),
    ],
)
def test_only_players_that_hold_out_rows_halve_the_data(model, scheme):
    data = regression(n_outputs=2 if isinstance(model, RegressorChain) else None)
    assert search(model, {}).fit(*data).resampling_ == scheme


def test_an_imbalanced_learn_pipeline_plays_the_same_game():
    pipeline = pytest.importorskip("imblearn.pipeline").Pipeline
    grid = {f"model__{PENALTY}": [0.1, 10]}
    theirs, ours = (
        search(scaled(LogisticRegression(), kind), grid).fit(*classification())
        for kind in (pipeline, Pipeline)
    )
    assert set(theirs.get_paths()["resampled"]) == {"pipeline+logistic"}
    for key in ["mean_test_score", "mean_test_payoff", "mean_test_loss"]:
        assert_allclose(theirs.cv_results_[key], ours.cv_results_[key])


@pytest.mark.parametrize(
    ("module", "name", "strategies"),
    [
        ("under", "RandomUnderSampler", [{0: 40, 1: 20}, {0: 58}]),
        ("under", "RandomUnderSampler", [0.34, 1.0]),
        ("over", "RandomOverSampler", [{1: 20}, {1: 60}]),
        ("over", "SMOTE", [0.39, 1.0]),
    ],
)
@pytest.mark.parametrize("encoded", [False, True])
def test_samplers_with_counts_or_ratios_work_on_resamples(
    module, name, strategies, encoded
):
    pipeline = pytest.importorskip("imblearn.pipeline").Pipeline
    sampler = getattr(pytest.importorskip(f"imblearn.{module}_sampling"), name)
    X, y = regression(160)[0].round(), (np.arange(160) % 4 == 0).astype(int)
    steps = [("sample", sampler(random_state=0)), ("tree", DecisionTreeClassifier())]
    model = pipeline([("encode", TargetEncoder())] * encoded + steps)
    grid = {"sample__sampling_strategy": strategies, "tree__max_depth": [1, 2]}
    fitted = search(model, grid, n_resamples=4, refit=False).fit(X, y)
    assert fitted.resampling_ == ("subsample" if encoded else "bootstrap")
    assert np.isfinite(fitted.cv_results_["mean_test_payoff"]).all()
    assert fitted.n_redrawn_ == 0


def test_a_path_runs_behind_a_sampler():
    pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    model = pipeline(smote, StandardScaler(), LogisticRegression())
    grid = {f"logisticregression__{PENALTY}": [0.1, 10]}
    names = check_scores(model, grid, *classification(), scoring="neg_log_loss")
    assert names == {"pipeline+logistic"}
