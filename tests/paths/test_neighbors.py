import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from .reference import (
    check_both,
    check_scores,
    classification,
    regression,
    resampled,
)

GRID = {"n_neighbors": [4, 1, 2, 9, 33], "weights": ["uniform", "distance"]}


@given(
    kind=st.sampled_from(["value", "label", "probability"]),
    algorithm=st.sampled_from(["auto", "brute", "ball_tree"]),
    p=st.sampled_from([1, 2]),
    step=st.sampled_from([0.01, 0.7, 2, 50]),
    seed=st.integers(0, 99),
)
def test_ties_are_broken_as_the_estimator_breaks_them(kind, algorithm, p, step, seed):
    regressor = kind == "value"
    X, y = regression(seed=seed) if regressor else classification(3, seed=seed)
    model = (KNeighborsRegressor if regressor else KNeighborsClassifier)(
        algorithm=algorithm, p=p, leaf_size=4
    )
    X = np.round(X[:, :3] / step)
    y = y if regressor else 2 * np.unique(y, return_inverse=True)[1]
    scoring = {"value": "r2", "label": "accuracy", "probability": "neg_brier_score"}[
        kind
    ]
    y = np.minimum(y, 2) // 2 if kind == "probability" else y
    options = {"scoring": scoring, "return_train_score": False}
    assert check_scores(model, GRID, X, y, **options) == {"neighbors"}


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("step", [0.7, 2, 50])
def test_resamples_take_some_nearest_rows_whatever_the_grid(algorithm, step):
    X = np.round(regression()[0][:, :3] / step)
    # With one output per row, a prediction tells which rows were taken.
    model, y = KNeighborsRegressor(algorithm=algorithm), np.eye(80)
    found, expected, names = resampled(model, {"n_neighbors": [1, 4, 9, 25]}, X, y)
    assert names == {"neighbors"}
    distances = pairwise_distances(X[60:], X)
    assert_allclose(found.sum(axis=2), 1)
    assert_allclose((found * distances).sum(axis=2), (expected * distances).sum(axis=2))
    assert_allclose(resampled(model, {"n_neighbors": [1, 4]}, X, y)[0], found[:2])


def test_ties_on_resamples_do_not_favour_early_rows():
    X, y = np.zeros((400, 1)), np.arange(400.0)
    found = resampled(KNeighborsRegressor(), {"n_neighbors": [1, 60]}, X, y)[0]
    assert found[1].mean() == pytest.approx(y[:300].mean(), abs=35)


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_matrix, np.float32])
def test_scores_with_ties(container):
    grid = GRID | {"n_neighbors": [2, 5, 25]}
    X, y = classification()
    X, scoring = container(np.round(X)), ["accuracy", "roc_auc"]
    assert check_scores(KNeighborsClassifier(), grid, X, y, scoring=scoring) == {
        "neighbors"
    }
    y = regression(n_outputs=2)[1]
    assert check_scores(KNeighborsRegressor(), grid, X, y) == {"neighbors"}


def test_precomputed_distances_and_the_default_score():
    X, y = classification()
    model = KNeighborsClassifier(metric="precomputed")
    assert check_both(model, GRID, pairwise_distances(X), y) == {"neighbors"}


def test_cases_left_to_the_estimator():
    X, y = regression(n_outputs=2)
    grid = {"n_neighbors": [1, 3]}
    assert check_both(KNeighborsRegressor(weights=np.exp), grid, X, y) == {"generic"}
    assert check_both(KNeighborsClassifier(), grid, X, (y > 2).astype(int)) == {
        "generic"
    }
    assert check_scores(KNeighborsRegressor(), grid, X, y.astype("f4")) == {"generic"}


def test_more_neighbours_than_rows_fails_that_candidate_alone():
    check_scores(KNeighborsRegressor(), {"n_neighbors": [3, 40, 41]}, *regression())
