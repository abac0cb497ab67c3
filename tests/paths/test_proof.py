"""A path that differs from its estimator is caught, and every absence has a reason."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR

from competitive_sklearn import (
    CompetitiveGridSearchCV,
    CompetitiveScorer,
    bias_variance_curve,
    empirical_game,
)
from competitive_sklearn.paths import Path, planning, register_path
from competitive_sklearn.paths.ensembles import PrefixPath
from competitive_sklearn.paths.other_boosters import LightGBMPath

from .reference import check_scores, regression

pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)
X, Y = regression()
ALPHAS = {"alpha": [0.01, 0.1, 0.3]}


def search(model, grid, **options):
    options = {"cv": 2, "n_resamples": 2, "refit": False} | options
    return CompetitiveGridSearchCV(model, grid, **options).fit(X, Y)


def patch(monkeypatch, kind, change=1.0001):
    """Change the estimator's predictions a little, unknown to its path."""
    predict = kind.predict
    monkeypatch.setattr(kind, "predict", lambda self, X: predict(self, X) * change)


@pytest.mark.parametrize(
    ("kind", "model", "grid"),
    [
        (Ridge, Ridge(), ALPHAS),
        (Lasso, Lasso(), ALPHAS),
        (KernelRidge, KernelRidge(), ALPHAS),
        (KNeighborsRegressor, KNeighborsRegressor(), {"n_neighbors": [2, 5]}),
        (RandomForestRegressor, RandomForestRegressor(), {"n_estimators": [1, 2]}),
        (
            GradientBoostingRegressor,
            GradientBoostingRegressor(),
            {"n_estimators": [1, 2]},
        ),
        (Ridge, make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 2]}),
        (Pipeline, make_pipeline(MinMaxScaler(), Ridge()), {"ridge__alpha": [1, 2]}),
        (Pipeline, make_pipeline(MinMaxScaler(), SVR()), {"svr__C": [1, 2]}),
    ],
)
def test_a_patched_estimator_is_fitted_itself(kind, model, grid, monkeypatch):
    assert "generic" not in set(search(model, grid).get_paths()["resampled"])
    # Where only the leading steps are shared, the path runs on resamples alone.
    patch(monkeypatch, kind, 1.1 if "svr__C" in grid else 1.0001)
    found = search(model, grid)
    paths = found.get_paths()
    assert set(paths["ordinary"]) == set(paths["resampled"]) == {"generic"}
    assert paths["reason"].str.contains("differs from a real fit|no path for SVR").all()
    monkeypatch.setattr(planning, "_offers", lambda *_: [])
    expected = search(model, grid).cv_results_
    for key in ["mean_test_score", "mean_test_payoff"]:
        assert_allclose(found.cv_results_[key], expected[key], rtol=1e-12)


def generate(n_rows, rng):
    return regression(n_rows, seed=rng.integers(2**31))


ENTRY_POINTS = {
    "no game": lambda: search(Ridge(), ALPHAS, opponents=[]).cv_results_[
        "mean_test_score"
    ],
    "opponent": lambda: search(SVR(), {}, opponents=Ridge()).cv_results_[
        "mean_test_payoff"
    ],
    "scorer": lambda: CompetitiveScorer(Ridge(), n_resamples=2).fit(X, Y)(
        SVR().fit(X[:60], Y[:60]), X[60:], Y[60:]
    ),
    "game": lambda: empirical_game(Ridge(), ALPHAS, X, Y, cv=2, n_resamples=2).payoffs,
    "curve": lambda: bias_variance_curve(
        Ridge(), X, Y, param_name="alpha", param_range=[1, 2], cv=2, n_resamples=2
    ).table["variance"],
    "generate": lambda: bias_variance_curve(
        Ridge(),
        param_name="alpha",
        param_range=[1, 2],
        generate=generate,
        n_samples=30,
        n_resamples=2,
    ).table["variance"],
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_entry_point_follows_a_patched_estimator(name, monkeypatch):
    run = ENTRY_POINTS[name]
    before = run()
    patch(monkeypatch, Ridge, 1.5)
    found = run()
    assert not np.allclose(found, before)
    monkeypatch.setattr(planning, "_offers", lambda *_: [])
    assert_allclose(found, run(), rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "values", "odd"),
    [
        ("solver", ["auto", "svd", "cholesky"], "svd"),
        ("tol", [0.02, 0.01, 0.04, 0.03], 0.01),
        ("tol", [0.02, 0.01, 0.04, 0.03], 0.04),
    ],
)
def test_a_fault_at_one_setting_is_found(name, values, odd, monkeypatch):
    predict = Ridge.predict
    monkeypatch.setattr(
        Ridge, "predict", lambda self, X: predict(self, X) + (vars(self)[name] == odd)
    )
    found = search(Ridge(), ALPHAS | {name: values, "fit_intercept": [True, False]})
    expected = np.where(found.cv_results_[f"param_{name}"] == odd, "generic", "ridge")
    assert found.get_paths()["ordinary"].tolist() == expected.tolist()


