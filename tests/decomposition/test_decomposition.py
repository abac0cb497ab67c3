"""The decomposition's numbers, against brute force, mlxtend and the closed forms."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.evaluate import bias_variance_decomp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from competitive_sklearn import bias_variance_curve as curve
from competitive_sklearn import bias_variance_decomposition as decompose
from competitive_sklearn import theory

TERMS = ["loss", "bias2", "variance"]


def split(X, y):
    return X[:80], y[:80], X[80:], y[80:]


VALUES = split(*make_regression(120, 4, noise=20, random_state=0))
LABELS = split(
    *make_classification(120, 5, n_informative=3, n_classes=4, random_state=0)
)


class OwnRidge(Ridge):
    """A subclass takes no fast path."""


class Guess(ClassifierMixin, BaseEstimator):
    """Predicts random labels, whatever it was fitted on."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.random.default_rng(self.random_state).choice(self.classes_, len(X))


class Shrunk(RegressorMixin, BaseEstimator):
    """Estimates a vector from one sample of it. `X` numbers the coordinates."""

    def __init__(self, rule=None):
        self.rule = rule

    def fit(self, X, y):
        self.estimate_ = self.rule(y)
        return self

    def predict(self, X):
        return self.estimate_[X[:, 0]]


def means(result):
    return np.array([getattr(result, term) for term in TERMS])


def errors(result):
    return np.array([getattr(result, f"{term}_se") for term in TERMS])


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor()])
@pytest.mark.parametrize("n_resamples", [2, 47])
def test_squared_error_is_that_of_the_predictions(model, n_resamples):
    result = decompose(model, *VALUES, n_resamples=n_resamples, keep_predictions=True)
    fits, y, points = result.predictions, VALUES[3], result.points
    assert fits.shape == (n_resamples, 40)
    assert_allclose(points.prediction, fits.mean(axis=0))
    assert_allclose(points.bias, fits.mean(axis=0) - y)
    assert_allclose(points.bias2, points.bias**2)
    assert_allclose(points.variance, fits.var(axis=0), atol=1e-9)
    assert_allclose(points.loss, ((fits - y) ** 2).mean(axis=0))
    assert_array_equal(points.loss, points.bias2 + points.variance)
    assert_allclose(means(result), points[TERMS].mean())
    assert np.isnan(result.noise)
    assert points.noise.isna().all()


def test_blocks_and_lots_add_up():
    X, y = make_regression(1500, 3, n_targets=2, noise=5, random_state=0)
    options = {"param_name": "alpha", "param_range": np.arange(7), "n_resamples": 245}
    found = curve(Ridge(), X[:50], y[:50], X, y, keep_predictions=True, **options)
    for result in found.results:
        assert len(np.unique(result.predictions[:, 0, 0])) == 245
        assert_allclose(result.points.variance, result.predictions.var(axis=0).mean(1))
        assert_allclose(
            result.points.loss, ((result.predictions - y) ** 2).mean((0, 2))
        )


@given(st.integers(2, 5), st.integers(2, 25), st.integers(0, 99))
def test_zero_one_follows_domingos(n_classes, n_resamples, seed):
    rng = np.random.default_rng(seed)
    X, y = np.zeros((30, 1)), np.arange(30) % n_classes
    truth = rng.permutation(y)
    options = {"n_resamples": n_resamples, "random_state": seed, "truth": truth}
    result = decompose(Guess(), X, y, X, y, keep_predictions=True, **options)
    for fits, seen, best, point in zip(
        result.predictions.T, y, truth, result.points.itertuples(), strict=True
    ):
        votes = np.bincount(fits, minlength=n_classes)
        modes = np.flatnonzero(votes == votes.max())
        strays = np.mean(fits != modes[0])
        net = [strays if m == best else -np.mean(fits == best) for m in modes]
        noise = (seen != best) * (np.mean(fits == best) - np.mean(fits == seen))
        assert point.prediction == modes[0]
        assert [point.bias2, point.disagreement, point.variance, point.noise] == (
            pytest.approx([np.mean(modes != best), strays, np.mean(net), noise])
        )
        assert point.loss == pytest.approx(np.mean(fits != seen))


def test_brier_is_the_mean_over_classes():
    options = {"loss": "brier", "n_resamples": 15, "keep_predictions": True}
    result = decompose(GaussianNB(), *LABELS, **options)
    gaps, points = result.predictions - np.eye(4)[LABELS[3]], result.points
    assert_allclose(result.predictions.sum(axis=2), 1)
    assert_allclose(points.filter(regex="^bias_"), gaps.mean(axis=0), atol=1e-12)
    assert_allclose(points.variance, gaps.var(axis=0).mean(axis=1), atol=1e-12)
    assert_allclose(points.loss, (gaps**2).mean(axis=(0, 2)))


