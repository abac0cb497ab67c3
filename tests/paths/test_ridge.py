import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from competitive_sklearn import CompetitiveGridSearchCV
from competitive_sklearn.paths.matrices import float_matrix

from .reference import (
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
    resampled,
    some_weights,
)

GRID = {"alpha": [0.01, 3, 500.0]}
PIPED = {"ridge__alpha": GRID["alpha"]}
MANY = {"alpha": np.logspace(-2, 2, 12)}
FLAG = st.booleans()


@given(FLAG, FLAG, FLAG, FLAG, FLAG, FLAG, st.sampled_from([None, 1, 2]))
def test_scaled_ridge(wide, intercept, mean, std, weighted, weighted_scaler, n_outputs):
    X, y = regression(40, 50 if wide else 4, n_outputs)
    X[:, 1] = 7
    scaler = StandardScaler(with_mean=mean, with_std=std)
    model = make_pipeline(scaler, Ridge(fit_intercept=intercept))
    params = {"ridge__sample_weight": some_weights(40)} if weighted else {}
    if weighted_scaler:
        params["standardscaler__sample_weight"] = some_weights(40)[::-1]
    assert check_resample(model, PIPED, X, y, params) == {"ridge"}


@pytest.mark.parametrize("n_features", [5, 100])
@pytest.mark.parametrize("n_outputs", [None, 1, 3])
def test_weighted_ridge(n_features, n_outputs):
    X, y = regression(80, n_features, n_outputs)
    weights = {"sample_weight": some_weights()}
    assert check_both(Ridge(), GRID, X, y, weights) == {"ridge"}


def awkward(name):
    X, y = regression()
    if name == "collinear":
        X[:, 1] = X[:, 0] - X[:, 2]
    elif name == "nearly collinear":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    elif name == "constant":
        X[:, 1] = 0.1
    elif name == "rare":
        X[:, 1] = np.arange(len(X)) == 70
    elif name == "units":
        X *= [1e-6, 1, 1e6, 1e3, 1]
    elif name == "outlier":
        X[-1, 1] = 1e4
    elif name == "wide":
        X, y = regression(30, 40)
    return X, y


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), None])
@pytest.mark.parametrize(
    "name",
    ["collinear", "nearly collinear", "constant", "rare", "units", "outlier", "wide"],
)
def test_awkward_columns_down_to_no_penalty(name, scaler):
    model = make_pipeline(scaler, Ridge()) if scaler else Ridge()
    grid = {"ridge__alpha" if scaler else "alpha": [0, 1e-12, 1e-3, 10]}
    assert check_both(model, grid, *awkward(name)) & {"ridge", "pipeline+ridge"}


@pytest.mark.parametrize("name", ["collinear", "nearly collinear", "wide"])
def test_every_degree_of_conditioning(name):
    grid = {"alpha": np.logspace(-11, -2, 10)}
    assert "ridge" in check_scores(Ridge(), grid, *awkward(name))
    assert "ridge" in check_resample(Ridge(), grid, *awkward(name), tol=1e-7)


def test_offsets_cost_no_more_than_their_own_rounding():
    X, y = regression()
    model = make_pipeline(StandardScaler(), Ridge())
    for estimator, grid in [(model, PIPED), (Ridge(), GRID)]:
        assert check_both(estimator, grid, X + 1e9, y + 1e9, tol=3e-6) == {"ridge"}
        assert check_resample(estimator, grid, X, y * 1e-8, tol=1e-16) == {"ridge"}


class Shifted(Ridge):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.parametrize(
    "model",
    [
        Shifted(),
        Ridge(positive=True),
        Ridge(solver="lsqr", tol=0.1),
        Ridge(solver="sparse_cg"),
    ],
)
def test_other_ridges_are_fitted_one_by_one(model):
    assert check_both(model, GRID, *regression()) == {"generic"}


def test_alphas_per_output_and_invalid_ones_leave_the_rest_on_the_path():
    grid = {"alpha": [1, np.array([1.0, 50]), -1, "many", 2]}
    assert check_scores(Ridge(), grid, *regression(n_outputs=2)) == {"ridge", "generic"}