class Sloppy(Path):
    """Right for the ordinary scores, and wrong on resamples."""

    name = "sloppy"

    def parameters(self, estimator):
        return ["C"] if type(estimator) is SVR else []

    def fit(self, estimator, candidates, X, y):
        self.models = [SVR(**each).fit(X, y + (not self.exact)) for each in candidates]

    def predict(self, X):
        return np.array([model.predict(X) for model in self.models])


def test_the_way_of_fitting_resamples_is_proved_too(monkeypatch):
    monkeypatch.setattr(planning, "_PATHS", planning._PATHS.copy())
    register_path(Sloppy())
    assert search(SVR(), {"C": [1, 2]}).get_paths().iloc[0].tolist() == [
        "sloppy",
        "generic",
        "the sloppy path's predict differs from a real fit",
    ]


def test_an_error_in_a_path_is_its_reason(monkeypatch):
    monkeypatch.setattr(PrefixPath, "pick", lambda *_: 1 / 0)
    paths = search(RandomForestRegressor(), {"n_estimators": [1, 2]}).get_paths()
    assert set(paths["reason"]) == {"ZeroDivisionError: division by zero"}


@pytest.mark.parametrize(
    ("model", "grid", "options", "reason"),
    [
        (Ridge(), ALPHAS, {}, ""),
        (SVR(), {"C": [1, 2]}, {}, "there is no path for SVR"),
        (Ridge(positive=True), ALPHAS, {}, "an iterative solver, or positive=True"),
        (Lasso(), {"tol": [0.1, 0.2]}, {}, "no other candidate differs only in alpha"),
        (
            Ridge(),
            ALPHAS,
            {"scoring": lambda model, X, y: model.score(X, y), "opponents": []},
            "the scorer needs the fitted estimator",
        ),
    ],
)
def test_reasons(model, grid, options, reason):
    assert set(search(model, grid, **options).get_paths()["reason"]) == {reason}


def test_lightgbm_rounds_that_grow_no_tree(monkeypatch):
    lightgbm = pytest.importorskip("lightgbm")
    X, y = load_diabetes(return_X_y=True)
    y = (y - y.mean()) / y.std()
    sampling = {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.5}
    model = lightgbm.LGBMRegressor(min_split_gain=1, verbose=-1, n_jobs=1, **sampling)
    grid = {"n_estimators": [25, 50, 100, 200, 400]}
    assert check_scores(model, grid, X, y) == {"lightgbm"}
    # A path that took every round for a tree would be caught.
    monkeypatch.setattr(LightGBMPath, "grow", PrefixPath.grow)
    assert check_scores(model, grid, X, y) == {"generic"}


@pytest.mark.skipif(
    "categorical_features" not in RandomForestRegressor().get_params(),
    reason="needs scikit-learn 1.10",
)
def test_forests_with_categorical_features(monkeypatch):
    codes = np.random.default_rng(0).integers(3, size=80)
    features = np.column_stack([np.array([3, 7, 50])[codes], X[:, 0]])
    y = np.array([5, -5, 1])[codes] + 0.1 * Y
    model = RandomForestRegressor(categorical_features=[0], random_state=0)
    grid = {"n_estimators": [2, 4]}
    assert GridSearchCV(model, grid, cv=2).fit(features, y).best_score_ > 0.9
    assert check_scores(model, grid, features, y) == {"forest"}
    # A path that skipped the forest's own encoding would be caught.
    monkeypatch.setattr(
        "competitive_sklearn.paths.forests.forest_input", lambda _, X: np.float32(X)
    )
    assert check_scores(model, grid, features, y) == {"generic"}
