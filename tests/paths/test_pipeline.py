import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import DecisionTreeRegressor

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn.paths import Path, StepAside, planning, register_path

from .reference import (
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
    some_weights,
)

GRID = {"ridge__alpha": [0.01, 3, 500]}
pytestmark = pytest.mark.filterwarnings(
    "ignore::competitive_sklearn.CompetitionWarning"
)


def table():
    X, y = regression()
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(80)[::-1] // 2)
    return frame.assign(e=pd.qcut(X[:, 4], 12).astype(str)), y


def encoder(**options):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer(
        (one_hot, ["e"]), (StandardScaler(), ["a"]), **options
    )


def test_columns_by_name_into_dense_and_sparse_matrices():
    dense = make_pipeline(encoder(sparse_threshold=0), Ridge())
    assert check_both(dense, GRID, *table()) == {"pipeline+ridge"}
    sparse = make_pipeline(encoder(), Ridge())
    assert check_scores(sparse, GRID, *table()) == {"pipeline+generic"}
    assert check_resample(sparse, GRID, *table(), tol=1e-4) == {"pipeline+ridge"}


def test_texts():
    X, y = classification()
    texts = [" ".join(f"w{j}x{int(v)}" for j, v in enumerate(row)) for row in X]
    model = make_pipeline(TfidfVectorizer(), RidgeClassifier())
    grid = {"ridgeclassifier__alpha": [0.1, 1, 10]}
    assert check_resample(model, grid, texts, y) == {"pipeline+ridge_classifier"}


class Doubling(MinMaxScaler):
    def fit_transform(self, X, y):
        return 2 * self.fit(X).transform(X)


def test_a_step_whose_fit_transform_differs_from_fit_then_transform():
    model = make_pipeline(Doubling(), Ridge())
    assert check_both(model, GRID, *regression()) == {"pipeline+ridge"}


@pytest.mark.parametrize(
    ("last", "grid", "name"),
    [
        (
            Ridge(copy_X=False),
            {"alpha": [0, 1, 9], "fit_intercept": [True, False]},
            "ridge",
        ),
        (Lasso(copy_X=False, tol=0.01), {"alpha": [0.01, 0.1]}, "elastic_net"),
        (KNeighborsRegressor(), {"n_neighbors": [1, 3], "p": [1, 2]}, "neighbors"),
        (RandomForestRegressor(random_state=0), {"n_estimators": [1, 2]}, "forest"),
    ],
)
def test_crossed_grids_behind_steps_that_work_in_place(last, grid, name):
    X, y = regression()
    steps = [
        ("scale", MinMaxScaler(copy=False)),
        ("skip", "passthrough"),
        ("pca", PCA()),
    ]
    grid = {f"last__{key}": values for key, values in grid.items()}
    grid["pca__n_components"] = [2, 3]
    assert check_both(
        Pipeline([*steps, ("last", last)]), grid, X, y, return_train_score=False
    ) == {f"pipeline+{name}"}
    assert_array_equal(X, regression()[0])


@pytest.mark.parametrize(
    "options",
    [{}, {"return_train_score": False, "scoring": ["r2", "neg_mean_absolute_error"]}],
)
def test_a_step_that_works_in_place_gets_the_scores_of_grid_search(options):
    model = make_pipeline(MinMaxScaler(), Ridge())
    grid = {"minmaxscaler__copy": [True, False]} | GRID
    names = check_scores(model, grid, *regression(), **options)
    assert names == {"pipeline+ridge", "generic"}


def test_a_last_step_with_no_path_gets_its_own_copy_of_the_data():
    model = make_pipeline(StandardScaler(), Ridge(solver="lsqr", copy_X=False))
    X, y = regression()
    weights = {"ridge__sample_weight": some_weights()}
    assert check_resample(model, GRID, X, y, weights) == {"pipeline+generic"}


def test_nested_frozen_and_swapped_steps():
    X, y = regression()
    inner = Pipeline([("frozen", FrozenEstimator(PCA(3).fit(X))), ("last", Ridge())])
    model = Pipeline([("scale", MinMaxScaler()), ("rest", inner)])
    grid = {"scale": [None, StandardScaler()], "rest__last__alpha": [1, 9]}
    assert check_both(model, grid, X, y) == {"pipeline+pipeline+ridge"}
    grid = {"ridge": [Ridge(), Lasso(tol=0.01)], "ridge__alpha": [0.1, 1]}
    names = check_both(make_pipeline(MinMaxScaler(), Ridge()), grid, X, y)
    assert names == {"pipeline+ridge", "pipeline+elastic_net"}


