"""Bias and variance from disjoint halves, against closed forms and plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from competitive_sklearn import (
    CompetitionWarning,
    bias_variance_curve,
    bias_variance_decomposition,
    theory,
)


def linear(n_rows, n_features, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    return X, X.sum(axis=1) + rng.normal(size=n_rows)


class Member(RegressorMixin, BaseEstimator):
    """Predicts whether it was trained on a row, whose number is its feature."""

    def __init__(self, fussy=False):
        self.fussy = fussy

    def fit(self, X, y):
        self.rows_ = X[:, 0]
        if self.fussy and np.isin([0, 1, 2], self.rows_).all():
            raise ValueError("These three rows do not go together.")
        return self

    def predict(self, X):
        return np.isin(X[:, 0], self.rows_).astype(float)


@pytest.mark.parametrize("known", ["truth", "noise_variance"])
def test_least_squares_on_a_linear_target_has_no_bias(known):
    X_test, y_test = linear(4000, 20, seed=99)
    options = {"truth": X_test.sum(axis=1)} if known == "truth" else {known: 1}
    results = [
        bias_variance_decomposition(
            LinearRegression(),
            *linear(200, 20, seed),
            X_test,
            y_test,
            n_resamples=20,
            **options,
        )
        for seed in range(12)
    ]
    assert (results[0].resampling, results[0].train_size) == ("halves", 100)
    assert "of 100 rows" in " ".join(repr(results[0]).split())
    assert np.mean([r.bias2 for r in results]) == pytest.approx(0, abs=0.04)
    # With an intercept, p normal features and n rows, it is (1 + 1/n)(n - 2)/(n - p - 2) - 1.
    assert np.mean([r.variance for r in results]) == pytest.approx(0.269, rel=0.1)


def test_each_point_matches_the_closed_form():
    # Groups are copies of one design, so every half has the same rows but its own noise.
    design, X_test = linear(8, 3)[0], linear(6, 3, seed=1)[0]
    X, groups = np.tile(design, (4, 1)), np.arange(4).repeat(8)
    alphas, rng = [0.1, 10], np.random.default_rng(0)

    def truth(X):
        return X.sum(axis=1) + X[:, 0] ** 2

    options = {"truth": truth, "noise_variance": 1, "groups": groups, "n_resamples": 4}
    options |= {"param_name": "alpha", "param_range": alphas}
    curves = [
        bias_variance_curve(
            Ridge(), X, truth(X) + rng.normal(size=32), X_test, **options
        )
        for _ in range(200)
    ]
    exact = theory.ridge_bias_variance(
        X[:16],
        truth(X[:16]),
        alphas,
        noise_variance=1,
        X_test=X_test,
        signal_test=truth(X_test),
    )
    for term in "bias", "bias2", "variance":
        found = np.array([curve.by_point(term) for curve in curves])
        se = found.std(axis=0) / len(found) ** 0.5
        assert (np.abs(found.mean(axis=0) - getattr(exact, term)) < 4 * se).all()


@pytest.mark.parametrize("n_resamples", [2, 19, 45])
def test_the_terms_are_the_pairs_products_and_gaps(n_resamples):
    X, y = linear(41, 2)
    y, weights = np.c_[y, -2 * y] + 1e9, np.arange(41.0)
    truth = np.c_[X.sum(axis=1), -2 * X.sum(axis=1)] + 1e9
    result = bias_variance_decomposition(
        Ridge(),
        X,
        y,
        X,
        y,
        truth=truth,
        n_resamples=n_resamples,
        test_weight=weights,
        keep_predictions=True,
    )
    assert result.n_resamples == n_resamples + n_resamples % 2
    A, B = result.predictions[::2] - truth, result.predictions[1::2] - truth
    for term, values in {"bias2": A * B, "variance": (A - B) ** 2 / 2}.items():
        assert_allclose(result.points[term], values.mean(axis=(0, 2)), atol=1e-12)
        means = values.mean(axis=2) @ result.weights
        se = means.std(ddof=1) / len(A) ** 0.5 if len(A) > 1 else np.nan
        # Past ten pairs, the jackknife sees them in batches.
        assert_allclose(getattr(result, f"{term}_se"), se, 0.3 if len(A) > 10 else 1e-7)


def test_a_deal_that_fails_is_redrawn_whole():
    X, y = np.arange(20.0)[:, None], np.zeros(20)
    with pytest.warns(CompetitionWarning, match="redrawn"):
        result = bias_variance_decomposition(
            Member(fussy=True),
            X,
            y,
            X,
            y,
            resampling="halves",
            n_resamples=40,
            keep_predictions=True,
        )
    assert (result.predictions[::2] + result.predictions[1::2] == 1).all()


def test_halves_serve_probabilities_but_not_labels():
    X, score = linear(60, 2)
    model, y = LogisticRegression(), score > 0
    options = {"cv": 2, "n_resamples": 2}
    chances = np.full(60, 0.5)
    brier = bias_variance_decomposition(
        model, X, y, loss="brier", truth=chances, **options
    )
    labels = bias_variance_decomposition(model, X, y, truth=y, **options)
    assert (brier.resampling, labels.resampling) == ("halves", "bootstrap")
    assert (brier.train_size, labels.train_size) == (15, 30)
    assert "own error" in " ".join(repr(labels).split())
    with pytest.raises(ValueError, match=r"^resampling must"):
        bias_variance_decomposition(model, X, y, resampling="halves")
