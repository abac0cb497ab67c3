import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.linear_model import RidgeClassifier

from .reference import (
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
    some_weights,
)

SIZES = [3, 1, 6]


def check(model, name, parameter="n_estimators", n_classes=2):
    model, grid = clone(model).set_params(random_state=0), {parameter: SIZES}
    weights = {"sample_weight": some_weights() + 0.1}
    if not is_classifier(model):
        assert check_both(model, grid, *regression(), weights) == {name}
        return
    X, labels = classification(n_classes)
    data = (X, np.unique(labels, return_inverse=True)[1])
    scoring = [
        "accuracy",
        "neg_log_loss",
        "roc_auc" if n_classes == 2 else "roc_auc_ovr",
    ]
    options = {"scoring": scoring, "return_train_score": False}
    assert check_scores(model, grid, *data, weights, **options) == {name}
    assert check_resample(model, grid, *data, weights, kind="probability") == {name}


@pytest.mark.parametrize(
    ("model", "name", "n_classes"),
    [
        (
            ensemble.GradientBoostingRegressor(subsample=0.7, max_features=2),
            "boosting",
            0,
        ),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=9), "boosting", 0),
        (ensemble.GradientBoostingClassifier(), "boosting", 2),
        (ensemble.GradientBoostingClassifier(), "boosting", 3),
        (ensemble.AdaBoostRegressor(), "boosting", 0),
        (ensemble.AdaBoostClassifier(), "boosting", 2),
        (ensemble.AdaBoostClassifier(learning_rate=0.3), "boosting", 3),
        (ensemble.RandomForestRegressor(max_samples=0.5), "forest", 0),
        (
            ensemble.RandomForestClassifier(class_weight="balanced_subsample"),
            "forest",
            3,
        ),
        (ensemble.ExtraTreesRegressor(warm_start=True), "forest", 0),
        (ensemble.ExtraTreesClassifier(max_depth=3), "forest", 2),
        (ensemble.BaggingRegressor(max_features=3), "bagging", 0),
        (ensemble.BaggingClassifier(max_samples=4), "bagging", 3),
        (ensemble.BaggingClassifier(RidgeClassifier()), "bagging", 3),
    ],
)
def test_a_small_ensemble_is_the_start_of_a_large_one(model, name, n_classes):
    check(model, name, n_classes=n_classes)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor(
            early_stopping=True, n_iter_no_change=2, tol=9
        ),
        ensemble.HistGradientBoostingClassifier(max_features=0.5),
    ],
)
def test_histogram_boosting(model):
    check(model.set_params(min_samples_leaf=8, max_bins=8), "boosting", "max_iter")


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_lightgbm(kind):
    make = getattr(pytest.importorskip("lightgbm"), f"LGBM{kind}")
    model = make(
        min_child_samples=4, subsample=0.7, subsample_freq=1, verbose=-1, n_jobs=1
    )
    check(model, "lightgbm")
    if kind == "Regressor":
        check(clone(model).set_params(boosting_type="dart"), "generic")
        check(clone(model).set_params(num_iterations=4), "generic")


@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_xgboost(kind):
    make = getattr(pytest.importorskip("xgboost"), f"XGB{kind}")
    check(make(subsample=0.7, colsample_bytree=0.6, n_jobs=1), "xgboost", n_classes=3)


def test_boosting_that_is_perfect_at_once():
    X, _ = regression()
    model, grid = ensemble.AdaBoostClassifier(random_state=0), {"n_estimators": SIZES}
    assert check_both(model, grid, X, X[:, 0] > 0) == {"boosting"}


def test_forests_on_gaps_sparse_rows_and_several_outputs():
    X, y = regression(n_outputs=2)
    grid = {"n_estimators": [1, 3]}
    forest = ensemble.RandomForestRegressor(random_state=0)
    assert check_both(forest, grid, np.where(X > 2, np.nan, X), y) == {"forest"}
    assert check_both(forest, grid, sparse.csc_matrix(X), y) == {"forest"}
    forest = ensemble.RandomForestClassifier(random_state=0)
    assert check_both(forest, grid, X, (y > 2).astype(int)) == {"generic"}