def test_brier_with_true_probabilities_is_the_expected_loss():
    X, y, X_test, y_test = LABELS
    chance = np.linspace(0, 1, 40)
    options = {"loss": "brier", "n_resamples": 5, "keep_predictions": True}
    result = decompose(
        GaussianNB(), X, y > 1, X_test, y_test > 1, truth=chance, **options
    )
    said = result.predictions[..., 1]
    expected = chance * (1 - said) ** 2 + (1 - chance) * said**2
    assert_allclose(result.points.loss, expected.mean(axis=0))
    assert_allclose(result.points.bias_True, said.mean(axis=0) - chance, atol=1e-12)


def test_noise_is_set_apart():
    plain = decompose(Ridge(), *VALUES, resampling="halves").points
    y_test = VALUES[3]
    truth = y_test + np.linspace(-3, 3, 40)
    by_truth = decompose(Ridge(), *VALUES, truth=truth).points
    assert_allclose(by_truth.bias, plain.prediction - truth)
    assert_allclose(by_truth.noise, (y_test - truth) ** 2)
    by_variance = decompose(Ridge(), *VALUES, noise_variance=np.arange(40)).points
    assert_allclose(by_variance.bias2, plain.bias2 - np.arange(40))
    assert_allclose(by_variance.loss, plain.loss)
    by_both = decompose(Ridge(), *VALUES[:3], truth=truth, noise_variance=7).points
    assert_allclose(by_both.loss, by_truth.bias2 + plain.variance + 7)
    for points in (by_truth, by_variance, by_both):
        assert_array_equal(points.loss, points.bias2 + points.variance + points.noise)


@pytest.mark.parametrize(
    ("model", "data", "loss"),
    [
        (make_pipeline(StandardScaler(), Ridge(5)), VALUES, "mse"),
        (DecisionTreeClassifier(random_state=0), LABELS, "0-1_loss"),
    ],
)
def test_the_means_are_mlxtends(model, data, loss):
    """On its own samples they are equal; on ours, equal but for chance."""
    X, y, X_test, y_test = data
    theirs = bias_variance_decomp(clone(model), *data, loss, 101, random_seed=0)
    stream, drawn = np.random.RandomState(0), {}

    def replay(n_samples, rng):
        key = rng.random()
        if key not in drawn:
            drawn[key] = stream.choice(n_samples, n_samples)
        return X[drawn[key]], y[drawn[key]]

    test = {"X_test": X_test, "y_test": y_test, "n_resamples": 101}
    same = decompose(model, generate=replay, n_samples=80, **test)
    spread = same.variance if loss == "mse" else same.points.disagreement.mean()
    assert_allclose([same.loss, same.bias2, spread], theirs)
    ours = decompose(model, X, y, **test)
    assert (np.abs(means(ours) - means(same)) < 4 * np.sqrt(2) * errors(ours)).all()


def test_simulation_converges_to_ridges_closed_form():
    rng = np.random.default_rng(0)
    X, X_test = rng.normal(size=(25, 4)), rng.normal(size=(10, 4))
    alphas, n = [0, 3, 100], 1500

    def truth(X):
        return 1 + X[:, 0] + np.sin(2 * X[:, 1])

    found = curve(
        Ridge(),
        X_test=X_test,
        generate=lambda n_samples, rng: (X, rng.normal(truth(X), 2)),
        n_samples=25,
        truth=truth,
        noise_variance=4,
        n_resamples=n,
        param_name="alpha",
        param_range=alphas,
    )
    exact = theory.ridge_bias_variance(
        X, truth(X), alphas, noise_variance=4, X_test=X_test, signal_test=truth(X_test)
    )
    gaps = found.by_point("bias") - exact.bias
    assert (np.abs(gaps) < 4 * np.sqrt(exact.variance / n)).all()
    assert_allclose(found.by_point("variance"), exact.variance, rtol=4 * np.sqrt(2 / n))
    table = found.table
    assert (np.abs(table.loss - 4 - exact.risk.mean(axis=1)) < 4 * table.loss_se).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("maximum_likelihood", {}),
        ("scaled", {"factor": 0.4}),
        ("james_stein", {}),
        ("james_stein", {"positive_part": True}),
    ],
)
def test_simulation_converges_to_the_shrinkage_closed_forms(name, options):
    mean, X = np.linspace(-1, 1.5, 10), np.arange(10)[:, None]
    result = decompose(
        Shrunk(lambda x: getattr(theory, name)(x, **options)),
        X_test=X,
        generate=lambda n_samples, rng: (X, rng.normal(mean)),
        n_samples=10,
        truth=mean,
        noise_variance=0,
        n_resamples=600,
    )
    exact = getattr(theory, f"{name}_bias_variance")(mean, **options)
    expected = np.array([exact.risk, exact.bias2, exact.variance]) / 10
    assert (np.abs(means(result) - expected) < 4 * errors(result)).all()
    assert_allclose(result.points.bias, exact.bias, atol=4 / np.sqrt(600))