def holders():
    X = np.round(regression()[0] * 10)
    frame = pd.DataFrame(X, columns=list("abcde"), index=[3] * len(X))
    mixed = frame.assign(b=frame.b > 0).astype(
        {"a": "int8", "c": "Int64", "d": "Float64"}
    )
    polars = pl.DataFrame(X, schema=list("abcde"), orient="row")
    return {
        "integers": (X.astype(int), True),
        "list": (X.tolist(), True),
        "mixed": (mixed, True),
        "arrow": (frame.astype("float64[pyarrow]"), True),
        "polars": (polars.cast({"a": pl.Int32}), True),
        "float32 and int64": (frame.astype("float32").astype({"a": "int64"}), True),
        "float32 and int8": (frame.astype("float32").astype({"a": "int8"}), False),
        "float32": (X.astype("float32"), False),
        "float16": (X.astype("float16"), False),
        "nullable float32": (frame.astype("Float32"), False),
        "arrow float32": (frame.astype("float32[pyarrow]"), False),
        "polars float32": (polars.cast(pl.Float32), False),
        "categorical": (frame.astype({"a": "category"}), False),
        "objects": (frame.astype(object), False),
        "sparse columns": (frame.astype(pd.SparseDtype(float, 0)), False),
    }


@pytest.mark.parametrize(("X", "fast"), holders().values(), ids=holders())
def test_data_as_users_hold_it(X, fast):
    y = regression()[1].astype("float32")
    assert check_scores(Ridge(), GRID, X, y) == {"ridge" if fast else "generic"}
    check_resample(Ridge(), GRID, X, y, tol=1e-8 if fast else 1e-4)


@pytest.mark.parametrize(
    "X",
    [
        [[1.0, 2], [3]],
        ["a", "b"],
        np.array([[1, np.nan]]),
        np.ma.array([[1.0, 2]], mask=[[0, 1]]),
        pd.DataFrame({"a": pd.array([1, None], dtype="Int64")}),
        pd.DataFrame({"a": [1.0], 0: [2.0]}),
        pd.DataFrame({"a": pd.to_datetime(["2020-01-01"])}),
        pl.DataFrame({"a": [1.0, None]}),
        pl.DataFrame({"a": [1.0], "b": ["2"]}),
        pl.Series([1.0]),
    ],
)
def test_anything_but_plain_numbers_is_left_to_the_estimator(X):
    assert float_matrix(X, single=True) is None


def test_float32_is_fast_on_resamples():
    X, y = regression()
    model = make_pipeline(StandardScaler(), Ridge())
    assert check_resample(model, PIPED, X.astype("f4"), y, tol=1e-4) == {
        "pipeline+ridge"
    }
    assert check_scores(model, PIPED, X.astype("f4"), y) == {"pipeline+generic"}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_features", [8, 200])
def test_sparse_ridge_on_resamples(n_features, intercept):
    X, y = regression(80, n_features, 2)
    X = sparse.csc_array(X * (X > 0.5))
    model, weights = Ridge(fit_intercept=intercept, tol=1e-11), some_weights()
    names = check_resample(model, GRID, X, y, {"sample_weight": weights}, tol=1e-7)
    assert names == {"ridge"}
    assert check_scores(model, GRID, X, y) == {"generic"}


def test_tall_sparse_ridge_with_many_columns():
    X, y = regression(600, 220)
    X, model = sparse.csr_array(X * (X > 1)), Ridge(tol=1e-11)
    assert check_resample(model, GRID, X, y, tol=1e-6) == {"ridge"}


def test_sparse_ridge_stops_early_where_the_estimator_does():
    X, y = regression()
    X *= [1e5, 1, 1, 1, 1]
    found, expected, _ = resampled(Ridge(), GRID, sparse.csr_matrix(X), y)
    solved = resampled(Ridge(), GRID, X, y)[1]
    assert np.abs(found - expected).max() < 1e-3
    assert np.abs(solved - expected).max() > 0.1


