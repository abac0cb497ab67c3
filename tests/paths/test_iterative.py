import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, MultiTaskLasso
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from competitive_sklearn import CompetitiveGridSearchCV

from .reference import (
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
    some_weights,
)

ALPHAS = {"alpha": [0.1, 0.003, 30, 0.5]}
CS = {"C": np.logspace(-2, 2, 9)[[4, 0, 8, 1, 2, 3, 5, 6, 7]]}
WEIGHTS = {"sample_weight": some_weights()}


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_features", [5, 90])
@pytest.mark.parametrize(
    ("model", "n_outputs", "params"),
    [
        (Lasso(), None, {}),
        (ElasticNet(l1_ratio=0.3, positive=True), 2, WEIGHTS),
        (Lasso(fit_intercept=False, precompute=True), None, WEIGHTS),
    ],
)
def test_elastic_net(model, n_outputs, params, n_features, container):
    X, y = regression(80, n_features, n_outputs)
    X = container(X * (X > -1))
    assert check_scores(model, ALPHAS, X, y, params) == {"elastic_net"}
    grid = ALPHAS | {"tol": [1e-12], "max_iter": [20_000]}
    assert check_resample(model, grid, X, y, params, tol=1e-4) == {"elastic_net"}


@pytest.mark.parametrize("container", [np.array, sparse.csc_matrix])
def test_elastic_net_on_awkward_columns(container):
    X, y = regression()
    X = np.column_stack(
        [X * [1e-4, 1, 1e4, 1, 1], X[:, 1], X[:, 0] * 0, X[:, 0] * 0 + 3]
    )
    grid = ALPHAS | {"l1_ratio": [0, 0.5, 1]}
    assert check_scores(ElasticNet(), grid, container(X), y) == {"elastic_net"}


@pytest.mark.parametrize("options", [{"max_iter": 1}, {"tol": 0.3}])
def test_fits_that_stop_early_start_cold_on_resamples(options):
    grid = {"alpha": [0.001, 0.01, 0.03]}
    assert check_both(Lasso(**options), grid, *regression()) == {"elastic_net"}
    model = LogisticRegression(**options)
    assert check_resample(model, CS, *classification(), kind="probability") == {
        "logistic"
    }


def test_other_lassos_are_fitted_one_by_one():
    X, y = regression(n_outputs=2)
    for model in [MultiTaskLasso(), Lasso(selection="random", random_state=0)]:
        assert check_both(model, ALPHAS, X, y, scoring="r2") == {"generic"}
    assert check_scores(Lasso(), {"alpha": [0, 1, 2]}, X, y) == {
        "elastic_net",
        "generic",
    }


@pytest.mark.parametrize(
    ("options", "n_classes", "container", "params"),
    [
        ({}, 2, np.array, {}),
        ({}, 3, np.array, WEIGHTS),
        ({"class_weight": "balanced"}, 2, sparse.csr_matrix, WEIGHTS),
        ({"class_weight": {"fig": 3}, "solver": "newton-cg"}, 3, sparse.csc_array, {}),
        ({"fit_intercept": False, "solver": "newton-cholesky"}, 3, np.array, {}),
        ({"fit_intercept": False, "warm_start": True}, 2, np.array, {}),
    ],
)
def test_logistic(options, n_classes, container, params):
    X, y = classification(n_classes)
    model, data = LogisticRegression(**options), (container(X), y, params)
    scoring = [
        "accuracy",
        "neg_log_loss",
        "roc_auc" if n_classes == 2 else "roc_auc_ovr",
    ]
    grid = {"C": CS["C"][:3]}
    assert check_scores(model, grid, *data, scoring=scoring) == {"logistic"}
    model.set_params(tol=1e-7, max_iter=1000)
    assert check_resample(model, CS, *data, kind="probability", tol=2e-4) == {
        "logistic"
    }


@pytest.mark.parametrize(("n_features", "dtype"), [(5, "f8"), (5, "f4"), (120, "f8")])
def test_logistic_at_its_default_tolerance(n_features, dtype):
    X, y = classification(n_rows=800, n_features=n_features)
    grid = {"C": np.logspace(-3, 0, 15)}
    data = (X.astype(dtype), y)
    names = check_resample(
        LogisticRegression(), grid, *data, kind="probability", tol=0.03
    )
    assert names == {"logistic"}


def test_nearly_separable_classes_start_cold_while_the_penalty_is_weak():
    X, y = load_breast_cancer(return_X_y=True)
    model, grid = LogisticRegression(), {"C": np.logspace(-2, 4, 20)}
    names = check_resample(model, grid, scale(X), y, kind="probability", tol=0.05)
    assert names == {"logistic"}


@pytest.mark.parametrize("spread", [0, 1, 3])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_scores_on_badly_scaled_columns(spread, n_classes):
    X, y = classification(n_classes, n_rows=200)
    X *= np.logspace(0, spread, 5)
    names = check_scores(LogisticRegression(), CS, X, y, scoring="neg_log_loss")
    assert names == {"logistic"}


def test_other_logistic_solvers_are_fitted_one_by_one():
    model = LogisticRegression(solver="liblinear")
    assert check_both(model, {"C": [1, 2]}, *classification()) == {"generic"}


@pytest.mark.parametrize(
    ("model", "grid", "data"),
    [
        (Lasso(max_iter=1), {"alpha": np.logspace(-4, -2, 9)}, regression()),
        (LogisticRegression(max_iter=1), CS, classification()),
    ],
)
def test_a_resample_warns_once_for_all_candidates(model, grid, data):
    def count(search):
        with warnings.catch_warnings(record=True, action="always") as caught:
            search.fit(*data)
        return sum(each.category is ConvergenceWarning for each in caught)

    ordinary = count(GridSearchCV(model, grid, cv=2))
    game = count(CompetitiveGridSearchCV(model, grid, cv=2, n_resamples=3))
    assert 19 == ordinary < game <= ordinary + 2 * 3


@pytest.mark.parametrize("noise", [0, 1])
def test_the_lasso_stops_where_the_estimator_does_on_data_with_little_noise(noise):
    X, y = make_regression(200, 20, noise=noise, random_state=0)
    grid = {"alpha": np.logspace(-4, 0, 9)}
    assert check_resample(Lasso(), grid, X, y, tol=1e-7) == {"elastic_net"}