def test_generated_test_points_give_the_split_of_risk():
    def generate(n_samples, rng):
        X = rng.uniform(-1, 1, (n_samples, 1))
        return X, X[:, 0] ** 2 + rng.normal(0, 0.2, n_samples)

    sizes = {"n_samples": 200, "n_test": 5000, "n_resamples": 30}
    result = decompose(Ridge(0), generate=generate, truth=lambda X: X**2, **sizes)
    assert_allclose([result.bias2, result.noise], [4 / 45, 0.04], rtol=0.07)
    assert (result.resampling, len(result.points)) == ("generate", 5000)


def test_the_bootstrap_gives_the_variance_of_a_mean():
    result = decompose(DummyRegressor(), *VALUES, n_resamples=600)
    assert result.resampling == "bootstrap"
    assert abs(result.variance - VALUES[1].var() / 80) < 4 * result.variance_se


def test_a_model_that_holds_out_rows_gets_no_repeats():
    assert decompose(RidgeCV(), *VALUES, n_resamples=2).resampling == "subsample"


def test_standard_errors_are_a_weighted_jackknife():
    weights = np.random.default_rng(0).random(40)
    options = {"n_resamples": 20, "test_weight": weights, "keep_predictions": True}
    result = decompose(DecisionTreeRegressor(), *VALUES, **options)
    left_out = []
    for fit in range(20):
        gaps = np.delete(result.predictions, fit, axis=0) - VALUES[3]
        terms = [(gaps**2).mean(axis=0), gaps.mean(axis=0) ** 2, gaps.var(axis=0)]
        left_out.append(np.average(terms, axis=1, weights=weights))
    assert_allclose(errors(result), np.sqrt(19 * np.var(left_out, axis=0)))


@pytest.mark.parametrize(
    ("model", "data"),
    [(Ridge(), VALUES), (Ridge(), VALUES[:2]), (Guess(), LABELS)],
    ids=["test set", "cross-fitted", "zero-one"],
)
def test_standard_errors_match_the_spread_over_seeds(model, data):
    runs = [decompose(model, *data, n_resamples=50, random_state=s) for s in range(50)]
    claimed = np.sqrt(np.mean([errors(run) ** 2 for run in runs], axis=0))
    ratios = claimed / np.std([means(run) for run in runs], axis=0, ddof=1)
    assert ((ratios > 0.75) & (ratios < 1.3)).all()


def test_cross_fitting_never_sees_the_point():
    X, y = VALUES[:2]
    cv = KFold(4, shuffle=True, random_state=0)
    fixed = decompose(LinearRegression(), X, y, cv=cv, resampling=None, n_resamples=2)
    expected = cross_val_predict(LinearRegression(), X, y, cv=cv)
    assert_allclose(fixed.points.prediction, expected)
    assert fixed.variance == 0
    tree = decompose(
        DecisionTreeRegressor(), X, y, n_resamples=5, keep_predictions=True
    )
    assert not np.isclose(tree.predictions, y).any()  # it would recall a row it saw


def test_rows_that_are_never_tested_are_left_out():
    result = decompose(Ridge(), *VALUES[:2], cv=TimeSeriesSplit(3), n_resamples=5)
    assert list(result.points.index) == list(range(20, 80))
    assert result.loss == pytest.approx(result.points.loss.mean())


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (make_pipeline(StandardScaler(), Ridge()), "ridge__alpha", [30, 0, 1]),
        (DecisionTreeRegressor(max_features=2), "max_depth", [1, None, 3]),
    ],
)
def test_a_curve_is_its_values_on_shared_samples(model, name, values):
    options = {"cv": 2, "n_resamples": 8}
    found = curve(model, *VALUES[:2], param_name=name, param_range=values, **options)
    assert found.table[f"param_{name}"].tolist() == values
    for value, bias, row in zip(
        values, found.by_point("bias"), found.table[TERMS].to_numpy(), strict=True
    ):
        alone = decompose(
            clone(model).set_params(**{name: value}), *VALUES[:2], **options
        )
        assert_allclose(bias, alone.points.bias)
        assert_allclose(row, means(alone))
    assert found.best_index == found.table.loss.idxmin()


@pytest.mark.parametrize("width", [3, 60])
@pytest.mark.parametrize("alpha", [0, 2])
def test_the_fast_path_agrees_on_awkward_columns(width, alpha):
    X, y = make_regression(50, width, noise=1, random_state=0)
    X = np.column_stack([X, X[:, 0], np.ones(50)])
    fast, slow = (
        decompose(kind(alpha, solver="svd"), X, y, cv=2, n_resamples=4)
        for kind in (Ridge, OwnRidge)
    )
    assert_allclose(fast.points, slow.points, rtol=1e-6, atol=1e-8)
    assert slow.paths == ("generic",)
    assert alpha == 0 or fast.paths == ("ridge",)


@pytest.mark.parametrize("model", [Ridge(), DummyRegressor()])
def test_memory_does_not_grow_with_the_resamples(model):
    X, y = make_regression(5000, 2, random_state=0)
    peaks = []
    for n_resamples in (60, 600):
        tracemalloc.start()
        decompose(model, X[:30], y[:30], X, y, n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