@pytest.mark.parametrize("seed", range(8))
def test_sparse_ridge_on_badly_scaled_columns(seed):
    rng = np.random.default_rng(seed)
    X, y = regression(120, int(rng.integers(3, 30)), seed=seed)
    X = X * (X > 0.5) * 10 ** rng.uniform(0, seed / 2, X.shape[1])
    check_resample(Ridge(), GRID, sparse.csr_array(X), y, tol=0.02 * y.std())


@pytest.mark.parametrize("model", [Ridge(), KernelRidge()])
def test_a_scorer_sees_the_estimators_own_shape(model):
    shape = make_scorer(lambda y, predicted: predicted.ndim)
    assert "generic" not in check_scores(
        model, GRID, *regression(n_outputs=1), scoring=shape
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"fig": 4}])
def test_ridge_classifier(n_classes, class_weight):
    scoring = ["accuracy", "roc_auc" if n_classes == 2 else "f1_macro"]
    model, weights = RidgeClassifier(class_weight=class_weight), some_weights()
    data = (*classification(n_classes), {"sample_weight": weights})
    assert check_both(model, GRID, *data, scoring=scoring) == {"ridge_classifier"}


def test_ridge_classifier_leaves_even_calls_and_several_labels_to_the_estimator():
    X, y = np.tile([[0.1], [0.1], [0.7], [0.7]], (6, 1)), np.arange(24) % 2
    assert check_scores(RidgeClassifier(), GRID, X, y) == {"generic"}
    X, y = regression(n_outputs=3)
    assert check_both(RidgeClassifier(), GRID, X, (y > 2).astype(int)) == {"generic"}


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "gamma": 0.3},
        {"kernel": "poly", "degree": 2},
        {"kernel": "sigmoid"},
        {"kernel": "precomputed"},
    ],
)
def test_kernel_ridge(options):
    X, y = regression(n_outputs=2)
    X = rbf_kernel(X) if options["kernel"] == "precomputed" else X
    weights = {"sample_weight": some_weights()}
    assert check_both(KernelRidge(**options), MANY, X, y, weights) == {"kernel_ridge"}


def test_kernel_ridge_with_sparse_rows_no_penalty_or_its_own_kernel():
    X, y = regression(24)
    grid = {"alpha": [0, *MANY["alpha"]]}
    assert check_both(KernelRidge(), grid, sparse.csr_matrix(X), y) == {"kernel_ridge"}
    own = KernelRidge(
        kernel=lambda a, b, power: (a @ b) ** power, kernel_params={"power": 2}
    )
    assert check_both(own, GRID, X, y) == {"kernel_ridge"}


@pytest.mark.parametrize("seed", [5, 39, 43, 46])
def test_sparse_ridge_without_noise_is_close_beside_its_tiny_error(seed):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((160, 50), density=0.08, format="csr", random_state=rng)
    y = X @ np.random.default_rng(seed).normal(size=50)
    weights, grid = (
        {"sample_weight": some_weights(160)},
        {"alpha": [1e-6, 1e-4, 0.01, 1]},
    )
    found, expected, _ = resampled(Ridge(), grid, X, y, weights)
    gaps, errors = (
        np.linalg.norm(expected - other, axis=1) for other in (found, y[120:, None])
    )
    assert (gaps < 0.02 * errors).all()


def test_samples_that_share_their_rows_products_give_the_estimators_own_fits():
    class Generic(Ridge):
        """No path takes a subclass."""

    X, y = regression(7000, 100)
    cv = [(np.arange(6900), np.arange(6900, 7000))]
    fast, plain = (
        CompetitiveGridSearchCV(kind(), {"alpha": [1, 900]}, cv=cv, n_resamples=7).fit(
            X, y
        )
        for kind in (Ridge, Generic)
    )
    assert set(fast.get_paths().resampled) == {"ridge"}
    for key in ("mean_test_payoff", "mean_test_loss", "mean_test_variance"):
        assert fast.cv_results_[key] == pytest.approx(plain.cv_results_[key], rel=1e-8)
