import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from .reference import (
    check_both,
    check_resample,
    check_scores,
    classification,
    regression,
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
    assert check_resample(model, GRID, X, y, kind=kind, seed=seed) == {"neighbors"}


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