def test_cached_steps_and_pandas_output(tmp_path):
    model = make_pipeline(MinMaxScaler(), Ridge(), memory=str(tmp_path))
    with config_context(transform_output="pandas"):
        assert check_both(model, GRID, *regression()) == {"pipeline+ridge"}


@pytest.mark.parametrize("to_scaler", [True, False])
@pytest.mark.parametrize("middle", [[], [FunctionTransformer()]])
def test_metadata_routing(to_scaler, middle):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=to_scaler)
        ridge = Ridge().set_fit_request(sample_weight="own")
        ridge.set_score_request(sample_weight=True)
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        params = {"own": some_weights()}
        if to_scaler:
            params["sample_weight"] = some_weights()[::-1]
        model = make_pipeline(scaler, *middle, ridge)
        names = check_both(model, GRID, *regression(), params, scoring=scorer)
    assert names == {"pipeline+ridge" if middle else "ridge"}


class Reversing(Pipeline):
    def predict(self, X):
        return super().predict(X)[::-1]


def test_a_subclass_of_pipeline_is_fitted_whole():
    model = Reversing([("scale", StandardScaler()), ("ridge", Ridge())])
    assert check_both(model, GRID, *regression()) == {"generic"}


@pytest.mark.parametrize(
    ("last", "grid"),
    [
        (Ridge(), {"alpha": [0.1, 30]}),
        (RandomForestRegressor(), {"n_estimators": [1, 3]}),
        (DecisionTreeRegressor(max_features=1), {"max_depth": [1, 3]}),
    ],
)
def test_unseeded_steps_play_the_same_game_with_and_without_paths(
    last, grid, monkeypatch
):
    model = Pipeline([("project", GaussianRandomProjection(3)), ("last", last)])
    grid = {f"last__{name}": values for name, values in grid.items()}

    def play():
        search = CompetitiveGridSearchCV(model, grid, cv=2, n_resamples=2, refit=False)
        return search.fit(*regression())

    fast = play()
    monkeypatch.setattr(planning, "_offers", lambda *_: [])
    slow = play()
    assert fast.get_paths()["resampled"].str.startswith("pipeline+").all()
    assert set(slow.get_paths()["resampled"]) == {"generic"}
    for key in ["mean_test_score", "mean_test_payoff", "mean_test_variance"]:
        assert_allclose(fast.cv_results_[key], slow.cv_results_[key], rtol=1e-9)


class ShrunkMean(RegressorMixin, BaseEstimator):
    def __init__(self, share=1.0):
        self.share = share

    def fit(self, X, y):
        self.value_ = self.share * np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


class ShrunkMeanPath(Path):
    name = "shrunk_mean"

    def __init__(self, flaw=None):
        self.flaw = flaw

    def parameters(self, estimator):
        return ["share"] if type(estimator) is ShrunkMean else []

    def fit(self, estimator, candidates, X, y):
        if self.flaw == "steps aside":
            raise StepAside
        self.values = np.array([each["share"] for each in candidates]) * np.mean(y)
        if self.flaw == "unsure of one":
            self.values[1] = np.nan

    def predict(self, X):
        values = np.tile(self.values[:, None], len(X))
        return values.T if self.flaw == "transposed" else values


@pytest.mark.parametrize(
    ("flaw", "n_jobs", "names"),
    [
        (None, 2, "shrunk_mean"),
        ("unsure of one", 1, "generic, shrunk_mean"),
        ("steps aside", 1, "generic"),
        ("transposed", 1, "generic"),
    ],
)
def test_a_registered_path(flaw, n_jobs, names, monkeypatch):
    monkeypatch.setattr(planning, "_PATHS", planning._PATHS.copy())
    search = CompetitiveGridSearchCV(ShrunkMean(), {"share": [0.5, 0.9, 1.0]}, cv=2)
    expected = search.fit(*regression()).cv_results_
    register_path(ShrunkMeanPath(flaw))
    found = search.set_params(n_jobs=n_jobs).fit(*regression()).cv_results_
    assert (search.get_paths().drop(columns="reason") == names).all(axis=None)
    for key in ["mean_test_score", "mean_test_payoff"]:
        assert_allclose(found[key], expected[key], rtol=1e-12)


def test_only_a_named_instance_can_be_registered():
    with pytest.raises(TypeError, match="instance of Path"):
        register_path(ShrunkMeanPath)
    nameless = ShrunkMeanPath()
    nameless.name = None
    with pytest.raises(TypeError, match="name"):
        register_path(nameless)
